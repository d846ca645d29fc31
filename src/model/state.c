// The state of all recurrent layers as one vector, and which of it goes on from one input to the next.
#include "rnnscope/model/model.h"

#include <string.h>

static size_t rnn_state_size(const Layer *layer) {
    return (layer->kind == LAYER_LSTM ? 2 : 1) * layer->units;
}

size_t model_state_offset(const Model *model, size_t rnn, Signal signal) {
    size_t offset = signal == SIGNAL_C ? rnn_layer(model, rnn)->units : 0;
    for (size_t before = 0; before < rnn; before++)
        offset += rnn_state_size(rnn_layer(model, before));
    return offset;
}

size_t model_state_size(const Model *model) {
    return model_state_offset(model, model->rnn_count, SIGNAL_H);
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
