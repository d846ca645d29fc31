// Accounts for what one unit did at one step.
#include "rnnscope/base/memory.h"
#include "rnnscope/methods/units.h"

#include <math.h>

static void insert_if_large(GateTerm term, GateTerm *terms, size_t *count, size_t most) {
    if (!(fabsf(term.amount) > 0) || (*count == most && fabsf(term.amount) <= fabsf(terms[most - 1].amount)))
        return;
    size_t at = *count < most ? (*count)++ : most - 1;
    for (; at > 0 && fabsf(terms[at - 1].amount) < fabsf(term.amount); at--)
        terms[at] = terms[at - 1];
    terms[at] = term;
}

size_t unit_gate_terms(const Trace *trace, Place place, Signal gate, GateTerm *terms, size_t most) {
    const Layer *layer = rnn_layer(trace->model, place.rnn);
    const Tensor *weights = rnn_direction(trace->model, place.rnn)->weights;
    const Tensor *kernel = &weights[WEIGHT_KERNEL], *recurrent = &weights[WEIGHT_RECURRENT];
    size_t column = (size_t)MAX(signal_info(gate)->slot, 0) * layer->units + place.unit, count = 0;
    if (trace_masked(trace, place.rnn, place.step))
        return 0;
    const float *x = activations_row(run_rnn_input(trace->run, place.rnn), place.step, 0);
    for (size_t k = 0; k < kernel->rows; k++)
        insert_if_large((GateTerm){false, k, x[k] * kernel->values[k * kernel->columns + column]}, terms, &count, most);
    const float *h = run_signal_before(trace->run, place.rnn, SIGNAL_H, place.step, 0);
    const float *reset = gate == SIGNAL_N ? run_signal(trace->run, place.rnn, SIGNAL_R, place.step, 0) : NULL;
    for (size_t k = 0; k < recurrent->rows; k++) {
        float share = reset ? reset[layer->reset_after ? place.unit : k] : 1;
        insert_if_large((GateTerm){true, k, share * h[k] * recurrent->values[k * recurrent->columns + column]}, terms,
                        &count, most);
    }
    return count;
}

// One column of a matrix times a vector.
static float column_product(const Tensor *matrix, size_t column, const float *vector) {
    double sum = 0;
    for (size_t k = 0; k < matrix->rows; k++)
        sum += (double)vector[k] * matrix->values[k * matrix->columns + column];
    return (float)sum;
}

static float signal_at(const Trace *trace, Signal signal, Place place) {
    return trace_value(trace, (Quantity){signal}, place);
}

UnitFlow unit_flow(const Trace *trace, Place place) {
    const Layer *layer = rnn_layer(trace->model, place.rnn);
    const Tensor *weights = rnn_direction(trace->model, place.rnn)->weights;
    const float *h = run_signal_before(trace->run, place.rnn, SIGNAL_H, place.step, 0);
    UnitFlow flow = {run_signal_before(trace->run, place.rnn, layer_memory(layer), place.step, 0)[place.unit]};
    if (layer->kind == LAYER_LSTM) {
        flow.kept = signal_at(trace, SIGNAL_F, place) * flow.before;
        flow.written = signal_at(trace, SIGNAL_I, place) * signal_at(trace, SIGNAL_G, place);
        flow.squashed = (float)activation_value(layer->activation, signal_at(trace, SIGNAL_C, place));
    } else if (layer->kind == LAYER_GRU) {
        float z = signal_at(trace, SIGNAL_Z, place);
        flow.kept = z * flow.before;
        flow.written = (1 - z) * signal_at(trace, SIGNAL_N, place);
        size_t column = (size_t)signal_info(SIGNAL_N)->slot * layer->units + place.unit;
        if (layer->reset_after)
            flow.recurrent = column_product(&weights[WEIGHT_RECURRENT], column, h) +
                             weights[WEIGHT_CANDIDATE_BIAS].values[place.unit];
        flow.passed = signal_at(trace, SIGNAL_R, place) * (layer->reset_after ? flow.recurrent : flow.before);
    } else if (!trace_masked(trace, place.rnn, place.step)) {
        const float *x = activations_row(run_rnn_input(trace->run, place.rnn), place.step, 0);
        flow.recurrent = column_product(&weights[WEIGHT_RECURRENT], place.unit, h);
        flow.written = column_product(&weights[WEIGHT_KERNEL], place.unit, x) + weights[WEIGHT_BIAS].values[place.unit];
    }
    return flow;
}

Signal unit_deciding_gate(const Trace *trace, Place place) {
    LayerKind kind = rnn_layer(trace->model, place.rnn)->kind;
    if (kind == LAYER_RNN)
        return SIGNAL_H;
    UnitFlow flow = unit_flow(trace, place);
    if (fabsf(flow.before - flow.kept) > fabsf(flow.written))
        return kind == LAYER_LSTM ? SIGNAL_F : SIGNAL_Z;
    return kind == LAYER_LSTM ? SIGNAL_G : SIGNAL_N;
}

// With a true minus sign.
static Phrase amount(float value) {
    return phrase(fabsf(value) < 1000 ? "%s%.2f" : "%s%.3g", value <= -0.005F ? "−" : "", fabsf(value));
}

static void describe_gated(UnitFlow flow, float share, Text *sentence) {
    if (fabsf(flow.before) < 0.005F)
        text_add(sentence, "It had nothing to remember");
    else if (share >= 0.5F)
        text_add(sentence, "It kept %.0f%% of its memory", 100 * share);
    else
        text_add(sentence, "It dropped %.0f%% of its memory", 100 * (1 - share));
    text_add(sentence, " and added %s", amount(flow.written).text);
}

void unit_describe(const Trace *trace, Place place, Text *sentence) {
    const Layer *layer = rnn_layer(trace->model, place.rnn);
    bool lstm = layer->kind == LAYER_LSTM;
    float memory = signal_at(trace, layer_memory(layer), place);
    UnitFlow flow = unit_flow(trace, place);
    if (trace_is_poked(trace, layer_memory(layer), place)) {
        text_add(sentence, "A poke set its memory to %s, whatever came in.", amount(memory).text);
    } else if (trace_masked(trace, place.rnn, place.step)) {
        text_add(sentence, "This step is masked, so its memory stays as it was.");
    } else if (!isfinite(memory)) {
        text_add(sentence, "Its state has overflowed and is no longer a number.");
    } else if (layer->kind == LAYER_RNN) {
        text_add(sentence, "Its memory %s was overwritten with %s.", amount(flow.before).text, amount(memory).text);
    } else {
        describe_gated(flow, signal_at(trace, lstm ? SIGNAL_F : SIGNAL_Z, place), sentence);
        bool hidden = lstm && fabsf(memory) > 0.2F && fabsf(signal_at(trace, SIGNAL_O, place)) < 0.15F &&
                      !trace_is_poked(trace, SIGNAL_H, place);
        text_add(sentence, hidden ? "; the output gate hides it." : ".");
    }
}
