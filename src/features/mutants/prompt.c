// Mutation testing in the explorer.
#include "app/job.h"
#include "app/oracle.h"
#include "features/compare/compare.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

void mutation_free(MutantsState *mutation) {
    analysis_free(mutation->analysis);
    suite_release(mutation->suite);
    free(mutation->since_killed);
    *mutation = (MutantsState){0};
}

size_t *mutation_order(const MutationAnalysis *analysis, size_t *count) {
    *count = analysis ? analysis->done : 0;
    double *keys = NEW(double, *count);
    size_t *order = NEW(size_t, *count);
    // Among survivors, those that move the output most come first: they are the ones to worry about.
    for (size_t k = 0; k < *count; k++) {
        const MutantResult *result = &analysis->results[k];
        keys[k] = result->kills
                      ? -(double)result->classes_killed - (double)result->kills / (double)(analysis->usable + 1)
                      : result->moved;
    }
    order_descending(keys, *count, order);
    free(keys);
    return order;
}

static bool analyse(void *analysis, Workers workers, Error *error) {
    return analysis_run(analysis, workers, error);
}

static bool say_scores(void *data, Workspace *workspace, Error *error) {
    (void)error;
    const MutationAnalysis *analysis = data;
    Scores scores = analysis_scores(analysis, MUTATIONS, ANY_SITE);
    workspace_say(workspace, MESSAGE_INFO, "%sThe suite kills %zu of %s.", analysis->cancelled ? "Stopped early. " : "",
                  scores.killed, counted(scores.mutants, "mutant").text);
    return true;
}

static void leave_to_workspace(void *analysis) {
    (void)analysis;
}

static bool act_mutants(Workspace *workspace, const Call *call, Error *error) {
    static const JobKind kind = {.work = analyse, .finish = say_scores, .free = leave_to_workspace};
    Suite *suite = workspace->state.suite;
    Arguments options = {0};
    if (workspace->job)
        return FAIL(error, "%s is still running; wait for it, or press Esc to stop it", job_title(workspace->job));
    if (!parse_prompt_options(command_find("mutants"), call, &options, error))
        return false;
    if (argument(&options, "out") || options.operands.count > 1) {
        arguments_free(&options);
        return FAIL_USAGE(
            error, "here mutants takes at most a layer and its own options; export FILE.csv writes the kill matrix");
    }
    MutationAnalysis *analysis =
        plan_analysis(workspace->session, &options, options.operands.count ? options.operands.items[0] : NULL,
                      &workspace->state.settings, suite->members, suite->count, error);
    arguments_free(&options);
    if (!analysis)
        return false;
    mutation_free(&workspace->mutation);
    workspace->mutation =
        (MutantsState){analysis, suite_retain(suite), .since_killed = NEW(bool, analysis->options.count)};
    workspace_set_view(workspace, "mutants");
    return job_start(workspace, "mutants", &kind, analysis, error);
}

static bool selected_result(const Workspace *workspace, size_t *index, Error *error) {
    size_t count, *order = mutation_order(workspace->mutation.analysis, &count);
    *index = count ? order[MIN(workspace->mutation.selected, count - 1)] : 0;
    free(order);
    return count || FAIL(error, "there are no mutants yet; make some with: mutants");
}

static bool act_row(Workspace *workspace, const Call *call, Error *error) {
    MutantsState *mutation = &workspace->mutation;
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
    workspace_set_mutant(workspace, result->spec);
    return true;
}

void workspace_set_mutant(Workspace *workspace, MutantSpec spec) {
    const Model *model = workspace->session->model;
    workspace_set_original(workspace, (SampleRef){0});
    free(workspace->state.mutant);
    workspace->state.mutant = mutant_spec_name(model, spec);
    size_t rnn;
    if (model_find_rnn(model, site_name(model, spec.site), &rnn, &(Error){0}))
        workspace_set_rnn(workspace, rnn);
}

static bool act_mutant(Workspace *workspace, const Call *call, Error *error) {
    MutantSpec spec;
    size_t index;
    if (string_equal(call->text, "off")) {
        string_replace(&workspace->state.mutant, NULL);
        return true;
    }
    if (call->words.count) {
        if (!mutant_spec_named(workspace->session->model, call->text, workspace->trace->steps, &spec, error))
            return false;
        workspace_set_mutant(workspace, spec);
    } else if (!selected_result(workspace, &index, error) ||
               !compare_with_result(workspace, workspace->mutation.analysis,
                                    &workspace->mutation.analysis->results[index], error)) {
        return false;
    }
    workspace_show_comparison(workspace);
    return true;
}

typedef struct {
    MutationAnalysis *analysis;
    Suite *suite;
} UnitJob;

static bool try_unit(void *data, Workers workers, Error *error) {
    return analysis_run(((UnitJob *)data)->analysis, workers, error);
}

static bool say_unit(void *data, Workspace *workspace, Error *error) {
    (void)error;
    const MutationAnalysis *analysis = ((UnitJob *)data)->analysis;
    const MutantResult *result = &analysis->results[0];
    double count = (double)analysis->test_count;
    Phrase accuracy = phrase(": accuracy %.3f → %.3f", (double)analysis->usable / count, (double)result->right / count);
    State before = state_copy(&workspace->state);
    workspace_set_mutant(workspace, result->spec);
    workspace_record(workspace, before, result->spec.id == MUTATE_NEB ? "block" : "invert");
    workspace_say(workspace, MESSAGE_INFO, "%s unit %zu changes %zu of %s%s. 4 compares.",
                  result->spec.id == MUTATE_NEB ? "Blocking" : "Inverting", result->spec.unit, result->kills,
                  counted(analysis->usable, "answer").text,
                  analysis->labelled && analysis->oracle.task->kind == TASK_CLASSIFY ? accuracy.text : "");
    return true;
}

static void unit_job_free(void *data) {
    analysis_free(((UnitJob *)data)->analysis);
    suite_release(((UnitJob *)data)->suite);
    free(data);
}

static bool mutate_unit(Workspace *workspace, MutationId id, Error *error) {
    static const JobKind kind = {.work = try_unit, .finish = say_unit, .free = unit_job_free};
    const State *state = &workspace->state;
    const RecurrentLayer *rnn = &workspace->session->model->rnns[state->cursor.rnn];
    char *name = mutant_spec_name(workspace->session->model,
                                  (MutantSpec){id, {rnn->layer, rnn->direction}, .unit = state->cursor.unit});
    Arguments options = {0};
    arguments_set(&options, "name", name);
    MutationAnalysis *analysis = plan_analysis(workspace->session, &options, NULL, &state->settings,
                                               state->suite->members, state->suite->count, error);
    arguments_free(&options);
    free(name);
    if (!analysis)
        return false;
    UnitJob *job = NEW(UnitJob, 1);
    *job = (UnitJob){analysis, suite_retain(state->suite)};
    return job_start(workspace, mutation_help(id), &kind, job, error);
}

static bool act_block(Workspace *workspace, const Call *call, Error *error) {
    (void)call;
    return mutate_unit(workspace, MUTATE_NEB, error);
}

static bool act_invert(Workspace *workspace, const Call *call, Error *error) {
    (void)call;
    return mutate_unit(workspace, MUTATE_NAI, error);
}

typedef struct {
    const MutationAnalysis *analysis;
    size_t result, origin;
    Domain domain;
    Sample killer;
} KillJob;

static bool hunt(void *data, Workers workers, Error *error) {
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
    State before = state_copy(&workspace->state);
    bool ok = workspace_set_input(workspace, killer, 0, error);
    if (ok) {
        Suite *suite = suite_new();
        for (size_t k = 0; k < before.suite->count; k++)
            suite_append(suite, before.suite->members[k]);
        suite_append(suite, (SampleRef){killer, 0});
        workspace_set_suite(workspace, suite);
        workspace_set_mutant(workspace, job->analysis->results[job->result].spec);
        workspace->mutation.since_killed[job->result] = true;
        workspace->mutation.killers++;
        workspace_say(workspace, MESSAGE_INFO, "A change to input %s kills it, and is now in the suite. 4 compares.",
                      sample_name(workspace->session, origin).text);
    }
    workspace_record(workspace, before, "kill");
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
    static const JobKind kind = {.work = hunt, .finish = add_killer, .free = kill_job_free};
    (void)call;
    const MutationAnalysis *analysis = workspace->mutation.analysis;
    size_t index;
    if (!selected_result(workspace, &index, error))
        return false;
    if (analysis->results[index].kills || workspace->mutation.since_killed[index])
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

const Command mutant_commands[] = {
    {"mutants", "[LAYER]", "would these tests notice a slightly broken model?",
     NEEDS_MODEL | NEEDS_DATA | ON_CURSOR | OWN_LAYER, act_mutants, .run = run_mutants, .options = mutants_options,
     .outputs = ".npy"},
    {"mutant", "[NAME|off]", "compare the model with a mutant; alone, with the chosen one", NEEDS_MODEL | UNDOABLE,
     act_mutant},
    {"mutant-row", "N|+N|-N", "choose a row of the kill matrix", NEEDS_MODEL, act_row},
    {"kill", "", "search for a test that kills the chosen survivor, and add it to the suite", NEEDS_MODEL, act_kill},
    {"block", "", "show what blocking this unit does to the whole suite", NEEDS_MODEL, act_block},
    {"invert", "", "show what inverting this unit does to the whole suite", NEEDS_MODEL, act_invert},
    {0},
};
