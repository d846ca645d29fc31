// Synonyms from a user's list, WordNet or the model's embeddings. Each source is sifted down to ids that the model has.
#include "methods/generate/sentence.h"
#include "methods/generate/tokens.h"
#include "methods/generate/wordnet.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/corpus.h"
#include "rnnscope/formats/text_file.h"

#include <ctype.h>
#include <math.h>
#include <stdatomic.h>
#include <string.h>

enum { MOST_FROM_WORDNET = 12, NEAREST = 8 };
static const char DEBIAN_WORDNET[] = "/usr/share/wordnet";

typedef struct {
    size_t id;
    const char *rest; // of its line
    char separator;
} Entry;

typedef struct {
    size_t *items, count;
} Ids;

typedef struct {
    size_t ids[NEAREST + 1], count;
} Nearest;

struct Synonyms {
    const Dataset *data;
    const Tokenizer *tokenizer; // NULL for ids with no vocabulary
    size_t id_limit;
    // One of these three.
    char *list;
    WordNet *wordnet;
    const Tensor *embedding;

    Entry *entries; // of the list
    size_t entry_count;
    float *inverse_norms;        // of the embedding's rows; 0 for those that are never offered
    _Atomic(Nearest *) *nearest; // for each of those rows, once some thread has asked
};

// Of a word as a person would write it, or NOT_FOUND. With no vocabulary, a word is its number.
static size_t id_of(const Synonyms *synonyms, const char *word) {
    size_t id = NOT_FOUND;
    if (!synonyms->tokenizer)
        return parse_size(word, &id) && id < synonyms->id_limit ? id : NOT_FOUND;
    id = tokenizer_id(synonyms->tokenizer, word);
    if (id == NOT_FOUND) {
        Strings tokens = tokenizer_split(synonyms->tokenizer, word);
        id = tokens.count == 1 ? tokenizer_id(synonyms->tokenizer, tokens.items[0]) : NOT_FOUND;
        strings_free(&tokens);
    }
    return id < synonyms->id_limit ? id : NOT_FOUND;
}

static bool is_usable(const Synonyms *synonyms, size_t id) {
    if (id >= synonyms->id_limit || id == padding_id(synonyms->data))
        return false;
    if (!synonyms->tokenizer)
        return true;
    const char *token = tokenizer_token(synonyms->tokenizer, id);
    return token && id != tokenizer_unknown_id(synonyms->tokenizer) && token_is_word(token);
}

// Adds those of `words` that are known, new, and not the word itself. Frees `words`.
static void add_known(Ids *ids, const Synonyms *synonyms, Strings words, size_t own, size_t most) {
    for (size_t k = 0; k < words.count && ids->count < most; k++) {
        size_t id = id_of(synonyms, words.items[k]), seen = 0;
        while (seen < ids->count && ids->items[seen] != id)
            seen++;
        if (seen == ids->count && id != own && is_usable(synonyms, id))
            APPEND(ids->items, ids->count, id);
    }
    strings_free(&words);
}

// "good fine great", or with commas or tabs between; a colon may follow the first word.
static void add_line(Synonyms *synonyms, char *line) {
    char separator = strpbrk(line, ",\t") ? ',' : ' ';
    for (char *tab = strchr(line, '\t'); tab; tab = strchr(tab, '\t'))
        *tab = ',';
    char *end = line + strcspn(line, separator == ',' ? ",:" : " :");
    if (*line == '#' || !*end)
        return;
    *end = 0;
    size_t id = id_of(synonyms, string_trim(line));
    if (id != NOT_FOUND)
        APPEND(synonyms->entries, synonyms->entry_count, (Entry){id, end + 1, separator});
}

static bool open_list(Synonyms *synonyms, const char *path, Strings *assumptions, Error *error) {
    synonyms->list = text_file_read(path, assumptions, error);
    if (!synonyms->list)
        return false;
    char *rest;
    for (char *line = strtok_r(synonyms->list, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        add_line(synonyms, string_trim(line));
    if (!synonyms->entry_count)
        return FAIL(error, "%s: no line has %s that the model knows, followed by its synonyms%s", path,
                    synonyms->tokenizer ? "a word" : "an id", synonyms->tokenizer ? "" : "; for words, give --vocab");
    strings_add(assumptions, "synonyms come from %s", path_name(path));
    return true;
}

// The first weights, if they have a row for each token: an embedding, or the kernel that one-hot rows meet.
static const Tensor *find_embedding(const Domain *domain) {
    const Model *model = engine_model(domain->engine);
    for (const Layer *layer = model->layers; layer < model->layers + model->layer_count; layer++) {
        const Tensor *kernel = &layer->directions[0].weights[WEIGHT_KERNEL];
        if (kernel->values && model_depends(model, (size_t)(layer - model->layers) + 1, 0))
            return layer->kind == LAYER_EMBEDDING || kernel->rows == domain->data->features ? kernel : NULL;
    }
    return NULL;
}

// Row `own` with the rows from `first` on. Several sums at once hide each one's wait; the last row fills any gap.
enum { ROWS_AT_ONCE = 8 };
static void dot_rows(const Tensor *tensor, size_t own, size_t first, float *out) {
    const float *rows[ROWS_AT_ONCE], *row = tensor->values + own * tensor->columns;
    float sums[ROWS_AT_ONCE] = {0};
    for (size_t r = 0; r < ROWS_AT_ONCE; r++)
        rows[r] = tensor->values + MIN(first + r, tensor->rows - 1) * tensor->columns;
    for (size_t k = 0; k < tensor->columns; k++)
        _Pragma("GCC unroll 8") for (size_t r = 0; r < ROWS_AT_ONCE; r++) sums[r] += row[k] * rows[r][k];
    memcpy(out, sums, sizeof sums);
}

static void open_embedding(Synonyms *synonyms, const Domain *domain, Strings *assumptions) {
    const Tensor *embedding = synonyms->embedding = find_embedding(domain);
    if (!embedding) {
        strings_add(assumptions, "there are no synonyms (give --synonyms, or install wordnet-base)");
        return;
    }
    synonyms->inverse_norms = NEW(float, embedding->rows);
    synonyms->nearest = NEW(_Atomic(Nearest *), embedding->rows);
    for (size_t id = 0; id < embedding->rows; id++) {
        float dots[ROWS_AT_ONCE];
        dot_rows(embedding, id, id, dots);
        float norm = sqrtf(dots[0]);
        synonyms->inverse_norms[id] = norm > 0 && is_usable(synonyms, id) ? 1 / norm : 0;
    }
    strings_add(assumptions,
                "synonyms are the nearest embeddings, which may differ in meaning (--synonyms changes it)");
}

// By cosine, nearest first.
static Nearest *find_nearest(const Synonyms *synonyms, size_t own) {
    Nearest *nearest = NEW(Nearest, 1);
    float scores[NEAREST + 1], dots[ROWS_AT_ONCE];
    for (size_t id = 0; id < synonyms->embedding->rows; id++) {
        if (id % ROWS_AT_ONCE == 0)
            dot_rows(synonyms->embedding, own, id, dots);
        if (id == own || synonyms->inverse_norms[id] == 0)
            continue;
        float score = dots[id % ROWS_AT_ONCE] * synonyms->inverse_norms[id];
        size_t place = nearest->count;
        for (; place > 0 && score > scores[place - 1]; place--) {
            scores[place] = scores[place - 1];
            nearest->ids[place] = nearest->ids[place - 1];
        }
        scores[place] = score;
        nearest->ids[place] = id;
        nearest->count = MIN(nearest->count + 1, NEAREST);
    }
    return nearest;
}

static Ids nearest_embeddings(const Synonyms *synonyms, size_t own) {
    if (own >= synonyms->embedding->rows)
        return (Ids){0};
    if (!synonyms->nearest[own]) {
        Nearest *found = find_nearest(synonyms, own);
        if (!atomic_compare_exchange_strong(&synonyms->nearest[own], &(Nearest *){NULL}, found))
            free(found);
    }
    const Nearest *nearest = synonyms->nearest[own];
    return (Ids){duplicate(nearest->ids, NEAREST, sizeof *nearest->ids), nearest->count};
}

// A folder that WNSEARCHDIR names must hold WordNet; Debian's may be absent.
static bool open_wordnet(Synonyms *synonyms, Strings *assumptions, Error *error) {
    if (!synonyms->tokenizer || tokenizer_splitting(synonyms->tokenizer) != SPLIT_WORDS)
        return true;
    const char *named = getenv("WNSEARCHDIR"), *folder = named ? named : DEBIAN_WORDNET;
    if (!*folder)
        return true;
    Error absence;
    synonyms->wordnet = wordnet_open(folder, &absence);
    if (synonyms->wordnet)
        strings_add(assumptions, "synonyms come from WordNet, in %s (--synonyms changes it)", folder);
    else if (named)
        return FAIL(error, "%s; set WNSEARCHDIR to WordNet's folder, or to nothing to do without", absence.message);
    return true;
}

Synonyms *synonyms_open(const Domain *domain, const char *path, Strings *assumptions, Error *error) {
    Synonyms *synonyms = NEW(Synonyms, 1);
    size_t ids = model_vocabulary(engine_model(domain->engine));
    *synonyms = (Synonyms){domain->data, corpus_tokenizer(domain->data), ids ? ids : domain->data->features};
    if (!(path ? open_list(synonyms, path, assumptions, error) : open_wordnet(synonyms, assumptions, error))) {
        synonyms_free(synonyms);
        return NULL;
    }
    if (!path && !synonyms->wordnet)
        open_embedding(synonyms, domain, assumptions);
    if (!synonyms->tokenizer)
        strings_add(assumptions, "id 0 is padding, and is never changed (--vocab changes it)");
    return synonyms;
}

void synonyms_free(Synonyms *synonyms) {
    if (!synonyms)
        return;
    wordnet_free(synonyms->wordnet);
    free(synonyms->list);
    free(synonyms->entries);
    free(synonyms->inverse_norms);
    for (size_t id = 0; synonyms->embedding && id < synonyms->embedding->rows; id++)
        free(synonyms->nearest[id]);
    free((void *)synonyms->nearest);
    free(synonyms);
}

// `word` may be NULL, and `own` NOT_FOUND: WordNet can replace a word that the model lacks.
static Ids find_ids(const Synonyms *synonyms, const char *word, size_t own) {
    if (synonyms->embedding)
        return is_usable(synonyms, own) ? nearest_embeddings(synonyms, own) : (Ids){0};
    Ids ids = {0};
    for (size_t k = 0; k < synonyms->entry_count; k++)
        if (synonyms->entries[k].id == own)
            add_known(&ids, synonyms, strings_split(synonyms->entries[k].rest, synonyms->entries[k].separator), own,
                      SIZE_MAX);
    if (synonyms->wordnet && word) {
        char *lower = string_copy(word);
        for (char *at = lower; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        add_known(&ids, synonyms, wordnet_synonyms(synonyms->wordnet, lower), own, MOST_FROM_WORDNET);
        free(lower);
    }
    return ids;
}

Strings synonyms_of(const Synonyms *synonyms, const char *word) {
    Strings words = {0};
    if (!synonyms)
        return words;
    bool numbered = synonyms->data->kind == DATA_IDS;
    size_t own = NOT_FOUND;
    if (!numbered)
        own = id_of(synonyms, word);
    else if (!parse_size(word, &own))
        return words;
    Ids ids = find_ids(synonyms, numbered ? corpus_token_name(synonyms->data, own) : word, own);
    for (size_t k = 0; k < ids.count; k++) {
        if (numbered)
            strings_add(&words, "%zu", ids.items[k]);
        else
            strings_add(&words, "%s", tokenizer_token(synonyms->tokenizer, ids.items[k]));
    }
    free(ids.items);
    return words;
}
