// The pool in the chosen order, with a glimpse of each input.
#include "features/rank/state.h"
#include "rnnscope/base/memory.h"

enum { LEAST_FOR_REASONS = 36, WHOLE_REASON = 58, WIDEST_ANSWER = 10, THUMBNAIL = 14 };

typedef struct {
    int place, input, answer, label, preview, reason;
} Widths;

// The last of several classes says little, so the table counts the wrong ones in its place.
static bool tallies_rows(const Workspace *workspace) {
    const Task *task = &workspace->session->task;
    return task->kind == TASK_CLASSIFY && faults_take_every_row(task, ranked_data(ranked_of(workspace)));
}

static Phrase wrong_rows(const Pool *pool, size_t position) {
    Score score = {0};
    score_add(&score, pool->task, pool->data, position, prediction_of(&pool->model_outputs.outputs, position));
    return phrase("%zu of %zu", score.judged - score.right, score.judged);
}

static Widths widths_for(const Workspace *workspace, int room) {
    const Dataset *data = workspace->session->data;
    const Task *task = &workspace->session->task;
    int answer = task->kind == TASK_CLASSIFY ? 4 : 7;
    for (size_t k = 0; k < task->class_names.count; k++)
        answer = CLAMP((int)string_width(task->class_names.items[k]), answer, WIDEST_ANSWER);
    bool tallied = tallies_rows(workspace);
    Widths widths = {(int)string_width(phrase("%zu", data->count).text) + 1,
                     MAX((int)string_width(phrase("%zu", data->total).text), 5) + 2, tallied ? 0 : answer + 1,
                     tallied ? 2 * (int)string_width(phrase("%zu", task->rows).text) + 7 : answer + 3};
    room = MAX(room - widths.place - widths.input - widths.answer - widths.label, 0);
    widths.preview = room < LEAST_FOR_REASONS + 12 ? room
                     : data->kind >= DATA_IDS      ? room - CLAMP(room / 2, LEAST_FOR_REASONS, 50)
                                                   : MAX(12, room - WHOLE_REASON);
    widths.reason = room - widths.preview;
    return widths;
}

static void write_cell(Grid *grid, Rect *row, int width, Style style, const char *text) {
    Pen pen = pen_at(grid, cut_left(row, width), 0);
    pen.end--;
    pen_write(&pen, style, "%s", text);
}

static void draw_headings(Grid *grid, Rect row, Widths widths, const Dataset *data) {
    Style dim = ink(grid, INK_DIM);
    write_cell(grid, &row, widths.place, dim, phrase("%*s", widths.place - 1, "#").text);
    write_cell(grid, &row, widths.input, dim, phrase("%*s", widths.input - 2, "input").text);
    write_cell(grid, &row, widths.answer, dim, "says");
    write_cell(grid, &row, widths.label, dim, widths.answer ? "label" : "wrong");
    write_cell(grid, &row, widths.preview, dim, data->kind == DATA_IMAGE ? "ink by row" : "preview");
    write_cell(grid, &row, widths.reason, dim, "why");
}

static void draw_row(const Workspace *workspace, Grid *grid, Rect row, Widths widths, size_t place) {
    const RankState *ranked = ranked_of(workspace);
    const Session *session = workspace->session;
    const RankedOrder *order = chosen_order(ranked);
    size_t position = order->ranking->order[place];
    bool chosen = place == ranked->place, fault = is_fault(&ranked->faults, position);
    Rect whole = inset(row, -1, 0);
    Style style = chosen ? with(ink(grid, INK_ACCENT), BOLD) : ink(grid, place < ranked->budget ? INK_TEXT : INK_DIM);
    write_cell(grid, &row, widths.place, chosen ? style : ink(grid, INK_DIM),
               phrase("%*zu", widths.place - 1, place + 1).text);
    write_cell(grid, &row, widths.input, style,
               phrase("%*zu", widths.input - 2, dataset_index(ranked_data(ranked), position)).text);
    write_cell(grid, &row, widths.answer, style, session_answer(session, ranked_answer(ranked, position)).text);
    if (ranked->faults.unlabelled[position])
        write_cell(grid, &row, widths.label, ink(grid, INK_DIM), "·");
    else
        write_cell(grid, &row, widths.label, ink(grid, fault ? INK_BAD : INK_GOOD),
                   phrase("%s %.40s", fault ? "✗" : "✓",
                          !widths.answer ? wrong_rows(&order->run->pool, position).text
                                         : labelling_text(&ranked->labels, &session->task,
                                                          whole_position(ranked_data(ranked), position))
                                               .text)
                       .text);
    Rect preview = cut_left(&row, widths.preview);
    preview.width -= widths.reason > 0;
    draw_input_row(grid, preview, ranked_data(ranked), position);
    char *reason = ranking_reason(&order->run->pool, order->ranking, position);
    write_cell(grid, &row, widths.reason + 1, ink(grid, chosen ? INK_TEXT : INK_DIM), reason);
    free(reason);
    if (chosen) {
        grid_put(grid, whole.x, whole.y, L'▸', style);
        grid_tint(grid, whole, grid->theme->inks[INK_BAND]);
    }
    grid_target(grid, whole, (Target){"place", (long)place + 1, -1});
}

// The whole reason, for which a row may have no room.
static void draw_own_reason(const RankState *ranked, Grid *grid, Rect area) {
    const RankedOrder *order = chosen_order(ranked);
    char *reason = ranking_reason(&order->run->pool, order->ranking, order->ranking->order[ranked->place]);
    grid_paragraph(grid, cut_left(&area, 4), ink(grid, INK_DIM), "why");
    grid_paragraph(grid, area, ink(grid, INK_ACCENT), reason);
    free(reason);
}

static void write_labels_state(const Workspace *workspace, Pen *pen) {
    const RankState *ranked = ranked_of(workspace);
    const Labelling *labels = &ranked->labels;
    size_t typed = label_table_count(&labels->typed);
    if (labels->unsaved_count)
        pen_write(pen, with(ink(pen->grid, INK_BAD), BOLD), " %s not saved ",
                  counted(labels->unsaved_count, "label").text);
    else if (labels->path && (typed || is_labelling(workspace)))
        pen_write(pen, ink(pen->grid, INK_GOOD), " %s in %s ", with_commas(typed).text, path_name(labels->path));
    pen_write_right(pen, ink(pen->grid, INK_DIM), " %s of %s ", with_commas(ranked->place + 1).text,
                    with_commas(ranked_data(ranked)->count).text);
}

void draw_pool_panel(const Workspace *workspace, Grid *grid, Rect area, size_t *top) {
    const RankState *ranked = ranked_of(workspace);
    const Ranking *ranking = chosen_order(ranked)->ranking;
    Phrase title = phrase("%s by %s", is_labelling(workspace) ? "labelling" : "ranked", ranking->ranker->name);
    Rect inside = draw_panel(grid, area, title.text);
    if (is_empty(inside))
        return;
    Pen edge = panel_top(grid, area, title.text), bottom = panel_bottom(grid, area);
    pen_write_right(&edge, ink(grid, INK_TEXT), " budget %s ", with_commas(ranked->budget).text);
    write_labels_state(workspace, &bottom);
    Widths widths = widths_for(workspace, inside.width);
    draw_headings(grid, cut_top(&inside, 1), widths, workspace->session->data);
    if (widths.reason < WHOLE_REASON)
        draw_own_reason(ranked, grid, cut_bottom(&inside, inside.width < 60 && inside.height > 7 ? 2 : 1));
    if (is_empty(inside))
        return;
    Range shown_places =
        scroll_to(top, MIN((size_t)inside.height, ranking->count), (Range){0, ranking->count}, ranked->place);
    for (size_t place = shown_places.begin; place < shown_places.end; place++)
        draw_row(workspace, grid, cut_top(&inside, 1), widths, place);
}

void draw_thumbnails(const Workspace *workspace, Grid *grid, Rect area) {
    const RankState *ranked = ranked_of(workspace);
    const Ranking *ranking = chosen_order(ranked)->ranking;
    Rect inside = draw_panel(grid, area, "next");
    for (size_t place = ranked->place + 1; place < ranking->count && inside.width >= THUMBNAIL && inside.height > 1;
         place++) {
        size_t position = ranking->order[place];
        Rect cell = cut_left(&inside, THUMBNAIL), picture = cell;
        Pen pen = pen_at(grid, cut_bottom(&picture, 1), 0);
        draw_thumbnail(grid, picture, ranked_data(ranked), position);
        pen_write(&pen, ink(grid, INK_DIM), " #%zu says ", place + 1);
        pen_write(&pen, ink(grid, INK_TEXT), "%s",
                  session_answer(workspace->session, ranked_answer(ranked, position)).text);
        if (is_fault(&ranked->faults, position))
            pen_write(&pen, ink(grid, INK_BAD), " ✗");
        grid_target(grid, cell, (Target){"place", (long)place + 1, -1});
    }
}
