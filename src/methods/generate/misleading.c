// What counts as a misleading input, and trying one seed after another until there are enough.
#include "methods/generate/attack_parts.h"
#include "methods/generate/misleading_parts.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <stdatomic.h>

// The least margin keeps an uncertain misleading input right under another framework's rounding.
static const double LEAST_MARGIN = 2e-4, MOST_MARGIN = 0.01, MOST_DOUBT = 0.0099;
// The search ends once this many seeds have failed for each success, and as many again.
enum { FAILURES_EACH = 100, LEAST_PER_ROUND = 24, MOST_PER_ROUND = 96 };

double probability_of_others(const float *probabilities, size_t classes, size_t class) {
    double doubt = 0;
    for (size_t k = 0; k < classes; k++)
        doubt += k == class ? 0 : probabilities[k];
    return doubt;
}

Evaluation attempt_evaluate(const Attempts *attempts, Attempt *attempt, const Sample *sample, const Run *run,
                            size_t input) {
    const Task *task = attempts->domain->task;
    const Activations *output = run_output_activations(run);
    task_probabilities(task, activations_row(output, output->shape.steps - 1, input), attempt->p);
    size_t rival = attempt->label == 0;
    for (size_t k = 0; k < task->classes; k++)
        if (k != attempt->label && attempt->p[k] > attempt->p[rival])
            rival = k;
    double margin = attempt->p[attempt->label] - attempt->p[rival],
           doubt = probability_of_others(attempt->p, task->classes, rival);
    if (!isfinite(margin + doubt))
        return (Evaluation){rival, NAN, -INFINITY};
    bool uncertain = attempts->options->type == MISLEADING_UNCERTAIN,
         met = uncertain ? margin > LEAST_MARGIN && margin < MOST_MARGIN - LEAST_MARGIN : doubt < MOST_DOUBT;
    double fitness = !uncertain ? -doubt : margin > LEAST_MARGIN ? -margin : margin - 1;
    if (met && (!attempt->found || fitness > attempt->fitness)) {
        sample_free(&attempt->best);
        attempt->best = sample_copy(attempts->domain->data, sample);
        attempt->fitness = fitness;
        attempt->found = true;
        attempt->done = uncertain || doubt <= attempts->options->doubt;
    }
    return (Evaluation){rival, margin, fitness};
}

typedef struct {
    Attempts all;
    size_t batch_size;
    _Atomic bool failed;
    Error *error;
} RoundWork;

static void try_batch(void *context, size_t item, UNUSED size_t worker) {
    RoundWork *work = context;
    Attempts batch = work->all;
    batch.attempts += item * work->batch_size;
    batch.count = MIN(work->batch_size, batch.count - item * work->batch_size);
    Error error;
    if (!work->failed &&
        !(batch.domain->data->kind >= DATA_IDS ? misleading_tokens : misleading_numbers)(&batch, &error) &&
        !atomic_exchange(&work->failed, true))
        *work->error = error;
}

static Attempt attempt_new(const Domain *domain, const MisleadingOptions *options, size_t position) {
    return (Attempt){
        position,
        task_true_class(domain->task, domain->data, position, task_answer_row(domain->task, domain->data, position)),
        sample_of(domain->data, position), .random = random_stream(options->seed, position),
        .p = NEW(float, domain->task->classes)};
}

static void attempt_end(Attempt *attempt, size_t wanted, MisleadingInputs *misleading) {
    misleading->tried += misleading->count < wanted;
    if (attempt->found && misleading->count < wanted) {
        misleading->origins[misleading->count] = attempt->position;
        misleading->samples[misleading->count++] = attempt->best;
    } else {
        sample_free(&attempt->best);
    }
    sample_free(&attempt->seed);
    free(attempt->p);
}

// `order` is of the candidates.
static bool try_round(const Domain *domain, const MisleadingOptions *options, const size_t *order, Workers workers,
                      MisleadingInputs *misleading, Error *error) {
    size_t before = misleading->count, count = MIN(CLAMP(options->wanted - before, LEAST_PER_ROUND, MOST_PER_ROUND),
                                                   options->candidate_count - misleading->tried);
    Attempt *attempts = NEW(Attempt, count);
    for (size_t k = 0; k < count; k++)
        attempts[k] = attempt_new(domain, options, options->candidates[order[misleading->tried + k]]);
    RoundWork work = {{domain, options, attempts, count, workers.progress}, seeds_in_batch(domain), .error = error};
    parallel_for(workers, divide_up(count, work.batch_size), try_batch, &work);
    for (size_t k = 0; k < count; k++)
        attempt_end(&attempts[k], options->wanted, misleading);
    free(attempts);
    progress_advance(workers.progress, misleading->count - before);
    return !work.failed &&
           (!progress_cancelled(workers.progress) || FAIL(error, "cancelled after %zu of %zu inputs of type %d",
                                                          misleading->count, options->wanted, (int)options->type));
}

bool misleading_make(const Domain *domain, const MisleadingOptions *options, Workers workers,
                     MisleadingInputs *misleading, Error *error) {
    size_t most = MIN(options->wanted, options->candidate_count), *order = NEW(size_t, options->candidate_count);
    *misleading = (MisleadingInputs){NEW(Sample, most), NEW(size_t, most)};
    Random random = random_stream(options->seed, domain->data->count + options->type);
    random_permutation(&random, order, options->candidate_count);
    progress_begin(workers.progress, options->type == MISLEADING_UNCERTAIN ? "making type 1" : "making type 2", most);
    bool ok = true;
    while (ok && misleading->count < most && misleading->tried < options->candidate_count &&
           misleading->tried - misleading->count < FAILURES_EACH * (misleading->count + 1))
        ok = try_round(domain, options, order, workers, misleading, error);
    free(order);
    return ok;
}

void misleading_free(MisleadingInputs *misleading) {
    for (size_t k = 0; k < misleading->count; k++)
        sample_free(&misleading->samples[k]);
    free(misleading->samples);
    free(misleading->origins);
    *misleading = (MisleadingInputs){0};
}
