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
    MOST_PASSAGES = 6,
    CHOICE_GAP = 3,
};

static const char *const guess_commands[MOST_CHOICES] = {"guess a", "guess b", "guess c", "guess d"};

// Within its text, backquotes set off what to press or type.
typedef struct {
    Ink ink;
    char *text; // NULL for the question's choices
} Passage;

// The ones that matter most now come last.
typedef struct {
    Passage items[MOST_PASSAGES];
    size_t count;
} Passages;

static void add_passage(Passages *passages, Ink colour, const char *lead, const char *text) {
    passages->items[passages->count++] = (Passage){colour, string_format("%s%s", lead, text)};
}

static Passages question_passages(const LessonState *lesson_state, bool brief) {
    Passages passages = {0};
    if (!brief || !lesson_state->reply)
        add_passage(&passages, INK_TEXT, "", lesson_state->text);
    if (lesson_state->reply)
        add_passage(&passages, INK_WARNING, "✗ ", lesson_state->reply);
    add_passage(&passages, INK_TITLE, "? ", lesson_state->question);
    passages.items[passages.count++] = (Passage){INK_TITLE};
    return passages;
}

static Passages task_passages(const LessonState *lesson_state, bool brief) {
    Passages passages = {0};
    const char *hint = lesson_state->stopped   ? "The work was stopped. Start it again, or press `R`."
                       : lesson_state->mistake ? lesson_state->hint
                                               : NULL;
    bool hinted = hint && !lesson_state->shows_answer && !lesson_state->done,
         superseded = lesson_state->result || hinted || (lesson_state->shows_answer && lesson_state->task);
    const char *reply = lesson_state->reply ? lesson_state->reply : "",
               *praise = lesson_state->question && !lesson_state->shows_answer ? "Right. " : "";
    if (!brief || !(superseded || *reply))
        add_passage(&passages, INK_TEXT, "", lesson_state->text);
    if ((*reply || (*praise && !lesson_state->result)) && !(brief && superseded))
        add_passage(&passages, INK_GOOD, praise, reply);
    if (lesson_state->task && !(brief && lesson_state->result))
        add_passage(&passages, INK_TITLE, "▶ ", lesson_state->task);
    if (hinted)
        add_passage(&passages, INK_WARNING, "Not yet. ", hint);
    if (lesson_state->shows_answer) {
        char *answer = lesson_state_answer(lesson_state);
        passages.items[passages.count++] = (Passage){INK_DIM, string_format("As commands: `%s`", answer)};
        free(answer);
    }
    if (lesson_state->result)
        add_passage(&passages, INK_GOOD, phrase("✓ %s", lesson_state->task || *reply ? "" : praise).text,
                    lesson_state->result);
    return passages;
}

static Passages passages_of(const Explorer *explorer, bool brief) {
    const LessonState *lesson_state = lesson_of(&explorer->workspace);
    if (lesson_state->session != explorer->workspace.session)
        return (Passages){{{INK_WARNING, string_copy("Another model is open. `scene reset` returns to this scene.")}},
                          1};
    if (lesson_state->stage == STAGE_BROKEN)
        return (Passages){{{INK_BAD, string_format("✗ %s", lesson_state->result)}}, 1};
    if (lesson_state->stage == STAGE_SETTING)
        return (Passages){{{INK_DIM, string_copy("Setting the scene…")}}, 1};
    return (lesson_state->stage == STAGE_ASKING ? question_passages : task_passages)(lesson_state, brief);
}

static void write_marked(Pen *pen, Style style, const char *line, bool *quoted) {
    while (*line) {
        size_t length = strcspn(line, "`");
        pen_write(pen, *quoted ? with(ink(pen->grid, INK_ACCENT), BOLD) : style, "%.*s", (int)length, line);
        *quoted = *quoted != (line[length] == '`');
        line += length + (line[length] == '`');
    }
}

int marked_text_rows(const char *text, int width) {
    Strings lines = wrap_text(text, width);
    int rows = (int)lines.count;
    strings_free(&lines);
    return rows;
}

// Ends with an ellipsis if the area is too short for it.
void draw_marked_text(Grid *grid, Rect *area, Ink colour, const char *text) {
    Strings lines = wrap_text(text, area->width);
    Rect rows = cut_top(area, MIN((int)lines.count, area->height));
    bool quoted = false;
    for (int row = 0; row < rows.height; row++) {
        Pen pen = pen_at(grid, rows, row);
        write_marked(&pen, ink(grid, colour), lines.items[row], &quoted);
        if (row + 1 == rows.height && row + 1 < (int)lines.count)
            grid_put(grid, MIN(pen.x, pen.end - 1), pen.y, L'…', ink(grid, colour));
    }
    strings_free(&lines);
}

// Of "a) " and its words, with the backquotes that wrapping counts.
static int choice_width(const char *choice) {
    return (int)(strlen("a) ") + string_width(choice));
}

static bool choices_share_a_row(const Strings *choices, int width) {
    for (size_t k = 0; k < choices->count; k++)
        width -= choice_width(choices->items[k]) + (k ? CHOICE_GAP : 0);
    return width >= 0;
}

static int passage_rows(const LessonState *lesson_state, const Passage *passage, int width) {
    if (passage->text)
        return marked_text_rows(passage->text, width);
    if (choices_share_a_row(&lesson_state->choices, width))
        return 1;
    int rows = 0;
    for (size_t k = 0; k < lesson_state->choices.count; k++)
        rows += marked_text_rows(lesson_state->choices.items[k], width - choice_width(""));
    return rows;
}

static void draw_choices(const LessonState *lesson_state, Grid *grid, Rect area) {
    bool in_a_row = choices_share_a_row(&lesson_state->choices, area.width);
    for (size_t k = 0; k < lesson_state->choices.count && !is_empty(area); k++) {
        const char *choice = lesson_state->choices.items[k];
        Rect place = in_a_row ? cut_left(&area, MIN(choice_width(choice) + CHOICE_GAP, area.width))
                              : cut_top(&area, marked_text_rows(choice, area.width - choice_width("")));
        bool tried = lesson_state->tried >> k & 1U;
        grid_target(grid, place, (Target){guess_commands[k], -1, -1});
        Pen pen = pen_at(grid, cut_left(&place, choice_width("")), 0);
        if (tried)
            pen_write(&pen, ink(grid, INK_DIM), " ✗");
        else
            pen_write(&pen, with(ink(grid, INK_ACCENT), BOLD), "%c)", choice_letter(k));
        draw_marked_text(grid, &place, tried ? INK_DIM : INK_TEXT, choice);
    }
}

// With `gap` between the passages.
static int rows_needed(const Explorer *explorer, int width, bool brief, int gap) {
    Passages passages = passages_of(explorer, brief);
    int needed = -gap;
    for (size_t k = 0; k < passages.count; k++) {
        needed += passage_rows(lesson_of(&explorer->workspace), &passages.items[k], width) + gap;
        free(passages.items[k].text);
    }
    return needed;
}

// As much as fits: all of it with gaps, without them, or only what matters now. False if even that is cut, in which
// case the first of several passages gives way.
static bool draw_fitting(const Explorer *explorer, Grid *grid, Rect area) {
    const LessonState *lesson_state = lesson_of(&explorer->workspace);
    bool gap = rows_needed(explorer, area.width, false, 1) <= area.height && area.height >= TALLEST_STRIP,
         brief = rows_needed(explorer, area.width, false, 0) > area.height;
    int excess = MAX(rows_needed(explorer, area.width, brief, gap) - area.height, 0);
    Passages passages = passages_of(explorer, brief);
    for (size_t k = 0; k < passages.count; k++) {
        const Passage *passage = &passages.items[k];
        int rows = passage_rows(lesson_state, passage, area.width) - (k || passage->ink == INK_TITLE ? 0 : excess);
        Rect place = cut_top(&area, MAX(rows, 0));
        if (passage->text)
            draw_marked_text(grid, &place, passage->ink, passage->text);
        else
            draw_choices(lesson_state, grid, place);
        cut_top(&area, gap);
        free(passage->text);
    }
    return !excess;
}

static bool is_asking(const Explorer *explorer) {
    const LessonState *lesson_state = lesson_of(&explorer->workspace);
    return lesson_state->session == explorer->workspace.session && lesson_state->stage == STAGE_ASKING;
}

// With its rule. A question may take more of the view than a task, which is done there.
static int strip_rows(const Explorer *explorer, int width, int height) {
    int wanted = is_asking(explorer) ? rows_needed(explorer, width - 2, true, 0) + 1 : 0;
    return CLAMP(MAX(height / 4, wanted), STRIP_ROWS, TALLEST_STRIP);
}

bool lesson_fits(const Explorer *explorer) {
    enum { HEIGHT = 22 }; // between the tabs and the footer
    return rows_needed(explorer, VIEW_WIDTH - 2, true, 0) < strip_rows(explorer, VIEW_WIDTH, HEIGHT);
}

static bool has_lesson_beside(const Explorer *explorer) {
    const View *view = current_view(explorer);
    return lesson_of(&explorer->workspace)->session && !view->needs_no_model;
}

const char *lesson_key(const Explorer *explorer, const char *key) {
    bool in_sight = has_lesson_beside(explorer) || current_view(explorer) == &lessons_view;
    for (size_t k = 0; in_sight && is_asking(explorer) && k < lesson_of(&explorer->workspace)->choices.count; k++)
        if (key[0] == choice_letter(k) && !key[1])
            return guess_commands[k];
    return NULL;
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
    static const char *const letters[MOST_CHOICES + 1] = {[2] = "a or b", "a, b or c", "a, b, c or d"};
    if (is_asking(explorer))
        pen_write_right(pen, with(ink(pen->grid, INK_TITLE), BOLD), " press %s ", letters[lesson_state->choices.count]);
    if (!all_shown)
        write_key(explorer, pen, "7", "view lessons", "read it all");
    write_key(explorer, pen, ">", "scene +1", lesson_state->scene == lesson_state->lesson.scenes ? "finish" : "next");
    if (!lesson_state->done && lesson_asks(&lesson_state->lesson, lesson_state->scene))
        write_key(explorer, pen, "!", "answer", "answer");
    if (is_asking(explorer))
        return;
    write_key(explorer, pen, "R", "scene reset", "reset");
    if (lesson_state->scene > 1)
        write_key(explorer, pen, "<", "scene -1", "back");
}

static void write_heading(const LessonState *lesson_state, Pen *pen, const char *margin) {
    pen_write(pen, ink(pen->grid, INK_DIM), "%s%zu/%zu ", margin, lesson_state->scene, lesson_state->lesson.scenes);
    if (lesson_state->done)
        pen_write(pen, with(ink(pen->grid, INK_GOOD), BOLD), "%s ",
                  lesson_state_mark(lesson_state, lesson_state->scene) == MARK_SHOWN ? "! shown" : "✓ done");
    pen_write(pen, with(ink(pen->grid, INK_TEXT), BOLD), "%s ",
              lesson_value(&lesson_state->lesson, lesson_state->scene, PART_SCENE));
}

static const char *scene_sign(const LessonState *lesson_state, size_t scene) {
    Mark mark = lesson_state_mark(lesson_state, scene);
    return mark == MARK_OPEN && scene == lesson_state->scene ? "●" : mark_signs[mark];
}

static Style scene_style(const LessonState *lesson_state, const Grid *grid, size_t scene) {
    bool here = scene == lesson_state->scene;
    const Ink inks[MARKS] = {here ? INK_ACCENT : INK_DIM, INK_WARNING, INK_GOOD};
    return with(ink(grid, inks[lesson_state_mark(lesson_state, scene)]), here ? BOLD : 0);
}

bool write_lesson_status(Explorer *explorer, Pen *pen) {
    const LessonState *lesson_state = lesson_of(&explorer->workspace);
    const Session *session = explorer->workspace.session;
    if (session != lesson_state->session)
        return false;
    pen_write(pen, ink(pen->grid, INK_TITLE), "%s ", lesson_value(&lesson_state->lesson, 0, PART_TITLE));
    for (size_t scene = 1; scene <= lesson_state->lesson.scenes && pen_room(pen) > 1; scene++) {
        grid_target(pen->grid, (Rect){pen->x++, pen->y, 2, 1}, (Target){"scene", (long)scene, -1});
        pen_write(pen, scene_style(lesson_state, pen->grid, scene), "%s", scene_sign(lesson_state, scene));
    }
    if (lesson_state->logbook.trouble)
        pen_write_right(pen, ink(pen->grid, INK_WARNING), " not saved: see :progress");
    else if (session->assumptions.count && strpbrk(lesson_state->opened, "./")) // a sample's are beside the point
        pen_write_right(pen, ink(pen->grid, INK_DIM), " i lists %s",
                        counted(session->assumptions.count, "assumption").text);
    return true;
}

static void draw_scenes(const LessonState *lesson_state, Grid *grid, Rect area) {
    Rect inside = draw_panel(grid, area, "scenes");
    for (size_t scene = 1; scene <= lesson_state->lesson.scenes && !is_empty(inside); scene++) {
        Rect row = cut_top(&inside, 1);
        Pen pen = pen_at(grid, row, 0);
        pen_write(&pen, scene_style(lesson_state, grid, scene), "%s %s", scene_sign(lesson_state, scene),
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
        draw_strip(explorer, grid, cut_bottom(area, strip_rows(explorer, area->width, area->height)));
        return;
    }
    Rect side = cut_right(area, MIN(area->width - VIEW_WIDTH, WIDEST_PANEL));
    size_t list = lesson_of(&explorer->workspace)->lesson.scenes + 2;
    if ((size_t)side.height >= list + LEAST_TEXT_ROWS)
        draw_scenes(lesson_of(&explorer->workspace), grid, cut_bottom(&side, (int)list));
    draw_lesson_panel(explorer, grid, side);
}

bool draw_lesson_beside(Explorer *explorer, Grid *grid, Rect *area) {
    if (has_lesson_beside(explorer))
        draw_beside(explorer, grid, area);
    return lesson_of(&explorer->workspace)->session;
}
