#include "methods/attribute/probe_states.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/methods/trace.h"

#include <string.h>

typedef struct {
    const ProbeStates *states;
    const Task *task;
    const Probe *probe;
    const Concept *concept;
} Gathering;

static void write_answer(const Task *task, const float *row, float *answer) {
    if (task->kind == TASK_CLASSIFY)
        *answer = all_finite(row, task->width) ? (float)task_class(task, row) : NAN;
    for (size_t column = 0; task->kind == TASK_REGRESS && column < task->width; column++)
        answer[column] = task_value(task, row, column);
}

// A model with a label for each step is asked for that step's.
static void write_label(const Task *task, const Dataset *data, size_t position, size_t step, float *label) {
    *label = NAN;
    if (!dataset_has_label(data, position))
        return;
    size_t row =
        task->answers_each_step && task_labels_every_row(task, data) ? step : task_answer_row(task, data, position);
    if (!task_row_counts(task, data, position, row))
        return;
    if (task->kind == TASK_CLASSIFY)
        *label = (float)task_true_class(task, data, position, row);
    for (size_t column = 0; task->kind == TASK_REGRESS && column < task->width; column++)
        label[column] = task_true_value(task, data, position, row, column);
}

// `readout` is NULL where nothing needs it.
static void gather_input(const Gathering *work, const Run *run, size_t input, size_t index, const float *readout) {
    const ProbeStates *states = work->states;
    const Probe *probe = work->probe;
    const Task *task = work->task;
    size_t position = states->positions[index], rows = run_readout_steps(run);
    Range real = run_rnn_real(run, probe->rnn, dataset_real_steps(states->data, position));
    for (size_t part = 0; part < probe->parts; part++) {
        size_t step = probe_step(probe, part), at = part * states->count + index,
               given = step_scaled(step, probe->steps, states->data->steps);
        const float *h = run_signal(run, probe->rnn, SIGNAL_H, step, input);
        float *target = states->targets + at * states->width;
        memcpy(states->h + at * probe->units, h, probe->units * sizeof(float));
        if (probe->target == PROBE_CONCEPT)
        *target = work->concept->labels[position * work->concept->width + given % work->concept->width];
        else if (probe->target == PROBE_LABEL) write_label(task, states->data, position, given, target);
        else write_answer(task, readout + (task->answers_each_step ? step : rows - 1) * task->width, target);
        if (step < real.begin || step >= real.end || activations_masked(run_rnn_input(run, probe->rnn), step, input) ||
            !all_finite(h, probe->units) || !all_finite(target, states->width))
            *target = NAN;
        if (states->said)
            write_answer(task, readout + step_scaled(step, probe->steps, rows) * task->width,
                         states->said + at * states->width);
    }
}

// One read-out at a time, since a language model's is megabytes.
static void visit(void *context, Run *run, size_t first, UNUSED size_t worker) {
    const Gathering *work = context;
    bool reads_out = work->states->said || work->probe->target == PROBE_ANSWER;
    float *readout = NEW(float, reads_out ? run_readout_steps(run) * work->task->width : 0);
    for (size_t input = 0; input < run->count; input++) {
        if (reads_out)
            run_readout(run, input, readout);
        gather_input(work, run, input, first + input, readout);
    }
    free(readout);
}

bool probe_states_gather(ProbeStates *states, const Engine *engine, const Task *task, const Probe *probe,
                         const Concept *concept, bool reads_out, Workers workers, Error *error) {
    size_t rows = size_product(probe->parts, states->count), done;
    BatchPass pass = {engine,
                      inputs_at(states->data, states->positions, states->count),
                      keep_for_readout(engine_model(engine), KEEP_RNN(probe->rnn)),
                      visit,
                      &(Gathering){states, task, probe, concept},
                      "reading states"};
    return (states->h = allocate_checked(rows, probe->units * sizeof(float), error)) &&
           (states->targets = allocate_checked(rows, states->width * sizeof(float), error)) &&
           (!reads_out || (states->said = allocate_checked(rows, states->width * sizeof(float), error))) &&
           batch_pass_run(&pass, workers, &done, error) &&
           (done == states->count || FAIL(error, "cancelled; --count takes fewer inputs"));
}

void probe_states_free(ProbeStates *states) {
    free(states->positions);
    free(states->h);
    free(states->targets);
    free(states->said);
}
