// Follows a Functional model back from its output to its input, and refuses one that is not a chain.
#include "formats/keras/keras.h"
#include "rnnscope/base/memory.h"

// One output of one call of a layer.
typedef struct {
    const cJSON *entry, *call;
    size_t output;
} Source;

// A call is {args, kwargs} in Keras 3, and before that a list of [layer, call, output, kwargs].
static const cJSON *inputs_of(const cJSON *call) {
    return cJSON_IsObject(call) ? json_get(call, "args") : call;
}

static const cJSON *keywords_of(const cJSON *call) {
    return cJSON_IsObject(call) ? json_get(call, "kwargs") : cJSON_GetArrayItem(cJSON_GetArrayItem(call, 0), 3);
}

// The entry is NULL when `tensor` names nothing in the model.
static Source find_source(const cJSON *entries, const cJSON *tensor) {
    const cJSON *history = json_get(json_get(tensor, "config"), "keras_history"), *entry = NULL;
    const cJSON *reference = keras_unwrap(history ? history : tensor);
    size_t index = 0, output = 0;
    if (!json_size(cJSON_GetArrayItem(reference, 1), &index) || !json_size(cJSON_GetArrayItem(reference, 2), &output))
        return (Source){0};
    cJSON_ArrayForEach(entry, entries) {
        if (!string_equal(cJSON_GetStringValue(reference->child), keras_name(entry)))
            continue;
        // A nested model numbers its one call 0 or 1, depending on the version.
        const cJSON *calls = json_get(entry, "inbound_nodes"), *only = keras_only_item(calls);
        return (Source){entry, only ? only : cJSON_GetArrayItem(calls, (int)MIN(index, MAX_LAYERS)), output};
    }
    return (Source){0};
}

static Source first_input(const cJSON *entries, Source source) {
    return find_source(entries, cJSON_GetArrayItem(inputs_of(source.call), 0));
}

// A model's input or output, whether bare, in a list of one or in a dictionary of one.
static Source only_end(const cJSON *config, const char *key) {
    const cJSON *ends = keras_unwrap(json_get(config, key));
    return find_source(json_get(config, "layers"), cJSON_GetArraySize(ends) == 1 ? ends->child : ends);
}

// Keras 3 writes the mask of an Embedding as NotEqual(ids, 0), and that of a Masking layer as Any(NotEqual(x, value)).
static bool is_mask_of(const cJSON *entries, const cJSON *tensor, Source layer) {
    Source mask = find_source(entries, tensor);
    bool of_features = keras_is(layer.entry, "Masking");
    if (of_features && keras_is(mask.entry, "Any"))
        mask = first_input(entries, mask);
    else if (of_features)
        return false;
    const cJSON *value = cJSON_GetArrayItem(inputs_of(mask.call), 1);
    const cJSON *stated = json_get(json_get(layer.entry, "config"), "mask_value");
    bool is_same = cJSON_IsNull(stated) ? cJSON_IsNull(value) // both NaN
                                        : cJSON_GetNumberValue(value) == (stated ? cJSON_GetNumberValue(stated) : 0);
    return keras_is(mask.entry, "NotEqual") && is_same &&
           first_input(entries, mask).entry == first_input(entries, layer).entry;
}

// `masker` is the last layer before this one that may make a mask.
static bool read_keywords(const cJSON *entries, Source source, Source masker, KerasCall *call, Error *error) {
    const cJSON *argument = NULL;
    cJSON_ArrayForEach(argument, keywords_of(source.call)) {
        if (cJSON_IsNull(argument) || cJSON_IsFalse(argument))
            continue;
        if (!string_equal(argument->string, "mask") || !is_mask_of(entries, argument, masker))
            return FAIL(error, "is called with %s, which is not supported; save the model without it",
                        argument->string ? argument->string : "an argument");
        call->is_given_mask = true;
    }
    return true;
}

static bool check_source(Source source, Error *error) {
    const cJSON *inputs = inputs_of(source.call);
    bool is_recurrent = keras_option(source.entry, "return_sequences") || keras_is(source.entry, "Bidirectional");
    if (cJSON_GetArraySize(inputs) != 1 ||
        (cJSON_IsObject(source.call) && cJSON_GetArraySize(inputs->child) > 1 && cJSON_IsArray(inputs->child))) {
        if (is_recurrent)
            return FAIL(error, "is given an initial state, so the model is not a chain; save the encoder alone");
        return keras_check_class(source.entry, error) &&
               FAIL(error, "has several inputs, so the model is not a chain; save one branch as a model of its own");
    }
    if (source.output > (keras_flag(source.entry, "return_state", false) ? 1U : 0U))
        return FAIL(error, "its output %zu is used, which is not supported; use its first output, or h of return_state",
                    source.output);
    bool is_shared = !keras_only_item(json_get(source.entry, "inbound_nodes"));
    KerasCounts counts = keras_count_arrays(source.entry);
    return !is_shared ||
           (!counts.trained && !counts.fixed && !keras_option(source.entry, "layers") &&
            !keras_option(source.entry, "layer")) ||
           FAIL(error, "is used more than once, so the model is not a chain; give each use a layer of its own");
}

static Source previous_source(const cJSON *entries, Source source) {
    const cJSON *input = inputs_of(source.call)->child;
    return find_source(entries, keras_only_item(input) ? input->child : input);
}

// Fills `path` from the output back, with the input last.
static bool trace_back(const cJSON *config, Source *path, size_t *count, Error *error) {
    Source input = only_end(config, "input_layers"), at = only_end(config, "output_layers");
    if (!input.entry || !at.entry)
        return FAIL(error, "does not have exactly one %s, so it is not a chain; save one branch as a model of its own",
                    input.entry ? "output" : "input");
    for (; at.entry && *count < MAX_LAYERS; at = previous_source(json_get(config, "layers"), at)) {
        path[(*count)++] = at;
        if (at.entry == input.entry)
            return true;
        if (!check_source(at, error))
            return FAIL_WITHIN(error, "layer %s", keras_name(at.entry));
    }
    return FAIL(error, "its output does not lead back to its input, so it is not a chain; save the model again");
}

bool keras_order_calls(const cJSON *config, KerasCall *calls, size_t *count, Error *error) {
    Source *path = NEW(Source, MAX_LAYERS), masker = {0};
    bool ok = trace_back(config, path, count, error);
    for (size_t k = 0; ok && k < *count; k++) {
        Source source = path[*count - 1 - k];
        calls[k] = (KerasCall){source.entry, .gives_state = source.output == 1};
        ok = read_keywords(json_get(config, "layers"), source, masker, &calls[k], error) ||
             FAIL_WITHIN(error, "layer %s", keras_name(source.entry));
        if (keras_is(source.entry, "Masking") || keras_is(source.entry, "Embedding"))
            masker = source;
    }
    free(path);
    return ok;
}
