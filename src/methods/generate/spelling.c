#include "rnnscope/methods/spelling.h"

#include "methods/generate/tokens.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

enum { WALKS = 6000, BLOCK = 192 };

// Each once, in an order that does not depend on the walks.
static Strings spellings_of(const Dataset *data, const Sample *molecule, Progress *progress) {
    Strings drawn = {0}, distinct = {0};
    Random random = random_stream(0, 0);
    Sample spelling = sample_copy(data, molecule);
    progress_begin(progress, "respelling", WALKS);
    while (drawn.count < WALKS && !progress_cancelled(progress) &&
           respell(&(Domain){.data = data}, (Strength){0, WHOLE_RANGE, &random}, &spelling)) {
        strings_add(&drawn, "%s", spelling.text);
        progress_advance(progress, 1);
    }
    sample_free(&spelling);
    strings_sort(&drawn);
    for (size_t k = 0; k < drawn.count; k++)
        if (k == 0 || !string_equal(drawn.items[k], drawn.items[k - 1]))
            strings_add(&distinct, "%s", drawn.items[k]);
    strings_free(&drawn);
    return distinct;
}

// Those of `b` that are nearer to `a` than it is, nearest first.
static Strings nearer_spellings(const Dataset *data, const Sample *a, const Sample *b, Progress *progress) {
    Strings all = spellings_of(data, b, progress), nearer = {0};
    double *nearness = NEW(double, all.count), least = -(double)sample_edits(data, a, b);
    size_t *order = NEW(size_t, all.count);
    Sample spelling = sample_copy(data, b);
    for (size_t k = 0; k < all.count; k++)
        nearness[k] = !progress_cancelled(progress) && sample_set_text(data, &spelling, all.items[k])
                          ? -(double)sample_edits(data, a, &spelling)
                          : least;
    order_descending(nearness, all.count, order);
    for (size_t k = 0; k < all.count && nearness[order[k]] > least; k++)
        strings_add(&nearer, "%s", all.items[order[k]]);
    sample_free(&spelling);
    strings_free(&all);
    free(nearness);
    free(order);
    return nearer;
}

bool shrink_spelling(const Engine *engine, const Dataset *data, const Oracle *oracle, const Sample *a, const Sample *b,
                     Workers workers, Sample *shrunk, Error *error) {
    Strings spellings = nearer_spellings(data, a, b, workers.progress);
    Sample block[1 + BLOCK] = {*a};
    bool ok = true, found = false;
    *shrunk = sample_copy(data, b);
    for (size_t first = 0; ok && !found && first < spellings.count; first += BLOCK) {
        size_t count = MIN(spellings.count - first, BLOCK);
        for (size_t k = 0; k < count; k++) {
            block[1 + k] = sample_copy(data, b);
            sample_set_text(data, &block[1 + k], spellings.items[first + k]);
        }
        Predictions outputs;
        ok = predict(engine, inputs_of_samples(data, block, 1 + count), workers, &outputs, error);
        for (size_t k = 1; !found && k < outputs.count; k++)
            found = oracle_differs(oracle, outputs.values, prediction_of(&outputs, k)) &&
                    sample_set_text(data, shrunk, block[k].text);
        predictions_free(&outputs);
        for (size_t k = 0; k < count; k++)
            sample_free(&block[1 + k]);
    }
    strings_free(&spellings);
    return ok;
}
