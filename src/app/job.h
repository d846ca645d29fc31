// Long work on a thread of its own, so that no key waits for it. A workspace has one job at a time.
#pragma once

#include "app/workspace.h"

typedef struct {
    // On the job's thread. It must not touch the workspace.
    bool (*work)(void *data, Workers workers, Error *error);
    // On the explorer's thread, after work that succeeded.
    bool (*finish)(void *data, Workspace *workspace, Error *error);
    void (*free)(void *data);
    bool in_background; // runs beside a job, and no script waits for it
    // On the explorer's thread while the work goes on, to take in what it has so far. May be NULL.
    void (*poll)(void *data, Workspace *workspace);
    bool undoable; // what `finish` changes is one step to undo, under the job's title
    bool for_view; // see Workspace.for_view. It is not finished if it was cancelled
} JobKind;

// Takes over `data`, even when it fails because another job is running. The session stays open while the job runs.
bool job_start(Workspace *workspace, const char *title, const JobKind *kind, void *data, Error *error);
// Fails while a job is running.
bool job_check_idle(const Workspace *workspace, Error *error);

// Where jobs are to write a byte when there is something new to show, the one that opening began included.
void workspace_set_wake(Workspace *workspace, int wake);

const char *job_title(const Job *job);
const Progress *job_progress(const Job *job);
// Asks the job to stop and keep what it has.
void job_cancel(Workspace *workspace);
void job_cancel_background(Workspace *workspace);
// If the job has ended, or `wait` says to wait for that, hands its result to the workspace.
bool job_collect(Workspace *workspace, bool wait, Error *error);
// Waits for the chore, whose end may start another.
void job_finish_background(Workspace *workspace);
// Each does nothing when there is no such work. The end of one may start another.
void job_cancel_for_view(Workspace *workspace);
void job_finish_for_view(Workspace *workspace);
// Cancels it and waits, so that it reads DATA no longer. It starts again at the next refresh.
void job_stop_for_view(Workspace *workspace);
// Stops the job and the chore, and drops their results.
void job_discard(Workspace *workspace);

// With the options typed after it, on top of the session's, and on the layer under the cursor.
bool job_start_command(Workspace *workspace, const Command *command, const Call *call, Error *error);
// What becomes of a result unless the command has a `show` of its own. Always true.
bool show_as_page(Workspace *workspace, const char *title, const Request *request, Report *report);
