// Opening a session, and moving about in it.
#include "app/workspace.h"

#include "app/job.h"
#include "features/predict/suggest_options.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/random.h"
#include "rnnscope/data/corpus.h"

#include <math.h>

enum { GENERATED_STEPS = 32 };

void workspace_init(Workspace *workspace) {
    *workspace = (Workspace){.view = string_copy("start"), .anchor = NOT_FOUND, .wake = -1};
}

static void close_session(Workspace *workspace) {
    job_discard(workspace);
    state_free(&workspace->state);
    trace_free(workspace->trace);
    trace_free(workspace->unpoked);
    revisions_clear(&workspace->done);
    revisions_clear(&workspace->undone);
    tokens_free(&workspace->tokens);
    editing_free(&workspace->editing);
    coverage_free(&workspace->coverage);
    mutation_free(&workspace->mutation);
    comparison_free(&workspace->comparison);
    labelling_withdraw(&workspace->ranked.labels, workspace->session);
    ranked_free(&workspace->ranked);
    explanation_free(&workspace->explanation);
    free(workspace->earlier_view);
    free(workspace->view);
    free(workspace->picked);
    dataset_release(workspace->finds);
    free(workspace->matches);
    free(workspace->order.units);
    free(workspace->message);
    page_close(&workspace->page);
    page_close(&workspace->results);
    session_release(workspace->session);
}

void workspace_free(Workspace *workspace) {
    close_session(workspace);
    strings_free(&workspace->script);
    arguments_free(&workspace->options);
}

// Slow waves, or ids at random: something to step through when there is no data.
static Dataset *generate_input(const Model *model) {
    size_t steps = model->steps ? model->steps : GENERATED_STEPS, vocabulary = model_vocabulary(model);
    float *x = NEW(float, steps * model->features);
    Random random = random_stream(0, 0);
    for (size_t feature = 0; feature < model->features; feature++) {
        double turns = random_between(&random, 1, 3), phase = random_between(&random, 0, 1);
        for (size_t step = 0; step < steps; step++) {
            double wave = 0.5 + 0.5 * sin(2 * M_PI * (phase + turns * (double)step / (double)steps));
            x[step * model->features + feature] =
                vocabulary ? (float)((vocabulary > 1) + random_below(&random, vocabulary - 1)) : (float)wave;
        }
    }
    Dataset *data = dataset_of_floats("generated", vocabulary ? DATA_IDS : DATA_NUMBERS, x, 1, steps, model->features);
    free(x);
    return data;
}

static bool start_session(Workspace *fresh, const Settings *old_settings, bool is_new, Error *error) {
    const Session *session = fresh->session;
    const char *layer = argument(&session->setup.options, "layer");
    for (const Setting *row = setting_table; row->name; row++)
        if (row->personal)
            settings_set(&fresh->state.settings, row->name, setting(old_settings, row->name), error);
    size_t rnn = model_default_rnn(session->model);
    if (!setup_apply_settings(&session->setup, &fresh->state.settings, error) ||
        (layer && !model_find_rnn(session->model, layer, &rnn, error)))
        return false;
    fresh->state.cursor.rnn = rnn;
    fresh->state.suite = suite_new();
    for (size_t position = 0; session->data && position < session->data->count; position++)
        suite_append(fresh->state.suite, (SampleRef){session->data, position});
    Dataset *source = session->data ? dataset_retain(session->data) : generate_input(session->model);
    bool ok = workspace_set_input(fresh, source, 0, error);
    dataset_release(source);
    if (!ok)
        return false;
    fresh->state.cursor.step = trace_rnn_real(fresh->trace, rnn).begin;
    fresh->state.cursor.unit = workspace_order(fresh, NULL)[0];
    if (session->setup.explorer && !workspace_restore_bookmark(fresh, session->setup.explorer, error)) {
        error->status = STATUS_FAILED;
        return FAIL_WITHIN(error, "%s: in \"explorer\"", session->setup.file);
    }
    if (layer)
        workspace_set_rnn(fresh, rnn);
    BaselineScore scored = is_new ? quick_baseline_score(session) : (BaselineScore){0};
    if (scored.poor)
        workspace_say(fresh, MESSAGE_STOP,
                      "Warning: on %s, %s. Type :predict to look for a head or a scale that does better.",
                      counted(scored.count, "input").text, baseline_text(&scored, &session->task).text);
    if (!session->data)
        workspace_say(fresh, MESSAGE_INFO,
                      "No data was given, so this input is generated. To use yours: %sopen MODEL DATA",
                      argument(&session->setup.options, "vocab") ? "text A SENTENCE, or " : "");
    return true;
}

bool workspace_check_labels(Workspace *workspace, Error *error) {
    size_t at_risk = labelling_at_risk(&workspace->ranked.labels, workspace->session);
    return !at_risk || FAIL(error, "%s would be lost; save with: labels FILE, or leave with: quit!",
                            counted(at_risk, "label").text);
}

bool workspace_open(Workspace *workspace, Session *session, Error *error) {
    if (!workspace_check_labels(workspace, error))
        return false;
    Workspace fresh = {session_retain(session), .view = string_copy("step"), .anchor = NOT_FOUND,
                       .input_serial = workspace->input_serial};
    if (!start_session(&fresh, &workspace->state.settings, session != workspace->session, error)) {
        close_session(&fresh);
        return false;
    }
    if (session == workspace->session)
        coverage_take_measured(&fresh.coverage, &workspace->coverage);
    close_session(workspace);
    fresh.script = workspace->script;
    fresh.wake = workspace->wake;
    fresh.options = workspace->options;
    fresh.keeps_history = workspace->keeps_history;
    fresh.unwatched = workspace->unwatched;
    fresh.check_setting = workspace->check_setting;
    fresh.after_command = workspace->after_command;
    fresh.handling_key = workspace->handling_key;
    *workspace = fresh;
    workspace_refresh(workspace);
    return true;
}

void workspace_say(Workspace *workspace, MessageKind kind, const char *format, ...) {
    Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);
    free(workspace->message);
    workspace->message = text_take(&text);
    workspace->message_kind = kind;
}

void page_close(Page *page) {
    free(page->title);
    strings_free(&page->lines);
    strings_free(&page->actions);
    *page = (Page){0};
}

void workspace_dismiss_page(Workspace *workspace) {
    Page *page = &workspace->page;
    const char *action = page->selected < page->actions.count ? page->actions.items[page->selected] : "";
    if (string_starts(action, "input ") || string_starts(action, "match ") || string_starts(action, "member ") ||
        string_starts(action, "pair ")) {
        page_close(&workspace->results);
        workspace->results = *page;
        *page = (Page){0};
    }
    page_close(page);
}

void workspace_show(Workspace *workspace, const char *title, Report *report) {
    workspace_dismiss_page(workspace);
    page_take(&workspace->page, title, report);
}

void page_take(Page *page, const char *title, Report *report) {
    report_end_table(report);
    for (size_t k = 0; k < report->notes.count; k++)
        report_row(report, "%s", report->notes.items[k]);
    report_end_table(report);

    page_close(page);
    *page = (Page){string_copy(title), report->lines, report->actions};
    report->lines = report->actions = (Strings){0};
    while (page->selected < page->actions.count && !*page->actions.items[page->selected])
        page->selected++;
}

void workspace_refresh(Workspace *workspace) {
    comparison_refresh(workspace, false);
    ranked_refresh(workspace);
    coverage_refresh(workspace);
}

void workspace_set_original(Workspace *workspace, SampleRef original) {
    dataset_retain(original.source);
    dataset_release(workspace->state.original.source);
    workspace->state.original = original;
    if (original.source)
        string_replace(&workspace->state.mutant, NULL);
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
        !(workspace->unpoked = trace_new(workspace->session->engine, trace->x, trace->steps, trace->real, error)))
        return false;
    trace_poke(trace, workspace->state.pokes, workspace->state.poke_count);
    return true;
}

void workspace_set_rnn(Workspace *workspace, size_t rnn) {
    Place *cursor = &workspace->state.cursor;
    if (rnn == cursor->rnn)
        return;
    size_t step = step_scaled(cursor->step, workspace_steps(workspace), trace_rnn_steps(workspace->trace, rnn));
    cursor->rnn = rnn;
    Range visible = workspace_visible_steps(workspace);
    cursor->step = CLAMP(step, visible.begin, visible.end - 1);
    cursor->unit = MIN(cursor->unit, workspace_layer(workspace)->units - 1);
    workspace->picked_count = workspace->match_count = 0;
    workspace->anchor = NOT_FOUND;
    workspace->marked = (Range){0};
}

void workspace_set_view(Workspace *workspace, const char *view) {
    if (string_equal(view, workspace->view))
        return;
    char *next = string_copy(view);
    free(workspace->earlier_view);
    workspace->earlier_view = workspace->view;
    workspace->view = next;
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

Scope workspace_scope(const Workspace *workspace, Place place) {
    // A metric may have to be measured first, which changes nothing that the user has set.
    return (Scope){workspace->trace, &workspace->session->task, place, coverage_term, (void *)workspace};
}

const char *workspace_sort_setting(const Workspace *workspace) {
    return string_equal(workspace->view, "map") ? "map.sort" : "step.sort";
}

const size_t *workspace_order(Workspace *workspace, size_t *cursor_rank) {
    Place cursor = workspace->state.cursor;
    size_t units = workspace_layer(workspace)->units;
    UnitOrder by = units <= FEW_UNITS
                       ? ORDER_INDEX
                       : (UnitOrder)setting_choice(&workspace->state.settings, workspace_sort_setting(workspace));
    CachedOrder *cached = &workspace->order;
    if (!cached->units || cached->input_serial != workspace->input_serial || cached->rnn != cursor.rnn ||
        cached->by != by || (by == ORDER_CHANGE && cached->step != cursor.step)) {
        free(cached->units);
        *cached = (CachedOrder){NEW(size_t, units), workspace->input_serial, cursor.rnn, cursor.step, by};
        // Of the unpoked run, so that a poke does not shuffle the picture.
        units_order(workspace->unpoked ? workspace->unpoked : workspace->trace, cursor.rnn, cursor.step, by,
                    cached->units);
    }
    for (size_t rank = 0; cursor_rank && rank < units; rank++)
        if (cached->units[rank] == cursor.unit)
            *cursor_rank = rank;
    return cached->units;
}
