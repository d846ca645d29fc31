#include "features/memory/memory.h"

static void free_result(void *data) {
    MemoryResult *result = data;
    memory_profile_free(&result->profile);
    probe_free(&result->probe);
    findings_free(&result->findings);
}

static void free_state(Workspace *workspace) {
    MemoryState *state = feature_state(workspace, &memory_feature);
    free_result(&state->latest);
    subject_free(&state->subject);
}

static bool open_view(Workspace *workspace, Arguments *options, UNUSED void *result, UNUSED Error *error) {
    if (!argument(options, "out"))
        workspace_set_view(workspace, memory_view.name);
    return true;
}

static void take_profile(Workspace *workspace, const Request *request, const Error *failure) {
    MemoryResult *result = request->result;
    MemoryState *state = feature_state(workspace, &memory_feature);
    free_state(workspace);
    *state = (MemoryState){0};
    subject_set(&state->subject, request, failure);
    if (failure)
        return;
    state->latest = *result;
    *result = (MemoryResult){0};
    // The findings name the unit with the oldest memory.
    if (string_equal(workspace->view, memory_view.name) && current_profile(workspace))
        workspace->state.cursor.unit = state->latest.profile.order[0];
}

static void refresh(Workspace *workspace) {
    const MemoryState *state = feature_state(workspace, &memory_feature);
    bool needed = string_equal(workspace->view, memory_view.name) && workspace->session && workspace->session->data &&
                  !leading_probe(workspace) && subject_is_stale(&state->subject, workspace);
    if (view_work_may_start(workspace, "memory", needed ? NEED_NOW : NEED_NONE))
        view_work_start(workspace, "memory", "", take_profile);
}

static bool keep_profile(Workspace *workspace, const Request *request, Report *report, UNUSED Error *error) {
    if (request->out)
        return show_as_page(workspace, "memory", request, report);
    take_profile(workspace, request, NULL);
    probe_state(workspace)->leads = false;
    return true;
}

static bool act_younger(Workspace *workspace, const Call *call, Error *error) {
    const MemoryProfile *profile = current_profile(workspace);
    const Probe *probe = leading_probe(workspace);
    const size_t *order = probe ? probe->order : profile ? profile->order : NULL;
    size_t *unit = &workspace->state.cursor.unit, units = workspace_layer(workspace)->units, rank;
    if (!order)
        return FAIL(error, "this layer's memory has not been measured; run memory");
    if (!parse_move(call->text, rank_in(order, units, *unit), units, &rank))
        return fail_operands(error, "younger");
    *unit = order[rank];
    return true;
}

static const Command commands[] = {
    {"memory", "", "measure what the model remembers, and when it decides",
     NEEDS_MODEL | NEEDS_DATA | CARRIES_STATE | FOLLOWS_SET, .run = run_memory, .options = memory_options,
     .outputs = ".csv", sizeof(MemoryResult), free_result, .prepare = open_view, .show = keep_profile},
    {"younger", "+N|-N", "move through the units as Memory lists them: by age, or by a probe", NEEDS_MODEL,
     act_younger},
    {0},
};

static const Binding keys[] = {{"8", "view memory"}, {"w", "memory"}, {0}};

const Feature memory_feature = {.commands = {commands},
                                .views = {&memory_view},
                                .keys = keys,
                                .state_size = sizeof(MemoryState),
                                .free_state = free_state,
                                .refresh = refresh};
