
#include "features/attack/attack.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <math.h>

enum { INPUTS_LISTED = 20 };

static const char NORMS[] = "l2|linf|l0", WORD_EDITS[] = "mild|synonyms|any";

const Option attack_options[] = {
    {"target", OPTION_TEXT, "CLASS", "the class to reach, by name or number (default any other)"},
    {"norm", OPTION_CHOICE, NORMS, "how a change to numbers is measured (default l2)"},
    {"radius", OPTION_NUMBER, "R", "the largest change, in that norm; for text, a share of the tokens (default none)"},
    {"confidence", OPTION_NUMBER, "M", "go on until the wrong class leads by this much in the logits (default 0)"},
    {"edits", OPTION_CHOICE, WORD_EDITS, "what may be done to words (default mild: synonyms, deletions and typos)"},
    {0},
};

const char *norm_title(Norm norm) {
    return (const char *const[]){"L2", "L∞", "L0"}[norm];
}

static bool read_target(const Task *task, const char *name, size_t *target, Error *error) {
    if (task->kind == TASK_REGRESS)
        return FAIL_USAGE(error, "--target names a class, and this model gives values; oracle.delta sets how far one "
                                 "must move");
    return find_class(task, name, target, error);
}

static bool read_attack_options(const Session *session, const Dataset *data, const Arguments *arguments,
                                AttackOptions *options, Error *error) {
    const char *target = argument(arguments, "target"), *norm = argument(arguments, "norm"),
               *edits = argument(arguments, "edits");
    *options = (AttackOptions){.oracle = {&session->task, argument_number(arguments, "radius", INFINITY)},
                               .norm = norm ? (Norm)choice_index(NORMS, norm) : NORM_L2,
                               .targeted = target != NULL,
                               .seed = argument_size(arguments, "seed", 0),
                               .stage = "attacking",
                               .word_edits = edits ? (WordEdits)choice_index(WORD_EDITS, edits) : WORDS_MILD,
                               .confidence = argument_number(arguments, "confidence", 0)};
    if (options->confidence > 0 && session->task.kind == TASK_REGRESS)
        return FAIL_USAGE(
            error, "--confidence is for classes, and this model gives values; oracle.delta sets how far one must move");
    if (edits && data->kind != DATA_WORDS)
        return FAIL_USAGE(error, "--edits is for words, and these inputs are not; leave it out");
    if (norm && options->norm != NORM_L0 && data->kind >= DATA_IDS)
        return FAIL_USAGE(error, "--norm %s is for numbers, and changes to tokens are counted; leave it out", norm);
    const char *out = argument(arguments, "out");
    if (out && path_has_extension(out, ".csv") && data->kind < DATA_WORDS)
        return FAIL_USAGE(error, "%s: only text and molecules can go to .csv; end the name with .npz", out);
    return !target || read_target(&session->task, target, &options->target, error);
}

static bool search(AttackRun *run, const Request *request, Strings *notes, Error *error) {
    const Session *session = request->session;
    const Dataset *data = run->first.source;
    Workers workers = request->workers;
    Oracle oracle;
    Domain domain;
    if (!outputs_fit(session->model, size_product(run->count, session->task.rows), error) ||
        !session_oracle(session, request->settings, &oracle, error) ||
        !session_domain(session, data, &domain, notes, error))
        return false;
    run->options.oracle.delta = oracle.delta;
    Attacks *attacks = &run->attacks;
    bool ok = attack_seeds(&domain, &run->options, run->seeds, run->count, workers, attacks, error);
    domain_free(&domain);
    run->cancelled = progress_cancelled(workers.progress);
    Sample *results = NEW(Sample, attacks->count);
    for (size_t k = 0; k < attacks->count; k++)
        results[k] = attacks->items[k].sample;
    // Not to be cancelled: what was found is still reported.
    Workers quiet = {workers.threads};
    ok = ok && predict(session->engine, inputs_of_samples(data, run->seeds, run->count), quiet, &run->before, error) &&
         predict(session->engine, inputs_of_samples(data, results, run->count), quiet, &run->after, error);
    free(results);
    return ok;
}

// The row, and for values the column, that shows the change best: the last row whose class differs, or the largest
// move.
static size_t telling_value(const Task *task, const float *before, const float *after) {
    size_t telling = (task->rows - 1) * task->width;
    double most = 0;
    for (size_t k = 0; k < task->rows * task->width; k += task->kind == TASK_CLASSIFY ? task->width : 1) {
        double move = task->kind == TASK_CLASSIFY ? task_class(task, before + k) != task_class(task, after + k)
                                                  : fabsf((after[k] - before[k]) * task->scale[k % task->width]);
        if (move > 0 && move >= most) {
            most = move;
            telling = k;
        }
    }
    return telling;
}

Phrase attack_run_answers(const AttackRun *run, size_t index) {
    const Task *task = run->options.oracle.task;
    const float *before = prediction_of(&run->before, index), *after = prediction_of(&run->after, index);
    size_t at = telling_value(task, before, after), row = at / task->width, column = at % task->width;
    Phrase step = task->rows > 1 ? phrase(" at step %zu", row) : phrase("%s", "");
    before += row * task->width;
    after += row * task->width;
    if (task->kind == TASK_REGRESS)
        return phrase("%.4g → %.4g%s", task_value(task, before, column), task_value(task, after, column), step.text);
    return phrase("%s → %s%s", shown(task->class_names.items[task_class(task, before)]).text,
                  shown(task->class_names.items[task_class(task, after)]).text, step.text);
}

static bool write_suite(const AttackRun *run, const char *path, Error *error) {
    SampleRef first = run->first;
    size_t count = run->count, *origins = NEW(size_t, count);
    Sample *results = NEW(Sample, count);
    bool *found = NEW(bool, count);
    for (size_t k = 0; k < count; k++) {
        results[k] = run->attacks.items[k].sample;
        found[k] = run->attacks.items[k].found;
        origins[k] = first.position + k;
    }
    Dataset *rows = dataset_of_samples("attacked", first.source, results, origins, found, count);
    SampleRef *members = dataset_members(rows);
    bool ok = suite_write(path, members, count, run->options.oracle.task, NULL, error);
    dataset_release(rows);
    free(members);
    free(found);
    free(results);
    free(origins);
    return ok;
}

void attack_run_free(void *result) {
    AttackRun *run = result;
    for (size_t k = 0; k < run->count; k++)
        sample_free(&run->seeds[k]);
    free(run->seeds);
    attacks_free(&run->attacks);
    predictions_free(&run->before);
    predictions_free(&run->after);
}

static double distance_of(const Attack *attack) {
    return attack->found ? attack->distance : NAN;
}

static double edits_of(const Attack *attack) {
    return attack->found ? (double)attack->edits : NAN;
}

static double move_of(const Attack *attack) {
    return attack->move;
}

// A value for each input under `key`, null where there is none, and the median of the others.
static void report_measure(const Attacks *attacks, double (*measure)(const Attack *), const char *key,
                           const char *median_key, Report *report) {
    cJSON *list = cJSON_AddArrayToObject(report->json, key);
    double *values = NEW(double, attacks->count);
    size_t *order = NEW(size_t, attacks->count), count = 0;
    for (size_t k = 0; k < attacks->count; k++) {
        values[k] = measure(&attacks->items[k]);
        count += isnan(values[k]) ? 0 : 1;
        cJSON_AddItemToArray(list, isnan(values[k]) ? cJSON_CreateNull() : cJSON_CreateNumber(values[k]));
    }
    order_descending(values, attacks->count, order);
    if (count)
        report_number(report, median_key, (values[order[count / 2]] + values[order[(count - 1) / 2]]) / 2);
    else
        cJSON_AddNullToObject(report->json, median_key);
    free(values);
    free(order);
}

static void report_spellings(const Attacks *attacks, Report *report) {
    report_measure(attacks, move_of, "moves", "median_move", report);
    cJSON *list = cJSON_AddArrayToObject(report->json, "spellings");
    for (const Attack *attack = attacks->items; attack < attacks->items + attacks->count; attack++)
        cJSON_AddItemToArray(list, attack->spelling ? cJSON_CreateString(attack->spelling) : cJSON_CreateNull());
}

static void report_inputs(const AttackRun *run, const Dataset *data, Report *report) {
    bool respells = data->kind == DATA_MOLECULES, edits = data->kind >= DATA_IDS && !respells;
    const char *measure = edits ? "edits" : norm_title(run->options.norm);
    report_row(report, "input\t%s\tanswer\t\t", respells ? "move" : measure);
    for (size_t k = 0; k < MIN(run->count, INPUTS_LISTED); k++) {
        const Attack *attack = &run->attacks.items[k];
        const Task *task = run->options.oracle.task;
        bool answers = all_finite(prediction_of(&run->before, k), task->rows * task->width);
        double size = edits ? (double)attack->edits : attack->distance;
        if (attack->found)
            report_row(report, "%zu\t%.4g\t%s\t%s\t%s", dataset_index(data, k), respells ? attack->move : size,
                       attack_run_answers(run, k).text, attack->means ? attack->means : "",
                       attack->sample.text ? shown(attack->sample.text).text : "");
        else
            report_row(report, "%zu\t%s\t%s\t\t%s", dataset_index(data, k),
                       respells ? phrase("%.4g", attack->move).text : "",
                       attack->already ? "the target already"
                       : answers       ? "unchanged"
                                       : "not finite",
                       attack->spelling ? shown(attack->spelling).text : "");
    }
    report_end_table(report);
}

static void report_notes(const AttackRun *run, const Dataset *data, Report *report) {
    size_t already = 0;
    for (size_t k = 0; k < run->count; k++)
        already += run->attacks.items[k].already;

    strings_add(&report->notes, "%s", attack_means(data->kind, run->options.word_edits));
    if (run->options.targeted)
        report_number(report, "already_target", (double)already);
    if (run->count > INPUTS_LISTED)
        strings_add(&report->notes, "the table lists the first %d inputs; --json and --out have all", INPUTS_LISTED);
    if (run->cancelled)
        strings_add(&report->notes, "cancelled; these are the smallest changes found so far");
}

static void report_run(const AttackRun *run, const Dataset *data, Report *report) {
    const Attacks *attacks = &run->attacks;
    report_inputs(run, data, report);
    report_number(report, "count", (double)attacks->count);
    report_number(report, "found", (double)attacks->found);
    report_measure(attacks, distance_of, "distances", "median_distance", report);
    if (data->kind == DATA_MOLECULES)
        report_spellings(attacks, report);
    else if (data->kind >= DATA_IDS)
        report_measure(attacks, edits_of, "edits", "median_edits", report);
    else
        report_string(report, "norm", (const char *const[]){"l2", "linf", "l0"}[run->options.norm]);
    if (run->options.oracle.task->kind == TASK_REGRESS)
        report_number(report, "delta", run->options.oracle.delta);
    if (run->options.confidence > 0)
        report_number(report, "confidence", run->options.confidence);
    report_number(report, "passes", (double)attacks->passes);
    report_notes(run, data, report);
}

bool run_attack(const Request *request, Report *report, Error *error) {
    const State *state = request->state;
    AttackRun *run = request->result;
    run->first = state ? (SampleRef){state->source, state->position} : (SampleRef){request->session->data};
    const Dataset *data = run->first.source;
    if (!read_attack_options(request->session, data, request->options, &run->options, error))
        return false;
    run->task = task_for_steps(&request->session->task, request->session->model, data->steps);
    run->options.oracle.task = &run->task;
    run->count = state ? 1 : data->count;
    run->seeds = NEW(Sample, run->count);
    for (size_t k = 0; k < run->count; k++)
        run->seeds[k] = sample_of(data, run->first.position + k);
    if (!search(run, request, &report->notes, error) || (request->out && !write_suite(run, request->out, error)))
        return false;
    report_run(run, data, report);
    return true;
}
