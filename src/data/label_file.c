#include "rnnscope/data/label_file.h"

#include "rnnscope/base/file.h"
#include "rnnscope/base/limits.h"
#include "rnnscope/base/memory.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define MARK "# rnnscope-labels:"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { FORMAT_VERSION = 1, WIDEST = 4096, LONGEST_LINE = 1000000 };

bool label_table_init(LabelTable *table, size_t total, size_t width, Error *error) {
    *table = (LabelTable){total, width, allocate_checked(size_product(total, width), sizeof(float), error)};
    for (size_t k = 0; table->values && k < total * width; k++)
        table->values[k] = NAN;
    return table->values != NULL;
}

void label_table_free(LabelTable *table) {
    free(table->values);
    *table = (LabelTable){0};
}

size_t label_table_count(const LabelTable *table) {
    size_t count = 0;
    for (size_t input = 0; input < table->total; input++)
        count += isnan(*label_table_row(table, input)) ? 0 : 1;
    return count;
}

bool is_label_file(const char *path) {
    Error ignored;
    Blob *blob = blob_open(path, &ignored);
    bool marked = blob && (blob_starts(blob, MARK, strlen(MARK)) ||
                           blob_starts(blob, BYTE_ORDER_MARK MARK, strlen(BYTE_ORDER_MARK MARK)));
    blob_release(blob);
    return marked;
}

static bool read_version(const Strings *cells, Error *error) {
    size_t version;
    if (!parse_size(string_trim(strchr(cells->items[0], ':') + 1), &version))
        return FAIL(error, "the version is not a number; begin the file with '" MARK " %d'", FORMAT_VERSION);
    return version == FORMAT_VERSION ||
           FAIL(error, "these labels have version %zu, and this rnnscope reads %d; use a newer one", version,
                FORMAT_VERSION);
}

static bool read_heading(const Strings *cells, size_t total, LabelTable *table, Error *error) {
    if (cells->count < 2 || cells->count > WIDEST + 1 || !string_equal(cells->items[0], "input"))
        return FAIL(error, "the heading is missing; put 'input,label' before the labels");
    return within_limit(size_product(total, cells->count - 1), MAX_DATA_VALUES, "values once every input has a place",
                        "give the labels that go with the data", error) &&
           label_table_init(table, total, cells->count - 1, error);
}

static bool read_row(const Strings *cells, LabelTable *table, Error *error) {
    size_t input;
    if (cells->count != table->width + 1)
        return FAIL(error, "has %s, and the heading has %zu; correct it", counted(cells->count, "cell").text,
                    table->width + 1);
    if (!parse_size(cells->items[0], &input) || input >= table->total)
        return FAIL(error, "there is no input '%.40s' among the data's %s; give the labels that go with it",
                    cells->items[0], with_commas(table->total).text);
    float *label = label_table_row(table, input);
    if (!isnan(*label))
        return FAIL(error, "input %zu is labelled twice; keep one line", input);
    for (size_t k = 0; k < table->width; k++) {
        double value;
        if (!parse_number(cells->items[k + 1], &value) || fabs(value) > FLT_MAX)
            return FAIL(error, "'%.40s' is not a value or the number of a class; correct it", cells->items[k + 1]);
        label[k] = (float)value;
    }
    return true;
}

static bool read_line(const char *line, bool is_first, size_t total, LabelTable *table, Error *error) {
    if (!is_first && (!*line || *line == '#'))
        return true;
    if (!within_limit(strlen(line), LONGEST_LINE, "bytes", "put one input on each line", error))
        return false;
    Strings cells = strings_split(line, ',');
    bool ok = is_first        ? read_version(&cells, error)
              : table->values ? read_row(&cells, table, error)
                              : read_heading(&cells, total, table, error);
    strings_free(&cells);
    return ok;
}

bool label_file_read(const char *path, size_t total, LabelTable *table, Error *error) {
    *table = (LabelTable){0};
    if (!is_label_file(path))
        return FAIL(error, "%s: does not begin with '" MARK " %d'; name another file", path, FORMAT_VERSION);
    char *text = file_read_text(path, MAX_LABEL_BYTES, error);
    if (!text)
        return false;
    bool ok = true;
    for (size_t number = 1, at = 0, length = strlen(text); ok && at < length; number++) {
        char *line = text + at;
        at += strcspn(line, "\n");
        text[at++] = '\0';
        ok = read_line(string_trim(line), number == 1, total, table, error) ||
             FAIL_WITHIN(error, "%s:%zu", path, number);
    }
    ok = ok && (table->values || FAIL(error, "%s: has no heading; add the line 'input,label'", path));
    if (!ok)
        label_table_free(table);
    free(text);
    return ok;
}

static void add_heading(Text *text, size_t width, const Strings *classes) {
    text_add(text, MARK " %d\n", FORMAT_VERSION);
    for (size_t k = 0; k < classes->count; k++) {
        if (string_equal(classes->items[k], phrase("%zu", k).text))
            continue;
        text_add(text, "# %zu is ", k);
        text_add_escaped(text, classes->items[k]);
        text_add(text, "\n");
    }
    text_add(text, "input");
    for (size_t k = 0; k < width; k++)
        text_add(text, ",label%s", width > 1 ? phrase("%zu", k).text : "");
    text_add(text, "\n");
}

// As it was typed, unless that is too few digits to read back the same.
static Phrase exact(float value) {
    Phrase brief = phrase("%.7g", value);
    return strtof(brief.text, NULL) == value ? brief : phrase("%.9g", value);
}

bool label_file_write(const char *path, const LabelTable *table, const Strings *classes, Error *error) {
    Text text = {0};
    add_heading(&text, table->width, classes);
    for (size_t input = 0; input < table->total; input++) {
        const float *label = label_table_row(table, input);
        if (isnan(*label))
            continue;
        text_add(&text, "%zu", input);
        for (size_t k = 0; k < table->width; k++)
            text_add(&text, ",%s", exact(label[k]).text);
        text_add(&text, "\n");
    }
    bool ok = file_write(path, text.bytes, text.length, error);
    text_free(&text);
    return ok;
}
