#include "features/compare/state.h"

#include "app/job.h"
#include "app/oracle.h"
#include "rnnscope/base/memory.h"

#include <math.h>

void comparison_free(Comparison *comparison) {
    dataset_release(comparison->original.source);
    probe_free(comparison->probe);
    probe_free(comparison->mutant_probe);
    engine_free(comparison->mutant_engine);
    mutant_free(&comparison->mutant);
    free(comparison->mutant_name);
    pair_free(&comparison->pair);
    pair_free(&comparison->swept);
    patches_free(&comparison->patches);
    *comparison = (Comparison){.serial = comparison->serial + 1};
}

typedef struct {
    PatchPlan *plan;
    size_t serial;
    Patches patches;
    Error failure;
} Sweeping;

static bool sweep(void *data, Workers workers, Error *error) {
    (void)error; // the view explains a failure
    Sweeping *job = data;
    patch_sweep(job->plan, workers, &job->patches, &job->failure);
    return true;
}

static bool keep_patches(void *data, Workspace *workspace, Error *error) {
    (void)error;
    Sweeping *job = data;
    Comparison *comparison = &workspace->comparison;
    if (job->serial == comparison->serial) {
        comparison->patches = job->patches;
        comparison->failure = job->failure;
        job->patches = (Patches){0};
    }
    return true;
}

static void sweeping_free(void *data) {
    Sweeping *job = data;
    patch_plan_free(job->plan);
    patches_free(&job->patches);
    free(job);
}

Probe *comparison_other(const Workspace *workspace) {
    return workspace->comparison.mutant_probe ? workspace->comparison.mutant_probe : workspace->probe;
}

static bool trace_mutant(Workspace *workspace) {
    Comparison *comparison = &workspace->comparison;
    const Model *model = workspace->session->model;
    Recipe recipe;
    if (!recipe_named(model, comparison->mutant_name, workspace->probe->steps, &recipe, &comparison->failure))
        return false;
    comparison->mutant = mutant_new(model, recipe, workspace->probe->steps);
    comparison->mutant_engine = engine_like(workspace->session->engine);
    mutant_apply(&comparison->mutant, comparison->mutant_engine);
    comparison->mutant_probe = probe_of_input(comparison->mutant_engine, comparison->original.source,
                                              comparison->original.position, &comparison->failure);
    if (comparison->mutant_probe && comparison->mutant.intervention.cell != NOT_FOUND)
        probe_poke(comparison->mutant_probe, &comparison->mutant.intervention, 1);
    return comparison->mutant_probe != NULL;
}

static bool start_over(Workspace *workspace, Member original) {
    Comparison *comparison = &workspace->comparison;
    const State *state = &workspace->state;
    comparison_free(comparison);
    comparison->original = (Member){dataset_retain(original.source), original.position};
    comparison->input_serial = workspace->input_serial;
    comparison->swept.cell = state->cursor.cell;
    comparison->mutant_name = string_copy(state->mutant);
    if (!original.source || (state->mutant && !trace_mutant(workspace)))
        return false;
    Error unused;
    if (!session_oracle(workspace->session, &state->settings, &comparison->oracle, &unused))
        comparison->oracle.delta = 0; // with nothing to go by, any move counts
    if (!(comparison->probe =
              probe_of_input(workspace->session->engine, original.source, original.position, &comparison->failure)))
        return false;
    comparison->swept =
        pair_new(comparison->probe, original, workspace->unpoked ? workspace->unpoked : workspace->probe,
                 (Member){state->source, state->position}, state->cursor.cell, &comparison->oracle);
    return true;
}

void comparison_follow(Workspace *workspace, bool wanted) {
    static const JobKind kind = {.work = sweep, .finish = keep_patches, .free = sweeping_free, .is_chore = true};
    Comparison *comparison = &workspace->comparison;
    const State *state = &workspace->state;
    if (!workspace->session || (!wanted && !string_equal(workspace->view, "compare")))
        return;
    Member current = {state->source, state->position}, original = state->original.source               ? state->original
                                                                  : state->poke_count || state->mutant ? current
                                                                                                       : (Member){0};
    double delta = setting_number(&state->settings, "oracle.delta");
    bool same_mutant = state->mutant == comparison->mutant_name || string_equal(state->mutant, comparison->mutant_name);
    if (!same_mutant || original.source != comparison->original.source ||
        original.position != comparison->original.position || comparison->input_serial != workspace->input_serial ||
        comparison->swept.cell != state->cursor.cell ||
        (original.source && !isnan(delta) && delta != comparison->oracle.delta))
        start_over(workspace, original);
    if (!comparison->probe)
        return;
    const Probe *other = comparison_other(workspace);
    if (comparison->pair_version != other->version) {
        pair_free(&comparison->pair);
        comparison->pair =
            pair_new(comparison->probe, original, other, current, state->cursor.cell, &comparison->oracle);
        comparison->pair_version = other->version;
    }
    const Probe *unpoked = workspace->unpoked ? workspace->unpoked : workspace->probe;
    size_t size = workspace->session->task.rows * workspace->session->task.width;
    bool comparable = run_output_size(comparison->probe->run) == size && run_output_size(unpoked->run) == size;
    if (comparison->swept_serial == comparison->serial || !comparison->swept.edits || !comparable || workspace->chore)
        return;
    Sweeping *job = NEW(Sweeping, 1);
    *job =
        (Sweeping){patch_plan(comparison->probe, unpoked, &comparison->swept, &comparison->oracle), comparison->serial};
    comparison->swept_serial = comparison->serial;
    job_start(workspace, "patching", &kind, job, &comparison->failure);
}

bool comparison_require(Workspace *workspace, Error *error) {
    Comparison *comparison = &workspace->comparison;
    for (comparison_follow(workspace, true); workspace->chore && !workspace->handling_key;
         comparison_follow(workspace, true))
        job_finish_chore(workspace);
    if (*comparison->failure.message) {
        *error = comparison->failure;
        return false;
    }
    return comparison->pair.count ||
           FAIL(error, "there is nothing to compare this input with; try attack, mutate, explain or compare N");
}
