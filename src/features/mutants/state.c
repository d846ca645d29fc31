#include "features/mutants/mutants.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

void mutants_state_clear(MutantsState *mutation) {
    analysis_free(mutation->analysis);
    undoable_release(mutation->suite);
    for (size_t k = 0; k < mutation->killer_count; k++)
        dataset_release(mutation->killers[k].test);
    free(mutation->killers);
    *mutation = (MutantsState){0};
}

size_t killers_in_suite(const Workspace *workspace, size_t result) {
    const MutantsState *mutation = mutants_of(workspace);
    size_t count = 0;
    for (size_t k = 0; k < mutation->killer_count; k++)
        count += (result == EVERY || mutation->killers[k].result == result) &&
                 suite_find(working_suite(&workspace->state), (SampleRef){mutation->killers[k].test, 0}) != NOT_FOUND;
    return count;
}

size_t *mutation_order(const MutationAnalysis *analysis, size_t *count) {
    *count = analysis ? analysis->done : 0;
    double *keys = NEW(double, *count);
    size_t *order = NEW(size_t, *count);
    // Among survivors, those that move the output most come first: they are the ones to worry about.
    for (size_t k = 0; k < *count; k++) {
        const MutantResult *result = &analysis->results[k];
        keys[k] = result->kills
                      ? -(double)result->classes_killed - (double)result->kills / (double)(analysis->usable + 1)
                      : result->moved;
    }
    order_descending(keys, *count, order);
    free(keys);
    return order;
}
