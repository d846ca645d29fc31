// What Compare opens on when the input has no original: the partner that `explain` would find for it.
#include "app/view_work.h"
#include "features/compare/compare.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/methods/explain.h"

enum { FINER = 4 };

const char PARTNER_WORK[] = "partner";

typedef struct {
    const Session *session;
    Settings settings;
    SampleRef input;
    Partner found;
} Search;

void partner_free(Partner *partner) {
    dataset_release(partner->data);
    *partner = (Partner){0};
}

static void take_partner(Partner *partner, const Explanation *explanation, SampleRef input) {
    size_t origin = explanation->partner_edits ? input.position : NOT_FOUND;
    partner->is_wrong = explanation->is_wrong;
    partner->blanked = explanation->partner_edits;
    if (explanation->partner.x)
        partner->data = dataset_of_samples(partner->blanked ? "made neutral" : "from the reference", input.source,
                                           &explanation->partner, &origin, NULL, 1);
}

void adopt_partner(Workspace *workspace, const Explanation *explanation) {
    Partner *partner = &comparison_of(workspace)->partner;
    if (!explanation->partner.x)
        return;
    partner_free(partner);
    take_partner(partner, explanation, (SampleRef){workspace->state.source, workspace->state.position});
    workspace_set_original(workspace, (SampleRef){partner->data, 0});
    partner->input_serial = workspace->input_serial;
}

// The view explains a failure.
static bool search(void *data, Workers workers, UNUSED Error *error) {
    Search *job = data;
    const Session *session = job->session;
    Partner *found = &job->found;
    Oracle oracle = session_oracle_or_any(session, &job->settings);
    Explanation explanation = {0};
    // No window of text is right at every token, so any other answer will do.
    Dataset unlabelled = dataset_borrow(job->input.source);
    unlabelled.labels = NULL;
    SampleRef input = {session->task.is_language ? &unlabelled : job->input.source, job->input.position};
    if (!explain(session->engine, &oracle, input, profiled_data(session), workers, &explanation, &found->failure))
        return true;
    // The usual margin is a share of the labels' range, which a model that follows its input may never move by.
    if (!explanation.partner.x && session->task.kind == TASK_REGRESS && !explanation.is_wrong) {
        explanation_free(&explanation);
        oracle.delta /= FINER;
        if (!explain(session->engine, &oracle, (SampleRef){&unlabelled, input.position}, profiled_data(session),
                     workers, &explanation, &found->failure))
            return true;
    }
    take_partner(found, &explanation, job->input);
    if (!found->data && session->task.kind == TASK_REGRESS && !found->is_wrong)
        FAIL(&found->failure,
             "Neither blanking its steps nor a similar input moves the answer by even a quarter of %.3g. For a finer "
             "margin: set oracle.delta",
             FINER * oracle.delta);
    else if (!found->data)
        FAIL(&found->failure, "Neither blanking its steps nor a similar input gives %s answer.",
             found->is_wrong ? "the true" : "another");
    explanation_free(&explanation);
    return true;
}

static bool keep(void *data, Workspace *workspace, UNUSED Error *error) {
    Search *job = data;
    partner_free(&comparison_of(workspace)->partner);
    comparison_of(workspace)->partner = job->found;
    job->found.data = NULL;
    return true;
}

static void search_free(void *data) {
    Search *job = data;
    partner_free(&job->found);
    dataset_release(job->input.source);
    settings_free(&job->settings);
    free(job);
}

static bool needs_partner(const Workspace *workspace) {
    const State *state = &workspace->state;
    return string_equal(workspace->view, compare_view.name) && !state->original.source && !state->poke_count &&
           !compared_mutant(workspace);
}

const Partner *current_partner(const Workspace *workspace) {
    const Partner *partner = &comparison_of(workspace)->partner;
    return needs_partner(workspace) && partner->input_serial == workspace->input_serial ? partner : NULL;
}

const Partner *shown_partner(const Workspace *workspace) {
    const Partner *partner = &comparison_of(workspace)->partner;
    bool adopted = partner->data && partner->data == workspace->state.original.source &&
                   partner->input_serial == workspace->input_serial && !workspace->state.poke_count &&
                   !compared_mutant(workspace);
    return adopted ? partner : current_partner(workspace);
}

void partner_refresh(Workspace *workspace) {
    static const JobKind kind = {search, keep, search_free, .for_view = true};
    CompareState *comparison = comparison_of(workspace);
    const State *state = &workspace->state;
    bool needed = needs_partner(workspace) && !current_partner(workspace) && workspace->session->data,
         outdated = view_work_progress(workspace, PARTNER_WORK) && comparison->sought_serial != workspace->input_serial;
    if (!view_work_may_start(workspace, PARTNER_WORK, needed && !outdated ? NEED_NOW : NEED_NONE))
        return;
    Search *job = NEW(Search, 1);
    *job = (Search){workspace->session,
                    settings_copy(&state->settings),
                    {dataset_retain(state->source), state->position},
                    {.input_serial = workspace->input_serial}};
    comparison->sought_serial = workspace->input_serial;
    job_start(workspace, PARTNER_WORK, &kind, job, &(Error){0});
}
