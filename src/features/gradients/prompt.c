#include "app/job.h"
#include "features/gradients/gradients.h"

static void free_result(void *data) {
    GradientsResult *result = data;
    gradients_free(&result->gradients);
    findings_free(&result->findings);
}

static void free_state(Workspace *workspace) {
    free_result(feature_state(workspace, &gradients_feature));
}

static bool keep_gradients(Workspace *workspace, const Request *request, Report *report, UNUSED Error *error) {
    if (request->out)
        return show_as_page(workspace, "gradients", request, report);
    GradientsResult *result = request->result, *state = feature_state(workspace, &gradients_feature);
    free_result(state);
    *state = *result;
    *result = (GradientsResult){0};
    workspace_set_rnn(workspace, state->gradients.rnn);
    workspace_set_view(workspace, gradients_view.name);
    return true;
}

static const Command commands[] = {
    {"gradients", "", "measure how far back the answer can feel", NEEDS_MODEL | NEEDS_DATA | CARRIES_STATE,
     .run = run_gradients, .options = gradients_options, .outputs = ".csv", sizeof(GradientsResult), free_result,
     .show = keep_gradients},
    {0},
};

const Feature gradients_feature = {.commands = {commands},
                                   .views = {&gradients_view},
                                   .state_size = sizeof(GradientsResult),
                                   .free_state = free_state};
