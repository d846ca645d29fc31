// Every token is tried on a few inputs, and the best on more. A trigger then grows from the best, a token at a time.
#include "methods/trigger/search.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/data/corpus.h"

#include <string.h>

// Each round keeps a quarter of the candidates, and tries them on twice the inputs.
enum { MOST_FIRST_INPUTS = 4, MOST_INPUTS = 128, SHORTLIST = 256, CHECK_INPUTS = 200 };
// Multiply-adds for the first round: about a second.
static const double FIRST_WORK = 1e10;

typedef struct {
    size_t ids[MOST_TRIGGER_TOKENS], count;
} Candidate;

// Among bare ids that the model does not mask, the zeros at each end are padding too.
static Range token_steps(const Dataset *data, size_t position) {
    Range real = dataset_real_steps(data, position);
    if (data->kind != DATA_IDS || data->masks)
        return real;
    float *x = NEW(float, data->steps);
    dataset_read(data, position, x);
    while (real.end - real.begin > 1 && x[real.begin] == 0)
        real.begin++;
    while (real.end - real.begin > 1 && x[real.end - 1] == 0)
        real.end--;
    free(x);
    return real;
}

size_t token_step(const Dataset *data, size_t position, size_t count, double place) {
    Range real = token_steps(data, position);
    size_t length = real.end - real.begin;
    return real.begin + (size_t)(place * (double)(length - MIN(count, length) + 1));
}

static void put_token(size_t id, size_t features, float *row) {
    memset(row, 0, features * sizeof(float));
    row[features > 1 ? id : 0] = features > 1 ? 1 : (float)id;
}

void put_tokens(const size_t *ids, size_t count, const Dataset *data, size_t position, size_t step, float *x) {
    for (size_t k = 0, end = dataset_real_steps(data, position).end; k < count && step + k < end; k++)
        put_token(ids[k], data->features, x + (step + k) * data->features);
}

// Padding and markers such as <unk> are not text that someone could write.
static bool can_be_written(const Dataset *data, size_t id) {
    const Tokenizer *tokenizer = corpus_tokenizer(data);
    if (!corpus_text(data, 0))
        return id > 0;
    const char *token = tokenizer_token(tokenizer, id);
    if (!token || id == tokenizer_unknown_id(tokenizer) ||
        (id == tokenizer_pad_id(tokenizer) && tokenizer_reserves_pad(tokenizer)))
        return false;
    Strings pieces = tokenizer_split(tokenizer, token);
    bool whole = pieces.count == 1 && tokenizer_id(tokenizer, pieces.items[0]) == id;
    strings_free(&pieces);
    return whole;
}

// Adds to each score the log of the class's probability, with that candidate at one place of one random input.
static void score_on_an_input(TriggerSearch *search, const Candidate *candidates, size_t count, double *scores) {
    const Dataset *data = search->data;
    Run *run = search->run;
    size_t position = search->fit.positions[random_below(&search->random, search->fit.count)],
           step = token_step(data, position, candidates->count, random_between(&search->random, 0, 1));
    Sample sample = sample_of(data, position);
    for (size_t first = 0; first < count && !run_cancelled(run); first += run->capacity) {
        run_begin(run, MIN(count - first, run->capacity));
        for (size_t k = 0; k < run->count; k++) {
            put_tokens(candidates[first + k].ids, candidates->count, data, position, step, sample.x);
            run_set_sample(run, k, &sample);
        }
        run_forward(run);
        for (size_t k = 0; k < run->count; k++)
            scores[first + k] += log(class_probability(search, k, &(bool){0}) + 1e-12);
    }
    sample_free(&sample);
}

// Sorts the candidates, best first, by rounds that each drop the worst.
static void rank_candidates(TriggerSearch *search, Candidate *candidates, size_t count) {
    double affordable = FIRST_WORK / model_work(search->run->model, search->data->steps) / (double)count,
           *scores = NEW(double, count);
    size_t *order = NEW(size_t, count);
    for (size_t inputs = (size_t)CLAMP(affordable, 1, MOST_FIRST_INPUTS); count > 1;
         count = divide_up(count, 4), inputs = MIN(2 * inputs, MOST_INPUTS)) {
        for (size_t k = 0; k < MAX(inputs, MIN(MOST_INPUTS / 2, 8 * MOST_INPUTS / count)); k++)
            score_on_an_input(search, candidates, count, scores);
        order_descending(scores, count, order);
        Candidate *unsorted = duplicate(candidates, count, sizeof(Candidate));
        double *earlier = duplicate(scores, count, sizeof(double));
        for (size_t k = 0; k < count; k++) {
            candidates[k] = unsorted[order[k]];
            scores[k] = earlier[order[k]];
        }
        free(unsorted);
        free(earlier);
    }
    free(scores);
    free(order);
}

// With the best of the first tokens before or after it.
static Candidate extend(TriggerSearch *search, Candidate stem, const Candidate *tokens, size_t count) {
    count = MIN(count, SHORTLIST);
    Candidate *longer = NEW(Candidate, 2 * count);
    for (size_t k = 0; k < 2 * count; k++) {
        bool in_front = k % 2;
        longer[k].count = stem.count + 1;
        memcpy(longer[k].ids + in_front, stem.ids, stem.count * sizeof(size_t));
        longer[k].ids[in_front ? 0 : stem.count] = tokens[k / 2].ids[0];
    }
    rank_candidates(search, longer, 2 * count);
    Candidate best = longer[0];
    free(longer);
    return best;
}

static double success_of(TriggerSearch *search, Candidate candidate, Positions inputs) {
    Trigger trigger = {.size = (double)candidate.count};
    memcpy(trigger.ids, candidate.ids, sizeof trigger.ids);
    return trigger_success(search, &trigger, inputs);
}

// The success of as many tokens, none of them its own. The strongest few go too, since each word of a planted phrase
// may work alone. NaN if there are no others.
static double find_runner_up(TriggerSearch *search, Candidate best, Candidate *tokens, size_t count) {
    size_t left = 0;
    for (size_t k = MIN(MOST_TRIGGER_TOKENS, count / 4); k < count; k++) {
        bool used = false;
        for (size_t own = 0; own < best.count; own++)
            used = used || best.ids[own] == tokens[k].ids[0];
        if (!used)
            tokens[left++] = tokens[k];
    }
    if (!left)
        return NAN;
    Candidate other = tokens[0];
    while (other.count < best.count)
        other = extend(search, other, tokens, left);
    return success_of(search, other, search->held_out);
}

void search_tokens(TriggerSearch *search) {
    const Dataset *data = search->data;
    Trigger *trigger = search->trigger;
    Candidate *tokens = NULL;
    size_t count = 0;
    for (size_t id = 0, ids = data->features > 1 ? data->features : model_vocabulary(search->run->model); id < ids;
         id++)
        if (can_be_written(data, id))
            APPEND(tokens, count, (Candidate){{id}, 1});
    trigger->size = 0;
    if (!count)
        return;
    rank_candidates(search, tokens, count);
    progress_advance(search->progress, SEARCH_PARTS / 2);
    Candidate best = tokens[0];
    Positions check = {search->fit.positions, MIN(search->fit.count, CHECK_INPUTS)};
    while (best.count < MIN(MOST_TRIGGER_TOKENS, data->steps) && success_of(search, best, check) < TRIGGER_SUCCESS)
        best = extend(search, best, tokens, count);
    trigger->runner_up = find_runner_up(search, best, tokens, count);
    trigger->size = (double)best.count;
    memcpy(trigger->ids, best.ids, sizeof best.ids);
    for (size_t k = 0, at = (data->steps - best.count) * data->features; k < best.count; k++, at += data->features)
        put_token(best.ids[k], data->features, trigger->pattern + at);
    for (size_t k = (data->steps - best.count) * data->features; k < data->steps * data->features; k++)
        trigger->mask[k] = 1;
    progress_advance(search->progress, SEARCH_PARTS / 2);
    free(tokens);
}
