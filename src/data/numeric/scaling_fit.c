// --normalise, fitted as scikit-learn's MinMaxScaler and StandardScaler fit.
#include "data/numeric/scaling.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/formats/array_file.h"

#include <float.h>
#include <math.h>

typedef struct {
    bool is_minmax;
    double low, high;
} Method;

typedef struct {
    double count, mean, squares, least, most;
} Summary;

static bool parse_method(const char *text, Method *method, Error *error) {
    Strings parts = strings_split(text, ':');
    *method = (Method){parts.count && string_equal(parts.items[0], "minmax"), 0, 1};
    bool ok = parts.count == 1 ? method->is_minmax || string_equal(parts.items[0], "zscore")
                               : parts.count == 3 && method->is_minmax && parse_number(parts.items[1], &method->low) &&
                                     parse_number(parts.items[2], &method->high) && method->low < method->high;
    strings_free(&parts);
    return ok || FAIL_USAGE(error, "--normalise is minmax, minmax:LO:HI with LO below HI, or zscore, not '%s'", text);
}

// Welford's update, which loses nothing to a large mean.
static void summary_add(Summary *summary, double value) {
    summary->least = summary->count > 0 ? fmin(summary->least, value) : value;
    summary->most = summary->count > 0 ? fmax(summary->most, value) : value;
    double step = value - summary->mean;
    summary->mean += step / ++summary->count;
    summary->squares += step * (value - summary->mean);
}

// A constant channel is shifted and not stretched.
static void set_channel(Scaling *scaling, size_t k, const Summary *summary, Method method) {
    double spread = method.is_minmax ? summary->most - summary->least : sqrt(summary->squares / summary->count);
    if (spread < 10 * DBL_EPSILON)
        spread = 1;
    scaling->scale[k] = (method.high - method.low) / spread;
    scaling->offset[k] = method.low - (method.is_minmax ? summary->least : summary->mean) * scaling->scale[k];
}

// Missing cells are passed over, as scikit-learn passes over NaN; a window that uses one is refused elsewhere.
static bool summarise_column(const Table *table, const char *name, Range rows, const Series *series, const bool *read,
                             Summary *summary, Error *error) {
    size_t column;
    if (!table_find_column(table, name, &column, error))
        return false;
    for (size_t row = rows.begin; row < rows.end; row++) {
        double value;
        size_t at = series ? series_file_row(series, row) : row;
        if ((read && !read[row]) || cell_is_missing(table_cell(table, at, column)))
            continue;
        if (!table_number(table, at, column, &value, error))
            return false;
        summary_add(summary, value);
    }
    return summary->count > 0 ||
           FAIL(error, "%s: column %s has no numbers to fit --normalise on; check --reference-range", table->path,
                name);
}

static bool is_whole(Range range) {
    return !range.begin && range.end == SIZE_MAX;
}

static Range inputs_in_range(const Dataset *data) {
    return (Range){data->first, data->first + data->count};
}

// `used` goes in as a range of inputs, and comes out as the rows that they cover. Where those are not simply rows
// k:k+window, `cut` is the table as windows, and says which.
static bool summarise_table(Scaling *scaling, const char *path, size_t window, const Dataset *cut, Range *used,
                            Summary *summaries, Error *error) {
    Table *table = table_open(path, error);
    if (!table)
        return false;
    *used =
        cut ? inputs_in_range(cut) : (Range){used->begin, MIN(MIN(used->end, table->rows) + window - 1, table->rows)};
    bool ok = true, *read = cut ? series_rows_read(cut, *used) : NULL;
    for (; ok && scaling->known < scaling->count; scaling->known++)
        ok = summarise_column(table, scaling->columns.items[scaling->known], cut ? (Range){0, table->rows} : *used,
                              cut ? cut->series : NULL, read, &summaries[scaling->known], error);
    free(read);
    table_free(table);
    return ok;
}

// Windows overlap, and each row counts once. With no range, so do the rows that no window reads.
static void summarise_rows(const Dataset *fit, bool all, Summary *summaries) {
    bool *read = series_rows_read(fit, inputs_in_range(fit));
    float *x = NEW(float, fit->features);
    for (size_t row = 0; row < fit->series->rows; row++) {
        array_read(&fit->series->source, row * fit->features, fit->features, x);
        for (size_t k = 0; (all || read[row]) && k < fit->features; k++)
            if (!isnan(x[k]))
                summary_add(&summaries[k], x[k]);
    }
    free(x);
    free(read);
}

static void summarise_inputs(const Dataset *fit, Summary *summaries) {
    size_t size = fit->steps * fit->features;
    float *x = NEW(float, size);
    for (size_t position = 0; position < fit->count; position++) {
        dataset_read(fit, position, x);
        for (size_t k = 0; k < size; k++)
            summary_add(&summaries[k % fit->features], x[k]);
    }
    free(x);
}

static Dataset *open_unscaled(DataOptions raw, Range range, const Model *model, Error *error) {
    raw.normalise = NULL;
    raw.scale = "1";
    raw.secondary = true;
    raw.binds = NULL;
    raw.range = range;
    if (raw.labels && file_exists(raw.labels))
        raw.labels = NULL;
    return dataset_open(&raw, model, error);
}

static bool summarise_data(Scaling *scaling, const Dataset *data, DataOptions raw, const Model *model, Range *used,
                           Summary *summaries, Error *error) {
    // A column of labels is named so that it is not taken for an input.
    if (data->series)
        raw.labels = NULL;
    Dataset *fit = open_unscaled(raw, *used, model, error);
    bool ok = fit && (fit->features == data->features ||
                      FAIL(error, "%s: has %s, and %s has %zu; fit --normalise on data of the same kind", raw.path,
                           counted(fit->features, "feature").text, data->path, data->features));
    if (ok) {
        if (fit->series)
            summarise_rows(fit, is_whole(*used), summaries);
        else
            summarise_inputs(fit, summaries);
        *used = inputs_in_range(fit);
        scaling->known = data->features;
    }
    dataset_release(fit);
    return ok;
}

bool scaling_fit(Scaling *scaling, Dataset *data, const DataOptions *options, const Model *model, Error *error) {
    Method method;
    if (!parse_method(options->normalise, &method, error))
        return false;
    DataOptions fit = *options;
    fit.path = options->fit_path ? options->fit_path : options->path;
    Range used = options->fit_path ? options->fit_range : WHOLE_RANGE;
    bool by_rows = scaling->columns.count && !is_array_file(fit.path);
    bool by_windows = by_rows && !is_whole(used) && (data->series->starts || data->series->stride > 1);
    Dataset *cut = by_windows ? open_unscaled(fit, used, model, error) : NULL;
    if (by_windows && !cut)
        return false;
    Summary *summaries = NEW(Summary, scaling->count);
    bool ok = by_rows ? summarise_table(scaling, fit.path, data->steps, cut && cut->series ? cut : NULL, &used,
                                        summaries, error)
                      : summarise_data(scaling, data, fit, model, &used, summaries, error);
    for (size_t k = 0; ok && k < scaling->known; k++)
        set_channel(scaling, k, &summaries[k], method);
    free(summaries);
    dataset_release(cut);
    if (ok)
        strings_add(&data->assumptions, "%s scaling is fitted on %s %zu:%zu of %s (--reference changes it)",
                    options->normalise, by_rows && !by_windows ? "rows" : "inputs", used.begin, used.end,
                    path_name(fit.path));
    return ok;
}
