#include "features/lessons/logbook.h"

#include "app/paths.h"
#include "rnnscope/base/memory.h"

char *logbook_path(const Logbook *logbook, const Workspace *workspace) {
    return workspace->program.keeps_history && !logbook->trouble ? state_path("progress.json") : NULL;
}

void logbook_refresh(Logbook *logbook, const Workspace *workspace) {
    char *path = logbook_path(logbook, workspace);
    LearnerProgress kept;
    Error error;
    if (path && file_exists(path)) {
        if (learner_read(&kept, path, &error)) {
            learner_free(&logbook->progress);
            logbook->progress = kept;
        } else {
            string_replace(&logbook->trouble, error.message);
        }
    }
    free(path);
}

void logbook_add(Logbook *logbook, const Workspace *workspace, const Lesson *lesson, LogEntry entry) {
    char *path = logbook_path(logbook, workspace);
    Error error;
    if (path && !file_make_parents(path, &error))
        string_replace(&logbook->trouble, error.message);
    int lock = path ? folder_lock(path) : -1;
    logbook_refresh(logbook, workspace);
    LessonRecord *record = learner_begin(&logbook->progress, lesson);
    SceneRecord *scene = scene_numbered(record, entry.scene);
    record->at = entry.scene;
    if (scene && scene->mark == MARK_OPEN) {
        scene->mark = entry.mark;
        if (entry.guess && !scene->guess) {
            scene->guess = string_copy(entry.guess);
            scene->guessed_right = entry.guessed_right;
        }
    }
    if (path && !logbook->trouble && !learner_write(&logbook->progress, path, &error))
        string_replace(&logbook->trouble, error.message);
    folder_unlock(lock);
    free(path);
}

bool logbook_hand_in(Logbook *logbook, const Workspace *workspace, const char *path, const char *learner,
                     Error *error) {
    LearnerProgress there = {0};
    if (file_exists(path) && !learner_read(&there, path, error))
        return FAIL(error, "%s: is there already, and is not a progress file; write to another name", path);
    logbook_refresh(logbook, workspace);
    LearnerProgress copy = logbook->progress;
    copy.learner = string_copy(learner ? learner : there.learner);
    bool ok = (copy.count || FAIL(error, "no lesson has been begun; 'lesson' lists them")) &&
              learner_write(&copy, path, error);
    free(copy.learner);
    learner_free(&there);
    return ok;
}

void logbook_free(Logbook *logbook) {
    learner_free(&logbook->progress);
    string_replace(&logbook->trouble, NULL);
}
