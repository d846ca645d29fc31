// The recurrence: LSTM, GRU and simple RNN cells over a block of inputs.
#include "engine/forward.h"
#include "rnnscope/memory.h"

#include <math.h>
#include <string.h>

// Rows of W·x that stay in the second-level cache beside the weights.
enum { CHUNK_ROWS = 48 };

size_t chunk_steps(size_t count) {
    return MAX(CHUNK_ROWS / count, 1);
}

// One cell at one step. Rows hold one input each.
typedef struct {
    const Run *run;
    const Kernel *kernel;
    const Layer *layer;
    const PackedWeights *weights;
    size_t cell, step, lanes;
    bool intervenes;
    Rows gates, c, h, c_before, h_before;
} Step;

static float *row_of(Rows rows, size_t input) {
    return rows.first + input * rows.stride;
}

static float *gate_of(const Step *step, size_t input, size_t slot) {
    return row_of(step->gates, input) + slot * step->lanes;
}

static bool covers(size_t chosen, size_t actual) {
    return chosen == EVERY || chosen == actual;
}

static void apply(const Step *step, const Intervention *change, const float *recalled, float *values) {
    size_t units = step->layer->units, begin = change->unit == EVERY ? 0 : change->unit,
           end = change->unit == EVERY ? units : MIN(change->unit + 1, units);
    float value = change->change == CHANGE_SCALE && change->values ? change->values[step->step] : change->value;
    if (change->change == CHANGE_SCALE) {
        for (size_t unit = begin; unit < end; unit++)
            values[unit] *= value;
    } else if (change->change == CHANGE_ROUND) {
        for (size_t unit = begin; unit < end; unit++)
            values[unit] = rintf(values[unit] * value) / value;
    } else {
        const float *given = change->change == CHANGE_RECALL ? recalled
                             : change->values                ? change->values + step->step * units
                                                             : NULL;
        for (size_t unit = begin; unit < end; unit++)
            if (change->change == CHANGE_RECALL || !given || !isnan(given[unit]))
                values[unit] = given ? given[unit] : value;
    }
}

static void intervene(const Step *step, Signal signal, size_t input, float *values) {
    for (size_t k = 0; step->intervenes && k < step->run->intervention_count; k++) {
        const Intervention *change = &step->run->interventions[k];
        if (change->cell == step->cell && change->signal == signal && !change->handed_on &&
            covers(change->step, step->step) && covers(change->input, input))
            apply(step, change, NULL, values);
    }
}

// Gives this step a changed copy of the memory that step `before` left.
static void hand_on(Step *step, size_t before) {
    const Run *run = step->run;
    const CellTrace *trace = &run->traces[step->cell];
    Rows *memory = step->layer->kind == LAYER_LSTM ? &step->c_before : &step->h_before;
    size_t bytes = run->count * step->lanes * sizeof(float);
    for (const Intervention *change = run->interventions; change < run->interventions + run->intervention_count;
         change++) {
        if (change->cell != step->cell || !change->handed_on)
            continue;
        if (change->change == CHANGE_RECALL && change->source_step == before)
            memcpy(trace->recalled, memory->first, bytes);
        if (change->step != before)
            continue;
        // A run that resumed after the step to recall has not seen it go by, but has a trace of it.
        const Run *keeper = trace->kept ? run : run->base;
        const float *recalled = keeper && change->change == CHANGE_RECALL
                                    ? run_signal(keeper, step->cell, change->signal, change->source_step, 0)
                                    : trace->recalled;
        *memory = (Rows){memmove(trace->handed, memory->first, bytes), step->lanes};
        for (size_t input = 0; input < run->count; input++)
            if (covers(change->input, input))
                apply(step, change, recalled + input * step->lanes, row_of(*memory, input));
    }
}

static float *open_gate(const Step *step, size_t input, Signal signal) {
    const SignalInfo *info = signal_info(signal);
    float *values = gate_of(step, input, (size_t)info->slot);
    step->kernel->activate(info->is_gate ? step->layer->gate_activation : step->layer->activation, values, values,
                           step->lanes);
    intervene(step, signal, input, values);
    return values;
}

static void step_lstm(const Step *step) {
    Activation gate = step->layer->gate_activation;
    if (!step->intervenes && step->layer->activation.kind == ACTIVATION_TANH &&
        (gate.kind == ACTIVATION_SIGMOID || gate.kind == ACTIVATION_HARD_SIGMOID)) {
        step->kernel->lstm(gate, (LstmRows){step->gates, step->c_before, step->c, step->h}, step->run->count,
                           step->lanes);
        return;
    }
    for (size_t input = 0; input < step->run->count; input++) {
        const float *i = open_gate(step, input, SIGNAL_I), *f = open_gate(step, input, SIGNAL_F);
        const float *g = open_gate(step, input, SIGNAL_G), *o = open_gate(step, input, SIGNAL_O);
        float *c = row_of(step->c, input), *h = row_of(step->h, input);
        step->kernel->product(f, row_of(step->c_before, input), c, step->lanes);
        step->kernel->add_product(i, g, c, step->lanes);
        intervene(step, SIGNAL_C, input, c);
        step->kernel->activate(step->layer->activation, c, h, step->lanes);
        step->kernel->product(o, h, h, step->lanes);
        intervene(step, SIGNAL_H, input, h);
    }
}

static void step_gru(const Step *step) {
    const Kernel *kernel = step->kernel;
    size_t count = step->run->count;
    bool reset_after = step->layer->reset_after;
    Rows candidate = {gate_of(step, 0, 2), step->gates.stride}, extra = {gate_of(step, 0, 3), step->gates.stride};
    if (reset_after)
        kernel->multiply(&step->weights->candidate, repeated_row(step->weights->candidate_bias), step->h_before, extra,
                         count);
    for (size_t input = 0; input < count; input++) {
        const float *r = open_gate(step, input, SIGNAL_R);
        if (reset_after)
            kernel->add_product(r, row_of(extra, input), row_of(candidate, input), step->lanes);
        else
            kernel->product(r, row_of(step->h_before, input), row_of(extra, input), step->lanes);
    }
    if (!reset_after)
        kernel->multiply(&step->weights->candidate, candidate, extra, candidate, count);
    for (size_t input = 0; input < count; input++) {
        const float *z = open_gate(step, input, SIGNAL_Z), *n = open_gate(step, input, SIGNAL_N);
        kernel->blend(z, row_of(step->h_before, input), n, row_of(step->h, input), step->lanes);
        intervene(step, SIGNAL_H, input, row_of(step->h, input));
    }
}

static void step_rnn(const Step *step) {
    for (size_t input = 0; input < step->run->count; input++) {
        float *sum = gate_of(step, input, 0);
        step->kernel->activate(step->layer->activation, sum, sum, step->lanes);
        intervene(step, SIGNAL_H, input, sum);
        memcpy(row_of(step->h, input), sum, step->lanes * sizeof(float));
    }
}

static void keep_state(const Step *step, size_t input) {
    LayerKind kind = step->layer->kind;
    memset(row_of(step->gates, input), 0, step->gates.stride * sizeof(float));
    if (kind != LAYER_RNN) {
        float *keeper = gate_of(step, input, (size_t)signal_info(kind == LAYER_LSTM ? SIGNAL_F : SIGNAL_Z)->slot);
        for (size_t unit = 0; unit < step->lanes; unit++)
            keeper[unit] = 1;
    }
    if (kind == LAYER_LSTM) {
        memcpy(row_of(step->c, input), row_of(step->c_before, input), step->lanes * sizeof(float));
        intervene(step, SIGNAL_C, input, row_of(step->c, input));
    }
    memcpy(row_of(step->h, input), row_of(step->h_before, input), step->lanes * sizeof(float));
    intervene(step, SIGNAL_H, input, row_of(step->h, input));
}

static float merged(Merge merge, float first, float second) {
    return merge == MERGE_PRODUCT ? first * second : merge == MERGE_SUM ? first + second : (first + second) / 2;
}

static void emit(const Step *step, const Sheet *in, Sheet *out, size_t out_step) {
    const Layer *layer = step->layer;
    size_t direction = step->run->model->cells[step->cell].direction;
    for (size_t input = 0; input < in->count; input++) {
        bool silent = layer->zero_masked && sheet_masked(in, step->step, input);
        const float *h = silent ? step->run->zeros : row_of(step->h, input);
        float *row = sheet_row(out, out_step, input);
        if (direction == 0 || layer->merge == MERGE_CONCAT)
            memcpy(row + direction * layer->units, h, layer->units * sizeof(float));
        else
            for (size_t unit = 0; unit < layer->units; unit++)
                row[unit] = merged(layer->merge, row[unit], h[unit]);
    }
}

// A cell that is not kept holds two steps of state, in turn.
static Rows state_rows(const Run *run, const CellTrace *trace, float *state, size_t step) {
    if (!state || step == NOT_FOUND)
        return (Rows){run->zeros, 0};
    return (Rows){state + (trace->kept ? step : step % 2) * run->count * trace->lanes, trace->lanes};
}

// On the step's own signals; hand_on sees to the memory that it is handed.
static bool has_interventions(const Run *run, size_t cell, size_t step) {
    for (const Intervention *change = run->interventions; change < run->interventions + run->intervention_count;
         change++)
        if (change->cell == cell && !change->handed_on && covers(change->step, step))
            return true;
    return false;
}

static bool borrows_projection(const Run *run, size_t cell) {
    return run->base && run->model->cells[cell].layer == run->base_layer;
}

// The end of the panels from `column` on that are all changed, or all unchanged.
static size_t end_of_like_panels(const PackedWeights *weights, size_t column) {
    bool changed = weights->changed[column / PANEL];
    while (column < weights->kernel->columns && (weights->changed[column / PANEL] != 0) == changed)
        column += PANEL;
    return column;
}

// W·x + b for `rows` rows from step `first` on. A replay works out only the panels whose weights have changed.
static void project(Run *run, const Step *step, size_t first, Rows gates, size_t rows) {
    const PackedWeights *weights = step->weights;
    Rows in = sheet_rows(run_cell_input(run, step->cell), first), bias = repeated_row(weights->bias);
    bool borrows = borrows_projection(run, step->cell);
    for (size_t begin = 0, end; begin < weights->kernel->columns; begin = end) {
        end = borrows ? end_of_like_panels(weights, begin) : weights->kernel->columns;
        if (borrows && !weights->changed[begin / PANEL])
            continue;
        Packed part = packed_columns(weights->kernel, begin, end);
        step->kernel->multiply(&part, skip_columns(bias, begin), in, skip_columns(gates, begin), rows);
        for (size_t column = begin; column < end; column += PANEL)
            run->multiply_adds += rows * part.depth * MIN(PANEL, step->layer->units - column % step->lanes);
    }
    float *kept = run->traces[step->cell].projection;
    if (kept)
        memcpy(kept + first * run->count * gates.stride, gates.first, rows * gates.stride * sizeof(float));
}

// Adds U·h₋₁ to the projection, which a replay reads from where the base run left it. The first step adds nothing, and
// a GRU's candidate has its own recurrence later.
static void recur(Run *run, const Step *step, bool is_first) {
    const PackedWeights *weights = step->weights;
    size_t count = run->count, recurrent_end = is_first ? 0 : weights->recurrent.columns;
    bool borrows = borrows_projection(run, step->cell);
    for (size_t begin = 0, end; begin < weights->kernel->columns; begin = end) {
        end = borrows ? end_of_like_panels(weights, begin) : weights->kernel->columns;
        end = begin < recurrent_end ? MIN(end, recurrent_end) : end;
        Rows out = skip_columns(step->gates, begin), start = out;
        if (borrows && !weights->changed[begin / PANEL])
            start.first = run->base->traces[step->cell].projection + step->step * count * out.stride + begin;
        if (begin < recurrent_end) {
            Packed part = packed_columns(&weights->recurrent, begin, end);
            step->kernel->multiply(&part, start, step->h_before, out, count);
        } else {
            for (size_t input = 0; start.first != out.first && input < count; input++)
                memcpy(row_of(out, input), row_of(start, input), (end - begin) * sizeof(float));
        }
    }
    if (!is_first)
        run->multiply_adds += count * layer_gates(step->layer) * step->layer->units * step->layer->units;
}

// `done` counts steps in the order that the cell reads them.
static void run_cell(Run *run, size_t cell, size_t done) {
    static void (*const steppers[])(const Step *) = {
        [LAYER_LSTM] = step_lstm, [LAYER_GRU] = step_gru, [LAYER_RNN] = step_rnn};
    const Cell *place = &run->model->cells[cell];
    const Direction *direction = cell_direction(run->model, cell);
    const CellTrace *trace = &run->traces[cell];
    const Sheet *in = &run->sheets[place->layer];
    size_t steps = in->shape.steps, count = run->count, step_size = count * trace->gate_stride;
    size_t start = run->continues ? WINDOW_STEPS - 1 : NOT_FOUND;
    bool backwards = direction->reads_backwards;
    Step step = {run,
                 run->engine->kernel,
                 cell_layer(run->model, cell),
                 engine_weights(run->engine, place->layer, place->direction),
                 .cell = cell,
                 .lanes = trace->lanes};
    while (done < steps) {
        size_t chunk = MIN(chunk_steps(count), steps - done), lowest = backwards ? steps - done - chunk : done;
        Rows gates = {trace->gates + (trace->kept ? lowest * step_size : 0), trace->gate_stride};
        project(run, &step, lowest, gates, chunk * count);
        for (size_t end = done + chunk; done < end; done++) {
            step.step = backwards ? steps - 1 - done : done;
            size_t before = done == 0 ? start : backwards ? step.step + 1 : step.step - 1;
            step.gates = (Rows){gates.first + (step.step - lowest) * step_size, gates.stride};
            step.c = state_rows(run, trace, trace->c, step.step);
            step.h = state_rows(run, trace, trace->h, step.step);
            step.c_before = state_rows(run, trace, trace->c, before);
            step.h_before = state_rows(run, trace, trace->h, before);
            step.intervenes = run->intervention_count && has_interventions(run, cell, step.step);
            if (done > 0 && run->intervention_count)
                hand_on(&step, before);
            recur(run, &step, before == NOT_FOUND);
            steppers[step.layer->kind](&step);
            for (size_t input = 0; in->mask && input < count; input++)
                if (sheet_masked(in, step.step, input))
                    keep_state(&step, input);
            emit(&step, in, &run->sheets[place->layer + 1], direction->writes_backwards ? steps - 1 - done : done);
        }
    }
}

size_t forward_recurrent(Run *run, size_t layer, size_t first) {
    size_t cell = 0;
    while (run->model->cells[cell].layer != layer)
        cell++;
    const Layer *recurrent = &run->model->layers[layer];
    const CellTrace *trace = &run->traces[cell];
    if ((!trace->kept && !run->base) || runs_against_time(recurrent))
        first = 0;
    for (Signal state = layer_memory(recurrent); run->base && first > 0 && state <= SIGNAL_H; state++)
        memcpy(state_rows(run, trace, state == SIGNAL_C ? trace->c : trace->h, first - 1).first,
               run_signal(run->base, cell, state, first - 1, 0), run->count * trace->lanes * sizeof(float));
    for (size_t d = 0; d < recurrent->direction_count; d++)
        run_cell(run, cell + d, first);
    return first;
}
