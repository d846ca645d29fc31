// Over many inputs: when answers settle, what forgetting costs, and where each unit's memory came from.
#include "methods/inspect/memory_terms.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/data/corpus.h"

#include <math.h>
#include <string.h>

enum { MOST_PARTS = 64, USUAL_INPUTS = 200 };
static const double USUAL_MULTIPLY_ADDS = 6e10;

// Each input has results of its own, which are summed in order afterwards.
typedef struct {
    const MemoryProfile *profile;
    const Dataset *data;
    Inputs inputs;
    Oracle oracle;
    Progress *progress;
    size_t *decisions; // [inputs]: a step of the layer
    bool *lost;        // [inputs][parts]
    float *moves;      // [inputs][parts]
    float *sizes;      // [inputs][parts][units]
    float *aged;       // [inputs][units]
} Measuring;

static Range real_steps(const Measuring *work, const Run *run, size_t index) {
    return run_rnn_real(run, work->profile->rnn, dataset_real_steps(work->data, index * work->inputs.stride));
}

static size_t decision_of(const Measuring *work, const Run *run, size_t input, size_t index) {
    size_t rows = run_readout_steps(run), steps = work->profile->steps;
    Range real = real_steps(work, run, index);
    float *readout = NEW(float, rows * work->oracle.task->width);
    run_readout(run, input, readout);
    size_t row = deciding_row(work->oracle.task, readout, (Range){MIN(real.begin * rows / steps, rows - 1), rows});
    free(readout);
    return row * steps / rows;
}

// An encoder's steps are not its decoder's, nor one tower's another's.
static bool on_same_steps(const Model *model, size_t value, size_t rnn) {
    return model->is_chain || value_axis(model, value) == value_axis(model, rnn_source(model, rnn));
}

// Every state that would cross into `step` of the layer under study, whichever way it is going.
static size_t forget_before(const Run *run, const MemoryProfile *profile, size_t step, Intervention *wipes) {
    size_t count = 0;
    for (size_t rnn = 0; rnn < run->model->rnn_count; rnn++) {
        size_t at = on_same_steps(run->model, rnn_source(run->model, rnn), profile->rnn)
                        ? step * run_rnn_steps(run, rnn) / profile->steps
                        : 0;
        for (Signal signal = SIGNAL_C; at > 0 && signal < SIGNALS; signal++)
            if (layer_has_signal(rnn_layer(run->model, rnn), signal))
                wipes[count++] =
                    (Intervention){rnn, signal, at - !rnn_direction(run->model, rnn)->reads_backwards, EVERY, EVERY};
    }
    return count;
}

// Along the wiped steps only the last row is judged: in any other, the state just wiped would be the answer. A
// decoder's rows all come after its encoder's last step, and its last is mostly just the end mark.
static size_t judged_rows(const Measuring *work, const Run *run) {
    return work->profile->last_row_only ? 1 : run_output_size(run) / work->oracle.task->width;
}

// `whole` is room for one output.
static const float *judged_output(const Measuring *work, const Run *run, size_t input, float *whole) {
    run_output(run, input, whole);
    return whole + run_output_size(run) - judged_rows(work, run) * work->oracle.task->width;
}

static void judge_row(const Measuring *work, size_t at, const float *own, const float *changed) {
    const Task *task = work->oracle.task;
    work->lost[at] |= oracle_differs(&work->oracle, own, changed);
    for (size_t column = 0; task->kind == TASK_REGRESS && column < task->width; column++)
        work->moves[at] =
            fmaxf(work->moves[at], fabsf(task_value(task, changed, column) - task_value(task, own, column)));
}

// What the change that the run now holds cost each input. `own` is their judged rows without it.
static void judge(const Measuring *work, const Run *run, size_t first, size_t part, const float *own, float *whole) {
    const MemoryProfile *profile = work->profile;
    const Task *task = work->oracle.task;
    size_t step = memory_profile_steps(profile, MAX(part, 1)).begin, rows = judged_rows(work, run);
    for (size_t input = 0; input < run->count; input++, own += rows * task->width) {
        Range real = real_steps(work, run, first + input);
        if (step <= real.begin || step >= real.end)
            continue;
        const float *changed = judged_output(work, run, input, whole);
        for (size_t row = 0; row < rows; row++)
            if (rows == 1 || task_row_is_real(task, work->data, (first + input) * work->inputs.stride, row))
                judge_row(work, (first + input) * profile->parts + part, own + row * task->width,
                          changed + row * task->width);
    }
    progress_advance(work->progress, run->count);
}

// Each input gets the first part of another, chosen half the set away in case that is sorted.
static void swap_starts(const Measuring *work, Run *run, size_t first) {
    const Inputs *inputs = &work->inputs;
    size_t size = inputs->steps * inputs->features,
           steps = memory_profile_steps(work->profile, 1).begin * inputs->steps / work->profile->steps;
    float *x = NEW(float, 2 * size), *other = x + size;
    for (size_t input = 0; input < run->count; input++) {
        inputs->read(inputs, first + input, x);
        inputs->read(inputs, (first + input + inputs->count / 2) % inputs->count, other);
        memcpy(x, other, steps * inputs->features * sizeof(float));
        run_set_input(run, input, x);
    }
    free(x);
}

// There is no wipe before part 0, so its place holds the swap.
static void try_forgetting(const Measuring *work, Run *run, size_t first) {
    const MemoryProfile *profile = work->profile;
    size_t size = judged_rows(work, run) * work->oracle.task->width;
    float *own = NEW(float, run->count *size), *whole = NEW(float, run_output_size(run));
    for (size_t input = 0; input < run->count; input++)
        memcpy(own + input * size, judged_output(work, run, input, whole), size * sizeof(float));
    Intervention wipes[2 * MAX_RNNS];
    run->interventions = wipes;
    for (size_t part = 1; part < profile->parts && !progress_cancelled(work->progress); part++) {
        run->intervention_count = forget_before(run, profile, memory_profile_steps(profile, part).begin, wipes);
        run_forward(run);
        judge(work, run, first, part, own, whole);
    }
    run->interventions = NULL;
    run->intervention_count = 0;
    if (profile->parts > 1 && on_same_steps(run->model, 0, profile->rnn)) {
        swap_starts(work, run, first);
        run_forward(run);
        judge(work, run, first, 0, own, whole);
    }
    free(own);
    free(whole);
}

static void visit(void *context, Run *run, size_t first, UNUSED size_t worker) {
    const Measuring *work = context;
    const MemoryProfile *profile = work->profile;
    for (size_t input = 0, index = first; input < run->count; input++, index++) {
        work->decisions[index] = decision_of(work, run, input, index);
        weigh_final_memory(run, profile->rnn, input, real_steps(work, run, index), profile->parts,
                           work->sizes + index * profile->parts * profile->units, work->aged + index * profile->units);
    }
    try_forgetting(work, run, first);
}

static void sum_unit(const Measuring *work, MemoryProfile *profile, size_t unit) {
    float *origins = profile->origins + unit * profile->parts;
    double size = 0, aged = 0;
    for (size_t input = 0; input < profile->inputs; input++) {
        // One input that overflows must not blank the unit for all.
        if (!isfinite(work->aged[input * profile->units + unit]))
            continue;
        aged += work->aged[input * profile->units + unit];
        for (size_t part = 0; part < profile->parts; part++)
            origins[part] += work->sizes[(input * profile->parts + part) * profile->units + unit];
    }
    for (size_t part = 0; part < profile->parts; part++)
        size += origins[part];
    profile->ages[unit] = mean_age(size / (double)profile->inputs, aged / (double)profile->inputs);
    for (size_t part = 0; part < profile->parts; part++)
        origins[part] = isnan(profile->ages[unit]) ? 0 : (float)(origins[part] / size);
}

static void sum_up(const Measuring *work, MemoryProfile *profile) {
    profile->decided = NEW(float, profile->parts);
    profile->lost = NEW(float, profile->parts);
    profile->moved = work->oracle.task->kind == TASK_REGRESS ? NEW(float, profile->parts) : NULL;
    profile->origins = NEW(float, profile->units * profile->parts);
    profile->ages = NEW(double, profile->units);
    profile->order = NEW(size_t, profile->units);
    for (size_t part = 0; part < profile->parts; part++) {
        size_t decided = 0, lost = 0;
        for (size_t input = 0; input < profile->inputs; input++) {
            decided += work->decisions[input] < memory_profile_steps(profile, part).end;
            lost += work->lost[input * profile->parts + part];
            if (profile->moved)
                profile->moved[part] += work->moves[input * profile->parts + part] / (float)profile->inputs;
        }
        profile->decided[part] = (float)decided / (float)profile->inputs;
        profile->lost[part] = (float)lost / (float)profile->inputs;
    }
    float *costs = profile->moved ? profile->moved : profile->lost;
    profile->swapped = profile->inputs > 1 ? costs[0] : NAN;
    profile->lost[0] = costs[0] = 0;
    profile->ends_together = true;
    for (size_t input = 0; input < profile->inputs; input++)
        profile->ends_together &= dataset_real_steps(work->data, input * work->inputs.stride).end == work->data->steps;
    for (size_t unit = 0; unit < profile->units; unit++)
        sum_unit(work, profile, unit);
    order_descending(profile->ages, profile->units, profile->order);
}

// One pass tells the steps of the layer, and what a pass costs.
static bool plan(const Engine *engine, const Dataset *data, MemoryProfile *profile, size_t *affordable, Error *error) {
    Run *run = run_new(engine, 1, data->steps, KEEP_NONE, error);
    if (!run)
        return false;
    float *x = NEW(float, data->steps * data->features);
    dataset_read(data, 0, x);
    run_set_input(run, 0, x);
    run_forward(run);
    profile->steps = run_rnn_steps(run, profile->rnn);
    profile->parts = MIN(profile->steps, MOST_PARTS);
    *affordable =
        (size_t)CLAMP(USUAL_MULTIPLY_ADDS / (double)(run->multiply_adds * profile->parts + 1), 1, USUAL_INPUTS);
    free(x);
    run_free(run);
    return true;
}

bool memory_profile_measure(const Engine *engine, const Dataset *data, const Oracle *oracle, size_t rnn, size_t most,
                            Workers workers, MemoryProfile *profile, Error *error) {
    *profile = (MemoryProfile){rnn, .units = rnn_layer(engine_model(engine), rnn)->units};
    size_t affordable, done;
    if (!plan(engine, data, profile, &affordable, error))
        return false;
    const Model *model = engine_model(engine);
    profile->answers_elsewhere =
        !model->is_chain && rnn_axis(model, model_answering_rnn(model)) != rnn_axis(model, rnn);
    profile->last_row_only = oracle->task->rows > 1 && (oracle->task->answers_each_step || !profile->answers_elsewhere);
    Task one_row = *oracle->task;
    one_row.rows = 1;
    Inputs inputs = inputs_spread(data, divide_up(data->count, MIN(most ? most : affordable, data->count)));
    profile->inputs = inputs.count;
    Measuring work = {profile, data, inputs, {&one_row, .delta = oracle->delta}, workers.progress};
    work.sizes = allocate_checked(inputs.count, profile->parts * profile->units * sizeof(float), error);
    if (!work.sizes)
        return false;
    work.decisions = NEW(size_t, inputs.count);
    work.lost = NEW(bool, inputs.count * profile->parts);
    work.moves = NEW(float, inputs.count * profile->parts);
    work.aged = NEW(float, inputs.count * profile->units);
    progress_begin(workers.progress, "forgetting", inputs.count * profile->parts);
    bool ok = batch_pass_run(&(BatchPass){engine, inputs, keep_for_readout(model, KEEP_RNN(rnn)), visit, &work},
                             workers, &done, error) &&
              (!progress_cancelled(workers.progress) || FAIL(error, "cancelled; --count takes fewer inputs"));
    if (ok)
        sum_up(&work, profile);
    if (!on_same_steps(model, 0, rnn))
        profile->swapped = NAN;
    free(work.decisions);
    free(work.lost);
    free(work.moves);
    free(work.sizes);
    free(work.aged);
    return ok;
}

void memory_profile_free(MemoryProfile *profile) {
    free(profile->decided);
    free(profile->lost);
    free(profile->moved);
    free(profile->origins);
    free(profile->ages);
    free(profile->order);
    *profile = (MemoryProfile){0};
}
