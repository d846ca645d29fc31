// Some exporters write no recurrent node: they spell out each step's arithmetic, unrolled or in a loop.
//
// A sum or a product of two live values at one step is kept as a term. Terms are labelled as the steps of a ROLE_TERM
// stage, so the stages after them are shared by all steps. When a value turns out to be one step of a cell, it is
// labelled as a recurrent node would have labelled it, and the rest of the reader sees no difference.
//
// The first step cannot be told from other arithmetic, since its state is zero and may have been folded away. So a
// cell is found at its second step, and the walk then goes back to the first. A cell that is given its state,
// by an input or by another cell, is found at its first step.
#pragma once

#include "formats/onnx/onnx.h"

// A Label here stands for one row of every input, so it has a stage and a step alone. STAGE_PADDING means none.
static inline bool labels_equal(Label a, Label b) {
    return a.stage == b.stage && a.step == b.step;
}

struct Term {
    char sign; // +, - or *
    Label operands[2];
    Label shown;       // for an LSTM's c, the h of the same step
    Label resolved;    // the ordinary stage that it is, once that has been needed
    size_t last_stage; // after it, that was resolved last; and to what
    Label last_resolved;
};

// A row times the columns of a dense stage's kernel from `column` on.
typedef struct {
    Label from;
    size_t dense, column;
} Product;

enum { FROM_INPUT, FROM_STATE, MAX_BIASES = 6 };

// An activation of a sum of products and biases.
typedef struct {
    bool present;
    Activation activation;
    Product products[2]; // in any order, until the state is known
    const float *biases[MAX_BIASES];
    size_t bias_count;
} Gate;

// A layer's gates in its own order. A GRU with reset_after has the sum that r multiplies as a fourth.
enum { LSTM_I, LSTM_F, LSTM_G, LSTM_O, STEP_GATES };
enum { GRU_Z, GRU_R, GRU_N, GRU_INNER };

// The arithmetic of one step. A first step carries nothing, and lacks the gates that would multiply zeros.
typedef struct {
    LayerKind kind;
    size_t units;
    Gate gates[STEP_GATES];
    bool resets_before; // GRU: r multiplies the state on its way into n
    Label carried;      // what a gate keeps a share of: an LSTM's c or a GRU's h, from the step before
    Label memory;       // an LSTM's new c
} CellStep;

// A cell is masked if each step's result is m·new + (1 − m)·old, where m is that step of a sequence of 0 and 1.
typedef struct {
    size_t indicator; // STAGE_PADDING for no mask
    bool masked_at;
} Mask;

struct UnrolledCell {
    size_t stage;
    CellStep step;   // the latest, sorted
    size_t repeater; // the stage that repeats its input, if every step reads the same row
    size_t skipped;  // steps of its input before its own first
    Mask mask;
    // The stages that label a step as it is computed, and as the next step reads it. Without a mask both are `stage`.
    size_t fresh, kept;
    size_t zeroed; // with a mask: m·new
};

// cell.c
// Whether the row is the state that a recurrent stage of one direction ends in.
bool label_is_final(const Walk *walk, Label row);
// The two operands, if the row is a term with this sign.
const Label *term_operands(const Walk *walk, Label row, char sign);
// Whether the stage is a gate times a zero state.
bool stage_is_shut_gate(const Walk *walk, size_t stage);
// Whether the row has the form of a step of some cell.
bool cell_step_read(const Walk *walk, Label row, CellStep *step);

// masked.c
// Whether the row is m·fresh, and so a masked cell's first step if `fresh` is a cell's.
bool mask_read_product(const Walk *walk, Label row, Label *fresh, Mask *mask, size_t *step);
// Adds the stages of a cell whose `stage` is set.
bool mask_add_stages(Walk *walk, UnrolledCell *cell);
// Moves the row to a masked cell's stage, if it is a step of one.
void mask_place_row(const Walk *walk, Label *row);
// The h that goes with an LSTM's c, if that is a known cell's.
Label memory_shown(const Walk *walk, Label memory);
