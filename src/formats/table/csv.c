// Splitting text into records with libcsv, and finding the separator that it was written with.
#include "formats/table/cells.h"

#include "rnnscope/base/memory.h"

#include <csv.h>
#include <string.h>
#include <strings.h>

enum { RECORDS_SAMPLED = 200, BYTES_SAMPLED = 1 << 23, WIDTHS_COUNTED = 4096 };

// A comma or a space comes last, since either can lie inside the cells of the others.
static const char SEPARATORS[] = "\t;|, ";

typedef enum {
    QUOTES_STRICT,
    QUOTES_SPACED,   // as strict, with spaces between a quote and a separator
    QUOTES_LOOSE,    // a stray quote is text, so long as no cell runs over its line
    QUOTES_ORDINARY, // every quote is text
} Quoting;

typedef struct {
    TableCells *cells;
    size_t line;        // where the open record began
    bool open, skipped; // inside a record; a blank row came before it
    bool filled;        // the open record has a cell that is not empty
    bool too_wide;
} Reader;

// One cell past the limit is enough to refuse a record by.
static void take_cell(void *bytes, size_t length, void *context) {
    Reader *reader = context;
    size_t before = reader->cells->size;
    if (reader->cells->open <= MAX_COLUMNS)
        cells_add(reader->cells, bytes, length);
    reader->filled |= reader->cells->size > before && reader->cells->bytes[before];
}

static void take_record(UNUSED int end, void *context) {
    Reader *reader = context;
    reader->too_wide = reader->filled && reader->cells->open > MAX_COLUMNS;
    if (reader->filled)
        cells_end_record(reader->cells, reader->line, reader->skipped);
    else
        cells_drop_record(reader->cells);
    reader->skipped = !reader->filled;
    reader->open = reader->filled = false;
}

// libcsv would otherwise trim the tabs that separate empty cells.
static int is_space(unsigned char c) {
    return c == ' ';
}

static int is_never_space(unsigned char c) {
    (void)c;
    return 0;
}

// A line with no quoting needs no parser. Any run of spaces and tabs is one separator, if a space is.
static void split_plainly(const char *line, size_t length, Reader *reader) {
    char separator = reader->cells->separator, other = separator == ' ' ? '\t' : separator;
    for (const char *at = line, *end = line + length; at <= end; at++) {
        const char *cell = at;
        while (at < end && *at != separator && *at != other)
            at++;
        if (at > cell || separator != ' ')
            take_cell((char *)cell, (size_t)(at - cell), reader);
    }
    take_record(0, reader);
}

// The end of a quoted cell, or NULL if it is never closed.
static const char *skip_quoted(const char *at) {
    do
        at = strchr(at + 1, '"');
    while (at && *++at == '"');
    return at;
}

// Strict or spaced if each quote in the first `most` rows is around a whole cell, or doubled inside one.
static Quoting check_quotes(const char *text, char separator, size_t most) {
    bool is_sample = most < SIZE_MAX;
    Quoting quoting = QUOTES_STRICT;
    for (const char *at = text; most && *(at += *at == '"' ? 0 : strcspn(at, "\"\n")); at += *at != '\0') {
        if (*at == '"') {
            const char *before = at, *after = skip_quoted(at);
            while (before > text && before[-1] == ' ')
                before--;
            if (before > text && before[-1] != separator && before[-1] != '\n')
                return QUOTES_LOOSE;
            if (!after) // a sample may be cut inside a cell
                return is_sample && before - text > BYTES_SAMPLED / 2 ? quoting : QUOTES_LOOSE;
            quoting = before < at || *after == ' ' ? QUOTES_SPACED : quoting;
            at = after + strspn(after, " ");
            if (*at && *at != separator && *at != '\n')
                return QUOTES_LOOSE;
        }
        most -= *at == '\n';
    }
    return quoting;
}

// Tab-separated text is often written with no quoting at all.
static Quoting find_quoting(const char *text, char separator, size_t most) {
    Quoting quoting = separator == ' ' ? QUOTES_ORDINARY : check_quotes(text, separator, most);
    return quoting == QUOTES_LOOSE && (separator == '\t' || !separator) ? QUOTES_ORDINARY : quoting;
}

static bool refuse_quote(const Reader *reader, Error *error) {
    return FAIL(error, "line %zu has a quote that is not closed; close it, and double any quote inside a cell",
                reader->line);
}

static bool split_line(Reader *reader, struct csv_parser *parser, Quoting quoting, const char *at, size_t length,
                       Error *error) {
    bool plain = quoting == QUOTES_ORDINARY || (!reader->open && !memchr(at, '"', length));
    reader->open = true;
    if (plain)
        split_plainly(at, length, reader);
    else if (csv_parse(parser, at, length, take_cell, take_record, reader) != length ||
             csv_parse(parser, "\n", 1, take_cell, take_record, reader) != 1 ||
             (quoting == QUOTES_LOOSE && reader->open))
        return refuse_quote(reader, error);
    return within_limit(reader->too_wide ? SIZE_MAX : 0, MAX_COLUMNS, "columns", "save it as .npy", error) ||
           FAIL_WITHIN(error, "line %zu", reader->line);
}

// Reads up to `most` records, and on failure keeps those before the fault.
static bool split(TableCells *cells, const char *text, char separator, size_t most, Error *error) {
    if (!cells_begin(cells, strlen(text), error))
        return false;
    cells->separator = separator;
    Quoting quoting = find_quoting(text, separator, most);
    struct csv_parser parser;
    csv_init(&parser, CSV_REPALL_NL | (quoting < QUOTES_LOOSE ? CSV_STRICT | CSV_STRICT_FINI : 0));
    csv_set_delim(&parser, (unsigned char)separator);
    csv_set_space_func(&parser, quoting == QUOTES_STRICT ? is_never_space : is_space);
    csv_set_blk_size(&parser, 1 << 16);
    Reader reader = {cells};
    bool ok = true;
    for (size_t line = 1, row_bytes = 0; ok && *text && cells->count < most; line++) {
        size_t length = strcspn(text, "\n");
        reader.line = reader.open ? reader.line : line;
        row_bytes = reader.open ? row_bytes + 1 + length : length;
        ok = table_check_row(row_bytes, reader.line, error) &&
             split_line(&reader, &parser, quoting, text, length, error) && cells_check(cells, error);
        text += length + (text[length] == '\n');
    }
    csv_free(&parser);
    return ok && (!reader.open || refuse_quote(&reader, error));
}

static bool is_all_numbers(const TableCells *cells, const Record *record) {
    for (size_t k = 0; k < record->count; k++)
        if (!is_number(record_cell(cells, record, k)))
            return false;
    return true;
}

// How well a separator explains a text.
typedef struct {
    double regularity; // the share of records that have the commonest number of cells above one
    size_t titles;     // records before the first such, which do not count
    bool fits_quotes;
} Fit;

static Fit measure_fit(const TableCells *cells, const char *text) {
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
    return (Fit){best && titles <= 2 * best ? (double)best / (double)judged : 0, titles,
                 find_quoting(text, cells->separator, RECORDS_SAMPLED) < QUOTES_LOOSE};
}

// A later separator must do clearly better, or else explain the quotes or the first line that the earlier one cannot.
static bool is_better(Fit later, Fit earlier) {
    static const double CLEARLY = 0.2;
    if (later.regularity > earlier.regularity + CLEARLY)
        return true;
    if (later.fits_quotes != earlier.fits_quotes)
        return later.fits_quotes && later.regularity > earlier.regularity - CLEARLY;
    return later.regularity == 1 && !later.titles && earlier.titles;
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
    Fit best_fit = {0};
    for (const char *candidate = SEPARATORS; *candidate; candidate++) {
        Error ignored;
        split(cells, sample, *candidate, RECORDS_SAMPLED, &ignored);
        Fit fit = measure_fit(cells, sample);
        if (fit.regularity > 0.5 && is_better(fit, best_fit) && !(*candidate == ',' && is_one_column(cells))) {
            best_fit = fit;
            best = *candidate;
        }
    }
    free(sample);
    return best;
}

bool table_read_csv(Table *table, const char *text, size_t most, Error *error) {
    const char *hint = text + (*text == '"');
    bool stated = strncasecmp(hint, "sep=", 4) == 0 && hint[4] && hint[4] != '\n';
    char separator = stated ? hint[4] : find_separator(table->cells, text);
    if (!split(table->cells, text + (stated ? strcspn(text, "\n") : 0), separator, most, error))
        return false;
    if (!stated && separator && !strchr(",\t", separator))
        strings_add(&table->assumptions, "the cells of %s are separated by '%c'", path_name(table->path), separator);
    return true;
}
