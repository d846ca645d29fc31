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
    if (options->input || options->time || options->group)
        return refuse_option(data, options->input ? "--input" : options->time ? "--time" : "--group", "a table", error);
    const char *option = options->window && options->window != data->steps ? "--window" : series_option_given(options);
    if (!data->series && option)
        return refuse_option(data, option, "a series of [rows, features]", error);
    return true;
}

bool dataset_load_array(Dataset *data, const DataOptions *options, const Model *model, Error *error) {
    if (!open_main_array(data, model, error))
        return false;
    if (is_series(&data->values, options, model)) {
        if (!series_begin_windows(data, options, model, error) || !check_options(data, options, error))
            return false;
        if (!options->window)
            strings_add(&data->assumptions, "the data's shape %s is one series, read in windows of %s",
                        array_shape_text(&data->series->source).text, counted(data->steps, "row").text);
        if (options->group)
            strings_add(&data->assumptions, "%s has no column for --group, so it is one series", path_name(data->path));
        return series_load_labels(data, NULL, NULL, options, model, error);
    }
    if (!dataset_fit_shape(data, model, error) || !dataset_select_range(data, options->range, error))
        return FAIL_WITHIN(error, "%s", options->path);
    return check_options(data, options, error) && dataset_load_table_labels(data, NULL, options, error);
}
