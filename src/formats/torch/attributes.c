// Every attribute that a saved module of PyTorch's own classes may have. An attribute is read, is harmless, or is
// refused by its name.
#include "formats/torch/torch.h"
#include "formats/words.h"
#include "rnnscope/base/memory.h"

#define ACTIVATIONS "ReLU ReLU6 LeakyReLU PReLU ELU SELU GELU SiLU Tanh Sigmoid Hardsigmoid Softsign Softplus"
#define DROPOUTS "Dropout Dropout1d Dropout2d Dropout3d AlphaDropout FeatureAlphaDropout"

// A harmless one matters only to training, to speed or to the order of the axes, or repeats what the weights say.
static const KnownOptions known_attributes[] = {
    {"Sequential ModuleList ModuleDict Identity", "", ""},
    {"Embedding", "max_norm padding_idx", "num_embeddings embedding_dim norm_type scale_grad_by_freq sparse"},
    {"Linear", "", "in_features out_features"},
    {"Conv1d", "stride padding padding_mode dilation groups transposed",
     "in_channels out_channels kernel_size output_padding"},
    {"RNN LSTM GRU RNNCell LSTMCell GRUCell", "mode nonlinearity",
     "input_size hidden_size num_layers bias bidirectional proj_size batch_first dropout dropout_state all_weights"},
    {"BatchNorm1d SyncBatchNorm", "eps track_running_stats", "num_features momentum affine process_group ddp_gpu_size"},
    {"LayerNorm", "eps normalized_shape", "elementwise_affine"},
    {"MaxPool1d", "kernel_size stride padding dilation ceil_mode", "return_indices"},
    {"AvgPool1d", "kernel_size stride padding ceil_mode count_include_pad", ""},
    {"AdaptiveMaxPool1d AdaptiveAvgPool1d", "output_size", "return_indices"},
    {"Flatten", "", "start_dim end_dim"},
    {DROPOUTS, "", "p inplace"},
    {ACTIVATIONS, "", "inplace"},
    {"LeakyReLU", "negative_slope", ""},
    {"PReLU", "", "num_parameters init"},
    {"ELU", "alpha", ""},
    {"GELU", "approximate", ""},
    {"Softplus", "threshold", ""},
    {"Softmax LogSoftmax", "dim", ""},
};

// PyTorch sets the first, and people and their tools set the others.
static const char HARMLESS_EVERYWHERE[] = "training requires_grad trainable name device qconfig dump_patches";

// Attributes that are supported at one value only. In early versions of PyTorch, a ReLU is a Threshold.
static const struct {
    const char *class, *attribute;
    double value;
} fixed_attributes[] = {
    {"ReLU", "threshold", 0}, {"ReLU", "value", 0},    {"ReLU6", "min_val", 0},
    {"ReLU6", "max_val", 6},  {"Softplus", "beta", 1},
};

// No option begins with an underscore: those are a module's parts, hooks and caches.
static bool is_known(const char *class, const char *attribute) {
    return option_is_known(known_attributes, COUNT_OF(known_attributes), class, attribute) || *attribute == '_' ||
           words_include(HARMLESS_EVERYWHERE, attribute);
}

static bool check_attribute(const char *class, const char *attribute, const Pickled *value, Error *error) {
    for (size_t k = 0; k < COUNT_OF(fixed_attributes); k++)
        if (string_equal(fixed_attributes[k].class, class) && string_equal(fixed_attributes[k].attribute, attribute))
            return pickled_number(value, -1) == fixed_attributes[k].value ||
                   FAIL(error, "%s with this %s is not supported; use the default", class, attribute);
    return pickled_is(value, PICKLE_NONE) || is_known(class, attribute) ||
           FAIL(error,
                "rnnscope does not know the attribute '%.60s' of %s; if the outputs do not depend on it, delete it or "
                "save model.state_dict()",
                attribute, class);
}

bool torch_check_attributes(const Pickled *object, const char *name, Error *error) {
    enum { MOST_ITEMS = 4096 }; // as many as pickled_get looks at
    const Pickled *attributes = pickled_attributes(object);
    const char *class = pickled_class(object);
    if (!string_starts(class, "torch.nn.") || !pickled_is(attributes, PICKLE_DICT))
        return true;
    for (size_t k = 0; k + 1 < MIN(attributes->count, MOST_ITEMS); k += 2) {
        const char *attribute = pickled_text(attributes->items[k]);
        if (attribute && !check_attribute(name_leaf(class), attribute, attributes->items[k + 1], error))
            return FAIL_WITHIN(error, "%s", name);
    }
    return true;
}
