// The metrics in plain words.
#include "features/coverage/panels.h"
#include "rnnscope/base/memory.h"

// `does` is what an input does to meet a condition, as in "No test makes the state jump", or how it leaves a unit.
static const struct {
    const char *name, *does, *each, *of;
} plain[METRICS] = {
    [METRIC_CELL] = {"state jumps", "makes the state jump", "step"},
    [METRIC_GATE] = {"memory kept", "has the layer keep its memory", "step"},
    [METRIC_SEQUENCE_POS] = {"shapes", "makes the positive half of the state trace", "shape"},
    [METRIC_SEQUENCE_NEG] = {"shapes", "makes the negative half of the state trace", "shape"},
    [METRIC_STEPWISE] = {"swings", "swings the sum of the state far", "step"},
    [METRIC_BOUNDARY] = {"extremes", "takes the sum of the state to an extreme", "step"},
    [METRIC_TEMPORAL] = {"courses", "makes the size of the state trace", "shape"},
    [METRIC_NEURON] = {"units on", "on", "unit"},
    [METRIC_SNAC] = {"strongly on", "strongly on", "unit"},
    [METRIC_KMNC] = {"ranges", "reaches", "part", " of the units' ranges"},
    [METRIC_NBC] = {"both ends", "reaches", "end", " of the units' ranges"},
    [METRIC_SATURATION] = {"gate ends", "reaches", "end", " of the gates' ranges"},
};

const char *metric_plain_name(MetricId id) {
    return plain[id].name;
}

const char *metric_plain_measure(MetricId id) {
    static const char *const by_step[METRICS] = {[METRIC_CELL] = "all jumps",
                                                 [METRIC_GATE] = "all shares kept",
                                                 [METRIC_STEPWISE] = "all swings",
                                                 [METRIC_BOUNDARY] = "all sizes"};
    return by_step[id] ? by_step[id] : "all values";
}

// "0, 1 and 27". False if there are too many to name.
static bool name_open(const Tally *tally, size_t first, Text *text) {
    enum { MOST_NAMED = 4 };
    size_t open = tally->total - tally->covered;
    for (size_t k = 0, named = 0; open <= MOST_NAMED && k < tally->total; k++) {
        if (tally->hits[k])
            continue;
        text_add(text, "%s%zu", !named ? "" : named + 1 == open ? " and " : ", ", first + k);
        named++;
    }
    return open <= MOST_NAMED;
}

// Of the metrics, those with an open condition.
static size_t count_unmet(const CoverageState *coverage) {
    size_t count = 0;
    for (MetricId id = 0; id < METRICS; id++)
        count += metric_has_gap(coverage, id);
    return count;
}

char *coverage_lead(const CoverageState *coverage, bool filtered) {
    MetricId id = coverage->metric;
    const Tally *tally = &coverage->tallies[id];
    const char *tests = coverage->partial ? "counted test" : filtered ? "test in the filter" : "test";
    size_t open = tally->total - tally->covered;
    if (!coverage->suite->count)
        return string_copy("There are no tests in the suite. A adds this input, and W all of the data.");
    if (coverage->criteria.verdicts[id] != VERDICT_GIVEN || !tally->total)
        return string_format("This measure (%s) says nothing about these tests.", metrics[id].name);
    if (!open && count_unmet(coverage))
        return string_format("The tests miss nothing here. They leave gaps in %s.",
                             counted(count_unmet(coverage), "other measure").text);
    if (!open)
        return string_copy("The tests miss nothing here. That shows what ran, not that it was right.");
    Text lead = {0}, numbers = {0};
    bool by_step = metrics[id].kind == BY_STEP, by_unit = string_equal(plain[id].each, "unit");
    bool few =
        (by_step || by_unit) && name_open(tally, by_step ? metric_steps(&coverage->criteria, id).begin : 0, &numbers);
    Phrase missed = few ? phrase("%s%s %s", plain[id].each, open > 1 ? "s" : "", numbers.bytes)
                        : phrase("%s of the %s", with_commas(open).text, counted(tally->total, plain[id].each).text);
    if (by_unit)
        text_add(&lead, "In no %s %s %s end up %s.", tests, open > 1 ? "do" : "does", missed.text, plain[id].does);
    else
        text_add(&lead, "No %s %s %s%s%s.", tests, plain[id].does, by_step ? "at " : "", missed.text,
                 plain[id].of ? plain[id].of : "");
    text_free(&numbers);
    return text_take(&lead);
}
