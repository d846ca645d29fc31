// The metrics as terms of an expression.
#include "features/coverage/state.h"
#include "rnnscope/base/memory.h"

#include <math.h>

typedef enum { COVERED, TOTAL, GAIN, WORD, CONDITION, HITS, MARGIN, COUNTERS } Counter;
static const char *const counters[COUNTERS] = {"covered", "total", "new", "word", "condition", "hits", "margin"};

void coverage_words(Strings *words) {
    for (MetricId id = 0; id < METRICS; id++)
        strings_add(words, "%s", metrics[id].name);
    for (size_t k = 0; k < COUNT_OF(counters); k++)
        strings_add(words, "%s", counters[k]);
}

static MetricId take_metric(const char **text) {
    MetricId id = 0;
    while (id < METRICS && !take_word(text, metrics[id].name))
        id++;
    return id;
}

// A step's measure, or how many of the other kinds of condition are decided here. Alone, it holds if any is met.
static bool at_step(Workspace *workspace, MetricId id, size_t step, Value *value, Error *error) {
    const CoverageState *coverage = coverage_of(workspace);
    const Criteria *criteria = &coverage->criteria;
    Summary summary;
    bool self_sufficient = id <= METRIC_GATE && criteria->verdicts[id] == VERDICT_GIVEN;
    if (!self_sufficient && !coverage_require(workspace, error))
        return false;
    if (criteria->verdicts[id] != VERDICT_GIVEN && !(id <= METRIC_GATE && criteria->verdicts[id] == VERDICT_PENDING))
        return FAIL(error, "%s: %s", metrics[id].name, criteria->reasons[id]);
    if (!coverage_current(coverage, &summary))
        return FAIL(error, "this input has another length than the data, so coverage cannot judge it");
    size_t met = 0, condition = step - metric_steps(criteria, id).begin;
    if (metrics[id].kind == BY_STEP) {
        bool inside = condition < criteria->totals[id];
        met = inside && metrics[id].margin(criteria, id, summary, condition) > 0;
        give_number(value, inside ? metrics[id].measure(criteria, id, summary, condition) : NAN);
    } else {
        if (condition_step(criteria, id, summary, 0) == step)
            met = conditions_met(criteria, id, summary, coverage->tallies[id].scratch);
        give_number(value, (double)met);
    }
    value->verdict = met ? HOLDS : FAILS;
    return true;
}

static double spelled_word(const CoverageState *coverage, MetricId id, Summary summary) {
    uint32_t *met = coverage->tallies[id].scratch;
    return metrics[id].kind == BY_WORD && conditions_met(&coverage->criteria, id, summary, met) ? (double)met[0] : NAN;
}

// What is about the chosen condition is NaN for any metric but the chosen one.
static double counter_value(const Workspace *workspace, Counter counter, MetricId id) {
    const CoverageState *coverage = coverage_of(workspace);
    const Tally *tally = &coverage->tallies[id];
    size_t chosen = id == coverage->metric ? coverage_condition(workspace) : NOT_FOUND;
    Summary summary;
    bool fits = coverage_current(coverage, &summary);
    if (counter == COVERED || counter == TOTAL)
        return (double)(counter == TOTAL ? tally->total : tally->covered);
    if (counter == GAIN)
        return fits ? (double)tally_gain(tally, &coverage->criteria, id, summary, coverage_own_hits(workspace)) : 0;
    if (counter == WORD)
        return fits ? spelled_word(coverage, id, summary) : NAN;
    if (chosen == NOT_FOUND || coverage->criteria.verdicts[id] != VERDICT_GIVEN)
        return NAN;
    if (counter == MARGIN)
        return fits ? metrics[id].margin(&coverage->criteria, id, summary, chosen) : NAN;
    return counter == HITS ? tally->hits[chosen] : (double)chosen;
}

static bool count(Workspace *workspace, Counter counter, const char **text, Value *value, Error *error) {
    MetricId id = take_word(text, "(") ? take_metric(text) : METRICS;
    if (id == METRICS || !take_word(text, ")"))
        return FAIL_USAGE(error, "%s takes a metric, as in %s(cell)", counters[counter], counters[counter]);
    return coverage_require(workspace, error) && give_number(value, counter_value(workspace, counter, id));
}

bool coverage_term(Workspace *workspace, Place place, const char **text, Value *value, Error *error) {
    for (Counter counter = 0; counter < COUNTERS; counter++)
        if (take_word(text, counters[counter]))
            return count(workspace, counter, text, value, error);
    MetricId id = take_metric(text);
    if (id == METRICS)
        return true;
    coverage_refresh(workspace);
    if (coverage_of(workspace)->stopped && !coverage_require(workspace, error)) // its thresholds may be of a part
        return false;
    if (place.rnn != coverage_of(workspace)->rnn)
        return FAIL(error, "coverage is measured on the layer under the cursor");
    if (take_word(text, ".threshold"))
        return (!isnan(coverage_of(workspace)->criteria.thresholds[id]) || coverage_require(workspace, error)) &&
               give_number(value, coverage_of(workspace)->criteria.thresholds[id]);
    return at_step(workspace, id, place.step, value, error);
}
