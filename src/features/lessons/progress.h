// What a learner has done, and the file that keeps it. docs/reference/lesson-files.md describes the format.
#pragma once

#include "features/lessons/lesson.h"

typedef enum { MARK_OPEN, MARK_SHOWN, MARK_SOLVED, MARKS } Mark;
extern const char *const mark_names[MARKS], *const mark_signs[MARKS];

// Of a scene that has a question or a check.
typedef struct {
    size_t number;
    char *title;
    Mark mark;
    char *guess; // the first choice that was made, or NULL
    bool guessed_right;
} SceneRecord;

typedef struct {
    char *name, *title;
    size_t at; // the scene to resume at
    SceneRecord *scenes;
    size_t count;
} LessonRecord;

typedef struct {
    char *learner;         // may be NULL
    LessonRecord *lessons; // in the order of their names
    size_t count;
} LearnerProgress;

// Leaves nothing to free when it fails.
bool learner_read(LearnerProgress *progress, const char *path, Error *error);
bool learner_write(const LearnerProgress *progress, const char *path, Error *error);
void learner_free(LearnerProgress *progress);

// Each gives NULL if there is none. The last two take NULL.
LessonRecord *find_lesson_record(const LearnerProgress *progress, const char *name, const char *title);
LessonRecord *record_of_lesson(const LearnerProgress *progress, const Lesson *lesson);
SceneRecord *scene_numbered(const LessonRecord *record, size_t number);
// By its title, so that a mark stays with its scene when a lesson is edited. The number tells apart two of one title.
SceneRecord *scene_titled(const LessonRecord *record, const char *title, size_t number);
size_t count_marks(const LessonRecord *record, Mark mark);

// The lesson's record, made if need be, with the scenes that the lesson has now.
LessonRecord *learner_begin(LearnerProgress *progress, const Lesson *lesson);
// Adds the lessons and scenes of `more` that `all` lacks, as open.
void learner_add_scenes(LearnerProgress *all, const LearnerProgress *more);
