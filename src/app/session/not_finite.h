// NaN and infinities, named in the same way by every command.
#pragma once

#include "app/report.h"
#include "app/session/session.h"

// Fails when weights that are not finite leave the model with no answer, so that nothing is concluded from it.
bool check_model_answers(const Session *session, Error *error);
// After any work on the session's engine. Adds `not_finite` and a warning to the report if the weights are not finite,
// or the states on some input of DATA or the reference.
void report_not_finite(const Session *session, Workers workers, Report *report);
// That warning, or NULL.
const char *not_finite_warning(const Report *report);
