#include "methods/attribute/probe_states.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/methods/attribution.h"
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

// The output row that a step is asked about, or NOT_FOUND for the one that stands for the input's answer.
static size_t row_of_step(const Gathering *work, const Run *run, size_t step) {
    const Probe *probe = work->probe;
    bool each =
        work->task->answers_each_step ? rnn_axis(run->model, probe->rnn) == 0 : rnn_is_decoder(run->model, probe->rnn);
    return probe->row == NOT_FOUND && each ? step_scaled(step, probe->steps, work->task->rows) : probe->row;
}

static void write_label(const Task *task, const Dataset *data, size_t position, size_t row, float *label) {
    *label = NAN;
    if (!dataset_has_label(data, position))
        return;
    row = row != NOT_FOUND && task_labels_every_row(task, data) ? row : task_answer_row(task, data, position);
    if (!task_row_counts(task, data, position, row))
        return;
    if (task->kind == TASK_CLASSIFY)
        *label = (float)task_true_class(task, data, position, row);
    for (size_t column = 0; task->kind == TASK_REGRESS && column < task->width; column++)
        label[column] = task_true_value(task, data, position, row, column);
}

// Without `readout`, what the model says is in its output.
static void gather_input(const Gathering *work, const Run *run, size_t input, size_t index, const float *readout,
                         const float *output) {
    const ProbeStates *states = work->states;
    const Probe *probe = work->probe;
    const Task *task = work->task;
    size_t position = states->positions[index], rows = run_readout_steps(run);
    Range real = run_rnn_real(run, probe->rnn, dataset_real_steps(states->data, position));
    real.end = MIN(real.end, run_axis_real(run, rnn_axis(run->model, probe->rnn), probe->steps, input).end);
    for (size_t part = 0; part < probe->parts; part++) {
        size_t step = probe_step(probe, part), at = part * states->count + index, row = row_of_step(work, run, step);
        const float *h = run_signal(run, probe->rnn, SIGNAL_H, step, input);
        float *target = states->targets + at * states->width;
        memcpy(states->h + at * probe->units, h, probe->units * sizeof(float));
        if (probe->target == PROBE_CONCEPT) {
            size_t width = work->concept->width;
            target[0] = work->concept->labels[position * width + step_scaled(step, probe->steps, width)];
        } else if (probe->target == PROBE_LABEL) {
            write_label(task, states->data, position, row, target);
        } else {
            write_answer(task, output + MIN(row, task->rows - 1) * task->width, target);
        }
        if (step < real.begin || step >= real.end || activations_masked(run_rnn_input(run, probe->rnn), step, input) ||
            !all_finite(h, probe->units) || !all_finite(target, states->width))
            target[0] = NAN;
        if (states->said)
            write_answer(task,
                         readout ? readout + step_scaled(step, probe->steps, rows) * task->width
                                 : output + row * task->width,
                         states->said + at * states->width);
    }
}

// One read-out at a time, since a language model's is megabytes.
static void visit(void *context, Run *run, size_t first, UNUSED size_t worker) {
    const Gathering *work = context;
    bool says_itself = rnn_is_decoder(run->model, work->probe->rnn); // each of its steps has a row of the output
    bool reads_out = work->states->said && !says_itself, answers = work->probe->target == PROBE_ANSWER || says_itself;
    float *readout = NEW(float, reads_out ? run_readout_steps(run) * work->task->width : 0),
          *output = NEW(float, answers ? run_output_size(run) : 0);
    for (size_t input = 0; input < run->count; input++) {
        if (reads_out)
            run_readout(run, input, readout);
        if (answers)
            run_output(run, input, output);
        gather_input(work, run, input, first + input, reads_out ? readout : NULL, output);
    }
    free(readout);
    free(output);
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
