// Searching the data for where units fire most, or act as in a span.
#pragma once

#include "app/workspace.h"
#include "rnnscope/methods/find.h"

// At the prompt, the query is read before it runs.

typedef struct {
    Query query;
    const Session *session;
    Match *matches;
    size_t count;
    bool same_steps; // whether the layer has a step for each token
} Search;

extern const Option find_options[];
// Its layer is set, and its units may be.
bool read_query(Query *query, const Session *session, const Arguments *options, Error *error);
bool run_find(const Request *request, Report *report, Error *error);
void search_free(void *search);
