// The learner's own progress: in memory, and in the state folder when there is a terminal.
#pragma once

#include "features/lessons/progress.h"

typedef struct {
    LearnerProgress progress;
    char *trouble; // why the file is left alone from here on, or NULL
} Logbook;

// What has just happened in a scene. Only its first guess and its first mark count.
typedef struct {
    size_t scene;
    Mark mark;
    const char *guess;
    bool guessed_right;
} LogEntry;

// Takes in what the file holds now, since another explorer may have added to it.
void logbook_refresh(Logbook *logbook, const Workspace *workspace);
// The entry's scene is also where the lesson resumes.
void logbook_add(Logbook *logbook, const Workspace *workspace, const Lesson *lesson, LogEntry entry);
// Writes a copy to hand in. It replaces no file but one of progress.
bool logbook_hand_in(Logbook *logbook, const Workspace *workspace, const char *path, const char *learner, Error *error);
void logbook_free(Logbook *logbook);
// NULL where nothing is kept. The caller frees it.
char *logbook_path(const Logbook *logbook, const Workspace *workspace);
