#include "features/compare/compare.h"
#include "features/explain/explain.h"
#include "rnnscope/base/memory.h"

const Option explain_options[] = {
    {"index", OPTION_TEXT, "I", "the input to explain"},
    {0},
};

static bool choose_input(const Request *request, SampleRef *input, Error *error) {
    const char *index = argument(request->options, "index");
    const State *state = request->state;
    *input = state ? (SampleRef){state->source, state->position} : (SampleRef){request->session->data};
    if (index)
        return session_find_input(request->session, index, &input->position, error);
    return state || input->source->count == 1 ||
           FAIL_USAGE(error, "say which input with --index I; errors lists the worst");
}

static bool write_case(const Request *request, const Report *report, Error *error) {
    const ExplainRun *run = request->result;
    Explorer *explorer = case_open(request, error);
    bool ok = explorer && workspace_set_input(&explorer->workspace, run->input.source, run->input.position, error);
    if (ok)
        adopt_explanation(&explorer->workspace, run, report);
    ok = ok && case_write(explorer, request->out, error);
    explorer_free(explorer);
    return ok;
}

bool run_explain(const Request *request, Report *report, Error *error) {
    const Session *session = request->session;
    const Dataset *reference = profiled_data(session);
    ExplainRun *run = request->result;
    Oracle oracle = session_oracle_or_any(session, request->settings);
    Trace *trace;
    run->session = session;
    if (!choose_input(request, &run->input, error) ||
        !explain(session->engine, &oracle, run->input, reference ? reference : run->input.source, request->workers,
                 &run->explanation, error) ||
        !(trace = trace_of_input(session->engine, run->input.source, run->input.position, error)))
        return false;
    run->x = duplicate(trace->x, trace->steps * trace->features, sizeof(float));
    run->tokens = corpus_tokens(run->input.source, run->input.position);
    run->answer = session_answer(session, trace_answer(trace));
    run->layer_steps = trace_rnn_steps(trace, request->rnn);
    trace_free(trace);
    explanation_report(run, report);
    report_end_table(report);
    return !request->out || write_case(request, report, error);
}
