// Distances, PCA and Cholesky factors, against values worked by hand and plain loops.
#include "rnnscope/base/random.h"
#include "rnnscope/linalg/distance.h"
#include "rnnscope/linalg/pca.h"
#include "tests/support/support.h"

#include <math.h>

static Error error;

static Matrix cloud(uint64_t seed, size_t rows, size_t columns, double centre) {
    Matrix points;
    Random random = random_stream(seed, 0);
    REQUIRE_OK(matrix_allocate(&points, rows, columns, &error), error);
    for (size_t k = 0; k < rows * columns; k++)
        points.values[k] = (float)(centre + random_normal(&random));
    return points;
}

static void store(void *context, size_t row, size_t first, const float *squares, size_t count) {
    memcpy(matrix_row(*(Matrix *)context, row) + first, squares, count * sizeof(float));
}

TEST(tiles_agree_with_a_plain_loop_at_any_thread_count_and_far_from_the_origin) {
    Matrix from = cloud(1, 513, 11, 1e4), to = cloud(2, 300, 11, 1e4);
    Matrix one = cloud(0, from.rows, to.rows, 0), three = cloud(0, from.rows, to.rows, 0);
    REQUIRE_OK(distances_visit(from, to, store, &one, (Workers){1}, &error), error);
    REQUIRE_OK(distances_visit(from, to, store, &three, (Workers){3}, &error), error);
    REQUIRE_ALL_NEAR(one.values, three.values, from.rows * to.rows, 0);
    for (size_t a = 0; a < from.rows; a++)
        for (size_t b = 0; b < to.rows; b++) {
            double want = 0;
            for (size_t k = 0; k < from.columns; k++)
                want += pow(matrix_row(from, a)[k] - matrix_row(to, b)[k], 2);
            REQUIRE_NEAR(matrix_row(one, a)[b], want, 1e-4);
            REQUIRE_NEAR(squared_distance(matrix_row(from, a), matrix_row(to, b), from.columns), want, 1e-4);
        }
    free(from.values);
    free(to.values);
    free(one.values);
    free(three.values);
}

TEST(neighbours_come_nearest_first_with_ties_to_the_lower_index) {
    Matrix points = {(float[]){0, 2, 4, 10}, 4, 1, 1};
    Neighbour *near = nearest_neighbours(points, points, 2, true, (Workers){2}, &error);
    REQUIRE_OK(near, error);
    const Neighbour want[] = {{1, 4}, {2, 16}, {0, 4}, {2, 4}, {1, 4}, {0, 16}, {2, 36}, {1, 64}};
    for (size_t k = 0; k < COUNT_OF(want); k++)
        REQUIRE(near[k].index == want[k].index && near[k].square == want[k].square);
    free(near);
    Progress progress = {.cancelled = true};
    REQUIRE(!nearest_neighbours(points, points, 1, false, (Workers){1, &progress}, &error));
}

// Two points 10 either way along (0.6, 0.8) and two points 5 either way along (0.8, −0.6), around (1, 1).
TEST(pca_finds_the_axes_of_a_cross) {
    Matrix points = {(float[]){7, 9, -5, -7, 5, -2, -3, 4}, 4, 2, 2};
    Pca pca;
    float place[3];
    REQUIRE_OK(pca_fit(&pca, points, 3, &error), error);
    REQUIRE_NEAR(pca.variances[0], 200.0 / 3, 1e-9);
    REQUIRE_NEAR(pca.variances[1], 50.0 / 3, 1e-9);
    pca_project(&pca, (float[]){11, 6}, place);
    REQUIRE_ALL_NEAR(place, ((float[]){10, 5, 0}), 3, 1e-5);
    pca_free(&pca);
    points.values[3] = NAN;
    REQUIRE(!pca_fit(&pca, points, 1, &error));
    REQUIRE_CONTAINS(error.message, "not finite");
}

TEST(cholesky_factors_and_solves) {
    double matrix[] = {4, 0, 2, 10}, rows[] = {2, 7}, singular[] = {1, 0, 2, 1};
    REQUIRE_OK(blas_load(&error), error);
    REQUIRE(blas_cholesky(matrix, 2) && matrix[0] == 2 && matrix[2] == 1 && matrix[3] == 3);
    blas_solve(matrix, 2, rows, 1);
    REQUIRE_NEAR(rows[0], 1, 1e-12);
    REQUIRE_NEAR(rows[1], 2, 1e-12);
    REQUIRE(!blas_cholesky(singular, 2));
}

RUN_TESTS(CASE(tiles_agree_with_a_plain_loop_at_any_thread_count_and_far_from_the_origin),
          CASE(neighbours_come_nearest_first_with_ties_to_the_lower_index), CASE(pca_finds_the_axes_of_a_cross),
          CASE(cholesky_factors_and_solves))
