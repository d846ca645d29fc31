// Euclidean distances between points, which are the rows of a matrix. They are worked out on OpenBLAS in tiles of a
// fixed size, so memory does not grow with the number of pairs and no result depends on the threads.
#pragma once

#include "rnnscope/base/work.h"
#include "rnnscope/linalg/blas.h"

// One pair, term by term.
float squared_distance(const float *a, const float *b, size_t width);

// Sees the squared distances from row `row` of `from` to `count` rows of `to`, beginning with `first`. A row's calls
// come in order and on one worker; other rows are visited at the same time.
typedef void (*DistanceVisitor)(void *context, size_t row, size_t first, const float *squares, size_t count);

// Advances the caller's progress bar by one for each row of `from`. Fails if it is cancelled.
bool distances_visit(Matrix from, Matrix to, DistanceVisitor visit, void *context, Workers workers, Error *error);

typedef struct {
    size_t index;
    float square;
} Neighbour;

// [from.rows][count], nearest first and ties to the lower index, for the caller to free. With `others_only`, the two
// sets are the same and no point is its own neighbour. `to` must have that many points to offer.
Neighbour *nearest_neighbours(Matrix from, Matrix to, size_t count, bool others_only, Workers workers, Error *error);
