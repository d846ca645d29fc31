#include "features/predict/suggest_options.h"

#include "app/command.h"
#include "app/session/carry.h"
#include "app/session/predictions.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/base/statistics.h"
#include "rnnscope/data/sides.h"
#include "rnnscope/formats/model_file.h"

#include <math.h>
#include <string.h>

const double EXPECTED_TOLERANCE = 1e-4;

enum { SCORED_INPUTS = 400, FEWEST_SCORED = 128, MATCHED_INPUTS = 6 };
// In multiply-adds: a few seconds in all, and what one option may take of that.
static const double ALL_WORK = 1e11, WORK_FOR_ONE = 2e9;
// That the best of the options tried seems better by luck alone.
static const double MOST_LUCK = 0.05;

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

typedef struct Search {
    const Session *session;
    Workers workers;
    size_t *positions, count; // the inputs that each option is tried on
    const Array *expected;    // or NULL, to go by the labels
    double *first, *best;     // each input's loss under the options given, and under the best so far
    double least, work;
    Suggestion found;
} Search;

// The share of wrong rows, or the mean squared error, of each input; NaN for one that is not judged.
static double label_losses(const Search *search, const Predictions *predictions, const Task *task, const Dataset *data,
                           double *losses) {
    Score all = {0};
    for (size_t k = 0; k < search->count; k++) {
        Score own = {0};
        score_add(&own, task, data, search->positions[k], prediction_of(predictions, k));
        score_add(&all, task, data, search->positions[k], prediction_of(predictions, k));
        losses[k] = task->kind == TASK_CLASSIFY ? 1 - score_value(&own, task) : score_value(&own, task);
    }
    return task->kind != search->session->task.kind ? NAN
           : task->kind == TASK_CLASSIFY            ? 1 - score_value(&all, task)
                                                    : score_value(&all, task);
}

// NaN if the options cannot be judged.
static double loss_of(Search *search, const Engine *engine, const Dataset *data, double *losses) {
    Task task = {0};
    Predictions predictions = {0};
    Error ignored;
    double loss = NAN, absolute;
    if (data->count == search->session->data->count &&
        setup_open_task(&search->session->setup, engine_model(engine), data, &task, &ignored) &&
        predict_raw(engine, inputs_at(data, search->positions, search->count), (Workers){search->workers.threads},
                    &predictions, &ignored))
        loss = search->expected
                   ? expected_difference(&predictions, search->positions, data, search->expected, &absolute)
                   : label_losses(search, &predictions, &task, data, losses);
    search->work += (double)(predictions.count + (dataset_is_stream(data) ? data->first + data->count : 0)) *
                    model_work(search->session->model, data->steps);
    predictions_free(&predictions);
    task_free(&task);
    return loss;
}

static void try_one(Search *search, const Engine *engine, const Dataset *data, const char *head, const char *reading) {
    double *losses = NEW(double, search->count), loss = loss_of(search, engine, data, losses);
    Suggestion *found = &search->found;
    if (!*head && !*reading) {
        memcpy(search->first, losses, search->count * sizeof *losses);
        found->before = loss;
    } else if (!isnan(loss)) {
        found->tried++;
        found->heads |= *head != 0;
        found->readings |= *reading != 0;
    }
    // An earlier, likelier choice is not displaced by rounding.
    if (loss < search->least - 1e-6) {
        search->least = loss;
        memcpy(search->best, losses, search->count * sizeof *losses);
        free(found->options);
        found->options = string_trim(string_format("%s %s", head, reading));
    }
    free(losses);
}

static bool has_time(const Search *search) {
    return search->work < ALL_WORK && !progress_cancelled(search->workers.progress);
}

static void try_heads(Search *search, const Strings *heads, const Dataset *data, const char *reading) {
    for (size_t k = 1; k < heads->count && has_time(search); k++) {
        Setup setup = setup_with(search->session, heads->items[k]);
        Model *model = setup_open_model(&setup, &(Error){0});
        if (model)
            sides_bind(data->sides, model);
        Engine *engine = model ? engine_new(model, KERNEL_BEST) : NULL;
        if (engine)
            try_one(search, engine, data, heads->items[k], reading);
        search->work += 300 * (double)model_parameters(search->session->model); // reading it
        engine_free(engine);
        model_release(model);
        arguments_free(&setup.options);
    }
}

// An option that leaves the inputs as they were is no other choice: it is in force already, or does not apply to the
// file.
static bool reads_alike(const Search *search, const Dataset *data) {
    const Dataset *given = search->session->data;
    size_t size = given->steps * given->features;
    bool alike = data->count == given->count && data->steps == given->steps;
    float *x = NEW(float, 2 * size);
    for (size_t k = 0; alike && k < search->count; k++) {
        dataset_read(given, search->positions[k], x);
        dataset_read(data, search->positions[k], x + size);
        alike = memcmp((const char *)x, (const char *)(x + size), size * sizeof(float)) == 0;
    }
    free(x);
    return alike;
}

// Against expected outputs, heads and readings are tried together too.
static void try_all(Search *search) {
    const Session *session = search->session;
    Strings heads = other_heads(session), readings = other_readings(session);
    search->first = NEW(double, search->count);
    search->best = NEW(double, search->count);
    search->least = INFINITY;
    search->found = (Suggestion){.inputs = search->count, .reads_text = session->data->kind > DATA_IDS};
    progress_begin(search->workers.progress, "trying other options", readings.count);
    for (size_t k = 0; k < readings.count && has_time(search); k++) {
        Setup setup = setup_with(session, readings.items[k]);
        Dataset *data = k ? setup_open_data(&setup, NULL, session->model, &(Error){0}) : dataset_retain(session->data);
        if (k && data)
            setup_carry_state(&setup, session->engine, data, &(Error){0});
        bool is_new = data && (k == 0 || !reads_alike(search, data));
        if (is_new)
            try_one(search, session->engine, data, "", readings.items[k]);
        if (is_new && (k == 0 || search->expected))
            try_heads(search, &heads, data, readings.items[k]);
        dataset_release(data);
        arguments_free(&setup.options);
        progress_advance(search->workers.progress, 1);
    }
    strings_free(&heads);
    strings_free(&readings);
}

static Suggestion conclude(Search *search, bool holds) {
    if (!holds || !search->found.options || !*search->found.options)
        string_replace(&search->found.options, NULL);
    free(search->positions);
    free(search->first);
    free(search->best);
    return search->found;
}

Suggestion suggest_better_options(const Session *session, Workers workers) {
    const Dataset *data = session->data;
    Search search = {session, workers};
    double affordable = CLAMP(WORK_FOR_ONE / model_work(session->model, data->steps), FEWEST_SCORED, SCORED_INPUTS);
    size_t stride = MAX(divide_up(dataset_labelled(data), (size_t)affordable), 1), better = 0, worse = 0;
    for (size_t position = 0, seen = 0; position < data->count; position++)
        if (dataset_has_label(data, position) && seen++ % stride == 0)
            APPEND(search.positions, search.count, position);
    try_all(&search);
    for (size_t k = 0; k < search.count; k++) {
        better += search.best[k] < search.first[k];
        worse += search.best[k] > search.first[k];
    }
    bool classes = session->task.kind == TASK_CLASSIFY;
    // A sign test on the inputs that change, allowing for how many options had the chance. An RMSE must fall by a
    // tenth.
    bool gains = binomial_tail(better, better + worse, 0.5) * (double)search.found.tried < MOST_LUCK &&
                 (classes || search.least < 0.9 * search.found.before);
    search.found.score = classes ? 1 - search.least : search.least;
    search.found.before = classes ? 1 - search.found.before : search.found.before;
    return conclude(&search, gains);
}

double expected_difference(const Predictions *predictions, const size_t *positions, const Dataset *data,
                           const Array *expected, double *absolute) {
    size_t size = predictions->shape.steps * predictions->shape.width, given = array_size(expected);
    if (given != data->count * size && given != data->total * size)
        return NAN;
    float *wanted = NEW(float, size);
    double largest = 1;
    *absolute = 0;
    for (size_t k = 0; k < predictions->count; k++) {
        size_t position = positions ? positions[k] : k;
        array_read(expected, (given == data->count * size ? position : dataset_index(data, position)) * size, size,
                   wanted);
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

// Those that differ most, since padding or cutting may show on few; and a spread, which the fix must not spoil.
static void choose_telling_inputs(Search *search, const Predictions *predictions) {
    size_t count = predictions->count, *order = NEW(size_t, count);
    double *gaps = NEW(double, count), absolute;
    for (size_t position = 0; position < count; position++) {
        Predictions one = {1, predictions->shape, (float *)prediction_of(predictions, position)};
        gaps[position] = expected_difference(&one, &position, search->session->data, search->expected, &absolute);
    }
    order_descending(gaps, count, order);
    for (size_t k = 0; k < count; k++)
        if (k < MATCHED_INPUTS || k % divide_up(count, MATCHED_INPUTS) == 0)
            APPEND(search->positions, search->count, order[k]);
    free(order);
    free(gaps);
}

static bool matches_on_all(const Search *search) {
    Setup setup = setup_with(search->session, search->found.options);
    Error ignored;
    Model *model = setup_open_model(&setup, &ignored);
    Dataset *data = !model       ? NULL
                    : setup.data ? setup_open_data_from(&setup, NULL, (DataOptions){.binds = model}, model, &ignored)
                                 : dataset_retain(search->session->data);
    Engine *engine = data ? engine_new(model, KERNEL_BEST) : NULL;
    Predictions predictions = {0};
    double absolute;
    bool matches = engine && (!setup.data || setup_carry_state(&setup, engine, data, &ignored)) &&
                   predict_all(engine, data, search->workers, &predictions, &ignored) &&
                   expected_difference(&predictions, NULL, data, search->expected, &absolute) <= EXPECTED_TOLERANCE;
    predictions_free(&predictions);
    engine_free(engine);
    dataset_release(data);
    model_release(model);
    arguments_free(&setup.options);
    return matches;
}

Suggestion suggest_matching_options(const Session *session, const Predictions *predictions, const Array *expected,
                                    Workers workers) {
    Search search = {session, workers, .expected = expected};
    choose_telling_inputs(&search, predictions);
    try_all(&search);
    return conclude(&search, search.least <= EXPECTED_TOLERANCE && matches_on_all(&search));
}

Phrase tried_text(const Suggestion *found) {
    const char *readings = found->reads_text ? "padding" : "scale";
    return phrase("%zu other choice%s of %s%s%s %s", found->tried, found->tried == 1 ? "" : "s",
                  found->heads ? "head" : "", found->heads && found->readings ? " or " : "",
                  found->readings ? readings : "", found->tried == 1 ? "was" : "were");
}
