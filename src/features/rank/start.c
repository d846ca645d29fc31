// `rank` in the explorer: a job whose orders open in the Rank view.
#include "app/job.h"
#include "app/oracle.h"
#include "rnnscope/base/memory.h"

typedef struct {
    Request request;
    Arguments options;
    Settings settings;
    RankRun *run;
    Strings notes;
} RankJob;

static bool rank_work(void *data, Workers workers, Error *error) {
    RankJob *job = data;
    const Session *session = job->request.session;
    Pool *pool = &job->run->pool;
    job->request.workers = workers;
    if (!rank_run_open(job->run, &job->request, argument(&job->options, "method"), argument(&job->options, "budget"),
                       &job->notes, error))
        return false;
    // Labels may be typed later, and then a value needs a margin to be a fault.
    if (session->task.kind == TASK_REGRESS && !session->data->labels) {
        Oracle oracle;
        if (!session_oracle(session, &job->settings, &oracle, error))
            return false;
        pool->delta = oracle.delta;
    }
    bool ok = rank_run_execute(job->run, &job->notes, error);
    pool->workers.progress = NULL; // it ends with the job
    return ok;
}

static bool rank_finish(void *data, Workspace *workspace, Error *error) {
    RankJob *job = data;
    RankState *ranked = &workspace->ranked;
    Labelling *labels = &ranked->labels;
    if (!labels->known.values && !labelling_init(labels, workspace->session, error))
        return false;
    Error unread;
    if (!labels->path && !labelling_open(labels, workspace->session, NULL, &unread))
        strings_add(&job->notes, "%s", unread.message);
    ranked_add(ranked, job->run);
    job->run = NULL;
    ranked_find_faults(ranked);
    workspace_set_view(workspace, "rank");
    char *notes = strings_join(&job->notes, "; ");
    if (*notes)
        workspace_say(workspace, MESSAGE_INFO, "%s", notes);
    free(notes);
    return ranked_go(workspace, 0, error);
}

static void rank_job_free(void *data) {
    RankJob *job = data;
    if (job->run)
        rank_run_free(job->run);
    free(job->run);
    arguments_free(&job->options);
    settings_free(&job->settings);
    strings_free(&job->notes);
    free(job);
}

// The default, unless it cannot rank for this model.
static const char *first_that_suits(const Session *session) {
    Pool pool = {session->engine, &session->task, session->data, session->reference};
    Error ignored;
    for (size_t k = 0; ranker_at(k); k++)
        if (ranker_suits(ranker_at(k), &pool, &ignored))
            return ranker_at(k)->name;
    return ranker_default()->name;
}

static bool start_ranking(Workspace *workspace, const Arguments *typed, Error *error) {
    static const JobKind kind = {rank_work, rank_finish, rank_job_free};
    Session *session = workspace->session;
    size_t rnn = workspace->state.cursor.rnn;
    if (argument(typed, "layer") && !model_find_rnn(session->model, argument(typed, "layer"), &rnn, error))
        return false;
    RankJob *job = NEW(RankJob, 1);
    *job = (RankJob){.settings = settings_copy(&workspace->state.settings), .run = NEW(RankRun, 1)};
    arguments_override(&job->options, &session->setup.options);
    if (workspace->ranked.count)
        arguments_set(&job->options, "budget", phrase("%zu", workspace->ranked.budget).text);
    arguments_override(&job->options, typed);
    if (typed->operands.count)
        arguments_set(&job->options, "method", typed->operands.items[0]);
    else if (!argument(&job->options, "method"))
        arguments_set(&job->options, "method", first_that_suits(session));
    job->request = (Request){session,        &session->setup, &job->options,
                             &job->settings, .rnn = rnn,      .seed = argument_size(&job->options, "seed", 0)};
    return job_start(workspace, "rank", &kind, job, error);
}

// With --out it is the command of the command line, which knows the method only as an option.
static bool start_writing(Workspace *workspace, const Call *call, const Arguments *typed, Error *error) {
    Call plain = {call->text};
    strings_add_all(&plain.words, &call->words);
    if (typed->operands.count) {
        strings_add(&plain.words, "--method=%s", typed->operands.items[0]);
        strings_remove(&plain.words, strings_find(&plain.words, typed->operands.items[0]));
    }
    bool ok = job_start_command(workspace, command_find("rank"), &plain, error);
    strings_free(&plain.words);
    return ok;
}

bool act_rank(Workspace *workspace, const Call *call, Error *error) {
    if (!call->words.count && workspace->ranked.count) {
        workspace_set_view(workspace, "rank");
        return true;
    }
    Arguments typed = {0};
    if (!parse_prompt_options(command_find("rank"), call, &typed, error))
        return false;
    bool ok = typed.operands.count > 1  ? FAIL_USAGE(error, "put commas between the methods, as in: rank gini,deepvec")
              : argument(&typed, "out") ? start_writing(workspace, call, &typed, error)
                                        : start_ranking(workspace, &typed, error);
    arguments_free(&typed);
    return ok;
}

void complete_rank(const Workspace *workspace, const Strings *typed, Strings *choices) {
    (void)workspace;
    if (typed->count)
        return;
    *choices = ranker_names();
    strings_add(choices, "all");
}
