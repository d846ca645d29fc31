#include "rnnscope/base/statistics.h"

#include <math.h>

double binomial_tail(size_t successes, size_t trials, double p) {
    if (!successes || p <= 0 || p >= 1)
        return !successes || (p >= 1 && successes <= trials);
    // In logarithms, from no success up, since the first terms can underflow.
    double term = (double)trials * log1p(-p), sum = 0;
    for (size_t k = 1; k <= trials; k++) {
        term += log((double)(trials - k + 1) / (double)k * p / (1 - p));
        sum += k >= successes ? exp(term) : 0;
    }
    return fmin(sum, 1);
}
