// `shrink` in the explorer: a job whose result takes the place of the input under the cursor.
#include "app/job.h"
#include "features/compare/compare.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/methods/spelling.h"

typedef struct {
    const Engine *engine;
    Dataset *like;
    Oracle oracle;
    Sample original, other, shrunk;
    size_t input_serial;
} ShrinkJob;

static bool shrink_work(void *data, Workers workers, Error *error) {
    ShrinkJob *job = data;
    return (job->like->kind == DATA_MOLECULES ? shrink_spelling : shrink)(
        job->engine, job->like, &job->oracle, &job->original, &job->other, workers, &job->shrunk, error);
}

static void say_how_it_shrank(Workspace *workspace, size_t before) {
    size_t after = comparison_of(workspace)->unpoked_pair.edits;
    bool respelled = workspace->state.source->kind == DATA_MOLECULES;
    Phrase answer = session_answer(workspace->session, trace_answer(workspace->trace));
    if (after >= before)
        workspace_say(workspace, MESSAGE_INFO, "It stays at %s: %s.", counted(after, "edit").text,
                      respelled ? "no nearer spelling that was tried changes the answer" : "none can go alone");
    else if (respelled)
        workspace_say(workspace, MESSAGE_INFO, "Respelled from %s to %zu, and the answer is still changed, to %s.",
                      counted(before, "edit").text, after, answer.text);
    else
        workspace_say(workspace, MESSAGE_INFO, "Shrunk from %s to %zu, and the answer is still %s.",
                      counted(before, "edit").text, after, answer.text);
}

static bool shrink_finish(void *data, Workspace *workspace, Error *error) {
    ShrinkJob *job = data;
    if (workspace->input_serial != job->input_serial)
        return FAIL(error, "the input changed while it was being shrunk; go back to it and shrink again");
    size_t before = comparison_of(workspace)->unpoked_pair.edits;
    SampleRef original = comparison_of(workspace)->original;
    bool ok = workspace_change_input(workspace, "shrunk", &job->shrunk, error);
    if (ok)
        workspace_set_original(workspace, original);

    comparison_refresh(workspace, true);
    if (ok) {
        go_to_parting(workspace);
        say_how_it_shrank(workspace, before);
    }
    return ok;
}

static void shrink_free(void *data) {
    ShrinkJob *job = data;
    dataset_release(job->like);
    sample_free(&job->original);
    sample_free(&job->other);
    sample_free(&job->shrunk);
    free(job);
}

static bool require_changed_answer(const Workspace *workspace, Error *error) {
    const CompareState *comparison = comparison_of(workspace);
    const Run *a = comparison->trace->run, *b = (workspace_unpoked(workspace))->run;
    size_t size = run_output_size(a);
    float *outputs = NEW(float, size + run_output_size(b));
    run_output(a, 0, outputs);
    run_output(b, 0, outputs + size);
    Task task = workspace->session->task;
    task.rows = size / task.width;
    bool differs = oracle_differs(&(Oracle){&task, .delta = comparison->oracle.delta}, outputs, outputs + size);
    free(outputs);
    if (!differs && task.kind == TASK_REGRESS)
        return FAIL(error,
                    "a move under %.3g counts as the same answer, so there is nothing to shrink; "
                    "set oracle.delta lower",
                    comparison->oracle.delta);
    return differs ||
           FAIL(error,
                "the two inputs get the same answer, so there is nothing to shrink; attack finds one that differs");
}

bool act_shrink(Workspace *workspace, const Call *call, Error *error) {
    static const JobKind kind = {.work = shrink_work, .finish = shrink_finish, .free = shrink_free, .undoable = true};
    (void)call;
    const State *state = &workspace->state;
    if (!comparison_check(workspace, error))
        return false;
    SampleRef original = comparison_of(workspace)->original;
    if (original.source->steps != state->source->steps ||
        !corpus_text(original.source, original.position) != !corpus_text(state->source, state->position))
        return FAIL(error, "the two inputs are not padded to one length, so edits cannot be taken back; give --length");
    if (!require_changed_answer(workspace, error))
        return false;
    ShrinkJob *job = NEW(ShrinkJob, 1);
    *job = (ShrinkJob){workspace->session->engine,
                       dataset_retain(state->source),
                       comparison_of(workspace)->oracle,
                       sample_of(original.source, original.position),
                       sample_of(state->source, state->position),
                       .input_serial = workspace->input_serial};
    return job_start(workspace, "shrink", &kind, job, error);
}
