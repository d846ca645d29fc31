#include "features/lessons/state.h"

#include "features/coverage/state.h"
#include "rnnscope/base/memory.h"

static void forget_texts(LessonState *state) {
    string_replace(&state->text, NULL);
    string_replace(&state->task, NULL);
    string_replace(&state->hint, NULL);
    string_replace(&state->result, NULL);
}

void lesson_state_close(LessonState *state) {
    forget_texts(state);
    lesson_free(&state->lesson);
    session_release(state->session);
    free(state->solved);
    *state = (LessonState){0};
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
static bool take_in(LessonState *state, const Workspace *workspace, const Part *part, Error *error) {
    bool holds;
    switch (part->kind) {
    case PART_TEXT:
        return fill_in(workspace, part, &state->text, error);
    case PART_TASK:
        return fill_in(workspace, part, &state->task, error);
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

static const Part *run_commands(LessonState *state, Workspace *workspace, PartKind kind, Error *error) {
    for (; state->next_part < state->lesson.count && !workspace->job; state->next_part++) {
        const Part *part = &state->lesson.parts[state->next_part];
        if (part->kind == kind && (!part->scene || part->scene == state->scene) &&
            !workspace_execute(workspace, part->value, error))
            return part;
    }
    return NULL;
}

static const Part *set_scene(LessonState *state, Workspace *workspace, Error *error) {
    const Part *failed = run_commands(state, workspace, PART_DO, error);
    if (failed || workspace->job)
        return failed;
    for (const Part *part = state->lesson.parts; part < state->lesson.parts + state->lesson.count; part++)
        if (part->scene == state->scene && !take_in(state, workspace, part, error))
            return part;
    // The scene is where the learner starts: undo and Esc do not lead behind it.
    revisions_clear(&workspace->done);
    string_replace(&workspace->earlier_view, NULL);
    string_replace(&workspace->message, NULL);
    coverage_of(workspace)->gained_from = working_suite(&workspace->state)->count;
    state->stage = state->shows_answer ? STAGE_ANSWERING : STAGE_READY;
    state->next_part = 0;
    return NULL;
}

static const Part *try_check(LessonState *state, const Workspace *workspace, Error *error) {
    const Part *check = lesson_part(&state->lesson, state->scene, PART_CHECK, 0),
               *done = lesson_part(&state->lesson, state->scene, PART_DONE, 0);
    bool holds = false;
    // It made sense when the scene was set, so an error only means that the learner is somewhere else.
    if (!check || !test(workspace, check, &holds, error) || !holds)
        return NULL;
    if (done && !fill_in(workspace, done, &state->result, error))
        return done;
    state->done = state->solved[state->scene] = true;
    return NULL;
}

static const Part *find_hint(LessonState *state, const Workspace *workspace, Error *error) {
    const Part *when;
    state->mistake = NULL;
    for (size_t k = 0; !state->done && (when = lesson_part(&state->lesson, state->scene, PART_WHEN, k)); k++) {
        bool holds = false;
        if (test(workspace, when, &holds, error) && holds) {
            state->mistake = when;
            return fill_in(workspace, when + 1, &state->hint, error) ? NULL : when + 1;
        }
    }
    return NULL;
}

bool lesson_state_follow(LessonState *state, Workspace *workspace, Error *error) {
    if (!state->session || state->session != workspace->session)
        return true;
    const Part *failed = state->stage == STAGE_SETTING ? set_scene(state, workspace, error) : NULL;
    if (state->stage == STAGE_ANSWERING) {
        failed = run_commands(state, workspace, PART_ANSWER, error);
        state->stage = failed || workspace->job ? STAGE_ANSWERING : STAGE_READY;
    }
    if (state->stage == STAGE_READY && !state->done && !workspace->playing && !workspace->job) {
        failed = try_check(state, workspace, error);
        failed = failed ? failed : find_hint(state, workspace, error);
    }
    // A key does not wait for coverage to be measured. The part is tried again when it has been.
    if (!failed || (workspace->handling_key && workspace->background))
        return true;
    lesson_blame(&state->lesson, failed, error);
    state->stage = STAGE_BROKEN;
    string_replace(&state->result, error->message);
    return false;
}

// Changes nothing when it fails.
static bool begin_scene(LessonState *state, Workspace *workspace, size_t scene, Error *error) {
    const Part *open = lesson_part(&state->lesson, scene, PART_OPEN, 0);
    open = open ? open : lesson_part(&state->lesson, 0, PART_OPEN, 0);
    Session *session = string_equal(open->value, state->opened)
                           ? session_retain(state->session)
                           : lesson_open_session(&state->lesson, open->value, workspace->session, error);
    if (!session || !workspace_open(workspace, session, error)) {
        session_release(session);
        return lesson_blame(&state->lesson, open, error);
    }
    session_release(state->session);
    forget_texts(state);
    *state = (LessonState){state->lesson, state->solved, session, open->value, scene};
    return true;
}

bool lesson_state_go(LessonState *state, Workspace *workspace, size_t scene, bool with_answer, Error *error) {
    if (!begin_scene(state, workspace, scene, error))
        return false;
    state->shows_answer = with_answer;
    return lesson_state_follow(state, workspace, error);
}

bool lesson_state_open(LessonState *state, Workspace *workspace, const char *path, Error *error) {
    LessonState fresh = {0};
    if (!lesson_read(&fresh.lesson, path, error) || !begin_scene(&fresh, workspace, 1, error)) {
        lesson_state_close(&fresh);
        return false;
    }
    lesson_state_close(state);
    *state = fresh;
    state->solved = NEW(bool, fresh.lesson.scenes + 1);
    return lesson_state_follow(state, workspace, error);
}

char *lesson_state_answer(const LessonState *state) {
    Text answer = {0};
    const Part *part;
    for (size_t k = 0; (part = lesson_part(&state->lesson, state->scene, PART_ANSWER, k)); k++)
        text_add(&answer, "%s%s", k ? "; " : "", part->value);
    return text_take(&answer);
}
