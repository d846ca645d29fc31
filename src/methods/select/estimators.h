// What the estimators and the methods that pick representatives share.
#pragma once

#include "rnnscope/base/random.h"
#include "rnnscope/engine/sample.h"
#include "rnnscope/methods/estimate.h"

bool choose_ces(const Sampling *sampling, size_t *chosen, Error *error);
bool choose_pace(const Sampling *sampling, size_t *chosen, Error *error);

// A sample drawn without replacement: the first `size` of `order`.
typedef struct {
    size_t count, size;
    size_t *order, *places; // each is the other's inverse
} Sampler;

Sampler sampler_new(size_t count);
void sampler_free(Sampler *sampler);
// `position` must not be in the sample yet. Lowering `size` puts the latest back.
void sampler_take(Sampler *sampler, size_t position);
void sampler_draw(Sampler *sampler, Random *random, size_t more);

// MMD-critic's greedy prototypes under the kernel exp(−gamma·distance²). Fills `chosen`, [count], and `merits`, [rows]:
// each point's objective when it was picked, or at the last pick. Advances the progress bar by rows + count.
bool mmd_prototypes(Matrix points, double gamma, size_t count, size_t *chosen, double *merits, Workers workers,
                    Error *error);

// DBSCAN with 4 neighbours, whose radius is the 80th percentile of the distance to the fourth. Fills `clusters`,
// [rows], with each cluster's lowest core point or NOT_FOUND for noise, and `reach` with that distance, squared. There
// are at least two points. Advances the progress bar by twice the rows.
bool density_clusters(Matrix points, size_t *clusters, double *reach, Workers workers, Error *error);

// The least and the most of each column.
ValueRange column_range(Matrix points);
// A row an input: the mean over its real steps of its features, or of the embeddings of its ids.
bool mean_inputs(const Model *model, const Dataset *data, Matrix *means, Error *error);
