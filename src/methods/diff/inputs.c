// Inputs for a comparison that was given none.
#include "rnnscope/base/memory.h"
#include "rnnscope/base/random.h"
#include "rnnscope/data/sides.h"
#include "rnnscope/methods/diff.h"

#include <math.h>

enum { INPUTS = 64, OPEN_STEPS = 32, MOST_VALUES = 1 << 22 };

static float random_value(Random *random, size_t ids) {
    return ids > 1 ? (float)(1 + random_below(random, ids - 1)) : ids ? 0 : (float)random_between(random, 0, 1);
}

static void add_sides(Dataset *data, const Model *model, uint64_t seed) {
    const Sides *sides = data->sides = sides_new(model);
    if (!sides)
        return;
    size_t size = model_state_size(model);
    float *states = NEW(float, data->count *size);
    for (size_t input = 0; input < data->count; input++) {
        Random random = random_stream(seed, INPUTS + input);
        for (const SideInput *side = sides->items; side < sides->items + sides->count; side++)
            for (size_t k = 0; !side->is_state && k < side_size(side); k++)
                states[input * size + side->offset + k] = random_value(&random, side->vocabulary);
    }
    dataset_store_states(data, states, size);
}

Dataset *inputs_for_both(const Model *model, const Model *other, uint64_t seed, Error *error) {
    size_t steps = model->steps ? model->steps : other->steps ? other->steps : OPEN_STEPS;
    size_t size = size_product(steps, model->features), count = CLAMP(MOST_VALUES / size, 4, INPUTS);
    size_t ids = model_vocabulary(model), other_ids = model_vocabulary(other);
    ids = ids && other_ids ? MIN(ids, other_ids) : MAX(ids, other_ids);
    float mask = isnan(model_mask_value(model)) ? model_mask_value(other) : model_mask_value(model);
    float *x = allocate_checked(size_product(count, size), sizeof(float), error);
    if (!x)
        return NULL;
    for (size_t input = 0; input < count; input++) {
        Random random = random_stream(seed, input);
        size_t padding = !isnan(mask) && input % 2 && steps > 1 ? 1 + random_below(&random, steps / 2) : 0;
        for (size_t k = 0; k < size; k++) {
            size_t step = k / model->features;
            bool padded = input % 4 == 1 ? step < padding : step >= steps - padding;
            x[input * size + k] = padded ? mask : random_value(&random, ids);
        }
    }
    Dataset *data = dataset_of_floats("generated", ids ? DATA_IDS : DATA_NUMBERS, x, count, steps, model->features);
    data->masks = !isnan(mask);
    data->mask_value = mask;
    add_sides(data, model, seed);
    free(x);
    return data;
}
