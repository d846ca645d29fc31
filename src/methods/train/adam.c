#include "methods/train/adam.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/engine/backward.h"
#include "rnnscope/linalg/blas.h"

#include <float.h>
#include <math.h>

static const float MEAN_RATE = 0.1F, SQUARE_RATE = 0.001F, EPSILON = 1e-8F;

bool adam_init(Adam *adam, const Model *model, Error *error) {
    *adam = (Adam){0};
    return (adam->mean = allocate_checked(weight_gradient_size(model), sizeof(float), error)) &&
           (adam->square = allocate_checked(weight_gradient_size(model), sizeof(float), error));
}

void adam_free(Adam *adam) {
    free(adam->mean);
    free(adam->square);
}

// One tensor that training changes.
typedef struct {
    float *values;
    size_t offset, count;
    bool decays;
} Parameter;

// Batch normalisation stays frozen, since its statistics are folded into its weights. So do constants: a file does not
// say which of them were learned.
static size_t list_trainable(const Model *model, Parameter **parameters) {
    size_t count = 0;
    for (size_t l = 0; l < model->layer_count; l++) {
        const Layer *layer = &model->layers[l];
        for (size_t d = 0; layer->kind != LAYER_BATCH_NORM && layer->kind != LAYER_CONSTANT && !layer->shares &&
                           d < layer->direction_count;
             d++) {
            for (WeightKind kind = 0; kind < WEIGHT_KINDS; kind++) {
                const Tensor *tensor = &layer->directions[d].weights[kind];
                if (tensor->values && !tensor->absent)
                    APPEND(*parameters, count,
                           (Parameter){tensor->values, weight_gradient_offset(model, l, d, kind),
                                       tensor->rows * tensor->columns,
                                       kind < WEIGHT_BIAS && layer->kind != LAYER_LAYER_NORM});
            }
        }
    }
    return count;
}

// The moments of a weight that gets no gradient, such as a rare word's, would decay into subnormals, which are slow.
static float flushed(float value) {
    return fabsf(value) < FLT_MIN ? 0 : value;
}

static void update(const Adam *adam, Parameter parameter, const float *gradient, float shrink, double rate,
                   double decay) {
    float *mean = adam->mean + parameter.offset, *square = adam->square + parameter.offset;
    float stride = (float)(rate / (1 - pow(1.0 - MEAN_RATE, (double)adam->steps)));
    float unbias = (float)(1 / (1 - pow(1.0 - SQUARE_RATE, (double)adam->steps)));
    float kept = parameter.decays ? (float)(1 - rate * decay) : 1;
    for (size_t k = 0; k < parameter.count; k++) {
        float clipped = gradient[parameter.offset + k] * shrink;
        mean[k] = flushed(mean[k] + MEAN_RATE * (clipped - mean[k]));
        square[k] = flushed(square[k] + SQUARE_RATE * (clipped * clipped - square[k]));
        parameter.values[k] = parameter.values[k] * kept - stride * mean[k] / (sqrtf(square[k] * unbias) + EPSILON);
    }
}

bool adam_step(Adam *adam, Model *model, const float *gradient, double rate, const TrainOptions *options) {
    Parameter *parameters = NULL;
    size_t count = list_trainable(model, &parameters);
    double squares = 0;
    for (size_t k = 0; k < count; k++)
        squares += blas_dot(gradient + parameters[k].offset, gradient + parameters[k].offset, parameters[k].count);
    double norm = sqrt(squares);
    bool finite = isfinite(norm);
    adam->steps += finite;
    float shrink = options->clip > 0 && norm > options->clip ? (float)(options->clip / norm) : 1;
    for (size_t k = 0; finite && k < count; k++)
        update(adam, parameters[k], gradient, shrink, rate, options->decay);
    free(parameters);
    return finite;
}
