#include "features/compare/state.h"

#include "app/view_work.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

static const char JOB_TITLE[] = "patching";

void comparison_clear(CompareState *comparison) {
    dataset_release(comparison->original.source);
    trace_free(comparison->trace);
    trace_free(comparison->mutant_trace);
    engine_free(comparison->mutant_engine);
    mutant_free(&comparison->mutant);
    free(comparison->mutant_name);
    pair_free(&comparison->pair);
    pair_free(&comparison->unpoked_pair);
    patches_free(&comparison->patches);
    patches_free(&comparison->partial);
    *comparison = (CompareState){.serial = comparison->serial + 1,
                                 .finds = comparison->finds,
                                 .workers = comparison->workers,
                                 .partner = comparison->partner,
                                 .sought_serial = comparison->sought_serial};
}

void set_compared_mutant(Workspace *workspace, const char *name) {
    if (string_equal(name, compared_mutant(workspace)))
        return;
    MutantName *mutant = name ? allocate(1, sizeof *mutant + strlen(name) + 1) : NULL;
    if (mutant) {
        mutant->undoable.references = 1;
        memcpy(mutant->name, name, strlen(name) + 1);
        workspace_set_original(workspace, (SampleRef){0});
    }
    state_set_value(&workspace->state, &compare_feature, mutant);
}

typedef struct Sweep {
    ChangePlan *change;
    PatchPlan *plan;
    size_t serial;
    ChangeStudy study;
    _Atomic bool studied;
    Error failure;
} Sweep;

static bool run_sweep(void *data, Workers workers, Error *error) {
    (void)error; // the view explains a failure
    Sweep *sweep = data;
    sweep->studied = change_study(sweep->change, workers.progress, &sweep->study, &sweep->failure);
    if (sweep->studied)
        patches_measure(sweep->plan, workers, &sweep->failure);
    return true;
}

static void take_so_far(CompareState *comparison, Sweep *sweep) {
    Patches found = patches_so_far(sweep->plan);
    patches_free(&comparison->partial);
    patches_free(&comparison->patches);
    *(found.tried < found.planned ? &comparison->partial : &comparison->patches) = found;
    if (sweep->studied)
        comparison->study = sweep->study;
}

static bool is_sweeping(const Workspace *workspace) {
    return workspace->background && string_equal(job_title(workspace->background), JOB_TITLE);
}

// So that the unit's panel is of the unit that a finding names, unless the user has chosen another meanwhile.
static void go_to_named_unit(Workspace *workspace) {
    if (workspace->state.cursor.unit != comparison_of(workspace)->first_unit ||
        !string_equal(workspace->view, "compare") || !setting_is(&workspace->state.settings, "compare.findings", "on"))
        return;
    Findings findings = comparison_findings(workspace);
    for (size_t k = 0; k < findings.count; k++)
        json_size(json_get(findings.items[k].evidence, "unit"), &workspace->state.cursor.unit);
    findings_free(&findings);
}

static bool keep_sweep(void *data, Workspace *workspace, UNUSED Error *error) {
    Sweep *sweep = data;
    CompareState *comparison = comparison_of(workspace);
    if (sweep->serial == comparison->serial) {
        take_so_far(comparison, sweep);
        comparison->failure = sweep->failure;
        go_to_named_unit(workspace);
    }
    return true;
}

static void sweep_free(void *data) {
    Sweep *sweep = data;
    change_plan_free(sweep->change);
    patch_plan_free(sweep->plan);
    free(sweep);
}

static bool trace_mutant(Workspace *workspace) {
    CompareState *comparison = comparison_of(workspace);
    const Model *model = workspace->session->model;
    MutantSpec spec;
    if (!mutant_spec_named(model, comparison->mutant_name, workspace->trace->steps, &spec, &comparison->failure))
        return false;
    comparison->mutant = mutant_new(model, spec, workspace->trace->steps);
    comparison->mutant_engine = engine_like(workspace->session->engine);
    mutant_apply(&comparison->mutant, comparison->mutant_engine);
    comparison->mutant_trace = trace_of_input(comparison->mutant_engine, comparison->original.source,
                                              comparison->original.position, &comparison->failure);
    if (comparison->mutant_trace && comparison->mutant.intervention.rnn != NOT_FOUND)
        trace_poke(comparison->mutant_trace, &comparison->mutant.intervention, 1);
    return comparison->mutant_trace != NULL;
}

static bool start_over(Workspace *workspace, SampleRef original) {
    CompareState *comparison = comparison_of(workspace);
    const State *state = &workspace->state;
    if (is_sweeping(workspace)) // of a pair that is no longer wanted
        job_cancel_background(workspace);
    comparison_clear(comparison);
    comparison->original = (SampleRef){dataset_retain(original.source), original.position};
    comparison->input_serial = workspace->input_serial;
    comparison->unpoked_pair.rnn = state->cursor.rnn;
    comparison->first_unit = state->cursor.unit;
    comparison->mutant_name = string_copy(compared_mutant(workspace));
    if (!original.source || (compared_mutant(workspace) && !trace_mutant(workspace)))
        return false;
    Error unused;
    if (!session_oracle(workspace->session, &state->settings, &comparison->oracle, &unused))
        comparison->oracle.delta = 0; // with nothing to go by, any move counts
    if (!(comparison->trace =
              trace_of_input(workspace->session->engine, original.source, original.position, &comparison->failure)))
        return false;
    comparison->unpoked_pair =
        pair_new(comparison->trace, original, workspace_unpoked(workspace), (SampleRef){state->source, state->position},
                 state->cursor.rnn, &comparison->oracle);
    return true;
}

// NULL when this pair has had its sweep, or can have none.
static Sweep *plan_sweep(Workspace *workspace) {
    CompareState *comparison = comparison_of(workspace);
    const Trace *unpoked = workspace_unpoked(workspace);
    size_t size = workspace->session->task.rows * workspace->session->task.width;
    if (!comparison->trace || comparison->patched_serial == comparison->serial || !comparison->unpoked_pair.edits ||
        run_output_size(comparison->trace->run) != size || run_output_size(unpoked->run) != size)
        return NULL;
    comparison->patched_serial = comparison->serial;
    Sweep *sweep = NEW(Sweep, 1);
    sweep->change = change_plan(workspace->session->engine, &comparison->oracle, profiled_data(workspace->session),
                                comparison->original, trace_answer(comparison->trace),
                                (SampleRef){workspace->state.source, workspace->state.position}, trace_answer(unpoked));
    sweep->plan = patch_plan(comparison->trace, unpoked, &comparison->unpoked_pair, &comparison->oracle);
    sweep->serial = comparison->serial;
    return sweep;
}

void comparison_refresh(Workspace *workspace, bool wanted) {
    static const JobKind kind = {.work = run_sweep, .finish = keep_sweep, .free = sweep_free, .in_background = true};
    CompareState *comparison = comparison_of(workspace);
    const State *state = &workspace->state;
    if (state->original.source)
        set_compared_mutant(workspace, NULL);
    if (!workspace->session || (!wanted && !string_equal(workspace->view, "compare"))) {
        if (comparison->partial.kinds && !is_sweeping(workspace)) // a sweep that was stopped starts again on return
            comparison->patched_serial = 0;
        return;
    }
    const Partner *partner = current_partner(workspace);
    SampleRef current = {state->source, state->position}, original = state->original;
    if (!original.source && (state->poke_count || compared_mutant(workspace)))
        original = current;
    else if (partner)
        original = (SampleRef){partner->data, 0};
    double delta = setting_number(&state->settings, "oracle.delta");
    bool same_mutant = compared_mutant(workspace) == comparison->mutant_name ||
                       string_equal(compared_mutant(workspace), comparison->mutant_name);
    if (!same_mutant || original.source != comparison->original.source ||
        original.position != comparison->original.position || comparison->input_serial != workspace->input_serial ||
        comparison->unpoked_pair.rnn != state->cursor.rnn ||
        (original.source && !isnan(delta) && delta != comparison->oracle.delta))
        start_over(workspace, original);
    if (!comparison->trace)
        return;
    if (comparison->sweep && is_sweeping(workspace))
        take_so_far(comparison, comparison->sweep);
    const Trace *other = comparison_other(workspace);
    if (comparison->pair_version != other->version) {
        pair_free(&comparison->pair);
        comparison->pair =
            pair_new(comparison->trace, original, other, current, state->cursor.rnn, &comparison->oracle);
        comparison->pair_version = other->version;
    }
    Sweep *sweep = workspace->background || comparison->workers ? NULL : plan_sweep(workspace);
    if (!sweep)
        return;
    comparison->sweep = sweep;
    job_start(workspace, JOB_TITLE, &kind, sweep, &comparison->failure);
}

const char *comparison_stop(Workspace *workspace) {
    if (!string_equal(workspace->view, "compare") || !is_sweeping(workspace) ||
        job_progress(workspace->background)->cancelled)
        return NULL;
    job_cancel_background(workspace);
    return "Patching is stopped. It starts again when you come back to this view.";
}

bool comparison_require(Workspace *workspace, Error *error) {
    CompareState *comparison = comparison_of(workspace);
    while (view_work_progress(workspace, PARTNER_WORK) && !workspace->handling_key)
        job_finish_for_view(workspace);
    for (comparison_refresh(workspace, true); workspace->background && !workspace->handling_key;
         comparison_refresh(workspace, true))
        job_finish_background(workspace);
    Sweep *sweep = comparison->workers ? plan_sweep(workspace) : NULL;
    if (sweep) {
        run_sweep(sweep, *comparison->workers, error);
        keep_sweep(sweep, workspace, error);
        sweep_free(sweep);
    }
    return comparison_check(workspace, error);
}

bool comparison_check(Workspace *workspace, Error *error) {
    CompareState *comparison = comparison_of(workspace);
    comparison_refresh(workspace, true);
    if (*comparison->failure.message) {
        *error = comparison->failure;
        return false;
    }
    return comparison->pair.count ||
           FAIL(error, "there is nothing to compare this input with; try attack, mutate, explain or compare N");
}
