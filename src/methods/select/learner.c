#include "methods/select/learner.h"

#include "methods/select/rankers.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/linalg/pca.h"

#include <math.h>

enum { STEPS = 500, FEW_FAULTS = 20 };
static const double RATE = 0.1, DECAY = 0.001, LEAST_DEVIATION = 1e-7;

static void clear_not_finite(Matrix features) {
    for (size_t k = 0; k < features.rows * features.columns; k++)
        features.values[k] = isfinite(features.values[k]) ? features.values[k] : 0;
}

static void standardise(Matrix known, Matrix unknown) {
    clear_not_finite(known);
    clear_not_finite(unknown);
    double *mean = points_mean(known);
    for (size_t k = 0; k < known.columns; k++) {
        double squares = 0;
        for (size_t row = 0; row < known.rows; row++)
            squares += pow(matrix_row(known, row)[k] - mean[k], 2);
        double deviation = sqrt(squares / (double)known.rows), scale = deviation > LEAST_DEVIATION ? 1 / deviation : 0;
        for (size_t row = 0; row < known.rows + unknown.rows; row++) {
            float *value = (row < known.rows ? matrix_row(known, row) : matrix_row(unknown, row - known.rows)) + k;
            *value = (float)((*value - mean[k]) * scale);
        }
    }
    free(mean);
}

void learn_log_odds(Matrix known, const Faults *faults, Matrix unknown, double *log_odds) {
    size_t width = known.columns;
    float *weights = NEW(float, width), *before = NEW(float, width);
    double bias = 0;
    standardise(known, unknown);
    for (size_t step = 0; step < STEPS; step++) {
        double bias_before = bias;
        for (size_t k = 0; k < width; k++) {
            before[k] = weights[k];
            weights[k] *= (float)(1 - RATE * DECAY);
        }
        for (size_t row = 0; row < known.rows; row++) {
            bool fault = is_fault(faults, row);
            double p = 1 / (1 + exp(-bias_before - blas_dot(before, matrix_row(known, row), width)));
            double move = RATE * (fault - p) / (2 * (double)(fault ? faults->total : faults->count - faults->total));
            blas_add(weights, (float)move, matrix_row(known, row), width);
            bias += move;
        }
    }
    for (size_t row = 0; row < unknown.rows; row++)
        log_odds[row] = bias + blas_dot(weights, matrix_row(unknown, row), width);
    free(before);
    free(weights);
}

static Examples examples_of(const Pool *pool, size_t most) {
    Faults all = faults_find(pool, pool->reference, &pool->reference_outputs);
    Examples examples = {NEW(size_t, all.count), {.kinds = NEW(size_t, all.count)}};
    size_t totals[2] = {0}, seen[2] = {0};
    for (size_t position = 0; position < all.count; position++)
        totals[is_fault(&all, position)] += dataset_has_label(pool->reference, position);
    for (size_t position = 0; position < all.count; position++) {
        bool fault = is_fault(&all, position);
        size_t wanted = MIN(most, totals[fault]);
        if (!dataset_has_label(pool->reference, position) || seen[fault]++ * wanted % MAX(totals[fault], 1) >= wanted)
            continue;
        examples.positions[examples.faults.count] = position;
        examples.faults.kinds[examples.faults.count++] = all.kinds[position];
        examples.faults.total += fault;
    }
    faults_free(&all);
    return examples;
}

static bool learn(const Pool *pool, const Examples *examples, Ranking *ranking, size_t width, Describer describe,
                  Error *error) {
    const Faults *faults = &examples->faults;
    Matrix of_pool = {0}, of_examples = {0};
    bool ok = blas_load(error) && matrix_allocate(&of_pool, ranking->count, width, error) &&
              matrix_allocate(&of_examples, faults->count, width, error) &&
              describe(pool, examples, of_pool, of_examples, ranking, error);
    if (ok)
        learn_log_odds(of_examples, faults, of_pool, ranking->scores);
    if (faults->total < FEW_FAULTS)
        strings_add(&ranking->notes,
                    "%s learns from only %s in the reference; inputs that the model was not trained on have more",
                    ranking->ranker->name, counted(faults->total, "fault").text);
    free(of_pool.values);
    free(of_examples.values);
    return ok;
}

bool rank_learned(const Pool *pool, Ranking *ranking, size_t width, size_t most, Describer describe, Error *error) {
    Examples examples = examples_of(pool, most);
    bool ok = true;
    if (examples.faults.total && examples.faults.total < examples.faults.count) {
        ok = learn(pool, &examples, ranking, width, describe, error);
    } else {
        strings_add(
            &ranking->notes,
            "warning: the model gets every reference input %s, so %s has nothing to learn and ranks as gini does",
            examples.faults.total ? "wrong" : "right", ranking->ranker->name);
        for (size_t position = 0; position < ranking->count; position++)
            ranking->scores[position] = gini_impurity(pool_probabilities(pool, position), pool->task->classes);
    }
    ranking_sort(ranking, true);
    faults_free(&examples.faults);
    free(examples.positions);
    return ok;
}

char *explain_unlearned(const Ranking *ranking, size_t position) {
    return string_format("gini %.3f; the reference had nothing to teach", ranking->scores[position]);
}
