#include "rnnscope/base/memory.h"
#include "rnnscope/methods/mutation_analysis.h"

#include <math.h>

Scores analysis_scores(const MutationAnalysis *analysis, MutationId id, Site site) {
    Scores scores = {0};
    for (size_t k = 0, done = analysis->done; k < done; k++) {
        const MutantResult *result = &analysis->results[k];
        Site own = result->spec.site;
        if ((id != MUTATIONS && result->spec.id != id) ||
            (site.layer != NOT_FOUND && (own.layer != site.layer || own.direction != site.direction)))
            continue;
        scores.mutants++;
        scores.killed += result->kills > 0;
        scores.score += (double)result->classes_killed;
        scores.error_rate += (double)result->kills / (double)analysis->usable;
    }
    scores.score = scores.mutants ? scores.score / (double)(scores.mutants * analysis->classes) : NAN;
    scores.error_rate = scores.mutants ? scores.error_rate / (double)scores.mutants : NAN;
    return scores;
}

void analysis_fragility(const MutationAnalysis *analysis, double *shares) {
    size_t done = analysis->done;
    for (size_t test = 0; test < analysis->test_count; test++)
        shares[test] = 0;
    for (const MutantResult *result = analysis->results; result < analysis->results + done; result++)
        for (size_t byte = 0; byte < divide_up(analysis->test_count, 8); byte++)
            for (size_t test = 8 * byte; result->killers[byte] && test < MIN(8 * byte + 8, analysis->test_count);
                 test++)
                shares[test] += mutant_killed_by(result, test);
    for (size_t test = 0; done && test < analysis->test_count; test++)
        shares[test] /= (double)done;
}

void analysis_sensitivity(const MutationAnalysis *analysis, float *moves) {
    size_t steps = analysis->tests[0].source->steps, *counts = NEW(size_t, steps);
    double *sums = NEW(double, steps);
    for (size_t k = 0, done = analysis->done; k < done; k++) {
        const MutantResult *result = &analysis->results[k];
        if (result->step != NOT_FOUND && isfinite(result->moved)) {
            sums[result->step] += result->moved;
            counts[result->step]++;
        }
    }
    for (size_t step = 0; step < steps; step++)
        moves[step] = counts[step] ? (float)(sums[step] / (double)counts[step]) : NAN;
    free(counts);
    free(sums);
}
