#include "features/compare/state.h"
#include "features/explain/explain.h"
#include "rnnscope/base/memory.h"
#include "ui/explorer.h"

void adopt_explanation(Workspace *workspace, const ExplainRun *run, const Report *report) {
    ExplainState *state = feature_state(workspace, &explain_feature);
    strings_free(&state->lines);
    strings_add_all(&state->lines, &report->lines);
    state->input_serial = workspace->input_serial;
    InputValues *effects = &explorer_of(workspace)->effects;
    free(effects->values);
    *effects = (InputValues){duplicate(run->steps, run->input.source->steps, sizeof(float)), workspace->input_serial};
    adopt_partner(workspace, &run->explanation);
    settings_set(&workspace->state.settings, "tint", "effect", &(Error){0});
}
