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
} FuzzRun;

extern const Option fuzz_options[];

// Reads the guide, the limits, the metrics and the radius. The plan points into `options`.
bool fuzz_run_read_options(FuzzRun *run, const Session *session, const Settings *settings, const Arguments *options,
                           Error *error);
// Once the seeds, the criteria and the plan's cell are filled in. What was assumed is added to `notes`.
bool fuzz_run_execute(FuzzRun *run, const Session *session, const Settings *settings, Workers workers, Strings *notes,
                      Error *error);
void fuzz_run_free(FuzzRun *run);

bool run_fuzz(const Request *request, Report *report, Error *error);
