#include "data/text/source.h"

#include "data/parts.h"
#include "data/text/corpus_parts.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/formats/input.h"
#include "rnnscope/formats/text_file.h"

#include <string.h>

enum { ROWS_SAMPLED = 1000, TIMES_LONGER = 2 };

bool is_blank(const char *text) {
    return !text[strspn(text, " \t\r\n")];
}

Strings split_lines(const char *content) {
    Strings lines = {0};
    const char *end = content + strlen(content);
    while (end > content && end[-1] == '\n')
        end--;
    for (size_t length; content < end; content += length + 1) {
        length = strcspn(content, "\n");
        APPEND(lines.items, lines.count, memcpy(NEW(char, length + 1), content, length));
    }
    return lines;
}

static bool label_texts(Dataset *data, const DataOptions *options, const Table *table, size_t total, Error *error) {
    data->total = total;
    if (!total)
        return FAIL(error, "%s: holds no text; put one input on each line", data->path);
    if (!dataset_select_range(data, options->range, error))
        return FAIL_WITHIN(error, "%s", data->path);
    return !options->labels || dataset_load_table_labels(data, table, options, error);
}

// The bytes in a column's first rows, or 0 if they are mostly numbers.
static size_t text_in_column(const Table *table, size_t column) {
    size_t bytes = 0;
    for (size_t row = 0; row < MIN(table->rows, rows_to_sample(ROWS_SAMPLED, table->columns)); row++)
        bytes += strlen(table_cell(table, row, column));
    return table_is_numeric(table, column) ? 0 : bytes;
}

// Names and labels are text too, but much shorter than the inputs.
static bool guess_text_column(Dataset *data, const Table *table, const char *labels, size_t *column, Error *error) {
    size_t label_column = NOT_FOUND, most = 0, second = 0, rival = 0;
    Error ignored;
    if (labels && !table_find_column(table, labels, &label_column, &ignored))
        label_column = NOT_FOUND;
    *column = 0;
    for (size_t each = 0; each < table->columns; each++) {
        size_t bytes = each == label_column || sides_read_column(data->sides, each) ? 0 : text_in_column(table, each);
        if (bytes > most) {
            second = most, rival = *column;
            most = bytes, *column = each;
        } else if (bytes > second) {
            second = bytes, rival = each;
        }
    }
    if (!most)
        return FAIL(error, "%s: has no column of text; name one with --input, or save rows of ids as .npy", data->path);
    if (most < TIMES_LONGER * second)
        return FAIL_USAGE(error, "%s: columns %s and %s both hold text; choose one with --input", data->path,
                          table_column_name(table, *column).text, table_column_name(table, rival).text);
    if (table->columns > 1)
        strings_add(&data->assumptions, "the text is in column %s (--input changes it)",
                    table_column_name(table, *column).text);
    return true;
}

// A space ends a molecule, so one in front is no part of it.
static const char *text_at(const Dataset *data, const DataOptions *options, const Table *table, size_t row,
                           size_t column) {
    const Tokenizer *tokenizer = data->corpus->tokenizer;
    bool smiles = tokenizer ? tokenizer_splitting(tokenizer) == SPLIT_SMILES : string_equal(options->tokens, "smiles");
    return (smiles ? table_cell : table_text)(table, row, column);
}

static bool read_column(Dataset *data, const DataOptions *options, const Table *table, Error *error) {
    Strings *texts = &data->corpus->texts;
    size_t column = 0;
    if (options->input && !table_find_column(table, options->input, &column, error))
        return strchr(options->input, ',') &&
               FAIL_USAGE(error, "%s: text comes from one column; give --input only that", data->path);
    if (!sides_find_columns(data, table, options, error) || !sides_read_table(data, table, 0, options, error))
        return false;
    if (!options->input && !guess_text_column(data, table, options->labels, &column, error))
        return false;

    strings_add_all(&data->assumptions, &table->assumptions);
    for (size_t row = 0; row < table->rows; row++)
        APPEND(texts->items, texts->count, string_copy(text_at(data, options, table, row, column)));
    return label_texts(data, options, table, texts->count, error);
}

// Blank lines are not inputs, unless only that makes the labels fit.
static bool read_lines(Dataset *data, const DataOptions *options, const Strings *lines, Error *error) {
    Strings *texts = &data->corpus->texts;
    size_t first_blank = 0;
    for (size_t k = 0; k < lines->count; k++) {
        if (!is_blank(lines->items[k]))
            APPEND(texts->items, texts->count, string_copy(lines->items[k]));
        else if (!first_blank)
            first_blank = k + 1;
    }
    Phrase blanks = counted(lines->count - texts->count, "blank line");
    bool ok = label_texts(data, options, NULL, texts->count, error);
    if (ok && first_blank)
        strings_add(&data->assumptions, "%s left out, the first at line %zu; the inputs are numbered without them",
                    blanks.text, first_blank);
    Error ignored;
    if (ok || !first_blank || !options->labels || data->labels ||
        !label_texts(data, options, NULL, lines->count, &ignored))
        return ok;
    strings_add(&data->assumptions, "%s kept as empty text, since there is a label for every line", blanks.text);
    strings_free(texts);
    strings_add_all(texts, lines);
    return true;
}

static bool labels_are_column(const DataOptions *options) {
    const char *labels = options->labels;
    return labels && !file_exists(labels) && !strchr(labels, '/') && !*path_extension(labels);
}

// The options may name columns of the table that the suite was made from.
static bool read_suite(Dataset *data, const DataOptions *options, const Table *table, Error *error) {
    Strings *texts = &data->corpus->texts;
    DataOptions plain = *options;
    size_t column;
    Error ignored;
    if (labels_are_column(options) && !table_find_column(table, options->labels, &column, &ignored)) {
        strings_add(&data->assumptions, "%s has no column '%s', so its texts have no labels", path_name(data->path),
                    options->labels);
        plain.labels = NULL;
    }
    for (size_t row = 0; row < table->rows; row++)
        APPEND(texts->items, texts->count, string_from_csv(table_text(table, row, SUITE_TEXT_COLUMN)));
    return label_texts(data, &plain, table, texts->count, error) && suite_attach_table(data, table, error);
}

// Standard input has no name to go by, so it needs a header with a cell below each name in nearly every row.
// Sentences have a space after a comma.
static bool is_piped_table(const char *path) {
    Error ignored;
    Table *table = string_equal(path, STANDARD_INPUT) ? table_peek(path, &ignored) : NULL;
    size_t full = 0;
    for (size_t row = 0; table && row < table->rows; row++)
        full += *table_cell(table, row, table->columns - 1) != '\0';
    bool is = table && table->header.count > 1 && !table_is_spaced(table) && 10 * full >= 9 * table->rows;
    table_free(table);
    return is;
}

static bool has_table_extension(const char *path) {
    static const char *const extensions[] = {".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".json"};
    char *name =
        string_format("%.*s", (int)(strlen(path) - (path_has_extension(path, ".gz") ? strlen(".gz") : 0)), path);
    bool has = string_among(path_extension(name), extensions, COUNT_OF(extensions));
    free(name);
    return has;
}

// Commas prove nothing, since sentences have them.
static bool lines_are_rows(const char *path) {
    Error ignored;
    char *start = text_file_peek(path, &ignored), *rest;
    bool rows = false;
    for (const char *line = start ? strtok_r(start, "\n", &rest) : NULL; line; line = strtok_r(NULL, "\n", &rest)) {
        const char *tab = strchr(line + strspn(line, " \t"), '\t');
        if (!is_blank(line) && !(rows = string_starts(line, "{\"") || (tab && !is_blank(tab))))
            break;
    }
    free(start);
    return rows;
}

static bool has_named_column(const char *path, const DataOptions *options) {
    size_t column;
    Error ignored;
    Table *table = options->input || labels_are_column(options) ? table_peek(path, &ignored) : NULL;
    bool has = table && ((options->input && table_find_column(table, options->input, &column, &ignored)) ||
                         (options->labels && table_find_column(table, options->labels, &column, &ignored)));
    table_free(table);
    return has;
}

// A setup file names the columns of its own table, and may be given plain lines in its place.
static bool read_plain_file(Dataset *data, const DataOptions *options, Error *error) {
    char *content = text_file_read(data->path, &data->assumptions, error);
    if (!content)
        return false;
    Strings lines = split_lines(content);
    free(content);
    DataOptions plain = *options;
    if (labels_are_column(options))
        plain.labels = NULL;
    if (options->input || plain.labels != options->labels)
        strings_add(&data->assumptions, "%s has no column '%s', so each line is one text%s", path_name(data->path),
                    options->input ? options->input : options->labels, plain.labels ? "" : ", with no label");
    else if (string_equal(data->path, STANDARD_INPUT))
        strings_add(&data->assumptions, "each line of %s is one text (--input names a column)", data->path);
    bool ok = read_lines(data, &plain, &lines, error);
    strings_free(&lines);
    return ok;
}

bool read_texts(Dataset *data, const DataOptions *options, Error *error) {
    if (options->texts) {
        strings_add_all(&data->corpus->texts, options->texts);
        return label_texts(data, options, NULL, options->texts->count, error);
    }
    if (!has_table_extension(data->path) && !is_piped_table(data->path) && !lines_are_rows(data->path) &&
        !has_named_column(data->path, options))
        return read_plain_file(data, options, error);
    Table *table = table_open(data->path, error);
    bool ok = table && (is_suite_table(table) ? read_suite : read_column)(data, options, table, error);
    table_free(table);
    return ok;
}

bool read_running_text(Dataset *data, const DataOptions *options, Error *error) {
    Strings *texts = &data->corpus->texts;
    DataOptions whole = *options;
    whole.range = WHOLE_RANGE;
    char *content = !has_table_extension(data->path)  ? text_file_read(data->path, &data->assumptions, error)
                    : read_texts(data, &whole, error) ? strings_join(texts, "\n")
                                                      : NULL;
    strings_free(texts);
    if (content)
        APPEND(texts->items, texts->count, content);
    return content != NULL;
}

bool is_text_suite(const char *path) {
    Table *table = has_table_extension(path) ? table_peek(path, &(Error){0}) : NULL;
    bool is = table && is_suite_table(table);
    table_free(table);
    return is;
}
