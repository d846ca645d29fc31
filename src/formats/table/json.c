// JSON Lines, or an array of objects: each object is a row, and the keys are the columns.
#include "rnnscope/base/json.h"
#include "formats/table/cells.h"
#include "formats/table/json_scan.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/string_index.h"

#include <string.h>

typedef struct {
    Table *table;
    StringIndex columns;
    JsonSpan values[MAX_JSON_KEYS];
    char *room; // for a string without its escapes
    size_t key_bytes, gaps;
} Reader;

static bool find_column(Reader *reader, JsonSpan key, size_t *column, Error *error) {
    static const char WAY_OUT[] = "save it as CSV or .npy";
    Strings *header = &reader->table->header;
    if ((*column = string_index_find(&reader->columns, key.at, key.length)) != NOT_FOUND)
        return true;
    *column = header->count;
    if (!within_limit(header->count + 1, MAX_JSON_KEYS, "keys", WAY_OUT, error) ||
        !within_limit(reader->key_bytes += key.length, MAX_JSON_KEY_BYTES, "bytes of keys", WAY_OUT, error))
        return false;
    strings_add(header, "%.*s", (int)key.length, key.at);
    string_index_add(&reader->columns, header->items[*column], *column);
    return true;
}

static bool add_row(Reader *reader, size_t width, size_t line, Error *error) {
    TableCells *cells = reader->table->cells;
    for (size_t column = 0; column < width; column++) {
        JsonSpan text =
            reader->values[column].at ? json_span_text(reader->values[column], reader->room) : (JsonSpan){0};
        cells_add(cells, text.at, text.length);
        reader->gaps += !text.at;
    }
    cells_end_record(cells, line, false);
    return within_limit(reader->gaps, MAX_JSON_GAPS, "keys left out of rows", "give every row the same keys", error) &&
           table_check_size(cells->count, reader->table->header.count, error);
}

// Moves `at` past the object.
static bool read_row(Reader *reader, const char **at, size_t line, Error *error) {
    JsonScan scan = {*at, .invalid = **at != '{'};
    size_t width = 0, column;
    for (JsonSpan key, value; !scan.invalid && json_next_member(&scan, &key, &value);) {
        if (!table_check_row((size_t)(scan.at - *at), line, error))
            return false;
        if (!find_column(reader, json_span_text(key, reader->room), &column, error))
            return FAIL_WITHIN(error, "line %zu", line);
        while (width <= column)
            reader->values[width++].at = NULL;
        reader->values[column] = value;
    }
    if (scan.invalid && json_check_depth(scan.depth, error))
        return FAIL(error, "line %zu does not start a valid JSON object; give one for each row", line);
    *at = scan.at;
    return (!scan.invalid && add_row(reader, width, line, error)) || FAIL_WITHIN(error, "line %zu", line);
}

// Past white space, comment lines and Markdown's fences.
static const char *skip_notes(const char *at) {
    for (at += strspn(at, " \t\n"); *at == '#' || (*at != '{' && (string_starts(at, "//") || string_starts(at, "```")));
         at += strspn(at, " \t\n"))
        at += strcspn(at, "\n");
    return at;
}

// A header such as "[s],[m]" is not JSON.
bool table_is_json(const char *text) {
    const char *at = skip_notes(text);
    return *skip_notes(at + (*at == '[')) == '{';
}

static bool read_rows(Reader *reader, const char *text, size_t most, Error *error) {
    TableCells *cells = reader->table->cells;
    const char *counted_to = text, *at = skip_notes(counted_to);
    bool in_array = *at == '[';
    at += in_array;
    for (size_t line = 1; cells->count < most;) {
        at = skip_notes(at + strspn(at, " \t\n,"));
        for (; (counted_to = memchr(counted_to, '\n', (size_t)(at - counted_to))); counted_to++)
            line++;
        counted_to = at;
        if (!cells_check(cells, error))
            return false;
        if (in_array ? *at == ']' && !*skip_notes(at + 1) : !*at)
            break;
        if (!read_row(reader, &at, line, error))
            return false;
    }
    return true;
}

bool table_read_json(Table *table, const char *text, size_t most, Error *error) {
    size_t size = strlen(text);
    if (!cells_begin(table->cells, size + MAX_JSON_GAPS + MAX_JSON_KEYS, error))
        return false;
    Reader *reader = NEW(Reader, 1);
    reader->table = table;
    reader->room = NEW(char, MIN(size, MAX_ROW_BYTES));
    bool ok = read_rows(reader, text, most, error);
    string_index_free(&reader->columns);
    free(reader->room);
    free(reader);
    table->rows = table->cells->count;
    table->columns = table->header.count;
    return ok;
}
