#include "features/compare/state.h"

#include "app/job.h"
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
    *comparison =
        (CompareState){.serial = comparison->serial + 1, .finds = comparison->finds, .workers = comparison->workers};
}

typedef struct {
    Undoable undoable;
    char name[];
} MutantName;

const char *compared_mutant(const Workspace *workspace) {
    const MutantName *mutant = state_value(&workspace->state, &compare_feature);
    return mutant && !workspace->state.original.source ? mutant->name : NULL;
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

typedef struct {
    PatchPlan *plan;
    size_t serial;
    Error failure;
} PatchJob;

static bool try_patches(void *data, Workers workers, Error *error) {
    (void)error; // the view explains a failure
    PatchJob *job = data;
    patches_measure(job->plan, workers, &job->failure);
    return true;
}

static void take_patches(CompareState *comparison, PatchPlan *plan) {
    Patches found = patches_so_far(plan);
    patches_free(&comparison->partial);
    patches_free(&comparison->patches);
    *(found.tried < found.planned ? &comparison->partial : &comparison->patches) = found;
}

char *partial_patches_text(const Patches *partial) {
    size_t best = NOT_FOUND;
    for (size_t step = 0; step < partial->steps; step++)
        if (isfinite(partial->by_step[step].share) &&
            (best == NOT_FOUND || partial->by_step[step].share > partial->by_step[best].share))
            best = step;
    Text text = {0};
    text_add(&text, "Partial: %s of %s patches tried.", with_commas(partial->tried).text,
             with_commas(partial->planned).text);
    if (best != NOT_FOUND)
        text_add(&text, " So far the state at step %zu undoes most, %.0f%%.", best, 100 * partial->by_step[best].share);
    return text_take(&text);
}

static bool is_sweeping(const Workspace *workspace) {
    return workspace->background && string_equal(job_title(workspace->background), JOB_TITLE);
}

static bool keep_patches(void *data, Workspace *workspace, UNUSED Error *error) {
    PatchJob *job = data;
    CompareState *comparison = comparison_of(workspace);
    if (job->serial == comparison->serial) {
        take_patches(comparison, job->plan);
        comparison->failure = job->failure;
    }
    return true;
}

static void patch_job_free(void *data) {
    PatchJob *job = data;
    patch_plan_free(job->plan);
    free(job);
}

Trace *comparison_other(const Workspace *workspace) {
    return comparison_of(workspace)->mutant_trace ? comparison_of(workspace)->mutant_trace : workspace->trace;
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
static PatchPlan *plan_sweep(Workspace *workspace) {
    CompareState *comparison = comparison_of(workspace);
    const Trace *unpoked = workspace_unpoked(workspace);
    size_t size = workspace->session->task.rows * workspace->session->task.width;
    if (!comparison->trace || comparison->patched_serial == comparison->serial || !comparison->unpoked_pair.edits ||
        run_output_size(comparison->trace->run) != size || run_output_size(unpoked->run) != size)
        return NULL;
    comparison->patched_serial = comparison->serial;
    return patch_plan(comparison->trace, unpoked, &comparison->unpoked_pair, &comparison->oracle);
}

void comparison_refresh(Workspace *workspace, bool wanted) {
    static const JobKind kind = {
        .work = try_patches, .finish = keep_patches, .free = patch_job_free, .in_background = true};
    CompareState *comparison = comparison_of(workspace);
    const State *state = &workspace->state;
    if (state->original.source)
        set_compared_mutant(workspace, NULL);
    if (!workspace->session || (!wanted && !string_equal(workspace->view, "compare"))) {
        if (comparison->partial.kinds && !is_sweeping(workspace)) // a sweep that was stopped starts again on return
            comparison->patched_serial = 0;
        return;
    }
    SampleRef current = {state->source, state->position}, original = state->original.source ? state->original
                                                                     : state->poke_count || compared_mutant(workspace)
                                                                         ? current
                                                                         : (SampleRef){0};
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
        take_patches(comparison, comparison->sweep);
    const Trace *other = comparison_other(workspace);
    if (comparison->pair_version != other->version) {
        pair_free(&comparison->pair);
        comparison->pair =
            pair_new(comparison->trace, original, other, current, state->cursor.rnn, &comparison->oracle);
        comparison->pair_version = other->version;
    }
    PatchPlan *plan = workspace->background || comparison->workers ? NULL : plan_sweep(workspace);
    if (!plan)
        return;
    PatchJob *job = NEW(PatchJob, 1);
    *job = (PatchJob){plan, comparison->serial};
    comparison->sweep = job->plan;
    job_start(workspace, JOB_TITLE, &kind, job, &comparison->failure);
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
    for (comparison_refresh(workspace, true); workspace->background && !workspace->handling_key;
         comparison_refresh(workspace, true))
        job_finish_background(workspace);
    PatchPlan *plan = comparison->workers ? plan_sweep(workspace) : NULL;
    if (plan && patches_measure(plan, *comparison->workers, &comparison->failure))
        take_patches(comparison, plan);
    patch_plan_free(plan);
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
