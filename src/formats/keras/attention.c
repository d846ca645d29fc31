// Keras's Attention, AdditiveAttention and MultiHeadAttention.
#include "formats/keras/import.h"

#include <math.h>

enum { QUERY, VALUE, KEY, OPERANDS };

static bool scores_by_concat(const cJSON *entry) {
    return string_equal(cJSON_GetStringValue(keras_option(entry, "score_mode")), "concat");
}

static bool uses_scale(const cJSON *entry) {
    return keras_flag(entry, "use_scale", keras_is(entry, "AdditiveAttention"));
}

KerasCounts count_attention(const cJSON *entry) {
    return (KerasCounts){(size_t)uses_scale(entry) + scores_by_concat(entry)};
}

KerasCounts count_multi_head(const cJSON *entry) {
    return (KerasCounts){has_bias(entry) ? 8 : 4};
}

static bool read_operands(Import *import, Flow *operands, Error *error) {
    static const char *const keys[OPERANDS] = {"", "value", "key"};
    for (size_t k = 0; k < OPERANDS; k++) {
        const Argument *argument = call_argument(import, k, keys[k]);
        if (k == KEY && !argument) {
            operands[KEY] = operands[VALUE];
            continue;
        }
        if (!argument || !argument->is_tensor || argument->flow.rank != 2)
            return FAIL(error, "needs queries and values of [batch, steps, features]; with fewer axes, Keras attends "
                               "across the inputs of a batch, so reshape a vector to (1, features)");
        operands[k] = argument->flow;
        if (k == QUERY)
            flow_arrange_rows(import, &operands[k]);
        else
            flow_arrange(import, &operands[k], true);
    }
    return true;
}

// The layer that gives the weights, which become the flow.
static Layer *add_scores(Import *import, Flow *operands, size_t query_mask, size_t key_mask, Error *error) {
    if (!flow_carry(import, &operands[QUERY], query_mask, error) ||
        !flow_carry(import, &operands[KEY], key_mask, error))
        return NULL;
    import->flow = operands[QUERY];
    Layer *layer = import_add(import, LAYER_ATTENTION);
    layer_add_source(layer, operands[KEY].value);
    layer->causal = call_flag(import, "use_causal_mask") || keras_flag(import->entry, "causal", false);
    return layer;
}

// Ours have the heads inside each query's row, and MultiHeadAttention's have them outside.
static void give_scores_by_head(Import *import, Flow scores, size_t heads) {
    size_t queries = scores.sizes[0], keys = scores.sizes[1] / heads, *parts = NEW(size_t, heads);
    for (size_t head = 0; head < heads; head++) {
        Flow part = scores;
        flow_select_features(import, &part, (Indices){(long)(head * keys), (long)((head + 1) * keys), 1},
                             phrase("head%zu", head).text);
        parts[head] = part.value;
    }
    Layer *layer = flow_add(import, &scores, LAYER_CONCATENATE, "scores");
    layer_set_sources(layer, parts, heads);
    layer->along_steps = true;
    flow_add_implicit(import, &scores, LAYER_RESHAPE, "scores")->shape =
        (Shape){heads, size_product(queries, keys), true};
    import_give(import, (Flow){scores.value, 3, {heads, queries, keys}, .in_steps = true});
    free(parts);
}

// The scores are the call's second output.
static void add_weighted_sum(Import *import, const Flow *operands, size_t heads) {
    Flow scores = import->flow;
    scores.sizes[1] = size_product(operands[KEY].sizes[0], heads);
    scores.mask = NO_MASK;
    Layer *layer = flow_add_implicit(import, &import->flow, LAYER_WEIGHTED_SUM, "sum");
    layer_add_source(layer, operands[VALUE].value);
    layer->heads = heads;
    import->flow.sizes[1] = operands[VALUE].sizes[1];
    if (!call_flag(import, "return_attention_scores"))
        return;
    if (!keras_is(import->entry, "MultiHeadAttention"))
        import_give(import, scores);
    else if (scores.sizes[1] && scores.sizes[1] <= MAX_VALUES && heads < MAX_LAYERS)
        give_scores_by_head(import, scores, heads);
}

bool add_attention(Import *import, Error *error) {
    const cJSON *entry = import->entry;
    Flow operands[OPERANDS];
    if (!read_operands(import, operands, error))
        return false;
    if (scores_by_concat(entry))
        return FAIL(error, "score_mode=\"concat\" is not supported; use AdditiveAttention");
    // The scores that it returns take no notice of the queries' mask.
    size_t query_mask = operands[QUERY].mask;
    bool masks_later = query_mask && call_flag(import, "return_attention_scores");
    Layer *layer = add_scores(import, operands, masks_later ? NO_MASK : query_mask, operands[VALUE].mask, error);
    if (!layer || (uses_scale(entry) && !take_matrix(import, 1, &layer->directions[0].weights[WEIGHT_KERNEL], error)))
        return false;
    layer->additive = keras_is(entry, "AdditiveAttention");
    layer->zero_masked = true;
    add_weighted_sum(import, operands, 1);
    return !masks_later || flow_fill_masked(import, &import->flow, query_mask, 0, error);
}

static bool add_projection(Import *import, Flow *flow, const char *part, size_t rows, Error *error) {
    Tensor *weights = flow_add(import, flow, LAYER_DENSE, part)->directions[0].weights;
    if (!take_matrix(import, rows, &weights[WEIGHT_KERNEL], error))
        return false;
    flow->sizes[1] = weights[WEIGHT_KERNEL].columns;
    return !has_bias(import->entry) || take_matrix(import, 1, &weights[WEIGHT_BIAS], error);
}

static size_t given_mask(Import *import, const char *key, size_t fallback) {
    const Argument *argument = call_argument(import, NOT_FOUND, key);
    return argument && argument->is_tensor ? flow_as_mask(import, argument->flow) : fallback;
}

bool add_multi_head(Import *import, Error *error) {
    const cJSON *entry = import->entry, *axes = keras_option(entry, "attention_axes");
    Flow operands[OPERANDS];
    size_t heads = 1, key_size = 1, width = 0;
    double dropout = 0;
    if (!read_operands(import, operands, error) || !option_size(entry, "num_heads", &heads, error) ||
        !option_size(entry, "key_dim", &key_size, error) || !option_size(entry, "output_shape", &width, error) ||
        !option_number(entry, "dropout", &dropout, error))
        return false;
    if (axes && axis_in(import, axes, 2) != 0)
        return FAIL(error, "its attention_axes are not the steps, which is not supported; leave that option out");
    // It has heeded and passed on the masks of its inputs since Keras 2.10.
    for (size_t k = 0; k < OPERANDS && import->writer.release < KERAS_RELEASE(2, 10); k++)
        operands[k].mask = NO_MASK;
    size_t query_mask = given_mask(import, "query_mask", operands[QUERY].mask);
    size_t key_mask = join_masks(import, MASKS_ANY, given_mask(import, "value_mask", operands[VALUE].mask),
                                 given_mask(import, "key_mask", operands[KEY].mask));
    // Since Keras 3.8 it takes the masks off the very tensors that it is given, and so from their later readers.
    for (size_t k = 0; k < OPERANDS && import->writer.release >= KERAS_RELEASE(3, 8); k++)
        if (operands[k].value <= MAX_LAYERS)
            import->lost_mask[operands[k].value] = true;
    if (!add_projection(import, &operands[QUERY], "query", operands[QUERY].sizes[1], error) ||
        !add_projection(import, &operands[KEY], "key", operands[KEY].sizes[1], error) ||
        !add_projection(import, &operands[VALUE], "value", operands[VALUE].sizes[1], error))
        return false;
    Layer *layer = add_scores(import, operands, query_mask, key_mask, error);
    if (!layer)
        return false;
    layer->heads = heads;
    layer->scale = (float)(1 / sqrt((double)key_size));
    // With these options it goes through the Softmax layer, which has zeroed what is masked since Keras 3.10.
    layer->zero_masked =
        import->writer.release >= KERAS_RELEASE(3, 10) && (dropout > 0 || call_flag(import, "return_attention_scores"));
    add_weighted_sum(import, operands, heads);
    return add_projection(import, &import->flow, "output", import->flow.sizes[1], error);
}
