// What does all this mean? The list of lessons, or the open one's scenes.
#include "features/lessons/lessons.h"
#include "rnnscope/base/memory.h"

typedef struct {
    Page page;
    size_t input_serial, scene; // the list is made again for another scene
    bool done;
    size_t next; // the lesson to offer first, from 0
} LessonListState;

void list_lessons(Report *report) {
    Strings paths = lesson_paths();
    for (size_t k = 0; k < paths.count; k++) {
        Lesson lesson;
        Error ignored; // choosing it shows the error
        bool read = lesson_read(&lesson, paths.items[k], &ignored);
        report_row(report, "%zu\t%s\t%s", k + 1,
                   shown(read ? lesson_value(&lesson, 0, PART_TITLE) : path_name(paths.items[k])).text,
                   read ? shown(lesson_value(&lesson, 0, PART_ABOUT)).text : "cannot be read");
        report_action(report, "lesson %zu", k + 1);
        lesson_free(&lesson);
    }
    report_end_table(report);
    strings_free(&paths);
}

static void list_scenes(const LessonState *lesson_state, Report *report) {
    for (size_t scene = 1; scene <= lesson_state->lesson.scenes; scene++) {
        report_row(report, "%s %zu %s", lesson_state->solved[scene] ? "✓" : " ", scene,
                   shown(lesson_value(&lesson_state->lesson, scene, PART_SCENE)).text);
        report_action(report, "scene %zu", scene);
    }
    report_row(report, "  close the lesson");
    report_action(report, "lesson close; view lessons");
}

static Page *lessons_list(Explorer *explorer) {
    LessonListState *state = view_state(explorer, &lessons_view);
    const LessonState *lesson_state = lesson_of(&explorer->workspace);
    if (state->page.title && state->input_serial == explorer->workspace.input_serial &&
        state->scene == lesson_state->scene && state->done == lesson_state->done)
        return &state->page;
    Report report = report_new();
    if (lesson_state->session) {
        list_scenes(lesson_state, &report);
    } else {
        list_lessons(&report);
        report_row(&report, "open a lesson file of your own…");
        report_action(&report, "prompt lesson");
    }
    page_take(&state->page, "lessons", &report);
    state->page.selected = lesson_state->session ? lesson_state->scene - 1 : state->next;
    *state = (LessonListState){state->page, explorer->workspace.input_serial, lesson_state->scene, lesson_state->done,
                               state->next};
    return &state->page;
}

static void draw_lessons(Explorer *explorer, Grid *grid, Rect area) {
    enum { WIDEST = 100, SCENES_WIDTH = 34, GUIDE_ROWS = 9 };
    Page *page = lessons_list(explorer);
    area = inset(area, MAX((area.width - WIDEST) / 2, 0), 0);
    if (lesson_of(&explorer->workspace)->session) {
        draw_list(grid, draw_panel(grid, cut_left(&area, MIN(SCENES_WIDTH, area.width * 2 / 5)), "scenes"), page);
        draw_lesson_panel(explorer, grid, area);
        return;
    }
    static const KeyHint keys[] = {{"> <", "the next scene, or the one before"},
                                   {"R", "set the scene afresh"},
                                   {"!", "show the answer, and run it"},
                                   {"7", "list the scenes"},
                                   {0}};
    int rows = (int)page->lines.count + 2;
    cut_top(&area, MAX(area.height - rows - GUIDE_ROWS, 0) / 3);
    area.height = MIN(area.height, rows + GUIDE_ROWS);
    if (area.height >= rows + GUIDE_ROWS)
        draw_key_hints(grid, cut_bottom(&area, GUIDE_ROWS), "in a lesson",
                       "Each scene sets a task, and checks it on the real model.", keys);
    draw_list(grid, draw_panel(grid, area, "lessons"), page);
}

void offer_lesson(Explorer *explorer, size_t index) {
    ((LessonListState *)view_state(explorer, &lessons_view))->next = index;
}

static void free_lessons(void *state) {
    page_close(&((LessonListState *)state)->page);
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
    "A lesson sets a scene in the live views, asks you to do something, and checks it on the real model. Every key "
    "and view works as usual. > and < change the scene, R resets it, and ! shows the answer.",
    draw_lessons,
    lessons_keys,

    .list = lessons_list,
    .own_hints = true,
    .needs_no_model = true,
    .state_size = sizeof(LessonListState),
    .free_state = free_lessons,
    .draw_beside = draw_lesson_beside,
    .write_status = write_lesson_status,
};
