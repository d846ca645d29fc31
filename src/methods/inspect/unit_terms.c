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

// Memory after = kept × before + written.
typedef struct {
    float before, kept, written;
} Update;

static Update update_of(const Trace *trace, Place place) {
    const Layer *layer = rnn_layer(trace->model, place.rnn);
    bool lstm = layer->kind == LAYER_LSTM;
    float kept = trace_value(trace, (Quantity){lstm ? SIGNAL_F : SIGNAL_Z}, place);
    float candidate = trace_value(trace, (Quantity){lstm ? SIGNAL_G : SIGNAL_N}, place);
    return (Update){run_signal_before(trace->run, place.rnn, layer_memory(layer), place.step, 0)[place.unit], kept,
                    candidate * (lstm ? trace_value(trace, (Quantity){SIGNAL_I}, place) : 1 - kept)};
}

Signal unit_deciding_gate(const Trace *trace, Place place) {
    LayerKind kind = rnn_layer(trace->model, place.rnn)->kind;
    if (kind == LAYER_RNN)
        return SIGNAL_H;
    Update update = update_of(trace, place);
    if (fabsf((1 - update.kept) * update.before) > fabsf(update.written))
        return kind == LAYER_LSTM ? SIGNAL_F : SIGNAL_Z;
    return kind == LAYER_LSTM ? SIGNAL_G : SIGNAL_N;
}

static void describe_gated(Update update, Text *sentence) {
    if (fabsf(update.before) < 0.005F)
        text_add(sentence, "It had nothing to remember");
    else if (update.kept >= 0.5F)
        text_add(sentence, "It kept %.0f%% of its memory", 100 * update.kept);
    else
        text_add(sentence, "It dropped %.0f%% of its memory", 100 * (1 - update.kept));
    float size = fabsf(update.written);
    if (size < 0.02F)
        text_add(sentence, " and stored almost nothing.");
    else
        text_add(sentence, " and stored a %s%s value.",
                 size < 0.2F   ? "small "
                 : size > 0.7F ? "large "
                               : "",
                 update.written > 0 ? "positive" : "negative");
}

void unit_describe(const Trace *trace, Place place, Text *sentence) {
    const Layer *layer = rnn_layer(trace->model, place.rnn);
    float memory = trace_value(trace, (Quantity){layer_memory(layer)}, place);
    if (trace_masked(trace, place.rnn, place.step)) {
        text_add(sentence, "This step is masked, so the unit stays as it was.");
    } else if (!isfinite(memory)) {
        text_add(sentence, "Its state has overflowed and is no longer a number.");
    } else if (layer->kind == LAYER_RNN) {
        text_add(sentence, "It has no gates: each step writes over it. It moved by %.3g.",
                 trace_value(trace, (Quantity){SIGNAL_H, true}, place));
    } else {
        describe_gated(update_of(trace, place), sentence);
        if (layer->kind == LAYER_LSTM && fabsf(memory) > 0.2F &&
            trace_value(trace, (Quantity){SIGNAL_O}, place) < 0.15F)
            text_add(sentence, " The output gate hides it.");
    }
}
