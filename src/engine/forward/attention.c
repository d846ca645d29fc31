// Attention: its weights, their use, and reading or changing them.
#include "engine/forward/pass.h"

#include <math.h>
#include <string.h>

// `row` has room for whole panels. Scores of −∞ get no weight, unless all are so.
static void softmax(const Pass *pass, float *row, size_t count) {
    size_t padded = round_up(count, PANEL), left_out = 0;
    while (left_out < count && row[left_out] == -INFINITY)
        left_out++;
    if (left_out == count)
        memset(row, 0, count * sizeof(float));
    for (size_t k = count; k < padded; k++)
        row[k] = -INFINITY;
    pass->kernel->softmax(row, padded);
}

void forward_step_softmax(const Pass *pass, UNUSED size_t first) {
    const Activations *in = pass->in, *out = pass->out;
    float *row = NEW(float, round_up(in->shape.steps, PANEL));
    for (size_t input = 0; input < in->count; input++) {
        for (size_t k = 0; k < in->shape.width; k++) {
            for (size_t step = 0; step < in->shape.steps; step++)
                row[step] = activations_masked(in, step, input) ? -INFINITY : activations_row(in, step, input)[k];
            softmax(pass, row, in->shape.steps);
            for (size_t step = 0; step < in->shape.steps; step++)
                activations_row(out, step, input)[k] = row[step];
        }
    }
    free(row);
}

Strided dot_operand(const Layer *layer, const Activations *values, size_t k, size_t input) {
    Strided matrix = strided_input(&values[layer->from[k]], input);
    return layer->sums_steps[k] ? strided_transposed(matrix) : matrix;
}

float cosine_length(Strided matrix, size_t row) {
    float squares = 0;
    for (size_t k = 0; k < matrix.columns; k++)
        squares += *strided_at(matrix, row, k) * *strided_at(matrix, row, k);
    return sqrtf(fmaxf(squares, LEAST_SQUARED_LENGTH));
}

void forward_dot(const Pass *pass, UNUSED size_t first) {
    for (size_t input = 0; input < pass->in->count; input++) {
        Strided a = dot_operand(pass->layer, pass->values, 0, input),
                b = dot_operand(pass->layer, pass->values, 1, input), out = strided_input(pass->out, input);
        strided_product(pass->kernel, a, strided_transposed(b), out, false);
        for (size_t row = 0; pass->layer->cosine && row < a.rows; row++)
            for (size_t column = 0; column < b.rows; column++)
                *strided_at(out, row, column) /= cosine_length(a, row) * cosine_length(b, column);
    }
}

static void additive_scores(const Pass *pass, Strided queries, Strided keys, const float *gains, Strided scores) {
    size_t padded = round_up(keys.columns, PANEL);
    float *terms = aligned_floats(padded, NULL);
    for (size_t query = 0; query < queries.rows; query++) {
        for (size_t key = 0; key < keys.rows; key++) {
            const float *q = strided_at(queries, query, 0), *k = strided_at(keys, key, 0);
            for (size_t d = 0; d < keys.columns; d++)
                terms[d] = q[d] + k[d];
            pass->kernel->activate((Activation){ACTIVATION_TANH}, terms, terms, padded);
            float sum = 0;
            for (size_t d = 0; d < keys.columns; d++)
                sum += gains ? gains[d] * terms[d] : terms[d];
            *strided_at(scores, query, key) = sum;
        }
    }
    aligned_floats_free(terms);
}

// `row` holds the query's scores, and then its weights.
static void weigh_keys(const Pass *pass, size_t query, size_t input, const float *scales, float *row) {
    const Layer *layer = pass->layer;
    const Activations *keys = pass_source(pass, 1);
    size_t count = keys->shape.steps;
    bool is_masked = activations_masked(pass->in, query, input);
    pass->kernel->product(row, scales, row, round_up(count, PANEL));
    for (size_t key = 0; (is_masked || keys->mask || layer->causal) && key < count; key++)
        if (is_masked || activations_masked(keys, key, input) || (layer->causal && key > query))
            row[key] = -INFINITY;
    if (is_masked && layer->zero_masked)
        memset(row, 0, count * sizeof(float));
    else
        softmax(pass, row, count);
}

void forward_attention(const Pass *pass, UNUSED size_t first) {
    const Layer *layer = pass->layer;
    const float *gains = pass->weights[WEIGHT_KERNEL].values;
    size_t count = pass_source(pass, 1)->shape.steps, padded = round_up(count, PANEL), rows = pass->in->shape.steps;
    Strided scores = {aligned_floats((rows + 1) * padded, NULL), rows, count, padded, 1, true};
    float *scales = scores.first + rows * padded;
    for (size_t key = 0; key < count; key++)
        scales[key] = attention_scale(layer);
    for (size_t input = 0; input < pass->in->count; input++) {
        for (size_t head = 0; head < layer->heads; head++) {
            Strided queries = strided_head(pass->in, input, head, layer->heads),
                    keys = strided_head(pass_source(pass, 1), input, head, layer->heads),
                    weights = strided_head(pass->out, input, head, layer->heads);
            if (layer->additive)
                additive_scores(pass, queries, keys, gains ? gains + head * keys.columns : NULL, scores);
            else
                strided_product(pass->kernel, queries, strided_transposed(keys), scores, false);
            for (size_t query = 0; query < rows; query++)
                weigh_keys(pass, query, input, scales, strided_at(scores, query, 0));
            for (size_t query = 0; query < rows; query++)
                memcpy(strided_at(weights, query, 0), strided_at(scores, query, 0), count * sizeof(float));
        }
    }
    aligned_floats_free(scores.first);
}

void forward_weighted_sum(const Pass *pass, UNUSED size_t first) {
    size_t heads = pass->layer->heads;
    for (size_t input = 0; input < pass->in->count; input++)
        for (size_t head = 0; head < heads; head++)
            strided_product(pass->kernel, strided_head(pass->in, input, head, heads),
                            strided_head(pass_source(pass, 1), input, head, heads),
                            strided_head(pass->out, input, head, heads), false);
}

// One head's weights, with a row for each set that sums to 1.
static Strided weights_of(const Run *run, const Attention *attention, size_t input, size_t head) {
    Strided weights = strided_head(&run->activations[attention->layer + 1], input, head, attention->heads);
    return run->model->layers[attention->layer].kind == LAYER_STEP_SOFTMAX ? strided_transposed(weights) : weights;
}

size_t run_attention_queries(const Run *run, size_t attention) {
    const Attention *found = &run->model->attentions[attention];
    return found->is_pooling ? 1 : weights_of(run, found, 0, 0).rows;
}

size_t run_attention_steps(const Run *run, size_t attention) {
    return weights_of(run, &run->model->attentions[attention], 0, 0).columns;
}

void run_attention(const Run *run, size_t attention, size_t input, float *out) {
    const Attention *found = &run->model->attentions[attention];
    size_t queries = run_attention_queries(run, attention), steps = run_attention_steps(run, attention);
    memset(out, 0, queries * steps * sizeof(float));
    for (size_t head = 0; head < found->heads; head++) {
        Strided weights = weights_of(run, found, input, head);
        size_t averaged = found->heads * weights.rows / queries;
        for (size_t row = 0; row < weights.rows; row++)
            for (size_t step = 0; step < steps; step++)
                out[row % queries * steps + step] += *strided_at(weights, row, step) / (float)averaged;
    }
}

// Where the rest had no weight, they share what is left evenly.
static void set_weight(Strided weights, size_t row, size_t step, float value) {
    float rest = 0;
    for (size_t k = 0; k < weights.columns; k++)
        rest += k == step ? 0 : *strided_at(weights, row, k);
    for (size_t k = 0; k < weights.columns; k++) {
        float *weight = strided_at(weights, row, k);
        *weight = k == step || step == EVERY ? value
                  : rest > 0                 ? *weight / rest * (1 - value)
                                             : (1 - value) / (float)(weights.columns - 1);
    }
}

void intervene_in_attention(const Run *run, size_t layer) {
    for (size_t index = 0; index < run->intervention_count; index++) {
        const Intervention *change = &run->interventions[index];
        const Attention *attention =
            change->change == CHANGE_ATTENTION ? &run->model->attentions[change->attention] : NULL;
        for (size_t k = 0; attention && attention->layer == layer && k < run->count * attention->heads; k++) {
            size_t input = k / attention->heads;
            Strided weights = weights_of(run, attention, input, k % attention->heads);
            for (size_t row = 0; (change->input == EVERY || change->input == input) && row < weights.rows; row++)
                if ((attention->is_pooling || change->step == EVERY || change->step == row) &&
                    (change->unit == EVERY || change->unit < weights.columns))
                    set_weight(weights, row, change->unit, change->value);
        }
    }
}
