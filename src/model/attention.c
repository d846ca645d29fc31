// Finds attention by what a softmax is used for, so that one made by hand shows as a stock layer's does.
#include "model/parts.h"

// A softmax's result on its way to the sequence that it weighs.
typedef struct {
    size_t value;
    bool on_steps; // it sums to 1 over the steps, rather than over the features
} Weights;

static bool is_one(const Shape *shapes, size_t value, bool steps) {
    return (steps ? shapes[value].steps : shapes[value].width) == 1;
}

// Whether the layer, which reads the weights as source k, applies them to the steps of its other source.
static bool applies(const Layer *layer, size_t k, Weights weights, const Shape *shapes) {
    if (layer->from_count != 2 || !shapes[layer->from[!k]].is_sequence ||
        is_one(shapes, weights.value, weights.on_steps))
        return false;
    if (layer->kind == LAYER_DOT)
        return layer->sums_steps[k] == weights.on_steps && layer->sums_steps[!k];
    if (layer->kind == LAYER_WEIGHTED_SUM)
        return k == 0 && !weights.on_steps && layer->heads == 1;
    return layer->kind == LAYER_ELEMENTWISE && layer->operation == ARITHMETIC_MULTIPLY && weights.on_steps &&
           !is_one(shapes, layer->from[!k], true);
}

// Whether the layer only moves the weights, and if so where they then lie.
static bool moves(const Model *model, size_t position, const Shape *shapes, Weights *weights) {
    const Layer *layer = &model->layers[position];
    bool reshapes = layer->kind == LAYER_RESHAPE || (layer->kind == LAYER_REDUCE && layer->reduction == REDUCE_FLATTEN);
    if (reshapes && is_one(shapes, weights->value, !weights->on_steps) &&
        (is_one(shapes, position + 1, true) || is_one(shapes, position + 1, false)))
        weights->on_steps = is_one(shapes, position + 1, false);
    else if (layer->kind == LAYER_TRANSPOSE)
        weights->on_steps = !weights->on_steps;
    else if (layer->kind != LAYER_IDENTITY && layer->kind != LAYER_SET_MASK && layer->kind != LAYER_REPEAT)
        return false;
    weights->value = position + 1;
    return true;
}

static bool follow(const Model *model, const Shape *shapes, Weights weights, Attention *found) {
    for (size_t l = weights.value; l < model->layer_count; l++) {
        const Layer *layer = &model->layers[l];
        for (size_t k = 0; k < layer->from_count; k++) {
            Weights moved = weights;
            if (layer->from[k] != weights.value)
                continue;
            if (applies(layer, k, weights, shapes)) {
                found->over = layer->from[!k];
                found->is_pooling |= layer->kind == LAYER_ELEMENTWISE;
                return true;
            }
            if (k == 0 && moves(model, l, shapes, &moved) && follow(model, shapes, moved, found))
                return true;
        }
    }
    return false;
}

void find_attentions(Model *model, const Shape *shapes) {
    for (size_t l = 0; l < model->layer_count; l++) {
        const Layer *layer = &model->layers[l];
        Weights weights = {l + 1, layer->kind == LAYER_STEP_SOFTMAX};
        bool is_stock = layer->kind == LAYER_ATTENTION;
        bool is_softmax =
            weights.on_steps || (layer->kind == LAYER_ACTIVATION && layer->activation.kind == ACTIVATION_SOFTMAX);
        Attention found = {l, is_stock ? layer->from[1] : 0, is_stock ? layer->heads : 1,
                           is_one(shapes, l + 1, !weights.on_steps)};
        if (is_stock || (is_softmax && follow(model, shapes, weights, &found)))
            APPEND(model->attentions, model->attention_count, found);
    }
}
