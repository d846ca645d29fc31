// Reading a concept: a label for each input, or for each step.
#include "rnnscope/base/memory.h"
#include "rnnscope/formats/array_file.h"
#include "rnnscope/formats/table.h"
#include "rnnscope/methods/probe.h"

#include <math.h>

enum { MOST_NUMBERED_CLASSES = 20, MOST_NAMED_CLASSES = 1000 };

static bool make_room(const Dataset *data, size_t steps, size_t rows, size_t width, Concept *concept, Error *error) {
    if (rows != data->total || (width != 1 && width != steps))
        return FAIL(error, "it has %s of %s; a concept needs %s, one for each input of DATA, with 1 label or %zu",
                    counted(rows, "row").text, counted(width, "label").text, counted(data->total, "row").text, steps);
    concept->width = width;
    return (concept->labels = allocate_checked(data->count, width * sizeof(float), error));
}

static bool number_name(const char *name, Strings *names, float *label, Error *error) {
    if (cell_is_missing(name)) {
        *label = NAN;
        return true;
    }
    strings_add_once(names, "%s", name);
    *label = (float)strings_find(names, name);
    return names->count <= MOST_NAMED_CLASSES ||
           FAIL(error, "it has more than %d different names; group them into fewer", MOST_NAMED_CLASSES);
}

static bool from_array(const char *path, const Dataset *data, size_t steps, Concept *concept, Strings *names,
                       Error *error) {
    Array array;
    if (!array_open(path, "y", &array, error))
        return false;
    Strings cells = array.is_text ? array_strings(&array) : (Strings){0};
    size_t rows = array.rank ? array.shape[0] : 0, size = array.is_text ? cells.count : array_size(&array);
    bool ok = make_room(data, steps, rows, size / MAX(rows, 1), concept, error);
    for (size_t k = 0; ok && k < data->count * concept->width; k++) {
        size_t at = dataset_index(data, k / concept->width) * concept->width + k % concept->width;
        if (array.is_text)
            ok = number_name(cells.items[at], names, &concept->labels[k], error);
        else
            array_read(&array, at, 1, &concept->labels[k]);
    }
    strings_free(&cells);
    array_free(&array);
    return ok || FAIL_WITHIN(error, "%s", path);
}

static bool from_table(const char *path, const Dataset *data, size_t steps, Concept *concept, Strings *names,
                       Strings *assumptions, Error *error) {
    Table *table = table_open(path, error);
    if (!table)
        return false;
    strings_add_all(assumptions, &table->assumptions);
    // A column of names cannot be told from its header, except by counting.
    bool header_is_row = table->header.count && table->rows + 1 == data->total;
    size_t skipped = !table->header.count && table->rows == data->total + 1;
    bool numeric = table_is_numeric(table, 0) || table_is_numeric(table, table->columns - 1);
    header_is_row = header_is_row && !numeric;
    skipped = skipped && !numeric;
    bool ok = make_room(data, steps, table->rows + header_is_row - skipped, table->columns, concept, error) ||
              FAIL_WITHIN(error, "%s", path);
    for (size_t k = 0; ok && k < data->count * concept->width; k++) {
        size_t row = dataset_index(data, k / concept->width) + skipped, column = k % concept->width;
        const char *cell =
            header_is_row && !row ? table->header.items[column] : table_cell(table, row - header_is_row, column);
        double value = NAN;
        if (numeric) {
            ok = cell_is_missing(cell) || table_number(table, row, column, &value, error);
            concept->labels[k] = (float)value;
        } else {
            ok = number_name(cell, names, &concept->labels[k], error) || FAIL_WITHIN(error, "%s", path);
        }
    }
    table_free(table);
    return ok;
}

// A few whole numbers become classes from 0.
static void number_classes(Concept *concept, size_t count) {
    float seen[MOST_NUMBERED_CLASSES + 1], *places = NEW(float, count);
    size_t classes = 0;
    for (size_t k = 0; k < count; k++)
        if (concept->labels[k] == IGNORED_LABEL || !isfinite(concept->labels[k]))
    concept->labels[k] = NAN;
    for (size_t k = 0; k < count && classes <= MOST_NUMBERED_CLASSES; k++) {
        size_t class = 0;
        while (class < classes && seen[class] != concept->labels[k])
            class ++;
        places[k] = isnan(concept->labels[k]) ? NAN : (float)class;
        if (class == classes && !isnan(places[k]))
        seen[classes++] = concept->labels[k];
    }
    if (classes > MOST_NUMBERED_CLASSES || (classes > 1 && !are_whole(seen, classes))) {
        free(places);
        return;
    }
    free(concept->labels);
    *concept = (Concept){places, concept->width, MAX(classes, 1)};
}

size_t concept_steps(const Model *model, size_t rnn, size_t data_steps) {
    Shape shapes[MAX_LAYERS + 1];
    size_t value = rnn_source(model, rnn);
    return value_axis(model, value) != 0 && model_shapes(model, data_steps, shapes, &(Error){0}) ? shapes[value].steps
                                                                                                 : data_steps;
}

bool concept_read(const char *path, const Dataset *data, size_t steps, Concept *concept, Strings *assumptions,
                  Error *error) {
    Strings names = {0};
    *concept = (Concept){0};
    bool ok = is_array_file(path) ? from_array(path, data, steps, concept, &names, error)
                                  : from_table(path, data, steps, concept, &names, assumptions, error);
    char *list = strings_join(&names, ", ");
    if (names.count)
        strings_add(assumptions, "the concept has %s: %.200s", counted(names.count, "class").text, list);
    free(list);
    concept->classes = names.count;
    if (ok && !names.count)
        number_classes(concept, data->count * concept->width);
    strings_free(&names);
    return ok && (concept->classes != 1 ||
                  FAIL(error, "%s: a concept needs at least two different labels among the inputs in use", path));
}
