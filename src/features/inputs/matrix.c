// The confusion matrix of all of DATA: a row for each label, and a column for each prediction.
#include "features/inputs/state.h"
#include "rnnscope/base/memory.h"

enum { FEW_CLASSES = 4, WIDEST_NAME = 10, LEAST_WIDTH_OF_MATRIX = 30 };

typedef struct {
    int name, cell; // each with a space
} Widths;

static Phrase count_text(size_t count, int room) {
    Phrase text = phrase("%zu", count);
    return (int)string_width(text.text) <= room ? text
           : count < 100000                     ? phrase("%zuk", (count + 500) / 1000)
                                                : phrase("%.1fM", (double)count / 1e6);
}

static Widths widths_of(const InputsState *state) {
    const Task *task = state->table->task;
    // A guess at first, so that the cells seldom widen while the inputs are being read.
    size_t most = state->table->data->count / task->classes * 2;
    int name = 1;
    for (size_t k = 0; k < task->classes; k++) {
        name = CLAMP((int)string_width(task->class_names.items[k]), name, WIDEST_NAME);
        if (state->all.confusion)
            most = MAX(most,
                       MAX(state->all.confusion[k * (task->classes + 1)], state->all.confusion[state->all.commonest]));
    }
    int digits = (int)string_width(phrase("%zu", most).text);
    if (task->classes <= FEW_CLASSES)
        return (Widths){name + 1, MAX(MAX(name, digits), 4) + 2};
    return (Widths){name + 1, CLAMP(MAX(digits, MIN(name, 3)), 2, 4) + 1};
}

Rect matrix_wish(const InputsState *state) {
    Widths widths = widths_of(state);
    int classes = (int)state->table->task->classes;
    return (Rect){0, 0, MAX(widths.name + classes * widths.cell + 4, LEAST_WIDTH_OF_MATRIX), classes + 3};
}

static void write_against_right(Grid *grid, Rect cell, Style style, const char *text) {
    Pen pen = pen_at(grid, cell, 0);
    pen.x = MAX(pen.x + (cell.width > 3), pen.end - (int)string_width(text));
    pen_write(&pen, style, "%s", text);
}

// A cell that holds none of the working set is dim.
static void draw_cell(const Workspace *workspace, Grid *grid, Rect area, Cell cell) {
    const InputsState *state = inputs_of(workspace);
    size_t at = cell.label * state->table->task->classes + cell.prediction, count = state->all.confusion[at];
    bool in_set = !working_filter(workspace) || (state->set.confusion && state->set.confusion[at]);
    bool chosen = state->in_matrix && cell.label == state->cell.label && cell.prediction == state->cell.prediction;
    Style style = !count                          ? ink(grid, INK_BORDER)
                  : !in_set                       ? ink(grid, INK_DIM)
                  : cell.label == cell.prediction ? ink(grid, INK_GOOD)
                                                  : with(ink(grid, INK_BAD), BOLD);
    if (chosen)
        grid_fill(grid, area, ' ', style = with(ink(grid, INK_ACCENT), REVERSE | BOLD));
    write_against_right(grid, area, style, count ? count_text(count, MAX(area.width - 1, 3)).text : "·");
    if (!chosen && cell.label == cell.prediction && !grid->shaded)
        grid_tint(grid, area, grid->theme->inks[INK_BAND]);
    grid_target(grid, area, (Target){"matrix", (long)cell.label, (long)cell.prediction});
}

static void write_foot(const InputsState *state, Pen *pen, Range rows, Range columns) {
    const Task *task = state->table->task;
    Cell cell = state->cell;
    Phrase count = with_commas(state->all.confusion[cell.label * task->classes + cell.prediction]);
    char *const *names = task->class_names.items;
    if (state->in_matrix && cell.label == cell.prediction)
        pen_write(pen, ink(pen->grid, INK_TEXT), " %s right on %s ", count.text, names[cell.label]);
    else if (state->in_matrix)
        pen_write(pen, ink(pen->grid, INK_TEXT), " says %s for %s: %s ", names[cell.prediction], names[cell.label],
                  count.text);
    if (rows.end - rows.begin < task->classes || columns.end - columns.begin < task->classes)
        pen_write_right(pen, ink(pen->grid, INK_DIM), " part of %zu classes ", task->classes);
}

void draw_matrix(const Workspace *workspace, Grid *grid, Rect area) {
    InputsState *state = inputs_of(workspace);
    const Task *task = state->table->task;
    Rect inside = draw_panel(grid, area, "label ↓  prediction →");
    Widths widths = widths_of(state);
    int room = inside.width - widths.name;
    if (inside.height < 2 || room < widths.cell || !state->all.confusion)
        return;
    Cell focus = state->in_matrix ? state->cell
                                  : (Cell){state->all.commonest / task->classes, state->all.commonest % task->classes};
    Range all = {0, task->classes}, rows = scroll_to(&state->corner.label, (size_t)inside.height - 1, all, focus.label),
          columns = scroll_to(&state->corner.prediction, (size_t)(room / widths.cell), all, focus.prediction);
    cut_left(&inside, (room - (int)(columns.end - columns.begin) * widths.cell) / 2);
    Rect headings = cut_top(&inside, 1);
    cut_left(&headings, widths.name);
    for (size_t class = columns.begin; class < columns.end; class ++)
        write_against_right(grid, cut_left(&headings, widths.cell), ink(grid, INK_TITLE),
                            task->class_names.items[class]);
    for (size_t label = rows.begin; label < rows.end; label++) {
        Rect row = cut_top(&inside, 1);
        Pen pen = pen_at(grid, cut_left(&row, widths.name), 0);
        pen.end--;
        pen_write(&pen, ink(grid, INK_TITLE), "%s", task->class_names.items[label]);
        for (size_t prediction = columns.begin; prediction < columns.end; prediction++)
            draw_cell(workspace, grid, cut_left(&row, widths.cell), (Cell){label, prediction});
    }
    Pen foot = panel_bottom(grid, area);
    write_foot(state, &foot, rows, columns);
}
