// What does all this mean? The list of lessons, or the open one's scenes, and the commands that move through them.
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
    const LessonState *lesson_state = &explorer->lesson_state;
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
    report_free(&report);
    state->page.selected = lesson_state->session ? lesson_state->scene - 1 : state->next;
    *state = (LessonListState){state->page, explorer->workspace.input_serial, lesson_state->scene, lesson_state->done,
                               state->next};
    return &state->page;
}

static void draw_lessons(Explorer *explorer, Grid *grid, Rect area) {
    enum { WIDEST = 100, SCENES_WIDTH = 34, GUIDE_ROWS = 9 };
    Page *page = lessons_list(explorer);
    area = inset(area, MAX((area.width - WIDEST) / 2, 0), 0);
    if (explorer->lesson_state.session) {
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

static void free_lessons(void *state) {
    page_close(&((LessonListState *)state)->page);
}

bool follow_lesson(Workspace *workspace, Error *error) {
    return lesson_state_follow(&explorer_of(workspace)->lesson_state, workspace, error);
}

static bool require_lesson(const LessonState *lesson_state, Error *error) {
    return lesson_state->session || FAIL(error, "no lesson is open; 'lesson' lists them");
}

static bool act_lesson(Workspace *workspace, const Call *call, Error *error) {
    LessonState *lesson_state = &explorer_of(workspace)->lesson_state;
    size_t number;
    if (call->words.count > 1)
        return fail_operands(error, "lesson");
    if (!call->words.count) {
        workspace_set_view(workspace, lessons_view.name);
        return true;
    }
    const char *word = call->words.items[0];
    if (string_equal(word, "close")) {
        bool was_open = require_lesson(lesson_state, error);
        lesson_state_close(lesson_state);
        return was_open;
    }
    if (!parse_size(word, &number))
        return lesson_state_open(lesson_state, workspace, word, error);
    Strings paths = lesson_paths();
    bool ok = number >= 1 && number <= paths.count
                  ? lesson_state_open(lesson_state, workspace, paths.items[number - 1], error)
                  : FAIL_USAGE(error, "there is no lesson %zu; 'lesson' lists the %zu installed", number, paths.count);
    strings_free(&paths);
    return ok;
}

static void complete_lesson(const Workspace *workspace, const Strings *typed, Strings *choices) {
    (void)workspace;
    if (typed->count)
        return;
    Strings paths = lesson_paths();
    for (size_t k = 0; k < paths.count; k++)
        strings_add(choices, "%zu", k + 1);
    strings_add(choices, "close");
    strings_free(&paths);
}

static bool finish_lesson(LessonState *lesson_state, Workspace *workspace) {
    size_t tasks = 0, solved = 0;
    for (size_t scene = 1; scene <= lesson_state->lesson.scenes; scene++) {
        tasks += lesson_part(&lesson_state->lesson, scene, PART_CHECK, 0) != NULL;
        solved += lesson_state->solved[scene];
    }
    Strings paths = lesson_paths();
    size_t place = strings_find(&paths, lesson_state->lesson.path),
           next = place != NOT_FOUND && place + 1 < paths.count ? place + 1 : 0;
    strings_free(&paths);
    ((LessonListState *)view_state(explorer_of(workspace), &lessons_view))->next = next;
    workspace_say(workspace, MESSAGE_INFO, "That is the end of \"%s\": %zu of %s done.%s",
                  lesson_value(&lesson_state->lesson, 0, PART_TITLE), solved, counted(tasks, "task").text,
                  next ? " Enter goes on." : "");
    lesson_state_close(lesson_state);
    workspace_set_view(workspace, lessons_view.name);
    return true;
}

static bool act_scene(Workspace *workspace, const Call *call, Error *error) {
    LessonState *lesson_state = &explorer_of(workspace)->lesson_state;
    if (!require_lesson(lesson_state, error))
        return false;
    size_t count = lesson_state->lesson.scenes, scene = lesson_state->scene, moved;
    if (parse_move(call->text, scene - 1, count, &moved)) {
        if (call->text[0] == '+' && scene == count)
            return finish_lesson(lesson_state, workspace);
        if (call->text[0] == '-' && scene == 1)
            return FAIL(error, "this is the first scene");
        scene = moved + 1;
    } else if (!string_equal(call->text, "reset") && !(parse_size(call->text, &scene) && scene && scene <= count)) {
        return FAIL_USAGE(error, "scene takes +N, -N, reset, or a number from 1 to %zu", count);
    }
    return lesson_state_go(lesson_state, workspace, scene, false, error);
}

static bool act_answer(Workspace *workspace, const Call *call, Error *error) {
    (void)call;
    LessonState *lesson_state = &explorer_of(workspace)->lesson_state;
    return require_lesson(lesson_state, error) &&
           (lesson_part(&lesson_state->lesson, lesson_state->scene, PART_ANSWER, 0) ||
            FAIL(error, "this scene has no answer to show; 'scene +1' goes on")) &&
           lesson_state_go(lesson_state, workspace, lesson_state->scene, true, error);
}

static const Command lesson_commands[] = {
    {"lesson", "[N|FILE|close]", "open a lesson; alone, list them, or the open one's scenes", 0, act_lesson,
     complete_lesson},
    {"scene", "N|+N|-N|reset", "go to a scene of the lesson, or set this one afresh", 0, act_scene},
    {"answer", "", "show the answer to the lesson's task, and run it", 0, act_answer},
    {0},
};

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
    lesson_commands,
    .list = lessons_list,
    .own_hints = true,
    .needs_no_model = true,
    .state_size = sizeof(LessonListState),
    .free_state = free_lessons,
};
