// What every change to the input under the cursor shares.
#include "features/compare/compare.h"
#include "features/perturb/perturb.h"
#include "rnnscope/base/memory.h"

void perturb_state_free(Workspace *workspace) {
    PerturbState *editing = perturb_state(workspace);
    domain_free(&editing->domain);
    dataset_release(editing->data);
    strings_free(&editing->notes);
    editing->data = NULL;
}

PerturbChoices perturb_choices(const Workspace *workspace) {
    const PerturbChoices *choices = state_value(&workspace->state, &perturb_feature);
    // The brush starts two pixels tall, as a cell of the screen is.
    return choices ? *choices : (PerturbChoices){.brush_size = 2};
}

void set_perturb_choices(Workspace *workspace, PerturbChoices choices) {
    choices.undoable = (Undoable){.references = 1};
    state_set_value(&workspace->state, &perturb_feature, duplicate(&choices, 1, sizeof choices));
}

static bool same_shape(const Dataset *a, const Dataset *b) {
    return a && a->kind == b->kind && a->steps == b->steps && a->features == b->features;
}

const Domain *cursor_domain(Workspace *workspace, Error *error) {
    PerturbState *editing = perturb_state(workspace);
    Dataset *source = workspace->state.source, *data = workspace->session->data;
    if (same_shape(editing->data, source))
        return &editing->domain;
    perturb_state_free(workspace);
    data = same_shape(data, source) ? data : source;
    if (!session_domain(workspace->session, data, &editing->domain, &editing->notes, error))
        return NULL;
    editing->data = dataset_retain(data);
    return &editing->domain;
}

size_t cursor_input_step(const Workspace *workspace) {
    return step_scaled(workspace->state.cursor.step, workspace_steps(workspace), workspace->trace->steps);
}

static Range marked_input_steps(const Workspace *workspace) {
    Range span = workspace_span(workspace);
    size_t own = workspace_steps(workspace), steps = workspace->trace->steps;
    return span.begin < span.end ? (Range){span.begin * steps / own, divide_up(span.end * steps, own)} : WHOLE_RANGE;
}

bool perturb_cursor_input(Workspace *workspace, const OperatorList *operators_given, Sample *perturbed, Error *error) {
    const Domain *domain = cursor_domain(workspace, error);
    if (!domain)
        return false;
    Range span = marked_input_steps(workspace);
    Random random = random_stream(argument_size(&workspace->session->setup.options, "seed", 0), next_draw(workspace));
    *perturbed = sample_of(workspace->state.source, workspace->state.position);
    if (operator_list_apply(operators_given, domain, span, random, perturbed))
        return true;
    sample_free(perturbed);
    return FAIL(error, "%s changed nothing in %s; try again, or another operator", operators_given->operators[0]->name,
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

bool apply_edit(Workspace *workspace, const char *name, const Sample *changed, const char *what, Error *error) {
    if (!workspace_change_input(workspace, name, changed, error))
        return false;
    const Session *session = workspace->session;
    SampleRef original = workspace->state.original;
    Trace *before = trace_of_input(session->engine, original.source, original.position, error);
    if (!before)
        return true; // the change is made, and only the message is lost
    Sample seed = sample_of(original.source, original.position);
    bool flipped = class_differs(session, before, workspace->trace);
    Text effect = {0};
    if (session->task.rows > 1) {
        text_add(&effect, "That");
        add_effect_on_answer(&effect, session, before, workspace->trace);
    } else {
        text_add(&effect, "The answer%s: %s → %s.",
                 flipped                              ? " changed"
                 : session->task.kind == TASK_REGRESS ? ""
                                                      : " holds",
                 answer_text(session, before).text, answer_text(session, workspace->trace).text);
    }
    workspace_say(workspace, flipped ? MESSAGE_STOP : MESSAGE_INFO,
                  "%s: %s from the original. %s 4 compares them, u undoes.", what,
                  distance_text(original.source, &seed, changed).text, effect.bytes);
    text_free(&effect);
    sample_free(&seed);
    trace_free(before);
    return true;
}
