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

// Where one row's numbers are. They are looked up once a call, since a shallow tile has little time to spare.
typedef struct {
    const float *start, *in[2];
    float *out;
} Line;
enum { MOST_LINES = 16 * TILE_ROWS };

// `rows` × `vectors` sums from `column` on. Both are constants where these are inlined, so the sums stay in registers.
typedef struct {
    const Line *lines;
    size_t rows, vectors, column;
    Vector sums[SUMS];
} Tile;

INLINE void tile_begin(Tile *tile, const Line *lines, size_t rows, size_t vectors, size_t column) {
    tile->lines = lines;
    tile->rows = rows;
    tile->vectors = vectors;
    tile->column = column;
    UNROLL for (size_t s = 0; s < rows * vectors; s++) tile->sums[s] =
        load(lines[s / vectors].start + column + s % vectors * LANES);
}

// The next panel's sums may have to come from far off: a table of ids, or the run that a replay follows.
INLINE void tile_fetch_next(const Tile *tile) {
    UNROLL for (size_t r = 0; r < tile->rows; r++)
        __builtin_prefetch(tile->lines[r].start + tile->column + tile->vectors * LANES);
}

INLINE void tile_add(Tile *tile, size_t term, const float *weights, size_t depth, bool fetches, const float *ahead) {
    size_t k = 0;
    _Pragma("GCC unroll 4") do {
        if (fetches)
            __builtin_prefetch(ahead + k * FETCHED, 0, 2);
        UNROLL for (size_t s = 0; s < tile->rows * tile->vectors; s++) {
            size_t v = s % tile->vectors;
            Vector weight = load(weights + (v / VECTORS_PER_PANEL * depth + k) * PANEL + v % VECTORS_PER_PANEL * LANES);
            tile->sums[s] = multiply_add(splat(tile->lines[s / tile->vectors].in[term][k]), weight, tile->sums[s]);
        }
    }
    while (++k < depth)
        ;
}

INLINE void tile_end(const Tile *tile) {
    UNROLL for (size_t s = 0; s < tile->rows * tile->vectors; s++)
        store(tile->lines[s / tile->vectors].out + tile->column + s % tile->vectors * LANES, tile->sums[s]);
}

INLINE void multiply_across(const Packed *weights, const Line *lines, size_t rows, size_t vectors, size_t column) {
    Tile tile;
    tile_begin(&tile, lines, rows, vectors, column);
    tile_fetch_next(&tile);
    tile_add(&tile, 0, weights->values + column * weights->depth, weights->depth, false, NULL);
    tile_end(&tile);
}

INLINE void multiply_few(const Packed *weights, const Line *lines, size_t rows) {
    size_t column = 0, vectors = rows > 2 ? VECTORS_PER_PANEL : WIDE_SUMS / rows;
    for (; column + vectors * LANES <= weights->columns; column += vectors * LANES)
        multiply_across(weights, lines, rows, vectors, column);
    for (; column < weights->columns; column += PANEL)
        multiply_across(weights, lines, rows, VECTORS_PER_PANEL, column);
}

// A slab of a panel stays in the first-level cache while the rows go by, and the next is fetched meanwhile.
static __attribute__((noinline)) TARGET void multiply_slab(const Line *lines, size_t rows, const float *weights,
                                                           size_t depth, size_t column) {
    const float *ahead = weights + depth * PANEL;
    for (const Line *end = lines + rows; lines < end; lines += TILE_ROWS, ahead += depth * FETCHED) {
        Tile tile;
        tile_begin(&tile, lines, TILE_ROWS, VECTORS_PER_PANEL, column);
        tile_fetch_next(&tile);
        tile_add(&tile, 0, weights, depth, true, ahead);
        tile_end(&tile);
    }
}

INLINE void multiply_many(const Packed *weights, const Line *lines, size_t rows) {
    Line later[MOST_LINES];
    for (size_t column = 0; column < weights->columns; column += PANEL) {
        for (size_t k = 0; k < weights->depth; k += SLAB) {
            for (size_t row = 0; k && row < rows; row++)
                later[row] = (Line){lines[row].out, {lines[row].in[0] + k}, lines[row].out};
            multiply_slab(k ? later : lines, rows, weights->values + column * weights->depth + k * PANEL,
                          weights->depth - k < SLAB ? weights->depth - k : SLAB, column);
        }
    }
}

static TARGET void multiply(const Packed *weights, Rows start, Rows in, Rows out, size_t rows) {
    Line lines[MOST_LINES];
    for (size_t first = 0; first < rows; first += MOST_LINES) {
        size_t count = rows - first < MOST_LINES ? rows - first : MOST_LINES, done = count - count % TILE_ROWS;
        for (size_t k = 0; k < count; k++)
            lines[k] = (Line){row_of(start, first + k), {row_of(in, first + k)}, row_of(out, first + k)};
        if (done)
            multiply_many(weights, lines, done);
        // Unrolled, so that each call has a constant number of rows.
        UNROLL for (size_t left = 1; left < TILE_ROWS; left++) {
            if (count - done == left)
                multiply_few(weights, lines + done, left);
        }
    }
}

static TARGET void multiply_both(const Packed *first, const Packed *second, Rows start, Rows a, Rows b, Rows out,
                                 size_t rows) {
    if (rows % TILE_ROWS || rows > MOST_LINES || first->depth + second->depth > SLAB) {
        multiply(first, start, a, out, rows);
        multiply(second, out, b, out, rows);
        return;
    }
    Line lines[MOST_LINES];
    for (size_t k = 0; k < rows; k++)
        lines[k] = (Line){row_of(start, k), {row_of(a, k), row_of(b, k)}, row_of(out, k)};
    for (size_t column = 0; column < first->columns; column += PANEL) {
        for (const Line *line = lines; line < lines + rows; line += TILE_ROWS) {
            Tile tile;
            tile_begin(&tile, line, TILE_ROWS, VECTORS_PER_PANEL, column);
            tile_add(&tile, 0, first->values + column * first->depth, first->depth, false, NULL);
            tile_add(&tile, 1, second->values + column * second->depth, second->depth, false, NULL);
            tile_end(&tile);
        }
    }
}

INLINE Vector clip(Vector x, float low, float high) {
    return at_most(at_least(x, splat(low)), splat(high));
}

// s·tanh(s·x), for a power of two s, which moves into the coefficients without changing a bit.
//
// An odd rational, so the sign near 0 is right: a minimax fit on [−9, 9], within 2.2e-8 before rounding. Past 9 it
// goes on as a straight line, which the clip cuts off.
INLINE Vector scaled_tanh(Vector x, float s) {
    float s2 = s * s, s4 = s2 * s2, s6 = s4 * s2, s8 = s4 * s4;
    Vector square = at_most(x * x, splat(9 * 9 / s2));
    Vector above = multiply_add(square, splat(1.341987316e-8F * s8 * s2), splat(2.066129970e-5F * s8));
    Vector below = multiply_add(square, splat(7.804750401e-7F * s8), splat(3.291042065e-4F * s6));
    above = multiply_add(square, above, splat(3.498998335e-3F * s6));
    below = multiply_add(square, below, splat(2.589021496e-2F * s4));
    above = multiply_add(square, above, splat(1.338398217e-1F * s4));
    below = multiply_add(square, below, splat(4.671730365e-1F * s2));
    above = multiply_add(square, above, splat(s2));
    below = multiply_add(square, below, splat(1));
    return clip(x * above / below, -s, s);
}

INLINE Vector vector_tanh(Vector x) {
    return scaled_tanh(x, 1);
}

INLINE Vector vector_sigmoid(Vector x) {
    return scaled_tanh(x, 0.5F) + splat(0.5F);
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

INLINE void activate_gate(float *sum, bool is_hard, float slope) {
    store(sum, is_hard ? vector_hard_sigmoid(load(sum), slope) : vector_sigmoid(load(sum)));
}

// In three passes, so that each has its constants in registers, and chains short enough to overlap.
INLINE void lstm_rows(LstmRows at, size_t rows, size_t width, bool is_hard, float slope) {
    for (size_t row = 0; row < rows; row++) {
        float *gates = row_of(at.gates, row);
        EACH_VECTOR(k) {
            activate_gate(gates + k, is_hard, slope);
            activate_gate(gates + width + k, is_hard, slope);
            activate_gate(gates + 3 * width + k, is_hard, slope);
        }
    }
    for (size_t row = 0; row < rows; row++) {
        float *gates = row_of(at.gates, row), *c = row_of(at.c, row);
        const float *c_before = row_of(at.c_before, row);
        EACH_VECTOR(k) {
            Vector g = vector_tanh(load(gates + 2 * width + k));
            store(gates + 2 * width + k, g);
            store(c + k, multiply_add(load(gates + k), g, load(gates + width + k) * load(c_before + k)));
        }
    }
    for (size_t row = 0; row < rows; row++) {
        float *h = row_of(at.h, row);
        const float *o = row_of(at.gates, row) + 3 * width, *c = row_of(at.c, row);
        EACH_VECTOR(k) {
            store(h + k, load(o + k) * vector_tanh(load(c + k)));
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
