// What the rest of the explorer needs of lessons.
#pragma once

#include "features/lessons/state.h"
#include "ui/view.h"

extern const View lessons_view;

// A row for each installed lesson, which opens it, with the learner's marks unless `workspace` is NULL.
void list_lessons(const Workspace *workspace, Report *report);
// Takes the open lesson's place off *area, beside or under the view, and draws it there.
bool draw_lesson_beside(Explorer *explorer, Grid *grid, Rect *area);
// The scene's text and task, or what came of it, in a frame.
void draw_lesson_panel(const Explorer *explorer, Grid *grid, Rect area);
// The lesson's title, and a mark for each scene.
bool write_lesson_status(Explorer *explorer, Pen *pen);
// The keys of the choices, while a question is on the screen.
const char *lesson_key(const Explorer *explorer, const char *key);
// Whether all that the scene says now is in sight at 80×24.
bool lesson_fits(const Explorer *explorer);
// Text in which backquotes set off keys, off the top of *area.
void draw_marked_text(Grid *grid, Rect *area, Ink colour, const char *text);
int marked_text_rows(const char *text, int width);
// Puts up the open lesson's recap, over the list, which offers the `next`-th, from 0, or for NOT_FOUND to hand in.
void show_recap(Explorer *explorer, size_t next);

extern const Command teacher_commands[];

// What was played of a lesson. Each problem and note names its line.
typedef struct {
    size_t scenes, choices, answers, wrong;
    Strings problems, notes;
} LessonCheck;

// False if it cannot be opened at all. Free `check` either way.
bool lesson_check(Explorer *explorer, const char *path, LessonCheck *check, Error *error);
void lesson_check_free(LessonCheck *check);
// `out`, which may be NULL, gets the table as CSV.
bool report_marks(const Strings *paths, const char *out, Report *report, Error *error);
