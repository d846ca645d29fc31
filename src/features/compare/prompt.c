// Choosing a pair, and patching.
#include "features/compare/compare.h"
#include "features/memory/memory.h"
#include "rnnscope/base/memory.h"

#include <math.h>

static bool act_pair(Workspace *workspace, const Call *call, Error *error) {
    size_t position;
    if (!comparison_of(workspace)->finds)
        return FAIL(error, "there are no finds yet; run fuzz, or: compare SUITE.npz");
    if (!parse_size(call->text, &position) || position >= comparison_of(workspace)->finds->count)
        return FAIL_USAGE(error, "there are %s; give one's place, from 0",
                          counted(comparison_of(workspace)->finds->count, "find").text);
    SampleRef find = {comparison_of(workspace)->finds, position};
    return compare_pair(workspace, session_original(workspace->session, find), find, error);
}

// A suite is a list of pairs. Otherwise two inputs are a pair, and one is set against the input under the cursor.
static bool compare_file(Workspace *workspace, const char *path, Error *error) {
    Dataset *data = session_open_beside(workspace->session, path, error);
    if (!data)
        return false;
    SampleRef current = {dataset_retain(workspace->state.source), workspace->state.position};
    bool ok = true;
    if (data->seeds && workspace->session->data)
        show_finds_page(workspace, data->path, data);
    else if (data->count <= 2)
        ok = compare_pair(workspace, data->count == 2 ? (SampleRef){data, 0} : current,
                          (SampleRef){data, data->count - 1}, error);
    else
        ok = FAIL(error, "%s: has %s; give a file of one or two, or open it as DATA and: compare I J", path,
                  counted(data->count, "input").text);
    dataset_release(current.source);
    dataset_release(data);
    return ok;
}

static bool find_member(const Session *session, const char *name, SampleRef *member, Error *error) {
    *member = (SampleRef){session->data};
    return session->data ? session_find_input(session, name, &member->position, error)
                         : FAIL(error, "there is no data to take input %s from; open some, or give a file", name);
}

static bool act_compare(Workspace *workspace, const Call *call, Error *error) {
    const Strings *words = &call->words;
    size_t unused;
    if (words->count > 2)
        return fail_operands(error, "compare");
    if (words->count == 1 && !parse_size(words->items[0], &unused))
        return compare_file(workspace, words->items[0], error);
    if (!words->count) {
        show_comparison(workspace);
        return true;
    }
    SampleRef original = {workspace->state.source, workspace->state.position}, other;
    if ((words->count == 2 && !find_member(workspace->session, words->items[0], &original, error)) ||
        !find_member(workspace->session, words->items[words->count - 1], &other, error))
        return false;
    dataset_retain(original.source);
    bool ok = compare_pair(workspace, original, other, error);
    dataset_release(original.source);
    return ok;
}

// Every step looks through every poke.
enum { MOST_PATCH_WORK = 20000000 };

typedef struct {
    size_t step;
    Signal signal;
    size_t *units, unit_count;
} Patch;

static bool parse_patch(const Workspace *workspace, const Strings *words, Patch *patch, Error *error) {
    const Layer *layer = workspace_layer(workspace);
    size_t at = 0;
    Quantity quantity;
    if (at < words->count && (string_equal(words->items[at], "all") || parse_size(words->items[at], &patch->step))) {
        patch->step = string_equal(words->items[at++], "all") ? EVERY : patch->step;
        if (patch->step != EVERY && patch->step >= workspace_steps(workspace))
            return FAIL_USAGE(error, "there is no step %zu; they go from 0 to %zu", patch->step,
                              workspace_steps(workspace) - 1);
    }
    if (at < words->count && !string_equal(words->items[at++], "state")) {
        if (!quantity_named(layer, words->items[at - 1], &quantity, error))
            return false;
        patch->signal = quantity.signal;
    }
    return (at + 1 >= words->count || fail_operands(error, "patch")) &&
           parse_units(at < words->count ? words->items[at] : "all", layer, &patch->units, &patch->unit_count, error);
}

// A patch is pokes, so it shows in every view, and undo takes it back.
static size_t add_pokes(Workspace *workspace, const Patch *patch) {
    const CompareState *comparison = comparison_of(workspace);
    State *state = &workspace->state;
    size_t before = state->poke_count;
    for (const Column *column = comparison->pair.columns; column < comparison->pair.columns + comparison->pair.count;
         column++) {
        for (Signal signal = 0;
             column->b != NOT_FOUND && (patch->step == EVERY || column->b == patch->step) && signal < SIGNALS;
             signal++) {
            bool wanted = patch->signal == SIGNALS ? signal >= SIGNAL_C : signal == patch->signal;
            if (!wanted || !layer_has_signal(workspace_layer(workspace), signal) ||
                (column->a == NOT_FOUND && signal < SIGNAL_C))
                continue;
            const float *values = run_signal(comparison->trace->run, state->cursor.rnn, signal, column->a_at, 0);
            for (size_t k = 0; k < patch->unit_count; k++)
                APPEND(state->pokes, state->poke_count,
                       (Intervention){state->cursor.rnn, signal, column->b, patch->units[k], EVERY,
                                      values[patch->units[k]]});
        }
    }
    return state->poke_count - before;
}

// Of a model that gives a class at each of several rows. False for any other.
static bool say_rows_patched(Workspace *workspace, Signal signal) {
    const Task *task = &workspace->session->task;
    const Trace *original = comparison_of(workspace)->trace;
    size_t all, left = changed_answers(task, original, workspace->trace, &all);
    if (left == NOT_FOUND)
        return false;
    workspace_say(workspace, left ? MESSAGE_STOP : MESSAGE_INFO,
                  "Patched %s: %zu of its %s are the original's, against %zu before.", patch_name(signal), all - left,
                  counted(all, "answer").text, all - changed_answers(task, original, workspace->unpoked, &(size_t){0}));
    return true;
}

static void say_patched(Workspace *workspace, Signal signal) {
    const CompareState *comparison = comparison_of(workspace);
    Task last_row = workspace->session->task;
    last_row.rows = 1;
    const float *original = trace_answer(comparison->trace), *patched = trace_answer(workspace->trace);
    bool back = !oracle_differs(&(Oracle){&last_row, .delta = comparison->oracle.delta}, original, patched);
    workspace_say(workspace, back ? MESSAGE_INFO : MESSAGE_STOP, "Patched %s: %s %s, %s (%.0f%% undone).",
                  patch_name(signal), workspace->session->task.rows > 1 ? "its last answer is" : "it says",
                  session_answer(workspace->session, patched).text,
                  !back                            ? "still"
                  : last_row.kind == TASK_CLASSIFY ? "as the original does"
                                                   : "near the original",
                  100 * share_restored(&last_row, original, trace_answer(workspace->unpoked), patched));
}

static bool act_patch(Workspace *workspace, const Call *call, Error *error) {
    const CompareState *comparison = comparison_of(workspace);
    Patch patch = {workspace->state.cursor.step, SIGNALS};
    if (compared_mutant(workspace))
        return FAIL(error, "patches go between two inputs; mutant off leaves this mutant");
    if (!comparison_check(workspace, error) || !parse_patch(workspace, &call->words, &patch, error))
        return false;
    SampleRef partner = {current_partner(workspace) ? comparison->original.source : NULL};
    bool too_many = patch.step == EVERY &&
                    workspace_steps(workspace) * workspace_steps(workspace) * patch.unit_count > MOST_PATCH_WORK;
    size_t added = too_many ? 0 : add_pokes(workspace, &patch);
    free(patch.units);
    if (!added)
        return FAIL(error, too_many ? "that is too much to patch at every step; name a step, or fewer units"
                                    : "the original has nothing at that step; choose another");
    if (partner.source)
        workspace_set_original(workspace, partner);
    if (!workspace_apply_pokes(workspace, error)) {
        workspace->state.poke_count -= added;
        return false;
    }
    if (patch.step != EVERY)
        workspace_set_step(workspace, patch.step);
    if (!say_rows_patched(workspace, patch.signal))
        say_patched(workspace, patch.signal);
    return true;
}

static void list_finding(const Finding *finding, const char *view, Report *report) {
    enum { WIDTH = 70 };
    Text figures = {0};
    for (const cJSON *item = finding->evidence->child; item; item = item->next)
        if (cJSON_IsNumber(item))
            text_add(&figures, "%s%s %.4g", figures.length ? ", " : "", item->string, item->valuedouble);
    if (finding->control)
        text_add(&figures, "; against %s", finding->control);
    for (int part = 0; part < 2; part++) {
        Strings lines = wrap_text(part ? text_string(&figures) : finding->text, WIDTH);
        for (size_t k = 0; k < lines.count; k++) {
            report_row(report, "%s", lines.items[k]);
            if (!part) // a page dims the lines that do nothing
                report_action(report, "%s", finding->command ? finding->command : phrase("view %s", view).text);
        }
        strings_free(&lines);
    }
    report_end_table(report);
    text_free(&figures);
}

static bool act_findings(Workspace *workspace, UNUSED const Call *call, Error *error) {
    const Findings *of_memory = memory_findings_shown(workspace);
    if (!of_memory && !comparison_require(workspace, error))
        return false;
    Findings own = of_memory ? (Findings){0} : comparison_findings(workspace);
    const Findings *findings = of_memory ? of_memory : &own;
    Report report = report_new();
    for (size_t k = 0; k < findings->count; k++)
        list_finding(&findings->items[k], of_memory ? memory_view.name : compare_view.name, &report);
    findings_free(&own);
    workspace_show(workspace, "findings", &report);
    return true;
}

static const Command commands[] = {
    {"compare", "[[I] J|FILE]", "find where, and through what, two inputs part ways",
     NEEDS_MODEL | CARRIES_STATE | NEEDS_DATA | ON_CURSOR | UNDOABLE, act_compare, .run = run_compare,
     .options = compare_options, .outputs = ".md|.json"},

    {"pair", "N", "compare the N-th find with the input that it came from", NEEDS_MODEL | UNDOABLE | PICKS_INPUT,
     act_pair},
    {"patch", "[STEP|all] [state|SIGNAL [UNITS]]", "copy the original's values into this run", NEEDS_MODEL | UNDOABLE,
     act_patch},
    {"findings", "", "list what Compare or Memory concludes, with its evidence", NEEDS_MODEL, act_findings},
    {"shrink", "", "take back every edit that the wrong answer can do without", NEEDS_MODEL, act_shrink},
    {0},
};

static void free_state(Workspace *workspace) {
    comparison_clear(comparison_of(workspace));
    dataset_release(comparison_of(workspace)->finds);
    partner_free(&comparison_of(workspace)->partner);
}

static void refresh(Workspace *workspace) {
    partner_refresh(workspace);
    comparison_refresh(workspace, false);
}

static void save_mutant(const Workspace *workspace, cJSON *bookmark) {
    if (compared_mutant(workspace))
        cJSON_AddStringToObject(bookmark, "mutant", compared_mutant(workspace));
}

static bool restore_mutant(Workspace *workspace, const cJSON *bookmark, Error *error) {
    const char *name = json_string(bookmark, "mutant", NULL);
    if (name && !mutant_spec_named(workspace->session->model, name, workspace->trace->steps, &(MutantSpec){0}, error))
        return false;
    set_compared_mutant(workspace, name);
    return true;
}

// NaN when there is nothing to compare, or the two runs never part.
static double parting_step(Workspace *workspace) {
    comparison_refresh(workspace, true);
    const Pair *pair = &comparison_of(workspace)->pair;
    return pair->count && pair->parting != NOT_FOUND ? (double)pair_step(pair, pair->parting) : NAN;
}

static const Term terms[] = {{"parting", parting_step}, {0}};

static const Setting settings[] = {
    {"compare.show", SETTING_CHOICE, "patches", "what Compare shows first under the answers", "patches|units"},
    {"compare.findings", SETTING_CHOICE, "on", "off hides the findings and the patch rows, for a learner to work out",
     "on|off"},
    {0},
};

static const Binding keys[] = {{"4", "view compare"}, {0}};

const Feature compare_feature = {
    .commands = {commands},
    .views = {&compare_view},
    .settings = settings,
    .keys = keys,
    .terms = terms,
    .state_size = sizeof(CompareState),
    .free_state = free_state,
    .refresh = refresh,
    .stop = comparison_stop,
    .save = save_mutant,
    .restore = restore_mutant,
};
