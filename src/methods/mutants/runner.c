#include "methods/mutants/runner.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <math.h>
#include <string.h>

enum { BLOCK_TESTS = 48, BYTES_FOR_BLOCKS = 96 << 20 };

static bool has_label(const Task *task, SampleRef sample) {
    return task->kind == TASK_CLASSIFY && dataset_has_label(sample.source, sample.position);
}

bool tests_init(Tests *tests, const Engine *engine, const SampleRef *samples, size_t count, Workers workers,
                Error *error) {
    *tests = (Tests){samples, count, .labelled = samples[0].source->labels != NULL};
    return predict(engine, inputs_of_members(samples, count), workers, &tests->outputs, error) &&
           (tests->outputs.count == count || FAIL(error, "cancelled before any mutant was run"));
}

void tests_free(Tests *tests) {
    predictions_free(&tests->outputs);
}

static size_t last_class(const Task *task, const float *output) {
    return task_class(task, output + (task->rows - 1) * task->width);
}

size_t tests_class(const Tests *tests, const Task *task, size_t test) {
    SampleRef sample = tests->samples[test];
    if (task->rows_side)
        return 0;
    if (has_label(task, sample))
        return task_true_class(task, sample.source, sample.position,
                               task_answer_row(task, sample.source, sample.position));
    return task->kind == TASK_CLASSIFY ? last_class(task, prediction_of(&tests->outputs, test)) : 0;
}

static bool is_right_throughout(const Task *task, SampleRef sample, const float *output) {
    Score score = {0};
    score_add(&score, task, sample.source, sample.position, output);
    return score.right == score.judged;
}

static bool is_finite(const Task *task, const float *output) {
    return all_finite(output, task->rows * task->width);
}

bool tests_is_right(const Tests *tests, const Oracle *oracle, size_t test, const float *output) {
    const Task *task = oracle->task;
    if (!is_finite(task, output))
        return false;
    SampleRef sample = tests->samples[test];
    if (task->rows_side && has_label(task, sample))
        return is_right_throughout(task, sample, output);
    const float *answer = output + task_answer_row(task, sample.source, sample.position) * task->width;
    return task->kind == TASK_CLASSIFY && !task->rows_side
               ? task_class(task, answer) == tests_class(tests, task, test)
               : !oracle_differs(oracle, prediction_of(&tests->outputs, test), output);
}

// Each worker patches an engine of its own.
typedef struct {
    Engine *engine;
    Run *run, *base;
    float *x, *output;
} Worker;

struct MutantRunner {
    MutationAnalysis *analysis;
    Workers workers;
    Worker *each;
    size_t block;
    const Tests *tests;
    const Block *blocks;
    Group *group;
};

MutantRunner *runner_new(MutationAnalysis *analysis, Workers workers, Error *error) {
    Model *model = engine_model(analysis->engine);
    size_t steps = analysis->tests[0].source->steps,
           affordable = MAX(BYTES_FOR_BLOCKS / (2 * run_bytes_per_input(model, steps, KEEP_ALL)), 2);
    MutantRunner *runner = NEW(MutantRunner, 1);
    workers.threads = CLAMP(workers.threads, 1, affordable);
    *runner =
        (MutantRunner){analysis, workers, NEW(Worker, workers.threads), MIN(affordable / workers.threads, BLOCK_TESTS)};
    bool ok = true;
    for (Worker *worker = runner->each; ok && worker < runner->each + workers.threads; worker++) {
        worker->engine = engine_like(analysis->engine);
        ok = (worker->run = run_new(worker->engine, runner->block, steps, KEEP_NONE, error)) &&
             (!analysis->options.memo ||
              ((worker->base = run_new(worker->engine, runner->block, steps, KEEP_ALL, error)) &&
               run_keep_projections(worker->base, error)));
        worker->x = NEW(float, steps * model->features);
        worker->output = NEW(float, ok ? run_output_size(worker->run) : 0);
    }
    if (ok)
        return runner;
    runner_free(runner);
    return NULL;
}

void runner_free(MutantRunner *runner) {
    for (size_t w = 0; runner && w < runner->workers.threads; w++) {
        run_free(runner->each[w].run);
        run_free(runner->each[w].base);
        engine_free(runner->each[w].engine);
        free(runner->each[w].x);
        free(runner->each[w].output);
    }
    if (runner)
        free(runner->each);
    free(runner);
}

size_t runner_block_size(const MutantRunner *runner) {
    return runner->block;
}

static void record(const MutantRunner *runner, const Worker *worker, const Block *block, size_t mutant) {
    const Oracle *oracle = &runner->analysis->oracle;
    size_t size = run_output_size(worker->run);
    for (size_t input = 0; input < block->count; input++) {
        size_t test = block->tests[input], at = mutant * runner->tests->count + test;
        const float *original = prediction_of(&runner->tests->outputs, test);
        run_output(worker->run, input, worker->output);
        // An output that is no longer a number is as noticeable as a wrong one.
        bool kills = oracle_differs(oracle, original, worker->output) || !is_finite(oracle->task, worker->output);
        runner->group->marks[at] =
            (uint8_t)((kills ? KILLS : 0) |
                      (tests_is_right(runner->tests, oracle, test, worker->output) ? IS_RIGHT : 0));
        runner->group->moved[at] = 0;
        for (size_t k = 0; k < size; k++)
            runner->group->moved[at] += fabsf(worker->output[k] - original[k]);
        if (runner->group->outputs)
            run_raw_output(worker->run, input, runner->group->outputs + at * size);
    }
}

static void run_block(void *context, size_t item, size_t index) {
    const MutantRunner *runner = context;
    const Block *block = &runner->blocks[item];
    Worker *worker = &runner->each[index];
    Run *run = worker->run, *loaded = worker->base ? worker->base : run;
    run_begin(loaded, block->count);
    for (size_t input = 0; input < block->count; input++) {
        SampleRef sample = runner->tests->samples[block->tests[input]];
        dataset_read(sample.source, sample.position, worker->x);
        run_set_input(loaded, input, worker->x);
        run_start_as(loaded, input, sample.source, sample.position);
    }
    run->multiply_adds = loaded->multiply_adds = 0;
    if (worker->base)
        run_forward(worker->base);
    for (size_t k = 0; k < runner->group->count && !progress_cancelled(runner->workers.progress); k++) {
        const Mutant *mutant = &runner->group->mutants[k];
        if (block->skipped && block->skipped[k])
            continue;
        mutant_apply(mutant, worker->engine);
        run->interventions = &mutant->intervention;
        run->intervention_count = mutant->intervention.rnn != NOT_FOUND;
        if (worker->base)
            run_replay(run, worker->base, mutant->first_layer, mutant->first_step);
        else
            run_forward(run);
        mutant_remove(mutant, worker->engine);
        record(runner, worker, block, k);
    }
    runner->analysis->multiply_adds += run->multiply_adds + (worker->base ? worker->base->multiply_adds : 0);
}

bool runner_run_blocks(MutantRunner *runner, const Tests *tests, const Block *blocks, size_t count, Group *group) {
    runner->tests = tests;
    runner->blocks = blocks;
    runner->group = group;
    if (group->count)
        parallel_for(runner->workers, count, run_block, runner);
    return !progress_cancelled(runner->workers.progress);
}

bool runner_run(MutantRunner *runner, const Tests *tests, const size_t *chosen, size_t count, Group *group) {
    size_t size = CLAMP(divide_up(count, runner->workers.threads), 1, runner->block),
           block_count = divide_up(count, size), *order = NEW(size_t, count);
    Block *blocks = NEW(Block, block_count);
    for (size_t k = 0; k < count; k++)
        order[k] = chosen ? chosen[k] : k;
    for (size_t k = 0; k < block_count; k++)
        blocks[k] = (Block){order + k * size, MIN(size, count - k * size)};
    bool finished = runner_run_blocks(runner, tests, blocks, block_count, group);
    free(blocks);
    free(order);
    return finished;
}

Group group_new(const Mutant *mutants, size_t count, const Tests *tests, bool with_outputs) {
    size_t pairs = count * tests->count;
    return (Group){mutants, count, NEW(uint8_t, pairs), NEW(float, pairs),
                   with_outputs ? NEW(float, pairs * tests->outputs.shape.steps * tests->outputs.shape.width) : NULL};
}

void group_free(Group *group) {
    free(group->marks);
    free(group->moved);
    free(group->outputs);
}
