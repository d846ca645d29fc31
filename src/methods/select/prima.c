// A small PRIMA (Wang et al. 2021): learns from how an input's answer moves under mutants of the model and of itself.
#include "methods/select/prima.h"

#include "methods/select/learner.h"
#include "methods/select/rankers.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/corpus.h"
#include "rnnscope/methods/mutant.h"

#include <math.h>
#include <string.h>

enum { MOST_EXAMPLES = 1000 };
// The model's operators come first.
enum { MODEL_OPERATORS = 4, REPLACE = MODEL_OPERATORS, REPEAT, SWAP, OPERATORS };
static const MutationId model_operators[MODEL_OPERATORS] = {MUTATE_GF, MUTATE_WS, MUTATE_NEB, MUTATE_NAI};
static const double RATIO = 0.05;

// The pool or the reference, under one mutant at a time.
typedef struct {
    const Pool *pool;
    const Dataset *data;
    const ModelOutputs *model_outputs;
    const size_t *positions; // of each row of the features; NULL for every input in turn
    Matrix features;
    const ValueRange *range; // for numbers
    size_t *answers;         // [inputs][PRIMA_MUTANTS], under the current operator
    size_t kind, mutant;     // the operator, and which of its mutants
} PrimaPass;

static size_t position_of(const PrimaPass *prima, size_t row) {
    return prima->positions ? prima->positions[row] : row;
}

static void replace_step(const PrimaPass *prima, Random *random, float *step) {
    size_t vocabulary = model_vocabulary(engine_model(prima->pool->engine));
    if (vocabulary) // id 0 is usually the padding
        *step = vocabulary > 1 ? (float)(1 + random_below(random, vocabulary - 1)) : 0;
    for (size_t k = 0; !vocabulary && k < prima->data->features; k++)
        step[k] = (float)random_between(random, prima->range->low[k], prima->range->high[k]);
}

// The model's mutants start in the states of the model itself.
static void start_perturbed(const Inputs *inputs, size_t row, Run *run, size_t input) {
    const PrimaPass *prima = inputs->source;
    float *state = dataset_state(prima->data, position_of(prima, row));
    run_set_state(run, input, state);
    free(state);
}

static void read_perturbed(const Inputs *inputs, size_t row, float *x) {
    const PrimaPass *prima = inputs->source;
    size_t position = position_of(prima, row);
    dataset_read(prima->data, position, x);
    Range real = dataset_real_steps(prima->data, position);
    if (prima->kind < MODEL_OPERATORS || real.begin >= real.end)
        return;
    Random random =
        random_stream(prima->pool->seed, (position * OPERATORS + prima->kind) * PRIMA_MUTANTS + prima->mutant);
    size_t width = inputs->features, length = real.end - real.begin;
    float *steps = x + real.begin * width;
    if (prima->kind == REPLACE) {
        replace_step(prima, &random, steps + random_below(&random, length) * width);
    } else if (length > 1 && prima->kind == REPEAT) { // over the next step, so that the length stays
        float *step = steps + random_below(&random, length - 1) * width;
        memcpy(step + width, step, width * sizeof(float));
    } else if (length > 1) {
        size_t first = random_below(&random, length), second = (first + 1 + random_below(&random, length - 1)) % length;
        for (size_t k = 0; k < width; k++) {
            float held = steps[first * width + k];
            steps[first * width + k] = steps[second * width + k];
            steps[second * width + k] = held;
        }
    }
}

void prima_add_answer(float *features, size_t original, const size_t *answers, size_t count) {
    if (answers[count - 1] == original)
        return;
    size_t times = 0;
    for (size_t k = 0; k < count; k++)
        times += answers[k] == answers[count - 1];
    features[PRIMA_CHANGED]++;
    features[PRIMA_NEW_CLASSES] += times == 1 ? 1.0F : 0.0F;
    features[PRIMA_COMMONEST] = fmaxf(features[PRIMA_COMMONEST], (float)times);
}

void prima_add_move(float *features, const float *p, size_t top, const float *q, size_t classes) {
    // A mutant that overflows is as far away as any can be.
    double cosine = blas_dot(p, q, classes) / sqrt(blas_dot(p, p, classes) * blas_dot(q, q, classes));
    double distance = fmax(fmin(1 - cosine, 1), 0);
    features[PRIMA_TOP_MOVE] += fminf(fabsf(q[top] - p[top]), 1);
    features[PRIMA_COSINE_SUM] += (float)distance;
    features[PRIMA_HISTOGRAM + MIN((size_t)(distance * PRIMA_BINS), PRIMA_BINS - 1)]++;
}

static void observe(void *context, Run *run, size_t first, UNUSED size_t worker) {
    const PrimaPass *prima = context;
    const Task *task = prima->pool->task;
    size_t classes = task->classes;
    float *output = NEW(float, run_output_size(run)), *q = NEW(float, classes);
    const float *last = output + run_output_size(run) - task->width;
    for (size_t row = first; row < first + run->count; row++) {
        size_t position = position_of(prima, row);
        const float *p = prima->model_outputs->probabilities + position * classes;
        float *features = matrix_row(prima->features, row) + prima->kind * PRIMA_FEATURES;
        size_t top = prima->model_outputs->predicted[position];
        run_output(run, row - first, output);
        task_probabilities(task, last, q);
        size_t *answers = prima->answers + row * PRIMA_MUTANTS;
        answers[prima->mutant] = task_class(task, last);
        prima_add_answer(features, top, answers, prima->mutant + 1);
        prima_add_move(features, p, top, q, classes);
    }
    progress_advance(prima->pool->workers.progress, run->count);
    free(q);
    free(output);
}

static bool try_on_both(PrimaPass *trials, const Engine *engine, size_t kind, size_t mutant, Error *error) {
    for (PrimaPass *prima = trials; prima < trials + 2; prima++) {
        prima->kind = kind;
        prima->mutant = mutant;
        Inputs inputs = {prima->features.rows,    prima->data->steps, prima->data->features, read_perturbed, prima,
                         .start = start_perturbed};
        if (!batch_pass_complete(&(BatchPass){engine, inputs, KEEP_NONE, observe, prima}, prima->pool->workers, error))
            return false;
    }
    return true;
}

static bool try_model_mutants(const Pool *pool, PrimaPass *trials, Error *error) {
    const Model *model = engine_model(pool->engine);
    Model *copy = model_copy(model);
    Engine *engine = engine_new(copy, KERNEL_BEST);
    Random keys = random_stream(pool->seed, UINT64_MAX);
    bool ok = true;
    for (size_t k = 0; ok && k < (size_t)MODEL_OPERATORS * PRIMA_MUTANTS; k++) {
        MutationId id = model_operators[k / PRIMA_MUTANTS];
        if (!mutation_suits(id, model, ANY_SITE, pool->data->steps))
            continue;
        Mutant mutant = mutant_new(model, (MutantSpec){id, ANY_SITE, true, RATIO, random_bits(&keys), NOT_FOUND},
                                   pool->data->steps);
        mutant_apply(&mutant, engine);
        ok = try_on_both(trials, engine, k / PRIMA_MUTANTS, k % PRIMA_MUTANTS, error);
        mutant_remove(&mutant, engine);
        mutant_free(&mutant);
    }
    engine_free(engine);
    model_release(copy);
    return ok;
}

// How many mutants changed an input's answer.
typedef struct {
    size_t of_model, of_input;
} Changes;

static bool describe(const Pool *pool, const Examples *examples, Matrix of_pool, Matrix of_examples, Ranking *ranking,
                     Error *error) {
    ValueRange range = value_range(pool->data, pool->reference);
    PrimaPass trials[] = {
        {pool, pool->data, &pool->model_outputs, NULL, of_pool, &range, NEW(size_t, ranking->count * PRIMA_MUTANTS)},
        {pool, pool->reference, &pool->reference_outputs, examples->positions, of_examples, &range,
         NEW(size_t, of_examples.rows * PRIMA_MUTANTS)},
    };
    progress_begin(pool->workers.progress, "trying mutants",
                   (ranking->count + of_examples.rows) * OPERATORS * PRIMA_MUTANTS);
    bool ok = try_model_mutants(pool, trials, error);
    for (size_t kind = MODEL_OPERATORS; kind < OPERATORS; kind++)
        for (size_t mutant = 0; ok && mutant < PRIMA_MUTANTS; mutant++)
            ok = try_on_both(trials, pool->engine, kind, mutant, error);
    Changes *changes = ranking->details = NEW(Changes, ranking->count);
    for (size_t position = 0; position < ranking->count; position++)
        for (size_t kind = 0; kind < OPERATORS; kind++)
            *(kind < MODEL_OPERATORS ? &changes[position].of_model : &changes[position].of_input) +=
                (size_t)matrix_row(of_pool, position)[kind * PRIMA_FEATURES + PRIMA_CHANGED];
    free(trials[0].answers);
    free(trials[1].answers);
    value_range_free(&range);
    return ok;
}

static bool rank_prima(const Pool *pool, Ranking *ranking, Error *error) {
    return rank_learned(pool, ranking, (size_t)OPERATORS * PRIMA_FEATURES, MOST_EXAMPLES, describe, error);
}

static char *explain_prima(UNUSED const Pool *pool, const Ranking *ranking, size_t position) {
    if (!ranking->details)
        return explain_unlearned(ranking, position);
    const Changes *changes = (const Changes *)ranking->details + position;
    return string_format("the answer changes under %zu of %d mutants of the model, and %zu of %d of the input",
                         changes->of_model, MODEL_OPERATORS * PRIMA_MUTANTS, changes->of_input,
                         (OPERATORS - MODEL_OPERATORS) * PRIMA_MUTANTS);
}

const Ranker prima_rankers[] = {
    {"prima", "learned from how mutants of the model and of the input move its answer",
     RANK_NEEDS_CLASSES | RANK_NEEDS_LABELLED_REFERENCE, 0, rank_prima, explain_prima},
    {0},
};
