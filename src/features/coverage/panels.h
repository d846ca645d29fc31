// The smaller panels of the Coverage view, each for the chosen metric.
#pragma once

#include "features/coverage/state.h"
#include "rnnscope/methods/coverage.h"
#include "ui/input/panels.h"
#include "ui/widgets.h"

void draw_metrics_panel(Grid *grid, Rect area, const CoverageState *coverage);
void draw_growth_panel(Grid *grid, Rect area, const CoverageState *coverage);
void draw_classes_panel(Grid *grid, Rect area, const CoverageState *coverage, const Task *task);
void draw_distribution_panel(Grid *grid, Rect area, const CoverageState *coverage);
// How the input under the cursor comes to spell its word.
void draw_spelling_panel(Grid *grid, Rect area, const CoverageState *coverage);

static inline bool metric_has_gap(const CoverageState *coverage, MetricId id) {
    return coverage->criteria.verdicts[id] == VERDICT_GIVEN &&
           coverage->tallies[id].covered < coverage->tallies[id].total;
}

const char *metric_plain_name(MetricId id);
// A title for what it measures, over the whole suite.
const char *metric_plain_measure(MetricId id);
// What the tests miss by the chosen metric, in a sentence. The caller frees it.
char *coverage_lead(const CoverageState *coverage, bool filtered);

extern const View coverage_view;

// One metric's hits, drawn as suits its kind of condition.
typedef struct {
    const Criteria *criteria;
    MetricId id;
    const Tally *tally;
    size_t chosen;      // or NOT_FOUND
    size_t gained_from; // conditions first met from this place in the suite on are picked out
} Hits;

// The steps of the metric that lie along `axis`.
void draw_step_hits(Grid *grid, Rect area, Axis axis, const Hits *hits);
// Words or units, scrolled to the chosen one. Returns how many there are across.
size_t draw_hit_grid(Grid *grid, Rect area, const Hits *hits);
// The rows that the whole of that grid takes at this width.
int hit_grid_rows(const Hits *hits, int width);
void write_hits_legend(Pen *pen, const Hits *hits);
// A bar for each symbol, or in ASCII its letter.
void write_word_shape(Pen *pen, const Criteria *criteria, MetricId id, size_t word, Style style);
