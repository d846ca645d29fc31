// The menu of input operators, with what the chosen one would do.
#include "features/compare/compare.h"
#include "features/perturb/perturb.h"
#include "rnnscope/base/memory.h"

// What a preview depends on.
typedef struct {
    const InputOperator *row;
    double strength;
    size_t input_serial, draw;
    Range span;
} Choice;

typedef struct {
    Overlay overlay;
    const InputOperator *row;
    double strength;
    size_t first_shown;

    Choice made;        // which the rest is for
    Dataset *perturbed; // NULL, with `error`, when nothing came of it
    Session *session;   // held for the trace, which may still be here when another is opened
    Trace *trace;
    Tokens tokens;
    Phrase distance;
    Error error;
} Menu;

static void forget_perturbed(void *state) {
    Menu *menu = state;
    trace_free(menu->trace);
    dataset_release(menu->perturbed);
    tokens_free(&menu->tokens);
    session_release(menu->session);
    menu->session = NULL;
    menu->trace = NULL;
    menu->perturbed = NULL;
}

static void choose(Menu *menu, const InputOperator *row) {
    menu->row = row;
    menu->strength = row ? row->usual : 0;
}

static size_t index_of(const Dataset *data, const InputOperator *row) {
    for (size_t k = 0; operator_at(data, k); k++)
        if (operator_at(data, k) == row)
            return k;
    return NOT_FOUND;
}

// Its operator suits the input, or is NULL if none does.
static Menu *menu_of(Workspace *workspace) {
    Menu *menu = view_state(explorer_of(workspace), &preview_view);
    if (index_of(workspace->state.source, menu->row) == NOT_FOUND)
        choose(menu, operator_at(workspace->state.source, 0));
    return menu;
}

static void follow_choice(Menu *menu, Workspace *workspace) {
    Choice now = {menu->row, menu->strength, workspace->input_serial, next_draw(workspace), workspace_span(workspace)},
           was = menu->made;
    if (now.row == was.row && now.strength == was.strength && now.input_serial == was.input_serial &&
        now.draw == was.draw && now.span.begin == was.span.begin && now.span.end == was.span.end)
        return;
    menu->made = now;
    forget_perturbed(menu);
    const State *state = &workspace->state;
    Sample perturbed;
    if (!perturb_cursor_input(workspace, &(OperatorList){{menu->row}, {menu->strength}, 1}, &perturbed, &menu->error))
        return;
    Sample seed = sample_of(state->source, state->position);
    menu->distance = distance_text(state->source, &seed, &perturbed);
    menu->perturbed = dataset_of_samples("mutated", state->source, &perturbed, &state->position, NULL, 1);
    menu->session = session_retain(workspace->session);
    menu->trace = trace_of_input(workspace->session->engine, menu->perturbed, 0, &menu->error);
    menu->tokens = corpus_tokens(menu->perturbed, 0);
    sample_free(&seed);
    sample_free(&perturbed);
}

// The menu does not open on a blank: some operators can do nothing to some inputs.
static void choose_one_that_changes(Menu *menu, Workspace *workspace) {
    const Dataset *data = workspace->state.source;
    follow_choice(menu, workspace);
    for (size_t k = 0; !menu->perturbed && operator_at(data, k); k++) {
        choose(menu, operator_at(data, k));
        follow_choice(menu, workspace);
    }
}

// The next round number up or down, within the operator's limits.
static double next_strength(const InputOperator *row, double strength, bool up) {
    static const double rungs[] = {1, 1.5, 2, 3, 5, 7};
    double best = up ? row->most : row->least;
    for (int power = -3; power <= 2; power++) {
        for (size_t k = 0; k < COUNT_OF(rungs); k++) {
            double rung = rungs[k] * pow(10, power);
            // Exactly as `mutate` will read it.
            parse_number(phrase("%g", rung).text, &rung);
            if (up ? rung > strength && rung < best : rung < strength && rung > best)
                best = rung;
        }
    }
    return best;
}

static bool apply_choice(Workspace *workspace, Menu *menu, Error *error) {
    Phrase line = menu->row->least < menu->row->most ? phrase("mutate %s %.15g", menu->row->name, menu->strength)
                                                     : phrase("mutate %s", menu->row->name);
    if (!workspace_execute(workspace, line.text, error))
        return false;
    overlay_end(&menu->overlay, workspace, &preview_view);
    return true;
}

// A click gives the operator's place in the list.
static bool choose_named(Menu *menu, const Dataset *data, const Strings *words, Error *error) {
    size_t index;
    const InputOperator *row = parse_size(words->items[0], &index) ? operator_at(data, index) : NULL;
    OperatorList operators_given;
    if (words->count > 2)
        return fail_operands(error, "preview");
    if (!operator_list_parse(&operators_given, data, row ? row->name : words->items[0],
                             words->count > 1 ? words->items[1] : NULL, error))
        return false;
    if (operators_given.count > 1)
        return FAIL_USAGE(error, "preview shows one operator at a time");
    menu->row = operators_given.operators[0];
    menu->strength = operators_given.strengths[0];
    return true;
}

// `preview` is not UNDOABLE as a whole, or applying would take two undos: its own, and that of `mutate`.
static void redraw(Workspace *workspace) {
    State before = state_copy(&workspace->state);
    PerturbChoices choices = perturb_choices(workspace);
    choices.redraws++;
    set_perturb_choices(workspace, choices);
    workspace_record(workspace, before, "preview again");
    workspace_say(workspace, MESSAGE_INFO, "Drew it afresh; u brings the last back. The input stays until Enter.");
}

#define PREVIEW_ACTIONS "next|previous|stronger|weaker|again|apply|close"
enum { NEXT, PREVIOUS, STRONGER, WEAKER, AGAIN, APPLY, CLOSE };

static bool act_preview(Workspace *workspace, const Call *call, Error *error) {
    const Dataset *data = workspace->state.source;
    Menu *menu = menu_of(workspace);
    size_t action = choice_index(PREVIEW_ACTIONS, call->text), index = index_of(data, menu->row);
    if (action == CLOSE) {
        overlay_end(&menu->overlay, workspace, &preview_view);
        return true;
    }
    if (!menu->row)
        return FAIL(error, "no operator suits this input");
    if (action == APPLY)
        return apply_choice(workspace, menu, error);
    if (!cursor_domain(workspace, error))
        return false;
    const InputOperator *neighbour = operator_at(data, action == NEXT ? index + 1 : index - 1);
    if (action <= PREVIOUS && neighbour)
        choose(menu, neighbour);
    else if (action == STRONGER || action == WEAKER)
        menu->strength = next_strength(menu->row, menu->strength, action == STRONGER);
    else if (action == AGAIN)
        redraw(workspace);
    else if (action == NOT_FOUND && call->words.count && !choose_named(menu, data, &call->words, error))
        return false;
    if (!call->words.count)
        choose_one_that_changes(menu, workspace);
    overlay_begin(&menu->overlay, workspace, &preview_view);
    return true;
}

static void complete_preview(const Workspace *workspace, const Strings *typed, Strings *choices) {
    if (!typed->count)
        *choices = operator_names(workspace->state.source);
}

static void draw_operators(Grid *grid, Rect area, Menu *menu, const Dataset *data) {
    Strings names = operator_names(data);
    Range rows = scroll_to(&menu->first_shown, MIN((size_t)area.height, names.count), (Range){0, names.count},
                           index_of(data, menu->row));
    for (size_t k = rows.begin; k < rows.end; k++) {
        Pen pen = pen_at(grid, area, (int)(k - rows.begin));
        bool chosen = operator_at(data, k) == menu->row;
        pen_write(&pen, chosen ? with(ink(grid, INK_ACCENT), REVERSE | BOLD) : ink(grid, INK_TEXT), "%s%-*s",
                  chosen ? "▸" : " ", area.width - 2, names.items[k]);
        grid_target(grid, (Rect){area.x, pen.y, area.width, 1}, (Target){"preview", (long)k, -1});
    }
    strings_free(&names);
}

static void draw_details(Grid *grid, Rect area, const Menu *menu, const Strings *notes) {
    const InputOperator *row = menu->row;
    Pen about = pen_at(grid, area, 0), dial = pen_at(grid, area, 1);
    if (menu->trace)
        pen_write_right(&about, ink(grid, INK_ACCENT), " %s", menu->distance.text);
    pen_write(&about, with(ink(grid, INK_TITLE), BOLD), "%s ", row->name);
    pen_write(&about, ink(grid, INK_TEXT), "%s", row->help);
    if (notes->count)
        grid_paragraph(grid, (Rect){area.x, area.y + 2, area.width, area.height - 2}, ink(grid, INK_DIM),
                       notes->items[0]);
    if (row->least >= row->most)
        return;
    double least = fmax(row->least, row->most / 1000);
    pen_write(&dial, ink(grid, INK_DIM), "strength ");
    draw_meter(&dial, 16, log(fmax(menu->strength, least) / least) / log(row->most / least), ink(grid, INK_ACCENT));
    pen_write(&dial, with(ink(grid, INK_TEXT), BOLD), " %-6g", menu->strength);
    pen_write(&dial, ink(grid, INK_DIM), "%s", row->strength_means);
}

static void draw_sides(Explorer *explorer, Grid *grid, Rect area, const Menu *menu) {
    DrawContext before = draw_context(explorer, grid), after = before;
    if (before.unpoked)
        before.trace = explorer->workspace.unpoked;
    if (menu->trace) {
        after.trace = menu->trace;
        after.source = menu->perturbed;
        after.position = 0;
        after.tokens = menu->tokens;
        after.steps = trace_rnn_real(menu->trace, after.cursor.rnn);
        after.marked = (Range){0};
    }
    draw_before_after(&before, menu->trace ? &after : NULL, menu->error.message, area,
                      perturb_state(&explorer->workspace)->domain.range);
}

static void draw_outcome(const Workspace *workspace, Grid *grid, Rect *area, const Menu *menu) {
    Text lead = {0};
    text_add(&lead, "%s",
             menu->trace ? (workspace->session->task.rows > 1 ? "This" : "This change")
                         : "This kind of change does nothing to this input.");
    if (menu->trace)
        add_effect_on_answer(&lead, workspace->session, workspace_unpoked(workspace), menu->trace);
    Rect row = inset(cut_top(area, 1), -1, 0);
    draw_lead_sentence(grid, &row, 1, lead.bytes);
    text_free(&lead);
}

static void draw_preview(Explorer *explorer, Grid *grid, Rect area) {
    enum { WIDEST = 136, PICTURE_ROWS = 35, OTHER_ROWS = 25, LIST_WIDTH = 13, DETAIL_ROWS = 2 };
    Workspace *workspace = &explorer->workspace;
    const Dataset *data = workspace->state.source;
    Menu *menu = menu_of(workspace);
    overlay_origin(workspace)->draw(explorer, grid, area);
    draw_backdrop(grid, area, "preview close");
    int rows = data->kind == DATA_IMAGE ? PICTURE_ROWS : OTHER_ROWS;
    // A menu that would leave only slivers of the view covers them too.
    int width = area.width < WIDEST + 10 ? area.width : WIDEST, height = area.height < rows + 6 ? area.height : rows;
    Rect frame = {area.x + (area.width - width) / 2, area.y + (area.height - height) / 2, width, height};
    Range span = workspace_span(workspace);
    Phrase title = span.end ? phrase("mutate steps %zu:%zu", span.begin, span.end) : phrase("mutate");
    Rect inside = draw_panel(grid, frame, title.text);
    Error error = {.message = "No operator suits this input."};
    if (!menu->row || !cursor_domain(workspace, &error)) {
        grid_paragraph(grid, inside, ink(grid, INK_TEXT), error.message);
        return;
    }
    follow_choice(menu, workspace);
    draw_outcome(workspace, grid, &inside, menu);
    const Strings *notes = &perturb_state(workspace)->notes;
    int note_rows = !notes->count ? 0 : (int)string_width(notes->items[0]) > inside.width ? 2 : 1;
    draw_details(grid, cut_bottom(&inside, DETAIL_ROWS + note_rows), menu, notes);
    draw_operators(grid, cut_left(&inside, LIST_WIDTH), menu, data);
    draw_sides(explorer, grid, inside, menu);
}

static const Binding preview_keys[] = {
    {"Down j WheelDown", "preview next", "kind", "↑↓", "choose the next kind of change"},
    {"Up k WheelUp", "preview previous", .does = "choose the kind before"},
    {"Right l", "preview stronger", "strength", "←→", "make it stronger"},
    {"Left h", "preview weaker", .does = "make it weaker"},
    {"Space", "preview again", "redraw", "space", "draw the same kind of change afresh"},
    {"Enter", "preview apply", "apply", "enter", "change the input as shown"},
    {"Escape m q", "preview close", "cancel", "esc", "leave the input as it is"},
    {"]", "input +1", "input", "[ ]"},
    {0},
};

const Command preview_commands[] = {
    {"preview", "[OP [STRENGTH]]|" PREVIEW_ACTIONS, "try the input operators in a menu", NEEDS_MODEL, act_preview,
     complete_preview},
    {0},
};

const View preview_view = {
    "preview",
    "Mutate",
    0,
    "Small changes that should not change the answer. The input is shown with what the chosen operator would make of "
    "it, on the marked steps if there are any. Enter applies exactly what is shown; changes stack, and u takes one "
    "back.",
    draw_preview,
    preview_keys,

    .state_size = sizeof(Menu),
    .free_state = forget_perturbed,
};
