// Numbers with either decimal mark and with thousands separators. Each column settles which mark it uses.
#include "formats/table/cells.h"

#include "rnnscope/base/memory.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_NUMBER = 400, ROWS_SAMPLED = 1000 };
static const char DIGITS[] = "0123456789";

static size_t group_mark_size(const char *at, DecimalMark mark) {
    static const char *const marks[] = {" ", "'", "\u00a0", "\u202f", "\u2009", "\u2019"};
    for (size_t k = 0; k < COUNT_OF(marks); k++)
        if (*at == *marks[k] && string_starts(at, marks[k]))
            return strlen(marks[k]);
    return *at == (mark == MARK_COMMA ? '.' : ',');
}

static bool read_number(const char *at, DecimalMark mark, double *value) {
    if (strcasecmp(at, "true") == 0 || strcasecmp(at, "false") == 0) {
        *value = *at == 't' || *at == 'T';
        return true;
    }
    if (strnlen(at, LONGEST_NUMBER) == LONGEST_NUMBER)
        return false;
    char plain[LONGEST_NUMBER], *out = plain;
    size_t sign = string_starts(at, "\u2212") ? strlen("\u2212") : *at == '-' || *at == '+';
    if (sign && *at != '+')
        *out++ = '-';
    at += sign;
    size_t digits = strspn(at, DIGITS), gap = 0;
    bool may_group = digits >= 1 && digits <= 3 && *at != '0';
    do {
        out = (char *)memcpy(out, at + gap, digits) + digits;
        at += gap + digits;
    } while (may_group && (gap = group_mark_size(at, mark)) && (digits = strspn(at + gap, DIGITS)) == 3);
    if (*at == (mark == MARK_COMMA ? ',' : '.')) {
        *out++ = '.';
        at++;
    }
    memcpy(out, at, strlen(at) + 1);
    return !strchr(at, '.') && parse_number(plain, value);
}

bool is_number(const char *cell) {
    const char *end = skip_digits(cell);
    if (!*end && end > cell && end - cell < FLT_MAX_10_EXP)
        return true;
    double value;
    return read_number(cell, MARK_POINT, &value) || read_number(cell, MARK_COMMA, &value);
}

bool table_is_numeric(const Table *table, size_t column) {
    size_t numbers = 0, filled = 0, sampled = rows_to_sample(ROWS_SAMPLED, table->columns);
    for (size_t row = 0; row < table->rows && filled < sampled; row++) {
        const char *cell = table_cell(table, row, column);
        bool is_filled = *cell && !cell_is_missing(cell);
        filled += is_filled;
        numbers += is_filled && is_number(cell);
    }
    return numbers && 2 * numbers >= filled;
}

bool cell_is_missing(const char *cell) {
    static const char *const words[] = {"", "na", "n/a", "#n/a", "nan", "null", "-", "?"};
    return !isdigit((unsigned char)*cell) && string_among(cell, words, COUNT_OF(words));
}

// Cells that only one mark can read, and cells such as 1.234 or 1,234 that both can.
typedef struct {
    size_t points, commas, open_points, open_commas;
} MarkCounts;

// Whole numbers, -12.5 and 1,5e-03 are most of any table, and are told by their shape without being read.
static bool count_mark_by_shape(MarkCounts *counts, const char *cell) {
    enum { GROUP = 3, SURELY_FINITE = 100 };
    const char *start = cell + (*cell == '-'), *mark = skip_digits(start);
    if (mark == start || (*mark != '.' && *mark != ','))
        return !*mark;
    const char *decimals_end = skip_digits(mark + 1), *end = decimals_end;
    if (*end == 'e' && (end[1] == '+' || end[1] == '-') && skip_digits(end + 2) == end + 4)
        end += 4;
    if (*end || end - start > SURELY_FINITE)
        return false;
    bool open = *start != '0' && mark - start <= GROUP && decimals_end - mark == 1 + GROUP;
    ++*(*mark == '.' ? open ? &counts->open_points : &counts->points : open ? &counts->open_commas : &counts->commas);
    return true;
}

static void count_mark(MarkCounts *counts, const char *cell) {
    if (isalpha((unsigned char)*cell) || count_mark_by_shape(counts, cell) || !strpbrk(cell, ".,"))
        return;
    double value;
    bool point = read_number(cell, MARK_POINT, &value), comma = read_number(cell, MARK_COMMA, &value);
    if (point && comma)
        ++*(strchr(cell, '.') ? &counts->open_points : &counts->open_commas);
    else if (point || comma)
        ++*(point ? &counts->points : &counts->commas);
}

static DecimalMark choose_mark(MarkCounts own, MarkCounts all, char separator) {
    if (own.points || own.commas)
        return own.commas > own.points ? MARK_COMMA : MARK_POINT;
    if (!all.points != !all.commas)
        return all.commas ? MARK_COMMA : MARK_POINT;
    bool ambiguous = own.open_commas || (own.open_points && (all.commas || separator == ';'));
    return ambiguous ? MARK_UNKNOWN : MARK_POINT;
}

void table_choose_decimal_marks(Table *table) {
    TableCells *cells = table->cells;
    MarkCounts *columns = NEW(MarkCounts, table->columns), all = {0};
    bool has_marks = memchr(cells->bytes, '.', cells->size) || memchr(cells->bytes, ',', cells->size);
    for (const Record *record = cells->records; has_marks && record < cells->records + table->rows; record++)
        for (size_t k = 0; k < MIN(record->count, table->columns); k++)
            count_mark(&columns[k], cells->bytes + cells->starts[record->first + k]);
    for (size_t k = 0; k < table->columns; k++) {
        all.points += columns[k].points;
        all.commas += columns[k].commas;
    }
    cells->marks = NEW(DecimalMark, table->columns);
    bool commas = false, groups = false, points = false;
    for (size_t k = 0; k < table->columns; k++) {
        // Between commas, 1.234 has a point whatever a quoted cell elsewhere holds.
        bool plain = cells->separator == ',' && !columns[k].commas && !columns[k].open_commas;
        DecimalMark mark = cells->marks[k] = plain ? MARK_POINT : choose_mark(columns[k], all, cells->separator);
        commas |= mark == MARK_COMMA;
        groups |= mark == MARK_POINT && columns[k].open_commas;
        points |= mark == MARK_POINT && columns[k].open_points && !all.points && cells->separator != ',';
    }
    const char *name = path_name(table->path);
    if (commas)
        strings_add(&table->assumptions, "%s has decimal commas", name);
    if (groups)
        strings_add(&table->assumptions, "in %s, the comma of a number such as 1,234 separates thousands", name);
    if (points)
        strings_add(&table->assumptions, "in %s, the point of a number such as 1.234 is a decimal point", name);
    free(columns);
}

bool table_number(const Table *table, size_t row, size_t column, double *value, Error *error) {
    const char *cell = table_cell(table, row, column);
    DecimalMark mark = table->cells->marks[column];
    bool read = read_number(cell, mark, value), open = mark == MARK_UNKNOWN && strpbrk(cell, ".,");
    if (read && !open && fabs(*value) <= FLT_MAX)
        return true;
    if (!*cell)
        FAIL(error, "is empty; fill it in, or leave it out with --range");
    else if (read && open)
        FAIL(error,
             "'%.40s' may have decimals or thousands; save the column with no thousands separators and with "
             "other than three decimals",
             cell);
    else if (read)
        FAIL(error, "'%.40s' is too large for float32; correct it", cell);
    else if (is_number(cell))
        FAIL(error, "'%.40s' has another decimal mark than the rest of its column; use one throughout", cell);
    else
        FAIL(error, "'%.40s' is not a number; correct it, or leave it out with --range", cell);
    return table_fail_at(table, row, column, error);
}

bool table_fail_at(const Table *table, size_t row, size_t column, Error *error) {
    return FAIL_WITHIN(error, "%s: line %zu, column %s", table->path, table_line(table, row),
                       table_column_name(table, column).text);
}
