// What does the model remember, and when does it decide?
#include "features/memory/memory.h"
#include "rnnscope/base/memory.h"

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
    const MemoryProfile *profile = current_profile(&explorer->workspace);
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
    MemoryState *state = feature_state(&explorer->workspace, &memory_feature);
    draw_memory_chart(grid, area, model->rnns[profile->rnn].name, profile, explorer->workspace.state.cursor,
                      &state->first_rank);
}

static void memory_view_csv(Explorer *explorer, Text *csv) {
    const MemoryProfile *profile = current_profile(&explorer->workspace);
    memory_csv(profile ? profile : &(MemoryProfile){0}, csv);
}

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

    memory_view_csv,
    .own_hints = true,

};
