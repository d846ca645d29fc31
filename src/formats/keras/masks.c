// Keras's masks. Those that Keras 3 spells out as operations on truth values are worked out here, and become no layers
// unless one differs from the mask that its sequence carries anyway.
#include "formats/keras/import.h"

#include <math.h>

static bool check_known(size_t mask, Error *error) {
    return (mask != UNKNOWN_MASK && mask != FULL_MASK) ||
           FAIL(error, "its mask is made in a way that is not supported; put a Masking layer just before it");
}

bool flow_carry(Import *import, Flow *flow, size_t mask, Error *error) {
    if (flow->carried == mask)
        return true;
    if (!check_known(mask, error))
        return false;
    // A pool over one step changes nothing but the mask, and leaves a chain a chain.
    bool pools = !mask && import->has_two_ends && flow->in_steps && flow->value == model_last_value(import->model);
    Layer *layer = flow_add_implicit(import, flow, pools ? LAYER_POOL : LAYER_SET_MASK, "mask");
    layer->reduction = pools ? REDUCE_MAX : 0;
    if (mask)
        layer_add_source(layer, mask);
    flow->carried = mask;
    return true;
}

bool flow_fill_masked(Import *import, Flow *flow, size_t mask, float number, Error *error) {
    if (!check_known(mask, error))
        return false;
    Layer *layer = flow_add_implicit(import, flow, LAYER_SET_MASK, "mask");
    layer_add_source(layer, mask);
    layer->zero_masked = true;
    layer->mask_value = number;
    flow->carried = mask;
    return true;
}

size_t join_masks(Import *import, MaskRule rule, size_t first, size_t second) {
    size_t neutral = rule == MASKS_ANY ? NO_MASK : FULL_MASK, absorbing = rule == MASKS_ANY ? FULL_MASK : NO_MASK;
    if (first == absorbing || second == absorbing)
        return absorbing;
    if (first == second || first == neutral || second == neutral)
        return first == neutral ? second : first;
    if (first == UNKNOWN_MASK || second == UNKNOWN_MASK)
        return UNKNOWN_MASK;
    for (size_t k = 0; k < import->joined_count; k++) {
        const JoinedMask *known = &import->joined[k];
        if (known->rule == rule && known->first == first && known->second == second)
            return known->joined;
    }
    // Only for its mask, and dropped if no layer asks for that.
    Flow both = {.value = first, .rank = 2, .in_steps = true};
    Layer *layer = flow_add(import, &both, LAYER_CONCATENATE, "masks");
    layer_add_source(layer, second);
    layer->mask_rule = rule;
    APPEND(import->joined, import->joined_count, (JoinedMask){rule, first, second, both.value});
    return both.value;
}

// Of the steps whose features all equal a number.
static size_t mask_where_equal(Import *import, Flow flow, float number) {
    if (flow.rank != 1 && flow.rank != 2)
        return UNKNOWN_MASK;
    Model *model = import->model;
    for (size_t l = 0; l < model->layer_count; l++) {
        const Layer *layer = &model->layers[l];
        bool is_same = layer->mask_value == number || (isnan(layer->mask_value) && isnan(number));
        if ((layer->kind == LAYER_MASKING || layer->mask_zero) && is_same && layer->from[0] == flow.value)
            return l + 1;
    }
    flow_arrange(import, &flow, true);
    flow_add(import, &flow, LAYER_MASKING, NULL)->mask_value = number;
    return flow.value;
}

size_t flow_as_mask(Import *import, Flow flow) {
    if (!flow.is_mask)
        return flow.rank == 1 ? mask_where_equal(import, flow, 0) : UNKNOWN_MASK;
    return flow.mask == flow.mask_of_all ? flow.mask : UNKNOWN_MASK;
}

static bool give_truth(Import *import, size_t rank, size_t any, size_t all) {
    import->flow = (Flow){.rank = rank, .is_mask = true, .mask = any, .mask_of_all = all};
    return true;
}

bool add_not_equal(Import *import, UNUSED Error *error) {
    const Argument *other = call_argument(import, 1, "y x2");
    const Flow *flow = &import->flow;
    size_t mask = UNKNOWN_MASK;
    if (!other || cJSON_IsNumber(other->constant)) // NaN is parsed as null
        mask = mask_where_equal(import, *flow, other ? (float)other->constant->valuedouble : NAN);
    return give_truth(import, flow->rank, mask, flow->rank == 1 || flow_features(flow) == 1 ? mask : UNKNOWN_MASK);
}

bool add_logic(Import *import, UNUSED Error *error) {
    const Argument *other = call_argument(import, 1, "y x2");
    MaskRule rule = words_include("LogicalOr logical_or", keras_operation(import->entry)) ? MASKS_ALL : MASKS_ANY;
    size_t mask = other && other->is_tensor
                      ? join_masks(import, rule, flow_as_mask(import, import->flow), flow_as_mask(import, other->flow))
                      : UNKNOWN_MASK;
    return give_truth(import, import->flow.rank, mask, mask);
}

// Across the features; or across masks that were stacked on axis 0, as Keras did before 3.5.
static bool is_across_masks(const Import *import) {
    const cJSON *axis = call_option(import, "axis");
    return import->flow.is_mask && import->flow.rank == 2 &&
           (axis_in(import, axis, 2) == 1 || cJSON_GetNumberValue(axis) == 0);
}

bool add_truth_reduction(Import *import, UNUSED Error *error) {
    bool of_any = words_include("Any reduce_any", keras_operation(import->entry));
    size_t mask = !is_across_masks(import) ? UNKNOWN_MASK : of_any ? import->flow.mask : import->flow.mask_of_all;
    return give_truth(import, 1U + call_flag(import, "keepdims"), mask, mask);
}

bool add_truth_like(Import *import, UNUSED Error *error) {
    size_t mask = keras_is(import->entry, "OnesLike") ? NO_MASK : FULL_MASK;
    return give_truth(import, import->flow.rank, mask, mask);
}

bool concatenate_masks(Import *import, UNUSED Error *error) {
    size_t any = FULL_MASK, all = NO_MASK;
    for (size_t k = 0; k < call_operands(import); k++) {
        const Flow *flow = &import->arguments[k].flow;
        if (!flow->is_mask || !is_across_masks(import))
            return give_truth(import, 2, UNKNOWN_MASK, UNKNOWN_MASK);
        any = join_masks(import, MASKS_ALL, any, flow->mask);
        all = join_masks(import, MASKS_ANY, all, flow->mask_of_all);
    }
    return give_truth(import, 2, any, all);
}

bool add_broadcast(Import *import, Error *error) {
    return import->flow.is_mask || FAIL(error, "BroadcastTo is supported only on a mask; use RepeatVector");
}
