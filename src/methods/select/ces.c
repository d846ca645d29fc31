// CES (Li et al. 2019): grows a sample whose histogram, unit by unit, stays close to the pool's.
#include "methods/select/estimators.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

enum { CES_START = 30, BINS = 4, GROUPS = 30, GROUP_SIZE = 5 };
static const double LEAST_SHARE = 1e-10;

typedef struct {
    const Sampling *sampling;
    size_t units;
    uint8_t *bins;  // [inputs][units]
    double *shares; // [units][BINS], of the pool
    double *logs;   // of 1 to the budget
    size_t *chosen;
} Histograms;

static void cut_into_bins(Histograms *pool) {
    Matrix features = pool->sampling->features;
    ValueRange range = column_range(features);
    for (size_t row = 0; row < features.rows; row++)
        for (size_t unit = 0; unit < pool->units; unit++) {
            double low = range.low[unit], span = range.high[unit] - low;
            size_t bin = span > 0 ? (size_t)fmin((matrix_row(features, row)[unit] - low) / span * BINS, BINS - 1) : 0;
            pool->bins[row * pool->units + unit] = (uint8_t)bin;
            pool->shares[unit * BINS + bin] += 1 / (double)features.rows;
        }
    value_range_free(&range);
}

// Counts the sample's inputs from `first` on, with 1, or takes them out again, with −1.
static void tally(const Histograms *pool, const Sampler *sampler, size_t first, int change, int *counts) {
    for (size_t place = first; place < sampler->size; place++) {
        const uint8_t *bins = pool->bins + sampler->order[place] * pool->units;
        for (size_t unit = 0; unit < pool->units; unit++)
            counts[unit * BINS + bins[unit]] += change;
    }
}

// Bins so rare that the sample should expect less than half an input there are left out.
static double cross_entropy(const Histograms *pool, const int *counts, size_t size) {
    double sum = 0, rare = 0.5 / (double)size, empty = log(LEAST_SHARE);
    for (size_t k = 0; k < pool->units * BINS; k++)
        if (pool->shares[k] >= rare)
            sum -= pool->shares[k] * (counts[k] ? pool->logs[counts[k]] - pool->logs[size] : empty);
    return sum / (double)pool->units;
}

static void add_best_group(const Histograms *pool, Sampler *sampler, Random *random, int *counts) {
    size_t first = sampler->size, more = MIN(GROUP_SIZE, pool->sampling->budget - first), best[GROUP_SIZE] = {0};
    double least = cross_entropy(pool, counts, first);
    bool improved = false;
    for (size_t group = 0; group < GROUPS; group++) {
        sampler_draw(sampler, random, more);
        tally(pool, sampler, first, 1, counts);
        double entropy = cross_entropy(pool, counts, sampler->size);
        if (entropy < least) {
            least = entropy;
            improved = true;
            memcpy(best, sampler->order + first, more * sizeof(size_t));
        }
        tally(pool, sampler, first, -1, counts);
        sampler->size = first;
    }
    for (size_t k = 0; improved && k < more; k++)
        sampler_take(sampler, best[k]);
    sampler_draw(sampler, random, first + more - sampler->size);
    tally(pool, sampler, first, 1, counts);
}

static void choose_once(void *context, size_t run, UNUSED size_t worker) {
    const Histograms *pool = context;
    const Sampling *sampling = pool->sampling;
    Random random = random_stream(sampling->seed, run);
    Sampler sampler = sampler_new(sampling->features.rows);
    int *counts = NEW(int, pool->units *BINS);
    sampler_draw(&sampler, &random, MIN(CES_START, sampling->budget));
    tally(pool, &sampler, 0, 1, counts);
    while (sampler.size < sampling->budget && !progress_cancelled(sampling->workers.progress))
        add_best_group(pool, &sampler, &random, counts);
    memcpy(pool->chosen + run * sampling->budget, sampler.order, sampling->budget * sizeof(size_t));
    free(counts);
    sampler_free(&sampler);
    progress_advance(sampling->workers.progress, 1);
}

bool choose_ces(const Sampling *sampling, size_t *chosen, Error *error) {
    size_t units = sampling->features.columns;
    Histograms pool = {sampling, units, allocate_checked(sampling->features.rows, units, error)};
    if (!pool.bins)
        return false;
    pool.chosen = chosen;
    pool.shares = NEW(double, units *BINS);
    pool.logs = NEW(double, sampling->budget + 1);
    for (size_t k = 1; k <= sampling->budget; k++)
        pool.logs[k] = log((double)k);
    cut_into_bins(&pool);
    progress_begin(sampling->workers.progress, "choosing", sampling->runs);
    parallel_for(sampling->workers, sampling->runs, choose_once, &pool);
    free(pool.bins);
    free(pool.shares);
    free(pool.logs);
    return !progress_cancelled(sampling->workers.progress) || FAIL(error, "cancelled during ces");
}
