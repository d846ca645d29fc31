// The walk through the layers, which computes only what can have changed.
#include "engine/forward/forward.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <string.h>

// Whether, in a replay, anything reads the rows of this value that come before the first that was recomputed.
static bool early_rows_are_read(const Model *model, size_t value) {
    if (value == model->layer_count || !model->is_chain)
        return true;
    const Layer *reader = &model->layers[value];
    if (layer_is_recurrent(reader))
        return runs_against_time(reader);
    return !layer_is_rowwise(reader) && (reader->kind != LAYER_REDUCE || reader->reduction != REDUCE_LAST);
}

static bool is_poked(const Run *run, size_t layer) {
    for (size_t k = 0; k < run->intervention_count; k++) {
        const Intervention *change = &run->interventions[k];
        if (layer == (change->change == CHANGE_ATTENTION ? run->model->attentions[change->attention].layer
                                                         : run->model->rnns[change->rnn].layer))
            return true;
    }
    return false;
}

// In a model that branches, a layer can change although its sources have not.
static bool starts_anew(Run *run, size_t position, size_t first) {
    const Model *model = run->model;
    const Layer *layer = &model->layers[position];
    bool was_poked = run->poked[position];
    run->poked[position] = is_poked(run, position);
    const PackedWeights *weights = engine_weights(run->engine, position, 0);
    if (run->base && position > first && (weights[0].changed_count || weights[1].changed_count))
        return true;
    if (!layer->from_count)
        return run->has_new_inputs && !run->base;
    return (was_poked || run->poked[position]) && !(position == first && layer_is_recurrent(layer));
}

static size_t copy_final_state(const Run *run, const Layer *layer, const Activations *out) {
    for (size_t input = 0; input < run->count; input++)
        memcpy(activations_row(out, 0, input),
               run_final_signal(run, final_state_rnn(run->model, layer), layer->signal, input),
               layer->units * sizeof(float));
    return 0;
}

static size_t run_layer(Run *run, size_t position, size_t step) {
    const Layer *layer = &run->model->layers[position];
    Activations *out = &run->activations[position + 1];
    if (layer->kind == LAYER_INPUT)
        return 0;
    const Activations *in = &run->activations[layer->from_count ? layer->from[0] : 0];
    if (in->mask && out->mask && in->shape.steps == out->shape.steps && layer->kind != LAYER_MASKING)
        memcpy(out->mask, in->mask, in->shape.steps * in->count);
    step = layer->kind == LAYER_FINAL_STATE ? copy_final_state(run, layer, out)
           : layer_is_recurrent(layer)      ? forward_recurrent(run, position, step)
           : ids_embed(run, position)       ? 0
                                            : forward_layer(run->engine, position, run->activations, out, step);
    if (run->model->attention_count)
        intervene_in_attention(run, position);
    const Tensor *kernel = &layer->directions[0].weights[WEIGHT_KERNEL];
    if (layer->kind == LAYER_DENSE || layer->kind == LAYER_CONV1D || layer->kind == LAYER_CONV2D)
        run->multiply_adds += (out->shape.steps - step) * run->count * kernel->rows * out->shape.width;
    return step;
}

// A replay takes the steps before `step` from its base. It only borrows a value that is the same throughout.
static void take_from_base(Run *run, size_t value, size_t step) {
    Activations *own = &run->activations[value];
    const Activations *base = &run->base->activations[value];
    if (step == NOT_FOUND && value < run->model->layer_count) {
        *own = *base;
        return;
    }
    step = MIN(step, own->shape.steps);
    if (step == own->shape.steps || early_rows_are_read(run->model, value))
        memcpy(own->values, base->values, step * own->count * own->stride * sizeof(float));
    if (own->mask)
        memcpy(own->mask, base->mask, step * own->count);
}

void run_layers(Run *run, size_t first, size_t end, size_t step) {
    const Model *model = run->model;
    size_t changed[MAX_LAYERS + 1]; // for each value, its first step that is new, or NOT_FOUND
    for (size_t value = 0; value <= first; value++)
        changed[value] = NOT_FOUND;
    if (!run->base)
        changed[first] = step;
    if (!run->base && run->has_new_inputs && !model->is_chain)
        changed[0] = 0;
    for (size_t l = first; l < MIN(end, run->depth) && !run_cancelled(run); l++) {
        const Layer *layer = &model->layers[l];
        size_t start = l == first ? step : NOT_FOUND;
        for (size_t k = 0; k < layer->from_count; k++)
            if (changed[layer->from[k]] != NOT_FOUND) {
                // A layer that mixes steps starts from 0 by itself.
                bool is_vector = run->activations[layer->from[k]].shape.steps == 1;
                start = is_vector ? 0 : MIN(start, changed[layer->from[k]]);
            }
        if (!model->is_chain && starts_anew(run, l, first))
            start = 0;
        if (start != NOT_FOUND)
            start = run_layer(run, l, MIN(start, run->activations[l + 1].shape.steps));
        changed[l + 1] = start;
        if (run->base)
            take_from_base(run, l + 1, start);
    }
    run->has_new_inputs = false;
}

void run_resume(Run *run, size_t layer, size_t step) {
    run_layers(run, layer, run->depth, step);
}

// What is not finite stays so from step to step, so the two ends of each layer are enough to look at.
bool run_is_finite(const Run *run, size_t input) {
    for (size_t l = 1; l <= run->depth; l++) {
        const Activations *out = &run->activations[l];
        if ((l == run->model->layer_count || layer_is_recurrent(&run->model->layers[l - 1])) &&
            !(all_finite(activations_row(out, 0, input), out->shape.width) &&
              all_finite(activations_row(out, out->shape.steps - 1, input), out->shape.width)))
            return false;
    }
    return true;
}

void run_forward(Run *run) {
    run->has_new_inputs = run->is_whole_pass = true;
    if (run->streamed)
        run_stream(run);
    else
        run_resume(run, 0, 0);
    run->is_whole_pass = false;
    for (size_t input = 0; input < run->count; input++)
        if (!run_is_finite(run, input))
            *run->engine->met_non_finite = true;
}

void run_replay(Run *run, const Run *base, size_t layer, size_t step) {
    Activations own[MAX_LAYERS + 1];
    size_t bytes = (run->model->layer_count + 1) * sizeof *own;
    run_begin(run, base->count);
    memcpy(own, run->activations, bytes);
    memcpy(run->activations, base->activations, (layer + 1) * sizeof *own);
    run->base = run->replayed = base;
    run->base_layer = layer;
    run_resume(run, layer, step);
    run->base = NULL;
    memcpy(run->activations, own, bytes);
}
