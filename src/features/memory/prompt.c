#include "app/job.h"
#include "features/memory/memory.h"

static void free_profile(void *profile) {
    memory_profile_free(profile);
}

static void free_state(Workspace *workspace) {
    memory_profile_free(&((MemoryState *)feature_state(workspace, &memory_feature))->profile);
}

static bool open_view(Workspace *workspace, Arguments *options, UNUSED void *result, UNUSED Error *error) {
    if (!argument(options, "out"))
        workspace_set_view(workspace, memory_view.name);
    return true;
}

static bool keep_profile(Workspace *workspace, const Request *request, Report *report, UNUSED Error *error) {
    if (request->out)
        return show_as_page(workspace, "memory", request, report);
    MemoryProfile *profile = request->result;
    MemoryState *state = feature_state(workspace, &memory_feature);
    free_state(workspace);
    *state = (MemoryState){*profile};
    *profile = (MemoryProfile){0};
    if (string_equal(workspace->view, memory_view.name) && current_profile(workspace))
        workspace->state.cursor.unit = state->profile.order[0];
    return true;
}

static bool act_younger(Workspace *workspace, const Call *call, Error *error) {
    const MemoryProfile *profile = current_profile(workspace);
    size_t rank;
    if (!profile)
        return FAIL(error, "this layer's memory has not been measured; run memory");
    if (!parse_move(call->text, age_rank(profile, workspace->state.cursor.unit), profile->units, &rank))
        return fail_operands(error, "younger");
    workspace->state.cursor.unit = profile->order[rank];
    return true;
}

static const Command commands[] = {
    {"memory", "", "measure what the model remembers, and when it decides", NEEDS_MODEL | NEEDS_DATA, .run = run_memory,
     .options = memory_options, .outputs = ".csv", sizeof(MemoryProfile), free_profile, .prepare = open_view,
     .show = keep_profile},
    {"younger", "+N|-N", "move through the units by the age of their memory", NEEDS_MODEL, act_younger},
    {0},
};

static const Binding keys[] = {{"8", "view memory"}, {"w", "memory"}, {0}};

const Feature memory_feature = {.commands = {commands},
                                .views = {&memory_view},
                                .keys = keys,
                                .state_size = sizeof(MemoryState),
                                .free_state = free_state};
