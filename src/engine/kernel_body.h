// A kernel in terms of its vector type. The including file defines Vector, LANES, TARGET, and splat, multiply_add,
// at_least and at_most. The last two must let a NaN in their first argument through.
#include "engine/kernel.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline)) TARGET
#define UNROLL _Pragma("GCC unroll 16")

// Twelve sums, and the operands of one multiply-add, fill sixteen registers.
enum { SUMS = 12, VECTORS_PER_PANEL = PANEL / LANES, TILE_ROWS = SUMS / VECTORS_PER_PANEL };
// With one or two rows, eight sums across several panels keep the multipliers busy.
enum { WIDE_SUMS = 8 };

INLINE Vector load(const float *from) {
    Vector vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

INLINE void store(float *to, Vector vector) {
    memcpy(to, &vector, sizeof vector);
}

// `rows` × `vectors` sums from `column` on. Both are constants where this is inlined, so the sums stay in registers.
INLINE void tile(const Packed *weights, size_t column, Rows start, Rows in, Rows out, size_t rows, size_t vectors) {
    Vector sums[SUMS] = {0};
    const size_t depth = weights->depth;
    const float *panel = weights->values + column * depth;
    UNROLL for (size_t s = 0; s < rows * vectors; s++) sums[s] =
        load(start.first + s / vectors * start.stride + column + s % vectors * LANES);
    // The next panel's sums may have to come from far off: a replay reads them from the run that it follows.
    UNROLL for (size_t r = 0; r < rows; r++) __builtin_prefetch(start.first + r * start.stride + column + PANEL);
    _Pragma("GCC unroll 4") for (size_t k = 0; k < depth; k++) {
        UNROLL for (size_t s = 0; s < rows * vectors; s++) {
            size_t v = s % vectors;
            Vector weight = load(panel + (v / VECTORS_PER_PANEL * depth + k) * PANEL + v % VECTORS_PER_PANEL * LANES);
            sums[s] = multiply_add(splat(in.first[s / vectors * in.stride + k]), weight, sums[s]);
        }
    }
    UNROLL for (size_t s = 0; s < rows * vectors; s++)
        store(out.first + s / vectors * out.stride + column + s % vectors * LANES, sums[s]);
}

INLINE Rows skip_rows(Rows rows, size_t count) {
    return (Rows){rows.first + count * rows.stride, rows.stride};
}

INLINE void multiply_few(const Packed *weights, Rows start, Rows in, Rows out, size_t rows) {
    size_t column = 0, vectors = WIDE_SUMS / rows;
    for (; column + vectors * LANES <= weights->columns; column += vectors * LANES)
        tile(weights, column, start, in, out, rows, vectors);
    for (; column < weights->columns; column += PANEL)
        tile(weights, column, start, in, out, rows, VECTORS_PER_PANEL);
}

static TARGET void multiply(const Packed *weights, Rows start, Rows in, Rows out, size_t rows) {
    size_t done = rows - rows % TILE_ROWS;
    // A panel stays in the first-level cache while the rows go by.
    for (size_t column = 0; done && column < weights->columns; column += PANEL)
        for (size_t row = 0; row < done; row += TILE_ROWS)
            tile(weights, column, skip_rows(start, row), skip_rows(in, row), skip_rows(out, row), TILE_ROWS,
                 VECTORS_PER_PANEL);
    for (; done + 2 <= rows; done += 2)
        multiply_few(weights, skip_rows(start, done), skip_rows(in, done), skip_rows(out, done), 2);
    if (done < rows)
        multiply_few(weights, skip_rows(start, done), skip_rows(in, done), skip_rows(out, done), 1);
}

INLINE Vector clip(Vector x, float low, float high) {
    return at_most(at_least(x, splat(low)), splat(high));
}

// An odd rational, so the sign near 0 is right: a minimax fit on [−9, 9], within 2.2e-8 before rounding.
INLINE Vector vector_tanh(Vector x) {
    x = clip(x, -9, 9);
    Vector square = x * x;
    Vector above = multiply_add(square, splat(1.341987316e-8F), splat(2.066129970e-5F));
    Vector below = multiply_add(square, splat(7.804750401e-7F), splat(3.291042065e-4F));
    above = multiply_add(square, above, splat(3.498998335e-3F));
    below = multiply_add(square, below, splat(2.589021496e-2F));
    above = multiply_add(square, above, splat(1.338398217e-1F));
    below = multiply_add(square, below, splat(4.671730365e-1F));
    above = multiply_add(square, above, splat(1));
    below = multiply_add(square, below, splat(1));
    return clip(x * above / below, -1, 1);
}

#define EACH_VECTOR(k) for (size_t k = 0; (k) < lanes; (k) += LANES)

static TARGET void activate(Activation activation, const float *in, float *out, size_t lanes) {
    const Vector half = splat(0.5F);
    switch (activation.kind) {
    case ACTIVATION_TANH:
        EACH_VECTOR(k) {
            store(out + k, vector_tanh(load(in + k)));
        }
        break;
    case ACTIVATION_SIGMOID:
        EACH_VECTOR(k) {
            store(out + k, multiply_add(vector_tanh(load(in + k) * half), half, half));
        }
        break;
    case ACTIVATION_HARD_SIGMOID:
        EACH_VECTOR(k) {
            store(out + k, clip(multiply_add(load(in + k), splat(activation.alpha), half), 0, 1));
        }
        break;
    case ACTIVATION_RELU:
        EACH_VECTOR(k) {
            store(out + k, at_least(load(in + k), splat(0)));
        }
        break;
    default:
        activation_apply(activation, in, out, lanes);
    }
}

static TARGET void product(const float *a, const float *b, float *out, size_t lanes) {
    EACH_VECTOR(k) {
        store(out + k, load(a + k) * load(b + k));
    }
}

static TARGET void add_product(const float *a, const float *b, float *out, size_t lanes) {
    EACH_VECTOR(k) {
        store(out + k, multiply_add(load(a + k), load(b + k), load(out + k)));
    }
}

static TARGET void blend(const float *share, const float *a, const float *b, float *out, size_t lanes) {
    EACH_VECTOR(k) {
        Vector part = load(share + k);
        store(out + k, multiply_add(part, load(a + k), (splat(1) - part) * load(b + k)));
    }
}
