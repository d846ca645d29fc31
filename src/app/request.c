// Commands that run as jobs: those typed at the prompt, and those that a view opens on.
#include "app/session/not_finite.h"
#include "app/view_work.h"
#include "app/working_set.h"
#include "rnnscope/base/memory.h"

typedef struct {
    const Command *command;
    Request request;
    Setup setup; // the session's, with options of its own
    State state;
    Report report;
    TakeResult take; // for a view; else NULL
    bool failed;
    Error failure;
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

static void say_which_inputs(const CommandJob *job, Workspace *workspace) {
    const WorkingSet *set = job->state.working_set;
    const Session *session = job->request.session;
    if (!set || !set->filter || workspace->message || !session->data || job->command->flags & (ON_CURSOR | OPENS_FILES))
        return;
    if (session->whole)
        workspace_say(workspace, MESSAGE_INFO, "This is about the %s where %s",
                      counted(session->data->count, "input").text, set->filter);
    else
        workspace_say(workspace, MESSAGE_INFO, "The filter does not apply to %s.", job->command->name);
}

static bool finish(void *data, Workspace *workspace, Error *error) {
    CommandJob *job = data;
    char *warning = string_copy(not_finite_warning(&job->report));
    bool ok = job->command->show ? job->command->show(workspace, &job->request, &job->report, error)
                                 : show_as_page(workspace, job->command->name, &job->request, &job->report);
    say_which_inputs(job, workspace);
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

static bool follows_set(const Command *command) {
    return command->flags & FOLLOWS_SET || !(command->show || command->flags & (ON_CURSOR | OPENS_FILES));
}

// The job's copy of the state keeps the working set alive.
static CommandJob *command_job(const Workspace *workspace, const Command *command) {
    Session *session = follows_set(command) ? working_session(workspace) : workspace->session;
    CommandJob *job = NEW(CommandJob, 1);
    Arguments *options = &job->setup.options;
    *job = (CommandJob){command, .setup = setup_borrow(&session->setup), state_copy(&workspace->state), report_new()};
    job->request = (Request){session, &job->setup, options, &job->state.settings, .state = &job->state};
    job->request.result = allocate(1, command->result_size);
    job->request.rnn = workspace->state.cursor.rnn;
    arguments_remove(options, "out"); // that of the command line
    arguments_override(options, &workspace->program.options);
    arguments_set(options, "layer", session->model->rnns[workspace->state.cursor.rnn].name);
    arguments_set(options, "where", working_filter(workspace));
    return job;
}

bool job_start_command(Workspace *workspace, const Command *command, const Call *call, Error *error) {
    const JobKind kind = {work, finish, free_job, .poll = poll_result, .undoable = command->flags & UNDOES_RESULT};
    Arguments typed = {0};
    if (!job_check_idle(workspace, error) || !parse_prompt_options(command, call, &typed, error))
        return false;
    CommandJob *job = command_job(workspace, command);
    Arguments *options = &job->setup.options;
    arguments_override(options, &typed);
    strings_add_all(&options->operands, &typed.operands);
    arguments_free(&typed);
    if (!command->prepare || command->prepare(workspace, options, job->request.result, error))
        return job_start(workspace, command->name, &kind, job, error);
    free_job(job);
    return false;
}

static bool work_for_view(void *data, Workers workers, UNUSED Error *error) {
    CommandJob *job = data;
    arguments_set(&job->setup.options, "threads", phrase("%zu", workers.threads).text);
    job->failed = !work(job, workers, &job->failure);
    return true;
}

static bool finish_for_view(void *data, Workspace *workspace, UNUSED Error *error) {
    CommandJob *job = data;
    job->take(workspace, &job->request, job->failed ? &job->failure : NULL);
    return true;
}

void view_work_start(Workspace *workspace, const char *command, const char *options, TakeResult take) {
    static const JobKind kind = {work_for_view, finish_for_view, free_job, .for_view = true};
    CommandJob *job = command_job(workspace, command_find(command));
    job->take = take;
    Call call = {options, split_words(options)};
    Arguments typed = {0};
    parse_prompt_options(job->command, &call, &typed, &job->failure);
    arguments_override(&job->setup.options, &typed);
    arguments_free(&typed);
    strings_free(&call.words);
    job_start(workspace, command, &kind, job, &(Error){0});
}
