// Decoys from tokens: a genetic search over replacements, drawn from the operators and from the pool's own tokens. A
// molecule is respelled afresh each time, since halves of two spellings make another molecule.
#include "generate/decoy_parts.h"
#include "rnnscope/corpus.h"
#include "rnnscope/memory.h"

#include <math.h>
#include <string.h>

enum { POPULATION = 50, GENERATIONS = 100, PATIENCE = 8, TOURNAMENT = 3 };

// A genome has, for each token of the seed, what stands in its place, or NULL.
typedef struct {
    const Trials *trials;
    const Dataset *data;
    Trial *trial;
    Run *run;
    Strings tokens;
    Strings drawn;                    // owns what genomes point to
    size_t most;                      // replacements
    const char **parents, **children; // [POPULATION][tokens.count]
    double fitness[POPULATION];       // of the parents
} Breeding;

// Among bare ids, 0 is taken for padding.
static bool is_open(const Breeding *breeding, const char *token) {
    return breeding->trial->seed.text || !string_equal(token, "0");
}

static void replace(Breeding *breeding, const char **genome, size_t place, const char *token) {
    const char *old = breeding->tokens.items[place];
    if (string_equal(old, token) || !is_open(breeding, old) || !is_open(breeding, token))
        return;
    strings_add(&breeding->drawn, "%s", token);
    genome[place] = breeding->drawn.items[breeding->drawn.count - 1];
}

static Strings draw_by_operator(const Breeding *breeding, const InputOperator *change) {
    Specimen changed = specimen_copy(breeding->data, &breeding->trial->seed);
    Dose dose = {1 / (double)breeding->tokens.count, WHOLE_RANGE, &breeding->trial->random};
    change->apply(breeding->trials->domain, dose, &changed);
    Strings tokens = specimen_tokens(breeding->data, &changed);
    specimen_free(&changed);
    return tokens;
}

static Strings draw_from_pool(const Breeding *breeding) {
    Specimen other = specimen_of(breeding->data, random_below(&breeding->trial->random, breeding->data->count));
    Strings tokens = specimen_tokens(breeding->data, &other);
    specimen_free(&other);
    return tokens;
}

// Half of the draws go to the operators that replace tokens, where they suit the data.
static void mutate(Breeding *breeding, const char **genome) {
    static const char *const replacing[] = {"synonym", "typo"};
    Random *random = &breeding->trial->random;
    size_t choice = random_below(random, 2 * COUNT_OF(replacing)), count = breeding->tokens.count;
    Error unsuited;
    const InputOperator *change =
        choice < COUNT_OF(replacing) ? operator_find(breeding->data, replacing[choice], &unsuited) : NULL;
    Strings tokens = change ? draw_by_operator(breeding, change) : draw_from_pool(breeding);
    for (size_t place = 0; change && tokens.count == count && place < count; place++)
        replace(breeding, genome, place, tokens.items[place]);
    if (!change && tokens.count)
        replace(breeding, genome, random_below(random, count), tokens.items[random_below(random, tokens.count)]);
    strings_free(&tokens);
}

// Keeps a fair sample of the replacements, as many as are allowed.
static void trim(const Breeding *breeding, const char **genome) {
    size_t left = 0, room = breeding->most;
    for (size_t place = 0; place < breeding->tokens.count; place++)
        left += genome[place] != NULL;
    for (size_t place = 0; place < breeding->tokens.count; place++) {
        if (genome[place] && random_below(&breeding->trial->random, left--) >= room)
            genome[place] = NULL;
        room -= genome[place] != NULL;
    }
}

static const char **choose_parent(const Breeding *breeding) {
    size_t best = random_below(&breeding->trial->random, POPULATION);
    for (size_t round = 1; round < TOURNAMENT; round++) {
        size_t other = random_below(&breeding->trial->random, POPULATION);
        best = breeding->fitness[other] > breeding->fitness[best] ? other : best;
    }
    return breeding->parents + best * breeding->tokens.count;
}

static void breed(Breeding *breeding, const char **child) {
    const char **mother = choose_parent(breeding), **father = choose_parent(breeding);
    for (size_t place = 0; place < breeding->tokens.count; place++)
        child[place] = (random_below(&breeding->trial->random, 2) ? mother : father)[place];
    mutate(breeding, child);
    trim(breeding, child);
}

// The seed itself, if the model cannot take the text or would read it as other tokens.
static Specimen express(const Breeding *breeding, const char **genome) {
    const Specimen *seed = &breeding->trial->seed;
    Specimen specimen = specimen_copy(breeding->data, seed);
    Strings tokens = {0};
    for (size_t place = 0, id; place < breeding->tokens.count; place++)
        if (seed->text)
            strings_add(&tokens, "%s", genome[place] ? genome[place] : breeding->tokens.items[place]);
        else if (genome[place] && parse_size(genome[place], &id))
            specimen.x[seed->real.begin + place] = (float)id;
    if (seed->text) {
        char *text = tokenizer_join(corpus_tokenizer(breeding->data), &tokens);
        Strings read_back = tokenizer_split(corpus_tokenizer(breeding->data), text);
        if (read_back.count == tokens.count)
            specimen_set_text(breeding->data, &specimen, text);
        strings_free(&read_back);
        free(text);
    }
    strings_free(&tokens);
    return specimen;
}

// The first child is the best parent as it is.
static Specimen next_child(Breeding *breeding, size_t index, size_t best) {
    size_t count = breeding->tokens.count;
    const char **child = breeding->children + index * count;
    if (breeding->data->kind == DATA_MOLECULES) {
        Specimen spelling = specimen_copy(breeding->data, &breeding->trial->seed);
        const InputOperator *respell = operator_at(breeding->data, 0);
        respell->apply(breeding->trials->domain, (Dose){respell->usual, WHOLE_RANGE, &breeding->trial->random},
                       &spelling);
        return spelling;
    }
    if (index)
        breed(breeding, child);
    else
        memcpy((void *)child, (const void *)(breeding->parents + best * count), count * sizeof *child);
    return express(breeding, child);
}

// Returns the best of the new generation.
static size_t next_generation(Breeding *breeding, size_t best) {
    Specimen specimens[POPULATION];
    for (size_t k = 0; k < POPULATION; k++) {
        specimens[k] = next_child(breeding, k, best);
        run_set_input(breeding->run, k, specimens[k].x);
    }
    run_forward(breeding->run);
    best = 0;
    for (size_t k = 0; k < POPULATION; k++) {
        breeding->fitness[k] = trial_judge(breeding->trials, breeding->trial, &specimens[k], breeding->run, k).fitness;
        best = breeding->fitness[k] > breeding->fitness[best] ? k : best;
        specimen_free(&specimens[k]);
    }
    const char **grown = breeding->children;
    breeding->children = breeding->parents;
    breeding->parents = grown;
    return best;
}

static void evolve(Breeding *breeding) {
    double record = -INFINITY;
    size_t best = 0, stalled = 0;
    for (size_t generation = 0; generation < GENERATIONS && stalled < PATIENCE && !breeding->trial->done &&
                                !progress_cancelled(breeding->trials->progress);
         generation++) {
        best = next_generation(breeding, best);
        stalled = breeding->fitness[best] > record ? 0 : stalled + 1;
        record = fmax(record, breeding->fitness[best]);
    }
}

bool decoy_tokens(const Trials *trials, Error *error) {
    const Dataset *data = trials->domain->data;
    Run *run = run_new(trials->domain->engine, POPULATION, data->steps, KEEP_NONE, error);
    if (!run)
        return false;
    Breeding breeding = {trials, data, trials->trials, run, specimen_tokens(data, &trials->trials->seed)};
    size_t open = 0;
    for (size_t place = 0; place < breeding.tokens.count; place++)
        open += is_open(&breeding, breeding.tokens.items[place]);
    breeding.most = MAX((size_t)(DECOY_SHARE * (double)MIN(open, data->steps)), 1);
    breeding.parents = NEW(const char *, POPULATION *breeding.tokens.count);
    breeding.children = NEW(const char *, POPULATION *breeding.tokens.count);
    if (open)
        evolve(&breeding);
    free((void *)breeding.parents);
    free((void *)breeding.children);
    strings_free(&breeding.tokens);
    strings_free(&breeding.drawn);
    run_free(run);
    return true;
}
