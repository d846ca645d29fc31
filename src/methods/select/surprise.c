// Surprise adequacy (Kim et al. 2019): how unlike the reference's an input's final state is, within its predicted
// class.
#include "methods/select/rankers.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/linalg/distance.h"
#include "rnnscope/linalg/pca.h"

#include <float.h>
#include <math.h>

static const double LEAST_VARIANCE = 1e-5, RIDGE = 1e-6;

// Some inputs of a set, and a copy of their final states.
typedef struct {
    size_t *positions;
    Matrix states;
} Group;

// Regression has one class.
static size_t class_count(const Pool *pool) {
    return MAX(pool->task->classes, 1);
}

static Matrix states_of(const ModelOutputs *model_outputs) {
    return (Matrix){model_outputs->last_h, model_outputs->count, model_outputs->units, model_outputs->units};
}

// Those predicted as `class`, or as any other. A state that is not finite is in no group.
static Group group_of(const ModelOutputs *model_outputs, size_t class, bool others) {
    Matrix states = states_of(model_outputs);
    size_t *positions = NEW(size_t, model_outputs->count), count = 0;
    for (size_t position = 0; position < model_outputs->count; position++) {
        const float *state = matrix_row(states, position);
        if ((!model_outputs->predicted || model_outputs->predicted[position] == class) != others &&
            squared_distance(state, state, states.columns) == 0)
            positions[count++] = position;
    }
    return (Group){positions, matrix_gather(states, positions, count)};
}

static void group_free(Group *group) {
    free(group->positions);
    free(group->states.values);
}

typedef bool (*ClassScorer)(const Pool *pool, size_t class, const Group *inputs, const Group *known, Ranking *ranking,
                            const void *context, Error *error);

// An input with nothing to be compared with is infinitely surprising.
static bool rank_by_class(const Pool *pool, Ranking *ranking, ClassScorer score, const void *context, Error *error) {
    bool ok = true;
    for (size_t position = 0; position < ranking->count; position++)
        ranking->scores[position] = INFINITY;
    for (size_t class = 0; ok && class < class_count(pool); class ++) {
        Group inputs = group_of(&pool->model_outputs, class, false);
        Group known = group_of(&pool->reference_outputs, class, false);
        if (inputs.states.rows && known.states.rows)
            ok = score(pool, class, &inputs, &known, ranking, context, error);
        group_free(&inputs);
        group_free(&known);
    }
    size_t unseen = 0;
    for (size_t position = 0; position < ranking->count; position++)
        unseen += isinf(ranking->scores[position]) != 0;
    if (unseen)
        strings_add(&ranking->notes, "%s has nothing in the reference to compare with %s, and puts those first",
                    ranking->ranker->name, counted(unseen, "input").text);
    ranking_sort(ranking, true);
    return ok;
}

static char *explain_unseen_class(const Pool *pool, size_t position) {
    const float *state = matrix_row(states_of(&pool->model_outputs), position);
    if (!pool->model_outputs.predicted || squared_distance(state, state, pool->model_outputs.units) != 0)
        return string_copy("its final state, or every one of the reference's, is not finite");
    return string_format("no reference input is predicted as %s",
                         pool->task->class_names.items[pool->model_outputs.predicted[position]]);
}

typedef struct {
    size_t nearest;             // a position in the reference
    double gap, class_distance; // to it, and from it to another class; `class_distance` is NaN if there is no other
} Gaps;

static double exact_distance(Matrix from, size_t row, Matrix to, size_t column) {
    return sqrtf(squared_distance(matrix_row(from, row), matrix_row(to, column), from.columns));
}

// Replaces each zero of `class_distances` by that known point's distance to another class. Only the points in use are
// searched.
static bool measure_class_distances(const Pool *pool, size_t class, Matrix known, double *class_distances,
                                    Error *error) {
    size_t *used = NEW(size_t, known.rows), count = 0;
    for (size_t row = 0; row < known.rows; row++)
        if (class_distances[row] == 0)
            used[count++] = row;
    Group others = group_of(&pool->reference_outputs, class, true);
    Matrix from = matrix_gather(known, used, count);
    Neighbour *near =
        others.states.rows ? nearest_neighbours(from, others.states, 1, false, pool->workers, error) : NULL;
    bool ok = near || !others.states.rows;
    for (size_t k = 0; k < count; k++)
        class_distances[used[k]] = near ? exact_distance(from, k, others.states, near[k].index) : NAN;
    progress_advance(pool->workers.progress, known.rows - (near ? count : 0));
    free(near);
    free(from.values);
    group_free(&others);
    free(used);
    return ok;
}

static bool score_distances(const Pool *pool, size_t class, const Group *inputs, const Group *known, Ranking *ranking,
                            UNUSED const void *context, Error *error) {
    Neighbour *near = nearest_neighbours(inputs->states, known->states, 1, false, pool->workers, error);
    if (!near)
        return false;
    double *class_distances = NEW(double, known->states.rows);
    for (size_t row = 0; row < known->states.rows; row++)
        class_distances[row] = NAN;
    for (size_t k = 0; k < inputs->states.rows; k++)
        class_distances[near[k].index] = 0;
    bool ok = measure_class_distances(pool, class, known->states, class_distances, error);
    for (size_t k = 0; k < inputs->states.rows; k++) {
        size_t position = inputs->positions[k], row = near[k].index;
        Gaps gaps = {known->positions[row], exact_distance(inputs->states, k, known->states, row),
                     class_distances[row]};
        ((Gaps *)ranking->details)[position] = gaps;
        ranking->scores[position] =
            isnan(gaps.class_distance) ? gaps.gap : gaps.gap / fmax(gaps.class_distance, FLT_MIN);
    }
    free(class_distances);
    free(near);
    return ok;
}

static bool rank_dsa(const Pool *pool, Ranking *ranking, Error *error) {
    ranking->details = NEW(Gaps, ranking->count);
    progress_begin(pool->workers.progress, "measuring surprise", ranking->count + pool->reference->count);
    return rank_by_class(pool, ranking, score_distances, NULL, error);
}

static char *explain_dsa(const Pool *pool, const Ranking *ranking, size_t position) {
    if (isinf(ranking->scores[position]))
        return explain_unseen_class(pool, position);
    const Gaps *gaps = (const Gaps *)ranking->details + position;
    return string_format("%.3g from reference input %zu, %s", gaps->gap, dataset_index(pool->reference, gaps->nearest),
                         isnan(gaps->class_distance)
                             ? "and the reference has no other class"
                             : phrase("which is %.3g from another class", gaps->class_distance).text);
}

typedef struct {
    size_t *items, count;
} Units;

static void mark_still_units(Matrix states, bool *still) {
    double *mean = points_mean(states), *squares = NEW(double, states.columns);
    for (size_t row = 0; row < states.rows; row++)
        for (size_t unit = 0; unit < states.columns; unit++)
            squares[unit] += pow(matrix_row(states, row)[unit] - mean[unit], 2);
    for (size_t unit = 0; unit < states.columns; unit++)
        still[unit] = still[unit] || squares[unit] / (double)states.rows < LEAST_VARIANCE;
    free(squares);
    free(mean);
}

// Those that vary in every class. A class of one input has no say, since nothing varies there.
static Units varying_units(const Pool *pool, Ranking *ranking) {
    size_t width = pool->model_outputs.units;
    Units units = {NEW(size_t, width), 0};
    bool *still = NEW(bool, width);
    for (size_t class = 0; class < class_count(pool); class ++) {
        Group known = group_of(&pool->reference_outputs, class, false);
        if (known.states.rows > 1)
            mark_still_units(known.states, still);
        group_free(&known);
    }
    for (size_t unit = 0; unit < width; unit++)
        if (!still[unit])
            units.items[units.count++] = unit;
    if (!units.count) {
        strings_add(&ranking->notes, "no unit varies within every class of the reference, so lsa keeps them all");
        for (; units.count < width; units.count++)
            units.items[units.count] = units.count;
    }
    free(still);
    return units;
}

// Moves the listed units to the front of each row, in place.
static Matrix keep_units(Matrix states, const Units *units) {
    for (size_t row = 0; row < states.rows; row++)
        for (size_t k = 0; k < units->count; k++)
            matrix_row(states, row)[k] = matrix_row(states, row)[units->items[k]];
    return matrix_columns(states, 0, units->count);
}

// The Cholesky factor of the kernel's covariance, with Scott's bandwidth.
static double *kernel_factor(Matrix known, const double *mean, Error *error) {
    size_t width = known.columns;
    double *factor = points_covariance(known, mean, error), scale = pow((double)known.rows, -2 / ((double)width + 4));
    for (size_t k = 0; factor && k < width * width; k++)
        factor[k] = factor[k] * scale + (k % (width + 1) ? 0 : RIDGE);
    if (!factor || blas_cholesky(factor, width))
        return factor;
    free(factor);
    error_set(error, STATUS_FAILED,
              "lsa cannot invert the covariance of the reference's states; name another --method");
    return NULL;
}

// After this, the kernel is the standard normal density.
static void whiten(Matrix points, const double *mean, const double *factor) {
    enum { ROWS_AT_ONCE = 256 };
    size_t width = points.columns;
    double *rows = NEW(double, width *ROWS_AT_ONCE);
    for (size_t first = 0; first < points.rows; first += ROWS_AT_ONCE) {
        size_t count = MIN(ROWS_AT_ONCE, points.rows - first);
        for (size_t k = 0; k < count * width; k++)
            rows[k] = matrix_row(points, first + k / width)[k % width] - mean[k % width];
        blas_solve(factor, width, rows, count);
        for (size_t k = 0; k < count * width; k++)
            matrix_row(points, first + k / width)[k % width] = (float)rows[k];
    }
    free(rows);
}

// A sum of exp(−square / 2), held as sum × exp(−least / 2) so that it cannot vanish.
typedef struct {
    double least, sum;
} Density;

static void add_density(void *context, size_t row, size_t first, const float *squares, size_t count) {
    Density *density = (Density *)context + row;
    float least = first ? (float)density->least : FLT_MAX;
    for (size_t k = 0; k < count; k++)
        least = MIN(least, squares[k]);
    double sum = first ? density->sum * exp((least - density->least) / 2) : 0;
    for (size_t k = 0; k < count; k++)
        sum += expf((least - squares[k]) / 2);
    *density = (Density){least, sum};
}

static bool score_densities(const Pool *pool, UNUSED size_t class, const Group *inputs, const Group *known,
                            Ranking *ranking, const void *context, Error *error) {
    Matrix from = keep_units(inputs->states, context), to = keep_units(known->states, context);
    double *mean = points_mean(to), *factor = kernel_factor(to, mean, error), constant = log((double)to.rows);
    Density *densities = NEW(Density, from.rows);
    if (factor) {
        whiten(from, mean, factor);
        whiten(to, mean, factor);
        for (size_t k = 0; k < to.columns; k++)
            constant += log(sqrt(2 * M_PI) * factor[k * (to.columns + 1)]);
    }
    bool ok = factor && distances_visit(from, to, add_density, densities, pool->workers, error);
    for (size_t k = 0; ok && k < from.rows; k++)
        ranking->scores[inputs->positions[k]] = constant + densities[k].least / 2 - log(densities[k].sum);
    free(densities);
    free(factor);
    free(mean);
    return ok;
}

static bool rank_lsa(const Pool *pool, Ranking *ranking, Error *error) {
    Units units = varying_units(pool, ranking);
    progress_begin(pool->workers.progress, "measuring surprise", ranking->count);
    bool ok = rank_by_class(pool, ranking, score_densities, &units, error);
    free(units.items);
    return ok;
}

static char *explain_lsa(const Pool *pool, const Ranking *ranking, size_t position) {
    if (isinf(ranking->scores[position]))
        return explain_unseen_class(pool, position);
    size_t low = 0, high = ranking->count; // the first place with a lower score
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ranking->scores[ranking->order[middle]] >= ranking->scores[position])
            low = middle + 1;
        else
            high = middle;
    }
    return string_format("a rarer state than %zu%% of the pool", 100 * (ranking->count - low) / MAX(ranking->count, 1));
}

const Ranker surprise_rankers[] = {
    {"dsa", "a final state far from its class in the reference, and near another",
     RANK_NEEDS_CLASSES | RANK_NEEDS_REFERENCE | RANK_READS_LAST_H, 0, rank_dsa, explain_dsa},
    {"lsa", "a final state that is rare in the reference, within its class if any",
     RANK_NEEDS_REFERENCE | RANK_READS_LAST_H, 0, rank_lsa, explain_lsa},
    {0},
};
