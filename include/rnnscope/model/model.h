// A model is an acyclic graph of layers with its weights in one layout, whatever file it came from.
//
// What flows between layers are values: value 0 is the main input, and value k + 1 is the output of layer k. A reader
// calls model_new, model_add for each layer, then model_finish, which checks that they fit together. A layer reads the
// one before it unless the reader says otherwise: graph.h has what a model that branches needs. From then on the model
// is immutable and shared by reference count.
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
    LAYER_CONV2D,     // on every row, which holds a `frame`; the kernel is [rows·columns·channels, filters]
    LAYER_POOL2D,     // likewise, as LAYER_POOL
    // A model with any of the rest is no chain.
    LAYER_INPUT,       // one of the model's other inputs
    LAYER_CONSTANT,    // its kernel: a vector if that has one row, such as a learned state, else a sequence
    LAYER_CONCATENATE, // the features, with a vector repeated beside a sequence; or `along_steps`
    LAYER_ELEMENTWISE, // `operation` from left to right. A vector, one step or one feature is repeated to fit
    LAYER_SELECT,      // the `rows` and `columns` of its source
    LAYER_PICK_STEP,   // the step of a sequence that a second source names, plus `rows.start`; from the end if negative
    LAYER_FINAL_STATE, // `signal` of direction `direction` of the recurrent layer that is its source
    LAYER_TRANSPOSE,   // steps become features, and features steps; drops the mask
    LAYER_RESHAPE,     // the same numbers, in order, as `shape`, whose steps or width may be 0 to fit; drops the mask
    LAYER_SET_MASK,    // its first source with the mask of the second, or with none. A vector there is a count of steps
    LAYER_STEP_SOFTMAX, // over the steps, for each feature; masked steps get no weight
    LAYER_DOT,          // sums over one axis of each source; the first's other axis gives the rows. Drops the mask
    LAYER_ATTENTION,    // from queries and keys, the weights: [queries][heads·keys], with the queries' mask
    LAYER_WEIGHTED_SUM, // from those weights and the values: [queries][width], each head on its share of the width
    LAYER_KINDS
} LayerKind;

// The mean and the sum leave masked steps out. Flatten is step-major.
typedef enum { REDUCE_LAST, REDUCE_MEAN, REDUCE_MAX, REDUCE_SUM, REDUCE_FLATTEN } Reduction;
typedef enum { MERGE_CONCAT, MERGE_SUM, MERGE_PRODUCT, MERGE_MEAN } Merge;
typedef enum {
    ARITHMETIC_ADD,
    ARITHMETIC_SUBTRACT,
    ARITHMETIC_MULTIPLY,
    ARITHMETIC_DIVIDE,
    ARITHMETIC_MAXIMUM,
    ARITHMETIC_MINIMUM,
    ARITHMETIC_AVERAGE,
    ARITHMETIC_KINDS
} Arithmetic;
// Which steps a concatenation or an elementwise layer masks.
typedef enum {
    MASKS_ANY, // those that any source masks, as Keras 2 has it
    MASKS_ALL, // those that all its sequences mask, as Keras 3 has it
    MASKS_NONE,
} MaskRule;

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

// As Python's start:stop:stride, so a negative end counts from the back. A stride of 0 takes everything.
typedef struct {
    long start, stop, stride; // a stop of LONG_MAX, or of LONG_MIN for a negative stride, is none
    bool single;              // of rows: only `start`, and the result is a vector
} Indices;

// A picture in one row, channels last.
typedef struct {
    size_t rows, columns, channels;
} Frame;

// What flows between two layers, for one input. A vector has one step.
typedef struct {
    size_t steps, width;
    bool is_sequence, is_masked;
} Shape;

typedef struct {
    LayerKind kind;
    char *name;
    // The values that it reads. After its sequence, a recurrent layer may list the states that it starts in: for each
    // direction h, and then an LSTM's c. Until model_finish, none means the layer before.
    size_t *from, from_count;
    size_t shares; // 0, or the value of the earlier layer whose weights it has too
    size_t axis;   // model_finish: the value at which the steps of its output begin; NOT_FOUND for a vector
    bool implicit; // a part of the layer before it in the file, such as a dense layer's activation
    size_t units;  // model_finish: the width of one direction's output; 0 if that follows the number of steps
    size_t direction_count;
    Direction directions[2];

    Activation activation;      // an activation layer's, or a cell's candidate and output
    Activation gate_activation; // recurrent
    bool reset_after;           // GRU: r multiplies U·h₋₁ rather than h₋₁
    float cell_clip;            // LSTM: if above 0, c is held within ± this, as in TFLite's fused cell
    bool zero_masked;           // recurrent: a masked step outputs zeros rather than the state it keeps
    bool stateful;              // recurrent: it was trained to start in the state that it last ended in
    Merge merge;                // recurrent with two directions
    bool mask_zero;             // embedding: id 0 is masked
    float mask_value;           // masking; set mask with `zero_masked`: what it writes into the masked steps
    bool rescales;              // batch norm: a fixed change of units that the model makes itself, not a learned one
    float epsilon;              // layer norm
    Window window;              // conv, pool
    Reduction reduction;        // pool, reduce
    size_t repeats;             // repeat; 0 for as many as a second source has steps
    bool starts_silent;         // recurrent: masked steps before the first real one output zeros, not the first state
    Frame frame;                // conv2d, pool2d: what enters. `window` goes down it, and this one across:
    Window across;              //
    Shape shape;                // input, reshape
    bool along_steps;           // concatenate: each vector is one step; drops the mask
    Arithmetic operation;       // elementwise
    MaskRule mask_rule;         // concatenate, elementwise
    Indices rows, columns;      // select
    Signal signal;              // final state: h or c
    size_t direction;           // final state
    bool sums_steps[2];         // dot: for each source, over its steps rather than its features
    bool cosine;                // dot: of both sources scaled to length 1 along that axis
    // Attention. A score is `scale`·q·k, or if `additive` Σ tanh(q + k). A kernel, which may be left out, multiplies
    // the score ([1, 1]) or each additive term ([1, width]). Masked keys get no weight. A query with no key left
    // spreads its weight evenly, as does a masked one; with `zero_masked` a masked query has no weights at all.
    size_t heads; // also of a weighted sum
    float scale;
    bool additive, causal;
} Layer;

// One of the model's inputs or outputs.
typedef struct {
    char *name;
    size_t value;
    // Its shape in the file with the batch left out, if that is not simply the value's own: [2, 64] for the states of
    // two layers in one vector. A 0 is whatever fits.
    size_t rank, dimensions[MAX_RANK];
    bool is_state; // model_finish: an input that only gives recurrent layers their first state; zeros if left out
    bool is_open;  // model_finish: an input whose file states no length; see model_bind_steps
} Port;

// A softmax whose result weighs the steps of a sequence, whether a stock layer has it or it was made by hand.
typedef struct {
    size_t layer;    // that gives the weights
    size_t over;     // the value whose steps they weigh
    size_t heads;    // sets of weights for each query, which are shown averaged
    bool is_pooling; // it has one query, rather than one for each step of a sequence
} Attention;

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
    Port *inputs, *outputs; // in the file's order; model_finish names "x" and "y" where a reader has added none
    size_t input_count, output_count;
    size_t main_input, output; // value 0, and the output under study, which is the last value
    Attention *attentions;
    size_t attention_count;
    bool is_chain;       // one input, one output, and each layer reads the one before it
    Strings assumptions; // what the file could not say, and what we took instead
    Strings other_heads; // see model_other_heads
} Model;

Model *model_new(const char *path, const char *format);
// It has no name, one direction, tanh, sigmoid gates, unit windows, one head and a scale of 1.
Layer layer_new(LayerKind kind);
// Adds such a layer, which reads the one before it. The pointer lasts until the next model_add.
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

// The shape of each value, for a main input of this many steps. shapes[layer_count] is the output's.
bool model_shapes(const Model *model, size_t steps, Shape *shapes, Error *error);
// The output's alone.
bool model_output_shape(const Model *model, size_t steps, Shape *shape, Error *error);
static inline bool model_check_length(const Model *model, size_t steps, Error *error) {
    return model_output_shape(model, steps, &(Shape){0}, error);
}
// Whether its file is one that this framework loads.
bool model_is_keras(const Model *model);
bool model_is_pytorch(const Model *model);
// The number of ids the model knows, or 0 if its main input is numbers. The embedding is layer 0.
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
// The first direction of the last recurrent layer on the way from the main input to the output.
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
// The value that it reads.
static inline size_t rnn_source(const Model *model, size_t rnn) {
    return rnn_layer(model, rnn)->from[0];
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
// The vectors that one direction keeps: 2 for an LSTM's h and c, else 1.
size_t layer_states(const Layer *layer);
size_t layer_parameters(const Layer *layer);
// Puts copies in the place of the weights that it points to.
void layer_copy_weights(Layer *layer);
// The rows of padding in front of an input of this many steps.
size_t window_pad_before(const Window *window, size_t steps);

typedef struct {
    const char *name, *title; // "f", "forget"
    bool is_gate;             // in [0, 1]
    int slot;                 // its place among the layer's gates, or -1 for a state
} SignalInfo;

const SignalInfo *signal_info(Signal signal);
bool layer_has_signal(const Layer *layer, Signal signal);
// The state that holds a layer's memory: c for an LSTM, else h.
Signal layer_memory(const Layer *layer);

// A state is one vector with all that a run starts from besides its main input: for each of `rnns` in turn its h, and
// then an LSTM's c; after those, the model's other inputs (see model_input_offset).
size_t model_state_size(const Model *model);
size_t model_state_offset(const Model *model, size_t rnn, Signal signal);
bool model_is_stateful(const Model *model);
// Where state is carried, the stateful layers carry it; all do if none is marked so.
bool rnn_carries(const Model *model, size_t rnn);
// Zeroes the part of the layers that do not.
void model_keep_carried(const Model *model, float *state);
// Refuses a direction that reads backwards, unless the file itself carries it.
bool model_check_carries(const Model *model, Error *error);
