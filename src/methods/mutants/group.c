// Runs a group of mutants, in full or in rounds, and turns its marks into results.
#include "methods/mutants/work.h"
#include "rnnscope/base/memory.h"

#include <string.h>

enum { FIRST_ROUND = 6 };

static void fill_result(const AnalysisWork *work, const Group *group, size_t index, MutantResult *result) {
    const MutationAnalysis *analysis = work->analysis;
    const Mutant *mutant = &group->mutants[index];
    Shape shapes[MAX_LAYERS + 1];
    Error unused;
    *result =
        (MutantResult){mutant->spec, mutant_describe(work->model, mutant), NOT_FOUND,
                       .by_class = NEW(uint32_t, analysis->classes), NEW(uint8_t, divide_up(analysis->test_count, 8))};
    if (mutation_is_dynamic(mutant->spec.id) && value_axis(work->model, mutant->first_layer + 1) == 0 &&
        model_shapes(work->model, work->steps, shapes, &unused))
        result->step = mutant->intervention.step * work->steps / shapes[mutant->first_layer + 1].steps;
    for (size_t test = 0; test < analysis->test_count; test++) {
        size_t at = index * analysis->test_count + test, class = analysis->test_classes[test];
        result->right += (group->marks[at] & IS_RIGHT) != 0;
        result->moved += class == NOT_FOUND ? 0 : group->moved[at] / (double)analysis->usable;
        if (class == NOT_FOUND || !(group->marks[at] & KILLS))
            continue;
        result->kills++;
        result->classes_killed += result->by_class[class]++ == 0;
        result->killers[test / 8] |= (uint8_t)(1U << test % 8);
    }
}

void publish_result(AnalysisWork *work, const Group *group, size_t index) {
    MutationAnalysis *analysis = work->analysis;
    size_t done = analysis->done, size = analysis->test_count * work->output_size;
    fill_result(work, group, index, &analysis->results[done]);
    if (analysis->outputs)
        memcpy(analysis->outputs + done * size, group->outputs + index * size, size * sizeof(float));
    analysis->plain_multiply_adds += work->plain_cost * work->plain_tests;
    analysis->done = done + 1;
}

// A wave is the next block of each class, for the mutants that the class has not killed yet. Waves end together, so the
// work done does not depend on the threads.
static bool run_in_rounds(AnalysisWork *work, Group *group) {
    const MutationAnalysis *analysis = work->analysis;
    bool *killed = NEW(bool, analysis->classes * group->count), finished = true;
    size_t *next = NEW(size_t, analysis->classes + 1), *ends = NEW(size_t, analysis->classes), count = 1;
    Block *blocks = NEW(Block, analysis->classes);
    for (size_t k = work->chosen_count; k-- > 0;) {
        size_t class = analysis->test_classes[work->chosen[k]];
        ends[class] = MAX(ends[class], k + 1);
        next[class] = k;
    }
    for (size_t size = FIRST_ROUND; finished && count; size *= 2) {
        size = MIN(size, runner_block_size(work->runner));
        count = 0;
        for (size_t class = 0; class < analysis->classes; class ++) {
            const bool *own = killed + class * group->count;
            if (next[class] < ends[class] && memchr(own, false, group->count))
                blocks[count++] = (Block){work->chosen + next[class], MIN(size, ends[class] - next[class]), own};
            next[class] += size;
        }
        finished = runner_run_blocks(work->runner, &work->tests, blocks, count, group);
        for (const Block *block = blocks; block < blocks + count; block++)
            for (size_t k = 0; k < block->count * group->count; k++)
                if (group->marks[k / block->count * analysis->test_count + block->tests[k % block->count]] & KILLS)
                    killed[analysis->test_classes[block->tests[0]] * group->count + k / block->count] = true;
    }
    free(killed);
    free(next);
    free(ends);
    free(blocks);
    return finished;
}

bool run_group(AnalysisWork *work, Group *group) {
    return work->analysis->options.score_only
               ? run_in_rounds(work, group)
               : runner_run(work->runner, &work->tests, work->chosen, work->chosen_count, group);
}
