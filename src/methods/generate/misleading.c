// What counts as a decoy, and trying one seed after another until there are enough.
#include "methods/generate/attack_parts.h"
#include "methods/generate/misleading_parts.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <stdatomic.h>

// The least margin keeps an uncertain decoy right under another framework's rounding.
static const double LEAST_MARGIN = 2e-4, MOST_MARGIN = 0.01, MOST_DOUBT = 0.0099;
// The search ends once this many seeds have failed for each success, and as many again.
enum { FAILURES_EACH = 100, LEAST_WAVE = 24, MOST_WAVE = 96 };

double doubt_of(const float *probabilities, size_t classes, size_t class) {
    double doubt = 0;
    for (size_t k = 0; k < classes; k++)
        doubt += k == class ? 0 : probabilities[k];
    return doubt;
}

Standing trial_judge(const Trials *trials, Trial *trial, const Sample *sample, const Run *run, size_t input) {
    const Task *task = trials->domain->task;
    const Activations *output = run_output_activations(run);
    task_probabilities(task, activations_row(output, output->shape.steps - 1, input), trial->p);
    size_t rival = trial->label == 0;
    for (size_t k = 0; k < task->classes; k++)
        if (k != trial->label && trial->p[k] > trial->p[rival])
            rival = k;
    double margin = trial->p[trial->label] - trial->p[rival], doubt = doubt_of(trial->p, task->classes, rival);
    if (!isfinite(margin + doubt))
        return (Standing){rival, NAN, -INFINITY};
    bool uncertain = trials->options->type == MISLEADING_UNCERTAIN,
         met = uncertain ? margin > LEAST_MARGIN && margin < MOST_MARGIN - LEAST_MARGIN : doubt < MOST_DOUBT;
    double fitness = !uncertain ? -doubt : margin > LEAST_MARGIN ? -margin : margin - 1;
    if (met && (!trial->found || fitness > trial->fitness)) {
        sample_free(&trial->best);
        trial->best = sample_copy(trials->domain->data, sample);
        trial->fitness = fitness;
        trial->found = true;
        trial->done = uncertain || doubt <= trials->options->doubt;
    }
    return (Standing){rival, margin, fitness};
}

typedef struct {
    Trials all;
    size_t batch_size;
    _Atomic bool failed;
    Error *error;
} Wave;

static void try_batch(void *context, size_t item, size_t worker) {
    (void)worker;
    Wave *wave = context;
    Trials batch = wave->all;
    batch.trials += item * wave->batch_size;
    batch.count = MIN(wave->batch_size, batch.count - item * wave->batch_size);
    Error error;
    if (!wave->failed &&
        !(batch.domain->data->kind >= DATA_IDS ? misleading_tokens : misleading_numbers)(&batch, &error) &&
        !atomic_exchange(&wave->failed, true))
        *wave->error = error;
}

static Trial trial_new(const Domain *domain, const MisleadingOptions *options, size_t position) {
    return (Trial){position, task_true_class(domain->task, domain->data, position, domain->task->rows - 1),
                   sample_of(domain->data, position), .random = random_stream(options->seed, position),
                   .p = NEW(float, domain->task->classes)};
}

static void trial_end(Trial *trial, size_t wanted, MisleadingInputs *misleading) {
    misleading->tried += misleading->count < wanted;
    if (trial->found && misleading->count < wanted) {
        misleading->origins[misleading->count] = trial->position;
        misleading->samples[misleading->count++] = trial->best;
    } else {
        sample_free(&trial->best);
    }
    sample_free(&trial->seed);
    free(trial->p);
}

// `order` is of the candidates.
static bool try_wave(const Domain *domain, const MisleadingOptions *options, const size_t *order, Workers workers,
                     MisleadingInputs *misleading, Error *error) {
    size_t before = misleading->count, count = MIN(CLAMP(options->wanted - before, LEAST_WAVE, MOST_WAVE),
                                                   options->candidate_count - misleading->tried);
    Trial *trials = NEW(Trial, count);
    for (size_t k = 0; k < count; k++)
        trials[k] = trial_new(domain, options, options->candidates[order[misleading->tried + k]]);
    Wave wave = {{domain, options, trials, count, workers.progress}, seeds_in_batch(domain), .error = error};
    parallel_for(workers, divide_up(count, wave.batch_size), try_batch, &wave);
    for (size_t k = 0; k < count; k++)
        trial_end(&trials[k], options->wanted, misleading);
    free(trials);
    progress_advance(workers.progress, misleading->count - before);
    return !wave.failed &&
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
        ok = try_wave(domain, options, order, workers, misleading, error);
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
