// A list of tokens does not say how text was split. Its own tokens are the evidence, and each choice is recorded.
#include "data/text/vocabulary.h"
#include "rnnscope/base/memory.h"

#include <string.h>
#include <strings.h>

static const char PUNCTUATION[] = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~";
static const char *const pad_names[] = {"pad", "padding", "blank", NULL};
static const char *const unknown_names[] = {"unk", "unknown", "oov", NULL};
static const char *const other_names[] = {"bos", "eos", "sos", "start", "end", "go", NULL};

static bool is_named(const char *token, const char *const *names) {
    size_t opening = strspn(token, "<[_|"), length = strlen(token);
    while (length > opening && strchr(">]_|", token[length - 1]))
        length--;
    for (; *names; names++) {
        if (strlen(*names) != length - opening || strncasecmp(token + opening, *names, length - opening) != 0)
            continue;
        // Bare, it is a marker only in capitals: "pad" and "unknown" are words.
        return opening > 0 || strcspn(token, "abcdefghijklmnopqrstuvwxyz") >= length;
    }
    return false;
}

bool is_marker(const char *token) {
    size_t length = strlen(token);
    bool bracketed =
        length > 2 && ((*token == '<' && token[length - 1] == '>') || (*token == '[' && token[length - 1] == ']'));
    return !length || bracketed || is_named(token, pad_names) || is_named(token, unknown_names) ||
           is_named(token, other_names);
}

static size_t find_marker(const Tokenizer *tokenizer, const char *const *names) {
    for (size_t k = 0; k < tokenizer->count; k++)
        if (is_named(tokenizer->by_id[k].token, names))
            return tokenizer->by_id[k].id;
    return NOT_FOUND;
}

typedef struct {
    bool has_capitals, has_marks;
    bool has_ascii_capitals, has_punctuation, has_attached_marks, has_phrases;
    bool has_typographic; // curly quotation marks or separate accents
    const char *several;  // a token of several characters, or NULL
} TokenTraits;

static TokenTraits gather_evidence(const Tokenizer *tokenizer) {
    TokenTraits traits = {0};
    for (size_t k = 0; k < tokenizer->count; k++) {
        const char *token = tokenizer->by_id[k].token;
        if (is_marker(token))
            continue;
        char *lower = lower_case(token), *plain = plain_spelling(token);
        traits.has_typographic |= !string_equal(plain, token);
        traits.has_capitals |= !string_equal(lower, token);
        traits.has_marks |= strpbrk(token, USUAL_FILTERS) != NULL;
        traits.has_ascii_capitals |= strpbrk(token, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != NULL;
        traits.has_punctuation |= strpbrk(token, PUNCTUATION) != NULL;
        traits.has_attached_marks |= token[strspn(token, PUNCTUATION)] && strchr(PUNCTUATION, token[strlen(token) - 1]);
        traits.has_phrases |= token[1] && strchr(token, ' ');
        if (token[character_size(token)] && !traits.several)
            traits.several = token;
        free(lower);
        free(plain);
    }
    return traits;
}

bool parse_splitting(const char *tokens, Splitting *splitting, Error *error) {
    static const char *const names[] = {[SPLIT_WORDS] = "word", [SPLIT_CHARACTERS] = "char", [SPLIT_SMILES] = "smiles"};
    for (Splitting each = 0; each < COUNT_OF(names); each++) {
        if (string_equal(tokens, names[each])) {
            *splitting = each;
            return true;
        }
    }
    return !tokens || FAIL_USAGE(error, "--tokens is word, char or smiles, not '%s'", tokens);
}

static void choose_splitting(Tokenizer *tokenizer, TokenTraits traits, bool stated, Strings *assumptions) {
    tokenizer->lower = tokenizer->splitting != SPLIT_SMILES && !traits.has_capitals;
    tokenizer->plain = tokenizer->splitting != SPLIT_SMILES && !traits.has_typographic;
    const char *casing = tokenizer->lower ? "is lower-cased" : "keeps its case";
    if (tokenizer->plain)
        strings_add(assumptions, "curly quotation marks count as straight, and accents are joined to their letters");
    if (tokenizer->splitting == SPLIT_WORDS) {
        tokenizer->splits_marks = traits.has_marks;
        tokenizer->filters = traits.has_marks ? NULL : string_copy(USUAL_FILTERS);
        strings_add(assumptions, "to match the vocabulary, text %s and is split at %s", casing,
                    traits.has_marks ? "spaces, and punctuation at the ends of an unknown word is split off"
                                     : "spaces and punctuation, which is left out");
        return;
    }
    if (!stated)
        strings_add(assumptions,
                    "the vocabulary is of single characters, so text is split into them (--tokens changes it)");
    if (tokenizer->lower)
        strings_add(assumptions, "to match the vocabulary, text is lower-cased");
    if (traits.several)
        strings_add(assumptions, "text is split into single characters, so tokens such as '%s' are never used",
                    traits.several);
}

static bool is_text_vectorization(const Tokenizer *tokenizer) {
    return string_equal(tokenizer_token(tokenizer, 0), "") && string_equal(tokenizer_token(tokenizer, 1), "[UNK]") &&
           tokenizer->splitting != SPLIT_SMILES;
}

// The layer's default rules, but for any that its tokens show were turned off.
static void follow_text_vectorization(Tokenizer *tokenizer, TokenTraits traits, Strings *assumptions) {
    bool words = tokenizer->splitting == SPLIT_WORDS;
    tokenizer->is_ascii_only = true;
    tokenizer->lower = !traits.has_ascii_capitals;
    tokenizer->deleted = traits.has_punctuation ? NULL : PUNCTUATION;
    tokenizer->splits_marks = words && traits.has_punctuation && !traits.has_attached_marks;
    strings_add(assumptions,
                "the vocabulary is taken for TextVectorization's: %s, punctuation is %s, and text is split %s",
                tokenizer->lower ? "A to Z are lower-cased" : "case is kept",
                tokenizer->deleted        ? "deleted"
                : tokenizer->splits_marks ? "split off the ends of an unknown word"
                                          : "kept",
                words ? "at spaces" : "into characters");
    if (traits.has_phrases)
        strings_add(assumptions, "tokens of several words, as ngrams makes, are never used; save such ids as .npy");
}

static void choose_markers(Tokenizer *tokenizer, Strings *assumptions) {
    size_t named = find_marker(tokenizer, pad_names);
    tokenizer->pad_id = named == NOT_FOUND ? 0 : named;
    tokenizer->unknown_id = find_marker(tokenizer, unknown_names);
    const char *pad = tokenizer_token(tokenizer, tokenizer->pad_id);
    tokenizer->reserves_pad = !pad || (is_marker(pad) && tokenizer->pad_id != tokenizer->unknown_id);
    Text text = {0};
    text_add(&text, "id %zu ", tokenizer->pad_id);
    if (pad && *pad)
        text_add(&text, tokenizer->reserves_pad ? "(%s) " : "(also the token '%s') ", pad);
    if (tokenizer->unknown_id == NOT_FOUND)
        text_add(&text, "pads, and unknown tokens are dropped, as the vocabulary has no <unk>");
    else
        text_add(&text, "pads, and id %zu (%s) stands for unknown tokens", tokenizer->unknown_id,
                 tokenizer_token(tokenizer, tokenizer->unknown_id));
    APPEND(assumptions->items, assumptions->count, text_take(&text));
}

void forget_padding_note(Strings *assumptions) {
    for (size_t k = assumptions->count; k-- > 0;)
        if (string_starts(assumptions->items[k], "id ") && strstr(assumptions->items[k], " pads, and "))
            strings_remove(assumptions, k);
}

bool vocabulary_infer_rules(Tokenizer *tokenizer, const char *tokens, Strings *assumptions, Error *error) {
    TokenTraits traits = gather_evidence(tokenizer);
    tokenizer->splitting = traits.several ? SPLIT_WORDS : SPLIT_CHARACTERS;
    if (!parse_splitting(tokens, &tokenizer->splitting, error))
        return false;
    if (is_text_vectorization(tokenizer))
        follow_text_vectorization(tokenizer, traits, assumptions);
    else
        choose_splitting(tokenizer, traits, tokens != NULL, assumptions);
    choose_markers(tokenizer, assumptions);
    return true;
}
