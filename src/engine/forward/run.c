// A run's memory, and the walk through its layers.
#include "engine/forward/forward.h"
#include "rnnscope/base/memory.h"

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

// Where nobody looks between the layers, one that only sets a mask keeps its rows in its source's memory.
static void share_rows(Run *run, size_t value) {
    const Layer *layer = &run->model->layers[value - 1];
    if (layer->kind != LAYER_SET_MASK || layer->zero_masked || layer->from[0] == 0)
        return;
    aligned_floats_free(run->activations[value].values);
    run->activations[value].values = run->activations[layer->from[0]].values;
}

static bool only_last_row_is_read(const Model *model, size_t layer) {
    const Layer *reader = &model->layers[layer + 1];
    return model->is_chain && layer + 1 < model->layer_count && reader->kind == LAYER_REDUCE &&
           reader->reduction == REDUCE_LAST;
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
                 .poked = NEW(bool, model->layer_count),
                 .scratch = scratch_new(capacity),
                 .has_new_inputs = true,
                 .depth = depth_for(model, keep),
                 .row_padding = NAN};
    size_t rows_input = model_rows_input(model, steps);
    if (rows_input != NOT_FOUND) {
        run->rows_value = model->inputs[rows_input].value;
        run->row_padding = run->rows_value ? model_input_mask_value(model, rows_input) : engine->padding;
    }
    bool ok = true;
    size_t widest = 0;
    for (size_t l = 0; ok && l <= MAX(run->depth, streamed ? streamed + 1 : 0); l++)
        ok = activations_init(&run->activations[l], shapes[l], capacity, error);
    for (size_t value = 1; ok && keep.outputs_only && value <= run->depth; value++)
        share_rows(run, value);
    for (size_t c = 0; ok && c < model->rnn_count; c++) {
        ok = trace_init(&run->traces[c], rnn_layer(model, c), run_rnn_steps(run, c), capacity,
                        keep.rnns & KEEP_RNN(c).rnns, error);
        run->traces[c].ends_only = keep.outputs_only && only_last_row_is_read(model, model->rnns[c].layer);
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
    for (size_t value = run->model->layer_count + 1; value-- > 0;) {
        Activations *own = &run->activations[value];
        const Layer *layer = value ? &run->model->layers[value - 1] : NULL;
        if (layer && layer->kind == LAYER_SET_MASK && own->values == run->activations[layer->from[0]].values)
            own->values = NULL;
        activations_free(own);
    }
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
    free(run->poked);
    scratch_free(run->scratch);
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
        size_t rows = keep.rnns & KEEP_RNN(c).rnns ? shapes[rnn_source(model, c)].steps : 2;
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
    for (const Port *input = run->model->inputs; input < run->model->inputs + run->model->input_count; input++) {
        const Activations *given = &run->activations[input->value];
        if (input->value && given->values)
            memset(given->values, 0, given->shape.steps * count * given->stride * sizeof(float));
    }
}

void run_set_input(Run *run, size_t input, const float *x) {
    activations_set(&run->activations[0], input, x);
    run->has_new_inputs = true;
}

void activations_set(const Activations *activations, size_t input, const float *x) {
    for (size_t step = 0; step < activations->shape.steps; step++)
        if (x)
            memcpy(activations_row(activations, step, input), x + step * activations->shape.width,
                   activations->shape.width * sizeof(float));
        else
            memset(activations_row(activations, step, input), 0, activations->stride * sizeof(float));
}

bool run_keep_projections(Run *run, Error *error) {
    for (size_t c = 0; c < run->model->rnn_count; c++)
        if (!(run->traces[c].projection =
                  aligned_floats(run_rnn_steps(run, c) * run->capacity * run->traces[c].gate_stride, error)))
            return false;
    return true;
}

Range run_rnn_real(const Run *run, size_t rnn, Range real) {
    const Model *model = run->model;
    size_t steps = run_rnn_steps(run, rnn), given = run->activations[0].shape.steps, value = rnn_source(model, rnn);
    if (value_axis(model, value) != 0)
        return (Range){0, real.begin < real.end || !model->is_chain ? steps : 0};
    if (real.begin >= real.end)
        return (Range){0, 0};
    // After a reversal, the steps run the other way.
    while (value > 0) {
        const Layer *layer = &model->layers[value - 1];
        if (layer->directions[0].reads_backwards != layer->directions[0].writes_backwards)
            real = (Range){given - real.end, given - real.begin};
        const size_t *from = layer->from;
        while (value_axis(model, *from) != 0)
            from++;
        value = *from;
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
    if (isnan(run->row_padding))
        return false;
    const Activations *in = &(run->replayed ? run->replayed : run)->activations[run->rows_value];
    const float *row = activations_row(in, step, input);
    size_t same = 0;
    while (same < in->shape.width && row[same] == run->row_padding)
        same++;
    return same == in->shape.width;
}

void cover_padded_rows(const Run *run, size_t input, float *rows) {
    size_t steps = run->activations[run->rows_value].shape.steps, width = model_output_width(run->model), real = 0;
    if (isnan(run->row_padding))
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
