// Checks that a chain of layers fits together, and works out what flows between them.
#include "rnnscope/base/memory.h"
#include "rnnscope/model/model.h"

static const char *const weight_names[WEIGHT_KINDS] = {"kernel", "recurrent kernel", "bias", "candidate bias"};

static bool window_steps(const Window *window, size_t *steps, Error *error) {
    size_t span = (window->size - 1) * window->dilation + 1;
    size_t padded = *steps + window->pad_before + window->pad_after;
    if (!window->pad_same && padded < span)
        return FAIL(error, "its window spans %zu steps, and only %zu reach it; use longer inputs", span, *steps);
    *steps = window->pad_same ? divide_up(*steps, window->stride) : (padded - span) / window->stride + 1;
    return true;
}

// Turns the shape that enters a layer into the one that leaves it. Steps of 0 are unknown, and stay so.
static bool advance(const Layer *layer, Shape *shape, Error *error) {
    if (!layer_is_rowwise(layer) && shape->is_sequence == (layer->kind == LAYER_REPEAT))
        return FAIL(error,
                    shape->is_sequence ? "needs a vector, and gets a sequence" : "needs a sequence, and gets a vector");
    size_t width = layer->units * (layer->merge == MERGE_CONCAT ? layer->direction_count : 1);
    switch (layer->kind) {
    case LAYER_EMBEDDING:
    case LAYER_MASKING:
        shape->is_masked = layer->kind == LAYER_MASKING || layer->mask_zero;
        break;
    case LAYER_CONV1D:
    case LAYER_POOL:
        shape->is_masked = false;
        if (shape->steps && !window_steps(&layer->window, &shape->steps, error))
            return false;
        break;
    case LAYER_REDUCE:
        if (layer->reduction == REDUCE_FLATTEN && shape->steps && size_product(shape->steps, shape->width) != width)
            return FAIL(error, "flattens exactly %zu steps, and gets %zu", width / shape->width, shape->steps);
        *shape = (Shape){.steps = 1};
        break;
    case LAYER_REPEAT:
        *shape = (Shape){.steps = layer->repeats, .is_sequence = true};
        break;
    default:
        break;
    }
    shape->width = width;
    return within_limit(shape->steps, MAX_STEPS, "steps", "use shorter inputs, or fewer repeats", error);
}

// Adds what a layer holds for one input to `values`: its output, and a cell's gates and states.
static bool count_values(const Layer *layer, Shape shape, size_t *values, Error *error) {
    enum { LANES = 16, TRACED = 6 };
    size_t traced = layer && layer_is_recurrent(layer) ? TRACED * layer->direction_count * MAX(layer->units, LANES) : 0;
    *values += size_product(MAX(shape.steps, 1), CLAMP(shape.width, LANES, MAX_VALUES + 1U) + traced);
    return within_limit(*values, MAX_VALUES, "values to keep for one input", "use fewer steps, or narrower layers",
                        error);
}

bool model_shapes(const Model *model, size_t steps, Shape *shapes, Error *error) {
    if (steps == 0 || steps > MAX_STEPS)
        return FAIL_PAST_LIMIT(error, "an input must have from 1 to %s steps, the limit, not %zu; give another length",
                               with_commas(MAX_STEPS).text, steps);
    shapes[0] = (Shape){.steps = steps, .width = model->features, .is_sequence = true};
    size_t values = 0;
    if (!count_values(NULL, shapes[0], &values, error))
        return false;
    for (size_t l = 0; l < model->layer_count; l++) {
        shapes[l + 1] = shapes[l];
        if (!advance(&model->layers[l], &shapes[l + 1], error) ||
            !count_values(&model->layers[l], shapes[l + 1], &values, error))
            return FAIL_WITHIN(error, "layer %s", model->layers[l].name);
    }
    return true;
}

static bool has_kernel(const Layer *layer) {
    return layer_is_recurrent(layer) || layer->kind == LAYER_DENSE || layer->kind == LAYER_EMBEDDING ||
           layer->kind == LAYER_CONV1D || layer->kind == LAYER_BATCH_NORM || layer->kind == LAYER_LAYER_NORM;
}

static bool is_norm(const Layer *layer) {
    return layer->kind == LAYER_BATCH_NORM || layer->kind == LAYER_LAYER_NORM;
}

// The width that the first weights from layer `from` on expect; 0 if there are none.
static size_t width_expected(const Model *model, size_t from) {
    for (size_t l = from; l < model->layer_count; l++) {
        const Layer *layer = &model->layers[l];
        const Tensor *kernel = &layer->directions[0].weights[WEIGHT_KERNEL];
        if (has_kernel(layer))
            return layer->kind == LAYER_EMBEDDING ? 1
                   : is_norm(layer)               ? kernel->columns
                                                  : kernel->rows / layer->window.size;
    }
    return 0;
}

static bool check_tensor(Direction *direction, WeightKind kind, size_t rows, size_t columns, Error *error) {
    Tensor *tensor = &direction->weights[kind];
    if (!tensor->values && kind >= WEIGHT_BIAS)
        *tensor = (Tensor){rows, columns, NEW(float, columns), true};
    if (!tensor->values)
        return FAIL(error, "its %s is missing", weight_names[kind]);
    if (tensor->rows != rows || tensor->columns != columns)
        return FAIL(error, "its %s is [%zu, %zu], and its place in the chain needs [%zu, %zu]", weight_names[kind],
                    tensor->rows, tensor->columns, rows, columns);
    return true;
}

static bool check_weights(Layer *layer, size_t inputs, Error *error) {
    const Tensor *kernel = &layer->directions[0].weights[WEIGHT_KERNEL];
    if (!kernel->values || !kernel->rows || kernel->columns < layer_gates(layer))
        return FAIL(error, "its kernel is missing or empty");
    layer->units = is_norm(layer) ? inputs : kernel->columns / layer_gates(layer);
    if (layer->kind == LAYER_EMBEDDING)
        return layer_check_size(layer->kind, kernel->rows, error);
    if (!layer_check_size(layer->kind, layer->units, error))
        return false;
    size_t rows = is_norm(layer) ? 1 : size_product(inputs, layer->window.size),
           columns = layer->units * layer_gates(layer);
    for (size_t d = 0; d < layer->direction_count; d++) {
        Direction *direction = &layer->directions[d];
        if (!check_tensor(direction, WEIGHT_KERNEL, rows, columns, error) ||
            !check_tensor(direction, WEIGHT_BIAS, 1, columns, error) ||
            (layer_is_recurrent(layer) && !check_tensor(direction, WEIGHT_RECURRENT, layer->units, columns, error)) ||
            (layer->kind == LAYER_GRU && layer->reset_after &&
             !check_tensor(direction, WEIGHT_CANDIDATE_BIAS, 1, layer->units, error)))
            return false;
    }
    return true;
}

static bool check_options(const Layer *layer, size_t position, Error *error) {
    const Window *window = &layer->window;
    if (!window->size || !window->stride || !window->dilation ||
        MAX(MAX(size_product(window->size, window->dilation), window->stride),
            MAX(window->pad_before, window->pad_after)) > MAX_STEPS)
        return FAIL_PAST_LIMIT(
            error, "its window's span, stride or padding is 0, or over %s steps, the limit; use a smaller one",
            with_commas(MAX_STEPS).text);
    if (layer->kind == LAYER_POOL && MAX(window->pad_before, window->pad_after) >= window->size)
        return FAIL(error, "its padding is as wide as its window");
    if (layer->direction_count < 1 || layer->direction_count > (layer_is_recurrent(layer) ? 2U : 1U))
        return FAIL(error, "cannot have %zu directions", layer->direction_count);
    if (layer->kind == LAYER_REPEAT && !layer->repeats)
        return FAIL(error, "repeats its input 0 times");
    if (layer->kind == LAYER_EMBEDDING && position > 0)
        return FAIL(error, "an embedding must be the first layer; save the model from this layer on");
    if (layer_is_recurrent(layer) &&
        !(activation_suits_rnn(layer->activation) && activation_suits_rnn(layer->gate_activation)))
        return FAIL(error, "%s is not supported inside a recurrent cell; use tanh, sigmoid or a ReLU",
                    activation_name(MAX(layer->activation.kind, layer->gate_activation.kind)));
    return true;
}

static bool fit_layer(Model *model, size_t position, Shape *shape, Error *error) {
    Layer *layer = &model->layers[position];
    layer->units = shape->width;
    if (layer->kind == LAYER_REDUCE && layer->reduction == REDUCE_FLATTEN) {
        layer->units = shape->steps ? size_product(shape->steps, shape->width) : width_expected(model, position);
        if (!layer->units || layer->units % shape->width)
            return FAIL(error, "no number of steps of width %zu flattens into what follows", shape->width);
    }
    return (!has_kernel(layer) || check_weights(layer, shape->width, error)) && advance(layer, shape, error);
}

static bool list_rnns(Model *model, Error *error) {
    size_t repeat = NOT_FOUND, across_steps = NOT_FOUND;
    for (size_t l = 0; l < model->layer_count; l++) {
        const Layer *layer = &model->layers[l];
        if (!layer_is_recurrent(layer)) {
            across_steps = repeat != NOT_FOUND && !layer_is_rowwise(layer) ? l : across_steps;
            repeat = layer->kind == LAYER_REPEAT ? l : repeat;
            continue;
        }
        repeat = across_steps = NOT_FOUND;
        for (size_t d = 0; d < layer->direction_count; d++) {
            const char *suffix = layer->direction_count == 1 ? "" : d ? "/backward" : "/forward";
            APPEND(model->rnns, model->rnn_count, (RecurrentLayer){string_format("%s%s", layer->name, suffix), l, d});
        }
    }
    if (across_steps != NOT_FOUND)
        return FAIL(
            error,
            "layer %s: mixes steps that only repeat one vector, which has no read-out; save the model without it",
            model->layers[across_steps].name);
    if (!model->rnn_count)
        return FAIL(error, "has no recurrent layer; rnnscope opens models with an LSTM, a GRU or a simple RNN");
    return within_limit(model->rnn_count, MAX_RNNS, "recurrent layers", "save a part of the model", error);
}

bool model_check_steps(size_t steps, Error *error) {
    return within_limit(steps, MAX_STEPS, "steps", "save it with an open length", error);
}

bool model_finish(Model *model, Error *error) {
    if (!within_limit(model->layer_count, MAX_LAYERS, "layers", "save a part of the model", error) ||
        !model_check_steps(model->steps, error))
        return false;
    for (size_t l = 0; l < model->layer_count; l++)
        if (!check_options(&model->layers[l], l, error))
            return FAIL_WITHIN(error, "layer %s", model->layers[l].name);
    if (!list_rnns(model, error))
        return false;
    if (!model->features || model->layers[0].kind == LAYER_EMBEDDING)
        model->features = width_expected(model, 0);
    if (!model->features)
        return FAIL(error, "its first weights are missing or empty");
    Shape shape = {.steps = model->steps, .width = model->features, .is_sequence = true};
    size_t values = 0;
    if (!count_values(NULL, shape, &values, error))
        return false;
    for (size_t l = 0; l < model->layer_count; l++)
        if (!fit_layer(model, l, &shape, error) || !count_values(&model->layers[l], shape, &values, error))
            return FAIL_WITHIN(error, "layer %s", model->layers[l].name);
    return true;
}
