// Whether state goes on from one input to the next.
#pragma once

#include "app/session/session.h"

// `model` may be NULL.
bool setup_carries(const Setup *setup, const Model *model);
// The last part of opening a session.
bool session_carry_state(Session *session, Error *error);
