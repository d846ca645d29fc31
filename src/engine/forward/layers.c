// The layers that have no state.
#include "engine/forward/pass.h"

#include <math.h>
#include <string.h>

// For a layer that works row by row: `row` counts [step][input].
static const float *in_row(const Pass *pass, size_t row) {
    return pass->in->values + row * pass->in->stride;
}
static float *out_row(const Pass *pass, size_t row) {
    return pass->out->values + row * pass->out->stride;
}

static void identity_row(const Pass *pass, size_t row) {
    memcpy(out_row(pass, row), in_row(pass, row), pass->out->shape.width * sizeof(float));
}

static void activation_row(const Pass *pass, size_t row) {
    Activation activation = pass->layer->activation;
    // The vector sigmoid is good to 1e-7 of 1, not of its value, and outputs are ranked by their tails.
    if (activation.kind == ACTIVATION_RELU || activation.kind == ACTIVATION_TANH)
        pass->kernel->activate(activation, in_row(pass, row), out_row(pass, row), pass->out->stride);
    else
        activation_apply(activation, in_row(pass, row), out_row(pass, row), pass->out->shape.width);
}

void embed(const Layer *layer, float id, float *out) {
    const Tensor *table = &layer->directions[0].weights[WEIGHT_KERNEL];
    if (id >= 0 && id < (float)table->rows)
        memcpy(out, table->values + (size_t)id * table->columns, table->columns * sizeof(float));
    else
        for (size_t k = 0; k < table->columns; k++)
            out[k] = NAN;
}

static void embedding_row(const Pass *pass, size_t row) {
    embed(pass->layer, in_row(pass, row)[0], out_row(pass, row));
    if (pass->out->mask)
        pass->out->mask[row] = in_row(pass, row)[0] == 0;
}

static void masking_row(const Pass *pass, size_t row) {
    const float *in = in_row(pass, row);
    bool masked = true;
    for (size_t k = 0; k < pass->out->shape.width; k++)
        masked = masked && in[k] == pass->layer->mask_value;
    for (size_t k = 0; k < pass->out->shape.width; k++)
        out_row(pass, row)[k] = masked ? 0 : in[k];
    pass->out->mask[row] = masked;
}

static void norm_row(const Pass *pass, size_t row) {
    const float *in = in_row(pass, row);
    size_t width = pass->out->shape.width;
    double mean = 0, scale = 1;
    if (pass->layer->kind == LAYER_LAYER_NORM) {
        double variance = 0;
        for (size_t k = 0; k < width; k++)
            mean += in[k];
        mean /= (double)width;
        for (size_t k = 0; k < width; k++)
            variance += (in[k] - mean) * (in[k] - mean);
        scale = 1 / sqrt(variance / (double)width + pass->layer->epsilon);
    }
    const float *gain = pass->weights[WEIGHT_KERNEL].values, *shift = pass->weights[WEIGHT_BIAS].values;
    for (size_t k = 0; k < width; k++)
        out_row(pass, row)[k] = (float)((in[k] - mean) * scale * gain[k] + shift[k]);
}

static void dense(const Pass *pass, size_t first) {
    enum { ROWS_AT_ONCE = 96 }; // so that they stay in the cache from one panel to the next
    size_t rows = pass->in->shape.steps * pass->in->count;
    for (size_t row = first * pass->in->count; row < rows; row += ROWS_AT_ONCE) {
        Rows in = {pass->in->values + row * pass->in->stride, pass->in->stride},
             out = {out_row(pass, row), pass->out->stride};
        pass->kernel->multiply(pass->packed->kernel, repeated_row(pass->packed->bias), in, out,
                               MIN(ROWS_AT_ONCE, rows - row));
    }
}

// The input step under a tap of the window; past the end, by wrapping round, where that is padding in front.
static size_t tap_step(const Pass *pass, size_t step, size_t tap) {
    const Window *window = &pass->layer->window;
    return step * window->stride + tap * window->dilation - window_pad_before(window, pass->in->shape.steps);
}

static void convolve(const Pass *pass, size_t first) {
    for (size_t step = first; step < pass->out->shape.steps; step++) {
        for (size_t input = 0; input < pass->in->count; input++)
            memcpy(activations_row(pass->out, step, input), pass->packed->bias, pass->out->stride * sizeof(float));
        for (size_t tap = 0; tap < pass->layer->window.size; tap++) {
            size_t from = tap_step(pass, step, tap);
            if (from < pass->in->shape.steps)
                pass->kernel->multiply(&pass->packed->kernel[tap], activations_rows(pass->out, step),
                                       activations_rows(pass->in, from), activations_rows(pass->out, step),
                                       pass->in->count);
        }
    }
}

// By whole panels first, which the compiler puts in vectors.
static void add_row(float *restrict total, const float *restrict row, size_t width) {
    size_t whole = width - width % PANEL;
    for (size_t first = 0; first < whole; first += PANEL)
        for (size_t k = 0; k < PANEL; k++)
            total[first + k] += row[first + k];
    for (size_t k = whole; k < width; k++)
        total[k] += row[k];
}

void reduce_row(Reduction reduction, const float *row, size_t width, float *total, size_t *seen) {
    if (reduction == REDUCE_LAST || reduction == REDUCE_FLATTEN || *seen == 0)
        memcpy(total + (reduction == REDUCE_FLATTEN ? *seen * width : 0), row, width * sizeof(float));
    else if (reduction == REDUCE_MAX)
        for (size_t k = 0; k < width; k++)
            total[k] = row[k] > total[k] || isnan(row[k]) ? row[k] : total[k];
    else
        add_row(total, row, width);
    ++*seen;
}

void reduce_step(Reduction reduction, const Activations *in, size_t step, size_t input, float *total, size_t *seen) {
    if (!activations_masked(in, step, input) || (reduction != REDUCE_MEAN && reduction != REDUCE_SUM))
        reduce_row(reduction, activations_row(in, step, input), in->shape.width, total, seen);
}

void reduce_finish(Reduction reduction, const float *total, size_t seen, float *out, size_t width) {
    float divisor = reduction == REDUCE_MEAN ? (float)MAX(seen, 1) : 1;
    for (size_t k = 0; k < width; k++)
        out[k] = seen ? total[k] / divisor : 0;
}

void reduce_steps(Reduction reduction, const Activations *in, const Activations *totals, size_t *seen) {
    for (size_t step = reduction == REDUCE_LAST ? in->shape.steps - 1 : 0; step < in->shape.steps; step++)
        for (size_t input = 0; input < in->count; input++)
            reduce_step(reduction, in, step, input, activations_row(totals, 0, input), &seen[input]);
}

void reduce_totals(Reduction reduction, const Activations *totals, const size_t *seen) {
    for (size_t input = 0; input < totals->count; input++) {
        float *total = activations_row(totals, 0, input);
        reduce_finish(reduction, total, seen[input], total, totals->shape.width);
    }
}

static void pool(const Pass *pass, size_t first) {
    for (size_t step = first; step < pass->out->shape.steps; step++) {
        for (size_t input = 0; input < pass->in->count; input++) {
            float *total = activations_row(pass->out, step, input);
            size_t seen = 0;
            for (size_t tap = 0; tap < pass->layer->window.size; tap++) {
                size_t from = tap_step(pass, step, tap);
                if (from < pass->in->shape.steps)
                    reduce_row(pass->layer->reduction, activations_row(pass->in, from, input), pass->out->shape.width,
                               total, &seen);
            }
            reduce_finish(pass->layer->reduction, total, seen, total, pass->out->shape.width);
        }
    }
}

static void reduce(const Pass *pass, UNUSED size_t first) {
    Reduction reduction = pass->layer->reduction;
    size_t *seen = NEW(size_t, pass->in->count);
    reduce_steps(reduction, pass->in, pass->out, seen);
    reduce_totals(reduction, pass->out, seen);
    free(seen);
}

static void repeat(const Pass *pass, size_t first) {
    for (size_t step = first; step < pass->out->shape.steps; step++)
        memcpy(activations_row(pass->out, step, 0), pass->in->values,
               pass->in->count * pass->in->stride * sizeof(float));
}

static const struct {
    void (*row)(const Pass *pass, size_t row);
    LayerPass *steps;
} passes[LAYER_KINDS] = {
    [LAYER_DENSE] = {.steps = dense},
    [LAYER_ACTIVATION] = {.row = activation_row},
    [LAYER_EMBEDDING] = {.row = embedding_row},
    [LAYER_MASKING] = {.row = masking_row},
    [LAYER_CONV1D] = {.steps = convolve},
    [LAYER_POOL] = {.steps = pool},
    [LAYER_BATCH_NORM] = {.row = norm_row},
    [LAYER_LAYER_NORM] = {.row = norm_row},
    [LAYER_REDUCE] = {.steps = reduce},
    [LAYER_REPEAT] = {.steps = repeat},
    [LAYER_IDENTITY] = {.row = identity_row},
    [LAYER_CONV2D] = {.steps = forward_conv2d},
    [LAYER_POOL2D] = {.steps = forward_pool2d},
    [LAYER_CONSTANT] = {.steps = forward_constant},
    [LAYER_CONCATENATE] = {.steps = forward_concatenate},
    [LAYER_ELEMENTWISE] = {.steps = forward_elementwise},
    [LAYER_SELECT] = {.steps = forward_select},
    [LAYER_PICK_STEP] = {.steps = forward_pick_step},
    [LAYER_TRANSPOSE] = {.steps = forward_transpose},
    [LAYER_RESHAPE] = {.steps = forward_reshape},
    [LAYER_SET_MASK] = {.steps = forward_set_mask},
    [LAYER_STEP_SOFTMAX] = {.steps = forward_step_softmax},
    [LAYER_DOT] = {.steps = forward_dot},
    [LAYER_ATTENTION] = {.steps = forward_attention},
    [LAYER_WEIGHTED_SUM] = {.steps = forward_weighted_sum},
};

size_t forward_layer(const Engine *engine, size_t layer, const Activations *values, Activations *out, size_t first) {
    const Layer *described = &engine->model->layers[layer];
    const Activations *in = described->from_count ? &values[described->from[0]] : out;
    Pass pass = {engine->kernel, described, engine_weights(engine, layer, 0), described->directions[0].weights, in, out,
                 values};
    if (!layer_is_stepwise(described))
        first = 0;
    if (passes[described->kind].steps)
        passes[described->kind].steps(&pass, first);
    else
        for (size_t row = first * in->count; row < in->shape.steps * in->count; row++)
            passes[described->kind].row(&pass, row);
    return first;
}
