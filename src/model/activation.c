#include "rnnscope/model/activation.h"

#include <math.h>
#include <string.h>

static const double SELU_ALPHA = 1.6732632423543772, SELU_SCALE = 1.0507009873554805;

static const struct {
    const char *name;
    float alpha;
} activations[ACTIVATION_KINDS] = {
    [ACTIVATION_LINEAR] = {"linear"},
    [ACTIVATION_TANH] = {"tanh"},
    [ACTIVATION_SIGMOID] = {"sigmoid"},
    [ACTIVATION_HARD_SIGMOID] = {"hard_sigmoid", 0.2F},
    [ACTIVATION_RELU] = {"relu"},
    [ACTIVATION_RELU6] = {"relu6"},
    [ACTIVATION_LEAKY_RELU] = {"leaky_relu", 0.01F},
    [ACTIVATION_ELU] = {"elu", 1},
    [ACTIVATION_SELU] = {"selu"},
    [ACTIVATION_SOFTSIGN] = {"softsign"},
    [ACTIVATION_SOFTPLUS] = {"softplus"},
    [ACTIVATION_EXPONENTIAL] = {"exponential"},
    [ACTIVATION_SILU] = {"silu"},
    [ACTIVATION_GELU] = {"gelu"},
    [ACTIVATION_SOFTMAX] = {"softmax"},
    [ACTIVATION_LOG_SOFTMAX] = {"log_softmax"},
    [ACTIVATION_SQUARE] = {"square"},
    [ACTIVATION_SQRT] = {"sqrt"},
    [ACTIVATION_ABS] = {"abs"},
    [ACTIVATION_LOG] = {"log"},
    [ACTIVATION_STEP] = {"step"},
};

const char *activation_name(ActivationKind kind) {
    return activations[kind].name;
}

bool activation_named(const char *name, Activation *activation) {
    for (ActivationKind kind = 0; kind < ACTIVATION_KINDS; kind++) {
        if (strcmp(name, activations[kind].name) == 0) {
            *activation = (Activation){kind, activations[kind].alpha};
            return true;
        }
    }
    return false;
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

// Unlike fmin and fmax, this lets NaN through.
static double clip(double x, double low, double high) {
    return x < low ? low : x > high ? high : x;
}

double activation_value(Activation activation, double x) {
    switch (activation.kind) {
    case ACTIVATION_TANH:
        return tanh(x);
    case ACTIVATION_SIGMOID:
        return sigmoid(x);
    case ACTIVATION_HARD_SIGMOID:
        return clip(activation.alpha * x + 0.5, 0, 1);
    case ACTIVATION_RELU:
        return x < 0 ? 0 : x;
    case ACTIVATION_RELU6:
        return clip(x, 0, 6);
    case ACTIVATION_LEAKY_RELU:
        return x < 0 ? activation.alpha * x : x;
    case ACTIVATION_ELU:
        return x < 0 ? activation.alpha * expm1(x) : x;
    case ACTIVATION_SELU:
        return SELU_SCALE * (x < 0 ? SELU_ALPHA * expm1(x) : x);
    case ACTIVATION_SOFTSIGN:
        return x / (1 + fabs(x));
    case ACTIVATION_SOFTPLUS:
        return x > 30 ? x : log1p(exp(x));
    case ACTIVATION_EXPONENTIAL:
        return exp(x);
    case ACTIVATION_SILU:
        return x * sigmoid(x);
    case ACTIVATION_GELU:
        return 0.5 * x * (1 + erf(x * M_SQRT1_2));
    case ACTIVATION_SQUARE:
        return x * x;
    case ACTIVATION_SQRT:
        return sqrt(x);
    case ACTIVATION_ABS:
        return fabs(x);
    case ACTIVATION_LOG:
        return log(x);
    case ACTIVATION_STEP:
        return x > 0;
    default:
        return x;
    }
}

double activation_derivative(Activation activation, double x, double y) {
    switch (activation.kind) {
    case ACTIVATION_TANH:
        return 1 - y * y;
    case ACTIVATION_SIGMOID:
        return y * (1 - y);
    case ACTIVATION_HARD_SIGMOID:
        return y > 0 && y < 1 ? activation.alpha : 0;
    case ACTIVATION_RELU:
        return y > 0;
    case ACTIVATION_RELU6:
        return y > 0 && y < 6;
    case ACTIVATION_LEAKY_RELU:
        return y > 0 ? 1 : activation.alpha;
    case ACTIVATION_ELU:
        return y > 0 ? 1 : y + activation.alpha;
    case ACTIVATION_SELU:
        return y > 0 ? SELU_SCALE : y + SELU_SCALE * SELU_ALPHA;
    case ACTIVATION_SOFTSIGN:
        return (1 - fabs(y)) * (1 - fabs(y));
    case ACTIVATION_SOFTPLUS:
        return -expm1(-y);
    case ACTIVATION_EXPONENTIAL:
        return y;
    case ACTIVATION_SILU:
        return y + sigmoid(x) * (1 - y);
    case ACTIVATION_GELU:
        return 0.5 * (1 + erf(x * M_SQRT1_2)) + x * exp(-x * x / 2) / sqrt(2 * M_PI);
    case ACTIVATION_SQUARE:
        return 2 * x;
    case ACTIVATION_SQRT:
        return y > 0 ? 0.5 / y : 0;
    case ACTIVATION_ABS:
        return (x > 0) - (x < 0);
    case ACTIVATION_LOG:
        return 1 / x;
    case ACTIVATION_STEP:
        return 0;
    default:
        return 1;
    }
}

static void softmax(const float *in, float *out, size_t width, bool logarithm) {
    double largest = -INFINITY, sum = 0;
    for (size_t k = 0; k < width; k++)
        largest = in[k] > largest ? in[k] : largest;
    for (size_t k = 0; k < width; k++) {
        double shifted = in[k] - largest, power = exp(shifted);
        sum += power;
        out[k] = (float)(logarithm ? shifted : power);
    }
    double log_sum = logarithm ? log(sum) : 0;
    for (size_t k = 0; k < width; k++)
        out[k] = (float)(logarithm ? out[k] - log_sum : out[k] / sum);
}

void activation_apply(Activation activation, const float *in, float *out, size_t width) {
    if (activation_is_softmax(activation.kind)) {
        softmax(in, out, width, activation.kind == ACTIVATION_LOG_SOFTMAX);
        return;
    }
    for (size_t k = 0; k < width; k++)
        out[k] = (float)activation_value(activation, in[k]);
}
