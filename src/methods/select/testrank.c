// A small TestRank (Li et al. 2021): learns from an input's probabilities, and from how its labelled neighbours fare.
#include "methods/select/estimators.h"
#include "methods/select/learner.h"
#include "methods/select/rankers.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/linalg/distance.h"

#include <math.h>
#include <string.h>

enum { NEIGHBOURS = 100, ROWS_AT_ONCE = 8192 };
// The columns of the features. The probabilities follow.
enum { ONE_HOP, TWO_HOPS, PURITY, OWN_FEATURES };

// At unit length, the nearest by distance are the nearest by cosine.
static bool directions_of(const Pool *pool, const Dataset *data, Matrix *points, Error *error) {
    if (!mean_inputs(engine_model(pool->engine), data, points, error))
        return false;
    for (size_t row = 0; row < points->rows; row++) {
        float *point = matrix_row(*points, row);
        double length = sqrt(blas_dot(point, point, points->columns));
        for (size_t k = 0; length > 0 && k < points->columns; k++)
            point[k] = (float)(point[k] / length);
    }
    return true;
}

typedef struct {
    Matrix known;
    size_t neighbours;
    float *values[2]; // by reference input: whether it is a fault, then its neighbours' mean of that
    Workers workers;
} Graph;

// `near` may hold one more than is wanted, so that `self` can be passed over.
static void average(const Graph *graph, const float *point, const Neighbour *near, size_t self, float *features) {
    double sums[2] = {0}, weights = 0;
    for (size_t taken = 0; taken < graph->neighbours; near++) {
        if (near->index == self)
            continue;
        double weight = fmax(1 + blas_dot(point, matrix_row(graph->known, near->index), graph->known.columns), 0);
        for (size_t hop = ONE_HOP; hop <= TWO_HOPS; hop++)
            sums[hop] += weight * graph->values[hop][near->index];
        weights += weight;
        taken++;
    }
    for (size_t hop = ONE_HOP; hop <= TWO_HOPS; hop++)
        features[hop] = weights > 0 ? (float)(sums[hop] / weights) : 0;
}

static bool average_all(const Graph *graph, Matrix points, Matrix features, Error *error) {
    bool is_known = points.values == graph->known.values;
    size_t listed = graph->neighbours + is_known;
    for (size_t first = 0; first < points.rows; first += ROWS_AT_ONCE) {
        Matrix part = matrix_rows(points, first, MIN(ROWS_AT_ONCE, points.rows - first));
        Neighbour *near = nearest_neighbours(part, graph->known, listed, false, graph->workers, error);
        if (!near)
            return false;
        for (size_t row = 0; row < part.rows; row++)
            average(graph, matrix_row(part, row), near + row * listed, is_known ? first + row : NOT_FOUND,
                    matrix_row(features, first + row));
        free(near);
    }
    return true;
}

// With NULL for `positions`, every input in turn.
static void add_probabilities(const ModelOutputs *model_outputs, const size_t *positions, size_t classes,
                              Matrix features) {
    for (size_t row = 0; row < features.rows; row++) {
        const float *p = model_outputs->probabilities + (positions ? positions[row] : row) * classes;
        matrix_row(features, row)[PURITY] = (float)(1 - gini_impurity(p, classes));
        memcpy(matrix_row(features, row) + OWN_FEATURES, p, classes * sizeof(float));
    }
}

static bool describe(const Pool *pool, const Examples *examples, Matrix of_pool, Matrix of_examples, Ranking *ranking,
                     Error *error) {
    size_t count = examples->faults.count;
    Graph graph = {{0}, MIN(NEIGHBOURS, count - 1), {NEW(float, count), NEW(float, count)}, pool->workers};
    Matrix points = {0}, reference = {0};
    for (size_t row = 0; row < count; row++)
        graph.values[ONE_HOP][row] = is_fault(&examples->faults, row);
    progress_begin(pool->workers.progress, "finding neighbours", 2 * count + ranking->count);
    // The second hop needs the first of the whole reference, so the reference goes through twice.
    bool ok =
        directions_of(pool, pool->reference, &reference, error) && directions_of(pool, pool->data, &points, error);
    if (ok)
        graph.known = matrix_gather(reference, examples->positions, count);
    free(reference.values);
    ok = ok && average_all(&graph, graph.known, of_examples, error);
    for (size_t row = 0; row < count; row++)
        graph.values[TWO_HOPS][row] = matrix_row(of_examples, row)[ONE_HOP];
    ok = ok && average_all(&graph, graph.known, of_examples, error) && average_all(&graph, points, of_pool, error);
    add_probabilities(&pool->model_outputs, NULL, pool->task->classes, of_pool);
    add_probabilities(&pool->reference_outputs, examples->positions, pool->task->classes, of_examples);
    float *shares = ranking->details = NEW(float, ranking->count);
    for (size_t row = 0; row < ranking->count; row++)
        shares[row] = matrix_row(of_pool, row)[ONE_HOP];
    free(points.values);
    free(graph.known.values);
    free(graph.values[ONE_HOP]);
    free(graph.values[TWO_HOPS]);
    return ok;
}

static bool rank_testrank(const Pool *pool, Ranking *ranking, Error *error) {
    return rank_learned(pool, ranking, OWN_FEATURES + pool->task->classes, SIZE_MAX, describe, error);
}

static char *explain_testrank(const Pool *pool, const Ranking *ranking, size_t position) {
    if (!ranking->details)
        return explain_unlearned(ranking, position);
    size_t said = pool->model_outputs.predicted[position];
    return string_format("%s at %.3f, and faults weigh %.0f%% among its neighbours in the reference",
                         pool->task->class_names.items[said], pool_probabilities(pool, position)[said],
                         100 * ((const float *)ranking->details)[position]);
}

const Ranker testrank_rankers[] = {
    {"testrank", "learned from its probabilities and its neighbours' faults",
     RANK_NEEDS_CLASSES | RANK_NEEDS_LABELLED_REFERENCE, 0, rank_testrank, explain_testrank},
    {0},
};
