// Between the settings and the coverage methods.
#pragma once

#include "app/command.h"
#include "app/report.h"
#include "app/session/session.h"
#include "rnnscope/data/suite.h"
#include "rnnscope/methods/coverage.h"

// "cell.threshold".
Phrase threshold_setting(MetricId id);
static inline bool counts_padding(const Settings *settings) {
    return setting_is(settings, "coverage.padding", "count");
}

// `steps` are the cell's. A suite's stored profile applies unless a reference, another layer or another span is given.
void settle_criteria(Criteria *criteria, const Session *session, const Settings *settings, size_t rnn, size_t steps,
                     const Summaries *reference, const Criteria *earlier);
// "cell,gate", or NULL for all.
bool parse_metrics(const char *list, bool wanted[METRICS], Error *error);
bool find_metric(const char *name, MetricId *id, Error *error);

// Writes a suite with the layer, profile and settings in use.
bool write_judged_suite(const char *path, const SampleRef *members, size_t count, const Criteria *criteria,
                        const Session *session, const Settings *settings, size_t rnn, Error *error);
// Adds `profile` and `metrics` to a report, with a row for each metric.
void report_coverage(Report *report, const Criteria *criteria, const Tally tallies[METRICS],
                     const bool wanted[METRICS]);
Strings metric_names(void);

// `cover`: measures a test set, and generates nothing.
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
