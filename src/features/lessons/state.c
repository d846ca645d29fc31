#include "features/lessons/state.h"

#include "app/job.h"
#include "features/coverage/state.h"
#include "rnnscope/base/memory.h"

static void forget_texts(LessonState *state) {
    string_replace(&state->text, NULL);
    string_replace(&state->task, NULL);
    string_replace(&state->question, NULL);
    strings_free(&state->choices);
    strings_free(&state->replies);
    string_replace(&state->hint, NULL);
    string_replace(&state->result, NULL);
}

void lesson_state_close(LessonState *state) {
    forget_texts(state);
    lesson_free(&state->lesson);
    session_release(state->session);
    *state = (LessonState){state->logbook};
}

static void log_scene(LessonState *state, const Workspace *workspace, Mark mark) {
    logbook_add(&state->logbook, workspace, &state->lesson, (LogEntry){state->scene, mark});
}

Mark lesson_state_mark(const LessonState *state, size_t scene) {
    const SceneRecord *record = scene_numbered(record_of_lesson(&state->logbook.progress, &state->lesson), scene);
    return record ? record->mark : MARK_OPEN;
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

static bool take_in_choice(LessonState *state, const Workspace *workspace, const Part *part, Error *error) {
    char *text = fill_in_text(workspace, part->value, error);
    if (!text)
        return false;
    if (part->kind == PART_REPLY) {
        string_replace(&state->replies.items[state->replies.count - 1], text);
    } else {
        strings_add(&state->choices, "%s", text);
        strings_add(&state->replies, "%s", "");
    }
    free(text);
    return true;
}

// What the scene says, once its commands have run.
static bool take_in(LessonState *state, const Workspace *workspace, const Part *part, Error *error) {
    bool holds;
    switch (part->kind) {
    case PART_TEXT:
        return fill_in(workspace, part, &state->text, error);
    case PART_TASK:
        return fill_in(workspace, part, &state->task, error);
    case PART_ASK:
        return fill_in(workspace, part, &state->question, error);
    case PART_CHOICE:
    case PART_RIGHT:
    case PART_REPLY:
        return take_in_choice(state, workspace, part, error);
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

static void begin_task(LessonState *state) {
    const Part *choice;
    for (size_t k = 0; (choice = lesson_choice(&state->lesson, state->scene, k)); k++)
        if (choice->kind == PART_RIGHT)
            state->reply = state->replies.items[k];
    state->answered = true;
    state->stage = state->shows_answer ? STAGE_ANSWERING : STAGE_READY;
}

static const Part *set_scene(LessonState *state, Workspace *workspace, Error *error) {
    const Part *failed = run_commands(state, workspace, PART_DO, error);
    if (failed || workspace->job)
        return failed;
    forget_texts(state);
    for (const Part *part = state->lesson.parts; part < state->lesson.parts + state->lesson.count; part++)
        if ((!part->scene || part->scene == state->scene) && !take_in(state, workspace, part, error))
            return part;
    // The scene is where the learner starts: undo and Esc do not lead behind it.
    revisions_clear(&workspace->done);
    if (state->lesson.version > 1)
        workspace_dismiss_page(workspace);
    string_replace(&workspace->earlier_view, NULL);
    string_replace(&workspace->message, NULL);
    coverage_of(workspace)->gained_from = working_suite(&workspace->state)->count;
    state->stage = STAGE_ASKING;
    if (!state->question || state->answered || state->shows_answer)
        begin_task(state);
    state->next_part = 0;
    return NULL;
}

static bool is_solved(const LessonState *state, const Workspace *workspace) {
    const Part *check = lesson_part(&state->lesson, state->scene, PART_CHECK, 0);
    bool holds = false;
    if (state->stopped)
        return false;
    // It made sense when the scene was set, so an error only means that the learner is somewhere else.
    return check ? test(workspace, check, &holds, &(Error){0}) && holds : state->question != NULL;
}

static bool is_as_expected(const LessonState *state, const Workspace *workspace) {
    const Part *expect;
    bool holds = true;
    for (size_t k = 0; holds && (expect = lesson_part(&state->lesson, state->scene, PART_EXPECT, k)); k++)
        holds = test(workspace, expect, &holds, &(Error){0}) && holds;
    return holds;
}

static const Part *close_scene(LessonState *state, Workspace *workspace, Error *error) {
    const Part *failed = run_commands(state, workspace, PART_THEN, error),
               *done = lesson_part(&state->lesson, state->scene, PART_DONE, 0);
    if (failed || workspace->job)
        return failed;
    if (done && !fill_in(workspace, done, &state->result, error))
        return done;
    // The learner came by another way, or stopped the work, and the text might not be true.
    if (!is_as_expected(state, workspace))
        string_replace(&state->result, "Done, but not with the result that this scene is about. `R` starts it again.");
    // What those commands say of themselves is not the lesson's.
    if (lesson_part(&state->lesson, state->scene, PART_THEN, 0))
        string_replace(&workspace->message, NULL);
    state->done = true;
    state->stage = STAGE_READY;
    return NULL;
}

// Those at the top of the file hold in every scene that has a task, and come first.
static const Part *find_hint(LessonState *state, const Workspace *workspace, Error *error) {
    const Part *end = state->lesson.parts + state->lesson.count;
    for (const Part *when = state->lesson.parts; state->task && when < end; when++) {
        bool holds = false;
        if (when->kind == PART_WHEN && (!when->scene || when->scene == state->scene) &&
            test(workspace, when, &holds, error) && holds) {
            state->mistake = when;
            return fill_in(workspace, when + 1, &state->hint, error) ? NULL : when + 1;
        }
    }
    return NULL;
}

bool lesson_state_follow(LessonState *state, Workspace *workspace, Error *error) {
    if (!state->session || state->session != workspace->session)
        return true;
    if (workspace->job && state->task && lesson_part(&state->lesson, state->scene, PART_SHOWS, 0))
        state->stopped = job_progress(workspace->job)->cancelled;
    const Part *failed = state->stage == STAGE_SETTING ? set_scene(state, workspace, error) : NULL;
    if (state->stage == STAGE_ANSWERING) {
        failed = run_commands(state, workspace, PART_ANSWER, error);
        state->stage = failed || workspace->job ? STAGE_ANSWERING : STAGE_READY;
    }
    if (state->stage == STAGE_READY && !state->done && !workspace->playing && !workspace->job) {
        state->mistake = NULL;
        if (is_solved(state, workspace)) {
            log_scene(state, workspace, MARK_SOLVED);
            state->stage = STAGE_CLOSING;
            state->next_part = 0;
        } else {
            failed = find_hint(state, workspace, error);
        }
    }
    if (state->stage == STAGE_CLOSING)
        failed = close_scene(state, workspace, error);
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
    // A scene that is only a question would be over at once.
    bool answered = state->answered && scene == state->scene && lesson_part(&state->lesson, scene, PART_CHECK, 0);
    *state = (LessonState){state->logbook, state->lesson, session, open->value, scene, .answered = answered};
    return true;
}

bool lesson_state_go(LessonState *state, Workspace *workspace, size_t scene, bool with_answer, Error *error) {
    if (!begin_scene(state, workspace, scene, error))
        return false;
    state->shows_answer = with_answer;
    log_scene(state, workspace, with_answer ? MARK_SHOWN : MARK_OPEN);
    return lesson_state_follow(state, workspace, error);
}

void lesson_state_guess(LessonState *state, const Workspace *workspace, size_t choice) {
    bool right = lesson_choice(&state->lesson, state->scene, choice)->kind == PART_RIGHT;
    logbook_add(&state->logbook, workspace, &state->lesson,
                (LogEntry){state->scene, MARK_OPEN, state->choices.items[choice], right});
    state->reply = state->replies.items[choice];
    if (right)
        begin_task(state);
    else
        state->tried |= 1U << choice;
}

bool lesson_state_open(LessonState *state, Workspace *workspace, const char *path, Error *error) {
    LessonState fresh = {0};
    if (!lesson_read(&fresh.lesson, path, error))
        return false;
    logbook_refresh(&state->logbook, workspace);
    const LessonRecord *record = record_of_lesson(&state->logbook.progress, &fresh.lesson);
    bool resumed = record && record->at > 1 && record->at <= fresh.lesson.scenes &&
                   begin_scene(&fresh, workspace, record->at, error);
    if (!resumed && !begin_scene(&fresh, workspace, 1, error)) {
        lesson_state_close(&fresh);
        return false;
    }
    lesson_state_close(state);
    fresh.logbook = state->logbook;
    *state = fresh;
    log_scene(state, workspace, MARK_OPEN);
    bool ok = lesson_state_follow(state, workspace, error);
    if (ok && resumed)
        workspace_say(workspace, MESSAGE_INFO,
                      "You left this lesson at scene %zu. < goes back, and 7 lists the scenes.", state->scene);
    return ok;
}

char *lesson_state_answer(const LessonState *state) {
    Text answer = {0};
    const Part *part;
    for (size_t k = 0; k < state->choices.count; k++)
        if (lesson_choice(&state->lesson, state->scene, k)->kind == PART_RIGHT)
            text_add(&answer, "guess %c", choice_letter(k));
    for (size_t k = 0; (part = lesson_part(&state->lesson, state->scene, PART_ANSWER, k)); k++)
        text_add(&answer, "%s%s", answer.length ? "; " : "", part->value);
    return text_take(&answer);
}
