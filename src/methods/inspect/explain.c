#include "rnnscope/methods/explain.h"

#include "methods/inspect/edits.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/data/corpus.h"
#include "rnnscope/methods/attribution.h"

#include <math.h>

enum { MOST_FEATURES = 256, NEAREST_TRIED = 96, MOST_PARTS = 1000 };

typedef struct {
    const Engine *engine;
    const Oracle *oracle;
    SampleRef input;
    size_t row;
    const Dataset *data, *reference;
    Workers workers;
    Sample own;
    float *output, *neutral; // [steps][features]
    Strings tokens;
    size_t *token_steps;
    size_t *rank; // of each step
} Explaining;

// Steps whose rank is in a range, or one feature at every step.
typedef struct {
    Range ranks;
    size_t feature;
} Blank;

static bool is_blanked(const Explaining *work, Blank blank, size_t step) {
    return step != NOT_FOUND && work->rank[step] >= blank.ranks.begin && work->rank[step] < blank.ranks.end;
}

static Sample blanked(const Explaining *work, Blank blank) {
    const Dataset *data = work->data;
    if (!work->neutral) {
        Strings left = {0};
        for (size_t k = 0; k < work->tokens.count; k++)
            if (!is_blanked(work, blank, work->token_steps[k]))
                strings_add(&left, "%s", work->tokens.items[k]);
        Sample sample = sample_with_tokens(data, &work->own, &left);
        strings_free(&left);
        return sample;
    }
    Sample sample = sample_copy(data, &work->own);
    for (size_t k = sample.real.begin * data->features; k < sample.real.end * data->features; k++)
        if ((is_blanked(work, blank, k / data->features) || k % data->features == blank.feature) &&
            dataset_step_is_real(data, work->input.position, k / data->features))
            sample.x[k] = work->neutral[k];
    return sample;
}

typedef struct {
    const Explaining *work;
    const Blank *blanks;
} Blanks;

static Sample make_blanked(const void *context, size_t index) {
    const Blanks *blanks = context;
    return blanked(blanks->work, blanks->blanks[index]);
}

static bool predict_blanked(const Explaining *work, const Blank *blanks, size_t count, Predictions *predictions,
                            Error *error) {
    Variants variants = {work->data, count, make_blanked, &(Blanks){work, blanks}};
    return predict_variants(work->engine, variants, work->workers, predictions, error) &&
           (predictions->count == count || FAIL(error, "cancelled"));
}

static double score_of(const Explaining *work, const float *output) {
    const Task *task = work->oracle->task;
    size_t at = work->row * task->width;
    if (task->kind == TASK_REGRESS)
        return task_value(task, output + at, 0);
    float *p = NEW(float, task->classes);
    task_probabilities(task, output + at, p);
    double score = p[task_class(task, work->output + at)];
    free(p);
    return score;
}

// Deleting a token moves the rows of those after it, so a model that answers at each step is judged on its last.
static bool answer_differs(const Explaining *work, const float *output) {
    Task task = *work->oracle->task;
    size_t skipped = task.answers_each_step ? (task.rows - 1) * task.width : 0;
    task.rows -= skipped / task.width;
    return oracle_differs(&(Oracle){&task, .delta = work->oracle->delta}, work->output + skipped, output + skipped);
}

static bool is_right(const Explaining *work, const Dataset *data, size_t position, const float *output) {
    const Task *task = work->oracle->task;
    Score score = {0};
    score_add(&score, task, data, position, output);
    return task->kind == TASK_CLASSIFY ? score.right == score.judged : score_value(&score, task) < work->oracle->delta;
}

static void find_outliers(const Explaining *work, Explanation *explanation) {
    ValueRange range = value_range(work->reference, NULL);
    Outlier *found = NULL;
    double *excess = NULL;
    size_t count = 0, excess_count = 0, features = work->data->features;
    for (size_t k = work->own.real.begin * features; k < work->own.real.end * features; k++) {
        Outlier value = {k / features, k % features, work->own.x[k], range.low[k % features], range.high[k % features]};
        if (value.value < value.low || value.value > value.high) {
            APPEND(found, count, value);
            APPEND(excess, excess_count,
                   MAX(value.low - value.value, value.value - value.high) / ((double)value.high - value.low + 1e-12));
        }
    }
    size_t *order = NEW(size_t, count);
    order_descending(excess, count, order);
    for (size_t k = 0; k < count; k++)
        APPEND(explanation->outliers, explanation->outlier_count, found[order[k]]);
    free(order);
    free(found);
    free(excess);
    value_range_free(&range);
}

// `help` is how much making each step neutral moves towards the answer wanted. A long input goes by groups of steps.
static bool find_effects(const Explaining *work, Explanation *explanation, double *help, Error *error) {
    const Dataset *data = work->data;
    const Task *task = work->oracle->task;
    size_t group = MAX(divide_up(data->steps, MOST_PARTS), 1), parts = divide_up(data->steps, group);
    size_t features = data->kind == DATA_NUMBERS && data->features <= MOST_FEATURES ? data->features : 0;
    Blank *blanks = NEW(Blank, parts + features);
    for (size_t k = 0; k < parts + features; k++)
        blanks[k] = k < parts ? (Blank){{k * group, (k + 1) * group}, NOT_FOUND} : (Blank){{0, 0}, k - parts};
    Predictions predictions = {0};
    bool ok = predict_blanked(work, blanks, parts + features, &predictions, error);
    explanation->step_effects = NEW(float, data->steps);
    explanation->group = group;
    explanation->feature_effects = features ? NEW(float, features) : NULL;
    for (size_t step = 0; ok && step < data->steps; step++) {
        const float *output = prediction_of(&predictions, step / group);
        double effect = score_of(work, output) - score_of(work, work->output);
        explanation->step_effects[step] = (float)effect;
        help[step] = explanation->is_wrong         ? -task_error(task, data, work->input.position, output)
                     : task->kind == TASK_CLASSIFY ? -effect
                                                   : fabs(effect);
        help[step] = step >= work->own.real.begin && step < work->own.real.end ? help[step] : NAN;
    }
    for (size_t k = 0; ok && k < features; k++)
        explanation->feature_effects[k] =
            (float)(score_of(work, prediction_of(&predictions, parts + k)) - score_of(work, work->output));
    predictions_free(&predictions);
    free(blanks);
    return ok;
}

// The most helpful steps together, up to a third of them: more would be another input.
static bool partner_by_edits(Explaining *work, Explanation *explanation, const double *help, Error *error) {
    size_t steps = work->data->steps, *order = NEW(size_t, steps),
           most = MAX((work->own.real.end - work->own.real.begin) / 3, 1);
    order_descending(help, steps, order);
    for (size_t rank = 0; rank < steps; rank++)
        work->rank[order[rank]] = rank;
    free(order);
    size_t group = divide_up(most, MOST_PARTS / 4), count = most / group;
    Blank *blanks = NEW(Blank, count);
    for (size_t k = 0; k < count; k++)
        blanks[k] = (Blank){{0, (k + 1) * group}, NOT_FOUND};
    Predictions predictions = {0};
    bool ok = predict_blanked(work, blanks, count, &predictions, error);
    for (size_t k = 0; ok && k < count && !explanation->partner.x; k++) {
        const float *output = prediction_of(&predictions, k);
        if (explanation->is_wrong ? is_right(work, work->data, work->input.position, output)
                                  : answer_differs(work, output)) {
            explanation->partner = blanked(work, blanks[k]);
            explanation->partner_edits = blanks[k].ranks.end;
        }
    }
    predictions_free(&predictions);
    free(blanks);
    return ok;
}

// Of the nearest that have the true class, if that is known, the first that the model gets right.
static bool partner_from_reference(const Explaining *work, Explanation *explanation, Error *error) {
    const Dataset *reference = work->reference;
    const Task *task = work->oracle->task;
    double *nearness = NEW(double, reference->count);
    size_t *order = NEW(size_t, reference->count), count = 0;
    for (size_t position = 0; position < reference->count; position++) {
        bool other_class = explanation->is_wrong && task->kind == TASK_CLASSIFY &&
                           dataset_has_label(reference, position) &&
                           task_true_class(task, reference, position, task_answer_row(task, reference, position)) !=
                               task_true_class(task, work->data, work->input.position,
                                               task_answer_row(task, work->data, work->input.position));
        Sample candidate = other_class ? (Sample){0} : sample_of(reference, position);
        nearness[position] = other_class                    ? NAN
                             : work->data->kind >= DATA_IDS ? -(double)sample_edits(work->data, &work->own, &candidate)
                                                            : -sample_distance(work->data, &work->own, &candidate);
        sample_free(&candidate);
    }
    order_descending(nearness, reference->count, order);
    Sample nearest[NEAREST_TRIED] = {{0}};
    for (; count < MIN(reference->count, NEAREST_TRIED) && !isnan(nearness[order[count]]); count++)
        nearest[count] = sample_of(reference, order[count]);
    Predictions predictions = {0};
    bool ok = predict(work->engine, inputs_of_samples(reference, nearest, count), work->workers, &predictions, error);
    for (size_t k = 0; k < predictions.count && !explanation->partner.x; k++) {
        const float *output = prediction_of(&predictions, k);
        bool right = dataset_has_label(reference, order[k])
                         ? is_right(work, reference, order[k], output)
                         : !explanation->is_wrong || is_right(work, work->data, work->input.position, output);
        if (right && (explanation->is_wrong || answer_differs(work, output))) {
            explanation->partner = sample_copy(reference, &nearest[k]);
            explanation->partner_position = order[k];
        }
    }
    for (size_t k = 0; k < count; k++)
        sample_free(&nearest[k]);
    predictions_free(&predictions);
    free(nearness);
    free(order);
    return ok;
}

static void list_tokens(Explaining *work) {
    Tokens tokens = corpus_tokens(work->data, work->input.position);
    work->tokens = sample_tokens(work->data, &work->own);
    work->token_steps = NEW(size_t, work->tokens.count);
    for (size_t k = 0; k < work->tokens.count; k++)
        work->token_steps[k] = !work->own.text    ? work->own.real.begin + k
                               : k < tokens.count ? tokens.items[k].step
                                                  : NOT_FOUND;
    tokens_free(&tokens);
}

bool explain_row(const Engine *engine, const Oracle *oracle, SampleRef input, size_t row, const Dataset *reference,
                 Workers workers, Explanation *explanation, Error *error) {
    const Dataset *data = input.source;
    Explaining work = {engine,
                       oracle,
                       input,
                       row,
                       data,
                       reference,
                       workers,
                       sample_of(data, input.position),
                       .rank = NEW(size_t, data->steps)};
    bool shifts_labels = oracle->task->answers_each_step && data->kind >= DATA_IDS;
    // Deleting a token would put another input out of step, so padding takes its place.
    bool keeps_places = oracle->task->joins_steps && data->kind >= DATA_IDS;
    double *help = NEW(double, data->steps);
    Predictions own = {0};
    *explanation = (Explanation){0};
    for (size_t step = 0; step < data->steps; step++)
        work.rank[step] = step;
    bool ok = predict(engine, inputs_of_samples(data, &work.own, 1), (Workers){1}, &own, error);
    if (ok) {
        work.output = own.values;
        explanation->is_wrong =
            dataset_has_label(data, input.position) && !is_right(&work, data, input.position, work.output);
        if (data->kind >= DATA_IDS && !keeps_places)
            list_tokens(&work);
        else
            work.neutral = neutral_input(data, reference);
        if (data->kind < DATA_IDS)
            find_outliers(&work, explanation);
        ok = find_effects(&work, explanation, help, error) &&
             (data->kind == DATA_MOLECULES || keeps_places || (shifts_labels && explanation->is_wrong) ||
              partner_by_edits(&work, explanation, help, error)) &&
             (explanation->partner.x || reference->steps != data->steps ||
              partner_from_reference(&work, explanation, error));
    }
    predictions_free(&own);
    sample_free(&work.own);
    strings_free(&work.tokens);
    free(work.token_steps);
    free(work.neutral);
    free(work.rank);
    free(help);
    if (!ok)
        explanation_free(explanation);
    return ok;
}

void explanation_free(Explanation *explanation) {
    free(explanation->step_effects);
    free(explanation->feature_effects);
    free(explanation->outliers);
    sample_free(&explanation->partner);
    *explanation = (Explanation){0};
}
