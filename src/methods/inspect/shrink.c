#include "methods/inspect/edits.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/methods/pair.h"

#include <math.h>

// More edits than this are tried in groups, which get smaller as edits go.
enum { MOST_CHOICES = 768 };

typedef struct {
    const Engine *engine;
    const Oracle *oracle;
    Workers workers;
    Edits edits;
    size_t left;
    const float *a_output, *b_output;
} Shrinking;

static size_t group_size(const Shrinking *shrinking) {
    return MAX(divide_up(shrinking->left, MOST_CHOICES), 1);
}

// Ranks the edits that are left, highest key first.
static void rank_by(Shrinking *shrinking, double *keys) {
    Edits *edits = &shrinking->edits;
    size_t *order = NEW(size_t, edits->count);
    for (size_t k = 0; k < edits->count; k++)
        keys[k] = edits->rank[k] == NOT_FOUND ? NAN : isnan(keys[k]) ? -INFINITY : keys[k];
    order_descending(keys, edits->count, order);
    for (size_t rank = 0; rank < shrinking->left; rank++)
        edits->rank[order[rank]] = rank;
    free(order);
}

typedef struct {
    const Edits *edits;
    size_t size;
    bool together;
} Groups;

static Sample without_group(const void *context, size_t index) {
    const Groups *groups = context;
    return edits_apply(groups->edits, (Range){groups->together ? 0 : index * groups->size, (index + 1) * groups->size});
}

// Takes back each group of ranks alone, or together with all before it.
static bool try_groups(const Shrinking *shrinking, size_t group, bool together, Predictions *predictions,
                       Error *error) {
    Variants variants = {shrinking->edits.data, divide_up(shrinking->left, group), without_group,
                         &(Groups){&shrinking->edits, group, together}};
    return predict_variants(shrinking->engine, variants, shrinking->workers, predictions, error);
}

// Takes back the longest run of first ranks that leaves the answer changed.
static bool drop_first(Shrinking *shrinking, Error *error) {
    size_t group = group_size(shrinking), dropped = 0;
    Predictions predictions;
    if (!try_groups(shrinking, group, true, &predictions, error))
        return false;
    for (size_t k = 0; k < predictions.count; k++)
        if (oracle_differs(shrinking->oracle, shrinking->a_output, prediction_of(&predictions, k)))
            dropped = MIN((k + 1) * group, shrinking->left);
    predictions_free(&predictions);
    for (size_t *rank = shrinking->edits.rank; rank < shrinking->edits.rank + shrinking->edits.count; rank++)
        *rank = *rank == NOT_FOUND || *rank < dropped ? NOT_FOUND : *rank - dropped;
    shrinking->left -= dropped;
    return true;
}

// Those that can go alone come first, the least missed before the rest.
static bool rank_by_need(Shrinking *shrinking, double *keys, Error *error) {
    size_t group = group_size(shrinking);
    Predictions predictions;
    if (!try_groups(shrinking, group, false, &predictions, error))
        return false;
    for (size_t k = 0; k < shrinking->edits.count; k++) {
        size_t choice = shrinking->edits.rank[k] / group;
        if (choice >= predictions.count)
            continue;
        const float *output = prediction_of(&predictions, choice);
        keys[k] = (oracle_differs(shrinking->oracle, shrinking->a_output, output) ? 1e6 : 0) -
                  share_restored(shrinking->oracle->task, shrinking->a_output, shrinking->b_output, output);
    }
    predictions_free(&predictions);
    rank_by(shrinking, keys);
    return true;
}

static bool take_back(Shrinking *shrinking, Error *error) {
    const Edits *edits = &shrinking->edits;
    double *keys = NEW(double, edits->count);
    // The faintest first, which clears away noise in one round.
    for (size_t k = 0; edits->data->kind < DATA_IDS && k < edits->count; k++)
        keys[k] = -fabsf(edits->a->x[edits->places[k]] - edits->b->x[edits->places[k]]);
    rank_by(shrinking, keys);
    bool ok = drop_first(shrinking, error);
    for (size_t before = SIZE_MAX;
         ok && shrinking->left > 1 && shrinking->left < before && !progress_cancelled(shrinking->workers.progress);) {
        before = shrinking->left;
        ok = rank_by_need(shrinking, keys, error) && drop_first(shrinking, error);
    }
    free(keys);
    return ok;
}

bool shrink(const Engine *engine, const Dataset *data, const Oracle *oracle, const Sample *a, const Sample *b,
            Workers workers, Sample *shrunk, Error *error) {
    Predictions ends;
    if (!predict(engine, inputs_of_samples(data, (const Sample[]){*a, *b}, 2), (Workers){1}, &ends, error))
        return false;
    Shrinking shrinking = {
        engine, oracle, workers, edits_new(data, a, b), 0, prediction_of(&ends, 0), prediction_of(&ends, 1)};
    shrinking.left = shrinking.edits.count;
    bool ok = !shrinking.left || take_back(&shrinking, error);
    if (ok)
        *shrunk = shrinking.left == shrinking.edits.count ? sample_copy(data, b)
                                                          : edits_apply(&shrinking.edits, (Range){0, 0});
    edits_free(&shrinking.edits);
    predictions_free(&ends);
    return ok;
}
