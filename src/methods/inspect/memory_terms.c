// Where one input's memory came from, and where its answer settled.
#include "methods/inspect/memory_terms.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/linalg/distance.h"

#include <math.h>

static const float NEGLIGIBLE_SHARE = 1e-7F;

Trail trail_new(const Run *run, size_t cell, size_t input, size_t step, Range units) {
    size_t count = units.end - units.begin;
    Trail trail = {run, cell, input, units, .terms = NEW(float, count), .kept = NEW(float, count), .next = step};
    for (size_t k = 0; k < count; k++)
        trail.kept[k] = 1;
    return trail;
}

bool trail_next(Trail *trail) {
    const Run *run = trail->run;
    const Layer *layer = cell_layer(run->model, trail->cell);
    size_t cell = trail->cell, step = trail->next, first = trail->units.begin, alive = 0;
    if (step >= run_cell_steps(run, cell))
        return false;
    const float *now = run_signal(run, cell, layer_memory(layer), step, trail->input) + first,
                *before = run_signal_before(run, cell, layer_memory(layer), step, trail->input) + first;
    bool masked = sheet_masked(run_cell_input(run, cell), step, trail->input);
    const float *gate =
        layer->kind == LAYER_RNN
            ? run->zeros
            : run_signal(run, cell, layer->kind == LAYER_LSTM ? SIGNAL_F : SIGNAL_Z, step, trail->input) + first;
    for (size_t k = 0; k < trail->units.end - first; k++) {
        float keep = masked ? 1 : gate[k], kept = trail->kept[k] * keep;
        trail->terms[k] = trail->kept[k] * (now[k] - keep * before[k]);
        trail->kept[k] = fabsf(kept) > NEGLIGIBLE_SHARE ? kept : 0;
        alive += trail->kept[k] != 0;
    }
    trail->step = step;
    trail->age = trail->read;
    trail->read += !masked;
    // Going back from step 0 wraps round, which ends the trail too.
    trail->next = !alive ? NOT_FOUND : cell_direction(run->model, cell)->reads_backwards ? step + 1 : step - 1;
    return true;
}

void trail_free(Trail *trail) {
    free(trail->terms);
    free(trail->kept);
}

void weigh_final_memory(const Run *run, size_t cell, size_t input, size_t parts, float *sizes, float *aged) {
    size_t units = cell_layer(run->model, cell)->units, steps = run_cell_steps(run, cell);
    Trail trail = trail_new(run, cell, input, cell_direction(run->model, cell)->reads_backwards ? 0 : steps - 1,
                            (Range){0, units});
    while (trail_next(&trail)) {
        float *part = sizes + ((trail.step + 1) * parts - 1) / steps * units;
        for (size_t unit = 0; unit < units; unit++) {
            part[unit] += fabsf(trail.terms[unit]);
            aged[unit] += fabsf(trail.terms[unit]) * (float)trail.age;
        }
    }
    trail_free(&trail);
}

double mean_age(double size, double aged) {
    return size >= 0.01 ? aged / size : NAN;
}

void memory_ages(const Probe *probe, size_t cell, double *ages) {
    size_t units = cell_layer(probe->model, cell)->units;
    float *sizes = NEW(float, 2 * units), *aged = sizes + units;
    weigh_final_memory(probe->run, cell, 0, 1, sizes, aged);
    for (size_t unit = 0; unit < units; unit++)
        ages[unit] = mean_age(sizes[unit], aged[unit]);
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
