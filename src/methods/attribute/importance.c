// Which steps and features matter over a whole data set.
#include "methods/attribute/strength.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

enum { USUAL_INPUTS = 200, MOST_TESTED = 16, MOST_SPANS = 256, MOST_FEATURES = 256, PASSES_TO_INTEGRATE = 200 };

typedef struct {
    Subject like; // of input 0
    ImportanceOptions options;
    Importance *importance;
    size_t stride, spans, features;
    float *effects; // [inputs][spans + features]
    bool *disagreed;
    float *support;
    size_t tested;
    Deletion *deletions; // [tested]
} Weighing;

static bool subject_at(const Weighing *work, size_t input, Subject *subject, Error *error) {
    *subject = work->like;
    subject->input.position = input * work->stride;
    subject->row = work->options.row ? *work->options.row : 0;
    return work->options.row ||
           row_in_turn(subject->engine, subject->task, subject->input, input, &subject->row, error);
}

static void blank_part(const void *context, size_t part, bool *blanked) {
    const Weighing *work = context;
    const Dataset *data = work->like.input.source;
    for (size_t step = 0; step < data->steps; step++)
        if (part >= work->spans)
            blanked[step * data->features + part - work->spans] = true;
        else if (step / work->importance->group == part)
            memset(blanked + step * data->features, true, data->features * sizeof(bool));
}

static bool weigh_input(void *context, size_t input, Error *error) {
    const Weighing *work = context;
    Subject subject;
    if (!subject_at(work, input, &subject, error))
        return false;
    const Dataset *data = subject.input.source;
    float *effects = work->effects + input * (work->spans + work->features);
    if (work->options.method == EXPLAIN_OCCLUSION)
        return falls_of_variants(&subject, work->spans + work->features, blank_part, work, effects, error);
    Attribution attribution;
    bool ok = integrate_gradients(&subject, &attribution, error);
    for (size_t k = 0; k < data->steps * data->features; k++) {
        effects[k / data->features] += attribution.values[k];
        if (work->features)
            effects[work->spans + k % data->features] += attribution.values[k];
    }
    size_t size = data->steps * data->features;
    if (work->importance->values)
        memcpy(work->importance->values + input * size, attribution.values, size * sizeof(float));
    work->disagreed[input] = !attribution.agrees;
    free(attribution.values);
    return ok;
}

// `step` is NOT_FOUND for a feature. One input that overflows must not blank the part for all.
static float mean_effect(const Weighing *work, size_t part, size_t step) {
    double sum = 0, count = 0;
    for (size_t input = 0; input < work->importance->inputs; input++) {
        float effect = work->effects[input * (work->spans + work->features) + part];
        if (isfinite(effect) &&
            (step == NOT_FOUND || dataset_step_is_real(work->like.input.source, input * work->stride, step))) {
            sum += fabsf(effect);
            count++;
        }
    }
    return count > 0 ? (float)(sum / count) : NAN;
}

static void take_means(const Weighing *work) {
    Importance *importance = work->importance;
    size_t steps = work->like.input.source->steps;
    importance->steps = NEW(float, steps);
    importance->features = work->features ? NEW(float, work->features) : NULL;
    for (size_t step = 0; step < steps; step++)
        importance->steps[step] = mean_effect(work, step / importance->group, step);
    for (size_t feature = 0; feature < work->features; feature++)
        importance->features[feature] = mean_effect(work, work->spans + feature, NOT_FOUND);
    for (size_t input = 0; input < importance->inputs; input++)
        importance->disagreed += work->disagreed[input];
}

static bool test_input(void *context, size_t item, Error *error) {
    const Weighing *work = context;
    Subject subject;
    return subject_at(work, item * work->importance->inputs / work->tested, &subject, error) &&
           deletion_test(&subject, work->support, work->features > 0, 1, work->options.seed, &work->deletions[item],
                         error);
}

// A value ranks by its step's effect times its feature's.
static bool test_ranking(Weighing *work, Workers workers, Error *error) {
    Importance *importance = work->importance;
    size_t steps = work->like.input.source->steps, width = MAX(work->features, 1);
    work->support = NEW(float, steps *width);
    for (size_t k = 0; k < steps * width; k++)
        work->support[k] = importance->steps[k / width] * (work->features ? importance->features[k % width] : 1);
    work->tested = MIN(importance->inputs, MOST_TESTED);
    work->deletions = NEW(Deletion, work->tested);
    bool ok = tasks_run((Tasks){"testing", work->tested, test_input, work}, work->like.engine, steps, workers, error);
    importance->deletion.by_value = work->features > 0;
    for (size_t item = 0; item < work->tested; item++)
        for (size_t k = 0; k < (size_t)(1 + DELETION_CONTROLS) * DELETION_STAGES; k++) {
            float fall = work->deletions[item].falls[k / DELETION_STAGES][k % DELETION_STAGES];
            importance->deletion.falls[k / DELETION_STAGES][k % DELETION_STAGES] +=
                isfinite(fall) ? fabsf(fall) / (float)work->tested : 0;
        }
    free(work->support);
    free(work->deletions);
    return ok;
}

bool importance_measure(const Engine *engine, const Task *task, const Dataset *data, const float *neutral,
                        ImportanceOptions options, Workers workers, Importance *importance, Error *error) {
    bool occludes = options.method == EXPLAIN_OCCLUSION;
    *importance = (Importance){.group = occludes ? divide_up(data->steps, MOST_SPANS) : 1};
    Weighing work = {{engine, task, {(Dataset *)data}, 0, neutral, workers.progress}, options, importance};
    work.spans = divide_up(data->steps, importance->group);
    work.features = data->kind >= DATA_IDS || (occludes && data->features > MOST_FEATURES) ? 0 : data->features;
    work.stride = spread_stride(engine, data, options.most, occludes ? work.spans + work.features : PASSES_TO_INTEGRATE,
                                USUAL_INPUTS);
    importance->inputs = divide_up(data->count, work.stride);
    work.effects = allocate_checked(importance->inputs, (work.spans + work.features) * sizeof(float), error);
    work.disagreed = NEW(bool, importance->inputs);
    bool ok =
        work.effects &&
        (!options.keeps_values || (importance->values = allocate_checked(
                                       importance->inputs, data->steps * data->features * sizeof(float), error))) &&
        tasks_run((Tasks){"explaining", importance->inputs, weigh_input, &work}, engine, data->steps, workers, error);
    if (ok)
        take_means(&work);
    ok = ok && test_ranking(&work, workers, error);
    free(work.effects);
    free(work.disagreed);
    return ok;
}

void importance_free(Importance *importance) {
    free(importance->steps);
    free(importance->features);
    free(importance->values);
    *importance = (Importance){0};
}
