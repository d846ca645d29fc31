// `rank` at the prompt: its orders open in the Rank view.
#include "features/rank/state.h"
#include "rnnscope/base/memory.h"

#include <string.h>

static bool act_rank(Workspace *workspace, const Call *call, Error *error) {
    if (call->words.count || !ranked_of(workspace)->count)
        return job_start_command(workspace, command_find("rank"), call, error);
    workspace_set_view(workspace, "rank");
    return true;
}

static void complete_rank(UNUSED const Workspace *workspace, const Strings *typed, Strings *choices) {
    if (typed->count)
        return;
    *choices = ranker_names();
    strings_add(choices, "all");
    strings_add(choices, DEFAULT_METHOD);
}

static bool choose_method(Workspace *workspace, Arguments *options, UNUSED void *result, Error *error) {
    const RankState *ranked = ranked_of(workspace);
    if (options->operands.count > 1)
        return FAIL_USAGE(error, "put commas between the methods, as in: rank gini,deepvec");
    if (options->operands.count)
        arguments_set(options, "method", options->operands.items[0]);
    if (ranked->count && !argument(options, "budget") && !argument(options, "out"))
        arguments_set(options, "budget", phrase("%zu", ranked->budget).text);
    return true;
}

static bool keep_orders(Workspace *workspace, const Request *request, Error *error) {
    RankRun **result = request->result, *run = *result;
    RankState *ranked = ranked_of(workspace);
    Labelling *labels = &ranked->labels;
    if (request->session != working_session(workspace))
        return FAIL(error, "the filter changed while the inputs were being ranked; rank again");
    if (!labelling_init(labels, workspace->session, error))
        return false;
    Error unread;
    if (!labels->path && !labelling_open(labels, workspace->session, NULL, &unread))
        strings_add(&run->notes, "%s", unread.message);
    ranked_add(ranked, run);
    *result = NULL;
    subject_set(&ranked->subject, request, NULL);
    ranked_find_faults(ranked);
    return true;
}

// The names of skipped methods would crowd out the rest, so the status line has only their number.
static void say_notes(Workspace *workspace, const Strings *notes) {
    Strings brief = {0};
    for (size_t k = 0; k < notes->count; k++) {
        const char *note = notes->items[k], *reason = string_starts(note, "skipped: ") ? strstr(note, ": each ") : NULL;
        size_t methods = 1;
        for (const char *at = note; reason && at < reason; at++)
            methods += *at == ',';
        if (reason)
            strings_add(&brief, "skipped %zu methods%s", methods, reason);
        else
            strings_add(&brief, "%s", note);
    }
    char *text = strings_join(&brief, "; ");
    if (*text)
        workspace_say(workspace, MESSAGE_INFO, "%s", text);
    free(text);
    strings_free(&brief);
}

static bool show_orders(Workspace *workspace, const Request *request, Report *report, Error *error) {
    if (request->out)
        return show_as_page(workspace, "rank", request, report);
    if (!keep_orders(workspace, request, error))
        return false;
    workspace_set_view(workspace, "rank");
    say_notes(workspace, &chosen_order(ranked_of(workspace))->run->notes);
    return ranked_go(workspace, 0, error);
}

// Nobody asked for this, so an input that was poked or changed stays under the cursor.
static void take_orders(Workspace *workspace, const Request *request, const Error *failure) {
    Error error;
    if (failure || !keep_orders(workspace, request, &error)) {
        subject_set(&ranked_of(workspace)->subject, request, failure ? failure : &error);
    } else if (workspace_on_data(workspace) && !workspace->state.poke_count) {
        State before = state_copy(&workspace->state);
        ranked_go(workspace, 0, &error);
        workspace_record(workspace, before, "place 1");
    }
}

void rank_for_view(Workspace *workspace) {
    bool needed = string_equal(workspace->view, rank_view.name) && workspace->session && workspace->session->data &&
                  !ranked_of(workspace)->subject.session;
    if (view_work_may_start(workspace, "rank", needed ? NEED_NOW : NEED_NONE))
        view_work_start(workspace, "rank", "", take_orders);
}

static void free_run(void *result) {
    RankRun *run = *(RankRun **)result;
    if (run)
        rank_run_free(run);
    free(run);
}

const Command rank_commands[] = {
    {"rank", "[METHOD|all]", "order the inputs by which to label first",
     NEEDS_MODEL | CARRIES_STATE | NEEDS_DATA | FOLLOWS_SET, act_rank, complete_rank, .run = run_rank,
     .options = rank_options, .outputs = ".csv|.npz", sizeof(RankRun *), free_run, .prepare = choose_method,
     .show = show_orders},
    {0},
};
