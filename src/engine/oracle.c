// How far a test is from its seed, and whether its answer differs.
#include "rnnscope/base/align.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/data/corpus.h"
#include "rnnscope/engine/sample.h"

#include <math.h>

enum { VALUES_SCANNED = 1 << 23 };

static size_t scan_stride(const Dataset *data) {
    return MAX(divide_up(size_product(data->count, data->steps * data->features), VALUES_SCANNED), 1);
}

static void widen_range(ValueRange range, const Dataset *data) {
    float *x = NEW(float, data->steps * data->features);
    for (size_t position = 0; position < data->count; position += scan_stride(data)) {
        dataset_read(data, position, x);
        Range real = dataset_real_steps(data, position);
        for (const float *row = x + real.begin * data->features; row < x + real.end * data->features;
             row += data->features) {
            for (size_t feature = 0; feature < data->features; feature++) {
                range.low[feature] = MIN(row[feature], range.low[feature]);
                range.high[feature] = MAX(row[feature], range.high[feature]);
            }
        }
    }
    free(x);
}

ValueRange value_range(const Dataset *data, const Dataset *other) {
    ValueRange range = {NEW(float, data->features), NEW(float, data->features)};
    for (size_t feature = 0; feature < data->features; feature++)
        range.high[feature] = -(range.low[feature] = INFINITY);
    widen_range(range, data);
    if (other)
        widen_range(range, other);
    float low = INFINITY, high = -INFINITY;
    for (size_t feature = 0; feature < data->features; feature++) {
        low = MIN(low, range.low[feature]);
        high = MAX(high, range.high[feature]);
    }
    for (size_t feature = 0; data->kind == DATA_IMAGE && feature < data->features; feature++) {
        range.low[feature] = low;
        range.high[feature] = high;
    }
    return range;
}

void value_range_free(ValueRange *range) {
    free(range->low);
    free(range->high);
    *range = (ValueRange){0};
}

Strings sample_tokens(const Dataset *data, const Sample *sample) {
    if (sample->text)
        return tokenizer_split(corpus_tokenizer(data), sample->text);
    Strings ids = {0};
    for (size_t step = sample->real.begin; step < sample->real.end; step++)
        strings_add(&ids, "%.0f", sample->x[step]);
    return ids;
}

size_t sample_edits(const Dataset *data, const Sample *seed, const Sample *test) {
    Strings a = sample_tokens(data, seed), b = sample_tokens(data, test);
    Alignment alignment = align_tokens(&a, &b);
    free(alignment.pairs);
    strings_free(&a);
    strings_free(&b);
    return alignment.edits;
}

double sample_distance(const Dataset *data, const Sample *seed, const Sample *test) {
    if (data->kind == DATA_MOLECULES)
        return 0;
    if (data->kind >= DATA_IDS) {
        Strings tokens = sample_tokens(data, seed);
        size_t count = MAX(tokens.count, 1);
        strings_free(&tokens);
        return (double)sample_edits(data, seed, test) / (double)count;
    }
    double squares = 0;
    for (size_t k = 0; k < data->steps * data->features; k++)
        squares += ((double)test->x[k] - seed->x[k]) * ((double)test->x[k] - seed->x[k]);
    return sqrt(squares);
}

bool oracle_differs(const Oracle *oracle, const float *seed_output, const float *test_output) {
    const Task *task = oracle->task;
    if (!all_finite(seed_output, task->rows * task->width) || !all_finite(test_output, task->rows * task->width))
        return false;
    for (size_t row = 0; row < task->rows; row++) {
        const float *a = seed_output + row * task->width, *b = test_output + row * task->width;
        if (task->kind == TASK_CLASSIFY && task_class(task, a) != task_class(task, b))
            return true;
        for (size_t column = 0; task->kind == TASK_REGRESS && column < task->width; column++) {
            double moved = fabs((double)task_value(task, a, column) - task_value(task, b, column));
            if (moved > 0 && moved >= oracle->delta)
                return true;
        }
    }
    return false;
}

double usual_radius(const Dataset *seeds) {
    if (seeds->kind >= DATA_IDS)
        return 0.2;
    size_t size = seeds->steps * seeds->features, count = divide_up(seeds->count, scan_stride(seeds)),
           *order = NEW(size_t, count);
    double *norms = NEW(double, count);
    float *x = NEW(float, size);
    for (size_t k = 0; k < count; k++) {
        dataset_read(seeds, k * scan_stride(seeds), x);
        Range real = dataset_real_steps(seeds, k * scan_stride(seeds));
        for (size_t value = real.begin * seeds->features; value < real.end * seeds->features; value++)
            norms[k] += (double)x[value] * x[value];
    }
    order_descending(norms, count, order);
    double median = (sqrt(norms[order[count / 2]]) + sqrt(norms[order[(count - 1) / 2]])) / 2;
    free(x);
    free(norms);
    free(order);
    return median / 5;
}

double usual_delta(const Task *task, const Predictions *predictions, const Dataset *data, size_t stride) {
    double count = 0, mean = 0, squares = 0;
    for (size_t k = 0; k < predictions->count * predictions->shape.steps; k++) {
        double value = task_value(task, predictions->values + k * task->width, 0), gap = value - mean;
        if (!isfinite(value) || !task_row_is_real(task, data, k / task->rows * stride, k % task->rows))
            continue;
        mean += gap / ++count;
        squares += gap * (value - mean);
    }
    return count > 0 ? sqrt(squares / count) / 2 : 0;
}
