// Methods that pick inputs to stand for the pool, whatever the model makes of them: k-medoids and MMD-critic.
#include "methods/select/estimators.h"
#include "methods/select/rankers.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/linalg/distance.h"

#include "rnnscope/base/order.h"

#include <math.h>

enum { POOL_LIMIT = 20000, MOST_ROUNDS = 300 };
// A medoid gives way only to a better one by more than rounding, so that ties cannot cycle.
static const double CLEAR_GAIN = 1e-5;

typedef struct {
    double *sums;
    float gamma;
} Totals;

static void add_kernel(void *context, size_t row, size_t first, const float *squares, size_t count) {
    const Totals *totals = context;
    double sum = 0;
    for (size_t k = 0; k < count; k++)
        sum += first + k == row ? 1 : expf(-totals->gamma * squares[k]);
    totals->sums[row] += sum;
}

static void add_distance(void *context, size_t row, size_t first, const float *squares, size_t count) {
    const Totals *totals = context;
    double sum = 0;
    for (size_t k = 0; k < count; k++)
        sum += first + k == row ? 0 : sqrtf(squares[k]);
    totals->sums[row] += sum;
}

bool mmd_prototypes(Matrix points, double gamma, size_t count, size_t *chosen, double *merits, Workers workers,
                    Error *error) {
    Totals to_pool = {NEW(double, points.rows), (float)gamma};
    double *to_chosen = NEW(double, points.rows);
    bool *taken = NEW(bool, points.rows), ok = distances_visit(points, points, add_kernel, &to_pool, workers, error);
    for (size_t size = 0; ok && size < count; size++) {
        size_t best = NOT_FOUND;
        for (size_t row = 0; row < points.rows; row++) {
            if (taken[row])
                continue;
            if (size)
                to_chosen[row] += exp(-gamma * squared_distance(matrix_row(points, row),
                                                                matrix_row(points, chosen[size - 1]), points.columns));
            merits[row] = 2 * to_pool.sums[row] / (double)points.rows - (1 + 2 * to_chosen[row]) / (double)(size + 1);
            best = best == NOT_FOUND || merits[row] > merits[best] ? row : best;
        }
        taken[chosen[size] = best] = true;
        progress_advance(workers.progress, 1);
        ok = !progress_cancelled(workers.progress) || FAIL(error, "cancelled");
    }
    free(taken);
    free(to_chosen);
    free(to_pool.sums);
    return ok;
}

// Flattened inputs. The distance between two ids means nothing, so their embeddings stand in.
static bool input_points(const Pool *pool, Matrix *points, Ranking *ranking, Error *error) {
    const Model *model = engine_model(pool->engine);
    const Dataset *data = pool->data;
    if (model_vocabulary(model)) {
        strings_add(&ranking->notes, "%s compares inputs by the mean of their embeddings", ranking->ranker->name);
        return mean_inputs(model, data, points, error);
    }
    if (!matrix_allocate(points, data->count, data->steps * data->features, error))
        return false;
    for (size_t position = 0; position < data->count; position++)
        dataset_read(data, position, matrix_row(*points, position));
    return true;
}

// The chosen come first, then the rest by falling score. `details` gets each position's place.
static void order_after(const size_t *chosen, size_t count, Ranking *ranking) {
    Sampler sampler = sampler_new(ranking->count);
    ranking_sort(ranking, true);
    for (size_t k = 0; k < count; k++)
        sampler_take(&sampler, chosen[k]);
    for (size_t k = 0; k < ranking->count; k++)
        if (sampler.places[ranking->order[k]] >= sampler.size)
            sampler_take(&sampler, ranking->order[k]);
    free(ranking->order);
    ranking->order = sampler.order;
    ranking->details = sampler.places;
}

static bool rank_mmd(const Pool *pool, Ranking *ranking, Error *error) {
    Matrix points;
    size_t *chosen = NEW(size_t, pool->budget);
    progress_begin(pool->workers.progress, "picking prototypes", ranking->count + pool->budget);
    bool ok =
        input_points(pool, &points, ranking, error) &&
        mmd_prototypes(points, 1 / (double)points.columns, pool->budget, chosen, ranking->scores, pool->workers, error);
    if (ok)
        order_after(chosen, pool->budget, ranking);
    free(points.values);
    free(chosen);
    return ok;
}

static char *explain_mmd(const Pool *pool, const Ranking *ranking, size_t position) {
    size_t place = ((const size_t *)ranking->details)[position];
    if (place >= pool->budget)
        return string_format("not among the %s", counted(pool->budget, "prototype").text);
    return string_copy(place ? "a prototype: like the pool, and unlike the earlier prototypes"
                             : "the input most like the whole pool");
}

typedef struct {
    Matrix points;
    size_t count;
    size_t *medoids;
    size_t *groups; // by position: its medoid's place in `medoids`
    Workers workers;
} Medoids;

static bool start_medoids(Medoids *state, Error *error) {
    size_t rows = state->points.rows, *order = NEW(size_t, rows);
    Totals totals = {NEW(double, rows)};
    progress_begin(state->workers.progress, "finding the centre", rows);
    bool ok = distances_visit(state->points, state->points, add_distance, &totals, state->workers, error);
    for (size_t row = 0; row < rows; row++)
        totals.sums[row] = -totals.sums[row];
    order_descending(totals.sums, rows, order);
    state->medoids = order;
    free(totals.sums);
    return ok;
}

static bool assign_groups(Medoids *state, Error *error) {
    Matrix centres = matrix_gather(state->points, state->medoids, state->count);
    progress_begin(state->workers.progress, "moving the medoids", 2 * state->points.rows);
    Neighbour *near = nearest_neighbours(state->points, centres, 1, false, state->workers, error);
    bool ok = near != NULL;
    for (size_t row = 0; ok && row < state->points.rows; row++)
        state->groups[row] = near[row].index;
    for (size_t group = 0; group < state->count; group++)
        state->groups[state->medoids[group]] = group; // even where two medoids are the same point
    free(near);
    free(centres.values);
    return ok;
}

static bool move_medoid(Medoids *state, size_t group, size_t *members, bool *moved, Error *error) {
    size_t size = 0, best = 0;
    for (size_t row = 0; row < state->points.rows; row++) {
        best = row == state->medoids[group] ? size : best;
        if (state->groups[row] == group)
            members[size++] = row;
    }
    Matrix points = matrix_gather(state->points, members, size);
    Totals totals = {NEW(double, size)};
    bool ok = distances_visit(points, points, add_distance, &totals, state->workers, error);
    for (size_t k = 0; ok && k < size; k++)
        best = totals.sums[k] < totals.sums[best] * (1 - CLEAR_GAIN) ? k : best;
    *moved = *moved || members[best] != state->medoids[group];
    state->medoids[group] = members[best];
    free(totals.sums);
    free(points.values);
    return ok;
}

static bool find_medoids(Medoids *state, Error *error) {
    size_t *members = NEW(size_t, state->points.rows);
    bool ok = start_medoids(state, error) && assign_groups(state, error), moved = true;
    for (size_t round = 0; ok && moved && round < MOST_ROUNDS; round++) {
        moved = false;
        for (size_t group = 0; ok && group < state->count; group++)
            ok = move_medoid(state, group, members, &moved, error);
        ok = ok && (!moved || assign_groups(state, error));
    }
    free(members);
    return ok;
}

// A medoid scores the size of its group, and any other input its distance from its medoid.
static void order_medoids(const Medoids *state, Ranking *ranking) {
    double *sizes = NEW(double, state->count);
    size_t *chosen = NEW(size_t, state->count);
    for (size_t row = 0; row < ranking->count; row++) {
        size_t medoid = state->medoids[state->groups[row]];
        sizes[state->groups[row]]++;
        ranking->related[row] = medoid == row ? NOT_FOUND : medoid;
        ranking->scores[row] = sqrtf(
            squared_distance(matrix_row(state->points, row), matrix_row(state->points, medoid), state->points.columns));
    }
    order_descending(sizes, state->count, chosen);
    for (size_t k = 0; k < state->count; k++) {
        ranking->scores[state->medoids[k]] = sizes[k];
        chosen[k] = state->medoids[chosen[k]];
    }
    order_after(chosen, state->count, ranking);
    free(chosen);
    free(sizes);
}

static bool rank_medoids(const Pool *pool, Ranking *ranking, Error *error) {
    Medoids state = {.count = MAX(pool->budget, 1), .groups = NEW(size_t, ranking->count), .workers = pool->workers};
    bool ok = input_points(pool, &state.points, ranking, error) && find_medoids(&state, error);
    if (ok)
        order_medoids(&state, ranking);
    free(state.points.values);
    free(state.medoids);
    free(state.groups);
    return ok;
}

static char *explain_medoid(const Pool *pool, const Ranking *ranking, size_t position) {
    double score = ranking->scores[position];
    if (ranking->related[position] == NOT_FOUND)
        return string_format("the centre of a group of %s", counted((size_t)score, "input").text);
    return string_format("input %zu stands for it, %.3g away", dataset_index(pool->data, ranking->related[position]),
                         score);
}

const Ranker representative_rankers[] = {
    {"k-medoids", "the centres of as many groups as the budget", 0, POOL_LIMIT, rank_medoids, explain_medoid},
    {"mmd-critic", "prototypes that together resemble the pool", 0, POOL_LIMIT, rank_mmd, explain_mmd},
    {0},
};
