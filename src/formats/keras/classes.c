// The tables of Keras's layer classes and operations, and what every call of one goes through.
#include "formats/keras/import.h"

static KerasCounts count_one(UNUSED const cJSON *entry) {
    return (KerasCounts){1};
}

static KerasCounts count_kernel_and_bias(const cJSON *entry) {
    return (KerasCounts){1U + has_bias(entry)};
}

enum {
    TAKES_ROWS = 1,
    TAKES_SEQUENCE = 2,
    TAKES_SEVERAL = 4, // tensors
    TAKES_MASKS = 8,   // tensors of truth values
    SUITS_STEP = 16,   // so TimeDistributed may hold it
    ROW_BY_ROW = TAKES_ROWS | SUITS_STEP,
};

typedef struct {
    const char *names;
    bool (*add)(Import *import, Error *error);
    int traits;
    const char *keywords;                     // that its call may have; for an operation, its config too
    KerasCounts (*count)(const cJSON *entry); // NULL without weights
} LayerClass;

static const LayerClass classes[] = {
    {KERAS_RECURRENT, add_recurrent, TAKES_SEQUENCE | TAKES_SEVERAL, "initial_state", count_recurrent},
    {"Bidirectional", add_bidirectional, TAKES_SEQUENCE | TAKES_SEVERAL, "initial_state", count_bidirectional},
    {"Embedding", add_embedding, SUITS_STEP, "", count_one},
    {"Masking", add_masking, 0, ""},
    {KERAS_DENSE, add_dense, ROW_BY_ROW, "", count_kernel_and_bias},
    {"Activation Softmax ReLU LeakyReLU ELU", add_activation, ROW_BY_ROW, ""},
    {"PReLU", add_prelu, ROW_BY_ROW, "", count_one},
    {KERAS_CONVOLUTION, add_convolution, SUITS_STEP, "", count_kernel_and_bias},
    {KERAS_POOLING, add_pooling, SUITS_STEP, ""},
    {KERAS_GLOBAL_POOLING, add_global_pooling, SUITS_STEP, ""},
    {KERAS_BATCH_NORM, add_batch_norm, ROW_BY_ROW, "", count_batch_norm},
    {"LayerNormalization", add_layer_norm, ROW_BY_ROW, "", count_layer_norm},
    {"Normalization", add_normalization, ROW_BY_ROW, "", count_normalization},
    {"Rescaling", add_rescaling, ROW_BY_ROW, ""},
    {"Flatten", add_flatten, SUITS_STEP, ""},
    {"Reshape", add_reshape, SUITS_STEP, ""},
    {"Permute", add_permute, SUITS_STEP, ""},
    {"RepeatVector", add_repeat, TAKES_ROWS, ""},
    {"Cropping1D", add_cropping, TAKES_SEQUENCE, ""},
    {"ZeroPadding1D", add_padding, TAKES_SEQUENCE, ""},
    {KERAS_IDENTITY, add_identity, SUITS_STEP, ""},
    {KERAS_MERGE, add_merge, TAKES_SEVERAL | SUITS_STEP, ""},
    {"Concatenate", add_concatenate, TAKES_SEVERAL | SUITS_STEP, ""},
    {"Dot", add_dot, TAKES_SEVERAL, ""},
    {KERAS_ATTENTION, add_attention, TAKES_SEVERAL, "use_causal_mask return_attention_scores", count_attention},
    {"MultiHeadAttention", add_multi_head, TAKES_SEVERAL,
     "value key query_mask value_mask key_mask use_causal_mask return_attention_scores", count_multi_head},
};

// Keras 3's name for each, and TensorFlow's.
static const LayerClass operations[] = {
    {"Add Subtract Multiply Divide TrueDivide Maximum Minimum add subtract multiply divide truediv maximum minimum",
     add_arithmetic, TAKES_SEVERAL, "y x2"},
    {"Negative negative", add_negative, TAKES_ROWS, ""},
    {"Power pow", add_power, TAKES_ROWS, "y x2"},
    {"Tanh Sigmoid Relu Relu6 LeakyRelu Elu Selu Softplus Softsign Silu Exp Log Sqrt Square Abs Absolute Softmax "
     "LogSoftmax HardSigmoid tanh sigmoid relu relu6 leaky_relu elu selu softplus softsign silu swish gelu exp log "
     "sqrt square abs softmax log_softmax",
     add_function, TAKES_ROWS, "axis alpha negative_slope"},
    {"Sum Mean Max Amax reduce_sum reduce_mean reduce_max", add_reduction, 0, "axis keepdims"},
    {"Concatenate concat", add_concatenate, TAKES_SEVERAL | TAKES_MASKS, "axis"},
    {"Stack stack", add_stack_of_vectors, TAKES_SEVERAL, "axis"},
    {"Matmul matmul", add_matmul, TAKES_SEVERAL, "b x2 transpose_a transpose_b adjoint_a adjoint_b"},
    {"GetItem getitem", add_slice, TAKES_MASKS, "slice_spec key"},
    {"Split split", add_split, 0, "axis num_or_size_splits indices_or_sections num"},
    {"Reshape reshape", add_reshape, 0, "shape newshape"},
    {"ExpandDims expand_dims", add_expand_dims, TAKES_MASKS, "axis"},
    {"Squeeze squeeze", add_squeeze, 0, "axis"},
    {"Transpose transpose Swapaxes", add_permute, 0, "axes perm axis1 axis2"},
    {"Cast cast identity convert_to_tensor ConvertToTensor stop_gradient StopGradient", add_cast, TAKES_MASKS, "dtype"},
    {"NotEqual not_equal ne", add_not_equal, 0, "y x2"},
    {"LogicalOr LogicalAnd logical_or logical_and", add_logic, TAKES_SEVERAL | TAKES_MASKS, "y x2"},
    {"Any All reduce_any reduce_all", add_truth_reduction, TAKES_MASKS, "axis keepdims"},
    {"ZerosLike OnesLike", add_truth_like, 0, ""},
    {"BroadcastTo", add_broadcast, TAKES_MASKS, "shape"},
};

static const LayerClass *find_row(const LayerClass *table, size_t count, const char *name) {
    for (size_t k = 0; k < count; k++)
        if (words_include(table[k].names, name))
            return &table[k];
    return NULL;
}

bool keras_knows_operation(const char *name) {
    return find_row(operations, COUNT_OF(operations), name) != NULL;
}

static const LayerClass *find_class(const cJSON *entry) {
    const char *operation = keras_operation(entry);
    return !keras_is_built_in(entry) ? NULL
           : operation               ? find_row(operations, COUNT_OF(operations), operation)
                                     : find_row(classes, COUNT_OF(classes), keras_class(entry));
}

bool keras_check_class(const cJSON *entry, Error *error) {
    static const char *const ways_out[][2] = {
        {"TextVectorization StringLookup IntegerLookup",
         "save the model from its Embedding on, and give the vocabulary as --vocab"},
        {"Lambda TensorFlowOpLayer", "rnnscope runs no Python, so write its function with keras.ops or standard "
                                     "layers, or open the folder that model.export() writes"},
        {"Conv3D Convolution2D ConvLSTM1D ConvLSTM2D",
         "save the model from its first plain recurrent layer on, and give each frame's features as the data"},
    };
    if (find_class(entry))
        return true;
    if (keras_operation(entry))
        return FAIL(
            error, "the operation %s is not supported; put a standard layer in its place, or save the model without it",
            keras_operation(entry));
    // Without a module, nothing says whose the class is.
    const char *way_out =
        keras_is_built_in(entry) && json_get(entry, "module")
            ? "save the recurrent layers as a model without it, and give what reaches them as the data"
            : "if it is your own, its code is not in the file, so write it with keras.ops or standard layers, or open "
              "the folder that model.export() writes";
    way_out = words_look_up(ways_out, COUNT_OF(ways_out), keras_class(entry), way_out);
    return FAIL(error, "%s%s is not supported; %s", keras_is_built_in(entry) ? "" : "the custom class ",
                keras_class(entry), way_out);
}

KerasCounts keras_count_arrays(const cJSON *entry) {
    const LayerClass *class = find_class(entry);
    return class && class->count ? class->count(entry) : (KerasCounts){0};
}

Argument *call_argument(const Import *import, size_t position, const char *keys) {
    for (size_t k = 0; k < import->argument_count; k++) {
        Argument *argument = &import->arguments[k];
        if (argument->key ? words_include(keys, argument->key) : k == position)
            return argument->is_tensor || argument->constant ? argument : NULL;
    }
    return NULL;
}

const cJSON *call_option(const Import *import, const char *keys) {
    const Argument *argument = call_argument(import, NOT_FOUND, keys);
    if (argument)
        return argument->constant;
    const cJSON *option = NULL;
    cJSON_ArrayForEach(option, json_get(import->entry, "config"))
        if (option->string && words_include(keys, option->string))
            return keras_unwrap(option);
    return NULL;
}

bool call_flag(const Import *import, const char *keys) {
    return cJSON_IsTrue(call_option(import, keys));
}

size_t call_operands(const Import *import) {
    size_t count = 0;
    while (count < import->argument_count && !import->arguments[count].key && import->arguments[count].is_tensor)
        count++;
    return count;
}

static bool is_unset(const cJSON *value) {
    for (const cJSON *item = cJSON_IsArray(value) ? value->child : NULL; item; item = item->next)
        if (!cJSON_IsNull(item))
            return false;
    return !value || cJSON_IsNull(value) || cJSON_IsFalse(value) || cJSON_IsArray(value);
}

static bool refuse_keyword(const char *key, Error *error) {
    return FAIL(error, "is called with %.60s, which is not supported; save the model without it", key);
}

static bool check_arguments(const Import *import, const LayerClass *class, Error *error) {
    for (size_t k = 0; k < import->argument_count; k++) {
        const Argument *argument = &import->arguments[k];
        const char *key = argument->key;
        bool is_mask = key && string_ends(key, "mask");
        if (!argument->is_tensor && (is_unset(argument->constant) || string_equal(key, "name")))
            continue;
        if (key && !string_equal(key, "mask") && !words_include(class->keywords, key))
            return refuse_keyword(key, error);
        if (argument->is_tensor && k > 0 && !is_mask && !(class->traits & TAKES_SEVERAL))
            return FAIL(error, "is given a second tensor, which is not supported; give it a constant there");
        if (!argument->is_tensor && k > 0 && !key && !keras_operation(import->entry))
            return refuse_keyword("a constant", error);
        if (argument->flow.is_mask && !is_mask && !(class->traits & TAKES_MASKS))
            return FAIL(error, "computes with truth values, which is not supported; pass them to a layer as its mask");
    }
    const cJSON *option = NULL;
    cJSON_ArrayForEach(option, json_get(keras_operation(import->entry) ? import->entry : NULL, "config"))
        if (option->string && !is_unset(option) && !words_include("name dtype trainable function", option->string) &&
            !words_include(class->keywords, option->string))
            return refuse_keyword(option->string, error);
    return (import->argument_count && import->arguments[0].is_tensor && !import->arguments[0].key) ||
           class->add == add_arithmetic || FAIL(error, "is called on no tensor; save the model again");
}

// Brings what flows in to a form that the layer takes.
static bool prepare_input(Import *import, int traits, Error *error) {
    Flow *flow = &import->flow;
    if (import->per_step && (!(traits & SUITS_STEP) || flow->rank < import->per_step))
        return FAIL(error, "TimeDistributed(%s) is not supported here; give each step's features as the data",
                    keras_class(import->entry));
    if ((traits & TAKES_SEQUENCE) && flow->rank != 2)
        return FAIL(error, "its input has %zu axes; rnnscope needs [batch, steps, features], or [batch, steps] of ids",
                    flow->rank + 1);
    if ((traits & TAKES_ROWS) && !flow->rank && !keras_operation(import->entry))
        return FAIL(error, "its input has no axis but the batch; reshape it to [batch, 1]");
    if (traits & TAKES_SEQUENCE)
        flow_arrange(import, flow, true);
    else if (traits & TAKES_ROWS)
        flow_arrange_rows(import, flow);
    return true;
}

static bool has_own_weights(const Layer *layer) {
    return layer->directions[0].weights[WEIGHT_KERNEL].values && layer->kind != LAYER_CONSTANT;
}

// Gives the layers of a later call the weights of those that the first one added.
static void share_weights(Model *model, const LayerUse *use, size_t first_value) {
    size_t owner = use->first_value;
    for (size_t value = first_value; value <= model->layer_count; value++) {
        Layer *layer = &model->layers[value - 1];
        if (!has_own_weights(layer))
            continue;
        while (owner <= use->last_value && !has_own_weights(&model->layers[owner - 1]))
            owner++;
        if (owner > use->last_value)
            return;
        model_share_weights(model, value - 1, owner++);
    }
}

static bool add_call(Import *import, const LayerClass *class, Error *error) {
    if (!check_arguments(import, class, error))
        return false;
    import->flow = import->argument_count ? import->arguments[0].flow : (Flow){0};
    size_t mask = import->flow.mask;
    if (!prepare_input(import, class->traits, error) || !class->add(import, error))
        return false;
    // Some pass a mask on only since Keras 3, and no operation does.
    bool drops_mask = keras_operation(import->entry) ||
                      (import->writer.release < KERAS_RELEASE(3, 0) &&
                       words_include("Normalization Rescaling Identity", keras_class(import->entry)));
    if (import->per_step && mask)
        import->flow.mask = mask;
    else if (drops_mask && !import->flow.is_mask)
        import->flow.mask = NO_MASK;
    return import->arrays_taken == import->layer->array_count ||
           FAIL(error, "has %zu arrays of weights, and a plain %s has %zu; save it as .keras, without quantisation",
                import->layer->array_count, keras_class(import->entry), import->arrays_taken);
}

bool import_call(Import *import, Error *error) {
    const KerasLayer *layer = import->list->layers;
    while (layer->entry != import->entry)
        layer++;
    import->layer = &import->list->layers[layer->same_as];
    LayerUse *use = &import->uses[layer->same_as];
    char *name = use->calls ? string_format("%s@%zu", import->layer->name, use->calls + 1) : string_copy(layer->name);
    size_t first_value = model_last_value(import->model) + 1;
    import->name = name;
    import->arrays_taken = 0;
    bool ok = add_call(import, find_class(import->entry), error) || FAIL_WITHIN(error, "layer %s", name);
    if (ok && use->calls++)
        share_weights(import->model, use, first_value);
    else
        *use = (LayerUse){1, first_value, model_last_value(import->model)};
    import->name = "output";
    free(name);
    return ok && within_limit(import->model->layer_count, MAX_LAYERS, "layers", "save a part of the model", error);
}
