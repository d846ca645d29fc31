// Operators that edit a list of tokens.
#include "methods/generate/tokens.h"

#include "methods/generate/sentence.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/corpus.h"

#include <ctype.h>
#include <string.h>

// An edit can come to nothing, as when one unknown word turns into another, so it is drawn again.
enum { TRIES = 12 };

static char **editable_token(const Sentence *sentence, size_t k) {
    return &sentence->tokens.items[sentence->editable[k]];
}

// Replaces open tokens by what `change` makes of them, passing over those for which it gives NULL.
static void replace_some(Sentence *sentence, char *(*change)(const Sentence *sentence, const char *token)) {
    for (size_t k = 0, done = 0; k < sentence->editable_count && done < sentence->quota; k++) {
        char *changed = change(sentence, *editable_token(sentence, k));
        if (changed) {
            free(*editable_token(sentence, k));
            *editable_token(sentence, k) = changed;
            done++;
        }
    }
}

// The better of two draws, so that common senses come up most.
static char *draw_synonym(const Sentence *sentence, const char *token) {
    Strings synonyms = synonyms_of(sentence->domain->synonyms, token);
    char *drawn = NULL;
    if (synonyms.count) {
        size_t a = random_below(sentence->random, synonyms.count), b = random_below(sentence->random, synonyms.count);
        drawn = string_copy(synonyms.items[MIN(a, b)]);
    }
    strings_free(&synonyms);
    return drawn;
}

// The key to the left or right of this one, or 0 for a character that has none here.
static char neighbouring_key(char key, Random *random) {
    static const char rows[] = " 1234567890 qwertyuiop asdfghjkl zxcvbnm ";
    const char *at = isalnum((unsigned char)key) ? strchr(rows, tolower((unsigned char)key)) : NULL;
    if (!at)
        return 0;
    unsigned char near = (unsigned char)at[at[1] == ' ' || (at[-1] != ' ' && random_below(random, 2)) ? -1 : 1];
    return (char)(isupper((unsigned char)key) ? toupper(near) : near);
}

static const char *next_character(const char *at) {
    at += *at != 0;
    while (((unsigned char)*at & 0xC0) == 0x80)
        at++;
    return at;
}

// One slip in a word: a wrong key, two letters swapped, one left out, or one doubled.
static char *misspell(const Sentence *sentence, const char *word) {
    enum { WRONG_KEY, SWAPPED, LEFT_OUT, DOUBLED, SLIPS };
    const char *at = word + random_below(sentence->random, strlen(word));
    while (at > word && ((unsigned char)*at & 0xC0) == 0x80)
        at--;
    const char *next = next_character(at), *after = next_character(next);
    int before = (int)(at - word), size = (int)(next - at);
    size_t mistake = random_below(sentence->random, SLIPS);
    char key = neighbouring_key(*at, sentence->random);
    // A slip in an apostrophe or a hyphen, or one that brings it to an end, could split the word.
    for (const char *near = at > word ? at - 1 : at; near < after; near++)
        if (ispunct((unsigned char)*near))
            return NULL;
    if (mistake == WRONG_KEY && key)
        return string_format("%.*s%c%s", before, word, key, next);
    if (mistake == SWAPPED && *next && strncmp(at, next, (size_t)size) != 0)
        return string_format("%.*s%.*s%.*s%s", before, word, (int)(after - next), next, size, at, after);
    if (mistake == LEFT_OUT && (before || *next))
        return string_format("%.*s%s", before, word, next);
    return string_format("%.*s%s", before + size, word, at);
}

static char *draw_token(const Sentence *sentence) {
    return string_copy(*editable_token(sentence, random_below(sentence->random, sentence->editable_count)));
}

// The next key if the vocabulary has it, as it may not for DNA or another script; else a character from the text.
static char *mistype(const Sentence *sentence, const char *character) {
    char key[] = {neighbouring_key(*character, sentence->random), 0};
    bool known = *key && tokenizer_id(corpus_tokenizer(sentence->domain->data), key) != NOT_FOUND;
    char *typed = known ? string_copy(key) : draw_token(sentence);
    if (!string_equal(typed, character))
        return typed;
    free(typed);
    return NULL;
}

static void edit_synonym(Sentence *sentence) {
    replace_some(sentence, draw_synonym);
}

static void edit_typo(Sentence *sentence) {
    replace_some(sentence, sentence->domain->data->kind == DATA_WORDS ? misspell : mistype);
}

// A synonym of one of the words, or failing that one of the tokens again.
static char *draw_insertion(const Sentence *sentence) {
    size_t first = random_below(sentence->random, sentence->editable_count);
    for (size_t k = 0; sentence->domain->data->kind == DATA_WORDS && k < sentence->editable_count; k++) {
        char *synonym = draw_synonym(sentence, *editable_token(sentence, (first + k) % sentence->editable_count));
        if (synonym)
            return synonym;
    }
    return draw_token(sentence);
}

// Writes the tokens out again, with something before each chosen one, or without the chosen ones.
static void rebuild(Sentence *sentence, size_t count, bool inserts) {
    bool *chosen = NEW(bool, sentence->tokens.count);
    for (size_t k = 0; k < count; k++)
        chosen[sentence->editable[k]] = true;
    Strings tokens = {0};
    for (size_t k = 0; k < sentence->tokens.count; k++) {
        if (chosen[k] && inserts)
            APPEND(tokens.items, tokens.count, draw_insertion(sentence));
        if (!chosen[k] || inserts)
            strings_add(&tokens, "%s", sentence->tokens.items[k]);
    }
    strings_free(&sentence->tokens);
    sentence->tokens = tokens;
    free(chosen);
}

static void edit_insert(Sentence *sentence) {
    rebuild(sentence, sentence->quota, true);
}

static void edit_delete(Sentence *sentence) {
    rebuild(sentence, MIN(sentence->quota, sentence->tokens.count - 1), false);
}

// A swap changes two tokens.
static void edit_swap(Sentence *sentence) {
    size_t pairs = MAX(sentence->quota / 2, 1);
    for (size_t k = 0; pairs && k + 1 < sentence->editable_count; k += 2) {
        char *first = *editable_token(sentence, k);
        pairs -= !string_equal(first, *editable_token(sentence, k + 1));
        *editable_token(sentence, k) = *editable_token(sentence, k + 1);
        *editable_token(sentence, k + 1) = first;
    }
}

static bool apply_edit(void (*edit)(Sentence *sentence), const Domain *domain, Strength strength, Sample *sample) {
    bool moves_tokens = edit == edit_insert || edit == edit_swap || edit == edit_delete;
    bool changed = false, possible = !(moves_tokens && domain->task && task_fixes_steps(domain->task));
    for (size_t attempt = 0; possible && !changed && attempt < TRIES; attempt++) {
        Sentence sentence = sentence_of(domain, strength, sample);
        possible = sentence.editable_count > 0;
        if (possible) {
            edit(&sentence);
            changed = sentence_store(&sentence, sample);
        }
        sentence_free(&sentence);
    }
    return changed;
}

#define OPERATOR_OF(edit)                                                                                              \
    static bool apply_##edit(const Domain *domain, Strength strength, Sample *sample) {                                \
        return apply_edit(edit_##edit, domain, strength, sample);                                                      \
    }
OPERATOR_OF(synonym)
OPERATOR_OF(insert)
OPERATOR_OF(swap)
OPERATOR_OF(delete)
OPERATOR_OF(typo)

enum { IDS = 1U << DATA_IDS, WORDS = 1U << DATA_WORDS, TEXT = WORDS | 1U << DATA_CHARACTERS };
#define SHARE "share of the tokens", 0.1, 0.01, 0.2

const InputOperator token_operators[] = {
    {"synonym", "replace words by their synonyms", WORDS | IDS, SHARE, apply_synonym},
    {"insert", "add a synonym of a word, or a character of the text", TEXT, SHARE, apply_insert},
    {"swap", "exchange pairs of tokens", TEXT | IDS, SHARE, apply_swap},
    {"delete", "leave tokens out", TEXT | IDS, SHARE, apply_delete},
    {"typo", "make slips of typing", TEXT, SHARE, apply_typo},
    {"respell", "write the same molecule as another SMILES string", 1U << DATA_MOLECULES, "no effect", 1, 1, 1,
     respell},
    {0},
};
