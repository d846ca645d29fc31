// The gradients of the layers that join values, or move their numbers about.
#include "engine/backward/pass.h"
#include "rnnscope/base/memory.h"

void backward_concatenate(const Pass *pass) {
    bool stacks = pass->layer->along_steps;
    for (size_t k = 0, offset = 0; k < pass->layer->from_count; k++) {
        const Activations *d_in = d_source(pass, k), *d_out = pass->d_out;
        for (size_t step = 0; step < (stacks ? d_in : d_out)->shape.steps; step++)
            for (size_t input = 0; input < d_out->count; input++)
                blas_add(broadcast_row(d_in, step, input), 1,
                         stacks ? activations_row(d_out, offset + step, input)
                                : activations_row(d_out, step, input) + offset,
                         d_in->shape.width);
        offset += stacks ? d_in->shape.steps : d_in->shape.width;
    }
}

// The derivatives of a ∘ b. Of two that tie, a takes the whole gradient.
static void derivatives(Arithmetic operation, float a, float b, float *by_a, float *by_b) {
    bool picks = operation == ARITHMETIC_MAXIMUM || operation == ARITHMETIC_MINIMUM;
    bool takes_b = operation == ARITHMETIC_MAXIMUM ? b > a : b < a;
    *by_a = operation == ARITHMETIC_MULTIPLY ? b : operation == ARITHMETIC_DIVIDE ? 1 / b : (float)!(picks && takes_b);
    *by_b = operation == ARITHMETIC_MULTIPLY   ? a
            : operation == ARITHMETIC_DIVIDE   ? -a / (b * b)
            : operation == ARITHMETIC_SUBTRACT ? -1
                                               : (float)(!picks || takes_b);
}

static void elementwise_row_back(const Pass *pass, size_t step, size_t input) {
    const Layer *layer = pass->layer;
    const Activations *values = pass->backward->run->activations;
    size_t width = pass->out->shape.width;
    float *d = pass->backward->spare[0], *so_far = pass->backward->spare[1];
    float share = layer->operation == ARITHMETIC_AVERAGE ? 1 / (float)layer->from_count : 1;
    for (size_t column = 0; column < width; column++)
        d[column] = activations_row(pass->d_out, step, input)[column] * share;
    for (size_t k = layer->from_count; k-- > 0;) {
        const Activations *in = &values[layer->from[k]];
        const float *row = broadcast_row(in, step, input);
        float *d_row = broadcast_row(d_source(pass, k), step, input);
        elementwise_row(layer, values, k, step, input, so_far, width);
        for (size_t column = 0, gap = in->shape.width > 1; column < width; column++) {
            float by_a = 0, by_b = 1;
            if (k > 0)
                derivatives(layer->operation, so_far[column], row[column * gap], &by_a, &by_b);
            d_row[column * gap] += d[column] * by_b;
            d[column] *= by_a;
        }
    }
}

void backward_elementwise(const Pass *pass) {
    for (size_t step = 0; step < pass->out->shape.steps; step++)
        for (size_t input = 0; input < pass->out->count; input++)
            elementwise_row_back(pass, step, input);
}

void backward_select(const Pass *pass) {
    Selection rows = indices_within(pass->layer->rows, pass->in->shape.steps),
              columns = indices_within(pass->layer->columns, pass->in->shape.width);
    for (size_t step = 0; step < rows.count; step++)
        for (size_t input = 0; input < pass->in->count; input++)
            for (size_t k = 0; k < columns.count; k++)
                activations_row(pass->d_in, selection_at(rows, step), input)[selection_at(columns, k)] +=
                    activations_row(pass->d_out, step, input)[k];
}

void backward_pick_step(const Pass *pass) {
    for (size_t input = 0; input < pass->in->count; input++)
        blas_add(activations_row(pass->d_in, picked_step(pass->layer, pass->backward->run->activations, input), input),
                 1, activations_row(pass->d_out, 0, input), pass->in->shape.width);
}

void backward_transpose(const Pass *pass) {
    for (size_t step = 0; step < pass->in->shape.steps; step++)
        for (size_t input = 0; input < pass->in->count; input++)
            for (size_t k = 0; k < pass->in->shape.width; k++)
                activations_row(pass->d_in, step, input)[k] += activations_row(pass->d_out, k, input)[step];
}

void backward_reshape(const Pass *pass) {
    for (size_t input = 0; input < pass->in->count; input++)
        for (size_t k = 0; k < pass->in->shape.steps * pass->in->shape.width; k++)
            *activations_flat(pass->d_in, k, input) += *activations_flat(pass->d_out, k, input);
}

void backward_constant(const Pass *pass) {
    for (size_t step = 0; pass->d_kernel.values && step < pass->kernel.rows; step++)
        for (size_t input = 0; input < pass->out->count; input++)
            blas_add(matrix_row(pass->d_kernel, step), 1, activations_row(pass->d_out, step, input),
                     pass->kernel.columns);
}
