// What the files of the forward pass share.
#pragma once

#include "engine/kernels/kernel.h"
#include "rnnscope/engine/engine.h"

// One direction's weights, with each gate padded to whole panels.
typedef struct {
    Packed *kernel; // one, or one for each tap of a convolution
    size_t taps;
    Packed recurrent; // for a GRU, z and r alone
    Packed candidate; // a GRU's recurrent weights for n
    float *bias, *candidate_bias;
    uint32_t *changed;    // for each panel of the kernel and the bias, how many weights differ from the model's
    size_t changed_count; // the same of all its weights
} PackedWeights;

// For a recurrent layer that reads an embedding, W·x + b of each id. Whichever thread first needs a row makes it.
typedef struct {
    size_t ids;  // the value that holds them
    size_t size; // the ids that have a row; 0 if there is no table
    float *rows;
    _Atomic uint8_t *states;
} IdTable;

// Makes the table, or empties it.
void id_table_reset(IdTable *table, const Engine *engine, size_t rnn);
void id_table_free(IdTable *table);

struct Engine {
    _Atomic int references;
    Model *model;
    const Kernel *kernel;
    PackedWeights *weights; // [layer][direction]
    IdTable *id_tables;     // one for each recurrent layer
    float padding;          // see engine_set_padding; NaN for none
    _Atomic bool *met_non_finite;
};

static inline const PackedWeights *engine_weights(const Engine *engine, size_t layer, size_t direction) {
    return &engine->weights[2 * layer_owner(engine->model, layer) + direction];
}

static inline Rows activations_rows(const Activations *activations, size_t step) {
    return (Rows){activations_row(activations, step, 0), activations->stride};
}

// A vector, or one step, is repeated beside a longer sequence.
static inline float *broadcast_row(const Activations *activations, size_t step, size_t input) {
    return activations_row(activations, activations->shape.steps == 1 ? 0 : step, input);
}

// Number k of an input, counted row after row.
static inline float *activations_flat(const Activations *activations, size_t k, size_t input) {
    return activations_row(activations, k / activations->shape.width, input) + k % activations->shape.width;
}

// One input's numbers as a matrix, which may be transposed.
typedef struct {
    float *first;
    size_t rows, columns, row_step, column_step;
    bool is_padded; // its rows have room for whole panels
} Strided;

static inline float *strided_at(Strided matrix, size_t row, size_t column) {
    return matrix.first + row * matrix.row_step + column * matrix.column_step;
}
static inline Strided strided_transposed(Strided matrix) {
    return (Strided){matrix.first, matrix.columns, matrix.rows, matrix.column_step, matrix.row_step};
}
// The steps by one head's share of the width.
static inline Strided strided_head(const Activations *activations, size_t input, size_t head, size_t heads) {
    size_t width = activations->shape.width / heads;
    return (Strided){activations_row(activations, 0, input) + head * width, activations->shape.steps, width,
                     activations->count * activations->stride, 1};
}
static inline Strided strided_input(const Activations *activations, size_t input) {
    return strided_head(activations, input, 0, 1);
}
// out = a·b, or out += a·b
void strided_product(const Kernel *kernel, Strided a, Strided b, Strided out, bool adds);

// Whether each output row depends on the same row of each source alone.
static inline bool layer_is_stepwise(const Layer *layer) {
    if (layer->kind == LAYER_CONCATENATE || layer->kind == LAYER_SELECT)
        return !layer->along_steps && !layer->rows.stride && !layer->rows.single;
    return layer_is_rowwise(layer) || layer->kind == LAYER_ELEMENTWISE || layer->kind == LAYER_SET_MASK;
}

// Then a late change can reach an early row.
static inline bool runs_against_time(const Layer *layer) {
    return layer->direction_count > 1 || layer->directions[0].reads_backwards || layer->directions[0].writes_backwards;
}

bool activations_init(Activations *activations, Shape shape, size_t count, Error *error);
void activations_free(Activations *activations);
// x is [steps][width], or NULL for zeros.
void activations_set(const Activations *activations, size_t input, const float *x);

// Each computes a layer's output again, given that its sources are new from step `first` on, and returns the first
// output step that may have changed.
size_t forward_layer(const Engine *engine, size_t layer, const Activations *values, Activations *out, size_t first);
size_t forward_recurrent(Run *run, size_t layer, size_t first);

void embed(const Layer *layer, float id, float *out);
// Runs an embedding without the rows that the table of ids stands in for. False if it is not one that can be so run.
bool ids_embed(Run *run, size_t layer);

struct Scratch *scratch_new(size_t capacity);
void scratch_free(struct Scratch *scratch);

Rows run_initial_rows(const Run *run, size_t rnn, Signal signal);
// The h or c that the layer ended in, whatever the run keeps.
const float *run_final_signal(const Run *run, size_t rnn, Signal signal, size_t input);
static inline size_t final_state_rnn(const Model *model, const Layer *layer) {
    return model_rnn_at(model, layer->from[0] - 1, layer->direction);
}
// Whether a recurrent layer outputs zeros at this step, rather than its state.
bool step_is_silent(const Run *run, size_t rnn, size_t step, size_t input);

// An elementwise layer's result for one row, from its first few sources.
void elementwise_row(const Layer *layer, const Activations *values, size_t sources, size_t step, size_t input,
                     float *out, size_t width);
size_t picked_step(const Layer *layer, const Activations *values, size_t input);

// Source k of a dot layer, with the axis that is summed as its columns.
Strided dot_operand(const Layer *layer, const Activations *values, size_t k, size_t input);
static const float LEAST_SQUARED_LENGTH = 1e-12F;
float cosine_length(Strided matrix, size_t row);
static inline float attention_scale(const Layer *layer) {
    const float *learned = layer->directions[0].weights[WEIGHT_KERNEL].values;
    return learned && !layer->additive ? layer->scale * *learned : layer->scale;
}
// Applies the run's changes to the weights that this layer has just given, if any.
void intervene_in_attention(const Run *run, size_t layer);

// For each place of a conv2d or pool2d layer's output and each tap, the offset of the pixel under it, or NOT_FOUND
// over the padding. For the caller to free.
size_t *frame_taps(const Layer *layer);
// Copies the pixels at so many offsets side by side, with zeros for the padding.
void frame_patches(const float *frame, const size_t *offsets, size_t count, size_t channels, float *patches);

void read_out_graph(const Run *run, size_t input, float *out);

// Layers `first` to before `end`, as run_resume does them.
void run_layers(Run *run, size_t first, size_t end, size_t step);

// Even, so that a window's last state lies where the next one's first step does not write.
enum { WINDOW_STEPS = 64 };
// How many layers could take inputs of this length in windows: those below a reduction, if none looks ahead. Else 0.
size_t streamed_layers(const Model *model, size_t steps);
void run_stream(Run *run);

// Takes one more step of an input into a reduction. `*seen` starts at zero.
void reduce_step(Reduction reduction, const Activations *in, size_t step, size_t input, float *total, size_t *seen);
void reduce_row(Reduction reduction, const float *row, size_t width, float *total, size_t *seen);
void reduce_finish(Reduction reduction, const float *total, size_t seen, float *out, size_t width);
// The same for all the steps of a block, in the order that they lie in. `seen` has a count for each input.
void reduce_steps(Reduction reduction, const Activations *in, const Activations *totals, size_t *seen);
void reduce_totals(Reduction reduction, const Activations *totals, const size_t *seen);

// How many steps of W·x are computed ahead of the recurrence, and so how many a recurrent layer that is not kept holds.
size_t chunk_steps(size_t count);

// In [steps][width] of an output, as run_output says.
void cover_padded_rows(const Run *run, size_t input, float *rows);

static inline float merged(Merge merge, float first, float second) {
    return merge == MERGE_PRODUCT ? first * second : merge == MERGE_SUM ? first + second : (first + second) / 2;
}
