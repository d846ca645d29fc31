#include "rnnscope/linalg/distance.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/linalg/pca.h"

#include <math.h>

enum { TILE_SIDE = 256, TILE_VALUES = 1 << 20, LANES = 8 };

float squared_distance(const float *a, const float *b, size_t width) {
    float lanes[LANES] = {0}, sum = 0;
    size_t k = 0;
    for (; k + LANES <= width; k += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += (a[k + lane] - b[k + lane]) * (a[k + lane] - b[k + lane]);
    for (; k < width; k++)
        sum += (a[k] - b[k]) * (a[k] - b[k]);
    for (size_t lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

// |a − b|² = |a|² + |b|² − 2a·b loses its digits far from the origin, so both sets are moved to the centre of `to`.
typedef struct {
    Matrix from, to; // `to` is a centred copy, times −2
    float *centre, *to_squares;
    size_t tile_rows;
    DistanceVisitor visit;
    void *context;
    Progress *progress;
} Pairing;

static void centre_rows(Matrix points, const float *centre, float scale, Matrix centred, float *squares) {
    for (size_t row = 0; row < points.rows; row++) {
        const float *point = matrix_row(points, row);
        squares[row] = squared_distance(point, centre, points.columns);
        for (size_t k = 0; k < points.columns; k++)
            matrix_row(centred, row)[k] = scale * (point[k] - centre[k]);
    }
}

static void visit_rows(void *context, size_t item, UNUSED size_t worker) {
    const Pairing *pairing = context;
    size_t top = item * pairing->tile_rows, width = pairing->from.columns;
    size_t rows = MIN(pairing->tile_rows, pairing->from.rows - top);
    Matrix centred = {NEW(float, rows *width), rows, width, width};
    Matrix tile = {NEW(float, rows *TILE_SIDE), rows, TILE_SIDE, TILE_SIDE};
    float squares[TILE_SIDE];
    centre_rows(matrix_rows(pairing->from, top, rows), pairing->centre, 1, centred, squares);
    for (size_t first = 0; first < pairing->to.rows; first += TILE_SIDE) {
        tile.columns = MIN(TILE_SIDE, pairing->to.rows - first);
        for (size_t row = 0; row < rows; row++)
            for (size_t k = 0; k < tile.columns; k++)
                matrix_row(tile, row)[k] = squares[row] + pairing->to_squares[first + k];
        blas_add_a_bt(tile, centred, matrix_rows(pairing->to, first, tile.columns));
        for (size_t row = 0; row < rows; row++) {
            float *line = matrix_row(tile, row);
            for (size_t k = 0; k < TILE_SIDE; k++)
                line[k] = line[k] < 0 ? 0 : line[k];
            pairing->visit(pairing->context, top + row, first, line, tile.columns);
        }
    }
    free(tile.values);
    free(centred.values);
    progress_advance(pairing->progress, rows);
}

bool distances_visit(Matrix from, Matrix to, DistanceVisitor visit, void *context, Workers workers, Error *error) {
    Pairing pairing = {from, .visit = visit, .context = context, .progress = workers.progress};
    if (!blas_load(error) || !matrix_allocate(&pairing.to, to.rows, to.columns, error))
        return false;
    double *mean = points_mean(to);
    pairing.centre = NEW(float, to.columns);
    pairing.to_squares = NEW(float, to.rows);
    for (size_t k = 0; k < to.columns; k++)
        pairing.centre[k] = isfinite(mean[k]) ? (float)mean[k] : 0;
    centre_rows(to, pairing.centre, -2, pairing.to, pairing.to_squares);
    pairing.tile_rows = CLAMP(TILE_VALUES / MAX(from.columns, 1), 1, TILE_SIDE);
    size_t items = divide_up(from.rows, pairing.tile_rows);
    bool ok = parallel_for(workers, items, visit_rows, &pairing) == items || FAIL(error, "cancelled");
    free(pairing.to_squares);
    free(pairing.centre);
    free(pairing.to.values);
    free(mean);
    return ok;
}

typedef struct {
    Neighbour *lists;
    size_t count;
    bool others_only;
} Search;

static void keep_nearest(void *context, size_t row, size_t first, const float *squares, size_t count) {
    const Search *search = context;
    Neighbour *list = search->lists + row * search->count, *last = list + search->count - 1;
    for (size_t k = 0; k < count; k++) {
        if (!(squares[k] < last->square) || (search->others_only && first + k == row))
            continue;
        Neighbour *place = last;
        for (; place > list && place[-1].square > squares[k]; place--)
            *place = place[-1];
        *place = (Neighbour){first + k, squares[k]};
    }
}

Neighbour *nearest_neighbours(Matrix from, Matrix to, size_t count, bool others_only, Workers workers, Error *error) {
    Search search = {allocate_checked(size_product(from.rows, count), sizeof(Neighbour), error), count, others_only};
    for (size_t k = 0; search.lists && k < from.rows * count; k++)
        search.lists[k].square = INFINITY;
    if (search.lists && distances_visit(from, to, keep_nearest, &search, workers, error))
        return search.lists;
    free(search.lists);
    return NULL;
}
