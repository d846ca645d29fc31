#include "methods/diagnose/check.h"

#include <string.h>

enum { FEWEST_INPUTS = 8, INPUTS = 32, NOISE_STREAMS = 1 << 20 };
static const double NOISE = 1e-4, GROWTH = 100, SHARE_OF_SPREAD = 0.1;

// At the first real step that the layer reads.
static void add_noise(const Subject *subject, UNUSED const void *how, size_t index, float *x) {
    const Dataset *data = subject->data;
    Range real = dataset_real_steps(data, subject->subset.positions[index]);
    size_t step = rnn_direction(subject->model, subject->options->rnn)->reads_backwards ? real.end - 1 : real.begin;
    Random random = random_stream(subject->options->seed, NOISE_STREAMS + index);
    if (real.begin >= real.end || model_masks_step(subject->model, x + step * data->features, data->features))
        return;
    for (size_t f = 0; f < data->features; f++)
        x[step * data->features + f] += (float)(NOISE * subject->columns[f].deviation * random_normal(&random));
}

static void note_h(const Subject *subject, void *notes, size_t index, const Run *run, size_t input) {
    size_t rnn = subject->options->rnn, units = rnn_layer(subject->model, rnn)->units;
    for (size_t point = 0; point < CURVE_POINTS; point++)
        memcpy((float *)notes + (index * CURVE_POINTS + point) * units,
               run_signal(run, rnn, SIGNAL_H, step_at_point(subject, index, run, point), input), units * sizeof(float));
}

static double median_growth(const float *plain, const float *noisy, size_t count, size_t units, CheckResult *result) {
    double *distances = NEW(double, count *CURVE_POINTS), growths[INPUTS];
    for (size_t k = 0; k < count * CURVE_POINTS; k++) {
        for (size_t at = k * units; at < (k + 1) * units; at++)
            distances[k] += pow((double)noisy[at] - plain[at], 2);
        distances[k] = sqrt(distances[k]);
    }
    for (size_t index = 0; index < count; index++) {
        const double *distance = distances + index * CURVE_POINTS;
        growths[index] = distance[0] > 0 ? distance[CURVE_POINTS - 1] / distance[0] : 0;
    }
    chart_median(result, "the distance between the two h", distances, count);
    result->chart.logarithmic = true;
    free(distances);
    return median_of(growths, count);
}

void check_exploding_gradient(const Subject *subject, CheckResult *result) {
    if (subject->subset.count < FEWEST_INPUTS) {
        skip(result, "8 inputs");
        return;
    }
    size_t rnn = subject->options->rnn, units = rnn_layer(subject->model, rnn)->units,
           size = units * INPUTS * CURVE_POINTS;
    float *h = NEW(float, 2 * size);
    Answers plain = try_change(subject, (Trial){.visit = note_h, h, KEEP_RNN(rnn), INPUTS}),
            noisy = try_change(subject, (Trial){add_noise, NULL, note_h, h + size, KEEP_RNN(rnn), INPUTS});
    double growth = median_growth(h, h + size, noisy.count, units, result),
           moved = output_change(&plain, &noisy) / output_spread(&subject->answers);
    answers_free(&plain);
    answers_free(&noisy);
    free(h);
    measured(result, "growth", growth);
    measured(result, "output_moved", moved);
    text_add(&result->text, "A nudge of 0.0001 deviations at the first step ends %.3g times as large in h.", growth);
    text_add(&result->command, "signal h");
    if (!(growth > GROWTH))
        return;
    result->control = "the spread of the outputs across inputs";
    if (!(moved > SHARE_OF_SPREAD)) {
        text_add(&result->text, " But the outputs hardly move.");
        leave_unconfirmed(subject, result);
        return;
    }
    confirm(result, "The gradient explodes: a tiny change to the input changes the output.");
    text_add(&result->text, " It moves the outputs by %.2g times their spread across inputs.", moved);
    text_add(&result->fix, "Train again: clip gradients, start from orthogonal weights, lower the learning rate%s.",
             rnn_layer(subject->model, rnn)->kind == LAYER_RNN ? ", or use an LSTM or a GRU" : "");
    advise(subject, result,
           (Advice){"Adam(clipnorm=1.0), and recurrent_initializer='orthogonal'",
                    "clip_grad_norm_(model.parameters(), 1.0), and nn.init.orthogonal_(rnn.weight_hh_l0)",
                    .own = "--clip 1 --rate 0.001"});
}
