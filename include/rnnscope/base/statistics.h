// What chance alone would give.
#pragma once

#include <stddef.h>

// The probability of at least this many successes in so many trials.
double binomial_tail(size_t successes, size_t trials, double p);
