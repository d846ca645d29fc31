// Draws mutants a group at a time, and draws again those that change nothing, repeat another or fail the filter.
#include "methods/mutants/work.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/string_index.h"

#include <inttypes.h>
#include <string.h>

enum { FIRST_GROUP = 16, ATTEMPTS = 10, KEYS_A_SEED = 10000000 };
static const double KEPT_ACCURACY = 0.9;

static bool passes_filter(const AnalysisWork *work, const Group *group, size_t index, const Tests *tests) {
    size_t right = 0;
    for (size_t test = 0; test < tests->count; test++)
        right += (group->marks[index * tests->count + test] & IS_RIGHT) != 0;
    return (double)right >= KEPT_ACCURACY * (double)work->filter_right;
}

static bool is_filtered(const AnalysisWork *work, const Mutant *mutant) {
    return work->analysis->options.filter_count && !mutation_is_dynamic(mutant->spec.id);
}

// One of the `count` places, and how often it has been drawn.
typedef struct {
    size_t place, attempts;
} Slot;

static MutantSpec mutant_spec_for(const AnalysisOptions *options, Slot slot) {
    if (options->named)
        return options->named[slot.place];
    size_t kinds = 0;
    for (MutationId id = 0; id < MUTATIONS; id++)
        kinds += options->ops[id];
    MutantSpec spec = options->spec;
    spec.id = 0;
    for (size_t passed = slot.place % MAX(kinds, 1); !options->ops[spec.id] || passed-- > 0;)
        spec.id++;
    spec.key = (options->seed % KEYS_A_SEED * KEYS_A_SEED + slot.place) * ATTEMPTS + slot.attempts;
    return spec;
}

static uint64_t hash_more(uint64_t hash, const size_t *numbers, size_t count, float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    for (size_t k = 0; k <= count; k++) {
        hash = (hash ^ (k < count ? numbers[k] : bits)) * 0x9E3779B97F4A7C15;
        hash ^= hash >> 32;
    }
    return hash;
}

// Of what it does, whatever its operator and key.
static uint64_t mutant_hash(const Mutant *mutant) {
    const Intervention *change = &mutant->intervention;
    size_t where[] = {change->rnn, change->signal, change->step, change->change, change->source_step};
    uint64_t hash = hash_more(0x5DEECE66D, where, COUNT_OF(where), mutant->factors ? *mutant->factors : change->value);
    for (size_t k = 0; k < mutant->change_count; k++) {
        const WeightChange *weight = &mutant->changes[k];
        size_t at[] = {weight->site.layer, weight->site.direction, weight->kind, weight->index};
        hash = hash_more(hash, at, COUNT_OF(at), weight->value);
    }
    return hash;
}

typedef struct {
    Strings hashes;
    StringIndex index;
} Drawn;

// False if the slot's attempts run out before one that changes something and is new. Named mutants are always taken.
static bool draw_new(const AnalysisWork *work, Drawn *drawn, Slot *slot, Mutant *mutant) {
    const AnalysisOptions *options = &work->analysis->options;
    for (; slot->attempts < ATTEMPTS; slot->attempts++) {
        *mutant = mutant_new(work->model, mutant_spec_for(options, *slot), work->steps);
        if (options->named)
            return true;
        Phrase hash = phrase("%016" PRIx64, mutant_hash(mutant));
        if (!mutant_is_inert(mutant) && string_index_find(&drawn->index, hash.text, 16) == NOT_FOUND) {
            strings_add(&drawn->hashes, "%s", hash.text);
            string_index_add(&drawn->index, drawn->hashes.items[drawn->hashes.count - 1], 0);
            return true;
        }
        mutant_free(mutant);
    }
    return false;
}

// Sets `accepted` for each mutant, from a run on the filter's own tests.
static bool filter_apart(AnalysisWork *work, const Mutant *mutants, size_t count, bool *accepted) {
    Mutant *filtered = NEW(Mutant, count);
    size_t taken = 0;
    for (size_t k = 0; k < count; k++)
        if (is_filtered(work, &mutants[k]))
            filtered[taken++] = mutants[k];
    Group group = group_new(filtered, taken, &work->filter, false);
    bool finished = !taken || runner_run(work->runner, &work->filter, NULL, work->filter.count, &group);
    work->analysis->plain_multiply_adds += work->plain_cost * work->filter.count * taken;
    for (size_t k = 0, index = 0; k < count; k++)
        accepted[k] = !is_filtered(work, &mutants[k]) || passes_filter(work, &group, index++, &work->filter);
    group_free(&group);
    free(filtered);
    return finished;
}

// Runs those that the filter takes, or for DM# only lists them.
static bool try_group(AnalysisWork *work, const Mutant *mutants, size_t count, bool *accepted, MutantSpec *listed,
                      size_t *listed_count) {
    if (!work->filters_on_tests && !filter_apart(work, mutants, count, accepted))
        return false;
    Mutant *kept = NEW(Mutant, count);
    size_t kept_count = 0;
    for (size_t k = 0; k < count; k++) {
        if (listed && accepted[k])
            listed[(*listed_count)++] = mutants[k].spec;
        else if (work->filters_on_tests || accepted[k])
            kept[kept_count++] = mutants[k];
    }
    Group group = group_new(kept, kept_count, &work->tests, work->analysis->outputs);
    bool finished = run_group(work, &group);
    for (size_t k = 0; finished && k < kept_count; k++) {
        if (work->filters_on_tests &&
            !(accepted[k] = !is_filtered(work, &kept[k]) || passes_filter(work, &group, k, &work->tests)))
            work->analysis->plain_multiply_adds += work->plain_cost * work->plain_tests;
        else
            publish_result(work, &group, k);
    }
    group_free(&group);
    free(kept);
    return finished;
}

bool draw_mutants(AnalysisWork *work, MutantSpec *listed, size_t *listed_count) {
    MutationAnalysis *analysis = work->analysis;
    const AnalysisOptions *options = &analysis->options;
    Slot *queue = NULL, slots[GROUP];
    Mutant mutants[GROUP];
    Drawn drawn = {0};
    size_t queued = 0;
    for (size_t place = 0; place < options->count; place++)
        APPEND(queue, queued, (Slot){place});
    bool finished = true, accepted[GROUP] = {0};
    for (size_t next = 0; finished && next < queued;) {
        size_t count = 0, settled = 0;
        // A small first group gives early results, but mutants above the last recurrent layer cost less than another
        // cache.
        for (size_t size = GROUP, start = next; next < queued && count < size; next++) {
            Slot slot = queue[next];
            if (!draw_new(work, &drawn, &slot, &mutants[count]))
                continue;
            if (start == 0 && mutants[count].first_layer <= work->model->rnns[work->model->rnn_count - 1].layer)
                size = FIRST_GROUP;
            slots[count++] = slot;
        }
        finished = try_group(work, mutants, count, accepted, listed, listed_count);
        for (size_t k = 0; k < count; k++) {
            analysis->rejected += finished && !accepted[k];
            if (!accepted[k] && slots[k].attempts + 1 < ATTEMPTS)
                APPEND(queue, queued, (Slot){slots[k].place, slots[k].attempts + 1});
            else
                settled++;
            mutant_free(&mutants[k]);
        }
        progress_advance(work->progress, settled);
    }
    string_index_free(&drawn.index);
    strings_free(&drawn.hashes);
    free(queue);
    return finished;
}
