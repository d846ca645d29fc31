#include "app/view_work.h"

#include "app/working_set.h"

#include <stdlib.h>

static bool is_titled(const Job *job, const char *title) {
    return job && string_equal(job_title(job), title);
}

bool view_work_may_start(Workspace *workspace, const char *title, ViewNeed need) {
    need = is_titled(workspace->job, title) ? NEED_NONE : need;
    if (need == (is_titled(workspace->for_view, title) ? NEED_NONE : NEED_NOW))
        job_cancel_for_view(workspace);
    if (workspace->for_view || need == NEED_NONE)
        return false;
    return need == NEED_NOW || (workspace->program.wake >= 0 && !workspace->job && !workspace->background &&
                                string_equal(workspace->view, HOME_VIEW));
}

const Progress *view_work_progress(const Workspace *workspace, const char *title) {
    return is_titled(workspace->job, title)        ? job_progress(workspace->job)
           : is_titled(workspace->for_view, title) ? job_progress(workspace->for_view)
                                                   : NULL;
}

void subject_set(ViewSubject *subject, const Request *request, const Error *failure) {
    ViewSubject next = {session_retain(request->session), request->rnn, failure ? string_copy(failure->message) : NULL};
    subject_free(subject);
    *subject = next;
}

bool subject_is_stale(const ViewSubject *subject, const Workspace *workspace) {
    return subject->session != working_session(workspace) || subject->rnn != workspace->state.cursor.rnn;
}

void subject_free(ViewSubject *subject) {
    session_release(subject->session);
    free(subject->failure);
    *subject = (ViewSubject){0};
}
