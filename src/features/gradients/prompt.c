#include "app/job.h"
#include "features/gradients/gradients.h"

static void free_result(void *data) {
    GradientsResult *result = data;
    gradients_free(&result->gradients);
    findings_free(&result->findings);
}

static void free_state(Workspace *workspace) {
    GradientsState *state = feature_state(workspace, &gradients_feature);
    free_result(&state->latest);
    subject_free(&state->subject);
}

static void take_gradients(Workspace *workspace, const Request *request, const Error *failure) {
    GradientsState *state = feature_state(workspace, &gradients_feature);
    GradientsResult *result = request->result;
    free_result(&state->latest);
    subject_set(&state->subject, request, failure);
    state->latest = *result;
    *result = (GradientsResult){0};
}

static void refresh(Workspace *workspace) {
    const GradientsState *state = feature_state(workspace, &gradients_feature);
    bool needed = string_equal(workspace->view, gradients_view.name) && workspace->session &&
                  workspace->session->data && subject_is_stale(&state->subject, workspace);
    if (view_work_may_start(workspace, "gradients", needed ? NEED_NOW : NEED_NONE))
        view_work_start(workspace, "gradients", "", take_gradients);
}

static bool keep_gradients(Workspace *workspace, const Request *request, Report *report, UNUSED Error *error) {
    if (request->out)
        return show_as_page(workspace, "gradients", request, report);
    take_gradients(workspace, request, NULL);
    workspace_set_rnn(workspace, request->rnn);
    workspace_set_view(workspace, gradients_view.name);
    return true;
}

static const Command commands[] = {
    {"gradients", "", "measure how far back the answer can feel",
     NEEDS_MODEL | NEEDS_DATA | CARRIES_STATE | FOLLOWS_SET, .run = run_gradients, .options = gradients_options,
     .outputs = ".csv", sizeof(GradientsResult), free_result, .show = keep_gradients},
    {0},
};

const Feature gradients_feature = {.commands = {commands},
                                   .views = {&gradients_view},
                                   .state_size = sizeof(GradientsState),
                                   .free_state = free_state,
                                   .refresh = refresh};
