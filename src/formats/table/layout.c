// Which records are the header and the data, and which are titles, comments, units or totals.
#include "formats/table/cells.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/formats/datetime.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { RECORDS_SAMPLED = 200, LONGEST_NAME = 40 };

typedef enum { CELL_MISSING, CELL_TEXT, CELL_NUMBER, CELL_TIME, CELL_KINDS } CellKind;

typedef struct {
    Table *table;
    TableCells *cells;
    size_t sampled, width; // the commonest width of the first records
    CellKind *kinds;       // the commonest of each column
    bool has_values;       // a column of numbers or times
} Layout;

// What a spreadsheet writes for a formula that failed, in any language: #DIV/0!, #NAME?, #WERT!.
static bool is_failed_formula(const char *cell) {
    return *cell == '#' && isupper((unsigned char)cell[1]) && !strchr(cell, ' ') &&
           (string_ends(cell, "!") || string_ends(cell, "?"));
}

static bool lacks_value(const char *cell) {
    return cell_is_missing(cell) || is_failed_formula(cell);
}

static CellKind kind_of(const char *cell) {
    DateTime datetime;
    if (lacks_value(cell))
        return CELL_MISSING;
    if (is_number(cell))
        return CELL_NUMBER;
    return datetime_parse(cell, true, &datetime) || datetime_parse(cell, false, &datetime) ? CELL_TIME : CELL_TEXT;
}

static const char *cell_at(const Layout *layout, size_t record, size_t column) {
    return record_cell(layout->cells, &layout->cells->records[record], column);
}

static size_t width_at(const Layout *layout, size_t record) {
    return record_width(layout->cells, &layout->cells->records[record]);
}

static bool is_comment(const Layout *layout, size_t record) {
    const char *first = cell_at(layout, record, 0);
    return (*first == '#' && !lacks_value(first)) || string_starts(first, "//");
}

// Later records count for more, so that a short table outweighs its titles.
static void find_width(Layout *layout) {
    size_t widths[RECORDS_SAMPLED], most = 0;
    for (size_t r = 0; r < layout->sampled; r++) {
        widths[r] = width_at(layout, r);
        size_t votes = 0;
        for (size_t earlier = 0; earlier <= r; earlier++)
            votes += widths[earlier] == widths[r] ? RECORDS_SAMPLED + earlier : 0;
        if (votes > most && (!most || !is_comment(layout, r))) {
            most = is_comment(layout, r) ? 1 : votes;
            layout->width = widths[r];
        }
    }
}

static void find_kinds(Layout *layout) {
    layout->kinds = NEW(CellKind, layout->width);
    bool full[RECORDS_SAMPLED];
    for (size_t r = 0; r < layout->sampled; r++)
        full[r] = width_at(layout, r) >= layout->width && !is_comment(layout, r);
    for (size_t column = 0; column < layout->width; column++) {
        size_t counts[CELL_KINDS] = {0};
        for (size_t r = 0; r < layout->sampled; r++)
            if (full[r])
                counts[kind_of(cell_at(layout, r, column))] += r + 1; // titles come first
        CellKind value = counts[CELL_TIME] > counts[CELL_NUMBER] ? CELL_TIME : CELL_NUMBER;
        layout->kinds[column] = counts[value] && counts[value] >= counts[CELL_TEXT] ? value : CELL_TEXT;
        layout->has_values |= layout->kinds[column] != CELL_TEXT;
    }
}

// pandas names unnamed columns 0, 1, 2..., after an empty cell if it writes its index.
static bool counts_columns(const Layout *layout, size_t record) {
    size_t start = kind_of(cell_at(layout, record, 0)) != CELL_NUMBER, number;
    bool fractions = false;
    for (size_t k = start; k < layout->width; k++) {
        if (!parse_size(cell_at(layout, record, k), &number) || number != k - start)
            return false;
        fractions |= record + 1 < layout->sampled && strpbrk(cell_at(layout, record + 1, k), ".,");
    }
    if (start)
        return layout->width > 1 && layout->kinds[0] != CELL_TEXT;
    return fractions && layout->width > 1;
}

// In a table of text alone, a first row is data if it is long or one of its cells comes again, as a label does.
static bool is_text_data(const Layout *layout, size_t record) {
    for (size_t column = 0; column < layout->width; column++) {
        const char *cell = cell_at(layout, record, column);
        if (strlen(cell) > LONGEST_NAME)
            return true;
        for (size_t r = record + 1; *cell && r < layout->cells->count; r++)
            if (string_equal(cell, cell_at(layout, r, column)))
                return true;
    }
    return false;
}

static bool is_data(const Layout *layout, size_t record) {
    size_t values = 0, words = 0, marks = 0;
    for (size_t column = 0; column < layout->width; column++) {
        const char *cell = cell_at(layout, record, column);
        if (layout->kinds[column] == CELL_TEXT)
            continue;
        CellKind kind = kind_of(cell);
        if (column == 0 && kind == layout->kinds[0])
            return true;
        values += kind == layout->kinds[column];
        words += kind == CELL_TEXT;
        marks += kind == CELL_MISSING && strlen(cell) > 1; // NaN; a dash may stand for "no unit"
    }
    return width_at(layout, record) >= layout->width && (values > words || (marks && !words));
}

static bool is_units(const Layout *layout, size_t record) {
    for (size_t column = 0; column < layout->width; column++) {
        const char *cell = cell_at(layout, record, column);
        if ((*cell && strchr("([%-", *cell)) || string_starts(cell, "°") ||
            (!*cell && *cell_at(layout, record - 1, column)))
            return true;
    }
    return false;
}

// Whether the row straight below a header is data with a bad cell, rather than the true header below a title.
static bool is_data_with_bad_cell(const Layout *layout, size_t record) {
    const Record *records = layout->cells->records;
    if (records[record].after_blank || is_comment(layout, record) || is_units(layout, record))
        return false;
    bool has_digits = false;
    for (size_t column = 0; column < layout->width; column++) {
        const char *cell = cell_at(layout, record, column), *name = cell_at(layout, record - 1, column);
        if (layout->kinds[column] == CELL_TEXT)
            continue;
        if (kind_of(name) != CELL_TEXT)
            return false;
        has_digits |= isdigit((unsigned char)cell[strspn(cell, "+.<>~= ")]) != 0;
    }
    // With words alone to go by, a header that opens its block wins over a title as wide as the table.
    bool opens = record == 1 || records[record - 1].after_blank || is_comment(layout, record - 2) ||
                 width_at(layout, record - 2) < layout->width;
    bool titled = string_ends(cell_at(layout, record - 1, 0), ":");
    return !titled && (has_digits || (opens && layout->kinds[0] == CELL_TEXT && record + 1 < layout->sampled &&
                                      is_data(layout, record + 1)));
}

// Returns the first record of data, and the header's or NOT_FOUND.
static size_t find_start(const Layout *layout, size_t *header) {
    size_t start = 0;
    *header = NOT_FOUND;
    for (; start < layout->sampled; start++) {
        bool wide = width_at(layout, start) >= layout->width;
        if (!layout->has_values && wide && !is_comment(layout, start)) {
            *header = is_text_data(layout, start) ? *header : start;
            return start + (*header == start);
        }
        if (wide && *header == NOT_FOUND && counts_columns(layout, start)) {
            *header = start;
            return start + 1;
        }
        if (is_data(layout, start) && !is_comment(layout, start))
            break;
        bool below = *header != NOT_FOUND && *header + 1 == start && !is_comment(layout, *header);
        if (wide && below && is_data_with_bad_cell(layout, start))
            break;
        if (wide && !(below && (is_units(layout, start) || is_comment(layout, start))))
            *header = start;
    }
    // R leaves out the name of its column of row names.
    if (*header == NOT_FOUND && start && layout->width > 2 && !is_comment(layout, start - 1) &&
        layout->cells->records[start - 1].count == layout->width - 1)
        *header = start - 1;
    // What lies between is data with gaps, unless it is one row of units.
    bool gaps = *header != NOT_FOUND && *header + 1 < start && layout->kinds[0] == CELL_TEXT;
    return gaps ? *header + 1 : start;
}

static void take_header(Layout *layout, size_t record) {
    Strings *header = &layout->table->header;
    size_t width = width_at(layout, record);
    bool lone_mark = layout->cells->separator == ' ' && string_equal(cell_at(layout, record, 0), "#");
    if (width < layout->width)
        strings_add(header, "%s", "");
    for (size_t column = lone_mark; column < width; column++) {
        const char *name = cell_at(layout, record, column);
        layout->cells->is_spaced |= *record_text(layout->cells, &layout->cells->records[record], column) == ' ';
        strings_add(header, "%s", column == 0 && *name == '#' && name[1] ? name + strspn(name, "# ") : name);
    }
}

static bool repeats_record(const Layout *layout, size_t record, size_t other) {
    for (size_t column = 0; column < layout->width; column++)
        if (!string_equal(cell_at(layout, record, column), cell_at(layout, other, column)))
            return false;
    return true;
}

static bool is_footer(const Layout *layout, size_t record) {
    static const char *const words[] = {"total", "totals", "grand total", "subtotal",
                                        "sum",   "mean",   "average",     "gesamt"};
    const char *first = cell_at(layout, record, 0);
    bool among_text = layout->kinds[0] == CELL_TEXT, alone = layout->width > 1 && width_at(layout, record) == 1;
    if (kind_of(first) != CELL_TEXT || (among_text && !layout->has_values && !alone))
        return false;
    for (size_t k = 0; k < COUNT_OF(words); k++) {
        if (strncasecmp(first, words[k], strlen(words[k])) != 0)
            continue;
        // Among texts the word must be the whole cell: "Total rubbish" is an input.
        const char *rest = first + strlen(words[k]);
        if (!among_text || !*rest || string_equal(rest, ":"))
            return true;
    }
    return alone && !among_text;
}

typedef struct {
    size_t count, line;
} Omitted;

static void omit(Omitted *omitted, size_t line) {
    omitted->line = omitted->count++ ? omitted->line : line;
}

static void note(Table *table, Omitted omitted, const char *noun, const char *place) {
    if (omitted.count)
        strings_add(&table->assumptions, "%s: left out %s%s, %s line %zu", path_name(table->path),
                    counted(omitted.count, noun).text, place, omitted.count > 1 ? "from" : "at", omitted.line);
}

static bool keep_data(Layout *layout, size_t start, size_t header, Error *error) {
    Table *table = layout->table;
    TableCells *cells = layout->cells;
    Omitted titles = {0}, footers = {0}, comments = {0}, headers = {0}, blanks = {0};
    for (size_t r = 0; r < start; r++)
        if (r != header)
            omit(&titles, cells->records[r].line);
    size_t end = cells->count;
    while (end > start + 1 && is_footer(layout, end - 1))
        footers = (Omitted){footers.count + 1, cells->records[--end].line};
    Record *kept = cells->records + start; // the header stays where it is until the end

    for (size_t r = start; r < end; r++) {
        Record record = cells->records[r];
        size_t width = width_at(layout, r);
        if (record.after_blank && r > start)
            omit(&blanks, record.line - 1U);
        if (is_comment(layout, r) && (width != layout->width || layout->kinds[0] != CELL_TEXT)) {
            omit(&comments, record.line);
        } else if (header != NOT_FOUND && repeats_record(layout, r, header) &&
                   kind_of(cell_at(layout, r, layout->width - 1)) == CELL_TEXT) {
            omit(&headers, record.line);
        } else if (width > table->columns) {
            return FAIL(error, "line %zu has %zu cells, and the table has %s; put quotes around a cell that holds '%c'",
                        table_line(table, r), width, counted(table->columns, "column").text, cells->separator);
        } else {
            kept[table->rows++] = record;
        }
    }
    memmove(cells->records, kept, table->rows * sizeof *kept);
    cells->count = table->rows;
    note(table, titles, "line", " above the data");
    note(table, comments, "comment", "");
    note(table, headers, "repeated header", "");
    note(table, blanks, "gap", " of blank rows inside the data");
    note(table, footers, "line", " of totals or notes below the data");
    return true;
}

bool table_find_layout(Table *table, Error *error) {
    Layout layout = {table, table->cells, MIN(table->cells->count, RECORDS_SAMPLED)};
    find_width(&layout);
    if (!layout.width)
        return true;
    if (!table_check_size(table->cells->count, layout.width, error))
        return false;
    layout.sampled = rows_to_sample(layout.sampled, layout.width);
    find_kinds(&layout);
    size_t header, start = find_start(&layout, &header);
    if (header != NOT_FOUND)
        take_header(&layout, header);
    if (header != NOT_FOUND && is_number(cell_at(&layout, header, layout.width - 1)))
        strings_add(&table->assumptions, "line %zu of %s is taken for the header", table_line(table, header),
                    path_name(table->path));
    table->columns = MAX(layout.width, table->header.count);
    bool ok = table_check_size(table->cells->count, table->columns, error) && keep_data(&layout, start, header, error);
    free(layout.kinds);
    return ok;
}
