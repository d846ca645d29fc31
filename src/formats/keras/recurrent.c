// Keras's recurrent layers and their wrappers, with the weights in each layout that Keras has had.
#include "formats/keras/import.h"
#include "rnnscope/base/memory.h"

#include <string.h>

typedef struct {
    const char *name;
    LayerKind kind;
    bool is_cudnn;
} CellClass;

static const CellClass cell_classes[] = {
    {"LSTM", LAYER_LSTM},     {"LSTMCell", LAYER_LSTM},     {"CuDNNLSTM", LAYER_LSTM, true},
    {"GRU", LAYER_GRU},       {"GRUCell", LAYER_GRU},       {"CuDNNGRU", LAYER_GRU, true},
    {"SimpleRNN", LAYER_RNN}, {"SimpleRNNCell", LAYER_RNN},
};

static const CellClass *find_cell_class(const cJSON *cell, Error *error) {
    for (size_t k = 0; k < COUNT_OF(cell_classes); k++)
        if (keras_is(cell, cell_classes[k].name) && keras_is_built_in(cell))
            return &cell_classes[k];
    FAIL(error, "%s is not supported inside it; use Keras's own LSTM, GRU or SimpleRNN", keras_class(cell));
    return NULL;
}

// The entry that holds the units and activations.
static const cJSON *cell_of(const cJSON *entry) {
    return keras_is(entry, "RNN") ? keras_option(entry, "cell") : entry;
}

// The first cell of StackedRNNCells, which the others follow; or NULL.
static const cJSON *stacked_cells(const cJSON *entry) {
    const cJSON *cell = cell_of(entry);
    return keras_is(cell, "StackedRNNCells") ? cJSON_GetArrayItem(keras_option(cell, "cells"), 0) : NULL;
}

const cJSON *backward_of(const cJSON *bidirectional) {
    return keras_option(bidirectional, keras_option(bidirectional, "backward_layer") ? "backward_layer" : "layer");
}

// Keras 1 keeps three arrays for each gate, unless it was told to fuse them for a GPU.
static bool has_arrays_per_gate(const cJSON *cell) {
    return keras_option(cell, "inner_activation") &&
           !string_equal(cJSON_GetStringValue(keras_option(cell, "consume_less")), "gpu");
}

static size_t count_cell(const cJSON *cell) {
    return has_arrays_per_gate(cell) ? (keras_is(cell, "LSTM") ? 12U : 9U) : 2U + has_bias(cell);
}

KerasCounts count_recurrent(const cJSON *entry) {
    size_t count = stacked_cells(entry) ? 0 : count_cell(cell_of(entry));
    for (const cJSON *cell = stacked_cells(entry); cell; cell = cell->next)
        count += count_cell(cell);
    return (KerasCounts){count};
}

KerasCounts count_bidirectional(const cJSON *entry) {
    return (KerasCounts){count_recurrent(keras_option(entry, "layer")).trained +
                         count_recurrent(backward_of(entry)).trained};
}

static bool take_gate(Import *import, Tensor *whole, size_t gate, size_t gates, Error *error) {
    Tensor part = {0};
    bool ok = take_tensor(import, &part, error) &&
              (whole->values || tensor_allocate(whole, part.rows, part.columns * gates, error));
    if (ok && (whole->rows != part.rows || whole->columns != part.columns * gates))
        ok = FAIL(error, "its gates have weights of different shapes; save the model again");
    for (size_t row = 0; ok && row < part.rows; row++)
        memcpy(whole->values + row * whole->columns + gate * part.columns, part.values + row * part.columns,
               part.columns * sizeof(float));
    free(part.values);
    return ok;
}

static bool take_gates(Import *import, Tensor *weights, size_t gates, Error *error) {
    static const size_t lstm_order[] = {0, 2, 1, 3}; // the file has i, c, f, o
    for (size_t k = 0; k < gates; k++)
        for (WeightKind kind = WEIGHT_KERNEL; kind <= WEIGHT_BIAS; kind++)
            if (!take_gate(import, &weights[kind], gates == 4 ? lstm_order[k] : k, gates, error))
                return false;
    return true;
}

// cuDNN fills each gate's block of columns with that gate's transpose, row after row.
static void undo_cudnn_layout(Tensor *tensor, size_t units) {
    float *stored = duplicate(tensor->values, tensor->rows * tensor->columns, sizeof(float));
    for (size_t row = 0; row < tensor->rows; row++) {
        for (size_t column = 0; column < tensor->columns; column++) {
            size_t unit = column % units, at = unit * tensor->rows + row;
            tensor->values[row * tensor->columns + column] =
                stored[at / units * tensor->columns + column - unit + at % units];
        }
    }
    free(stored);
}

// Sums an input and a recurrent bias, but for the part that a GRU's reset gate multiplies.
static bool merge_biases(const Layer *layer, Tensor *weights, size_t units, Error *error) {
    Tensor *bias = &weights[WEIGHT_BIAS];
    size_t columns = units * layer_gates(layer), summed = layer->reset_after ? 2 * units : columns;
    if (layer->reset_after) {
        if (!tensor_allocate(&weights[WEIGHT_CANDIDATE_BIAS], 1, units, error))
            return false;
        memcpy(weights[WEIGHT_CANDIDATE_BIAS].values, bias->values + columns + summed, units * sizeof(float));
    }
    for (size_t k = 0; k < summed; k++)
        bias->values[k] += bias->values[columns + k];
    *bias = (Tensor){1, columns, bias->values};
    return true;
}

// As in Keras, the shape of the bias tells whether the weights are cuDNN's, whatever the class.
static bool convert_layout(const Layer *layer, Tensor *weights, size_t units, Error *error) {
    const Tensor *bias = &weights[WEIGHT_BIAS];
    size_t columns = units * layer_gates(layer);
    if (!bias->values || layer->kind == LAYER_RNN)
        return true;
    bool is_double = bias->rows * bias->columns == 2 * columns;
    if (layer->kind == LAYER_GRU && is_double != layer->reset_after)
        return FAIL(error, "its bias does not suit reset_after=%s; give the architecture that it was saved from",
                    layer->reset_after ? "True" : "False");
    if (is_double && bias->rows == 1 && weights[WEIGHT_RECURRENT].columns == columns) {
        undo_cudnn_layout(&weights[WEIGHT_KERNEL], units);
        undo_cudnn_layout(&weights[WEIGHT_RECURRENT], units);
    }
    return !is_double || merge_biases(layer, weights, units, error);
}

static bool take_direction(Import *import, const cJSON *cell, Layer *layer, size_t direction, Error *error) {
    Tensor *weights = layer->directions[direction].weights;
    bool ok = has_arrays_per_gate(cell) ? take_gates(import, weights, layer_gates(layer), error)
                                        : take_tensor(import, &weights[WEIGHT_KERNEL], error) &&
                                              take_tensor(import, &weights[WEIGHT_RECURRENT], error) &&
                                              (!has_bias(cell) || take_tensor(import, &weights[WEIGHT_BIAS], error));
    return ok &&
           check_kernel(import, cell, option_key(cell, "units", "output_dim"), &weights[WEIGHT_KERNEL],
                        layer_gates(layer), error) &&
           convert_layout(layer, weights, flow_features(&import->flow), error);
}

static bool read_cell(const Import *import, const cJSON *cell, Layer *layer, Error *error) {
    const CellClass *class = find_cell_class(cell, error);
    if (!class)
        return false;
    layer->kind = class->kind;
    layer->reset_after = class->kind == LAYER_GRU && keras_flag(cell, "reset_after", class->is_cudnn);
    layer->activation = (Activation){ACTIVATION_TANH};
    layer->gate_activation = (Activation){ACTIVATION_SIGMOID};
    return option_activation(import, cell, "activation", &layer->activation, error) &&
           option_activation(import, cell, option_key(cell, "recurrent_activation", "inner_activation"),
                             &layer->gate_activation, error);
}

// Unrolled, Keras lays the mask over a backward layer's outputs without reversing it, and so zeroes the wrong steps.
static bool check_unrolled(const Import *import, const cJSON *entry, bool backwards, bool zero_masked, Error *error) {
    return !(backwards && zero_masked && import->flow.carried && keras_flag(entry, "unroll", false) &&
             keras_flag(entry, "return_sequences", false)) ||
           FAIL(error, "with unroll=True, Keras zeroes the wrong steps of a masked sequence that it reads backwards, "
                       "which is not supported; train it with unroll=False");
}

// The states that a call is given, in the order in which its layers take them.
typedef struct {
    Flows flows;
    size_t taken;
} States;

// Keras 3 finds no mask for a call that has several tensors.
static bool start_recurrent(Import *import, States *states, Error *error) {
    for (size_t k = 1; k < import->argument_count; k++) {
        Argument *argument = &import->arguments[k];
        if (argument->is_tensor && (!argument->key || string_equal(argument->key, "initial_state"))) {
            flow_arrange(import, &argument->flow, false);
            APPEND(states->flows.items, states->flows.count, argument->flow);
        }
    }
    bool loses_mask = states->flows.count && import->writer.release >= KERAS_RELEASE(3, 0) && !import->is_given_mask;
    return flow_carry(import, &import->flow, loses_mask ? NO_MASK : import->flow.mask, error);
}

static bool take_states(States *states, Layer *layer, Error *error) {
    size_t from[5] = {layer->from[0]}, count = states->flows.count ? layer->direction_count * layer_states(layer) : 0;
    if (states->taken + count > states->flows.count)
        return FAIL(error, "is given too few initial states; save the model again");
    for (size_t k = 0; k < count; k++)
        from[k + 1] = states->flows.items[states->taken++].value;
    layer_set_sources(layer, from, count + 1);
    layer->starts_silent = count > 0;
    return true;
}

static Layer *add_cell(Import *import, const cJSON *entry, const cJSON *cell, Error *error) {
    Layer *layer = import_add(import, LAYER_RNN);
    layer->directions[0].reads_backwards = keras_flag(entry, "go_backwards", false);
    layer->stateful = keras_flag(entry, "stateful", false);
    return read_cell(import, cell, layer, error) && take_direction(import, cell, layer, 0, error) ? layer : NULL;
}

// `last_row` is 0, or a value that holds the layer's last row already.
static void add_final_states(Import *import, size_t value, size_t last_row) {
    Model *model = import->model;
    const Layer cell = model->layers[value - 1];
    size_t units = cell.directions[0].weights[WEIGHT_KERNEL].columns / layer_gates(&cell);
    // A model that only reads on from h stays a chain.
    bool h_is_last_row = import->has_two_ends && cell.direction_count == 1 && cell.from_count == 1 &&
                         !cell.zero_masked && !cell.directions[0].writes_backwards;
    for (size_t k = 0; k < cell.direction_count * layer_states(&cell); k++) {
        bool is_row = k == 0 && h_is_last_row;
        if (!is_row || !last_row) {
            Layer *state = model_add_from(model, is_row ? LAYER_REDUCE : LAYER_FINAL_STATE, cell.name, &value, 1);
            state->implicit = true;
            state->signal = is_row ? 0 : k % layer_states(&cell) ? SIGNAL_C : SIGNAL_H;
            state->direction = k / layer_states(&cell);
        }
        import_give(
            import,
            (Flow){.value = is_row && last_row ? last_row : model_last_value(model), .rank = 1, .sizes = {units}});
    }
}

// Ends the last `count` layers, which are one in Keras.
static void end_recurrent(Import *import, const cJSON *entry, size_t count, bool zero_masked) {
    Model *model = import->model;
    size_t last = model_last_value(model), last_row = 0;
    if (!keras_flag(entry, "return_sequences", false)) {
        model_add_final_state(model);
        last_row = model_last_value(model);
        import->flow = (Flow){.value = last_row, .rank = 1, .sizes = { flow_features(&import->flow) }};
    }
    model->layers[last - 1].zero_masked = zero_masked;
    for (size_t value = last + 1 - count; keras_flag(entry, "return_state", false) && value <= last; value++)
        add_final_states(import, value, value == last ? last_row : 0);
}

// Each of StackedRNNCells becomes a layer, and hands its rows on in the order of the input.
static bool add_stack(Import *import, const cJSON *first, States *states, size_t *count, Error *error) {
    *count = 0;
    for (const cJSON *cell = first; cell; cell = cell->next) {
        if (*count == MAX_RNNS)
            return FAIL(error, "StackedRNNCells is not supported over %d cells; use one layer each", MAX_RNNS);
        Layer *layer = add_cell(import, import->entry, cell, error);
        if (!layer || !take_states(states, layer, error))
            return false;
        layer->directions[0].writes_backwards = cell->next && layer->directions[0].reads_backwards;
        free(layer->name);
        layer->name = string_format("%s/%zu", import->name, (*count)++);
    }
    return true;
}

bool add_recurrent(Import *import, Error *error) {
    const cJSON *entry = import->entry, *stack = stacked_cells(entry);
    bool zero_masked = keras_flag(entry, "zero_output_for_mask", false);
    States states = {0};
    size_t count = 1;
    Layer *layer = NULL;
    bool ok = start_recurrent(import, &states, error) &&
              check_unrolled(import, entry, keras_flag(entry, "go_backwards", false), zero_masked, error) &&
              (stack ? add_stack(import, stack, &states, &count, error)
                     : (layer = add_cell(import, entry, cell_of(entry), error)) && take_states(&states, layer, error));
    if (ok)
        end_recurrent(import, entry, count, zero_masked);
    free(states.flows.items);
    return ok;
}

static bool read_merge(const cJSON *entry, Merge *merge, Error *error) {
    static const char *const names[] = {
        [MERGE_CONCAT] = "concat", [MERGE_SUM] = "sum", [MERGE_PRODUCT] = "mul", [MERGE_MEAN] = "ave"};
    const cJSON *mode = json_get(json_get(entry, "config"), "merge_mode");
    for (*merge = 0; *merge < COUNT_OF(names); ++*merge)
        if (!mode || cJSON_IsNull(mode) || string_equal(cJSON_GetStringValue(mode), names[*merge]))
            return true;
    return FAIL(error, "its merge_mode is not supported; use concat, sum, mul or ave");
}

static bool add_backward(Import *import, const cJSON *backward, Layer *layer, Error *error) {
    Layer other = {0};
    size_t units = flow_features(&import->flow);
    if (!read_cell(import, cell_of(backward), &other, error))
        return false;
    bool same = other.kind == layer->kind && other.reset_after == layer->reset_after &&
                activations_equal(other.activation, layer->activation) &&
                activations_equal(other.gate_activation, layer->gate_activation);
    if (same && !take_direction(import, cell_of(backward), layer, 1, error))
        return false;
    layer->direction_count = 2;
    layer->directions[1].reads_backwards = !layer->directions[0].reads_backwards;
    layer->directions[1].writes_backwards = true;
    return (same && flow_features(&import->flow) == units) ||
           FAIL(error, "a backward_layer of another class, size or activation is not supported; use the same for both");
}

// With merge_mode=None, each direction is an output.
static void part_directions(Import *import) {
    Flow both = import->flow, backward = both;
    long units = (long)flow_features(&both) / 2;
    flow_select_features(import, &import->flow, (Indices){0, units, 1}, "forward");
    flow_select_features(import, &backward, (Indices){units, 2 * units, 1}, "backward");
    import_give(import, backward);
    Flow *others = import->others.items;
    memmove(others + 1, others, (import->others.count - 1) * sizeof *others);
    others[0] = backward;
}

bool add_bidirectional(Import *import, Error *error) {
    const cJSON *forward = keras_option(import->entry, "layer");
    States states = {0};
    Layer *layer = start_recurrent(import, &states, error) ? add_cell(import, forward, cell_of(forward), error) : NULL;
    bool ok = layer && read_merge(import->entry, &layer->merge, error) &&
              add_backward(import, backward_of(import->entry), layer, error) && take_states(&states, layer, error);
    free(states.flows.items);
    if (!ok)
        return false;
    import->flow.sizes[1] *= layer->merge == MERGE_CONCAT ? 2 : 1;
    // Keras apart from TensorFlow repeats the last output at a masked step, as it does without the wrapper.
    bool zeroes = import->writer.release >= KERAS_RELEASE(2, import->writer.in_tensorflow ? 2 : 4);
    if (!check_unrolled(import, layer->directions[0].reads_backwards ? forward : backward_of(import->entry), true,
                        zeroes, error))
        return false;
    end_recurrent(import, forward, 1, zeroes && keras_flag(forward, "return_sequences", false));
    if (cJSON_IsNull(json_get(json_get(import->entry, "config"), "merge_mode")))
        part_directions(import);
    return true;
}
