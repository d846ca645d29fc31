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
        float alpha =
            next_parameter(walk, "activation_alpha", &used[0], activation->alpha != 0 ? activation->alpha : 1);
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
static bool read_matrix(Walk *walk, const CellKind *cell, const Value *stored, size_t d, const size_t *order,
                        Tensor *tensor) {
    size_t columns = stored->shape[1], units = columns / layer_gates(&(Layer){cell->kind}), inputs = stored->shape[2];
    if (!walk_tensor(walk, tensor, inputs, columns))
        return false;
    for (size_t column = 0; column < columns; column++) {
        size_t from = d * columns + cell->file_gate[column / units] * units + column % units;
        for (size_t k = 0; k < inputs; k++)
            tensor->values[(order ? order[k] : k) * columns + column] =
                (float)stored->elements[from * inputs + k].number;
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

static bool read_weights(Walk *walk, const CellKind *cell, const size_t *order, Stage *stage) {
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
        if (!read_matrix(walk, cell, kernel, d, order, &weights[WEIGHT_KERNEL]) ||
            !read_matrix(walk, cell, recurrent, d, NULL, &weights[WEIGHT_RECURRENT]) ||
            (bias->elements && !read_biases(walk, cell, d, units, layer)))
            return false;
    }
    return true;
}

// Y is [steps, directions, batch, units] and Y_h lacks the steps; with layout 1 the batch comes first in both.
// A label keeps the step of the input that it answers, whichever way the node reads.
static bool write_outputs(Walk *walk, size_t index, const Steps *order, size_t first, size_t steps) {
    const Stage *stage = &walk->stages[index];
    size_t directions = stage->layer.direction_count, batch = walk->batch;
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
            all->elements[row * units + u] = onnx_element((Label){index, input, first + step, d * units + u});
            if (is_final)
                state[u] = all->elements[row * units + u];
        }
    }
    return true;
}

// Gives Y_h or Y_c the labels of stages that take each direction's final state.
static bool write_final_states(Walk *walk, size_t index, Signal signal, bool batch_first, Value *out) {
    size_t directions = walk->stages[index].layer.direction_count, states[] = {index, index};
    *out = walk->out[OUT_HIDDEN];
    for (size_t d = 0; d < directions; d++)
        if (!stage_final_state(walk, &states[d], signal, d))
            return false;
    if (!walk_allocate(walk, out))
        return false;
    for (size_t k = 0, units = out->shape[2]; k < out->count; k++) {
        size_t row = k / units;
        out->elements[k] = onnx_element((Label){states[batch_first ? row % directions : row / walk->batch],
                                                batch_first ? row / directions : row % walk->batch, 0, k % units});
    }
    return true;
}

// One direction's part of an initial state, as a vector.
static bool read_state(Walk *walk, Value state, size_t direction, const Stage *cell, bool batch_first, size_t *stage) {
    size_t directions = cell->layer.direction_count, units = cell->shape.width / directions;
    if (!state.elements) {
        state =
            (Value){.rank = 3, {batch_first ? walk->batch : directions, batch_first ? directions : walk->batch, units}};
        if (!walk_allocate(walk, &state))
            return false;
    }
    if (state.kind == VALUE_SETTING || state.rank != 3 || state.shape[batch_first] != directions ||
        state.shape[!batch_first] != walk->batch || state.shape[2] != units)
        return FAIL(walk->error, "its initial state does not fit its units and its batch; export the model again");
    if (!value_slice(walk, &state, batch_first, (int64_t)direction, 1, 1, &state))
        return false;
    state = value_as_table(&state, walk->batch, 1, units);
    if (state.kind == VALUE_DATA)
        return table_stage(walk, &state, stage);
    Stage constant;
    float *values = stage_constant(walk, 1, units, &constant);
    for (size_t k = 0; values && units && k < state.count; k++) {
        if (k >= units && values[k % units] != (float)state.elements[k].number)
            return FAIL(walk->error,
                        "its initial state differs between the inputs of a batch; export the model with a batch of 1");
        values[k % units] = (float)state.elements[k].number;
    }
    return values && stage_add(walk, constant, stage);
}

static bool read_states(Walk *walk, Stage *stage, bool batch_first) {
    const Value *in = walk->in;
    if (value_is_all(&in[IN_HIDDEN], 0) && value_is_all(&in[IN_CELL], 0))
        return true;
    size_t each = layer_states(&stage->layer), count = each * stage->layer.direction_count, states[4];
    for (size_t k = 0; k < count; k++)
        if (!read_state(walk, in[IN_HIDDEN + k % each], k / each, stage, batch_first, &states[k]))
            return false;
    return stage_set_others(walk, stage, states, count);
}

// Masks the steps from each input's length on.
static bool read_lengths(Walk *walk, size_t *stage) {
    size_t length;
    const Stage *source = &walk->stages[*stage];
    if (source->layer.kind == LAYER_SET_MASK && !source->other_count)
        *stage = source->parent;
    return onnx_count_stage(walk, &walk->in[IN_LENGTHS], &length) &&
           stage_append(walk, stage, LAYER_SET_MASK, length, walk->stages[*stage].shape);
}

// After its length an input's Y is zeros, which later nodes read as any other step.
static bool write_results(Walk *walk, size_t index, const Steps *steps) {
    size_t unmasked = index;
    Value *out = walk->out;
    const Slot *memory =
        walk->node->n_outputs > OUT_CELL ? onnx_slot(walk->graph, walk->node->outputs[OUT_CELL]) : NULL;
    if (!write_outputs(walk, index, steps, 0, walk->stages[index].shape.steps) ||
        (memory && memory->needed && walk->stages[index].layer.kind == LAYER_LSTM &&
         !write_final_states(walk, index, SIGNAL_C, steps->batch_first, &out[OUT_CELL])))
        return false;
    if (!walk->stages[index].layer.zero_masked)
        return true;
    if (!stage_append(walk, &unmasked, LAYER_SET_MASK, 0, walk->stages[index].shape))
        return false;
    value_set_stage(&out[OUT_STEPS], unmasked);
    return write_final_states(walk, index, SIGNAL_H, steps->batch_first, &out[OUT_HIDDEN]);
}

static bool read_input(Walk *walk, Steps *steps, Rows *rows) {
    const Value *data = &walk->in[IN_DATA], *lengths = &walk->in[IN_LENGTHS];
    *steps = (Steps){.batch_first = onnx_int(walk, "layout", 0) != 0, .may_reverse = lengths->kind != VALUE_DATA};
    if (data->rank != 3)
        return FAIL(walk->error, "its input has %zu axes, and needs 3; export the model again", data->rank);
    if (lengths->kind != VALUE_DATA && !value_is_all(lengths, (double)data->shape[steps->batch_first]))
        return FAIL(
            walk->error,
            "sequence_lens is a constant shorter than the input; export the model with the lengths as an input");
    if (!walk->first_inputs)
        walk->first_inputs = walk->in[IN_KERNEL].shape[2];
    if (data->shape[!steps->batch_first] != walk->batch)
        return FAIL(walk->error, "does not read each input's steps as one sequence; check batch_first, and export "
                                 "the model again");
    // The kernel follows features that are only in another order, as after a frame's are flattened.
    return rows_read(walk, data, 2, ROWS_ANY_COLUMNS, rows) &&
           (rows_hold_all(walk, rows) || rows_select_columns(walk, rows));
}

// Whether the state is that of each input in turn, at this step of the stage.
static bool is_state_at(const Walk *walk, const Value *state, size_t stage, size_t step) {
    size_t units = walk->stages[stage].shape.width;
    bool ok = state->kind == VALUE_DATA && state->count == walk->batch * units;
    for (size_t k = 0; ok && k < state->count; k++)
        ok = state->elements[k].label == onnx_element((Label){stage, k / units, step, k % units}).label;
    return ok;
}

// Whether the node goes on from the step before, of an equal stage.
static bool goes_on(const Walk *walk, const Stage *stage, size_t step, size_t *index) {
    const Value *in = walk->in;
    size_t memory = value_stage(&in[IN_CELL]);
    const Stage *known = &walk->stages[ *index = value_stage(&in[IN_HIDDEN])];
    Label shown = walk->stages[memory].shown;
    return known->parent == stage->parent && layers_equal(&known->layer, &stage->layer) &&
           is_state_at(walk, &in[IN_HIDDEN], *index, step - 1) &&
           (stage->layer.kind != LAYER_LSTM ||
            (shown.stage == *index && shown.step == step - 1 && is_state_at(walk, &in[IN_CELL], memory, 0)));
}

// The results of a node that is one step of a stage. Its Y_c is the final state after just the steps so far.
static bool write_step(Walk *walk, size_t index, size_t step, const Steps *order) {
    Stage so_far = walk->stages[index];
    Value *memory = &walk->out[OUT_CELL];
    if (!write_outputs(walk, index, order, step, 1))
        return false;
    if (so_far.layer.kind != LAYER_LSTM)
        return true;
    size_t shorter;
    so_far.shape.steps = step + 1;
    if (!steps_take_run(walk, 0, 1, step + 1, &so_far.parent) || !stage_add(walk, so_far, &shorter) ||
        !write_final_states(walk, shorter, SIGNAL_C, order->batch_first, memory))
        return false;
    walk->stages[value_stage(memory)].shown = (Label){index, .step = step};
    return true;
}

// A node that a loop calls on each step in turn, with the state that it last returned, is one layer.
static bool add_cell(Walk *walk, Stage stage, const Rows *rows, Steps *steps) {
    Layer *layer = &stage.layer;
    size_t index, step = rows->places[0].step;
    if (rows_are_one_step(walk, rows) && stage.shape.steps > 1 && layer->direction_count == 1 &&
        !layer->directions[0].reads_backwards && !layer->zero_masked) {
        if (!step)
            return read_states(walk, &stage, steps->batch_first) && stage_add(walk, stage, &index) &&
                   write_step(walk, index, 0, steps);
        if (goes_on(walk, &stage, step, &index))
            return write_step(walk, index, step, steps);
    }
    if (!steps_read(walk, rows, steps) || (layer->zero_masked && !read_lengths(walk, &steps->stage)))
        return false;
    stage.parent = steps->stage;
    stage.shape = (Shape){walk->stages[steps->stage].shape.steps, stage.shape.width, true};
    for (Direction *direction = layer->directions; direction < layer->directions + layer->direction_count; direction++)
        direction->reads_backwards = direction->writes_backwards = direction->reads_backwards != steps->reversed;
    return read_states(walk, &stage, steps->batch_first) && stage_add(walk, stage, &index) &&
           write_results(walk, index, steps);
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
    layer->cell_clip = onnx_float(walk, "cell_clip", 0);
    layer->zero_masked = walk->in[IN_LENGTHS].kind == VALUE_DATA;
    Steps steps;
    Rows rows;
    if (!check_options(walk) || !read_activations(walk, cell, layer) || !read_input(walk, &steps, &rows))
        return false;
    stage.parent = rows.stage;
    stage.shape = walk->stages[rows.stage].shape;
    for (size_t d = 0; d < layer->direction_count; d++)
        layer->directions[d].reads_backwards = layer->directions[d].writes_backwards = reverse || d == 1;
    return read_weights(walk, cell, rows.columns, &stage) && add_cell(walk, stage, &rows, &steps);
}
