// Clusters by density, for PACE.
#include "methods/select/estimators.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/linalg/distance.h"

enum { NEIGHBOURS = 4 };
static const double CORE_SHARE = 0.8;

// A forest over the core points, in which each tree's root is its lowest point.
typedef struct {
    size_t *parents;
    const size_t *cores;
    float radius; // squared
} Forest;

static size_t root_of(size_t *parents, size_t point) {
    while (parents[point] != point)
        point = parents[point] = parents[parents[point]];
    return point;
}

static void join(size_t *parents, size_t a, size_t b) {
    size_t first = root_of(parents, a), second = root_of(parents, b);
    parents[MAX(first, second)] = MIN(first, second);
}

static void join_near(void *context, size_t row, size_t first, const float *squares, size_t count) {
    const Forest *forest = context;
    for (size_t k = 0; k < count && first + k < row; k++)
        if (squares[k] <= forest->radius)
            join(forest->parents, forest->cores[row], forest->cores[first + k]);
}

static float core_radius(const double *reach, size_t count) {
    size_t *order = NEW(size_t, count);
    order_descending(reach, count, order);
    float radius = (float)reach[order[count - 1 - (size_t)(CORE_SHARE * (double)(count - 1))]];
    free(order);
    return radius;
}

// A point that is not a core has fewer than four others within the radius, so its list holds them all.
static size_t cluster_of(const Forest *forest, const double *reach, size_t point, const Neighbour *near, size_t count) {
    if (reach[point] <= forest->radius)
        return root_of(forest->parents, point);
    for (size_t k = 0; k < count && near[k].square <= forest->radius; k++)
        if (reach[near[k].index] <= forest->radius)
            return root_of(forest->parents, near[k].index);
    return NOT_FOUND;
}

bool density_clusters(Matrix points, size_t *clusters, double *reach, Workers workers, Error *error) {
    size_t count = points.rows, listed = MIN(NEIGHBOURS, count - 1), core_count = 0;
    Neighbour *near = nearest_neighbours(points, points, listed, true, workers, error);
    if (!near)
        return false;
    for (size_t point = 0; point < count; point++)
        reach[point] = near[(point + 1) * listed - 1].square;
    size_t *cores = NEW(size_t, count);
    Forest forest = {NEW(size_t, count), cores, core_radius(reach, count)};
    for (size_t point = 0; point < count; point++) {
        forest.parents[point] = point;
        if (reach[point] <= forest.radius)
            cores[core_count++] = point;
    }
    progress_advance(workers.progress, count - core_count);
    Matrix dense = matrix_gather(points, cores, core_count);
    workers.threads = 1; // every row writes to the one forest
    bool ok = distances_visit(dense, dense, join_near, &forest, workers, error);
    for (size_t point = 0; point < count; point++)
        clusters[point] = cluster_of(&forest, reach, point, near + point * listed, listed);
    free(dense.values);
    free(forest.parents);
    free(cores);
    free(near);
    return ok;
}
