// The table of checks, the order of what they find, and the verdict.
#include "methods/diagnose/check.h"

#include "rnnscope/data/corpus.h"

#include <string.h>

typedef enum {
    NEED_DATA = 1 << 0,
    NEED_NUMBERS = 1 << 1,
    NEED_TOKENS = 1 << 2,
    NEED_FINITE = 1 << 3,
    NEED_LABELS = 1 << 4,
    NEED_ONE_ANSWER = 1 << 5,
    NEED_REFERENCE = 1 << 6,
    NEED_FREE_STEPS = 1 << 7, // it moves or cuts the main input's steps
} Need;

// A cause outranks its symptoms. Among faults of the inputs, the one whose fix leaves the least loss comes first.
typedef enum { IN_WEIGHTS, IN_STATES, IN_INPUTS, IN_DYNAMICS, IN_OUTPUTS, IN_LEARNING } Rank;

static const struct {
    const char *name;
    Check *run;
    Rank rank;
    unsigned needs;
    const char *topic, *question;
} checks[] = {
    {"weights-not-finite", check_weights, IN_WEIGHTS, 0, "finite weights", "Is every weight a number?"},
    {"overflow", check_overflow, IN_STATES, NEED_DATA, "finite states", "Do the states stay finite?"},
    {"input-scale", check_input_scale, IN_INPUTS, NEED_NUMBERS | NEED_FINITE, "scale of the inputs",
     "Are the inputs scaled as in training?"},
    {"feature-shift", check_feature_shift, IN_INPUTS, NEED_NUMBERS | NEED_REFERENCE, "columns as in training",
     "Is each column as it was in training?"},
    {"trailing-padding", check_trailing_padding, IN_INPUTS, NEED_LABELS | NEED_ONE_ANSWER | NEED_FREE_STEPS,
     "padding at the end", "Does padding at the end wash out the answer?"},
    {"state-drift", check_state_drift, IN_INPUTS, NEED_LABELS | NEED_ONE_ANSWER | NEED_FREE_STEPS,
     "state on long inputs", "Does the state run away on long inputs?"},
    {"several-series", check_several_series, IN_INPUTS, NEED_LABELS, "series kept apart",
     "Do windows run from one series into another?"},
    {"vocabulary-shift", check_vocabulary_shift, IN_INPUTS, NEED_TOKENS | NEED_FINITE, "ids of the tokens",
     "Do the tokens have the ids of training?"},
    {"class-order", check_class_order, IN_INPUTS, NEED_LABELS, "order of the classes",
     "Are the classes numbered as in training?"},
    {"batch-axis", check_batch_axis, IN_INPUTS, NEED_FINITE, "order of the axes",
     "Have the axes of inputs and steps changed places?"},
    {"exploding-gradient", check_exploding_gradient, IN_DYNAMICS, NEED_NUMBERS | NEED_FINITE, "steady under a nudge",
     "Does a tiny change to the input blow up?"},
    {"output-scale", check_output_scale, IN_OUTPUTS, NEED_LABELS, "units of the outputs",
     "Are the outputs in the units of the labels?"},
    {"constant-output", check_constant_output, IN_OUTPUTS, NEED_FINITE, "outputs that vary",
     "Does the output depend on the input?"},
    {"lagging-forecast", check_lagging_forecast, IN_LEARNING, NEED_LABELS, "lag of the forecast",
     "Does the forecast beat repeating the last value?"},
    {"overfitting", check_overfitting, IN_LEARNING, NEED_LABELS | NEED_REFERENCE, "score on new inputs",
     "Does it do as well on new inputs as on the reference?"},
    {"vanishing-gradient", check_vanishing_gradient, IN_LEARNING, NEED_LABELS | NEED_ONE_ANSWER, "use of early steps",
     "Does it miss what the early steps hold?"},
};

enum { CHECKS = COUNT_OF(checks) };
static const char STOPPED[] = "time to finish";

static const char *lacking(const Subject *subject, unsigned needs) {
    if (needs && !subject->data)
        return "data";
    if (needs & NEED_NUMBERS && !subject->columns)
        return "numbers";
    if (needs & NEED_TOKENS && subject->columns)
        return "tokens";
    if (needs & NEED_FINITE && subject->answers.not_finite != NOT_FOUND)
        return "finite outputs";
    if (needs & NEED_LABELS && labels_lacking(subject))
        return labels_lacking(subject);
    if (needs & NEED_ONE_ANSWER && subject->subset.rows > 1)
        return "a single answer";
    if (needs & NEED_FREE_STEPS && subject->task->joins_steps)
        return "steps of its own";
    return needs & NEED_REFERENCE && !subject->options->reference ? "--reference" : NULL;
}

// The checks change the main input, so they watch a layer that reads it: the encoder rather than the decoder.
static size_t rnn_on_main_input(const Model *model, size_t rnn) {
    if (model->is_chain || value_axis(model, rnn_source(model, rnn)) == 0)
        return rnn;
    for (size_t other = 0; other < model->rnn_count; other += rnn_layer(model, other)->direction_count)
        rnn = value_axis(model, rnn_source(model, other)) == 0 ? other : rnn;
    return rnn;
}

static void describe_columns(Subject *subject) {
    const Strings *names = subject->options->feature_names;
    subject->columns = measure_columns(&subject->subset);
    for (size_t f = 0; f < subject->data->features; f++)
        strings_add(&subject->names, "%s", f < names->count ? names->items[f] : phrase("x[%zu]", f).text);
    if (subject->options->reference) {
        subject->reference_columns = measure_columns(&subject->reference);
        find_off_columns(subject);
    }
    subject->forecasts = find_forecasts(subject);
}

static bool study_data(Subject *subject, Error *error) {
    const Dataset *reference = subject->options->reference;
    subject->subset = subset_draw(subject, subject->data, affordable_inputs(subject));
    if (reference)
        subject->reference = subset_draw(subject, reference, affordable_inputs(subject));
    if (!model_vocabulary(subject->model) && !corpus_tokenizer(subject->data))
        describe_columns(subject);
    subject->answers = run_trial(subject, &subject->subset, (Trial){0}, error);
    return subject->answers.count || progress_cancelled(subject->workers.progress);
}

static void subject_free(Subject *subject) {
    subset_free(&subject->subset);
    subset_free(&subject->reference);
    answers_free(&subject->answers);
    strings_free(&subject->names);
    free(subject->columns);
    free(subject->reference_columns);
    free(subject->off);
    free(subject->forecasts);
}

static void result_free(CheckResult *result) {
    for (size_t k = 0; k < result->chart.bar_count; k++)
        free(result->chart.bars[k].label);
    free(result->chart.bars);
    cJSON_Delete(result->evidence);
    text_free(&result->text);
    text_free(&result->fix);
    text_free(&result->options);
    text_free(&result->command);
}

static CheckResult blank_result(size_t row) {
    return (CheckResult){
        checks[row].name,      checks[row].topic, checks[row].question, LEVEL_PASSED, .evidence = cJSON_CreateObject(),
        .fixed_loss = INFINITY};
}

static CheckResult run_check(const Subject *subject, size_t row) {
    Progress *progress = subject->workers.progress;
    CheckResult result = blank_result(row);
    const char *needs = progress_cancelled(progress) ? STOPPED : lacking(subject, checks[row].needs);
    if (!needs)
        checks[row].run(subject, &result);
    if (!needs && progress_cancelled(progress)) {
        result_free(&result);
        result = blank_result(row);
        needs = STOPPED;
    }
    if (needs)
        skip(&result, needs);
    progress_advance(progress, 1);
    return result;
}

// Those that lack the same thing stay together.
static size_t first_with_needs(const CheckResult *results, size_t row) {
    size_t first = 0;
    while (results[first].level != LEVEL_SKIPPED || !string_equal(results[first].needs, results[row].needs))
        first++;
    return first;
}

static bool comes_before(const CheckResult *results, size_t a, size_t b) {
    if (results[a].level != results[b].level)
        return results[a].level < results[b].level;
    if (results[a].level == LEVEL_SKIPPED)
        return first_with_needs(results, a) < first_with_needs(results, b);
    return results[a].fault && checks[a].rank == IN_INPUTS && checks[b].rank == IN_INPUTS &&
           results[a].fixed_loss < results[b].fixed_loss;
}

// A measurement whose control disagreed is a lead only while nothing else explains a poor score.
static void settle_leads(CheckResult *results) {
    bool explained = false;
    for (size_t row = 0; row < CHECKS; row++)
        explained = explained || results[row].fault;
    for (CheckResult *result = results; result < results + CHECKS; result++) {
        if (result->level != LEVEL_NOTE || result->fix.length)
            continue;
        if (explained)
            result->level = LEVEL_PASSED;
        else
            text_add(&result->fix,
                     "None that was tried helps. Healthy models show this too; it is noted because the score is poor.");
    }
}

// Only the first fault is the problem, since the others may be its symptoms.
static void put_in_order(const CheckResult *results, Diagnosis *diagnosis) {
    size_t order[CHECKS];
    for (size_t row = 0; row < CHECKS; row++) {
        size_t place = row;
        for (; place > 0 && comes_before(results, row, order[place - 1]); place--)
            order[place] = order[place - 1];
        order[place] = row;
    }
    diagnosis->results = NEW(CheckResult, diagnosis->count = CHECKS);
    for (size_t place = 0; place < CHECKS; place++) {
        CheckResult *result = memcpy(&diagnosis->results[place], &results[order[place]], sizeof *result);
        if (place && result->fault) {
            result->level = LEVEL_NOTE;
            text_add(&result->text, " This may follow from %s.", diagnosis->results[0].check);
        }
    }
}

// The checks measure and change the main input alone.
static void name_unchecked_inputs(const Subject *subject, Text *verdict) {
    const Sides *sides = subject->data ? subject->data->sides : NULL;
    Strings names = {0};
    for (size_t k = 0; sides && k < sides->count; k++)
        if (!sides->items[k].is_state)
            strings_add(&names, "%s", sides->items[k].name);
    char *others = strings_join(&names, ", ");
    if (names.count)
        text_add(verdict, " Of its inputs only %s was checked, not %s (--main-input).",
                 subject->model->inputs[subject->model->main_input].name, others);
    free(others);
    strings_free(&names);
}

// A forecast is held against the last value, since nearly any beats the mean.
static void give_score(const Subject *subject, Diagnosis *diagnosis, bool has_fault) {
    double last = NAN;
    for (size_t k = 0; k < diagnosis->count; k++)
        last = json_number(diagnosis->results[k].evidence, "rmse_of_last_value", last);
    bool repeats = isfinite(last) && last < diagnosis->constant_score && subject->subset.rows == 1;
    for (size_t label = 0; repeats && label < subject->subset.width; label++)
        repeats = subject->forecasts[label] != NOT_FOUND;
    bool is_poor = diagnosis->skill < MIDDLING_SKILL || (repeats && diagnosis->score > last);
    text_add(&diagnosis->verdict, " %s %s is %.3g; %s scores %.3g.",
             !has_fault && is_poor ? "That is no clean bill of health: the" : "The", score_word(subject),
             diagnosis->score, repeats ? "the last value" : constant_name(subject),
             repeats ? last : diagnosis->constant_score);
    if (diagnosis->inputs < subject->data->count)
        text_add(&diagnosis->verdict, " That is on %s of the inputs.", with_commas(diagnosis->inputs).text);
}

static void ask_for_labels(const Subject *subject, Text *verdict) {
    const Dataset *data = subject->data;
    text_add(verdict, " Most checks need %s", data ? labels_lacking(subject) : "data with labels");
    if (!data || data->labels)
        text_add(verdict, ".");
    else if (!data->series)
        text_add(verdict, ": give --labels.");
    else if (data->feature_names.count == 1 && subject->task->kind == TASK_REGRESS)
        text_add(verdict, ": if it forecasts %s, give that as --labels.", data->feature_names.items[0]);
    else
        text_add(verdict, ": give the column that it predicts as --labels.");
}

static void give_verdict(const Subject *subject, Diagnosis *diagnosis) {
    Text *verdict = &diagnosis->verdict;
    size_t ran = 0, notes = diagnosis_count(diagnosis, LEVEL_NOTE);
    for (size_t k = 0; k < diagnosis->count; k++)
        ran += !diagnosis->results[k].needs;
    const char *fault = diagnosis->results[0].fault;
    if (fault)
        text_add(verdict, "%s Fix it and rerun.", fault);
    else if (notes)
        text_add(verdict, "No fault is confirmed by the %s that could run; see the %s.", counted(ran, "check").text,
                 notes == 1 ? "note" : "notes");
    else
        text_add(verdict, "Nothing stands out in the %s that could run.", counted(ran, "check").text);
    if (progress_cancelled(subject->workers.progress))
        text_add(verdict, " It was stopped before the end.");
    if (isfinite(diagnosis->score))
        give_score(subject, diagnosis, fault);
    else if (!fault && ran && (!subject->data || labels_lacking(subject)))
        ask_for_labels(subject, verdict);
    name_unchecked_inputs(subject, verdict);
}

bool diagnose(const DiagnoseOptions *given, Workers workers, Diagnosis *diagnosis, Error *error) {
    DiagnoseOptions own = *given, *options = &own;
    own.rnn = rnn_on_main_input(engine_model(own.engine), own.rnn);
    Subject subject = {options, engine_model(options->engine), options->task, options->data, workers};
    *diagnosis = (Diagnosis){.score = NAN, NAN, NAN};
    progress_begin(workers.progress, "diagnosing", CHECKS);
    bool ok = !subject.data || study_data(&subject, error);
    if (ok) {
        CheckResult results[CHECKS];
        for (size_t row = 0; row < CHECKS; row++)
            results[row] = run_check(&subject, row);
        settle_leads(results);
        put_in_order(results, diagnosis);
        diagnosis->inputs = subject.answers.count;
        if (diagnosis->inputs && !labels_lacking(&subject)) {
            diagnosis->score = score_of(&subject, subject.answers.loss);
            diagnosis->constant_score = score_of(&subject, subject.subset.constant_loss);
            diagnosis->skill = model_skill(&subject);
        }
        give_verdict(&subject, diagnosis);
    }
    subject_free(&subject);
    return ok;
}

size_t diagnosis_count(const Diagnosis *diagnosis, Level level) {
    size_t count = 0;
    for (size_t k = 0; k < diagnosis->count; k++)
        count += diagnosis->results[k].level == level;
    return count;
}

void diagnosis_free(Diagnosis *diagnosis) {
    for (size_t k = 0; k < diagnosis->count; k++)
        result_free(&diagnosis->results[k]);
    free(diagnosis->results);
    text_free(&diagnosis->verdict);
    *diagnosis = (Diagnosis){0};
}
