// PACE (Chen et al. 2020): prototypes of each cluster in proportion to its size, and a spread of the outliers.
#include "methods/select/estimators.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/linalg/distance.h"
#include "rnnscope/linalg/pca.h"

#include <math.h>
#include <string.h>

enum { AXES = 8, SMALL_CLUSTER = 80, SMALL_CLUSTER_PARTS = 20 };
static const double CLUSTER_SHARE = 0.8, GAMMA = 0.026;

typedef struct {
    const Sampling *sampling;
    Matrix places;    // [inputs][AXES]
    size_t *clusters; // by position: the cluster's lowest core point, or NOT_FOUND for noise
    size_t *sizes;    // by that point
    double *reach;
    Sampler picks;
} Pace;

static bool project(Matrix features, Matrix *places, Error *error) {
    Matrix scaled;
    if (!matrix_allocate(&scaled, features.rows, features.columns, error))
        return false;
    ValueRange range = column_range(features);
    for (size_t row = 0; row < features.rows; row++)
        for (size_t k = 0; k < features.columns; k++) {
            double low = range.low[k], span = range.high[k] - low;
            matrix_row(scaled, row)[k] = span > 0 ? (float)((matrix_row(features, row)[k] - low) / span) : 0;
        }
    Pca pca;
    bool ok = pca_fit(&pca, scaled, AXES, error) && matrix_allocate(places, features.rows, AXES, error);
    for (size_t row = 0; ok && row < features.rows; row++)
        pca_project(&pca, matrix_row(scaled, row), matrix_row(*places, row));
    pca_free(&pca);
    value_range_free(&range);
    free(scaled.values);
    return ok;
}

// Returns how many inputs are left in clusters.
static size_t dissolve_small_clusters(Pace *pace) {
    size_t count = pace->places.rows, least = MIN(SMALL_CLUSTER, count / SMALL_CLUSTER_PARTS), clustered = 0;
    for (size_t position = 0; position < count; position++)
        if (pace->clusters[position] != NOT_FOUND)
            pace->sizes[pace->clusters[position]]++;
    for (size_t position = 0; position < count; position++) {
        size_t *cluster = &pace->clusters[position];
        if (*cluster != NOT_FOUND && pace->sizes[*cluster] < least)
            *cluster = NOT_FOUND;
        clustered += *cluster != NOT_FOUND;
    }
    return clustered;
}

static bool pick_prototypes(Pace *pace, size_t cluster, double per_input, Error *error) {
    size_t size = pace->sizes[cluster], quota = CLAMP((size_t)lround(per_input * (double)size), 1, size);
    size_t *members = NEW(size_t, size), *chosen = NEW(size_t, quota), found = 0;
    double *merits = NEW(double, size);
    for (size_t position = 0; position < pace->places.rows; position++)
        if (pace->clusters[position] == cluster)
            members[found++] = position;
    Matrix points = matrix_gather(pace->places, members, size);
    progress_begin(pace->sampling->workers.progress, "picking prototypes", size + quota);
    bool ok = mmd_prototypes(points, GAMMA, quota, chosen, merits, pace->sampling->workers, error);
    for (size_t k = 0; ok && k < quota; k++)
        sampler_take(&pace->picks, members[chosen[k]]);
    free(points.values);
    free(merits);
    free(chosen);
    free(members);
    return ok;
}

// The strongest outlier, then each time the one farthest from those taken. `reach` becomes that distance.
static void pick_outliers(Pace *pace, size_t quota) {
    size_t *noise = NEW(size_t, pace->places.rows), left = 0;
    for (size_t position = 0; position < pace->places.rows; position++)
        if (pace->clusters[position] == NOT_FOUND)
            noise[left++] = position;
    for (size_t taken = 0; taken < quota && left; taken++) {
        size_t best = 0;
        for (size_t k = 1; k < left; k++)
            best = pace->reach[noise[k]] > pace->reach[noise[best]] ? k : best;
        const float *pick = matrix_row(pace->places, noise[best]);
        sampler_take(&pace->picks, noise[best]);
        memmove(noise + best, noise + best + 1, (--left - best) * sizeof(size_t));
        for (size_t k = 0; k < left; k++) {
            double square = squared_distance(pick, matrix_row(pace->places, noise[k]), AXES);
            pace->reach[noise[k]] = taken ? fmin(pace->reach[noise[k]], square) : square;
        }
    }
    free(noise);
}

static bool pick(Pace *pace, Error *error) {
    const Sampling *sampling = pace->sampling;
    size_t count = sampling->features.rows, from_clusters = (size_t)lround(CLUSTER_SHARE * (double)sampling->budget);
    progress_begin(sampling->workers.progress, "clustering", 2 * count);
    if (!project(sampling->features, &pace->places, error) ||
        !density_clusters(pace->places, pace->clusters, pace->reach, sampling->workers, error))
        return false;
    size_t clustered = dissolve_small_clusters(pace);
    for (size_t position = 0; position < count; position++)
        if (pace->clusters[position] == position &&
            !pick_prototypes(pace, position, (double)from_clusters / (double)clustered, error))
            return false;
    pick_outliers(pace, sampling->budget - from_clusters);
    return true;
}

// Rounding, and too few outliers, leave the picks a little off the budget. Only this step is random.
static void fit_to_budget(const Sampler *picks, size_t budget, Random random, size_t *chosen) {
    Sampler sample = sampler_new(picks->count), kept = sampler_new(picks->size);
    sampler_draw(&kept, &random, MIN(budget, picks->size));
    for (size_t k = 0; k < picks->size; k++)
        if (kept.places[k] < kept.size)
            sampler_take(&sample, picks->order[k]);
    sampler_draw(&sample, &random, budget - sample.size);
    memcpy(chosen, sample.order, budget * sizeof(size_t));
    sampler_free(&kept);
    sampler_free(&sample);
}

bool choose_pace(const Sampling *sampling, size_t *chosen, Error *error) {
    size_t count = sampling->features.rows;
    Pace pace = {sampling, {0}, NEW(size_t, count), NEW(size_t, count), NEW(double, count), sampler_new(count)};
    bool ok = sampling->budget == count || pick(&pace, error);
    for (size_t run = 0; ok && run < sampling->runs; run++)
        fit_to_budget(&pace.picks, sampling->budget, random_stream(sampling->seed, run),
                      chosen + run * sampling->budget);
    sampler_free(&pace.picks);
    free(pace.places.values);
    free(pace.clusters);
    free(pace.sizes);
    free(pace.reach);
    return ok;
}
