// What the rest of the explorer needs of lessons.
#pragma once

#include "ui/view.h"

// A row for each installed lesson, which opens it.
void list_lessons(Report *report);
// Takes the open lesson's place off *area, beside or under the view, and draws it there.
void draw_lesson_beside(Explorer *explorer, Grid *grid, Rect *area);
// The scene's text and task, or what came of it, in a frame.
void draw_lesson_panel(const Explorer *explorer, Grid *grid, Rect area);
// The lesson's title, and a mark for each scene.
void write_lesson_progress(const LessonState *lesson_state, Pen *pen);
// For Workspace.after_command.
bool follow_lesson(Workspace *workspace, Error *error);
