// The metrics as terms of an expression.
#include "app/workspace.h"
#include "rnnscope/base/memory.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

typedef enum { COVERED, TOTAL, GAIN, WORD, CONDITION, HITS, MARGIN, COUNTERS } Counter;
static const char *const counters[COUNTERS] = {"covered", "total", "new", "word", "condition", "hits", "margin"};
static const char *const facts[] = {"suite", "input",  "pokes",   "breakpoints", "label",
                                    "place", "budget", "mutants", "killed",      "killers"};

void coverage_words(Strings *words) {
    for (MetricId id = 0; id < METRICS; id++)
        strings_add(words, "%s", metrics[id].name);
    for (size_t k = 0; k < COUNT_OF(counters); k++)
        strings_add(words, "%s", counters[k]);
    for (size_t k = 0; k < COUNT_OF(facts); k++)
        strings_add(words, "%s", facts[k]);
    strings_add(words, "faults");
    strings_add(words, "parting");
}

static bool take(const char **text, const char *word) {
    const char *start = *text + strspn(*text, " ");
    size_t length = strlen(word);
    if (!string_starts(start, word) ||
        (isalpha((unsigned char)word[length - 1]) && isalnum((unsigned char)start[length])))
        return false;
    *text = start + length;
    return true;
}

static MetricId take_metric(const char **text) {
    MetricId id = 0;
    while (id < METRICS && !take(text, metrics[id].name))
        id++;
    return id;
}

static bool give(Value *value, double number) {
    *value = (Value){1, NEW(float, 1)};
    value->items[0] = (float)number;
    return true;
}

// A step's measure, or how many of the other kinds of condition are decided here. Alone, it holds if any is met.
static bool at_step(Workspace *workspace, MetricId id, size_t step, Value *value, Error *error) {
    const CoverageState *coverage = &workspace->coverage;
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
        give(value, inside ? metrics[id].measure(criteria, id, summary, condition) : NAN);
    } else {
        if (condition_step(criteria, id, summary, 0) == step)
            met = conditions_met(criteria, id, summary, coverage->tallies[id].scratch);
        give(value, (double)met);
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
    const CoverageState *coverage = &workspace->coverage;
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
    MetricId id = take(text, "(") ? take_metric(text) : METRICS;
    if (id == METRICS || !take(text, ")"))
        return FAIL_USAGE(error, "%s takes a metric, as in %s(cell)", counters[counter], counters[counter]);
    return coverage_require(workspace, error) && give(value, counter_value(workspace, counter, id));
}

// NaN when there is nothing to compare, or the two runs never part.
static double parting_step(Workspace *workspace) {
    comparison_refresh(workspace, true);
    const Pair *pair = &workspace->comparison.pair;
    return pair->count && pair->parting != NOT_FOUND ? (double)pair_step(pair, pair->parting) : NAN;
}

// Those that a method finds within the budget, or NaN before it has ranked. Alone, all that are known.
static bool count_faults(const RankState *ranked, const char **text, Value *value, Error *error) {
    if (!take(text, "("))
        return give(value, ranked->count ? (double)ranked->faults.total : NAN);
    *text += strspn(*text, " ");
    size_t length = strcspn(*text, " )");
    Phrase name = phrase("%.*s", (int)length, *text);
    *text += length;
    if (!ranker_find(name.text, error))
        return false;
    if (!take(text, ")"))
        return FAIL_USAGE(error, "faults takes one method, as in faults(gini)");
    size_t index = ranked_find(ranked, name.text);
    if (index == NOT_FOUND)
        return give(value, NAN);
    return give(value,
                (double)detection_of(&ranked->faults, ranked->orders[index].ranking->order, ranked->budget).faults);
}

bool coverage_term(void *context, Place place, const char **text, Value *value, Error *error) {
    Workspace *workspace = context;
    const State *state = &workspace->state;
    const RankState *ranked = &workspace->ranked;
    size_t label = class_for_tally(workspace->session, state->source, state->position);
    Scores scores =
        workspace->mutation.analysis ? analysis_scores(workspace->mutation.analysis, MUTATIONS, ANY_SITE) : (Scores){0};
    // In the order of `facts`.
    const double numbers[] = {(double)state->suite->count,
                              workspace_on_data(workspace) ? (double)(state->source->first + state->position) : NAN,
                              (double)state->poke_count,
                              (double)state->breakpoint_count,
                              label == NOT_FOUND ? NAN : (double)label,
                              ranked->count ? (double)ranked->place + 1 : NAN,
                              ranked->count ? (double)ranked->budget : NAN,
                              (double)scores.mutants,
                              (double)scores.killed,
                              (double)workspace->mutation.killers};
    for (size_t k = 0; k < COUNT_OF(facts); k++)
        if (take(text, facts[k]))
            return give(value, numbers[k]);
    if (take(text, "parting"))
        return give(value, parting_step(workspace));
    if (take(text, "faults"))
        return count_faults(ranked, text, value, error);
    for (Counter counter = 0; counter < COUNTERS; counter++)
        if (take(text, counters[counter]))
            return count(workspace, counter, text, value, error);
    MetricId id = take_metric(text);
    if (id == METRICS)
        return true;
    coverage_refresh(workspace);
    if (workspace->coverage.stopped && !coverage_require(workspace, error)) // its thresholds may be of a part
        return false;
    if (place.rnn != workspace->coverage.rnn)
        return FAIL(error, "coverage is measured on the layer under the cursor");
    if (take(text, ".threshold"))
        return (!isnan(workspace->coverage.criteria.thresholds[id]) || coverage_require(workspace, error)) &&
               give(value, workspace->coverage.criteria.thresholds[id]);
    return at_step(workspace, id, place.step, value, error);
}
