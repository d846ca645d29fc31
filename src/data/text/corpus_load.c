// From texts to rows of ids that fit the model, with counts of what was lost on the way.
#include "data/parts.h"
#include "data/text/corpus_parts.h"
#include "data/text/source.h"
#include "data/text/vocabulary.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/formats/array_file.h"
#include "rnnscope/formats/text_file.h"

#include <string.h>

// Rows of ids, perhaps with names for labels.
static bool is_table_of_numbers(const DataOptions *options) {
    Error error, ignored;
    Table *table = table_peek(options->path, &error);
    if (!table) { // a file that is too large or no text at all is then refused as such
        char *text = error.past_limit ? NULL : text_file_peek(options->path, &ignored);
        bool is_text = text != NULL;
        free(text);
        return !is_text;
    }
    size_t numeric = 0, column;
    for (column = 0; column < table->columns; column++)
        numeric += table_is_numeric(table, column);
    bool numbers = options->input && table_find_column(table, options->input, &column, &ignored)
                       ? table_is_numeric(table, column)
                       : numeric == table->columns || numeric > 2 * (table->columns - numeric);
    table_free(table);
    return numbers;
}

static bool is_language(const DataOptions *options) {
    return string_equal(options->task, "language");
}

bool corpus_is_text(const DataOptions *options, const Model *model) {
    if (options->texts || is_array_file(options->path))
        return options->texts != NULL;
    if (options->vocabulary || options->tokenizer || options->tokens || is_language(options))
        return true;
    return (options->vocabulary_size || (model && model_vocabulary(model))) && !is_table_of_numbers(options);
}

static bool parse_side(const char *side, const char *option, bool *after, Error *error) {
    *after = string_equal(side, "post");
    return !side || *after || string_equal(side, "pre") ||
           FAIL_USAGE(error, "--%s is pre or post, not '%s'", option, side);
}

static bool begin_corpus(Dataset *data, const DataOptions *options, Error *error) {
    Corpus *corpus = data->corpus = NEW(Corpus, 1);
    if (!parse_side(options->pad, "pad", &corpus->padding.pad_after, error) ||
        !parse_side(options->truncate, "truncate", &corpus->padding.cut_after, error))
        return false;
    if (!options->vocabulary) {
        corpus->tokenizer = tokenizer_retain(options->tokenizer);
        return true;
    }
    corpus->tokenizer = tokenizer_open(options->vocabulary, options->tokens, &data->assumptions, error);
    return corpus->tokenizer != NULL;
}

static bool check_options(const DataOptions *options, const Model *model, Error *error) {
    if (options->scale || options->offset || options->kind || options->normalise || options->scaler ||
        options->horizon || options->time || (options->window && !is_language(options)))
        return FAIL_USAGE(error, "is read as text, so leave out the options for numbers: --scale, --offset, --kind, "
                                 "--normalise, --scaler, --horizon, --time and, without --task language, --window");
    if (is_language(options) && (options->group || options->labels))
        return FAIL_USAGE(error, "is one running text, and its own tokens are the targets; leave out --%s",
                          options->group ? "group" : "labels");
    if (options->vocabulary || options->tokenizer || options->vocabulary_size)
        return true;
    if (model && !model_vocabulary(model))
        return FAIL_USAGE(error, "is text, and the model reads %s a step; if they are one-hot tokens, add --vocab FILE",
                          counted(model->features, "number").text);
    return FAIL_USAGE(error, "is text, and the model reads token ids; add --vocab FILE with the vocabulary that it was "
                             "trained with (a token a line, a JSON map or a Keras tokenizer's JSON), or give the ids "
                             "as .npy");
}

static void name_features(Dataset *data) {
    for (size_t id = data->feature_names.count; id < data->features; id++) {
        const char *token = corpus_token_name(data, id);
        strings_add(&data->feature_names, "%s", token ? token : phrase("id %zu", id).text);
    }
}

static bool choose_encoding(Dataset *data, const DataOptions *options, const Model *model, Error *error) {
    Corpus *corpus = data->corpus;
    size_t size = tokenizer_size(corpus->tokenizer);
    corpus->one_hot = model && !model_vocabulary(model);
    corpus->id_limit = model && !corpus->one_hot ? model_vocabulary(model) : size;
    data->features = corpus->one_hot ? model->features : 1;
    data->scale = numbers_for_each(NULL, 1, data->features, "--scale", "feature", error);
    data->offset = NEW(float, data->features);
    if (tokenizer_pad_id(corpus->tokenizer) >= corpus->id_limit)
        return FAIL(error, "the vocabulary pads with id %zu, and the model's embedding ends at %zu; check --vocab",
                    tokenizer_pad_id(corpus->tokenizer), corpus->id_limit - 1);
    if (size == corpus->id_limit + 1 && options->vocabulary && !path_has_extension(options->vocabulary, ".json"))
        strings_add(&data->assumptions,
                    "%s has one id more than the embedding; if its first line is a heading, take it out",
                    path_name(options->vocabulary));
    if (!corpus->one_hot)
        return true;
    if (data->features != size)
        return FAIL(error,
                    "the model has no embedding and reads %s a step, and the vocabulary has %s; for one-hot rows "
                    "the two must be equal, so check --vocab",
                    counted(data->features, "feature").text, counted(size, "id").text);
    name_features(data);
    strings_add(&data->assumptions, "the model has no embedding, so each token is a one-hot row%s",
                tokenizer_reserves_pad(corpus->tokenizer) || is_language(options) ? ""
                                                                                  : ", and padding a row of zeros");
    return true;
}

static size_t longest_text(const Corpus *corpus, size_t *index) {
    size_t longest = 1;
    for (size_t k = 0; k < corpus->texts.count; k++) {
        if (strlen(corpus->texts.items[k]) <= longest)
            continue; // no text has more tokens than bytes
        Tokens tokens = tokenizer_encode(corpus->tokenizer, corpus->texts.items[k], (PadOptions){0});
        size_t length = 0;
        for (size_t t = 0; t < tokens.count; t++)
            length += tokens.items[t].status != TOKEN_DROPPED;
        *index = length > longest ? k : *index;
        longest = MAX(longest, length);
        tokens_free(&tokens);
    }
    return longest;
}

static bool check_length(const Dataset *data, const Model *model, Error *error) {
    return within_limit(data->steps, MAX_STEPS, "steps", "give a smaller --length", error) &&
           (!model || model_check_length(model, data->steps, error) ||
            FAIL_WITHIN(error, "at length %zu", data->steps)) &&
           within_limit(size_product(data->total, data->steps), MAX_DATA_VALUES, "ids once padded",
                        "give a smaller --length, or split the file", error);
}

static bool choose_length(Dataset *data, const DataOptions *options, const Model *model, Error *error) {
    size_t stated = options->length ? options->length : model ? model->steps : 0, longest = 0;
    data->steps = data->corpus->padding.length = stated ? stated : longest_text(data->corpus, &longest);
    if (!options->length)
        strings_add(&data->assumptions, "the length is %s, %s (--length changes it)",
                    counted(data->steps, "token").text, stated ? "the model's own" : "that of the longest text");
    return check_length(data, model, error) ||
           (!stated && error->past_limit &&
            FAIL_WITHIN(error, "input %zu has %s tokens", longest, with_commas(data->steps).text));
}

static void count_input(TokenCounts *counts, const Tokens *tokens, size_t index, bool padded) {
    size_t kept = counts->by_status[TOKEN_KEPT], cut = counts->by_status[TOKEN_CUT];
    count_tokens(counts, tokens);
    counts->padded += padded;
    counts->cut += counts->by_status[TOKEN_CUT] > cut;
    if (counts->by_status[TOKEN_KEPT] == kept && !counts->all_unknown++)
        counts->first_all_unknown = index;
}

static void report_counts(Dataset *data, const TokenCounts *counts, const DataOptions *options) {
    Strings *notes = &data->assumptions;
    if (counts->padded && !options->pad && !data->corpus->padding.pad_after)
        strings_add(notes, "short texts are padded in front (--pad post changes it)");
    note_unknown_tokens(data, counts);
    if (counts->cut)
        strings_add(notes, "%s cut from the %s of %s longer than %zu (--truncate changes the end)",
                    counted(counts->by_status[TOKEN_CUT], "token").text,
                    data->corpus->padding.cut_after ? "end" : "start", counted(counts->cut, "text").text, data->steps);
    if (counts->all_unknown)
        strings_add(notes, "%s with no known token kept, the first being input %zu",
                    counted(counts->all_unknown, "text").text, counts->first_all_unknown);
}

static bool encode_text(Dataset *data, size_t position, float *ids, TokenCounts *counts, Error *error) {
    Corpus *corpus = data->corpus;
    size_t index = data->first + position;
    Tokens tokens = corpus_tokens(data, position);
    corpus->lengths[index] = corpus_write_ids(corpus, &tokens, ids + index * data->steps);
    count_input(counts, &tokens, index, corpus->lengths[index] < data->steps);
    const Token *out_of_range = corpus_find_out_of_range(corpus, &tokens);
    bool ok = !out_of_range || refuse_token(corpus, out_of_range, phrase("input %zu", index).text, error);
    tokens_free(&tokens);
    return ok;
}

static bool encode_texts(Dataset *data, const DataOptions *options, Error *error) {
    float *ids = allocate_checked(data->total * data->steps, sizeof(float), error);
    if (!ids)
        return false;
    data->values = array_adopt(TYPE_F32, ids, 2, (size_t[]){data->total, data->steps});
    data->corpus->lengths = NEW(size_t, data->total);
    TokenCounts counts = {0};
    bool ok = true;
    for (size_t position = 0; ok && position < data->count; position++)
        ok = encode_text(data, position, ids, &counts, error);
    report_counts(data, &counts, options);
    free(counts.first_unknown);
    return ok;
}

static bool fit_vocabulary(Dataset *data, const DataOptions *options, bool running, Error *error) {
    Corpus *corpus = data->corpus;
    corpus->tokenizer = vocabulary_fit(corpus->texts.items + data->first, running ? 1 : data->count, options->tokens,
                                       options->vocabulary_size, running, &data->assumptions, error);
    return corpus->tokenizer != NULL;
}

// One typed text is cut like a file if it fills a window. A length is given for one that is typed at the prompt.
static bool typed_text_runs(const Dataset *data, const DataOptions *options, const Model *model) {
    size_t window = running_window(options, model);
    return options->texts->count == 1 && !options->length && window &&
           longest_text(data->corpus, &(size_t){0}) > window;
}

static bool encode_inputs(Dataset *data, const DataOptions *options, const Model *model, Error *error) {
    bool continued = is_language(options) && options->texts;
    if (!choose_length(data, options, model, error))
        return false;
    // Padding that comes after the text changes no answer within it.
    data->corpus->padding.pad_after |= continued && !options->pad && targets_each_step(model, data->steps);
    return encode_texts(data, options, error) && (!continued || running_label_typed(data, options, model, error));
}

bool corpus_load(Dataset *data, const DataOptions *options, const Model *model, Error *error) {
    const char *name = options->texts ? "the typed input" : data->path;
    if (!check_options(options, model, error))
        return FAIL_WITHIN(error, "%s", name);
    bool running = is_language(options) && !options->texts && !is_text_suite(data->path);
    if (!begin_corpus(data, options, error) || !(running ? read_running_text : read_texts)(data, options, error))
        return false;
    Corpus *corpus = data->corpus;
    for (size_t k = 0; !running && k < corpus->texts.count; k++)
        if (!within_limit(strlen(corpus->texts.items[k]), MAX_ONE_TEXT_BYTES, "bytes", "split it into several", error))
            return FAIL_WITHIN(error, "%s: input %zu", name, k);
    if (!corpus->tokenizer && !fit_vocabulary(data, options, running, error))
        return false;
    data->kind = corpus_kind(corpus);
    running = running || (is_language(options) && options->texts && typed_text_runs(data, options, model));
    if (running)
        forget_padding_note(&data->assumptions);
    return (choose_encoding(data, options, model, error) &&
            (running ? running_load : encode_inputs)(data, options, model, error)) ||
           FAIL_WITHIN(error, "%s", name);
}

bool corpus_name_ids(Dataset *data, const DataOptions *options, const Model *model, Error *error) {
    if (!options->vocabulary)
        return true;
    if (options->length && options->length != data->steps)
        return FAIL_USAGE(error, "%s: is an array of %s, and --length is for text; leave it out, or make it %zu",
                          data->path, counted(data->steps, "step").text, data->steps);
    // No text is split, so how it would be is no assumption.
    size_t before = data->assumptions.count;
    if (!begin_corpus(data, options, error))
        return false;
    while (data->assumptions.count > before)
        strings_remove(&data->assumptions, data->assumptions.count - 1);
    data->corpus->padding.length = data->steps;
    size_t size = tokenizer_size(data->corpus->tokenizer);
    data->corpus->id_limit = model && model_vocabulary(model) ? model_vocabulary(model) : size;
    if (data->kind == DATA_IDS)
        return true;
    if (data->features != size)
        return FAIL_USAGE(error, "%s: holds neither ids nor one-hot rows of the vocabulary's %s; leave out --vocab",
                          data->path, counted(size, "token").text);
    name_features(data);
    return true;
}
