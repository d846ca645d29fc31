// The table of estimators, random sampling, and the estimate with its interval.
#include "methods/select/estimators.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

enum { PACE_LIMIT = 50000 };
static const double Z_95 = 1.959963984540054;

Sampler sampler_new(size_t count) {
    Sampler sampler = {count, 0, NEW(size_t, count), NEW(size_t, count)};
    for (size_t k = 0; k < count; k++)
        sampler.order[k] = sampler.places[k] = k;
    return sampler;
}

void sampler_free(Sampler *sampler) {
    free(sampler->order);
    free(sampler->places);
}

void sampler_take(Sampler *sampler, size_t position) {
    size_t displaced = sampler->order[sampler->size], place = sampler->places[position];
    sampler->order[place] = displaced;
    sampler->places[displaced] = place;
    sampler->order[sampler->size] = position;
    sampler->places[position] = sampler->size++;
}

void sampler_draw(Sampler *sampler, Random *random, size_t more) {
    for (size_t k = 0; k < more; k++)
        sampler_take(sampler, sampler->order[sampler->size + random_below(random, sampler->count - sampler->size)]);
}

static bool choose_random(const Sampling *sampling, size_t *chosen, UNUSED Error *error) {
    for (size_t run = 0; run < sampling->runs; run++) {
        Random random = random_stream(sampling->seed, run);
        Sampler sampler = sampler_new(sampling->features.rows);
        sampler_draw(&sampler, &random, sampling->budget);
        memcpy(chosen + run * sampling->budget, sampler.order, sampling->budget * sizeof(size_t));
        sampler_free(&sampler);
    }
    return true;
}

const Estimator *estimator_named(const char *name) {
    static const Estimator estimators[] = {
        {"ces", true, 0, choose_ces},
        {"pace", true, PACE_LIMIT, choose_pace},
        {"random", false, 0, choose_random},
    };
    for (size_t k = 0; k < COUNT_OF(estimators); k++)
        if (string_equal(estimators[k].name, name))
            return &estimators[k];
    return NULL;
}

// Wilson's interval. It counts inputs rather than steps, since the steps of one input tend to fail together.
static void bound_accuracy(Estimate *estimate, double correction) {
    double p = estimate->value, weight = Z_95 * Z_95 * correction / (double)estimate->labelled;
    double half = sqrt(weight * p * (1 - p) + weight * weight / 4);
    estimate->low = CLAMP((p + weight / 2 - half) / (1 + weight), 0, p);
    estimate->high = CLAMP((p + weight / 2 + half) / (1 + weight), p, 1);
}

// The 97.5th percentile of Student's t: a series in 1/freedom, within 1% from 3 degrees on.
static double student_95(size_t freedom) {
    static const double exact[] = {INFINITY, 12.7062, 4.3027};
    double v = (double)freedom;
    return freedom < COUNT_OF(exact) ? exact[freedom] : Z_95 + 2.37227 / v + 2.8225 / (v * v) + 2.55585 / (v * v * v);
}

// Squared errors are skewed, so the interval is taken on the logarithm of their mean.
static void bound_rmse(Estimate *estimate, double mean_fourth, double correction) {
    double mean = estimate->value * estimate->value, factor = 1;
    if (estimate->labelled == 1 && correction > 0) {
        estimate->low = 0;
        estimate->high = INFINITY;
        return;
    }
    if (correction > 0 && mean > 0) {
        double variance = fmax(mean_fourth - mean * mean, 0) / (double)(estimate->labelled - 1);
        factor = exp(student_95(estimate->labelled - 1) * sqrt(variance * correction) / mean / 2);
    }
    estimate->low = estimate->value / factor;
    estimate->high = estimate->value * factor;
}

Estimate estimate_from(const PoolOutputs *outputs, const Task *task, const size_t *chosen, size_t count) {
    Estimate estimate = {0, NAN, NAN, NAN};
    Score total = {0};
    double fourths = 0;
    for (size_t k = 0; k < count; k++) {
        const Score *score = &outputs->scores[chosen ? chosen[k] : k];
        if (!score->judged)
            continue;
        estimate.labelled++;
        total.judged += score->judged;
        total.right += score->right;
        total.squared_error += score->squared_error;
        fourths += pow(score->squared_error / (double)score->judged, 2);
    }
    if (!estimate.labelled)
        return estimate;
    estimate.value = score_value(&total, task);
    // The more of the pool is labelled, the less is left to doubt.
    double correction = (double)(outputs->count - estimate.labelled) / (double)MAX(outputs->count - 1, 1);
    if (task->kind == TASK_CLASSIFY)
        bound_accuracy(&estimate, correction);
    else
        bound_rmse(&estimate, fourths / (double)estimate.labelled, correction);
    return estimate;
}
