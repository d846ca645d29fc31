// Expressions on the workspace: the terms that features add, breakpoints, and the targets of pokes.
#include "app/attention_weights.h"
#include "app/stream.h"
#include "rnnscope/base/memory.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

bool take_word(const char **text, const char *word) {
    const char *start = *text + strspn(*text, " ");
    size_t length = strlen(word);
    if (!string_starts(start, word) ||
        (isalpha((unsigned char)word[length - 1]) && isalnum((unsigned char)start[length])))
        return false;
    *text = start + length;
    return true;
}

bool give_number(Value *value, double number) {
    *value = (Value){1, duplicate(&(float){(float)number}, 1, sizeof(float))};
    return true;
}

static bool read_term(void *workspace, Place place, const char **text, Value *value, Error *error) {
    for (size_t k = 0; all_features[k] && !value->items; k++) {
        for (const Term *term = all_features[k]->terms; term && term->name; term++)
            if (take_word(text, term->name))
                return give_number(value, term->value(workspace));
        if (all_features[k]->read_term && !all_features[k]->read_term(workspace, place, text, value, error))
            return false;
    }
    return true;
}

Scope workspace_scope(const Workspace *workspace, Place place) {
    // A term may have to be measured first, which changes nothing that the user has set.
    return (Scope){workspace->trace, &workspace->session->task, place, read_term, (void *)workspace};
}

void workspace_expression_words(const Workspace *workspace, Strings *words) {
    expression_words(workspace_layer(workspace), words);
    for (size_t k = 0; all_features[k]; k++) {
        for (const Term *term = all_features[k]->terms; term && term->name; term++)
            strings_add(words, "%s", term->name);
        if (all_features[k]->term_words)
            all_features[k]->term_words(words);
    }
}

bool workspace_number(const Workspace *workspace, const char *text, Place place, float *number, Error *error) {
    Scope scope = workspace_scope(workspace, place);
    Value value;
    if (!expression_evaluate(text, &scope, &value, error))
        return false;
    *number = value.items[0];
    free(value.items);
    return (value.count == 1 && isfinite(*number)) || FAIL_USAGE(error, "'%s' is not one finite number", text);
}

bool workspace_breakpoint_holds(const Workspace *workspace, const Breakpoint *breakpoint) {
    Place cursor = workspace->state.cursor;
    // None of its layer's steps lies under this one.
    if (rnn_axis(workspace->trace->model, breakpoint->rnn) != rnn_axis(workspace->trace->model, cursor.rnn))
        return false;
    size_t step =
        step_scaled(cursor.step, workspace_steps(workspace), trace_rnn_steps(workspace->trace, breakpoint->rnn));
    size_t unit = MIN(cursor.unit, rnn_layer(workspace->trace->model, breakpoint->rnn)->units - 1);
    Scope scope = workspace_scope(workspace, (Place){breakpoint->rnn, step, unit});
    Error ignored;
    bool holds = false;
    return expression_test(breakpoint->condition, &scope, &holds, &ignored) && holds;
}

bool workspace_advance(Workspace *workspace) {
    State *state = &workspace->state;
    if (state->cursor.step + 1 >= workspace_visible_steps(workspace).end && !workspace_goes_on(workspace)) {
        workspace_say(workspace, MESSAGE_INFO, "Reached the last step%s. The answer is %s.",
                      state->breakpoint_count ? " with no breakpoint met" : "",
                      session_answer(workspace->session, trace_answer(workspace->trace)).text);
        return false;
    }
    Error error;
    if (!workspace_move_steps(workspace, 1, true, &error)) {
        workspace_say(workspace, MESSAGE_ERROR, "%s", error.message);
        return false;
    }
    for (size_t k = 0; k < state->breakpoint_count; k++) {
        if (workspace_breakpoint_holds(workspace, &state->breakpoints[k])) {
            workspace_say(workspace, MESSAGE_STOP, "Stopped at step %zu: break when %s", state->cursor.step,
                          state->breakpoints[k].condition);
            return false;
        }
    }
    return true;
}

Phrase poke_target(const Intervention *poke) {
    if (poke->change == CHANGE_ATTENTION)
        return attention_poke_target(poke);
    const char *name = signal_info(poke->signal)->name;
    return poke->unit == EVERY ? phrase("%s", name) : phrase("%s[%zu]", name, poke->unit);
}

bool workspace_parse_poke(const Workspace *workspace, const char *target, Place place, Intervention *poke,
                          Error *error) {
    if (string_starts(target, "attention"))
        return parse_attention_poke(workspace->trace, target, place, poke, error);
    size_t length = strcspn(target, "[ ");
    Quantity quantity;
    if (!quantity_named(rnn_layer(workspace->trace->model, place.rnn), phrase("%.*s", (int)length, target).text,
                        &quantity, error))
        return false;
    if (quantity.change)
        return FAIL_USAGE(error, "a change cannot be poked; poke %s itself", signal_info(quantity.signal)->name);
    if (quantity.signal < SIGNAL_C && trace_masked(workspace->trace, place.rnn, place.step))
        return FAIL(error, "step %zu is masked, so its gates do nothing; poke a state, or another step", place.step);
    *poke = (Intervention){place.rnn, quantity.signal, place.step, EVERY, EVERY};
    if (!target[length])
        return true;
    const char *index = strchr(target, '[');
    float unit;
    // Reading the target first checks the index against the units.
    if (!index || !string_ends(target, "]"))
        return fail_operands(error, "poke");
    Scope scope = workspace_scope(workspace, place);
    bool unused;
    if (!expression_test(target, &scope, &unused, error) ||
        !workspace_number(workspace, phrase("%.*s", (int)strlen(index) - 2, index + 1).text, place, &unit, error))
        return false;
    poke->unit = (size_t)unit;
    return true;
}
