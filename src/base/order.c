#include "rnnscope/base/order.h"

#include "rnnscope/base/memory.h"

#include <math.h>

typedef struct {
    double key;
    size_t index;
} Keyed;

static int compare_keyed(const void *left, const void *right) {
    const Keyed *a = left, *b = right;
    if (!isnan(a->key) != !isnan(b->key))
        return isnan(a->key) ? 1 : -1;
    if (a->key > b->key || a->key < b->key)
        return a->key > b->key ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

void order_descending(const double *keys, size_t count, size_t *order) {
    Keyed *keyed = NEW(Keyed, count);
    for (size_t k = 0; k < count; k++)
        keyed[k] = (Keyed){keys[k], k};
    qsort(keyed, count, sizeof *keyed, compare_keyed);
    for (size_t k = 0; k < count; k++)
        order[k] = keyed[k].index;
    free(keyed);
}

static int compare_sizes(const void *left, const void *right) {
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return (a > b) - (a < b);
}

void sort_sizes(size_t *items, size_t count) {
    qsort(items, count, sizeof *items, compare_sizes);
}
