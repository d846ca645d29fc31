// The mean, the covariance and the principal axes of a set of points, which are the rows of a matrix.
#pragma once

#include "rnnscope/linalg/blas.h"

// [columns], for the caller to free.
double *points_mean(Matrix points);
// The sample covariance, in the lower triangle of [columns][columns]; zeros for one point. The caller frees it.
double *points_covariance(Matrix points, const double *mean, Error *error);

enum { PCA_WIDEST = 4096 };

typedef struct {
    size_t width, axes;
    double *mean;       // [width]
    double *directions; // [axes][width], unit vectors by falling variance, each with its largest entry positive
    double *variances;  // [axes]
} Pca;

// Axes past the points' width are zeros. Fails on values that are not finite, and on points wider than PCA_WIDEST.
bool pca_fit(Pca *pca, Matrix points, size_t axes, Error *error);
// Fills `place`, [axes].
void pca_project(const Pca *pca, const float *point, float *place);
void pca_free(Pca *pca);
