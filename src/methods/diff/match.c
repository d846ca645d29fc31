// Which layers of two models correspond, and how far their weights are apart.
#include "methods/diff/tensors.h"
#include "rnnscope/base/memory.h"

#include <math.h>

typedef struct {
    size_t layer, direction, rnn;
    const char *name;
    LayerKind kind;
    const Tensor *kernel;
} Weighted;

static Weighted *weighted_layers(const Model *model, size_t *count) {
    Weighted *list = NEW(Weighted, 2 * model->layer_count);
    *count = 0;
    for (size_t l = 0; l < model->layer_count; l++) {
        const Layer *layer = &model->layers[l];
        for (size_t d = 0; d < layer->direction_count && layer->directions[d].weights[WEIGHT_KERNEL].values; d++) {
            size_t rnn = layer_is_recurrent(layer) ? model_rnn_at(model, l, d) : NOT_FOUND;
            const char *name = rnn == NOT_FOUND ? layer->name : model->rnns[rnn].name;
            list[(*count)++] = (Weighted){l, d, rnn, name, layer->kind, &layer->directions[d].weights[WEIGHT_KERNEL]};
        }
    }
    return list;
}

static bool alike(const Weighted *a, const Weighted *b) {
    return a->kind == b->kind && a->kernel->rows == b->kernel->rows && a->kernel->columns == b->kernel->columns;
}

static LayerPair pair_of(const Weighted *a, const Weighted *b) {
    return (LayerPair){{a->layer, b->layer}, {a->direction, b->direction}, {a->rnn, b->rnn}, {a->name, b->name}};
}

static double cosine_of(const Tensor *a, const Tensor *b) {
    double dot = 0, norms[2] = {0};
    for (size_t k = 0; k < tensor_size(a); k++) {
        dot += (double)a->values[k] * b->values[k];
        norms[0] += (double)a->values[k] * a->values[k];
        norms[1] += (double)b->values[k] * b->values[k];
    }
    return dot / sqrt(norms[0] * norms[1]);
}

// Branches come in any order. So a layer's partner has nearly its weights, or else its name, or else just its shape.
static bool are_partners(const Weighted *a, const Weighted *b, size_t round) {
    static const double NEARLY = 0.9;
    bool named = string_equal(a->name, b->name);
    return alike(a, b) &&
           (round < 2 ? (round || named) && cosine_of(a->kernel, b->kernel) > NEARLY : round > 2 || named);
}

static Matching match_branches(const Weighted *a, size_t rows, const Weighted *b, size_t columns) {
    enum { ROUNDS = 4 };
    size_t *partners = NEW(size_t, rows); // from 1
    bool *taken = NEW(bool, columns);
    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < rows; i++) {
            for (size_t j = 0; j < columns && !partners[i]; j++) {
                partners[i] = !taken[j] && are_partners(&a[i], &b[j], round) ? j + 1 : 0;
                taken[j] |= partners[i] > 0;
            }
        }
    }
    Matching matching = {NEW(LayerPair, rows)};
    for (size_t i = 0; i < rows; i++)
        if (partners[i])
            matching.pairs[matching.count++] = pair_of(&a[i], &b[partners[i] - 1]);
        else
            strings_add(&matching.unmatched[0], "%s", a[i].name);
    for (size_t j = 0; j < columns; j++)
        if (!taken[j])
            strings_add(&matching.unmatched[1], "%s", b[j].name);
    free(partners);
    free(taken);
    return matching;
}

static Matching match_in_order(const Weighted *a, size_t rows, const Weighted *b, size_t columns) {
    // most[i][j]: the pairs that can be made from a[i:] and b[j:].
    size_t stride = columns + 1, *most = NEW(size_t, (rows + 1) * stride);
    for (size_t i = rows; i-- > 0;)
        for (size_t j = columns; j-- > 0;)
            most[i * stride + j] = alike(&a[i], &b[j]) ? 1 + most[(i + 1) * stride + j + 1]
                                                       : MAX(most[(i + 1) * stride + j], most[i * stride + j + 1]);
    Matching matching = {NEW(LayerPair, most[0])};
    for (size_t i = 0, j = 0; i < rows || j < columns;) {
        if (i < rows && j < columns && alike(&a[i], &b[j])) {
            matching.pairs[matching.count++] = pair_of(&a[i], &b[j]);
            i++;
            j++;
        } else if (j == columns || (i < rows && most[(i + 1) * stride + j] >= most[i * stride + j + 1])) {
            strings_add(&matching.unmatched[0], "%s", a[i++].name);
        } else {
            strings_add(&matching.unmatched[1], "%s", b[j++].name);
        }
    }
    free(most);
    return matching;
}

Matching match_layers(const Model *model, const Model *other) {
    size_t rows, columns;
    Weighted *a = weighted_layers(model, &rows), *b = weighted_layers(other, &columns);
    Matching matching = (model->is_chain || other->is_chain ? match_in_order : match_branches)(a, rows, b, columns);
    free(a);
    free(b);
    return matching;
}

void matching_free(Matching *matching) {
    free(matching->pairs);
    strings_free(&matching->unmatched[0]);
    strings_free(&matching->unmatched[1]);
    *matching = (Matching){0};
}

Model *model_ending_like(Model *other, const Model *model) {
    ActivationKind wanted = model_output_activation(model), own = model_output_activation(other);
    ActivationKind either = wanted == ACTIVATION_LINEAR ? own : wanted;
    bool only_one = (wanted == ACTIVATION_LINEAR || own == ACTIVATION_LINEAR) &&
                    (activation_is_softmax(either) || either == ACTIVATION_SIGMOID);
    if (wanted == own || !(only_one || (activation_is_softmax(wanted) && activation_is_softmax(own))))
        return model_retain(other);
    Model *copy = model_copy(other);
    if (own == ACTIVATION_LINEAR) {
        model_end_with(copy, (Activation){wanted});
        return copy;
    }
    Layer *last = &copy->layers[copy->layer_count - 1];
    while (last->kind != LAYER_ACTIVATION || last->activation.kind != own)
        last = &copy->layers[last->from[0] - 1];
    last->activation.kind = wanted;
    return copy;
}

const char *weight_kind_name(WeightKind kind) {
    static const char *const names[WEIGHT_KINDS] = {"kernel", "recurrent kernel", "bias", "candidate bias"};
    return names[kind];
}

Movement weights_movement(const Model *model, const Model *other, const LayerPair *pair, size_t kind, size_t gate) {
    size_t units = model->layers[pair->layer[0]].units;
    double largest = 0, moved = 0, norms[2] = {0};
    for (WeightKind w = 0; w < WEIGHT_KINDS; w++) {
        const Tensor *a = &paired_weights(model, pair, 0)[w], *b = &paired_weights(other, pair, 1)[w];
        const Tensor *shaped = a->values ? a : b;
        for (size_t k = 0; (kind == EVERY || kind == w) && k < tensor_size(shaped); k++) {
            if (gate != EVERY && gate != (w == WEIGHT_CANDIDATE_BIAS ? CANDIDATE_GATE : k % shaped->columns / units))
                continue;
            double x = tensor_at(a, k), y = tensor_at(b, k), apart = values_apart((float)x, (float)y);
            largest = MAX(largest, apart);
            moved += apart * apart;
            norms[0] += isfinite(x) ? x * x : 0;
            norms[1] += isfinite(y) ? y * y : 0;
        }
    }
    return (Movement){largest, moved > 0 ? sqrt(moved / MAX(norms[0], norms[1])) : 0};
}
