// Whether an explanation's top parts matter more than random ones.
#include "methods/attribute/strength.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/base/random.h"

enum { ORDERS = 1 + DELETION_CONTROLS, SHARE_DELETED = 4 };

typedef struct {
    size_t width;  // the values in a part
    size_t *parts; // the real ones
    size_t count, most;
    size_t *orders; // [ORDERS][most]: places in `parts`
} Deleting;

static void blank_stage(const void *context, size_t variant, bool *blanked) {
    const Deleting *work = context;
    const size_t *order = work->orders + variant / DELETION_STAGES * work->most;
    size_t count = divide_up(work->most * (variant % DELETION_STAGES + 1), DELETION_STAGES);
    for (size_t k = 0; k < count * work->width; k++)
        blanked[work->parts[order[k / work->width]] * work->width + k % work->width] = true;
}

static void draw_orders(Deleting *work, const float *support, int direction, uint64_t seed) {
    size_t *order = NEW(size_t, work->count);
    double *keys = NEW(double, work->count);
    for (size_t k = 0; k < work->count; k++)
        keys[k] = (double)direction * support[work->parts[k]];
    order_descending(keys, work->count, order);
    for (size_t drawn = 0; drawn < ORDERS; drawn++) {
        for (size_t k = 0; k < work->most; k++)
            work->orders[drawn * work->most + k] = order[k];
        Random random = random_stream(seed, drawn);
        random_permutation(&random, order, work->count);
    }
    free(keys);
    free(order);
}

bool deletion_test(const Subject *subject, const float *support, bool by_value, int direction, uint64_t seed,
                   Deletion *deletion, Error *error) {
    const Dataset *data = subject->input.source;
    size_t per_step = by_value ? data->features : 1;
    Deleting work = {by_value ? 1 : data->features};
    for (size_t step = 0; step < data->steps; step++)
        for (size_t k = dataset_step_is_real(data, subject->input.position, step) ? 0 : per_step; k < per_step; k++)
            APPEND(work.parts, work.count, step * per_step + k);
    work.most = divide_up(work.count, SHARE_DELETED);
    work.orders = NEW(size_t, ORDERS * work.most);
    draw_orders(&work, support, direction, seed);
    float falls[ORDERS * DELETION_STAGES];
    bool ok = falls_of_variants(subject, COUNT_OF(falls), blank_stage, &work, falls, error);
    *deletion = (Deletion){.parts = work.most, .by_value = by_value};
    for (size_t k = 0; ok && k < COUNT_OF(falls); k++)
        deletion->falls[k / DELETION_STAGES][k % DELETION_STAGES] = (float)direction * falls[k];
    free(work.parts);
    free(work.orders);
    return ok;
}

float deletion_by_chance(const Deletion *deletion, size_t stage) {
    double sum = 0;
    for (size_t order = 1; order < ORDERS; order++)
        sum += deletion->falls[order][stage];
    return (float)(sum / DELETION_CONTROLS);
}

DeletionVerdict deletion_verdict(const Deletion *deletion) {
    double means[ORDERS] = {0}, lead = 0;
    size_t outdone = 0;
    for (size_t order = 0; order < ORDERS; order++) {
        for (size_t stage = 0; stage < DELETION_STAGES; stage++)
            means[order] += (double)deletion->falls[order][stage] / DELETION_STAGES;
        outdone += means[order] > means[0];
        lead += (means[0] - means[order]) / DELETION_CONTROLS;
    }
    return (DeletionVerdict){means[0], means[0] - lead, outdone, means[0] > 0 && lead > 0 && outdone <= 1};
}
