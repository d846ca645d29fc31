// The layers that join values, or move their numbers about.
#include "engine/forward/pass.h"

#include <math.h>
#include <string.h>

static void merge_masks(const Pass *pass) {
    const Activations *out = pass->out;
    bool needs_all = pass->layer->mask_rule == MASKS_ALL;
    memset(out->mask, needs_all, out->shape.steps * out->count);
    for (size_t k = 0; k < pass->layer->from_count; k++) {
        const Activations *in = pass_source(pass, k);
        for (size_t row = 0; in->mask && row < out->shape.steps * out->count; row++) {
            bool masked = in->mask[in->shape.steps == 1 ? row % out->count : row];
            out->mask[row] = needs_all ? out->mask[row] && masked : out->mask[row] || masked;
        }
    }
}

void forward_concatenate(const Pass *pass, size_t first) {
    const Activations *out = pass->out;
    bool stacks = pass->layer->along_steps;
    for (size_t k = 0, offset = 0; k < pass->layer->from_count; k++) {
        const Activations *in = pass_source(pass, k);
        for (size_t step = first; step < (stacks ? in : out)->shape.steps; step++)
            for (size_t input = 0; input < out->count; input++)
                memcpy(stacks ? activations_row(out, offset + step, input) : activations_row(out, step, input) + offset,
                       broadcast_row(in, step, input), in->shape.width * sizeof(float));
        offset += stacks ? in->shape.steps : in->shape.width;
    }
    if (out->mask)
        merge_masks(pass);
}

// out = out ∘ in, for one panel, in loops that the compiler can put in vectors.
static void combine_panel(Arithmetic operation, float *restrict out, const float *restrict in) {
    if (operation == ARITHMETIC_MULTIPLY)
        for (size_t k = 0; k < PANEL; k++)
            out[k] *= in[k];
    else if (operation == ARITHMETIC_ADD || operation == ARITHMETIC_AVERAGE)
        for (size_t k = 0; k < PANEL; k++)
            out[k] += in[k];
    else
        for (size_t k = 0; k < PANEL; k++)
            out[k] = operation == ARITHMETIC_SUBTRACT ? out[k] - in[k]
                     : operation == ARITHMETIC_DIVIDE ? out[k] / in[k]
                     : isnan(in[k]) || (operation == ARITHMETIC_MAXIMUM ? in[k] > out[k] : in[k] < out[k]) ? in[k]
                                                                                                           : out[k];
}

static void repeat_in_panel(float *out, float value) {
    for (size_t k = 0; k < PANEL; k++)
        out[k] = value;
}

// `gap` is 0 to repeat one number.
static void combine(Arithmetic operation, float *out, const float *in, size_t gap, size_t width) {
    float repeated[PANEL];
    repeat_in_panel(repeated, *in);
    for (size_t k = 0; k < width; k += PANEL)
        combine_panel(operation, out + k, gap ? in + k : repeated);
}

void elementwise_row(const Layer *layer, const Activations *values, size_t sources, size_t step, size_t input,
                     float *out, size_t width) {
    for (size_t k = 0; k < sources; k++) {
        const Activations *in = &values[layer->from[k]];
        const float *row = broadcast_row(in, step, input);
        if (k > 0)
            combine(layer->operation, out, row, in->shape.width > 1, width);
        else if (in->shape.width > 1)
            memcpy(out, row, width * sizeof(float));
        else
            for (size_t column = 0, padded = round_up(width, PANEL); column < padded; column += PANEL)
                repeat_in_panel(out + column, *row);
    }
}

void forward_elementwise(const Pass *pass, size_t first) {
    const Activations *out = pass->out;
    float sources = (float)pass->layer->from_count;
    for (size_t step = first; step < out->shape.steps; step++) {
        for (size_t input = 0; input < out->count; input++) {
            float *row = activations_row(out, step, input);
            elementwise_row(pass->layer, pass->values, pass->layer->from_count, step, input, row, out->shape.width);
            if (pass->layer->operation == ARITHMETIC_AVERAGE)
                combine(ARITHMETIC_DIVIDE, row, &sources, 0, out->shape.width);
        }
    }
    if (out->mask)
        merge_masks(pass);
}

void forward_select(const Pass *pass, size_t first) {
    const Activations *in = pass->in, *out = pass->out;
    Selection rows = indices_within(pass->layer->rows, in->shape.steps),
              columns = indices_within(pass->layer->columns, in->shape.width);
    for (size_t step = 0; step < MIN(rows.count, out->shape.steps); step++) {
        for (size_t input = 0; input < out->count; input++) {
            const float *row = activations_row(in, selection_at(rows, step), input);
            if (step >= first && columns.stride == 1)
                memcpy(activations_row(out, step, input), row + columns.first, columns.count * sizeof(float));
            for (size_t k = 0; step >= first && columns.stride != 1 && k < columns.count; k++)
                activations_row(out, step, input)[k] = row[selection_at(columns, k)];
            if (out->mask)
                out->mask[step * out->count + input] = activations_masked(in, selection_at(rows, step), input);
        }
    }
}

size_t picked_step(const Layer *layer, const Activations *values, size_t input) {
    double steps = (double)values[layer->from[0]].shape.steps;
    double step = floor(activations_row(&values[layer->from[1]], 0, input)[0] + (double)layer->rows.start);
    return (size_t)fmax(fmin(step < 0 ? step + steps : step, steps - 1), 0);
}

void forward_pick_step(const Pass *pass, UNUSED size_t first) {
    for (size_t input = 0; input < pass->out->count; input++)
        memcpy(activations_row(pass->out, 0, input),
               activations_row(pass->in, picked_step(pass->layer, pass->values, input), input),
               pass->out->shape.width * sizeof(float));
}

void forward_transpose(const Pass *pass, UNUSED size_t first) {
    for (size_t step = 0; step < pass->in->shape.steps; step++)
        for (size_t input = 0; input < pass->in->count; input++)
            for (size_t k = 0; k < pass->in->shape.width; k++)
                activations_row(pass->out, k, input)[step] = activations_row(pass->in, step, input)[k];
}

void forward_reshape(const Pass *pass, UNUSED size_t first) {
    for (size_t input = 0; input < pass->in->count; input++)
        for (size_t k = 0; k < pass->in->shape.steps * pass->in->shape.width; k++)
            *activations_flat(pass->out, k, input) = *activations_flat(pass->in, k, input);
}

void forward_set_mask(const Pass *pass, size_t first) {
    const Activations *out = pass->out;
    size_t size = out->count * out->stride;
    if (out->values != pass->in->values)
        memcpy(out->values + first * size, pass->in->values + first * size,
               (out->shape.steps - first) * size * sizeof(float));
    for (size_t step = 0; out->mask && step < out->shape.steps; step++) {
        const Activations *from = pass_source(pass, 1);
        for (size_t input = 0; input < out->count; input++) {
            bool masked = from->shape.is_sequence ? activations_masked(from, step, input)
                                                  : (float)step >= activations_row(from, 0, input)[0];
            out->mask[step * out->count + input] = masked;
            for (size_t k = 0; masked && pass->layer->zero_masked && k < out->shape.width; k++)
                activations_row(out, step, input)[k] = pass->layer->mask_value;
        }
    }
}

void forward_constant(const Pass *pass, UNUSED size_t first) {
    const Tensor *kernel = &pass->weights[WEIGHT_KERNEL];
    for (size_t step = 0; step < kernel->rows; step++)
        for (size_t input = 0; input < pass->out->count; input++)
            memcpy(activations_row(pass->out, step, input), kernel->values + step * kernel->columns,
                   kernel->columns * sizeof(float));
}
