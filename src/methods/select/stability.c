#include "rnnscope/methods/stability.h"

#include "methods/select/rankers.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/methods/drift.h"

#include <math.h>

enum { VERSIONS = 1 + STABILITY_COPIES, TUNING_INPUTS = 500, MOST_AT_ONCE = 256, BYTES_AT_ONCE = 32 << 20 };

// An operator and its strength. With no name the copy is only restored.
typedef struct {
    const char *name;
    double strength;
} Variation;

// Every copy starts from the input with its drift undone.
static const Variation variations[][STABILITY_COPIES] = {
    [DATA_NUMBERS] = {{0},
                      {"noise", 0.02},
                      {"noise", 0.02},
                      {"noise", 0.02},
                      {"noise", 0.02},
                      {"scale", 0.05},
                      {"drift", 0.03},
                      {"warp", 0.1}},
    [DATA_IMAGE] = {{0},
                    {"shift", 0.04},
                    {"shift", 0.04},
                    {"shift", 0.04},
                    {"rotate", 3},
                    {"zoom", 0.03},
                    {"zoom", 0.06},
                    {"zoom", 0.09}},
    [DATA_IDS] = {{0},
                  {"synonym", 0.05},
                  {"synonym", 0.05},
                  {"synonym", 0.05},
                  {"delete", 0.05},
                  {"delete", 0.05},
                  {"swap", 0.05},
                  {"swap", 0.05}},
    [DATA_WORDS] = {{0},
                    {"synonym", 0.05},
                    {"synonym", 0.05},
                    {"insert", 0.05},
                    {"delete", 0.05},
                    {"delete", 0.05},
                    {"swap", 0.05},
                    {"swap", 0.05}},
    [DATA_CHARACTERS] = {{0},
                         {"typo", 0.03},
                         {"typo", 0.03},
                         {"typo", 0.03},
                         {"insert", 0.03},
                         {"insert", 0.03},
                         {"delete", 0.03},
                         {"delete", 0.03}},
    [DATA_MOLECULES] = {{0},
                        {"respell", 1},
                        {"respell", 1},
                        {"respell", 1},
                        {"respell", 1},
                        {"respell", 1},
                        {"respell", 1},
                        {"respell", 1}},
};

// Some inputs at a time, so that memory does not grow with the pool.
typedef struct {
    const Domain *domain;
    Drift drift;
    const InputOperator *operators[STABILITY_COPIES];
    uint64_t seed;
    Stability *results;
    size_t first;
    Sample *versions; // [inputs][VERSIONS], the original first
} Batch;

static void make_versions(void *context, size_t item, UNUSED size_t worker) {
    const Batch *batch = context;
    const Dataset *data = batch->domain->data;
    size_t position = batch->first + item;
    Sample *versions = batch->versions + item * VERSIONS;
    versions[0] = sample_of(data, position);
    Sample restored = sample_copy(data, &versions[0]);
    batch->results[position] = (Stability){.drift = drift_undo(&batch->drift, batch->domain, &restored)};
    Random random = random_stream(batch->seed, dataset_index(data, position));
    for (size_t k = 0; k < STABILITY_COPIES; k++) {
        versions[1 + k] = sample_copy(data, &restored);
        Strength strength = {variations[data->kind][k].strength, WHOLE_RANGE, &random};
        if (batch->operators[k])
            batch->operators[k]->apply(batch->domain, strength, &versions[1 + k]);
    }
    sample_free(&restored);
}

// The copy that is only restored counts as much as the others together.
static double weight_of(size_t version) {
    return version == 1 ? 0.5 : 0.5 / (STABILITY_COPIES - 1);
}

// `outputs` is [VERSIONS][rows][width].
static void judge_classes(const Task *task, const float *outputs, size_t rows, Stability *result) {
    float *p = NEW(float, task->classes);
    double support = 0;
    for (size_t copy = 1; copy < VERSIONS; copy++) {
        bool flipped = false;
        for (size_t row = 0; row < rows; row++) {
            const float *changed = outputs + (copy * rows + row) * task->width;
            size_t answer = task_class(task, outputs + row * task->width);
            task_probabilities(task, changed, p);
            support += weight_of(copy) * p[answer];
            flipped = flipped || task_class(task, changed) != answer;
        }
        result->flipped += flipped;
    }
    result->doubt = 1 - support / (double)rows;
    free(p);
}

static void judge_values(const Task *task, const float *outputs, size_t rows, Stability *result) {
    double squares = 0;
    for (size_t row = rows; row < VERSIONS * rows; row++)
        for (size_t column = 0; column < task->width; column++)
            squares += weight_of(row / rows) * pow((double)task_value(task, outputs + row * task->width, column) -
                                                       task_value(task, outputs + row % rows * task->width, column),
                                                   2);
    result->doubt = sqrt(squares / (double)(rows * task->width));
}

static bool measure_batch(Batch *batch, size_t count, Workers workers, Error *error) {
    const Domain *domain = batch->domain;
    parallel_for(workers, count, make_versions, batch);
    Predictions outputs;
    bool ok = predict(domain->engine, inputs_of_samples(domain->data, batch->versions, count * VERSIONS), workers,
                      &outputs, error);
    for (size_t input = 0; ok && input < count; input++) {
        Stability *result = &batch->results[batch->first + input];
        (domain->task->kind == TASK_CLASSIFY ? judge_classes : judge_values)(
            domain->task, prediction_of(&outputs, input * VERSIONS), outputs.shape.steps, result);
        result->doubt = isnan(result->doubt) ? INFINITY : result->doubt;
    }
    for (size_t k = 0; k < count * VERSIONS; k++)
        sample_free(&batch->versions[k]);
    predictions_free(&outputs);
    return ok;
}

// The entropy of the mean answer, less the mean entropy: high when answers are sure and differ from input to input.
static double information_of(const Task *task, const Predictions *outputs) {
    float *p = NEW(float, task->classes), *mean = NEW(float, task->classes);
    size_t rows = outputs->count * outputs->shape.steps;
    double information = 0;
    for (size_t row = 0; row < rows; row++) {
        task_probabilities(task, outputs->values + row * task->width, p);
        if (isnan(p[0]))
            continue;
        information -= entropy_of(p, task->classes) / (double)rows;
        for (size_t c = 0; c < task->classes; c++)
            mean[c] += p[c] / (float)rows;
    }
    information += entropy_of(mean, task->classes);
    free(p);
    free(mean);
    return information;
}

// Of a spread of the pool, once its drift is undone.
static bool restored_information(const Batch *batch, size_t most, Workers workers, double *information, Error *error) {
    const Domain *domain = batch->domain;
    size_t count = MIN(most, domain->data->count);
    Random random = random_stream(0, 0);
    for (size_t k = 0; k < count; k++) {
        // Anywhere in its stretch of the file: a fixed stride could fall in step with how the file is arranged.
        size_t begin = k * domain->data->count / count, end = (k + 1) * domain->data->count / count;
        batch->versions[k] = sample_of(domain->data, begin + random_below(&random, end - begin));
        drift_undo(&batch->drift, domain, &batch->versions[k]);
    }
    Predictions outputs;
    bool ok =
        predict(domain->engine, inputs_of_samples(domain->data, batch->versions, count), workers, &outputs, error);
    *information = information_of(domain->task, &outputs);
    for (size_t k = 0; k < count; k++)
        sample_free(&batch->versions[k]);
    predictions_free(&outputs);
    return ok;
}

// Undoing real drift makes the answers more informative, and undoing what tells classes apart makes them less so,
// which settles how narrow the usual intervals are. Values give no such sign, and keep the widest.
static bool choose_share(Batch *batch, size_t room, Workers workers, Error *error) {
    static const double shares[] = {0.98, 0.8, 0.4};
    double chosen = shares[0], best = 0, information;
    for (size_t k = 0; batch->drift.count && batch->domain->task->kind == TASK_CLASSIFY && k < COUNT_OF(shares); k++) {
        drift_set_share(&batch->drift, shares[k]);
        if (!restored_information(batch, MIN(room, TUNING_INPUTS), workers, &information, error))
            return false;
        chosen = information > best ? shares[k] : chosen;
        best = fmax(best, information);
    }
    drift_set_share(&batch->drift, chosen);
    return true;
}

bool stability_measure(const Domain *domain, const Dataset *reference, uint64_t seed, Workers workers,
                       Stability *results, Error *error) {
    const Dataset *data = domain->data;
    Batch batch = {domain, .seed = seed, .results = results};
    for (size_t k = 0; k < STABILITY_COPIES; k++) {
        const char *name = variations[data->kind][k].name;
        if (name && !(batch.operators[k] = operator_find(data, name, error)))
            return false;
    }
    size_t size = CLAMP(BYTES_AT_ONCE / (VERSIONS * data->steps * data->features * sizeof(float)), 1, MOST_AT_ONCE);
    batch.drift = drift_measure(domain, reference ? reference : data);
    batch.versions = NEW(Sample, size * VERSIONS);
    progress_begin(workers.progress, "changing inputs", data->count);
    bool ok = choose_share(&batch, size * VERSIONS, (Workers){workers.threads}, error);
    for (; ok && batch.first < data->count; batch.first += size) {
        size_t count = MIN(size, data->count - batch.first);
        ok = (!progress_cancelled(workers.progress) || FAIL(error, "cancelled")) &&
             measure_batch(&batch, count, (Workers){workers.threads}, error);
        progress_advance(workers.progress, count);
    }
    free(batch.versions);
    drift_free(&batch.drift);
    return ok;
}

Phrase stability_reason(const Stability *result, const Task *task) {
    if (isinf(result->doubt))
        return phrase("an output is not finite");
    Phrase drift = result->drift ? phrase("; %s adjusted", result->drift) : (Phrase){0};
    if (task->kind == TASK_REGRESS)
        return phrase("its copies move the answer by %.3g%s", result->doubt, drift.text);
    // One step of many is enough for a flip, while the doubt is a mean over them all.
    return phrase("%zu of %d %s doubt %.2f%s", result->flipped, STABILITY_COPIES,
                  task->rows > 1 ? "copies flip, mean" : "near copies flip,", result->doubt, drift.text);
}

static bool rank_stability(const Pool *pool, Ranking *ranking, Error *error) {
    Stability *results = ranking->details = NEW(Stability, ranking->count);
    if (!stability_measure(pool->domain, pool->reference, pool->seed, pool->workers, results, error))
        return false;
    for (size_t position = 0; position < ranking->count; position++)
        ranking->scores[position] = results[position].doubt;
    ranking_sort(ranking, true);
    return true;
}

static char *explain_stability(const Pool *pool, const Ranking *ranking, size_t position) {
    return string_copy(stability_reason((const Stability *)ranking->details + position, pool->task).text);
}

const Ranker stability_rankers[] = {
    {"stability", "answers that change once drift is undone, or under small changes", RANK_NEEDS_DOMAIN,
     .rank = rank_stability, .reason = explain_stability},
    {0},
};
