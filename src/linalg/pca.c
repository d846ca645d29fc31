#include "rnnscope/linalg/pca.h"

#include "rnnscope/base/memory.h"

#include <math.h>

enum { ROWS_AT_ONCE = 256 };

double *points_mean(Matrix points) {
    double *mean = NEW(double, points.columns);
    for (size_t row = 0; row < points.rows; row++)
        for (size_t column = 0; column < points.columns; column++)
            mean[column] += matrix_row(points, row)[column];
    for (size_t column = 0; column < points.columns; column++)
        mean[column] /= (double)MAX(points.rows, 1);
    return mean;
}

double *points_covariance(Matrix points, const double *mean, Error *error) {
    size_t width = points.columns;
    double *sum = blas_load(error) ? allocate_checked(size_product(width, width), sizeof(double), error) : NULL;
    if (!sum || points.rows < 2)
        return sum;
    double *centred = NEW(double, width *ROWS_AT_ONCE);
    for (size_t first = 0; first < points.rows; first += ROWS_AT_ONCE) {
        size_t count = MIN(ROWS_AT_ONCE, points.rows - first);
        for (size_t row = 0; row < count; row++)
            for (size_t column = 0; column < width; column++)
                centred[row * width + column] = matrix_row(points, first + row)[column] - mean[column];
        blas_add_squares(sum, width, centred, count);
    }
    for (size_t k = 0; k < width * width; k++)
        sum[k] /= (double)(points.rows - 1);
    free(centred);
    return sum;
}

// An eigenvector's sign is arbitrary, so fix it.
static void set_direction(double *direction, const double *vector, size_t width) {
    size_t largest = 0;
    for (size_t k = 0; k < width; k++)
        largest = fabs(vector[k]) > fabs(vector[largest]) ? k : largest;
    for (size_t k = 0; k < width; k++)
        direction[k] = vector[largest] < 0 ? -vector[k] : vector[k];
}

static bool find_axes(Pca *pca, double *covariance, Error *error) {
    size_t width = pca->width, count = MIN(pca->axes, width);
    for (size_t k = 0; k < width; k++)
        if (!isfinite(pca->mean[k]))
            return FAIL(error, "PCA met a value that is not finite; predict says where");
    double *values = NEW(double, count), *vectors = NEW(double, count *width);
    bool ok = blas_eigen(covariance, width, count, values, vectors) || FAIL(error, "PCA did not converge");
    for (size_t axis = 0; ok && axis < count; axis++) {
        pca->variances[axis] = fmax(values[count - 1 - axis], 0);
        set_direction(pca->directions + axis * width, vectors + (count - 1 - axis) * width, width);
    }
    free(vectors);
    free(values);
    return ok;
}

bool pca_fit(Pca *pca, Matrix points, size_t axes, Error *error) {
    size_t width = points.columns;
    *pca = (Pca){0};
    if (width > PCA_WIDEST)
        return FAIL(error, "PCA takes up to %d values a point, and these have %zu; choose a narrower --layer",
                    PCA_WIDEST, width);
    *pca = (Pca){width, axes, points_mean(points), NEW(double, axes *width), NEW(double, axes)};
    double *covariance = points_covariance(points, pca->mean, error);
    bool ok = covariance && find_axes(pca, covariance, error);
    free(covariance);
    if (!ok)
        pca_free(pca);
    return ok;
}

void pca_project(const Pca *pca, const float *point, float *place) {
    for (size_t axis = 0; axis < pca->axes; axis++) {
        double sum = 0;
        for (size_t k = 0; k < pca->width; k++)
            sum += (point[k] - pca->mean[k]) * pca->directions[axis * pca->width + k];
        place[axis] = (float)sum;
    }
}

void pca_free(Pca *pca) {
    free(pca->mean);
    free(pca->directions);
    free(pca->variances);
    *pca = (Pca){0};
}
