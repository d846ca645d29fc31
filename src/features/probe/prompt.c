#include "app/job.h"
#include "features/probe/probe.h"

static void free_result(void *data) {
    ProbeResult *result = data;
    probe_free(&result->probe);
    findings_free(&result->findings);
}

static void free_state(Workspace *workspace) {
    free_result(&probe_state(workspace)->latest);
}

static bool keep_probe(Workspace *workspace, const Request *request, Report *report, UNUSED Error *error) {
    if (request->out)
        return show_as_page(workspace, "probe", request, report);
    ProbeResult *result = request->result;
    free_state(workspace);
    workspace_set_rnn(workspace, result->probe.rnn);
    workspace->state.cursor.unit = result->probe.order[0];
    *probe_state(workspace) = (ProbeState){*result, .leads = true};
    *result = (ProbeResult){0};
    workspace_set_view(workspace, "memory");
    if (report->notes.count)
        workspace_say(workspace, MESSAGE_INFO, "Note: %s.", report->notes.items[0]);
    return true;
}

static const Command commands[] = {
    {"probe", "", "measure what the state knows at each step, against what the model says",
     NEEDS_MODEL | NEEDS_DATA | CARRIES_STATE | FOLLOWS_SET, .run = run_probe, .options = probe_options,
     .outputs = ".csv", sizeof(ProbeResult), free_result, .show = keep_probe},
    {0},
};

const Feature probe_feature = {.commands = {commands}, .state_size = sizeof(ProbeState), .free_state = free_state};
