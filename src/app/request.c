#include "app/job.h"

#include "app/session/not_finite.h"
#include "rnnscope/base/memory.h"

typedef struct {
    const Command *command;
    Request request;
    Setup setup; // the session's, with options of its own
    State state;
    Report report;
} CommandJob;

static bool work(void *data, Workers workers, Error *error) {
    CommandJob *job = data;
    job->request.workers = workers;
    if (command_run(job->command, &job->request, &job->report, error))
        return true;
    // A missed threshold is a result to show.
    if (error->status == STATUS_MISSED)
        strings_add(&job->report.notes, "%s", error->message);
    return error->status == STATUS_MISSED;
}

static void poll_result(void *data, Workspace *workspace) {
    CommandJob *job = data;
    if (job->command->poll)
        job->command->poll(workspace, job->request.result);
}

bool show_as_page(Workspace *workspace, const char *title, const Request *request, Report *report) {
    workspace_show(workspace, title, report);
    if (request->out)
        workspace_say(workspace, MESSAGE_INFO, "Wrote %s", request->out);
    return true;
}

static bool finish(void *data, Workspace *workspace, Error *error) {
    CommandJob *job = data;
    char *warning = string_copy(not_finite_warning(&job->report));
    bool ok = job->command->show ? job->command->show(workspace, &job->request, &job->report, error)
                                 : show_as_page(workspace, job->command->name, &job->request, &job->report);
    if (warning)
        workspace_say(workspace, MESSAGE_STOP, "Warning: %s.", warning);
    free(warning);
    return ok;
}

static void free_job(void *data) {
    CommandJob *job = data;
    command_free_result(job->command, job->request.result);
    arguments_free(&job->setup.options);
    state_free(&job->state);
    report_free(&job->report);
    free(job);
}

bool job_start_command(Workspace *workspace, const Command *command, const Call *call, Error *error) {
    const JobKind kind = {work, finish, free_job, .poll = poll_result, .undoable = command->flags & UNDOES_RESULT};
    Arguments typed = {0};
    if (!job_check_idle(workspace, error) || !parse_prompt_options(command, call, &typed, error))
        return false;
    Session *session = workspace->session;
    CommandJob *job = NEW(CommandJob, 1);
    Arguments *options = &job->setup.options;
    *job = (CommandJob){command, .setup = setup_borrow(&session->setup), state_copy(&workspace->state), report_new()};
    job->request = (Request){session, &job->setup, options, &job->state.settings, .state = &job->state};
    job->request.result = allocate(1, command->result_size);
    arguments_remove(options, "out"); // that of the command line
    arguments_override(options, &workspace->program.options);
    arguments_set(options, "layer", session->model->rnns[workspace->state.cursor.rnn].name);
    arguments_override(options, &typed);
    strings_add_all(&options->operands, &typed.operands);
    arguments_free(&typed);
    if (!command->prepare || command->prepare(workspace, options, job->request.result, error))
        return job_start(workspace, command->name, &kind, job, error);
    free_job(job);
    return false;
}
