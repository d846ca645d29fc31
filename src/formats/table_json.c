// JSON Lines, or an array of objects: each object is a row, and the keys are the columns.
#include "formats/table_cells.h"
#include "rnnscope/json.h"
#include "rnnscope/memory.h"

#include <string.h>

// The end of the object that starts here. cJSON keeps no places, and each row needs its line.
static const char *object_end(const char *at) {
    size_t depth = 0;
    for (bool quoted = false; *at; at++) {
        if (*at == '"')
            quoted = !quoted;
        else if (quoted)
            at += *at == '\\' && at[1];
        else if (*at == '{')
            depth++;
        else if (*at == '}' && --depth == 0)
            return at + 1;
    }
    return at;
}

static void add_value(TableCells *cells, const cJSON *value) {
    char *printed = !value || cJSON_IsNull(value) || cJSON_IsString(value) ? NULL : cJSON_PrintUnformatted(value);
    const char *text = printed ? printed : value && cJSON_IsString(value) ? value->valuestring : "";
    cells_add(cells, text, strlen(text));
    free(printed);
}

static bool add_row(Table *table, const cJSON *object, size_t line, size_t *gaps, Error *error) {
    const cJSON *values[MAX_JSON_KEYS];
    size_t width = 0;
    for (const cJSON *item = object->child; item; item = item->next) {
        bool in_order = width < table->header.count && string_equal(table->header.items[width], item->string);
        size_t column = in_order ? width : strings_find(&table->header, item->string);
        if (column == NOT_FOUND) {
            column = table->header.count;
            if (!within_limit(column + 1, MAX_JSON_KEYS, "keys", "save it as CSV or .npy", error))
                return false;
            strings_add(&table->header, "%s", item->string);
        }
        while (width <= column)
            values[width++] = NULL;
        values[column] = item;
    }
    for (size_t column = 0; column < width; column++) {
        add_value(table->cells, values[column]);
        *gaps += !values[column];
    }
    cells_end_record(table->cells, line, false);
    return within_limit(*gaps, MAX_JSON_GAPS, "keys left out of rows", "give every row the same keys", error) &&
           table_check_size(table->cells->count, table->header.count, error) &&
           within_limit(table->cells->count, MAX_LINES, "rows", "split it, or save numbers as .npy", error);
}

// Past white space, comment lines and Markdown's fences.
static const char *skip_notes(const char *at) {
    for (at += strspn(at, " \t\n"); *at == '#' || string_starts(at, "//") || string_starts(at, "```");
         at += strspn(at, " \t\n"))
        at += strcspn(at, "\n");
    return at;
}

// A header such as "[s],[m]" is not JSON.
bool table_is_json(const char *text) {
    const char *at = skip_notes(text);
    return *skip_notes(at + (*at == '[')) == '{';
}

bool table_read_json(Table *table, const char *text, Error *error) {
    const char *at = skip_notes(text), *counted_to = text;
    bool in_array = *at == '[';
    at += in_array;
    for (size_t line = 1, gaps = 0;;) {
        at = skip_notes(at + strspn(at, " \t\n,"));
        for (; counted_to < at; counted_to++)
            line += *counted_to == '\n';
        if (in_array ? *at == ']' && !*skip_notes(at + 1) : !*at)
            break;
        const char *end = object_end(at);
        cJSON *object = *at == '{' ? json_parse(at, (size_t)(end - at), error) : NULL;
        if (!object && (*at != '{' || json_within_limits(at, (size_t)(end - at), error)))
            return FAIL(error, "line %zu does not start a valid JSON object; give one for each row", line);
        bool ok = (object && add_row(table, object, line, &gaps, error)) || FAIL_WITHIN(error, "line %zu", line);
        cJSON_Delete(object);
        if (!ok)
            return false;
        at = end;
    }
    table->rows = table->cells->count;
    table->columns = table->header.count;
    return true;
}
