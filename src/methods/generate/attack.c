// Hands the seeds, in batches, to the search that suits their kind.
#include "methods/generate/attack_parts.h"
#include "rnnscope/base/memory.h"

#include <stdatomic.h>

// A gradient's last bits depend on its batch, so the size of a batch never depends on the threads.
enum { BATCH_SEEDS = 12, BYTES_FOR_BATCH = 32 << 20 };

typedef struct {
    bool (*search)(Batch *batch, Error *error);
    const char *means;
} Method;

static const Method methods[] = {
    [DATA_NUMBERS] = {attack_numbers, "values stay within the range that each feature has in the data"},
    [DATA_IMAGE] = {attack_numbers, "pixels stay within the range of the data"},
    [DATA_IDS] = {attack_tokens, "any id may take the place of another, except that of padding"},
    [DATA_WORDS] = {attack_tokens},
    [DATA_CHARACTERS] = {attack_tokens, "a character may be deleted, or replaced by any known one"},
    [DATA_MOLECULES] = {attack_molecule, "a molecule is only respelled, and the spelling that moves the output most is "
                                         "kept"},
};

const char *attack_means(DataKind kind, WordEdits word_edits) {
    static const char *const for_words[] = {
        [WORDS_MILD] = "the fewest synonyms, deletions and typos; failing that, any known word (--edits changes it)",
        [WORDS_SYNONYMS] = "only synonyms, on up to a fifth of the words",
        [WORDS_ANY] = "a word may be deleted, mistyped, or replaced by any known one",
    };
    return kind == DATA_WORDS ? for_words[word_edits] : methods[kind].means;
}

typedef struct {
    Batch whole;
    size_t batch_size;
    _Atomic size_t passes;
    _Atomic bool failed;
    Error *error;
} AttackWork;

static void search_batch(void *context, size_t item, UNUSED size_t worker) {
    AttackWork *work = context;
    Batch batch = work->whole;
    batch.first = item * work->batch_size;
    batch.count = MIN(work->batch_size, batch.count - batch.first);
    batch.seeds += batch.first;
    batch.attacks += batch.first;
    Error error;
    if (!work->failed && !methods[batch.domain->data->kind].search(&batch, &error) &&
        !atomic_exchange(&work->failed, true))
        *work->error = error;
    work->passes += batch.passes;
    progress_advance(batch.options->stage ? batch.progress : NULL, batch.count);
}

size_t seeds_in_batch(const Domain *domain) {
    if (domain->data->kind >= DATA_IDS)
        return 1;
    size_t fitting = BYTES_FOR_BATCH / run_bytes_per_input(engine_model(domain->engine), domain->data->steps, KEEP_ALL);
    return CLAMP(fitting, 1, BATCH_SEEDS);
}

bool attack_seeds(const Domain *domain, const AttackOptions *options, const Sample *seeds, size_t count,
                  Workers workers, Attacks *attacks, Error *error) {
    *attacks = (Attacks){0};
    if (options->targeted && options->target >= options->oracle.task->classes)
        return FAIL_USAGE(error, "the model has no class %zu to aim for", options->target);
    *attacks = (Attacks){NEW(Attack, count), count};
    for (size_t k = 0; k < count; k++)
        attacks->items[k].sample = sample_copy(domain->data, &seeds[k]);
    AttackWork work = {
        {domain, options, seeds, attacks->items, 0, count, workers.progress}, seeds_in_batch(domain), .error = error};
    progress_begin(options->stage ? workers.progress : NULL, options->stage, count);
    parallel_for(workers, divide_up(count, work.batch_size), search_batch, &work);
    attacks->passes = work.passes;
    for (size_t k = 0; k < count; k++)
        attacks->found += attacks->items[k].found;
    if (work.failed)
        attacks_free(attacks);
    return !work.failed;
}

void attacks_free(Attacks *attacks) {
    for (size_t k = 0; k < attacks->count; k++) {
        sample_free(&attacks->items[k].sample);
        free(attacks->items[k].spelling);
    }
    free(attacks->items);
    *attacks = (Attacks){0};
}
