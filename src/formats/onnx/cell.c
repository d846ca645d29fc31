// Reads from terms and stages the equations of one step of an LSTM, a GRU or a plain RNN. See cell.h.
#include "formats/onnx/cell.h"

enum { DEEPEST_SUM = 6 };

static const Stage *stage_of(const Walk *walk, Label row) {
    return &walk->stages[row.stage];
}

static Label before(const Walk *walk, Label row) {
    return (Label){stage_of(walk, row)->parent, .step = row.step};
}

bool label_is_final(const Walk *walk, Label row) {
    const Stage *stage = stage_of(walk, row);
    return layer_is_recurrent(&stage->layer) && stage->layer.direction_count == 1 &&
           row.step == stage_final_step(stage, 0);
}

const Label *term_operands(const Walk *walk, Label row, char sign) {
    bool is_term = stage_of(walk, row)->role == ROLE_TERM && row.step < walk->term_count;
    return is_term && walk->terms[row.step].sign == sign ? walk->terms[row.step].operands : NULL;
}

// Whether the row is a product of `known` and another, and of which.
static bool other_factor(const Walk *walk, Label row, Label known, Label *other) {
    const Label *factors = term_operands(walk, row, '*');
    for (size_t k = 0; factors && k < 2; k++) {
        *other = factors[1 - k];
        if (labels_equal(factors[k], known))
            return true;
    }
    return false;
}

static bool is_activation(const Walk *walk, Label row) {
    const Layer *layer = &stage_of(walk, row)->layer;
    return layer->kind == LAYER_ACTIVATION && activation_suits_rnn(layer->activation);
}

static bool tensor_is_all(const Tensor *row, float number) {
    for (size_t k = 0; k < row->columns; k++)
        if (row->values[k] != number)
            return false;
    return true;
}

static bool stage_scales_by(const Walk *walk, size_t stage, float factor, float offset) {
    const Tensor *weights = walk->stages[stage].layer.directions[0].weights;
    return walk->stages[stage].role == ROLE_SCALE && tensor_is_all(&weights[WEIGHT_KERNEL], factor) &&
           tensor_is_all(&weights[WEIGHT_BIAS], offset);
}

bool stage_is_shut_gate(const Walk *walk, size_t stage) {
    const Layer *gate = &walk->stages[walk->stages[stage].parent].layer;
    return gate->kind == LAYER_ACTIVATION && stage_scales_by(walk, stage, 0, 0);
}

static bool add_bias(Gate *gate, const Tensor *bias, size_t column) {
    if (bias->values && gate->bias_count == MAX_BIASES)
        return false;
    if (bias->values)
        gate->biases[gate->bias_count++] = bias->values + column;
    return true;
}

// The reading of one gate's sum. Only a GRU's candidate may hold the reset gate, whose row is then noted.
typedef struct {
    const Walk *walk;
    CellStep *step;
    Gate *gate;
    Label *reset;
} Sum;

static bool read_dense(Sum sum, Label row, size_t column) {
    Label from = before(sum.walk, row), reset = {0};
    if (sum.reset && !sum.reset->stage && other_factor(sum.walk, from, sum.step->carried, &reset)) {
        *sum.reset = reset;
        sum.step->resets_before = true;
        from = sum.step->carried;
    }
    if (!sum.reset || !stage_is_shut_gate(sum.walk, from.stage)) {
        Product *product = &sum.gate->products[sum.gate->products[0].dense != 0];
        if (product->dense)
            return false;
        *product = (Product){from, row.stage, column};
    }
    return add_bias(sum.gate, &stage_of(sum.walk, row)->layer.directions[0].weights[WEIGHT_BIAS], column);
}

static bool read_sum(Sum sum, Label row, size_t column, size_t depth);

// r·(U·h + b), which at the first step is r·b.
// NOLINTNEXTLINE(misc-no-recursion): DEEPEST_SUM bounds it
static bool read_reset_after(Sum sum, Label row, size_t depth) {
    const Label *factors = term_operands(sum.walk, row, '*');
    const Stage *stage = stage_of(sum.walk, row);
    Gate *inner = &sum.step->gates[GRU_INNER];
    inner->present = true;
    if (!factors) {
        const Tensor *weights = stage->layer.directions[0].weights;
        *sum.reset = before(sum.walk, row);
        return stage->role == ROLE_SCALE && tensor_is_all(&weights[WEIGHT_BIAS], 0) &&
               add_bias(inner, &weights[WEIGHT_KERNEL], 0);
    }
    bool second = is_activation(sum.walk, factors[1]);
    *sum.reset = factors[second];
    return read_sum((Sum){sum.walk, sum.step, inner}, factors[!second], 0, depth + 1);
}

static bool picks_a_run(const Stage *stage) {
    for (size_t k = 0; k < stage->shape.width; k++)
        if (stage->columns[k] != stage->columns[0] + k)
            return false;
    return true;
}

// Adds the row's features from `column` on to the gate's sum.
// NOLINTNEXTLINE(misc-no-recursion): DEEPEST_SUM bounds it
static bool read_sum(Sum sum, Label row, size_t column, size_t depth) {
    const Walk *walk = sum.walk;
    for (;; row = before(walk, row)) {
        const Stage *stage = stage_of(walk, row);
        const Tensor *weights = stage->layer.directions[0].weights;
        if (stage->role == ROLE_COLUMNS && picks_a_run(stage))
            column += stage->columns[0];
        else if (stage->role != ROLE_SCALE || !tensor_is_all(&weights[WEIGHT_KERNEL], 1) ||
                 !add_bias(sum.gate, &weights[WEIGHT_BIAS], column))
            break;
    }
    if (stage_of(walk, row)->role == ROLE_LAYER && stage_of(walk, row)->layer.kind == LAYER_DENSE)
        return read_dense(sum, row, column);
    const Label *parts = term_operands(walk, row, '+');
    if (depth == DEEPEST_SUM)
        return false;
    if (parts)
        return read_sum(sum, parts[0], column, depth + 1) && read_sum(sum, parts[1], column, depth + 1);
    return sum.reset && !sum.reset->stage && stage_of(walk, row)->shape.width == sum.step->units &&
           read_reset_after(sum, row, depth);
}

static bool read_gate_with(const Walk *walk, Label row, CellStep *step, size_t index, Label *reset) {
    Gate *gate = &step->gates[index];
    *gate = (Gate){true, stage_of(walk, row)->layer.activation};
    return is_activation(walk, row) && read_sum((Sum){walk, step, gate, reset}, before(walk, row), 0, 0);
}

static bool read_gate(const Walk *walk, Label row, CellStep *step, size_t index) {
    return read_gate_with(walk, row, step, index, NULL);
}

// i·g, told apart by g having the activation that c goes through.
static bool read_written(const Walk *walk, Label row, Activation output, CellStep *step) {
    const Label *factors = term_operands(walk, row, '*');
    if (!factors)
        return false;
    bool g = activations_equal(stage_of(walk, factors[1])->layer.activation, output);
    return read_gate(walk, factors[!g], step, LSTM_I) && read_gate(walk, factors[g], step, LSTM_G) &&
           activations_equal(step->gates[LSTM_G].activation, output);
}

// f·c
static bool read_kept(const Walk *walk, Label row, CellStep *step) {
    const Label *factors = term_operands(walk, row, '*');
    if (!factors)
        return false;
    bool f = is_activation(walk, factors[1]);
    step->carried = factors[!f];
    return read_gate(walk, factors[f], step, LSTM_F);
}

// o·tanh(f·c + i·g)
static bool read_lstm(const Walk *walk, Label gate, Label activated, CellStep *step) {
    if (!is_activation(walk, activated) || !read_gate(walk, gate, step, LSTM_O))
        return false;
    Activation output = stage_of(walk, activated)->layer.activation;
    step->memory = before(walk, activated);
    const Label *parts = term_operands(walk, step->memory, '+');
    for (size_t k = 0; parts && k < 2; k++)
        if (read_written(walk, parts[k], output, step) && read_kept(walk, parts[1 - k], step))
            return true;
    return !parts && read_written(walk, step->memory, output, step);
}

static bool read_gru_gates(const Walk *walk, Label z, Label n, CellStep *step) {
    Label r = {0};
    return read_gate(walk, z, step, GRU_Z) && read_gate_with(walk, n, step, GRU_N, &r) &&
           (!r.stage || read_gate(walk, r, step, GRU_R));
}

// Whether the row is (1 − z)·n.
static bool read_gated_candidate(const Walk *walk, Label row, Label *z, Label *n) {
    const Label *factors = term_operands(walk, row, '*');
    for (size_t k = 0; factors && k < 2; k++) {
        *z = before(walk, factors[k]);
        *n = factors[1 - k];
        if (stage_scales_by(walk, factors[k].stage, -1, 1))
            return true;
    }
    return false;
}

// Whether the row is h − n, where h may be zero.
static bool read_difference(const Walk *walk, Label row, Label n, Label *h) {
    const Label *parts = term_operands(walk, row, '-');
    *h = parts ? parts[0] : (Label){0};
    return parts ? labels_equal(parts[1], n)
                 : stage_scales_by(walk, row.stage, -1, 0) && labels_equal(before(walk, row), n);
}

// z·h + (1 − z)·n as Keras has it, or (h − n)·z + n as PyTorch has.
static bool read_gru(const Walk *walk, Label share, Label rest, CellStep *step) {
    Label z, n;
    if (read_gated_candidate(walk, rest, &z, &n))
        return other_factor(walk, share, z, &step->carried) && read_gru_gates(walk, z, n, step);
    const Label *factors = term_operands(walk, share, '*');
    for (size_t k = 0; factors && k < 2; k++)
        if (read_difference(walk, factors[k], rest, &step->carried))
            return read_gru_gates(walk, factors[1 - k], rest, step);
    return false;
}

bool cell_step_read(const Walk *walk, Label row, CellStep *step) {
    const Label *factors = term_operands(walk, row, '*'), *parts = term_operands(walk, row, '+');
    size_t units = stage_of(walk, row)->shape.width;
    for (size_t k = 0; k < 2; k++) {
        *step = (CellStep){factors ? LAYER_LSTM : LAYER_GRU, units};
        if ((factors && read_lstm(walk, factors[k], factors[1 - k], step)) ||
            (parts && read_gru(walk, parts[k], parts[1 - k], step)))
            return true;
    }
    Label z, n;
    *step = (CellStep){factors ? LAYER_GRU : LAYER_RNN, units};
    return factors ? read_gated_candidate(walk, row, &z, &n) && read_gru_gates(walk, z, n, step)
                   : read_gate(walk, row, step, 0);
}
