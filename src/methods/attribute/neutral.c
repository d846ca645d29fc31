// Neutral inputs, and what F does when parts of an input are made neutral.
#include "methods/attribute/strength.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/corpus.h"

#include <string.h>

enum { MEAN_INPUTS = 2000 };

// A one-hot text is padded with rows of zeros.
static float *padding_input(const Dataset *data) {
    const Tokenizer *tokenizer = corpus_tokenizer(data);
    float *neutral = NEW(float, data->steps * data->features);
    for (size_t step = 0; tokenizer && data->features == 1 && step < data->steps; step++)
        neutral[step] = (float)tokenizer_pad_id(tokenizer);
    return neutral;
}

float *neutral_input(const Dataset *data, const Dataset *reference) {
    if (data->kind >= DATA_IDS)
        return padding_input(data);
    size_t size = reference->steps * data->features,
           period = data->kind == DATA_IMAGE && reference->steps == data->steps ? size : data->features;
    period = MAX(period, 1);
    size_t stride = MAX(divide_up(reference->count, MEAN_INPUTS), 1), count = 0;
    float *x = NEW(float, size), *neutral = NEW(float, data->steps * data->features);
    double *sums = NEW(double, period);
    for (size_t position = 0; position < reference->count; position += stride) {
        dataset_read(reference, position, x);
        Range real = period == size ? (Range){0, reference->steps} : dataset_real_steps(reference, position);
        for (size_t k = real.begin * data->features; k < real.end * data->features; k++)
            sums[k % period] += x[k];
        count += (real.end - real.begin) * data->features / period;
    }
    for (size_t k = 0; k < data->steps * data->features; k++)
        neutral[k] = (float)(sums[k % period] / (double)MAX(count, 1));
    free(x);
    free(sums);
    return neutral;
}

typedef struct {
    const Subject *subject;
    size_t count;
    Blanker blank;
    const void *context;
    float *falls;
    float *own, *x;
    bool *blanked;
} Blanking;

// The tokens that are left close up, away from the padding.
static void delete_tokens(const Blanking *work) {
    const Dataset *data = work->subject->input.source;
    Range real = dataset_real_steps(data, work->subject->input.position);
    size_t width = data->features, left = 0;
    for (size_t step = real.begin; step < real.end; step++)
        left += !work->blanked[step * width];
    memcpy(work->x, work->subject->neutral, data->steps * width * sizeof(float));
    for (size_t step = real.begin, to = real.end < data->steps ? real.begin : real.end - left; step < real.end; step++)
        if (!work->blanked[step * width])
            memcpy(work->x + width * to++, work->own + step * width, width * sizeof(float));
}

static void make_variant(const Blanking *work, size_t variant) {
    const Subject *subject = work->subject;
    const Dataset *data = subject->input.source;
    memset(work->blanked, 0, data->steps * data->features * sizeof(bool));
    work->blank(work->context, variant, work->blanked);
    if (data->kind >= DATA_IDS && !subject->task->answers_each_step && !subject->task->joins_steps) {
        delete_tokens(work);
        return;
    }
    for (size_t step = 0; step < data->steps; step++) {
        bool real = dataset_step_is_real(data, subject->input.position, step);
        for (size_t k = step * data->features; k < (step + 1) * data->features; k++)
            work->x[k] = real && work->blanked[k] ? subject->neutral[k] : work->own[k];
    }
}

static bool run_variants(void *context, Run *run, Error *error) {
    const Blanking *work = context;
    Strength strength = strength_in(work->subject->task, run, 0, work->subject->row);
    double own = strength_of(strength, run, 0, NULL);
    for (size_t first = 0; first < work->count; first += run->count) {
        if (progress_cancelled(work->subject->progress))
            return FAIL(error, "cancelled");
        size_t count = MIN(run->count, work->count - first);
        for (size_t lane = 0; lane < count; lane++) {
            make_variant(work, first + lane);
            run_set_input(run, lane, work->x);
        }
        run_forward(run);
        for (size_t lane = 0; lane < count; lane++)
            work->falls[first + lane] = (float)(own - strength_of(strength, run, lane, NULL));
    }
    return true;
}

bool falls_of_variants(const Subject *subject, size_t count, Blanker blank, const void *context, float *falls,
                       Error *error) {
    const Dataset *data = subject->input.source;
    size_t size = data->steps * data->features;
    Blanking work = {subject, count, blank, context, NULL, NEW(float, size), NEW(float, size), NEW(bool, size)};
    work.falls = falls;
    dataset_read(data, subject->input.position, work.own);
    bool ok = on_copies(subject, KEEP_NONE, run_variants, &work, error);
    free(work.own);
    free(work.x);
    free(work.blanked);
    return ok;
}
