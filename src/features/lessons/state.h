// Plays a lesson on a workspace. Every scene starts from a fresh workspace, so none depends on what came before.
#pragma once

#include "features/lessons/lesson.h"

typedef enum {
    STAGE_SETTING,   // the scene's commands are waiting for work to end
    STAGE_ANSWERING, // and so are the answer's
    STAGE_READY,
    STAGE_BROKEN,
} Stage;

// {0} has no lesson open.
typedef struct {
    Lesson lesson;
    bool *solved;       // [lesson.scenes + 1]: the scenes whose check has ever held
    Session *session;   // the scene's; the learner may have opened another since
    const char *opened; // what named it
    size_t scene;
    Stage stage;
    size_t next_part;
    bool shows_answer, done;
    char *text, *task;   // filled in when the scene was set
    const Part *mistake; // the first `when` that holds while the task is not done, or NULL
    char *hint;          // its hint, filled in
    char *result;        // filled in when its check first held; or why it is broken
} LessonState;

// Opens the lesson at its first scene. A file or a model that cannot be read changes nothing.
bool lesson_state_open(LessonState *state, Workspace *workspace, const char *path, Error *error);
void lesson_state_close(LessonState *state);
// Sets a scene afresh, from 1, and then runs its answer if asked.
bool lesson_state_go(LessonState *state, Workspace *workspace, size_t scene, bool with_answer, Error *error);
// After every command and job: goes on setting the scene, or tries its check.
bool lesson_state_follow(LessonState *state, Workspace *workspace, Error *error);
// The scene's answer as it would be typed. The caller frees it.
char *lesson_state_answer(const LessonState *state);

extern const Feature lessons_feature;

static inline LessonState *lesson_of(const Workspace *workspace) {
    return feature_state(workspace, &lessons_feature);
}
