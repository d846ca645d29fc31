// Whether the other inputs hold the words, or reach the values, that a change brought in.
#include "methods/transfer/plan.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/data/corpus.h"

enum { MOST_VALUES_READ = 100000000 };

static size_t read_stride(const Dataset *data) {
    return MAX(divide_up(data->count * data->steps * data->features, MOST_VALUES_READ), 1);
}

Sample sample_to_read(const Dataset *data, size_t position) {
    Sample sample = {NEW(float, data->steps * data->features), string_copy(corpus_text(data, position)),
                     dataset_real_steps(data, position)};
    dataset_read(data, position, sample.x);
    return sample;
}

static bool holds_token(const Sample *sample, const Strings *tokens, const char *token) {
    if (sample->text)
        return strings_find(tokens, token) != NOT_FOUND;
    float id = strtof(token, NULL);
    for (size_t step = sample->real.begin; step < sample->real.end; step++)
        if (sample->x[step] == id)
            return true;
    return false;
}

static void keep_commonest(WordCount *word, const double *counts, size_t classes) {
    size_t *order = NEW(size_t, classes);
    order_descending(counts, classes, order);
    for (size_t k = 0; k < MIN(classes, CLASSES_COUNTED); k++) {
        word->by_class[k].class = order[k];
        word->by_class[k].inputs = (size_t)counts[order[k]];
    }
    free(order);
}

static void count_words(const ChangePlan *plan, const Progress *progress, Precedent *precedent) {
    const Dataset *data = plan->others;
    const Task *task = plan->task;
    Strings words = {0};
    for (const TokenEdit *edit = plan->edits; edit < plan->edits + plan->edit_count; edit++)
        strings_add_once(&words, "%s", edit->to ? edit->to : edit->from);
    double *counts = NEW(double, words.count * task->classes);
    for (size_t at = 0; at < data->count && !progress_cancelled(progress); at += read_stride(data)) {
        if (is_of_pair(plan, at))
            continue;
        Sample sample = sample_to_read(data, at);
        Strings tokens = sample.text ? sample_tokens(data, &sample) : (Strings){0};
        precedent->inputs++;
        for (size_t k = 0; k < words.count; k++) {
            if (!holds_token(&sample, &tokens, words.items[k]))
                continue;
            precedent->words[k].inputs++;
            size_t row = task_answer_row(task, data, at);
            if (task->classes && dataset_has_label(data, at) && task_row_counts(task, data, at, row))
                counts[k * task->classes + task_true_class(task, data, at, row)]++;
        }
        strings_free(&tokens);
        sample_free(&sample);
    }
    for (size_t k = 0; k < words.count; k++) {
        precedent->words[k].token = phrase("%.40s", words.items[k]);
        keep_commonest(&precedent->words[k], counts + k * task->classes, task->classes);
    }
    precedent->word_count = words.count;
    strings_free(&words);
    free(counts);
}

// value_range would count the pair's own values, which then could never be outside.
static size_t measure_range(const ChangePlan *plan, const Progress *progress, ValueRange *range) {
    const Dataset *data = plan->others;
    size_t features = data->features, inputs = 0;
    float *x = NEW(float, data->steps *features), *low = NEW(float, features), *high = NEW(float, features);
    for (size_t k = 0; k < features; k++)
        high[k] = -(low[k] = INFINITY);
    for (size_t at = 0; at < data->count && !progress_cancelled(progress); at += read_stride(data)) {
        if (is_of_pair(plan, at))
            continue;
        dataset_read(data, at, x);
        inputs++;
        for (size_t step = 0; step < data->steps; step++)
            for (size_t k = 0, count = dataset_step_is_real(data, at, step) ? features : 0; k < count; k++) {
                low[k] = MIN(x[step * features + k], low[k]);
                high[k] = MAX(x[step * features + k], high[k]);
            }
    }
    for (size_t k = 1; data->kind == DATA_IMAGE && k < 2 * features; k++) {
        low[k % features] = MIN(low[k % features], low[(k - 1) % features]);
        high[k % features] = MAX(high[k % features], high[(k - 1) % features]);
    }
    free(x);
    *range = (ValueRange){low, high};
    return inputs;
}

static void count_outside(const ChangePlan *plan, ValueRange range, Precedent *precedent) {
    size_t features = plan->others->features;
    float furthest = 0;
    for (size_t k = plan->b.real.begin * features; k < plan->b.real.end * features; k++) {
        float value = plan->b.x[k], low = range.low[k % features], high = range.high[k % features];
        if (value == plan->a.x[k])
            continue;
        // As a share of the range; a millionth is rounding.
        float beyond = fmaxf(low - value, value - high) / fmaxf(high - low, 1e-12F);
        precedent->values++;
        precedent->outside += beyond > 1e-6F;
        if (beyond > furthest) {
            furthest = beyond;
            precedent->furthest = (__typeof__(precedent->furthest)){k / features, k % features, value, low, high};
        }
    }
}

Precedent find_precedent(const ChangePlan *plan, const Progress *progress, ValueRange *range) {
    Precedent precedent = {0};
    if (plan->others->kind < DATA_IDS) {
        precedent.inputs = measure_range(plan, progress, range);
        count_outside(plan, *range, &precedent);
    } else if (plan->edit_count <= WORDS_COUNTED) {
        count_words(plan, progress, &precedent);
    }
    return precedent;
}
