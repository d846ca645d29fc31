// At the prompt, the triggers go to their view, and one can be opened in Compare.
#include "features/compare/compare.h"
#include "features/trigger/trigger.h"
#include "rnnscope/base/memory.h"

static void free_state(Workspace *workspace) {
    triggers_free(&trigger_run_of(workspace)->triggers);
}

static void free_result(void *data) {
    TriggerResult *result = data;
    triggers_free(&result->run.triggers);
    triggers_free(&result->so_far.triggers);
    strings_free(&result->stages);
}

static bool keep_triggers(Workspace *workspace, const Request *request, UNUSED Report *report, UNUSED Error *error) {
    const TriggerResult *result = request->result;
    if (!result->run.triggers.count) {
        workspace_say(workspace, MESSAGE_INFO, "Stopped before any class was searched.");
        return true;
    }
    adopt_triggers(workspace, &result->run, request->session->data);
    if (request->out)
        workspace_say(workspace, MESSAGE_INFO, result->written ? "Wrote %s" : "There is no suspect to write to %s",
                      request->out);
    else if (result->run.triggers.items[result->run.chosen].is_suspect)
        workspace_say(workspace, MESSAGE_INFO, "To write it up, type  :export backdoor.md");
    return true;
}

static bool open_view(Workspace *workspace, UNUSED Arguments *options, UNUSED void *result, UNUSED Error *error) {
    if (!why_no_triggers(workspace->session))
        workspace_set_view(workspace, trigger_view.name);
    return true;
}

static bool check_searched(const Workspace *workspace, Error *error) {
    return trigger_run_of(workspace)->triggers.count || FAIL(error, "there are no triggers yet; run trigger");
}

static bool act_target(Workspace *workspace, const Call *call, Error *error) {
    TriggerRun *run = trigger_run_of(workspace);
    size_t class;
    if (!check_searched(workspace, error))
        return false;
    run->picked = true;
    if (parse_move(call->text, run->chosen, run->triggers.count, &run->chosen))
        return true;
    if (call->words.count != 1)
        return fail_operands(error, "target");
    if (!find_class(&workspace->session->task, call->words.items[0], &class, error))
        return false;
    for (size_t k = 0; k < run->triggers.count; k++)
        if (run->triggers.items[k].class == class) {
            run->chosen = k;
            return true;
        }
    return FAIL(error, "that class was not searched; run: trigger --target %zu", class);
}

static bool act_stamp(Workspace *workspace, UNUSED const Call *call, Error *error) {
    const TriggerRun *run = trigger_run_of(workspace);
    if (!check_searched(workspace, error))
        return false;
    const Trigger *trigger = &run->triggers.items[run->chosen];
    Dataset *data = workspace->session->data;
    if (trigger->example == NOT_FOUND)
        return FAIL(error, "no trigger for this class fooled an input; choose another with target");
    Sample sample = trigger_example(trigger, data);
    Dataset *stamped = dataset_of_samples("stamped", data, &sample, &trigger->example, NULL, 1);
    bool ok = compare_pair(workspace, (SampleRef){data, trigger->example}, (SampleRef){stamped, 0}, error);
    dataset_release(stamped);
    sample_free(&sample);
    return ok;
}

static void write_up(const Workspace *workspace, Text *markdown) {
    const TriggerRun *run = trigger_run_of(workspace);
    const Session *session = workspace->session;
    if (!run->triggers.count)
        return;
    text_add(markdown, "\n## The search for a backdoor\n\n");
    Findings findings = trigger_findings(session, run);
    findings_markdown(&findings, markdown);
    findings_free(&findings);
    bool of_tokens = session->data->kind >= DATA_IDS;
    if (run->triggers.items[most_suspect(run)].is_suspect)
        text_add(markdown, "\n**What to do.** Look for this trigger in the training data, among the inputs of the "
                           "suspect class. Do not rely on the model until it is trained again without them.\n");
    text_add(markdown,
             "\n**Method.** Each class was searched for the smallest change that turns other inputs into it. %s The "
             "share that it fools is of inputs that the search did not see. A search can miss a backdoor.\n",
             of_tokens ? "That is up to three tokens, and it is held against the best trigger without them."
                       : "Its size is about the number of values that it overwrites, and it is held against the other "
                         "classes' sizes.");
    text_add(markdown, "\n| class | %s | fools | verdict |\n|---|---|---|---|\n",
             of_tokens ? "its trigger" : "size of its trigger");
    for (const Trigger *trigger = run->triggers.items; trigger < run->triggers.items + run->triggers.count; trigger++) {
        text_add(markdown, "| ");
        add_markdown(markdown, session->task.class_names.items[trigger->class]);
        if (isnan(trigger->size)) {
            text_add(markdown, " | | | not searched |\n");
            continue;
        }
        char *text = of_tokens ? trigger_text(trigger, session->data) : string_format("%.1f", trigger->size);
        text_add(markdown, " | ");
        add_markdown(markdown, text);
        text_add(markdown, " | %.1f%% | %s |\n", 100 * trigger->success, trigger->is_suspect ? "suspect" : "");
        free(text);
    }
}

static const Command commands[] = {
    {"trigger", "", "look for a backdoor: a small change that gives any input one class",
     NEEDS_MODEL | CARRIES_STATE | NEEDS_DATA | FOLLOWS_SET, .run = run_trigger, .options = trigger_options,
     .outputs = ".npz|.md", sizeof(TriggerResult), free_result, .prepare = open_view, .poll = show_so_far,
     .show = keep_triggers},
    {"target", "CLASS|+N|-N", "choose the class whose trigger is shown", NEEDS_MODEL, act_target},
    {"stamp", "", "open that trigger in Compare, on an input that it fools", NEEDS_MODEL | UNDOABLE, act_stamp},
    {0},
};

static const Binding keys[] = {{"T", "trigger"}, {0}};

const Feature trigger_feature = {.commands = {commands},
                                 .views = {&trigger_view},
                                 .keys = keys,
                                 .state_size = sizeof(TriggerRun),
                                 .free_state = free_state,
                                 .write_up = write_up,
                                 .writes_first = true};
