#include "features/mutants/mutants.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

void mutants_state_free(Workspace *workspace) {
    MutantsState *mutation = mutants_of(workspace);
    analysis_free(mutation->analysis);
    undoable_release(mutation->suite);
    free(mutation->since_killed);
    *mutation = (MutantsState){0};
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
