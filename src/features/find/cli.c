#include "app/job.h"
#include "features/predict/predict.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/corpus.h"

#include <string.h>

const Option find_options[] = {
    {"units", OPTION_TEXT, "A,B", "these units, or ranges C:D (default all; in the explorer, those picked)"},
    {"like", OPTION_TEXT, "INPUT:A:B", "look for spans like steps A:B of that input, not for the highest mean"},
    {"signal", OPTION_CHOICE, "h|c|f|i|g|o|z|r|n", "what to compare (default h)"},
    {"count", OPTION_COUNT, "N", "how many inputs to list, each at its best place (default 20)"},
    {0},
};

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

static bool take_pattern(Query *query, const Session *session, const char *like, Error *error) {
    const Dataset *data = session->data;
    size_t name_length = strcspn(like, ":"), position;
    Range span;
    if (!like[name_length] || !parse_range(like + name_length + 1, &span))
        return FAIL_USAGE(error, "--like takes INPUT:A:B, with A below B, not '%s'", like);
    if (!session_find_input(session, phrase("%.*s", (int)name_length, like).text, &position, error))
        return false;
    Trace *trace = trace_of_input(session->engine, data, position, error);
    if (!trace)
        return false;
    size_t steps = trace_rnn_steps(trace, query->rnn);
    span.end = span.end == SIZE_MAX ? steps : span.end;
    bool ok = (span.begin < span.end && span.end <= steps) ||
              FAIL_USAGE(error, "--like %s is outside the steps, 0:%zu", like, steps);
    if (ok)
        query_like(query, trace, span);
    trace_free(trace);
    return ok;
}

static bool read_query(Query *query, const Session *session, const Arguments *options, Error *error) {
    const Layer *layer = rnn_layer(session->model, query->rnn);
    const char *units = argument(options, "units"), *signal = argument(options, "signal"),
               *like = argument(options, "like");
    Quantity quantity;
    if (!quantity_named(layer, signal ? signal : "h", &quantity, error))
        return false;
    query->signal = quantity.signal;
    return (query->units || parse_units(units ? units : "all", layer, &query->units, &query->unit_count, error)) &&
           (!like || take_pattern(query, session, like, error));
}

typedef struct {
    const Session *session;
    Query query;
    size_t most;
    char *out;
    Match *matches;
    size_t count;
    bool cancelled;
    bool same_steps; // whether the layer has a step for each token
} Search;

static bool write_matches(const Search *search, Error *error) {
    Output output;
    if (!output_open(&output, search->out, error))
        return false;
    fputs("input,step,score\n", output.stream);
    for (const Match *match = search->matches; match < search->matches + search->count; match++)
        fprintf(output.stream, "%zu,%zu,%.7g\n", search->session->data->first + match->position, match->step,
                match->score);
    return output_commit(&output, error);
}

static bool run_search(void *data, Workers workers, Error *error) {
    Search *search = data;
    if (!find_matches(search->session->engine, search->session->data, &search->query, workers, &search->matches,
                      &search->count, error))
        return false;
    search->count = MIN(search->count, search->most);
    Shape shapes[MAX_LAYERS + 1];
    const Model *model = search->session->model;
    search->same_steps = model_shapes(model, search->session->data->steps, shapes, error) &&
                         shapes[model->rnns[search->query.rnn].layer].steps == shapes[0].steps;
    search->cancelled = progress_cancelled(workers.progress);
    return !search->out || write_matches(search, error);
}

// The tokens that lead up to a match, with those matched in brackets; for other data, the input's caption.
static Phrase context_of(const Search *search, const Match *match) {
    const Dataset *data = search->session->data;
    Tokens tokens = corpus_tokens(data, match->position);
    size_t last = match->step + MAX(search->query.span, 1) - 1, reach = data->kind == DATA_WORDS ? 4 : 16;
    Text text = {0};
    for (const Token *token = tokens.items; token && token < tokens.items + tokens.count; token++)
        if (token->step != NOT_FOUND && token->step + reach >= match->step && token->step <= last + reach / 2)
            text_add(&text, "%s%s%s%s", token->step == match->step ? "«" : "", token->text,
                     token->step == last ? "»" : "", data->kind == DATA_WORDS ? " " : "");
    Phrase context =
        tokens.count && search->same_steps ? shown(text_string(&text)) : session_caption(data, match->position);
    text_free(&text);
    tokens_free(&tokens);
    return context;
}

static void report_matches(const Search *search, Report *report) {
    const Dataset *data = search->session->data;
    cJSON *list = cJSON_AddArrayToObject(report->json, "matches");
    report_row(report, "input\tstep\t%s\t%s\t", search->query.pattern ? "likeness" : "mean",
               data->labels ? "label" : "");
    for (size_t k = 0; k < search->count; k++) {
        const Match *match = &search->matches[k];
        cJSON *entry = json_append_object(list);
        cJSON_AddNumberToObject(entry, "input", (double)(data->first + match->position));
        cJSON_AddNumberToObject(entry, "step", (double)match->step);
        cJSON_AddItemToObject(entry, "score", json_float(match->score));
        report_row(report, "%zu\t%zu\t%.4f\t%s\t%s", data->first + match->position, match->step, match->score,
                   data->labels ? shown(session_truth(search->session, match->position).text).text : "",
                   context_of(search, match).text);
        report_action(report, "match %zu", k);
    }
    if (search->cancelled)
        strings_add(&report->notes, "cancelled; these are the best of the inputs searched so far");
}

static void search_free(void *data) {
    Search *search = data;
    query_free(&search->query);
    free(search->matches);
    free(search->out);
    free(search);
}

static Search *search_new(const Session *session, size_t rnn, const Arguments *options) {
    Search *search = NEW(Search, 1);
    *search =
        (Search){session, {.rnn = rnn}, argument_size(options, "count", 20), string_copy(argument(options, "out"))};
    return search;
}

bool run_find(const Request *request, Report *report, Error *error) {
    Search *search = search_new(request->session, request->rnn, request->options);
    bool ok = read_query(&search->query, request->session, request->options, error) &&
              run_search(search, request->workers, error);
    if (ok)
        report_matches(search, report);
    search_free(search);
    return ok;
}

static bool show_matches(void *data, Workspace *workspace, Error *error) {
    (void)error;
    Search *search = data;
    const Query *query = &search->query;
    Report report = report_new();
    report_matches(search, &report);
    Phrase units = query->unit_count == 1 ? phrase("unit %zu", query->units[0]) : counted(query->unit_count, "unit");
    workspace_show(workspace,
                   phrase("where %s of %s %s", signal_info(query->signal)->name, units.text,
                          query->pattern ? "moves as in the span" : "is highest")
                       .text,
                   &report);
    report_free(&report);
    workspace_set_rnn(workspace, query->rnn);
    free(workspace->matches);
    workspace->matches = search->matches;
    workspace->match_count = search->count;
    workspace->match_span = query->span;
    workspace->match_at = 0;
    search->matches = NULL;
    return true;
}

bool act_find(Workspace *workspace, const Call *call, Error *error) {
    static const JobKind kind = {run_search, show_matches, search_free};
    Arguments options = {0};
    if (!parse_prompt_options(command_find("find"), call, &options, error))
        return false;
    Search *search = search_new(workspace->session, workspace->state.cursor.rnn, &options);
    Query *query = &search->query;
    if (!argument(&options, "units")) {
        query->unit_count = MAX(workspace->picked_count, 1);
        query->units = duplicate(workspace->picked_count ? workspace->picked : &workspace->state.cursor.unit,
                                 query->unit_count, sizeof(size_t));
    }
    bool ok = read_query(query, workspace->session, &options, error) &&
              (!search->out || check_out(command_find("find"), &workspace->session->setup, search->out, error));
    Range span = workspace_span(workspace);
    if (ok && !query->pattern && span.begin < span.end)
        query_like(query, workspace->trace, span);
    arguments_free(&options);
    if (!ok)
        search_free(search);
    return ok && job_start(workspace, "find", &kind, search, error);
}
