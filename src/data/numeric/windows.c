// Where windows start: a stride apart within each series, and clear of gaps where those are skipped.
#include "data/parts.h"
#include "rnnscope/base/memory.h"

#include <math.h>

enum { SHORT_NAMED = 3 };

static size_t series_begin(const Series *series, size_t k) {
    return k ? series->ends[k - 1] : 0;
}

static size_t windows_in(const Series *series, size_t k, size_t needed) {
    size_t rows = series->ends[k] - series_begin(series, k);
    return rows < needed ? 0 : (rows - needed) / series->stride + 1;
}

static size_t rows_needed(const Dataset *data, const Cut *cut) {
    return cut->span ? data->steps + MIN(cut->horizon, data->series->rows) + cut->span - 1 : data->steps;
}

static bool input_is_gap(const Dataset *data, const Cut *cut, size_t row) {
    for (size_t k = 0; k < data->features; k++) {
        float value;
        array_read(&data->series->source, row * data->features + k, 1, &value);
        if (isnan(value) && (!cut->table || cell_is_missing(table_cell(cut->table, series_file_row(data->series, row),
                                                                       cut->inputs->items[k]))))
            return true;
    }
    return false;
}

// [rows + 1]: how many gaps lie before each row, in the inputs or in the targets.
static size_t *count_gaps(const Dataset *data, const Cut *cut, bool of_targets) {
    const Series *series = data->series;
    size_t *before = NEW(size_t, series->rows + 1);
    for (size_t row = 0; row < series->rows; row++)
        before[row + 1] = before[row] + (of_targets ? cut->targets && labels_have_gap(cut->targets, data,
                                                                                      series_file_row(series, row))
                                                    : input_is_gap(data, cut, row));
    return before;
}

static void drop_gaps(Dataset *data, const Cut *cut) {
    size_t *inputs = count_gaps(data, cut, false), *targets = count_gaps(data, cut, true);
    size_t *starts = data->series->starts, kept = 0;
    for (size_t k = 0; k < data->total; k++) {
        size_t start = starts[k], end = start + rows_needed(data, cut);
        if (inputs[start] == inputs[start + data->steps] && targets[end - cut->span] == targets[end] &&
            !sides_have_gap(data, start))
            starts[kept++] = start;
    }
    data->total = kept;
    free(inputs);
    free(targets);
}

size_t series_cut(Dataset *data, const Cut *cut) {
    Series *series = data->series;
    size_t needed = rows_needed(data, cut), all = 0;
    for (size_t k = 0; k < series->count; k++)
        all += windows_in(series, k, needed);
    data->total = all;
    if (series->count == 1 && !series->skips_gaps)
        return all;
    free(series->starts);
    size_t *start = series->starts = NEW(size_t, all);
    for (size_t k = 0; k < series->count; k++)
        for (size_t window = 0; window < windows_in(series, k, needed); window++)
            *start++ = series_begin(series, k) + window * series->stride;
    if (series->skips_gaps)
        drop_gaps(data, cut);
    return all;
}

static void note_short_series(Dataset *data, size_t needed) {
    const Series *series = data->series;
    Text names = {0};
    size_t count = 0;
    for (size_t k = 0; k < series->names.count; k++)
        if (!windows_in(series, k, needed) && count++ < SHORT_NAMED)
            text_add(&names, "%s%.40s", count > 1 ? ", " : "", series->names.items[k]);
    if (count)
        strings_add(&data->assumptions, "%s series with fewer than %s %s too short, and left out: %s%s",
                    with_commas(count).text, counted(needed, "row").text, count > 1 ? "are" : "is", text_string(&names),
                    count > SHORT_NAMED ? " ..." : "");
    text_free(&names);
}

static bool refuse_short(const Dataset *data, const Cut *cut, Error *error) {
    const Series *series = data->series;
    size_t longest = 0;
    for (size_t k = 0; k < series->count; k++)
        longest = MAX(longest, series->ends[k] - series_begin(series, k));
    return FAIL(error, "%s: %s %s, too few for a window of %zu%s; %s", data->path,
                series->names.count ? "its longest series has" : "has", counted(longest, "row").text, data->steps,
                cut->span ? phrase(" and its target at horizon %zu", cut->horizon).text : "",
                series->names.count ? "check --group" : "give a longer series");
}

// The next step is one row on, and so is the next window where `starts` chooses among them.
static void view_as_windows(Dataset *data) {
    const Series *series = data->series;
    Array *array = &data->values;
    array->strides[2] = array->rank == 2 ? array->strides[1] : element_size(array->type);
    array->strides[1] = array->strides[0];
    array->strides[0] *= series->starts ? 1 : series->stride;
    array->rank = 3;
    array->shape[0] = series->starts ? series->rows - data->steps + 1 : data->total;
    array->shape[1] = data->steps;
    array->shape[2] = data->features;
}

bool series_select_windows(Dataset *data, const Cut *cut, Range range, Error *error) {
    size_t all = series_cut(data, cut), skipped = all - data->total;
    if (!all)
        return refuse_short(data, cut, error);
    if (!data->total)
        return FAIL(error, "%s: every window would read a gap; fill some in, or choose other columns", data->path);
    note_short_series(data, rows_needed(data, cut));
    if (skipped)
        strings_add(&data->assumptions, "%s of %s would read a gap, and %s left out", counted(skipped, "window").text,
                    with_commas(all).text, skipped > 1 ? "are" : "is");
    view_as_windows(data);
    return dataset_select_range(data, range, error) || FAIL_WITHIN(error, "%s", data->path);
}

bool *series_rows_read(const Dataset *data, Range inputs) {
    bool *read = NEW(bool, data->series->rows);
    for (size_t index = inputs.begin, row = 0; index < inputs.end; index++) {
        size_t start = series_start(data->series, index);
        for (row = MAX(row, start); row < start + data->steps; row++)
            read[row] = true;
    }
    return read;
}

bool dataset_continues(const Dataset *data, size_t index) {
    const Series *series = data->series;
    if (!index || !series || !series->starts)
        return index > 0;
    size_t before = series->starts[index - 1], start = series->starts[index];
    return start == before + series->stride && series_at_row(series, before) == series_at_row(series, start);
}
