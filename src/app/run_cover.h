// `cover`: measures a test set, and generates nothing.
#pragma once

#include "app/command.h"
#include "app/cover_settings.h"

extern const Option cover_options[];

typedef struct {
    Criteria criteria;
    Tally tallies[METRICS];
    bool wanted[METRICS];
} Cover;

// Writes the heatmaps as SVG. Drawing belongs to a room above this one.
typedef bool (*CoverPainter)(const Request *request, const Cover *cover, Error *error);

bool run_cover(const Request *request, CoverPainter paint, Report *report, Error *error);
