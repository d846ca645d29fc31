// Breakpoints, playing, print, poke and undo.
#include "app/stream.h"
#include "features/debug/first_pass.h"
#include "rnnscope/base/memory.h"

#include <string.h>

static bool list_breakpoints(Workspace *workspace, Error *error) {
    const State *state = &workspace->state;
    if (!state->breakpoint_count)
        return FAIL_USAGE(error, "there are no breakpoints; try: break when prediction changes");
    Report report = report_new();
    for (size_t k = 0; k < state->breakpoint_count; k++) {
        report_row(&report, "%zu\t%s\t%s", k,
                   shown(workspace->session->model->rnns[state->breakpoints[k].rnn].name).text,
                   state->breakpoints[k].condition);
        report_action(&report, "delete %zu", k);
    }
    workspace_show(workspace, "breakpoints · choosing one deletes it", &report);
    return true;
}

static bool act_break(Workspace *workspace, const Call *call, Error *error) {
    State *state = &workspace->state;
    if (!call->words.count)
        return list_breakpoints(workspace, error);
    const char *condition = call->text + (string_equal(call->words.items[0], "when") ? strlen("when") : 0);
    condition += strspn(condition, " \t");
    size_t step;
    Phrase at_step = phrase("step == %s", condition);
    if (parse_size(condition, &step))
        condition = at_step.text;
    Scope scope = workspace_scope(workspace, state->cursor);
    bool holds;
    if (!expression_test(condition, &scope, &holds, error))
        return false;
    APPEND(state->breakpoints, state->breakpoint_count, (Breakpoint){state->cursor.rnn, string_copy(condition)});
    workspace_say(workspace, MESSAGE_INFO, "Breakpoint %zu: %s. continue runs to it.", state->breakpoint_count - 1,
                  condition);
    return true;
}

static void complete_expression(const Workspace *workspace, UNUSED const Strings *typed, Strings *choices) {
    workspace_expression_words(workspace, choices);
}

static void complete_break(const Workspace *workspace, const Strings *typed, Strings *choices) {
    if (typed->count)
        complete_expression(workspace, typed, choices);
    else
        strings_add(choices, "when");
}

static bool act_delete(Workspace *workspace, const Call *call, Error *error) {
    State *state = &workspace->state;
    size_t chosen = EVERY, kept = 0;
    if (!state->breakpoint_count)
        return FAIL(error, "there are no breakpoints");
    if (call->words.count && (!parse_size(call->text, &chosen) || chosen >= state->breakpoint_count))
        return FAIL_USAGE(error, "there is no breakpoint '%s'; they go from 0 to %zu", call->text,
                          state->breakpoint_count - 1);
    for (size_t k = 0; k < state->breakpoint_count; k++) {
        if (chosen == EVERY || chosen == k)
            free(state->breakpoints[k].condition);
        else
            state->breakpoints[kept++] = state->breakpoints[k];
    }
    workspace_say(workspace, MESSAGE_INFO, "Deleted %s.", counted(state->breakpoint_count - kept, "breakpoint").text);
    state->breakpoint_count = kept;
    return true;
}

static bool at_last_step(const Workspace *workspace) {
    return workspace->state.cursor.step + 1 >= workspace_visible_steps(workspace).end;
}

static bool goes_into_next_input(const Workspace *workspace) {
    return !workspace->state.poke_count && workspace_neighbour(workspace, true) != NOT_FOUND;
}

// It leaves an input only to look for a breakpoint, and a stream may be too long to wait for the end of.
static bool act_continue(Workspace *workspace, UNUSED const Call *call, UNUSED Error *error) {
    enum { MOST_STEPS = 5000, MOST_MULTIPLY_ADDS = 50000000 };
    const State *state = &workspace->state;
    uint64_t work = 0;
    workspace->playing = false;
    for (size_t steps = 1; workspace_advance(workspace); steps++) {
        if (!at_last_step(workspace) || !goes_into_next_input(workspace))
            continue;
        work += workspace->trace->run->multiply_adds;
        if (state->breakpoint_count && steps < MOST_STEPS && work < MOST_MULTIPLY_ADDS)
            continue;
        workspace_say(workspace, MESSAGE_INFO, "Reached the end of input %zu%s. The answer is %s. continue goes on.",
                      state->source->first + state->position, state->breakpoint_count ? " with no breakpoint met" : "",
                      session_answer(workspace->session, trace_answer(workspace->trace)).text);
        break;
    }
    return true;
}

static bool act_play(Workspace *workspace, UNUSED const Call *call, UNUSED Error *error) {
    workspace->playing = !workspace->playing;
    if (workspace->playing && at_last_step(workspace) && !workspace_goes_on(workspace))
        workspace->state.cursor.step = workspace_visible_steps(workspace).begin;
    return true;
}

static bool act_pause(Workspace *workspace, UNUSED const Call *call, UNUSED Error *error) {
    workspace->playing = false;
    return true;
}

static void show_list(Workspace *workspace, const char *title, Value value) {
    enum { ACROSS = 6 };
    Report report = report_new();
    for (size_t first = 0; first < value.count; first += ACROSS) {
        Text row = {0};
        for (size_t k = first; k < MIN(first + ACROSS, value.count); k++)
            text_add(&row, "\t%.4g", value.items[k]);
        report_row(&report, "[%zu]%s", first, text_string(&row));
        text_free(&row);
    }
    workspace_show(workspace, title, &report);
}

static bool act_print(Workspace *workspace, const Call *call, Error *error) {
    enum { FIT_ON_A_LINE = 6 };
    Scope scope = workspace_scope(workspace, workspace->state.cursor);
    Value value;
    if (!expression_evaluate(call->text, &scope, &value, error))
        return false;
    Text numbers = {0};
    for (size_t k = 0; k < MIN(value.count, FIT_ON_A_LINE); k++)
        text_add(&numbers, " %.6g", value.items[k]);
    if (value.count > FIT_ON_A_LINE)
        show_list(workspace, phrase("%.40s at step %zu", call->text, scope.place.step).text, value);
    else
        workspace_say(workspace, MESSAGE_INFO, "%s =%s", call->text, text_string(&numbers));
    text_free(&numbers);
    free(value.items);
    return true;
}

static Phrase answer_in_full(const Session *session, const float *row) {
    Phrase answer = session_answer(session, row);
    return session->task.kind == TASK_CLASSIFY ? phrase("%.40s (%.3f)", answer.text, session_confidence(session, row))
                                               : answer;
}

static bool decodes(const Session *session) {
    return session->task.kind == TASK_CLASSIFY && session->task.rows > 1 &&
           rnn_axis(session->model, model_answering_rnn(session->model));
}

// A decoder's is all that it writes; its last token is nearly always the same.
static Phrase whole_answer(const Workspace *workspace) {
    enum { LONGEST = 40 };
    const Session *session = workspace->session;
    const Trace *trace = workspace->trace;
    size_t rnn = model_answering_rnn(session->model);
    if (!decodes(session))
        return answer_in_full(session, trace_answer(trace));
    Phrase answer = {{0}};
    for (size_t step = 0; step < trace_rnn_steps(trace, rnn); step++) {
        if (trace_masked(trace, rnn, step))
            continue;
        Phrase token = session_answer(session, trace_readout(trace, rnn, step));
        if (strlen(answer.text) + strlen(token.text) > LONGEST)
            return phrase("%s…", answer.text);
        answer =
            phrase("%s%s%s", answer.text, *answer.text ? corpus_separator(workspace->state.source) : "", token.text);
    }
    return answer;
}

static bool add_poke(Workspace *workspace, Intervention poke, Error *error) {
    State *state = &workspace->state;
    if (poke.change == CHANGE_ATTENTION && (poke.value < 0 || poke.value > 1))
        return FAIL_USAGE(error, "a weight of attention goes from 0 to 1");
    Phrase before = whole_answer(workspace);
    APPEND(state->pokes, state->poke_count, poke);
    if (!workspace_apply_pokes(workspace, error)) {
        state->poke_count--;
        return false;
    }
    if (poke.unit != EVERY && poke.change != CHANGE_ATTENTION)
        state->cursor.unit = poke.unit;
    Phrase after = whole_answer(workspace);
    if (decodes(workspace->session) && string_equal(before.text, after.text))
        workspace_say(workspace, MESSAGE_INFO, "Poked %s = %g. It still says %s", poke_target(&poke).text, poke.value,
                      after.text);
    else
        workspace_say(workspace, MESSAGE_INFO, "Poked %s = %g. Final answer: %s → %s", poke_target(&poke).text,
                      poke.value, before.text, after.text);
    return true;
}

static bool act_poke(Workspace *workspace, const Call *call, Error *error) {
    State *state = &workspace->state;
    const char *equals = strchr(call->text, '=');
    if (string_equal(call->text, "clear")) {
        state->poke_count = 0;
        return workspace_apply_pokes(workspace, error);
    }
    // What a click on a weight sends.
    if (!equals && call->words.count == 3 && string_equal(call->words.items[0], "attention"))
        return workspace_execute(
            workspace, phrase("prompt poke attention[%.9s,%.9s] =", call->words.items[1], call->words.items[2]).text,
            error);
    if (!equals)
        return fail_operands(error, "poke");
    Phrase target = phrase("%.*s", (int)(equals - call->text), call->text);
    if (equals[1] == '=')
        return FAIL_USAGE(error, "== compares; a poke takes one =, as in: poke %s%s", target.text, equals + 1);
    Intervention poke;
    return workspace_parse_poke(workspace, string_trim(target.text), state->cursor, &poke, error) &&
           workspace_number(workspace, equals + 1, state->cursor, &poke.value, error) &&
           add_poke(workspace, poke, error);
}

// Drops the pokes of that one value, and says whether there were any.
static bool drop_pokes(State *state, const Intervention *like) {
    size_t kept = 0, count = state->poke_count;
    for (size_t k = 0; k < count; k++) {
        const Intervention *poke = &state->pokes[k];
        if (poke->rnn != like->rnn || poke->signal != like->signal || poke->step != like->step ||
            poke->unit != like->unit)
            state->pokes[kept++] = *poke;
    }
    state->poke_count = kept;
    return kept < count;
}

static bool act_flip(Workspace *workspace, const Call *call, Error *error) {
    Place place = workspace->state.cursor;
    Intervention poke;
    if (call->words.count < 1 || call->words.count > 2)
        return fail_operands(error, "flip");
    if ((call->words.count == 2 &&
         !parse_index(call->words.items[1], "step", workspace_steps(workspace), &place.step, error)) ||
        !workspace_parse_poke(workspace, call->words.items[0], place, &poke, error))
        return false;
    if (poke.change == CHANGE_ATTENTION)
        return fail_operands(error, "flip");
    place.unit = poke.unit = poke.unit == EVERY ? place.unit : poke.unit;
    if (drop_pokes(&workspace->state, &poke)) {
        workspace_say(workspace, MESSAGE_INFO, "Took back the poke of %s.", poke_target(&poke).text);
        return workspace_apply_pokes(workspace, error);
    }
    float value = trace_value(workspace->trace, (Quantity){poke.signal}, place);
    poke.value = signal_info(poke.signal)->is_gate && value < 0.5F;
    return add_poke(workspace, poke, error);
}

static bool act_undo(Workspace *workspace, UNUSED const Call *call, Error *error) {
    return workspace_step_through_history(workspace, true, error);
}

static bool act_redo(Workspace *workspace, UNUSED const Call *call, Error *error) {
    return workspace_step_through_history(workspace, false, error);
}

static const Command commands[] = {
    {"break", "[when CONDITION]", "stop where a condition holds; alone, list the breakpoints", NEEDS_MODEL | UNDOABLE,
     act_break, complete_break},
    {"delete", "[N]", "delete a breakpoint, or all of them", NEEDS_MODEL | UNDOABLE, act_delete},
    {"continue", "", "run to the next breakpoint, or to the end", NEEDS_MODEL, act_continue},
    {"play", "", "step by the clock until a breakpoint; again, pause", NEEDS_MODEL, act_play},
    {"pause", "", "stop playing", NEEDS_MODEL, act_pause},
    {"print", "EXPRESSION", "show a value at this step", NEEDS_MODEL, act_print, complete_expression},
    {"poke", "SIGNAL[UNIT] = VALUE|clear", "change a value at this step and rerun the rest", NEEDS_MODEL | UNDOABLE,
     act_poke, complete_expression},
    {"flip", "SIGNAL [STEP]", "shut this unit's open gate, open a shut one, or zero a value", NEEDS_MODEL | UNDOABLE,
     act_flip, complete_expression},
    {"undo", "", "take back a poke, a breakpoint, a setting or a change of input", 0, act_undo},
    {"redo", "", "do it again", 0, act_redo},
    {0},
};

static double pokes_term(Workspace *workspace) {
    return (double)workspace->state.poke_count;
}

static double breakpoints_term(Workspace *workspace) {
    return (double)workspace->state.breakpoint_count;
}

static const Term terms[] = {{"pokes", pokes_term}, {"breakpoints", breakpoints_term}, {0}};

static const Setting settings[] = {
    {"play.speed", SETTING_NUMBER, "6", "steps a second while playing", .least = 0.1, .most = 1000, .personal = true},
    {0},
};

static const Binding keys[] = {
    {"b", "prompt break when"}, {"c", "continue"}, {"=", "prompt poke"}, {"u", "undo"}, {"U C-r", "redo"}, {0},
};

extern const Feature debug_feature;

static void refresh(Workspace *workspace) {
    first_pass_start(feature_state(workspace, &debug_feature), workspace);
}

static void free_state(Workspace *workspace) {
    first_pass_stop(feature_state(workspace, &debug_feature));
}

const Feature debug_feature = {.commands = {commands},
                               .settings = settings,
                               .keys = keys,
                               .terms = terms,
                               .state_size = sizeof(FirstPass),
                               .free_state = free_state,
                               .refresh = refresh};
