// What the files of this folder share. Errors about the inputs leave it to the caller to name the file.
#pragma once

#include "data/labels.h"
#include "rnnscope/base/order.h"
#include "rnnscope/data/dataset.h"

// A column whose later rows are the labels.
typedef struct {
    char *column;         // as column_key gives it; NULL unless it is a column of the data's table
    size_t feature;       // NOT_FOUND when it is not an input
    double scale, offset; // as the model was trained on it: value × scale + offset
} Target;

typedef struct Series {
    Array source; // the rows; Dataset.values holds the reference to their owner
    size_t rows, horizon;
    Target *targets;
    size_t target_count;
    bool is_forecast;        // the targets are values, not classes
    Strings inputs, numeric; // the table's columns that feed the model, and all that could
    Strings times;           // one for each row, or none
    bool day_first;
} Series;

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
// Applies --normalise or --scaler, if given, and sets the scaling of a series' targets.
bool dataset_normalise(Dataset *data, const DataOptions *options, const Model *model, Error *error);

// Turns values of [rows] or [rows, features] into overlapping windows, without copying.
bool series_make_windows(Dataset *data, const DataOptions *options, const Model *model, Error *error);
// Leaves out the windows that have no target, then selects the range. An array has no `table` and no `inputs`.
bool series_load_labels(Dataset *data, const Table *table, const Columns *inputs, const DataOptions *options,
                        const Model *model, Error *error);
// Keeps the times, and notes where they are out of step.
void series_take_times(Dataset *data, const Table *table, size_t column);
void series_free(Series *series);
// The first column of dates or times, or else of numbers under a heading for times; or NOT_FOUND.
size_t table_time_column(const Table *table);
// A column's whole name, or else its number: what finds it again in another table.
char *column_key(const Table *table, size_t column);

enum { SUITE_VERSION = 1 };
#define SUITE_VERSION_KEY "rnnscope-suite"
#define SUITE_ENTRY "rnnscope"
// NULL when the file is no suite. The caller frees it, even after an error.
bool suite_read_description(const char *path, struct cJSON **description, Error *error);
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
