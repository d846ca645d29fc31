#include "methods/select/greedy.h"

#include "rnnscope/base/memory.h"

static int compare_items(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

size_t sort_distinct(uint64_t *items, size_t count) {
    qsort(items, count, sizeof *items, compare_items);
    size_t kept = 0;
    for (size_t k = 0; k < count; k++)
        if (!kept || items[k] != items[kept - 1])
            items[kept++] = items[k];
    return kept;
}

typedef struct {
    size_t gain, candidate;
} KeyHint;

static bool is_better(KeyHint a, KeyHint b) {
    return a.gain != b.gain ? a.gain > b.gain : a.candidate < b.candidate;
}

static void sift_down(KeyHint *heap, size_t count, size_t at) {
    KeyHint offer = heap[at];
    for (size_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && is_better(heap[child + 1], heap[child]);
        if (!is_better(heap[child], offer))
            break;
        heap[at] = heap[child];
    }
    heap[at] = offer;
}

// An old gain bounds the new one, so only the top of the heap is ever worked out again.
size_t greedy_take(const Greedy *greedy, const size_t *candidates, size_t count, size_t *gains, size_t *taken) {
    KeyHint *heap = NEW(KeyHint, count);
    for (size_t k = 0; k < count; k++)
        heap[k] = (KeyHint){greedy->gain(greedy->context, candidates[k]), candidates[k]};
    for (size_t k = count / 2; k-- > 0;)
        sift_down(heap, count, k);
    size_t picks = 0;
    while (count && heap->gain >= greedy->least_gain && !progress_cancelled(greedy->progress)) {
        size_t gain = greedy->gain(greedy->context, heap->candidate);
        if (gain == heap->gain) {
            greedy->take(greedy->context, heap->candidate);
            gains[heap->candidate] = gain;
            if (taken)
                taken[picks] = heap->candidate;
            picks++;
            *heap = heap[--count];
        } else {
            heap->gain = gain;
        }
        sift_down(heap, count, 0);
    }
    free(heap);
    return picks;
}
