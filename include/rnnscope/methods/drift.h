// Drift: how an input differs from typical ones in ways that say little about its label, and a copy with that undone.
//
// A picture's traits are its grain, background, contrast, position and size. Numbers have a level and a spread for
// each feature. A trait that lies outside its usual interval is brought to the nearer end; the others are left alone.
// Tokens have no traits. No label is read.
#pragma once

#include "rnnscope/methods/operators.h"

typedef struct {
    size_t count, inputs;
    double *values;     // [count][inputs]: the traits of typical inputs, highest first and NaN last
    double *low, *high; // the usual interval of each trait
} Drift;

// From a spread of `typical`: the reference, or else the domain's own data. Each interval starts as the whole range.
Drift drift_measure(const Domain *domain, const Dataset *typical);
// Makes each interval the shortest that holds this share of the typical inputs. It stays on the crowd even when the
// rest have all drifted to one side.
void drift_set_share(Drift *drift, double share);
void drift_free(Drift *drift);
// The name of the trait that was furthest from usual, such as "position"; NULL if the sample is left as it was.
const char *drift_undo(const Drift *drift, const Domain *domain, Sample *sample);
