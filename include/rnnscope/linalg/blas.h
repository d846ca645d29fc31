// Linear algebra on OpenBLAS. It is loaded on first use, so that start-up stays fast, and it runs on the caller's
// thread. Its last bits depend on the shapes, so it stays off the forward path.
#pragma once

#include "rnnscope/base/error.h"

#include <stddef.h>

// Keeps OpenBLAS from starting threads of its own. It changes the environment, so call it before any thread starts.
void blas_prepare(void);
// Must succeed before anything below is called. Cheap after the first time, and safe on any thread.
bool blas_load(Error *error);

// Row-major, with rows `stride` apart.
typedef struct {
    float *values;
    size_t rows, columns, stride;
} Matrix;

// Zeros; the caller frees `values`.
bool matrix_allocate(Matrix *matrix, size_t rows, size_t columns, Error *error);
// The same, for sizes that are small or already checked.
Matrix matrix_zeros(size_t rows, size_t columns);
// A copy of the listed rows, in that order; the caller frees `values`.
Matrix matrix_gather(Matrix matrix, const size_t *rows, size_t count);

static inline float *matrix_row(Matrix matrix, size_t row) {
    return matrix.values + row * matrix.stride;
}
static inline Matrix matrix_rows(Matrix matrix, size_t first, size_t count) {
    return (Matrix){matrix_row(matrix, first), count, matrix.columns, matrix.stride};
}
static inline Matrix matrix_columns(Matrix matrix, size_t first, size_t count) {
    return (Matrix){matrix.values + first, matrix.rows, count, matrix.stride};
}

// sum += a·bᵀ
void blas_add_a_bt(Matrix sum, Matrix a, Matrix b);
// sum += aᵀ·b
void blas_add_at_b(Matrix sum, Matrix a, Matrix b);
// sum += scale·x
void blas_add(float *sum, float scale, const float *x, size_t count);
// x·y, added up in double precision.
double blas_dot(const float *x, const float *y, size_t count);

// The rest works in double precision, on the lower triangle of a row-major [size][size] matrix.

// sum += rowsᵀ·rows, where `rows` is [count][size].
void blas_add_squares(double *sum, size_t size, const double *rows, size_t count);
// Replaces a symmetric matrix by L, where it was L·Lᵀ. False unless it is positive definite.
bool blas_cholesky(double *matrix, size_t size);
// Replaces each row x of `rows`, [count][size], by L⁻¹·x.
void blas_solve(const double *factor, size_t size, double *rows, size_t count);
// The `count` largest eigenvalues of a symmetric matrix, ascending, and `vectors`, [count][size]. Spoils the matrix.
bool blas_eigen(double *matrix, size_t size, size_t count, double *values, double *vectors);
