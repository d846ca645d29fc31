// `memory`: what the model remembers and when it decides, over DATA.
#pragma once

#include "app/command.h"
#include "rnnscope/methods/memory_profile.h"

extern const Option memory_options[];

bool measure_memory(const Request *request, MemoryProfile *profile, Error *error);
// A few plain sentences, worked out from the measurements.
Strings memory_findings(const Model *model, const MemoryProfile *profile);
void memory_csv(const MemoryProfile *profile, Text *csv);
bool run_memory(const Request *request, Report *report, Error *error);
