// The oracle and the operators' domain, from a session and its settings.
#pragma once

#include "app/session.h"
#include "rnnscope/methods/operators.h"

// With no radius. `oracle.delta`, unless set, comes from a spread of the reference, or else of DATA.
bool session_oracle(const Session *session, const Settings *settings, Oracle *oracle, Error *error);
// For inputs like those of `data`. What was assumed is added to `notes`.
bool session_domain(const Session *session, const Dataset *data, Domain *domain, Strings *notes, Error *error);
