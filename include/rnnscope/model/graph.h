// Models that branch: how a reader builds one, and what methods can ask of it.
//
//     size_t source = model_add_input(model, "source", (Shape){0, 1, true});
//     Layer *embedding = model_add_from(model, LAYER_EMBEDDING, "embedding", &source, 1);
//     ...
//     model_add_output(model, "dense", model_last_value(model));
//
// model_finish then makes the main input value 0, drops the layers that no output needs, and puts the first layer that
// reads the main input first and the output under study last. The others keep their order. A graph that is a chain
// ends as if it had been built as one.
#pragma once

#include "rnnscope/model/model.h"

static inline size_t model_last_value(const Model *model) {
    return model->layer_count;
}
// Returns its value. Ids are a sequence of width 1. Steps of 0 are open; a width of 0 is taken from the first weights.
// Its Port is the last of model->inputs. A reader that adds any input adds them all, and never reads value 0.
size_t model_add_input(Model *model, const char *name, Shape shape);
Port *model_add_output(Model *model, const char *name, size_t value);
// As model_add, for a layer that reads these values.
Layer *model_add_from(Model *model, LayerKind kind, const char *name, const size_t *from, size_t count);
// Makes the layer read these values instead.
void layer_set_sources(Layer *layer, const size_t *from, size_t count);
// Gives a layer the weights of an earlier one, named by its value, in the place of any of its own.
void model_share_weights(Model *model, size_t position, size_t value);
// A value's shape before model_finish. What is open is 0.
bool model_value_shape(Model *model, size_t value, Shape *shape, Error *error);
// As model_finish, with --main-input and --output, either of which may be NULL.
bool model_finish_as(Model *model, const char *main_input, const char *output, Error *error);

// For the owner of a finished copy: the output under study goes through one more activation.
void model_end_with(Model *model, Activation activation);

// A state holds one of the other inputs as [steps][width], from this offset on.
size_t model_input_offset(const Model *model, size_t input);
// The main input's steps are 0 if they are open. Another's are always known.
Shape model_input_shape(const Model *model, size_t input);
// For the owner of a model, before it makes an engine: the length of another input that is_open. Until then it is the
// main input's, or 1.
void model_bind_steps(Model *model, size_t input, size_t steps);
// The floats at the start of a state that are the recurrent layers' own.
size_t model_rnn_state_size(const Model *model);
// The embedding that reads an input, or NULL if the input is numbers.
const Layer *model_input_embedding(const Model *model, size_t input);

// As model_mask_value, for any input.
float model_input_mask_value(const Model *model, size_t input);
// The input that has a step for each row of the output, as a tagger's or a decoder's has; or NOT_FOUND. `steps` are the
// main input's.
size_t model_rows_input(const Model *model, size_t steps);
// Whether step t of another input is joined to step t of the main one.
bool model_joins_steps(const Model *model, size_t input);

// Whether `value` is `source`, or is computed from it.
bool model_depends(const Model *model, size_t value, size_t source);
static inline bool layer_feeds_output(const Model *model, size_t layer) {
    return model_depends(model, model->layer_count, layer + 1);
}
// The value at which this one's steps begin: 0 for the main input's, else another input, a repeat and so on. Windows
// may have changed their number since. NOT_FOUND for a vector.
static inline size_t value_axis(const Model *model, size_t value) {
    return value ? model->layers[value - 1].axis : 0;
}
// The layer whose weights these are: itself, unless it shares an earlier one's.
static inline size_t layer_owner(const Model *model, size_t layer) {
    return model->layers[layer].shares ? model->layers[layer].shares - 1 : layer;
}
// The name of the input or the layer that gives a value.
const char *value_name(const Model *model, size_t value);
// The value that the layer starts its h or c in, or NOT_FOUND.
size_t rnn_initial_value(const Model *model, size_t rnn, Signal signal);
// Where in a state lies the number of an input that one unit of that h or c starts as, or NOT_FOUND.
size_t rnn_state_input_index(const Model *model, size_t rnn, Signal signal, size_t unit, const Shape *shapes);

// The indices that are taken of so many: `count` of them, `stride` apart.
typedef struct {
    size_t first, count;
    long stride;
} Selection;

Selection indices_within(Indices indices, size_t size);
static inline size_t selection_at(Selection selection, size_t k) {
    return (size_t)((long)selection.first + (long)k * selection.stride);
}
// What leaves a conv2d or pool2d layer.
Frame frame_after(const Layer *layer);
const char *arithmetic_name(Arithmetic operation);
