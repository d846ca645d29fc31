// The backward pass's memory, and the walk back through the layers.
#include "engine/backward/pass.h"
#include "rnnscope/base/memory.h"

#include <string.h>

static bool allocate_scratch(Backward *backward, Error *error) {
    const Run *run = backward->run;
    size_t sums = 0, padded = 0, widest = 0;
    for (size_t c = 0; c < run->model->rnn_count; c++) {
        sums = MAX(sums, run_rnn_steps(run, c) * run->traces[c].gate_stride);
        padded = MAX(padded, run->traces[c].padded);
    }
    for (size_t l = 0; l <= run->model->layer_count; l++)
        widest = MAX(widest, run->activations[l].stride);
    return (backward->d_sums = aligned_floats(size_product(run->capacity, sums), error)) &&
           (backward->d_h = aligned_floats(run->capacity * padded, error)) &&
           (backward->d_c = aligned_floats(run->capacity * padded, error)) &&
           (backward->d_reset_h = aligned_floats(run->capacity * padded, error)) &&
           (backward->spare[0] = aligned_floats(widest, error)) && (backward->spare[1] = aligned_floats(widest, error));
}

Backward *backward_new(const Run *run, Error *error) {
    if (!blas_load(error))
        return NULL;
    Backward *backward = NEW(Backward, 1);
    *backward =
        (Backward){run, NEW(Activations, run->model->layer_count + 1), NEW(SignalGradients, run->model->rnn_count)};
    bool ok = allocate_scratch(backward, error);
    for (size_t l = 0; ok && l <= run->model->layer_count; l++) {
        Shape shape = run->activations[l].shape;
        shape.is_masked = false;
        ok = activations_init(&backward->activations[l], shape, run->capacity, error);
    }
    if (ok)
        return backward;
    backward_free(backward);
    return NULL;
}

void backward_free(Backward *backward) {
    if (!backward)
        return;
    const Model *model = backward->run->model;
    for (size_t l = 0; l <= model->layer_count; l++)
        activations_free(&backward->activations[l]);
    for (size_t c = 0; c < model->rnn_count; c++)
        for (Signal signal = 0; signal < SIGNALS; signal++)
            aligned_floats_free(backward->signal_gradients[c].values[signal]);
    float *scratch[] = {backward->d_sums,    backward->d_h,      backward->d_c,
                        backward->d_reset_h, backward->spare[0], backward->spare[1]};
    for (size_t k = 0; k < COUNT_OF(scratch); k++)
        aligned_floats_free(scratch[k]);
    free(backward->activations);
    free(backward->signal_gradients);
    free(backward);
}

void backward_begin(Backward *backward) {
    const Run *run = backward->run;
    for (size_t l = 0; l <= run->model->layer_count; l++) {
        Activations *activations = &backward->activations[l];
        activations->count = run->count;
        memset(activations->values, 0,
               activations->shape.steps * activations->count * activations->stride * sizeof(float));
    }
    for (size_t c = 0; c < run->model->rnn_count; c++)
        memset(backward->signal_gradients[c].used, 0, sizeof backward->signal_gradients[c].used);
    backward->top = 0;
}

float *backward_gradient(Backward *backward, size_t index, size_t step, size_t input) {
    backward->top = MAX(backward->top, index);
    return activations_row(&backward->activations[index], step, input);
}

float *backward_signal_gradient(Backward *backward, size_t rnn, Signal signal, size_t step, size_t input) {
    const Run *run = backward->run;
    SignalGradients *signal_gradients = &backward->signal_gradients[rnn];
    size_t padded = run->traces[rnn].padded, per_input = run_rnn_steps(run, rnn) * padded;
    if (!signal_gradients->values[signal])
        signal_gradients->values[signal] = aligned_floats(run->capacity * per_input, NULL);
    if (!signal_gradients->used[signal])
        memset(signal_gradients->values[signal], 0, run->count * per_input * sizeof(float));
    signal_gradients->used[signal] = true;
    backward->top = MAX(backward->top, run->model->rnns[rnn].layer + 1);
    return signal_gradients->values[signal] + (step * run->count + input) * padded;
}

void backward_watch_states(Backward *backward, size_t rnn, float *h, float *c) {
    backward->signal_gradients[rnn].norms[SIGNAL_H] = h;
    backward->signal_gradients[rnn].norms[SIGNAL_C] = c;
}

static void backward_final_state(Backward *backward, size_t position) {
    const Run *run = backward->run;
    const Layer *layer = &run->model->layers[position];
    size_t rnn = final_state_rnn(run->model, layer);
    for (size_t input = 0; input < run->count; input++)
        blas_add(backward_signal_gradient(backward, rnn, layer->signal, run->traces[rnn].last_step, input), 1,
                 activations_row(&backward->activations[position + 1], 0, input), layer->units);
}

void backward_run(Backward *backward, bool to_inputs, float *weight_gradient) {
    const Model *model = backward->run->model;
    backward->to_inputs = to_inputs;
    backward->weight_gradient = weight_gradient;
    for (size_t l = backward->top; l-- > 0;) {
        if (model->layers[l].kind == LAYER_FINAL_STATE)
            backward_final_state(backward, l);
        else if (!layer_is_recurrent(&model->layers[l]) && model->layers[l].kind != LAYER_INPUT)
            backward_layer(backward, l);
        for (size_t c = 0; c < model->rnn_count; c++)
            if (model->rnns[c].layer == l)
                backward_rnn(backward, c);
    }
}

const Activations *backward_activations(const Backward *backward, size_t index) {
    return &backward->activations[index];
}

size_t weight_gradient_offset(const Model *model, size_t layer, size_t direction, WeightKind kind) {
    layer = layer < model->layer_count ? layer_owner(model, layer) : layer;
    size_t offset = 0, tensors_before = (2 * layer + direction) * WEIGHT_KINDS + kind;
    for (size_t k = 0; k < tensors_before; k++) {
        const Layer *owner = &model->layers[k / WEIGHT_KINDS / 2];
        const Tensor *tensor = &owner->directions[k / WEIGHT_KINDS % 2].weights[k % WEIGHT_KINDS];
        offset += owner->shares ? 0 : tensor->rows * tensor->columns;
    }
    return offset;
}

size_t weight_gradient_size(const Model *model) {
    return weight_gradient_offset(model, model->layer_count, 0, WEIGHT_KERNEL);
}

Matrix d_weights(const Backward *backward, size_t layer, size_t direction, WeightKind kind) {
    const Model *model = backward->run->model;
    Matrix matrix = tensor_matrix(&model->layers[layer].directions[direction].weights[kind]);
    matrix.values = backward->weight_gradient + weight_gradient_offset(model, layer, direction, kind);
    return matrix;
}

size_t logits_index(const Model *model) {
    ActivationKind last = model_output_activation(model);
    if (last != ACTIVATION_SOFTMAX && last != ACTIVATION_LOG_SOFTMAX && !activation_is_sigmoid(last))
        return model->layer_count;
    size_t layer = model->layer_count - 1;
    while (model->layers[layer].kind != LAYER_ACTIVATION || model->layers[layer].activation.kind != last)
        layer = model->layers[layer].from[0] - 1;
    return model->layers[layer].from[0];
}
