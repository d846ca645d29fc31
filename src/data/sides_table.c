// Side inputs from the columns of a table, as --side names them.
#include "data/parts.h"
#include "data/text/corpus_parts.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

// The COLUMN,... of NAME=COLUMN,..., if that is the name.
static const char *columns_for(const char *given, const char *name) {
    return string_starts(given, name) && given[strlen(name)] == '=' ? given + strlen(name) + 1 : NULL;
}

static bool check_named(const char *given, const Model *model, Error *error) {
    if (!strchr(given, '='))
        return FAIL_USAGE(error, "--side is NAME=COLUMN,..., not '%s'", given);
    if (model->input_count == 1)
        return FAIL_USAGE(error, "the model has one input, so leave out --side");
    if (columns_for(given, model->inputs[model->main_input].name))
        return FAIL_USAGE(error, "%s is the main input; name its columns with --input, or choose another --main-input",
                          model->inputs[model->main_input].name);
    Strings names = {0};
    bool known = false;
    for (size_t input = 0; input < model->input_count; input++) {
        known |= columns_for(given, model->inputs[input].name) != NULL;
        if (input != model->main_input)
            strings_add(&names, "%s", model->inputs[input].name);
    }
    char *list = strings_join(&names, ", ");
    if (!known)
        FAIL_USAGE(error, "the model has no input '%.*s'; --side takes %s", (int)strcspn(given, "="), given, list);
    free(list);
    strings_free(&names);
    return known;
}

bool sides_check_names(const DataOptions *options, const Model *model, Error *error) {
    for (size_t k = 0; options->sides && k < options->sides->count; k++)
        if (!check_named(options->sides->items[k], model, error))
            return false;
    return true;
}

bool sides_find_columns(Dataset *data, const Table *table, const DataOptions *options, Error *error) {
    for (size_t s = 0; data->sides && options->sides && s < data->sides->count; s++) {
        SideInput *side = &data->sides->items[s];
        for (size_t k = 0; k < options->sides->count; k++) {
            const char *list = columns_for(options->sides->items[k], side->name);
            if (!list)
                continue;
            free(side->columns.items);
            if (!columns_find(table, list, &side->columns, error))
                return false;
        }
    }
    return true;
}

bool sides_read_column(const Sides *sides, size_t column) {
    for (size_t k = 0; sides && k < sides->count; k++)
        if (columns_position(&sides->items[k].columns, column) != NOT_FOUND)
            return true;
    return false;
}

static float *allocate_rows(SideInput *side, size_t rows, size_t width, Error *error) {
    float *values = allocate_checked(size_product(rows, width), sizeof(float), error);
    if (values)
        side->values = array_adopt(TYPE_F32, values, 2, (size_t[]){rows, width});
    return values;
}

// A gap is NaN for now, and an error only if an input reads it.
static bool read_numbers(SideInput *side, const Table *table, Error *error) {
    float *values = allocate_rows(side, table->rows, side->columns.count, error);
    for (size_t row = 0; values && row < table->rows; row++) {
        for (size_t k = 0; k < side->columns.count; k++) {
            double value = NAN;
            size_t column = side->columns.items[k];
            if (!cell_is_missing(table_cell(table, row, column)) && !table_number(table, row, column, &value, error))
                return false;
            *values++ = (float)value;
        }
    }
    return values != NULL;
}

static size_t longest_cell(const Tokenizer *tokenizer, const Table *table, size_t column) {
    size_t longest = 1;
    for (size_t row = 0; row < table->rows; row++) {
        Strings tokens = tokenizer_split(tokenizer, table_text(table, row, column));
        longest = MAX(longest, tokens.count);
        strings_free(&tokens);
    }
    return longest;
}

// As the second text of a pair is: with the vocabulary and the padding of the first.
static bool read_text(Dataset *data, SideInput *side, const Table *table, const DataOptions *options, Error *error) {
    Corpus corpus = *data->corpus;
    size_t column = side->columns.items[0];
    if (side->vocabulary != model_vocabulary(options->model))
        return FAIL(error, "%s: %s has %s and the main input %zu, so --vocab is not its own; save its ids in an .npz",
                    data->path, side->name, counted(side->vocabulary, "id").text, model_vocabulary(options->model));
    size_t length = options->length ? options->length : longest_cell(corpus.tokenizer, table, column);
    if (!side_set_steps(data, side, length, options, error))
        return false;
    corpus.padding.length = side->shape.steps;
    float *ids = allocate_rows(side, table->rows, side->shape.steps, error);
    for (size_t row = 0; ids && row < table->rows; row++) {
        Tokens tokens = tokenizer_encode(corpus.tokenizer, table_text(table, row, column), corpus.padding);
        corpus_write_ids(&corpus, &tokens, ids + row * side->shape.steps);
        tokens_free(&tokens);
    }
    strings_add(&data->assumptions, "the text of %s has the main input's vocabulary, and is padded or cut to %s",
                side->name, counted(side->shape.steps, "token").text);
    return ids != NULL;
}

static bool read_side(Dataset *data, SideInput *side, const Table *table, size_t window, const DataOptions *options,
                      Error *error) {
    size_t count = side->columns.count;
    if (data->corpus && side->vocabulary && side->shape.is_sequence && count == 1 &&
        !table_is_numeric(table, side->columns.items[0]))
        return read_text(data, side, table, options, error);
    if (!side_set_steps(data, side, window ? window : count / side->shape.width, options, error))
        return false;
    if (window && side->shape.steps != 1 && side->shape.steps != window)
        return FAIL(error, "%s: %s has %s and a window %zu, so a series cannot feed it; save both in an .npz",
                    data->path, side->name, counted(side->shape.steps, "step").text, window);
    size_t wanted = window ? side->shape.width : side_size(side);
    return count == wanted ? read_numbers(side, table, error)
                           : FAIL_USAGE(error, "--side names %s for %s, and it reads %zu",
                                        counted(count, "column").text, side->name, wanted);
}

bool sides_read_table(Dataset *data, const Table *table, size_t window, const DataOptions *options, Error *error) {
    for (size_t k = 0; data->sides && k < data->sides->count; k++)
        if (data->sides->items[k].columns.count &&
            !read_side(data, &data->sides->items[k], table, window, options, error))
            return false;
    return true;
}
