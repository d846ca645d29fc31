// Whether one tensor is another rounded to fewer bits.
#include "methods/diff/tensors.h"
#include "rnnscope/base/memory.h"

static const NumberFormat FLOAT16 = {"float16", 0x1p-11}, BFLOAT16 = {"bfloat16", 0x1p-8}, INT8 = {"int8", 1.0 / 254};

// To the nearest with that many significant bits, ties to even. Below 2^least the spacing stays the same.
static bool rounds_to_float(const Tensor *exact, const Tensor *rounded, int bits, int least) {
    for (size_t k = 0; k < tensor_size(exact); k++) {
        int exponent = 0;
        frexpf(exact->values[k], &exponent);
        int spacing = MAX(exponent - 1, least) - (bits - 1);
        if (ldexp(nearbyint(ldexp(exact->values[k], -spacing)), spacing) != rounded->values[k])
            return false;
    }
    return true;
}

// The part of a tensor that shares one scale.
typedef struct {
    const Tensor *exact, *rounded;
    size_t first, rows, columns;
} Block;

static size_t block_index(const Block *block, size_t k) {
    return block->first + k / block->columns * block->exact->columns + k % block->columns;
}

// A whole step is allowed, since the ends of the range may be clipped.
static bool lies_on_grid(const Block *block, double origin, double step) {
    for (size_t k = 0; k < block->rows * block->columns; k++) {
        double exact = block->exact->values[block_index(block, k)];
        double rounded = block->rounded->values[block_index(block, k)], level = (rounded - origin) / step;
        if (!(fabs(level - nearbyint(level)) < 0.01 && fabs(rounded - exact) < 1.01 * step))
            return false;
    }
    return true;
}

static bool block_is_quantised(const Block *block) {
    double low = INFINITY, high = -INFINITY, least = INFINITY;
    bool same = true;
    for (size_t k = 0; k < block->rows * block->columns; k++) {
        double exact = block->exact->values[block_index(block, k)];
        double rounded = block->rounded->values[block_index(block, k)];
        low = MIN(low, exact);
        high = MAX(high, exact);
        least = rounded != 0 ? MIN(least, fabs(rounded)) : least;
        same = same && exact == rounded;
    }
    double most = MAX(-low, high), span = MAX(high, 0) - MIN(low, 0);
    // The last is for a scale that was shared with other tensors, such as those of the other direction.
    double steps[] = {most / 127, most / 127.5, most / 128, span / 255, span / least > 64 ? least : NAN};
    for (size_t k = 0; !same && k < COUNT_OF(steps); k++)
        if (span / steps[k] < 257 && lies_on_grid(block, 0, steps[k]))
            return true;
    return same || lies_on_grid(block, low, (high - low) / 255);
}

static bool quantised_in_blocks(const Tensor *exact, const Tensor *rounded, size_t rows, size_t columns) {
    // The ends of each block set its grid, so they are no evidence for it.
    enum { ENDS = 2, LEAST_EVIDENCE = 3 };
    size_t blocks = tensor_size(exact) / (rows * columns);
    bool fits = tensor_size(exact) >= ENDS * blocks + LEAST_EVIDENCE;
    for (size_t row = 0; fits && row < exact->rows; row += rows)
        for (size_t column = 0; fits && column < exact->columns; column += columns)
            fits = block_is_quantised(&(Block){exact, rounded, row * exact->columns + column, rows, columns});
    return fits;
}

const NumberFormat *rounding_between(const Tensor *exact, const Tensor *rounded, size_t gates) {
    if (rounds_to_float(exact, rounded, 8, -126))
        return &BFLOAT16;
    if (rounds_to_float(exact, rounded, 11, -14))
        return &FLOAT16;
    size_t rows = exact->rows, columns = exact->columns;
    return quantised_in_blocks(exact, rounded, rows, columns) || quantised_in_blocks(exact, rounded, rows, 1) ||
                   quantised_in_blocks(exact, rounded, 1, columns) ||
                   quantised_in_blocks(exact, rounded, rows, columns / gates)
               ? &INT8
               : NULL;
}
