// A run's memory, and the walk through its layers.
#include "engine/forward/forward.h"
#include "rnnscope/base/memory.h"

#include <string.h>

bool activations_init(Activations *sheet, Shape shape, size_t count, Error *error) {
    *sheet = (Activations){shape, count, round_up(shape.width, PANEL)};
    sheet->values = aligned_floats(size_product(shape.steps * count, sheet->stride), error);
    if (sheet->values && shape.is_masked)
        sheet->mask = NEW(uint8_t, shape.steps * count);
    return sheet->values != NULL;
}

void activations_free(Activations *sheet) {
    aligned_floats_free(sheet->values);
    free(sheet->mask);
    *sheet = (Activations){0};
}

static size_t gate_slots(const Layer *layer) {
    return layer->kind == LAYER_RNN ? 1 : 4;
}

static bool trace_init(LayerTrace *signals, const Layer *layer, size_t steps, size_t capacity, bool kept,
                       Error *error) {
    size_t lanes = round_up(layer->units, PANEL);
    // The extra panel keeps rows from falling into the same few sets of the cache.
    *signals = (LayerTrace){.kept = kept, .lanes = lanes, .gate_stride = gate_slots(layer) * lanes + PANEL};
    size_t gate_rows = kept ? steps * capacity : MAX(capacity, chunk_steps(1)),
           state_rows = (kept ? steps : 2) * capacity;
    return (signals->gates = aligned_floats(gate_rows * signals->gate_stride, error)) &&
           (signals->h = aligned_floats(state_rows * lanes, error)) &&
           (signals->handed = aligned_floats(capacity * lanes, error)) &&
           (signals->recalled = aligned_floats(capacity * lanes, error)) &&
           (layer->kind != LAYER_LSTM || (signals->c = aligned_floats(state_rows * lanes, error)));
}

static bool held_shapes(const Model *model, size_t steps, size_t streamed, Shape *shapes, Error *error) {
    bool ok = model_shapes(model, steps, shapes, error);
    for (size_t l = 1; l <= streamed; l++)
        shapes[l].steps = WINDOW_STEPS;
    return ok;
}

static Run *allocate_run(const Engine *engine, size_t capacity, size_t steps, Keep keep, size_t streamed,
                         Error *error) {
    const Model *model = engine->model;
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
                 .streamed = streamed};
    bool ok = true;
    size_t widest = 0;
    for (size_t l = 0; ok && l <= model->layer_count; l++)
        ok = activations_init(&run->activations[l], shapes[l], capacity, error);
    for (size_t c = 0; ok && c < model->rnn_count; c++) {
        ok = trace_init(&run->traces[c], rnn_layer(model, c), run_rnn_steps(run, c), capacity, keep & KEEP_RNN(c),
                        error);
        widest = MAX(widest, run->traces[c].lanes);
    }
    run->zeros = aligned_floats(widest, NULL);
    if (ok)
        return run;
    run_free(run);
    return NULL;
}

Run *run_new(const Engine *engine, size_t capacity, size_t steps, Keep keep, Error *error) {
    return allocate_run(engine, capacity, steps, keep, 0, error);
}

Run *run_new_lean(const Engine *engine, size_t capacity, size_t steps, Error *error) {
    return allocate_run(engine, capacity, steps, KEEP_NONE, streamed_layers(engine->model, steps), error);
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
        aligned_floats_free(run->traces[c].handed);
        aligned_floats_free(run->traces[c].recalled);
        aligned_floats_free(run->traces[c].projection);
    }
    aligned_floats_free(run->zeros);
    free(run->activations);
    free(run->traces);
    free(run);
}

static size_t bytes_per_input(const Model *model, size_t steps, Keep keep, size_t streamed) {
    Shape shapes[MAX_LAYERS + 1];
    Error ignored;
    size_t floats = 1;
    if (!held_shapes(model, steps, streamed, shapes, &ignored))
        return sizeof(float);
    for (size_t l = 0; l <= model->layer_count; l++)
        floats += shapes[l].steps * round_up(shapes[l].width, PANEL);
    for (size_t c = 0; c < model->rnn_count; c++) {
        const Layer *layer = rnn_layer(model, c);
        size_t rows = keep & KEEP_RNN(c) ? shapes[model->rnns[c].layer].steps : 2;
        floats += rows * (gate_slots(layer) + 2) * round_up(layer->units, PANEL);
    }
    return floats * sizeof(float);
}

size_t run_bytes_per_input(const Model *model, size_t steps, Keep keep) {
    return bytes_per_input(model, steps, keep, 0);
}

size_t run_lean_bytes_per_input(const Model *model, size_t steps) {
    return bytes_per_input(model, steps, KEEP_NONE, streamed_layers(model, steps));
}

void run_begin(Run *run, size_t count) {
    run->count = count;
    for (size_t l = 0; l <= run->model->layer_count; l++)
        run->activations[l].count = count;
}

void run_set_input(Run *run, size_t input, const float *x) {
    const Activations *sheet = &run->activations[0];
    for (size_t step = 0; step < sheet->shape.steps; step++)
        memcpy(activations_row(sheet, step, input), x + step * sheet->shape.width, sheet->shape.width * sizeof(float));
}

void run_forward(Run *run) {
    if (run->streamed)
        run_stream(run);
    else
        run_resume(run, 0, 0);
}

// Whether, in a replay, anything reads the rows of this sheet that come before the first that was recomputed.
static bool early_rows_are_read(const Model *model, size_t sheet) {
    if (sheet == model->layer_count)
        return true;
    const Layer *reader = &model->layers[sheet];
    if (layer_is_recurrent(reader))
        return runs_against_time(reader);
    return !layer_is_rowwise(reader) && (reader->kind != LAYER_REDUCE || reader->reduction != REDUCE_LAST);
}

void run_layers(Run *run, size_t first, size_t end, size_t step) {
    for (size_t l = first; l < end; l++) {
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
    run_layers(run, layer, run->model->layer_count, step);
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
    run->base = base;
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

void run_output(const Run *run, size_t input, float *out) {
    const Activations *sheet = run_output_activations(run);
    for (size_t step = 0; step < sheet->shape.steps; step++)
        memcpy(out + step * sheet->shape.width, activations_row(sheet, step, input),
               sheet->shape.width * sizeof(float));
}

const float *run_signal(const Run *run, size_t rnn, Signal signal, size_t step, size_t input) {
    const LayerTrace *signals = &run->traces[rnn];
    size_t row = step * run->count + input;
    int slot = signal_info(signal)->slot;
    if (slot >= 0)
        return signals->gates + row * signals->gate_stride + (size_t)slot * signals->lanes;
    return (signal == SIGNAL_C ? signals->c : signals->h) + row * signals->lanes;
}

const float *run_signal_before(const Run *run, size_t rnn, Signal signal, size_t step, size_t input) {
    size_t before = rnn_direction(run->model, rnn)->reads_backwards ? step + 1 : step - 1;
    return before < run_rnn_steps(run, rnn) ? run_signal(run, rnn, signal, before, input) : run->zeros;
}
