// What is done, as commands that do it again.
#include "app/working_set.h"
#include "features/record/record.h"
#include "rnnscope/base/memory.h"

static void add_quoted(Text *script, const char *command, const char *operand) {
    char *quoted = quote_word(operand);
    text_add(script, "%s %s\n", command, quoted);
    free(quoted);
}

static void add_layer(Text *script, const Session *session, size_t rnn) {
    if (session->model->rnn_count > 1)
        add_quoted(script, "layer", session->model->rnns[rnn].name);
}

static bool add_input(Text *script, const Workspace *workspace) {
    const State *state = &workspace->state;
    const Dataset *data = workspace->session->data;
    const char *text = corpus_text(state->source, state->position);
    if (workspace_on_data(workspace) && state->original.source == data)
        text_add(script, "compare %zu %zu\n", data->first + state->original.position, data->first + state->position);
    else if (workspace_on_data(workspace))
        text_add(script, "input %zu\n", data->first + state->position);
    else if (text)
        add_quoted(script, "text", text);
    return workspace_on_data(workspace) || text || !state->source->is_derived;
}

bool script_begin(const Workspace *workspace, Recording *recording) {
    const Session *session = workspace->session;
    const State *state = &workspace->state;
    Text *script = &recording->text;
    text_add(script, SCRIPT_MARK "%d\n", SCRIPT_VERSION);
    if (!session)
        return true;
    text_add(script, "# Recorded on %s.\n", shown(session->setup.name).text);
    const Arguments *settings = &state->settings.changed;
    for (size_t k = 0; k < settings->names.count; k++)
        if (!setting_named(settings->names.items[k])->personal)
            add_quoted(script, phrase("set %s", settings->names.items[k]).text, settings->values.items[k]);
    if (working_filter(workspace))
        text_add(script, "filter %s\n", working_filter(workspace));
    bool whole = add_input(script, workspace);
    for (size_t k = 0; k < state->breakpoint_count; k++) {
        add_layer(script, session, state->breakpoints[k].rnn);
        text_add(script, "break when %s\n", state->breakpoints[k].condition);
    }
    for (const Intervention *poke = state->pokes; poke < state->pokes + state->poke_count; poke++) {
        add_layer(script, session, poke->rnn);
        text_add(script, "goto %zu; poke %s = %.9g\n", poke->step, poke_target(poke).text, poke->value);
    }
    add_layer(script, session, state->cursor.rnn);
    text_add(script, "goto %zu %zu\nview %s\n\n", state->cursor.step, state->cursor.unit, workspace->view);
    return whole;
}

// Played back, nothing is under way when a command comes, and the palette has never been opened.
static bool is_worth_keeping(const Workspace *workspace, const char *name) {
    bool covered = workspace->page.title;
    if (choice_index("quit|quit!|interrupt|record", name) != NOT_FOUND)
        return false;
    if (string_equal(name, "play"))
        return !workspace->playing;
    if (workspace->page.query)
        return choice_index("cancel|scroll", name) == NOT_FOUND;
    return !string_equal(name, "cancel") || covered || !(workspace->job || workspace->playing);
}

void script_follow(Workspace *workspace, const Command *command, const char *line, Moment moment) {
    Recording *recording = &record_of(workspace)->recording;
    if (!recording->path || recording->is_cast)
        return;
    if (moment == MOMENT_BEFORE) {
        // How far it played depends on the clock.
        if (recording->was_playing && workspace->session)
            text_add(&recording->text, "pause; goto %zu\n", workspace->state.cursor.step);
        recording->was_playing = false;
        recording->keeps = is_worth_keeping(workspace, command->name);
        recording->had_page = workspace->page.title;
        return;
    }
    if (recording->keeps) {
        // What was not kept may have closed a page, which `cancel` would then close in the place of going back.
        if (string_equal(command->name, "cancel") && !recording->had_page && workspace->session)
            text_add(&recording->text, "pause; ");
        text_add(&recording->text, "%s\n", line);
        recording->count++;
    }
    recording->was_playing = workspace->playing;
}
