// The state of all recurrent layers as one vector, and which of it goes on from one input to the next.
#include "model/parts.h"

#include <string.h>

static size_t rnn_state_size(const Layer *layer) {
    return layer_states(layer) * layer->units;
}

size_t model_state_offset(const Model *model, size_t rnn, Signal signal) {
    size_t offset = signal == SIGNAL_C ? rnn_layer(model, rnn)->units : 0;
    for (size_t before = 0; before < rnn; before++)
        offset += rnn_state_size(rnn_layer(model, before));
    return offset;
}

size_t model_rnn_state_size(const Model *model) {
    return model_state_offset(model, model->rnn_count, SIGNAL_H);
}

size_t model_input_offset(const Model *model, size_t input) {
    size_t offset = model_rnn_state_size(model);
    for (size_t before = 0; before < input; before++) {
        Shape shape = model_input_shape(model, before);
        offset += before == model->main_input ? 0 : shape.steps * shape.width;
    }
    return offset;
}

size_t model_state_size(const Model *model) {
    return model_input_offset(model, model->input_count);
}

size_t rnn_initial_value(const Model *model, size_t rnn, Signal signal) {
    const Layer *layer = rnn_layer(model, rnn);
    if (layer->from_count == 1 || signal < layer_memory(layer))
        return NOT_FOUND;
    return layer->from[1 + model->rnns[rnn].direction * layer_states(layer) + (signal == SIGNAL_C)];
}

static bool only_moves_numbers(const Layer *layer) {
    return layer->kind == LAYER_SELECT || layer->kind == LAYER_RESHAPE || layer->kind == LAYER_IDENTITY;
}

bool only_gives_states(const Model *model, size_t value) {
    bool gives = false;
    for (size_t l = value; l < model->layer_count; l++) {
        const Layer *layer = &model->layers[l];
        for (size_t k = 0; k < layer->from_count; k++) {
            if (layer->from[k] != value)
                continue;
            if (layer_is_recurrent(layer) ? k == 0 : !only_moves_numbers(layer) || !only_gives_states(model, l + 1))
                return false;
            gives = true;
        }
    }
    return gives;
}

size_t rnn_state_input_index(const Model *model, size_t rnn, Signal signal, size_t unit, const Shape *shapes) {
    size_t value = rnn_initial_value(model, rnn, signal), index = unit;
    for (; value != NOT_FOUND && value > 0 && only_moves_numbers(&model->layers[value - 1]);
         value = model->layers[value - 1].from[0]) {
        const Layer *layer = &model->layers[value - 1];
        Shape in = shapes[layer->from[0]];
        if (layer->kind == LAYER_SELECT)
            index = selection_at(indices_within(layer->rows, in.steps), index / shapes[value].width) * in.width +
                    selection_at(indices_within(layer->columns, in.width), index % shapes[value].width);
    }
    for (size_t input = 0; input < model->input_count; input++)
        if (input != model->main_input && model->inputs[input].value == value)
            return model_input_offset(model, input) + index;
    return NOT_FOUND;
}

bool model_is_stateful(const Model *model) {
    for (size_t rnn = 0; rnn < model->rnn_count; rnn++)
        if (rnn_layer(model, rnn)->stateful)
            return true;
    return false;
}

bool rnn_carries(const Model *model, size_t rnn) {
    return rnn_layer(model, rnn)->stateful || !model_is_stateful(model);
}

void model_keep_carried(const Model *model, float *state) {
    for (size_t rnn = 0; rnn < model->rnn_count; rnn++)
        if (!rnn_carries(model, rnn))
            memset(state + model_state_offset(model, rnn, SIGNAL_H), 0,
                   rnn_state_size(rnn_layer(model, rnn)) * sizeof(float));
}

bool model_check_carries(const Model *model, Error *error) {
    for (size_t rnn = 0; !model_is_stateful(model) && rnn < model->rnn_count; rnn++)
        if (rnn_direction(model, rnn)->reads_backwards)
            return FAIL_USAGE(error,
                              "layer %s reads backwards, so it ends where its input begins and has no state to hand "
                              "on; leave out --state carry",
                              model->rnns[rnn].name);
    return true;
}
