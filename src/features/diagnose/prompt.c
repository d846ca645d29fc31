#include "features/diagnose/diagnose.h"
#include "rnnscope/base/memory.h"

static void free_diagnosis(void *diagnosis) {
    diagnosis_free(diagnosis);
}

static void free_state(Workspace *workspace) {
    diagnosis_free(&diagnose_state(workspace)->diagnosis);
    free(diagnose_state(workspace)->failure);
}

static bool open_view(Workspace *workspace, Arguments *options, UNUSED void *result, UNUSED Error *error) {
    if (!argument(options, "out"))
        workspace_set_view(workspace, diagnose_view.name);
    return true;
}

static void take_diagnosis(Workspace *workspace, const Request *request, const Error *failure) {
    Diagnosis *diagnosis = request->result;
    free_state(workspace);
    *diagnose_state(workspace) = (DiagnoseState){*diagnosis, .failure = failure ? string_copy(failure->message) : NULL,
                                                 .label_serial = workspace->label_serial};
    *diagnosis = (Diagnosis){0};
}

// The checks hold a few traces at once, which is too much to spend unasked on a very long input.
static bool is_large(const Workspace *workspace) {
    return run_bytes_per_input(workspace->session->model, workspace->state.source->steps, KEEP_ALL) > MEGABYTES(16);
}

// It is of all of DATA: a set of the wrong answers would make any model look broken.
static void refresh(Workspace *workspace) {
    ViewNeed need = !workspace->session || diagnosis_is_current(workspace)            ? NEED_NONE
                    : choice_index("diagnose|overview", workspace->view) != NOT_FOUND ? NEED_NOW
                    : workspace->label_serial || is_large(workspace)                  ? NEED_NONE
                                                                                      : NEED_LATER;
    if (view_work_may_start(workspace, "diagnose", need))
        view_work_start(workspace, "diagnose", "", take_diagnosis);
}

static bool keep_diagnosis(Workspace *workspace, const Request *request, UNUSED Report *report, UNUSED Error *error) {
    take_diagnosis(workspace, request, NULL);
    if (request->out)
        workspace_say(workspace, MESSAGE_INFO, "Wrote %s", request->out);
    return true;
}

static size_t find_check(const Diagnosis *diagnosis, const char *name) {
    for (size_t k = 0; k < diagnosis->count; k++)
        if (string_equal(diagnosis->results[k].check, name))
            return k;
    return NOT_FOUND;
}

bool show_check(Workspace *workspace, const CheckResult *result, Error *error) {
    if (result->level == LEVEL_SKIPPED)
        return FAIL(error, "%s did not run: it needs %s", result->check, result->needs);
    if (!result->command.length)
        return FAIL(error, "%s has nothing more to show", result->check);
    Strings lines = script_commands(result->command.bytes);
    bool ok = true;
    for (size_t k = 0; ok && k < lines.count; k++)
        ok = workspace_execute(workspace, lines.items[k], error);
    strings_free(&lines);
    return ok;
}

static bool act_check(Workspace *workspace, const Call *call, Error *error) {
    DiagnoseState *state = diagnose_state(workspace);
    const Diagnosis *diagnosis = &state->diagnosis;
    if (!diagnosis->count)
        return FAIL(error, "no check has been run; run diagnose");
    if (string_equal(call->text, "show"))
        return show_check(workspace, &diagnosis->results[state->chosen], error);
    size_t chosen = find_check(diagnosis, call->text);
    if (chosen == NOT_FOUND && !parse_move(call->text, state->chosen, diagnosis->count, &chosen) &&
        !(parse_size(call->text, &chosen) && chosen < diagnosis->count))
        return fail_operands(error, "check");
    state->chosen = chosen;
    return true;
}

static const Command commands[] = {
    {"diagnose", "", "say what is wrong with the model, and how to fix it", NEEDS_MODEL | DESCRIBES | CARRIES_STATE,
     .run = run_diagnose, .options = diagnose_options, .outputs = ".md", sizeof(Diagnosis), free_diagnosis,
     .prepare = open_view, .show = keep_diagnosis},
    {"check", "NAME|N|+N|-N|show", "choose a check of the diagnosis, or go to what shows it", NEEDS_MODEL, act_check},
    {0},
};

static const Binding keys[] = {{"Y", "diagnose"}, {0}};

const Feature diagnose_feature = {.commands = {commands},
                                  .views = {&diagnose_view},
                                  .keys = keys,
                                  .state_size = sizeof(DiagnoseState),
                                  .free_state = free_state,
                                  .refresh = refresh};
