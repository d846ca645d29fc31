// What `fuzz` on the command line and in the explorer share.
#pragma once

#include "app/command.h"
#include "features/coverage/criteria.h"
#include "rnnscope/methods/fuzz.h"

// A run with all that its plan points to.
typedef struct {
    FuzzPlan plan;
    Criteria criteria;
    Domain domain;
    size_t *seeds;
    size_t seed_count;
    FuzzResult result;
} Fuzzing;

extern const Option fuzz_options[];

// Reads the guide, the limits, the metrics and the radius. The plan points into `options`.
bool fuzzing_read_options(Fuzzing *fuzzing, const Session *session, const Settings *settings, const Arguments *options,
                          Error *error);
// Once the seeds, the criteria and the plan's cell are filled in. What was assumed is added to `notes`.
bool fuzzing_run(Fuzzing *fuzzing, const Session *session, const Settings *settings, Workers workers, Strings *notes,
                 Error *error);
void fuzzing_free(Fuzzing *fuzzing);

bool run_fuzz(const Request *request, Report *report, Error *error);
