// `mutate` at the prompt.
#include "app/job.h"
#include "features/perturb/perturb.h"

#include "rnnscope/base/memory.h"

static bool perturb_input(Workspace *workspace, const char *names, const char *strengths, Error *error) {
    OperatorList operators_given;
    Sample perturbed;
    if (!operator_list_parse(&operators_given, workspace->state.source, names, strengths, error))
        return false;
    bool made = perturb_cursor_input(workspace, &operators_given, &perturbed, error);
    perturb_state(workspace)->draws++;
    if (!made)
        return false;
    Range span = workspace_span(workspace);
    char *text = operator_list_text(&operators_given);
    char *what = span.end ? string_format("%s on steps %zu:%zu", text, span.begin, span.end) : string_copy(text);
    bool ok = apply_edit(workspace, "mutated", &perturbed, what, error);
    free(what);
    free(text);
    sample_free(&perturbed);
    return ok;
}

// With options it is the command line's `mutate`, on all of DATA.
static bool perturb_data(Workspace *workspace, const Call *call, Error *error) {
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
            return perturb_data(workspace, call, error);
    if (!words->count || words->count > 2)
        return FAIL_USAGE(error, "use it as: mutate OP [STRENGTH]; m previews the operators");
    return perturb_input(workspace, words->items[0], words->count > 1 ? words->items[1] : NULL, error);
}

static void complete_mutate(const Workspace *workspace, const Strings *typed, Strings *choices) {
    if (!typed->count || string_equal(typed->items[typed->count - 1], "--op"))
        *choices = operator_names(workspace->state.source);
}

static const Command commands[] = {
    {"mutate", "OP [STRENGTH]", "change inputs in ways that should not change the answer",
     NEEDS_MODEL | UNDOABLE | CARRIES_STATE, act_mutate, complete_mutate, run_mutate, mutate_options, ".npz|.csv"},
    {"value", "FEATURE X", "set a feature at this step, in the data's own units", NEEDS_MODEL | UNDOABLE, act_value,
     complete_value},
    {"token", "TEXT|delete|insert TEXT", "replace or delete the token at this step, or insert one before it",
     NEEDS_MODEL | UNDOABLE, act_token},
    {0},
};

static const Binding keys[] = {{"m", "preview", .does = "try small changes to this input, from a menu"},
                               {"P", "paint", .does = "paint on the picture"},
                               {"V", "prompt value"},
                               {"W", "prompt token"},
                               {0}};

const Feature perturb_feature = {.commands = {commands, preview_commands, paint_commands},
                                 .views = {&preview_view, &paint_view},
                                 .keys = keys,
                                 .state_size = sizeof(PerturbState),
                                 .free_state = perturb_state_free};
