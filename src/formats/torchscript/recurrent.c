// PyTorch's recurrent layers and cells, and the packed sequences that they may read.
#include "formats/torchscript/script.h"

#include <string.h>

typedef struct {
    const char *op_type;
    size_t gates;
    int64_t order[4]; // where PyTorch keeps each of ONNX's gates
} Cell;

// The weights of one direction of one layer. The biases may be None.
enum { INPUT_WEIGHT, STATE_WEIGHT, INPUT_BIAS, STATE_BIAS, CELL_WEIGHTS };

static const Cell *cell_of(const Call *call) {
    static const Cell cells[] = {{"LSTM", 4, {0, 3, 1, 2}}, {"GRU", 3, {1, 0, 2}}, {"RNN", 1, {0}}};
    return &cells[string_equal(call->variant, "LSTM") ? 0 : string_equal(call->variant, "GRU") ? 1 : 2];
}

// Gives the number of units.
static int64_t check_weights(Pass *pass, const Cell *cell, const Value *x, Value **weights) {
    for (size_t k = 0; k < CELL_WEIGHTS; k++)
        if ((k < INPUT_BIAS || weights[INPUT_BIAS]->kind != VALUE_NONE) &&
            (weights[k]->kind != VALUE_TENSOR || weights[k]->rank != (k < INPUT_BIAS ? 2 : 1)))
            script_stop(pass, "its weights are not matrices with their biases");
    int64_t units = as_whole(pass, tensor_size(pass, weights[STATE_WEIGHT], 1));
    size_match(pass, weights[STATE_WEIGHT]->shape[0], size_of((double)cell->gates * (double)units));
    size_match(pass, x->shape[x->rank - 1], weights[INPUT_WEIGHT]->shape[1]);
    if (units < 1 || units > MAX_UNITS)
        script_stop(pass, "must have from 1 to %d units, the limit", MAX_UNITS);
    pass->ranks_fit = true;
    return units;
}

// The weights from `first` to `last` of each direction, end to end, with their gates in ONNX's order.
static const char *stacked(Pass *pass, const Cell *cell, Value *(*weights)[CELL_WEIGHTS], size_t directions,
                           size_t first, size_t last, int64_t units) {
    size_t rows = cell->gates * (size_t)units;
    int64_t *order = script_allocate(pass, rows, sizeof *order);
    for (size_t row = 0; row < rows; row++)
        order[row] = cell->order[row / (size_t)units] * units + (int64_t)row % units;
    const char *indices = onnx_add_ints(pass->graph, order, rows), *parts[2];
    for (size_t d = 0; d < directions; d++) {
        const char *own[2];
        for (size_t k = first; k <= last; k++)
            own[k - first] = APPLY(pass, "Gather", weights[d][k]->tensor, indices);
        parts[d] = APPLY(pass, "Unsqueeze",
                         first == last ? own[0] : onnx_with_int(NODE(pass, "Concat", own[0], own[1]), "axis", 0),
                         list_of_one(pass, 0));
    }
    return directions == 1 ? parts[0] : onnx_with_int(node_add(pass, "Concat", 1, parts, directions), "axis", 0);
}

static Value *gate(Pass *pass, const char *activation, Value *sums, int64_t index, int64_t units) {
    Value *part = tensor_slice(pass, sums, 1, index * units, (index + 1) * units);
    return activation ? tensor_unary(pass, activation, part) : part;
}

// One step, spelled out: the tracer finds the layer in the steps. An LSTM gives (h, c).
static Value *cell_step(const Call *call, Value *x, const Value *states, Value **weights) {
    Pass *pass = call->pass;
    const Cell *cell = cell_of(call);
    int64_t units = check_weights(pass, cell, x, weights);
    Value *h = states->items[0], *from_x = tensor_linear(pass, x, weights[INPUT_WEIGHT], weights[INPUT_BIAS]);
    Value *from_h = tensor_linear(pass, h, weights[STATE_WEIGHT], weights[STATE_BIAS]);
    if (cell->gates == 3) {
        Value *gates[2];
        for (int64_t k = 0; k < 2; k++)
            gates[k] = tensor_unary(
                pass, "Sigmoid",
                tensor_binary(pass, "Add", gate(pass, NULL, from_x, k, units), gate(pass, NULL, from_h, k, units)));
        Value *n = tensor_binary(pass, "Mul", gates[0], gate(pass, NULL, from_h, 2, units));
        n = tensor_unary(pass, "Tanh", tensor_binary(pass, "Add", gate(pass, NULL, from_x, 2, units), n));
        return tensor_binary(pass, "Add", n, tensor_binary(pass, "Mul", gates[1], tensor_binary(pass, "Sub", h, n)));
    }
    Value *sums = tensor_binary(pass, "Add", from_x, from_h);
    if (cell->gates == 1)
        return tensor_unary(pass, call->variant, sums);
    Value *kept = tensor_binary(pass, "Mul", gate(pass, "Sigmoid", sums, 1, units), states->items[1]);
    Value *c = tensor_binary(
        pass, "Add", kept,
        tensor_binary(pass, "Mul", gate(pass, "Sigmoid", sums, 0, units), gate(pass, "Tanh", sums, 2, units)));
    return TUPLE(pass, tensor_binary(pass, "Mul", gate(pass, "Sigmoid", sums, 3, units), tensor_unary(pass, "Tanh", c)),
                 c);
}

// Of (x, state, weight_ih, weight_hh, bias_ih, bias_hh). It is spelled out, and the tracer finds the layer in the
// steps.
static Value *one_step(const Call *call) {
    Pass *pass = call->pass;
    const Cell *cell = cell_of(call);
    Value *x = tensor_at(call, 0), *weights[CELL_WEIGHTS];
    const Value *states = cell->gates == 4 ? list_at(call, 1) : TUPLE(pass, argument_at(call, 1), pass->none);
    for (size_t k = 0; k < CELL_WEIGHTS; k++) {
        const Value *packed = argument_at(call, 2 + k % 2); // quantised weights bring their own biases
        weights[k] = packed->kind == VALUE_LIST && packed->count == 2 ? packed->items[k / 2] : argument_at(call, 2 + k);
    }
    if (x->rank != 2 || states->count != 2 || as_tensor(pass, states->items[0])->rank != 2)
        script_stop(pass, "needs an input and a state of 2 axes");
    return cell_step(call, x, states, weights);
}

typedef struct {
    const Call *call;
    const Cell *cell;
    Value *weights; // all of them in a row, or for each direction of each layer a list
    const Value *states, *lengths;
    size_t layers, directions;
    bool has_biases;
    Value *finals[2]; // each layer's h and c
} Stack;

static void find_weights(const Stack *stack, size_t index, Value **weights) {
    const Value *all = stack->weights;
    bool is_packed = all->items[0]->kind == VALUE_LIST;
    size_t each = is_packed || stack->has_biases ? CELL_WEIGHTS : INPUT_BIAS;
    all = is_packed ? all->items[index] : all;
    for (size_t k = 0, at = is_packed ? 0 : index * each; k < CELL_WEIGHTS; k++)
        weights[k] = k < each && at + k < all->count ? all->items[at + k] : stack->call->pass->none;
}

// A layer that is called on one step at a time is a cell, in a tensor of one step.
static Value *add_step(Stack *stack, size_t layer, Value *x, Value **weights) {
    Pass *pass = stack->call->pass;
    Value *states = script_list(pass, NULL, 0);
    for (size_t k = 0; k < stack->states->count; k++)
        script_append(pass, states,
                      tensor_squeeze(
                          pass, tensor_slice(pass, stack->states->items[k], 0, (int64_t)layer, (int64_t)layer + 1), 0));
    Value *next = cell_step(stack->call, tensor_squeeze(pass, x, 0), states, weights);
    for (size_t k = 0; k < stack->states->count; k++)
        script_append(pass, stack->finals[k],
                      tensor_unsqueeze(pass, next->kind == VALUE_LIST ? next->items[k] : next, 0));
    return stack->finals[0]->items[layer];
}

static Value *add_layer(Stack *stack, size_t layer, Value *x) {
    Pass *pass = stack->call->pass;
    size_t directions = stack->directions;
    Value *weights[2][CELL_WEIGHTS];
    int64_t units = 0;
    for (size_t d = 0; d < directions; d++) {
        find_weights(stack, layer * directions + d, weights[d]);
        units = check_weights(pass, stack->cell, x, weights[d]);
    }
    if (directions == 1 && !stack->lengths && size_is(x->shape[0], 1)) {
        if (pass->spells_steps)
            return add_step(stack, layer, x, weights[0]);
        if ((pass->spells_steps = weights[0][INPUT_WEIGHT]->has_stepped))
            start_again(pass);
        weights[0][INPUT_WEIGHT]->has_stepped = true;
    }
    pass->label = stack->call->name;
    label_by(pass, weights[0][INPUT_WEIGHT]);
    if (stack->layers > 1)
        pass->label = script_text(pass, "%s_l%zu", pass->label, layer);

    enum { FIRST_STATE = 5 };
    const char *inputs[FIRST_STATE + 2] = {
        x->tensor, stacked(pass, stack->cell, weights, directions, INPUT_WEIGHT, INPUT_WEIGHT, units),
        stacked(pass, stack->cell, weights, directions, STATE_WEIGHT, STATE_WEIGHT, units),
        weights[0][INPUT_BIAS]->kind == VALUE_NONE
            ? NULL
            : stacked(pass, stack->cell, weights, directions, INPUT_BIAS, STATE_BIAS, units),
        stack->lengths ? stack->lengths->tensor : NULL};
    Value *y = tensor_like(pass, x, NULL);
    for (size_t k = 0; k < stack->states->count; k++) {
        Value *state = stack->states->items[k];
        size_match(pass, state->shape[0], size_of((double)(stack->layers * directions)));
        size_match(pass, state->shape[1], x->shape[1]);
        size_match(pass, state->shape[2], size_of((double)units));
        inputs[FIRST_STATE + k] = (stack->layers == 1 ? state
                                                      : tensor_slice(pass, state, 0, (int64_t)(layer * directions),
                                                                     (int64_t)((layer + 1) * directions)))
                                      ->tensor;
        y->inputs |= state->inputs;
    }
    OnnxNode *node =
        node_add(pass, stack->cell->op_type, 1 + stack->states->count, inputs, FIRST_STATE + stack->states->count);
    onnx_set_int(node, "hidden_size", units);
    onnx_set_text(node, "direction", directions == 2 ? "bidirectional" : "forward");
    if (stack->cell->gates == 3)
        onnx_set_int(node, "linear_before_reset", 1);
    if (stack->cell->gates == 1)
        onnx_set_texts(node, "activations", (const char *[]){stack->call->variant, stack->call->variant}, directions);

    y->is_whole = false;
    y->shape[2] = size_of((double)units);
    for (size_t k = 0; k < stack->states->count; k++) {
        Value *final = tensor_like(pass, y, onnx_output(node, 1 + k));
        final->is_packed = false;
        final->shape[0] = size_of((double)directions);
        script_append(pass, stack->finals[k], final);
    }
    // From [steps, directions, batch, units].
    y->tensor = onnx_output(node, 0);
    shape_insert(pass, y, 1, size_of((double)directions));
    if (directions == 1)
        return tensor_squeeze(pass, y, 1);
    y = tensor_transpose(pass, y, 1, 2);
    y->tensor = APPLY(pass, "Reshape", y->tensor, onnx_add_ints(pass->graph, (int64_t[]){0, 0, -1}, 3));
    shape_remove(y, 2);
    y->shape[2] = size_of(2 * (double)units);
    return y;
}

// Of (x, state, weights, biases, layers, dropout, training, bidirectional, batch_first). A packed sequence has its
// batch sizes after x, and no batch_first.
static Value *recurrent(const Call *call) {
    Pass *pass = call->pass;
    const Value *sizes = argument_at(call, 1);
    size_t at = sizes->kind == VALUE_BATCH_SIZES ? 2 : 1;
    Stack stack = {call,
                   cell_of(call),
                   list_at(call, at + 1),
                   .lengths = at == 2 ? sizes->items[1] : NULL,
                   .layers = (size_t)CLAMP(whole_at(call, at + 3, 1), 1, MAX_LAYERS),
                   .directions = number_at(call, at + 6, 0) != 0 ? 2 : 1,
                   .has_biases = number_at(call, at + 2, 1) != 0,
                   .finals = {script_list(pass, NULL, 0), script_list(pass, NULL, 0)}};
    stack.states = stack.cell->gates == 4 ? list_at(call, at) : TUPLE(pass, argument_at(call, at));
    size_t each = stack.weights->count && stack.weights->items[0]->kind == VALUE_LIST ? 1
                  : stack.has_biases                                                  ? CELL_WEIGHTS
                                                                                      : INPUT_BIAS;
    if (stack.weights->count != stack.layers * stack.directions * each ||
        stack.states->count != (stack.cell->gates == 4 ? 2 : 1))
        return unsupported(call, "with a projection (proj_size)");
    Value *x = tensor_at(call, 0);
    if (x->rank != 3)
        script_stop(pass, "needs a tensor of 3 axes, and gets %zu", x->rank);
    for (size_t k = 0; k < stack.states->count; k++)
        if (stack.states->items[k]->kind != VALUE_TENSOR || stack.states->items[k]->rank != 3)
            script_stop(pass, "needs a state of 3 axes");
    size_t time_axis = at == 1 && number_at(call, 8, 0) != 0;
    x = tensor_transpose(pass, x, 0, time_axis);
    for (size_t layer = 0; layer < stack.layers; layer++)
        x = add_layer(&stack, layer, x);
    x = tensor_transpose(pass, x, 0, time_axis);
    Value *results = TUPLE(pass, tensor_like(pass, x, x->tensor));
    for (size_t k = 0; k < stack.states->count; k++)
        script_append(pass, results,
                      stack.layers == 1 ? stack.finals[k]->items[0] : tensor_concatenate(pass, stack.finals[k], 0));
    return results;
}

// The steps stay padded, and come first. The layers that read them get the lengths.
static Value *pack(const Call *call) {
    Pass *pass = call->pass;
    Value *x = tensor_at(call, 0), *lengths = tensor_at(call, 1);
    if (x->rank < 2 || lengths->rank != 1)
        script_stop(pass, "needs a sequence, and one length for each input");
    if (!lengths->inputs)
        return unsupported(call, "with lengths that the trace has made constant");
    learn_whole(pass, lengths);
    x = tensor_transpose(pass, x, 0, number_at(call, 2, 0) != 0);
    x = tensor_like(pass, x, x->tensor);
    x->is_packed = true;
    Value *sizes = TUPLE(pass, tensor_like(pass, x, x->tensor), tensor_like(pass, lengths, lengths->tensor));
    sizes->kind = VALUE_BATCH_SIZES;
    return TUPLE(pass, x, sizes);
}

// Of (steps, batch sizes, batch_first, padding, total length).
static Value *unpack(const Call *call) {
    const Value *sizes = argument_at(call, 1);
    if (sizes->kind != VALUE_BATCH_SIZES || number_at(call, 3, 0) != 0 || tensor_at(call, 0)->rank < 2)
        return unsupported(call, "with a padding_value");
    script_note(call->pass, "pad_packed_sequence pads to the length of the data, not of the longest input in a batch");
    Value *x = tensor_like(call->pass, tensor_at(call, 0), tensor_at(call, 0)->tensor);
    x->is_packed = false;
    return TUPLE(call->pass, tensor_transpose(call->pass, x, 0, number_at(call, 2, 0) != 0), sizes->items[1]);
}

const Operator script_recurrent_operators[] = {
    {"lstm quantized_lstm", recurrent, "LSTM"},
    {"gru quantized_gru", recurrent, "GRU"},
    {"rnn_tanh", recurrent, "Tanh"},
    {"rnn_relu", recurrent, "Relu"},
    {"lstm_cell quantized.quantized_lstm_cell_dynamic", one_step, "LSTM"},
    {"gru_cell quantized.quantized_gru_cell_dynamic", one_step, "GRU"},
    {"rnn_tanh_cell quantized.quantized_rnn_tanh_cell_dynamic", one_step, "Tanh"},
    {"rnn_relu_cell quantized.quantized_rnn_relu_cell_dynamic", one_step, "Relu"},
    {"_pack_padded_sequence", pack},
    {"_pad_packed_sequence", unpack},
    {0},
};
