// The one operator for molecules, and the check that they are SMILES.
#include "methods/generate/tokens.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/corpus.h"
#include "rnnscope/data/smiles.h"

enum { TRIES = 100 };

bool molecules_check(const Dataset *data, Strings *assumptions, Error *error) {
    size_t skipped = 0, first = 0;
    const char *obstacle = NULL;
    for (size_t position = 0; position < data->count; position++) {
        const char *text = corpus_text(data, position);
        Molecule *molecule = smiles_parse(text ? text : "", error);
        if (!molecule)
            return FAIL_WITHIN(error, "%s: input %zu is not SMILES (correct it, or leave it out with --range)",
                               data->path, dataset_index(data, position));
        if (smiles_obstacle(molecule) && !skipped++) {
            first = dataset_index(data, position);
            obstacle = smiles_obstacle(molecule);
        }
        molecule_free(molecule);
    }
    if (skipped)
        strings_add(assumptions, "%s cannot be respelled safely; the first is input %zu, which has %s",
                    counted(skipped, "molecule").text, first, obstacle);
    return true;
}

// Whether the model would read all of it.
static bool fits(const Dataset *data, const char *smiles) {
    Tokens tokens = corpus_frame(data, smiles);
    size_t kept = 0;
    while (kept < tokens.count && tokens.items[kept].status == TOKEN_KEPT)
        kept++;
    bool whole = kept == tokens.count;
    tokens_free(&tokens);
    return whole;
}

bool respell(const Domain *domain, Strength strength, Sample *sample) {
    // A walk rewrites the whole string, so it cannot keep to a part.
    if (!sample->text || strength.span.begin > sample->real.begin || strength.span.end < sample->real.end)
        return false;
    Error error;
    Molecule *molecule = smiles_parse(sample->text, &error);
    char *padded = string_copy(sample->text);
    const char *original = string_trim(padded);
    bool changed = false;
    for (size_t attempt = 0; molecule && !changed && attempt < TRIES; attempt++) {
        char *smiles = smiles_write(molecule, strength.random);
        changed = smiles && !string_equal(string_trim(smiles), original) && fits(domain->data, smiles) &&
                  sample_set_text(domain->data, sample, smiles);
        free(smiles);
    }
    free(padded);
    molecule_free(molecule);
    return changed;
}
