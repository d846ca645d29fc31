// Where one input's memory came from, and where its answer settled.
#include "methods/inspect/memory_terms.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/linalg/distance.h"

#include <math.h>

static const float NEGLIGIBLE_SHARE = 1e-7F;

MemoryTerms memory_terms_new(const Run *run, size_t rnn, size_t input, size_t step, Range units) {
    size_t count = units.end - units.begin;
    MemoryTerms iterator = {run,         rnn, input, units, .terms = NEW(float, count), .kept = NEW(float, count),
                            .next = step};
    for (size_t k = 0; k < count; k++)
        iterator.kept[k] = 1;
    return iterator;
}

bool memory_terms_next(MemoryTerms *iterator) {
    const Run *run = iterator->run;
    const Layer *layer = rnn_layer(run->model, iterator->rnn);
    size_t rnn = iterator->rnn, step = iterator->next, first = iterator->units.begin, alive = 0;
    if (step >= run_rnn_steps(run, rnn))
        return false;
    const float *now = run_signal(run, rnn, layer_memory(layer), step, iterator->input) + first,
                *before = run_signal_before(run, rnn, layer_memory(layer), step, iterator->input) + first;
    bool masked = activations_masked(run_rnn_input(run, rnn), step, iterator->input);
    const float *gate =
        layer->kind == LAYER_RNN
            ? run->zeros
            : run_signal(run, rnn, layer->kind == LAYER_LSTM ? SIGNAL_F : SIGNAL_Z, step, iterator->input) + first;
    for (size_t k = 0; k < iterator->units.end - first; k++) {
        float keep = masked ? 1 : gate[k], kept = iterator->kept[k] * keep;
        iterator->terms[k] = iterator->kept[k] * (now[k] - keep * before[k]);
        iterator->kept[k] = fabsf(kept) > NEGLIGIBLE_SHARE ? kept : 0;
        alive += iterator->kept[k] != 0;
    }
    iterator->step = step;
    iterator->age = iterator->read;
    iterator->read += !masked;
    // Going back from step 0 wraps round, which ends the iteration too.
    iterator->next = !alive ? NOT_FOUND : rnn_direction(run->model, rnn)->reads_backwards ? step + 1 : step - 1;
    return true;
}

void memory_terms_free(MemoryTerms *iterator) {
    free(iterator->terms);
    free(iterator->kept);
}

// Returns the finished walk, whose `kept` is the share left of the initial state.
static MemoryTerms weigh_steps(const Run *run, size_t rnn, size_t input, Range real, size_t parts, float *sizes,
                               float *aged) {
    size_t units = rnn_layer(run->model, rnn)->units, steps = run_rnn_steps(run, rnn);
    MemoryTerms iterator =
        memory_terms_new(run, rnn, input, rnn_direction(run->model, rnn)->reads_backwards ? real.begin : real.end - 1,
                         (Range){0, units});
    while (memory_terms_next(&iterator)) {
        if (iterator.step < real.begin || iterator.step >= real.end)
            continue;
        float *part = sizes + ((iterator.step + 1) * parts - 1) / steps * units;
        for (size_t unit = 0; unit < units; unit++) {
            part[unit] += fabsf(iterator.terms[unit]);
            aged[unit] += fabsf(iterator.terms[unit]) * (float)iterator.age;
        }
    }
    return iterator;
}

void weigh_final_memory(const Run *run, size_t rnn, size_t input, Range real, size_t parts, float *sizes, float *aged) {
    MemoryTerms iterator = weigh_steps(run, rnn, input, real, parts, sizes, aged);
    memory_terms_free(&iterator);
}

double mean_age(double size, double aged) {
    return size >= 0.01 ? aged / size : NAN;
}

void memory_ages(const Trace *trace, size_t rnn, double *ages) {
    size_t units = rnn_layer(trace->model, rnn)->units;
    float *sizes = NEW(float, 2 * units), *aged = sizes + units;
    MemoryTerms walk = weigh_steps(trace->run, rnn, 0, run_rnn_real(trace->run, rnn, trace->real), 1, sizes, aged);
    // What was carried in is at least as old as the input is long.
    const float *initial = run_initial_signal(trace->run, rnn, layer_memory(rnn_layer(trace->model, rnn)), 0);
    for (size_t unit = 0; unit < units; unit++) {
        float carried = fabsf(walk.kept[unit] * initial[unit]);
        ages[unit] = mean_age(sizes[unit] + carried, aged[unit] + carried * (float)walk.read);
    }
    memory_terms_free(&walk);
    free(sizes);
}

static size_t leading_row(const Task *task, const float *readout, Range rows) {
    size_t answer = task_class(task, readout + (rows.end - 1) * task->width), row = rows.end;
    float *p = NEW(float, task->classes);
    for (; row > rows.begin && task_class(task, readout + (row - 1) * task->width) == answer; row--) {
        task_probabilities(task, readout + (row - 1) * task->width, p);
        if (!(p[answer] > 1.2 / (double)task->classes))
            break;
    }
    free(p);
    return row;
}

static size_t settling_row(const Task *task, const float *readout, Range rows) {
    const float *last = readout + (rows.end - 1) * task->width;
    float furthest = 0;
    for (size_t row = rows.begin; row < rows.end; row++)
        furthest = fmaxf(furthest, squared_distance(readout + row * task->width, last, task->width));
    size_t row = rows.end;
    while (row > rows.begin && squared_distance(readout + (row - 1) * task->width, last, task->width) <= furthest / 100)
        row--;
    return row;
}

size_t deciding_row(const Task *task, const float *readout, Range rows) {
    return (task->kind == TASK_CLASSIFY ? leading_row : settling_row)(task, readout, rows);
}
