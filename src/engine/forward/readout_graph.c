// The read-out of a model that branches: its head is run again on each prefix of the default layer's steps.
#include "engine/forward/forward.h"
#include "rnnscope/base/memory.h"

#include <string.h>

// One input's values, and the layers whose results follow the prefix.
typedef struct {
    const Run *run;
    size_t input, axis, steps;
    Activations *values; // those that the head reads or writes
    bool *reruns;        // for each value
} Head;

static bool mixes_steps(const Layer *layer) {
    return !layer_is_stepwise(layer) && layer->kind != LAYER_CONV1D && layer->kind != LAYER_POOL;
}

static const Attention *attention_by_hand(const Head *head, size_t layer) {
    const Model *model = head->run->model;
    for (size_t k = 0; k < model->attention_count; k++) {
        const Attention *attention = &model->attentions[k];
        if (attention->layer == layer && model->layers[layer].kind == LAYER_ACTIVATION &&
            value_axis(model, attention->over) == head->axis)
            return attention;
    }
    return NULL;
}

static void copy_value(Head *head, size_t value) {
    const Activations *whole = &head->run->activations[value];
    Activations *own = &head->values[value];
    if (own->values)
        return;
    activations_init(own, whole->shape, 1, NULL);
    for (size_t step = 0; step < whole->shape.steps; step++) {
        memcpy(activations_row(own, step, 0), activations_row(whole, step, head->input), own->stride * sizeof(float));
        if (own->mask)
            own->mask[step] = activations_masked(whole, step, head->input);
    }
}

static void find_head(Head *head) {
    const Model *model = head->run->model;
    bool *in_head = NEW(bool, model->layer_count + 1);
    in_head[model->layer_count] = true;
    for (size_t l = model->layer_count; l-- > 0;)
        for (size_t k = 0; in_head[l + 1] && !layer_is_recurrent(&model->layers[l]) && k < model->layers[l].from_count;
             k++)
            in_head[model->layers[l].from[k]] = true;
    for (size_t l = 0; l < model->layer_count; l++) {
        const Layer *layer = &model->layers[l];
        for (size_t k = 0; in_head[l + 1] && !layer_is_recurrent(layer) && k < layer->from_count; k++)
            head->reruns[l + 1] |= head->reruns[layer->from[k]] || attention_by_hand(head, l) ||
                                   (mixes_steps(layer) && value_axis(model, layer->from[k]) == head->axis);
        for (size_t k = 0; head->reruns[l + 1] && k <= layer->from_count; k++)
            copy_value(head, k < layer->from_count ? layer->from[k] : l + 1);
    }
    copy_value(head, model->layer_count);
    free(in_head);
}

static size_t rows_seen(const Head *head, size_t value, size_t step) {
    size_t rows = head->run->activations[value].shape.steps;
    return value_axis(head->run->model, value) == head->axis ? MAX((step + 1) * rows / head->steps, 1) : rows;
}

static void rerun(const Head *head, size_t position, size_t step) {
    const Run *run = head->run;
    const Layer *layer = &run->model->layers[position];
    Activations *out = &head->values[position + 1];
    const Attention *attention = attention_by_hand(head, position);
    memset(out->values, 0, out->shape.steps * out->stride * sizeof(float));
    if (layer->kind == LAYER_FINAL_STATE) {
        size_t rnn = final_state_rnn(run->model, layer), read = rows_seen(head, layer->from[0], step);
        size_t at = rnn_direction(run->model, rnn)->reads_backwards ? run_rnn_steps(run, rnn) - read : read - 1;
        memcpy(out->values, run_signal(run, rnn, layer->signal, at, head->input), layer->units * sizeof(float));
        return;
    }
    // A softmax whose features are the steps sees those so far.
    size_t width = out->shape.width;
    out->shape.width = attention ? MIN(rows_seen(head, attention->over, step), width) : width;
    forward_layer(run->engine, position, head->values, out, 0);
    out->shape.width = width;
}

// The whole pass has these pokes in its values, and a prefix must have them too.
static void intervene(const Head *head, size_t position) {
    Run prefix = *head->run;
    prefix.activations = head->values;
    prefix.count = 1;
    for (size_t k = 0; k < head->run->intervention_count; k++) {
        Intervention change = head->run->interventions[k];
        bool applies = change.input == EVERY || change.input == head->input;
        change.input = EVERY;
        prefix.interventions = &change;
        prefix.intervention_count = applies;
        intervene_in_attention(&prefix, position);
    }
}

void read_out_graph(const Run *run, size_t input, float *out) {
    const Model *model = run->model;
    size_t count = model->layer_count + 1, width = model_output_width(model);
    Head head = {run,
                 input,
                 value_axis(model, rnn_source(model, model_default_rnn(model))),
                 run_readout_steps(run),
                 NEW(Activations, count),
                 NEW(bool, count)};
    find_head(&head);
    const Activations *output = &head.values[model->layer_count];
    for (size_t step = 0; step < head.steps; step++) {
        for (size_t value = 0; value < count; value++) {
            head.values[value].shape.steps = rows_seen(&head, value, step);
            if (!head.reruns[value])
                continue;
            rerun(&head, value - 1, step);
            intervene(&head, value - 1);
        }
        memcpy(out + step * width, activations_row(output, output->shape.steps - 1, 0), width * sizeof(float));
    }
    for (size_t value = 0; value < count; value++)
        activations_free(&head.values[value]);
    free(head.values);
    free(head.reruns);
}
