#include "features/lessons/state.h"

#include "rnnscope/base/memory.h"

static void forget_texts(Tutor *tutor) {
    string_replace(&tutor->text, NULL);
    string_replace(&tutor->task, NULL);
    string_replace(&tutor->hint, NULL);
    string_replace(&tutor->result, NULL);
}

void tutor_close(Tutor *tutor) {
    forget_texts(tutor);
    lesson_free(&tutor->lesson);
    session_release(tutor->session);
    free(tutor->solved);
    *tutor = (Tutor){0};
}

static bool fill_in(const Workspace *workspace, const Part *part, char **slot, Error *error) {
    free(*slot);
    *slot = fill_in_text(workspace, part->value, error);
    return *slot != NULL;
}

static bool test(const Workspace *workspace, const Part *part, bool *holds, Error *error) {
    Scope scope = workspace_scope(workspace, workspace->state.cursor);
    return expression_test(part->value, &scope, holds, error);
}

// What the scene says, once its commands have run.
static bool take_in(Tutor *tutor, const Workspace *workspace, const Part *part, Error *error) {
    bool holds;
    switch (part->kind) {
    case PART_TEXT:
        return fill_in(workspace, part, &tutor->text, error);
    case PART_TASK:
        return fill_in(workspace, part, &tutor->task, error);
    case PART_CHECK:
    case PART_WHEN:
        return test(workspace, part, &holds, error);
    case PART_ASSUME:
        return test(workspace, part, &holds, error) &&
               (holds || FAIL(error, "the scene assumes %s, which is not so of this model", part->value));
    default:
        return true;
    }
}

// Each of these returns the part that failed, or NULL.

static const Part *run_commands(Tutor *tutor, Workspace *workspace, PartKind kind, Error *error) {
    for (; tutor->next_part < tutor->lesson.count && !workspace->job; tutor->next_part++) {
        const Part *part = &tutor->lesson.parts[tutor->next_part];
        if (part->kind == kind && (!part->scene || part->scene == tutor->scene) &&
            !workspace_execute(workspace, part->value, error))
            return part;
    }
    return NULL;
}

static const Part *set_scene(Tutor *tutor, Workspace *workspace, Error *error) {
    const Part *failed = run_commands(tutor, workspace, PART_DO, error);
    if (failed || workspace->job)
        return failed;
    for (const Part *part = tutor->lesson.parts; part < tutor->lesson.parts + tutor->lesson.count; part++)
        if (part->scene == tutor->scene && !take_in(tutor, workspace, part, error))
            return part;
    // The scene is where the learner starts: undo and Esc do not lead behind it.
    revisions_clear(&workspace->done);
    string_replace(&workspace->earlier_view, NULL);
    string_replace(&workspace->message, NULL);
    workspace->survey.gained_from = workspace->state.suite->count;
    tutor->stage = tutor->shows_answer ? STAGE_ANSWERING : STAGE_READY;
    tutor->next_part = 0;
    return NULL;
}

static const Part *try_check(Tutor *tutor, const Workspace *workspace, Error *error) {
    const Part *check = lesson_part(&tutor->lesson, tutor->scene, PART_CHECK, 0),
               *done = lesson_part(&tutor->lesson, tutor->scene, PART_DONE, 0);
    bool holds = false;
    // It made sense when the scene was set, so an error only means that the learner is somewhere else.
    if (!check || !test(workspace, check, &holds, error) || !holds)
        return NULL;
    if (done && !fill_in(workspace, done, &tutor->result, error))
        return done;
    tutor->done = tutor->solved[tutor->scene] = true;
    return NULL;
}

static const Part *find_hint(Tutor *tutor, const Workspace *workspace, Error *error) {
    const Part *when;
    tutor->slip = NULL;
    for (size_t k = 0; !tutor->done && (when = lesson_part(&tutor->lesson, tutor->scene, PART_WHEN, k)); k++) {
        bool holds = false;
        if (test(workspace, when, &holds, error) && holds) {
            tutor->slip = when;
            return fill_in(workspace, when + 1, &tutor->hint, error) ? NULL : when + 1;
        }
    }
    return NULL;
}

bool tutor_follow(Tutor *tutor, Workspace *workspace, Error *error) {
    if (!tutor->session || tutor->session != workspace->session)
        return true;
    const Part *failed = tutor->stage == STAGE_SETTING ? set_scene(tutor, workspace, error) : NULL;
    if (tutor->stage == STAGE_ANSWERING) {
        failed = run_commands(tutor, workspace, PART_ANSWER, error);
        tutor->stage = failed || workspace->job ? STAGE_ANSWERING : STAGE_READY;
    }
    if (tutor->stage == STAGE_READY && !tutor->done && !workspace->playing && !workspace->job) {
        failed = try_check(tutor, workspace, error);
        failed = failed ? failed : find_hint(tutor, workspace, error);
    }
    // A key does not wait for coverage to be measured. The part is tried again when it has been.
    if (!failed || (workspace->handling_key && workspace->chore))
        return true;
    lesson_blame(&tutor->lesson, failed, error);
    tutor->stage = STAGE_BROKEN;
    string_replace(&tutor->result, error->message);
    return false;
}

// Changes nothing when it fails.
static bool begin_scene(Tutor *tutor, Workspace *workspace, size_t scene, Error *error) {
    const Part *open = lesson_part(&tutor->lesson, scene, PART_OPEN, 0);
    open = open ? open : lesson_part(&tutor->lesson, 0, PART_OPEN, 0);
    Session *session = string_equal(open->value, tutor->opened)
                           ? session_retain(tutor->session)
                           : lesson_open_session(&tutor->lesson, open->value, workspace->session, error);
    if (!session || !workspace_open(workspace, session, error)) {
        session_release(session);
        return lesson_blame(&tutor->lesson, open, error);
    }
    session_release(tutor->session);
    forget_texts(tutor);
    *tutor = (Tutor){tutor->lesson, tutor->solved, session, open->value, scene};
    return true;
}

bool tutor_go(Tutor *tutor, Workspace *workspace, size_t scene, bool with_answer, Error *error) {
    if (!begin_scene(tutor, workspace, scene, error))
        return false;
    tutor->shows_answer = with_answer;
    return tutor_follow(tutor, workspace, error);
}

bool tutor_open(Tutor *tutor, Workspace *workspace, const char *path, Error *error) {
    Tutor fresh = {0};
    if (!lesson_read(&fresh.lesson, path, error) || !begin_scene(&fresh, workspace, 1, error)) {
        tutor_close(&fresh);
        return false;
    }
    tutor_close(tutor);
    *tutor = fresh;
    tutor->solved = NEW(bool, fresh.lesson.scenes + 1);
    return tutor_follow(tutor, workspace, error);
}

char *tutor_answer(const Tutor *tutor) {
    Text answer = {0};
    const Part *part;
    for (size_t k = 0; (part = lesson_part(&tutor->lesson, tutor->scene, PART_ANSWER, k)); k++)
        text_add(&answer, "%s%s", k ? "; " : "", part->value);
    return text_take(&answer);
}
