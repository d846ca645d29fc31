// The gradients of attention and of dot products.
#include "engine/backward/pass.h"
#include "rnnscope/base/memory.h"

#include <math.h>

// One set of weights is a row. Adds `scale` times the gradient at its scores to `d_scores`.
static void through_softmax(Strided weights, Strided d_weights, size_t row, Strided d_scores, float scale) {
    double total = 0;
    for (size_t k = 0; k < weights.columns; k++)
        total += (double)*strided_at(weights, row, k) * *strided_at(d_weights, row, k);
    for (size_t k = 0; k < weights.columns; k++)
        *strided_at(d_scores, row, k) +=
            scale * *strided_at(weights, row, k) * (float)(*strided_at(d_weights, row, k) - total);
}

// Whether any of the first `count` steps has a score. Otherwise the weights are even, whatever the scores.
static bool has_real_step(const Activations *sequence, size_t input, size_t count) {
    for (size_t step = 0; step < MIN(count, sequence->shape.steps); step++)
        if (!activations_masked(sequence, step, input))
            return true;
    return false;
}

void backward_step_softmax(const Pass *pass) {
    for (size_t input = 0; input < pass->in->count; input++)
        for (size_t k = 0; has_real_step(pass->in, input, SIZE_MAX) && k < pass->in->shape.width; k++)
            through_softmax(strided_transposed(strided_input(pass->out, input)),
                            strided_transposed(strided_input(pass->d_out, input)), k,
                            strided_transposed(strided_input(pass->d_in, input)), 1);
}

// For out = a·bᵀ.
static void through_product(const Pass *pass, Strided a, Strided b, Strided d_out, Strided d_a, Strided d_b) {
    const Kernel *kernel = pass->backward->run->engine->kernel;
    strided_product(kernel, d_out, b, d_a, true);
    strided_product(kernel, strided_transposed(d_out), a, d_b, true);
}

static Strided strided_new(size_t rows, size_t columns) {
    return (Strided){NEW(float, rows *columns), rows, columns, columns, 1};
}

// The part of a cosine's gradient that comes from the length of each row of `a`.
static void through_lengths(Strided a, Strided out, Strided d_out, Strided d_a) {
    for (size_t row = 0; row < a.rows; row++) {
        float length = cosine_length(a, row), total = 0;
        for (size_t k = 0; k < out.columns; k++)
            total += *strided_at(out, row, k) * *strided_at(d_out, row, k);
        for (size_t k = 0; length > sqrtf(LEAST_SQUARED_LENGTH) && k < a.columns; k++)
            *strided_at(d_a, row, k) -= total * *strided_at(a, row, k) / (length * length);
    }
}

void backward_dot(const Pass *pass) {
    const Layer *layer = pass->layer;
    const Activations *values = pass->backward->run->activations, *gradients = pass->backward->activations;
    Strided d_sums = strided_new(pass->out->shape.steps, pass->out->shape.width);
    for (size_t input = 0; input < pass->in->count; input++) {
        Strided a = dot_operand(layer, values, 0, input), b = dot_operand(layer, values, 1, input);
        Strided d_a = dot_operand(layer, gradients, 0, input), d_b = dot_operand(layer, gradients, 1, input);
        Strided out = strided_input(pass->out, input), d_out = strided_input(pass->d_out, input);
        for (size_t row = 0; layer->cosine && row < a.rows; row++)
            for (size_t column = 0; column < b.rows; column++)
                *strided_at(d_sums, row, column) =
                    *strided_at(d_out, row, column) / (cosine_length(a, row) * cosine_length(b, column));
        through_product(pass, a, b, layer->cosine ? d_sums : d_out, d_a, d_b);
        if (layer->cosine) {
            through_lengths(a, out, d_out, d_a);
            through_lengths(b, strided_transposed(out), strided_transposed(d_out), d_b);
        }
    }
    free(d_sums.first);
}

static void through_additive(Strided queries, Strided keys, Strided d_scores, Strided d_queries, Strided d_keys,
                             const float *gains, float *d_gains) {
    for (size_t query = 0; query < queries.rows; query++) {
        for (size_t key = 0; key < keys.rows; key++) {
            float d_score = *strided_at(d_scores, query, key);
            for (size_t d = 0; d_score != 0 && d < keys.columns; d++) {
                float term = tanhf(*strided_at(queries, query, d) + *strided_at(keys, key, d));
                float d_sum = d_score * (gains ? gains[d] : 1) * (1 - term * term);
                *strided_at(d_queries, query, d) += d_sum;
                *strided_at(d_keys, key, d) += d_sum;
                if (d_gains)
                    d_gains[d] += d_score * term;
            }
        }
    }
}

static void attention_head(const Pass *pass, size_t input, size_t head) {
    const Layer *layer = pass->layer;
    const Activations *all_keys = &pass->backward->run->activations[layer->from[1]];
    Strided queries = strided_head(pass->in, input, head, layer->heads),
            keys = strided_head(all_keys, input, head, layer->heads),
            d_queries = strided_head(pass->d_in, input, head, layer->heads),
            d_keys = strided_head(d_source(pass, 1), input, head, layer->heads),
            d_scores = strided_new(queries.rows, keys.rows);
    for (size_t query = 0; query < queries.rows; query++)
        if (!activations_masked(pass->in, query, input) &&
            has_real_step(all_keys, input, layer->causal ? query + 1 : SIZE_MAX))
            through_softmax(strided_head(pass->out, input, head, layer->heads),
                            strided_head(pass->d_out, input, head, layer->heads), query, d_scores, layer->scale);
    float *gains = pass->kernel.values, *d_gains = gains ? pass->d_kernel.values : NULL;
    if (layer->additive) {
        through_additive(queries, keys, d_scores, d_queries, d_keys, gains ? gains + head * keys.columns : NULL,
                         d_gains ? d_gains + head * keys.columns : NULL);
    } else {
        for (size_t k = 0; gains && k < queries.rows * keys.rows; k++) {
            if (d_gains)
                *d_gains += d_scores.first[k] * (float)blas_dot(strided_at(queries, k / keys.rows, 0),
                                                                strided_at(keys, k % keys.rows, 0), keys.columns);
            d_scores.first[k] *= *gains;
        }
        through_product(pass, queries, keys, d_scores, d_queries, d_keys);
    }
    free(d_scores.first);
}

void backward_attention(const Pass *pass) {
    for (size_t input = 0; input < pass->in->count; input++)
        for (size_t head = 0; head < pass->layer->heads; head++)
            attention_head(pass, input, head);
}

void backward_weighted_sum(const Pass *pass) {
    size_t heads = pass->layer->heads;
    const Activations *values = &pass->backward->run->activations[pass->layer->from[1]];
    for (size_t input = 0; input < pass->in->count; input++)
        for (size_t head = 0; head < heads; head++)
            through_product(pass, strided_head(pass->in, input, head, heads),
                            strided_transposed(strided_head(values, input, head, heads)),
                            strided_head(pass->d_out, input, head, heads), strided_head(pass->d_in, input, head, heads),
                            strided_transposed(strided_head(d_source(pass, 1), input, head, heads)));
}
