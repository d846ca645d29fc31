// What the rest of the explorer needs of lessons.
#pragma once

#include "features/lessons/state.h"
#include "ui/view.h"

extern const View lessons_view;

// A row for each installed lesson, which opens it.
void list_lessons(Report *report);
// Takes the open lesson's place off *area, beside or under the view, and draws it there.
bool draw_lesson_beside(Explorer *explorer, Grid *grid, Rect *area);
// The scene's text and task, or what came of it, in a frame.
void draw_lesson_panel(const Explorer *explorer, Grid *grid, Rect area);
// The lesson's title, and a mark for each scene.
bool write_lesson_status(Explorer *explorer, Pen *pen);
// The lesson that the list offers first from now on, from 0.
void offer_lesson(Explorer *explorer, size_t index);
