// Activation functions as plain arithmetic. The engine has vector forms of those that cells mostly use.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    ACTIVATION_LINEAR,
    ACTIVATION_TANH,
    ACTIVATION_SIGMOID,
    ACTIVATION_HARD_SIGMOID, // clip(alpha·x + 0.5, 0, 1)
    ACTIVATION_RELU,
    ACTIVATION_RELU6,
    ACTIVATION_LEAKY_RELU, // alpha·x below zero
    ACTIVATION_ELU,        // alpha·(eˣ − 1) below zero
    ACTIVATION_SELU,
    ACTIVATION_SOFTSIGN,
    ACTIVATION_SOFTPLUS,
    ACTIVATION_EXPONENTIAL,
    // From here on the derivative cannot be told from the output, so a cell cannot use them.
    ACTIVATION_SILU,
    ACTIVATION_GELU,
    ACTIVATION_SOFTMAX,
    ACTIVATION_LOG_SOFTMAX,
    // Arithmetic that a graph spells out.
    ACTIVATION_SQUARE,
    ACTIVATION_SQRT,
    ACTIVATION_ABS,
    ACTIVATION_LOG,
    ACTIVATION_STEP, // 1 above zero, else 0
    ACTIVATION_KINDS
} ActivationKind;

typedef struct {
    ActivationKind kind;
    float alpha;
} Activation;

const char *activation_name(ActivationKind kind);
// With the usual alpha: 0.2 for hard_sigmoid, 0.01 for leaky_relu and 1 for elu.
bool activation_named(const char *name, Activation *activation);
static inline bool activation_suits_rnn(Activation activation) {
    return activation.kind < ACTIVATION_SILU;
}
static inline bool activation_is_sigmoid(ActivationKind kind) {
    return kind == ACTIVATION_SIGMOID || kind == ACTIVATION_HARD_SIGMOID;
}
static inline bool activation_is_softmax(ActivationKind kind) {
    return kind == ACTIVATION_SOFTMAX || kind == ACTIVATION_LOG_SOFTMAX;
}
static inline bool activations_equal(Activation a, Activation b) {
    return a.kind == b.kind && a.alpha == b.alpha;
}

// Of one value; not for the two softmaxes.
double activation_value(Activation activation, double x);
// dy/dx at x, where y is the value there. Where activation_suits_rnn, x is not read.
double activation_derivative(Activation activation, double x, double y);
// Of a whole row, any kind. `out` may be `in`.
void activation_apply(Activation activation, const float *in, float *out, size_t width);
