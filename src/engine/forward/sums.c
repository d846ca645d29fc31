// The sums that enter a recurrent layer's gates, with whatever a base run has already worked out.
#include "engine/forward/rnn_step.h"
#include "rnnscope/base/memory.h"

#include <string.h>

static bool borrows_projection(const Run *run, size_t rnn) {
    return run->base && run->model->rnns[rnn].layer == run->base_layer;
}

// The end of the panels from `column` on that are all changed, or all unchanged.
static size_t end_of_like_panels(const PackedWeights *weights, size_t column) {
    bool changed = weights->changed[column / PANEL];
    while (column < weights->kernel->columns && (weights->changed[column / PANEL] != 0) == changed)
        column += PANEL;
    return column;
}

Scratch *run_scratch(Run *run) {
    if (run->scratch)
        return run->scratch;
    size_t rows = MAX(run->capacity, CHUNK_ROWS), width = 0, columns = 0, padded = 0;
    for (size_t rnn = 0; rnn < run->model->rnn_count; rnn++) {
        width = MAX(width, run_rnn_input(run, rnn)->stride);
        columns = MAX(columns, run->traces[rnn].gate_stride);
        padded = MAX(padded, run->traces[rnn].padded);
    }
    size_t *lists = NEW(size_t, 6 * rows);
    Scratch scratch = {lists,
                       lists + rows,
                       lists + 2 * rows,
                       lists + 3 * rows,
                       lists + 4 * rows,
                       lists + 5 * rows,
                       .x = aligned_floats(rows * width, NULL),
                       aligned_floats(rows * columns, NULL),
                       aligned_floats(run->capacity * columns, NULL),
                       aligned_floats(4 * run->capacity * padded, NULL)};
    return run->scratch = duplicate(&scratch, 1, sizeof scratch);
}

void scratch_free(Scratch *scratch) {
    if (!scratch)
        return;
    float *arrays[] = {scratch->x, scratch->sums, scratch->gates, scratch->states, scratch->series};
    for (size_t k = 0; k < COUNT_OF(arrays); k++)
        aligned_floats_free(arrays[k]);
    free(scratch->inputs);
    free(scratch);
}

// The step's own rows among those of the whole block, side by side.
static Rows gathered(const Step *step, Rows whole, size_t width, Rows room) {
    for (size_t k = 0; k < step->count; k++)
        memcpy(row_of(room, k), row_of(whole, step->inputs[k]), width * sizeof(float));
    return room;
}

static Rows projection_rows(const Run *run, size_t rnn, size_t step) {
    const LayerTrace *signals = &run->traces[rnn];
    return (Rows){signals->projection + step * run->count * signals->gate_stride, signals->gate_stride};
}

static Rows window_rows(const Scratch *scratch, size_t step, size_t stride) {
    return (Rows){scratch->series + step * stride, scratch->shift * stride};
}

static void keep_projection(const Run *run, const Step *step, size_t first, Rows gates, size_t rows) {
    const Scratch *scratch = run->scratch;
    Rows kept = projection_rows(run, step->rnn, first);
    for (size_t k = 0; k < (step->inputs ? run->count : rows); k++) {
        size_t from = step->inputs ? scratch->places[k] : k;
        if (from != NOT_FOUND)
            memcpy(row_of(kept, k),
                   scratch->shift ? row_of(window_rows(scratch, first + k / run->count, gates.stride), k % run->count)
                                  : row_of(gates, from),
                   gates.stride * sizeof(float));
    }
}

void step_project(Run *run, const Step *step, size_t first, Rows gates, size_t rows) {
    const PackedWeights *weights = step->weights;
    Rows in = activations_rows(run_rnn_input(run, step->rnn), first), bias = repeated_row(weights->bias);
    size_t depth = weights->kernel->depth, asked = step->inputs ? run->count : rows;
    bool borrows = borrows_projection(run, step->rnn),
         is_done = run->scratch->shift || ids_project(run, step, first * run->count, gates, rows);
    if (step->inputs && borrows)
        gathered(step, projection_rows(run->base, step->rnn, first), weights->kernel->columns, gates);
    if (step->inputs && run->scratch->shift)
        gathered(step, window_rows(run->scratch, first, gates.stride), weights->kernel->columns, gates);
    if (step->inputs && !is_done && (!borrows || weights->changed_count))
        in = gathered(step, in, depth, (Rows){run->scratch->x, in.stride});
    for (size_t begin = 0, end; begin < weights->kernel->columns; begin = end) {
        end = borrows ? end_of_like_panels(weights, begin) : weights->kernel->columns;
        if (borrows && !weights->changed[begin / PANEL])
            continue;
        Packed part = packed_columns(weights->kernel, begin, end);
        if (!is_done)
            step->kernel->multiply(&part, skip_columns(bias, begin), in, skip_columns(gates, begin), rows);
        for (size_t column = begin; column < end; column += PANEL) {
            size_t work = depth * MIN(PANEL, step->layer->units - column % step->padded);
            run->multiply_adds += asked * work;
            run->spared += (is_done ? asked : asked - rows) * work;
        }
    }
    if (run->traces[step->rnn].projection)
        keep_projection(run, step, first, gates, rows);
}

void step_recur(Run *run, const Step *step, bool from_zeros) {
    const PackedWeights *weights = step->weights;
    size_t recurrent_end = from_zeros ? 0 : weights->recurrent.columns;
    bool borrows = borrows_projection(run, step->rnn) && !step->inputs;
    for (size_t begin = 0, end; begin < weights->kernel->columns; begin = end) {
        end = borrows ? end_of_like_panels(weights, begin) : weights->kernel->columns;
        end = begin < recurrent_end ? MIN(end, recurrent_end) : end;
        Rows out = skip_columns(step->gates, begin), start = out;
        if (borrows && !weights->changed[begin / PANEL])
            start = skip_columns(projection_rows(run->base, step->rnn, step->step), begin);
        if (run->scratch->shift && !step->inputs)
            start = skip_columns(window_rows(run->scratch, step->step, out.stride), begin);
        if (begin < recurrent_end) {
            Packed part = packed_columns(&weights->recurrent, begin, end);
            step->kernel->multiply(&part, start, step->h_before, out, step->count);
        } else {
            for (size_t input = 0; start.first != out.first && input < step->count; input++)
                memcpy(row_of(out, input), row_of(start, input), (end - begin) * sizeof(float));
        }
    }
    size_t work = from_zeros ? 0 : step_work(step, step->layer->units);
    run->multiply_adds += run->count * work;
    run->spared += (run->count - step->count) * work;
}
