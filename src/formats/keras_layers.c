// The table of Keras layer classes, and how each becomes our layers.
#include "formats/keras.h"
#include "formats/readers.h"
#include "rnnscope/memory.h"

// One layer on its way into the model.
typedef struct {
    Model *model;
    const char *name;
    const cJSON *config;
    int version;
    KerasWeights weights;
    size_t weights_taken;
} Import;

static bool take_weight(Import *import, Direction *direction, WeightKind kind, Error *error) {
    if (import->weights_taken == import->weights.count)
        return FAIL(error, "has only %s of weights, too few for its config; save the model again",
                    counted(import->weights.count, "array").text);
    return tensor_from_array(&direction->weights[kind], &import->weights.arrays[import->weights_taken++], error);
}

static bool take_bias(Import *import, Direction *direction, Error *error) {
    return !json_bool(import->config, "use_bias", true) || take_weight(import, direction, WEIGHT_BIAS, error);
}

// The kernel comes first, and must be as wide as the config says under `width_key`.
static bool take_kernel(Import *import, Layer *layer, const char *width_key, Error *error) {
    if (!take_weight(import, &layer->directions[0], WEIGHT_KERNEL, error))
        return false;
    size_t units = 0, columns = layer->directions[0].weights[WEIGHT_KERNEL].columns;
    return (json_size(json_get(import->config, width_key), &units) && units * layer_gates(layer) == columns) ||
           FAIL(error, "its config has %s %zu, and its kernel %zu columns; they are not of the same model", width_key,
                units, columns);
}

// Leaves `activation` as it is when the config does not have the key.
static bool read_activation(const Import *import, const char *key, Activation *activation, Error *error) {
    const cJSON *value = json_get(import->config, key);
    if (!value)
        return true;
    const char *name = cJSON_IsNull(value) ? "linear" : cJSON_GetStringValue(value);
    if (!name || !activation_named(string_equal(name, "swish") ? "silu" : name, activation))
        return FAIL(error, "its %s %s is not supported; use one of Keras's usual activations, by name", key,
                    name ? name : json_string(value, "config", json_string(value, "class_name", "function")));
    if (activation->kind == ACTIVATION_HARD_SIGMOID && import->version >= 3)
        activation->alpha = 1.0F / 6;
    if (activation->kind == ACTIVATION_LEAKY_RELU)
        activation->alpha = 0.2F;
    return true;
}

static bool read_recurrent_options(Import *import, Layer *layer, Error *error) {
    static const char *const refused[] = {"time_major", "return_state"};
    for (size_t k = 0; k < COUNT_OF(refused); k++)
        if (json_bool(import->config, refused[k], false))
            return FAIL(error, "%s is not supported; save the model without it", refused[k]);
    if (json_bool(import->config, "stateful", false))
        strings_add(&import->model->assumptions, "layer %s is stateful; each input starts from a zero state",
                    import->name);
    layer->directions[0].reads_backwards = json_bool(import->config, "go_backwards", false);
    layer->zero_masked = json_bool(import->config, "zero_output_for_mask", false);
    return read_activation(import, "activation", &layer->activation, error) &&
           read_activation(import, "recurrent_activation", &layer->gate_activation, error);
}

static bool add_lstm(Import *import, Error *error) {
    Layer *layer = model_add(import->model, LAYER_LSTM, import->name);
    if (!read_recurrent_options(import, layer, error) || !take_kernel(import, layer, "units", error) ||
        !take_weight(import, &layer->directions[0], WEIGHT_RECURRENT, error) ||
        !take_bias(import, &layer->directions[0], error))
        return false;
    if (!json_bool(import->config, "return_sequences", false))
        model_add_final_state(import->model);
    return true;
}

static bool add_embedding(Import *import, Error *error) {
    Layer *layer = model_add(import->model, LAYER_EMBEDDING, import->name);
    layer->mask_zero = json_bool(import->config, "mask_zero", false);
    return take_kernel(import, layer, "output_dim", error);
}

static bool add_dense(Import *import, Error *error) {
    Layer *layer = model_add(import->model, LAYER_DENSE, import->name);
    Activation activation = {ACTIVATION_LINEAR};
    if (!read_activation(import, "activation", &activation, error) || !take_kernel(import, layer, "units", error) ||
        !take_bias(import, &layer->directions[0], error))
        return false;
    model_add_activation(import->model, activation);
    return true;
}

static bool add_activation(Import *import, Error *error) {
    Layer *layer = model_add(import->model, LAYER_ACTIVATION, import->name);
    layer->activation = (Activation){ACTIVATION_LINEAR};
    return read_activation(import, "activation", &layer->activation, error);
}

static bool add_identity(Import *import, Error *error) {
    (void)error;
    model_add(import->model, LAYER_IDENTITY, import->name);
    return true;
}

typedef struct {
    const char *name;
    bool (*add)(Import *import, Error *error); // NULL for a class that computes nothing
    bool has_weights;
} LayerClass;

static const LayerClass classes[] = {
    {"LSTM", add_lstm, true},         {"Embedding", add_embedding, true},
    {"Dense", add_dense, true},       {"Activation", add_activation, false},
    {"Dropout", add_identity, false}, {"InputLayer", NULL, false},
};

static const LayerClass *find_class(const cJSON *entry, Error *error) {
    const char *name = json_string(entry, "class_name", "a layer with no class");
    for (size_t k = 0; k < COUNT_OF(classes); k++)
        if (string_equal(classes[k].name, name))
            return &classes[k];
    Text known = {0};
    for (size_t k = 0; k < COUNT_OF(classes); k++)
        text_add(&known, "%s%s", k ? ", " : "", classes[k].name);
    FAIL(error, "%s is not supported; save the part of the model that uses only %s", name, known.bytes);
    text_free(&known);
    return NULL;
}

const char *keras_layer_name(const cJSON *entry) {
    return json_string(json_get(entry, "config"), "name", "unnamed");
}

bool keras_check_class(const cJSON *entry, Error *error) {
    return find_class(entry, error) != NULL;
}

// A dtype is a name, or a policy that holds one.
static void note_precision(const Import *import) {
    const cJSON *dtype = json_get(import->config, "dtype");
    const char *name = cJSON_IsString(dtype) ? dtype->valuestring : json_string(json_get(dtype, "config"), "name", "");
    if (string_ends(name, "float16") || string_ends(name, "float64"))
        strings_add(&import->model->assumptions, "layer %s is computed in float32, where Keras uses %s", import->name,
                    name);
}

bool keras_add_layer(Model *model, const cJSON *entry, const KerasSource *source, Error *error) {
    const LayerClass *class = find_class(entry, error);
    if (!class || !class->add)
        return class != NULL;
    Import import = {model, keras_layer_name(entry), json_get(entry, "config"), source->version};
    note_precision(&import);
    bool ok = (!class->has_weights || source->load_weights(source->context, import.name, &import.weights, error)) &&
              class->add(&import, error);
    if (ok && import.weights_taken != import.weights.count)
        ok = FAIL(error, "has %zu arrays of weights, and a plain %s has %zu; save it without adapters or quantisation",
                  import.weights.count, class->name, import.weights_taken);
    for (size_t k = 0; k < import.weights.count; k++)
        array_free(&import.weights.arrays[k]);
    free(import.weights.arrays);
    return ok;
}
