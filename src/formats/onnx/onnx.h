// The ONNX reader runs the graph once on an input whose elements are labels rather than numbers.
//
// A label says which stage of the chain made an element, and for which input, step and feature. Operators that only
// move elements treat labels and constants alike, so constants fold, Shape has an answer, and every exporter's way to
// write "the last step" ends as the same labels. An operator that computes reads the labels it gets, adds a stage,
// and labels its result. The stages that lead to the output become the model's layers. cell.h adds the cells that
// have no recurrent node.
#pragma once

#include "formats/words.h"
#include "generated/onnx.pb-c.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/formats/array.h"
#include "rnnscope/model/model.h"

enum { MAX_STAGES = 1 << 12, MAX_BATCH = 1 << 10, MAX_WIDTH = 1 << 22 };
// A label of STAGE_PADDING has the bits of the number 0, and stands for it.
enum { STAGE_PADDING, STAGE_INPUT };

typedef union {
    double number;
    uint64_t label; // see onnx_label
} Element;

typedef struct {
    size_t stage, batch, step, feature;
} Label;

static inline Element onnx_element(Label label) {
    return (Element){.label = label.stage << 52 | label.batch << 42 | label.step << 22 | label.feature};
}
static inline Label onnx_label(Element element) {
    uint64_t bits = element.label;
    return (Label){bits >> 52, bits >> 42 & (MAX_BATCH - 1), bits >> 22 & 0xFFFFF, bits & (MAX_WIDTH - 1)};
}

typedef enum {
    VALUE_CONSTANT,
    VALUE_STATE, // zeros in place of one of the graph's other inputs
    VALUE_DATA,  // labels
} ValueKind;

// Row-major and immutable once made. An input that a node leaves out has no elements.
typedef struct {
    ValueKind kind;
    bool whole; // of an integer type
    size_t rank, shape[MAX_RANK], count;
    Element *elements;
} Value;

// Memory that is freed together.
typedef struct {
    void **blocks;
    size_t count, room; // the room left, in elements
} Arena;

// One named tensor of the graph.
typedef struct {
    const char *name;
    const Onnx__Tensor *initializer;
    bool needed, is_state;
    Value value;
} Slot;

typedef struct {
    const Blob *file;
    Model *model;
    const Onnx__Graph *body;
    int64_t opset;
    const Array *arrays; // of a graph built in memory, in which a tensor's data_offset is its place here
    const char *format;  // of the file that such a graph stands for; else NULL
    Slot *slots;         // sorted by name
    // The initializers of the graphs inside nodes, one graph after another. Two such graphs may use the same names.
    Slot *locals;
    size_t slot_count, local_count;
    const Onnx__Port *input, *output;
    bool takes_state;
    bool has_cell; // a recurrent node, or the spelled-out steps that some walk has found
    Arena weights;
    size_t work; // elements that may still be visited, over all walks
} Graph;

typedef enum {
    ROLE_LAYER,
    ROLE_SCALE,   // a product and a sum with constants, which the layer before may absorb
    ROLE_COLUMNS, // some of the features, or all in another order
    ROLE_FLIP,    // reverses the steps that the last recurrent layer writes
    ROLE_MERGE,   // merges the directions of the last recurrent layer
    ROLE_FINAL,   // takes each direction's final state
    // Parts of a layer normalisation or a GELU that is spelled out. They mean nothing alone.
    ROLE_MEAN,
    ROLE_CENTRED,
    ROLE_SQUARE,
    ROLE_ROOT,
    ROLE_ERF,
    ROLE_TERM, // a part of a cell that is spelled out: see cell.h
} Role;

// The constants that a dense stage was made of, so that an unrolled graph's other steps need not copy them again.
typedef struct {
    const Element *matrix, *bias;
    bool transposed;
} DenseSource;

// Stages form a tree whose root is the input. The layer has no name, and its weights belong to the walk.
typedef struct {
    Role role;
    size_t parent;
    Layer layer;
    Shape shape;
    const Onnx__Node *node;
    const size_t *columns; // ROLE_COLUMNS: the parent's feature at each place
    DenseSource origin;
} Stage;

typedef struct Term Term;
typedef struct UnrolledCell UnrolledCell;

// One run through the graph.
typedef struct {
    Graph *graph;
    Error *error;
    Arena arena;
    Stage *stages;
    size_t stage_count;
    size_t batch;
    bool any_length;     // the number of steps is a trial value
    bool input_is_cast;  // to an integer type
    size_t first_inputs; // the features that the first recurrent node reads
    size_t nodes_done;   //
    bool needs_ids;      // the input is taken never to be negative
    Term *terms;
    UnrolledCell *cells;
    size_t term_count, cell_count;
    Label go_back_to; // the first step of a cell that has just been found
    const Onnx__Node *node;
    const char *op_type; // the node's, or that of the part of it that is running
    Value *in, *out;     // of the node; at least MIN_PORTS of each
} Walk;

enum { MIN_PORTS = 8 };
enum { WORK_OF_A_NODE = 1000 }; // in visits, where nodes run more than once

#define EXPORT_WITHOUT "export the model without it"
#define SOME_STEPS "reads some of the steps; export a model that reads them all, or the last alone"
#define TOO_MANY_AXES "gives more axes than rnnscope follows; " EXPORT_WITHOUT
#define NOT_A_CHAIN "joins two branches, and rnnscope reads one chain of layers; export one branch alone"

#define ONNX_DAMAGED "is a damaged or incomplete ONNX file; export or copy it again"
#define ONNX_BY_LENGTH "may choose by the number of steps; export the model with a fixed length"
#define ONNX_UNOPTIMISED "open the file from before ONNX Runtime optimised it"
#define ONNX_UNROLLED "export it without unrolling its steps"

// strip_weights.c: the file's fields that onnx.proto knows, with each large tensor's place instead of its values.
bool onnx_strip_weights(const Blob *file, Text *stripped, Error *error);

// read.c: adds to the model the layers of a graph of which only the source, the body and the opset are set.
bool onnx_read_graph(Graph *graph, Error *error);

// graph.c: names, and which nodes matter.
bool onnx_prepare_graph(Graph *graph, Strings *assumptions, Error *error);
// NULL for an unknown name.
Slot *onnx_slot(const Graph *graph, const char *name);
bool onnx_is_needed(const Graph *graph, const Onnx__Node *node);
// Lets the name, or those that the node writes, take a value again.
void onnx_clear_value(const Graph *graph, const char *name);
void onnx_clear_outputs(const Graph *graph, const Onnx__Node *node);
// Puts the operator and the node's name in front of the error. Always false.
bool onnx_fail_at(const Onnx__Node *node, Error *error);

// input.c: finds the layout of the input under which the graph is a chain, and adds that chain to the model.
bool onnx_follow(Graph *graph, Model *model, Error *error);

// tensor.c
bool onnx_element_type(int64_t code, ElementType *type);
int onnx_type_code(ElementType type);
bool onnx_load(const Onnx__Tensor *tensor, const Graph *graph, Arena *arena, Value *value, Error *error);

// node.c
// Whether the word is among those that spaces part.
bool onnx_check_node(const Onnx__Node *node, Error *error);
bool onnx_only_moves(const Onnx__Node *node);
bool onnx_is_recurrent(const Onnx__Node *node);
bool onnx_run_node(Walk *walk, const Onnx__Node *node);
// Runs an Add that the node holds within it.
bool onnx_add_as_part(Walk *walk, const Value *first, const Value *second, Value *out);
bool onnx_is(const Walk *walk, const char *op_type);
const Onnx__Attribute *onnx_attribute(const Onnx__Node *node, const char *name);
int64_t onnx_int(const Walk *walk, const char *name, int64_t otherwise);
float onnx_float(const Walk *walk, const char *name, float otherwise);
const char *onnx_text(const Walk *walk, const char *name, const char *otherwise);

typedef struct {
    size_t count;
    int64_t items[2 * MAX_RANK];
} IntList;

// A list that older opsets give as an attribute and newer ones as an input; empty when it is neither.
bool onnx_ints(Walk *walk, const char *name, size_t input, IntList *list);
// Counts a negative axis from the end.
bool onnx_axis(Walk *walk, int64_t axis, size_t rank, size_t *result);
// Sets the flag of each axis in the list.
bool onnx_axes(Walk *walk, const IntList *axes, size_t rank, bool *chosen);

// value.c. A result may be the same variable as an argument.
void *arena_allocate(Arena *arena, size_t count, size_t size, Error *error);
// Frees what has been taken since the arena was as `mark`.
void arena_rewind(Arena *arena, Arena mark);
void arena_free(Arena *arena);
// Gives zeroed elements to a value whose rank and shape are set.
bool value_allocate(Value *value, Arena *arena, Error *error);
bool walk_count_work(Walk *walk, size_t work);
// Spends the work of reading it.
bool walk_visit(Walk *walk, const Value *value);
bool walk_allocate(Walk *walk, Value *value);
// The product of the sizes of axes begin..end.
size_t value_span(const Value *value, size_t begin, size_t end);
bool value_is_all(const Value *value, double number);
// Whether it holds the graph's input, however rearranged.
bool value_is_input(const Value *value);
bool value_is_scalar(const Value *value);
// Clamped far inside the type, so that sums of a few cannot overflow.
int64_t value_int(const Value *value, size_t index);
// Position k of the result along the axis is position first + k·stride of the source, or zeros outside it.
bool value_slice(Walk *walk, const Value *in, size_t axis, int64_t first, int64_t stride, size_t count, Value *out);
// Position k is position indices[k], or zeros for NOT_FOUND.
bool value_take(Walk *walk, const Value *in, size_t axis, const size_t *indices, size_t count, Value *out);
bool value_concat(Walk *walk, const Value *parts, size_t count, size_t axis, Value *out);
// Broadcasts against the shape of `other`.
bool value_expand(Walk *walk, const Value *in, const Value *other, Value *out);

// chain.c
// A stage after `parent` with that one's shape and a layer with model_add's defaults.
Stage stage_after(const Walk *walk, size_t parent, Role role, LayerKind kind);
// Equal stages get one index, so that a layer written once for each step is one layer.
bool stage_add(Walk *walk, Stage stage, size_t *index);
// Zeroed weights of direction 0.
float *stage_weights(Walk *walk, Stage *stage, WeightKind kind, size_t rows, size_t columns);
bool walk_tensor(Walk *walk, Tensor *tensor, size_t rows, size_t columns);
// The nearest stage at or before this one that looks across steps, or else STAGE_INPUT.
size_t stage_across_steps(const Walk *walk, size_t stage);
bool tensors_equal(const Tensor *a, const Tensor *b);
bool activations_equal(Activation a, Activation b);
bool layers_equal(const Layer *a, const Layer *b);
bool onnx_emit(Walk *walk, size_t stage, Model *model);

// rows.c: reads labels. A value of labels, seen along one axis, is rows that each hold the features of one step.
typedef struct {
    Value value;
    size_t axis; // the value's rank when rows are single elements
    size_t stage, count, width;
    Label *places;   // the input and step of each row; STAGE_PADDING for a row of zeros
    size_t *columns; // the stage's feature at each place of a row; NULL when they are all there, in order
} Rows;

typedef enum { ROWS_WHOLE, ROWS_ANY_COLUMNS, ROWS_PADDED } RowsRule;

size_t onnx_feature_axis(const Value *value);
bool rows_read(Walk *walk, const Value *value, size_t axis, RowsRule rule, Rows *rows);
// Adds a stage that works on each row, and moves the rows to it.
bool rows_advance(Walk *walk, Rows *rows, Stage stage);
bool rows_write(Walk *walk, const Rows *rows, Value *out);

// unrolled.c: cells whose steps are spelled out.
// Whether there is one row for each input, all of the same step.
bool rows_are_one_step(const Walk *walk, const Rows *rows);
// Moves rows of one step to their sum, difference or product with others.
bool rows_combine(Walk *walk, Rows *rows, char sign, const Rows *other);
// Moves the rows to a recurrent stage if they are one of its steps. False with go_back_to set is no error.
bool rows_detect_cell(Walk *walk, Rows *rows);

// steps.c: reads rows as each input's steps.
typedef struct {
    bool batch_first;     // the rows of one input are together
    bool may_reverse;     // the reader can run backwards
    size_t stage;         // from here on, results
    bool reversed;        //
    size_t before, after; // rows of padding
} Steps;

bool steps_read(Walk *walk, const Rows *rows, Steps *steps);
// Moves to a stage that has one of this one's steps `count` times.
bool steps_repeat(Walk *walk, size_t step, size_t count, size_t *stage);
// For rows whose order no operator dictates.
bool rows_are_batch_first(const Rows *rows);
// The stage that the graph's output shows.
bool steps_of_output(Walk *walk, const Value *value, bool per_frame, size_t *stage);

// The operators, each of which sets walk->out from walk->in.
typedef bool Operation(Walk *walk);
// move.c
Operation onnx_identity, onnx_dropout, onnx_cast, onnx_reshape, onnx_flatten, onnx_squeeze, onnx_unsqueeze,
    onnx_transpose, onnx_concat, onnx_expand;
// pick.c
Operation onnx_gather, onnx_slice, onnx_split, onnx_tile, onnx_pad, onnx_reverse_sequence;
// fold.c
Operation onnx_constant, onnx_constant_of_shape, onnx_shape, onnx_range, onnx_where, onnx_compare, onnx_fold_unary,
    onnx_fold_binary, onnx_fold_reduce;
// activation.c
Operation onnx_activation;
// arithmetic.c
Operation onnx_binary, onnx_unary, onnx_softmax, onnx_clip;
// layers.c
Operation onnx_embedding, onnx_one_hot, onnx_dense, onnx_batch_norm, onnx_layer_norm;
// window.c
Operation onnx_conv, onnx_pool, onnx_reduce;
// fused.c
Operation onnx_fused_layer, onnx_fused_product, onnx_bias_gelu, onnx_quick_gelu, onnx_root_mean_square;
// control.c
Operation onnx_if, onnx_loop;
// recurrent.c
Operation onnx_recurrent;

// The activation that an operator, or a recurrent node, calls by this name, with its default alpha.
bool onnx_activation_named(const char *name, Activation *activation);
// Sets its alpha, or says that our form of it cannot have these parameters. NAN stands for the default.
bool onnx_activation_takes(Activation *activation, float alpha, float beta, float gamma);
bool onnx_activate(Walk *walk, Activation activation, const Value *in, Value *out);
// A value with no elements whose shape is listed by an input of the node.
bool onnx_listed_shape(Walk *walk, size_t input, Value *shape);
// Merges two values that are the two directions of one recurrent layer.
bool onnx_merge(Walk *walk, const Value *a, const Value *b, Merge merge, Value *out);
