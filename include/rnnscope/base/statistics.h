// Summaries of samples, and what chance alone would give.
#pragma once

#include <stddef.h>

double mean_of(const double *values, size_t count);
// The square of the mean's standard error.
double variance_of_mean(const double *values, size_t count);
// NaN counts as the least. NaN for no values.
double median_of(const double *values, size_t count);

// The probability of at least this many successes in so many trials.
double binomial_tail(size_t successes, size_t trials, double p);
