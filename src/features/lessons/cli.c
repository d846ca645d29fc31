// The commands for a teacher: lessons and marks.
#include "features/lessons/lessons.h"
#include "rnnscope/base/memory.h"

static bool fail_problems(const LessonCheck *check, Error *error) {
    char *all = strings_join(&check->problems, "; ");
    FAIL(error, "%s: %s", counted(check->problems.count, "problem").text, all);
    free(all);
    return false;
}

static bool report_check(const Request *request, const char *path, Report *report, Error *error) {
    Explorer *explorer = explorer_new();
    arguments_set(&explorer->workspace.program.options, "threads", argument(request->options, "threads"));
    LessonCheck check;
    bool ok = lesson_check(explorer, path, &check, error) && (!check.problems.count || fail_problems(&check, error));
    if (ok) {
        report_number(report, "scenes", (double)check.scenes);
        report_number(report, "choices", (double)check.choices);
        report_number(report, "answers", (double)check.answers);
        report_number(report, "wrong", (double)check.wrong);
        report_row(report, "Each answer passes its check, and no wrong attempt does.");
        cJSON *notes = cJSON_AddArrayToObject(report->json, "notes");
        for (size_t k = 0; k < check.notes.count; k++)
            cJSON_AddItemToArray(notes, cJSON_CreateString(check.notes.items[k]));
        strings_add_all(&report->notes, &check.notes);
    }
    lesson_check_free(&check);
    explorer_free(explorer);
    return ok;
}

static bool run_lessons(const Request *request, Report *report, Error *error) {
    if (request->options->operands.count)
        return FAIL_USAGE(error, "lessons takes no operand; to try a file: rnnscope lessons --check FILE; "
                                 "to take a lesson: rnnscope -e 'lesson 1'");
    if (argument(request->options, "check"))
        return report_check(request, argument(request->options, "check"), report, error);
    Strings paths = lesson_paths();
    cJSON *list = cJSON_AddArrayToObject(report->json, "lessons");
    bool ok = true;
    for (size_t k = 0; ok && k < paths.count; k++) {
        Lesson lesson;
        if (!(ok = lesson_read(&lesson, paths.items[k], error)))
            break;
        cJSON *item = json_append_object(list);
        cJSON_AddStringToObject(item, "name", lesson.name);
        cJSON_AddStringToObject(item, "title", lesson_value(&lesson, 0, PART_TITLE));
        cJSON_AddNumberToObject(item, "scenes", (double)lesson.scenes);
        cJSON_AddStringToObject(item, "about", lesson_value(&lesson, 0, PART_ABOUT));
        cJSON_AddStringToObject(item, "file", lesson.path);
        lesson_free(&lesson);
    }
    strings_free(&paths);
    list_lessons(NULL, report);
    report_row(report, "Take one with: rnnscope -e 'lesson 1'");
    return ok;
}

static bool act_lessons(Workspace *workspace, const Call *call, Error *error) {
    if (call->words.count)
        return FAIL_USAGE(error, "a lesson is checked from the command line; here, open one with: lesson N|FILE");
    workspace_set_view(workspace, lessons_view.name);
    return true;
}

static bool run_marks(const Request *request, Report *report, Error *error) {
    return report_marks(&request->options->operands, request->out, report, error);
}

static bool act_marks(Workspace *workspace, const Call *call, Error *error) {
    Report report = report_new();
    bool ok = report_marks(&call->words, NULL, &report, error);
    if (ok)
        workspace_show(workspace, "marks", &report);
    report_free(&report);
    return ok;
}

static const Option lessons_options[] = {
    {"check", OPTION_FILE, "FILE",
     "play this lesson's choices, answers and wrong attempts; status 1 if one misbehaves"},
    {0},
};

const Command teacher_commands[] = {
    {"lessons", "", "list the lessons, or check one of your own", OPENS_FILES | NO_MODEL, act_lessons,
     .run = run_lessons, .options = lessons_options},
    {"marks", "FILE...", "make one table from the progress files of a class", OPENS_FILES | NO_MODEL, act_marks,
     .run = run_marks, .outputs = ".csv"},
    {0},
};
