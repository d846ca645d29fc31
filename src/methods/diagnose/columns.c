// The columns of numeric inputs: how they lie, beside the reference's, and changing their units.
#include "methods/diagnose/check.h"

static const double DEVIATIONS_AWAY = 2, TIMES_WIDER = 3, LEAST_SHARE_OF_MEDIAN = 0.05, DRIFTED = 0.1;

Column *measure_columns(const Subset *subset) {
    const Dataset *data = subset->data;
    Column *columns = NEW(Column, data->features);
    float *x = NEW(float, data->steps * data->features);
    double seen = 0;
    for (size_t index = 0; index < subset->count; index++) {
        dataset_read(data, subset->positions[index], x);
        for (size_t step = 0; step < data->steps; step++) {
            if (!dataset_step_is_real(data, subset->positions[index], step))
                continue;
            double weight = 1 / ++seen;
            for (size_t f = 0; f < data->features; f++) {
                Column *column = &columns[f];
                double value = x[step * data->features + f], gap = value - column->mean;
                column->mean += gap * weight;
                column->deviation += gap * (value - column->mean);
                column->low = seen == 1 ? value : MIN(column->low, value);
                column->high = seen == 1 ? value : MAX(column->high, value);
            }
        }
    }
    for (size_t f = 0; f < data->features; f++)
        columns[f].deviation = sqrt(columns[f].deviation / fmax(seen, 1));
    free(x);
    return columns;
}

double how_far_off(Column column, Column reference) {
    double ratio = column.deviation / reference.deviation;
    return fmax(fabs(column.mean - reference.mean) / (DEVIATIONS_AWAY * reference.deviation),
                fabs(log(ratio)) / log(TIMES_WIDER));
}

void find_off_columns(Subject *subject) {
    size_t features = subject->data->features;
    double *values = NEW(double, features);
    for (size_t f = 0; f < features; f++)
        values[f] = subject->reference_columns[f].deviation;
    double least = LEAST_SHARE_OF_MEDIAN * median_of(values, features);
    for (size_t f = 0; f < features; f++) {
        bool varies = values[f] > 0 && values[f] >= least;
        values[f] = varies ? how_far_off(subject->columns[f], subject->reference_columns[f]) : 0;
        subject->compared += varies;
        subject->off_count += values[f] > 1;
        subject->drifted_count += values[f] > DRIFTED;
    }
    subject->off = NEW(size_t, features);
    order_descending(values, features, subject->off);
    free(values);
}

Affine affine_onto(Column column, double mean, double deviation) {
    double scale = column.deviation > 0 ? deviation / column.deviation : 1;
    return (Affine){scale, mean - column.mean * scale};
}

void rescale_columns(const Subject *subject, const void *affines, UNUSED size_t index, float *x) {
    const Affine *affine = affines;
    size_t features = subject->data->features;
    for (float *row = x; row < x + subject->data->steps * features; row += features) {
        if (model_masks_step(subject->model, row, features))
            continue;
        for (size_t f = 0; f < features; f++)
            row[f] = (float)(row[f] * affine[f].scale + affine[f].offset);
    }
}

void write_numbers(Text *options, const char *name, const double *values, size_t count) {
    size_t same = 1;
    while (same < count && values[same] == values[0])
        same++;
    text_add(options, "%s%s ", options->length ? " " : "", name);
    for (size_t k = 0; k < (same == count ? 1 : count); k++)
        text_add(options, "%s%.6g", k ? "," : "", values[k]);
}

void write_scale_options(const Subject *subject, const Affine *affines, Text *options) {
    const Dataset *data = subject->data;
    double *scales = NEW(double, data->features), *offsets = NEW(double, data->features);
    bool shifts = false;
    for (size_t f = 0; f < data->features; f++) {
        scales[f] = data->scale[f] * affines[f].scale;
        offsets[f] = data->offset[f] * affines[f].scale + affines[f].offset;
        shifts = shifts || offsets[f] != 0;
    }
    write_numbers(options, "--scale", scales, data->features);
    if (shifts)
        write_numbers(options, "--offset", offsets, data->features);
    free(scales);
    free(offsets);
}
