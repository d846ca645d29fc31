// Choosing a pair, and patching.
#include "app/job.h"
#include "app/oracle.h"
#include "features/compare/compare.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <math.h>

void workspace_go_to_parting(Workspace *workspace) {
    const Pair *pair = &workspace->comparison.pair;
    if (pair->count && pair->parting != NOT_FOUND)
        workspace_set_step(workspace, pair_step(pair, pair->parting));
}

void workspace_show_comparison(Workspace *workspace) {
    workspace_set_view(workspace, "compare");
    comparison_refresh(workspace, true);
    workspace_go_to_parting(workspace);
}

bool workspace_compare(Workspace *workspace, SampleRef original, SampleRef other, Error *error) {
    if (!workspace_set_input(workspace, other.source, other.position, error))
        return false;
    workspace_set_original(workspace, original);
    workspace_show_comparison(workspace);
    return true;
}

// "7 → 2", of the last output row. The explorer waits for these, so they stop after about a tenth of a second's work.
static Phrase answer_change(const Session *session, Run *run, const Sample *seed, const Sample *test) {
    static const uint64_t MOST_WORK = 3000000000;
    if (!run || run->multiply_adds > MOST_WORK)
        return (Phrase){""};
    run_set_input(run, 0, seed->x);
    run_set_input(run, 1, test->x);
    run_forward(run);
    const Activations *output = run_output_activations(run);
    return phrase("%.28s → %.28s", session_answer(session, activations_row(output, output->shape.steps - 1, 0)).text,
                  session_answer(session, activations_row(output, output->shape.steps - 1, 1)).text);
}

void workspace_list_finds(Workspace *workspace, Dataset *finds, Report *report) {
    enum { MOST_LISTED = 2000 };
    const Session *session = workspace->session;
    dataset_retain(finds);
    dataset_release(workspace->finds);
    workspace->finds = finds;
    report_row(report, "test\tfrom input\tdistance\tanswer\t\t");
    Run *run = run_new_lean(session->engine, 2, finds->steps, &(Error){0});
    // A suite begins with its seeds, which would bury the tests that fool the model.
    double *fools = NEW(double, finds->count);
    size_t *order = NEW(size_t, finds->count);
    for (size_t position = 0; position < finds->count; position++)
        fools[position] = sample_is_adversarial((SampleRef){finds, position});
    order_descending(fools, finds->count, order);
    bool all_fool = finds->count && fools[order[finds->count - 1]] > 0;
    for (size_t k = 0; k < MIN(finds->count, MOST_LISTED); k++) {
        size_t position = order[k];
        SampleRef find = {finds, position}, original = session_original(session, find);
        double distance = NAN;
        Phrase answers = {""};
        if (original.source && original.source->steps == finds->steps) {
            Sample seed = sample_of(original.source, original.position), test = sample_of(finds, position);
            distance = sample_distance(finds, &seed, &test);
            answers = answer_change(session, run, &seed, &test);
            sample_free(&seed);
            sample_free(&test);
        }
        report_row(report, "%zu\t%s\t%.3f\t%s\t%s\t%s", position,
                   original.source ? sample_name(session, original).text : "-", distance, answers.text,
                   sample_is_adversarial(find) && !all_fool ? "adversarial" : "",
                   session_caption(finds, position).text);
        report_action(report, "pair %zu", position);
    }
    run_free(run);
    free(fools);
    free(order);
}

void workspace_show_finds(Workspace *workspace, const char *title, Dataset *finds) {
    Report report = report_new();
    workspace_list_finds(workspace, finds, &report);
    workspace_show(workspace, title, &report);
    report_free(&report);
}

static bool act_pair(Workspace *workspace, const Call *call, Error *error) {
    size_t position;
    if (!workspace->finds)
        return FAIL(error, "there are no finds yet; run fuzz, or: compare SUITE.npz");
    if (!parse_size(call->text, &position) || position >= workspace->finds->count)
        return FAIL_USAGE(error, "there are %s; give one's place, from 0",
                          counted(workspace->finds->count, "find").text);
    SampleRef find = {workspace->finds, position};
    return workspace_compare(workspace, session_original(workspace->session, find), find, error);
}

Dataset *session_open_beside(const Session *session, const char *path, Error *error) {
    Setup setup = session->setup;
    setup.options = (Arguments){0};
    arguments_override(&setup.options, &session->setup.options);
    arguments_set(&setup.options, "beside", path);
    Dataset *data = setup_open_data(&setup, "beside", session->model, error);
    arguments_free(&setup.options);
    if (data && !task_check_labels(&session->task, data, error)) {
        dataset_release(data);
        return NULL;
    }
    if (data) {
        data->is_derived = true;
        char *name = string_copy(path_name(path));
        free(data->path);
        data->path = name;
    }
    return data;
}

// A suite is a list of pairs. Otherwise two inputs are a pair, and one is set against the input under the cursor.
static bool compare_file(Workspace *workspace, const char *path, Error *error) {
    Dataset *data = session_open_beside(workspace->session, path, error);
    if (!data)
        return false;
    SampleRef current = {dataset_retain(workspace->state.source), workspace->state.position};
    bool ok = true;
    if (data->seeds && workspace->session->data)
        workspace_show_finds(workspace, data->path, data);
    else if (data->count <= 2)
        ok = workspace_compare(workspace, data->count == 2 ? (SampleRef){data, 0} : current,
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

bool act_compare(Workspace *workspace, const Call *call, Error *error) {
    const Strings *words = &call->words;
    size_t unused;
    if (words->count > 2)
        return fail_operands(error, "compare");
    if (words->count == 1 && !parse_size(words->items[0], &unused))
        return compare_file(workspace, words->items[0], error);
    if (!words->count) {
        workspace_show_comparison(workspace);
        return true;
    }
    SampleRef original = {workspace->state.source, workspace->state.position}, other;
    if ((words->count == 2 && !find_member(workspace->session, words->items[0], &original, error)) ||
        !find_member(workspace->session, words->items[words->count - 1], &other, error))
        return false;
    dataset_retain(original.source);
    bool ok = workspace_compare(workspace, original, other, error);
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
    const CompareState *comparison = &workspace->comparison;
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

static bool act_patch(Workspace *workspace, const Call *call, Error *error) {
    const CompareState *comparison = &workspace->comparison;
    const Task *task = &workspace->session->task;
    Patch patch = {workspace->state.cursor.step, SIGNALS};
    if (workspace->state.mutant)
        return FAIL(error, "patches go between two inputs; mutant off leaves this mutant");
    if (!comparison_require(workspace, error) || !parse_patch(workspace, &call->words, &patch, error))
        return false;
    bool too_many = patch.step == EVERY &&
                    workspace_steps(workspace) * workspace_steps(workspace) * patch.unit_count > MOST_PATCH_WORK;
    size_t added = too_many ? 0 : add_pokes(workspace, &patch);
    free(patch.units);
    if (!added)
        return FAIL(error, too_many ? "that is too much to patch at every step; name a step, or fewer units"
                                    : "the original has nothing at that step; choose another");
    if (!workspace_apply_pokes(workspace, error)) {
        workspace->state.poke_count -= added;
        return false;
    }
    if (patch.step != EVERY)
        workspace_set_step(workspace, patch.step);
    Task last_row = *task;
    last_row.rows = 1;
    const float *original = trace_answer(comparison->trace), *patched = trace_answer(workspace->trace);
    bool back = !oracle_differs(&(Oracle){&last_row, .delta = comparison->oracle.delta}, original, patched);
    workspace_say(workspace, back ? MESSAGE_INFO : MESSAGE_STOP, "Patched %s: it says %s, %s (%.0f%% undone).",
                  patch_name(patch.signal), session_answer(workspace->session, patched).text,
                  !back                         ? "still"
                  : task->kind == TASK_CLASSIFY ? "as the original does"
                                                : "near the original",
                  100 * share_restored(&last_row, original, trace_answer(workspace->unpoked), patched));
    return true;
}

const Command pair_commands[] = {
    {"pair", "N", "compare the N-th find with the input that it came from", NEEDS_MODEL | UNDOABLE, act_pair},
    {"patch", "[STEP|all] [state|SIGNAL [UNITS]]", "copy the original's values into this run", NEEDS_MODEL | UNDOABLE,
     act_patch},
    {"shrink", "", "take back every edit that the wrong answer can do without", NEEDS_MODEL, act_shrink},
    {0},
};
