// What else can be done with the subsets that dataset_subset makes.
#pragma once

#include "rnnscope/data/dataset.h"

// The position in the whole data of one in a subset, which may be the whole.
static inline size_t whole_position(const Dataset *data, size_t position) {
    return dataset_index(data, position) - dataset_whole(data)->first;
}
// Copies the labels again, after those of the whole have changed. No other thread may be reading them.
void dataset_subset_relabel(Dataset *subset);
