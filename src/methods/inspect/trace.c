#include "rnnscope/methods/trace.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/data/corpus.h"

#include <math.h>
#include <string.h>

size_t layer_quantities(const Layer *layer, Quantity list[MAX_QUANTITIES]) {
    size_t count = 0;
    if (layer->kind == LAYER_LSTM)
        list[count++] = (Quantity){SIGNAL_F}; // first, as in the equation
    for (Signal signal = 0; signal < SIGNALS; signal++)
        if (layer_has_signal(layer, signal) && signal != SIGNAL_F)
            list[count++] = (Quantity){signal};
    for (Signal signal = SIGNAL_C; signal < SIGNALS; signal++)
        if (layer_has_signal(layer, signal))
            list[count++] = (Quantity){signal, true};
    return count;
}

Phrase quantity_name(Quantity quantity) {
    return phrase("%s%s", quantity.change ? "d" : "", signal_info(quantity.signal)->name);
}

Phrase quantity_symbol(Quantity quantity) {
    return phrase("%s%s", quantity.change ? "Δ" : "", signal_info(quantity.signal)->name);
}

bool quantity_named(const Layer *layer, const char *name, Quantity *quantity, Error *error) {
    Quantity list[MAX_QUANTITIES];
    size_t count = layer_quantities(layer, list);
    Phrase names = {{0}};
    for (size_t k = 0; k < count; k++) {
        *quantity = list[k];
        if (string_equal(name, quantity_name(list[k]).text) || string_equal(name, quantity_symbol(list[k]).text))
            return true;
        names = phrase("%s%s%s", names.text, k ? ", " : "", quantity_name(list[k]).text);
    }
    return FAIL_USAGE(error, "%s has no signal '%s'; it has %s", layer->name, name, names.text);
}

static bool first_non_finite(const Run *run, Place *place) {
    for (size_t rnn = 0; rnn < run->model->rnn_count; rnn++) {
        const Layer *layer = rnn_layer(run->model, rnn);
        size_t steps = run_rnn_steps(run, rnn);
        for (size_t done = 0; done < steps; done++) {
            size_t step = rnn_direction(run->model, rnn)->reads_backwards ? steps - 1 - done : done;
            const float *memory = run_signal(run, rnn, layer_memory(layer), step, 0);
            const float *h = run_signal(run, rnn, SIGNAL_H, step, 0);
            for (size_t unit = 0; unit < layer->units; unit++) {
                if (!isfinite(memory[unit]) || !isfinite(h[unit])) {
                    *place = (Place){rnn, step, unit};
                    return true;
                }
            }
        }
    }
    return false;
}

static void mark_block(void *context, Run *run, size_t first, UNUSED size_t worker) {
    for (size_t input = 0; input < run->count; input++)
        ((bool *)context)[first + input] = !run_is_finite(run, input);
}

size_t count_not_finite(const Engine *engine, Inputs inputs, Workers workers, size_t *first, size_t *tried) {
    bool *marks = NEW(bool, inputs.count);
    BatchPass pass = {engine, inputs, KEEP_OUTPUTS, mark_block, marks, .stops_at_once = true};
    *tried = 0;
    batch_pass_run(&pass, workers, tried, &(Error){0});
    size_t count = 0;
    for (size_t k = *tried; k-- > 0;) {
        count += marks[k];
        *first = marks[k] ? k : *first;
    }
    free(marks);
    return count;
}

static void refresh(Trace *trace) {
    static _Atomic size_t versions;
    trace->version = ++versions;
    run_readout(trace->run, 0, trace->readout);
    trace->overflows = first_non_finite(trace->run, &trace->overflow);
    memset(trace->scales, 0, trace->model->rnn_count * 2 * SIGNALS * sizeof(float));
}

Trace *trace_new(const Engine *engine, const float *state, const float *x, size_t steps, Range real, Error *error) {
    Run *run = run_new(engine, 1, steps, KEEP_ALL, error);
    if (!run)
        return NULL;
    const Model *model = run->model;
    Trace *trace = NEW(Trace, 1);
    *trace = (Trace){model,
                     run,
                     steps,
                     model->features,
                     duplicate(x, steps * model->features, sizeof(float)),
                     .real = {real.begin, MIN(real.end, steps)},
                     .readout_steps = run_readout_steps(run),
                     .width = model_output_width(model)};
    trace->readout = NEW(float, trace->readout_steps * trace->width);
    trace->scales = NEW(float, model->rnn_count * 2 * SIGNALS);
    run_set_input(run, 0, x);
    trace->state = state ? duplicate(state, model_state_size(model), sizeof(float)) : NULL;
    run_set_state(run, 0, state);
    run_forward(run);
    while (trace->real.begin < trace->real.end &&
           trace_masked(trace, 0, step_scaled(trace->real.begin, steps, trace_rnn_steps(trace, 0))))
        trace->real.begin++;
    while (trace->real.begin < trace->real.end &&
           trace_masked(trace, 0, step_scaled(trace->real.end - 1, steps, trace_rnn_steps(trace, 0))))
        trace->real.end--;
    if (trace->real.begin >= trace->real.end)
        trace->real = (Range){0, steps}; // all padding: there is nothing else to look at
    refresh(trace);
    return trace;
}

Trace *trace_of_input(const Engine *engine, const Dataset *data, size_t position, Error *error) {
    float *x = allocate_checked(data->steps, data->features * sizeof(float), error);
    if (!x)
        return NULL;
    dataset_read(data, position, x);
    float *state = carried_state(data, position, engine);
    Trace *trace = trace_new(engine, state, x, data->steps, dataset_real_steps(data, position), error);
    free(state);
    free(x);
    return trace;
}

void trace_free(Trace *trace) {
    if (!trace)
        return;
    run_free(trace->run);
    free(trace->x);
    free(trace->state);
    free(trace->readout);
    free(trace->pokes);
    free(trace->scales);
    free(trace);
}

static bool same_poke(const Intervention *a, const Intervention *b) {
    return a->rnn == b->rnn && a->signal == b->signal && a->step == b->step && a->unit == b->unit &&
           a->value == b->value && a->change == b->change && a->values == b->values && a->attention == b->attention;
}

// `first` has, for each layer, the first step that can differ.
static void lower_to(size_t *first, const Model *model, const Intervention *pokes, size_t from, size_t count) {
    for (size_t k = from; k < count; k++) {
        const Intervention *poke = &pokes[k];
        bool attention = poke->change == CHANGE_ATTENTION;
        size_t layer = attention ? model->attentions[poke->attention].layer : model->rnns[poke->rnn].layer;
        first[layer] = MIN(first[layer], attention || poke->step == EVERY ? 0 : poke->step);
    }
}

void trace_poke(Trace *trace, const Intervention *pokes, size_t count) {
    const Model *model = trace->model;
    size_t same = 0;
    while (same < MIN(count, trace->poke_count) && same_poke(&pokes[same], &trace->pokes[same]))
        same++;
    if (same == count && same == trace->poke_count)
        return;
    size_t *first = NEW(size_t, model->layer_count);
    for (size_t layer = 0; layer < model->layer_count; layer++)
        first[layer] = NOT_FOUND;
    lower_to(first, model, trace->pokes, same, trace->poke_count);
    lower_to(first, model, pokes, same, count);
    Intervention *copy = duplicate(pokes, count, sizeof *pokes);
    free(trace->pokes);
    trace->run->interventions = trace->pokes = copy;
    trace->run->intervention_count = trace->poke_count = count;
    // Each of them, since one may lie on a branch that the others do not feed.
    for (size_t layer = 0; layer < model->layer_count; layer++)
        if (first[layer] != NOT_FOUND)
            run_resume(trace->run, layer, first[layer]);
    free(first);
    refresh(trace);
}

size_t step_scaled(size_t step, size_t from, size_t to) {
    return from == to ? step : MAX((step + 1) * to / from, 1) - 1;
}

Range trace_rnn_real(const Trace *trace, size_t rnn) {
    return run_rnn_real(trace->run, rnn, trace->real);
}

bool trace_masked(const Trace *trace, size_t rnn, size_t step) {
    return activations_masked(run_rnn_input(trace->run, rnn), step, 0);
}

float trace_value(const Trace *trace, Quantity quantity, Place place) {
    float value = run_signal(trace->run, place.rnn, quantity.signal, place.step, 0)[place.unit];
    return quantity.change
               ? value - run_signal_before(trace->run, place.rnn, quantity.signal, place.step, 0)[place.unit]
               : value;
}

void trace_values(const Trace *trace, size_t rnn, Quantity quantity, size_t step, float *values) {
    size_t units = rnn_layer(trace->model, rnn)->units;
    memcpy(values, run_signal(trace->run, rnn, quantity.signal, step, 0), units * sizeof(float));
    const float *before = run_signal_before(trace->run, rnn, quantity.signal, step, 0);
    for (size_t unit = 0; quantity.change && unit < units; unit++)
        values[unit] -= before[unit];
}

bool rnn_is_decoder(const Model *model, size_t rnn) {
    return rnn_axis(model, rnn) != 0 && rnn_axis(model, rnn) == value_axis(model, model->layer_count);
}

size_t rnn_place_in_order(const Model *model, size_t rnn) {
    size_t place = 0;
    for (size_t other = 0; other < model->rnn_count; other++)
        place += rnn_is_decoder(model, other) == rnn_is_decoder(model, rnn) ? other < rnn : rnn_is_decoder(model, rnn);
    return place;
}

size_t rnn_in_order(const Model *model, size_t place) {
    size_t rnn = 0;
    while (rnn_place_in_order(model, rnn) != place)
        rnn++;
    return rnn;
}

size_t model_answering_rnn(const Model *model) {
    for (size_t rnn = model->rnn_count; rnn-- > 0;)
        if (rnn_is_decoder(model, rnn))
            return model_rnn_at(model, model->rnns[rnn].layer, 0);
    return model_default_rnn(model);
}

const float *trace_readout(const Trace *trace, size_t rnn, size_t step) {
    // A decoder that meets its encoder only in attention is not the default layer, so has no read-out of its own.
    if (!trace->model->is_chain && rnn_is_decoder(trace->model, rnn)) {
        const Activations *output = run_output_activations(trace->run);
        return activations_row(output, step_scaled(step, trace_rnn_steps(trace, rnn), output->shape.steps), 0);
    }
    return trace->readout + step_scaled(step, trace_rnn_steps(trace, rnn), trace->readout_steps) * trace->width;
}

float round_scale(float value) {
    static const double marks[] = {1, 1.5, 2, 3, 4, 5, 6, 8};
    if (!(value > 1e-30F && value < 1e37F))
        return value >= 1e37F ? 1e37F : 1;
    double power = pow(10, floor(log10((double)value)));
    for (size_t k = 0; k < COUNT_OF(marks); k++)
        if ((float)(marks[k] * power) >= value)
            return (float)(marks[k] * power);
    return (float)(10 * power);
}

// The size that 98% of the values stay within, so that a few outliers do not dim the rest.
static float usual_size(const Trace *trace, size_t rnn, Quantity quantity) {
    enum { SAMPLES = 4096, FEW = 256, ONE_IN = 50, KEPT = SAMPLES / ONE_IN + 1 };
    Range real = trace_rnn_real(trace, rnn);
    size_t units = rnn_layer(trace->model, rnn)->units, total = (real.end - real.begin) * units, count = 0;
    size_t stride = divide_up(total, SAMPLES) | 1U;
    float largest[KEPT + 1] = {0}; // in order; a sort of them all would be most of a key's work
    for (size_t k = 0; k < total; k += stride) {
        float size = fabsf(trace_value(trace, quantity, (Place){rnn, real.begin + k / units, k % units}));
        if (!isfinite(size))
            continue;
        size_t place = KEPT;
        for (; place > 0 && size > largest[place - 1]; place--)
            largest[place] = largest[place - 1];
        largest[place] = size;
        count++;
    }
    return largest[count < FEW ? 0 : count / ONE_IN];
}

float trace_scale(Trace *trace, size_t rnn, Quantity quantity) {
    float *scale = &trace->scales[(rnn * SIGNALS + quantity.signal) * 2 + quantity.change];
    if (*scale == 0)
        *scale = quantity_is_gate(quantity) ? 1 : round_scale(usual_size(trace, rnn, quantity));
    return *scale;
}

Phrase overflow_text(const Trace *trace) {
    Place at = trace->overflow;
    return phrase("first not finite: %.20s, step %zu, unit %zu", trace->model->rnns[at.rnn].name, at.step, at.unit);
}

bool trace_is_poked(const Trace *trace, Signal signal, Place place) {
    for (const Intervention *poke = trace->pokes; poke && poke < trace->pokes + trace->poke_count; poke++)
        if (poke->rnn == place.rnn && poke->step == place.step && poke->signal == signal &&
            (poke->unit == place.unit || poke->unit == EVERY))
            return true;
    return false;
}
