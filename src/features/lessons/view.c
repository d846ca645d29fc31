// What does all this mean? The list of lessons, or the open one's scenes.
#include "features/lessons/lessons.h"
#include "rnnscope/base/memory.h"

typedef struct {
    Page page;
    size_t input_serial, scene; // the list is made again for another scene
    bool done;
    size_t next;    // the lesson to offer first, from 0
    char *finished; // the title of the lesson that has just ended, or NULL
    Strings recap;
} LessonListState;

// A sign for each scene, once it has been begun.
static void add_signs(Text *row, const LessonRecord *record) {
    for (size_t k = 0; record && k < record->count; k++)
        text_add(row, "%s", mark_signs[record->scenes[k].mark]);
}

static const LearnerProgress *current_progress(const Workspace *workspace) {
    static const LearnerProgress none;
    if (!workspace)
        return &none;
    logbook_refresh(&lesson_of(workspace)->logbook, workspace);
    return &lesson_of(workspace)->logbook.progress;
}

// The first that was left in the middle, from 0; else 0.
static size_t lesson_under_way(const LearnerProgress *progress) {
    Strings paths = lesson_paths();
    size_t found = 0;
    for (size_t k = paths.count; k-- > 0;)
        for (size_t r = 0; r < progress->count; r++)
            if (progress->lessons[r].at > 1 && string_starts(path_name(paths.items[k]), progress->lessons[r].name))
                found = k;
    strings_free(&paths);
    return found;
}

void list_lessons(const Workspace *workspace, Report *report) {
    const LearnerProgress *progress = current_progress(workspace);
    Strings paths = lesson_paths();
    for (size_t k = 0; k < paths.count; k++) {
        Lesson lesson;
        Error ignored; // choosing it shows the error
        bool read = lesson_read(&lesson, paths.items[k], &ignored);
        Text row = {0};
        text_add(&row, "%zu\t%s\t", k + 1,
                 shown(read ? lesson_value(&lesson, 0, PART_TITLE) : path_name(paths.items[k])).text);
        if (progress->count) {
            add_signs(&row, record_of_lesson(progress, &lesson));
            text_add(&row, "\t");
        }
        report_row(report, "%s%s", row.bytes,
                   read ? shown(lesson_value(&lesson, 0, PART_ABOUT)).text : "cannot be read");
        text_free(&row);
        report_action(report, "lesson %zu", k + 1);
        lesson_free(&lesson);
    }
    report_end_table(report);
    strings_free(&paths);
}

static void list_scenes(const LessonState *lesson_state, Report *report) {
    for (size_t scene = 1; scene <= lesson_state->lesson.scenes; scene++) {
        Mark mark = lesson_state_mark(lesson_state, scene);
        report_row(report, "%s %zu %s", mark == MARK_OPEN ? " " : mark_signs[mark], scene,
                   shown(lesson_value(&lesson_state->lesson, scene, PART_SCENE)).text);
        report_action(report, "scene %zu", scene);
    }
    report_row(report, "  close the lesson");
    report_action(report, "lesson close; view lessons");
}

static Page *lessons_list(Explorer *explorer) {
    LessonListState *state = view_state(explorer, &lessons_view);
    LessonState *lesson_state = lesson_of(&explorer->workspace);
    if (state->page.title && state->input_serial == explorer->workspace.input_serial &&
        state->scene == lesson_state->scene && state->done == lesson_state->done)
        return &state->page;
    Report report = report_new();
    if (lesson_state->session) {
        list_scenes(lesson_state, &report);
    } else {
        list_lessons(&explorer->workspace, &report);
        if (lesson_state->logbook.progress.count) {
            report_row(&report, "hand in your progress…");
            report_action(&report, "progress");
        }
        report_row(&report, "open a lesson file of your own…");
        report_action(&report, "prompt lesson");
    }
    page_take(&state->page, "lessons", &report);
    size_t hand_in = strings_find(&state->page.actions, "progress");
    state->page.selected = lesson_state->session      ? lesson_state->scene - 1
                           : state->next == NOT_FOUND ? (hand_in == NOT_FOUND ? 0 : hand_in)
                           : state->next              ? state->next
                                                      : lesson_under_way(&lesson_state->logbook.progress);
    if (state->input_serial != explorer->workspace.input_serial)
        string_replace(&state->finished, NULL);
    state->input_serial = explorer->workspace.input_serial;
    state->scene = lesson_state->scene;
    state->done = lesson_state->done;
    return &state->page;
}

static void draw_recap(const LessonListState *state, Grid *grid, Rect *area) {
    enum { FRAME = 4, NUMBER = 3, LEAST_LIST = 5 };
    int rows = 2;
    for (size_t k = 0; k < state->recap.count; k++)
        rows += marked_text_rows(state->recap.items[k], area->width - FRAME - NUMBER);
    char *title = string_format("to take away · %s", state->finished);
    Rect inside = draw_panel(grid, cut_top(area, MIN(rows, area->height - LEAST_LIST)), title);
    Rect numbers = cut_left(&inside, NUMBER);
    for (size_t k = 0; k < state->recap.count; k++) {
        Pen pen = pen_at(grid, numbers, inside.y - numbers.y);
        pen_write(&pen, ink(grid, INK_TITLE), "%zu", k + 1);
        draw_marked_text(grid, &inside, INK_GOOD, state->recap.items[k]);
    }
    free(title);
}

static void draw_lessons(Explorer *explorer, Grid *grid, Rect area) {
    enum { WIDEST = 100, SCENES_WIDTH = 34, GUIDE_ROWS = 6 };
    Page *page = lessons_list(explorer);
    area = inset(area, MAX((area.width - WIDEST) / 2, 0), 0);
    if (lesson_of(&explorer->workspace)->session) {
        draw_list(grid, draw_panel(grid, cut_left(&area, MIN(SCENES_WIDTH, area.width * 2 / 5)), "scenes"), page);
        draw_lesson_panel(explorer, grid, area);
        return;
    }
    const LessonListState *state = view_state(explorer, &lessons_view);
    if (state->finished && state->recap.count)
        draw_recap(state, grid, &area);
    static const KeyHint keys[] = {{"> <", "the next scene, or the one before"},
                                   {"R", "set the scene afresh"},
                                   {"!", "show the answer, and run it"},
                                   {"7", "list the scenes"},
                                   {0}};
    int rows = (int)page->lines.count + 2;
    cut_top(&area, MAX(area.height - rows - GUIDE_ROWS, 0) / 3);
    if (area.height > rows)
        draw_lead_sentence(grid, &area, 1, "Learn by doing: each lesson sets tasks on a real model, and checks them.");
    area.height = MIN(area.height, rows + GUIDE_ROWS);
    if (area.height >= rows + GUIDE_ROWS)
        draw_key_list(grid, draw_panel(grid, cut_bottom(&area, GUIDE_ROWS), "in a lesson"), keys);
    Rect inside = draw_panel(grid, area, "lessons");
    draw_list(grid, inside, page);
    Pen edge = panel_bottom(grid, area);
    if (page->top + (size_t)inside.height < page->lines.count)
        pen_write_right(&edge, ink(grid, INK_DIM), " ↓ more ");
}

void show_recap(Explorer *explorer, size_t next) {
    LessonListState *state = view_state(explorer, &lessons_view);
    const Lesson *lesson = &lesson_of(&explorer->workspace)->lesson;
    const Part *line;
    page_close(&state->page);
    strings_free(&state->recap);
    for (size_t k = 0; (line = lesson_part(lesson, 0, PART_RECAP, k)); k++)
        strings_add(&state->recap, "%s", line->value);
    string_replace(&state->finished, lesson_value(lesson, 0, PART_TITLE));
    state->input_serial = explorer->workspace.input_serial;
    state->next = next;
}

static void free_lessons(void *state) {
    LessonListState *list = state;
    page_close(&list->page);
    strings_free(&list->recap);
    free(list->finished);
}

static const Binding lessons_keys[] = {
    {"Down j WheelDown", "scroll +1", "move", "↑↓"},
    {"Up k WheelUp", "scroll -1"},
    {"Enter", "choose", "open", "enter"},
    {"Escape", "cancel", "back", "esc"},
    {0},
};

const View lessons_view = {
    "lessons",
    "Lessons",
    7,
    "Learn by doing, on a real model. A lesson sets a scene in the live views, asks you to do something, and checks "
    "it. Every key "
    "and view works as usual. A letter answers a question. > and < change the scene, R resets it, and ! shows the "
    "answer, "
    "which marks the scene as shown and not as solved. A lesson resumes where you left it, and "
    "the command progress writes a file to hand in.",
    draw_lessons,
    lessons_keys,

    .list = lessons_list,
    .own_hints = true,
    .needs_no_model = true,
    .state_size = sizeof(LessonListState),
    .free_state = free_lessons,
    .draw_beside = draw_lesson_beside,
    .write_status = write_lesson_status,
    .key_beside = lesson_key,
};
