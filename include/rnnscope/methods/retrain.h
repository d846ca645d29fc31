// A training set with some newly labelled inputs added.
#pragma once

#include "rnnscope/data/task.h"

// Whether inputs of `pool` can join `base`. Both have labels that fit the task.
bool training_set_check(const Task *task, const Dataset *base, const Dataset *pool, Error *error);
// All of `base`, then the inputs of `pool` at these positions, for training only: it keeps no text. Classes may be
// numbers in one and one-hot rows in the other. NULL when memory is short.
Dataset *training_set_enlarge(const Task *task, const Dataset *base, const Dataset *pool, const size_t *positions,
                              size_t count, Error *error);
