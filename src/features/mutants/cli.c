#include "features/mutants/mutants.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/sides.h"
#include "rnnscope/formats/array_file.h"

#include <math.h>

enum { USUAL_COUNT = 100, MOST_MUTANTS = 1000000, MOST_CLUSTERED = 5000, FILTER_INPUTS = 1000, SURVIVORS_SHOWN = 10 };

const Option mutants_options[] = {
    {"op", OPTION_NAMES, "A,B", "gf ws neb nai ns wgf wpr wq sggf sgpr ssc sr sgf spr dgc dggf dgpr (default all)"},
    {"count", OPTION_COUNT, "M", "mutants in all, shared among the operators (default 100)"},
    {"ratio", OPTION_NUMBER, "SHARE", "of the weights or neurons that one changes (default 0.01)"},
    {"spread", OPTION_CHOICE, "layer|model", "where gf, ws, neb, nai and ns pick their targets (default layer)"},
    {"name", OPTION_NAMES, "NAME,...", "exactly these mutants, as an earlier run named them"},
    {"memo", OPTION_CHOICE, "on|off", "off runs each mutant in full; the results are the same"},
    {"score-only", OPTION_FLAG, NULL, "skip inputs that can no longer change the score; still exact"},
    {"approx", OPTION_CHOICE, "bss|dmsharp", "run fewer inputs, or fewer mutants, for an approximate score"},
    {"no-filter", OPTION_FLAG, NULL, "keep mutants that lose over a tenth of the accuracy"},
    {"fail-under", OPTION_NUMBER, "SCORE", "exit with status 3 if the class-level score is less"},
    {0},
};

static bool choose_operators(AnalysisOptions *options, const Model *model, const char *list, size_t steps,
                             Error *error) {
    Strings names = strings_split(list && !string_equal(list, "all") ? list : "", ','), suitable = {0};
    for (MutationId id = 0; id < MUTATIONS; id++) {
        options->ops[id] = !names.count && mutation_suits(id, model, options->spec.site, steps);
        if (mutation_suits(id, model, options->spec.site, steps))
            strings_add(&suitable, "%s", mutation_name(id));
    }
    bool ok = true;
    for (size_t k = 0; ok && k < names.count; k++) {
        char *all = strings_join(&suitable, ", ");
        MutationId id = mutation_named(names.items[k]);
        if (strings_find(&suitable, names.items[k]) != NOT_FOUND)
            options->ops[id] = true;
        else
            ok = FAIL_USAGE(error, "%s '%s'; choose from %s",
                            id == MUTATIONS ? "there is no operator" : "no layer here, at this length, suits",
                            names.items[k], all);
        free(all);
    }
    strings_free(&names);
    strings_free(&suitable);
    return ok;
}

static bool check_choices(const AnalysisOptions *options, const Task *task, Error *error) {
    if (options->spec.ratio > 1 || options->count > MOST_MUTANTS)
        return FAIL_USAGE(error, "--ratio goes up to 1, and --count up to %s", with_commas(MOST_MUTANTS).text);
    if (options->approximation != APPROX_NONE && (task->kind != TASK_CLASSIFY || options->score_only))
        return FAIL_USAGE(error, "--approx needs a classifier, and does not go with --score-only");
    if (options->approximation == APPROX_DMSHARP && options->count > MOST_CLUSTERED)
        return FAIL_USAGE(error,
                          "dmsharp compares every two mutants, so it takes up to %d; use --approx bss or --score-only",
                          MOST_CLUSTERED);
    if (options->keep_outputs && (options->score_only || options->approximation != APPROX_NONE))
        return FAIL_USAGE(
            error, "--out holds every mutant's output on every input, which --score-only and --approx do not compute");
    return true;
}

// The same whatever the mode, so that all modes score the same mutants.
static SampleRef *filter_set(const Session *session, const SampleRef *tests, size_t count, size_t most,
                             size_t *chosen) {
    Dataset *reference = session->reference;
    bool apart =
        reference && reference->steps == tests[0].source->steps && (reference->labels || !tests[0].source->labels);
    size_t total = apart ? reference->count : count, stride = divide_up(total, most);
    SampleRef *members = NEW(SampleRef, *chosen = divide_up(total, stride));
    for (size_t k = 0; k < *chosen; k++)
        members[k] = apart ? (SampleRef){reference, k * stride} : tests[k * stride];
    return members;
}

MutationAnalysis *plan_analysis(const Session *session, const Arguments *given, const char *layer,
                                const Settings *settings, const SampleRef *tests, size_t count, Error *error) {
    const char *approximation = argument(given, "approx"), *named = argument(given, "name");
    Strings names = strings_split(named ? named : "", ',');
    MutantSpec *specs = NEW(MutantSpec, names.count);
    AnalysisOptions options = {
        .count = named ? names.count : argument_size(given, "count", USUAL_COUNT),
        .spec = {.site = ANY_SITE,
                 string_equal(argument(given, "spread"), "model"),
                 argument_number(given, "ratio", 0.01),
                 .unit = NOT_FOUND},
        .named = named ? specs : NULL,
        .seed = argument_size(given, "seed", 0),
        .memo = !string_equal(argument(given, "memo"), "off"),
        .score_only = argument(given, "score-only") != NULL,
        .keep_outputs = argument(given, "out") != NULL,
        .approximation = !approximation                       ? APPROX_NONE
                         : string_equal(approximation, "bss") ? APPROX_BSS
                                                              : APPROX_DMSHARP,
    };
    Oracle oracle;
    bool ok = (count || FAIL(error, "the suite is empty; add tests with: suite add A:B")) &&
              check_choices(&options, &session->task, error) &&
              (!layer || site_named(session->model, layer, &options.spec.site, error)) &&
              choose_operators(&options, session->model, argument(given, "op"), tests[0].source->steps, error) &&
              session_oracle(session, settings, &oracle, error);
    for (size_t k = 0; ok && k < names.count; k++)
        ok = mutant_spec_named(session->model, names.items[k], tests[0].source->steps, &specs[k], error);
    SampleRef *filter = ok && !named && !argument(given, "no-filter")
                            ? filter_set(session, tests, count, argument_size(given, "filter-inputs", FILTER_INPUTS),
                                         &options.filter_count)
                            : NULL;
    options.filter = filter;
    MutationAnalysis *analysis = ok ? analysis_new(session->engine, &oracle, tests, count, &options) : NULL;
    free(filter);
    free(specs);
    strings_free(&names);
    return analysis;
}

static void report_part(Report *report, cJSON *object, const char *name, Scores scores) {
    if (!scores.mutants)
        return;
    cJSON *entry = cJSON_AddObjectToObject(object, name);
    cJSON_AddNumberToObject(entry, "mutants", (double)scores.mutants);
    cJSON_AddNumberToObject(entry, "killed", (double)scores.killed);
    cJSON_AddNumberToObject(entry, "score", scores.score);
    report_row(report, "%s\t%zu\t%zu\t%.3f", shown(name).text, scores.mutants, scores.killed, scores.score);
}

static void report_parts(const MutationAnalysis *analysis, const Model *model, Report *report) {
    cJSON *operators = cJSON_AddObjectToObject(report->json, "operators"),
          *layers = cJSON_AddObjectToObject(report->json, "layers");
    report_row(report, "by\tmutants\tkilled\t%sscore",
               analysis->options.approximation == APPROX_NONE ? "" : "approximate ");
    for (MutationId id = 0; id < MUTATIONS; id++)
        report_part(report, operators, mutation_name(id), analysis_scores(analysis, id, ANY_SITE));
    for (Site site = {0}; site.layer < model->layer_count; site.layer++)
        for (site.direction = 0; site.direction < model->layers[site.layer].direction_count; site.direction++)
            report_part(report, layers, site_name(model, site), analysis_scores(analysis, MUTATIONS, site));
    report_end_table(report);
}

static void report_results(const MutationAnalysis *analysis, const Model *model, Report *report) {
    cJSON *list = cJSON_AddArrayToObject(report->json, "list");
    for (size_t k = 0, survivors = 0; k < analysis->done; k++) {
        const MutantResult *result = &analysis->results[k];
        char *name = mutant_spec_name(model, result->spec);
        cJSON *entry = json_append_object(list);
        cJSON_AddStringToObject(entry, "name", name);
        cJSON_AddNumberToObject(entry, "classes", (double)result->classes_killed);
        cJSON_AddNumberToObject(entry, "kills", analysis_is_full(analysis) ? (double)result->kills : NAN);
        if (!result->kills && survivors++ < SURVIVORS_SHOWN)
            report_row(report, "%s\t%s\t%s", survivor_verdict(analysis, result), shown(name).text,
                       result->description.text);
        free(name);
    }
    report_end_table(report);
    if (!analysis_is_full(analysis))
        return;
    size_t steps = analysis->tests[0].source->steps;
    double *shares = NEW(double, analysis->test_count);
    float *moves = NEW(float, steps);
    analysis_fragility(analysis, shares);
    analysis_sensitivity(analysis, moves);
    cJSON_AddItemToObject(report->json, "kscore1", cJSON_CreateDoubleArray(shares, (int)analysis->test_count));
    cJSON_AddItemToObject(report->json, "kscore2", json_floats(moves, steps));
    free(shares);
    free(moves);
}

static void report_analysis(const MutationAnalysis *analysis, const Session *session, Report *report) {
    Scores scores = analysis_scores(analysis, MUTATIONS, ANY_SITE);
    bool approximate = analysis->options.approximation != APPROX_NONE;
    Findings findings = mutation_findings(analysis, session);
    report_findings(report, &findings);
    report_end_table(report);
    findings_free(&findings);
    report_parts(analysis, session->model, report);
    report_results(analysis, session->model, report);
    report_number(report, "mutants", (double)scores.mutants);
    report_number(report, "killed", (double)scores.killed);
    report_number(report, "rejected", (double)analysis->rejected);
    cJSON_AddNumberToObject(report->json, "score", scores.score);
    cJSON_AddBoolToObject(report->json, "approximate", approximate);
    cJSON_AddBoolToObject(report->json, "partial", analysis->cancelled);
    report_row(report, "%s%sscore\t%.5g", analysis->cancelled ? "partial " : "", approximate ? "approximate " : "",
               scores.score);
    report_number(report, "share_killed", (double)scores.killed / (double)scores.mutants);
    if (analysis_is_full(analysis))
        report_number(report, "error_rate", scores.error_rate);
    if (session->task.kind == TASK_REGRESS)
        report_number(report, "delta", analysis->oracle.delta);
    report_number(report, "multiply_adds", (double)analysis->multiply_adds);
    report_number(report, "saved", 1 - (double)analysis->multiply_adds / (double)analysis->plain_multiply_adds);
    if (dataset_carries_state(analysis->tests[0].source))
        strings_add(&report->notes, "a mutant starts each input in the state that the original carried to it, so its "
                                    "faults do not build up along the stream");
    if (!analysis->labelled && session->task.kind == TASK_CLASSIFY)
        strings_add(&report->notes,
                    "there are no labels, so every input is used, under the class that the original gives it");
    if (analysis->cancelled)
        strings_add(&report->notes, "cancelled; the scores are of the %s finished",
                    counted(scores.mutants, "mutant").text);
    else if (scores.mutants < analysis->options.count)
        strings_add(&report->notes,
                    "%zu of the mutants were given up after ten draws that changed nothing, repeated another or failed "
                    "the filter",
                    analysis->options.count - scores.mutants);
}

static bool write_outputs(const MutationAnalysis *analysis, const char *path, Error *error) {
    const Task *task = analysis->oracle.task;
    size_t shape[] = {analysis->done, analysis->test_count, task->rows > 1 ? task->rows : task->width, task->width};
    Array array = array_of(TYPE_F32, analysis->outputs, task->rows > 1 ? 4 : 3, shape);
    return npy_write(path, &array, error);
}

static MutationAnalysis *plan_on_data(const Request *request, Error *error) {
    const Session *session = request->session;
    SampleRef *tests = dataset_members(session->data);
    const char *layer = session->setup.names_layer ? argument(request->options, "layer") : NULL;
    MutationAnalysis *analysis =
        plan_analysis(session, request->options, layer, request->settings, tests, session->data->count, error);
    free(tests);
    return analysis;
}

bool run_mutants(const Request *request, Report *report, Error *error) {
    const Session *session = request->session;
    double bar = argument_number(request->options, "fail-under", 0);
    if (bar > 1)
        return FAIL_USAGE(error, "--fail-under takes a score from 0 to 1, such as 0.5");
    MutantsRun *run = request->result;
    MutationAnalysis *analysis = run->analysis = run->analysis ? run->analysis : plan_on_data(request, error);
    bool ok = analysis && analysis_run(analysis, request->workers, error) &&
              (!request->out || write_outputs(analysis, request->out, error));
    if (ok)
        report_analysis(analysis, session, report);
    double score = ok ? analysis_scores(analysis, MUTATIONS, ANY_SITE).score : 1;
    if (ok && score < bar) {
        error_set(error, STATUS_MISSED, "the %sscore is %.4g, under %g",
                  analysis->options.approximation == APPROX_NONE ? "" : "approximate ", score, bar);
        ok = false;
    }
    return ok;
}
