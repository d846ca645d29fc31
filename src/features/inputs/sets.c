#include "app/session/filter.h"
#include "features/inputs/inputs.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

Session *filter_session(Session *whole, InputTable *table, const char *text, const Dataset *without, Workers workers,
                        Error *error) {
    Filter *filter = filter_read(text, table, error);
    size_t count = 0, kept = 0, *positions = filter ? filter_select(filter, table, workers, &count, error) : NULL;
    filter_free(filter);
    if (!positions)
        return NULL;
    for (size_t k = 0; k < count; k++)
        if (!without || dataset_position(without, dataset_index(whole->data, positions[k])) == NOT_FOUND)
            positions[kept++] = positions[k];
    Session *subset = kept ? session_subset(whole, positions, kept) : NULL;
    if (!kept)
        FAIL(error, "every input that '%s' keeps is in the first set already; choose others", text);
    free(positions);
    return subset;
}

bool parse_sort(const InputTable *table, const char *text, InputColumn *column, bool *descending, Error *error) {
    Strings words = split_words(text);
    size_t way = words.count == 2 ? choice_index("up|down", words.items[1]) : NOT_FOUND;
    bool ok = words.count == 1 || way != NOT_FOUND ||
              FAIL_USAGE(error, "'%s' is no order; name a column, and then up or down if you like", text);
    if (ok && (*column = column_named(words.items[0])) == COLUMNS)
        ok = fail_among(error, "column", words.items[0], column_names(table), NULL);
    strings_free(&words);
    if (!ok)
        return false;
    *descending = way == NOT_FOUND ? *column >= COLUMN_LOSS : way == 1;
    return column_check(table, *column, error);
}

uint32_t *sort_inputs(InputTable *table, const Dataset *set, InputColumn column, bool descending, Workers workers,
                      Error *error) {
    if (column_needs_model(table, column) && !input_table_fill(table, workers, error))
        return NULL;
    progress_begin(workers.progress, "sorting", 1);
    double *keys = NEW(double, set->count);
    size_t *order = NEW(size_t, set->count);
    uint32_t *narrow = NEW(uint32_t, set->count);
    for (size_t k = 0; k < set->count; k++)
        keys[k] = (descending ? 1 : -1) * input_value(table, column, whole_position(set, k));
    order_descending(keys, set->count, order);
    for (size_t k = 0; k < set->count; k++)
        narrow[k] = (uint32_t)order[k];
    free(keys);
    free(order);
    return narrow;
}
