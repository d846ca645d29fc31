// Lesson files: reading them, and what they may do. rnnscope(5) describes the format.
#pragma once

#include "app/workspace.h"

enum { MOST_CHOICES = 4, RECAP_LINES = 3 };

typedef enum {
    PART_TITLE,
    PART_ABOUT,
    PART_OPEN,
    PART_SCENE,
    PART_DO,
    PART_ASSUME,
    PART_TEXT,
    PART_TASK,
    PART_CHECK,
    PART_ANSWER,
    PART_WRONG,
    PART_DONE,
    PART_WHEN, // its hint is the next part
    PART_HINT,
    // From version 2.
    PART_ASK,
    PART_CHOICE, // a wrong one; its reply is the next part
    PART_RIGHT,  // its reply, if it has one, is the next part
    PART_REPLY,
    PART_THEN,
    PART_EXPECT,
    PART_SHOWS,
    PART_RECAP,
} PartKind;

// One "key: value" of the file. A line of several commands gives a part for each, except for a wrong answer.
typedef struct {
    PartKind kind;
    size_t scene; // from 1; 0 before the first, and for the recap
    size_t line;
    char *value;
} Part;

typedef struct {
    char *path, *name; // the name is the file's, without its extension
    Part *parts;
    size_t count, scenes, version;
} Lesson;

// A lesson that reads holds only commands that it may run. Leaves nothing to free when it fails.
bool lesson_read(Lesson *lesson, const char *path, Error *error);
void lesson_free(Lesson *lesson);
// The scene's `index`-th part of that kind, or NULL.
const Part *lesson_part(const Lesson *lesson, size_t scene, PartKind kind, size_t index);
// The value of its first, or "".
const char *lesson_value(const Lesson *lesson, size_t scene, PartKind kind);
// The scene's `index`-th choice, right or wrong, or NULL.
const Part *lesson_choice(const Lesson *lesson, size_t scene, size_t index);
static inline char choice_letter(size_t index) {
    return (char)('a' + index);
}
// Whether the scene has something to solve: a question or a check.
bool lesson_asks(const Lesson *lesson, size_t scene);
// Puts the file and the line in front of the message. Always false.
bool lesson_blame(const Lesson *lesson, const Part *part, Error *error);
// The paths of the installed lessons; lesson N is the N-th.
Strings lesson_paths(void);

// Refuses whatever does more than move about and change the workspace.
bool lesson_may_run(const char *line, Error *error);
// Opens a sample, or files in the lesson's own folder. If `open`, which may be NULL, is that very sample, it is shared,
// and so is what has been measured of it.
Session *lesson_open_session(const Lesson *lesson, const char *operands, Session *open, Error *error);

// The text with each {EXPRESSION} or {EXPRESSION:FORM} replaced by its value under the cursor.
char *fill_in_text(const Workspace *workspace, const char *text, Error *error);
