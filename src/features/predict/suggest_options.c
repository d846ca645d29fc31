#include "features/predict/suggest_options.h"

#include "app/command.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/formats/model_file.h"

#include <math.h>

const double EXPECTED_TOLERANCE = 1e-4;

enum { GLANCE_INPUTS = 96, SCORED_INPUTS = 128, MATCHED_INPUTS = 6, FEWEST_JUDGED = 4 };
// In multiply-adds: some 20 ms for a glance, and a few seconds for advice.
static const double GLANCE_WORK = 6e8, ADVICE_WORK = 1e11;

static bool predict_spread(const Engine *engine, const Dataset *data, size_t stride, size_t threads,
                           Predictions *predictions) {
    Error ignored;
    return predict(engine, inputs_spread(data, stride), (Workers){threads}, predictions, &ignored);
}

static double work_per_input(const Session *session) {
    return model_work(session->model, session->data->steps);
}

static double spread_of_labels(const Task *task, const Dataset *data, size_t count, size_t stride) {
    size_t first_row = task_labels_every_row(task, data) ? 0 : task->rows - 1,
           values = count * (task->rows - first_row);
    double variance = 0;
    for (size_t column = 0; column < task->width; column++) {
        double mean = 0, squares = 0, seen = 0;
        for (size_t k = 0; k < values; k++) {
            if (!dataset_has_label(data, k % count * stride))
                continue;
            double value = task_true_value(task, data, k % count * stride, first_row + k / count, column),
                   gap = value - mean;
            mean += gap / ++seen;
            squares += gap * (value - mean);
        }
        variance += squares / (MAX(seen, 1) * (double)task->width);
    }
    return sqrt(variance);
}

static BaselineScore baseline_of_spread(const Predictions *predictions, const Task *task, const Dataset *data,
                                        size_t stride) {
    Score score = {0};
    size_t labelled = 0;
    for (size_t k = 0; k < predictions->count; k++) {
        score_add(&score, task, data, k * stride, prediction_of(predictions, k));
        labelled += dataset_has_label(data, k * stride);
    }
    bool classes = task->kind == TASK_CLASSIFY;
    BaselineScore scored = {labelled, score_value(&score, task),
                            classes ? 1 / (double)task->classes
                                    : spread_of_labels(task, data, predictions->count, stride)};
    scored.poor =
        scored.count >= FEWEST_JUDGED &&
        (classes ? scored.score < scored.baseline + 0.2 * (1 - scored.baseline) : !(scored.score < scored.baseline));
    return scored;
}

BaselineScore baseline_score(const Predictions *predictions, const Task *task, const Dataset *data) {
    return baseline_of_spread(predictions, task, data, 1);
}

BaselineScore quick_baseline_score(const Session *session) {
    const Dataset *data = session->data;
    BaselineScore scored = {0};
    size_t affordable = data && data->labels ? (size_t)MIN(GLANCE_WORK / work_per_input(session), GLANCE_INPUTS) : 0;
    Predictions predictions;
    // Fewer than a third of a glance would be judged on luck.
    if (!data || affordable < MIN(data->count, GLANCE_INPUTS / 3))
        return scored;
    size_t stride = divide_up(data->count, MAX(affordable, 1));
    if (predict_spread(session->engine, data, stride, 1, &predictions)) {
        scored = baseline_of_spread(&predictions, &session->task, data, stride);
        predictions_free(&predictions);
    }
    return scored;
}

Phrase baseline_text(const BaselineScore *scored, const Task *task) {
    if (task->kind == TASK_CLASSIFY)
        return phrase("accuracy %.3g is near chance (%.3g)", scored->score, scored->baseline);
    return phrase("RMSE %.3g is no better than the mean (%.3g)", scored->score, scored->baseline);
}

// Each list of other options starts with "", for none.
static Strings other_heads(const Session *session) {
    Strings heads = model_other_heads(session->model), options = strings_split(" ", ',');
    for (size_t k = 0; k < heads.count; k++)
        strings_add(&options, "--head %s", heads.items[k]);
    strings_free(&heads);
    return options;
}

static Strings other_readings(const Session *session) {
    if (session->data->kind > DATA_IDS)
        return strings_split(
            ",--pad post,--pad pre,--truncate post,--truncate pre,--pad post --truncate post,--pad pre --truncate pre",
            ',');
    if (session->data->kind == DATA_IDS)
        return strings_split(" ", ',');
    return strings_split(",--scale 1,--scale 1/255,--scale 255,--scale 2/255 --offset -1,--scale 2 --offset -1,"
                         "--normalise minmax,--normalise zscore,--normalise minmax:-1:1",
                         ',');
}

// The session's setup, borrowed, with some options changed. Free only its options.
static Setup setup_with(const Session *session, const char *options) {
    static const char *const scalings[] = {"scale", "offset", "normalise", "scaler"};
    Setup setup = setup_borrow(&session->setup);
    Arguments changes = {0};
    Strings words = split_words(options);
    Error ignored;
    arguments_parse(&changes, &words, (const Option *[]){setup_options, NULL}, &ignored);

    for (size_t k = 0; (argument(&changes, "scale") || argument(&changes, "normalise")) && k < COUNT_OF(scalings); k++)
        arguments_remove(&setup.options, scalings[k]);
    arguments_override(&setup.options, &changes);
    arguments_free(&changes);
    strings_free(&words);
    return setup;
}

typedef struct Trials {
    const Session *session;
    Workers workers;
    size_t stride;
    bool together; // whether a head and a reading are tried at once
    // How far the predictions are from what is wanted; NaN if they cannot be judged.
    double (*loss)(const struct Trials *trials, const Predictions *predictions, const Task *task, const Dataset *data);
    const Array *expected;
    double first_loss, least_loss, work;
    char *best;
} Trials;

static void try_one(Trials *trials, const Engine *engine, const Dataset *data, const char *head, const char *reading) {
    Task task = {0};
    Predictions predictions = {0};
    Error ignored;
    if (setup_open_task(&trials->session->setup, engine_model(engine), data, &task, &ignored) &&
        predict_spread(engine, data, trials->stride, trials->workers.threads, &predictions)) {
        double loss = trials->loss(trials, &predictions, &task, data);
        if (!*head && !*reading)
            trials->first_loss = loss;
        // An earlier, likelier choice is not displaced by rounding.
        if (loss < trials->least_loss - 1e-6) {
            trials->least_loss = loss;
            free(trials->best);
            trials->best = string_trim(string_format("%s %s", head, reading));
        }
    }
    trials->work += (double)predictions.count * work_per_input(trials->session);
    predictions_free(&predictions);
    task_free(&task);
}

static bool has_time(const Trials *trials) {
    return trials->work < ADVICE_WORK && !progress_cancelled(trials->workers.progress);
}

static void try_heads(Trials *trials, const Strings *heads, const Dataset *data, const char *reading) {
    for (size_t k = 1; k < heads->count && has_time(trials); k++) {
        Setup setup = setup_with(trials->session, heads->items[k]);
        Error ignored;
        Model *model = setup_open_model(&setup, &ignored);
        Engine *engine = model ? engine_new(model, KERNEL_BEST) : NULL;
        if (engine)
            try_one(trials, engine, data, heads->items[k], reading);
        trials->work += 300 * (double)model_parameters(trials->session->model); // reading it
        engine_free(engine);
        model_release(model);
        arguments_free(&setup.options);
    }
}

static void run_trials(Trials *trials) {
    const Session *session = trials->session;
    Strings heads = other_heads(session), readings = other_readings(session);
    trials->first_loss = trials->least_loss = INFINITY;
    progress_begin(trials->workers.progress, "trying other options", readings.count);
    for (size_t k = 0; k < readings.count && has_time(trials); k++) {
        Setup setup = setup_with(session, readings.items[k]);
        Error ignored;
        Dataset *data = k ? setup_open_data(&setup, NULL, session->model, &ignored) : dataset_retain(session->data);
        if (data)
            try_one(trials, session->engine, data, "", readings.items[k]);
        if (data && (k == 0 || trials->together))
            try_heads(trials, &heads, data, readings.items[k]);
        dataset_release(data);
        arguments_free(&setup.options);
        progress_advance(trials->workers.progress, 1);
    }
    strings_free(&heads);
    strings_free(&readings);
}

static double label_loss(const Trials *trials, const Predictions *predictions, const Task *task, const Dataset *data) {
    if (task->kind != trials->session->task.kind)
        return NAN;
    BaselineScore scored = baseline_of_spread(predictions, task, data, trials->stride);
    return task->kind == TASK_CLASSIFY ? 1 - scored.score : scored.score;
}

char *suggest_better_options(const Session *session, Workers workers, double *score) {
    Trials trials = {session, workers, divide_up(session->data->count, SCORED_INPUTS), .loss = label_loss};
    run_trials(&trials);
    *score = session->task.kind == TASK_CLASSIFY ? 1 - trials.least_loss : trials.least_loss;
    // The best of many is a little better by luck alone.
    if (!trials.best || !*trials.best || trials.least_loss > 0.7 * trials.first_loss)
        string_replace(&trials.best, NULL);
    return trials.best;
}

double expected_difference(const Predictions *predictions, size_t stride, const Dataset *data, const Array *expected,
                           double *absolute) {
    size_t size = predictions->shape.steps * predictions->shape.width, given = array_size(expected);
    if (given != data->count * size && given != data->total * size)
        return NAN;
    float *wanted = NEW(float, size);
    double largest = 1;
    *absolute = 0;
    for (size_t k = 0; k < predictions->count; k++) {
        array_read(expected, ((given == data->count * size ? 0 : data->first) + k * stride) * size, size, wanted);
        for (size_t value = 0; value < size; value++) {
            float got = prediction_of(predictions, k)[value];
            double gap =
                got == wanted[value] || (isnan(got) && isnan(wanted[value])) ? 0 : fabs((double)got - wanted[value]);
            *absolute = isnan(gap) ? INFINITY : MAX(*absolute, gap);
            largest = isfinite(wanted[value]) ? MAX(largest, fabsf(wanted[value])) : largest;
        }
    }
    free(wanted);
    return *absolute / largest;
}

static double expected_loss(const Trials *trials, const Predictions *predictions, UNUSED const Task *task,
                            const Dataset *data) {
    double absolute;
    return expected_difference(predictions, trials->stride, data, trials->expected, &absolute);
}

char *suggest_matching_options(const Session *session, const Array *expected, Workers workers) {
    // Cutting shows only on the long texts, so those get a wider look.
    size_t inputs = session->data->kind > DATA_IDS ? SCORED_INPUTS : MATCHED_INPUTS;
    Trials trials = {session, workers, divide_up(session->data->count, inputs), true, expected_loss, expected};
    run_trials(&trials);
    if (!trials.best || !*trials.best || trials.least_loss > EXPECTED_TOLERANCE)
        string_replace(&trials.best, NULL);
    return trials.best;
}
