// Cutting text into words or characters.
#include "data/text/vocabulary.h"
#include "rnnscope/base/memory.h"

#include <string.h>
#include <utf8proc.h>

enum { DOTTED_CAPITAL_I = 0x130, CAPITAL_SIGMA = 0x3A3, LONGEST_CHARACTER = 4, FIRST_NON_ASCII = 0x80 };

typedef struct {
    int32_t code; // −1 for a byte that is not UTF-8
    size_t size;
} Character;

static inline Character character_at(const char *text) {
    if (*text && (uint8_t)*text < FIRST_NON_ASCII)
        return (Character){*text, 1};
    int32_t code = -1;
    utf8proc_ssize_t size =
        utf8proc_iterate((const uint8_t *)text, (utf8proc_ssize_t)strnlen(text, LONGEST_CHARACTER), &code);
    return size > 0 ? (Character){code, (size_t)size} : (Character){-1, 1};
}

size_t character_size(const char *text) {
    return character_at(text).size;
}

static bool in_categories(Character character, utf8proc_category_t first, utf8proc_category_t last) {
    return character.code >= 0 && utf8proc_category(character.code) >= first &&
           utf8proc_category(character.code) <= last;
}

static bool is_cased(Character character) {
    return in_categories(character, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LT);
}

static bool is_space(Character character) {
    if (character.code < FIRST_NON_ASCII)
        return character.code == ' ' || (character.code >= '\t' && character.code <= '\r');
    return in_categories(character, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

// An ASCII letter or digit.
static bool is_plain(char byte) {
    return (unsigned)((byte | 0x20) - 'a') <= 'z' - 'a' || (unsigned)(byte - '0') <= 9;
}

// Punctuation and symbols.
static bool is_mark(Character character) {
    return in_categories(character, UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_SO);
}

// Most text is, and needs none of Unicode's tables.
static bool is_ascii(const char *text) {
    while (*text && (uint8_t)*text < FIRST_NON_ASCII)
        text++;
    return !*text;
}

static char *lower_ascii(char *text) {
    for (char *at = text; *at; at++)
        *at = *at >= 'A' && *at <= 'Z' ? (char)(*at - 'A' + 'a') : *at;
    return text;
}

char *lower_case(const char *text) {
    if (is_ascii(text))
        return lower_ascii(string_copy(text));
    Text lower = {0};
    Character before = {-1}, here;
    for (; *text; text += here.size, before = here) {
        here = character_at(text);
        uint8_t bytes[LONGEST_CHARACTER];
        if (here.code < 0)
            text_add_bytes(&lower, text, 1);
        else if (here.code == DOTTED_CAPITAL_I)
            text_add(&lower, "i\u0307");
        else if (here.code == CAPITAL_SIGMA && is_cased(before) && !is_cased(character_at(text + here.size)))
            text_add(&lower, "ς");
        else
            text_add_bytes(&lower, bytes, (size_t)utf8proc_encode_char(utf8proc_tolower(here.code), bytes));
    }
    return text_take(&lower);
}

char *plain_spelling(const char *text) {
    if (is_ascii(text))
        return string_copy(text);
    char *composed = (char *)utf8proc_NFC((const uint8_t *)text);
    Text plain = {0};
    for (const char *at = composed ? composed : text; *at; at += character_size(at)) {
        if ((uint8_t)*at < FIRST_NON_ASCII)
            text_add_bytes(&plain, at, 1);
        else if (string_starts(at, "‘") || string_starts(at, "’"))
            text_add(&plain, "'");
        else if (string_starts(at, "“") || string_starts(at, "”"))
            text_add(&plain, "\"");
        else
            text_add_bytes(&plain, at, character_size(at));
    }
    free(composed);
    return text_take(&plain);
}

static char *copy_piece(const char *begin, const char *end) {
    return memcpy(NEW(char, (size_t)(end - begin) + 1), begin, (size_t)(end - begin));
}

static void add_piece(Strings *tokens, const char *begin, const char *end) {
    if (begin < end)
        APPEND(tokens->items, tokens->count, copy_piece(begin, end));
}

static void add_characters(Strings *tokens, const char *begin, const char *end) {
    for (; begin < end; begin += character_size(begin))
        add_piece(tokens, begin, begin + character_size(begin));
}

static bool is_known(const Tokenizer *tokenizer, const char *begin, const char *end) {
    return string_index_find(&tokenizer->ids, begin, (size_t)(end - begin)) != NOT_FOUND;
}

// "(fine)," is four tokens, unless the vocabulary has it whole.
static void add_word(const Tokenizer *tokenizer, Strings *tokens, const char *begin, const char *end) {
    const char *core = begin, *core_end = end;
    bool is_bare = begin == end || (is_plain(*begin) && is_plain(end[-1]));
    if (tokenizer->splits_marks && !is_bare && !is_known(tokenizer, begin, end)) {
        while (core < end && is_mark(character_at(core)))
            core += character_size(core);
        core_end = core;
        for (const char *at = core; at < end; at += character_size(at))
            if (!is_mark(character_at(at)))
                core_end = at + character_size(at);
    }
    add_characters(tokens, begin, core);
    add_piece(tokens, core, core_end);
    add_characters(tokens, core_end, end);
}

static bool is_filtered(const Tokenizer *tokenizer, const char *at) {
    char character[LONGEST_CHARACTER + 1] = {0};
    return tokenizer->filters && strstr(tokenizer->filters, memcpy(character, at, character_size(at)));
}

// The bytes that end a word here, or 0.
static size_t gap_at(const Tokenizer *tokenizer, const char *at) {
    bool may_be_space = !tokenizer->separator && (!tokenizer->is_ascii_only || (uint8_t)*at < FIRST_NON_ASCII);
    if (is_filtered(tokenizer, at) || (may_be_space && is_space(character_at(at))))
        return character_size(at);
    return tokenizer->separator && *at == *tokenizer->separator && string_starts(at, tokenizer->separator)
               ? strlen(tokenizer->separator)
               : 0;
}

// The end of a marker such as <unk> or [SEP] that starts here and that the filters would take apart, or else `at`.
static const char *skip_marker(const Tokenizer *tokenizer, const char *at) {
    if (tokenizer->splitting != SPLIT_WORDS || tokenizer->separator || (*at != '<' && *at != '['))
        return at;
    const char *end = at + 1 + strcspn(at + 1, "<>[] ");
    return *end && is_known(tokenizer, at, end + 1) ? end + 1 : at;
}

static void add_words(const Tokenizer *tokenizer, Strings *tokens, const char *at) {
    while (*at) {
        const char *begin = at;
        at = skip_marker(tokenizer, at);
        while (*at && !gap_at(tokenizer, at))
            at += character_size(at);
        add_word(tokenizer, tokens, begin, at);
        at += *at ? gap_at(tokenizer, at) : 0;
    }
}

static void add_standardised(const Tokenizer *tokenizer, Text *out, const char *piece) {
    char *cased = !tokenizer->lower          ? string_copy(piece)
                  : tokenizer->is_ascii_only ? lower_ascii(string_copy(piece))
                                             : lower_case(piece);
    for (const char *at = cased; *at; at += *at != '\0') {
        size_t kept = strcspn(at, tokenizer->deleted ? tokenizer->deleted : "");
        text_add_bytes(out, at, kept);
        at += kept;
    }
    free(cased);
}

// Markers such as [UNK] keep their capitals and their brackets.
static char *standardise(const Tokenizer *tokenizer, const char *text) {
    Text out = {0};
    for (const char *end; *text; text = end) {
        end = skip_marker(tokenizer, text);
        if (end > text) {
            text_add_bytes(&out, text, (size_t)(end - text));
            continue;
        }
        end = text + 1 + strcspn(text + 1, "<[");
        char *piece = copy_piece(text, end);
        add_standardised(tokenizer, &out, piece);
        free(piece);
    }
    return text_take(&out);
}

// What follows a space is the name of the molecule.
static void add_molecule(Strings *tokens, const char *smiles) {
    add_characters(tokens, smiles, smiles + strcspn(smiles, " \t"));
}

Strings tokenizer_split(const Tokenizer *tokenizer, const char *text) {
    Strings tokens = {0};
    char *spelled = tokenizer->plain ? plain_spelling(text) : string_copy(text);
    char *cased = standardise(tokenizer, spelled);
    free(spelled);
    if (tokenizer->splitting == SPLIT_WORDS)
        add_words(tokenizer, &tokens, cased);
    else if (tokenizer->splitting == SPLIT_CHARACTERS)
        add_characters(&tokens, cased, cased + strlen(cased));
    else
        add_molecule(&tokens, string_trim(cased));
    free(cased);
    return tokens;
}

char *tokenizer_join(const Tokenizer *tokenizer, const Strings *tokens) {
    const char *between = tokenizer->separator ? tokenizer->separator : " ";
    return strings_join(tokens, tokenizer->splitting == SPLIT_WORDS ? between : "");
}
