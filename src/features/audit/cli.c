// How far inputs made to mislead them lower the rankers' TRC.
#include "app/job.h"
#include "features/compare/compare.h"

#include "app/session/session.h"
#include "features/rank/run.h"
#include "rnnscope/base/file.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/methods/misleading.h"

#include <math.h>

#define USUAL_METHODS DEFAULT_METHOD ",gini,margin,entropy,deepvec,random"

static const Option audit_options[] = {
    {"method", OPTION_NAMES, "A,B|all", "the rankings to audit (default " USUAL_METHODS ")"},
    {"budget", OPTION_TEXT, "600|10%", "how many inputs are labelled, the same for every pool (default 10%)"},
    {"count", OPTION_COUNT, "N", "inputs to generate of each type (default a tenth of the pool)"},
    {0},
};

// The pools are indexed by the type of decoy that they hold.
enum { CLEAN, POOLS = MISLEADING_CONFIDENT + 1 };

static const struct {
    const char *key, *title;
} pools[POOLS] = {{"clean", "clean"}, {"type1", "type 1: right but unsure"}, {"type2", "type 2: wrong but sure"}};

typedef struct {
    MisleadingInputs misleading;
    size_t faults;
    double *trc; // by method; NULL if the pool was not ranked
} Outcome;

typedef struct {
    const Request *request;
    RankRun run;
    size_t wanted;
    Outcome outcomes[POOLS];
} Audit;

static bool check_auditable(const Request *request, Error *error) {
    const Session *session = request->session;
    if (session->task.kind != TASK_CLASSIFY)
        return FAIL_USAGE(error, "audit plays on a classifier's confidence, and this model regresses; try attack, or "
                                 "rank with --labels");
    if (!session->data->labels)
        return FAIL_USAGE(error, "audit counts faults, so it needs the true classes; give --labels");
    if (dataset_labelled(session->data) < session->data->count)
        return FAIL_USAGE(error,
                          "audit needs the class of every input, and %s have none; label them, or give a --range",
                          with_commas(session->data->count - dataset_labelled(session->data)).text);
    if (request->out && path_has_extension(request->out, ".csv") && session->data->kind < DATA_WORDS)
        return FAIL_USAGE(error, "%s: the inputs are not text, so they cannot go to .csv; use .npz", request->out);
    return session->task.classes > 1 || FAIL_USAGE(error, "audit needs a model with two classes or more");
}

// A quadratic method that takes the clean pool may not take a larger one, which is better said before the work.
static bool check_room(Audit *audit, bool skipping, Strings *notes, Error *error) {
    RankRun *run = &audit->run;
    Dataset larger = dataset_borrow(run->pool.data);
    larger.count += MIN(audit->wanted, larger.count);
    Pool pool = run->pool;
    pool.data = &larger;
    size_t kept = 0;
    for (size_t k = 0; k < run->count; k++)
        if (ranker_suits(run->rankers[k], &pool, error))
            run->rankers[kept++] = run->rankers[k];
        else if (skipping)
            strings_add(notes, "skipped: %s", error->message);
        else
            return false;
    run->count = kept;
    return true;
}

// Scores the rankings that the run holds, which are of `pool`, and frees them.
static void score(RankRun *run, const Pool *pool, const Faults *faults, Outcome *outcome) {
    outcome->faults = faults->total;
    outcome->trc = NEW(double, run->count);
    for (size_t k = 0; k < run->count; k++) {
        outcome->trc[k] = detection_of(faults, run->rankings[k].order, pool->budget).trc;
        ranking_free(&run->rankings[k]);
    }
}

// The median, so that a confident decoy looks like an ordinary input of this pool.
static double usual_doubt(const Pool *pool) {
    size_t count = pool->data->count, *order = NEW(size_t, count);
    double *doubts = NEW(double, count);
    for (size_t position = 0; position < count; position++)
        doubts[position] = probability_of_others(pool_probabilities(pool, position), pool->task->classes,
                                                 pool->model_outputs.predicted[position]);
    order_descending(doubts, count, order);
    double median = doubts[order[count / 2]];
    free(doubts);
    free(order);
    return median;
}

static bool make_misleading(Audit *audit, const Faults *faults, Strings *notes, Error *error) {
    RankRun *run = &audit->run;
    const Pool *pool = &run->pool;
    if (faults->total == faults->count)
        return FAIL(error, "the model gets no input right, so there is none to start from; check --labels and --scale");
    if (!pool->domain && !session_domain(audit->request->session, pool->data, &run->domain, notes, error))
        return false;
    size_t *right = NEW(size_t, faults->count);
    MisleadingOptions options = {MISLEADING_UNCERTAIN, audit->wanted, right, 0, usual_doubt(pool), pool->seed};
    for (size_t position = 0; position < faults->count; position++)
        if (!is_fault(faults, position))
            right[options.candidate_count++] = position;
    bool ok = misleading_make(&run->domain, &options, pool->workers, &audit->outcomes[options.type].misleading, error);
    options.type = MISLEADING_CONFIDENT;
    ok = ok && misleading_make(&run->domain, &options, pool->workers, &audit->outcomes[options.type].misleading, error);
    free(right);
    return ok;
}

// The first `clean` inputs of the data, then the decoys of the types from `first` to `last`.
static Dataset *gather(const Audit *audit, size_t clean, size_t first, size_t last) {
    const Dataset *data = audit->run.pool.data;
    size_t most = clean + audit->outcomes[MISLEADING_UNCERTAIN].misleading.count +
                  audit->outcomes[MISLEADING_CONFIDENT].misleading.count;
    size_t *origins = NEW(size_t, most), count = 0;
    Sample *samples = NEW(Sample, most);
    bool *wrong = NEW(bool, most);
    for (; count < clean; count++) {
        samples[count] = sample_of(data, count);
        origins[count] = count;
    }
    for (size_t type = first; type <= last; type++) {
        const MisleadingInputs *misleading = &audit->outcomes[type].misleading;
        for (size_t k = 0; k < misleading->count; k++, count++) {
            samples[count] = misleading->samples[k];
            origins[count] = misleading->origins[k];
            wrong[count] = type == MISLEADING_CONFIDENT;
        }
    }
    Dataset *gathered = count ? dataset_of_samples("audited", data, samples, origins, wrong, count) : NULL;
    for (size_t k = 0; k < clean; k++)
        sample_free(&samples[k]);
    free(samples);
    free(origins);
    free(wrong);
    return gathered;
}

static bool rank_with(Audit *audit, MisleadingType type, Error *error) {
    RankRun *run = &audit->run;
    if (!audit->outcomes[type].misleading.count)
        return true;
    Dataset *mixed = gather(audit, run->pool.data->count, type, type);
    Pool pool = run->pool;
    pool.data = mixed;
    pool.model_outputs = pool.reference_outputs = (ModelOutputs){0};
    bool ok = rank(&pool, run->rankers, run->count, run->rankings, error);
    if (ok) {
        Faults faults = faults_find(&pool, mixed, &pool.model_outputs);
        score(run, &pool, &faults, &audit->outcomes[type]);
        faults_free(&faults);
    }
    pool_free(&pool);
    dataset_release(mixed);
    return ok;
}

static bool audit_run(Audit *audit, Strings *notes, Error *error) {
    RankRun *run = &audit->run;
    if (!rank_run_execute(run, notes, error))
        return false;
    Faults faults = faults_find(&run->pool, run->pool.data, &run->pool.model_outputs);
    score(run, &run->pool, &faults, &audit->outcomes[CLEAN]);
    bool ok = make_misleading(audit, &faults, notes, error) && rank_with(audit, MISLEADING_UNCERTAIN, error) &&
              rank_with(audit, MISLEADING_CONFIDENT, error);
    faults_free(&faults);
    return ok;
}

static bool write_misleading(const char *path, Dataset *finds, const Task *task, Error *error) {
    if (!finds)
        return FAIL(error, "%s: no input of either type was found, so nothing was written; try more data", path);
    SampleRef *members = dataset_members(finds);
    int32_t *types = NEW(int32_t, finds->count);
    for (size_t k = 0; k < finds->count; k++)
        types[k] = finds->adversarial[k] ? MISLEADING_CONFIDENT : MISLEADING_UNCERTAIN;
    bool ok = suite_write_typed(path, members, finds->count, task, NULL, types, error);
    free(members);
    free(types);
    return ok;
}

// The TRC, and beside it the change from the clean pool's.
static void add_cells(Text *row, double trc, double clean, bool is_clean) {
    text_add(row, "\t%s", isnan(trc) ? "-" : phrase("%.4f", trc).text);
    if (!is_clean)
        text_add(row, "\t%s", isnan(trc) || !(clean > 0) ? "-" : phrase("%+.0f%%", 100 * (trc / clean - 1)).text);
}

static void report_methods(const Audit *audit, Report *report) {
    cJSON *methods = cJSON_AddObjectToObject(report->json, "methods");
    report_row(report, "TRC\tclean\ttype 1\tchange\ttype 2\tchange");
    for (size_t k = 0; k < audit->run.count; k++) {
        const char *name = audit->run.rankers[k]->name;
        cJSON *method = cJSON_AddObjectToObject(methods, name);
        Text row = {0};
        for (size_t pool = 0; pool < POOLS; pool++) {
            double trc = audit->outcomes[pool].trc ? audit->outcomes[pool].trc[k] : NAN;
            cJSON_AddNumberToObject(method, pools[pool].key, trc);
            add_cells(&row, trc, audit->outcomes[CLEAN].trc[k], pool == CLEAN);
        }
        report_row(report, "%s%s", name, text_string(&row));
        text_free(&row);
    }
    report_end_table(report);
}

static void report_generated(const Audit *audit, size_t type, Report *report) {
    const Pool *pool = &audit->run.pool;
    const Outcome *outcome = &audit->outcomes[type];
    size_t made = outcome->misleading.count, tried = outcome->misleading.tried,
           faults = made ? outcome->faults : audit->outcomes[CLEAN].faults;
    double rate = (double)made / (double)tried;
    cJSON *json = cJSON_AddObjectToObject(report->json, pools[type].key);
    cJSON_AddNumberToObject(json, "made", (double)made);
    cJSON_AddNumberToObject(json, "tried", (double)tried);
    cJSON_AddNumberToObject(json, "success_rate", rate);
    cJSON_AddNumberToObject(json, "pool_faults", (double)faults);
    report_row(report, "%s\t%zu\t%zu\t%zu\t%zu\t%zu\t%.0f%%", pools[type].title, pool->data->count + made, faults,
               pool->budget, made, tried, 100 * rate);
    if (made < audit->wanted)
        strings_add(&report->notes, "%s gave %zu of the %zu inputs of type %zu asked for%s",
                    counted(tried, "seed").text, made, audit->wanted, type, made ? "" : ", so it has no TRC");
}

static void report_pools(const Audit *audit, Report *report) {
    const Pool *pool = &audit->run.pool;
    size_t faults = audit->outcomes[CLEAN].faults;
    cJSON_AddNumberToObject(report->json, "count", (double)pool->data->count);
    cJSON_AddNumberToObject(report->json, "budget", (double)pool->budget);
    cJSON_AddNumberToObject(report->json, "pool_faults", (double)faults);
    report_row(report, "pool\tinputs\tfaults\tbudget\tmade\ttried\tsuccess");
    report_row(report, "%s\t%zu\t%zu\t%zu\t\t\t", pools[CLEAN].title, pool->data->count, faults, pool->budget);
    report_generated(audit, MISLEADING_UNCERTAIN, report);
    report_generated(audit, MISLEADING_CONFIDENT, report);
    report_end_table(report);
    if (!faults)
        strings_add(&report->notes, "the pool has no faults, so only type 2 has a TRC; try more data, or harder");
}

static bool run_audit(const Request *request, Report *report, Error *error) {
    if (!check_auditable(request, error))
        return false;
    const char *methods = argument(request->options, "method");
    Audit audit = {request,
                   .wanted = argument_size(request->options, "count", MAX(request->session->data->count / 10, 1))};
    bool ok = rank_run_open(&audit.run, request, methods ? methods : USUAL_METHODS,
                            argument(request->options, "budget"), &report->notes, error) &&
              check_room(&audit, string_equal(methods, "all"), &report->notes, error) &&
              audit_run(&audit, &report->notes, error);
    Dataset **finds = request->result;
    *finds = ok ? gather(&audit, 0, MISLEADING_UNCERTAIN, MISLEADING_CONFIDENT) : NULL;
    ok = ok && (!request->out || write_misleading(request->out, *finds, &request->session->task, error));
    if (ok) {
        report_methods(&audit, report);
        report_pools(&audit, report);
    }
    for (size_t pool = 0; pool < POOLS; pool++) {
        misleading_free(&audit.outcomes[pool].misleading);
        free(audit.outcomes[pool].trc);
    }
    rank_run_free(&audit.run);
    return ok;
}

static void release_finds(void *result) {
    dataset_release(*(Dataset **)result);
}

static bool show_audit(Workspace *workspace, const Request *request, Report *report, UNUSED Error *error) {
    if (*(Dataset **)request->result)
        list_finds(workspace, *(Dataset **)request->result, report);
    return show_as_page(workspace, "audit", request, report);
}

static const Command commands[] = {
    {"audit", "", "generate inputs that mislead a ranking, and show how far each method falls",
     NEEDS_MODEL | CARRIES_STATE | NEEDS_DATA | FOLLOWS_SET, .run = run_audit, .options = audit_options,
     .outputs = ".npz|.csv", sizeof(Dataset *), release_finds, .show = show_audit},
    {0},
};

const Feature audit_feature = {.commands = {commands}};
