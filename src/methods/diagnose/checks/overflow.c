#include "methods/diagnose/check.h"

#include "rnnscope/methods/trace.h"

enum { MORE_INPUTS = 10 };

// A cell that ends in a bounded function grows by at most 1 a step.
static bool can_overflow(const Model *model) {
    for (size_t rnn = 0; rnn < model->rnn_count; rnn++) {
        ActivationKind kind = rnn_layer(model, rnn)->activation.kind;
        if (kind != ACTIVATION_TANH && kind != ACTIVATION_SOFTSIGN && !activation_is_sigmoid(kind))
            return true;
    }
    return false;
}

// One input is enough to matter, so where overflow is possible this looks beyond the subset.
static size_t find_overflow(const Subject *subject, size_t *tried) {
    *tried = subject->subset.count;
    if (subject->answers.not_finite != NOT_FOUND)
        return subject->subset.positions[subject->answers.not_finite];
    if (*tried == subject->data->count || !can_overflow(subject->model))
        return NOT_FOUND;
    size_t stride = divide_up(subject->data->count, MORE_INPUTS * affordable_inputs(subject)), first = 0;
    Inputs inputs = inputs_spread(subject->data, stride);
    return count_not_finite(subject->options->engine, inputs, subject->workers, &first, tried) ? first * stride
                                                                                               : NOT_FOUND;
}

static void chart_growth(const Trace *trace, Chart *chart) {
    Place place = trace->overflow;
    const Layer *layer = rnn_layer(trace->model, place.rnn);
    bool backwards = rnn_direction(trace->model, place.rnn)->reads_backwards;
    size_t last = trace_rnn_steps(trace, place.rnn) - 1, before = backwards ? last - place.step : place.step;
    chart->points = MIN(before, CURVE_POINTS);
    for (size_t point = 0; point < chart->points; point++) {
        size_t along = (point + 1) * before / chart->points - 1;
        const float *state =
            run_signal(trace->run, place.rnn, layer_memory(layer), backwards ? last - along : along, 0);
        for (size_t unit = 0; unit < layer->units; unit++)
            chart->curves[0][point] = fmaxf(chart->curves[0][point], fabsf(state[unit]));
    }
    chart->curves_title = chart->points > 1 ? "the largest |state|" : NULL;
    chart->logarithmic = true;
    chart->from = phrase("step %zu", backwards ? last : 0);
    chart->to = phrase("step %zu", place.step);
}

static void describe(const Subject *subject, const Trace *trace, size_t input, CheckResult *result) {
    measured(result, "input", (double)input);
    text_add(&result->command, "input %zu; ", input);
    if (!trace->overflows) {
        text_add(&result->text, "On input %zu the states are finite, and the output is not.", input);
        return;
    }
    Place place = trace->overflow;
    const char *layer = subject->model->rnns[place.rnn].name;
    measured(result, "step", (double)place.step);
    measured(result, "unit", (double)place.unit);
    text_add(&result->text, "On input %zu, unit %zu of %s, a %s cell, is not finite at step %zu of %zu.", input,
             place.unit, layer, activation_name(rnn_layer(subject->model, place.rnn)->activation.kind), place.step,
             trace_rnn_steps(trace, place.rnn));
    show_layer(subject, result, place.rnn);
    text_add(&result->command, "goto %zu %zu; ", place.step, place.unit);
    chart_growth(trace, &result->chart);
}

static bool input_is_finite(const Trace *trace) {
    for (const float *row = trace->x; row < trace->x + trace->steps * trace->features; row += trace->features)
        if (!all_finite(row, trace->features) && !model_masks_step(trace->model, row, trace->features))
            return false;
    return true;
}

void check_overflow(const Subject *subject, CheckResult *result) {
    char *bad_weights = model_weights_not_finite(subject->model);
    bool weights_are_finite = !bad_weights;
    free(bad_weights);
    if (!weights_are_finite) {
        skip(result, "finite weights");
        return;
    }
    size_t tried, position = find_overflow(subject, &tried);
    if (position == NOT_FOUND) {
        text_add(&result->text, "The states and outputs are finite on %s.", counted(tried, "input").text);
        return;
    }
    Trace *trace = trace_of_input(subject->options->engine, subject->data, position, &(Error){0});
    if (!trace) {
        skip(result, "more memory");
        return;
    }
    describe(subject, trace, dataset_index(subject->data, position), result);
    text_add(&result->command, "view step");
    result->control = "the input and the weights are finite";
    if (input_is_finite(trace)) {
        confirm(result, trace->overflows ? "The state overflows." : "The output overflows.");
        text_add(&result->text, " The input and the weights are finite.");
        text_add(&result->fix, "Give it inputs of the training length and scale%s.",
                 can_overflow(subject->model) ? ", or train it again with tanh in the cell" : "");
        if (can_overflow(subject->model))
            advise(subject, result, (Advice){"activation='tanh' in the recurrent layer", "nonlinearity='tanh'"});
    } else {
        result->level = LEVEL_NOTE;
        text_add(&result->text, " The input itself is not finite.");
        text_add(&result->fix, "Fill in that input, or leave it out with --range.");
    }
    trace_free(trace);
}
