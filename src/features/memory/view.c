// What does the model remember, and when does it decide?
#include "ui/view.h"
#include "app/job.h"
#include "features/memory/chart.h"
#include "features/memory/memory.h"
#include "rnnscope/base/memory.h"

typedef struct {
    Session *session; // that it was measured on
    MemoryProfile profile;
    size_t first_rank;
} MemoryState;

// NULL unless it is of this model and this layer.
static const MemoryProfile *current_profile(Explorer *explorer) {
    const MemoryState *state = view_state(explorer, &memory_view);
    const Workspace *workspace = &explorer->workspace;
    return state->session == workspace->session && state->profile.rnn == workspace->state.cursor.rnn ? &state->profile
                                                                                                     : NULL;
}

static void draw_findings(Grid *grid, Rect area, const Model *model, const MemoryProfile *profile) {
    Rect inside = draw_panel(grid, area, phrase("over %s", counted(profile->inputs, "input").text).text);
    Strings sentences = memory_findings(model, profile);
    draw_sentences(grid, &inside, &sentences);
    strings_free(&sentences);
    if (inside.height >= 4)
        grid_paragraph(grid, inside, ink(grid, INK_DIM),
                       "Enter shows what this unit keeps of the input under the cursor.");
}

static void draw_cursor_panel(Grid *grid, Rect area, const MemoryProfile *profile, Place cursor) {
    Rect inside = draw_panel(grid, area, phrase("at step %zu", cursor.step).text);
    Strings sentences = memory_at_cursor(profile, cursor);
    draw_sentences(grid, &inside, &sentences);
    strings_free(&sentences);
}

static void draw_memory(Explorer *explorer, Grid *grid, Rect area) {
    const MemoryProfile *profile = current_profile(explorer);
    if (!profile) {
        static const KeyHint hints[] = {{"w", "measure this layer, on a spread of the data"}, {0}};
        bool busy = explorer->workspace.job != NULL;
        draw_key_hints(grid, area, "memory",
                       busy ? "Wiping the state at each step, to see which answers change…"
                            : "When does the model make up its mind, and how far back does each unit remember? To find "
                              "out, its state is wiped at each step in turn, and the answers that change are counted.",
                       hints + busy);
        return;
    }
    const Model *model = explorer->workspace.session->model;
    Rect side = cut_right(&area, area.width < 80 ? 0 : CLAMP(area.width / 4, 27, 44));
    if (side.height >= 32)
        draw_cursor_panel(grid, cut_bottom(&side, side.height * 2 / 5), profile, explorer->workspace.state.cursor);
    draw_findings(grid, side, model, profile);
    MemoryState *state = view_state(explorer, &memory_view);
    draw_memory_chart(grid, area, model->rnns[profile->rnn].name, profile, explorer->workspace.state.cursor,
                      &state->first_rank);
}

static void memory_view_csv(Explorer *explorer, Text *csv) {
    const MemoryProfile *profile = current_profile(explorer);
    memory_csv(profile ? profile : &(MemoryProfile){0}, csv);
}

typedef struct {
    Request request;
    Arguments options;
    Settings settings;
    MemoryProfile profile;
} MemoryJob;

static bool measure(void *data, Workers workers, Error *error) {
    MemoryJob *job = data;
    job->request.workers = workers;
    return measure_memory(&job->request, &job->profile, error);
}

static void free_memory(void *data) {
    MemoryState *state = data;
    session_release(state->session);
    memory_profile_free(&state->profile);
}

static bool keep(void *data, Workspace *workspace, Error *error) {
    (void)error;
    MemoryJob *job = data;
    MemoryState *state = view_state(explorer_of(workspace), &memory_view);
    free_memory(state);
    *state = (MemoryState){session_retain(job->request.session), job->profile};
    job->profile = (MemoryProfile){0};
    if (string_equal(workspace->view, memory_view.name) && current_profile(explorer_of(workspace)))
        workspace->state.cursor.unit = state->profile.order[0];
    return true;
}

static void memory_job_free(void *data) {
    MemoryJob *job = data;
    arguments_free(&job->options);
    settings_free(&job->settings);
    memory_profile_free(&job->profile);
    free(job);
}

static bool act_memory(Workspace *workspace, const Call *call, Error *error) {
    static const JobKind kind = {measure, keep, memory_job_free};
    const Command *command = command_find("memory");
    Arguments options = {0};
    if (!workspace->session->data)
        return FAIL(error, "memory needs data; open the model with some, or see one input with: set tint memory");
    if (!parse_prompt_options(command, call, &options, error))
        return false;
    if (argument(&options, "out")) {
        arguments_free(&options);
        return job_start_command(workspace, command, call, error);
    }
    MemoryJob *job = NEW(MemoryJob, 1);
    *job = (MemoryJob){
        {workspace->session, .options = &job->options, .settings = &job->settings, .rnn = workspace->state.cursor.rnn},
        options,
        settings_copy(&workspace->state.settings)};
    if (!job_start(workspace, "memory", &kind, job, error))
        return false;
    workspace_set_view(workspace, memory_view.name);
    return true;
}

static bool act_younger(Workspace *workspace, const Call *call, Error *error) {
    const MemoryProfile *profile = current_profile(explorer_of(workspace));
    size_t rank;
    if (!profile)
        return FAIL(error, "this layer's memory has not been measured; run memory");
    if (!parse_move(call->text, age_rank(profile, workspace->state.cursor.unit), profile->units, &rank))
        return fail_operands(error, "younger");
    workspace->state.cursor.unit = profile->order[rank];
    return true;
}

static const Command memory_commands[] = {
    {"memory", "", "measure what the model remembers, and when it decides", NEEDS_MODEL | NEEDS_DATA, act_memory,
     .run = run_memory, .options = memory_options, .outputs = ".csv"},
    {"younger", "+N|-N", "move through the units by the age of their memory", NEEDS_MODEL, act_younger},
    {0},
};

static const Binding memory_keys[] = {
    {"Right l WheelDown", "step", "step", "←→"},
    {"Down j", "younger +1", "unit", "↑↓"},
    {"Up k", "younger -1"},
    {"PageDown S-Down J", "younger +10"},
    {"PageUp S-Up K", "younger -10"},
    {"Enter", "set tint memory; view step; goto end", "on this input", "enter"},
    {"Tab", "layer", "layer", "tab"},
    {"w", "memory", "measure"},
    {0},
};

const View memory_view = {
    "memory",
    "Memory",
    8,
    "What the model remembers and when it decides, over a spread of the data. Decided is the share of inputs whose "
    "answer holds from that step on. Lost is the share of answers that change when every layer's state is wiped just "
    "before that step. A unit's last memory is a sum of what each step wrote, times the forget gates since: its row "
    "shows those terms, and its age is their mean distance from the end, in steps.",
    draw_memory,
    memory_keys,
    memory_commands,
    memory_view_csv,
    .own_hints = true,
    .state_size = sizeof(MemoryState),
    .free_state = free_memory,
};
