#include "features/find/find.h"

#include "rnnscope/base/memory.h"

#include <string.h>

const Option find_options[] = {
    {"units", OPTION_TEXT, "A,B", "these units, or ranges C:D (default all; in the explorer, those picked)"},
    {"like", OPTION_TEXT, "INPUT:A:B", "look for spans like steps A:B of that input, not for the highest mean"},
    {"signal", OPTION_CHOICE, "h|c|f|i|g|o|z|r|n", "what to compare (default h)"},
    {"count", OPTION_COUNT, "N", "how many inputs to list, each at its best place (default 20)"},
    {0},
};

static bool take_pattern(Query *query, const Session *session, const char *like, Workers workers, Error *error) {
    size_t name_length = strcspn(like, ":"), position;
    Range span;
    if (!like[name_length] || !parse_range(like + name_length + 1, &span))
        return FAIL_USAGE(error, "--like takes INPUT:A:B, with A below B, not '%s'", like);
    if (!session_find_input(session, phrase("%.*s", (int)name_length, like).text, &position, error))
        return false;
    Shape shapes[MAX_LAYERS + 1];
    if (!model_shapes(session->model, session->data->steps, shapes, error))
        return false;
    size_t steps = shapes[rnn_source(session->model, query->rnn)].steps;
    span.end = span.end == SIZE_MAX ? steps : span.end;
    if (span.begin >= span.end || span.end > steps)
        return FAIL_USAGE(error, "--like %s is outside the steps, 0:%zu", like, steps);
    return query_like_input(query, session->engine, (SampleRef){session->data, position}, span, workers, error);
}

bool read_query(Query *query, const Session *session, const Arguments *options, Error *error) {
    const Layer *layer = rnn_layer(session->model, query->rnn);
    const char *units = argument(options, "units"), *signal = argument(options, "signal");
    Quantity quantity;
    if (!quantity_named(layer, signal ? signal : "h", &quantity, error))
        return false;
    query->signal = quantity.signal;
    return query->units || parse_units(units ? units : "all", layer, &query->units, &query->unit_count, error);
}

static bool write_matches(const Search *search, const char *path, Error *error) {
    Output output;
    if (!output_open(&output, path, error))
        return false;
    fputs("input,step,score\n", output.stream);
    for (const Match *match = search->matches; match < search->matches + search->count; match++)
        fprintf(output.stream, "%zu,%zu,%.7g\n", dataset_index(search->session->data, match->position), match->step,
                match->score);
    return output_commit(&output, error);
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
        cJSON_AddNumberToObject(entry, "input", (double)dataset_index(data, match->position));
        cJSON_AddNumberToObject(entry, "step", (double)match->step);
        cJSON_AddItemToObject(entry, "score", json_float(match->score));
        report_row(report, "%zu\t%zu\t%.4f\t%s\t%s", dataset_index(data, match->position), match->step, match->score,
                   data->labels ? shown(session_truth(search->session, match->position).text).text : "",
                   context_of(search, match).text);
        report_action(report, "match %zu", k);
    }
}

void search_free(void *search) {
    query_free(&((Search *)search)->query);
    free(((Search *)search)->matches);
}

bool run_find(const Request *request, Report *report, Error *error) {
    const Session *session = request->session;
    Search *search = request->result;
    Query *query = &search->query;
    search->session = session;
    query->rnn = request->rnn;
    const char *like = argument(request->options, "like");
    if ((!request->state && !read_query(query, session, request->options, error)) ||
        (like && !take_pattern(query, session, like, request->workers, error)) ||
        !find_matches(session->engine, session->data, query, request->workers, &search->matches, &search->count, error))
        return false;
    search->count = MIN(search->count, argument_size(request->options, "count", 20));
    Shape shapes[MAX_LAYERS + 1];
    search->same_steps =
        model_shapes(session->model, session->data->steps, shapes, error) &&
        shapes[rnn_source(session->model, query->rnn)].steps == shapes[0].steps &&
        (session->model->is_chain || value_axis(session->model, rnn_source(session->model, query->rnn)) == 0);
    report_matches(search, report);
    if (progress_cancelled(request->workers.progress))
        strings_add(&report->notes, "cancelled; these are the best of the inputs searched so far");
    return !request->out || write_matches(search, request->out, error);
}
