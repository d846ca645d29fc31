// Checks that the layers fit together, and fills in what follows from them.
#include "model/parts.h"

static const char *const weight_names[WEIGHT_KINDS] = {"kernel", "recurrent kernel", "bias", "candidate bias"};

static bool is_norm(const Layer *layer) {
    return layer->kind == LAYER_BATCH_NORM || layer->kind == LAYER_LAYER_NORM;
}

static bool has_kernel(const Layer *layer) {
    return layer_is_recurrent(layer) || is_norm(layer) || layer->kind == LAYER_DENSE ||
           layer->kind == LAYER_EMBEDDING || layer->kind == LAYER_CONV1D || layer->kind == LAYER_CONV2D ||
           layer->kind == LAYER_CONSTANT;
}

// The width that the first weights after a value expect; 0 if there are none.
static size_t width_expected(const Model *model, size_t value) {
    for (size_t l = value; l < model->layer_count; l++) {
        const Layer *layer = &model->layers[l];
        const Tensor *kernel = &layer->directions[0].weights[WEIGHT_KERNEL];
        if (!layer->from_count || layer->from[0] != value || layer->kind >= LAYER_CONV2D)
            continue;
        if (has_kernel(layer))
            return layer->kind == LAYER_EMBEDDING ? 1
                   : is_norm(layer)               ? kernel->columns
                                                  : kernel->rows / MAX(layer->window.size, 1);
        value = l + 1;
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
        return FAIL(error, "its %s is [%zu, %zu], and its place in the model needs [%zu, %zu]", weight_names[kind],
                    tensor->rows, tensor->columns, rows, columns);
    return true;
}

// `inputs` is 0 where the width that enters is open.
static bool check_weights(Layer *layer, size_t inputs, Error *error) {
    const Tensor *kernel = &layer->directions[0].weights[WEIGHT_KERNEL];
    if (!kernel->values || !kernel->rows || kernel->columns < layer_gates(layer))
        return FAIL(error, "its kernel is missing or empty");
    layer->units = is_norm(layer) && inputs ? inputs : kernel->columns / layer_gates(layer);
    if (layer->kind == LAYER_EMBEDDING || layer->kind == LAYER_CONSTANT)
        return layer_check_size(layer->kind, kernel->rows, error);
    if (!layer_check_size(layer->kind, layer->units, error))
        return false;
    inputs = layer->kind == LAYER_CONV2D ? size_product(layer->frame.channels, layer->across.size)
             : inputs                    ? inputs
                                         : kernel->rows / layer->window.size;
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

static bool check_window(const Layer *layer, const Window *window, Error *error) {
    if (!window->size || !window->stride || !window->dilation ||
        MAX(MAX(size_product(window->size, window->dilation), window->stride),
            MAX(window->pad_before, window->pad_after)) > MAX_STEPS)
        return FAIL_PAST_LIMIT(
            error, "its window's span, stride or padding is 0, or over %s steps, the limit; use a smaller one",
            with_commas(MAX_STEPS).text);
    return (layer->kind != LAYER_POOL && layer->kind != LAYER_POOL2D) ||
           MAX(window->pad_before, window->pad_after) < window->size ||
           FAIL(error, "its padding is as wide as its window");
}

static bool reads_enough(const Layer *layer) {
    size_t count = layer->from_count;
    switch (layer->kind) {
    case LAYER_INPUT:
    case LAYER_CONSTANT:
        return count == 0;
    case LAYER_CONCATENATE:
    case LAYER_ELEMENTWISE:
        return true;
    case LAYER_REPEAT:
    case LAYER_SET_MASK:
        return count <= 2;
    case LAYER_PICK_STEP:
    case LAYER_DOT:
    case LAYER_ATTENTION:
    case LAYER_WEIGHTED_SUM:
        return count == 2;
    default:
        return count == 1 || (layer_is_recurrent(layer) && count == 1 + layer->direction_count * layer_states(layer));
    }
}

// Ids have no gradient, so they must be an input, or a part of one.
static bool comes_from_input(const Model *model, size_t value) {
    LayerKind kind = value ? model->layers[value - 1].kind : LAYER_INPUT;
    return kind == LAYER_SELECT || kind == LAYER_RESHAPE ? comes_from_input(model, model->layers[value - 1].from[0])
                                                         : kind == LAYER_INPUT;
}

static bool check_options(const Model *model, const Layer *layer, Error *error) {
    bool is_framed = layer->kind == LAYER_CONV2D || layer->kind == LAYER_POOL2D;
    if (!check_window(layer, &layer->window, error) || (is_framed && !check_window(layer, &layer->across, error)))
        return false;
    if (layer->direction_count < 1 || layer->direction_count > (layer_is_recurrent(layer) ? 2U : 1U))
        return FAIL(error, "cannot have %zu directions", layer->direction_count);
    if (!reads_enough(layer))
        return FAIL(error, "cannot read %zu values", layer->from_count);
    if (layer->kind == LAYER_REPEAT && !layer->repeats && layer->from_count < 2)
        return FAIL(error, "repeats its input 0 times");
    if (layer->kind == LAYER_EMBEDDING && !comes_from_input(model, layer->from[0]))
        return FAIL(error, "an embedding must be the first layer; save the model from this layer on");
    if (layer_is_recurrent(layer) &&
        !(activation_suits_rnn(layer->activation) && activation_suits_rnn(layer->gate_activation)))
        return FAIL(error, "%s is not supported inside a recurrent cell; use tanh, sigmoid or a ReLU",
                    activation_name(MAX(layer->activation.kind, layer->gate_activation.kind)));
    return true;
}

// A layer that lists no sources reads the one before it.
static bool settle_sources(Model *model, Error *error) {
    if (!within_limit(model->layer_count, MAX_LAYERS, "layers", "save a part of the model", error))
        return false;
    for (size_t l = 0; l < model->layer_count; l++) {
        Layer *layer = &model->layers[l];
        if (!layer->from_count && layer->kind != LAYER_INPUT && layer->kind != LAYER_CONSTANT)
            layer_set_sources(layer, &l, 1);
        for (size_t k = 0; k < layer->from_count; k++)
            if (layer->from[k] > l)
                return FAIL(error, "layer %s: reads a value that comes after it", layer->name);
    }
    return true;
}

static size_t axis_of(const Model *model, size_t position, const Shape *shapes) {
    const Layer *layer = &model->layers[position];
    size_t axis = position + 1;
    if (!shapes[position + 1].is_sequence)
        return NOT_FOUND;
    if (layer->kind == LAYER_REPEAT && layer->from_count > 1)
        return value_axis(model, layer->from[1]);
    if (!layer->from_count || layer->along_steps || layer->rows.stride || layer->sums_steps[0] ||
        layer->kind == LAYER_TRANSPOSE || layer->kind == LAYER_RESHAPE)
        return axis;
    bool merges = layer->kind == LAYER_CONCATENATE || layer->kind == LAYER_ELEMENTWISE;
    for (size_t k = 0; k < (merges ? layer->from_count : 1); k++)
        if (!merges || shapes[layer->from[k]].steps != 1 || shapes[position + 1].steps == 1)
            axis = MIN(axis, value_axis(model, layer->from[k]));
    return axis;
}

static bool fit_layer(Model *model, size_t position, Shape *shapes, Error *error) {
    Layer *layer = &model->layers[position];
    if (!check_options(model, layer, error))
        return false;
    Shape in = layer->from_count ? shapes[layer->from[0]] : (Shape){0};
    if (layer->kind == LAYER_INPUT && !layer->shape.width &&
        !(layer->shape.width = width_expected(model, position + 1)))
        return FAIL(error, "states no width; save the model with one");
    if (layer->kind == LAYER_REDUCE && layer->reduction == REDUCE_FLATTEN) {
        layer->units = in.steps ? size_product(in.steps, in.width) : width_expected(model, position + 1);
        if (layer->units ? layer->units % MAX(in.width, 1) : position + 1 == model->layer_count)
            return FAIL(error, "no number of steps of width %zu flattens into what follows", in.width);
    }
    if (layer->shares) {
        Layer *owner = &model->layers[layer->shares - 1];
        if (owner->kind != layer->kind || owner->direction_count != layer->direction_count ||
            owner->reset_after != layer->reset_after || owner->window.size != layer->window.size)
            return FAIL(error, "shares the weights of %s, which is another kind of layer", owner->name);
        if (has_kernel(owner) && !check_weights(owner, 0, error))
            return false;
        layer_borrow_weights(layer, owner);
    }
    if ((has_kernel(layer) && !check_weights(layer, in.width, error)) ||
        !layer_shape(model, layer, shapes, &shapes[position + 1], error))
        return false;
    layer->units = layer_is_recurrent(layer) ? layer->units : shapes[position + 1].width;
    layer->axis = axis_of(model, position, shapes);
    return true;
}

void mark_sources(const Model *model, size_t value, bool *marked) {
    marked[value] = true;
    for (size_t l = value; l-- > 0;)
        for (size_t k = 0; marked[l + 1] && k < model->layers[l].from_count; k++)
            marked[model->layers[l].from[k]] = true;
}

static bool fit_layers(Model *model, const bool *needed, Shape *shapes, Error *error) {
    bool reads_ids = model->layer_count && model->layers[0].kind == LAYER_EMBEDDING;
    if (needed[0] && (!model->features || reads_ids) && !(model->features = width_expected(model, 0)))
        return FAIL(error, "its first weights are missing or empty");
    shapes[0] = (Shape){.steps = model->steps, .width = model->features, .is_sequence = true};
    size_t values = 0;
    if (!model_check_steps(model->steps, error) || !count_values(NULL, shapes[0], &values, error))
        return false;
    for (size_t l = 0; l < model->layer_count; l++)
        if (needed[l + 1] &&
            (!fit_layer(model, l, shapes, error) || !count_values(&model->layers[l], shapes[l + 1], &values, error)))
            return FAIL_WITHIN(error, "layer %s", model->layers[l].name);
    return true;
}

bool model_value_shape(Model *model, size_t value, Shape *shape, Error *error) {
    bool needed[MAX_LAYERS + 1] = {false};
    Shape shapes[MAX_LAYERS + 1] = {{0}};
    if (!settle_sources(model, error))
        return false;
    mark_sources(model, value, needed);
    bool ok = fit_layers(model, needed, shapes, error);
    *shape = shapes[value];
    return ok;
}

static bool fit_outputs(Model *model, Shape *shapes, Error *error) {
    bool needed[MAX_LAYERS + 1] = {false};
    for (size_t k = 0; k < model->output_count; k++)
        mark_sources(model, model->outputs[k].value, needed);
    return fit_layers(model, needed, shapes, error);
}

static bool is_chain(const Model *model) {
    for (size_t l = 0; l < model->layer_count; l++) {
        const Layer *layer = &model->layers[l];
        if (layer->kind >= LAYER_INPUT || layer->shares || layer->from_count != 1 || layer->from[0] != l)
            return false;
    }
    return model->input_count == 1 && model->output_count == 1;
}

static bool check_has_rnn(const Model *model, Error *error) {
    for (size_t l = 0; l < model->layer_count; l++)
        if (layer_is_recurrent(&model->layers[l]))
            return true;
    return FAIL(error, "has no recurrent layer; rnnscope opens models with an LSTM, a GRU or a simple RNN");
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
    if (across_steps != NOT_FOUND && model->is_chain)
        return FAIL(
            error,
            "layer %s: mixes steps that only repeat one vector, which has no read-out; save the model without it",
            model->layers[across_steps].name);
    return within_limit(model->rnn_count, MAX_RNNS, "recurrent layers", "save a part of the model", error);
}

static void describe_inputs(Model *model) {
    for (size_t k = 0; k < model->input_count; k++) {
        Port *input = &model->inputs[k];
        input->is_state = input->value && only_gives_states(model, input->value);
        input->is_open = !model_input_shape(model, k).steps;
        if (input->value && input->is_open)
            model_bind_steps(model, k, MAX(model->steps, 1));
    }
}

bool model_check_steps(size_t steps, Error *error) {
    return within_limit(steps, MAX_STEPS, "steps", "save it with an open length", error);
}

bool model_finish_as(Model *model, const char *main_input, const char *output, Error *error) {
    Shape shapes[MAX_LAYERS + 1] = {{0}};
    if (!model->input_count)
        APPEND(model->inputs, model->input_count, (Port){string_copy("x")});
    if (!model->output_count)
        model_add_output(model, "y", model_last_value(model));
    if (!settle_sources(model, error) || !check_has_rnn(model, error) || !fit_outputs(model, shapes, error) ||
        !arrange_layers(model, shapes, main_input, output, error) || !settle_sources(model, error) ||
        !check_has_rnn(model, error) || !fit_outputs(model, shapes, error))
        return false;
    model->is_chain = is_chain(model);
    if (!shapes[model->layer_count].width)
        return FAIL(error, "the width of its output %s follows the length of its input; choose another with --output",
                    model->outputs[model->output].name);
    describe_inputs(model);
    find_attentions(model, shapes);
    return list_rnns(model, error);
}

bool model_finish(Model *model, Error *error) {
    return model_finish_as(model, NULL, NULL, error);
}
