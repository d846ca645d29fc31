// What does the model remember, and when does it decide?
#include "app/working_set.h"
#include "features/memory/memory.h"
#include "rnnscope/base/memory.h"

// Frees the sentence. A filter of mistakes makes any model look as if it knew nothing.
static void draw_headline(const Workspace *workspace, Grid *grid, Rect *area, char *sentence) {
    char *lead = string_format("%s%s", sentence, working_filter(workspace) ? " That is in the filter." : "");
    draw_lead_sentence(grid, area, 2, lead);
    free(lead);
    free(sentence);
}

static void draw_findings(Grid *grid, Rect area, const Findings *findings, size_t inputs, const char *hint) {
    Rect inside;
    size_t more =
        draw_findings_panel(grid, area, phrase("over %s", counted(inputs, "input").text).text, findings, &inside);
    if (!more && inside.height >= 4)
        grid_paragraph(grid, inside, ink(grid, INK_DIM), hint);
}

const Findings *memory_findings_shown(const Workspace *workspace) {
    const MemoryState *state = feature_state(workspace, &memory_feature);
    return !string_equal(workspace->view, memory_view.name) ? NULL
           : leading_probe(workspace)                       ? &probe_state(workspace)->latest.findings
           : current_profile(workspace)                     ? &state->latest.findings
                                                            : NULL;
}

static Rect cut_side(Rect *area) {
    return cut_right(area, area->width < 80 ? 0 : CLAMP(area->width / 4, 29, 44));
}

static void draw_probe(Workspace *workspace, Grid *grid, Rect area) {
    ProbeState *state = probe_state(workspace);
    const Probe *probe = &state->latest.probe;
    char *headline = probe_headline(probe);
    draw_headline(workspace, grid, &area, headline);
    draw_findings(grid, cut_side(&area), &state->latest.findings, probe->scored,
                  "Enter opens the Map, with the units in this order.");
    draw_tracking_units(grid, cut_bottom(&area, MIN((int)MIN(probe->units, 100) + 2, area.height * 2 / 5)), probe,
                        workspace->state.cursor.unit, &state->first_rank);
    Rect ruler = inset(cut_bottom(&area, 1), 2, 0);
    draw_probe_curves(grid, area, probe, workspace->state.cursor.step);
    Pen label = pen_at(grid, cut_left(&ruler, CHART_GUTTER), 0);
    pen_write(&label, ink(grid, INK_DIM), "step");
    ruler.width -= CHART_MARGIN;
    draw_ruler(grid, ruler, (Axis){0, probe->steps, ruler.width}, workspace->state.cursor.step, (Range){0});
}

static void draw_cursor_panel(Grid *grid, Rect area, const MemoryProfile *profile, Place cursor) {
    Rect inside = draw_panel(grid, area, phrase("at step %zu", cursor.step).text);
    Strings sentences = memory_at_cursor(profile, cursor);
    draw_sentences(grid, &inside, &sentences);
    strings_free(&sentences);
}

static void draw_memory(Explorer *explorer, Grid *grid, Rect area) {
    const MemoryProfile *profile = current_profile(&explorer->workspace);
    if (leading_probe(&explorer->workspace)) {
        draw_probe(&explorer->workspace, grid, area);
        return;
    }
    const Workspace *workspace = &explorer->workspace;
    MemoryState *state = feature_state(workspace, &memory_feature);
    if (!profile) {
        draw_awaited(grid, area, "memory",
                     "When does the model make up its mind, and how far back does each unit remember? To find out, "
                     "its state is wiped at each step in turn, and the answers that change are counted.",
                     (const KeyHint[]){{0}}, view_work_progress(workspace, "memory"),
                     !workspace->session->data                      ? "There are no inputs to measure; o opens some."
                     : subject_is_stale(&state->subject, workspace) ? NULL
                                                                    : state->subject.failure);
        return;
    }
    char *summary = memory_summary(workspace->session, profile);
    draw_headline(workspace, grid, &area, summary);
    const Model *model = explorer->workspace.session->model;
    Rect side = cut_side(&area);
    if (side.height >= 36)
        draw_cursor_panel(grid, cut_bottom(&side, side.height / 3), profile, explorer->workspace.state.cursor);
    draw_findings(grid, side, &state->latest.findings, profile->inputs,
                  "Enter shows what this unit keeps of the input under the cursor.");
    draw_memory_chart(grid, area, model->rnns[profile->rnn].name, &state->latest, explorer->workspace.state.cursor,
                      &state->first_rank);
}

static void memory_view_csv(Explorer *explorer, Text *csv) {
    const MemoryProfile *profile = current_profile(&explorer->workspace);
    if (leading_probe(&explorer->workspace))
        probe_csv(leading_probe(&explorer->workspace), csv);
    else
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
    {"y", "findings"},
    {"w", "memory", "measure"},
    {"p", "probe", "probe"},
    {"d", "gradients", "gradients"},
    {0},
};

static const Binding probe_keys[] = {
    {"Right l WheelDown", "step", "step", "←→"},
    {"Down j", "younger +1", "unit", "↑↓"},
    {"Up k", "younger -1"},
    {"Enter", "set map.sort concept; view map", "map", "enter"},
    {"Tab", "layer", "layer", "tab"},
    {"y", "findings"},
    {"w", "memory", "memory"},
    {"p", "probe", "probe"},
    {"d", "gradients", "gradients"},
    {0},
};

static const Binding *keys_now(const Explorer *explorer) {
    return leading_probe(&explorer->workspace) ? probe_keys : memory_keys;
}

const View memory_view = {
    "memory",
    "Memory",
    8,
    "What the model remembers and when it decides, over a spread of the data. The probe is a linear map fitted to h at "
    "each step, and shows what the state knows; the read-out is what the model would say there. Decided is the share "
    "of inputs whose "
    "read-out holds from that step on. Lost is the share of answers that change when every layer's state is wiped just "
    "before that step. A unit's last memory is a sum of what each step wrote, times the forget gates since: its row "
    "shows those terms, and its age is their mean distance from the end, in steps.",
    draw_memory,
    memory_keys,
    memory_view_csv,
    .own_hints = true,
    .keys_now = keys_now,
};
