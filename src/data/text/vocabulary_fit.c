// Making a vocabulary from training text, and writing it out.
#include "data/text/vocabulary.h"
#include "rnnscope/base/file.h"
#include "rnnscope/base/json.h"
#include "rnnscope/base/memory.h"

#include <string.h>

static const char *const markers[] = {"<pad>", "<unk>"};

typedef struct {
    char *token;
    size_t uses;
} TokenUses;

typedef struct {
    TokenUses *items;
    size_t count;
} UseCounts;

static Tokenizer *only_markers(void) {
    Tokenizer *tokenizer = tokenizer_new();
    for (size_t id = 0; id < COUNT_OF(markers); id++)
        vocabulary_add(tokenizer, markers[id], id);
    return tokenizer;
}

// Outside running text line breaks stay unknown, since a file of a token a line cannot hold them.
static UseCounts count_uses(char *const *texts, size_t count, Splitting splitting, bool running) {
    Tokenizer *splitter = only_markers();
    vocabulary_sort(splitter);
    splitter->splitting = splitting;
    splitter->lower = splitter->splits_marks = splitting == SPLIT_WORDS;
    UseCounts tallies = {0};
    StringIndex places = {0};
    for (size_t k = 0; k < count; k++) {
        Strings tokens = tokenizer_split(splitter, texts[k]);
        for (size_t t = 0; t < tokens.count; t++) {
            const char *token = tokens.items[t];
            size_t place = string_index_find(&places, token, strlen(token));
            if (place < tallies.count) {
                tallies.items[place].uses++;
            } else if (tokenizer_id(splitter, token) == NOT_FOUND && !strpbrk(token, running ? "\r" : "\r\n")) {
                char *copy = string_copy(token);
                string_index_add(&places, copy, tallies.count);
                APPEND(tallies.items, tallies.count, (TokenUses){copy, 1});
            }
        }
        strings_free(&tokens);
    }
    string_index_free(&places);
    tokenizer_release(splitter);
    return tallies;
}

static int compare_tallies(const void *a, const void *b) {
    const TokenUses *left = a, *right = b;
    if (left->uses == right->uses)
        return strcmp(left->token, right->token);
    return left->uses > right->uses ? -1 : 1;
}

// Frees the tallies.
static void add_commonest(Tokenizer *tokenizer, UseCounts tallies, size_t size) {
    if (tallies.count)
        qsort(tallies.items, tallies.count, sizeof(TokenUses), compare_tallies);
    for (size_t k = 0; k < tallies.count; k++) {
        size_t id = tokenizer->count;
        if (id < size)
            vocabulary_add(tokenizer, tallies.items[k].token, id);
        free(tallies.items[k].token);
    }
    free(tallies.items);
}

Tokenizer *vocabulary_fit(char *const *texts, size_t count, const char *tokens, size_t size, bool running,
                          Strings *assumptions, Error *error) {
    Splitting splitting = SPLIT_WORDS;
    if (size <= COUNT_OF(markers)) {
        FAIL_USAGE(error, "--vocab-size counts <pad> and <unk>, so it must be at least 3");
        return NULL;
    }
    if (!parse_splitting(tokens, &splitting, error))
        return NULL;

    Tokenizer *tokenizer = only_markers();
    add_commonest(tokenizer, count_uses(texts, count, splitting, running), MIN(size, MAX_IDS));
    vocabulary_sort(tokenizer);
    // The rules come from the tokens, as they will when the saved list is opened, so that the two agree.
    vocabulary_infer_rules(tokenizer, tokens ? tokens : "word", assumptions, error);
    return tokenizer;
}

static bool save_as_list(const Tokenizer *tokenizer, const char *path, Error *error) {
    cJSON *list = cJSON_CreateArray();
    for (size_t k = 0; k < tokenizer->count; k++)
        cJSON_AddItemToArray(list, cJSON_CreateString(tokenizer->by_id[k].token));
    char *text = cJSON_Print(list);
    bool ok = file_write(path, text, strlen(text), error);
    free(text);
    cJSON_Delete(list);
    return ok;
}

bool tokenizer_save(const Tokenizer *tokenizer, const char *path, Error *error) {
    if (path_has_extension(path, ".json"))
        return save_as_list(tokenizer, path, error);
    Output output;
    if (!output_open(&output, path, error))
        return false;
    for (size_t k = 0; k < tokenizer->count; k++)
        fprintf(output.stream, "%s\n", tokenizer->by_id[k].token);
    return output_commit(&output, error);
}
