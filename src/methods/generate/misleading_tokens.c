// Misleading inputs from tokens: a genetic search over replacements, drawn from the operators and from the pool's own
// tokens. A molecule is respelled afresh each time, since halves of two spellings make another molecule.
#include "methods/generate/misleading_parts.h"
#include "methods/generate/sentence.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/corpus.h"

#include <math.h>
#include <string.h>

enum { POPULATION = 50, GENERATIONS = 100, PATIENCE = 8, TOURNAMENT = 3 };
enum { OPERATOR_DRAWS = 16, POOL_DRAWS = 32, TOKENS_A_DRAW = 32 };

typedef struct {
    char *token;
    size_t id;
    size_t place; // among the seed's tokens; NOT_FOUND for anywhere
} Gene;

typedef struct {
    Gene *items;
    size_t count;
} Genes;

// A genome has, for each token of the seed, what stands in its place, or NULL.
typedef struct {
    const Attempts *attempts;
    const Dataset *data;
    Attempt *attempt;
    Run *run;
    Strings tokens;
    size_t *steps; // where each token reaches the model; NOT_FOUND for padding, and for one that is cut off
    size_t most;   // replacements
    // Tokenising costs more than the model does, so genes are drawn once and the search works on their ids.
    Genes from_operators, from_pool;
    const Gene **parents, **children; // [POPULATION][tokens.count]
    double fitness[POPULATION];       // of the parents
} Breeding;

// Returns how many tokens can be replaced.
static size_t find_steps(Breeding *breeding) {
    const Sample *seed = &breeding->attempt->seed;
    Tokens framed = seed->text ? corpus_frame(breeding->data, seed->text) : (Tokens){0};
    size_t open = 0;
    breeding->steps = NEW(size_t, breeding->tokens.count);
    for (size_t place = 0; place < breeding->tokens.count; place++) {
        size_t step = seed->text ? framed.items[place].step : seed->real.begin + place;
        bool is_open = step < breeding->data->steps && (size_t)seed->x[step] != padding_id(breeding->data);
        breeding->steps[place] = is_open ? step : NOT_FOUND;
        open += is_open;
    }
    tokens_free(&framed);
    return open;
}

static void add_gene(const Breeding *breeding, Genes *genes, const char *token, size_t place) {
    const Tokenizer *tokenizer = corpus_tokenizer(breeding->data);
    size_t id = NOT_FOUND;
    if (!breeding->attempt->seed.text)
        parse_size(token, &id);
    else if ((id = tokenizer_id(tokenizer, token)) == NOT_FOUND)
        id = tokenizer_unknown_id(tokenizer);
    if (id != NOT_FOUND && id != padding_id(breeding->data))
        APPEND(genes->items, genes->count, (Gene){string_copy(token), id, place});
}

static void draw_from_operator(Breeding *breeding, const char *name) {
    Error unsuited;
    const InputOperator *change = operator_find(breeding->data, name, &unsuited);
    for (size_t draw = 0; change && draw < OPERATOR_DRAWS; draw++) {
        Sample changed = sample_copy(breeding->data, &breeding->attempt->seed);
        change->apply(breeding->attempts->domain, (Strength){change->most, WHOLE_RANGE, &breeding->attempt->random},
                      &changed);
        Strings tokens = sample_tokens(breeding->data, &changed);
        for (size_t place = 0; tokens.count == breeding->tokens.count && place < tokens.count; place++)
            if (!string_equal(tokens.items[place], breeding->tokens.items[place]))
                add_gene(breeding, &breeding->from_operators, tokens.items[place], place);
        strings_free(&tokens);
        sample_free(&changed);
    }
}

static void draw_from_pool(Breeding *breeding) {
    Random *random = &breeding->attempt->random;
    for (size_t draw = 0; draw < POOL_DRAWS; draw++) {
        Sample other = sample_of(breeding->data, random_below(random, breeding->data->count));
        Strings tokens = sample_tokens(breeding->data, &other);
        for (size_t k = 0; k < MIN(tokens.count, TOKENS_A_DRAW); k++)
            add_gene(breeding, &breeding->from_pool, tokens.items[random_below(random, tokens.count)], NOT_FOUND);
        strings_free(&tokens);
        sample_free(&other);
    }
}

static void genes_free(Genes *genes) {
    for (size_t k = 0; k < genes->count; k++)
        free(genes->items[k].token);
    free(genes->items);
}

static void mutate(const Breeding *breeding, const Gene **genome) {
    Random *random = &breeding->attempt->random;
    const Genes *genes =
        breeding->from_operators.count && !random_below(random, 4) ? &breeding->from_operators : &breeding->from_pool;
    if (!genes->count)
        return;
    const Gene *gene = &genes->items[random_below(random, genes->count)];
    size_t place = gene->place == NOT_FOUND ? random_below(random, breeding->tokens.count) : gene->place;
    if (breeding->steps[place] != NOT_FOUND)
        genome[place] = gene;
}

// Keeps a fair sample of the replacements, as many as are allowed.
static void trim(const Breeding *breeding, const Gene **genome) {
    size_t left = 0, room = breeding->most;
    for (size_t place = 0; place < breeding->tokens.count; place++)
        left += genome[place] != NULL;
    for (size_t place = 0; place < breeding->tokens.count; place++) {
        if (genome[place] && random_below(&breeding->attempt->random, left--) >= room)
            genome[place] = NULL;
        room -= genome[place] != NULL;
    }
}

static const Gene **choose_parent(const Breeding *breeding) {
    size_t best = random_below(&breeding->attempt->random, POPULATION);
    for (size_t round = 1; round < TOURNAMENT; round++) {
        size_t other = random_below(&breeding->attempt->random, POPULATION);
        best = breeding->fitness[other] > breeding->fitness[best] ? other : best;
    }
    return breeding->parents + best * breeding->tokens.count;
}

static void breed(Breeding *breeding, const Gene **child) {
    const Gene **mother = choose_parent(breeding), **father = choose_parent(breeding);
    for (size_t place = 0; place < breeding->tokens.count; place++)
        child[place] = (random_below(&breeding->attempt->random, 2) ? mother : father)[place];
    mutate(breeding, child);
    trim(breeding, child);
}

// Only x shows the replacements.
static Sample express(const Breeding *breeding, const Gene **genome) {
    Sample sample = sample_copy(breeding->data, &breeding->attempt->seed);
    for (size_t place = 0; place < breeding->tokens.count; place++)
        if (genome[place])
            sample.x[breeding->steps[place]] = (float)genome[place]->id;
    return sample;
}

// A text may read back as other tokens than it was joined from, so it is judged afresh.
static void write_out(Breeding *breeding, const Gene **genome) {
    Attempt *attempt = breeding->attempt;
    Strings tokens = {0};
    for (size_t place = 0; place < breeding->tokens.count; place++)
        strings_add(&tokens, "%s", genome[place] ? genome[place]->token : breeding->tokens.items[place]);
    char *text = tokenizer_join(corpus_tokenizer(breeding->data), &tokens);
    Sample sample = sample_copy(breeding->data, &attempt->seed);
    attempt->found = false;
    if (sample_set_text(breeding->data, &sample, text) &&
        sample_edits(breeding->data, &attempt->seed, &sample) <= breeding->most) {
        run_begin(breeding->run, 1);
        run_set_sample(breeding->run, 0, &sample);
        run_forward(breeding->run);
        attempt_evaluate(breeding->attempts, attempt, &sample, breeding->run, 0);
    }
    sample_free(&sample);
    free(text);
    strings_free(&tokens);
}

// The first child is the best parent as it is.
static Sample next_child(Breeding *breeding, size_t index, size_t best) {
    size_t count = breeding->tokens.count;
    const Gene **child = breeding->children + index * count;
    if (breeding->data->kind == DATA_MOLECULES) {
        Sample spelling = sample_copy(breeding->data, &breeding->attempt->seed);
        const InputOperator *respell = operator_at(breeding->data, 0);
        respell->apply(breeding->attempts->domain, (Strength){respell->usual, WHOLE_RANGE, &breeding->attempt->random},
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
    Sample samples[POPULATION];
    for (size_t k = 0; k < POPULATION; k++) {
        samples[k] = next_child(breeding, k, best);
        run_set_sample(breeding->run, k, &samples[k]);
    }
    run_forward(breeding->run);
    best = 0;
    for (size_t k = 0; k < POPULATION; k++) {
        breeding->fitness[k] =
            attempt_evaluate(breeding->attempts, breeding->attempt, &samples[k], breeding->run, k).fitness;
        best = breeding->fitness[k] > breeding->fitness[best] ? k : best;
        sample_free(&samples[k]);
    }
    const Gene **grown = breeding->children;
    breeding->children = breeding->parents;
    breeding->parents = grown;
    return best;
}

// Returns the best of the last generation.
static size_t evolve(Breeding *breeding) {
    double record = -INFINITY;
    size_t best = 0, stalled = 0;
    for (size_t generation = 0; generation < GENERATIONS && stalled < PATIENCE && !breeding->attempt->done &&
                                !progress_cancelled(breeding->attempts->progress);
         generation++) {
        best = next_generation(breeding, best);
        stalled = breeding->fitness[best] > record ? 0 : stalled + 1;
        record = fmax(record, breeding->fitness[best]);
    }
    return best;
}

static void replace_tokens(Breeding *breeding) {
    draw_from_operator(breeding, "synonym");
    draw_from_operator(breeding, "typo");
    draw_from_pool(breeding);
    size_t best = evolve(breeding);
    if (breeding->attempt->found && breeding->attempt->seed.text)
        write_out(breeding, breeding->parents + best * breeding->tokens.count);
    genes_free(&breeding->from_operators);
    genes_free(&breeding->from_pool);
}

bool misleading_tokens(const Attempts *attempts, Error *error) {
    const Dataset *data = attempts->domain->data;
    Run *run = run_new(attempts->domain->engine, POPULATION, data->steps, KEEP_NONE, error);
    if (!run)
        return false;
    Breeding breeding = {attempts, data, attempts->attempts, run, sample_tokens(data, &attempts->attempts->seed)};
    size_t open = find_steps(&breeding);
    breeding.most = MAX((size_t)(MISLEADING_SHARE * (double)open), 1);
    breeding.parents = NEW(const Gene *, POPULATION *breeding.tokens.count);
    breeding.children = NEW(const Gene *, POPULATION *breeding.tokens.count);
    if (open && data->kind == DATA_MOLECULES)
        evolve(&breeding);
    else if (open)
        replace_tokens(&breeding);
    free((void *)breeding.parents);
    free((void *)breeding.children);
    strings_free(&breeding.tokens);
    free(breeding.steps);
    run_free(run);
    return true;
}
