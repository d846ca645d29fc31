// Over many inputs: when answers settle, what forgetting costs, and where each unit's memory came from.
#include "methods/inspect/memory_terms.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/data/corpus.h"

#include <math.h>

enum { MOST_PARTS = 64, USUAL_INPUTS = 200 };
static const double USUAL_MULTIPLY_ADDS = 6e10;

// Each input has results of its own, which are summed in order afterwards.
typedef struct {
    const Recall *recall;
    const Dataset *data;
    Inputs inputs;
    Oracle oracle;
    Progress *progress;
    size_t *decisions; // [inputs]: a step of the cell
    bool *lost;        // [inputs][parts]
    float *moves;      // [inputs][parts]
    float *sizes;      // [inputs][parts][units]
    float *aged;       // [inputs][units]
} Recalling;

static size_t decision_of(const Recalling *work, const Run *run, size_t input, size_t index) {
    size_t rows = run_readout_steps(run), steps = work->recall->steps;
    Range real = run_cell_real(run, work->recall->cell, corpus_real_steps(work->data, index * work->inputs.stride));
    float *readout = NEW(float, rows * work->oracle.task->width);
    run_readout(run, input, readout);
    size_t row = deciding_row(work->oracle.task, readout, (Range){MIN(real.begin * rows / steps, rows - 1), rows});
    free(readout);
    return row * steps / rows;
}

// Every state that would cross into `step` of the cell under study, whichever way it is going.
static size_t forget_before(const Run *run, const Recall *recall, size_t step, Intervention *wipes) {
    size_t count = 0;
    for (size_t cell = 0; cell < run->model->cell_count; cell++) {
        size_t at = step * run_cell_steps(run, cell) / recall->steps;
        for (Signal signal = SIGNAL_C; at > 0 && signal < SIGNALS; signal++)
            if (layer_has_signal(cell_layer(run->model, cell), signal))
                wipes[count++] =
                    (Intervention){cell, signal, at - !cell_direction(run->model, cell)->reads_backwards, EVERY, EVERY};
    }
    return count;
}

static void try_forgetting(const Recalling *work, Run *run, size_t first) {
    const Recall *recall = work->recall;
    const Task *task = work->oracle.task;
    // Only the last row is judged: in any other, the state just wiped would be the answer.
    size_t size = run_output_size(run), last = size - task->width;
    float *outputs = NEW(float, (run->count + 1) * size), *changed = outputs + run->count * size;
    for (size_t input = 0; input < run->count; input++)
        run_output(run, input, outputs + input * size);
    Intervention wipes[2 * MAX_CELLS];
    run->interventions = wipes;
    for (size_t part = 1; part < recall->parts && !progress_cancelled(work->progress); part++) {
        run->intervention_count = forget_before(run, recall, recall_steps(recall, part).begin, wipes);
        run_forward(run);
        for (size_t input = 0; input < run->count; input++) {
            run_output(run, input, changed);
            size_t at = (first + input) * recall->parts + part;
            const float *own = outputs + input * size + last;
            work->lost[at] = oracle_differs(&work->oracle, own, changed + last);
            for (size_t column = 0; task->kind == TASK_REGRESS && column < task->width; column++)
                work->moves[at] = fmaxf(
                    work->moves[at], fabsf(task_value(task, changed + last, column) - task_value(task, own, column)));
        }
        progress_advance(work->progress, run->count);
    }
    run->interventions = NULL;
    run->intervention_count = 0;
    free(outputs);
}

static void visit(void *context, Run *run, size_t first, size_t worker) {
    (void)worker;
    const Recalling *work = context;
    const Recall *recall = work->recall;
    for (size_t input = 0, index = first; input < run->count; input++, index++) {
        work->decisions[index] = decision_of(work, run, input, index);
        weigh_final_memory(run, recall->cell, input, recall->parts, work->sizes + index * recall->parts * recall->units,
                           work->aged + index * recall->units);
    }
    try_forgetting(work, run, first);
}

static void sum_unit(const Recalling *work, Recall *recall, size_t unit) {
    float *origins = recall->origins + unit * recall->parts;
    double size = 0, aged = 0;
    for (size_t input = 0; input < recall->inputs; input++) {
        // One input that overflows must not blank the unit for all.
        if (!isfinite(work->aged[input * recall->units + unit]))
            continue;
        aged += work->aged[input * recall->units + unit];
        for (size_t part = 0; part < recall->parts; part++)
            origins[part] += work->sizes[(input * recall->parts + part) * recall->units + unit];
    }
    for (size_t part = 0; part < recall->parts; part++)
        size += origins[part];
    recall->ages[unit] = mean_age(size / (double)recall->inputs, aged / (double)recall->inputs);
    for (size_t part = 0; part < recall->parts; part++)
        origins[part] = isnan(recall->ages[unit]) ? 0 : (float)(origins[part] / size);
}

static void sum_up(const Recalling *work, Recall *recall) {
    recall->decided = NEW(float, recall->parts);
    recall->lost = NEW(float, recall->parts);
    recall->moved = work->oracle.task->kind == TASK_REGRESS ? NEW(float, recall->parts) : NULL;
    recall->origins = NEW(float, recall->units * recall->parts);
    recall->ages = NEW(double, recall->units);
    recall->order = NEW(size_t, recall->units);
    for (size_t part = 0; part < recall->parts; part++) {
        size_t decided = 0, lost = 0;
        for (size_t input = 0; input < recall->inputs; input++) {
            decided += work->decisions[input] < recall_steps(recall, part).end;
            lost += work->lost[input * recall->parts + part];
            if (recall->moved)
                recall->moved[part] += work->moves[input * recall->parts + part] / (float)recall->inputs;
        }
        recall->decided[part] = (float)decided / (float)recall->inputs;
        recall->lost[part] = (float)lost / (float)recall->inputs;
    }
    for (size_t unit = 0; unit < recall->units; unit++)
        sum_unit(work, recall, unit);
    order_descending(recall->ages, recall->units, recall->order);
}

// One pass tells the steps of the cell, and what a pass costs.
static bool plan(const Engine *engine, const Dataset *data, Recall *recall, size_t *affordable, Error *error) {
    Run *run = run_new(engine, 1, data->steps, KEEP_NONE, error);
    if (!run)
        return false;
    float *x = NEW(float, data->steps * data->features);
    dataset_read(data, 0, x);
    run_set_input(run, 0, x);
    run_forward(run);
    recall->steps = run_cell_steps(run, recall->cell);
    recall->parts = MIN(recall->steps, MOST_PARTS);
    *affordable =
        (size_t)CLAMP(USUAL_MULTIPLY_ADDS / (double)(run->multiply_adds * recall->parts + 1), 1, USUAL_INPUTS);
    free(x);
    run_free(run);
    return true;
}

bool recall_measure(const Engine *engine, const Dataset *data, const Oracle *oracle, size_t cell, size_t most,
                    Workers workers, Recall *recall, Error *error) {
    *recall = (Recall){cell, .units = cell_layer(engine_model(engine), cell)->units};
    size_t affordable, done;
    if (!plan(engine, data, recall, &affordable, error))
        return false;
    Task last_row = *oracle->task;
    last_row.rows = 1;
    Inputs inputs = inputs_spread(data, divide_up(data->count, MIN(most ? most : affordable, data->count)));
    recall->inputs = inputs.count;
    Recalling work = {recall, data, inputs, {&last_row, .delta = oracle->delta}, workers.progress};
    work.sizes = allocate_checked(inputs.count, recall->parts * recall->units * sizeof(float), error);
    if (!work.sizes)
        return false;
    work.decisions = NEW(size_t, inputs.count);
    work.lost = NEW(bool, inputs.count * recall->parts);
    work.moves = NEW(float, inputs.count * recall->parts);
    work.aged = NEW(float, inputs.count * recall->units);
    progress_begin(workers.progress, "forgetting", inputs.count * (recall->parts - 1));
    bool ok = sweep_run(&(Sweep){engine, inputs, KEEP_CELL(cell), visit, &work}, workers, &done, error) &&
              (!progress_cancelled(workers.progress) || FAIL(error, "cancelled; --count takes fewer inputs"));
    if (ok)
        sum_up(&work, recall);
    free(work.decisions);
    free(work.lost);
    free(work.moves);
    free(work.sizes);
    free(work.aged);
    return ok;
}

void recall_free(Recall *recall) {
    free(recall->decided);
    free(recall->lost);
    free(recall->moved);
    free(recall->origins);
    free(recall->ages);
    free(recall->order);
    *recall = (Recall){0};
}
