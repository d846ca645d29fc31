#include "data/labels.h"
#include "rnnscope/base/memory.h"

bool columns_find(const Table *table, const char *list, Columns *columns, Error *error) {
    *columns = (Columns){0};
    size_t column;
    if (table_find_column(table, list, &column, error)) { // a name may hold a comma
        APPEND(columns->items, columns->count, column);
        return true;
    }
    Strings names = names_split(list);
    bool ok = names.count > 0;
    for (size_t k = 0; ok && k < names.count; k++)
        if ((ok = table_find_column(table, names.items[k], &column, error)))
            APPEND(columns->items, columns->count, column);
    strings_free(&names);
    return ok;
}

size_t columns_position(const Columns *columns, size_t column) {
    for (size_t k = 0; k < columns->count; k++)
        if (columns->items[k] == column)
            return k;
    return NOT_FOUND;
}

bool column_is_index(const Table *table, size_t column) {
    static const char *const names[] = {"",   "#",    "Unnamed: 0", "index",    "idx",      "row",
                                        "id", "date", "time",       "datetime", "timestamp"};
    return column < table->header.count && string_among(table->header.items[column], names, COUNT_OF(names));
}
