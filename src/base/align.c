#include "rnnscope/base/align.h"

#include "rnnscope/base/memory.h"

#include <string.h>

// Past this many cells, the middles are paired in order rather than searched.
enum { MOST_CELLS = 1 << 24, EDIT = 1 << 12, MOST_UNLIKE = 8 };

static uint64_t pairing_cost(const char *a, const char *b) {
    if (strcmp(a, b) == 0)
        return 0;
    size_t apart = typo_distance(a, b), longer = MAX(strlen(a), strlen(b));
    return EDIT + MIN(MOST_UNLIKE * apart / longer, MOST_UNLIKE);
}

static void add_pair(Alignment *alignment, const Strings *a, const Strings *b, Pairing pair) {
    alignment->pairs[alignment->count++] = pair;
    alignment->edits += pair.a == NOT_FOUND || pair.b == NOT_FOUND || strcmp(a->items[pair.a], b->items[pair.b]) != 0;
}

// cost[i][j] is that of what is left from a[start + i] and b[start + j] on.
static uint64_t *fill_costs(const Strings *a, const Strings *b, size_t start, size_t rows, size_t columns) {
    uint64_t *cost = NEW(uint64_t, (rows + 1) * (columns + 1));
    for (size_t i = rows + 1; i-- > 0;) {
        for (size_t j = columns + 1; j-- > 0;) {
            uint64_t *here = &cost[i * (columns + 1) + j];
            if (i == rows || j == columns)
                *here = (rows - i + columns - j) * EDIT;
            else
                *here = MIN(MIN(here[1], here[columns + 1]) + EDIT,
                            here[columns + 2] + pairing_cost(a->items[start + i], b->items[start + j]));
        }
    }
    return cost;
}

Alignment align_tokens(const Strings *a, const Strings *b) {
    Alignment alignment = {NEW(Pairing, a->count + b->count)};
    size_t start = 0, tail = 0, shorter = MIN(a->count, b->count);
    for (; start < shorter && strcmp(a->items[start], b->items[start]) == 0; start++)
        add_pair(&alignment, a, b, (Pairing){start, start});
    while (start + tail < shorter && strcmp(a->items[a->count - 1 - tail], b->items[b->count - 1 - tail]) == 0)
        tail++;
    size_t rows = a->count - start - tail, columns = b->count - start - tail;
    uint64_t *cost = size_product(rows + 1, columns + 1) <= MOST_CELLS ? fill_costs(a, b, start, rows, columns) : NULL;
    for (size_t i = 0, j = 0; i < rows || j < columns;) {
        const uint64_t *here = cost ? &cost[i * (columns + 1) + j] : NULL;
        bool both = i < rows && j < columns &&
                    (!here || *here == here[columns + 2] + pairing_cost(a->items[start + i], b->items[start + j]));
        bool deleted = !both && i < rows && (j == columns || (here && *here == here[columns + 1] + EDIT));
        add_pair(&alignment, a, b,
                 (Pairing){both || deleted ? start + i++ : NOT_FOUND, both || !deleted ? start + j++ : NOT_FOUND});
    }
    for (; tail > 0; tail--)
        add_pair(&alignment, a, b, (Pairing){a->count - tail, b->count - tail});
    free(cost);
    return alignment;
}
