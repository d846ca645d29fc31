// `cover`: measures a test set, and generates nothing.
#pragma once

#include "app/command.h"
#include "features/coverage/criteria.h"

extern const Option cover_options[];

typedef struct {
    Criteria criteria;
    Tally tallies[METRICS];
    bool wanted[METRICS];
} Cover;

// The heatmaps as SVG.
bool write_cover_picture(const Request *request, const Cover *cover, Error *error);

// Takes the profile, and notes where from. Unless `of_data` is NULL it gets DATA's summaries, which the caller frees.
bool request_criteria(const Request *request, const bool wanted[METRICS], Criteria *criteria, Summaries *of_data,
                      Report *report, Error *error);
bool run_cover(const Request *request, Report *report, Error *error);
