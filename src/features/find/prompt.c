// `find` at the prompt, where the cursor and the marked span stand in for options, and going to its matches.
#include "features/find/find.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/subset.h"

extern const Feature find_feature;

typedef struct {
    Search last;
    size_t at; // among its matches
} FindState;

static bool query_from_cursor(Workspace *workspace, Arguments *options, void *result, Error *error) {
    Query *query = &((Search *)result)->query;
    query->rnn = workspace->state.cursor.rnn;
    if (!argument(options, "units")) {
        query->unit_count = MAX(workspace->picked_count, 1);
        query->units = duplicate(workspace->picked_count ? workspace->picked : &workspace->state.cursor.unit,
                                 query->unit_count, sizeof(size_t));
    }
    if (!read_query(query, workspace->session, options, error))
        return false;
    Range span = workspace_span(workspace);
    if (!argument(options, "like") && span.begin < span.end)
        query_like(query, workspace->trace, span);
    return true;
}

static void free_state(Workspace *workspace) {
    search_free(&((FindState *)feature_state(workspace, &find_feature))->last);
}

static bool show_matches(Workspace *workspace, const Request *request, Report *report, UNUSED Error *error) {
    Search *search = request->result;
    const Query *query = &search->query;
    for (size_t k = 0; k < search->count; k++)
        search->matches[k].position = whole_position(request->session->data, search->matches[k].position);
    Phrase units = query->unit_count == 1 ? phrase("unit %zu", query->units[0]) : counted(query->unit_count, "unit");
    Phrase title = phrase("where %s of %s %s", signal_info(query->signal)->name, units.text,
                          query->pattern ? "moves as in the span" : "is highest");
    workspace_show(workspace, title.text, report);
    workspace_set_rnn(workspace, query->rnn);
    free_state(workspace);
    *(FindState *)feature_state(workspace, &find_feature) = (FindState){*search};
    *search = (Search){0};
    return true;
}

static void drop_matches_of_other_layers(Workspace *workspace) {
    FindState *state = feature_state(workspace, &find_feature);
    if (state->last.query.rnn != workspace->state.cursor.rnn)
        state->last.count = 0;
}

static bool act_match(Workspace *workspace, const Call *call, Error *error) {
    FindState *state = feature_state(workspace, &find_feature);
    size_t at;
    if (!state->last.count)
        return FAIL(error, "there are no matches yet; run find first");
    if (!parse_move(call->text, state->at, state->last.count, &at) &&
        !parse_index(call->text, "match", state->last.count, &at, error))
        return false;
    Match match = state->last.matches[at];
    if (!workspace_set_input(workspace, workspace->session->data, match.position, error))
        return false;
    workspace_set_step(workspace, match.step);
    state->at = at;
    workspace->marked = (Range){match.step, match.step + state->last.query.span};
    workspace_say(workspace, MESSAGE_INFO, "Match %zu of 0..%zu, score %.3f.", at, state->last.count - 1, match.score);
    return true;
}

static const Command commands[] = {
    {"find", "", "search the data for where units fire most, or act as in a span",
     NEEDS_MODEL | NEEDS_DATA | FOLLOWS_SET | CARRIES_STATE, .run = run_find, .options = find_options,
     .outputs = ".csv", sizeof(Search), search_free, .prepare = query_from_cursor, .show = show_matches},
    {"match", "N|+N|-N", "go to a place that find listed", NEEDS_MODEL | NEEDS_DATA | UNDOABLE | PICKS_INPUT,
     act_match},
    {0},
};

static const Binding keys[] = {{"f", "find"}, {0}};

const Feature find_feature = {.commands = {commands},
                              .keys = keys,
                              .state_size = sizeof(FindState),
                              .free_state = free_state,
                              .refresh = drop_matches_of_other_layers};
