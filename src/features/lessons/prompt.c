// The commands that move through lessons.
#include "features/coverage/state.h"
#include "features/lessons/lessons.h"
#include "rnnscope/base/memory.h"

#include <string.h>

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
    Strings paths = lesson_paths();
    size_t place = strings_find(&paths, lesson_state->lesson.path),
           next = place != NOT_FOUND && place + 1 < paths.count ? place + 1 : NOT_FOUND;
    strings_free(&paths);
    logbook_add(&lesson_state->logbook, workspace, &lesson_state->lesson, (LogEntry){1});
    const LessonRecord *record = record_of_lesson(&lesson_state->logbook.progress, &lesson_state->lesson);
    size_t shown_count = count_marks(record, MARK_SHOWN);
    workspace_say(workspace, MESSAGE_INFO, "That is the end of \"%s\": %zu of %s done%s.%s", record->title,
                  count_marks(record, MARK_SOLVED), counted(record->count, "task").text,
                  shown_count ? phrase(", %zu shown", shown_count).text : "",
                  next == NOT_FOUND ? "" : " Enter goes on.");
    show_recap(explorer_of(workspace), next);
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
        // "Right." reads like the end of the scene.
        if (call->text[0] == '+' && lesson_state->question && lesson_state->answered && !lesson_state->done &&
            !lesson_state->reminded && lesson_state->stage == STAGE_READY) {
            lesson_state->reminded = true;
            workspace_say(workspace, MESSAGE_STOP, "The task at ▶ is still to do. > again skips it.");
            return true;
        }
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
            lesson_asks(&lesson_state->lesson, lesson_state->scene) ||
            FAIL(error, "this scene has no answer to show; 'scene +1' goes on")) &&
           lesson_state_go(lesson_state, workspace, lesson_state->scene, true, error);
}

static bool act_guess(Workspace *workspace, const Call *call, Error *error) {
    LessonState *lesson_state = lesson_of(workspace);
    if (!require_lesson(lesson_state, error))
        return false;
    if (lesson_state->stage != STAGE_ASKING || lesson_state->session != workspace->session)
        return FAIL(error, "no question is waiting for an answer");
    for (size_t k = 0; k < lesson_state->choices.count; k++) {
        if (string_equal(call->text, phrase("%c", choice_letter(k)).text)) {
            lesson_state_guess(lesson_state, workspace, k);
            return lesson_state_follow(lesson_state, workspace, error);
        }
    }
    return FAIL_USAGE(error, "guess takes a letter from a to %c", choice_letter(lesson_state->choices.count - 1));
}

static void report_own_progress(const Logbook *logbook, const Workspace *workspace, Report *report) {
    for (size_t k = 0; k < logbook->progress.count; k++) {
        const LessonRecord *record = &logbook->progress.lessons[k];
        report_row(report, "%s\t%zu solved\t%zu shown\t%zu open", shown(record->title).text,
                   count_marks(record, MARK_SOLVED), count_marks(record, MARK_SHOWN), count_marks(record, MARK_OPEN));
    }
    report_end_table(report);
    char *path = logbook_path(logbook, workspace);
    if (path)
        report_row(report, "Progress is kept in %s", path);
    else
        report_row(report, "Progress lasts only until you quit%s%s", logbook->trouble ? ": " : ".",
                   logbook->trouble ? logbook->trouble : "");
    report_row(report, "Hand it in: press Enter, and type a file and your name, as in ada.json Ada");
    report_action(report, "prompt progress");
    report_end_table(report);
    free(path);
}

static bool act_progress(Workspace *workspace, const Call *call, Error *error) {
    Logbook *logbook = &lesson_of(workspace)->logbook;
    if (!call->words.count) {
        Report report = report_new();
        logbook_refresh(logbook, workspace);
        report_own_progress(logbook, workspace, &report);
        workspace_show(workspace, "progress", &report);
        workspace->page.selected = workspace->page.lines.count - 1;
        return true;
    }
    const char *path = call->words.items[0];
    // Or the first half of a name would become a file.
    if (!path_has_extension(path, ".json"))
        return FAIL_USAGE(error, "give a .json file first, and then your name, as in: progress ada.json Ada Byron");
    char *learner =
        call->words.count > 1 ? strings_join(&(Strings){call->words.items + 1, call->words.count - 1}, " ") : NULL;
    bool ok = logbook_hand_in(logbook, workspace, path, learner, error);
    if (ok)
        workspace_say(workspace, MESSAGE_INFO, "Wrote %s. That is the file to hand in.", path);
    free(learner);
    return ok;
}

// view(NAME) and metric(NAME): whether that one is up, for a task that is to go and look, or a hint for the lost.
static bool read_shown_term(Workspace *workspace, UNUSED Place place, const char **text, Value *value, Error *error) {
    bool of_view = take_word(text, "view(");
    if (!of_view && !take_word(text, "metric("))
        return true;
    size_t length = strcspn(*text, ")");
    Phrase name = phrase("%.*s", (int)length, *text);
    *text += length;
    if (!take_word(text, ")"))
        return FAIL(error, "a ')' is missing after %s", name.text);
    if (of_view) {
        const View *view = view_find(name.text, error);
        return view && give_number(value, string_equal(workspace->view, view->name));
    }
    MetricId id = metric_named(name.text);
    return id == METRICS ? FAIL(error, "there is no metric '%s'; 'help metrics' lists them", name.text)
                         : give_number(value, coverage_of(workspace)->metric == id);
}

static const Command commands[] = {
    {"lesson", "[N|FILE|close]", "open a lesson; alone, list them, or the open one's scenes", 0, act_lesson,
     complete_lesson},
    {"scene", "N|+N|-N|reset", "go to a scene of the lesson, or set this one afresh", IN_SESSION, act_scene},
    {"answer", "", "show the answer to the lesson's task, and run it", IN_SESSION, act_answer},
    {"guess", "a|b|c|d", "answer the lesson's question", IN_SESSION, act_guess},
    {"progress", "[FILE [NAME]]", "show what you have done of the lessons, or write it to a file to hand in", 0,
     act_progress},
    {0},
};

static void free_state(Workspace *workspace) {
    lesson_state_close(lesson_of(workspace));
    logbook_free(&lesson_of(workspace)->logbook);
}

static const Binding keys[] = {
    {"7", "view lessons"},
    {">", "scene +1", .does = "go to the lesson's next scene"},
    {"<", "scene -1", .does = "go to the lesson's scene before"},
    {"R", "scene reset", .does = "start the lesson's scene again"},
    {"!", "answer"},
    {0},
};

const Feature lessons_feature = {
    .commands = {commands, teacher_commands},
    .views = {&lessons_view},
    .keys = keys,
    .read_term = read_shown_term,
    .state_size = sizeof(LessonState),
    .outlasts_session = true,
    .free_state = free_state,
    .after_command = follow_lesson,
};
