// DeepStellar's coverage: the reference's states are projected on three axes and cut into a grid of regions. An input
// scores the regions, or the moves between them, that it shares with the reference.
#include "methods/select/greedy.h"
#include "methods/select/rankers.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/linalg/pca.h"

#include <math.h>
#include <string.h>

enum { AXES = 3, BINS = 10, REGIONS = BINS * BINS * BINS, STATES_FOR_AXES = 100000, VALUES_FOR_AXES = 1 << 24 };

// The states of every `stride`-th input, [count][steps][width], in the order read. Each input's real steps come first,
// and NaN fills the rest.
typedef struct {
    const Pool *pool;
    const Dataset *data;
    size_t stride;
    const Pca *pca; // NULL for the states as they are
    size_t count, steps, width;
    float *values;
} Paths;

static float *path_point(const Paths *paths, size_t index, size_t step) {
    return paths->values + (index * paths->steps + step) * paths->width;
}

static void follow_block(void *context, Run *run, size_t first, UNUSED size_t worker) {
    const Paths *paths = context;
    size_t rnn = paths->pool->rnn;
    bool backwards = rnn_direction(run->model, rnn)->reads_backwards;
    for (size_t input = 0; input < run->count; input++) {
        Range real = real_rnn_steps(run, rnn, input, paths->data, (first + input) * paths->stride);
        size_t kept = 0;
        for (size_t k = 0; real.begin + k < real.end; k++) {
            size_t step = backwards ? real.end - 1 - k : real.begin + k;
            if (activations_masked(run_rnn_input(run, rnn), step, input))
                continue;
            const float *h = run_signal(run, rnn, SIGNAL_H, step, input);
            float *point = path_point(paths, first + input, kept++);
            if (paths->pca)
                pca_project(paths->pca, h, point);
            else
                memcpy(point, h, paths->width * sizeof(float));
        }
        for (; kept < paths->steps; kept++)
            *path_point(paths, first + input, kept) = NAN;
    }
}

// Without a PCA, takes a spread of the inputs that is enough to fit one. Free the values even after a failure.
static bool paths_follow(Paths *paths, const Pool *pool, const Dataset *data, const Pca *pca, Error *error) {
    const Model *model = engine_model(pool->engine);
    Shape shapes[MAX_LAYERS + 1];
    *paths = (Paths){pool, data, 1, pca, .width = pca ? AXES : rnn_layer(model, pool->rnn)->units};
    if (!model_shapes(model, data->steps, shapes, error))
        return false;
    paths->steps = shapes[rnn_source(model, pool->rnn)].steps;
    if (!pca)
        paths->stride = divide_up(data->count * paths->steps, MIN(STATES_FOR_AXES, VALUES_FOR_AXES / paths->width));
    BatchPass pass = {pool->engine,      inputs_spread(data, paths->stride), KEEP_RNN(pool->rnn), follow_block, paths,
                      "following states"};
    paths->count = pass.inputs.count;
    paths->values = allocate_checked(paths->count, paths->steps * paths->width * sizeof(float), error);
    return paths->values && batch_pass_complete(&pass, pool->workers, error);
}

static bool fit_axes(Pca *pca, const Pool *pool, Error *error) {
    Paths sample;
    bool ok = paths_follow(&sample, pool, pool->reference, NULL, error);
    Matrix points = {sample.values, 0, sample.width, sample.width};
    for (size_t row = 0; ok && row < sample.count * sample.steps; row++)
        if (all_finite(matrix_row(points, row), sample.width))
            memmove(matrix_row(points, points.rows++), matrix_row(points, row), sample.width * sizeof(float));
    ok = ok &&
         (points.rows || FAIL(error, "%s: no step gives a finite state; predict says where", pool->reference->path)) &&
         pca_fit(pca, points, AXES, error);
    free(sample.values);
    return ok;
}

typedef struct {
    float low[AXES], high[AXES];
    bool counts_moves;
} StateGrid;

static StateGrid grid_around(const Paths *paths, bool counts_moves) {
    StateGrid grid = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}, counts_moves};
    for (size_t row = 0; row < paths->count * paths->steps; row++) {
        const float *point = paths->values + row * AXES;
        for (size_t axis = 0; axis < AXES && all_finite(point, AXES); axis++) {
            grid.low[axis] = fminf(grid.low[axis], point[axis]);
            grid.high[axis] = fmaxf(grid.high[axis], point[axis]);
        }
    }
    return grid;
}

static size_t region_of(const StateGrid *grid, const float *point) {
    size_t region = 0;
    for (size_t axis = 0; axis < AXES; axis++) {
        double offset = (double)point[axis] - grid->low[axis], span = (double)grid->high[axis] - grid->low[axis];
        if (!(offset >= 0 && offset <= span))
            return NOT_FOUND;
        region = region * BINS + (offset < span ? (size_t)(offset / span * BINS) : BINS - 1);
    }
    return region;
}

// One input's distinct items. `items` has room for one a step.
static size_t items_of(const StateGrid *grid, const Paths *paths, size_t index, uint64_t *items) {
    size_t count = 0, before = region_of(grid, path_point(paths, index, 0));
    for (size_t step = 1; step < paths->steps; step++) {
        size_t region = region_of(grid, path_point(paths, index, step));
        if (region != NOT_FOUND && !(grid->counts_moves && before == NOT_FOUND))
            items[count++] = grid->counts_moves ? before * REGIONS + region : region;
        before = region;
    }
    return sort_distinct(items, count);
}

static void score_shared(const Paths *known, const Paths *paths, bool counts_moves, double *scores) {
    StateGrid grid = grid_around(known, counts_moves);
    bool *reached = NEW(bool, (size_t)REGIONS *REGIONS);
    uint64_t *items = NEW(uint64_t, MAX(known->steps, paths->steps));
    for (size_t index = 0; index < known->count; index++)
        for (size_t k = items_of(&grid, known, index, items); k-- > 0;)
            reached[items[k]] = true;
    for (size_t index = 0; index < paths->count; index++)
        for (size_t k = items_of(&grid, paths, index, items); k-- > 0;)
            scores[index] += reached[items[k]];
    free(reached);
    free(items);
}

static bool rank_shared(const Pool *pool, Ranking *ranking, bool counts_moves, Error *error) {
    Pca pca = {0};
    Paths known = {0}, paths = {0};
    bool ok = fit_axes(&pca, pool, error) && paths_follow(&known, pool, pool->reference, &pca, error) &&
              paths_follow(&paths, pool, pool->data, &pca, error);
    if (ok) {
        score_shared(&known, &paths, counts_moves, ranking->scores);
        ranking_sort(ranking, true);
    }
    free(known.values);
    free(paths.values);
    pca_free(&pca);
    return ok;
}

static bool rank_regions(const Pool *pool, Ranking *ranking, Error *error) {
    return rank_shared(pool, ranking, false, error);
}

static bool rank_moves(const Pool *pool, Ranking *ranking, Error *error) {
    return rank_shared(pool, ranking, true, error);
}

static char *explain_regions(UNUSED const Pool *pool, const Ranking *ranking, size_t position) {
    return string_format("visits %s of the reference", counted((size_t)ranking->scores[position], "region").text);
}

static char *explain_moves(UNUSED const Pool *pool, const Ranking *ranking, size_t position) {
    return string_format("makes %s of the reference", counted((size_t)ranking->scores[position], "move").text);
}

const Ranker region_rankers[] = {
    {"bscov", "the most regions of state that the reference visits", RANK_NEEDS_REFERENCE, 0, rank_regions,
     explain_regions},
    {"btcov", "the most moves between regions that the reference makes", RANK_NEEDS_REFERENCE, 0, rank_moves,
     explain_moves},
    {0},
};
