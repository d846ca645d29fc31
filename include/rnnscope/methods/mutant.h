// A mutant is a small seeded patch to a model: some new weights, or a change to a signal as the model runs.
#pragma once

#include "rnnscope/engine/engine.h"

// DeepMutation's five, then DeepMutation++'s twelve for recurrent layers.
typedef enum {
    MUTATE_GF,
    MUTATE_WS,
    MUTATE_NEB,
    MUTATE_NAI,
    MUTATE_NS,
    MUTATE_WGF,
    MUTATE_WPR,
    MUTATE_WQ,
    MUTATE_SGGF,
    MUTATE_SGPR,
    MUTATE_SSC,
    MUTATE_SR,
    MUTATE_SGF,
    MUTATE_SPR,
    MUTATE_DGC,
    MUTATE_DGGF,
    MUTATE_DGPR,
    MUTATIONS
} MutationId;

static inline bool mutation_is_dynamic(MutationId id) {
    return id >= MUTATE_SSC;
}
const char *mutation_name(MutationId id);
const char *mutation_help(MutationId id);
// MUTATIONS when there is none.
MutationId mutation_named(const char *name);

// Where a mutant may act: a dense layer, or one direction of a recurrent one.
typedef struct {
    size_t layer, direction;
} Site;

#define ANY_SITE ((Site){NOT_FOUND, 0})

const char *site_name(const Model *model, Site site);
// The error lists the sites.
bool site_named(const Model *model, const char *name, Site *site, Error *error);
// Whether the operator can act there, or with ANY_SITE anywhere, on inputs of this many steps.
bool mutation_suits(MutationId id, const Model *model, Site site, size_t steps);

// All that decides a mutant.
typedef struct {
    MutationId id;
    Site site;   // ANY_SITE: drawn in proportion to the neurons
    bool spread; // the first five pick their targets from every site at once
    double ratio;
    uint64_t key;
    size_t unit; // for the neuron operators, just this one; else NOT_FOUND
} MutantSpec;

typedef struct {
    Site site;
    WeightKind kind;
    size_t index;
    float value;
} WeightChange;

typedef struct {
    MutantSpec spec;       // with the site that was drawn
    WeightChange *changes; // only those that differ from the model's; none for the other kind of mutant
    size_t change_count;
    Intervention intervention;      // its `rnn` is NOT_FOUND for a mutant of weights
    float *factors;                 // the intervention's values
    size_t first_layer, first_step; // nothing before these differs from the original
} Mutant;

// The operator must suit the site.
Mutant mutant_new(const Model *model, MutantSpec spec, size_t steps);
void mutant_free(Mutant *mutant);
static inline bool mutant_is_inert(const Mutant *mutant) {
    return !mutant->change_count && mutant->intervention.rnn == NOT_FOUND;
}

// "gf:lstm_2:17:0.01", "neb:*:3:0.01" when spread, or "neb:lstm_2:u42". The caller frees it.
char *mutant_spec_name(const Model *model, MutantSpec spec);
bool mutant_spec_named(const Model *model, const char *name, size_t steps, MutantSpec *spec, Error *error);
// What it does, in a few words.
Phrase mutant_describe(const Model *model, const Mutant *mutant);

// On an engine of the caller's own, in time that goes with the patch. An intervention is the caller's to give to a run.
void mutant_apply(const Mutant *mutant, Engine *engine);
void mutant_remove(const Mutant *mutant, Engine *engine);
