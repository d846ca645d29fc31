#include "features/lessons/state.h"
#include "features/overview/overview.h"
#include "rnnscope/base/memory.h"

#include <string.h>

static const char WARNING[] = "warning: ";

bool is_doubt(const char *assumption) {
    return string_starts(assumption, WARNING) || strstr(assumption, "is not run (");
}

const char *assumption_at(const Session *session, size_t row) {
    const Strings *all = &session->assumptions;
    for (int doubts = 1; doubts >= 0; doubts--)
        for (size_t k = 0; k < all->count; k++)
            if (is_doubt(all->items[k]) == doubts && row-- == 0)
                return all->items[k];
    return NULL;
}

const char *first_doubt(const Session *session) {
    const char *first = assumption_at(session, 0);
    return first && is_doubt(first) ? first + (string_starts(first, WARNING) ? strlen(WARNING) : 0) : NULL;
}

size_t finding_count(const Diagnosis *diagnosis) {
    return diagnosis_count(diagnosis, LEVEL_PROBLEM) + diagnosis_count(diagnosis, LEVEL_NOTE);
}

size_t panel_rows(const Workspace *workspace, Panel panel) {
    return panel == PANEL_FINDINGS  ? finding_count(&diagnose_state(workspace)->diagnosis) + 1
           : panel == PANEL_ASSUMED ? workspace->session->assumptions.count
                                    : overview_of(workspace)->diagram.count;
}

static bool open_finding(Workspace *workspace, size_t row, bool explains, Error *error) {
    DiagnoseState *state = diagnose_state(workspace);
    if (!explains && row < finding_count(&state->diagnosis) && state->diagnosis.results[row].command.length)
        return show_check(workspace, &state->diagnosis.results[row], error);
    state->chosen = row < state->diagnosis.count ? row : 0;
    workspace_set_view(workspace, diagnose_view.name);
    return true;
}

// The prompt opens on the option that the assumption names.
static bool open_assumption(Workspace *workspace, const char *assumption, Error *error) {
    for (const char *at = strstr(assumption, "--"); at; at = strstr(at + 2, "--")) {
        Phrase name = phrase("%.*s", (int)strspn(at + 2, "abcdefghijklmnopqrstuvwxyz-"), at + 2);
        const Option *option = option_find(setup_options, name.text);
        if (!option)
            continue;
        if (!workspace_execute(workspace, phrase("prompt assume --%s", option->name).text, error))
            return false;
        workspace_say(workspace, MESSAGE_INFO, "--%s %s: %s", option->name, option->argument, option->help);
        return true;
    }
    return FAIL(error, "no option changes this one");
}

static bool open_layer(Workspace *workspace, const DiagramRow *row, Error *error) {
    const Model *model = workspace->session->model;
    if (!row->first || !layer_is_recurrent(&model->layers[row->first - 1]))
        return FAIL(error, "%s is not a recurrent layer, so it has no steps to go through",
                    shown(value_name(model, row->first)).text);
    workspace_set_rnn(workspace, model_rnn_at(model, row->first - 1, 0));
    workspace_set_view(workspace, HOME_VIEW);
    return true;
}

// Down goes on from the findings to the assumptions, and then to the model.
static void move_by_rows(Workspace *workspace, size_t to) {
    OverviewState *state = overview_of(workspace);
    for (state->panel = 0; to >= panel_rows(workspace, state->panel); state->panel++)
        to -= panel_rows(workspace, state->panel);
    state->chosen[state->panel] = to;
}

static bool act_item(Workspace *workspace, const Call *call, Error *error) {
    OverviewState *state = overview_of(workspace);
    size_t row = MIN(state->chosen[state->panel], panel_rows(workspace, state->panel) - 1), from = row, total = 0, to;
    for (Panel panel = 0; panel < PANELS; panel++) {
        from += panel < state->panel ? panel_rows(workspace, panel) : 0;
        total += panel_rows(workspace, panel);
    }
    size_t word = choice_index("open|checks|model|findings", call->text);
    if (word == 1 || (word == 0 && state->panel == PANEL_FINDINGS))
        return open_finding(workspace, state->chosen[PANEL_FINDINGS], word == 1, error);
    if (word == 0)
        return state->panel == PANEL_MODEL ? open_layer(workspace, &state->diagram.rows[row], error)
                                           : open_assumption(workspace, assumption_at(workspace->session, row), error);
    if (word != NOT_FOUND)
        state->panel = word == 2 ? PANEL_MODEL : PANEL_FINDINGS;
    else if (parse_move(call->text, from, total, &to) || (parse_size(call->text, &to) && to < total))
        move_by_rows(workspace, to);
    else
        return fail_operands(error, "item");
    return true;
}

static bool act_assume(Workspace *workspace, const Call *call, Error *error) {
    const Option *tables[] = {setup_options, NULL};
    Arguments typed = {0}, before = {0};
    bool ok = arguments_parse(&typed, &call->words, tables, error) &&
              ((call->words.count && !typed.operands.count) || fail_operands(error, "assume"));
    if (ok) {
        Arguments *opened = &workspace->watch.arguments;
        arguments_override(&before, opened);
        strings_add_all(&before.operands, &opened->operands);
        arguments_override(opened, &typed);
        if (!(ok = workspace_reload(workspace, error))) {
            arguments_free(&workspace->watch.arguments);
            workspace->watch.arguments = before;
            before = (Arguments){0};
        }
    }
    arguments_free(&before);
    arguments_free(&typed);
    return ok;
}

static void complete_assume(UNUSED const Workspace *workspace, const Strings *typed, Strings *choices) {
    const char *last = typed->count ? typed->items[typed->count - 1] : "";
    const Option *pending = string_starts(last, "--") ? option_find(setup_options, last + 2) : NULL;
    if (pending && pending->type == OPTION_CHOICE)
        *choices = strings_split(pending->argument, '|');
    for (const Option *option = setup_options; !pending && option->name; option++)
        strings_add(choices, "--%s", option->name);
}

static void make_state(Workspace *workspace) {
    overview_of(workspace)->diagram = diagram_of(workspace->session->model);
}

static void free_state(Workspace *workspace) {
    diagram_free(&overview_of(workspace)->diagram);
}

// Once, when nothing else is being said. In a lesson it would give the answer away.
static void tell_of_findings(Workspace *workspace) {
    OverviewState *state = overview_of(workspace);
    const Diagnosis *diagnosis = &diagnose_state(workspace)->diagnosis;
    if (!diagnosis->count || state->told || lesson_of(workspace)->session)
        return;
    if (choice_index("diagnose|overview", workspace->view) != NOT_FOUND || !finding_count(diagnosis)) {
        state->told = true;
    } else if (!workspace->message && !workspace->job && string_equal(workspace->view, HOME_VIEW)) {
        const char *fault = diagnosis->results[0].fault;
        state->told = true;
        if (fault)
            workspace_say(workspace, MESSAGE_STOP, "%s 9 shows why.", fault);
        else
            workspace_say(workspace, MESSAGE_INFO, "The checks of this model left %s; 9 opens Overview.",
                          counted(finding_count(diagnosis), "note").text);
    }
}

static const Command commands[] = {
    {"item", "N|+N|-N|model|findings|open|checks", "choose a finding, an assumption or a layer in Overview, or open it",
     NEEDS_MODEL, act_item},
    {"assume", "--OPTION VALUE", "open the same files again with an option changed, as in: assume --pad post",
     NEEDS_MODEL, act_assume, complete_assume},
    {0},
};

static const Binding keys[] = {{"9", "view overview"}, {0}};

const Feature overview_feature = {.commands = {commands},
                                  .views = {&overview_view},
                                  .keys = keys,
                                  .state_size = sizeof(OverviewState),
                                  .make_state = make_state,
                                  .free_state = free_state,
                                  .refresh = tell_of_findings};
