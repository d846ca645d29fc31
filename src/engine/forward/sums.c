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

void step_project(Run *run, const Step *step, size_t first, Rows gates, size_t rows) {
    const PackedWeights *weights = step->weights;
    Rows in = activations_rows(run_rnn_input(run, step->rnn), first), bias = repeated_row(weights->bias);
    bool borrows = borrows_projection(run, step->rnn);
    for (size_t begin = 0, end; begin < weights->kernel->columns; begin = end) {
        end = borrows ? end_of_like_panels(weights, begin) : weights->kernel->columns;
        if (borrows && !weights->changed[begin / PANEL])
            continue;
        Packed part = packed_columns(weights->kernel, begin, end);
        step->kernel->multiply(&part, skip_columns(bias, begin), in, skip_columns(gates, begin), rows);
        for (size_t column = begin; column < end; column += PANEL)
            run->multiply_adds += rows * part.depth * MIN(PANEL, step->layer->units - column % step->padded);
    }
    float *kept = run->traces[step->rnn].projection;
    if (kept)
        memcpy(kept + first * run->count * gates.stride, gates.first, rows * gates.stride * sizeof(float));
}

void step_recur(Run *run, const Step *step, bool from_zeros) {
    const PackedWeights *weights = step->weights;
    size_t count = run->count, recurrent_end = from_zeros ? 0 : weights->recurrent.columns;
    bool borrows = borrows_projection(run, step->rnn);
    for (size_t begin = 0, end; begin < weights->kernel->columns; begin = end) {
        end = borrows ? end_of_like_panels(weights, begin) : weights->kernel->columns;
        end = begin < recurrent_end ? MIN(end, recurrent_end) : end;
        Rows out = skip_columns(step->gates, begin), start = out;
        if (borrows && !weights->changed[begin / PANEL])
            start.first = run->base->traces[step->rnn].projection + step->step * count * out.stride + begin;
        if (begin < recurrent_end) {
            Packed part = packed_columns(&weights->recurrent, begin, end);
            step->kernel->multiply(&part, start, step->h_before, out, count);
        } else {
            for (size_t input = 0; start.first != out.first && input < count; input++)
                memcpy(row_of(out, input), row_of(start, input), (end - begin) * sizeof(float));
        }
    }
    if (!from_zeros)
        run->multiply_adds += count * layer_gates(step->layer) * step->layer->units * step->layer->units;
}
