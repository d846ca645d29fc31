#include "methods/diagnose/check.h"

static const double MOST_SATURATED = 0.3, LEAST_RMS = 0.01, USUAL_RMS = 3, SHARE_OFF = 0.9;

typedef enum { OVER_255, TIMES_255, ZSCORE, ZERO_TO_ONE, AROUND_ZERO, AS_REFERENCE, SCALINGS } Scaling;

static const struct {
    const char *label, *doing, *python, *normalise;
} scalings[SCALINGS] = {
    {"divided by 255", "Dividing by 255", "x = x / 255"},
    {"times 255", "Multiplying by 255", "x = x * 255"},
    {"z-scores", "Taking z-scores", "apply the StandardScaler that was fitted in training.", "zscore"},
    {"min-max 0 to 1", "Scaling each column from 0 to 1", "apply the MinMaxScaler that was fitted in training.",
     "minmax"},
    {"min-max -1 to 1", "Scaling each column from -1 to 1",
     "apply the MinMaxScaler((-1, 1)) that was fitted in training.", "minmax:-1:1"},
    {"as the reference", "Giving each column the reference's mean and deviation",
     "apply the scaling that the reference went through."},
};

typedef struct {
    size_t saturated, all;
} GateCount;

static void count_gates(const Subject *subject, void *notes, size_t index, const Run *run, size_t input) {
    GateCount *count = (GateCount *)notes + index;
    const Layer *layer = rnn_layer(subject->model, 0);
    Range real = run_rnn_real(run, 0, dataset_real_steps(subject->data, subject->subset.positions[index]));
    bool plain = layer->kind == LAYER_RNN;
    for (Signal signal = 0; signal < SIGNALS; signal++) {
        if (plain ? signal != SIGNAL_H : !layer_has_signal(layer, signal) || !signal_info(signal)->is_gate)
            continue;
        for (size_t step = real.begin; step < real.end; step++) {
            if (activations_masked(run_rnn_input(run, 0), step, input))
                continue;
            const float *values = run_signal(run, 0, signal, step, input);
            for (size_t unit = 0; unit < layer->units; unit++)
                count->saturated += fabsf(plain ? values[unit] : 2 * values[unit] - 1) > 0.96F;
            count->all += layer->units;
        }
    }
}

static double saturated_share(const Subject *subject) {
    GateCount counts[STATE_INPUTS] = {0}, sum = {0};
    Answers answers = try_change(subject, (Trial){.visit = count_gates, counts, KEEP_RNN(0), STATE_INPUTS});
    answers_free(&answers);
    for (size_t index = 0; index < STATE_INPUTS; index++)
        sum = (GateCount){sum.saturated + counts[index].saturated, sum.all + counts[index].all};
    return (double)sum.saturated / (double)MAX(sum.all, 1);
}

static Affine affine_for(const Subject *subject, Scaling scaling, size_t feature) {
    Column column = subject->columns[feature];
    Column range = {(column.low + column.high) / 2, (column.high - column.low) / 2};
    switch (scaling) {
    case OVER_255:
        return (Affine){1.0 / 255};
    case TIMES_255:
        return (Affine){255};
    case ZSCORE:
        return affine_onto(column, 0, 1);
    case ZERO_TO_ONE:
        return affine_onto(range, 0.5, 0.5);
    case AROUND_ZERO:
        return affine_onto(range, 0, 1);
    default:
        return affine_onto(column, subject->reference_columns[feature].mean,
                           subject->reference_columns[feature].deviation);
    }
}

static Affine *affines_for(const Subject *subject, Scaling scaling) {
    Affine *affines = NEW(Affine, subject->data->features);
    for (size_t f = 0; f < subject->data->features; f++)
        affines[f] = affine_for(subject, scaling, f);
    return affines;
}

// A forecast is scaled back as its column was scaled. Free only `scale` and `offset`.
static Task task_for(const Subject *subject, const Affine *affines) {
    const Dataset *data = subject->data;
    Task task = *subject->task;
    task.scale = duplicate(task.scale, task.width, sizeof(float));
    task.offset = duplicate(task.offset, task.width, sizeof(float));
    for (size_t label = 0; subject->forecasts && label < subject->subset.rows * task.width; label++) {
        size_t f = subject->forecasts[label];
        if (f == NOT_FOUND)
            continue;
        double scale = data->scale[f] * affines[f].scale;
        task.scale[label % task.width] = (float)(1 / scale);
        task.offset[label % task.width] = (float)(-(data->offset[f] * affines[f].scale + affines[f].offset) / scale);
    }
    return task;
}

static void write_options(const Subject *subject, Scaling scaling, Text *options) {
    Affine *affines = affines_for(subject, scaling);
    // With a reference, --normalise would be fitted on that.
    if (scalings[scaling].normalise && !subject->options->reference)
        text_add(options, "--normalise %s", scalings[scaling].normalise);
    else
        write_scale_options(subject, affines, options);
    Task task = task_for(subject, affines);
    if (subject->forecasts && !subject->data->series) {
        for (size_t k = 0; k < task.width; k++)
            text_add(options, "%s%.6g", k ? "," : " --output-scale ", task.scale[k]);
        for (size_t k = 0; k < task.width; k++)
            text_add(options, "%s%.6g", k ? "," : " --output-offset ", task.offset[k]);
    }
    free(task.scale);
    free(task.offset);
    free(affines);
}

static bool nearly_all(const Subject *subject, size_t columns) {
    return columns && (double)columns >= SHARE_OFF * (double)subject->compared;
}

static void try_scalings(const Subject *subject, double largest, CheckResult *result) {
    Scaling tried[SCALINGS];
    BestFix best = {0};
    for (Scaling scaling = 0; scaling < SCALINGS; scaling++) {
        // Huge inputs drown out a bad recurrence, and so can help a model whose inputs were right.
        if (scaling == TIMES_255 && largest > 1 + LEAST_RMS)
            continue;
        // Where only some columns differ from the reference's, feature-shift can say which.
        if (scaling == AS_REFERENCE && !nearly_all(subject, subject->drifted_count))
            continue;
        tried[best.tried] = scaling;
        Affine *affines = affines_for(subject, scaling);
        Task task = task_for(subject, affines);
        consider_fix(subject, result, &best, try_change(subject, (Trial){rescale_columns, affines, .task = &task}),
                     "%s", scalings[scaling].label);
        free(task.scale);
        free(task.offset);
        free(affines);
    }
    result->control = "the same inputs, scaled in other ways";
    if (!judge_fix(subject, result, &best)) {
        text_add(&result->text, " But none of %zu other scalings helps.", best.tried);
        leave_unconfirmed(subject, result);
        return;
    }
    confirm(result, "The inputs are not scaled as they were in training.");
    text_add(&result->text, " %s", scalings[tried[best.which]].doing);
    say_gain(subject, result, subject->answers.loss, best.answers.loss);
    text_add(&result->fix, "Scale the inputs as in training%s.",
             subject->forecasts ? ", and scale the forecast back" : "");
    advise_on_data(subject, result, "%s", scalings[tried[best.which]].python);
    if (scalings[tried[best.which]].normalise)
        text_add(&result->fix, " Here, --scaler FILE applies a saved one.");
    write_options(subject, tried[best.which], &result->options);
}

// Then the reference is not scaled as in training either, and matching it cannot help.
static bool fails_on_reference(const Subject *subject) {
    const Subset *reference = &subject->reference;
    if (!reference->truth || reference->count < FEWEST_LABELS)
        return false;
    Answers answers = run_trial(subject, reference, (Trial){0}, &(Error){0});
    answers_free(&answers);
    return skill_of(reference, answers.loss) < POOR_SKILL;
}

void check_input_scale(const Subject *subject, CheckResult *result) {
    const Layer *layer = rnn_layer(subject->model, 0);
    double saturated = saturated_share(subject), squares = 0, low = INFINITY, high = -INFINITY;
    for (const Column *column = subject->columns; column < subject->columns + subject->data->features; column++) {
        squares += pow(column->mean, 2) + pow(column->deviation, 2);
        low = fmin(low, column->low);
        high = fmax(high, column->high);
    }
    double rms = sqrt(squares / (double)subject->data->features);
    measured(result, "saturated", saturated);
    measured(result, "rms", rms);
    text_add(&result->text, "The inputs run from %.3g to %.3g, and %.0f%% of the %s of %s are saturated.", low, high,
             100 * saturated, layer->kind == LAYER_RNN ? "states" : "gates", layer->name);
    bool all_off = nearly_all(subject, subject->off_count),
         drifted = nearly_all(subject, subject->drifted_count) && has_room_to_gain(subject),
         for_feature_shift = subject->off_count && !all_off && !fails_on_reference(subject),
         suspect = all_off || (!for_feature_shift && (saturated > MOST_SATURATED || rms < LEAST_RMS || drifted));
    if (subject->off_count) {
        measured(result, "columns_off", (double)subject->off_count);
        text_add(&result->text, " %zu of %s %s unlike the reference's%s.", subject->off_count,
                 counted(subject->compared, "column").text, subject->off_count == 1 ? "is" : "are",
                 for_feature_shift ? ", which is for feature-shift to judge" : "");
    }
    // Gates saturate on well scaled inputs too, so with no control that alone is not worth a note.
    bool striking = suspect && (all_off || rms < LEAST_RMS || rms > USUAL_RMS);
    if (!stop_without_labels(subject, result, striking) && suspect)
        try_scalings(subject, fmax(-low, high), result);
    if (striking && result->needs)
        text_add(&result->fix, "Check that the inputs are scaled as in training.");
    show_layer(subject, result, 0);
    text_add(&result->command, "signal %s", layer->kind == LAYER_LSTM ? "f" : layer->kind == LAYER_GRU ? "z" : "h");
}
