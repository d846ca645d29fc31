// The fewest token edits: take the edit that lowers the margin most until the answer changes, then undo those that
// turn out not to be needed. Each tier allows more kinds of edit, and has to do with fewer than the one before.
#include "methods/generate/attack_parts.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/data/corpus.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum {
    BLOCK = 48,             // edits in one run; between full passes, only this many of the best are tried again
    SYNONYMS_EACH = 12,     //
    REPLACEMENTS = 2048,    // drawn from the vocabulary, over all places
    LEAST_REPLACEMENTS = 4, // at one place
};

typedef enum { USE_SYNONYMS = 1, USE_DELETIONS = 2, USE_TYPOS = 4, USE_ANY = 8 } Use;

typedef struct {
    DataKind kind;
    unsigned uses;
    double share; // of the tokens, at most
    const char *means;
} Tier;

static const Tier tiers[] = {
    {DATA_WORDS, USE_SYNONYMS, 0.2, "synonyms"},
    {DATA_WORDS, USE_SYNONYMS | USE_DELETIONS | USE_TYPOS, 0.5, "synonyms, deletions or typos"},
    {DATA_WORDS, USE_SYNONYMS | USE_DELETIONS | USE_ANY, 1, "any word"},
    {DATA_CHARACTERS, USE_DELETIONS | USE_ANY, 1, "any character"},
    {DATA_IDS, USE_ANY, 1, "any id"},
};

typedef struct {
    size_t place;
    char *token; // "" deletes
    double margin;
    bool met;
} Edit;

typedef struct {
    Batch *batch;
    const Dataset *data;
    Run *run;
    AttackGoal goal;
    Random random;
    Strings tokens;
    const char **chosen; // for each token, what stands in its place, or NULL
    Edit *edits;
    size_t edit_count;
} Editing;

// The seed with the chosen edits, and `token` at `place` whatever was chosen there. False if the model cannot take it.
static bool build(const Editing *editing, size_t place, const char *token, Sample *sample) {
    *sample = sample_copy(editing->data, editing->batch->seeds);
    Strings tokens = {0};
    for (size_t k = 0; k < editing->tokens.count; k++) {
        const char *edit = k == place ? token : editing->chosen[k];
        size_t id;
        if (sample->text && (!edit || *edit))
            strings_add(&tokens, "%s", edit ? edit : editing->tokens.items[k]);
        else if (edit && parse_size(edit, &id))
            sample->x[sample->real.begin + k] = (float)id;
    }
    if (!sample->text)
        return true;
    char *text = tokenizer_join(corpus_tokenizer(editing->data), &tokens);
    bool ok = sample_set_text(editing->data, sample, text) && sample->real.begin < sample->real.end;
    free(text);
    strings_free(&tokens);
    return ok;
}

// Up to BLOCK edits, each on top of those chosen.
static void measure_block(Editing *editing, Edit *edits, size_t count) {
    Run *run = editing->run;
    bool usable[BLOCK];
    run_begin(run, count);
    for (size_t k = 0; k < count; k++) {
        Sample sample;
        usable[k] = build(editing, edits[k].place, edits[k].token, &sample);
        run_set_sample(run, k, &sample);
        sample_free(&sample);
    }
    run_forward(run);
    editing->batch->passes += count;
    for (size_t k = 0; k < count; k++) {
        edits[k].margin =
            usable[k] ? attack_goal_margin(&editing->goal, run, k, attack_goal_next_rival(&editing->goal, run, k))
                      : INFINITY;
        edits[k].met = usable[k] && attack_goal_met(&editing->goal, run, k);
    }
}

// Measures the first `count` edits and sorts them, best first.
static void measure(Editing *editing, size_t count) {
    for (size_t first = 0; first < count && !progress_cancelled(editing->batch->progress); first += BLOCK)
        measure_block(editing, editing->edits + first, MIN(count - first, BLOCK));
    Edit *unsorted = duplicate(editing->edits, count, sizeof(Edit));
    double *keys = NEW(double, count);
    size_t *order = NEW(size_t, count);
    for (size_t k = 0; k < count; k++)
        keys[k] = -unsorted[k].margin;
    order_descending(keys, count, order);
    for (size_t k = 0; k < count; k++)
        editing->edits[k] = unsorted[order[k]];
    free(unsorted);
    free(keys);
    free(order);
}

static void add_edit(Editing *editing, size_t place, const char *token) {
    if (!string_equal(token, editing->tokens.items[place]))
        APPEND(editing->edits, editing->edit_count, (Edit){place, string_copy(token), INFINITY});
}

static void add_synonym_edits(Editing *editing, size_t place) {
    Strings synonyms = synonyms_of(editing->batch->domain->synonyms, editing->tokens.items[place]);
    for (size_t k = 0; k < MIN(synonyms.count, SYNONYMS_EACH); k++)
        add_edit(editing, place, synonyms.items[k]);
    strings_free(&synonyms);
}

// Nearly every typo makes an unknown word, so one is enough: the middle two letters change places.
static void add_typo_edit(Editing *editing, size_t place) {
    const char *word = editing->tokens.items[place];
    size_t middle = strlen(word) / 2;
    if (!middle || (unsigned char)(word[middle - 1] | word[middle]) > 127 || !isalpha((unsigned char)word[middle]))
        return;
    char *typo = string_format("%.*s%c%c%s", (int)middle - 1, word, word[middle], word[middle - 1], word + middle + 1);
    add_edit(editing, place, typo);
    free(typo);
}

// Markers such as <unk> are left out: they are not text that someone would write.
static void add_known_token(Editing *editing, size_t place, size_t id) {
    const Tokenizer *tokenizer = corpus_tokenizer(editing->data);
    const char *token = tokenizer ? tokenizer_token(tokenizer, id) : NULL;
    if (!token || id == tokenizer_unknown_id(tokenizer) ||
        (id == tokenizer_pad_id(tokenizer) && tokenizer_reserves_pad(tokenizer)))
        return;
    Strings read_back = tokenizer_split(tokenizer, token);
    if (read_back.count == 1 && string_equal(read_back.items[0], token))
        add_edit(editing, place, token);
    strings_free(&read_back);
}

// The whole vocabulary if it is small, else an even spread of it that differs from place to place.
static void add_vocabulary_edits(Editing *editing, size_t place) {
    bool is_text = editing->batch->seeds->text != NULL;
    size_t size = is_text ? tokenizer_size(corpus_tokenizer(editing->data)) : model_vocabulary(editing->run->model),
           places = MIN(editing->tokens.count, editing->data->steps),
           stride = MAX(divide_up(size, MAX(REPLACEMENTS / places, LEAST_REPLACEMENTS)), 1);
    for (size_t id = random_below(&editing->random, stride); id < size; id += stride)
        if (is_text)
            add_known_token(editing, place, id);
        else if (id)
            add_edit(editing, place, phrase("%zu", id).text);
}

// Among bare ids, 0 is padding where the model masks it, or where only zeros lie between it and an end.
static bool is_padding(const Editing *editing, size_t place) {
    const Sample *seed = editing->batch->seeds;
    size_t step = seed->real.begin + place, steps = editing->data->steps;
    return seed->x[step] == 0 &&
           (activations_masked(&editing->run->activations[1], step, 0) || norm_of(NORM_L0, seed->x, step) == 0 ||
            norm_of(NORM_L0, seed->x + step, steps - step) == 0);
}

// A token that was cut off or dropped never reaches the model, so deleting it changes nothing.
static bool is_unread(const Editing *editing, size_t place) {
    if (editing->tokens.count <= editing->data->steps)
        return false;
    Sample without;
    bool same =
        build(editing, place, "", &without) &&
        !memcmp(without.x, editing->batch->seeds->x, editing->data->steps * editing->data->features * sizeof(float));
    sample_free(&without);
    return same;
}

static void list_edits(Editing *editing, unsigned uses) {
    for (size_t place = 0; place < editing->tokens.count; place++) {
        if (editing->batch->seeds->text ? is_unread(editing, place) : is_padding(editing, place))
            continue;
        if (uses & USE_SYNONYMS && editing->batch->domain->synonyms)
            add_synonym_edits(editing, place);
        // A deletion would move a tagger's answers to other steps, which is no change of mind.
        if (uses & USE_DELETIONS && !task_fixes_steps(editing->batch->domain->task))
            add_edit(editing, place, "");
        if (uses & USE_TYPOS)
            add_typo_edit(editing, place);
        if (uses & USE_ANY)
            add_vocabulary_edits(editing, place);
    }
}

// Takes the best edit, and moves all those for its place behind the `open` ones. Returns how many stay open.
static size_t choose_best(Editing *editing, size_t open) {
    Edit *edits = editing->edits, best = edits[0];
    size_t kept = 0;
    editing->chosen[best.place] = best.token;
    for (size_t k = 0; k < open; k++)
        if (edits[k].place != best.place) {
            Edit edit = edits[k];
            edits[k] = edits[kept];
            edits[kept++] = edit;
        }
    return kept;
}

static bool choose_edits(Editing *editing, size_t most) {
    size_t open = editing->edit_count;
    double margin = INFINITY;
    for (size_t made = 0; made < most && open && !progress_cancelled(editing->batch->progress); made++) {
        // Most sentences fall to one or two edits, so those are chosen from all.
        bool all = made < 2 || open <= BLOCK;
        measure(editing, all ? open : BLOCK);
        if (!all && editing->edits[0].margin >= margin)
            measure(editing, open);
        Edit best = editing->edits[0];
        if (!best.met && best.margin >= margin)
            return false;
        margin = best.margin;
        open = choose_best(editing, open);
        if (best.met)
            return true;
    }
    return false;
}

static void undo_needless(Editing *editing) {
    for (size_t place = 0; place < editing->tokens.count; place++) {
        Edit undone = {place};
        if (editing->chosen[place])
            measure_block(editing, &undone, 1);
        if (undone.met)
            editing->chosen[place] = NULL;
    }
}

static void keep(const Editing *editing, const Tier *tier) {
    const Batch *batch = editing->batch;
    Sample sample;
    build(editing, NOT_FOUND, NULL, &sample);
    double distance = sample_distance(editing->data, batch->seeds, &sample);
    size_t edits = sample_edits(editing->data, batch->seeds, &sample);
    if (distance > batch->options->oracle.radius || (batch->attacks->found && edits >= batch->attacks->edits)) {
        sample_free(&sample);
        return;
    }
    sample_free(&batch->attacks->sample);
    *batch->attacks = (Attack){true, false, sample, distance, edits, tier->means};
}

static void try_tier(Editing *editing, const Tier *tier) {
    double count = (double)editing->tokens.count,
           most = MIN(fmax(tier->share * count, 1), editing->batch->options->oracle.radius * count);
    // As many as the find so far, since one of them may then prove needless.
    if (editing->batch->attacks->found)
        most = MIN(most, (double)editing->batch->attacks->edits);
    list_edits(editing, tier->uses);
    if (choose_edits(editing, (size_t)(most + 1e-9))) {
        undo_needless(editing);
        keep(editing, tier);
    }
    for (size_t k = 0; k < editing->edit_count; k++)
        free(editing->edits[k].token);
    free(editing->edits);
    editing->edits = NULL;
    editing->edit_count = 0;
    memset((void *)editing->chosen, 0, editing->tokens.count * sizeof(char *));
}

static bool is_worth_trying(const Tier *tier, WordEdits allowed, const Attack *so_far) {
    if (allowed == WORDS_SYNONYMS && tier->kind == DATA_WORDS)
        return tier->uses == USE_SYNONYMS;
    // One word of the opposite meaning changes nearly any answer, and shows no fault.
    return !so_far->found || (so_far->edits > 1 && (allowed == WORDS_ANY || !(tier->uses & USE_ANY)));
}

bool attack_tokens(Batch *batch, Error *error) {
    const Dataset *data = batch->domain->data;
    Run *run = run_new(batch->domain->engine, BLOCK, data->steps, KEEP_NONE, error);
    if (!run)
        return false;
    run_begin(run, 1);
    run_set_sample(run, 0, batch->seeds);
    run_forward(run);
    batch->passes++;
    Editing editing = {batch,
                       data,
                       run,
                       attack_goal_new(batch->options, run, 0),
                       random_stream(batch->options->seed, batch->first),
                       sample_tokens(data, batch->seeds)};
    editing.chosen = NEW(const char *, editing.tokens.count);
    Attack *attack = batch->attacks;
    attack->already = attack_goal_met_by_seed(&editing.goal);
    DataKind kind = batch->seeds->text ? data->kind : DATA_IDS;
    for (const Tier *tier = tiers; tier < tiers + COUNT_OF(tiers) && !attack->already; tier++)
        if (tier->kind == kind && is_worth_trying(tier, batch->options->word_edits, attack))
            try_tier(&editing, tier);
    free((void *)editing.chosen);
    strings_free(&editing.tokens);
    attack_goal_free(&editing.goal);
    run_free(run);
    return true;
}
