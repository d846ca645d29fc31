#include "rnnscope/linalg/ridge.h"

#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

enum { BLOCK_ROWS = 256 };
static const double LEAST_DEVIATION = 0.001; // keeps a constant column finite

static float *column_means(Matrix matrix) {
    double *sums = NEW(double, matrix.columns);
    for (size_t row = 0; row < matrix.rows; row++)
        for (size_t i = 0; i < matrix.columns; i++)
            sums[i] += matrix_row(matrix, row)[i];
    float *means = NEW(float, matrix.columns);
    for (size_t i = 0; i < matrix.columns; i++)
        means[i] = (float)(sums[i] / (double)matrix.rows);
    free(sums);
    return means;
}

static Matrix centre(Matrix matrix, const float *means) {
    Matrix centred = {NEW(float, matrix.rows *matrix.columns), matrix.rows, matrix.columns, matrix.columns};
    for (size_t row = 0; row < matrix.rows; row++)
        for (size_t i = 0; i < matrix.columns; i++)
            matrix_row(centred, row)[i] = matrix_row(matrix, row)[i] - means[i];
    return centred;
}

static Matrix block_at(Matrix matrix, size_t first) {
    return matrix_rows(matrix, first, MIN((size_t)BLOCK_ROWS, matrix.rows - first));
}

// Adds xᵀ·x to `squares` and yᵀ·x to the weights, both centred.
static void add_products(Ridge *ridge, Matrix x, Matrix y, double *squares) {
    double *wide = NEW(double, BLOCK_ROWS *x.columns);
    for (size_t first = 0; first < x.rows; first += BLOCK_ROWS) {
        Matrix xs = centre(block_at(x, first), ridge->means), ys = centre(block_at(y, first), ridge->intercept);
        for (size_t i = 0; i < xs.rows * xs.columns; i++)
            wide[i] = xs.values[i];
        blas_add_squares(squares, xs.columns, wide, xs.rows);
        blas_add_at_b(ridge->weights, ys, xs);
        free(xs.values);
        free(ys.values);
    }
    free(wide);
}

// Replaces each row w by (L·Lᵀ)⁻¹·w. False if one is not finite.
static bool solve_rows(const double *factor, Matrix weights) {
    size_t size = weights.columns;
    double *w = NEW(double, size);
    bool finite = true;
    for (size_t target = 0; target < weights.rows; target++) {
        float *row = matrix_row(weights, target);
        for (size_t i = 0; i < size; i++)
            w[i] = row[i];
        blas_solve(factor, size, w, 1);
        for (size_t i = size; i-- > 0;) {
            w[i] /= factor[i * size + i];
            for (size_t j = 0; j < i; j++)
                w[j] -= factor[i * size + j] * w[i];
            row[i] = (float)w[i];
            finite = finite && isfinite(row[i]);
        }
    }
    free(w);
    return finite;
}

bool ridge_fit(Ridge *ridge, Matrix x, Matrix y, double penalty, Error *error) {
    *ridge = (Ridge){0};
    if (x.rows == 0)
        return FAIL(error, "there is nothing to fit a regression to");
    if (!blas_load(error))
        return false;
    size_t size = x.columns;
    double *squares = allocate_checked(size_product(size, size), sizeof(double), error);
    bool ok = squares && matrix_allocate(&ridge->weights, y.columns, size, error);
    if (ok) {
        ridge->means = column_means(x);
        ridge->intercept = column_means(y);
        add_products(ridge, x, y, squares);
        // To divide a column by s is to multiply its penalty by s².
        for (size_t i = 0; i < size; i++) {
            double scale = sqrt(squares[i * size + i] / (double)x.rows) + LEAST_DEVIATION;
            squares[i * size + i] += penalty * (double)x.rows * scale * scale;
        }
        ok = (blas_cholesky(squares, size) && solve_rows(squares, ridge->weights)) ||
             FAIL(error, "a regression cannot be fitted to values that are not finite");
    }
    free(squares);
    if (!ok)
        ridge_free(ridge);
    return ok;
}

void ridge_predict(const Ridge *ridge, Matrix x, Matrix y) {
    for (size_t row = 0; row < x.rows; row++)
        memcpy(matrix_row(y, row), ridge->intercept, y.columns * sizeof(float));
    for (size_t first = 0; first < x.rows; first += BLOCK_ROWS) {
        Matrix xs = centre(block_at(x, first), ridge->means);
        blas_add_a_bt(block_at(y, first), xs, ridge->weights);
        free(xs.values);
    }
}

void ridge_free(Ridge *ridge) {
    free(ridge->weights.values);
    free(ridge->means);
    free(ridge->intercept);
    *ridge = (Ridge){0};
}
