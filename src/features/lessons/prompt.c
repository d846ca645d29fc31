// The commands that move through lessons.
#include "features/lessons/lessons.h"

static bool follow_lesson(Workspace *workspace, Error *error) {
    return lesson_state_follow(lesson_of(workspace), workspace, error);
}

static bool require_lesson(const LessonState *lesson_state, Error *error) {
    return lesson_state->session || FAIL(error, "no lesson is open; 'lesson' lists them");
}

static bool act_lesson(Workspace *workspace, const Call *call, Error *error) {
    LessonState *lesson_state = lesson_of(workspace);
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

static void complete_lesson(UNUSED const Workspace *workspace, const Strings *typed, Strings *choices) {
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
    offer_lesson(explorer_of(workspace), next);
    workspace_say(workspace, MESSAGE_INFO, "That is the end of \"%s\": %zu of %s done.%s",
                  lesson_value(&lesson_state->lesson, 0, PART_TITLE), solved, counted(tasks, "task").text,
                  next ? " Enter goes on." : "");
    lesson_state_close(lesson_state);
    workspace_set_view(workspace, lessons_view.name);
    return true;
}

static bool act_scene(Workspace *workspace, const Call *call, Error *error) {
    LessonState *lesson_state = lesson_of(workspace);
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

static bool act_answer(Workspace *workspace, UNUSED const Call *call, Error *error) {
    LessonState *lesson_state = lesson_of(workspace);
    return require_lesson(lesson_state, error) &&
           (lesson_part(&lesson_state->lesson, lesson_state->scene, PART_ANSWER, 0) ||
            FAIL(error, "this scene has no answer to show; 'scene +1' goes on")) &&
           lesson_state_go(lesson_state, workspace, lesson_state->scene, true, error);
}

static const Command commands[] = {
    {"lesson", "[N|FILE|close]", "open a lesson; alone, list them, or the open one's scenes", 0, act_lesson,
     complete_lesson},
    {"scene", "N|+N|-N|reset", "go to a scene of the lesson, or set this one afresh", IN_SESSION, act_scene},
    {"answer", "", "show the answer to the lesson's task, and run it", IN_SESSION, act_answer},
    {0},
};

static void free_state(Workspace *workspace) {
    lesson_state_close(lesson_of(workspace));
}

static const Binding keys[] = {
    {"7", "view lessons"}, {">", "scene +1"}, {"<", "scene -1"}, {"R", "scene reset"}, {"!", "answer"}, {0},
};

const Feature lessons_feature = {
    .commands = {commands},
    .views = {&lessons_view},
    .keys = keys,
    .state_size = sizeof(LessonState),
    .outlasts_session = true,
    .free_state = free_state,
    .after_command = follow_lesson,
};
