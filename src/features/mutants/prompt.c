// Mutation testing in the explorer.
#include "app/job.h"
#include "features/compare/compare.h"
#include "features/mutants/mutants.h"
#include "rnnscope/base/memory.h"

static void free_run(void *result) {
    MutantsRun *run = result;
    if (!run->is_shown)
        analysis_free(run->analysis);
}

static bool plan_on_suite(Workspace *workspace, Arguments *options, void *result, Error *error) {
    const Suite *suite = working_suite(&workspace->state);
    MutantsRun *run = result;
    if (argument(options, "out") || options->operands.count > 1)
        return FAIL_USAGE(
            error, "here mutants takes at most a layer and its own options; export FILE.csv writes the kill matrix");
    run->analysis =
        plan_analysis(workspace->session, options, options->operands.count ? options->operands.items[0] : NULL,
                      &workspace->state.settings, suite->members, suite->count, error);
    return run->analysis != NULL;
}

static bool plan_and_show(Workspace *workspace, Arguments *options, void *result, Error *error) {
    MutantsRun *run = result;
    if (!plan_on_suite(workspace, options, run, error))
        return false;
    mutants_state_clear(mutants_of(workspace));
    *mutants_of(workspace) = (MutantsState){run->analysis, undoable_retain(working_suite(&workspace->state))};
    run->is_shown = true;
    workspace_set_view(workspace, "mutants");
    return true;
}

static bool say_scores(Workspace *workspace, const Request *request, UNUSED Report *report, UNUSED Error *error) {
    const MutationAnalysis *analysis = ((MutantsRun *)request->result)->analysis;
    Findings findings = {0};
    judge_suite(&findings, analysis);
    workspace_say(workspace, MESSAGE_INFO, "%s%s", analysis->cancelled ? "Stopped early. " : "",
                  findings.items[0].text);
    findings_free(&findings);
    return true;
}

static bool selected_result(const Workspace *workspace, size_t *index, Error *error) {
    size_t count, *order = mutation_order(mutants_of(workspace)->analysis, &count);
    *index = count ? order[MIN(mutants_of(workspace)->selected, count - 1)] : 0;
    free(order);
    return count || FAIL(error, "there are no mutants yet; make some with: mutants");
}

static bool act_row(Workspace *workspace, const Call *call, Error *error) {
    MutantsState *mutation = mutants_of(workspace);
    size_t index, row;
    if (!selected_result(workspace, &index, error))
        return false;
    if (!parse_move(call->text, mutation->selected, mutation->analysis->done, &row) &&
        (!parse_size(call->text, &row) || row >= mutation->analysis->done))
        return fail_operands(error, "mutant-row");
    mutation->selected = row;
    return true;
}

// Beside the first test that kills it, if any does.
static bool compare_with_result(Workspace *workspace, const MutationAnalysis *analysis, const MutantResult *result,
                                Error *error) {
    size_t test = 0;
    while (result->kills && !mutant_killed_by(result, test))
        test++;
    if (result->kills &&
        !workspace_set_input(workspace, analysis->tests[test].source, analysis->tests[test].position, error))
        return false;
    compare_with_mutant(workspace, result->spec);
    return true;
}

static bool act_mutant(Workspace *workspace, const Call *call, Error *error) {
    MutantSpec spec;
    size_t index;
    if (string_equal(call->text, "off")) {
        set_compared_mutant(workspace, NULL);
        return true;
    }
    if (call->words.count) {
        if (!mutant_spec_named(workspace->session->model, call->text, workspace->trace->steps, &spec, error))
            return false;
        compare_with_mutant(workspace, spec);
    } else if (!selected_result(workspace, &index, error) ||
               !compare_with_result(workspace, mutants_of(workspace)->analysis,
                                    &mutants_of(workspace)->analysis->results[index], error)) {
        return false;
    }
    show_comparison(workspace);
    return true;
}

static bool say_unit(Workspace *workspace, const Request *request, UNUSED Report *report, UNUSED Error *error) {
    const MutationAnalysis *analysis = ((MutantsRun *)request->result)->analysis;
    const MutantResult *result = &analysis->results[0];
    double count = (double)analysis->test_count;
    bool judged = analysis->labelled && analysis->oracle.task->kind == TASK_CLASSIFY;
    Phrase accuracy = phrase(": accuracy %.3f → %.3f", (double)analysis->usable / count, (double)result->right / count);

    compare_with_mutant(workspace, result->spec);

    workspace_say(workspace, MESSAGE_INFO, "%s unit %zu changes %zu of %s%s. 4 compares.",
                  result->spec.id == MUTATE_NEB ? "Blocking" : "Inverting", result->spec.unit, result->kills,
                  counted(analysis->usable, judged ? "right answer" : "answer").text,
                  judged ? accuracy.text
                  : analysis->oracle.task->kind == TASK_REGRESS
                      ? phrase(" by %.3g or more", analysis->oracle.delta).text
                      : "");
    return true;
}

static bool mutate_unit(Workspace *workspace, MutationId id, Error *error) {
#define FOR_ONE_UNIT                                                                                                   \
    "", "", UNDOES_RESULT | CARRIES_STATE, .run = run_mutants, mutants_options, NULL, sizeof(MutantsRun), free_run,    \
                                           .prepare = plan_on_suite, .show = say_unit
    static const Command block = {"block", FOR_ONE_UNIT}, invert = {"invert", FOR_ONE_UNIT};
    const Model *model = workspace->session->model;
    Place cursor = workspace->state.cursor;
    char *name = mutant_spec_name(
        model,
        (MutantSpec){id, {model->rnns[cursor.rnn].layer, model->rnns[cursor.rnn].direction}, .unit = cursor.unit});
    Call call = {""};
    strings_add(&call.words, "--name=%s", name);
    bool ok = job_start_command(workspace, id == MUTATE_NEB ? &block : &invert, &call, error);
    strings_free(&call.words);
    free(name);
    return ok;
}

static bool act_block(Workspace *workspace, UNUSED const Call *call, Error *error) {
    return mutate_unit(workspace, MUTATE_NEB, error);
}

static bool act_invert(Workspace *workspace, UNUSED const Call *call, Error *error) {
    return mutate_unit(workspace, MUTATE_NAI, error);
}

typedef struct {
    const MutationAnalysis *analysis;
    size_t result, origin;
    Domain domain;
    Sample killer;
} KillJob;

static bool search_killer(void *data, Workers workers, Error *error) {
    KillJob *job = data;
    const MutationAnalysis *analysis = job->analysis;
    return find_killer(&job->domain, &analysis->oracle, analysis->tests, analysis->test_count,
                       analysis->results[job->result].spec, workers, &job->killer, &job->origin, error) &&
           (job->killer.x ||
            FAIL(error, "no input near the suite's was found to kill it; it may hardly differ from the original"));
}

static bool add_killer(void *data, Workspace *workspace, Error *error) {
    KillJob *job = data;
    SampleRef origin = job->analysis->tests[job->origin];
    Dataset *killer = dataset_of_samples("killer", origin.source, &job->killer, &origin.position, NULL, 1);

    bool ok = workspace_set_input(workspace, killer, 0, error);
    if (ok) {
        Suite *suite = suite_copy(working_suite(&workspace->state));
        suite_append(suite, (SampleRef){killer, 0});
        set_working_suite(workspace, suite);
        compare_with_mutant(workspace, job->analysis->results[job->result].spec);
        APPEND(mutants_of(workspace)->killers, mutants_of(workspace)->killer_count,
               (Killer){job->result, dataset_retain(killer)});
        workspace_say(workspace, MESSAGE_INFO, "A change to input %s kills it, and is now in the suite. 4 compares.",
                      sample_name(workspace->session, origin).text);
    }

    dataset_release(killer);
    return ok;
}

static void kill_job_free(void *data) {
    KillJob *job = data;
    domain_free(&job->domain);
    sample_free(&job->killer);
    free(job);
}

static bool act_kill(Workspace *workspace, const Call *call, Error *error) {
    static const JobKind kind = {.work = search_killer, .finish = add_killer, .free = kill_job_free, .undoable = true};
    (void)call;
    const MutationAnalysis *analysis = mutants_of(workspace)->analysis;
    size_t index;
    if (!selected_result(workspace, &index, error))
        return false;
    if (analysis->results[index].kills || killers_in_suite(workspace, index))
        return FAIL(error, "this mutant is killed already; the survivors are at the top");
    KillJob *job = NEW(KillJob, 1);
    Strings notes = {0};
    *job = (KillJob){analysis, index};
    bool ok = session_domain(workspace->session, analysis->tests[0].source, &job->domain, &notes, error);
    strings_free(&notes);
    if (!ok)
        free(job);
    return ok && job_start(workspace, "kill", &kind, job, error);
}

static const Command commands[] = {
    {"mutants", "[LAYER]", "would these tests notice a slightly broken model?",
     NEEDS_MODEL | CARRIES_STATE | NEEDS_DATA | ON_CURSOR | OWN_LAYER, .run = run_mutants, .options = mutants_options,
     .outputs = ".npy", sizeof(MutantsRun), free_run, .prepare = plan_and_show, .show = say_scores},
    {"mutant", "[NAME|off]", "compare the model with a mutant; alone, with the chosen one", NEEDS_MODEL | UNDOABLE,
     act_mutant},
    {"mutant-row", "N|+N|-N", "choose a row of the kill matrix", NEEDS_MODEL, act_row},
    {"kill", "", "search for a test that kills the chosen survivor, and add it to the suite", NEEDS_MODEL, act_kill},
    {"block", "", "show what blocking this unit does to the whole suite", NEEDS_MODEL, act_block},
    {"invert", "", "show what inverting this unit does to the whole suite", NEEDS_MODEL, act_invert},
    {0},
};

static Scores scores_so_far(const Workspace *workspace) {
    const MutationAnalysis *analysis = mutants_of(workspace)->analysis;
    return analysis && !mutants_of(workspace)->is_quick ? analysis_scores(analysis, MUTATIONS, ANY_SITE) : (Scores){0};
}

static double mutants_term(Workspace *workspace) {
    return (double)scores_so_far(workspace).mutants;
}

static double killed_term(Workspace *workspace) {
    return (double)scores_so_far(workspace).killed;
}

static double killers_term(Workspace *workspace) {
    return (double)killers_in_suite(workspace, EVERY);
}

static const Term terms[] = {{"mutants", mutants_term}, {"killed", killed_term}, {"killers", killers_term}, {0}};

static void free_state(Workspace *workspace) {
    mutants_state_clear(mutants_of(workspace));
}

static const Binding keys[] = {{"6", "view mutants"}, {"M", "mutants"}, {"B", "block"}, {"I", "invert"}, {0}};

const Feature mutants_feature = {.commands = {commands},
                                 .views = {&mutants_view},
                                 .keys = keys,
                                 .terms = terms,
                                 .state_size = sizeof(MutantsState),
                                 .free_state = free_state,
                                 .refresh = quick_look_refresh};
