// `estimate`: which inputs to label, and what their labels say of the whole pool.
#include "app/feature.h"
#include "rnnscope/base/file.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/methods/estimate.h"
#include "rnnscope/methods/rank.h"

#include <math.h>

enum { USUAL_RUNS = 50, ROWS_SHOWN = 10 };

static const Option estimate_options[] = {
    {"method", OPTION_CHOICE, ESTIMATOR_NAMES, "how to choose the inputs (default ces)"},
    {"budget", OPTION_TEXT, "N|P%", "how many inputs to label (default 10%)"},
    {"layer", OPTION_TEXT, "NAME|all", "choose by this layer, dense ones included; all compares them"},
    {"runs", OPTION_COUNT, "N", "with --layer all, the samples drawn for each layer (default 50)"},
    {0},
};

typedef struct {
    const Request *request;
    const Estimator *estimator;
    bool compares; // --layer all
    FeatureLayer *layers;
    size_t layer_count, main; // the answer comes from layers[main]
    size_t budget, runs;
    PoolOutputs outputs;
    Estimate truth; // of every input that has a label
    size_t *chosen; // [runs][budget]
} Study;

static bool knows_truth(const Study *study) {
    return study->truth.labelled == study->outputs.count;
}

static bool plan_layers(Study *study, Report *report, Error *error) {
    const Request *request = study->request;
    const Model *model = request->session->model;
    const char *name = argument(request->options, "layer");
    if (!study->compares) {
        study->layers = NEW(FeatureLayer, 1);
        study->layers[0] = feature_layer_of_rnn(model, request->rnn);
        study->layer_count = study->estimator->reads_features;
        return !name || feature_layer_find(model, name, study->layers, error);
    }
    study->layers = feature_layers(model, &study->layer_count);
    while (study->layers[study->main].rnn != request->rnn)
        study->main++;
    if (!study->estimator->reads_features)
        strings_add(&report->notes, "random reads no layer, so every layer gets the same inputs");
    return true;
}

static bool plan(Study *study, Report *report, Error *error) {
    const Arguments *options = study->request->options;
    const char *method = argument(options, "method"), *budget = argument(options, "budget");
    size_t count = study->request->session->data->count;
    const Estimator *estimator = study->estimator = estimator_named(method ? method : "ces");
    study->compares = string_equal(argument(options, "layer"), "all");
    study->runs = argument_size(options, "runs", study->compares ? USUAL_RUNS : 1);
    if (!study->compares && argument(options, "runs"))
        return FAIL_USAGE(error, "--runs is for comparing layers; add --layer all");
    if (estimator->limit && count > estimator->limit)
        return FAIL_USAGE(error,
                          "%s is quadratic and takes at most %s inputs, and the pool has %s; use ces, or --range",
                          estimator->name, with_commas(estimator->limit).text, with_commas(count).text);
    return parse_budget(budget ? budget : "10%", count, &study->budget, &report->notes, error) &&
           plan_layers(study, report, error) &&
           (study->chosen = allocate_checked(size_product(study->runs, study->budget), sizeof(size_t), error));
}

// Without the truth there is no error to measure, so one run is enough.
static size_t runs_needed(const Study *study) {
    return knows_truth(study) ? study->runs : 1;
}

static bool choose(const Study *study, const Estimator *estimator, size_t layer, size_t runs, Error *error) {
    Matrix features =
        estimator->reads_features ? study->outputs.features[layer] : (Matrix){.rows = study->outputs.count};
    Sampling sampling = {features, study->budget, runs, study->request->seed, study->request->workers};
    return estimator->choose(&sampling, study->chosen, error);
}

static Estimate estimate_of_run(const Study *study, size_t run) {
    return estimate_from(&study->outputs, &study->request->session->task, study->chosen + run * study->budget,
                         study->budget);
}

// The root mean square, over the runs, of the estimate minus the truth.
static double error_over_runs(const Study *study) {
    double sum = 0;
    for (size_t run = 0; run < study->runs; run++)
        sum += pow(estimate_of_run(study, run).value - study->truth.value, 2);
    return sqrt(sum / (double)study->runs);
}

static void add_chosen(const Study *study, cJSON *object) {
    cJSON *list = cJSON_AddArrayToObject(object, "chosen");
    for (size_t k = 0; k < study->budget; k++)
        cJSON_AddItemToArray(
            list, cJSON_CreateNumber((double)dataset_index(study->request->session->data, study->chosen[k])));
}

static void report_inputs(const Study *study, Report *report) {
    const Session *session = study->request->session;
    report_row(report, "to label\t");
    for (size_t k = 0, listed = 0; k < study->budget; k++) {
        size_t position = study->chosen[k], index = dataset_index(session->data, position);
        if (study->outputs.scores[position].judged)
            continue;
        if (listed++ == ROWS_SHOWN) {
            report_row(report, "… and more; --out FILE.csv writes them all");
            break;
        }
        report_row(report, "%zu\t%s", index, session_caption(session->data, position).text);
        report_action(report, "input %zu", index);
    }
    report_end_table(report);
}

static void report_estimate(const Study *study, Report *report) {
    Estimate estimate = estimate_of_run(study, 0);
    if (!study->request->out && estimate.labelled < study->budget)
        report_inputs(study, report);
    add_chosen(study, report->json);
    report_string(report, "method", study->estimator->name);
    if (study->estimator->reads_features)
        report_string(report, "layer", study->layers[study->main].name);
    report_number(report, "count", (double)study->outputs.count);
    report_number(report, "budget", (double)study->budget);
    report_number(report, "labelled", (double)estimate.labelled);
    if (estimate.labelled < study->budget)
        strings_add(&report->notes,
                    "%zu of the %zu chosen inputs have labels; label the rest and add --labels FILE, "
                    "whose format is in rnnscope(5)",
                    estimate.labelled, study->budget);
    if (estimate.labelled) {
        report_string(report, "measure", score_name(&study->request->session->task));
        report_number(report, "estimate", estimate.value);
        cJSON_AddItemToObject(report->json, "interval",
                              cJSON_CreateDoubleArray((double[]){estimate.low, estimate.high}, 2));
        report_row(report, "95%% interval\t%.4g to %.4g", estimate.low, estimate.high);
        if (study->request->session->task.kind != TASK_CLASSIFY && estimate.labelled < study->outputs.count)
            strings_add(&report->notes,
                        "a rare large error outside the sample can put the RMSE well above this interval");
    }
    if (knows_truth(study))
        report_number(report, "truth", study->truth.value);
    report_end_table(report);
}

static bool write_chosen(const Study *study, Error *error) {
    const Session *session = study->request->session;
    Output output;
    if (!output_open(&output, study->request->out, error))
        return false;
    fprintf(output.stream, "input,label,%s\n", score_name(&session->task));
    for (size_t k = 0; k < study->budget; k++) {
        const Score *score = &study->outputs.scores[study->chosen[k]];
        Text label = {0};
        if (score->judged)
            text_add_csv(&label, session_truth(session, study->chosen[k]).text);
        fprintf(output.stream, "%zu,%s,%s\n", dataset_index(session->data, study->chosen[k]), text_string(&label),
                score->judged ? phrase("%.7g", score_value(score, &session->task)).text : "");
        text_free(&label);
    }
    return output_commit(&output, error);
}

// A row for the inputs just chosen. `baseline` is the error of random sampling, or NaN for that row itself.
static void report_sample(const Study *study, const char *name, double baseline, cJSON *entry, Report *report) {
    Estimate estimate = estimate_of_run(study, 0);
    Text row = {0};
    add_chosen(study, entry);
    text_add(&row, "%s\t%s", shown(name).text, estimate.labelled ? phrase("%.4g", estimate.value).text : "no labels");
    if (estimate.labelled)
        cJSON_AddNumberToObject(entry, "estimate", estimate.value);
    if (knows_truth(study)) {
        double miss = error_over_runs(study);
        cJSON_AddNumberToObject(entry, "error", miss);
        text_add(&row, "\t%.4f\t%s", miss, baseline > 0 ? phrase("%.2f", miss / baseline).text : "");
    }
    report_row(report, "%s", text_string(&row));
    text_free(&row);
}

static bool compare_layers(const Study *study, Report *report, Error *error) {
    if (knows_truth(study))
        cJSON_AddNumberToObject(report->json, "runs", (double)study->runs);
    else
        strings_add(&report->notes, "the error of each layer needs a label for every input; give them with --labels");
    report_row(report, "layer\testimate%s",
               knows_truth(study) ? phrase("\terror in %s\t× random", counted(study->runs, "run").text).text : "");
    if (!choose(study, estimator_named("random"), 0, runs_needed(study), error))
        return false;
    double baseline = knows_truth(study) ? error_over_runs(study) : NAN;
    report_sample(study, "(random sampling)", NAN, cJSON_AddObjectToObject(report->json, "random"), report);
    cJSON *entries = cJSON_AddObjectToObject(report->json, "layers");
    for (size_t k = 0; k < study->layer_count; k++) {
        const char *name = study->layers[k].name;
        if (choose(study, study->estimator, k, runs_needed(study), error))
            report_sample(study, name, baseline, cJSON_AddObjectToObject(entries, name), report);
        else if (progress_cancelled(study->request->workers.progress))
            return false;
        else
            strings_add(&report->notes, "layer %s is left out: %s", name, error->message);
    }
    return true;
}

static bool run_estimate(const Request *request, Report *report, Error *error) {
    const Session *session = request->session;
    Study study = {request};
    bool ok = plan(&study, report, error) &&
              pool_outputs_measure(&study.outputs, session->engine, &session->task, session->data, study.layers,
                                   study.layer_count, request->workers, error);
    if (ok)
        study.truth = estimate_from(&study.outputs, &session->task, NULL, study.outputs.count);
    ok = ok && choose(&study, study.estimator, study.main, 1, error);
    if (ok)
        report_estimate(&study, report);
    output_group_begin(); // comparing reuses the list of chosen inputs, and may yet be cancelled
    ok = ok && (!request->out || write_chosen(&study, error)) &&
         (!study.compares || compare_layers(&study, report, error));
    ok = output_group_end(ok, error);
    pool_outputs_free(&study.outputs);
    free(study.chosen);
    free(study.layers);
    return ok;
}

static const Command commands[] = {
    {"estimate", "", "choose a few inputs to label, and estimate the accuracy or RMSE from them",
     NEEDS_MODEL | CARRIES_STATE | NEEDS_DATA | OWN_LAYER, .run = run_estimate, .options = estimate_options,
     .outputs = ".csv"},
    {0},
};

const Feature estimate_feature = {.commands = {commands}};
