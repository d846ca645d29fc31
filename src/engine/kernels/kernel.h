// The arithmetic that decides speed, once for each instruction set.
#pragma once

#include "rnnscope/model/model.h"

// Columns in a panel of packed weights. Every row that a kernel touches is padded to a multiple of it.
enum { PANEL = 16 };

typedef struct {
    size_t depth, columns;
    float *values; // [columns / PANEL][depth][PANEL]
} Packed;

// Rows of floats, `stride` apart: all of them in order, or those that `picks` names.
typedef struct {
    float *first;
    size_t stride;
    const size_t *picks;
} Rows;

static inline float *row_of(Rows rows, size_t k) {
    return rows.first + (rows.picks ? rows.picks[k] : k) * rows.stride;
}
static inline Rows picked_rows(Rows rows, const size_t *picks) {
    return (Rows){rows.first, rows.stride, picks};
}

// The same row over and over, as a bias is.
static inline Rows repeated_row(float *row) {
    return (Rows){row, 0};
}
static inline Rows skip_columns(Rows rows, size_t count) {
    return (Rows){rows.first + count, rows.stride, rows.picks};
}
static inline Packed packed_columns(const Packed *packed, size_t begin, size_t end) {
    return (Packed){packed->depth, end - begin, packed->values + begin * packed->depth};
}

typedef struct {
    Rows gates, c_before, c, h;
} LstmRows;

typedef struct {
    const char *name;
    // out[r][j] = start[r][j] + Σ in[r][k]·weights[k][j], added in the order of k whatever the number of rows.
    // `start` may be `out`.
    void (*multiply)(const Packed *weights, Rows start, Rows in, Rows out, size_t rows);
    // The bits of two such calls, the second starting from the first's sums. A small layer's need not be stored
    // between.
    void (*multiply_both)(const Packed *first, const Packed *second, Rows start, Rows a, Rows b, Rows out, size_t rows);
    // Any kind that suits a recurrent layer. `out` may be `in`.
    void (*activate)(Activation activation, const float *in, float *out, size_t width);
    // out = a·b
    void (*product)(const float *a, const float *b, float *out, size_t width);
    // out += a·b
    void (*add_product)(const float *a, const float *b, float *out, size_t width);
    // out = share·a + (1 − share)·b
    void (*blend)(const float *share, const float *a, const float *b, float *out, size_t width);
    // From the sums of i, f, g and o to those gates, c and h, with tanh and a plain or hard sigmoid. It gives the bits
    // that the calls above would.
    void (*lstm)(Activation gate, LstmRows at, size_t rows, size_t width);
    // In place. A score of −∞ gets no weight, and some score must be above that.
    void (*softmax)(float *scores, size_t width);
} Kernel;

const Kernel *kernel_portable(void);
// Each is NULL where the processor lacks it.
const Kernel *kernel_avx2(void);
const Kernel *kernel_neon(void);

// Zeroed, and aligned to a cache line. When memory is short: NULL and an error, or without `error` an abort.
float *aligned_floats(size_t count, Error *error);
void aligned_floats_free(float *floats);
