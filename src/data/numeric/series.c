// Windows on rows, and the later rows that are their targets.
#include "rnnscope/data/series.h"

#include "data/labels.h"
#include "data/parts.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/task.h"

#include <math.h>

static bool choose_window(const DataOptions *options, const Model *model, size_t *window, Error *error) {
    size_t own = model ? model->steps : 0;
    *window = options->window ? options->window : own;
    if (!*window)
        return FAIL_USAGE(error, "is a series, and %s; give --window N, the rows that one input had in training",
                          model ? "the model states no length" : "there is no model to give a length");
    if (own && own != *window)
        return FAIL_USAGE(error, "--window is %zu, and the model reads %s; leave it out", *window,
                          counted(own, "step").text);

    return !model || model_check_length(model, *window, error);
}

bool series_begin_windows(Dataset *data, const DataOptions *options, const Model *model, Error *error) {
    const Array *array = &data->values;
    Series *series = data->series = NEW(Series, 1);
    series->source = *array;
    size_t rows = series->rows = array->shape[0];
    if (!choose_window(options, model, &data->steps, error))
        return FAIL_WITHIN(error, "%s", data->path);
    if (rows < data->steps)
        return FAIL(error, "%s: has %s, and one window needs %zu; give a longer series", data->path,
                    counted(rows, "row").text, data->steps);
    data->features = array->rank == 2 ? array->shape[1] : 1;
    series->stride = MIN(options->stride ? options->stride : options->carries ? data->steps : 1, rows);
    series->skips_gaps = options->skips_gaps;
    series->ends = duplicate(&rows, series->count = 1, sizeof rows);
    if (!options->stride && series->stride > 1)
        strings_add(&data->assumptions, "windows do not overlap, since state is carried (--stride changes it)");
    data->total = (rows - data->steps) / series->stride + 1;
    return true;
}

const char *series_option_given(const DataOptions *options) {
    return options->horizon      ? "--horizon"
           : options->group      ? "--group"
           : options->stride     ? "--stride"
           : options->skips_gaps ? "--gaps"
                                 : NULL;
}

bool series_number(const Table *table, size_t row, size_t column, double *value, Error *error) {
    const char *cell = table_cell(table, row, column);
    if (!cell_is_missing(cell))
        return table_number(table, row, column, value, error);
    FAIL(error, "%s; " GAP_ADVICE, *cell ? phrase("'%s' is not a number", cell).text : "is empty");
    return table_fail_at(table, row, column, error);
}

// Values for one input's future. A model that answers at every step is judged at its last.
static size_t forecast_size(const Model *model, size_t steps) {
    Shape output;
    for (size_t k = 0; k < model->layer_count; k++)
        if (model->layers[k].kind == LAYER_REPEAT && model_output_shape(model, steps, &output, &(Error){0}))
            return output.steps * model_output_width(model);
    return model_output_width(model);
}

// Whether one column holds nothing but whole numbers below `classes`.
static bool holds_classes(const LabelSource *source, const Dataset *data, size_t classes) {
    for (size_t row = 0; row < source->rows; row++) {
        float label = label_or_nan(source, data, row, 0);
        if (!isnan(label) && !(label >= 0 && label < (float)classes && are_whole(&label, 1)))
            return false;
    }
    return true;
}

static bool is_forecast(const LabelSource *source, const Dataset *data, const DataOptions *options,
                        const Model *model) {
    if (source->names.count || options->task)
        return !source->names.count && string_equal(options->task, "regress");
    if (!model)
        return true;
    size_t width = model_output_width(model);
    ActivationKind last = model_output_activation(model);
    if (width > 1 && activation_is_softmax(last))
        return false;
    bool may_classify = source->width == 1 && (width > 1 || activation_is_sigmoid(last)) &&
                        data->series->targets[0].feature == NOT_FOUND;
    return !may_classify || !holds_classes(source, data, MAX(width, 2));
}

static void name_targets(Series *series, const LabelSource *source, const Columns *inputs) {
    series->target_count = source->width;
    series->targets = NEW(Target, source->width);
    for (size_t k = 0; k < source->width; k++) {
        Target *target = &series->targets[k];
        *target = (Target){.feature = NOT_FOUND, .scale = 1};
        if (!source->within_data)
            continue;
        size_t column = source->columns.items[k];
        target->feature = inputs ? columns_position(inputs, column) : column;
        target->column = inputs ? column_key(source->table, column) : NULL;
    }
}

static void keep_last_values(Dataset *data, const LabelSource *source) {
    Series *series = data->series;
    float *last = series->last_values = NEW(float, data->count * source->width);
    for (size_t index = data->first; index < data->first + data->count; index++) {
        for (size_t part = 0, start = series_start(series, index); part < source->width; part++, last++) {
            *last = NAN;
            for (size_t row = start + data->steps; isnan(*last) && row-- > start;)
                *last = label_or_nan(source, data, series_file_row(series, row), part);
        }
    }
}

static bool load_targets(Dataset *data, Cut cut, const DataOptions *options, const Model *model, Error *error) {
    const LabelSource *source = cut.targets;
    Series *series = data->series;
    series->horizon = options->horizon ? options->horizon : 1;
    series->is_forecast = is_forecast(source, data, options, model);
    size_t size = model && series->is_forecast ? forecast_size(model, data->steps) : source->width;
    if (size % source->width)
        return FAIL(error, "%s: --labels names %s, and the model has %s; name the columns that it forecasts",
                    data->path, counted(source->width, "column").text, counted(size, "output").text);
    size_t span = cut.span = size / source->width;
    cut.horizon = series->horizon;
    if (span > 1)
        strings_add(&data->assumptions, "the model's %zu outputs forecast %zu rows in turn, from horizon %zu", size,
                    span, series->horizon);
    if (!series_select_windows(data, &cut, options->range, error) ||
        !labels_read(source, data, data->steps - 1 + series->horizon, span, options->classes, error))
        return false;
    if (series->is_forecast)
        keep_last_values(data, source);
    return true;
}

// Scripts that cut windows stop at the last one with a target.
static Cut cut_to_match(Dataset *data, Cut cut, size_t labels, size_t horizon) {
    series_cut(data, &cut);
    if (!labels || labels == data->total)
        return cut;
    Cut shorter = {cut.table, cut.inputs, MAX(horizon, 1), 1};
    series_cut(data, &shorter);
    return labels == data->total ? shorter : cut;
}

bool series_load_labels(Dataset *data, const Table *table, const Columns *inputs, const DataOptions *options,
                        const Model *model, Error *error) {
    LabelSource source;
    bool ok = labels_open(&source, data, table, options, error);
    if (ok && (source.within_data || (source.rows == data->series->rows && data->steps > 1))) {
        if (!source.within_data)
            strings_add(&data->assumptions, "%s has a label for each row, so a window's is that of its target row",
                        path_name(source.path));
        name_targets(data->series, &source, inputs);
        ok = load_targets(data, (Cut){table, inputs, .targets = &source}, options, model, error);
    } else if (ok) {
        Cut cut = cut_to_match(data, (Cut){table, inputs}, source.rows, options->horizon);
        ok = series_select_windows(data, &cut, options->range, error) &&
             labels_read_each(&source, data, options->classes, error);
    }
    labels_close(&source);
    return ok;
}

void series_free(Series *series) {
    if (!series)
        return;
    for (size_t k = 0; k < series->target_count; k++)
        free(series->targets[k].column);
    free(series->targets);
    free(series->ends);
    free(series->file_rows);
    free(series->starts);
    free(series->last_values);
    free(series->likely_group);
    strings_free(&series->names);
    strings_free(&series->inputs);
    strings_free(&series->numeric);
    strings_free(&series->times);
    free(series);
}

size_t series_horizon(const Dataset *data) {
    return data->series ? data->series->horizon : 0;
}

size_t series_target_feature(const Dataset *data) {
    return data->series && data->series->is_forecast ? data->series->targets[0].feature : NOT_FOUND;
}

size_t series_forecast_columns(const Dataset *data) {
    return data->series && data->series->is_forecast && data->labels ? data->series->target_count : 0;
}

size_t series_forecast_rows(const Dataset *data) {
    size_t columns = series_forecast_columns(data);
    return columns ? data->label_width / columns : 0;
}

float series_last_value(const Dataset *data, size_t position, size_t column) {
    size_t columns = series_forecast_columns(data);
    return column < columns
               ? data->series->last_values[(dataset_index(data, position) - data->first) * columns + column]
               : NAN;
}
