// Building a model that branches, and asking how its values hang together.
#include "model/parts.h"

#include <limits.h>

void layer_set_sources(Layer *layer, const size_t *from, size_t count) {
    size_t *copy = count ? duplicate(from, count, sizeof *from) : NULL;
    free(layer->from);
    layer->from = copy;
    layer->from_count = count;
}

Layer *model_add_from(Model *model, LayerKind kind, const char *name, const size_t *from, size_t count) {
    Layer *layer = model_add(model, kind, name);
    layer_set_sources(layer, from, count);
    return layer;
}

size_t model_add_input(Model *model, const char *name, Shape shape) {
    model_add(model, LAYER_INPUT, name)->shape =
        (Shape){shape.is_sequence ? shape.steps : 1, shape.width, shape.is_sequence};
    APPEND(model->inputs, model->input_count, (Port){string_copy(name), model_last_value(model)});
    return model_last_value(model);
}

Port *model_add_output(Model *model, const char *name, size_t value) {
    APPEND(model->outputs, model->output_count, (Port){string_copy(name), value});
    return &model->outputs[model->output_count - 1];
}

void layer_free_weights(Layer *layer) {
    for (size_t d = 0; d < COUNT_OF(layer->directions); d++) {
        for (WeightKind w = 0; w < WEIGHT_KINDS; w++) {
            if (!layer->shares)
                free(layer->directions[d].weights[w].values);
            layer->directions[d].weights[w] = (Tensor){0};
        }
    }
}

void layer_copy_weights(Layer *layer) {
    for (size_t d = 0; d < COUNT_OF(layer->directions); d++) {
        for (WeightKind w = 0; w < WEIGHT_KINDS; w++) {
            Tensor *tensor = &layer->directions[d].weights[w];
            if (tensor->values)
                tensor->values = duplicate(tensor->values, tensor->rows * tensor->columns, sizeof(float));
        }
    }
}

void layer_borrow_weights(Layer *layer, const Layer *owner) {
    for (size_t d = 0; d < COUNT_OF(layer->directions); d++)
        for (WeightKind w = 0; w < WEIGHT_KINDS; w++)
            layer->directions[d].weights[w] = owner->directions[d].weights[w];
}

void model_share_weights(Model *model, size_t position, size_t value) {
    Layer *layer = &model->layers[position];
    layer_free_weights(layer);
    layer->shares = layer_owner(model, value - 1) + 1;
    layer_borrow_weights(layer, &model->layers[layer->shares - 1]);
}

void model_end_with(Model *model, Activation activation) {
    size_t end = model_last_value(model), width = model_output_width(model);
    Layer *layer = model_add_from(model, LAYER_ACTIVATION, value_name(model, end), &end, 1);
    layer->implicit = true;
    layer->activation = activation;
    layer->units = width;
    layer->axis = value_axis(model, end);
    model->outputs[model->output].value = end + 1;
}

bool model_depends(const Model *model, size_t value, size_t source) {
    if (model->is_chain || value <= source)
        return model->is_chain ? value >= source : value == source;
    bool reached[MAX_LAYERS + 2] = {false};
    reached[source] = true;
    for (size_t l = source; l < value; l++)
        for (size_t k = 0; k < model->layers[l].from_count; k++)
            reached[l + 1] |= reached[model->layers[l].from[k]];
    return reached[value];
}

const char *value_name(const Model *model, size_t value) {
    return value ? model->layers[value - 1].name : model->inputs[model->main_input].name;
}

const Layer *model_input_embedding(const Model *model, size_t input) {
    for (const Layer *layer = model->layers; layer < model->layers + model->layer_count; layer++)
        if (layer->kind == LAYER_EMBEDDING && layer->from[0] == model->inputs[input].value)
            return layer;
    return NULL;
}

Shape model_input_shape(const Model *model, size_t input) {
    size_t value = model->inputs[input].value;
    return value ? model->layers[value - 1].shape : (Shape){model->steps, model->features, true};
}

void model_bind_steps(Model *model, size_t input, size_t steps) {
    model->layers[model->inputs[input].value - 1].shape.steps = steps;
}

static long clamped(long index, long size, long lowest, long highest) {
    index = index < 0 && index != LONG_MIN ? index + size : index;
    return CLAMP(index, lowest, highest);
}

Selection indices_within(Indices indices, size_t size) {
    long length = (long)size, stride = indices.stride;
    if (indices.single)
        return (Selection){(size_t)clamped(indices.start, length, 0, length),
                           indices.start >= -length && indices.start < length, 1};
    if (!stride)
        return (Selection){0, size, 1};
    long lowest = stride < 0 ? -1 : 0, highest = length + lowest;
    long start = clamped(indices.start, length, lowest, highest), stop = clamped(indices.stop, length, lowest, highest);
    long span = stride < 0 ? start - stop : stop - start;
    stride = CLAMP(stride, -length - 1, length + 1);
    return (Selection){(size_t)MAX(start, 0), span > 0 ? divide_up((size_t)span, (size_t)labs(stride)) : 0, stride};
}

const char *arithmetic_name(Arithmetic operation) {
    static const char *const names[ARITHMETIC_KINDS] = {"add",     "subtract", "multiply", "divide",
                                                        "maximum", "minimum",  "average"};
    return names[operation];
}
