// A run's memory, and the walk through its layers.
#include "engine/forward/forward.h"
#include "rnnscope/base/memory.h"

#include <string.h>

bool sheet_init(Sheet *sheet, Shape shape, size_t count, Error *error) {
    *sheet = (Sheet){shape, count, round_up(shape.width, PANEL)};
    sheet->values = aligned_floats(size_product(shape.steps * count, sheet->stride), error);
    if (sheet->values && shape.is_masked)
        sheet->mask = NEW(uint8_t, shape.steps * count);
    return sheet->values != NULL;
}

void sheet_free(Sheet *sheet) {
    aligned_floats_free(sheet->values);
    free(sheet->mask);
    *sheet = (Sheet){0};
}

static size_t gate_slots(const Layer *layer) {
    return layer->kind == LAYER_RNN ? 1 : 4;
}

static bool trace_init(CellTrace *trace, const Layer *layer, size_t steps, size_t capacity, bool kept, Error *error) {
    size_t lanes = round_up(layer->units, PANEL);
    // The extra panel keeps rows from falling into the same few sets of the cache.
    *trace = (CellTrace){.kept = kept, .lanes = lanes, .gate_stride = gate_slots(layer) * lanes + PANEL};
    size_t gate_rows = kept ? steps * capacity : MAX(capacity, chunk_steps(1)),
           state_rows = (kept ? steps : 2) * capacity;
    return (trace->gates = aligned_floats(gate_rows * trace->gate_stride, error)) &&
           (trace->h = aligned_floats(state_rows * lanes, error)) &&
           (trace->handed = aligned_floats(capacity * lanes, error)) &&
           (trace->recalled = aligned_floats(capacity * lanes, error)) &&
           (layer->kind != LAYER_LSTM || (trace->c = aligned_floats(state_rows * lanes, error)));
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
                 NEW(Sheet, model->layer_count + 1),
                 NEW(CellTrace, model->cell_count),
                 .streamed = streamed};
    bool ok = true;
    size_t widest = 0;
    for (size_t l = 0; ok && l <= model->layer_count; l++)
        ok = sheet_init(&run->sheets[l], shapes[l], capacity, error);
    for (size_t c = 0; ok && c < model->cell_count; c++) {
        ok = trace_init(&run->traces[c], cell_layer(model, c), run_cell_steps(run, c), capacity, keep & KEEP_CELL(c),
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
        sheet_free(&run->sheets[l]);
    for (size_t c = 0; c < run->model->cell_count; c++) {
        aligned_floats_free(run->traces[c].gates);
        aligned_floats_free(run->traces[c].c);
        aligned_floats_free(run->traces[c].h);
        aligned_floats_free(run->traces[c].handed);
        aligned_floats_free(run->traces[c].recalled);
        aligned_floats_free(run->traces[c].projection);
    }
    aligned_floats_free(run->zeros);
    free(run->sheets);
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
    for (size_t c = 0; c < model->cell_count; c++) {
        const Layer *layer = cell_layer(model, c);
        size_t rows = keep & KEEP_CELL(c) ? shapes[model->cells[c].layer].steps : 2;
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
        run->sheets[l].count = count;
}

void run_set_input(Run *run, size_t input, const float *x) {
    const Sheet *sheet = &run->sheets[0];
    for (size_t step = 0; step < sheet->shape.steps; step++)
        memcpy(sheet_row(sheet, step, input), x + step * sheet->shape.width, sheet->shape.width * sizeof(float));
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
        const Sheet *in = &run->sheets[l];
        Sheet *out = &run->sheets[l + 1];
        if (in->mask && out->mask && described->kind != LAYER_MASKING)
            memcpy(out->mask, in->mask, in->shape.steps * in->count);
        step = layer_is_recurrent(described) ? forward_recurrent(run, l, step)
                                             : forward_layer(run->engine, l, in, out, step);
        const Tensor *kernel = &described->directions[0].weights[WEIGHT_KERNEL];
        if (described->kind == LAYER_DENSE || described->kind == LAYER_CONV1D)
            run->multiply_adds += (out->shape.steps - step) * run->count * kernel->rows * kernel->columns;
        if (run->base && (step >= out->shape.steps || early_rows_are_read(run->model, l + 1)))
            memcpy(out->values, run->base->sheets[l + 1].values, step * out->count * out->stride * sizeof(float));
        if (run->base && out->mask)
            memcpy(out->mask, run->base->sheets[l + 1].mask, step * out->count);
    }
}

void run_resume(Run *run, size_t layer, size_t step) {
    run_layers(run, layer, run->model->layer_count, step);
}

bool run_keep_projections(Run *run, Error *error) {
    for (size_t c = 0; c < run->model->cell_count; c++)
        if (!(run->traces[c].projection =
                  aligned_floats(run_cell_steps(run, c) * run->capacity * run->traces[c].gate_stride, error)))
            return false;
    return true;
}

void run_replay(Run *run, const Run *base, size_t layer, size_t step) {
    run_begin(run, base->count);
    Sheet own = run->sheets[layer];
    run->sheets[layer] = base->sheets[layer];
    run->base = base;
    run->base_layer = layer;
    run_resume(run, layer, step);
    run->base = NULL;
    run->sheets[layer] = own;
}

Range run_cell_real(const Run *run, size_t cell, Range real) {
    size_t steps = run_cell_steps(run, cell), given = run->sheets[0].shape.steps;
    if (real.begin >= real.end)
        return (Range){0, 0};
    // After a reduction, a layer's steps are no longer those of the input; after a reversal, they run the other way.
    for (size_t l = 0; l < run->model->cells[cell].layer; l++) {
        const Direction *direction = &run->model->layers[l].directions[0];
        if (run->model->layers[l].kind == LAYER_REDUCE)
            return (Range){0, steps};
        if (direction->reads_backwards != direction->writes_backwards)
            real = (Range){given - real.end, given - real.begin};
    }
    return (Range){real.begin * steps / given, divide_up(real.end * steps, given)};
}

size_t run_output_size(const Run *run) {
    return run_output_sheet(run)->shape.steps * run_output_sheet(run)->shape.width;
}

void run_output(const Run *run, size_t input, float *out) {
    const Sheet *sheet = run_output_sheet(run);
    for (size_t step = 0; step < sheet->shape.steps; step++)
        memcpy(out + step * sheet->shape.width, sheet_row(sheet, step, input), sheet->shape.width * sizeof(float));
}

const float *run_signal(const Run *run, size_t cell, Signal signal, size_t step, size_t input) {
    const CellTrace *trace = &run->traces[cell];
    size_t row = step * run->count + input;
    int slot = signal_info(signal)->slot;
    if (slot >= 0)
        return trace->gates + row * trace->gate_stride + (size_t)slot * trace->lanes;
    return (signal == SIGNAL_C ? trace->c : trace->h) + row * trace->lanes;
}

const float *run_signal_before(const Run *run, size_t cell, Signal signal, size_t step, size_t input) {
    size_t before = cell_direction(run->model, cell)->reads_backwards ? step + 1 : step - 1;
    return before < run_cell_steps(run, cell) ? run_signal(run, cell, signal, before, input) : run->zeros;
}
