// Ridge regression: a linear map from standardised columns to any number of targets.
#pragma once

#include "rnnscope/linalg/blas.h"

typedef struct {
    Matrix weights;   // [targets][columns], on the columns less their means
    float *means;     // of the columns
    float *intercept; // the mean of each target
} Ridge;

// Standardises each column of `x` as (x − mean) / (deviation + 0.001), and minimises the squared error on the centred
// rows of `y` plus penalty × rows × the squared weights. The penalty is above 0. Fails on values that are not finite.
bool ridge_fit(Ridge *ridge, Matrix x, Matrix y, double penalty, Error *error);
// Fills in `y`, [x.rows][targets].
void ridge_predict(const Ridge *ridge, Matrix x, Matrix y);
void ridge_free(Ridge *ridge);
