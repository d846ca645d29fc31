// A series' time column: which it is, whether its rows are in step, and finding a time in it.
#include "data/parts.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/series.h"
#include "rnnscope/formats/datetime.h"

#include <math.h>
#include <string.h>

enum { ROWS_SAMPLED = 20 };
// Months differ in length by less than this.
static const double GAP = 1.5;

static bool is_datetime(const char *cell) {
    DateTime datetime;
    return datetime_parse(cell, true, &datetime) || datetime_parse(cell, false, &datetime);
}

// Numbers are times by their heading: a plain one, or a hint of one above seconds since 1970 or their fractions.
static bool counts_time(const Table *table, size_t column) {
    static const char *const plain[] = {"time", "timestamp", "date", "datetime"}, *const brief[] = {"t", "ts"};
    static const double YEAR_1973 = 1e8;
    char *name = string_folded(table_column_name(table, column).text);
    double first;
    bool hints = strstr(name, "time") || strstr(name, "date") || strstr(name, "epoch") || strstr(name, "unix") ||
                 string_ends(name, "_at") || string_among(name, brief, COUNT_OF(brief));
    bool counts = string_among(name, plain, COUNT_OF(plain)) ||
                  (hints && parse_number(table_cell(table, 0, column), &first) && first >= YEAR_1973);
    free(name);
    return counts && table_is_numeric(table, column);
}

size_t table_time_column(const Table *table, size_t except) {
    size_t sampled = MIN(table->rows, rows_to_sample(ROWS_SAMPLED, table->columns));
    for (size_t column = 0; column < table->columns; column++) {
        size_t datetimes = 0;
        for (size_t row = 0; row < sampled; row++)
            datetimes += is_datetime(table_cell(table, row, column));
        // Eight digits are a date only if all of them can be.
        if (column != except && (table_is_numeric(table, column) ? datetimes == sampled : 2 * datetimes > sampled))
            return column;
    }
    for (size_t column = 0; column < table->header.count; column++)
        if (column != except && counts_time(table, column))
            return column;
    return NOT_FOUND;
}

typedef struct {
    size_t count, row; // and the first of them
} RowCount;

typedef struct {
    RowCount unread, backward, repeated, gaps;
    bool needs_order, dates;
} TimeChecks;

static void count_row(RowCount *found, bool present, size_t row) {
    if (present && !found->count++)
        found->row = row;
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double usual_step(const double *times, size_t rows) {
    double *steps = NEW(double, rows);
    size_t count = 0;
    for (size_t row = 1; row < rows; row++)
        if (times[row] > times[row - 1])
            steps[count++] = times[row] - times[row - 1];
    qsort(steps, count, sizeof *steps, compare_doubles);
    double median = count ? steps[(count - 1) / 2] : INFINITY;
    free(steps);
    return median;
}

static double *read_times(const Series *series, const Table *table, size_t column, bool day_first, TimeChecks *checks) {
    double *times = NEW(double, table->rows);
    for (size_t row = 0; row < table->rows; row++) {
        size_t at = series_file_row(series, row);
        DateTime datetime = {0};
        Error ignored;
        bool read = checks->dates ? datetime_parse(table_cell(table, at, column), day_first, &datetime)
                                  : table_number(table, at, column, &datetime.clock, &ignored);
        times[row] = read ? datetime.clock - datetime.zone : NAN;
        checks->needs_order |= datetime.needs_order;
        count_row(&checks->unread, !read, at);
    }
    return times;
}

static TimeChecks check_times(const Series *series, const Table *table, size_t column, bool dates, bool day_first) {
    TimeChecks checks = {.dates = dates};
    double *times = read_times(series, table, column, day_first, &checks);
    for (size_t k = 0, begin = 0; k < series->count; begin = series->ends[k++]) {
        double usual = usual_step(times + begin, series->ends[k] - begin);
        for (size_t row = begin + 1; row < series->ends[k]; row++) {
            size_t at = series_file_row(series, row);
            count_row(&checks.backward, times[row] < times[row - 1], at);
            count_row(&checks.repeated, times[row] == times[row - 1], at);
            count_row(&checks.gaps, times[row] - times[row - 1] > GAP * usual, at);
        }
    }
    free(times);
    return checks;
}

static TimeChecks choose_date_order(Dataset *data, const Table *table, size_t column) {
    TimeChecks by_day = check_times(data->series, table, column, true, true);
    data->series->day_first = true;
    if (!by_day.needs_order)
        return by_day;
    TimeChecks by_month = check_times(data->series, table, column, true, false);
    bool open = by_day.unread.count == by_month.unread.count;
    bool day_first = data->series->day_first =
        open ? by_day.backward.count + by_day.gaps.count <= by_month.backward.count + by_month.gaps.count
             : by_day.unread.count < by_month.unread.count;
    if (open)
        strings_add(&data->assumptions, "dates such as %s have the %s first (write them as YYYY-MM-DD to be sure)",
                    table_cell(table, 0, column), day_first ? "day" : "month");
    return day_first ? by_day : by_month;
}

static void note(Dataset *data, const Table *table, size_t column, RowCount found, const char *what) {
    if (found.count)
        strings_add(&data->assumptions, "%s: the time %s in %s, first at line %zu (%.40s); rows are used as they stand",
                    path_name(table->path), what, counted(found.count, "place").text, table_line(table, found.row),
                    table_cell(table, found.row, column));
}

static void suggest_group(Dataset *data, const Table *table, size_t column, TimeChecks checks) {
    double *times = read_times(data->series, table, column, data->series->day_first, &checks);
    size_t group = table_likely_group(table, column, times);
    free(times);
    if (group == NOT_FOUND)
        return;
    const char *name = data->series->likely_group = column_key(table, group);
    strings_add(
        &data->assumptions,
        "%s seems to hold several series, and windows run from one into another (--group %.60s keeps them apart)",
        path_name(table->path), name);
}

void series_take_times(Dataset *data, const Table *table, size_t column) {
    for (size_t row = 0; row < table->rows; row++)
        strings_add(&data->series->times, "%s", table_cell(table, series_file_row(data->series, row), column));
    TimeChecks checks = choose_date_order(data, table, column);
    if (checks.unread.count && table_is_numeric(table, column))
        checks = check_times(data->series, table, column, false, false);
    if (checks.unread.count == table->rows) // names, with no order to check
        return;
    note(data, table, column, checks.unread, "cannot be read");
    note(data, table, column, checks.backward,
         2 * checks.backward.count > table->rows ? "runs newest first" : "goes back");
    note(data, table, column, checks.repeated, "repeats");
    note(data, table, column, checks.gaps, "has a gap");
    if (!series_count(data) && (checks.backward.count || checks.repeated.count))
        suggest_group(data, table, column, checks);
}

const char *series_time(const Dataset *data, size_t position, size_t step) {
    const Series *series = data->series;
    if (!series || !series->times.count)
        return NULL;
    size_t row = series_start(series, dataset_index(data, position)) + step;
    return row < series->ends[series_of(data, position)] ? series->times.items[row] : NULL;
}

// A time without a zone is compared as the clock shows it.
static bool is_same_time(const char *a, const char *b, bool day_first) {
    DateTime x, y;
    double p, q;
    if (datetime_parse(a, day_first, &x) && datetime_parse(b, day_first, &y))
        return x.has_zone && y.has_zone ? x.clock - x.zone == y.clock - y.zone : x.clock == y.clock;
    return string_equal(a, b) || (parse_number(a, &p) && parse_number(b, &q) && p == q);
}

bool series_find_time(const Dataset *data, size_t series, const char *time, size_t *position) {
    for (size_t k = 0; k < data->count; k++) {
        const char *last = series_time(data, k, data->steps - 1);
        if (!last)
            return false;
        if ((series == NOT_FOUND || series == series_of(data, k)) &&
            is_same_time(last, time, data->series->day_first)) {
            *position = k;
            return true;
        }
    }
    return false;
}

const char *series_target_time(const Dataset *data, size_t position, size_t value) {
    const Series *series = data->series;
    return series && series->is_forecast
               ? series_time(data, position, data->steps - 1 + series->horizon + value / series->target_count)
               : NULL;
}
