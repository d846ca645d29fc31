#pragma once

#include "app/command.h"

extern const Option retrain_options[];
bool run_retrain(const Request *request, Report *report, Error *error);
