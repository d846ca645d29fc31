// The sums that enter a recurrent layer's gates, with whatever a base run has already worked out.
#include "engine/forward/rnn_step.h"
#include "rnnscope/base/memory.h"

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

static Rows kept_projection(const Run *run, const Step *step) {
    const LayerTrace *signals = &run->traces[step->rnn];
    return (Rows){signals->projection + step->step * run->count * signals->gate_stride, signals->gate_stride};
}

Rows step_projection(const Run *run, const Step *step) {
    return borrows_projection(run, step->rnn) ? picked_rows(kept_projection(run->base, step), step->inputs)
                                              : step->gates;
}

void keep_projection(const Run *run, const Step *step) {
    Rows kept = kept_projection(run, step);
    size_t columns = step->weights->kernel->columns;
    for (size_t k = 0; k < step->count; k++)
        copy_row(kept, step_input(step, k), step->projection, k, columns);
    for (size_t input = 0; step->inputs && input < run->count; input++) {
        size_t twin = run->scratch->twins[input];
        if (twin != NOT_FOUND && twin != input)
            copy_row(kept, input, kept, twin, columns);
    }
}

void step_project(Run *run, const Step *step, size_t first, Rows gates, size_t rows) {
    const PackedWeights *weights = step->weights;
    Rows in = picked_rows(activations_rows(run_rnn_input(run, step->rnn), first), step->inputs),
         bias = repeated_row(weights->bias);
    size_t asked = step->inputs ? run->count : rows;
    bool borrows = borrows_projection(run, step->rnn);
    for (size_t begin = 0, end; begin < weights->kernel->columns; begin = end) {
        end = borrows ? end_of_like_panels(weights, begin) : weights->kernel->columns;
        if (borrows && !weights->changed[begin / PANEL])
            continue;
        Packed part = packed_columns(weights->kernel, begin, end);
        step->kernel->multiply(&part, skip_columns(bias, begin), in, skip_columns(gates, begin), rows);
        for (size_t column = begin; column < end; column += PANEL) {
            size_t work = part.depth * MIN(PANEL, step->layer->units - column % step->padded);
            run->multiply_adds += asked * work;
            run->spared += (asked - rows) * work;
        }
    }
}

bool step_sum_at_once(Run *run, const Step *step) {
    const PackedWeights *weights = step->weights;
    if (run->scratch->has_ids || run->scratch->shift || step->inputs || chunk_steps(run->count) > 1 ||
        step->h_before.first == run->zeros || borrows_projection(run, step->rnn) || run->traces[step->rnn].projection ||
        step->layer->kind == LAYER_GRU)
        return false;
    step->kernel->multiply_both(weights->kernel, &weights->recurrent, repeated_row(weights->bias),
                                activations_rows(run_rnn_input(run, step->rnn), step->step), step->h_before,
                                step->gates, step->count);
    run->multiply_adds += run->count * step_work(step, weights->kernel->depth + step->layer->units);
    return true;
}

void step_recur(Run *run, const Step *step, bool from_zeros) {
    const PackedWeights *weights = step->weights;
    size_t recurrent_end = from_zeros ? 0 : weights->recurrent.columns;
    bool borrows = borrows_projection(run, step->rnn);
    for (size_t begin = 0, end; begin < weights->kernel->columns; begin = end) {
        end = borrows ? end_of_like_panels(weights, begin) : weights->kernel->columns;
        end = begin < recurrent_end ? MIN(end, recurrent_end) : end;
        Rows out = skip_columns(step->gates, begin),
             start = borrows && weights->changed[begin / PANEL] ? out : skip_columns(step->projection, begin);
        if (begin < recurrent_end) {
            Packed part = packed_columns(&weights->recurrent, begin, end);
            step->kernel->multiply(&part, start, step->h_before, out, step->count);
        } else {
            for (size_t k = 0; start.first != out.first && k < step->count; k++)
                copy_row(out, k, start, k, end - begin);
        }
    }
    size_t work = from_zeros ? 0 : step_work(step, step->layer->units);
    run->multiply_adds += run->count * work;
    run->spared += (run->count - step->count) * work;
}
