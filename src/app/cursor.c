// The input, layer, step and unit that every view is on.
#include "app/workspace.h"
#include "rnnscope/base/memory.h"

void workspace_set_original(Workspace *workspace, SampleRef original) {
    dataset_retain(original.source);
    dataset_release(workspace->state.original.source);
    workspace->state.original = original;
}

bool workspace_change_input(Workspace *workspace, const char *name, const Sample *changed, Error *error) {
    const State *state = &workspace->state;
    // A typed text has no seed: it starts a run of changes, whatever it was being compared with.
    bool continues = state->original.source && state->source->is_derived && state->source->seeds;
    SampleRef original = continues ? state->original : (SampleRef){state->source, state->position};
    size_t step = state->cursor.step;
    Range marked = workspace_span(workspace);
    Dataset *data = dataset_of_samples(name, state->source, changed, &state->position, NULL, 1);
    dataset_retain(original.source);
    bool ok = workspace_set_input(workspace, data, 0, error);
    if (ok) {
        Range visible = workspace_visible_steps(workspace);
        workspace_set_original(workspace, original);
        workspace->state.cursor.step = CLAMP(step, visible.begin, visible.end - 1);
        workspace->marked = marked;
    }
    dataset_release(original.source);
    dataset_release(data);
    return ok;
}

bool workspace_set_input(Workspace *workspace, Dataset *source, size_t position, Error *error) {
    Trace *trace = trace_of_input(workspace->session->engine, source, position, error);
    if (!trace)
        return false;
    State *state = &workspace->state;
    dataset_retain(source);
    dataset_release(state->source);
    state->source = source;
    state->position = position;
    state->poke_count = 0;
    workspace_set_original(workspace, session_original(workspace->session, (SampleRef){source, position}));
    trace_free(workspace->trace);
    trace_free(workspace->unpoked);
    workspace->trace = trace;
    workspace->unpoked = NULL;
    tokens_free(&workspace->tokens);
    workspace->tokens = corpus_tokens(source, position);
    workspace->input_serial++;
    workspace->anchor = NOT_FOUND;
    workspace->marked = (Range){0};
    Range visible = workspace_visible_steps(workspace);
    // Texts differ in length, so the same step of another would be anywhere in it.
    state->cursor.step = corpus_text(source, position) ? trace_rnn_real(trace, state->cursor.rnn).begin
                                                       : CLAMP(state->cursor.step, visible.begin, visible.end - 1);
    return true;
}

bool workspace_apply_pokes(Workspace *workspace, Error *error) {
    Trace *trace = workspace->trace;
    if (workspace->state.poke_count && !workspace->unpoked &&
        !(workspace->unpoked =
              trace_new(workspace->session->engine, trace->state, trace->x, trace->steps, trace->real, error)))
        return false;
    trace_poke(trace, workspace->state.pokes, workspace->state.poke_count);
    return true;
}

void workspace_set_rnn(Workspace *workspace, size_t rnn) {
    Place *cursor = &workspace->state.cursor;
    if (rnn == cursor->rnn)
        return;
    size_t step = step_scaled(cursor->step, workspace_steps(workspace), trace_rnn_steps(workspace->trace, rnn));
    // Steps of another axis do not line up with these: a later layer is entered at its start, an earlier at its end.
    const Model *model = workspace->trace->model;
    if (rnn_axis(model, rnn) != rnn_axis(model, cursor->rnn))
        step = rnn_place_in_order(model, rnn) > rnn_place_in_order(model, cursor->rnn) ? 0 : SIZE_MAX;
    cursor->rnn = rnn;
    Range visible = workspace_visible_steps(workspace);
    cursor->step = CLAMP(step, visible.begin, visible.end - 1);
    cursor->unit = MIN(cursor->unit, workspace_layer(workspace)->units - 1);
    workspace->picked_count = 0;
    workspace->anchor = NOT_FOUND;
    workspace->marked = (Range){0};
}

void workspace_set_step(Workspace *workspace, size_t step) {
    Range visible = workspace_visible_steps(workspace);
    Error unused;
    if (step < visible.begin || step >= visible.end)
        settings_set(&workspace->state.settings, "padding", "open", &unused);
    workspace->state.cursor.step = step;
}

Range workspace_visible_steps(const Workspace *workspace) {
    if (setting_is(&workspace->state.settings, "padding", "open"))
        return (Range){0, workspace_steps(workspace)};
    return trace_rnn_real(workspace->trace, workspace->state.cursor.rnn);
}

Range workspace_span(const Workspace *workspace) {
    size_t anchor = workspace->anchor, step = workspace->state.cursor.step;
    return anchor == NOT_FOUND ? workspace->marked : (Range){MIN(anchor, step), MAX(anchor, step) + 1};
}

bool workspace_picked(const Workspace *workspace, size_t unit) {
    for (size_t k = 0; k < workspace->picked_count; k++)
        if (workspace->picked[k] == unit)
            return true;
    return false;
}

// VIEW.sort, or that of the home view for a view that has none.
static Phrase sort_setting(const Workspace *workspace) {
    Phrase own = phrase("%s.sort", workspace->view);
    return setting_named(own.text) ? own : phrase("%s.sort", HOME_VIEW);
}

const size_t *workspace_order(Workspace *workspace, size_t *cursor_rank) {
    Place cursor = workspace->state.cursor;
    size_t units = workspace_layer(workspace)->units;
    UnitOrder by = units <= FEW_UNITS
                       ? ORDER_INDEX
                       : (UnitOrder)setting_choice(&workspace->state.settings, sort_setting(workspace).text);
    CachedOrder *cached = &workspace->order;
    if (!cached->units || cached->input_serial != workspace->input_serial || cached->rnn != cursor.rnn ||
        cached->by != by || (by == ORDER_CHANGE && cached->step != cursor.step)) {
        free(cached->units);
        *cached = (CachedOrder){NEW(size_t, units), workspace->input_serial, cursor.rnn, cursor.step, by};
        // Of the unpoked run, so that a poke does not shuffle the picture.
        units_order(workspace_unpoked(workspace), cursor.rnn, cursor.step, by, cached->units);
    }
    for (size_t rank = 0; cursor_rank && rank < units; rank++)
        if (cached->units[rank] == cursor.unit)
            *cursor_rank = rank;
    return cached->units;
}

bool parse_move(const char *word, size_t from, size_t count, size_t *to) {
    size_t by;
    if ((word[0] != '+' && word[0] != '-') || !parse_size(word + 1, &by))
        return false;
    *to = word[0] == '+' ? from + MIN(by, count - 1 - from) : from - MIN(by, from);
    return true;
}

bool parse_index(const char *word, const char *noun, size_t count, size_t *index, Error *error) {
    if (parse_size(word, index) && *index < count)
        return true;
    return FAIL_USAGE(error, "there is no %s '%s'; they go from 0 to %zu", noun, word, count - 1);
}

bool parse_units(const char *text, const Layer *layer, size_t **units, size_t *count, Error *error) {
    Strings pieces = strings_split(string_equal(text, "all") ? "0:" : text, ',');
    bool *taken = NEW(bool, layer->units);
    bool ok = pieces.count > 0 || FAIL_USAGE(error, "name some units, as in 3,7,10:20");
    *units = NULL;
    *count = 0;
    for (size_t k = 0; ok && k < pieces.count; k++) {
        Range range;
        if (!parse_range(pieces.items[k], &range) || range.begin >= layer->units ||
            (range.end > layer->units && range.end != SIZE_MAX))
            ok = FAIL_USAGE(error, "%s has no unit '%s'; they go from 0 to %zu", layer->name, pieces.items[k],
                            layer->units - 1);
        for (size_t unit = range.begin; ok && unit < MIN(range.end, layer->units); unit++) {
            if (!taken[unit])
                APPEND(*units, *count, unit);
            taken[unit] = true;
        }
    }
    if (!ok) {
        free(*units);
        *units = NULL;
    }
    free(taken);
    strings_free(&pieces);
    return ok;
}
