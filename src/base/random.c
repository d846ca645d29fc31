#include "rnnscope/base/random.h"

#include <math.h>

// SplitMix64 (Steele, Lea and Flood 2014).
uint64_t random_bits(Random *random) {
    uint64_t bits = random->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

Random random_stream(uint64_t seed, uint64_t item) {
    Random random = {seed};
    random.state = random_bits(&random) ^ item;
    random.state = random_bits(&random);
    return random;
}

size_t random_below(Random *random, size_t limit) {
    return limit ? (size_t)(random_bits(random) % limit) : 0;
}

double random_between(Random *random, double low, double high) {
    return low + (high - low) * ((double)(random_bits(random) >> 11) * 0x1p-53);
}

double random_normal(Random *random) {
    double radius = sqrt(-2 * log(1 - random_between(random, 0, 1)));
    return radius * cos(random_between(random, 0, 2 * M_PI));
}

void random_permutation(Random *random, size_t *order, size_t count) {
    for (size_t k = 0; k < count; k++) {
        size_t other = random_below(random, k + 1);
        order[k] = other == k ? k : order[other];
        order[other] = k;
    }
}
