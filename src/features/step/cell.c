// The unit under the cursor as a cell: what it did, its diagram, and where it stands among the others.
#include "features/step/panels.h"
#include "features/step/wiring.h"
#include "rnnscope/base/memory.h"

enum { ONE_LINE = 74, COMFORTABLE = 12 };

// The memory of every unit in sight. The row above marks the cursor's.
static void draw_band(const DrawContext *context, Rect row, size_t *first_shown) {
    Grid *grid = context->grid;
    Quantity memory = {layer_memory(context->layer)};
    size_t units = context->layer->units, cursor_rank = 0;
    const size_t *order = workspace_order(&context->explorer->workspace, &cursor_rank);
    Shade shade = context_shade(context, memory);
    Pen pen = pen_at(grid, row, 0);
    pen_write(&pen, ink(grid, INK_DIM), "units ");
    pen_write_right(&pen, ink(grid, INK_DIM), " %s ±%g", signal_info(memory.signal)->name, shade.scale);
    Range ranks = scroll_to(first_shown, (size_t)MAX(pen_room(&pen), 1), (Range){0, units}, cursor_rank);
    Axis axis = axis_even(ranks, pen_room(&pen), 4);
    for (size_t rank = axis.first; axis_has(axis, rank); rank++) {
        Rect span = axis_span(axis, rank), bar = {pen.x + span.x, row.y, span.width - (span.width > 1), 1};
        draw_bar(grid, bar, shade,
                 trace_value(context->trace, memory, (Place){context->cursor.rnn, context->cursor.step, order[rank]}));
        grid_target(grid, bar, (Target){"unit", (long)order[rank], -1});
        if (rank == cursor_rank)
            grid_put(grid, bar.x + bar.width / 2, row.y - 1, L'▼', with(ink(grid, INK_ACCENT), BOLD));
    }
}

static void write_place(const DrawContext *context, Pen pen) {
    Style lit = with(ink(context->grid, INK_ACCENT), BOLD), dim = ink(context->grid, INK_DIM);
    Phrase unit = phrase("unit %zu", context->cursor.unit), step = phrase("step %zu", context->cursor.step),
           units = phrase(" of %zu", context->layer->units),
           steps = phrase(" of 0..%zu", trace_rnn_steps(context->trace, context->cursor.rnn) - 1);
    int spare =
        pen_room(&pen) - (int)(string_width(unit.text) + string_width(step.text) + string_width(steps.text)) - 4;
    pen_write(&pen, lit, "%s", step.text);
    pen_write(&pen, dim, "%s · ", spare >= 0 ? steps.text : "");
    pen_write(&pen, lit, "%s", unit.text);
    pen_write(&pen, dim, "%s ", spare >= (int)string_width(units.text) ? units.text : "");
    pen_write_right(&pen, dim, " %s ",
                    context->layer->kind == LAYER_LSTM  ? "LSTM cell"
                    : context->layer->kind == LAYER_GRU ? "GRU cell"
                                                        : "plain RNN cell");
}

void draw_cell_panel(const DrawContext *context, Rect area, size_t *first_shown) {
    Grid *grid = context->grid;
    const char *title = context->trace->model->rnns[context->cursor.rnn].name;
    Rect inside = draw_panel(grid, area, title);
    write_place(context, panel_top(grid, area, title));
    Text sentence = {0};
    unit_describe(context->trace, context->cursor, &sentence);
    // Room for the longest sentence, so that what is under it holds still.
    Rect lead = cut_top(&inside, inside.height > (inside.width >= ONE_LINE ? COMFORTABLE : DIAGRAM_LEAST + 1) ? 2 : 1);
    // Where it would be cut, its second half is the news.
    bool hidden = string_ends(text_string(&sentence), "hides it.") && lead.height == 1 &&
                  (int)string_width(text_string(&sentence)) > lead.width;
    grid_paragraph(grid, lead, with(ink(grid, INK_TEXT), BOLD),
                   hidden ? "The output gate hides its memory." : text_string(&sentence));
    text_free(&sentence);

    if (first_shown && context->layer->units > 1 && inside.height >= COMFORTABLE + 2) {
        draw_band(context, cut_bottom(&inside, 1), first_shown);
        cut_bottom(&inside, 1 + (inside.height > COMFORTABLE + 2));
    }
    Pen key = panel_bottom(grid, area);
    write_wire_key(&key);
    pen_write_right(&key, ink(grid, INK_DIM), pen_room(&key) > 30 ? " click a gate or wire to poke " : " click: poke ");
    cut_top(&inside, inside.height > DIAGRAM_TALLEST);
    draw_diagram(context, inside);
}
