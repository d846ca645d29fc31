// A scale and an offset for each channel: the features, then a series' targets that are not among them.
#pragma once

#include "data/parts.h"

typedef struct {
    size_t count;
    Strings columns; // the table's, for each channel; none for other data
    double *scale, *offset;
    size_t known; // the leading channels that were given a scaling
} Scaling;

// As --normalise says, from the data at options->fit_path.
bool scaling_fit(Scaling *scaling, Dataset *data, const DataOptions *options, const Model *model, Error *error);
// From scikit-learn's attributes in JSON.
bool scaling_read(Scaling *scaling, Dataset *data, const char *path, Error *error);
