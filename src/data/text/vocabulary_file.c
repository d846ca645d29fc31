// Vocabularies as people save them: a token a line, a JSON map or list, or a Keras tokenizer's JSON.
#include "data/fields.h"
#include "data/text/source.h"
#include "data/text/vocabulary.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/formats/text_file.h"

#include <string.h>

enum { PICKLE_START = 0x80 };

// Those of Keras's Tokenizer. The harmless ones only record what it was fitted on.
#define HONOURED_FIELDS "word_index, num_words, filters, lower, split, char_level, oov_token"
#define HARMLESS_FIELDS "document_count, word_counts, word_docs, index_docs, index_word"

static bool sort_tokens(Tokenizer *tokenizer, Strings *assumptions, Error *error) {
    if (!tokenizer->count || tokenizer->count > MAX_IDS)
        return FAIL(error, "has %s; a vocabulary needs from 1 to %s", counted(tokenizer->count, "token").text,
                    with_commas(MAX_IDS).text);
    size_t repeats = vocabulary_sort(tokenizer);
    if (repeats)
        strings_add(assumptions, "the vocabulary repeats %s; the lowest id counts", counted(repeats, "token").text);
    return true;
}

// As in "film 120" or "film,7", where the number may be an id or a count.
static bool has_number_beside(const char *line) {
    size_t end = strlen(line), digits = strspn(line, "0123456789");
    while (end && strchr("0123456789", line[end - 1]))
        end--;
    return (end > 1 && line[end] && strchr(" \t,;", line[end - 1])) ||
           (digits && line[digits] && strchr(" \t,;", line[digits]) && line[digits + 1]);
}

// A space is a token when it is all that the line has. A CSV writer quotes a comma, a quote and the empty token.
static char *token_of(const char *line, bool is_csv) {
    Text inside = {0};
    const char *end = is_csv ? text_add_unquoted(&inside, line) : NULL;
    if (end && !*end)
        return text_take(&inside);
    text_free(&inside);
    char *token = string_trim(string_copy(line));
    if (!*token)
        string_replace(&token, line);
    return token;
}

// pandas writes a column's name, or 0, above it. Markers come before any real word.
static bool has_heading(const Strings *lines, bool is_csv) {
    static const char *const headings[] = {"token", "tokens", "word", "words", "term", "vocab", "vocabulary", "0"};
    if (lines->count < 2)
        return false;
    char *first = token_of(lines->items[0], is_csv), *second = token_of(lines->items[1], is_csv);
    bool counts = string_equal(first, "0") && string_equal(second, "1");
    bool has = string_among(first, headings, COUNT_OF(headings)) && (is_marker(second) || (is_csv && !counts));
    free(first);
    free(second);
    return has;
}

static bool read_lines(Tokenizer *tokenizer, const char *content, bool is_csv, Strings *assumptions, Error *error) {
    size_t count = 0;
    for (const char *at = content; *at; at++)
        count += *at == '\n' || !at[1];
    if (!within_limit(count, MAX_IDS, "tokens", "keep only those that the model knows", error))
        return false;
    Strings lines = split_lines(content);
    while (lines.count && is_blank(lines.items[lines.count - 1]) && strlen(lines.items[lines.count - 1]) != 1)
        strings_remove(&lines, lines.count - 1); // one space or tab may be a token
    if (has_heading(&lines, is_csv)) {
        strings_add(assumptions, "the vocabulary's first line, '%s', is taken for a heading and has no id",
                    lines.items[0]);
        strings_remove(&lines, 0);
    }
    size_t numbered = 0, empty = 0;
    for (size_t k = 0; k < lines.count; k++) {
        char *token = token_of(lines.items[k], is_csv);
        numbered += has_number_beside(token);
        empty += !*token;
        vocabulary_add(tokenizer, token, k);
        free(token);
    }
    strings_free(&lines);
    if (empty)
        strings_add(assumptions, "the vocabulary has %s, and each takes up an id", counted(empty, "empty line").text);
    return 2 * numbered <= tokenizer->count || string_equal(tokenizer->by_id[0].token, "<pad>") ||
           FAIL(error, "has a number beside each token; keep the tokens alone, in the order of their ids from 0, or "
                       "save a JSON map from token to id");
}

// ["a", "b"], {"a": 0, "b": 1} or {"0": "a", "1": "b"}. Ids from `limit` up are left out.
static bool read_entries(Tokenizer *tokenizer, const cJSON *entries, size_t limit, Error *error) {
    size_t place = 0;
    for (const cJSON *item = entries->child; item; item = item->next, place++) {
        size_t id = place;
        bool is_token = cJSON_IsString(item);
        if (!item->string && !is_token)
            return FAIL(error, "item %zu of its list is not a string; list the tokens in the order of their ids",
                        place);
        if (item->string && !((is_token ? parse_size(item->string, &id) : json_size(item, &id)) && id < MAX_IDS))
            return FAIL(error, "\"%s\" has no id from 0 to %s; save a map from token to id, as in {\"film\": 2}",
                        item->string, with_commas(MAX_IDS - 1).text);
        if (id < limit)
            vocabulary_add(tokenizer, is_token ? item->valuestring : item->string, id);
    }
    return true;
}

// Any oov_token but None has an id, even past num_words. One that is no string is first, under a key such as "true",
// which must not stand for that word.
static void take_unknown(Tokenizer *tokenizer, const cJSON *oov, cJSON *index, Strings *assumptions) {
    const char *name = cJSON_GetStringValue(oov);
    cJSON *entry = name ? cJSON_GetObjectItemCaseSensitive(index, name) : index->child;
    size_t id;
    if (json_size(entry, &id) && id < MAX_IDS && (name || id == 1)) {
        tokenizer->unknown_id = id;
        vocabulary_add(tokenizer, name ? name : "<OOV>", id);
        cJSON_Delete(cJSON_DetachItemViaPointer(index, entry));
    } else {
        strings_add(assumptions, "the tokenizer's oov_token has no id, so unknown tokens are dropped");
    }
}

static bool read_word_index(Tokenizer *tokenizer, const cJSON *config, Strings *assumptions, Error *error) {
    const cJSON *num_words = json_get(config, "num_words");
    size_t limit = 0;
    if (num_words && !cJSON_IsNull(num_words) && !json_size(num_words, &limit))
        return FAIL(error, "\"num_words\" must be a whole number or null");
    // Keras writes it as a string of JSON.
    const char *quoted = json_string(config, "word_index", NULL);
    cJSON *parsed =
        quoted ? json_parse(quoted, strlen(quoted), error) : cJSON_Duplicate(json_get(config, "word_index"), true);
    if (quoted && !parsed && error->past_limit)
        return FAIL_WITHIN(error, "\"word_index\"");
    if (cJSON_IsObject(parsed) && field_get(config, "oov_token"))
        take_unknown(tokenizer, field_get(config, "oov_token"), parsed, assumptions);
    bool ok = cJSON_IsObject(parsed) ? read_entries(tokenizer, parsed, limit ? limit : SIZE_MAX, error)
                                     : FAIL(error, "has no usable \"word_index\"; save tokenizer.to_json() again");
    cJSON_Delete(parsed);
    return ok;
}

// Keras loops over the filters, so they are a string or a list of characters.
static bool read_word_rules(Tokenizer *tokenizer, const cJSON *config, Error *error) {
    const cJSON *filters = json_get(config, "filters");
    Text all = {0};
    bool ok = !field_get(config, "filters") || cJSON_IsString(filters) || cJSON_IsArray(filters);
    text_add(&all, "%s", json_string(config, "filters", filters ? "" : USUAL_FILTERS));
    for (const cJSON *item = filters ? filters->child : NULL; ok && item; item = item->next) {
        const char *character = cJSON_GetStringValue(item);
        if ((ok = character && *character && !character[character_size(character)]))
            text_add(&all, "%s", character);
    }
    tokenizer->filters = text_take(&all);
    tokenizer->separator = string_copy(json_string(config, "split", json_get(config, "split") ? "" : " "));
    if (!ok)
        return FAIL(error, "\"filters\" must be a string or a list of single characters");
    return *tokenizer->separator || FAIL(error, "has an empty \"split\"; Keras's default is a space");
}

static bool read_keras(Tokenizer *tokenizer, const cJSON *config, const char *tokens, Strings *assumptions,
                       Error *error) {
    bool characters = false;
    tokenizer->lower = tokenizer->reserves_pad = true;
    if (!fields_check(config, HONOURED_FIELDS ", " HARMLESS_FIELDS, "save the ids that it gives as .npy", error) ||
        !field_flag(config, "char_level", &characters, error) || !field_flag(config, "lower", &tokenizer->lower, error))
        return false;
    tokenizer->splitting = characters ? SPLIT_CHARACTERS : SPLIT_WORDS;
    if (!read_word_index(tokenizer, config, assumptions, error) || !sort_tokens(tokenizer, assumptions, error) ||
        !parse_splitting(tokens, &tokenizer->splitting, error))
        return false;
    if (characters == (tokenizer->splitting == SPLIT_WORDS))
        return FAIL_USAGE(error, "is a Keras tokenizer of %s; leave out --tokens %s",
                          characters ? "characters" : "words", tokens);
    return characters || read_word_rules(tokenizer, config, error);
}

// The map or list that people keep under one of these keys, or else the whole.
static const cJSON *find_entries(const cJSON *root) {
    static const char *const keys[] = {"word_index", "stoi", "itos", "word2idx", "char2idx", "vocab", "vocabulary"};
    for (size_t k = 0; k < COUNT_OF(keys); k++)
        if (json_get(root, keys[k]) && json_get(root, keys[k])->child)
            return json_get(root, keys[k]);
    return root;
}

// People's own files have no rules to follow, so what else they hold is only named.
static void note_unused(const cJSON *root, const cJSON *entries, Strings *assumptions) {
    Strings unused = entries == root ? (Strings){0} : fields_unknown(root, entries->string);
    char *list = strings_join(&unused, ", ");
    if (unused.count)
        strings_add(assumptions, "the vocabulary is \"%s\" alone, so these fields are not used: %.200s",
                    entries->string, list);
    free(list);
    strings_free(&unused);
}

static bool read_json(Tokenizer *tokenizer, const cJSON *root, const char *tokens, Strings *assumptions, Error *error) {
    if (string_equal(json_string(root, "class_name", NULL), "TextVectorization"))
        return FAIL(error, "is the config of a TextVectorization layer; save layer.get_vocabulary() as a JSON list");
    // As get_config() and vars() give it.
    if (json_string(root, "word_index", NULL) ||
        (cJSON_IsObject(json_get(root, "word_index")) && json_get(root, "char_level")))
        return read_keras(tokenizer, root, tokens, assumptions, error);
    if (cJSON_IsObject(json_get(root, "config")))
        return read_keras(tokenizer, json_get(root, "config"), tokens, assumptions, error);
    if (json_get(json_get(root, "model"), "vocab"))
        return FAIL(error, "is a Hugging Face tokenizer, whose rules rnnscope does not follow; save the ids that it "
                           "gives as .npy, and give tokenizer.get_vocab() as JSON to name them");
    note_unused(root, find_entries(root), assumptions);
    return read_entries(tokenizer, find_entries(root), SIZE_MAX, error) && sort_tokens(tokenizer, assumptions, error) &&
           vocabulary_infer_rules(tokenizer, tokens, assumptions, error);
}

// A plain vocabulary may well begin with [PAD] or with a quotation mark.
static bool is_meant_as_json(const char *path, const char *content) {
    return path_has_extension(path, ".json") || string_starts(content, "{\"") || string_starts(content, "[\"");
}

static bool read_content(Tokenizer *tokenizer, const char *path, const char *content, const char *tokens,
                         Strings *assumptions, Error *error) {
    cJSON *root = json_unquoted(json_parse(content, strlen(content), error), error);
    bool ok = cJSON_IsObject(root) || cJSON_IsArray(root) || is_meant_as_json(path, content)
                  ? root && read_json(tokenizer, root, tokens, assumptions, error)
                  : read_lines(tokenizer, content, path_has_extension(path, ".csv"), assumptions, error) &&
                        sort_tokens(tokenizer, assumptions, error) &&
                        vocabulary_infer_rules(tokenizer, tokens, assumptions, error);
    cJSON_Delete(root);

    return ok || FAIL_WITHIN(error, "%s", path);
}

static bool check_not_pickled(const char *path, Error *error) {
    Blob *blob = blob_open(path, error);
    if (!blob)
        return false;
    bool pickled = blob->bytes[0] == PICKLE_START || blob_starts(blob, "PK\3\4", 4);
    blob_release(blob);
    return !pickled || FAIL(error,
                            "%s: is a pickle; in Python, write it as JSON with open('vocab.json', 'w')"
                            ".write(tokenizer.to_json()), or json.dump a map from token to id",
                            path);
}

Tokenizer *tokenizer_open(const char *path, const char *tokens, Strings *assumptions, Error *error) {
    char *content = check_not_pickled(path, error) ? text_file_read(path, assumptions, error) : NULL;
    Tokenizer *tokenizer = tokenizer_new();
    bool ok = content && read_content(tokenizer, path, content, tokens, assumptions, error);
    free(content);
    if (ok)
        return tokenizer;
    tokenizer_release(tokenizer);
    return NULL;
}
