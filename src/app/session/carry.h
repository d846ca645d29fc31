// Whether state goes on from one input to the next.
#pragma once

#include "app/session/session.h"

// `model` may be NULL.
bool setup_carries(const Setup *setup, const Model *model);
// Gives a data set, which may be NULL, the states that the setup asks for.
bool setup_carry_state(const Setup *setup, Engine *engine, Dataset *data, Error *error);
// The same where there is no engine yet, or the weights are still to change: a pass carries its own model's state.
bool setup_carry_model_state(const Setup *setup, Model *model, Dataset *data, Error *error);
// Says what state the inputs start in, unless nobody could doubt that it is zeros.
void describe_state(const Setup *setup, const Model *model, const Dataset *data, Strings *assumptions);
// The last part of opening a session.
bool session_carry_state(Session *session, Error *error);
