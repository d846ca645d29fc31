#include "methods/mutants/runner.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <math.h>
#include <string.h>

enum { BLOCK_TESTS = 48, BYTES_FOR_BLOCKS = 96 << 20 };

static void read_member(const Inputs *inputs, size_t index, float *x) {
    const Member *member = (const Member *)inputs->source + index;
    dataset_read(member->source, member->position, x);
}

static bool has_label(const Task *task, Member member) {
    return task->kind == TASK_CLASSIFY && dataset_has_label(member.source, member.position);
}

bool tests_init(Tests *tests, const Engine *engine, const Member *members, size_t count, Workers workers,
                Error *error) {
    *tests = (Tests){members, count, .labelled = members[0].source->labels != NULL};
    return predict(engine, (Inputs){count, members[0].source->steps, members[0].source->features, read_member, members},
                   workers, &tests->outputs, error) &&
           (tests->outputs.count == count || FAIL(error, "cancelled before any mutant was run"));
}

void tests_free(Tests *tests) {
    predictions_free(&tests->outputs);
}

static size_t last_class(const Task *task, const float *output) {
    return task_class(task, output + (task->rows - 1) * task->width);
}

size_t tests_class(const Tests *tests, const Task *task, size_t test) {
    Member member = tests->members[test];
    if (has_label(task, member))
        return task_true_class(task, member.source, member.position, task->rows - 1);
    return task->kind == TASK_CLASSIFY ? last_class(task, prediction_of(&tests->outputs, test)) : 0;
}

static bool is_finite(const Task *task, const float *output) {
    return all_finite(output, task->rows * task->width);
}

bool tests_is_right(const Tests *tests, const Oracle *oracle, size_t test, const float *output) {
    const Task *task = oracle->task;
    if (!is_finite(task, output))
        return false;
    return task->kind == TASK_CLASSIFY ? last_class(task, output) == tests_class(tests, task, test)
                                       : !oracle_differs(oracle, prediction_of(&tests->outputs, test), output);
}

// Each worker patches an engine of its own.
typedef struct {
    Engine *engine;
    Run *run, *base;
    float *x, *output;
} Worker;

struct Bench {
    Analysis *analysis;
    Workers workers;
    Worker *each;
    size_t block;
    const Tests *tests;
    const Block *blocks;
    Group *group;
};

Bench *bench_new(Analysis *analysis, Workers workers, Error *error) {
    Model *model = engine_model(analysis->engine);
    size_t steps = analysis->tests[0].source->steps,
           affordable = MAX(BYTES_FOR_BLOCKS / (2 * run_bytes_per_input(model, steps, KEEP_ALL)), 2);
    Bench *bench = NEW(Bench, 1);
    workers.threads = CLAMP(workers.threads, 1, affordable);
    *bench = (Bench){analysis, workers, NEW(Worker, workers.threads), MIN(affordable / workers.threads, BLOCK_TESTS)};
    bool ok = true;
    for (Worker *worker = bench->each; ok && worker < bench->each + workers.threads; worker++) {
        worker->engine = engine_like(analysis->engine);
        ok = (worker->run = run_new(worker->engine, bench->block, steps, KEEP_NONE, error)) &&
             (!analysis->options.memo ||
              ((worker->base = run_new(worker->engine, bench->block, steps, KEEP_ALL, error)) &&
               run_keep_projections(worker->base, error)));
        worker->x = NEW(float, steps * model->features);
        worker->output = NEW(float, ok ? run_output_size(worker->run) : 0);
    }
    if (ok)
        return bench;
    bench_free(bench);
    return NULL;
}

void bench_free(Bench *bench) {
    for (size_t w = 0; bench && w < bench->workers.threads; w++) {
        run_free(bench->each[w].run);
        run_free(bench->each[w].base);
        engine_free(bench->each[w].engine);
        free(bench->each[w].x);
        free(bench->each[w].output);
    }
    if (bench)
        free(bench->each);
    free(bench);
}

size_t bench_block_size(const Bench *bench) {
    return bench->block;
}

static void record(const Bench *bench, const Worker *worker, const Block *block, size_t mutant) {
    const Oracle *oracle = &bench->analysis->oracle;
    size_t size = run_output_size(worker->run);
    for (size_t input = 0; input < block->count; input++) {
        size_t test = block->tests[input], at = mutant * bench->tests->count + test;
        const float *original = prediction_of(&bench->tests->outputs, test);
        run_output(worker->run, input, worker->output);
        // An output that is no longer a number is as noticeable as a wrong one.
        bool kills = oracle_differs(oracle, original, worker->output) || !is_finite(oracle->task, worker->output);
        bench->group->marks[at] =
            (uint8_t)((kills ? KILLS : 0) |
                      (tests_is_right(bench->tests, oracle, test, worker->output) ? IS_RIGHT : 0));
        bench->group->moved[at] = 0;
        for (size_t k = 0; k < size; k++)
            bench->group->moved[at] += fabsf(worker->output[k] - original[k]);
        if (bench->group->outputs)
            memcpy(bench->group->outputs + at * size, worker->output, size * sizeof(float));
    }
}

static void run_block(void *context, size_t item, size_t index) {
    const Bench *bench = context;
    const Block *block = &bench->blocks[item];
    Worker *worker = &bench->each[index];
    Run *run = worker->run, *loaded = worker->base ? worker->base : run;
    run_begin(loaded, block->count);
    for (size_t input = 0; input < block->count; input++) {
        Member member = bench->tests->members[block->tests[input]];
        dataset_read(member.source, member.position, worker->x);
        run_set_input(loaded, input, worker->x);
    }
    run->multiply_adds = loaded->multiply_adds = 0;
    if (worker->base)
        run_forward(worker->base);
    for (size_t k = 0; k < bench->group->count && !progress_cancelled(bench->workers.progress); k++) {
        const Mutant *mutant = &bench->group->mutants[k];
        if (block->skipped && block->skipped[k])
            continue;
        mutant_apply(mutant, worker->engine);
        run->interventions = &mutant->intervention;
        run->intervention_count = mutant->intervention.cell != NOT_FOUND;
        if (worker->base)
            run_replay(run, worker->base, mutant->first_layer, mutant->first_step);
        else
            run_forward(run);
        mutant_remove(mutant, worker->engine);
        record(bench, worker, block, k);
    }
    bench->analysis->multiply_adds += run->multiply_adds + (worker->base ? worker->base->multiply_adds : 0);
}

bool bench_run_blocks(Bench *bench, const Tests *tests, const Block *blocks, size_t count, Group *group) {
    bench->tests = tests;
    bench->blocks = blocks;
    bench->group = group;
    if (group->count)
        parallel_for(bench->workers, count, run_block, bench);
    return !progress_cancelled(bench->workers.progress);
}

bool bench_run(Bench *bench, const Tests *tests, const size_t *chosen, size_t count, Group *group) {
    size_t size = CLAMP(divide_up(count, bench->workers.threads), 1, bench->block),
           block_count = divide_up(count, size), *order = NEW(size_t, count);
    Block *blocks = NEW(Block, block_count);
    for (size_t k = 0; k < count; k++)
        order[k] = chosen ? chosen[k] : k;
    for (size_t k = 0; k < block_count; k++)
        blocks[k] = (Block){order + k * size, MIN(size, count - k * size)};
    bool finished = bench_run_blocks(bench, tests, blocks, block_count, group);
    free(blocks);
    free(order);
    return finished;
}

Group group_new(const Mutant *mutants, size_t count, const Tests *tests, bool with_outputs) {
    size_t cells = count * tests->count;
    return (Group){mutants, count, NEW(uint8_t, cells), NEW(float, cells),
                   with_outputs ? NEW(float, cells * tests->outputs.shape.steps * tests->outputs.shape.width) : NULL};
}

void group_free(Group *group) {
    free(group->marks);
    free(group->moved);
    free(group->outputs);
}
