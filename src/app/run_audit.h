// The `audit` command: how far inputs made to mislead them lower the rankers' TRC.
#pragma once

#include "app/command.h"

extern const Option audit_options[];
bool run_audit(const Request *request, Report *report, Error *error);
