// Splitting text into records with libcsv, and finding the separator that it was written with.
#include "formats/table_cells.h"
#include "rnnscope/file.h"
#include "rnnscope/memory.h"

#include <csv.h>
#include <string.h>
#include <strings.h>

enum { RECORDS_SAMPLED = 200, BYTES_SAMPLED = 1 << 24, WIDTHS_COUNTED = 4096 };

typedef enum {
    QUOTES_STRICT,
    QUOTES_LOOSE,    // a stray quote is text, so long as no cell runs over its line
    QUOTES_ORDINARY, // every quote is text
} Quoting;

typedef struct {
    TableCells *cells;
    size_t line;        // where the open record began
    size_t width;       // its cells so far
    bool open, skipped; // inside a record; a blank row came before it
    bool too_wide;
} Reader;

// One cell past the limit is enough to refuse a record by.
static void take_cell(void *bytes, size_t length, void *context) {
    Reader *reader = context;
    if (reader->width++ <= MAX_COLUMNS)
        cells_add(reader->cells, bytes, length);
}

static void take_record(int end, void *context) {
    (void)end;
    Reader *reader = context;
    TableCells *cells = reader->cells;
    cells_end_record(cells, reader->line, reader->skipped);
    const Record *record = &cells->records[cells->count - 1];
    reader->open = false;
    reader->skipped = !record_width(cells, record);
    reader->too_wide = !reader->skipped && reader->width > MAX_COLUMNS;
    reader->width = 0;
    if (reader->skipped) {
        cells->cell_count = record->first;
        cells->count--;
    }
}

// libcsv would otherwise trim the tabs that separate empty cells.
static int is_space(unsigned char c) {
    return c == ' ';
}

static void split_at_spaces(const char *line, size_t length, Reader *reader) {
    for (const char *at = line + strspn(line, " \t"); at < line + length; at += strspn(at, " \t")) {
        size_t size = strcspn(at, " \t\n");
        take_cell((char *)at, size, reader);
        at += size;
    }
    take_record(0, reader);
}

// Reads up to `most` records. Returns 0, or the line of the record whose quotes are wrong.
static size_t split(TableCells *cells, const char *text, size_t line, char separator, Quoting quoting, size_t most) {
    cells_clear(cells);
    cells->separator = separator;
    struct csv_parser parser;
    csv_init(&parser, CSV_REPALL_NL | (quoting == QUOTES_STRICT ? CSV_STRICT | CSV_STRICT_FINI : 0));
    csv_set_delim(&parser, (unsigned char)separator);
    csv_set_space_func(&parser, is_space);
    csv_set_blk_size(&parser, 1 << 16);
    if (quoting == QUOTES_ORDINARY)
        csv_set_quote(&parser, 0xff); // no byte of UTF-8
    Reader reader = {cells};
    bool ok = true;
    for (const char *at = text; ok && *at && cells->count < most && !reader.too_wide; line++) {
        size_t length = strcspn(at, "\n");
        reader.line = reader.open ? reader.line : line;
        reader.open = true;
        if (separator == ' ')
            split_at_spaces(at, length, &reader);
        else
            ok = csv_parse(&parser, at, length, take_cell, take_record, &reader) == length &&
                 csv_parse(&parser, "\n", 1, take_cell, take_record, &reader) == 1 &&
                 (quoting == QUOTES_STRICT || !reader.open);
        at += length + (at[length] == '\n');
    }
    csv_free(&parser);
    return ok && !reader.open ? 0 : reader.line;
}

// Tab-separated text is often written with no quoting at all.
static size_t split_any_quoting(TableCells *cells, const char *text, size_t line, char separator, size_t most) {
    if (!split(cells, text, line, separator, QUOTES_STRICT, most))
        return 0;
    return split(cells, text, line, separator, separator == '\t' || !separator ? QUOTES_ORDINARY : QUOTES_LOOSE, most);
}

static bool is_all_numbers(const TableCells *cells, const Record *record) {
    for (size_t k = 0; k < record->count; k++)
        if (!is_number(record_cell(cells, record, k)))
            return false;
    return true;
}

// The share of records that have the commonest number of cells above one. Titles before the first such do not count.
static double regularity(const TableCells *cells) {
    size_t *counts = NEW(size_t, WIDTHS_COUNTED), best = 0, judged = 0, titles = 0;
    for (size_t r = 0; r < cells->count; r++) {
        const Record *record = &cells->records[r];
        bool splits = record->count > 1 && (cells->separator != ' ' || is_all_numbers(cells, record));
        size_t alike = splits ? ++counts[MIN(record->count, WIDTHS_COUNTED - 1)] : 0;
        best = MAX(best, alike);
        if (*record_cell(cells, record, 0) != '#' || splits)
            ++*(best ? &judged : &titles);
    }
    free(counts);
    return best && titles <= 2 * best ? (double)best / (double)judged : 0;
}

// One name above lines such as 12,5 heads one column with decimal commas, not two columns.
static bool is_one_column(const TableCells *cells) {
    size_t named = 0;
    for (size_t r = 0; r < cells->count; r++) {
        const Record *record = &cells->records[r];
        const char *first = record_cell(cells, record, 0), *second = record_cell(cells, record, 1);
        if (!is_number(first) && record->count == 1 && r == named)
            named++;
        else if (!named || record->count > 2 || !is_number(phrase("%s%s%s", first, *second ? "," : "", second).text))
            return false;
    }
    return named && *record_cell(cells, &cells->records[named - 1], 0) != '#';
}

// Whole lines, unless even the first is too long.
static char *take_sample(const char *text) {
    size_t length = strnlen(text, BYTES_SAMPLED);
    char *sample = memcpy(NEW(char, length + 1), text, length), *last = strrchr(sample, '\n');
    if (last && text[length])
        *last = '\0';
    return sample;
}

static char find_separator(TableCells *cells, const char *text) {
    char best = 0, *sample = take_sample(text);
    double most = 0.5;
    // A later one must do clearly better.
    for (const char *candidate = SEPARATORS; *candidate; candidate++) {
        split_any_quoting(cells, sample, 1, *candidate, RECORDS_SAMPLED);
        double score = regularity(cells);
        if (score > most + (best ? 0.2 : 0) && !(*candidate == ',' && is_one_column(cells))) {
            most = score;
            best = *candidate;
        }
    }
    free(sample);
    return best;
}

bool table_read_csv(Table *table, const char *text, Error *error) {
    if (!check_line_lengths(text, MAX_ROW_BYTES, error))
        return false;
    const char *hint = text + (*text == '"');
    bool stated = strncasecmp(hint, "sep=", 4) == 0 && hint[4] && hint[4] != '\n';
    char separator = stated ? hint[4] : find_separator(table->cells, text);
    size_t wrong = split_any_quoting(table->cells, text + (stated ? strcspn(text, "\n") : 0), 1, separator, SIZE_MAX);
    if (wrong)
        return FAIL(error, "line %zu has a quote that is not closed; close it, and double any quote inside a cell",
                    wrong);
    for (size_t r = 0; r < table->cells->count; r++)
        if (!within_limit(table->cells->records[r].count, MAX_COLUMNS, "columns", "save it as .npy", error))
            return FAIL_WITHIN(error, "line %zu", table_line(table, r));
    if (!stated && separator && !strchr(",\t", separator))
        strings_add(&table->assumptions, "the cells of %s are separated by '%c'", path_name(table->path), separator);
    return true;
}
