// What the class and the attributes of a saved module add to its tensors.
#include "formats/torch/torch.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

static const char *class_name(const Module *module) {
    return name_leaf(pickled_class(module->object));
}

static double number(const Module *module, const char *name, double fallback) {
    return pickled_number(pickled_attribute(module->object, name), fallback);
}

static const char *text(const Module *module, const char *name) {
    return pickled_text(pickled_attribute(module->object, name));
}

// An option of a one-dimensional layer is a number, or a tuple of one. Anything else is SIZE_MAX, which no check
// passes.
static size_t extent(const Module *module, const char *name, size_t fallback) {
    const Pickled *value = pickled_attribute(module->object, name);
    if (!value || value->kind == PICKLE_NONE)
        return fallback;
    size_t size = SIZE_MAX;
    pickled_size(value->kind == PICKLE_LIST && value->count == 1 ? value->items[0] : value, &size);
    return size;
}

static bool refuse_option(const Module *module, const char *option, Error *error) {
    return FAIL(error, "%s: %s with this %s is not supported; use the default", module_label(module),
                class_name(module), option);
}

// The module that last set the order of the axes, among those before this one in its Sequential; or NULL. With
// `past_own`, the user's own classes are taken to keep that order.
static const Module *find_layout(const Net *net, const Module *module, bool past_own) {
    for (const Module *at = module; module->sequence && at > net->modules && (--at)->sequence == module->sequence;) {
        bool is_own = !string_starts(pickled_class(at->object), "torch.nn.");
        if (at->kind == MODULE_NOTHING ? (is_own && !past_own) || string_equal(class_name(at), "Flatten")
                                       : at->kind != MODULE_ACTIVATION && at->kind != MODULE_BATCH_NORM)
            return at;
    }
    return NULL;
}

// Whether the module gets [inputs, channels, steps], as a Conv1d or a pool gives.
static bool gets_steps_last(const Net *net, const Module *module, bool past_own) {
    const Module *source = find_layout(net, module, past_own);
    return source && (source->kind == MODULE_CONV || source->kind == MODULE_POOL);
}

static bool refuse_across_steps(const Module *module, const char *way_out, Error *error) {
    return FAIL(error, "%s: after a Conv1d or a pool, this %s runs over the steps, which is not supported; %s",
                module_label(module), class_name(module), way_out);
}

static bool read_embedding(Module *module, Error *error) {
    size_t rows = module->outputs;
    if (!module->may_embed)
        return refuse_option(module, "weight", error);
    module->kind = MODULE_EMBEDDING;
    module->may_embed = false;
    module->outputs = module->inputs;
    module->inputs = rows;
    return isnan(number(module, "max_norm", NAN)) || refuse_option(module, "max_norm", error);
}

static bool read_conv(Module *module, Error *error) {
    Window *window = &module->window;
    const char *padding = text(module, "padding"), *mode = text(module, "padding_mode");
    window->stride = extent(module, "stride", 1);
    window->dilation = extent(module, "dilation", 1);
    window->pad_same = string_equal(padding, "same");
    window->pad_before = window->pad_after = padding ? 0 : extent(module, "padding", 0);
    module->groups = extent(module, "groups", 1);
    if (!module->groups || module->outputs % module->groups)
        return refuse_option(module, "groups", error);
    if (number(module, "transposed", 0) != 0)
        return refuse_option(module, "transposed", error);
    module->inputs *= module->groups;
    return !mode || string_equal(mode, "zeros") || !(window->pad_same || window->pad_before) ||
           refuse_option(module, "padding_mode", error);
}

static bool read_recurrent(Module *module, UNUSED Error *error) {
    if (string_equal(text(module, "mode"), "RNN_RELU") || string_equal(text(module, "nonlinearity"), "relu"))
        module->activation.kind = module->cell == LAYER_RNN ? ACTIVATION_RELU : ACTIVATION_TANH;
    return true;
}

static bool read_norm(Module *module, Error *error) {
    module->epsilon = (float)number(module, "eps", 1e-5);
    if (string_starts(class_name(module), "BatchNorm") && module->kind != MODULE_BATCH_NORM)
        return refuse_option(module, "track_running_stats", error);
    if (module->kind != MODULE_NOTHING)
        return true;
    module->kind = MODULE_LAYER_NORM; // without elementwise_affine
    module->inputs = module->outputs = extent(module, "normalized_shape", 0);
    return (module->inputs && module->inputs <= MAX_STEPS) || refuse_option(module, "normalized_shape", error);
}

static bool read_pool(Module *module, Error *error) {
    size_t size = extent(module, "kernel_size", 0), padding = extent(module, "padding", 0);
    module->kind = MODULE_POOL;
    module->reduction = string_starts(class_name(module), "Max") ? REDUCE_MAX : REDUCE_MEAN;
    module->window = (Window){size, extent(module, "stride", size), 1, padding, padding};
    if (padding && number(module, "count_include_pad", 0) != 0)
        return refuse_option(module, "padding", error);
    if (extent(module, "dilation", 1) != 1)
        return refuse_option(module, "dilation", error);
    return number(module, "ceil_mode", 0) == 0 || refuse_option(module, "ceil_mode", error);
}

static bool read_adaptive_pool(Module *module, Error *error) {
    module->kind = MODULE_HEAD;
    module->head = strstr(class_name(module), "Max") ? HEAD_MAX : HEAD_MEAN;
    return extent(module, "output_size", 0) == 1 ||
           FAIL(error, "%s: %s is supported only with output_size=1", module_label(module), class_name(module));
}

static bool read_softmax_axis(const Net *net, Module *module, Error *error) {
    double axis = number(module, "dim", -1);
    if (gets_steps_last(net, module, false))
        return axis == 1 || axis == -2 || refuse_across_steps(module, "use dim=1, for the channels", error);
    module->softmax_on_axis_1 = axis == 1 && !gets_steps_last(net, module, true);
    return !module->sequence || axis == -1 || axis == 1 || axis == 2 || refuse_option(module, "dim", error);
}

static bool read_activation(const Net *net, Module *module, Activation activation, Error *error) {
    enum { SOFTPLUS_IS_LINEAR = 15 }; // from here on, float32 cannot tell it from its input
    const char *approximate = text(module, "approximate");
    module->kind = MODULE_ACTIVATION;
    module->activation = activation;
    module->activation.alpha = (float)number(module, "negative_slope", number(module, "alpha", activation.alpha));
    if (approximate && !string_equal(approximate, "none"))
        return refuse_option(module, "approximate", error);
    if (activation.kind == ACTIVATION_SOFTPLUS && !(number(module, "threshold", INFINITY) >= SOFTPLUS_IS_LINEAR))
        return refuse_option(module, "threshold", error);
    return !activation_is_softmax(activation.kind) || read_softmax_axis(net, module, error);
}

static const struct {
    const char *name;
    Activation activation;
} activations[] = {
    {"ReLU", {ACTIVATION_RELU}},
    {"ReLU6", {ACTIVATION_RELU6}},
    {"LeakyReLU", {ACTIVATION_LEAKY_RELU, 0.01F}},
    {"ELU", {ACTIVATION_ELU, 1}},
    {"SELU", {ACTIVATION_SELU}},
    {"GELU", {ACTIVATION_GELU}},
    {"SiLU", {ACTIVATION_SILU}},
    {"Tanh", {ACTIVATION_TANH}},
    {"Sigmoid", {ACTIVATION_SIGMOID}},
    {"Hardsigmoid", {ACTIVATION_HARD_SIGMOID, 1.0F / 6}},
    {"Softsign", {ACTIVATION_SOFTSIGN}},
    {"Softplus", {ACTIVATION_SOFTPLUS}},
    {"Softmax", {ACTIVATION_SOFTMAX}},
    {"LogSoftmax", {ACTIVATION_LOG_SOFTMAX}},
};

// A class with no reader has nothing to add. A subclass is known by the attribute that only its base has.
static const struct {
    const char *name, *attribute;
    bool (*read)(Module *module, Error *error);
} classes[] = {
    {"Embedding", "num_embeddings", read_embedding},
    {"Conv1d", "out_channels", read_conv},
    {"RNN", "hidden_size", read_recurrent},
    {"RNNCell", NULL, read_recurrent},
    {"BatchNorm1d", "track_running_stats", read_norm},
    {"SyncBatchNorm", NULL, read_norm},
    {"LayerNorm", "normalized_shape", read_norm},
    {"MaxPool1d", NULL, read_pool},
    {"AvgPool1d", NULL, read_pool},
    {"AdaptiveMaxPool1d", NULL, read_adaptive_pool},
    {"AdaptiveAvgPool1d", NULL, read_adaptive_pool},
    {"LSTM"},
    {"LSTMCell"},
    {"GRU"},
    {"GRUCell"},
    {"Linear"},
    {"PReLU"},
    {"Identity"},
    {"Quantize"},
    {"DeQuantize"},
    {"Flatten"},
    {"Sequential"},
    {"ModuleList"},
    {"ModuleDict"},
};

static bool read_own_class(Net *net, Module *module, Error *error) {
    if (module_is_chained(module))
        strings_add(&net->notes,
                    "%s (%s), whose code is not in the file, runs as PyTorch's own class with such weights does",
                    module_label(module), class_name(module));
    for (size_t k = 0; module_is_chained(module) && k < COUNT_OF(classes); k++)
        if (classes[k].attribute && pickled_attribute(module->object, classes[k].attribute))
            return classes[k].read(module, error);
    if (module->sequence && module->kind == MODULE_NOTHING)
        strings_add(&net->notes,
                    "%s (%s), whose code is not in the file, only selects or rearranges values (--head "
                    "adds what else it does)",
                    module->name, class_name(module));
    return true;
}

bool torch_read_class(Net *net, Module *module, Error *error) {
    const char *class = pickled_class(module->object), *name = class_name(module);
    bool is_quantised = class_is_quantised(class);
    if (!string_starts(class, "torch.nn.") && !is_quantised)
        return read_own_class(net, module, error);
    if (!is_quantised && !torch_check_attributes(module->object, module_label(module), error))
        return false;
    if ((string_equal(name, "Linear") || string_equal(name, "LayerNorm")) && gets_steps_last(net, module, false))
        return refuse_across_steps(module, "transpose the steps and the channels before it", error);
    module->may_embed = module->may_embed && string_equal(name, "Embedding");
    for (size_t k = 0; k < COUNT_OF(activations); k++)
        if (string_equal(name, activations[k].name))
            return read_activation(net, module, activations[k].activation, error);
    for (size_t k = 0; k < COUNT_OF(classes); k++)
        if (string_equal(name, classes[k].name))
            return !classes[k].read || classes[k].read(module, error);
    return strstr(name, "Dropout") || string_starts(class, "torch.nn.modules.loss.") ||
           net_refuse(net, error, "%s is of the class %s, which is not supported; save the model without it",
                      module_label(module), name);
}
