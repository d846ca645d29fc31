#include "rnnscope/data/initial_state.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/data/sides.h"

#include <string.h>

typedef struct {
    CarriedStates base;
    float *states;
    size_t first; // the index in the file of the input that has the first of them
} StoredStates;

static void read_stored(const Dataset *data, size_t position, float *state) {
    const StoredStates *stored = (const StoredStates *)data->carried;
    size_t size = stored->base.size;
    memcpy(state, stored->states + (data->first + position - stored->first) * size, size * sizeof(float));
}

static void free_stored(CarriedStates *carried) {
    free(((StoredStates *)carried)->states);
    free(carried);
}

void dataset_store_states(Dataset *data, float *states, size_t size) {
    if (data->carried)
        data->free_carried(data->carried);
    data->carried = NULL;
    if (!states)
        return;
    StoredStates *stored = NEW(StoredStates, 1);
    stored->base = (CarriedStates){size, read_stored, !data->sides};
    for (size_t k = 0; data->sides && k < data->count; k++)
        for (size_t at = 0; at < MIN(data->sides->items[0].offset, size); at++)
            stored->base.is_carried |= states[k * size + at] != 0;
    stored->states = states;
    stored->first = data->first;
    data->carried = &stored->base;
    data->free_carried = free_stored;
}

float *dataset_state(const Dataset *data, size_t position) {
    if (!data->carried)
        return NULL;
    float *state = NEW(float, data->carried->size);
    data->carried->read(data, position, state);
    return state;
}

size_t dataset_input_before(const Dataset *data, size_t index, size_t batch) {
    batch = MAX(batch, 1);
    if (index < batch)
        return NOT_FOUND;
    for (size_t k = 0; k < batch; k++)
        if (!dataset_continues(data, index - k))
            return NOT_FOUND;
    return index - batch;
}
