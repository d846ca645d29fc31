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
    for (size_t cell = 0; cell < run->model->cell_count; cell++) {
        const Layer *layer = cell_layer(run->model, cell);
        size_t steps = run_cell_steps(run, cell);
        for (size_t done = 0; done < steps; done++) {
            size_t step = cell_direction(run->model, cell)->reads_backwards ? steps - 1 - done : done;
            const float *memory = run_signal(run, cell, layer_memory(layer), step, 0);
            const float *h = run_signal(run, cell, SIGNAL_H, step, 0);
            for (size_t unit = 0; unit < layer->units; unit++) {
                if (!isfinite(memory[unit]) || !isfinite(h[unit])) {
                    *place = (Place){cell, step, unit};
                    return true;
                }
            }
        }
    }
    return false;
}

static void refresh(Probe *probe) {
    static _Atomic size_t versions;
    probe->version = ++versions;
    run_readout(probe->run, 0, probe->readout);
    probe->overflows = first_non_finite(probe->run, &probe->overflow);
    memset(probe->scales, 0, probe->model->cell_count * 2 * SIGNALS * sizeof(float));
}

Probe *probe_new(const Engine *engine, const float *x, size_t steps, Range real, Error *error) {
    Run *run = run_new(engine, 1, steps, KEEP_ALL, error);
    if (!run)
        return NULL;
    const Model *model = run->model;
    Probe *probe = NEW(Probe, 1);
    *probe = (Probe){model,
                     run,
                     steps,
                     model->features,
                     duplicate(x, steps * model->features, sizeof(float)),
                     .real = {real.begin, MIN(real.end, steps)},
                     .readout_steps = run_readout_steps(run),
                     .width = model_output_width(model)};
    probe->readout = NEW(float, probe->readout_steps * probe->width);
    probe->scales = NEW(float, model->cell_count * 2 * SIGNALS);
    run_set_input(run, 0, x);
    run_forward(run);
    while (probe->real.begin < probe->real.end &&
           probe_masked(probe, 0, step_scaled(probe->real.begin, steps, probe_cell_steps(probe, 0))))
        probe->real.begin++;
    while (probe->real.begin < probe->real.end &&
           probe_masked(probe, 0, step_scaled(probe->real.end - 1, steps, probe_cell_steps(probe, 0))))
        probe->real.end--;
    if (probe->real.begin >= probe->real.end)
        probe->real = (Range){0, steps}; // all padding: there is nothing else to look at
    refresh(probe);
    return probe;
}

Probe *probe_of_input(const Engine *engine, const Dataset *data, size_t position, Error *error) {
    float *x = allocate_checked(data->steps, data->features * sizeof(float), error);
    if (!x)
        return NULL;
    dataset_read(data, position, x);
    Probe *probe = probe_new(engine, x, data->steps, corpus_real_steps(data, position), error);
    free(x);
    return probe;
}

void probe_free(Probe *probe) {
    if (!probe)
        return;
    run_free(probe->run);
    free(probe->x);
    free(probe->readout);
    free(probe->pokes);
    free(probe->scales);
    free(probe);
}

static bool same_poke(const Intervention *a, const Intervention *b) {
    return a->cell == b->cell && a->signal == b->signal && a->step == b->step && a->unit == b->unit &&
           a->value == b->value && a->change == b->change && a->values == b->values;
}

static void lower_to(Place *first, const Intervention *pokes, size_t from, size_t count) {
    for (size_t k = from; k < count; k++) {
        first->cell = MIN(first->cell, pokes[k].cell);
        first->step = MIN(first->step, pokes[k].step == EVERY ? 0 : pokes[k].step);
    }
}

void probe_poke(Probe *probe, const Intervention *pokes, size_t count) {
    size_t same = 0;
    while (same < MIN(count, probe->poke_count) && same_poke(&pokes[same], &probe->pokes[same]))
        same++;
    Place first = {NOT_FOUND, NOT_FOUND};
    lower_to(&first, probe->pokes, same, probe->poke_count);
    lower_to(&first, pokes, same, count);
    if (first.cell == NOT_FOUND)
        return;
    Intervention *copy = duplicate(pokes, count, sizeof *pokes);
    free(probe->pokes);
    probe->run->interventions = probe->pokes = copy;
    probe->run->intervention_count = probe->poke_count = count;
    run_resume(probe->run, probe->model->cells[first.cell].layer, first.step);
    refresh(probe);
}

size_t step_scaled(size_t step, size_t from, size_t to) {
    return from == to ? step : MAX((step + 1) * to / from, 1) - 1;
}

Range probe_cell_real(const Probe *probe, size_t cell) {
    return run_cell_real(probe->run, cell, probe->real);
}

bool probe_masked(const Probe *probe, size_t cell, size_t step) {
    return sheet_masked(run_cell_input(probe->run, cell), step, 0);
}

float probe_value(const Probe *probe, Quantity quantity, Place place) {
    float value = run_signal(probe->run, place.cell, quantity.signal, place.step, 0)[place.unit];
    return quantity.change
               ? value - run_signal_before(probe->run, place.cell, quantity.signal, place.step, 0)[place.unit]
               : value;
}

void probe_values(const Probe *probe, size_t cell, Quantity quantity, size_t step, float *values) {
    size_t units = cell_layer(probe->model, cell)->units;
    memcpy(values, run_signal(probe->run, cell, quantity.signal, step, 0), units * sizeof(float));
    const float *before = run_signal_before(probe->run, cell, quantity.signal, step, 0);
    for (size_t unit = 0; quantity.change && unit < units; unit++)
        values[unit] -= before[unit];
}

const float *probe_readout(const Probe *probe, size_t cell, size_t step) {
    return probe->readout + step_scaled(step, probe_cell_steps(probe, cell), probe->readout_steps) * probe->width;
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
static float usual_size(const Probe *probe, size_t cell, Quantity quantity) {
    enum { SAMPLES = 4096, FEW = 256 };
    Range real = probe_cell_real(probe, cell);
    size_t units = cell_layer(probe->model, cell)->units, total = (real.end - real.begin) * units, count = 0;
    size_t stride = divide_up(total, SAMPLES) | 1U;
    double *sizes = NEW(double, SAMPLES);
    size_t *order = NEW(size_t, SAMPLES);
    for (size_t k = 0; k < total; k += stride) {
        float size = fabsf(probe_value(probe, quantity, (Place){cell, real.begin + k / units, k % units}));
        if (isfinite(size))
            sizes[count++] = size;
    }
    order_descending(sizes, count, order);
    float size = (float)sizes[order[count < FEW ? 0 : count / 50]];
    free(sizes);
    free(order);
    return size;
}

float probe_scale(Probe *probe, size_t cell, Quantity quantity) {
    float *scale = &probe->scales[(cell * SIGNALS + quantity.signal) * 2 + quantity.change];
    if (*scale == 0)
        *scale = quantity_is_gate(quantity) ? 1 : round_scale(usual_size(probe, cell, quantity));
    return *scale;
}

Phrase overflow_text(const Probe *probe) {
    Place at = probe->overflow;
    return phrase("first not finite: %.20s, step %zu, unit %zu", probe->model->cells[at.cell].name, at.step, at.unit);
}

bool probe_is_poked(const Probe *probe, Signal signal, Place place) {
    for (const Intervention *poke = probe->pokes; poke && poke < probe->pokes + probe->poke_count; poke++)
        if (poke->cell == place.cell && poke->step == place.step && poke->signal == signal &&
            (poke->unit == place.unit || poke->unit == EVERY))
            return true;
    return false;
}
