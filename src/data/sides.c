// Where side inputs lie in a state, and how they pass to another model.
#include "data/parts.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/model/graph.h"

#include <math.h>
#include <string.h>

const SideInput *sides_find(const Sides *sides, const char *name) {
    for (size_t k = 0; sides && k < sides->count; k++)
        if (string_equal(sides->items[k].name, name))
            return &sides->items[k];
    return NULL;
}

const SideInput *sides_missing(const Sides *sides) {
    for (size_t k = 0; sides && k < sides->count; k++)
        if (!sides->items[k].values.bytes && !sides->items[k].is_state)
            return &sides->items[k];
    return NULL;
}

const SideInput *sides_joined(const Sides *sides) {
    for (size_t k = 0; sides && k < sides->count; k++)
        if (sides->items[k].is_joined)
            return &sides->items[k];
    return NULL;
}

const SideInput *sides_differing(const Sides *sides, const float *a, const float *b) {
    for (size_t k = 0; sides && a && b && k < sides->count; k++) {
        const SideInput *side = &sides->items[k];
        for (size_t at = side->offset; at < side->offset + side_size(side); at++)
            if (a[at] != b[at])
                return side;
    }
    return NULL;
}

// A converter may rename inputs, but keeps their order.
static const SideInput *side_for(const Sides *sides, const Model *model, size_t input) {
    if (!sides || input == model->main_input)
        return NULL;
    const SideInput *named = sides_find(sides, model->inputs[input].name);
    for (size_t k = 0; k < model->input_count; k++)
        if (sides_find(sides, model->inputs[k].name))
            return named;
    return sides->count + 1 == model->input_count ? &sides->items[input - (input > model->main_input)] : NULL;
}

static const SideInput *fitting_side(const Sides *sides, const Model *model, size_t input) {
    const SideInput *side = side_for(sides, model, input);
    Shape shape = model_input_shape(model, input);
    return side && side_size(side) == shape.steps * shape.width ? side : NULL;
}

void sides_bind(const Sides *sides, Model *model) {
    for (size_t input = 0; input < model->input_count; input++) {
        const SideInput *side = side_for(sides, model, input);
        if (side && model->inputs[input].is_open)
            model_bind_steps(model, input, side->shape.steps);
    }
}

bool sides_check_model(const Sides *sides, const Model *model, Error *error) {
    for (size_t input = 0; input < model->input_count; input++)
        if (input != model->main_input && !model->inputs[input].is_state && !fitting_side(sides, model, input))
            return FAIL(error, "%s: has an input %s, and the first model has none of that name and shape", model->path,
                        model->inputs[input].name);
    return true;
}

bool sides_lie_as_in(const Sides *sides, const Model *model) {
    if (!sides || sides->count + 1 != model->input_count)
        return !sides && model->input_count == 1;
    for (size_t input = 0; input < model->input_count; input++) {
        const SideInput *side = fitting_side(sides, model, input);
        if (input != model->main_input && (!side || side->offset != model_input_offset(model, input)))
            return false;
    }
    return true;
}

void sides_transfer(const Sides *sides, const float *from, const Model *model, float *to, bool with_states) {
    for (size_t input = 0; input < model->input_count; input++) {
        const SideInput *side = fitting_side(sides, model, input);
        if (side && (with_states || !model->inputs[input].is_state))
            memcpy(to + model_input_offset(model, input), from + side->offset, side_size(side) * sizeof(float));
    }
}

bool side_lies_in_rows(const SideInput *side, const Dataset *data) {
    const Array *array = &side->values;
    return data->series && array->rank && array->shape[0] == data->series->rows &&
           array_size(array) == array->shape[0] * side->shape.width &&
           (side->shape.steps == 1 || side->shape.steps == data->steps);
}

// Without steps, it takes the window's last row.
static void read_window(const SideInput *side, const Dataset *data, size_t start, float *values) {
    size_t width = side->shape.width, first = start + data->steps - side->shape.steps;
    for (size_t step = 0; step < side->shape.steps; step++)
        array_read(&side->values, series_file_row(data->series, first + step) * width, width, values + step * width);
}

void side_read(const SideInput *side, const Dataset *data, size_t index, float *values) {
    if (side_lies_in_rows(side, data))
        read_window(side, data, series_start(data->series, index), values);
    else if (side->values.bytes)
        array_read(&side->values, index * side_size(side), side_size(side), values);
}

bool sides_have_gap(const Dataset *data, size_t start) {
    bool gap = false;
    for (size_t k = 0; data->sides && k < data->sides->count; k++) {
        const SideInput *side = &data->sides->items[k];
        if (!side_lies_in_rows(side, data))
            continue;
        float *values = NEW(float, side_size(side));
        read_window(side, data, start, values);
        for (size_t at = 0; at < side_size(side); at++)
            gap |= isnan(values[at]);
        free(values);
    }
    return gap;
}

static void read_sides(const Dataset *data, size_t position, float *state) {
    const Sides *sides = data->sides;
    memset(state, 0, sides->states.size * sizeof(float));
    for (const SideInput *side = sides->items; side < sides->items + sides->count; side++)
        side_read(side, data, dataset_index(data, position), state + side->offset);
}

void dataset_read_sides(const Dataset *data, size_t position, float *state) {
    if (!data->is_derived) {
        read_sides(data, position, state);
        return;
    }
    data->carried->read(data, position, state);
    memset(state, 0, data->sides->items[0].offset * sizeof(float));
}

bool side_step_is_real(const SideInput *side, const Dataset *data, size_t position, size_t step) {
    // One that was left out is for a decoder to fill.
    if (isnan(side->mask_value) || !data->carried || !side->values.bytes)
        return true;
    size_t width = side->shape.width, same = 0;
    bool direct = !data->is_derived && !side_lies_in_rows(side, data);
    float *values = direct ? NEW(float, width) : dataset_state(data, position);
    if (direct)
        array_read(&side->values, dataset_index(data, position) * side_size(side) + step * width, width, values);
    const float *row = direct ? values : values + side->offset + step * width;
    while (same < width && row[same] == side->mask_value)
        same++;
    free(values);
    return same < width;
}

void sides_lay_out(Sides *sides, const Model *model) {
    sides->states.size = model_state_size(model);
    for (size_t k = 0; k < sides->count; k++) {
        size_t input = side_input_index(model, k);
        sides->items[k].offset = model_input_offset(model, input);
        sides->items[k].is_joined = model_joins_steps(model, input);
    }
}

Sides *sides_new(const Model *model) {
    if (model->input_count == 1)
        return NULL;
    Sides *sides = NEW(Sides, 1);
    sides->references = 1;
    sides->states.read = read_sides;
    for (size_t input = 0; input < model->input_count; input++) {
        const Layer *embedding = model_input_embedding(model, input);
        if (input != model->main_input)
            APPEND(sides->items, sides->count,
                   (SideInput){string_copy(model->inputs[input].name), model_input_shape(model, input),
                               .vocabulary = embedding ? embedding->directions[0].weights[WEIGHT_KERNEL].rows : 0,
                               .is_state = model->inputs[input].is_state,
                               .mask_value = model_input_mask_value(model, input)});
    }
    sides_lay_out(sides, model);
    return sides;
}

Sides *sides_retain(Sides *sides) {
    if (sides)
        sides->references++;
    return sides;
}

void sides_release(Sides *sides) {
    if (!sides || --sides->references > 0)
        return;
    for (SideInput *side = sides->items; side < sides->items + sides->count; side++) {
        free(side->name);
        array_free(&side->values);
        free(side->columns.items);
    }
    free(sides->items);
    free(sides);
}

bool dataset_carries_state(const Dataset *data) {
    return data->carried && dataset_whole(data)->carried->is_carried;
}

// They go with the sides.
static void keep_states(UNUSED CarriedStates *states) {}

void dataset_reset_state(Dataset *data) {
    // Those of a suite's state inputs were carried too.
    for (size_t k = 0; data->sides && dataset_carries_state(data) && k < data->sides->count; k++)
        if (data->sides->items[k].is_state)
            array_free(&data->sides->items[k].values);
    dataset_store_states(data, NULL, 0);
    data->carried = data->sides ? &data->sides->states : NULL;
    data->free_carried = keep_states;
}
