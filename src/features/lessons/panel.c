// A lesson's scene: a panel beside the view where there is room, and else a strip under it.
#include "features/lessons/lessons.h"
#include "rnnscope/base/memory.h"

#include <string.h>

enum {
    VIEW_WIDTH = 80,
    LEAST_PANEL = 36,
    WIDEST_PANEL = 52,
    LEAST_HEADING = 20,
    STRIP_ROWS = 5,
    TALLEST_STRIP = 8,
    LEAST_TEXT_ROWS = 22,
    MOST_PASSAGES = 4
};

// Within its text, backquotes set off what to press or type.
typedef struct {
    Ink ink;
    char *text;
} Passage;

// The ones that matter most now come last.
typedef struct {
    Passage items[MOST_PASSAGES];
    size_t count;
} Passages;

static Passages passages_of(const Explorer *explorer, bool brief) {
    const LessonState *lesson_state = lesson_of(&explorer->workspace);
    if (lesson_state->session != explorer->workspace.session)
        return (Passages){{{INK_WARNING, string_copy("Another model is open. `scene reset` returns to this scene.")}},
                          1};
    if (lesson_state->stage == STAGE_BROKEN)
        return (Passages){{{INK_BAD, string_format("✗ %s", lesson_state->result)}}, 1};
    if (lesson_state->stage == STAGE_SETTING)
        return (Passages){{{INK_DIM, string_copy("Setting the scene…")}}, 1};
    Passages passages = {0};
    bool hinted = lesson_state->mistake && lesson_state->hint && !lesson_state->shows_answer;
    if (!brief || !(lesson_state->result || lesson_state->shows_answer || hinted))
        passages.items[passages.count++] = (Passage){INK_TEXT, string_copy(lesson_state->text)};
    if (lesson_state->task && !(brief && lesson_state->result))
        passages.items[passages.count++] = (Passage){INK_TITLE, string_format("▶ %s", lesson_state->task)};
    if (hinted)
        passages.items[passages.count++] = (Passage){INK_WARNING, string_format("Not yet. %s", lesson_state->hint)};
    if (lesson_state->shows_answer) {
        char *answer = lesson_state_answer(lesson_state);
        passages.items[passages.count++] = (Passage){INK_DIM, string_format("Answer: `%s`", answer)};
        free(answer);
    }
    if (lesson_state->result)
        passages.items[passages.count++] = (Passage){INK_GOOD, string_format("✓ %s", lesson_state->result)};
    return passages;
}

static void write_marked(Pen *pen, Style style, const char *line, bool *quoted) {
    while (*line) {
        size_t length = strcspn(line, "`");
        pen_write(pen, *quoted ? with(ink(pen->grid, INK_ACCENT), BOLD) : style, "%.*s", (int)length, line);
        *quoted = *quoted != (line[length] == '`');
        line += length + (line[length] == '`');
    }
}

static int passage_rows(const Passage *passage, int width) {
    Strings lines = wrap_text(passage->text, width);
    int rows = (int)lines.count;
    strings_free(&lines);
    return rows;
}

// Ends with an ellipsis if the area is too short for it.
static void draw_passage(Grid *grid, Rect area, const Passage *passage) {
    Strings lines = wrap_text(passage->text, area.width);
    bool quoted = false;
    for (int row = 0; row < MIN((int)lines.count, area.height); row++) {
        Pen pen = pen_at(grid, area, row);
        write_marked(&pen, ink(grid, passage->ink), lines.items[row], &quoted);
        if (row + 1 == area.height && row + 1 < (int)lines.count)
            grid_put(grid, MIN(pen.x, pen.end - 1), pen.y, L'…', ink(grid, passage->ink));
    }
    strings_free(&lines);
}

// Returns the rows that they need, with `gap` between them. The scene's text gives way to its task.
static int draw_passages(const Explorer *explorer, Grid *grid, Rect area, bool brief, int gap) {
    Passages passages = passages_of(explorer, brief);
    int needed = -gap;
    for (size_t k = 0; k < passages.count; k++)
        needed += passage_rows(&passages.items[k], area.width) + gap;
    int excess = MAX(needed - area.height, 0);
    for (Passage *passage = passages.items; passage < passages.items + passages.count; passage++) {
        int rows = passage_rows(passage, area.width) - (passage->ink == INK_TEXT ? excess : 0);
        draw_passage(grid, cut_top(&area, MAX(rows, 0)), passage);
        cut_top(&area, gap);
        free(passage->text);
    }
    return needed;
}

// As much as fits: all of it with gaps, without them, or only what matters now. False if even that is cut.
static bool draw_fitting(const Explorer *explorer, Grid *grid, Rect area) {
    Rect nowhere = {area.x, area.y, area.width, 0};
    bool gaps = draw_passages(explorer, grid, nowhere, false, 1) <= area.height && area.height >= TALLEST_STRIP,
         brief = draw_passages(explorer, grid, nowhere, false, 0) > area.height;
    return draw_passages(explorer, grid, area, brief, gaps) <= area.height;
}

// Against the right end. A key that has been bound to something else is left out.
static void write_key(const Explorer *explorer, Pen *pen, const char *key, const char *command, const char *hint) {
    int width = (int)(string_width(key) + string_width(hint)) + 3;
    if (width > pen_room(pen) || !string_equal(keymap_lookup(&explorer->keymap, "lessons", NULL, key), command))
        return;
    pen_write_right(pen, ink(pen->grid, INK_DIM), " %s ", hint);
    pen_write_right(pen, with(ink(pen->grid, INK_ACCENT), BOLD), " %s", key);
    grid_target(pen->grid, (Rect){pen->end, pen->y, width, 1}, (Target){command, -1, -1});
}

static void write_keys(const Explorer *explorer, Pen *pen, bool all_shown) {
    const LessonState *lesson_state = lesson_of(&explorer->workspace);
    if (!all_shown)
        write_key(explorer, pen, "7", "view lessons", "read it all");
    write_key(explorer, pen, ">", "scene +1", lesson_state->scene == lesson_state->lesson.scenes ? "finish" : "next");
    if (!lesson_state->done && lesson_part(&lesson_state->lesson, lesson_state->scene, PART_ANSWER, 0))
        write_key(explorer, pen, "!", "answer", "answer");
    write_key(explorer, pen, "R", "scene reset", "reset");
    if (lesson_state->scene > 1)
        write_key(explorer, pen, "<", "scene -1", "back");
}

static void write_heading(const LessonState *lesson_state, Pen *pen, const char *margin) {
    pen_write(pen, ink(pen->grid, INK_DIM), "%s%zu/%zu ", margin, lesson_state->scene, lesson_state->lesson.scenes);
    if (lesson_state->done)
        pen_write(pen, with(ink(pen->grid, INK_GOOD), BOLD), "✓ done ");
    pen_write(pen, with(ink(pen->grid, INK_TEXT), BOLD), "%s ",
              lesson_value(&lesson_state->lesson, lesson_state->scene, PART_SCENE));
}

static int32_t scene_mark(const LessonState *lesson_state, size_t scene) {
    return lesson_state->solved[scene] ? L'✓' : scene == lesson_state->scene ? L'●' : L'○';
}

static Style scene_style(const LessonState *lesson_state, const Grid *grid, size_t scene) {
    bool here = scene == lesson_state->scene;
    return with(ink(grid, lesson_state->solved[scene] ? INK_GOOD : here ? INK_ACCENT : INK_DIM), here ? BOLD : 0);
}

bool write_lesson_status(Explorer *explorer, Pen *pen) {
    const LessonState *lesson_state = lesson_of(&explorer->workspace);
    const Session *session = explorer->workspace.session;
    if (session != lesson_state->session)
        return false;
    pen_write(pen, ink(pen->grid, INK_TITLE), "%s ", lesson_value(&lesson_state->lesson, 0, PART_TITLE));
    for (size_t scene = 1; scene <= lesson_state->lesson.scenes && pen_room(pen) > 1; scene++) {
        grid_target(pen->grid, (Rect){pen->x++, pen->y, 2, 1}, (Target){"scene", (long)scene, -1});
        pen_put(pen, scene_mark(lesson_state, scene), scene_style(lesson_state, pen->grid, scene));
    }
    if (session->assumptions.count)
        pen_write_right(pen, ink(pen->grid, INK_DIM), " i lists %s",
                        counted(session->assumptions.count, "assumption").text);
    return true;
}

static void draw_scenes(const LessonState *lesson_state, Grid *grid, Rect area) {
    Rect inside = draw_panel(grid, area, "scenes");
    for (size_t scene = 1; scene <= lesson_state->lesson.scenes && !is_empty(inside); scene++) {
        Rect row = cut_top(&inside, 1);
        Pen pen = pen_at(grid, row, 0);
        pen_put(&pen, scene_mark(lesson_state, scene), scene_style(lesson_state, grid, scene));
        pen_write(&pen, scene_style(lesson_state, grid, scene), " %s",
                  lesson_value(&lesson_state->lesson, scene, PART_SCENE));
        grid_target(grid, row, (Target){"scene", (long)scene, -1});
    }
}

void draw_lesson_panel(const Explorer *explorer, Grid *grid, Rect area) {
    Rect inside = draw_panel(grid, area, lesson_value(&lesson_of(&explorer->workspace)->lesson, 0, PART_TITLE));
    Pen heading = pen_at(grid, cut_top(&inside, 2), 0), keys = panel_bottom(grid, area);
    write_heading(lesson_of(&explorer->workspace), &heading, "");
    write_keys(explorer, &keys, draw_fitting(explorer, grid, inside) || current_view(explorer) == &lessons_view);
}

static void draw_strip(const Explorer *explorer, Grid *grid, Rect area) {
    Rect rule = cut_top(&area, 1);
    grid_fill(grid, rule, L'━', ink(grid, lesson_of(&explorer->workspace)->done ? INK_GOOD : INK_TITLE));
    Pen pen = pen_at(grid, inset(rule, 1, 0), 0);
    // The keys that matter least give way to the start of the heading.
    pen.x += LEAST_HEADING;
    write_keys(explorer, &pen, draw_fitting(explorer, grid, inset(area, 1, 0)));
    pen.x -= LEAST_HEADING;
    write_heading(lesson_of(&explorer->workspace), &pen, " ");
}

static void draw_beside(Explorer *explorer, Grid *grid, Rect *area) {
    if (area->width < VIEW_WIDTH + LEAST_PANEL) {
        draw_strip(explorer, grid, cut_bottom(area, CLAMP(area->height / 4, STRIP_ROWS, TALLEST_STRIP)));
        return;
    }
    Rect side = cut_right(area, MIN(area->width - VIEW_WIDTH, WIDEST_PANEL));
    size_t list = lesson_of(&explorer->workspace)->lesson.scenes + 2;
    if ((size_t)side.height >= list + LEAST_TEXT_ROWS)
        draw_scenes(lesson_of(&explorer->workspace), grid, cut_bottom(&side, (int)list));
    draw_lesson_panel(explorer, grid, side);
}

bool draw_lesson_beside(Explorer *explorer, Grid *grid, Rect *area) {
    const View *view = current_view(explorer);
    bool is_open = lesson_of(&explorer->workspace)->session;
    if (is_open && view->number && view != &lessons_view)
        draw_beside(explorer, grid, area);
    return is_open;
}
