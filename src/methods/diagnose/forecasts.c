// Which labels are later values of an input column. Arrays do not say, so the labels are looked for in later inputs.
#include "methods/diagnose/check.h"

#include "data/parts.h"
#include "rnnscope/data/series.h"

enum { INPUTS_MATCHED = 50, FEWEST_MATCHED = 10, MOST_LABELS = 256, MOST_LAGS = 64 };
static const double SHARE_MATCHED = 0.9, PRECISION = 1e-3; // inputs are often saved in 16 bits

void read_last_values(const Dataset *data, size_t position, float *values) {
    float *x = NEW(float, data->steps * data->features);
    dataset_read(data, position, x);
    for (size_t f = 0; f < data->features; f++)
        values[f] = (x[(data->steps - 1) * data->features + f] - data->offset[f]) / data->scale[f];
    free(x);
}

// How the first inputs of the subset end, and those that follow each: [count][lags + 1][features].
typedef struct {
    float *values;
    size_t count, lags, features, horizon;
} Ends;

static Ends read_ends(const Subset *subset, size_t lags) {
    // The windows that follow may have been filtered out.
    const Dataset *data = dataset_whole(subset->data);
    Ends ends = {.lags = lags, data->features, MAX(series_horizon(data), 1)};
    while (ends.count < MIN(subset->count, INPUTS_MATCHED) &&
           dataset_index(subset->data, subset->positions[ends.count]) - data->first + ends.horizon + lags <=
               data->count)
        ends.count++;
    ends.values = NEW(float, ends.count *(lags + 1) * data->features);
    for (size_t k = 0; k < ends.count * (lags + 1); k++) {
        size_t lag = k % (lags + 1);
        read_last_values(data,
                         dataset_index(subset->data, subset->positions[k / (lags + 1)]) - data->first +
                             (lag ? ends.horizon + lag - 1 : 0),
                         ends.values + k * data->features);
    }
    return ends;
}

// A label that equals the input's own last value shows nothing, as in a column that is mostly zero.
static bool matches(const Subset *subset, const Ends *ends, size_t label, size_t lag, size_t feature) {
    double telling = 0, matched = 0, slack = PRECISION * PRECISION * subset->deviations[label % subset->width];
    for (size_t index = 0; index < ends->count; index++) {
        const float *own = ends->values + index * (ends->lags + 1) * ends->features + feature;
        double truth = truth_of(subset, index, 0)[label];
        if (fabs(truth - *own) <= slack)
            continue;
        telling++;
        matched += fabs(truth - own[lag * ends->features]) <= PRECISION * fabs(truth) + slack;
    }
    return telling >= FEWEST_MATCHED && matched >= SHARE_MATCHED * telling;
}

size_t *find_forecasts(const Subject *subject) {
    const Subset *subset = &subject->subset;
    size_t labels = subset->rows * subset->width, found = 0, columns = series_forecast_columns(subset->data);
    if (!subset->deviations || !subject->columns)
        return NULL;
    // Of a model that answers at every step, only the last row looks past the input.
    size_t first = subject->task->answers_each_step ? labels - subset->width : 0,
           end = MIN(labels, first + MOST_LABELS), *features = NEW(size_t, labels);
    Ends ends = read_ends(subset, MIN(end - first, MOST_LAGS));
    for (size_t label = 0; label < labels; label++) {
        features[label] = columns ? subset->data->series->targets[label % columns].feature : NOT_FOUND;
        size_t tries = label >= first && label < end ? MIN(ends.lags, label - first + 1) * ends.features : 0;
        for (size_t k = 0; k < tries && features[label] == NOT_FOUND; k++)
            if (matches(subset, &ends, label, 1 + k / ends.features, k % ends.features))
                features[label] = k % ends.features;
        found += features[label] != NOT_FOUND;
    }
    free(ends.values);
    if (found)
        return features;
    free(features);
    return NULL;
}
