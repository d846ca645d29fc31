// The functions behind the rows of the metric table, three for each kind of condition.
#pragma once

#include "rnnscope/methods/coverage.h"

size_t steps_met(const Criteria *criteria, MetricId id, Summary summary, uint32_t *conditions);
double step_margin(const Criteria *criteria, MetricId id, Summary summary, size_t condition);
double step_measure(const Criteria *criteria, MetricId id, Summary summary, size_t condition);

size_t words_met(const Criteria *criteria, MetricId id, Summary summary, uint32_t *conditions);
double word_margin(const Criteria *criteria, MetricId id, Summary summary, size_t condition);
double word_measure(const Criteria *criteria, MetricId id, Summary summary, size_t condition);

size_t units_met(const Criteria *criteria, MetricId id, Summary summary, uint32_t *conditions);
double unit_margin(const Criteria *criteria, MetricId id, Summary summary, size_t condition);
double unit_measure(const Criteria *criteria, MetricId id, Summary summary, size_t condition);
// A gate is saturated where its entry of Summary.extremes is under this.
unsigned saturated_below(const Criteria *criteria);
size_t saturations_met(const Criteria *criteria, MetricId id, Summary summary, uint32_t *conditions);

// Unscaled, and NaN at a step that does not count or is not finite.
double magnitude_at(Summary summary, size_t step);
double change_at(Summary summary, size_t step, size_t steps, bool backwards);
double cell_change_at(Summary summary, size_t step, size_t steps, bool backwards);
double gate_at(Summary summary, size_t step);
