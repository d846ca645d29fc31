// Coverage metrics, after testRNN. docs/methods/coverage.md defines them.
#pragma once

#include "rnnscope/methods/summary.h"

typedef enum {
    METRIC_CELL,
    METRIC_GATE,
    METRIC_SEQUENCE_POS,
    METRIC_SEQUENCE_NEG,
    METRIC_STEPWISE,
    METRIC_BOUNDARY,
    METRIC_TEMPORAL,
    METRIC_NEURON,
    METRIC_SNAC,
    METRIC_KMNC,
    METRIC_NBC,
    METRIC_SATURATION,
    METRICS
} MetricId;

enum { MOST_WORDS = 1 << 20, MOST_SYMBOLS = 16, LONGEST_WORD = 20, FEWEST_FOR_THRESHOLDS = 100, KMNC_SECTIONS = 10 };

// Of magnitude = |pos + neg| and of change = |Δ(pos + neg)|, over the reference.
typedef struct {
    double least, most, mean, deviation;
    double least_change, most_change;
    double low, high; // the range of the last h: −1 to 1 unless the activation is unbounded
} Profile;

// What the user chose.
typedef struct {
    double thresholds[METRICS]; // NaN: from the reference, for cell and gate; unused by words and kmnc
    Range profile_steps;        // WHOLE_RANGE for every step
    Range sequence_steps;
    bool has_sequence_steps; // if not, each input's last five that count
    size_t sequence_symbols, temporal_symbols, temporal_segments;
    const Profile *profile;         // a stored one to apply again, or NULL
    const struct Criteria *earlier; // settled on this same reference, so that it need not be read again; or NULL
} CoverageOptions;

typedef enum {
    VERDICT_GIVEN,
    VERDICT_ABSENT,  // the layer has nothing of the kind
    VERDICT_PENDING, // the reference cannot set a threshold or a scale
    VERDICT_REFUSED, // the options do not fit
} Verdict;

// Everything that decides whether an input meets a condition.
typedef struct Criteria {
    size_t steps, units, gates;
    bool backwards;
    Profile profile;
    bool profile_is_stored;
    Range profile_steps, sequence_steps; // the second is empty for "the last few"
    size_t sequence_length, sequence_symbols, temporal_symbols, temporal_segments;
    double cuts[MOST_SYMBOLS + 1][MOST_SYMBOLS]; // [symbols]: between equally likely bands of the standard normal
    double thresholds[METRICS];
    bool automatic[METRICS]; // the threshold came from the reference
    size_t totals[METRICS];
    Verdict verdicts[METRICS];
    char reasons[METRICS][200]; // why there is no verdict, and the way out
} Criteria;

// `steps` are the layer's, on the inputs to be judged. `reference` may hold no inputs.
void criteria_init(Criteria *criteria, const Model *model, size_t rnn, size_t steps, const Summaries *reference,
                   const CoverageOptions *options);
// Whether a metric judges every input alike under both.
bool criteria_agree(const Criteria *a, const Criteria *b, MetricId metric);

bool criteria_all_agree(const Criteria *a, const Criteria *b);

typedef enum { BY_STEP, BY_WORD, BY_UNIT } ConditionKind;

typedef struct Metric {
    const char *name;
    ConditionKind kind;
    bool has_threshold;
    const char *measure_name, *question;
    // Writes the conditions that an input meets, and returns how many: at most criteria->totals[id].
    size_t (*met)(const Criteria *criteria, MetricId id, Summary summary, uint32_t *conditions);
    // Above zero inside the condition, and below by how far it is missed. NaN when the input cannot be judged.
    double (*margin)(const Criteria *criteria, MetricId id, Summary summary, size_t condition);
    // What is set against the threshold there; for words, the value at place `condition` of the curve. NaN likewise.
    double (*measure)(const Criteria *criteria, MetricId id, Summary summary, size_t condition);
} Metric;

extern const Metric metrics[METRICS];

// METRICS when there is none.
MetricId metric_named(const char *name);
// 0 without a verdict.
size_t conditions_met(const Criteria *criteria, MetricId id, Summary summary, uint32_t *conditions);
// "step 7", "word abbab", "unit 3, f below 0.1".
Phrase condition_name(const Criteria *criteria, MetricId id, size_t condition);
// The step at which an input's verdict on it falls.
size_t condition_step(const Criteria *criteria, MetricId id, Summary summary, size_t condition);

// A summary does not keep when a gate was at its extreme; the input's run does.
size_t saturating_step(const Run *run, size_t rnn, size_t input, Summary summary, const Criteria *criteria,
                       size_t condition);

// Steps: condition k is step metric_steps().begin + k.
Range metric_steps(const Criteria *criteria, MetricId id);
// Units: condition k is of unit k / conditions_per_unit().
size_t conditions_per_unit(const Criteria *criteria, MetricId id);
// What sets apart the k-th condition of a unit: "f < 0.1".
Phrase unit_condition_name(const Criteria *criteria, MetricId id, size_t k);
// Words: numbered with the first symbol most significant, and symbol 0 the lowest band.
size_t word_length(const Criteria *criteria, MetricId id);
size_t word_symbols(const Criteria *criteria, MetricId id);
size_t word_symbol(const Criteria *criteria, MetricId id, size_t word, size_t place);
// The normalised curve that spells an input's word, a value for each symbol. False when it spells none.
bool word_curve(const Criteria *criteria, MetricId id, Summary summary, double curve[LONGEST_WORD]);
// The steps that it is read from.
Range word_steps(const Criteria *criteria, MetricId id, Summary summary);

// One metric's count over a suite, to which inputs are added in order.
typedef struct {
    size_t total, covered, inputs;
    uint32_t *hits;    // [total]: how many inputs meet each condition
    uint32_t *first;   // [total]: the place in the suite of the first that does
    uint64_t *classes; // [total]: a bit for each class under 64 that does
    uint32_t *scratch;
} Tally;

Tally tally_new(const Criteria *criteria, MetricId id);
// Returns how many conditions are newly covered. `class` may be NOT_FOUND.
size_t tally_add(Tally *tally, const Criteria *criteria, MetricId id, Summary summary, size_t class);
// The conditions that an input meets and no other does. `own_hits` is 1 if it has been added, else 0.
size_t tally_gain(const Tally *tally, const Criteria *criteria, MetricId id, Summary summary, uint32_t own_hits);
void tally_free(Tally *tally);

// A greedy cover: indices into `inputs`, in the order chosen, that cover all that the whole does in the wanted metrics.
size_t minimal_suite(const Criteria *criteria, const bool wanted[METRICS], const Summary *inputs, size_t count,
                     size_t *chosen);
