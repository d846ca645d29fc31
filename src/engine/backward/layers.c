// The gradients of the layers that have no state.
#include "engine/backward/pass.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

// One step of one input, for a layer that works row by row.
typedef struct {
    const float *in, *out, *d_out;
    float *d_in;
    size_t width;
    bool masked; // in the output
} Row;

// Also of the layers that overwrite a masked step, which stops its gradient.
static void identity_row(const Pass *pass, Row row) {
    if (!row.masked || (pass->layer->kind != LAYER_MASKING && !pass->layer->zero_masked))
        blas_add(row.d_in, 1, row.d_out, row.width);
}

static void softmax_row(Row row, bool logarithm) {
    double total = 0;
    for (size_t k = 0; k < row.width; k++)
        total += logarithm ? row.d_out[k] : (double)row.d_out[k] * row.out[k];
    for (size_t k = 0; k < row.width; k++)
        row.d_in[k] +=
            (float)(logarithm ? row.d_out[k] - expf(row.out[k]) * total : row.out[k] * (row.d_out[k] - total));
}

static void activation_row(const Pass *pass, Row row) {
    Activation activation = pass->layer->activation;
    if (activation.kind == ACTIVATION_SOFTMAX || activation.kind == ACTIVATION_LOG_SOFTMAX) {
        softmax_row(row, activation.kind == ACTIVATION_LOG_SOFTMAX);
    } else if (activation_suits_rnn(activation)) {
        float *chained = memcpy(pass->backward->spare[0], row.d_out, pass->out->stride * sizeof(float));
        chain_activation(activation, row.out, chained, pass->out->stride);
        blas_add(row.d_in, 1, chained, row.width);
    } else {
        for (size_t k = 0; k < row.width; k++)
            row.d_in[k] += row.d_out[k] * (float)activation_derivative(activation, row.in[k], row.out[k]);
    }
}

static void embedding_row(const Pass *pass, Row row) {
    float id = row.in[0];
    if (pass->d_kernel.values && id >= 0 && id < (float)pass->kernel.rows)
        blas_add(matrix_row(pass->d_kernel, (size_t)id), 1, row.d_out, row.width);
}

// For out = normal·gain + shift.
static void add_gain_and_shift(const Pass *pass, Row row, const float *normal) {
    for (size_t k = 0; pass->d_kernel.values && k < row.width; k++) {
        pass->d_kernel.values[k] += row.d_out[k] * normal[k];
        pass->d_bias.values[k] += row.d_out[k];
    }
}

static void batch_norm_row(const Pass *pass, Row row) {
    for (size_t k = 0; k < row.width; k++)
        row.d_in[k] += row.d_out[k] * pass->kernel.values[k];
    add_gain_and_shift(pass, row, row.in);
}

static void layer_norm_row(const Pass *pass, Row row) {
    float *normal = pass->backward->spare[0], *d_normal = pass->backward->spare[1];
    double width = (double)row.width, mean = 0, variance = 0, d_mean = 0;
    for (size_t k = 0; k < row.width; k++)
        mean += row.in[k] / width;
    for (size_t k = 0; k < row.width; k++)
        variance += (row.in[k] - mean) * (row.in[k] - mean) / width;
    double scale = 1 / sqrt(variance + pass->layer->epsilon);
    for (size_t k = 0; k < row.width; k++) {
        normal[k] = (float)((row.in[k] - mean) * scale);
        d_normal[k] = row.d_out[k] * pass->kernel.values[k];
        d_mean += d_normal[k] / width;
    }
    // Shifting or stretching the row changes nothing, so those two parts of the gradient go.
    double d_scale = blas_dot(d_normal, normal, row.width) / width;
    for (size_t k = 0; k < row.width; k++)
        row.d_in[k] += (float)(scale * (d_normal[k] - d_mean - normal[k] * d_scale));
    add_gain_and_shift(pass, row, normal);
}

static void dense(const Pass *pass) {
    backward_affine(pass->backward, pass->position, 0, activations_matrix(pass->d_out));
}

static Matrix step_matrix(const Activations *activations, size_t step) {
    return matrix_rows(activations_matrix(activations), step * activations->count, activations->count);
}

// The input steps that one output row is made from: `count` of them, `gap` apart, the first under tap `first_tap`.
typedef struct {
    size_t first, gap, count, first_tap;
} Span;

static Span window_span(const Pass *pass, size_t step) {
    const Window *window = &pass->layer->window;
    size_t steps = pass->in->shape.steps, padding = window_pad_before(window, steps);
    Span span = {.gap = window->dilation};
    for (size_t tap = window->size; tap-- > 0;) {
        size_t padded = step * window->stride + tap * window->dilation;
        if (padded >= padding && padded - padding < steps)
            span = (Span){padded - padding, span.gap, span.count + 1, tap};
    }
    return span;
}

static void convolve(const Pass *pass) {
    size_t width = pass->in->shape.width;
    for (size_t step = 0; step < pass->out->shape.steps; step++) {
        Span span = window_span(pass, step);
        Matrix d_out = step_matrix(pass->d_out, step);
        for (size_t k = 0; k < span.count; k++) {
            size_t from = span.first + k * span.gap, tap_row = (span.first_tap + k) * width;
            if (wants_input_gradient(pass->backward, pass->position))
                blas_add_a_bt(step_matrix(pass->d_in, from), d_out, matrix_rows(pass->kernel, tap_row, width));
            if (pass->d_kernel.values)
                blas_add_at_b(matrix_rows(pass->d_kernel, tap_row, width), step_matrix(pass->in, from), d_out);
        }
    }
    if (pass->d_bias.values)
        add_rows(pass->d_bias.values, activations_matrix(pass->d_out));
}

// Of several steps that tie, the first takes the whole gradient.
static void spread_maximum(const Pass *pass, Span span, size_t step, size_t input) {
    const float *largest = activations_row(pass->out, step, input), *d_out = activations_row(pass->d_out, step, input);
    for (size_t column = 0; column < pass->in->shape.width; column++) {
        for (size_t k = 0; k < span.count; k++) {
            size_t from = span.first + k * span.gap;
            if (activations_row(pass->in, from, input)[column] == largest[column]) {
                activations_row(pass->d_in, from, input)[column] += d_out[column];
                break;
            }
        }
    }
}

static bool is_left_out(const Pass *pass, size_t step, size_t input) {
    Reduction reduction = pass->layer->reduction;
    return pass->layer->kind == LAYER_REDUCE && (reduction == REDUCE_MEAN || reduction == REDUCE_SUM) &&
           activations_masked(pass->in, step, input);
}

static void spread_evenly(const Pass *pass, Span span, size_t step, size_t input) {
    Reduction reduction = pass->layer->reduction;
    size_t width = pass->in->shape.width, seen = 0;
    for (size_t k = 0; k < span.count; k++)
        seen += !is_left_out(pass, span.first + k * span.gap, input);
    float share = reduction == REDUCE_MEAN ? 1 / (float)MAX(seen, 1) : 1;
    for (size_t k = 0; k < span.count; k++) {
        size_t from = span.first + k * span.gap, column = reduction == REDUCE_FLATTEN ? k * width : 0;
        if (!is_left_out(pass, from, input))
            blas_add(activations_row(pass->d_in, from, input), share,
                     activations_row(pass->d_out, step, input) + column, width);
    }
}

static void spread(const Pass *pass, Span span, size_t step) {
    for (size_t input = 0; input < pass->in->count; input++)
        (pass->layer->reduction == REDUCE_MAX ? spread_maximum : spread_evenly)(pass, span, step, input);
}

static void pool(const Pass *pass) {
    for (size_t step = 0; step < pass->out->shape.steps; step++)
        spread(pass, window_span(pass, step), step);
}

static void reduce(const Pass *pass) {
    size_t steps = pass->in->shape.steps, first = pass->layer->reduction == REDUCE_LAST ? steps - 1 : 0;
    spread(pass, (Span){first, 1, steps - first}, 0);
}

static void repeat(const Pass *pass) {
    for (size_t step = 0; step < pass->out->shape.steps; step++)
        blas_add(pass->d_in->values, 1, activations_row(pass->d_out, step, 0), pass->in->count * pass->in->stride);
}

static const struct {
    void (*row)(const Pass *pass, Row row);
    LayerGradient *whole;
} passes[LAYER_KINDS] = {
    [LAYER_DENSE] = {.whole = dense},
    [LAYER_ACTIVATION] = {.row = activation_row},
    [LAYER_EMBEDDING] = {.row = embedding_row},
    [LAYER_MASKING] = {.row = identity_row},
    [LAYER_CONV1D] = {.whole = convolve},
    [LAYER_POOL] = {.whole = pool},
    [LAYER_BATCH_NORM] = {.row = batch_norm_row},
    [LAYER_LAYER_NORM] = {.row = layer_norm_row},
    [LAYER_REDUCE] = {.whole = reduce},
    [LAYER_REPEAT] = {.whole = repeat},
    [LAYER_IDENTITY] = {.row = identity_row},
    [LAYER_CONV2D] = {.whole = backward_conv2d},
    [LAYER_POOL2D] = {.whole = backward_pool2d},
    [LAYER_CONSTANT] = {.whole = backward_constant},
    [LAYER_CONCATENATE] = {.whole = backward_concatenate},
    [LAYER_ELEMENTWISE] = {.whole = backward_elementwise},
    [LAYER_SELECT] = {.whole = backward_select},
    [LAYER_PICK_STEP] = {.whole = backward_pick_step},
    [LAYER_TRANSPOSE] = {.whole = backward_transpose},
    [LAYER_RESHAPE] = {.whole = backward_reshape},
    [LAYER_SET_MASK] = {.row = identity_row},
    [LAYER_STEP_SOFTMAX] = {.whole = backward_step_softmax},
    [LAYER_DOT] = {.whole = backward_dot},
    [LAYER_ATTENTION] = {.whole = backward_attention},
    [LAYER_WEIGHTED_SUM] = {.whole = backward_weighted_sum},
};

void backward_layer(const Backward *backward, size_t layer) {
    const Layer *described = &backward->run->model->layers[layer];
    size_t from = described->from_count ? described->from[0] : 0;
    const Activations *in = &backward->run->activations[from], *d_in = &backward->activations[from];
    Pass pass = {backward,
                 layer,
                 described,
                 in,
                 &backward->run->activations[layer + 1],
                 d_in,
                 &backward->activations[layer + 1],
                 tensor_matrix(&described->directions[0].weights[WEIGHT_KERNEL])};
    if (backward->weight_gradient) {
        pass.d_kernel = d_weights(backward, layer, 0, WEIGHT_KERNEL);
        pass.d_bias = d_weights(backward, layer, 0, WEIGHT_BIAS);
    }
    if (passes[described->kind].whole) {
        passes[described->kind].whole(&pass);
        return;
    }
    for (size_t step = 0; step < in->shape.steps; step++) {
        for (size_t input = 0; input < in->count; input++) {
            Row row = {activations_row(in, step, input),
                       activations_row(pass.out, step, input),
                       activations_row(pass.d_out, step, input),
                       activations_row(d_in, step, input),
                       pass.out->shape.width,
                       activations_masked(pass.out, step, input)};
            passes[described->kind].row(&pass, row);
        }
    }
}
