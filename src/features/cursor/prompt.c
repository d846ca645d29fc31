// Commands that move the cursor, and mark steps and units.
#include "app/stream.h"
#include "app/working_set.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/series.h"
#include "rnnscope/data/sides.h"

#include <math.h>

static bool act_input(Workspace *workspace, const Call *call, Error *error) {
    size_t position;
    if (!call->words.count)
        return fail_operands(error, "input");
    if (working_move(workspace, call->text, &position)) {
        if (position == workspace->state.position && workspace_on_data(workspace))
            return FAIL(error, "this is the %s input%s", call->text[0] == '+' ? "last" : "first",
                        working_filter(workspace) ? " that the filter keeps" : "");
    } else {
        char *name = strings_join(&call->words, " ");
        bool found = session_find_input(workspace->session, name, &position, error);
        free(name);
        if (!found)
            return false;
    }
    return workspace_go_to_input(workspace, position, error);
}

// The series that have inputs, and then the times at which those of one end.
static void complete_input(const Workspace *workspace, const Strings *typed, Strings *choices) {
    enum { MOST_CHOICES = 5000 };
    const Dataset *data = workspace->session->data;
    for (size_t k = 0; data && series_count(data) && k < data->count && choices->count < MOST_CHOICES; k++) {
        size_t series = series_of(data, k);
        const char *name = series_name(data, series), *time = series_time(data, k, data->steps - 1);
        if (!typed->count && (!k || series != series_of(data, k - 1)))
            strings_add(choices, "%s", name);
        else if (typed->count == 1 && time && string_equal(typed->items[0], name))
            strings_add(choices, "%s", time);
    }
}

static bool act_text(Workspace *workspace, const Call *call, Error *error) {
    if (!call->words.count)
        return fail_operands(error, "text");
    Dataset *typed =
        session_type_text(workspace->session, call->words.count == 1 ? call->words.items[0] : call->text, error);
    // What it was typed over becomes its original, so that a retyped sentence can be compared at once.
    SampleRef before = {dataset_retain(workspace->state.source), workspace->state.position};
    // It keeps the side inputs of what it was typed over, unless one is a decoder's, which belongs to that text.
    if (typed && typed->sides && before.source->sides && !workspace->session->task.rows_side) {
        float *state = NEW(float, dataset_state_size(typed));
        dataset_read_sides(before.source, before.position, state);
        dataset_store_states(typed, state, dataset_state_size(typed));
    }
    bool ok = typed && workspace_set_input(workspace, typed, 0, error);
    if (ok && corpus_text(before.source, before.position))
        workspace_set_original(workspace, before);
    dataset_release(before.source);
    dataset_release(typed);
    if (!ok)
        return false;
    const Task *task = &workspace->session->task;
    const Trace *trace = workspace->trace;
    // A language model's engine knows no padding, so its last row may be about some.
    size_t rnn = workspace->state.cursor.rnn;
    const float *answer = task->is_language && task->answers_each_step
                              ? trace_readout(trace, rnn, MAX(trace_rnn_real(trace, rnn).end, 1) - 1)
                              : trace_answer(trace);
    workspace_say(workspace, MESSAGE_INFO, "The %s is %s. Step or play to see how it gets there.",
                  task->is_language ? "likeliest next token" : "answer",
                  session_answer(workspace->session, answer).text);
    return true;
}

static bool act_layer(Workspace *workspace, const Call *call, Error *error) {
    const Model *model = workspace->session->model;
    size_t rnn = rnn_in_order(model, (rnn_place_in_order(model, workspace->state.cursor.rnn) + 1) % model->rnn_count);
    const char *name = call->words.count == 1 ? call->words.items[0] : call->text;
    if (*name && !model_find_rnn(model, name, &rnn, error))
        return false;
    if (model->rnn_count == 1)
        workspace_say(workspace, MESSAGE_INFO, "%s is the only recurrent layer.", model->rnns[0].name);
    workspace_set_rnn(workspace, rnn);
    return true;
}

static void complete_layer(const Workspace *workspace, const Strings *typed, Strings *choices) {
    for (size_t rnn = 0; !typed->count && rnn < workspace->session->model->rnn_count; rnn++)
        strings_add(choices, "%s", workspace->session->model->rnns[rnn].name);
}

static bool move_steps(Workspace *workspace, const Call *call, bool forward, Error *error) {
    size_t by = 1;
    if (call->words.count && !parse_size(call->text, &by))
        return fail_operands(error, forward ? "step" : "back");
    return workspace_move_steps(workspace, by, forward, error);
}

static bool act_step(Workspace *workspace, const Call *call, Error *error) {
    return move_steps(workspace, call, true, error);
}

static bool act_back(Workspace *workspace, const Call *call, Error *error) {
    return move_steps(workspace, call, false, error);
}

static bool act_goto(Workspace *workspace, const Call *call, Error *error) {
    if (call->words.count < 1 || call->words.count > 2)
        return fail_operands(error, "goto");
    const char *word = call->words.items[0];
    Range visible = workspace_visible_steps(workspace);
    size_t step = string_equal(word, "start") ? visible.begin : visible.end - 1, unit = workspace->state.cursor.unit;
    if (choice_index("start|end", word) == NOT_FOUND &&
        !parse_index(word, "step", workspace_steps(workspace), &step, error))
        return false;
    if (call->words.count == 2 &&
        !parse_index(call->words.items[1], "unit", workspace_layer(workspace)->units, &unit, error))
        return false;
    workspace_set_step(workspace, step);
    workspace->state.cursor.unit = unit;
    return true;
}

static bool act_unit(Workspace *workspace, const Call *call, Error *error) {
    size_t units = workspace_layer(workspace)->units, rank = 0, unit;
    if (call->words.count != 1)
        return fail_operands(error, "unit");
    const size_t *order = workspace_order(workspace, &rank);
    if (parse_move(call->text, rank, units, &rank))
        unit = order[rank];
    else if (!parse_index(call->text, "unit", units, &unit, error))
        return false;
    workspace->state.cursor.unit = unit;
    return true;
}

static bool act_mark(Workspace *workspace, const Call *call, Error *error) {
    Range span = workspace_span(workspace);
    bool marking = workspace->anchor != NOT_FOUND, start = !call->words.count && !marking && span.begin == span.end;
    if (string_equal(call->text, "clear") || (!call->words.count && !marking)) {
        span = (Range){0};
    } else if (call->words.count) {
        size_t steps = workspace_steps(workspace);
        if (!parse_range(call->text, &span) || span.begin >= steps || (span.end > steps && span.end != SIZE_MAX))
            return FAIL_USAGE(error, "mark takes A:B within 0:%zu, or clear", steps);
        span.end = MIN(span.end, steps);
    }
    workspace->marked = span;
    workspace->anchor = start ? workspace->state.cursor.step : NOT_FOUND;
    if (start)
        workspace_say(workspace, MESSAGE_INFO, "Marking from step %zu: move, then mark again.", workspace->anchor);
    else if (span.end)
        workspace_say(workspace, MESSAGE_INFO, "Marked steps %zu:%zu. find now looks for spans like this one.",
                      span.begin, span.end);
    return true;
}

static void toggle_pick(Workspace *workspace, size_t unit) {
    for (size_t k = 0; k < workspace->picked_count; k++) {
        if (workspace->picked[k] == unit) {
            workspace->picked[k] = workspace->picked[--workspace->picked_count];
            return;
        }
    }
    APPEND(workspace->picked, workspace->picked_count, unit);
}

static bool act_pick(Workspace *workspace, const Call *call, Error *error) {
    size_t *units = NULL, count = 0;
    if (call->words.count && !string_equal(call->text, "clear") &&
        !parse_units(call->text, workspace_layer(workspace), &units, &count, error))
        return false;
    if (call->words.count) {
        free(workspace->picked);
        workspace->picked = units;
        workspace->picked_count = count;
    } else {
        toggle_pick(workspace, workspace->state.cursor.unit);
    }
    workspace_say(workspace, MESSAGE_INFO, "%s picked for find.", counted(workspace->picked_count, "unit").text);
    return true;
}

static const Command commands[] = {
    {"input", "N|+N|-N|[SERIES] TIME", "go to an input", NEEDS_MODEL | NEEDS_DATA | UNDOABLE | PICKS_INPUT, act_input,
     complete_input},
    {"text", "TEXT", "have the model read a sentence or a molecule", NEEDS_MODEL | UNDOABLE, act_text},
    {"layer", "[NAME]", "study that recurrent layer, or the next", NEEDS_MODEL, act_layer, complete_layer},
    {"step", "[N]", "go forward", NEEDS_MODEL, act_step},
    {"back", "[N]", "go back", NEEDS_MODEL, act_back},
    {"goto", "STEP|start|end [UNIT]", "go to a step", NEEDS_MODEL, act_goto},
    {"unit", "N|+N|-N", "go to a unit, or move among them as they are sorted", NEEDS_MODEL, act_unit},
    {"mark", "[A:B|clear]", "begin, end or clear a span of steps", NEEDS_MODEL, act_mark},
    {"pick", "[A,B,C:D|clear]", "choose units for find; alone, add or drop this one", NEEDS_MODEL, act_pick},

    {0},
};

static double input_term(Workspace *workspace) {
    const State *state = &workspace->state;
    return workspace_on_data(workspace) ? (double)(state->source->first + state->position) : NAN;
}

static double label_term(Workspace *workspace) {
    size_t label = sample_class(workspace->session, (SampleRef){workspace->state.source, workspace->state.position});
    return label == NOT_FOUND ? NAN : (double)label;
}

static const Term terms[] = {{"input", input_term}, {"label", label_term}, {0}};

static const Binding keys[] = {
    {"Right l WheelDown", "step", "step", "←→", "go a step forward"},
    {"Left h WheelUp", "back", .does = "go a step back"},
    {"S-Right L", "step 10", .does = "go ten steps forward"},
    {"S-Left H", "back 10", .does = "go ten steps back"},
    {"Home g", "goto start", .does = "go to the first step"},
    {"End G", "goto end", .does = "go to the last step"},
    {"Down j", "unit +1", "unit", "↑↓", "go to the next unit"},
    {"Up k", "unit -1", .does = "go to the unit before"},
    {"PageDown S-Down J", "unit +10", .does = "go ten units on"},
    {"PageUp S-Up K", "unit -10", .does = "go ten units back"},
    {"Space", "play", "play", "space"},
    {"]", "input +1", "input", "[ ]", "go to the next input"},
    {"[", "input -1", .does = "go to the input before"},
    {"Tab", "layer", "layer", "tab"},
    {"v", "mark"},
    {"p", "pick"},
    {"/", "prompt text"},
    {"z", "set padding next"},
    {0},
};

const Feature cursor_feature = {.commands = {commands}, .keys = keys, .terms = terms};
