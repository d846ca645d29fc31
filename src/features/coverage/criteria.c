#include "features/coverage/criteria.h"

#include "rnnscope/base/memory.h"

#include <math.h>

Phrase threshold_setting(MetricId id) {
    return phrase("%s.threshold", metrics[id].name);
}

static Range span_setting(const Settings *settings, const char *name) {
    Range span;
    return parse_range(setting(settings, name), &span) ? span : WHOLE_RANGE;
}

static bool stored_profile(const Session *session, const Settings *settings, size_t rnn, Profile *profile) {
    const cJSON *stored = session->data ? json_get(session->data->stored, "coverage") : NULL,
                *saved = json_get(stored, "profile");
    const cJSON *magnitude = json_get(saved, "magnitude"), *change = json_get(saved, "change"),
                *last = json_get(saved, "last");
    if (!saved || session->setup.names_reference ||
        !string_equal(json_string(stored, "layer", NULL), session->model->rnns[rnn].name) ||
        !setting_is(settings, "profile.steps", json_string(json_get(stored, "settings"), "profile.steps", "auto")))
        return false;
    *profile = (Profile){json_number(magnitude, "min", NAN),  json_number(magnitude, "max", NAN),
                         json_number(magnitude, "mean", NAN), json_number(magnitude, "std", NAN),
                         json_number(change, "min", NAN),     json_number(change, "max", NAN),
                         json_number(last, "min", NAN),       json_number(last, "max", NAN)};
    return true;
}

void settle_criteria(Criteria *criteria, const Session *session, const Settings *settings, size_t rnn, size_t steps,
                     const Summaries *reference, const Criteria *earlier) {
    Profile stored;
    CoverageOptions options = {
        .profile_steps = span_setting(settings, "profile.steps"),
        .sequence_steps = span_setting(settings, "sequence.steps"),
        .has_sequence_steps = !setting_is(settings, "sequence.steps", "auto"),
        .sequence_symbols = (size_t)setting_number(settings, "sequence.symbols"),
        .temporal_symbols = (size_t)setting_number(settings, "temporal.symbols"),
        .temporal_segments = (size_t)setting_number(settings, "temporal.segments"),
        .profile = stored_profile(session, settings, rnn, &stored) ? &stored : NULL,
        .earlier = earlier,
    };
    for (MetricId id = 0; id < METRICS; id++)
        options.thresholds[id] = metrics[id].has_threshold ? setting_number(settings, threshold_setting(id).text) : NAN;
    criteria_init(criteria, session->model, rnn, steps, reference, &options);
}

Strings metric_names(void) {
    Strings names = {0};
    for (MetricId id = 0; id < METRICS; id++)
        strings_add(&names, "%s", metrics[id].name);
    return names;
}

bool find_metric(const char *name, MetricId *id, Error *error) {
    return (*id = metric_named(name)) != METRICS || fail_among(error, "metric", name, metric_names(), NULL);
}

bool parse_metrics(const char *list, bool wanted[METRICS], Error *error) {
    Strings names = strings_split(list && !string_equal(list, "all") ? list : "", ',');
    bool ok = true;
    MetricId id;
    for (id = 0; id < METRICS; id++)
        wanted[id] = !names.count;
    for (size_t k = 0; ok && k < names.count; k++)
        if ((ok = find_metric(names.items[k], &id, error)))
            wanted[id] = true;
    strings_free(&names);
    return ok;
}

static cJSON *add_bounds(cJSON *object, const char *key, double least, double most) {
    cJSON *bounds = cJSON_AddObjectToObject(object, key);
    cJSON_AddNumberToObject(bounds, "min", least);
    cJSON_AddNumberToObject(bounds, "max", most);
    return bounds;
}

static cJSON *profile_json(const Profile *profile) {
    cJSON *object = cJSON_CreateObject(), *magnitude = add_bounds(object, "magnitude", profile->least, profile->most);
    cJSON_AddNumberToObject(magnitude, "mean", profile->mean);
    cJSON_AddNumberToObject(magnitude, "std", profile->deviation);
    add_bounds(object, "change", profile->least_change, profile->most_change);
    return object;
}

// The fewest digits that read back as the same number.
static Phrase exactly(double value) {
    Phrase brief = phrase("%.15g", value);
    return strtod(brief.text, NULL) == value ? brief : phrase("%.17g", value);
}

static cJSON *criteria_json(const Criteria *criteria, const Session *session, const Settings *settings, size_t rnn) {
    static const char *const shared[] = {"profile.steps",    "sequence.steps",    "sequence.symbols",
                                         "temporal.symbols", "temporal.segments", "coverage.padding"};
    cJSON *object = cJSON_CreateObject(), *profile = profile_json(&criteria->profile);
    cJSON_AddStringToObject(object, "layer", session->model->rnns[rnn].name);
    add_bounds(profile, "last", criteria->profile.low, criteria->profile.high);
    cJSON_AddItemToObject(object, "profile", profile);
    cJSON *used = cJSON_AddObjectToObject(object, "settings");
    for (size_t k = 0; k < COUNT_OF(shared); k++)
        cJSON_AddStringToObject(used, shared[k], setting(settings, shared[k]));
    for (MetricId id = 0; id < METRICS; id++)
        if (metrics[id].has_threshold && !isnan(criteria->thresholds[id]))
            cJSON_AddStringToObject(used, threshold_setting(id).text, exactly(criteria->thresholds[id]).text);
    return object;
}

bool write_judged_suite(const char *path, const SampleRef *members, size_t count, const Criteria *criteria,
                        const Session *session, const Settings *settings, size_t rnn, Error *error) {
    cJSON *coverage = criteria_json(criteria, session, settings, rnn);
    bool ok = suite_write(path, members, count, &session->task, coverage, error);
    cJSON_Delete(coverage);
    return ok;
}

// The values that the metric was judged by.
static Phrase terms_of(const Criteria *criteria, MetricId id) {
    Range span =
        id == METRIC_SEQUENCE_POS || id == METRIC_SEQUENCE_NEG ? criteria->sequence_steps : metric_steps(criteria, id);
    Phrase steps = span.end ? phrase("steps %zu:%zu", span.begin, span.end)
                            : phrase("the last %zu steps", criteria->sequence_length);
    if (metrics[id].kind == BY_WORD)
        return phrase("%zu symbols in %zu places, %.30s", word_symbols(criteria, id), word_length(criteria, id),
                      steps.text);
    if (metrics[id].kind == BY_STEP)
        return phrase("threshold %.5g, %.30s", criteria->thresholds[id], steps.text);
    return id == METRIC_KMNC ? phrase("tenths of %.3g..%.3g", criteria->profile.low, criteria->profile.high)
                             : phrase("threshold %.5g", criteria->thresholds[id]);
}

void report_coverage(Report *report, const Criteria *criteria, const Tally tallies[METRICS],
                     const bool wanted[METRICS]) {
    cJSON_AddItemToObject(report->json, "profile", profile_json(&criteria->profile));
    cJSON *all = cJSON_AddObjectToObject(report->json, "metrics");
    report_row(report, "metric\tcovered\ttotal\tshare\tusing");
    for (MetricId id = 0; id < METRICS; id++) {
        const Tally *tally = &tallies[id];
        if (!wanted[id])
            continue;
        bool judged = criteria->verdicts[id] == VERDICT_GIVEN, absent = criteria->verdicts[id] == VERDICT_ABSENT;
        cJSON *entry = cJSON_AddObjectToObject(all, metrics[id].name);
        cJSON_AddNumberToObject(entry, "covered", judged || absent ? (double)tally->covered : NAN);
        cJSON_AddNumberToObject(entry, "total", (double)tally->total);
        cJSON_AddItemToObject(entry, "hits",
                              judged || absent ? cJSON_CreateIntArray((const int *)tally->hits, (int)tally->total)
                                               : cJSON_CreateNull());
        if (metrics[id].has_threshold)
            cJSON_AddNumberToObject(entry, "threshold", criteria->thresholds[id]);
        if (judged) {
            report_row(report, "%s\t%zu\t%zu\t%.1f%%\t%s", metrics[id].name, tally->covered, tally->total,
                       100.0 * (double)tally->covered / (double)tally->total, terms_of(criteria, id).text);
        } else {
            cJSON_AddStringToObject(entry, "reason", criteria->reasons[id]);
            report_row(report, "%s\t-\t%zu\t-\tno verdict", metrics[id].name, tally->total);
            strings_add(&report->notes, "%s: %s", metrics[id].name, criteria->reasons[id]);
        }
        report_action(report, "metric %s", metrics[id].name);
    }
    report_end_table(report);
}
