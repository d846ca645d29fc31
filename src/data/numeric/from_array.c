// Numbers from an array file: inputs as they were saved, or windows on one long series.
#include "data/parts.h"
#include "rnnscope/formats/array_file.h"

static bool is_series(const Array *array, const DataOptions *options, const Model *model) {
    if (array->rank < 1 || array->rank > 2 || !array_size(array))
        return false;
    if (model && (array->rank == 2 ? array->shape[1] : 1) != model->features)
        return false;
    return options->window || (model && model->steps > 1 && array->shape[0] > model->steps);
}

static bool refuse_option(const Dataset *data, const char *option, const char *use, Error *error) {
    return FAIL_USAGE(error, "%s is for %s, and %s is an array of shape %s; leave it out", option, use, data->path,
                      array_shape_text(data->series ? &data->series->source : &data->values).text);
}

static bool check_options(const Dataset *data, const DataOptions *options, Error *error) {
    if (options->secondary)
        return true;
    if (options->input || options->time)
        return refuse_option(data, options->input ? "--input" : "--time", "a table", error);
    if (!data->series && (options->horizon || (options->window && options->window != data->steps)))
        return refuse_option(data, options->horizon ? "--horizon" : "--window", "a series of [rows, features]", error);
    return true;
}

// A compressed array's shape is tried first, so that one past a limit is never unpacked.
static bool check_outline(const DataOptions *options, const Model *model, Error *error) {
    Dataset trial = {.path = (char *)options->path};
    if (!array_outline(options->path, "x", false, &trial.values) || array_bytes(&trial.values) > MAX_UNPACKED_BYTES)
        return true;
    bool series = is_series(&trial.values, options, model);
    bool fits = series ? series_make_windows(&trial, options, model, error)
                       : dataset_fit_shape(&trial, model, error) || FAIL_WITHIN(error, "%s", options->path);
    fits = fits && (dataset_select_range(&trial, options->range, error) || FAIL_WITHIN(error, "%s", options->path));
    series_free(trial.series);
    strings_free(&trial.assumptions);
    return fits || !error->past_limit;
}

bool dataset_load_array(Dataset *data, const DataOptions *options, const Model *model, Error *error) {
    if (!check_outline(options, model, error) || !array_open(options->path, "x", &data->values, error))
        return false;
    if (is_series(&data->values, options, model)) {
        if (!series_make_windows(data, options, model, error) || !check_options(data, options, error))
            return false;
        if (!options->window)
            strings_add(&data->assumptions, "the data's shape %s is one series, read in windows of %s",
                        array_shape_text(&data->series->source).text, counted(data->steps, "row").text);
        return series_load_labels(data, NULL, NULL, options, model, error);
    }
    if (!dataset_fit_shape(data, model, error) || !dataset_select_range(data, options->range, error))
        return FAIL_WITHIN(error, "%s", options->path);
    return check_options(data, options, error) && dataset_load_table_labels(data, NULL, options, error);
}
