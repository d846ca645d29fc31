// LSTM, GRU and RNN nodes.
#include "formats/onnx/onnx.h"

enum { IN_DATA, IN_KERNEL, IN_RECURRENT, IN_BIAS, IN_LENGTHS, IN_HIDDEN, IN_CELL, IN_PEEPHOLES };
enum { OUT_STEPS, OUT_HIDDEN, OUT_CELL };

typedef struct {
    LayerKind kind;
    size_t activations;  // for each direction
    size_t file_gate[4]; // where the file keeps each of our gates
} CellKind;

static const CellKind cell_kinds[] = {
    {LAYER_LSTM, 3, {0, 2, 3, 1}},
    {LAYER_GRU, 2, {0, 1, 2}},
    {LAYER_RNN, 1, {0}},
};

static bool check_options(Walk *walk) {
    const Value *in = walk->in;
    if (onnx_attribute(walk->node, "clip"))
        return FAIL(walk->error, "its clip attribute is not supported; " EXPORT_WITHOUT);
    if (onnx_int(walk, "input_forget", 0))
        return FAIL(walk->error, "input_forget is not supported; " EXPORT_WITHOUT);
    if (in[IN_PEEPHOLES].kind != VALUE_CONSTANT || !value_is_all(&in[IN_PEEPHOLES], 0))
        return FAIL(walk->error, "peepholes are not supported; export the model without them");
    if (!value_is_all(&in[IN_HIDDEN], 0) || !value_is_all(&in[IN_CELL], 0))
        return FAIL(walk->error, "its initial state is not zero; export the model with a zero initial state, or "
                                 "with the state as an input");
    const Slot *memory =
        walk->node->n_outputs > OUT_CELL ? onnx_slot(walk->graph, walk->node->outputs[OUT_CELL]) : NULL;
    if (memory && memory->needed)
        return FAIL(walk->error, "the output depends on its cell state Y_c; export a head that reads the hidden state");
    for (size_t k = IN_KERNEL; k <= IN_BIAS; k++)
        if (in[k].kind != VALUE_CONSTANT)
            return FAIL(walk->error, "its weights are not in the file; export the model with export_params=True");
    return true;
}

// The lists of alphas and betas have an entry only for each activation that takes one.
static float next_parameter(const Walk *walk, const char *name, size_t *used, float otherwise) {
    const Onnx__Attribute *list = onnx_attribute(walk->node, name);
    return list && *used < list->n_reals ? list->reals[(*used)++] : otherwise;
}

static bool read_activation(Walk *walk, const char *name, size_t used[2], Activation *activation) {
    bool known = onnx_activation_named(name, activation);
    ActivationKind kind = activation->kind;
    if (known && (kind == ACTIVATION_LINEAR || activation->alpha != 0)) {
        float alpha = next_parameter(walk, "activation_alpha", &used[0], activation->alpha ? activation->alpha : 1);
        known = kind != ACTIVATION_LINEAR || alpha == 1;
        activation->alpha = kind == ACTIVATION_LINEAR ? 0 : alpha;
    }
    if (known && (kind == ACTIVATION_LINEAR || kind == ACTIVATION_HARD_SIGMOID)) {
        float beta = kind == ACTIVATION_LINEAR ? 0 : 0.5F;
        known = next_parameter(walk, "activation_beta", &used[1], beta) == beta;
    }
    return known || FAIL(walk->error,
                         "activation %.60s is not supported with these parameters; use Tanh, Sigmoid, "
                         "Relu, or HardSigmoid with a beta of 0.5",
                         name);
}

static bool read_activations(Walk *walk, const CellKind *cell, Layer *layer) {
    const Onnx__Attribute *names = onnx_attribute(walk->node, "activations");
    size_t count = cell->activations * layer->direction_count, used[2] = {0};
    if (names && names->n_texts < count)
        return FAIL(walk->error, "lists %zu activations, and needs %zu; export the model again", names->n_texts, count);
    for (size_t k = 0; names && k < count; k++) {
        Activation activation;
        if (!read_activation(walk, names->texts[k], used, &activation))
            return false;
        bool is_gate = cell->activations > 1 && k % cell->activations == 0;
        Activation *slot = is_gate ? &layer->gate_activation : &layer->activation;
        if (k < MIN(cell->activations, 2))
            *slot = activation;
        else if (!activations_equal(*slot, activation))
            return FAIL(walk->error, "its activations differ between directions, or between candidate and output; "
                                     "export the model with the same for both");
    }
    return true;
}

// From [directions, gates·units, inputs].
static bool read_matrix(Walk *walk, const CellKind *cell, const Value *stored, size_t d, size_t units, Tensor *tensor) {
    size_t columns = stored->shape[1], inputs = stored->shape[2];
    if (!walk_tensor(walk, tensor, inputs, columns))
        return false;
    for (size_t column = 0; column < columns; column++) {
        size_t from = d * columns + cell->file_gate[column / units] * units + column % units;
        for (size_t k = 0; k < inputs; k++)
            tensor->values[k * columns + column] = (float)stored->elements[from * inputs + k].number;
    }
    return true;
}

// From [directions, 2·gates·units]: the input's biases, then the state's.
static bool read_biases(Walk *walk, const CellKind *cell, size_t d, size_t units, Layer *layer) {
    Tensor *weights = layer->directions[d].weights;
    size_t columns = layer_gates(layer) * units;
    if (!walk_tensor(walk, &weights[WEIGHT_BIAS], 1, columns) ||
        (layer->reset_after && !walk_tensor(walk, &weights[WEIGHT_CANDIDATE_BIAS], 1, units)))
        return false;
    for (size_t column = 0; column < columns; column++) {
        size_t gate = column / units, unit = column % units;
        const Element *stored = walk->in[IN_BIAS].elements + 2 * d * columns + cell->file_gate[gate] * units + unit;
        bool apart = layer->reset_after && gate == 2;
        weights[WEIGHT_BIAS].values[column] = (float)(stored[0].number + (apart ? 0 : stored[columns].number));
        if (apart)
            weights[WEIGHT_CANDIDATE_BIAS].values[unit] = (float)stored[columns].number;
    }
    return true;
}

static bool read_weights(Walk *walk, const CellKind *cell, Stage *stage) {
    const Value *kernel = &walk->in[IN_KERNEL], *recurrent = &walk->in[IN_RECURRENT], *bias = &walk->in[IN_BIAS];
    Layer *layer = &stage->layer;
    size_t units = recurrent->shape[2], columns = layer_gates(layer) * units, rows = layer->direction_count * columns;
    if (kernel->rank != 3 || recurrent->rank != 3 || !recurrent->count || kernel->shape[1] != columns ||
        recurrent->shape[1] != columns || kernel->shape[2] != stage->shape.width ||
        kernel->shape[0] != layer->direction_count || recurrent->shape[0] != layer->direction_count ||
        (bias->elements && bias->count != 2 * rows) || onnx_int(walk, "hidden_size", (int64_t)units) != (int64_t)units)
        return FAIL(walk->error, "its weights do not fit its %s and its attributes; export the model again",
                    counted(stage->shape.width, "input feature").text);
    stage->shape.width = layer->direction_count * units;
    for (size_t d = 0; d < layer->direction_count; d++) {
        Tensor *weights = layer->directions[d].weights;
        if (!read_matrix(walk, cell, kernel, d, units, &weights[WEIGHT_KERNEL]) ||
            !read_matrix(walk, cell, recurrent, d, units, &weights[WEIGHT_RECURRENT]) ||
            (bias->elements && !read_biases(walk, cell, d, units, layer)))
            return false;
    }
    return true;
}

// Y is [steps, directions, batch, units] and Y_h lacks the steps; with layout 1 the batch comes first in both.
// A label keeps the step of the input that it answers, whichever way the node reads.
static bool write_outputs(Walk *walk, size_t index, const Steps *order) {
    const Stage *stage = &walk->stages[index];
    size_t steps = stage->shape.steps, directions = stage->layer.direction_count, batch = walk->batch;
    size_t units = stage->shape.width / directions;
    Value *all = &walk->out[OUT_STEPS], *final = &walk->out[OUT_HIDDEN];
    bool batch_first = order->batch_first;
    *all = batch_first ? (Value){VALUE_DATA, .rank = 4, .shape = {batch, steps, directions, units}}
                       : (Value){VALUE_DATA, .rank = 4, .shape = {steps, directions, batch, units}};
    *final = (Value){VALUE_DATA, .rank = 3,
                     .shape = {batch_first ? batch : directions, batch_first ? directions : batch, units}};
    if (!walk_allocate(walk, all) || !walk_allocate(walk, final))
        return false;
    for (size_t row = 0; row < steps * directions * batch; row++) {
        size_t input = batch_first ? row / (steps * directions) : row % batch;
        size_t rest = batch_first ? row % (steps * directions) : row / batch, d = rest % directions;
        size_t step = order->reversed ? steps - 1 - rest / directions : rest / directions;
        bool is_final = step == (stage->layer.directions[d].reads_backwards ? 0 : steps - 1);
        Element *state = final->elements + (batch_first ? input * directions + d : d * batch + input) * units;
        for (size_t u = 0; u < units; u++) {
            all->elements[row * units + u] = onnx_element((Label){index, input, step, d * units + u});
            if (is_final)
                state[u] = all->elements[row * units + u];
        }
    }
    return true;
}

static bool read_input(Walk *walk, Steps *steps) {
    const Value *data = &walk->in[IN_DATA], *lengths = &walk->in[IN_LENGTHS];
    *steps = (Steps){.batch_first = onnx_int(walk, "layout", 0) != 0, .may_reverse = true};
    if (data->kind == VALUE_STATE)
        return FAIL(walk->error, "reads a second input; export a model with one input");
    if (data->rank != 3)
        return FAIL(walk->error, "its input has %zu axes, and needs 3; export the model again", data->rank);
    if (lengths->kind != VALUE_CONSTANT || !value_is_all(lengths, (double)data->shape[steps->batch_first]))
        return FAIL(walk->error, "sequence_lens is not supported; export the model without packed sequences or masks");
    if (!walk->first_inputs)
        walk->first_inputs = walk->in[IN_KERNEL].shape[2];
    if (data->shape[!steps->batch_first] != walk->batch)
        return FAIL(walk->error, "does not read each input's steps as one sequence; check batch_first, and export "
                                 "the model again");
    Rows rows;
    return rows_read(walk, data, 2, ROWS_WHOLE, &rows) && steps_read(walk, &rows, steps);
}

bool onnx_recurrent(Walk *walk) {
    const CellKind *cell = &cell_kinds[onnx_is(walk, "GRU") + 2 * onnx_is(walk, "RNN")];
    const char *direction = onnx_text(walk, "direction", "forward");
    bool both = string_equal(direction, "bidirectional"), reverse = string_equal(direction, "reverse");
    if (!both && !reverse && !string_equal(direction, "forward"))
        return FAIL(walk->error, "its direction '%.60s' is unknown; export the model again", direction);
    Stage stage = stage_after(walk, STAGE_INPUT, ROLE_LAYER, cell->kind);
    Layer *layer = &stage.layer;
    layer->direction_count = both ? 2 : 1;
    layer->reset_after = onnx_int(walk, "linear_before_reset", 0) != 0;
    walk->graph->has_cell = true;
    Steps steps;
    if (!check_options(walk) || !read_activations(walk, cell, layer) || !read_input(walk, &steps))
        return false;
    stage.parent = steps.stage;
    stage.shape = walk->stages[steps.stage].shape;
    for (size_t d = 0; d < layer->direction_count; d++)
        layer->directions[d].reads_backwards = layer->directions[d].writes_backwards =
            (reverse || d == 1) != steps.reversed;
    size_t index;
    return read_weights(walk, cell, &stage) && stage_add(walk, stage, &index) && write_outputs(walk, index, &steps);
}
