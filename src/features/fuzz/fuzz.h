// Coverage-guided test generation.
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
// On the command line the seeds are DATA, and the tests go to --out. At the prompt the seeds, the criteria and the end
// of the plan come from the working suite, and the tests are left for it to take.
bool run_fuzz(const Request *request, Report *report, Error *error);
void fuzz_run_free(FuzzRun *run);
