// The forward pass. Stepping, batches and what-if all run this one path with one order of summation, so an input's
// result is the same to the bit alone, in any block, on any thread and after a resume.
#pragma once

#include "rnnscope/model/graph.h"

// A model's weights packed for the fastest kernel that the processor has. Immutable, and shared between threads.
typedef struct Engine Engine;

typedef enum { KERNEL_BEST, KERNEL_PORTABLE } KernelChoice;

Engine *engine_new(Model *model, KernelChoice choice);
// Another of the same model on the same kernel, for engine_set_weight to change.
Engine *engine_like(const Engine *engine);
// Each takes one more engine_free.
Engine *engine_retain(Engine *engine);
void engine_free(Engine *engine);
Model *engine_model(const Engine *engine);
const char *engine_kernel_name(const Engine *engine);
// Says which id pads the inputs of a model that does not mask it. No run may be under way.
void engine_set_padding(Engine *engine, size_t id);
// Whether any run so far has ended with a state or an output that is NaN or infinite.
bool engine_met_non_finite(const Engine *engine);
// For the owner of a model copy, after changing its values. No run may be under way.
void engine_repack(Engine *engine);

// Changes one packed weight of a dense or recurrent layer, and leaves the model as it is. No run may be under way.
void engine_set_weight(Engine *engine, size_t layer, size_t direction, WeightKind kind, size_t index, float value);

// A block of inputs between two layers. Rows are padded to `stride`; what lies in the padding means nothing.
typedef struct {
    Shape shape;
    size_t count, stride;
    float *values; // [steps][count][stride]
    uint8_t *mask; // [steps][count], 1 where the step is skipped; NULL unless shape.is_masked
} Activations;

static inline float *activations_row(const Activations *activations, size_t step, size_t input) {
    return activations->values + (step * activations->count + input) * activations->stride;
}
static inline bool activations_masked(const Activations *activations, size_t step, size_t input) {
    return activations->mask && activations->mask[step * activations->count + input];
}

// One recurrent layer's signals, by step of its input whichever way it reads. `padded`: the units, rounded up.
// A masked step shows the state that it kept, with f = 1 or z = 1 and the other gates 0.
typedef struct {
    bool kept;
    bool ends_only; // nothing reads the layer's output but for its first and last rows, so only those are written
    size_t padded;
    // [steps][count][gate_stride], each row in slots of `padded`. LSTM: i, f, g, o. GRU: z, r, n, then U·h₋₁ +
    // candidate bias with reset_after, else r·h₋₁. A simple RNN has one slot, which repeats h.
    float *gates;
    size_t gate_stride;
    float *c, *h;                       // [steps][count][padded]
    float *changed_state, *saved_state; // [count][padded]: for `next_step_only`, and CHANGE_RESTORE
    float *projection;                  // W·x + b, laid out as the kept gates, in a run that others replay; else NULL
    float *initial_c, *initial_h;       // [count][padded], once a state has been set
    size_t last_step;                   // the one that it read last
} LayerTrace;

#define EVERY SIZE_MAX

typedef enum {
    CHANGE_SET,
    CHANGE_SCALE,   // by `value`, or by values[step]
    CHANGE_ROUND,   // to multiples of 1 / `value`, halves to even
    CHANGE_RESTORE, // to what it was at `source_step`; only for `next_step_only`, and one to a run
    // Sets the weight that query `step` of an attention gives to step `unit`, in every head, and scales the rest to
    // make up 1; with EVERY step, nothing is scaled. `rnn` is NOT_FOUND.
    CHANGE_ATTENTION,
} Change;

// Changes a signal as soon as it is computed, so that the rest of that step, and all that follows, sees the new value.
typedef struct {
    size_t rnn;
    Signal signal;
    size_t step, unit, input; // each may be EVERY; `input` counts within the block
    float value;
    const float *values; // if not NULL, [steps][units] to set in the place of `value`; a NaN leaves the signal alone
    Change change;
    bool next_step_only; // only the next step sees the change; the signal is the layer's memory
    size_t source_step;
    size_t attention; // among the model's
} Intervention;

// What a run can be asked for afterwards.
typedef struct {
    uint64_t rnns;     // a bit for each recurrent layer whose whole trace is kept
    bool outputs_only; // not even the activations between layers, so long inputs need far less memory
    bool states_only;  // not even the outputs: nothing after the last recurrent layer is run
} Keep;
#define KEEP_STATES ((Keep){.outputs_only = true, .states_only = true})
#define KEEP_OUTPUTS ((Keep){.outputs_only = true})
#define KEEP_NONE ((Keep){0})
#define KEEP_ALL ((Keep){.rnns = UINT64_MAX})
#define KEEP_RNN(rnn) ((Keep){.rnns = (uint64_t)1 << (rnn)})

// The working memory for one block of inputs, and its results. One thread at a time.
typedef struct Run {
    const Engine *engine;
    const Model *model;
    size_t capacity, count;
    Activations *activations;          // one for each value; activations[layer_count] is the output
    LayerTrace *traces;                // one for each recurrent layer
    float *zeros;                      // the state before the first step, unless one is set
    const Intervention *interventions; // the caller's; set them before run_forward or run_resume
    size_t intervention_count;
    const struct Run *base; // during run_replay
    size_t base_layer;
    const struct Run *replayed; // and after it, since its inputs are those of the base
    float row_padding;          // what pads the input whose steps are the output's rows; NaN if nothing does
    size_t rows_value;          // that input
    size_t streamed;            // with KEEP_OUTPUTS, the layers that see a window of steps at a time
    bool continues;             // this window follows another
    bool has_state;             // some input of this block was given a state to start in
    bool has_new_inputs;        // since the last pass
    bool *poked;                // for each layer, in the last pass
    size_t depth;               // the layers that are run
    bool is_whole_pass;         // during run_forward, so no caller has changed a value
    struct Scratch *scratch;    // the recurrence's
    uint64_t multiply_adds;     // so far, by the weights of the model, with those that were
    uint64_t spared;            // left out: of masked steps, and of what inputs have in common
    // If given, the pass ends within some steps of its becoming true, and its results then mean nothing.
    const _Atomic bool *cancelled;
} Run;

static inline bool run_cancelled(const Run *run) {
    return run->cancelled && *run->cancelled;
}

// Fails when the model cannot take this many steps, or memory is short. The run starts with count = capacity.
Run *run_new(const Engine *engine, size_t capacity, size_t steps, Keep keep, Error *error);
void run_free(Run *run);
// The bytes that each input of a block needs.
size_t run_bytes_per_input(const Model *model, size_t steps, Keep keep);

// Starts a block of up to `capacity` inputs; set each of them next. They start from zeros.
void run_begin(Run *run, size_t count);
// x is [steps][features]. An id outside the vocabulary gives NaN.
void run_set_input(Run *run, size_t input, const float *x);
// The state to start in, laid out as model_state_size says; NULL for zeros. It holds until the next run_begin.
void run_set_state(Run *run, size_t input, const float *state);
void run_forward(Run *run);
// The state that each recurrent layer ended in, whatever the run keeps, also in the place of the inputs that are its
// first state. The other inputs are left as they are in `state`.
void run_final_state(const Run *run, size_t input, float *state);
// Whether the input ended with states and outputs that are neither NaN nor infinite.
bool run_is_finite(const Run *run, size_t input);
// Recomputes only what can differ once value `layer`, or that layer's interventions, changed at `step` or later. In a
// chain, the same must hold of later layers' interventions; in a graph, every later layer that is or was poked
// restarts.
void run_resume(Run *run, size_t layer, size_t step);

// Makes a run that keeps all its recurrent layers keep their input projections too, so that it can be replayed.
bool run_keep_projections(Run *run, Error *error);
// Gives the outputs that run_forward would on the inputs of `base`, to the bit, for a run whose engine and
// interventions differ from those of `base` only from that layer and step on. It takes from `base` the layers below,
// the steps before, and those panels of the layer's input projection whose weights engine_set_weight has not changed.
void run_replay(Run *run, const Run *base, size_t layer, size_t step);

static inline const Activations *run_output_activations(const Run *run) {
    return &run->activations[run->model->layer_count];
}
static inline const Activations *run_rnn_input(const Run *run, size_t rnn) {
    return &run->activations[rnn_source(run->model, rnn)];
}
static inline size_t run_rnn_steps(const Run *run, size_t rnn) {
    return run_rnn_input(run, rnn)->shape.steps;
}
// Some steps of the input, as that layer counts them.
Range run_rnn_real(const Run *run, size_t rnn, Range real);
// The values in one input's output: its steps × its width.
size_t run_output_size(const Run *run);
// As the model's own framework gives it.
void run_raw_output(const Run *run, size_t input, float *out);
// What methods judge. Where the model answers at each step, a row of padding repeats the real row before it, or else
// the first. So it adds no answer of its own, and the last row is that of the last real step.
void run_output(const Run *run, size_t input, float *out);
bool run_row_is_padding(const Run *run, size_t step, size_t input);

// One value a unit. The layer must be kept, and have that signal.
const float *run_signal(const Run *run, size_t rnn, Signal signal, size_t step, size_t input);
// The same at the step that the layer read just before this one; run_initial_signal where there is none.
const float *run_signal_before(const Run *run, size_t rnn, Signal signal, size_t step, size_t input);
// The h or c that the layer started in; zeros for a gate.
const float *run_initial_signal(const Run *run, size_t rnn, Signal signal, size_t input);

// One of the model's attentions. Pooling has one query.
size_t run_attention_queries(const Run *run, size_t attention);
size_t run_attention_steps(const Run *run, size_t attention);
// `out` is [queries][steps], with the heads averaged.
void run_attention(const Run *run, size_t attention, size_t input, float *out);

// The read-out: at each step t of the default recurrent layer, the head applied to rows 0..t. At the last step it is
// the last row of run_output. Under a mask, the t-th real step sees each direction after t real steps of its own. `out`
// is [run_readout_steps][model_output_width], and the run keeps at least what this adds to `keep`:
Keep keep_for_readout(const Model *model, Keep keep);
size_t run_readout_steps(const Run *run);
void run_readout(const Run *run, size_t input, float *out);
