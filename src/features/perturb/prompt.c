// `mutate` at the prompt, and what every change to the input under the cursor shares.
#include "app/job.h"
#include "app/oracle.h"
#include "features/perturb/perturb.h"
#include "rnnscope/base/memory.h"

void editing_free(PerturbState *editing) {
    domain_free(&editing->domain);
    dataset_release(editing->data);
    strings_free(&editing->notes);
    editing->data = NULL;
}

static bool same_shape(const Dataset *a, const Dataset *b) {
    return a && a->kind == b->kind && a->steps == b->steps && a->features == b->features;
}

const Domain *workspace_domain(Workspace *workspace, Error *error) {
    PerturbState *editing = &workspace->editing;
    Dataset *source = workspace->state.source, *data = workspace->session->data;
    if (same_shape(editing->data, source))
        return &editing->domain;
    editing_free(editing);
    data = same_shape(data, source) ? data : source;
    if (!session_domain(workspace->session, data, &editing->domain, &editing->notes, error))
        return NULL;
    editing->data = dataset_retain(data);
    return &editing->domain;
}

size_t workspace_input_step(const Workspace *workspace) {
    return step_scaled(workspace->state.cursor.step, workspace_steps(workspace), workspace->trace->steps);
}

static Range marked_input_steps(const Workspace *workspace) {
    Range span = workspace_span(workspace);
    size_t own = workspace_steps(workspace), steps = workspace->trace->steps;
    return span.begin < span.end ? (Range){span.begin * steps / own, divide_up(span.end * steps, own)} : WHOLE_RANGE;
}

bool workspace_mutant(Workspace *workspace, const Perturbations *perturbations, Sample *mutant, Error *error) {
    const Domain *domain = workspace_domain(workspace, error);
    if (!domain)
        return false;
    Range span = marked_input_steps(workspace);
    Random random =
        random_stream(argument_size(&workspace->session->setup.options, "seed", 0), workspace->editing.draw);
    *mutant = sample_of(workspace->state.source, workspace->state.position);
    if (perturbations_apply(perturbations, domain, span, random, mutant))
        return true;
    sample_free(mutant);
    return FAIL(error, "%s changed nothing in %s; try again, or another operator", perturbations->operators[0]->name,
                span.end == SIZE_MAX ? "this input" : "the marked steps");
}

Phrase distance_text(const Dataset *data, const Sample *from, const Sample *to) {
    return data->kind >= DATA_IDS ? counted(sample_edits(data, from, to), "token edit")
                                  : phrase("L2 distance %.3g", sample_distance(data, from, to));
}

Phrase answer_text(const Session *session, const Trace *trace) {
    Phrase answer = shown(session_answer(session, trace_answer(trace)).text);
    if (session->task.kind == TASK_REGRESS)
        return answer;
    return phrase("%.50s (%.0f%%)", answer.text, 100 * session_confidence(session, trace_answer(trace)));
}

bool class_differs(const Session *session, const Trace *a, const Trace *b) {
    const Task *task = &session->task;
    return task->kind == TASK_CLASSIFY && task_class(task, trace_answer(a)) != task_class(task, trace_answer(b));
}

bool workspace_edit(Workspace *workspace, const char *name, const Sample *changed, const char *what, Error *error) {
    if (!workspace_change_input(workspace, name, changed, error))
        return false;
    const Session *session = workspace->session;
    SampleRef original = workspace->state.original;
    Trace *before = trace_of_input(session->engine, original.source, original.position, error);
    if (!before)
        return true; // the change is made, and only the message is lost
    Sample seed = sample_of(original.source, original.position);
    bool flipped = class_differs(session, before, workspace->trace);
    workspace_say(workspace, flipped ? MESSAGE_STOP : MESSAGE_INFO,
                  "%s: %s from the original. The answer%s: %s → %s. 4 compares them, u undoes.", what,
                  distance_text(original.source, &seed, changed).text,
                  flipped                              ? " changed"
                  : session->task.kind == TASK_REGRESS ? ""
                                                       : " holds",
                  answer_text(session, before).text, answer_text(session, workspace->trace).text);
    sample_free(&seed);
    trace_free(before);
    return true;
}

static bool mutate_input(Workspace *workspace, const char *names, const char *strengths, Error *error) {
    Perturbations perturbations;
    Sample mutant;
    if (!perturbations_parse(&perturbations, workspace->state.source, names, strengths, error))
        return false;
    bool made = workspace_mutant(workspace, &perturbations, &mutant, error);
    workspace->editing.draw++;
    if (!made)
        return false;
    Range span = workspace_span(workspace);
    char *text = perturbations_text(&perturbations);
    char *what = span.end ? string_format("%s on steps %zu:%zu", text, span.begin, span.end) : string_copy(text);
    bool ok = workspace_edit(workspace, "mutated", &mutant, what, error);
    free(what);
    free(text);
    sample_free(&mutant);
    return ok;
}

// With options it is the command line's `mutate`, on all of DATA.
static bool mutate_data(Workspace *workspace, const Call *call, Error *error) {
    const Command *command = command_find("mutate");
    Arguments options = {0};
    if (!parse_prompt_options(command, call, &options, error))
        return false;
    bool mixed = options.operands.count > 0;
    arguments_free(&options);
    if (mixed)
        return FAIL_USAGE(error, "mutate OP [STRENGTH] changes this input, and mutate --op OP all of the data");
    return job_start_command(workspace, command, call, error);
}

static bool act_mutate(Workspace *workspace, const Call *call, Error *error) {
    const Strings *words = &call->words;
    for (size_t k = 0; k < words->count; k++)
        if (string_starts(words->items[k], "--"))
            return mutate_data(workspace, call, error);
    if (!words->count || words->count > 2)
        return FAIL_USAGE(error, "use it as: mutate OP [STRENGTH]; m previews the operators");
    return mutate_input(workspace, words->items[0], words->count > 1 ? words->items[1] : NULL, error);
}

static void complete_mutate(const Workspace *workspace, const Strings *typed, Strings *choices) {
    if (typed->count && !string_equal(typed->items[typed->count - 1], "--op"))
        return;
    Strings names = operator_names(workspace->state.source);
    strings_add_all(choices, &names);
    strings_free(&names);
}

const Command mutate_commands[] = {
    {"mutate", "OP [STRENGTH]", "change inputs in ways that should not change the answer", NEEDS_MODEL | UNDOABLE,
     act_mutate, complete_mutate, run_mutate, mutate_options, ".npz|.csv"},
    {"value", "FEATURE X", "set a feature at this step, in the data's own units", NEEDS_MODEL | UNDOABLE, act_value,
     complete_value},
    {"token", "TEXT|delete|insert TEXT", "replace or delete the token at this step, or insert one before it",
     NEEDS_MODEL | UNDOABLE, act_token},
    {0},
};
