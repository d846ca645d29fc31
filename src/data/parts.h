// What the files of this folder share. Errors about the inputs leave it to the caller to name the file.
#pragma once

#include "data/labels.h"
#include "rnnscope/base/order.h"
#include "rnnscope/data/sides.h"
#include "rnnscope/data/task.h"

// A column whose later rows are the labels.
typedef struct {
    char *column;         // as column_key gives it; NULL unless it is a column of the data's table
    size_t feature;       // NOT_FOUND when it is not an input
    double scale, offset; // as the model was trained on it: value × scale + offset
} Target;

// Rows are counted series by series, which is the file's order unless a table interleaves them.
typedef struct Series {
    Array source; // the rows; Dataset.values holds the reference to their owner
    size_t rows, horizon, stride;
    size_t count, *ends; // of the series, and the row after each
    Strings names;       // one for each series, or none without --group
    size_t *file_rows;   // [rows], or NULL without --group
    size_t *starts;      // [total]: each window's first row; NULL where that is its index × stride
    bool skips_gaps;
    Target *targets;
    size_t target_count;
    float *last_values;      // [count][target_count], or NULL: the targets' latest within each window
    bool is_forecast;        // the targets are values, not classes
    Strings inputs, numeric; // the table's columns that feed the model, and all that could
    Strings times;           // one for each row, or none
    bool day_first;
    char *likely_group;
} Series;

static inline size_t series_start(const Series *series, size_t index) {
    return series->starts ? series->starts[index] : index * series->stride;
}
// An input's place along the first axis of Dataset.values.
static inline size_t dataset_stored_at(const Dataset *data, size_t position) {
    size_t index = dataset_index(data, position);
    return data->series && data->series->starts ? data->series->starts[index] : index;
}
static inline size_t series_file_row(const Series *series, size_t row) {
    return series->file_rows ? series->file_rows[row] : row;
}

// What a window reads: its own rows, and `span` more that begin `horizon` rows after its last.
typedef struct {
    const Table *table;    // NULL for an array
    const Columns *inputs; //
    size_t horizon, span;
    const LabelSource *targets; // where those rows are read from, or NULL
} Cut;

// Sets total, steps and features from the array's shape. `model` may be NULL.
bool dataset_fit_shape(Dataset *data, const Model *model, Error *error);
// For unsigned bytes: whether the whole file has only 0 and 1, as one-hot rows do.
bool holds_only_bits(const Dataset *data);
// For data whose scaling is set.
bool looks_like_pictures(const Dataset *data);
// Sets first and count, once total is known.
bool dataset_select_range(Dataset *data, Range range, Error *error);

// The errors of these name the file.

// Each sets the values, the shape, the range and the labels.
bool dataset_load_array(Dataset *data, const DataOptions *options, const Model *model, Error *error);
bool dataset_load_table(Dataset *data, const DataOptions *options, const Model *model, Error *error);
// A label for each input in range: from columns of `table`, which may be NULL, from the labels' file, or from the y of
// the data's own .npz. Needs total, first and count.
bool dataset_load_table_labels(Dataset *data, const Table *table, const DataOptions *options, Error *error);
// The array of the main input: under its name, or x, or alone.
bool open_main_array(Dataset *data, const Model *model, Error *error);
// The array under the name of the output under study, or y. Unless `optional`, a file's only array will do.
bool open_label_array(const char *path, const Model *model, bool optional, Array *array, Error *error);
// Applies --normalise or --scaler, if given, and sets the scaling of a series' targets.
bool dataset_normalise(Dataset *data, const DataOptions *options, const Model *model, Error *error);

// A side's place among all the model's inputs.
static inline size_t side_input_index(const Model *model, size_t side) {
    return side + (side >= model->main_input);
}
// Again, once their lengths are fixed.
void sides_lay_out(Sides *sides, const Model *model);

// Before the main input is loaded, since its shape has to suit theirs. It takes the arrays that the file has for them.
bool sides_open(Dataset *data, const DataOptions *options, const Model *model, Error *error);
// Fixes an open length, if this is the data that does so.
bool side_set_steps(Dataset *data, SideInput *side, size_t steps, const DataOptions *options, Error *error);
// Whether each --side names one.
bool sides_check_names(const DataOptions *options, const Model *model, Error *error);
bool sides_find_columns(Dataset *data, const Table *table, const DataOptions *options, Error *error);
// Whether a column feeds one.
bool sides_read_column(const Sides *sides, size_t column);
// Once their columns are found. `window` is 0 where each row is a whole input.
bool sides_read_table(Dataset *data, const Table *table, size_t window, const DataOptions *options, Error *error);
// Once it is loaded: checks them, and makes them the data's states.
bool sides_attach(Dataset *data, const DataOptions *options, const Model *model, Error *error);
// For an input by its index in the file. Nothing is written for a side that has no values.
void side_read(const SideInput *side, const Dataset *data, size_t index, float *values);
// Whether it has values for each row of a series, rather than for each input.
bool side_lies_in_rows(const SideInput *side, const Dataset *data);
// In the window that begins at this row.
bool sides_have_gap(const Dataset *data, size_t start);

// Takes values of [rows] or [rows, features] as one series, and sets the steps and features.
bool series_begin_windows(Dataset *data, const DataOptions *options, const Model *model, Error *error);
// Splits it by a column. The caller then fills in the rows.
bool series_take_groups(Series *series, const Table *table, size_t column, Error *error);
size_t series_at_row(const Series *series, size_t row);
// Sets the starts and the total. Returns how many windows there were before any was skipped.
size_t series_cut(Dataset *data, const Cut *cut);
// Cuts for good, says what was left out, and selects the range. The values become windows, without copying.
bool series_select_windows(Dataset *data, const Cut *cut, Range range, Error *error);
// For each row, whether the windows with these indices cover it. The caller frees it.
bool *series_rows_read(const Dataset *data, Range inputs);
// The column within whose values the times, one for each row, are in order though they are not overall; or NOT_FOUND.
size_t table_likely_group(const Table *table, size_t time_column, const double *times);
// The first given of the options that only windows on a series use, or NULL.
const char *series_option_given(const DataOptions *options);
// Leaves out the windows that have no target, then selects the range. An array has no `table` and no `inputs`.
bool series_load_labels(Dataset *data, const Table *table, const Columns *inputs, const DataOptions *options,
                        const Model *model, Error *error);
// Keeps the times, and notes where they are out of step.
void series_take_times(Dataset *data, const Table *table, size_t column);
void series_free(Series *series);
// The first column of dates or times, or else of numbers under a heading for times; or NOT_FOUND.
size_t table_time_column(const Table *table, size_t except);
// A column's whole name, or else its number: what finds it again in another table.
char *column_key(const Table *table, size_t column);

#define GAP_ADVICE "fill it in, or leave out the windows that read it with --gaps skip"
// As table_number, for a row of a series.
bool series_number(const Table *table, size_t row, size_t column, double *value, Error *error);
// Whether a row of labels has an empty cell or NaN.
bool labels_have_gap(const LabelSource *source, const Dataset *data, size_t row);
// One label that is a number; NaN where it cannot be read.
float label_or_nan(const LabelSource *source, const Dataset *data, size_t row, size_t part);

enum { SUITE_VERSION = 1 };
#define SUITE_VERSION_KEY "rnnscope-suite"
#define SUITE_ENTRY "rnnscope"
// NULL when the file is no suite. The caller frees it, even after an error.
bool suite_read_description(const char *path, struct cJSON **description, Error *error);
// The name of a side input's array: its own, unless a suite uses that. The caller frees it.
char *suite_side_name(const char *name);
// Whether a table is a suite of text, whose columns these are.
enum { SUITE_SEED_COLUMN, SUITE_TEXT_COLUMN, SUITE_ADVERSARIAL_COLUMN };
bool is_suite_table(const Table *table);
// Once the range is selected.
bool suite_attach_table(Dataset *data, const Table *table, Error *error);
// Once its x and y are loaded.
bool suite_attach(Dataset *data, Error *error);

// `count` numbers from one number or a list of that many; NULL text gives the fallback. `option` and `noun` are for
// the error.
float *numbers_for_each(const char *text, float fallback, size_t count, const char *option, const char *noun,
                        Error *error);
