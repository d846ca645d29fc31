#include "rnnscope/base/statistics.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <math.h>

double mean_of(const double *values, size_t count) {
    double sum = 0;
    for (size_t k = 0; k < count; k++)
        sum += values[k];
    return sum / (double)count;
}

double variance_of_mean(const double *values, size_t count) {
    double mean = mean_of(values, count), squares = 0;
    for (size_t k = 0; k < count; k++)
        squares += pow(values[k] - mean, 2);
    return squares / ((double)count * (double)(count - 1));
}

double median_of(const double *values, size_t count) {
    size_t *order = NEW(size_t, count);
    order_descending(values, count, order);
    double median = count ? (values[order[count / 2]] + values[order[(count - 1) / 2]]) / 2 : NAN;
    free(order);
    return median;
}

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
