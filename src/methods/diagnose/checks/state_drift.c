#include "methods/diagnose/check.h"

enum { FEWEST_STEPS = 64, EIGHTH = (CURVE_POINTS - 1) / 8, SHORTEST_PART = 16, FEWEST_KEPT = 8 };
static const double LARGE_STATE = 10, GROWTH = 3;

static void note_largest(const Subject *subject, void *notes, size_t index, const Run *run, size_t input) {
    size_t rnn = subject->options->rnn;
    const Layer *layer = rnn_layer(subject->model, rnn);
    double *largest = (double *)notes + index * CURVE_POINTS;
    for (size_t point = 0; point < CURVE_POINTS; point++) {
        const float *state =
            run_signal(run, rnn, layer_memory(layer), step_at_point(subject, index, run, point), input);
        for (size_t unit = 0; unit < layer->units; unit++)
            largest[point] = fmax(largest[point], fabsf(state[unit]));
    }
}

void check_state_drift(const Subject *subject, CheckResult *result) {
    size_t steps = subject->data->steps, rnn = subject->options->rnn;
    if (steps < FEWEST_STEPS) {
        skip(result, "64 steps or more");
        return;
    }
    double *largest = NEW(double, (size_t)STATE_INPUTS *CURVE_POINTS);
    Answers answers = try_change(subject, (Trial){.visit = note_largest, largest, KEEP_RNN(rnn), STATE_INPUTS});
    chart_median(result, "the largest |state|", largest, answers.count);
    answers_free(&answers);
    free(largest);
    double early = result->chart.curves[0][EIGHTH], late = result->chart.curves[0][CURVE_POINTS - 1];
    measured(result, "state_early", early);
    measured(result, "state_last", late);
    text_add(&result->text, "The largest state is %.3g an eighth of the way in, and %.3g at the end.", early, late);
    bool grows = late > LARGE_STATE && late > GROWTH * early;
    // A state can level off, and still be far from any that training saw.
    if (grows || model_skill(subject) < POOR_SKILL) {
        BestFix best = {0};
        for (size_t part = 2; part <= SHORTEST_PART || steps / part >= FEWEST_KEPT; part *= 2)
            consider_fix(subject, result, &best, try_change(subject, (Trial){.last_steps = steps / part}),
                         "last %zu steps", steps / part);
        size_t kept = steps >> (best.which + 1);
        result->control = "the same inputs, cut to their last steps";
        if (judge_fix(subject, result, &best)) {
            confirm(result, grows
                                ? "The state keeps growing on inputs this long, and spoils the answer."
                                : "The inputs are too long for this model: it does better on their last steps alone.");
            measured(result, "steps_read", (double)kept);
            text_add(&result->text, " Reading only the last %zu of %zu steps", kept, steps);
            say_gain(subject, result, subject->answers.loss, best.answers.loss);
            text_add(&result->fix, "Reset the state, use windows of the training length, or train on long streams.");
            advise_on_data(subject, result, "x = x[:, -%zu:]", kept);
        } else {
            text_add(&result->text, " Reading only the last steps does not help.");
            if (grows)
                leave_unconfirmed(subject, result);
        }
    }
    text_add(&result->command, "signal %s", signal_info(layer_memory(rnn_layer(subject->model, rnn)))->name);
}
