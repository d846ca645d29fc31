#include "features/predict/predict.h"
#include "features/predict/suggest_options.h"

static void warn_of_poor_score(Workspace *workspace, Workspace *previous) {
    const Session *session = workspace->session;
    BaselineScore scored = session != previous->session ? quick_baseline_score(session) : (BaselineScore){0};
    if (session->bad_weights)
        workspace_say(workspace, MESSAGE_STOP, "Warning: %s.", session->bad_weights);
    else if (workspace->trace->overflows)
        workspace_say(workspace, MESSAGE_STOP, "Warning: a state is %s.", overflow_text(workspace->trace).text);
    else if (scored.poor)
        workspace_say(workspace, MESSAGE_STOP, "Warning: on %s, %s. %s", counted(scored.count, "input").text,
                      baseline_text(&scored, &session->task).text,
                      session->task.is_language ? "Check --vocab and --head." : "Overview (9) looks for the cause.");
}

static const Command commands[] = {
    {"info", "", "list the layers, and what was assumed", DESCRIBES | NEEDS_MODEL | CARRIES_STATE, .run = run_info},
    {"predict", "", "run the model on every input", DESCRIBES | NEEDS_MODEL | CARRIES_STATE | NEEDS_DATA,
     .run = run_predict, .options = predict_options, .outputs = ".npy|.csv|.npz"},
    {"errors", "", "list the inputs by their error, worst first", DESCRIBES | NEEDS_MODEL | CARRIES_STATE | NEEDS_DATA,
     .run = run_errors, .options = errors_options},
    {"trace", "", "write a layer's gates and states at every step",
     DESCRIBES | NEEDS_MODEL | CARRIES_STATE | NEEDS_DATA, .run = run_trace, .outputs = ".npz|.csv|.json"},
    {0},
};

static const Binding keys[] = {{"i", "info"}, {"e", "errors"}, {0}};

const Feature predict_feature = {.commands = {commands}, .keys = keys, .after_open = warn_of_poor_score};
