// Plays a lesson on a workspace. Every scene starts from a fresh workspace, so none depends on what came before.
#pragma once

#include "features/lessons/logbook.h"

typedef enum {
    STAGE_SETTING,   // the scene's commands are waiting for work to end
    STAGE_ANSWERING, // and so are the answer's
    STAGE_ASKING,    // the question comes before the task
    STAGE_READY,
    STAGE_CLOSING, // it is solved, and the commands that follow are waiting
    STAGE_BROKEN,
} Stage;

// {0} has no lesson open.
typedef struct {
    Logbook logbook; // outlasts the lesson
    Lesson lesson;
    Session *session;   // the scene's; the learner may have opened another since
    const char *opened; // what named it
    size_t scene;
    Stage stage;
    size_t next_part;
    bool shows_answer, answered, done;
    bool stopped;                 // the last job was, so the view does not show what the scene is about
    bool reminded;                // of the task that follows the question
    char *text, *task, *question; // filled in when the scene was set
    Strings choices, replies;     // likewise; in step with each other
    unsigned tried;               // a bit for each wrong choice that was made
    const char *reply;            // to the last choice, or NULL
    const Part *mistake;          // the first `when` that holds while the task is not done, or NULL
    char *hint;                   // its hint, filled in
    char *result;                 // filled in when its check first held; or why it is broken
} LessonState;

// Opens the lesson where it was left. A file or a model that cannot be read changes nothing.
bool lesson_state_open(LessonState *state, Workspace *workspace, const char *path, Error *error);
void lesson_state_close(LessonState *state);
// Sets a scene afresh, from 1, and then runs its answer if asked. Starting one again does not repeat its question.
bool lesson_state_go(LessonState *state, Workspace *workspace, size_t scene, bool with_answer, Error *error);
// Answers the question with that choice, from 0.
void lesson_state_guess(LessonState *state, const Workspace *workspace, size_t choice);
// After every command and job: goes on setting the scene, or tries its check.
bool lesson_state_follow(LessonState *state, Workspace *workspace, Error *error);
// The scene's answer as it would be typed. The caller frees it.
char *lesson_state_answer(const LessonState *state);

Mark lesson_state_mark(const LessonState *state, size_t scene);

extern const Feature lessons_feature;

static inline LessonState *lesson_of(const Workspace *workspace) {
    return feature_state(workspace, &lessons_feature);
}
