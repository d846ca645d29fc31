// A kernel in terms of its vector type. The including file defines Vector, LANES, TARGET, and splat, multiply_add,
// at_least and at_most. The last two must let a NaN in their first argument through.
#include "engine/kernels/kernel.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline)) TARGET
#define UNROLL _Pragma("GCC unroll 16")

// Twelve sums, and the operands of one multiply-add, fill sixteen registers.
enum { SUMS = 12, VECTORS_PER_PANEL = PANEL / LANES, TILE_ROWS = SUMS / VECTORS_PER_PANEL };
// With one or two rows, eight sums across several panels keep the multipliers busy.
enum { WIDE_SUMS = 8 };
// A slab is as many rows of a panel as fill half the first-level cache. Each tile fetches a few floats of the next slab
// for each row of this one, so that a block's eight tiles fetch it all.
enum { SLAB = 256, FETCHED = PANEL / 8 };

INLINE Vector load(const float *from) {
    Vector vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

INLINE void store(float *to, Vector vector) {
    memcpy(to, &vector, sizeof vector);
}

// What a tile reads and writes, all from its own first row and column.
typedef struct {
    const float *weights;
    size_t depth, panel_size;
    Rows start, in, out;
} Tile;

// `rows` × `vectors` sums. Both are constants where this is inlined, so the sums stay in registers.
INLINE void add_up(Tile tile, size_t rows, size_t vectors, const float *ahead) {
    Vector sums[SUMS] = {0};
    UNROLL for (size_t s = 0; s < rows * vectors; s++) sums[s] =
        load(tile.start.first + s / vectors * tile.start.stride + s % vectors * LANES);
    // The next panel's sums may have to come from far off: a replay reads them from the run that it follows.
    UNROLL for (size_t r = 0; r < rows; r++) __builtin_prefetch(tile.start.first + r * tile.start.stride + PANEL);
    _Pragma("GCC unroll 4") for (size_t k = 0; k < tile.depth; k++) {
        if (rows == TILE_ROWS)
            __builtin_prefetch(ahead + k * FETCHED, 0, 2);
        UNROLL for (size_t s = 0; s < rows * vectors; s++) {
            size_t v = s % vectors;
            Vector weight = load(tile.weights + v / VECTORS_PER_PANEL * tile.panel_size + k * PANEL +
                                 v % VECTORS_PER_PANEL * LANES);
            sums[s] = multiply_add(splat(tile.in.first[s / vectors * tile.in.stride + k]), weight, sums[s]);
        }
    }
    UNROLL for (size_t s = 0; s < rows * vectors; s++)
        store(tile.out.first + s / vectors * tile.out.stride + s % vectors * LANES, sums[s]);
}

INLINE Rows skip_rows(Rows rows, size_t count) {
    return (Rows){rows.first + count * rows.stride, rows.stride};
}

INLINE Tile tile_at(Tile whole, size_t row, size_t column) {
    return (Tile){whole.weights + column / PANEL * whole.panel_size,
                  whole.depth,
                  whole.panel_size,
                  skip_columns(skip_rows(whole.start, row), column),
                  skip_rows(whole.in, row),
                  skip_columns(skip_rows(whole.out, row), column)};
}

INLINE void multiply_few(Tile whole, size_t columns, size_t first, size_t rows) {
    size_t column = 0, vectors = rows > 2 ? VECTORS_PER_PANEL : WIDE_SUMS / rows;
    for (; column + vectors * LANES <= columns; column += vectors * LANES)
        add_up(tile_at(whole, first, column), rows, vectors, NULL);
    for (; column < columns; column += PANEL)
        add_up(tile_at(whole, first, column), rows, VECTORS_PER_PANEL, NULL);
}

// A slab of a panel stays in the first-level cache while the rows go by, and the next is fetched meanwhile.
static TARGET void multiply_many(Tile whole, size_t columns, size_t rows) {
    for (size_t column = 0; column < columns; column += PANEL) {
        for (size_t k = 0; k < whole.depth; k += SLAB) {
            Tile slab = whole;
            slab.weights += k * PANEL;
            slab.depth = whole.depth - k < SLAB ? whole.depth - k : SLAB;
            slab.start = k ? whole.out : whole.start;
            slab.in.first += k;
            for (size_t row = 0; row < rows; row += TILE_ROWS) {
                Tile tile = tile_at(slab, row, column);
                const float *ahead = tile.weights + slab.depth * (PANEL + row / TILE_ROWS * FETCHED);
                add_up(tile, TILE_ROWS, VECTORS_PER_PANEL, ahead);
            }
        }
    }
}

static TARGET void multiply(const Packed *weights, Rows start, Rows in, Rows out, size_t rows) {
    Tile whole = {weights->values, weights->depth, weights->depth * PANEL, start, in, out};
    size_t done = rows - rows % TILE_ROWS;
    if (done)
        multiply_many(whole, weights->columns, done);
    // Unrolled, so that each call has a constant number of rows.
    UNROLL for (size_t left = 1; left < TILE_ROWS; left++) {
        if (rows - done == left)
            multiply_few(whole, weights->columns, done, left);
    }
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

INLINE Vector vector_sigmoid(Vector x) {
    return multiply_add(vector_tanh(x * splat(0.5F)), splat(0.5F), splat(0.5F));
}

INLINE Vector vector_hard_sigmoid(Vector x, float slope) {
    return clip(multiply_add(x, splat(slope), splat(0.5F)), 0, 1);
}

#define EACH_VECTOR(k) for (size_t k = 0; (k) < width; (k) += LANES)

static TARGET void activate(Activation activation, const float *in, float *out, size_t width) {
    switch (activation.kind) {
    case ACTIVATION_TANH:
        EACH_VECTOR(k) {
            store(out + k, vector_tanh(load(in + k)));
        }
        break;
    case ACTIVATION_SIGMOID:
        EACH_VECTOR(k) {
            store(out + k, vector_sigmoid(load(in + k)));
        }
        break;
    case ACTIVATION_HARD_SIGMOID:
        EACH_VECTOR(k) {
            store(out + k, vector_hard_sigmoid(load(in + k), activation.alpha));
        }
        break;
    case ACTIVATION_RELU:
        EACH_VECTOR(k) {
            store(out + k, at_least(load(in + k), splat(0)));
        }
        break;
    default:
        activation_apply(activation, in, out, width);
    }
}

INLINE Vector activate_gate(float *sum, bool is_hard, float slope) {
    Vector gate = is_hard ? vector_hard_sigmoid(load(sum), slope) : vector_sigmoid(load(sum));
    store(sum, gate);
    return gate;
}

// In two passes, since the processor could not overlap one chain as long as both.
INLINE void lstm_rows(LstmRows at, size_t rows, size_t width, bool is_hard, float slope) {
    for (size_t row = 0; row < rows; row++) {
        float *gates = skip_rows(at.gates, row).first, *c = skip_rows(at.c, row).first;
        const float *c_before = skip_rows(at.c_before, row).first;
        EACH_VECTOR(k) {
            Vector i = activate_gate(gates + k, is_hard, slope), f = activate_gate(gates + width + k, is_hard, slope);
            Vector g = vector_tanh(load(gates + 2 * width + k));
            store(gates + 2 * width + k, g);
            store(c + k, multiply_add(i, g, f * load(c_before + k)));
        }
    }
    for (size_t row = 0; row < rows; row++) {
        float *o = skip_rows(at.gates, row).first + 3 * width, *h = skip_rows(at.h, row).first;
        const float *c = skip_rows(at.c, row).first;
        EACH_VECTOR(k) {
            store(h + k, activate_gate(o + k, is_hard, slope) * vector_tanh(load(c + k)));
        }
    }
}

static TARGET void lstm(Activation gate, LstmRows at, size_t rows, size_t width) {
    if (gate.kind == ACTIVATION_HARD_SIGMOID)
        lstm_rows(at, rows, width, true, gate.alpha);
    else
        lstm_rows(at, rows, width, false, 0);
}

static TARGET void product(const float *a, const float *b, float *out, size_t width) {
    EACH_VECTOR(k) {
        store(out + k, load(a + k) * load(b + k));
    }
}

static TARGET void add_product(const float *a, const float *b, float *out, size_t width) {
    EACH_VECTOR(k) {
        store(out + k, multiply_add(load(a + k), load(b + k), load(out + k)));
    }
}

static TARGET void blend(const float *share, const float *a, const float *b, float *out, size_t width) {
    EACH_VECTOR(k) {
        Vector part = load(share + k);
        store(out + k, multiply_add(part, load(a + k), (splat(1) - part) * load(b + k)));
    }
}

// For x ≤ 0, as 2ⁿ·eʳ with |r| ≤ ln 2 / 2, by Taylor's series. It is 0 from −87.7 down.
INLINE Vector vector_exp(Vector x) {
    typedef uint32_t Bits __attribute__((vector_size(sizeof(Vector))));
    static const float ROUNDER = 0x1.8p23F + 127, LN2_HIGH = 0.693359375F, LN2_LOW = -2.12194440e-4F;
    static const float TERMS[] = {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1, 1};
    x = at_least(x, splat(-88));
    Vector biased = multiply_add(x, splat(1.44269504F), splat(ROUNDER)), n = biased - splat(ROUNDER);
    Vector r = multiply_add(n, splat(-LN2_LOW), multiply_add(n, splat(-LN2_HIGH), x)), sum = splat(1.0F / 5040);
    UNROLL for (size_t k = 0; k < sizeof TERMS / sizeof *TERMS; k++) sum = multiply_add(sum, r, splat(TERMS[k]));
    return sum * (Vector)((Bits)biased << 23);
}

static TARGET void softmax(float *scores, size_t width) {
    Vector tops = load(scores), sums = splat(0);
    EACH_VECTOR(k) {
        tops = at_least(tops, load(scores + k));
    }
    float top = tops[0], sum = 0;
    UNROLL for (size_t lane = 1; lane < LANES; lane++) top = tops[lane] > top ? tops[lane] : top;
    EACH_VECTOR(k) {
        Vector power = vector_exp(load(scores + k) - splat(top));
        store(scores + k, power);
        sums += power;
    }
    UNROLL for (size_t lane = 0; lane < LANES; lane++) sum += sums[lane];
    EACH_VECTOR(k) {
        store(scores + k, load(scores + k) / splat(sum));
    }
}
