// A model is a chain of layers with its weights in one layout, whatever file it came from.
//
// A reader calls model_new, model_add for each layer, then model_finish, which checks that the chain fits together.
// From then on the model is immutable and shared by reference count.
#pragma once

#include "rnnscope/base/limits.h"
#include "rnnscope/base/text.h"
#include "rnnscope/model/activation.h"

typedef enum {
    LAYER_LSTM,       // gates i, f, g, o
    LAYER_GRU,        // gates z, r, n; h = z·h₋₁ + (1 − z)·n
    LAYER_RNN,        // h = activation(W·x + U·h₋₁ + b)
    LAYER_DENSE,      // on every row; its activation is the next layer
    LAYER_ACTIVATION, //
    LAYER_EMBEDDING,  // ids to rows of the kernel
    LAYER_MASKING,    // masks, and zeroes, the steps whose features all equal mask_value
    LAYER_CONV1D,     // drops the mask; its activation is the next layer
    LAYER_POOL,       // REDUCE_MAX or REDUCE_MEAN over a window, padding left out; drops the mask
    LAYER_BATCH_NORM, // x·kernel + bias, with the moving statistics folded in
    LAYER_LAYER_NORM, // over the features of each row
    LAYER_REDUCE,     // a sequence to one vector
    LAYER_REPEAT,     // a vector to a sequence
    LAYER_IDENTITY,   // dropout and noise
    LAYER_KINDS
} LayerKind;

// The mean and the sum leave masked steps out. Flatten is step-major.
typedef enum { REDUCE_LAST, REDUCE_MEAN, REDUCE_MAX, REDUCE_SUM, REDUCE_FLATTEN } Reduction;
typedef enum { MERGE_CONCAT, MERGE_SUM, MERGE_PRODUCT, MERGE_MEAN } Merge;

// Row-major. `values` belongs to the model.
typedef struct {
    size_t rows, columns;
    float *values;
    bool absent; // a bias that the file lacks: zeros, which training leaves alone
} Tensor;

// With G gates of H units, gate after gate in the order given under LayerKind:
typedef enum {
    WEIGHT_KERNEL,         // [inputs, G·H]; embedding [vocabulary, H]; conv [size·inputs, H]; norms [1, H]
    WEIGHT_RECURRENT,      // [H, G·H]
    WEIGHT_BIAS,           // [1, G·H], input and recurrent biases summed
    WEIGHT_CANDIDATE_BIAS, // [1, H], GRU with reset_after only: the part of n's bias that r multiplies
    WEIGHT_KINDS
} WeightKind;

// One direction of a recurrent layer; other layers keep their weights in direction 0.
typedef struct {
    Tensor weights[WEIGHT_KINDS];
    bool reads_backwards;
    // False: the k-th result goes to output row k, so the last row is the final state. True: to row T−1−k.
    bool writes_backwards;
} Direction;

typedef struct {
    size_t size, stride, dilation;
    size_t pad_before, pad_after;
    bool pad_same;       // pad to ceil(T / stride) rows instead, the odd one after
    bool pad_odd_before; // with pad_same: the odd one goes in front
} Window;

typedef struct {
    LayerKind kind;
    char *name;
    bool implicit; // a part of the layer before it in the file, such as a dense layer's activation
    size_t units;  // the width of one direction's output; model_finish fills it in
    size_t direction_count;
    Direction directions[2];

    Activation activation;      // an activation layer's, or a cell's candidate and output
    Activation gate_activation; // recurrent
    bool reset_after;           // GRU: r multiplies U·h₋₁ rather than h₋₁
    bool zero_masked;           // recurrent: a masked step outputs zeros rather than the state it keeps
    bool stateful;              // recurrent: it was trained to start in the state that it last ended in
    Merge merge;                // recurrent with two directions
    bool mask_zero;             // embedding: id 0 is masked
    float mask_value;           // masking
    bool rescales;              // batch norm: a fixed change of units that the model makes itself, not a learned one
    float epsilon;              // layer norm
    Window window;              // conv, pool
    Reduction reduction;        // pool, reduce
    size_t repeats;             // repeat
} Layer;

// What flows between two layers, for one input. A vector has one step.
typedef struct {
    size_t steps, width;
    bool is_sequence, is_masked;
} Shape;

// One direction of one recurrent layer: what the user calls the layer under study.
typedef struct {
    char *name; // NAME, or NAME/forward and NAME/backward
    size_t layer, direction;
} RecurrentLayer;

typedef struct {
    _Atomic int references;
    char *path, *format;
    size_t steps;    // 0 when the file does not say
    size_t features; // 1 for ids; model_finish fills in a 0 from the first weights
    size_t batch;    // a fixed number of inputs side by side, each with a state of its own; else 0
    Layer *layers;
    size_t layer_count;
    RecurrentLayer *rnns;
    size_t rnn_count;
    Strings assumptions; // what the file could not say, and what we took instead
    Strings other_heads; // see model_other_heads
} Model;

Model *model_new(const char *path, const char *format);
// The layer has one direction, tanh, sigmoid gates and a unit window. The pointer lasts until the next model_add.
Layer *model_add(Model *model, LayerKind kind, const char *name);
// Adds the implicit layer that follows a dense or convolution layer; nothing for a linear activation.
void model_add_activation(Model *model, Activation activation);
// Ends the recurrent layer just added with each direction's final state.
void model_add_final_state(Model *model);
// Gives a tensor its shape and zeroed values.
bool tensor_allocate(Tensor *tensor, size_t rows, size_t columns, Error *error);
// For a reader, before it copies weights: a layer's units or an embedding's ids, and the whole model's weights.
bool layer_check_size(LayerKind kind, size_t size, Error *error);
bool model_check_weights(size_t count, Error *error);
bool model_check_steps(size_t steps, Error *error);
// Checks shapes and limits, adds absent biases and lists the recurrent layers. The error names the layer but not the
// file.
bool model_finish(Model *model, Error *error);

// A deep copy that the caller may change the values of, as training does.
Model *model_copy(const Model *model);
Model *model_retain(Model *model);
void model_release(Model *model);

// shapes[k] enters layer k and shapes[layer_count] is the output, for inputs of this many steps.
bool model_shapes(const Model *model, size_t steps, Shape *shapes, Error *error);
// The number of ids the model knows, or 0 if it reads numbers.
size_t model_vocabulary(const Model *model);
// The value that masks a step of the input, by being all of its features; NaN if the model masks none.
float model_mask_value(const Model *model);
// Whether row t of the output is about step t of an input of this many steps, as a tagger's is.
bool model_answers_each_step(const Model *model, size_t steps);
// Whether a Masking layer at the start of the model skips a step with these features.
bool model_masks_step(const Model *model, const float *row, size_t features);
size_t model_output_width(const Model *model);
// The activation that the output last went through.
ActivationKind model_output_activation(const Model *model);
size_t model_parameters(const Model *model);
// Names the first tensor that holds NaN or an infinity, and counts them, for the caller to free; or NULL.
char *model_weights_not_finite(const Model *model);
// Roughly, the multiply-adds for one input.
double model_work(const Model *model, size_t steps);
// The first direction of the last recurrent layer.
size_t model_default_rnn(const Model *model);
// A bidirectional layer's bare name means its first direction. The error lists the names.
bool model_find_rnn(const Model *model, const char *name, size_t *rnn, Error *error);

// The index in `rnns` of one direction of a recurrent layer.
static inline size_t model_rnn_at(const Model *model, size_t layer, size_t direction) {
    size_t rnn = 0;
    while (model->rnns[rnn].layer != layer)
        rnn++;
    return rnn + direction;
}
static inline const Layer *rnn_layer(const Model *model, size_t rnn) {
    return &model->layers[model->rnns[rnn].layer];
}
static inline const Direction *rnn_direction(const Model *model, size_t rnn) {
    return &rnn_layer(model, rnn)->directions[model->rnns[rnn].direction];
}

// "lstm", "dense" and so on.
const char *layer_kind_name(LayerKind kind);
const char *reduction_name(Reduction reduction);
bool layer_is_recurrent(const Layer *layer);
// Whether each output row depends on the same input row alone.
bool layer_is_rowwise(const Layer *layer);
// 4 for an LSTM, 3 for a GRU, else 1.
size_t layer_gates(const Layer *layer);
size_t layer_parameters(const Layer *layer);
// The rows of padding in front of an input of this many steps.
size_t window_pad_before(const Window *window, size_t steps);

// What a recurrent layer holds at each step, per unit.
typedef enum {
    SIGNAL_I,
    SIGNAL_F,
    SIGNAL_G,
    SIGNAL_O,
    SIGNAL_Z,
    SIGNAL_R,
    SIGNAL_N,
    SIGNAL_C,
    SIGNAL_H,
    SIGNALS
} Signal;

typedef struct {
    const char *name, *title; // "f", "forget"
    bool is_gate;             // in [0, 1]
    int slot;                 // its place among the layer's gates, or -1 for a state
} SignalInfo;

const SignalInfo *signal_info(Signal signal);
bool layer_has_signal(const Layer *layer, Signal signal);
// The state that holds a layer's memory: c for an LSTM, else h.
Signal layer_memory(const Layer *layer);

// A state is one vector for the whole model: for each of `rnns` in turn, its h, and then an LSTM's c.
size_t model_state_size(const Model *model);
size_t model_state_offset(const Model *model, size_t rnn, Signal signal);
bool model_is_stateful(const Model *model);
// Where state is carried, the stateful layers carry it; all do if none is marked so.
bool rnn_carries(const Model *model, size_t rnn);
// Zeroes the part of the layers that do not.
void model_keep_carried(const Model *model, float *state);
// Refuses a direction that reads backwards, unless the file itself carries it.
bool model_check_carries(const Model *model, Error *error);
