// The table of Keras layer classes, the simplest of them, and the loop that adds them to a model.
#include "formats/keras/import.h"
#include "formats/readers.h"
#include "rnnscope/base/memory.h"

#include <math.h>

Layer *import_add(Import *import, LayerKind kind) {
    return model_add(import->model, kind, import->layer->name);
}

const Array *take_array(Import *import, Error *error) {
    if (import->arrays_taken < import->layer->array_count)
        return &import->layer->arrays[import->arrays_taken++];
    FAIL(error, "has only %s of weights, too few for its config; give the architecture that they were saved from",
         counted(import->layer->array_count, "array").text);
    return NULL;
}

bool take_tensor(Import *import, Tensor *tensor, Error *error) {
    const Array *array = take_array(import, error);
    return array && tensor_from_array(tensor, array, error);
}

bool check_kernel(Import *import, const cJSON *entry, const char *key, const Tensor *kernel, size_t gates,
                  Error *error) {
    import->width = 0;
    return option_size(entry, key, &import->width, error) &&
           (import->width * gates == kernel->columns ||
            FAIL(error, "its config has %s %zu, and its kernel %zu columns; they are not of the same model", key,
                 import->width, kernel->columns));
}

// A pool over one step changes nothing but the mask.
void drop_stale_mask(Import *import) {
    if (import->mask != MASK_STALE)
        return;
    Model *model = import->model;
    Layer *pool = model_add(model, LAYER_POOL, model->layers[model->layer_count - 1].name);
    pool->reduction = REDUCE_MAX;
    pool->implicit = true;
    import->mask = MASK_NONE;
}

static bool add_embedding(Import *import, Error *error) {
    if (import->model->layer_count || import->input_axes > 1)
        return FAIL(error,
                    "an Embedding must come first and read [batch, steps] of ids; save the model from this layer on");
    start_sequence(import, import->steps, 1);
    Layer *layer = import_add(import, LAYER_EMBEDDING);
    Tensor *kernel = &layer->directions[0].weights[WEIGHT_KERNEL];
    layer->mask_zero = keras_flag(import->entry, "mask_zero", false);
    import->mask = layer->mask_zero ? MASK_ACTIVE : MASK_NONE;
    return take_tensor(import, kernel, error) && check_kernel(import, import->entry, "output_dim", kernel, 1, error);
}

static bool add_dense(Import *import, Error *error) {
    const cJSON *entry = import->entry;
    Tensor *weights = import_add(import, LAYER_DENSE)->directions[0].weights;
    Activation activation = {ACTIVATION_LINEAR};
    if (!option_activation(import, entry, "activation", &activation, error) ||
        !take_tensor(import, &weights[WEIGHT_KERNEL], error) ||
        !check_kernel(import, entry, option_key(entry, "units", "output_dim"), &weights[WEIGHT_KERNEL], 1, error) ||
        (has_bias(entry) && !take_tensor(import, &weights[WEIGHT_BIAS], error)))
        return false;
    model_add_activation(import->model, activation);
    return true;
}

static bool add_activation(Import *import, Error *error) {
    // This layer would lay a mask of steps over its features.
    if (keras_is(import->entry, "Softmax") && import->mask == MASK_ACTIVE &&
        import->writer.release > KERAS_RELEASE(2, 4))
        return FAIL(error, "a Softmax layer on a masked sequence is not supported; use Activation(\"softmax\")");
    return activation_of_layer(import, import->entry, &import_add(import, LAYER_ACTIVATION)->activation, error);
}

static bool add_masking(Import *import, Error *error) {
    double value = json_get(json_get(import->entry, "config"), "mask_value") ? NAN : 0; // NaN is parsed as null
    if (!option_number(import->entry, "mask_value", &value, error))
        return false;
    // Without steps, the layer can only put zeros in the place of zeros, and nothing heeds its mask.
    if (import->form != FORM_SEQUENCE)
        return (value == 0 && import->form != FORM_ONE_ROW && (import->form != FORM_RAW || import->input_axes == 1)) ||
               FAIL(error, "needs [batch, steps, features]; put it there, or use mask_zero on an Embedding");
    import_add(import, LAYER_MASKING)->mask_value = (float)value;
    import->mask = MASK_ACTIVE;
    return true;
}

static bool add_identity(Import *import, UNUSED Error *error) {
    if (import->form != FORM_RAW)
        import_add(import, LAYER_IDENTITY);
    return true;
}

static KerasCounts count_kernel(UNUSED const cJSON *entry) {
    return (KerasCounts){1};
}

static KerasCounts count_kernel_and_bias(const cJSON *entry) {
    return (KerasCounts){1U + has_bias(entry)};
}

typedef enum {
    TAKES_ANYTHING, // and sees to the form itself
    TAKES_ROWS,
    TAKES_SEQUENCE,
} InputRule;

typedef struct {
    const char *names;
    bool (*add)(Import *import, Error *error);
    InputRule input_rule;
    bool suits_one_step;                      // so TimeDistributed may hold it
    KerasCounts (*count)(const cJSON *entry); // NULL without weights
} LayerClass;

static const LayerClass classes[] = {
    {KERAS_RECURRENT, add_recurrent, TAKES_SEQUENCE, false, count_recurrent},
    {"Bidirectional", add_bidirectional, TAKES_SEQUENCE, false, count_bidirectional},
    {"Embedding", add_embedding, TAKES_ANYTHING, false, count_kernel},
    {"Masking", add_masking, TAKES_ANYTHING},
    {KERAS_DENSE, add_dense, TAKES_ROWS, true, count_kernel_and_bias},
    {"Activation Softmax ReLU LeakyReLU ELU", add_activation, TAKES_ROWS, true},
    {KERAS_CONVOLUTION, add_convolution, TAKES_SEQUENCE, false, count_kernel_and_bias},
    {KERAS_POOLING, add_pooling, TAKES_SEQUENCE},
    {KERAS_GLOBAL_POOLING, add_global_pooling, TAKES_SEQUENCE},
    {KERAS_BATCH_NORM, add_batch_norm, TAKES_ROWS, true, count_batch_norm},
    {"LayerNormalization", add_layer_norm, TAKES_ROWS, true, count_layer_norm},
    {"Normalization", add_normalization, TAKES_ROWS, true, count_normalization},
    {"Rescaling", add_rescaling, TAKES_ROWS, true},
    {"Flatten", add_flatten, TAKES_ANYTHING, true},
    {"Reshape", add_reshape, TAKES_ANYTHING},
    {"RepeatVector", add_repeat, TAKES_ROWS},
    {KERAS_IDENTITY, add_identity, TAKES_ANYTHING, true},
};

static const LayerClass *find_class(const cJSON *entry) {
    for (size_t k = 0; k < COUNT_OF(classes) && keras_is_built_in(entry); k++)
        if (words_include(classes[k].names, keras_class(entry)))
            return &classes[k];
    return NULL;
}

bool keras_check_class(const cJSON *entry, Error *error) {
    static const char *const ways_out[][2] = {
        {"TextVectorization StringLookup IntegerLookup",
         "save the model from its Embedding on, and give the vocabulary as --vocab"},
        {"Lambda TFOpLambda TensorFlowOpLayer SlicingOpLambda",
         "rnnscope runs no Python, so put a standard layer in its place, or save the model without it"},
        {"Add Subtract Multiply Average Maximum Minimum Concatenate Dot Merge Attention AdditiveAttention "
         "MultiHeadAttention",
         "the model is not a chain, so save the layers before this one as a model of their own"},
        {"Conv2D Conv3D Convolution2D ConvLSTM1D ConvLSTM2D",
         "save the model from its first plain recurrent layer on, and give each frame's features as the data"},
    };
    if (find_class(entry))
        return true;
    const char *way_out = "save the recurrent layers as a model without it, and give what reaches them as the data";
    for (size_t k = 0; k < COUNT_OF(ways_out); k++)
        way_out = words_include(ways_out[k][0], keras_class(entry)) ? ways_out[k][1] : way_out;
    return FAIL(error, "%s%s is not supported; %s", keras_is_built_in(entry) ? "" : "the custom class ",
                keras_class(entry), way_out);
}

KerasCounts keras_count_arrays(const cJSON *entry) {
    const LayerClass *class = find_class(entry);
    return class && class->count ? class->count(entry) : (KerasCounts){0};
}

// Brings what flows in to a form that the layer takes.
static bool prepare_input(Import *import, InputRule input_rule, Error *error) {
    if (input_rule == TAKES_ANYTHING)
        return true;
    if (import->form == FORM_FOLDED)
        return FAIL(error,
                    "follows a Reshape that cuts a vector into steps, which is supported only as the last layer");
    if (import->form == FORM_RAW && (import->input_axes > 1 || input_rule == TAKES_SEQUENCE || !import->steps))
        return FAIL(error, "its input has %zu axes; rnnscope needs [batch, steps, features], or [batch, steps] of ids",
                    import->input_axes + 1);
    if (import->form == FORM_RAW) {
        start_sequence(import, 1, import->steps);
        model_add(import->model, LAYER_REDUCE, "input")->reduction = REDUCE_FLATTEN;
        end_sequence(import, import->width);
    }
    if (import->form == FORM_ONE_ROW && input_rule == TAKES_SEQUENCE) {
        Layer *repeat = model_add(import->model, LAYER_REPEAT, import->layer[-1].name);
        repeat->repeats = 1;
        repeat->implicit = true;
        import->form = FORM_SEQUENCE;
    }
    return true;
}

static bool add_layer(Import *import, const KerasLayer *layer, Error *error) {
    const LayerClass *class = find_class(layer->entry);
    import->layer = layer;
    import->entry = layer->entry;
    import->arrays_taken = 0;
    if (layer->per_step && (!class->suits_one_step || import->form == FORM_VECTOR))
        return FAIL(error, "TimeDistributed(%s) is not supported here; give each step's features as the data",
                    keras_class(layer->entry));
    if (layer->is_given_mask && import->mask != MASK_ACTIVE)
        return FAIL(error,
                    "is called with a mask that does not reach it by itself; put a Masking layer just before it");
    if (!prepare_input(import, class->input_rule, error) || !class->add(import, error))
        return false;
    // These pass a mask on only since Keras 3.
    if (import->mask == MASK_ACTIVE && import->writer.release < KERAS_RELEASE(3, 0) && !layer->per_step &&
        words_include("Normalization Rescaling Identity", keras_class(layer->entry)))
        import->mask = MASK_STALE;
    return import->arrays_taken == layer->array_count ||
           FAIL(error, "has %zu arrays of weights, and a plain %s has %zu; save it as .keras, without quantisation",
                layer->array_count, keras_class(layer->entry), import->arrays_taken);
}

static bool read_input_shape(Import *import, const cJSON *shape, Error *error) {
    size_t steps = 0, width = 1;
    if (!json_size(cJSON_GetArrayItem(shape, 0), &import->model->batch))
        import->model->batch = 0;
    for (const cJSON *axis = cJSON_GetArrayItem(shape, 1); axis; axis = axis->next) {
        size_t size = 0;
        if (!cJSON_IsNull(axis) && !json_size(axis, &size))
            return FAIL(error, "its input shape is not made of whole numbers; save the model again");
        if (import->input_axes++)
            width = size_product(width, size);
        else
            steps = size;
    }
    start_sequence(import, steps, import->input_axes ? width : 0);
    if (import->input_axes && import->input_axes != 2)
        import->form = FORM_RAW;
    return true;
}

bool keras_build(Model *model, const KerasChain *chain, KerasWriter writer, Error *error) {
    Import import = {model, writer};
    if (!read_input_shape(&import, chain->input_shape, error))
        return false;
    for (size_t k = 0; k < chain->count; k++)
        if (!add_layer(&import, &chain->layers[k], error))
            return FAIL_WITHIN(error, "layer %s", chain->layers[k].name);
    return true;
}
