#include "methods/coverage/kinds.h"

#define STEPS steps_met, step_margin, step_measure
#define WORDS words_met, word_margin, word_measure
#define UNITS units_met, unit_margin, unit_measure

const Metric metrics[METRICS] = {
    [METRIC_CELL] = {"cell", BY_STEP, true, "|Δpos| + |Δneg|", "Has h changed sharply at each step?", STEPS},
    [METRIC_GATE] = {"gate", BY_STEP, true, "mean forget gate", "Has the layer kept its memory at each step?", STEPS},
    [METRIC_SEQUENCE_POS] = {"sequence-pos", BY_WORD, false, "pos, normalised",
                             "Has the sum of positive h traced each shape?", WORDS},
    [METRIC_SEQUENCE_NEG] = {"sequence-neg", BY_WORD, false, "neg, normalised",
                             "Has the sum of negative h traced each shape?", WORDS},
    [METRIC_STEPWISE] = {"stepwise", BY_STEP, true, "scaled change", "Has the sum of h jumped far at each step?",
                         STEPS},
    [METRIC_BOUNDARY] = {"boundary", BY_STEP, true, "scaled magnitude", "Has the sum of h been extreme at each step?",
                         STEPS},
    [METRIC_TEMPORAL] = {"temporal", BY_WORD, false, "magnitude, z-scored",
                         "Has the size of h traced each overall shape?", WORDS},
    [METRIC_NEURON] = {"neuron", BY_UNIT, true, "last h", "Has each unit ended up on?", UNITS},
    [METRIC_SNAC] = {"snac", BY_UNIT, true, "last h", "Has each unit ended up strongly on?", UNITS},
    [METRIC_KMNC] = {"kmnc", BY_UNIT, false, "last h", "Has each unit ended all over its range?", UNITS},
    [METRIC_NBC] = {"nbc", BY_UNIT, true, "last h", "Has each unit ended near both its extremes?", UNITS},
    [METRIC_SATURATION] = {"saturation", BY_UNIT, true, "gate extremes", "Has each gate been both shut and wide open?",
                           saturations_met, unit_margin, unit_measure},
};

MetricId metric_named(const char *name) {
    MetricId id = 0;
    while (id < METRICS && !string_equal(metrics[id].name, name))
        id++;
    return id;
}

size_t conditions_met(const Criteria *criteria, MetricId id, Summary summary, uint32_t *conditions) {
    return criteria->verdicts[id] == VERDICT_GIVEN ? metrics[id].met(criteria, id, summary, conditions) : 0;
}

Phrase condition_name(const Criteria *criteria, MetricId id, size_t condition) {
    if (metrics[id].kind == BY_STEP)
        return phrase("step %zu", metric_steps(criteria, id).begin + condition);
    if (metrics[id].kind == BY_UNIT) {
        size_t each = conditions_per_unit(criteria, id);
        return phrase("unit %zu, %s", condition / each, unit_condition_name(criteria, id, condition % each).text);
    }
    char letters[LONGEST_WORD + 1] = {0};
    for (size_t place = 0; place < word_length(criteria, id); place++)
        letters[place] = (char)('a' + word_symbol(criteria, id, condition, place));
    return phrase("word %s", letters);
}

size_t condition_step(const Criteria *criteria, MetricId id, Summary summary, size_t condition) {
    if (metrics[id].kind == BY_STEP)
        return metric_steps(criteria, id).begin + condition;
    if (metrics[id].kind == BY_WORD)
        return word_steps(criteria, id, summary).end - 1;
    for (size_t done = criteria->steps; done-- > 0;)
        if (summary.steps[criteria->backwards ? criteria->steps - 1 - done : done].counts)
            return criteria->backwards ? criteria->steps - 1 - done : done;
    return 0;
}
