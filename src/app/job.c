#include "app/job.h"

#include "rnnscope/base/memory.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

enum { REDRAWS_A_SECOND = 15 };

struct Job {
    char *title;
    JobKind kind;
    void *data;
    Progress progress;
    size_t threads;
    _Atomic int wake;
    _Atomic long last_tick;
    pthread_t thread;
    _Atomic bool ended;
    bool succeeded;
    Error error;
};

static void wake_explorer(const Job *job) {
    // A full pipe has woken it already.
    ssize_t ignored = job->wake < 0 ? 0 : write(job->wake, "j", 1);
    (void)ignored;
}

static void progressed(Progress *progress) {
    Job *job = progress->context;
    long tick = (long)(clock_seconds() * REDRAWS_A_SECOND);
    if (job->last_tick != tick) {
        job->last_tick = tick;
        wake_explorer(job);
    }
}

static void *work(void *argument) {
    Job *job = argument;
    job->succeeded = job->kind.work(job->data, (Workers){job->threads, &job->progress}, &job->error);
    job->ended = true;
    wake_explorer(job);
    return NULL;
}

static void job_free(Job *job) {
    job->kind.free(job->data);
    free(job->title);
    free(job);
}

// Signals from outside belong to the explorer's thread.
static bool start_thread(Job *job) {
    static const int outside[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH};
    sigset_t blocked, before;
    sigemptyset(&blocked);
    for (size_t k = 0; k < COUNT_OF(outside); k++)
        sigaddset(&blocked, outside[k]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    bool started = pthread_create(&job->thread, NULL, work, job) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

static bool check_vacant(const Job *running, Error *error) {
    return !running || FAIL(error, "%s is still running; wait for it, or press Esc to stop it", running->title);
}

bool job_check_idle(const Workspace *workspace, Error *error) {
    return check_vacant(workspace->job, error);
}

bool job_start(Workspace *workspace, const char *title, const JobKind *kind, void *data, Error *error) {
    Job *job = NEW(Job, 1);
    *job = (Job){string_copy(title),
                 *kind,
                 data,
                 {.changed = progressed, .context = job},
                 argument_size(&workspace->program.options, "threads", processor_count()),
                 workspace->program.wake};
    // Work that nobody asked for leaves a processor to the keys.
    if (kind->for_view && workspace->program.wake >= 0)
        job->threads = MAX(MIN(job->threads, processor_count() - 1), 1);
    Job **slot = kind->for_view ? &workspace->for_view : kind->in_background ? &workspace->background : &workspace->job;
    bool ok =
        check_vacant(*slot, error) &&
        (start_thread(job) || FAIL(error, "no thread could be started for %s; close something and try again", title));
    if (ok)
        *slot = job;
    else
        job_free(job);
    return ok;
}

void workspace_set_wake(Workspace *workspace, int wake) {
    workspace->program.wake = wake;
    Job *jobs[] = {workspace->job, workspace->background, workspace->for_view};
    for (size_t k = 0; k < COUNT_OF(jobs); k++)
        if (jobs[k])
            jobs[k]->wake = wake;
    // One may have ended with nobody to tell, and some work starts only once there is a screen.
    wake_explorer(&(Job){.wake = wake});
}

const char *job_title(const Job *job) {
    return job->title;
}

const Progress *job_progress(const Job *job) {
    return &job->progress;
}

void job_cancel(Workspace *workspace) {
    if (workspace->job)
        workspace->job->progress.cancelled = true;
}

void job_cancel_background(Workspace *workspace) {
    if (workspace->background)
        workspace->background->progress.cancelled = true;
}

void job_cancel_for_view(Workspace *workspace) {
    if (workspace->for_view)
        workspace->for_view->progress.cancelled = true;
}

static bool collect(Workspace *workspace, Job **slot, bool wait, Error *error) {
    Job *job = *slot;
    if (!job || (!wait && !job->ended))
        return true;
    pthread_join(job->thread, NULL);
    *slot = NULL;
    *error = job->error;
    State before = state_copy(&workspace->state);
    bool ok = job->succeeded && !(job->kind.for_view && job->progress.cancelled) &&
              job->kind.finish(job->data, workspace, error);
    if (job->kind.undoable)
        workspace_record(workspace, before, job->title);
    else
        state_free(&before);
    job_free(job);
    return ok;
}

bool job_collect(Workspace *workspace, bool wait, Error *error) {
    collect(workspace, &workspace->background, false, error);
    collect(workspace, &workspace->for_view, false, error);
    bool ok = collect(workspace, &workspace->job, wait, error);
    if (workspace->job && workspace->job->kind.poll)
        workspace->job->kind.poll(workspace->job->data, workspace);
    features_refresh(workspace);
    return ok;
}

void job_finish_background(Workspace *workspace) {
    Error ignored;
    collect(workspace, &workspace->background, true, &ignored);
    features_refresh(workspace);
}

void job_finish_for_view(Workspace *workspace) {
    collect(workspace, &workspace->for_view, true, &(Error){0});
    features_refresh(workspace);
}

void job_stop_for_view(Workspace *workspace) {
    job_cancel_for_view(workspace);
    collect(workspace, &workspace->for_view, true, &(Error){0});
}

void job_discard(Workspace *workspace) {
    Job *jobs[] = {workspace->job, workspace->background, workspace->for_view};
    for (size_t k = 0; k < COUNT_OF(jobs); k++) {
        if (!jobs[k])
            continue;
        jobs[k]->progress.cancelled = true;
        pthread_join(jobs[k]->thread, NULL);
        job_free(jobs[k]);
    }
    workspace->job = workspace->background = workspace->for_view = NULL;
}
