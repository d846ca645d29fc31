// What a view opens on is measured unasked, in the slot Workspace.for_view. A feature's `refresh` says what it needs.
#pragma once

#include "app/job.h"

typedef enum {
    NEED_NONE,  // what is under way is stopped
    NEED_LATER, // it starts if there is a screen with nothing else to wait for, and gives way to other work
    NEED_NOW,
} ViewNeed;

// Whether work of this title is to be started now. It stops what is in the way, after which `refresh` is called again.
bool view_work_may_start(Workspace *workspace, const char *title, ViewNeed need);
// NULL unless work of this title is under way, for a view or as the job.
const Progress *view_work_progress(const Workspace *workspace, const char *title);

// What a feature's latest result, or its failure to get one, is about. Start from {0}.
typedef struct {
    Session *session;
    size_t rnn;
    char *failure;
} ViewSubject;

// With `failure` NULL for a result.
void subject_set(ViewSubject *subject, const Request *request, const Error *failure);
void subject_free(ViewSubject *subject);

// Whether a view that shows the working set and the cursor's layer has something else.
bool subject_is_stale(const ViewSubject *subject, const Workspace *workspace);

// Takes in the result of a command that ran for a view, or why there is none.
typedef void (*TakeResult)(Workspace *workspace, const Request *request, const Error *failure);
// Runs a command with options as typed, which may be "", on the data that it would get at the prompt.
void view_work_start(Workspace *workspace, const char *command, const char *options, TakeResult take);
