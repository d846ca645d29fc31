// Some of a data set's inputs, as a data set of their own that keeps the file's indices.
#include "rnnscope/data/subset.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/data/initial_state.h"

#include <string.h>

size_t dataset_position(const Dataset *data, size_t index) {
    size_t low = 0, high = data->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (dataset_index(data, middle) < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low < data->count && dataset_index(data, low) == index ? low : NOT_FOUND;
}

static void *gather(const void *items, size_t size, const size_t *positions, size_t count) {
    char *gathered = items ? allocate(count, size) : NULL;
    for (size_t k = 0; items && k < count; k++)
        memcpy(gathered + k * size, (const char *)items + positions[k] * size, size);
    return gathered;
}

static void read_from_whole(const Dataset *data, size_t position, float *state) {
    data->whole->carried->read(data->whole, dataset_position(data->whole, dataset_index(data, position)), state);
}

static void free_states(CarriedStates *carried) {
    free(carried);
}

Dataset *dataset_subset(Dataset *whole, const size_t *positions, size_t count) {
    Dataset borrowed = dataset_borrow(whole), *data = duplicate(&borrowed, 1, sizeof borrowed);
    data->whole = dataset_retain(whole->whole ? whole->whole : whole);
    data->count = count;
    data->indices = NEW(size_t, count);
    for (size_t k = 0; k < count; k++)
        data->indices[k] = dataset_index(whole, positions[k]);
    data->labels = gather(whole->labels, whole->label_width * sizeof *whole->labels, positions, count);
    data->seeds = gather(whole->seeds, sizeof *whole->seeds, positions, count);
    data->adversarial = gather(whole->adversarial, sizeof *whole->adversarial, positions, count);
    data->real = gather(whole->real, sizeof *whole->real, positions, count);
    if (whole->carried) {
        data->carried = NEW(CarriedStates, 1);
        *data->carried = (CarriedStates){whole->carried->size, read_from_whole};
        data->free_carried = free_states;
    }
    return data;
}

void dataset_subset_relabel(Dataset *subset) {
    const Dataset *whole = subset->whole;
    size_t *positions = NEW(size_t, subset->count);
    for (size_t k = 0; k < subset->count; k++)
        positions[k] = subset->indices[k] - whole->first;
    free(subset->labels);
    subset->label_width = whole->label_width;
    subset->labels = gather(whole->labels, whole->label_width * sizeof *whole->labels, positions, subset->count);
    free(positions);
}
