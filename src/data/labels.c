// Labels as floats: numbers as they are, and names as their place among the classes.
#include "data/labels.h"

#include "data/parts.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/label_file.h"
#include "rnnscope/data/series.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { MOST_CLASSES = 10000 };

static bool fail_at(const LabelSource *source, size_t row, size_t part, Error *error) {
    if (source->table)
        return table_fail_at(source->table, row, source->columns.items[part], error);
    return FAIL_WITHIN(error, "%s: label %zu", source->path, row);
}

static bool is_ignored(const Dataset *data, const char *name) {
    return data->label_width > 1 && string_equal(name, "-100");
}

static bool list_classes(const LabelSource *source, Dataset *data, const Strings *classes, Error *error) {
    Strings *names = &data->label_names;
    if (classes) {
        strings_add_all(names, classes);
        return true;
    }
    for (size_t k = 0; k < source->names.count; k++) {
        const char *name = source->names.items[k];
        if (*name && !is_ignored(data, name))
            strings_add_once(names, "%s", name);
        if (names->count > MOST_CLASSES)
            return FAIL(error, "%s: the labels are over %s different names; check --labels", source->path,
                        with_commas(MOST_CLASSES).text);
    }
    strings_sort(names);
    char *list = strings_join(names, ", ");
    strings_add(&data->assumptions, "the classes are in sorted order: %.200s (--classes changes it)", list);
    free(list);
    return true;
}

// The class of that name, or else the only one that differs from it in case alone.
static size_t find_class(const Strings *classes, const char *name) {
    size_t index = strings_find(classes, name), matches = 0;
    if (index != NOT_FOUND)
        return index;
    char *wanted = string_folded(name);
    for (size_t k = 0; k < classes->count; k++) {
        char *here = string_folded(classes->items[k]);
        if (string_equal(here, wanted) && !matches++)
            index = k;
        free(here);
    }
    free(wanted);
    return matches == 1 ? index : NOT_FOUND;
}

static bool read_name(const Dataset *data, const char *name, float *label, Error *error) {
    size_t index = find_class(&data->label_names, name);
    *label = index == NOT_FOUND ? IGNORED_LABEL : (float)index;
    if (!*name)
        return FAIL(error, "is empty; %s",
                    series_horizon(data) ? GAP_ADVICE : "fill it in, or leave it out with --range");
    return index != NOT_FOUND || is_ignored(data, name) ||
           FAIL(error, "'%.40s' is not one of --classes; correct it, or list it there", name);
}

float label_or_nan(const LabelSource *source, const Dataset *data, size_t row, size_t part) {
    double value;
    float label;
    Error ignored;
    if (source->table)
        return table_number(source->table, row, source->columns.items[part], &value, &ignored) ? (float)value : NAN;
    size_t at = source->within_data ? row * data->features + source->columns.items[part] : row * source->width + part;
    array_read(&source->array, at, 1, &label);
    return label;
}

bool labels_have_gap(const LabelSource *source, const Dataset *data, size_t row) {
    for (size_t part = 0; part < source->width; part++)
        if (source->names.count ? !*source->names.items[row * source->width + part]
            : source->table     ? cell_is_missing(table_cell(source->table, row, source->columns.items[part]))
                                : isnan(label_or_nan(source, data, row, part)))
            return true;
    return false;
}

static bool read_label(const LabelSource *source, const Dataset *data, size_t row, size_t part, float *label,
                       Error *error) {
    if (source->names.count)
        return read_name(data, source->names.items[row * source->width + part], label, error) ||
               fail_at(source, row, part, error);
    if (source->table) {
        double value = 0;
        bool ok = (series_horizon(data) ? series_number : table_number)(source->table, row, source->columns.items[part],
                                                                        &value, error);
        *label = ok ? (float)value : 0;
        return ok;
    }
    *label = label_or_nan(source, data, row, part);
    if (isnan(*label) && series_horizon(data))
        return FAIL(error, "%s: the label of row %zu is NaN; " GAP_ADVICE, source->path, row);
    return isfinite(*label) || FAIL(error, "%s: the label of %s %zu is %g; correct it, or leave it out with --range",
                                    source->path, source->within_data ? "row" : "input", row, *label);
}

// A table's True and False are read as 1 and 0.
static bool class_number(const char *name, double *number) {
    *number = strcasecmp(name, "true") == 0;
    return *number == 1 || strcasecmp(name, "false") == 0 || parse_number(name, number);
}

// Classes named -1,1 or 1,2,3 say which label stands for which output, if they cover every label.
static void renumber(Dataset *data, const Strings *classes) {
    size_t count = data->count * data->label_width;
    float *places = NEW(float, count);
    double *numbers = NEW(double, classes->count);
    bool covered = true, moved = false;
    for (size_t c = 0; covered && c < classes->count; c++)
        covered = class_number(classes->items[c], &numbers[c]);
    for (size_t k = 0; covered && k < count; k++) {
        size_t c = 0;
        while (c < classes->count && (float)numbers[c] != data->labels[k])
            c++;
        covered = c < classes->count || label_is_ignored(data, k);
        places[k] = c < classes->count ? (float)c : IGNORED_LABEL;
        moved |= places[k] != data->labels[k];
    }
    if (covered && moved) {
        memcpy(data->labels, places, count * sizeof(float));
        strings_add(&data->assumptions, "the labels are names from --classes, so %s is output 0", classes->items[0]);
    }
    free(numbers);
    free(places);
}

static bool may_be_one_hot(const Dataset *data) {
    for (size_t k = 0; k < data->count * data->label_width; k++)
        if (data->labels[k] != 0 && data->labels[k] != 1 && !label_is_ignored(data, k))
            return false;
    return true;
}

bool labels_read(const LabelSource *source, Dataset *data, size_t shift, size_t span, const Strings *classes,
                 Error *error) {
    size_t steps = MAX(source->steps, 1);
    data->label_width = span * steps * source->width;
    size_t count = size_product(data->count, data->label_width);
    if (!within_limit(count, MAX_DATA_VALUES, "values in its labels", "choose fewer inputs with --range", error))
        return FAIL_WITHIN(error, "%s", source->path);
    float *label = data->labels = allocate_checked(count, sizeof(float), error);
    if (!label || (source->names.count && !list_classes(source, data, classes, error)))
        return false;
    for (size_t index = data->first; index < data->first + data->count; index++) {
        for (size_t k = 0; k < data->label_width; k++) {
            size_t later = k / source->width / steps;
            size_t row = shift ? series_file_row(data->series, series_start(data->series, index) + shift + later)
                               : index + later;
            if (!read_label(source, data, row * steps + k / source->width % steps, k % source->width, label++, error))
                return false;
        }
    }
    if (classes && !source->names.count && (source->width == 1 || !may_be_one_hot(data)))
        renumber(data, classes);
    return true;
}

// Data of which no input is labelled has no labels at all.
static bool read_sparse(const char *path, Dataset *data, Error *error) {
    LabelTable table;
    if (!label_file_read(path, data->total, &table, error))
        return false;
    size_t count = label_table_count(&(LabelTable){data->count, table.width, label_table_row(&table, data->first)});
    if (count) {
        data->label_width = table.width;
        data->labels = duplicate(label_table_row(&table, data->first), data->count * table.width, sizeof(float));
    }
    if (count < data->count)
        strings_add(&data->assumptions, "%s labels %s of the %s, and scores count only those", path_name(path),
                    with_commas(count).text, counted(data->count, "input").text);
    label_table_free(&table);
    return true;
}

// Assumptions are not shown after an error, and a line that was left out may be why the count is off.
static const char *first_omission(const LabelSource *source) {
    for (size_t k = 0; source->own_table && k < source->own_table->assumptions.count; k++) {
        const char *omission = strstr(source->own_table->assumptions.items[k], "left out ");
        if (omission)
            return omission;
    }
    return NULL;
}

bool labels_read_each(const LabelSource *source, Dataset *data, const Strings *classes, Error *error) {
    if (source->is_sparse)
        return read_sparse(source->path, data, error);
    if (!source->rows)
        return true;
    const char *omission = first_omission(source);
    if (source->rows != data->total)
        return FAIL(error, "%s: has labels of shape %s%s%s, and %s has %s; give the labels that go with it",
                    source->path,
                    source->width > 1 ? phrase("[%zu, %zu]", source->rows, source->width).text
                                      : phrase("[%zu]", source->rows).text,
                    omission ? " after rnnscope " : "", omission ? omission : "", path_name(data->path),
                    counted(data->total, "input").text);
    return labels_read(source, data, 0, 1, classes, error);
}

bool dataset_load_table_labels(Dataset *data, const Table *table, const DataOptions *options, Error *error) {
    LabelSource source;
    bool ok =
        labels_open(&source, data, table, options, error) && labels_read_each(&source, data, options->classes, error);
    labels_close(&source);
    return ok;
}
