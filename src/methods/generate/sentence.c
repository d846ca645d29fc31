#include "methods/generate/sentence.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/data/corpus.h"

#include <string.h>
#include <utf8proc.h>

enum { SMALLEST_DIVISOR = 5, ROWS_CONSULTED = 64 };

size_t padding_id(const Dataset *data) {
    const Tokenizer *tokenizer = corpus_tokenizer(data);
    return !tokenizer ? 0 : tokenizer_reserves_pad(tokenizer) ? tokenizer_pad_id(tokenizer) : NOT_FOUND;
}

bool token_is_word(const char *token) {
    if ((*token == '<' && string_ends(token, ">")) || (*token == '[' && string_ends(token, "]")))
        return false;
    int32_t code;
    utf8proc_ssize_t size;
    for (; *token && (size = utf8proc_iterate((const uint8_t *)token, -1, &code)) > 0; token += size)
        if (utf8proc_category(code) >= UTF8PROC_CATEGORY_LU && utf8proc_category(code) <= UTF8PROC_CATEGORY_NO)
            return true;
    return false;
}

// The steps between the padding of a row of ids.
static Range filled_steps(const Dataset *data, const float *x) {
    Range filled = {0, data->steps};
    while (filled.begin < filled.end && (size_t)x[filled.begin] == padding_id(data))
        filled.begin++;
    while (filled.end > filled.begin && (size_t)x[filled.end - 1] == padding_id(data))
        filled.end--;
    return filled;
}

// Whether a row of ids is padded at its end. A full row follows the first of the data's rows that is not.
static bool pads_after(const Dataset *data, const float *x) {
    Range filled = filled_steps(data, x);
    float *other = NEW(float, data->steps);
    for (size_t k = 0; filled.end - filled.begin == data->steps && k < MIN(data->count, ROWS_CONSULTED); k++) {
        dataset_read(data, k, other);
        filled = filled_steps(data, other);
    }
    free(other);
    return filled.end < data->steps;
}

// For the token that was added last.
static void note_if_editable(Sentence *sentence, Range span, size_t step, size_t id) {
    const Dataset *data = sentence->domain->data;
    const char *name = data->kind == DATA_IDS ? corpus_token_name(data, id) : NULL;
    const char *token = name ? name : sentence->tokens.items[sentence->tokens.count - 1];
    bool of_words = data->kind == DATA_WORDS || (name && tokenizer_splitting(corpus_tokenizer(data)) == SPLIT_WORDS);
    if (step >= span.begin && step < span.end && id != padding_id(data) && (!of_words || token_is_word(token)))
        APPEND(sentence->editable, sentence->editable_count, sentence->tokens.count - 1);
}

static void read_text(Sentence *sentence, Range span, const Sample *sample) {
    Tokens tokens = corpus_frame(sentence->domain->data, sample->text);
    for (const Token *token = tokens.items; token < tokens.items + tokens.count; token++) {
        strings_add(&sentence->tokens, "%s", token->text);
        note_if_editable(sentence, span, token->step, token->id);
    }
    tokens_free(&tokens);
}

static void read_ids(Sentence *sentence, Range span, const Sample *sample) {
    Range filled = filled_steps(sentence->domain->data, sample->x);
    for (size_t step = filled.begin; step < filled.end; step++) {
        strings_add(&sentence->tokens, "%zu", (size_t)sample->x[step]);
        note_if_editable(sentence, span, step, (size_t)sample->x[step]);
    }
}

Sentence sentence_of(const Domain *domain, Strength strength, const Sample *sample) {
    Sentence sentence = {domain, strength.random};
    if (sample->text)
        read_text(&sentence, strength.span, sample);
    else if (domain->data->kind == DATA_IDS)
        read_ids(&sentence, strength.span, sample);
    size_t count = sentence.editable_count, *shuffled = NEW(size_t, count);
    random_permutation(strength.random, shuffled, count);
    for (size_t k = 0; k < count; k++)
        shuffled[k] = sentence.editable[shuffled[k]];
    free(sentence.editable);
    sentence.editable = shuffled;
    size_t wanted = (size_t)(CLAMP(strength.amount, 0, 1) * (double)count + 0.5);
    sentence.quota = MAX(MIN(wanted, count / SMALLEST_DIVISOR), 1);
    return sentence;
}

static bool store_text(const Sentence *sentence, Sample *sample) {
    const Dataset *data = sentence->domain->data;
    char *text = tokenizer_join(corpus_tokenizer(data), &sentence->tokens);
    bool stored = sample_set_text(data, sample, text);
    free(text);
    return stored;
}

// Padding takes the place of deleted ids.
static bool store_ids(const Sentence *sentence, Sample *sample) {
    const Dataset *data = sentence->domain->data;
    Range filled = filled_steps(data, sample->x);
    size_t count = sentence->tokens.count, first = pads_after(data, sample->x) ? filled.begin : filled.end - count;
    if (count < filled.end - filled.begin && padding_id(data) == NOT_FOUND)
        return false;
    for (size_t step = filled.begin; step < filled.end; step++) {
        bool is_token = step >= first && step < first + count;
        sample->x[step] = is_token ? strtof(sentence->tokens.items[step - first], NULL) : (float)padding_id(data);
    }
    return true;
}

bool sentence_store(const Sentence *sentence, Sample *sample) {
    const Dataset *data = sentence->domain->data;
    Sample changed = sample_copy(data, sample);
    bool differs = (sample->text ? store_text : store_ids)(sentence, &changed) &&
                   changed.real.end > changed.real.begin &&
                   memcmp(changed.x, sample->x, data->steps * data->features * sizeof(float)) != 0;
    sample_free(differs ? sample : &changed);
    if (differs)
        *sample = changed;
    return differs;
}

void sentence_free(Sentence *sentence) {
    strings_free(&sentence->tokens);
    free(sentence->editable);
    *sentence = (Sentence){0};
}
