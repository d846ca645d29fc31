// Making a vocabulary from training text, and writing it out.
#include "data/vocabulary.h"
#include "rnnscope/file.h"
#include "rnnscope/memory.h"

#include <string.h>

static const char *const markers[] = {"<pad>", "<unk>"};

typedef struct {
    const char *token;
    size_t uses;
} Tally;

static Tokenizer *only_markers(void) {
    Tokenizer *tokenizer = tokenizer_new();
    for (size_t id = 0; id < COUNT_OF(markers); id++)
        vocabulary_add(tokenizer, markers[id], id);
    return tokenizer;
}

// Sorted, with repeats. Line breaks stay unknown, since a file of a token a line cannot hold them.
static Strings every_token(char *const *texts, size_t count, Splitting splitting) {
    Tokenizer *splitter = only_markers();
    vocabulary_sort(splitter);
    splitter->splitting = splitting;
    splitter->lower = splitter->peels = splitting == SPLIT_WORDS;
    Strings all = {0};
    for (size_t k = 0; k < count; k++) {
        Strings tokens = tokenizer_split(splitter, texts[k]);
        for (size_t t = 0; t < tokens.count; t++)
            if (tokenizer_id(splitter, tokens.items[t]) == NOT_FOUND && !strpbrk(tokens.items[t], "\r\n"))
                APPEND(all.items, all.count, string_copy(tokens.items[t]));
        strings_free(&tokens);
    }
    tokenizer_release(splitter);
    strings_sort(&all);
    return all;
}

static int compare_tallies(const void *a, const void *b) {
    const Tally *left = a, *right = b;
    if (left->uses == right->uses)
        return strcmp(left->token, right->token);
    return left->uses > right->uses ? -1 : 1;
}

static void add_commonest(Tokenizer *tokenizer, const Strings *sorted, size_t size) {
    Tally *tallies = NEW(Tally, sorted->count);
    size_t count = 0;
    for (size_t k = 0; k < sorted->count; k++) {
        if (!count || !string_equal(tallies[count - 1].token, sorted->items[k]))
            tallies[count++].token = sorted->items[k];
        tallies[count - 1].uses++;
    }
    qsort(tallies, count, sizeof *tallies, compare_tallies);
    for (size_t k = 0; k < count && tokenizer->count < size; k++) {
        size_t id = tokenizer->count;
        vocabulary_add(tokenizer, tallies[k].token, id);
    }
    free(tallies);
}

Tokenizer *tokenizer_fit(char *const *texts, size_t count, const char *tokens, size_t size, Strings *assumptions,
                         Error *error) {
    Splitting splitting = SPLIT_WORDS;
    if (size <= COUNT_OF(markers)) {
        FAIL_USAGE(error, "--vocab-size counts <pad> and <unk>, so it must be at least 3");
        return NULL;
    }
    if (!parse_splitting(tokens, &splitting, error))
        return NULL;
    Strings all = every_token(texts, count, splitting);
    Tokenizer *tokenizer = only_markers();
    add_commonest(tokenizer, &all, MIN(size, MAX_IDS));
    strings_free(&all);
    vocabulary_sort(tokenizer);
    // The rules come from the tokens, as they will when the saved list is opened, so that the two agree.
    vocabulary_infer_rules(tokenizer, tokens ? tokens : "word", assumptions, error);
    return tokenizer;
}

bool tokenizer_save(const Tokenizer *tokenizer, const char *path, Error *error) {
    Output output;
    if (!output_open(&output, path, error))
        return false;
    for (size_t k = 0; k < tokenizer->count; k++)
        fprintf(output.stream, "%s\n", tokenizer->by_id[k].token);
    return output_commit(&output, error);
}
