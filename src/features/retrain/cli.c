// `retrain`: does labelling what a method chooses help more than labelling at random, or than training alone?
#include "app/feature.h"
#include "app/session/carry.h"
#include "app/session/predictions.h"
#include "features/rank/run.h"
#include "features/retrain/robustness.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/sides.h"
#include "rnnscope/formats/model_file.h"
#include "rnnscope/methods/retrain.h"
#include "rnnscope/methods/train.h"

#include <string.h>

static const Option retrain_options[] = {
    {"method", OPTION_TEXT, "NAME", "how to choose from DATA, as for rank (default by task)"},
    {"budget", OPTION_TEXT, "600|10%", "how many inputs to add (default 10%)"},
    {"fresh", OPTION_FLAG, NULL, "start from new weights rather than fine-tune"},
    {"robustness", OPTION_FLAG, NULL, "also attack the model before and after, and compare the distances"},
    {"epochs", OPTION_COUNT, "N", "passes over the training set (default 3; with --fresh 10)"},
    {"batch", OPTION_COUNT, "N", "inputs to each update (default 64)"},
    {"rate", OPTION_NUMBER, "X", "Adam's first step size (default 0.0005; with --fresh 0.005)"},
    {"test", OPTION_FILE, "FILE", "score on this data rather than on what is left of DATA"},
    {"test-labels", OPTION_SOURCE, "FILE", "its labels"},
    {"test-range", OPTION_RANGE, "A:B", "only these of its inputs"},
    {0},
};

enum { CHOSEN, RANDOM, NOTHING, ARMS };

typedef struct {
    const Request *request;
    const Session *session;
    RankRun run; // the method, then random; one ranking if the method is random
    Dataset *test;
    bool *left_out; // by position in the test set
    size_t tested;
    TrainOptions options;
    double before, scores[ARMS];
    Robustness robustness;                       // of no inputs unless it was asked for
    double distances[ARMS + 1][ATTACKED_INPUTS]; // of each arm, then of the first model
} Retraining;

static bool check_sets(const Session *session, bool robustness, Error *error) {
    const Dataset *reference = session->reference, *data = session->data;
    if (!reference)
        return FAIL_USAGE(error, "retrain adds to the model's training set; give that as --reference FILE");
    if (!reference->labels)
        return FAIL_USAGE(error, "%s: has no labels to train on; give --reference-labels, or an .npz with x and y",
                          reference->path);
    if (!data->labels)
        return FAIL_USAGE(error, "%s: has no labels for the inputs to be added; give --labels, or an .npz with x and y",
                          data->path);
    if (robustness && data->kind == DATA_MOLECULES)
        return FAIL_USAGE(
            error, "--robustness compares distances, and a respelled molecule has none; use attack on each model");
    return train_has_labels(reference, error) && train_has_labels(data, error) &&
           task_check_labels(&session->task, reference, error) &&
           training_set_check(&session->task, reference, data, error);
}

static bool open_test(Retraining *retraining, Error *error) {
    const Session *session = retraining->session;
    if (!argument(retraining->request->options, "test")) {
        retraining->test = dataset_retain(session->data);
        return !(argument(retraining->request->options, "test-labels") ||
                 argument(retraining->request->options, "test-range")) ||
               FAIL_USAGE(error, "--test-labels and --test-range are of a --test FILE; give one");
    }
    Dataset *test = retraining->test = setup_open_data(retraining->request->setup, "test", session->model, error);
    return test &&
           (test->labels ||
            FAIL_USAGE(error, "%s: has no labels to score by; give --test-labels, or an .npz with x and y",
                       test->path)) &&
           dataset_check_alike(session->data, test, error) && task_check_labels(&session->task, test, error) &&
           setup_carry_state(retraining->request->setup, session->engine, test, error);
}

static bool choose(Retraining *retraining, Strings *notes, Error *error) {
    const Arguments *given = retraining->request->options;
    const char *method = argument(given, "method") ? argument(given, "method") : DEFAULT_METHOD;
    if (string_equal(method, "all") || strchr(method, ','))
        return FAIL_USAGE(error, "retrain takes one method; rank --method all compares them");
    char *methods = string_format("%s,random", method);
    bool ok = rank_run_open(&retraining->run, retraining->request, methods, argument(given, "budget"), notes, error);
    free(methods);
    return ok && rank_run_execute(&retraining->run, notes, error);
}

// The positions that an arm adds, of which it takes the budget's worth.
static const size_t *order_of(const Retraining *retraining, size_t arm) {
    return retraining->run.rankings[MIN(arm, retraining->run.count - 1)].order;
}

static bool hold_out(Retraining *retraining, Strings *notes, Error *error) {
    retraining->left_out = NEW(bool, retraining->test->count);
    retraining->tested = retraining->test->count;
    if (retraining->test != retraining->session->data)
        return true;
    for (size_t arm = CHOSEN; arm <= RANDOM; arm++) {
        for (size_t k = 0; k < retraining->run.pool.budget; k++) {
            bool *left_out = &retraining->left_out[order_of(retraining, arm)[k]];
            retraining->tested -= !*left_out;
            *left_out = true;
        }
    }
    if (!retraining->tested)
        return FAIL_USAGE(error,
                          "the selections leave nothing of DATA to score on; give --test FILE, or a lower --budget");
    strings_add(notes,
                "with no --test, the scores are on the %s of DATA that neither selection chose, which may be the "
                "easier ones",
                counted(retraining->tested, "input").text);
    return true;
}

static void note_overlap(const Dataset *a, const Dataset *b, const char *both, Strings *notes) {
    if (a != b && string_equal(a->path, b->path) && a->first < b->first + b->count && b->first < a->first + a->count)
        strings_add(notes, "%s share inputs, which distorts the comparison; keep their ranges apart", both);
}

static bool score_on_test(const Retraining *retraining, Model *model, double *value, Error *error) {
    return score_model(model, &retraining->session->task, retraining->test, retraining->left_out,
                       retraining->request->workers, value, error);
}

static bool train_arm(Retraining *retraining, size_t arm, Model *model, Error *error) {
    const Session *session = retraining->session;
    const Request *request = retraining->request;
    Dataset *data = training_set_enlarge(&session->task, session->reference, session->data, order_of(retraining, arm),
                                         arm == NOTHING ? 0 : retraining->run.pool.budget, error);
    TrainResult result = {0};
    bool ok = data && (!argument(request->options, "fresh") || train_start_afresh(model, request->seed, error)) &&
              train(model, &session->task, data, &retraining->options, request->workers, &result, error) &&
              (!progress_cancelled(request->workers.progress) || FAIL(error, "cancelled; nothing was written"));
    free(result.losses);
    dataset_release(data);
    return ok && score_on_test(retraining, model, &retraining->scores[arm], error);
}

// Every arm starts from the same weights, and trains for as many epochs.
static bool train_arms(Retraining *retraining, Error *error) {
    const Request *request = retraining->request;
    bool fresh = argument(request->options, "fresh") != NULL;
    retraining->options = (TrainOptions){
        .epochs = argument_size(request->options, "epochs", fresh ? 10 : 3),
        .batch = argument_size(request->options, "batch", 64),
        .rate = argument_number(request->options, "rate", fresh ? 0.005 : 0.0005),
        .clip = 1,
        .seed = request->seed,
        .standardise = fresh,
    };
    Model *models[ARMS] = {0};
    bool ok = score_on_test(retraining, retraining->session->model, &retraining->before, error);
    for (size_t arm = 0; ok && arm < ARMS; arm++)
        ok = train_arm(retraining, arm, models[arm] = model_copy(retraining->session->model), error);
    if (argument(request->options, "robustness")) {
        const Robustness *robustness = &retraining->robustness;
        retraining->robustness = robustness_new(request, retraining->test, retraining->left_out);
        ok = ok && robustness_measure(robustness, retraining->session->model, retraining->distances[ARMS], error) &&
             robustness_measure(robustness, models[CHOSEN], retraining->distances[CHOSEN], error) &&
             robustness_measure(robustness, models[NOTHING], retraining->distances[NOTHING], error);
    }
    ok = ok && (!request->out || model_save(models[CHOSEN], request->out, error));
    for (size_t arm = 0; arm < ARMS; arm++)
        model_release(models[arm]);
    return ok;
}

static void report_retraining(const Retraining *retraining, Report *report) {
    static const char *const keys[ARMS] = {"after", "random", "nothing_added"};
    const Session *session = retraining->session;
    report_number(report, "before", retraining->before);
    for (size_t arm = 0; arm < ARMS; arm++)
        report_number(report, keys[arm], retraining->scores[arm]);
    report_string(report, "score", score_name(&session->task));
    report_string(report, "method", retraining->run.rankers[0]->name);
    report_number(report, "budget", (double)retraining->run.pool.budget);
    report_number(report, "epochs", (double)retraining->options.epochs);
    report_string(report, "measured_on", retraining->test == session->data ? "unchosen" : "test");
    report_number(report, "tested", (double)retraining->tested);
    if (retraining->robustness.count)
        report_robustness(&retraining->robustness, retraining->distances[ARMS], retraining->distances[CHOSEN],
                          retraining->distances[NOTHING], report);
    else if (session->data->adversarial)
        strings_add(
            &report->notes,
            "DATA is a suite, whose gain may lie in robustness rather than in the score; --robustness measures it");
    if (dataset_carries_state(session->data))
        strings_add(&report->notes,
                    "the scores are with carried state, but chosen inputs are no stream, so the training "
                    "starts each from zeros; train MODEL DATA carries it");
    note_overlap(session->data, session->reference, "DATA and the reference", &report->notes);
    note_overlap(session->data, retraining->test, "DATA and the test set", &report->notes);
    note_overlap(session->reference, retraining->test, "the reference and the test set", &report->notes);
    if (!retraining->request->out)
        strings_add(&report->notes, "the model was not kept; --out FILE.safetensors saves it");
}

static bool run_retrain(const Request *request, Report *report, Error *error) {
    Retraining retraining = {request, request->session};
    bool ok = check_sets(request->session, argument(request->options, "robustness"), error) &&
              open_test(&retraining, error) && choose(&retraining, &report->notes, error) &&
              hold_out(&retraining, &report->notes, error) && train_arms(&retraining, error);
    if (ok)
        report_retraining(&retraining, report);
    rank_run_free(&retraining.run);
    dataset_release(retraining.test);
    free(retraining.left_out);
    return ok;
}

static const Command commands[] = {
    {"retrain", "", "add the inputs that a method chooses to the reference, and train again",
     NEEDS_MODEL | NEEDS_DATA | CARRIES_STATE, .run = run_retrain, .options = retrain_options,
     .outputs = ".safetensors"},
    {0},
};

const Feature retrain_feature = {.commands = {commands}};
