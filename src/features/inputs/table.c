// The rows of the working set that are in sight.
#include "features/inputs/state.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/corpus.h"
#include "rnnscope/data/series.h"

#include <string.h>

enum { WIDEST_CLASS = 12, NAMES_MEASURED = 1000, LEAST_PREVIEW = 8, WIDEST_SPARKLINE = 48, WIDEST_CAPTION = 28 };
enum { LEAST_FOR_PREVIEW = 38 };

typedef struct {
    int columns[COLUMNS]; // with the space before each; 0 for one that is left out
    int caption, preview;
    bool brief; // headings
} Widths;

// With an answer at each step, the label and the prediction are those of the worst step.
static const char *heading(const InputTable *table, InputColumn column, bool brief) {
    if (column == COLUMN_STEP)
        return "worst step";
    if (column_is_class(table, column) && column_is_listed(table, COLUMN_STEP))
        return column == COLUMN_LABEL ? "its label" : "it says";
    return brief && column == COLUMN_PREDICTION   ? "says"
           : brief && column == COLUMN_CONFIDENCE ? "sure"
                                                  : column_name(column);
}

static int value_width(const InputTable *table, InputColumn column) {
    const Task *task = table->task;
    if (column == COLUMN_INPUT)
        return (int)string_width(phrase("%zu", table->data->total).text);
    if (column > COLUMN_PREDICTION)
        return column == COLUMN_ERROR ? 6 : 5;
    int width = task->kind == TASK_CLASSIFY ? 1 : 7;
    for (size_t k = 0; k < MIN(task->classes, NAMES_MEASURED); k++)
        width = CLAMP((int)string_width(task->class_names.items[k]), width, WIDEST_CLASS);
    return width + 2 * (column == COLUMN_PREDICTION && task->kind == TASK_CLASSIFY && table->labelled);
}

// A label stands to the left, and must not run on from the number before it. Nor must a heading of two words.
static int gap_before(const InputTable *table, InputColumn column, bool brief) {
    bool two_words = strchr(heading(table, column, brief), ' ');
    return column == COLUMN_LABEL || two_words || (!brief && column != COLUMN_INPUT) ? 2 : 1;
}

static int fit_columns(const InputTable *table, Widths *widths) {
    int total = 0;
    for (InputColumn column = 0; column < COLUMNS; column++) {
        int width = MAX(value_width(table, column), (int)string_width(heading(table, column, widths->brief)));
        total += widths->columns[column] =
            column_is_listed(table, column) ? width + gap_before(table, column, widths->brief) : 0;
    }
    return total;
}

// Short of room, the headings get shorter, and then the least needed columns give way, unless they are chosen.
static Widths widths_for(const InputsState *state, int room) {
    const InputTable *table = state->table;
    const Dataset *data = table->data;
    int wanted = data->kind == DATA_IMAGE || room < LEAST_FOR_PREVIEW ? 0
                 : data->kind >= DATA_IDS                             ? room * 2 / 5
                                                                      : LEAST_PREVIEW;
    Widths widths = {.caption = corpus_text(data, 0) ? 0 : (int)string_width(session_caption(data, 0).text)};
    widths.caption = widths.caption ? MIN(widths.caption + 2, WIDEST_CAPTION) : 0;
    int used = fit_columns(table, &widths);
    if ((widths.brief = used + widths.caption + wanted + (wanted ? LEAST_PREVIEW : 0) > room))
        used = fit_columns(table, &widths);
    static const InputColumn spare[] = {COLUMN_DECIDED, COLUMN_LENGTH, COLUMN_CONFIDENCE,
                                        COLUMN_WRONG,   COLUMN_ERROR,  COLUMN_LOSS};
    for (size_t k = 0; k < COUNT_OF(spare) && used + wanted > room; k++) {
        if (spare[k] == chosen_column(state))
            continue;
        used -= widths.columns[spare[k]];
        widths.columns[spare[k]] = 0;
    }
    widths.caption = used + widths.caption > room ? 0 : widths.caption;
    widths.preview = room - used - widths.caption - 2;
    widths.preview = widths.preview < LEAST_PREVIEW || data->kind == DATA_IMAGE ? 0
                     : data->kind >= DATA_IDS                                   ? widths.preview
                                                                                : MIN(widths.preview, WIDEST_SPARKLINE);
    return widths;
}

static Phrase cell_text(const InputTable *table, InputColumn column, double value) {
    if (isnan(value) || column_is_class(table, column) || column == COLUMN_INPUT || column >= COLUMN_WRONG)
        return column_text(table, column, value);
    if (column == COLUMN_CONFIDENCE)
        return phrase("%.0f%%", 100 * value);
    if (column == COLUMN_LOSS)
        return short_number(value);
    // The same decimals down a column, as many as the size of the labels calls for.
    double size = fabs(input_value(table, table->labelled ? COLUMN_LABEL : COLUMN_PREDICTION, 0));
    bool plain = fabs(value) < 1e5 && !(size > 0 && size < 0.01);
    return plain ? phrase("%.*f", size < 1 ? 3 : size < 100 ? 2 : size < 1000 ? 1 : 0, value) : phrase("%.2g", value);
}

// A class's name stands to the left, and a number to the right.
static void write_cell(Grid *grid, Rect cell, bool to_left, Style style, const char *text) {
    Pen pen = pen_at(grid, cell, 0);
    pen.x = to_left ? pen.x : MAX(pen.x, pen.end - (int)string_width(text));
    pen_write(&pen, style, "%s", text);
}

static Rect cut_cell(const InputTable *table, Rect *row, Widths widths, InputColumn column) {
    Rect cell = cut_left(row, widths.columns[column]);
    cut_left(&cell, gap_before(table, column, widths.brief));
    return cell;
}

static void draw_headings(const Workspace *workspace, Grid *grid, Rect row, Widths widths) {
    static const char *const sorts[COLUMNS] = {"sort input",  "sort label",  "sort prediction", "sort confidence",
                                               "sort loss",   "sort error",  "sort wrong",      "sort step",
                                               "sort length", "sort decided"};
    const InputsState *state = inputs_of(workspace);
    const Dataset *data = state->table->data;
    const WorkingSet *set = workspace->state.working_set;
    for (size_t k = 0; k < COLUMNS; k++) {
        InputColumn column = column_at(state->table, k);
        Rect cell = cut_cell(state->table, &row, widths, column);
        if (is_empty(cell))
            continue;
        bool chosen = column == chosen_column(state), sorted = set && set->order && set->sort == column;
        bool to_left = column_is_class(state->table, column);
        const char *name = heading(state->table, column, widths.brief);
        Style style = chosen && !state->in_matrix ? with(ink(grid, INK_ACCENT), BOLD | UNDERLINE) : ink(grid, INK_DIM);
        write_cell(grid, cell, to_left, style, name);
        if (sorted)
            grid_put(grid, to_left ? cell.x - 1 : cell.x + cell.width - (int)string_width(name) - 1, cell.y,
                     set->descending ? L'▼' : L'▲', ink(grid, INK_ACCENT));
        grid_target(grid, cell, (Target){sorted && chosen ? "sort" : sorts[column], -1, -1});
    }
    cut_left(&row, 2);
    write_cell(grid, cut_left(&row, widths.caption), true, ink(grid, INK_DIM),
               series_time(data, 0, 0) ? "ends at" : "series");
    write_cell(grid, cut_left(&row, widths.preview), true, ink(grid, INK_DIM), "preview");
}

static void draw_row(const InputTable *table, Grid *grid, Rect row, Widths widths, size_t position, bool chosen) {
    double wrong = input_value(table, COLUMN_WRONG, position);
    bool missed = wrong > 0;
    for (size_t k = 0; k < COLUMNS; k++) {
        InputColumn column = column_at(table, k);
        Rect cell = cut_cell(table, &row, widths, column);
        if (is_empty(cell))
            continue;
        double value = input_value(table, column, position);
        Phrase text = cell_text(table, column, value);
        Style style = column == COLUMN_INPUT && chosen ? with(ink(grid, INK_ACCENT), BOLD)
                      : column == COLUMN_INPUT || column >= COLUMN_STEP || isnan(value) ? ink(grid, INK_DIM)
                                                                                        : ink(grid, INK_TEXT);
        if (column == COLUMN_PREDICTION && !isnan(wrong)) {
            text = phrase("%s %.56s", missed ? "✗" : "✓", text.text);
            style = ink(grid, missed ? INK_BAD : INK_GOOD);
        }
        write_cell(grid, cell, column_is_class(table, column), style,
                   !isnan(value)             ? text.text
                   : position < table->ready ? "–"
                                             : "·");
    }
    cut_left(&row, 2);
    Rect caption = cut_left(&row, widths.caption);
    caption.width -= 2;
    if (!is_empty(caption))
        write_cell(grid, caption, true, ink(grid, INK_DIM), session_caption(table->data, position).text);
    draw_input_row(grid, cut_left(&row, widths.preview), table->data, position);
}

static void write_foot(const Workspace *workspace, Pen *pen, size_t place) {
    const InputTable *table = inputs_of(workspace)->table;
    Phrase count = with_commas(working_count(workspace));
    if (place == NOT_FOUND)
        pen_write_right(pen, ink(pen->grid, INK_DIM), " %s ", count.text);
    else
        pen_write_right(pen, ink(pen->grid, INK_DIM), " %s of %s ", with_commas(place + 1).text, count.text);
    if (input_table_is_full(table) || inputs_of(workspace)->failure)
        return;
    double share = (double)table->ready / (double)table->data->count;
    pen_write(pen, ink(pen->grid, INK_DIM), " ");
    draw_meter(pen, 8, share, ink(pen->grid, INK_ACCENT));
    pen_write(pen, ink(pen->grid, INK_DIM), " %.0f%% ", floor(100 * share));
}

void draw_table(const Workspace *workspace, Grid *grid, Rect area) {
    InputsState *state = inputs_of(workspace);
    const char *filter = working_filter(workspace);
    Rect inside = draw_panel(grid, area, filter ? "where" : "all inputs");
    if (inside.height < 2)
        return;
    size_t count = working_count(workspace), cursor = working_cursor(workspace);
    Pen top = panel_top(grid, area, "where"), foot = panel_bottom(grid, area);
    if (filter)
        pen_write(&top, with(ink(grid, INK_WARNING), BOLD), "%s ", filter);
    write_foot(workspace, &foot, cursor);
    Rect rows = {inside.x - 1, inside.y, inside.width + 1, inside.height};
    Widths widths = widths_for(state, rows.width);
    draw_headings(workspace, grid, cut_top(&rows, 1), widths);
    Range seen = scroll_to(&state->top, (size_t)rows.height, (Range){0, count},
                           cursor == NOT_FOUND ? MIN(state->top, count - 1) : cursor);
    for (size_t place = seen.begin; place < seen.end; place++) {
        Rect row = cut_top(&rows, 1), whole = {row.x, row.y, row.width + 1, 1};
        draw_row(state->table, grid, row, widths, working_position(workspace, place), place == cursor);
        if (place == cursor) {
            grid_put(grid, row.x, row.y, L'▸', with(ink(grid, INK_ACCENT), BOLD));
            grid_tint(grid, whole, grid->theme->inks[INK_BAND]);
        }
        grid_target(grid, whole, (Target){"row", (long)place + 1, -1});
    }
}
