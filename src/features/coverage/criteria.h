// Between the settings and the coverage methods.
#pragma once

#include "app/report.h"
#include "app/session.h"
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

cJSON *profile_json(const Profile *profile);
// Writes a suite with the layer, profile and settings in use.
bool write_judged_suite(const char *path, const SampleRef *members, size_t count, const Criteria *criteria,
                        const Session *session, const Settings *settings, size_t rnn, Error *error);
// Adds `profile` and `metrics` to a report, with a row for each metric.
void report_coverage(Report *report, const Criteria *criteria, const Tally tallies[METRICS],
                     const bool wanted[METRICS]);
Strings metric_names(void);
