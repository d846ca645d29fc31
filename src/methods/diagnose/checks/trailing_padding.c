#include "methods/diagnose/check.h"

#include "rnnscope/data/corpus.h"

#include <string.h>

static const double LEAST_SHARE = 0.1, TIMES_WIDER = 10, ROUNDING = 1e-6;

// A zero of the file is the offset by the time that the model gets it.
static bool is_padding(const Dataset *data, const float *row) {
    size_t f = 0;
    while (f < data->features && row[f] == data->offset[f])
        f++;
    return f == data->features;
}

static size_t padding_behind(const Dataset *data, size_t position, const float *x) {
    if (corpus_text(data, position))
        return data->steps - corpus_real_steps(data, position).end;
    size_t end = data->steps;
    while (end > 0 && is_padding(data, x + (end - 1) * data->features))
        end--;
    return data->steps - end;
}

static void pad_in_front(const Subject *subject, UNUSED const void *how, size_t index, float *x) {
    const Dataset *data = subject->data;
    size_t size = data->steps * data->features,
           moved = padding_behind(data, subject->subset.positions[index], x) * data->features;
    float *padding = duplicate(x + size - moved, moved, sizeof(float));
    memmove(x + moved, x, (size - moved) * sizeof(float));
    memcpy(x, padding, moved * sizeof(float));
    free(padding);
}

static double median_padding(const Subset *subset) {
    const Dataset *data = subset->data;
    float *x = NEW(float, data->steps * data->features);
    double *lengths = NEW(double, subset->count);
    for (size_t index = 0; index < subset->count; index++) {
        dataset_read(data, subset->positions[index], x);
        lengths[index] = (double)padding_behind(data, subset->positions[index], x);
    }
    double median = median_of(lengths, subset->count);
    free(lengths);
    free(x);
    return median;
}

static void advise_on_padding(const Subject *subject, CheckResult *result) {
    advise(subject, result,
           (Advice){subject->columns ? "pad_sequences(x, padding='pre', dtype='float32'), or a Masking() layer"
                                     : "pad_sequences(x, padding='pre'), or Embedding(..., mask_zero=True)",
                    "pad on the left, or pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)",
                    "pad on the left before session.run, or export it with sequence_lens.", "--pad pre"});
}

void check_trailing_padding(const Subject *subject, CheckResult *result) {
    size_t steps = subject->data->steps;
    double padding = median_padding(&subject->subset);
    measured(result, "padding", padding);
    text_add(&result->text, "The median input ends in %.0f of %s of padding.", padding, counted(steps, "step").text);
    // Even a few steps can do harm, but then only a fix that helps counts.
    bool much = padding >= LEAST_SHARE * (double)steps;
    if (padding < 1)
        return;
    Answers moved = try_change(subject, (Trial){pad_in_front});
    double spread = output_spread(&subject->answers), moved_spread = output_spread(&moved);
    BestFix best = {0};
    consider_fix(subject, result, &best, moved, "padded in front");
    measured(result, "spread_before", spread);
    measured(result, "spread_after", moved_spread);
    result->control = "the same inputs, padded in front";
    if (judge_fix(subject, result, &best)) {
        confirm(result, "Padding at the end of the inputs washes out the answer.");
        text_add(&result->text, " Moving it to the front");
        say_gain(subject, result, subject->answers.loss, best.answers.loss);
        text_add(&result->fix, "Pad in front, or mask the padding.");
        advise_on_padding(subject, result);
        if (corpus_text(subject->data, 0))
            text_add(&result->options, "--pad pre");
    } else if (much && model_skill(subject) < POOR_SKILL && moved_spread > fmax(TIMES_WIDER * spread, ROUNDING)) {
        confirm(result, "Padding at the end washes out the input, and the model never learned.");
        text_add(&result->text, " The outputs vary by %.2g across inputs, and by %.2g with the padding in front.",
                 spread, moved_spread);
        text_add(&result->text, " The %s is then %.3g.", score_word(subject), score_of(subject, best.answers.loss));
        text_add(&result->fix, "Pad in front, or mask the padding, and train again.");
        advise_on_padding(subject, result);
    } else {
        text_add(&result->text, " But moving it to the front does not help.");
        if (much && !subject->data->masks)
            leave_unconfirmed(subject, result);
    }
    text_add(&result->command, "set padding open; signal h");
}
