// The operators that ONNX Runtime's optimiser writes in place of two or more others.
#include "formats/onnx/onnx.h"

#include <math.h>

// Gemm lists its activation's parameters by name, and Conv in a row.
static float parameter(const Walk *walk, const char *name, size_t index) {
    const Onnx__Attribute *list = onnx_attribute(walk->node, "activation_params");
    return list && index < list->n_reals ? list->reals[index] : onnx_float(walk, name, NAN);
}

bool onnx_fused_layer(Walk *walk) {
    const char *name = onnx_text(walk, "activation", "");
    Activation activation;
    if (!onnx_activation_named(name, &activation) || activation.kind == ACTIVATION_LINEAR || walk->in[3].elements ||
        !onnx_activation_takes(&activation, parameter(walk, "activation_alpha", 0),
                               parameter(walk, "activation_beta", 1), parameter(walk, "activation_gamma", 2)))
        return FAIL(walk->error, "its activation '%.60s' or its sum is not supported here; " ONNX_UNOPTIMISED, name);
    return (onnx_is(walk, "FusedConv") ? onnx_conv(walk) : onnx_dense(walk)) &&
           onnx_activate(walk, activation, &walk->out[0], &walk->out[0]);
}

bool onnx_fused_product(Walk *walk) {
    if (onnx_int(walk, "transBatchA", 0) || onnx_int(walk, "transBatchB", 0))
        return FAIL(walk->error, "moves its batch axes; " ONNX_UNOPTIMISED);
    return onnx_dense(walk);
}

bool onnx_bias_gelu(Walk *walk) {
    Value *out = &walk->out[0];
    return onnx_apply(walk, "Add", &walk->in[0], &walk->in[1], out) &&
           onnx_activate(walk, (Activation){ACTIVATION_GELU}, out, out);
}

// x·sigmoid(alpha·x)
bool onnx_quick_gelu(Walk *walk) {
    Value *in = &walk->in[0], *out = &walk->out[0];
    float alpha = onnx_float(walk, "alpha", 1.702F);
    return onnx_apply_number(walk, "Mul", in, alpha, out) &&
           onnx_activate(walk, (Activation){ACTIVATION_SILU}, alpha == 1 ? in : out, out) &&
           (alpha == 1 || onnx_apply_number(walk, "Div", out, alpha, out));
}

// The second half of a layer normalisation, whose mean has been taken off already.
bool onnx_root_mean_square(Walk *walk) {
    Value *data = &walk->in[0];
    Rows rows;
    if (!rows_read(walk, data, data->rank - (data->rank > 0), ROWS_WHOLE, &rows))
        return false;
    if (!stage_is_centred(walk, rows.stage))
        return FAIL(walk->error, "normalises without taking off the mean; export the model with a LayerNorm");
    rows.stage = walk->stages[rows.stage].parent;
    return rows_write(walk, &rows, data) && onnx_layer_norm(walk);
}
