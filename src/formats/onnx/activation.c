// The names and parameters of activations, as operators, recurrent nodes and fused nodes give them.
#include "formats/onnx/onnx.h"

#include <math.h>
#include <strings.h>

bool onnx_activation_named(const char *name, Activation *activation) {
    static const struct {
        const char *name;
        Activation activation;
    } rows[] = {
        {"Tanh", {ACTIVATION_TANH}},
        {"Sigmoid", {ACTIVATION_SIGMOID}},
        {"HardSigmoid", {ACTIVATION_HARD_SIGMOID, 0.2F}},
        {"Relu", {ACTIVATION_RELU}},
        {"LeakyRelu", {ACTIVATION_LEAKY_RELU, 0.01F}},
        {"PRelu", {ACTIVATION_LEAKY_RELU}},
        {"Elu", {ACTIVATION_ELU, 1}},
        {"Selu", {ACTIVATION_SELU}},
        {"Softsign", {ACTIVATION_SOFTSIGN}},
        {"Softplus", {ACTIVATION_SOFTPLUS}},
        {"Exp", {ACTIVATION_EXPONENTIAL}},
        {"Gelu", {ACTIVATION_GELU}},
        {"Affine", {ACTIVATION_LINEAR}},
    };
    for (size_t k = 0; k < COUNT_OF(rows); k++) {
        *activation = rows[k].activation;
        if (strcasecmp(rows[k].name, name) == 0)
            return true;
    }
    return false;
}

bool onnx_activation_takes(Activation *activation, float alpha, float beta, float gamma) {
    const float selu_alpha = 1.6732632F, selu_gamma = 1.050701F;
    // A comparison with NAN is false.
    if (activation->kind == ACTIVATION_SELU)
        return !(fabsf(alpha - selu_alpha) > 1e-5F) && !(fabsf(gamma - selu_gamma) > 1e-5F);
    activation->alpha = isnan(alpha) || activation->alpha == 0 ? activation->alpha : alpha;
    return isnan(beta) || beta == 0.5F;
}

bool onnx_activation(Walk *walk) {
    Activation activation;
    bool usual = onnx_activation_named(walk->op_type, &activation) &&
                 onnx_activation_takes(&activation, onnx_float(walk, "alpha", NAN), onnx_float(walk, "beta", NAN),
                                       onnx_float(walk, "gamma", NAN)) &&
                 string_equal(onnx_text(walk, "approximate", "none"), "none");
    if (onnx_is(walk, "PRelu")) {
        usual = value_is_scalar(&walk->in[1]);
        activation.alpha = usual ? (float)walk->in[1].elements[0].number : 0;
    }
    if (!usual)
        return FAIL(walk->error, "its beta, gamma, slopes or approximation are not supported; export the model with "
                                 "the operator's defaults");
    return onnx_activate(walk, activation, &walk->in[0], &walk->out[0]);
}
