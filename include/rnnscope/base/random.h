// Random streams keyed by (seed, item), so that a result does not depend on which thread drew it, or when.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} Random;

Random random_stream(uint64_t seed, uint64_t item);
uint64_t random_bits(Random *random);
// In [0, limit).
size_t random_below(Random *random, size_t limit);
// In [low, high).
double random_between(Random *random, double low, double high);
double random_normal(Random *random);
// Fills `order` with a shuffle of 0..count-1.
void random_permutation(Random *random, size_t *order, size_t count);
