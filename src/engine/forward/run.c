// A run's memory, and the walk through its layers.
#include "engine/forward/forward.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <math.h>
#include <string.h>

bool activations_init(Activations *activations, Shape shape, size_t count, Error *error) {
    *activations = (Activations){shape, count, round_up(shape.width, PANEL)};
    activations->values = aligned_floats(size_product(shape.steps * count, activations->stride), error);
    if (activations->values && shape.is_masked)
        activations->mask = NEW(uint8_t, shape.steps * count);
    return activations->values != NULL;
}

void activations_free(Activations *activations) {
    aligned_floats_free(activations->values);
    free(activations->mask);
    *activations = (Activations){0};
}

static size_t gate_slots(const Layer *layer) {
    return layer->kind == LAYER_RNN ? 1 : 4;
}

static bool trace_init(LayerTrace *signals, const Layer *layer, size_t steps, size_t capacity, bool kept,
                       Error *error) {
    size_t padded = round_up(layer->units, PANEL);
    // The extra panel keeps rows from falling into the same few sets of the cache.
    *signals = (LayerTrace){.kept = kept, .padded = padded, .gate_stride = gate_slots(layer) * padded + PANEL};
    size_t gate_rows = kept ? steps * capacity : MAX(capacity, chunk_steps(1)),
           state_rows = (kept ? steps : 2) * capacity;
    return (signals->gates = aligned_floats(gate_rows * signals->gate_stride, error)) &&
           (signals->h = aligned_floats(state_rows * padded, error)) &&
           (signals->changed_state = aligned_floats(capacity * padded, error)) &&
           (signals->saved_state = aligned_floats(capacity * padded, error)) &&
           (layer->kind != LAYER_LSTM || (signals->c = aligned_floats(state_rows * padded, error)));
}

static bool held_shapes(const Model *model, size_t steps, size_t streamed, Shape *shapes, Error *error) {
    bool ok = model_shapes(model, steps, shapes, error);
    for (size_t l = 1; l <= streamed; l++)
        shapes[l].steps = WINDOW_STEPS;
    return ok;
}

static size_t depth_for(const Model *model, Keep keep) {
    return keep.states_only ? model->rnns[model->rnn_count - 1].layer + 1 : model->layer_count;
}

Run *run_new(const Engine *engine, size_t capacity, size_t steps, Keep keep, Error *error) {
    const Model *model = engine->model;
    size_t streamed = keep.outputs_only ? streamed_layers(model, steps) : 0;
    Shape shapes[MAX_LAYERS + 1];
    if (!held_shapes(model, steps, streamed, shapes, error))
        return NULL;
    Run *run = NEW(Run, 1);
    *run = (Run){engine,
                 model,
                 capacity,
                 capacity,
                 NEW(Activations, model->layer_count + 1),
                 NEW(LayerTrace, model->rnn_count),
                 .streamed = streamed,
                 .depth = depth_for(model, keep),
                 .pads_rows = !isnan(engine->padding) && model_answers_each_step(model, steps)};
    bool ok = true;
    size_t widest = 0;
    for (size_t l = 0; ok && l <= MAX(run->depth, streamed ? streamed + 1 : 0); l++)
        ok = activations_init(&run->activations[l], shapes[l], capacity, error);
    for (size_t c = 0; ok && c < model->rnn_count; c++) {
        ok = trace_init(&run->traces[c], rnn_layer(model, c), run_rnn_steps(run, c), capacity,
                        keep.rnns & KEEP_RNN(c).rnns, error);
        widest = MAX(widest, run->traces[c].padded);
    }
    run->zeros = aligned_floats(widest, NULL);
    if (ok)
        return run;
    run_free(run);
    return NULL;
}

void run_free(Run *run) {
    if (!run)
        return;
    for (size_t l = 0; l <= run->model->layer_count; l++)
        activations_free(&run->activations[l]);
    for (size_t c = 0; c < run->model->rnn_count; c++) {
        aligned_floats_free(run->traces[c].gates);
        aligned_floats_free(run->traces[c].c);
        aligned_floats_free(run->traces[c].h);
        aligned_floats_free(run->traces[c].changed_state);
        aligned_floats_free(run->traces[c].saved_state);
        aligned_floats_free(run->traces[c].projection);
        aligned_floats_free(run->traces[c].initial_c);
        aligned_floats_free(run->traces[c].initial_h);
    }
    aligned_floats_free(run->zeros);
    free(run->activations);
    free(run->traces);
    free(run);
}

size_t run_bytes_per_input(const Model *model, size_t steps, Keep keep) {
    Shape shapes[MAX_LAYERS + 1];
    Error ignored;
    size_t floats = 1;
    if (!held_shapes(model, steps, keep.outputs_only ? streamed_layers(model, steps) : 0, shapes, &ignored))
        return sizeof(float);
    for (size_t l = 0; l <= depth_for(model, keep); l++)
        floats += shapes[l].steps * round_up(shapes[l].width, PANEL);
    for (size_t c = 0; c < model->rnn_count; c++) {
        const Layer *layer = rnn_layer(model, c);
        size_t rows = keep.rnns & KEEP_RNN(c).rnns ? shapes[model->rnns[c].layer].steps : 2;
        floats += rows * (gate_slots(layer) + 2) * round_up(layer->units, PANEL);
    }
    return floats * sizeof(float);
}

void run_begin(Run *run, size_t count) {
    run->count = count;
    run->replayed = NULL;
    run->has_state = false;
    for (size_t l = 0; l <= run->model->layer_count; l++)
        run->activations[l].count = count;
}

void run_set_input(Run *run, size_t input, const float *x) {
    const Activations *activations = &run->activations[0];
    for (size_t step = 0; step < activations->shape.steps; step++)
        memcpy(activations_row(activations, step, input), x + step * activations->shape.width,
               activations->shape.width * sizeof(float));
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
    if (run->streamed)
        run_stream(run);
    else
        run_resume(run, 0, 0);
    for (size_t input = 0; input < run->count; input++)
        if (!run_is_finite(run, input))
            *run->engine->met_non_finite = true;
}

// Whether, in a replay, anything reads the rows of these activations that come before the first that was recomputed.
static bool early_rows_are_read(const Model *model, size_t index) {
    if (index == model->layer_count)
        return true;
    const Layer *reader = &model->layers[index];
    if (layer_is_recurrent(reader))
        return runs_against_time(reader);
    return !layer_is_rowwise(reader) && (reader->kind != LAYER_REDUCE || reader->reduction != REDUCE_LAST);
}

void run_layers(Run *run, size_t first, size_t end, size_t step) {
    for (size_t l = first; l < MIN(end, run->depth) && !run_cancelled(run); l++) {
        const Layer *described = &run->model->layers[l];
        const Activations *in = &run->activations[l];
        Activations *out = &run->activations[l + 1];
        if (in->mask && out->mask && described->kind != LAYER_MASKING)
            memcpy(out->mask, in->mask, in->shape.steps * in->count);
        step = layer_is_recurrent(described) ? forward_recurrent(run, l, step)
                                             : forward_layer(run->engine, l, in, out, step);
        const Tensor *kernel = &described->directions[0].weights[WEIGHT_KERNEL];
        if (described->kind == LAYER_DENSE || described->kind == LAYER_CONV1D)
            run->multiply_adds += (out->shape.steps - step) * run->count * kernel->rows * kernel->columns;
        if (run->base && (step >= out->shape.steps || early_rows_are_read(run->model, l + 1)))
            memcpy(out->values, run->base->activations[l + 1].values, step * out->count * out->stride * sizeof(float));
        if (run->base && out->mask)
            memcpy(out->mask, run->base->activations[l + 1].mask, step * out->count);
    }
}

void run_resume(Run *run, size_t layer, size_t step) {
    run_layers(run, layer, run->depth, step);
}

bool run_keep_projections(Run *run, Error *error) {
    for (size_t c = 0; c < run->model->rnn_count; c++)
        if (!(run->traces[c].projection =
                  aligned_floats(run_rnn_steps(run, c) * run->capacity * run->traces[c].gate_stride, error)))
            return false;
    return true;
}

void run_replay(Run *run, const Run *base, size_t layer, size_t step) {
    run_begin(run, base->count);
    Activations own = run->activations[layer];
    run->activations[layer] = base->activations[layer];
    run->base = run->replayed = base;
    run->base_layer = layer;
    run_resume(run, layer, step);
    run->base = NULL;
    run->activations[layer] = own;
}

Range run_rnn_real(const Run *run, size_t rnn, Range real) {
    size_t steps = run_rnn_steps(run, rnn), given = run->activations[0].shape.steps;
    if (real.begin >= real.end)
        return (Range){0, 0};
    // After a reduction, a layer's steps are no longer those of the input; after a reversal, they run the other way.
    for (size_t l = 0; l < run->model->rnns[rnn].layer; l++) {
        const Direction *direction = &run->model->layers[l].directions[0];
        if (run->model->layers[l].kind == LAYER_REDUCE)
            return (Range){0, steps};
        if (direction->reads_backwards != direction->writes_backwards)
            real = (Range){given - real.end, given - real.begin};
    }
    return (Range){real.begin * steps / given, divide_up(real.end * steps, given)};
}

size_t run_output_size(const Run *run) {
    return run_output_activations(run)->shape.steps * run_output_activations(run)->shape.width;
}

void run_raw_output(const Run *run, size_t input, float *out) {
    const Activations *activations = run_output_activations(run);
    for (size_t step = 0; step < activations->shape.steps; step++)
        memcpy(out + step * activations->shape.width, activations_row(activations, step, input),
               activations->shape.width * sizeof(float));
}

bool run_row_is_padding(const Run *run, size_t step, size_t input) {
    if (!run->pads_rows)
        return false;
    const Activations *in = &(run->replayed ? run->replayed : run)->activations[0];
    const float *row = activations_row(in, step, input);
    size_t same = 0;
    while (same < in->shape.width && row[same] == run->engine->padding)
        same++;
    return same == in->shape.width;
}

void cover_padded_rows(const Run *run, size_t input, float *rows) {
    size_t steps = run->activations[0].shape.steps, width = model_output_width(run->model), real = 0;
    if (!run->pads_rows)
        return;
    while (real < steps && run_row_is_padding(run, real, input))
        real++;
    for (size_t step = 0; real < steps && step < steps; step++) {
        if (run_row_is_padding(run, step, input))
            memcpy(rows + step * width, rows + real * width, width * sizeof(float));
        else
            real = step;
    }
}

void run_output(const Run *run, size_t input, float *out) {
    run_raw_output(run, input, out);
    cover_padded_rows(run, input, out);
}

const float *run_signal(const Run *run, size_t rnn, Signal signal, size_t step, size_t input) {
    const LayerTrace *signals = &run->traces[rnn];
    size_t row = step * run->count + input;
    int slot = signal_info(signal)->slot;
    if (slot >= 0)
        return signals->gates + row * signals->gate_stride + (size_t)slot * signals->padded;
    return (signal == SIGNAL_C ? signals->c : signals->h) + row * signals->padded;
}

const float *run_signal_before(const Run *run, size_t rnn, Signal signal, size_t step, size_t input) {
    size_t before = rnn_direction(run->model, rnn)->reads_backwards ? step + 1 : step - 1;
    return before < run_rnn_steps(run, rnn) ? run_signal(run, rnn, signal, before, input)
                                            : run_initial_signal(run, rnn, signal, input);
}
