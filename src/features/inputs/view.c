// Which input should I look at?
#include "features/inputs/state.h"
#include "rnnscope/base/memory.h"

#include <string.h>

enum { WIDE = 110, LOW_PANEL = 8, LEAST_TABLE = 34 };

static size_t first_sentence(const char *text) {
    const char *stop = strstr(text, ". ");
    return stop ? (size_t)(stop + 1 - text) : strlen(text);
}

static void draw_score(const Workspace *workspace, Grid *grid, Rect *area) {
    const InputsState *state = inputs_of(workspace);
    const Totals *totals = working_filter(workspace) ? &state->set : &state->all;
    char *sentence = totals_sentence(totals, state->table, working_filter(workspace) != NULL);
    Text text = {0};
    if (state->failure)
        text_add(&text, "The model could not be run: %s", state->failure);
    else if (!totals->counted)
        text_add(&text, "The model is reading the inputs…");
    else if (totals->counted < working_count(workspace))
        text_add(&text, "So far, %c%.*s", *sentence | ' ', (int)first_sentence(sentence) - 1, sentence + 1);
    else
        text_add(&text, "%s", sentence);
    draw_lead_sentence(grid, area, 2, text.bytes);
    text_free(&text);
    free(sentence);
}

static void draw_means(const InputsState *state, Grid *grid, Rect area) {
    Strings rows = contrast_rows(&state->contrast, state->table), cells[3];
    for (size_t row = 0; row < 3; row++)
        cells[row] = strings_split(rows.items[row], '\t');
    for (size_t column = 0; column < cells[1].count; column++) {
        int width = 0;
        for (size_t row = 0; row < 3; row++)
            width = MAX(width, (int)string_width(cells[row].items[column]) + (column ? 2 : 0));
        Rect strip = cut_left(&area, width);
        for (size_t row = 0; row < 3 && strip.width == width; row++) {
            Pen pen = pen_at(grid, strip, (int)row);
            pen_write_right(&pen,
                            ink(grid, row == 1 ? INK_WARNING
                                      : row    ? INK_TEXT
                                               : INK_DIM),
                            "%s", cells[row].items[column]);
        }
    }
    for (size_t row = 0; row < 3; row++)
        strings_free(&cells[row]);
    strings_free(&rows);
}

static int finding_rows(const Finding *finding, int width) {
    Strings lines = wrap_text(finding->text, MAX(width - 2, 1));
    int rows = (int)lines.count;
    strings_free(&lines);
    return rows;
}

static int contrast_height(const Workspace *workspace, int width, bool with_means) {
    const Findings *findings = &inputs_of(workspace)->contrast.findings;
    int rows = 0;
    for (size_t k = 0; contrast_is_current(workspace) && k < findings->count; k++)
        rows += finding_rows(&findings->items[k], width - 4);
    return 2 + MAX(rows, 1) + 4 * with_means;
}

static void draw_contrast(const Workspace *workspace, Grid *grid, Rect area, bool with_means) {
    const InputsState *state = inputs_of(workspace);
    const char *against = workspace->state.working_set->against;
    Rect inside = draw_panel(grid, area, against ? "against" : "against the rest");
    Pen top = panel_top(grid, area, "against"), foot = panel_bottom(grid, area);
    if (against)
        pen_write(&top, with(ink(grid, INK_TEXT), BOLD), "%s ", against);
    if (!contrast_is_current(workspace) || state->contrasted.failure) {
        grid_paragraph(grid, inside, ink(grid, INK_DIM),
                       contrast_is_current(workspace) ? state->contrasted.failure
                                                      : "Looking for what sets them apart…");
        return;
    }
    if (with_means)
        draw_means(state, grid, cut_top(&inside, 4));
    const Findings *findings = &state->contrast.findings;
    size_t k = 0;
    for (; k < findings->count && finding_rows(&findings->items[k], inside.width) <= inside.height; k++) {
        Rect block = cut_top(&inside, finding_rows(&findings->items[k], inside.width));
        grid_paragraph(grid, cut_left(&block, 2), ink(grid, INK_WARNING), findings->items[k].control ? "•" : "–");
        grid_paragraph(grid, block, ink(grid, INK_TEXT), findings->items[k].text);
    }
    if (k < findings->count)
        pen_write_right(&foot, ink(grid, INK_DIM), " %zu more in :inputs ", findings->count - k);
}

// Pictures from the cursor's on, as many as fit.
static void draw_gallery(const Workspace *workspace, Grid *grid, Rect area) {
    enum { LOWEST = 6, TALLEST = 7 };
    const InputTable *table = inputs_of(workspace)->table;
    Rect inside = draw_panel(grid, area, "this input and the next");
    Pen top = panel_top(grid, area, "this input and the next");
    pen_write_right(&top, ink(grid, INK_DIM), " input → says ");
    int down = MAX(inside.height / (LOWEST + 1), 1), height = MIN(inside.height / down, TALLEST + 1);
    bool captioned = height > LOWEST;
    int width = 2 * (height - captioned), across = width > 0 ? (inside.width + 1) / (width + 1) : 0;
    size_t cursor = working_cursor(workspace), first = cursor == NOT_FOUND ? 0 : cursor;
    cut_left(&inside, (inside.width + 1 - across * (width + 1)) / 2);
    for (int k = 0; k < across * down && first + (size_t)k < working_count(workspace); k++) {
        size_t position = working_position(workspace, first + (size_t)k);
        Rect cell = {inside.x + k % across * (width + 1), inside.y + k / across * height, width, height - captioned};
        bool wrong = input_value(table, COLUMN_WRONG, position) > 0;
        Phrase name = phrase(" %zu ", dataset_index(table->data, position)),
               answer =
                   phrase("%s %.40s ", wrong ? "✗" : "→",
                          column_text(table, COLUMN_PREDICTION, input_value(table, COLUMN_PREDICTION, position)).text);
        int spare = MAX(cell.width - (int)(string_width(name.text) + string_width(answer.text)), 0);
        Pen pen = {grid, cell.x + spare / 2, cell.y + cell.height, cell.x + cell.width};
        draw_thumbnail(grid, cell, table->data, position);
        pen_write(&pen, ink(grid, k ? INK_DIM : INK_ACCENT), "%s", name.text);
        pen_write(&pen, ink(grid, wrong ? INK_BAD : INK_TEXT), "%s", answer.text);
        grid_target(grid, cell, (Target){"row", (long)first + k + 1, -1});
    }
}

static void draw_input(Explorer *explorer, Grid *grid, Rect area) {
    enum { LEAST_ROWS = 4, ROWS_FOR_PICTURE = 12, READOUT_WIDTH = 36 };
    DrawContext context = draw_context(explorer, grid);
    context.all_read = context.no_unit = true;
    bool pictures = explorer->workspace.session->data->kind == DATA_IMAGE;
    if (area.height < LEAST_ROWS)
        return;
    if (pictures && (area.height < ROWS_FOR_PICTURE || area.width > 46)) {
        draw_gallery(&explorer->workspace, grid, area);
        return;
    }
    // A text seldom fills the panel, so its answer goes beside or under it, as it stands at the end.
    int spare = rows_left_by_text(&context, area);
    if (spare)
        context.cursor.step = MAX(trace_rnn_real(context.trace, context.cursor.rnn).end, 1) - 1;
    if (spare && area.width >= 2 * READOUT_WIDTH && area.height >= LOW_PANEL)
        draw_readout_panel(&context, cut_right(&area, MAX(READOUT_WIDTH, area.width * 2 / 5)));
    else if (spare >= LEAST_ROWS)
        draw_readout_panel(&context, cut_bottom(&area, spare));
    draw_input_panel(&context, area);
}

static void draw_summary(const Workspace *workspace, Grid *grid, Rect area) {
    (has_confusion(inputs_of(workspace)->table) ? draw_matrix : draw_plot)(workspace, grid, area);
}

// The table on the left, and beside it a tall matrix over the input. A filter's findings take the matrix's place where
// there is no room for both.
static void draw_side_by_side(Explorer *explorer, Grid *grid, Rect area) {
    const Workspace *workspace = &explorer->workspace;
    const InputsState *state = inputs_of(workspace);
    bool filtered = working_filter(workspace) != NULL, roomy = area.height >= 30 && area.width >= WIDE;
    bool summed = !filtered || roomy || state->in_matrix, pictures = state->table->data->kind == DATA_IMAGE;
    Rect wish = has_confusion(state->table) ? matrix_wish(state) : (Rect){0, 0, 0, area.height / 2};
    if (!summed)
        draw_contrast(workspace, grid, cut_bottom(&area, MIN(contrast_height(workspace, area.width, false), 6)), false);
    int least = area.width < WIDE ? 36 : pictures ? area.width - 60 : area.width * 7 / 20;
    int most = area.width < WIDE ? area.width - LEAST_TABLE : MAX(area.width / 2, least);
    Rect side = cut_right(&area, MIN(MAX(summed ? wish.width : 0, least), most));
    if (filtered && roomy)
        draw_contrast(workspace, grid,
                      cut_bottom(&area, MIN(contrast_height(workspace, area.width, true), area.height * 2 / 5)), true);
    if (summed)
        draw_summary(workspace, grid, cut_top(&side, side.height - wish.height < 4 ? side.height : wish.height));
    draw_input(explorer, grid, side);
    draw_table(workspace, grid, area);
}

// The table keeps the whole width, for its text. Under it go as many of the three panels as can be read.
static void draw_stacked(Explorer *explorer, Grid *grid, Rect area) {
    const Workspace *workspace = &explorer->workspace;
    const InputsState *state = inputs_of(workspace);
    bool matrix = has_confusion(state->table), wide = area.width >= WIDE, series = state->table->data->series != NULL;
    bool compares = working_filter(workspace) && (wide || !state->in_matrix);
    Rect low =
        cut_bottom(&area, MAX(matrix ? MAX(matrix_wish(state).height, LOW_PANEL - 1) : LOW_PANEL, area.height / 3));
    draw_table(workspace, grid, area);
    if (compares) {
        Rect right = cut_right(&low, low.width * (wide ? 9 : 10) / 20);
        draw_contrast(workspace, grid, right, contrast_height(workspace, right.width, true) <= right.height && wide);
    }
    if (series && !matrix && (compares || !wide)) {
        draw_summary(workspace, grid, low);
        return;
    }
    if (wide || !compares)
        draw_summary(workspace, grid,
                     cut_left(&low, matrix ? matrix_wish(state).width : low.width * (series ? 3 : 2) / 5));
    draw_input(explorer, grid, low);
}

static void draw_inputs(Explorer *explorer, Grid *grid, Rect area) {
    const InputsState *state = inputs_of(&explorer->workspace);
    if (!state->table) {
        draw_key_hints(grid, area, "inputs", "No data was given, so there are no inputs to list. Press:",
                       (const KeyHint[]){{"o", "open MODEL DATA"}, {0}});
        return;
    }
    draw_score(&explorer->workspace, grid, &area);
    bool tall_matrix = has_confusion(state->table) && matrix_wish(state).height > LOW_PANEL;
    if (tall_matrix || state->table->data->kind == DATA_IMAGE)
        draw_side_by_side(explorer, grid, area);
    else
        draw_stacked(explorer, grid, area);
}

static void view_csv(Explorer *explorer, Text *csv) {
    const Workspace *workspace = &explorer->workspace;
    const WorkingSet *set = workspace->state.working_set;
    if (inputs_of(workspace)->table)
        inputs_csv(inputs_of(workspace)->table, working_session(workspace)->data, set ? set->order : NULL, csv);
}

// clang-format off
#define TABLE_KEYS(...)                         \
    {"s", "sort", "sort"},                      \
    __VA_ARGS__                                 \
    {"Enter", "row open", "step", "enter"},     \
    {"&", "prompt filter", "filter"},           \
    {"X", "explain --method gradients", "why"}, \
    {"Right l", "column +1", "column", "←→"},   \
    {"Left h", "column -1"},                    \
    {"Down j WheelDown", "row +1"},             \
    {"Up k WheelUp", "row -1"},                 \
    {"PageDown S-Down J", "row +10"},           \
    {"PageUp S-Up K", "row -10"},               \
    {"Home", "row 1"},                          \
    {"End", "row end"},                         \
    {0}

static const Binding table_keys[] = {TABLE_KEYS({"x", "mistakes", "mistakes"}, {"y", "matrix", "matrix"},)};
static const Binding plain_keys[] = {TABLE_KEYS({"x", "mistakes", "worst"},)};
static const Binding unlabelled_keys[] = {TABLE_KEYS()};
static const Binding filtered_keys[] = {TABLE_KEYS({"C", "filter off", "all"}, {"x", "mistakes"}, {"y", "matrix"},)};
// clang-format on

static const Binding matrix_keys[] = {
    {"Enter", "matrix filter", "keep these", "enter"},
    {"Right l", "matrix +0 +1", "cell", "←→↑↓"},
    {"Left h", "matrix +0 -1"},
    {"Down j", "matrix +1 +0"},
    {"Up k", "matrix -1 +0"},
    {"y Escape", "matrix", "table"},
    {"x", "mistakes"},
    {"C", "filter off"},
    {0},
};

static const Binding *keys_now(const Explorer *explorer) {
    const InputsState *state = inputs_of(&explorer->workspace);
    return !state->table                          ? table_keys
           : state->in_matrix                     ? matrix_keys
           : working_filter(&explorer->workspace) ? filtered_keys
           : has_confusion(state->table)          ? table_keys
           : state->table->labelled               ? plain_keys
                                                  : unlabelled_keys;
}

const View inputs_view = {
    "inputs",
    "Inputs",
    10,
    "Every input with the model's answer, to sort and filter. Sure (confidence) is the probability of the class that "
    "it says (its prediction); loss is −ln of the label's probability; error is the size of a miss; decided is the "
    "step from which the read-out stays on the answer. A filter is an expression, such as prediction != label and "
    "loss > 2, or words to look for. What it keeps is the working set: [ and ], Memory, Rank, Coverage and commands "
    "follow it, and it is held against the rest, or against other inputs with the command against. The matrix is of "
    "all inputs, and dims the cells that hold none of the set.",
    draw_inputs,
    filtered_keys,
    view_csv,
    .own_hints = true,
    .keys_now = keys_now,
};
