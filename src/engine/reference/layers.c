// The layers of a chain that have no state.
#include "engine/reference/place.h"

static double copied(const Place *at, size_t k) {
    return at->x[k];
}

static double dense(const Place *at, size_t k) {
    return times(at->x, at->kernel, 0, at->width, k) + at->bias[k];
}

static double activated(const Place *at, size_t k) {
    Activation activation = at->layer->activation;
    if (activation.kind != ACTIVATION_SOFTMAX && activation.kind != ACTIVATION_LOG_SOFTMAX)
        return activation_value(activation, at->x[k]);
    double largest = -INFINITY, sum = 0;
    for (size_t j = 0; j < at->width; j++)
        largest = fmax(largest, at->x[j]);
    for (size_t j = 0; j < at->width; j++)
        sum += exp(at->x[j] - largest);
    double logarithm = at->x[k] - largest - log(sum);
    return activation.kind == ACTIVATION_SOFTMAX ? exp(logarithm) : logarithm;
}

static double embedded(const Place *at, size_t k) {
    double id = at->x[0];
    *at->masked = at->layer->mask_zero && id == 0;
    return id >= 0 && id < (double)at->kernel->rows ? at->kernel->values[(size_t)id * at->kernel->columns + k] : NAN;
}

static double masking(const Place *at, size_t k) {
    *at->masked = true;
    for (size_t j = 0; j < at->width; j++)
        *at->masked = *at->masked && at->x[j] == at->layer->mask_value;
    return *at->masked ? 0 : at->x[k];
}

static double batch_normed(const Place *at, size_t k) {
    return at->x[k] * at->kernel->values[k] + at->bias[k];
}

static double layer_normed(const Place *at, size_t k) {
    double mean = 0, variance = 0;
    for (size_t j = 0; j < at->width; j++)
        mean += at->x[j] / (double)at->width;
    for (size_t j = 0; j < at->width; j++)
        variance += pow(at->x[j] - mean, 2) / (double)at->width;
    return (at->x[k] - mean) / sqrt(variance + at->layer->epsilon) * at->kernel->values[k] + at->bias[k];
}

// The input row under a tap of the window, or NULL over the padding.
static const double *under_tap(const Place *at, size_t tap) {
    const Window *window = &at->layer->window;
    size_t padded = at->step * window->stride + tap * window->dilation;
    size_t padding = window_pad_before(window, at->in->shape.steps);
    return padded >= padding && padded - padding < at->in->shape.steps ? reference_row(at->in, padded - padding) : NULL;
}

static double convolved(const Place *at, size_t k) {
    double sum = at->bias[k];
    for (size_t tap = 0; tap < at->layer->window.size; tap++) {
        const double *x = under_tap(at, tap);
        sum += x ? times(x, at->kernel, tap * at->width, at->width, k) : 0;
    }
    return sum;
}

typedef struct {
    double sum, largest, count;
} Tally;

static void tally_add(Tally *tally, double value) {
    bool larger = tally->count == 0 || value > tally->largest || isnan(value);
    *tally = (Tally){tally->sum + value, larger ? value : tally->largest, tally->count + 1};
}

static double tally_result(Tally tally, Reduction reduction) {
    return reduction == REDUCE_MAX ? tally.largest : tally.sum / (reduction == REDUCE_MEAN ? fmax(tally.count, 1) : 1);
}

static double pooled(const Place *at, size_t k) {
    Tally tally = {0};
    for (size_t tap = 0; tap < at->layer->window.size; tap++) {
        const double *x = under_tap(at, tap);
        if (x)
            tally_add(&tally, x[k]);
    }
    return tally_result(tally, at->layer->reduction);
}

static double reduced(const Place *at, size_t k) {
    Reduction reduction = at->layer->reduction;
    if (reduction == REDUCE_FLATTEN)
        return at->in->values[k];
    if (reduction == REDUCE_LAST)
        return reference_row(at->in, at->in->shape.steps - 1)[k];
    Tally tally = {0};
    for (size_t t = 0; t < at->in->shape.steps; t++)
        if (reduction == REDUCE_MAX || !at->in->mask[t])
            tally_add(&tally, reference_row(at->in, t)[k]);
    return tally_result(tally, reduction);
}

// The pixel under a tap of the window that gives place `place`, or NULL over the padding.
static const double *pixel_under(const Place *at, size_t place, size_t tap) {
    const Layer *layer = at->layer;
    size_t columns = frame_after(layer).columns;
    long row = (long)(place / columns * layer->window.stride + tap / layer->across.size * layer->window.dilation) -
               (long)window_pad_before(&layer->window, layer->frame.rows);
    long column = (long)(place % columns * layer->across.stride + tap % layer->across.size * layer->across.dilation) -
                  (long)window_pad_before(&layer->across, layer->frame.columns);
    if (row < 0 || row >= (long)layer->frame.rows || column < 0 || column >= (long)layer->frame.columns)
        return NULL;
    return at->x + ((size_t)row * layer->frame.columns + (size_t)column) * layer->frame.channels;
}

static double framed(const Place *at, size_t k) {
    size_t channels = at->layer->frame.channels, filters = frame_after(at->layer).channels;
    bool pools = at->layer->kind == LAYER_POOL2D;
    Tally tally = {0};
    for (size_t tap = 0; tap < at->layer->window.size * at->layer->across.size; tap++) {
        const double *x = pixel_under(at, k / filters, tap);
        if (x)
            tally_add(&tally, pools ? x[k % filters] : times(x, at->kernel, tap * channels, channels, k % filters));
    }
    return pools ? tally_result(tally, at->layer->reduction) : tally.sum + at->bias[k % filters];
}

static Formula *const formulas[LAYER_KINDS] = {
    [LAYER_DENSE] = dense,     [LAYER_ACTIVATION] = activated,    [LAYER_EMBEDDING] = embedded,
    [LAYER_MASKING] = masking, [LAYER_CONV1D] = convolved,        [LAYER_POOL] = pooled,
    [LAYER_REDUCE] = reduced,  [LAYER_BATCH_NORM] = batch_normed, [LAYER_LAYER_NORM] = layer_normed,
    [LAYER_REPEAT] = copied,   [LAYER_IDENTITY] = copied,         [LAYER_CONV2D] = framed,
    [LAYER_POOL2D] = framed,
};

void reference_layer(const Reference *reference, size_t position) {
    const Layer *layer = &reference->model->layers[position];
    const ReferenceActivations *in = &reference->activations[layer->from_count ? layer->from[0] : 0],
                               *out = &reference->activations[position + 1];
    const Tensor *weights = layer->directions[0].weights;
    Formula *formula = formulas[layer->kind] ? formulas[layer->kind] : graph_formulas[layer->kind];
    for (size_t t = 0; t < out->shape.steps; t++) {
        Place at = {reference,
                    layer,
                    &weights[WEIGHT_KERNEL],
                    weights[WEIGHT_BIAS].values,
                    in,
                    t,
                    in->shape.width,
                    reference_row(in, MIN(t, in->shape.steps - 1)),
                    &out->mask[t],
                    out->shape};
        for (size_t k = 0; k < out->shape.width; k++)
            reference_row(out, t)[k] = formula(&at, k);
    }
}
