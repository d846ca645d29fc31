// Keeping a demonstration, as a script or as an asciicast, and playing a script back.
#pragma once

#include "ui/view.h"

typedef struct {
    char *path;   // NULL while nothing is being recorded
    Text text;    // the file so far
    size_t count; // of commands, or of frames
    bool is_cast;

    bool keeps;       // the command that is running, if it succeeds
    bool had_page;    // when it began
    bool was_playing; // after the last one that was kept

    Grid frame;   // the last
    double began; // by the clock
    bool drawing;
} Recording;

typedef struct {
    Recording recording;
    Page script; // that is being played back, with the next line to run selected; no title while there is none
} RecordState;

extern const Feature record_feature;
extern const View replay_view;

static inline RecordState *record_of(const Workspace *workspace) {
    return feature_state(workspace, &record_feature);
}

// Begins with the commands that lead to where the user is. False if they cannot make the input under the cursor.
bool script_begin(const Workspace *workspace, Recording *recording);
void script_follow(Workspace *workspace, const Command *command, const char *line, Moment moment);

void cast_begin(Explorer *explorer, Recording *recording);
// Adds the screen, if it has changed.
void cast_add_frame(Explorer *explorer, Recording *recording);
