// The known mistakes: how each shows in the weights or settings, and how it is undone. The other model is the one
// changed, except that a mask comes off both.
#include "methods/diff/tensors.h"
#include "rnnscope/base/memory.h"

#include <string.h>

#define WHOLE_LAYER ((1U << WEIGHT_KINDS) - 1)

typedef struct {
    Model *models[2];
    const Matching *matching;
    unsigned kinds;
    Causes causes;
    // The pair in hand.
    size_t pair, gates, units;
    Layer *layers[2];
    Tensor *weights[2];
} Undoing;

static void take_pair(Undoing *undoing, size_t index) {
    const LayerPair *pair = &undoing->matching->pairs[index];
    undoing->pair = index;
    for (size_t side = 0; side < 2; side++) {
        undoing->layers[side] = &undoing->models[side]->layers[pair->layer[side]];
        undoing->weights[side] = paired_weights(undoing->models[side], pair, side);
    }
    undoing->gates = layer_gates(undoing->layers[0]);
    undoing->units = undoing->layers[0]->units;
}

// Notes it for the pair in hand, and says whether it is to be undone.
static bool suspect(Undoing *undoing, CauseKind kind, size_t side, const char *detail, unsigned parts) {
    Causes *causes = &undoing->causes;
    if (!(undoing->kinds >> kind & 1U))
        return false;
    size_t k = 0;
    while (k < causes->count && !(causes->items[k].kind == kind && causes->items[k].side == side &&
                                  string_equal(causes->items[k].detail.text, detail)))
        k++;
    if (k == causes->count)
        APPEND(causes->items, causes->count,
               (Cause){kind, side, phrase("%s", detail), NEW(unsigned, undoing->matching->count + 1)});
    causes->items[k].parts[undoing->pair] |= parts;
    return true;
}

static void undo_mask(Undoing *undoing) {
    float values[2] = {model_mask_value(undoing->models[0]), model_mask_value(undoing->models[1])};
    size_t masking = isnan(values[0]) ? 1U : 0U;
    if (values[0] == values[1] || isnan(values[masking]) ||
        !suspect(undoing, CAUSE_MASK, 1 - masking, phrase("%g", values[masking]).text, 0))
        return;
    for (size_t side = 0; side < 2; side++) {
        for (size_t l = 0; l < undoing->models[side]->layer_count; l++) {
            Layer *layer = &undoing->models[side]->layers[l];
            layer->kind = layer->kind == LAYER_MASKING ? LAYER_IDENTITY : layer->kind;
            layer->mask_zero = false;
        }
    }
}

// A transposed matrix that keeps its shape was reshaped instead, one way or the other, or has square gates.
typedef enum { AS_IT_IS, RESHAPED, RESHAPED_BACK, GATES_TRANSPOSED, LAYOUTS } Layout;

static float in_layout(const Tensor *tensor, Layout layout, size_t row, size_t column) {
    size_t rows = tensor->rows, columns = tensor->columns, at = row * columns + column;
    return tensor->values[layout == RESHAPED           ? column * rows + row
                          : layout == RESHAPED_BACK    ? at % rows * columns + at / rows
                          : layout == GATES_TRANSPOSED ? column % rows * columns + column / rows * rows + row
                                                       : at];
}

typedef struct {
    Layout layout;
    size_t source[MOST_GATES]; // where the other has each gate of the model
    double distance;           // squared
} Arrangement;

// A bias may be doubled as well as moved.
static double gate_distance(const Undoing *undoing, WeightKind kind, Layout layout, size_t gate, size_t source) {
    const Tensor *a = &undoing->weights[0][kind], *b = &undoing->weights[1][kind];
    double same = 0, doubled = 0, halved = 0;
    for (size_t row = 0; row < a->rows; row++) {
        for (size_t unit = 0; unit < undoing->units; unit++) {
            double x = a->values[row * a->columns + gate * undoing->units + unit];
            double y = in_layout(b, layout, row, source * undoing->units + unit);
            same += (x - y) * (x - y);
            doubled += (2 * x - y) * (2 * x - y);
            halved += (x - 2 * y) * (x - 2 * y);
        }
    }
    return kind == WEIGHT_BIAS ? MIN(same, MIN(doubled, halved)) : same;
}

// Takes an arrangement in this layout if it is much nearer than the best so far, so that the plainer one wins a tie.
static void try_layout(const Undoing *undoing, WeightKind kind, Layout layout, Arrangement *best) {
    size_t gates = undoing->gates, orders = 1;
    double distances[MOST_GATES][MOST_GATES], to_beat = best->distance / 4;
    for (size_t gate = 0; gate < gates; gate++, orders *= gates)
        for (size_t source = 0; source < gates; source++)
            distances[gate][source] = gate_distance(undoing, kind, layout, gate, source);
    for (size_t order = 0; order < orders; order++) {
        Arrangement tried = {layout};
        unsigned used = 0;
        for (size_t gate = gates, rest = order; gate-- > 0; rest /= gates) {
            tried.source[gate] = rest % gates;
            tried.distance += distances[gate][rest % gates];
            used |= 1U << rest % gates;
        }
        if (used + 1 == 1U << gates && tried.distance < to_beat) {
            *best = tried;
            to_beat = tried.distance;
        }
    }
}

// The model's gates, in the order in which the other holds them.
static Phrase gate_order(const Undoing *undoing, const size_t *source) {
    Signal first = undoing->layers[0]->kind == LAYER_LSTM ? SIGNAL_I : SIGNAL_Z;
    Phrase order = {""};
    for (size_t place = 0; place < undoing->gates; place++)
        for (size_t gate = 0; gate < undoing->gates; gate++)
            if (source[gate] == place)
                order = phrase("%s%s%s", order.text, place ? " " : "", signal_info((Signal)(first + gate))->name);
    return phrase("%s, in the place of %s", order.text, first == SIGNAL_I ? "i f g o" : "z r n");
}

static void undo_arrangement(Undoing *undoing, WeightKind kind) {
    static const Arrangement plain = {AS_IT_IS, {0, 1, 2, 3}};
    Tensor *tensor = &undoing->weights[1][kind];
    if (!tensor->values)
        return;
    Arrangement best = plain;
    for (size_t gate = 0; gate < undoing->gates; gate++)
        best.distance += gate_distance(undoing, kind, AS_IT_IS, gate, gate);
    for (Layout layout = 0; layout < LAYOUTS && best.distance > 0; layout++)
        if (layout == AS_IT_IS || (tensor->rows > 1 && (layout != GATES_TRANSPOSED || tensor->rows == undoing->units)))
            try_layout(undoing, kind, layout, &best);
    bool transposes = best.layout != AS_IT_IS && suspect(undoing, CAUSE_TRANSPOSED, 1, "", 1U << kind);
    bool reorders = memcmp(best.source, plain.source, undoing->gates * sizeof(size_t)) != 0 &&
                    suspect(undoing, CAUSE_GATE_ORDER, 1, gate_order(undoing, best.source).text, 1U << kind);
    if (!transposes && !reorders)
        return;
    float *values = NEW(float, tensor_size(tensor));
    for (size_t k = 0; k < tensor_size(tensor); k++) {
        size_t column = k % tensor->columns, gate = column / undoing->units;
        values[k] = in_layout(tensor, transposes ? best.layout : AS_IT_IS, k / tensor->columns,
                              (reorders ? best.source[gate] : gate) * undoing->units + column % undoing->units);
    }
    free(tensor->values);
    tensor->values = values;
}

// With the part that a GRU keeps apart.
static float whole_bias(const Undoing *undoing, size_t side, size_t k) {
    const Tensor *weights = undoing->weights[side];
    return weights[WEIGHT_BIAS].values[k] +
           (k / undoing->units == CANDIDATE_GATE ? tensor_at(&weights[WEIGHT_CANDIDATE_BIAS], k % undoing->units) : 0);
}

// Whether the other's bias is about `scale` times the model's, plus `forget` in the forget gate.
static bool bias_is(const Undoing *undoing, float scale, float forget) {
    double apart = 0, size = 0;
    for (size_t k = 0; k < undoing->gates * undoing->units; k++) {
        double wanted = scale * whole_bias(undoing, 0, k) + (k / undoing->units == FORGET_GATE ? forget : 0);
        apart += pow(whole_bias(undoing, 1, k) - wanted, 2);
        size += wanted * wanted;
    }
    return size > 0 && apart < 1e-3 * size;
}

// Gives the other's candidate bias the model's values, and takes what it gains out of the rest of the bias.
static void split_bias_alike(const Undoing *undoing) {
    Tensor *candidate = &undoing->weights[1][WEIGHT_CANDIDATE_BIAS];
    for (size_t unit = 0; candidate->values && unit < undoing->units; unit++) {
        float wanted = tensor_at(&undoing->weights[0][WEIGHT_CANDIDATE_BIAS], unit);
        undoing->weights[1][WEIGHT_BIAS].values[CANDIDATE_GATE * undoing->units + unit] +=
            candidate->values[unit] - wanted;
        candidate->values[unit] = wanted;
    }
}

static bool is_zero(const Tensor *tensor) {
    for (size_t k = 0; k < tensor_size(tensor); k++)
        if (tensor_at(tensor, k) != 0)
            return false;
    return true;
}

static void restore(const Undoing *undoing, WeightKind kind) {
    const Tensor *tensor = &undoing->weights[1][kind];
    for (size_t k = 0; tensor->values && k < tensor_size(tensor); k++)
        tensor->values[k] = tensor_at(&undoing->weights[0][kind], k);
}

static void undo_reset(Undoing *undoing) {
    // The layer's setting is shared by its directions, so the tensors tell what each of them was.
    bool after[2] = {undoing->weights[0][WEIGHT_CANDIDATE_BIAS].values,
                     undoing->weights[1][WEIGHT_CANDIDATE_BIAS].values};
    if (after[0] == after[1] || !suspect(undoing, CAUSE_RESET, 1, after[1] ? "after" : "before", WHOLE_LAYER))
        return;
    Layer *layer = undoing->layers[1];
    layer->reset_after = after[0];
    if (after[0])
        undoing->weights[1][WEIGHT_CANDIDATE_BIAS] = (Tensor){1, undoing->units, NEW(float, undoing->units)};
    if (bias_is(undoing, 1, 0))
        split_bias_alike(undoing);
}

static void undo_added_bias(Undoing *undoing) {
    Tensor *weights = undoing->weights[1];
    for (size_t side = 0; side < 2; side++) {
        float scale = side ? 2 : 0.5F, forget = side ? 1 : -1;
        if (bias_is(undoing, scale, 0) && suspect(undoing, CAUSE_DOUBLED_BIAS, side, "", WHOLE_LAYER)) {
            for (WeightKind kind = WEIGHT_BIAS; kind < WEIGHT_KINDS; kind++)
                for (size_t k = 0; k < tensor_size(&weights[kind]); k++)
                    weights[kind].values[k] /= scale;
            split_bias_alike(undoing);
        } else if (undoing->layers[0]->kind == LAYER_LSTM && !is_zero(&undoing->weights[0][WEIGHT_BIAS]) &&
                   bias_is(undoing, 1, forget) && suspect(undoing, CAUSE_FORGET_BIAS, side, "", WHOLE_LAYER)) {
            for (size_t unit = 0; unit < undoing->units; unit++)
                weights[WEIGHT_BIAS].values[FORGET_GATE * undoing->units + unit] -= forget;
        }
    }
}

static void undo_lost_bias(Undoing *undoing) {
    for (WeightKind kind = WEIGHT_BIAS; kind < WEIGHT_KINDS; kind++) {
        bool zero[2] = {is_zero(&undoing->weights[0][kind]), is_zero(&undoing->weights[1][kind])};
        if (zero[0] == zero[1] || !undoing->weights[1][kind].values)
            continue;
        if (kind == WEIGHT_CANDIDATE_BIAS && bias_is(undoing, 1, 0)) {
            if (suspect(undoing, CAUSE_CANDIDATE_BIAS, zero[1], "", WHOLE_LAYER))
                split_bias_alike(undoing);
        } else if (suspect(undoing, CAUSE_MISSING_BIAS, zero[1], "", 1U << kind)) {
            restore(undoing, kind);
        }
    }
}

static Phrase gate_activation_text(Activation activation) {
    return activation.kind == ACTIVATION_HARD_SIGMOID ? phrase("hard sigmoid %.3gx + 0.5", activation.alpha)
                                                      : phrase("%s", activation_name(activation.kind));
}

// For both directions at once, since they share the setting.
static void undo_gate_activation(Undoing *undoing) {
    Phrase wanted = gate_activation_text(undoing->layers[0]->gate_activation);
    Phrase own = gate_activation_text(undoing->layers[1]->gate_activation);
    const LayerPair *pair = &undoing->matching->pairs[undoing->pair];
    if (undoing->gates > 1 && !string_equal(wanted.text, own.text) &&
        suspect(undoing, CAUSE_GATE_ACTIVATION, 1, phrase("%s, not %s", own.text, wanted.text).text, WHOLE_LAYER) &&
        pair->direction[1] + 1 == undoing->layers[1]->direction_count)
        undoing->layers[1]->gate_activation = undoing->layers[0]->gate_activation;
}

static double largest_apart(const Tensor *a, const Tensor *b) {
    double largest = 0;
    for (size_t k = 0; k < tensor_size(a); k++)
        largest = MAX(largest, values_apart(a->values[k], tensor_at(b, k)));
    return largest;
}

// A bias is the sum of two in some files, a norm has its statistics folded in, and a narrow matrix has too few values
// to show a grid. So these count as rounded if they are near enough, and some other tensor shows the format.
static void undo_rounding(Undoing *undoing, bool narrow, const NumberFormat **format, size_t *side) {

    for (WeightKind kind = 0; kind < WEIGHT_KINDS; kind++) {
        const Tensor *tensors[2] = {&undoing->weights[0][kind], &undoing->weights[1][kind]};
        double apart = tensors[1]->values ? largest_apart(tensors[0], tensors[1]) : 0;
        bool rounded = false;
        if (apart > 0 && narrow && *format && MIN(tensors[0]->rows, tensors[0]->columns) <= 2)
            rounded = apart <= 4 * (*format)->precision * largest_apart(tensors[0], &(Tensor){0});
        for (size_t tried = 2; apart > 0 && !narrow && !rounded && tried-- > 0;) {
            const NumberFormat *found = rounding_between(tensors[!tried], tensors[tried], undoing->gates);
            if ((rounded = found)) {
                *format = found;
                *side = tried;
            }
        }
        if (rounded && suspect(undoing, CAUSE_ROUNDED, *side, (*format)->name, 1U << kind))
            restore(undoing, kind);
    }
}

Causes causes_undo(Model *model, Model *other, const Matching *matching, unsigned kinds) {
    Undoing undoing = {{model, other}, matching, kinds};
    const NumberFormat *format = NULL;
    size_t side = 1;
    undo_mask(&undoing);
    for (size_t pair = 0; pair < matching->count; pair++) {
        take_pair(&undoing, pair);
        for (WeightKind kind = 0; kind <= WEIGHT_BIAS; kind++)
            undo_arrangement(&undoing, kind);
        undo_reset(&undoing);
        if (undoing.weights[0][WEIGHT_BIAS].values && undoing.weights[1][WEIGHT_BIAS].values) {
            undo_added_bias(&undoing);
            undo_lost_bias(&undoing);
        }
        undo_gate_activation(&undoing);
        undo_rounding(&undoing, false, &format, &side);
    }
    for (size_t pair = 0; pair < matching->count; pair++) {
        take_pair(&undoing, pair);
        undo_rounding(&undoing, true, &format, &side);
    }
    // Both directions of a layer need the tensor, even if only one of them was matched.
    for (Layer *layer = other->layers; layer < other->layers + other->layer_count; layer++)
        for (size_t d = 0; layer->kind == LAYER_GRU && layer->reset_after && d < layer->direction_count; d++)
            if (!layer->directions[d].weights[WEIGHT_CANDIDATE_BIAS].values)
                layer->directions[d].weights[WEIGHT_CANDIDATE_BIAS] =
                    (Tensor){1, layer->units, NEW(float, layer->units)};
    return undoing.causes;
}

void causes_free(Causes *causes) {
    for (size_t k = 0; k < causes->count; k++)
        free(causes->items[k].parts);
    free(causes->items);
    *causes = (Causes){0};
}
