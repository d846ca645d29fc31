// The TFLite reader translates each operator into ONNX nodes, and the ONNX reader's tracer finds the layers in those.
//
// A quantised tensor stands for its real numbers throughout: constants are dequantised as they are read, and data is
// never rounded. Functions here do not return errors. The first one is kept in the Reader, and ends the translation.
#pragma once

#include "formats/tensorflow.h"
#include "formats/tflite/flatbuffer.h"
#include "rnnscope/base/memory.h"

// The size counts tensors, operators, their operands and their nodes, for each use of their subgraph.
enum { MAX_TFLITE_SIZE = 2000000, MAX_TFLITE_DEPTH = 8, MAX_TFLITE_VARIABLES = 256 };

// Fields of the schema's tables.
enum { MODEL_CODES = 1, MODEL_SUBGRAPHS = 2, MODEL_BUFFERS = 4, MODEL_SIGNATURES = 7 };
enum { SUBGRAPH_TENSORS, SUBGRAPH_INPUTS, SUBGRAPH_OUTPUTS, SUBGRAPH_OPERATORS };
enum { TENSOR_SHAPE, TENSOR_TYPE, TENSOR_BUFFER, TENSOR_NAME, TENSOR_QUANTISATION };
// The activations that an operator may end in.
enum { FUSED_NONE, FUSED_RELU, FUSED_CLIP_TO_1, FUSED_RELU6, FUSED_TANH };

// The type of a node that the tracer does not know.
#define TFLITE_REFUSED "Refused"
#define TFLITE_WITHOUT "convert the model without it, or open the model that it was converted from"

// What a model keeps between calls, or weights that it can train.
typedef struct {
    FlatText name;
    const char *value;
    FlatTable tensor; // as it was last assigned
    bool is_state;    // the model assigns it on each call
} Variable;

// Where the variables that are states start. A spelled-out cell is found only if it starts from zeros, and one that
// runs for a single step only if it starts from an input.
typedef enum { START_AS_STORED, START_FROM_ZEROS, START_FROM_INPUTS } Start;

typedef struct {
    Flatbuffer file;
    FlatTable root;
    Error *error;
    bool failed;
    Error refusal; // of the first operator that has no translation, which matters only if the tracer needs it
    size_t size, weights, depth;
    float **dequantised;
    size_t dequantised_count;
    const char *quantised; // the narrowest type of weights
    double bias_rounding;  // the largest scale of a quantised vector
    bool has_float16;
    Variable *variables;
    size_t variable_count;
    Start start;
    bool is_initialising;
    Strings notes;
} Reader;

// What a tensor of the file has become.
typedef struct {
    const char *name; // in the ONNX graph
    size_t variable;  // of a handle: its place in the reader's, from 1
    size_t writer;    // the operator that makes it, from 1
    size_t uses;
    bool is_ones;
} Binding;

// One use of a subgraph.
typedef struct {
    Reader *reader;
    OnnxGraph *graph;
    FlatVector tensors, inputs, outputs, operators;
    Binding *bindings; // for each tensor
    bool *skipped;     // for each operator
} Scope;

typedef struct {
    Scope *scope;
    FlatVector inputs, outputs;
    FlatTable options;
    FlatText name;       // such as FULLY_CONNECTED
    const char *op_type; // the ONNX operator that the table gives for it
} Operator;

// tensor.c
FlatTable tflite_tensor(const Scope *scope, int64_t index);
// Its type once dequantised, and its shape with 0 for a size that varies. False if it is no tensor of numbers.
bool tflite_describe(FlatTable tensor, Array *array);
// Its name in the graph, to which a constant is added on its first use.
const char *tflite_value(Scope *scope, int64_t index);
// How many whole numbers a constant has, or NOT_FOUND if it is not a constant of at most 2·MAX_RANK.
size_t tflite_integers(const Scope *scope, int64_t index, int64_t *values);
// The one number of a constant of floats, or NAN.
float tflite_number(Scope *scope, int64_t index);
// False if it is not quantised.
bool tflite_rounding(FlatTable tensor, float *scale, int64_t *zero);
// Whether it is quantised to a range that has no negative number.
bool tflite_starts_at_zero(FlatTable tensor);
const char *tflite_stored_type(FlatTable tensor);

// scope.c
void tflite_fail(Reader *reader, const char *format, ...) PRINTF_LIKE(2, 3);
bool tflite_is_sound(Reader *reader);
void tflite_note(Reader *reader, const char *format, ...) PRINTF_LIKE(2, 3);
Scope scope_open(Reader *reader, OnnxGraph *graph, int64_t subgraph);
// For an index outside the subgraph, the file is marked as damaged.
Binding *scope_binding(const Scope *scope, int64_t index);
// The tensor as another scope may take it.
Binding scope_export(Scope *scope, int64_t index);
void scope_bind(Scope *scope, int64_t index, Binding outer);
Operator scope_operator(Scope *scope, size_t index);
// The operator that makes the tensor, if it has one of these names.
bool scope_writer(Scope *scope, int64_t tensor, const char *names, Operator *op);
void scope_translate(Scope *scope);
void scope_close(Scope *scope);

// The tensor that is an operator's input, or -1.
int64_t op_tensor(const Operator *op, size_t input);
// NULL for one that is left out.
const char *op_input(const Operator *op, size_t input);
Array op_shape(const Operator *op, size_t input);
// An input that must be one constant whole number.
int64_t op_integer(const Operator *op, size_t input);
static inline int64_t op_option(const Operator *op, size_t field) {
    return flat_int(op->options, field, sizeof(int32_t), 0);
}
static inline int64_t op_byte(const Operator *op, size_t field) {
    return flat_int(op->options, field, 1, 0);
}
void op_set(const Operator *op, size_t output, const char *value);
// Gives the outputs a node that the tracer does not know, so that only what needs them is lost.
void op_refuse(const Operator *op, const char *reason);

#define NODE(op, ...) ONNX_NODE((op)->scope->graph, __VA_ARGS__)
#define APPLY(op, ...) ONNX_APPLY((op)->scope->graph, __VA_ARGS__)
#define INTS(op, ...) ONNX_INTS((op)->scope->graph, __VA_ARGS__)
const char *op_int(const Operator *op, int64_t value);
const char *op_float(const Operator *op, float value);

// operators.c
// The name of a builtin operator.
FlatText tflite_operator_name(int64_t code);
void tflite_translate(Operator *op);

typedef void Translation(const Operator *op);
// shapes.c
Translation tflite_reshape, tflite_squeeze, tflite_transpose, tflite_concatenate, tflite_pack, tflite_unpack,
    tflite_split, tflite_split_sizes, tflite_slice, tflite_strided_slice, tflite_reverse, tflite_reverse_sequence,
    tflite_gather, tflite_pad, tflite_fill, tflite_zeros_like, tflite_cast, tflite_one_hot;
// An input that may be a sequence of which a cell reads one step after another.
const char *op_steps_first(const Operator *op, size_t input);
// layers.c
Translation tflite_fully_connected, tflite_batch_matmul, tflite_conv, tflite_pool, tflite_space_to_batch,
    tflite_batch_to_space, tflite_lstm;
// Applies the activation that this field of the options names.
const char *op_activate(const Operator *op, size_t field, const char *value);
// control.c
Translation tflite_while, tflite_if, tflite_call_once, tflite_handle, tflite_read_variable, tflite_assign_variable,
    tflite_reserve_list;
