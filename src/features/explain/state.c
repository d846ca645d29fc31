#include "features/explain/explain.h"
#include "rnnscope/base/memory.h"
#include "ui/explorer.h"

void adopt_explanation(Workspace *workspace, const ExplainRun *run, const Report *report) {
    const Explanation *explanation = &run->explanation;

    ExplainState *state = feature_state(workspace, &explain_feature);
    strings_free(&state->lines);
    strings_add_all(&state->lines, &report->lines);
    state->input_serial = workspace->input_serial;
    InputValues *effects = &explorer_of(workspace)->effects;
    free(effects->values);
    *effects = (InputValues){duplicate(run->steps, run->input.source->steps, sizeof(float)), workspace->input_serial};
    if (explanation->partner.x) {
        size_t origin = explanation->partner_edits ? run->input.position : NOT_FOUND;
        Dataset *partner = dataset_of_samples(explanation->partner_edits ? "made neutral" : "from the reference",
                                              run->input.source, &explanation->partner, &origin, NULL, 1);
        workspace_set_original(workspace, (SampleRef){partner, 0});
        dataset_release(partner);
    }
    settings_set(&workspace->state.settings, "tint", "effect", &(Error){0});
}
