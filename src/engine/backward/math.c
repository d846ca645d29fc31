// The arithmetic that the gradients of recurrent and other layers share.
#include "engine/backward/pass.h"

// The compiler's own vectors. Beside the matrix products, wider ones would gain little.
typedef float Floats __attribute__((vector_size(16), may_alias));
typedef int32_t Truths __attribute__((vector_size(16)));

static Floats only_where(Truths truths, Floats values) {
    return (Floats)(truths & (Truths)values);
}

void chain_activation(Activation activation, const float *y, float *gradient, size_t padded) {
    const Floats *value = (const Floats *)(const void *)y;
    Floats *d = (Floats *)(void *)gradient;
    size_t vectors = padded * sizeof(float) / sizeof(Floats);
    switch (activation.kind) {
    case ACTIVATION_TANH:
        for (size_t k = 0; k < vectors; k++)
            d[k] *= 1.0F - value[k] * value[k];
        break;
    case ACTIVATION_SIGMOID:
        for (size_t k = 0; k < vectors; k++)
            d[k] *= value[k] * (1.0F - value[k]);
        break;
    case ACTIVATION_HARD_SIGMOID:
        for (size_t k = 0; k < vectors; k++)
            d[k] = only_where((value[k] > 0.0F) & (value[k] < 1.0F), d[k] * activation.alpha);
        break;
    case ACTIVATION_RELU:
        for (size_t k = 0; k < vectors; k++)
            d[k] = only_where(value[k] > 0.0F, d[k]);
        break;
    default:
        for (size_t k = 0; k < padded; k++)
            gradient[k] *= (float)activation_derivative(activation, 0, y[k]);
    }
}

void add_rows(float *sum, Matrix rows) {
    for (size_t row = 0; row < rows.rows; row++)
        blas_add(sum, 1, matrix_row(rows, row), rows.columns);
}

void backward_affine(const Backward *backward, size_t layer, size_t direction, Matrix d_sums) {
    const Run *run = backward->run;
    const Tensor *kernel = &run->model->layers[layer].directions[direction].weights[WEIGHT_KERNEL];
    size_t from = run->model->layers[layer].from[0];
    if (wants_input_gradient(backward, layer))
        blas_add_a_bt(activations_matrix(&backward->activations[from]), d_sums, tensor_matrix(kernel));
    if (!backward->weight_gradient)
        return;
    blas_add_at_b(d_weights(backward, layer, direction, WEIGHT_KERNEL), activations_matrix(&run->activations[from]),
                  d_sums);
    add_rows(d_weights(backward, layer, direction, WEIGHT_BIAS).values, d_sums);
}
