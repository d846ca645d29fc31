// Labels typed in the explorer, each on disk before the next is asked for.
#pragma once

#include "app/session/session.h"
#include "rnnscope/data/label_file.h"

typedef struct {
    char *path;       // NULL until labelling_open
    LabelTable typed; // what the file holds, and what is still to go into it
    size_t *unsaved;  // inputs whose change a failed write has kept out of the file
    size_t unsaved_count;
    char *copy;         // where the labels went instead, or NULL
    bool copy_is_whole; // it has the latest of them too
    LabelTable own;     // by position: DATA's own labels for the last output row, as it was opened
    LabelTable known;   // by position: the typed label, or else its own
    bool is_unshared;   // `known` may have changed since labelling_share
    bool replaces_own;  // DATA's own labels came from the file, so one taken back is gone
} Labelling;

// Resumes from `path`, or from the default for NULL. The labels so far go into a file that is new, and only the unsaved
// ones into a file that has its own. A file that cannot be read changes nothing.
bool labelling_open(Labelling *labelling, const Session *session, const char *path, Error *error);
// Starts from DATA's own labels, without a file, unless it has started.
bool labelling_init(Labelling *labelling, const Session *session, Error *error);
void labelling_free(Labelling *labelling);
// A class by its name or as #NUMBER, a value for each output with commas between, or "none", which gives NaN.
bool labelling_parse(const Task *task, const char *word, float *label, Error *error);
// After a failed write the label is still held, and is written with the next.
bool labelling_set(Labelling *labelling, const Session *session, size_t position, const float *label, Error *error);
// Each tries again to write the unsaved labels. This one says how many are then in neither the file nor a copy.
size_t labelling_at_risk(Labelling *labelling, const Session *session);
// Before the program ends. The error says where the unsaved labels are, or else spells them out.
bool labelling_finish(Labelling *labelling, const Session *session, Error *error);
// In whichever form the data has its labels, for the last output row.
void put_label(Dataset *data, const Task *task, size_t position, const float *label);
// Puts the known labels into DATA, and says whether that changed it. No job may be running.
bool labelling_share(Labelling *labelling, const Session *session);
// Gives DATA its own labels back, since the session may be shown again.
void labelling_withdraw(const Labelling *labelling, const Session *session);
// "" for an input without one.
Phrase labelling_text(const Labelling *labelling, const Task *task, size_t position);
