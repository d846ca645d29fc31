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

// x·(1 + tanh(√(2/π)·(x + 0.044715·x³))) / 2
static bool approximate_gelu(Walk *walk, const Value *in, Value *out) {
    return onnx_apply_number(walk, "Pow", in, 3, out) && onnx_apply_number(walk, "Mul", out, 0.044715, out) &&
           onnx_apply(walk, "Add", out, in, out) && onnx_apply_number(walk, "Mul", out, 2 * sqrt(2 / M_PI), out) &&
           onnx_apply(walk, "Sigmoid", out, NULL, out) && onnx_apply(walk, "Mul", out, in, out);
}

// relu(x) − slopes·relu(−x)
static bool prelu_by_feature(Walk *walk, const Value *in, const Value *slopes, Value *out) {
    Value below;
    return onnx_apply(walk, "Neg", in, NULL, &below) && onnx_apply(walk, "Relu", &below, NULL, &below) &&
           onnx_apply(walk, "Mul", &below, slopes, &below) && onnx_apply(walk, "Relu", in, NULL, out) &&
           onnx_apply(walk, "Sub", out, &below, out);
}

bool onnx_activation(Walk *walk) {
    const Value *in = &walk->in[0];
    Value *out = &walk->out[0];
    if (in->kind == VALUE_CONSTANT)
        return onnx_fold_unary(walk);
    if (onnx_is(walk, "PRelu") && !value_is_scalar(&walk->in[1]))
        return prelu_by_feature(walk, in, &walk->in[1], out);
    if (string_equal(onnx_text(walk, "approximate", "none"), "tanh"))
        return approximate_gelu(walk, in, out);
    if (onnx_is(walk, "HardSwish"))
        return onnx_activate(walk, (Activation){ACTIVATION_HARD_SIGMOID, 1.0F / 6}, in, out) &&
               onnx_apply(walk, "Mul", in, out, out);
    if (onnx_is(walk, "Mish"))
        return onnx_apply(walk, "Softplus", in, NULL, out) && onnx_apply(walk, "Tanh", out, NULL, out) &&
               onnx_apply(walk, "Mul", in, out, out);
    Activation activation;
    bool usual = onnx_activation_named(walk->op_type, &activation) &&
                 onnx_activation_takes(&activation, onnx_float(walk, "alpha", NAN), onnx_float(walk, "beta", NAN),
                                       onnx_float(walk, "gamma", NAN)) &&
                 string_equal(onnx_text(walk, "approximate", "none"), "none");
    if (onnx_is(walk, "PRelu"))
        activation.alpha = (float)walk->in[1].elements[0].number;
    if (!usual)
        return FAIL(walk->error, "its beta, gamma or approximation are not supported; export the model with "
                                 "the operator's defaults");
    return onnx_activate(walk, activation, in, out);
}
