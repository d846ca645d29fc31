// The ONNX reader runs the graph once on inputs whose elements are labels rather than numbers.
//
// A label says which stage made an element, and for which input, step and feature. Operators that only move elements
// treat labels and constants alike, so constants fold, Shape has an answer, and every exporter's way to write "the last
// step" ends as the same labels. An operator that computes reads the labels it gets, adds a stage, and labels its
// result. The stages that lead to the outputs become the model's layers. cell.h adds the cells that have no recurrent
// node.
#pragma once

#include "formats/words.h"
#include "generated/onnx.pb-c.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/formats/array.h"
#include "rnnscope/model/graph.h"

enum { MOST_INPUTS = 64, MAX_STAGES = 1 << 12, MAX_BATCH = 1 << 10, MAX_WIDTH = 1 << 22 };
// A label of STAGE_PADDING has the bits of the number 0, and stands for it. STAGE_INPUT is the main input.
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
    VALUE_SETTING, // an input of one whole number, such as a sample rate: NAN until a node compares it with another
    VALUE_DATA,    // labels
} ValueKind;

// Row-major and immutable once made. An input that a node leaves out has no elements.
typedef struct {
    ValueKind kind;
    bool whole;    // of an integer type
    bool measured; // a constant that was computed from a size
    size_t rank, shape[MAX_RANK], count;
    Element *elements;
    const char *type_name; // of a constant, as it was stored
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
    bool needed, is_state, is_unsupported;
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
    const Onnx__Port **inputs; // that the outputs need, in the file's order
    size_t input_count;
    size_t likely_main;       // of those, the one that the first recurrent node reads, or NOT_FOUND
    const Onnx__Port *output; // the one under study, unless it turns out to be a state
    bool other_outputs;       // are followed too
    size_t least_steps;       // that a slice needs to show where it ends
    const char *quantised;    // the type of the weights that are
    double bias_rounding;     // see builder.h
    bool has_node, has_cell;  // a recurrent node; spelled-out steps, which some walk has found
    Arena weights;
    size_t work; // elements that may still be visited, over all walks
} Graph;

typedef enum {
    ROLE_LAYER,
    ROLE_INPUT,
    ROLE_SCALE,   // a product and a sum with constants, which the layer before may absorb
    ROLE_COLUMNS, // some of the features, or all in another order
    ROLE_FLIP,    // reverses the steps, which a recurrent layer before it may do itself
    ROLE_MERGE,   // merges the two directions of a recurrent layer
    ROLE_FINAL,   // takes each direction's final state
    ROLE_SCORES,  // of queries, its parent, and keys; a softmax makes attention of them
    // The rest mean nothing alone.
    ROLE_PAIRS,    // a step for each step of its parent with each of another's, as additive attention sums them
    ROLE_UNMASKED, // the steps of a masked cell, before the graph has applied the mask
    ROLE_ERF,      // a part of a GELU
    ROLE_TERM,     // a part of a cell that is spelled out: see cell.h
} Role;

// The constants that a dense stage was made of, so that an unrolled graph's other steps need not copy them again.
typedef struct {
    const Element *matrix, *bias;
    bool transposed;
} DenseSource;

// A stage reads its parent, and then its others. The layer has no name or sources, and its weights belong to the walk.
typedef struct {
    Role role;
    size_t parent;
    Layer layer;
    Shape shape;
    const Onnx__Node *node;
    const size_t *others;
    size_t other_count;
    const size_t *columns; // ROLE_COLUMNS: the parent's feature at each place
    DenseSource origin;
    Label shown;    // of an LSTM's c: the h of the same step, if a later node may go on from there
    bool has_terms; // it is a ROLE_TERM stage, or comes after one
} Stage;

// One of the graph's inputs, as a walk lays it out.
typedef struct {
    Port port; // without a name or a value
    size_t stage;
    bool is_open, is_whole, is_boolean;
    bool needs_ids, gives_ids; // a node has taken it for whole numbers from 0 on; a layer reads it as such
} Feed;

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
    bool any_length; // the number of steps is a trial value
    bool lenient;    // an input's steps and features may be mixed before any layer has read along the steps
    bool one_frame;  // the trial length is so short that only a graph that is called for each frame may pass
    Feed *feeds;     // one for each of the graph's inputs
    size_t main;     // of those
    Strings *assumptions;
    size_t depth;        // of rows_read within itself
    bool transposes;     // a rows_read further out is reading with steps and features swapped
    size_t first_inputs; // the features that the first recurrent node reads
    size_t nodes_done;   //
    Term *terms;
    UnrolledCell *cells;
    size_t term_count, cell_count;
    Label go_back_to; // the first step of a cell that has just been found
    const Onnx__Node *node;
    const char *op_type; // the node's, or that of the part of it that is running
    Value *in, *out;     // of the node; at least MIN_PORTS of each
} Walk;

enum { MIN_PORTS = 12 };
enum { WORK_OF_A_NODE = 1000 }; // in visits, where nodes run more than once

#define EXPORT_WITHOUT "export the model without it"
#define MIXED_ROWS "works across steps or inputs in a way that no layer does; " EXPORT_WITHOUT
#define MIXED_BATCH "mixes the inputs of a batch; check batch_first, and export the model again"
#define TOO_MANY_AXES "gives more axes than rnnscope follows; " EXPORT_WITHOUT

#define ONNX_DAMAGED "is a damaged or incomplete ONNX file; export or copy it again"
#define ONNX_UNOPTIMISED "open the file from before ONNX Runtime optimised it"
#define ONNX_UNROLLED "export it without unrolling its steps"

// strip_weights.c: the file's fields that onnx.proto knows, with each large tensor's place instead of its values.
bool onnx_strip_weights(const Blob *file, Text *stripped, Error *error);

// read.c: adds to the model the layers of a graph of which only the source, the body and the opset are set.
bool onnx_read_graph(Graph *graph, Error *error);

// graph.c: names, and which nodes matter.
bool onnx_prepare_graph(Graph *graph, Error *error);
// Marks what the output under study needs, with or without the others.
void onnx_want_outputs(Graph *graph, bool others);
// NULL for an unknown name.
Slot *onnx_slot(const Graph *graph, const char *name);
bool onnx_is_needed(const Graph *graph, const Onnx__Node *node);
// Lets the name, or those that the node writes, take a value again.
void onnx_clear_value(const Graph *graph, const char *name);
void onnx_clear_outputs(const Graph *graph, const Onnx__Node *node);
// Puts the operator and the node's name in front of the error. Always false.
bool onnx_fail_at(const Onnx__Node *node, Error *error);

// input.c: finds the layout of the inputs under which the graph is made of layers, and adds those to the model.
bool onnx_follow(Graph *graph, Model *model, Error *error);

// output.c: once the nodes have run, adds the ports and the layers between them to an empty model.
bool onnx_build(Walk *walk, Model *model);

// emit.c: adds the inputs that are marked, and the layers that the output stages need. Each of those becomes its value.
bool onnx_emit(Walk *walk, const bool *needed, size_t *outputs, size_t count, Model *model);

// tensor.c
bool onnx_element_type(int64_t code, ElementType *type);
bool onnx_load(const Onnx__Tensor *tensor, const Graph *graph, Arena *arena, Value *value, Error *error);

// node.c
bool onnx_check_node(const Onnx__Node *node, Error *error);
bool onnx_only_moves(const Onnx__Node *node);
bool onnx_is_recurrent(const Onnx__Node *node);
bool onnx_run_node(Walk *walk, const Onnx__Node *node);
// Runs an operator that the node holds within it, without attributes. `second` may be NULL.
bool onnx_apply(Walk *walk, const char *op_type, const Value *first, const Value *second, Value *out);
// Likewise, with a number as the second operand.
bool onnx_apply_number(Walk *walk, const char *op_type, const Value *first, double number, Value *out);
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
// Where element k of a row lies, when the value is seen along an axis.
size_t value_place(const Value *value, size_t axis, size_t row, size_t k);
bool value_is_all(const Value *value, double number);
// The stage of all its labels, or STAGE_PADDING.
size_t value_stage(const Value *value);
static inline Label value_label(const Value *value, size_t index) {
    return onnx_label(value->elements[index]);
}
// What differs between the two ends of an axis.
enum { VARIES_STAGE = 1, VARIES_BATCH = 2, VARIES_STEP = 4, VARIES_FEATURE = 8 };
unsigned value_varies(const Value *value, size_t axis);
bool value_number(Walk *walk, double number, Value *out);
// The same elements as [a, b, c].
Value value_as_table(const Value *value, size_t a, size_t b, size_t c);
// Axis k of the result is axis order[k].
bool value_transpose(Walk *walk, const Value *in, const size_t *order, Value *out);
// Swaps the last two axes.
bool value_swap(Walk *walk, const Value *in, Value *out);
bool value_is_scalar(const Value *value);
// Clamped far inside the type, so that sums of a few cannot overflow.
int64_t value_int(const Value *value, size_t index);
// Position k of the result along the axis is position first + k·stride of the source, or zeros outside it.
bool value_slice(Walk *walk, const Value *in, size_t axis, int64_t first, int64_t stride, size_t count, Value *out);
// Position k is position indices[k], or zeros for NOT_FOUND.
bool value_take(Walk *walk, const Value *in, size_t axis, const size_t *indices, size_t count, Value *out);
bool value_concat(Walk *walk, const Value *parts, size_t count, size_t axis, Value *out);
// Gives a constant that meets data of the same rank the labels of a stage, with its features along this axis.
bool value_label_constant(Walk *walk, const Value *data, size_t axis, Value *constant);
// Broadcasts against the shape of `other`.
bool value_expand(Walk *walk, const Value *in, const Value *other, Value *out);

// stages.c
// A stage after `parent` with that one's shape and a layer from layer_new.
Stage stage_after(const Walk *walk, size_t parent, Role role, LayerKind kind);
// Equal stages get one index, so that a layer written once for each step is one layer.
bool stage_add(Walk *walk, Stage stage, size_t *index);
// The index of an equal stage, or NOT_FOUND.
bool stage_find(Walk *walk, const Stage *stage, size_t *index);
bool stage_set_others(Walk *walk, Stage *stage, const size_t *others, size_t count);
static inline size_t stage_source(const Stage *stage, size_t k) {
    return k ? stage->others[k - 1] : stage->parent;
}
// The step at which one direction of a recurrent stage ends.
static inline size_t stage_final_step(const Stage *stage, size_t direction) {
    return stage->layer.directions[direction].reads_backwards ? 0 : stage->shape.steps - 1;
}
// Each of these moves *stage to a new one after it. `other` may be STAGE_PADDING, for none.
bool stage_append(Walk *walk, size_t *stage, LayerKind kind, size_t other, Shape shape);
bool stage_activate(Walk *walk, size_t *stage, Activation activation);
// x·factor + offset, the same for every feature.
bool stage_scale(Walk *walk, size_t *stage, double factor, double offset);
// A 1 for each step.
bool stage_ones(Walk *walk, size_t *stage);
// To a vector.
bool stage_reduce(Walk *walk, size_t *stage, Reduction reduction);
bool stage_final_state(Walk *walk, size_t *stage, Signal signal, size_t direction);
// A constant of zeros, for the caller to fill and add.
float *stage_constant(Walk *walk, size_t steps, size_t width, Stage *stage);
// Each of these moves back to the stage before, if this one is of that kind.
bool stage_back(const Walk *walk, size_t *stage, Role role);
bool stage_back_activation(const Walk *walk, size_t *stage, ActivationKind kind);
bool stage_back_scale(const Walk *walk, size_t *stage, double *factor, double *offset);
// Whether it is the mean of its parent's features; and whether it is its parent less that.
bool stage_is_mean(const Stage *stage);
bool stage_is_centred(const Walk *walk, size_t stage);
// Whether it has just two values: levels[0] where *indicator is 0, and levels[1] where that is 1.
bool stage_levels(const Walk *walk, size_t stage, size_t *indicator, double levels[2]);
// NULL unless the stage is an input.
Feed *stage_feed(const Walk *walk, size_t stage);
// The input that the stage is, or is a part of; else NULL.
Feed *stage_origin(const Walk *walk, size_t stage);
bool stage_is_rowwise(const Stage *stage);
// Zeroed weights of direction 0.
float *stage_weights(Walk *walk, Stage *stage, WeightKind kind, size_t rows, size_t columns);
bool walk_tensor(Walk *walk, Tensor *tensor, size_t rows, size_t columns);
// Whether a row may hold several of its steps, or a step be cut into rows. An input that needs that is probably being
// read in the wrong layout.
bool stage_may_mix(const Walk *walk, size_t stage);
bool tensors_equal(const Tensor *a, const Tensor *b);
bool layers_equal(const Layer *a, const Layer *b);
bool weights_equal(const Layer *a, const Layer *b);

// rows.c: reads labels. A value of labels, seen along one axis, is rows that each hold the features of one step.
typedef struct {
    Value value;
    size_t axis; // the value's rank when rows are single elements
    size_t stage, count, width;
    Label *places;   // the input and step of each row; STAGE_PADDING for a row of zeros
    size_t *columns; // the stage's feature at each place of a row; NULL when they are all there, in order
    bool scattered;  // the features lie along no one axis: there are no places, and the value's labels tell all
} Rows;

typedef enum { ROWS_WHOLE, ROWS_ANY_COLUMNS = 1, ROWS_PADDED = 2, ROWS_TERMS = 4 } RowsRule;

size_t onnx_feature_axis(const Value *value);
// The rule is a sum of flags.
bool rows_read(Walk *walk, const Value *value, size_t axis, unsigned rule, Rows *rows);
// As rows_read, but false for labels that need rearranging.
bool rows_read_plain(Walk *walk, const Value *value, size_t axis, unsigned rule, Rows *rows);
// For an operator that works on each element alone.
bool rows_read_elements(Walk *walk, const Value *value, unsigned rule, Rows *rows);
// Moves the rows to a stage that has just their columns.
bool rows_select_columns(Walk *walk, Rows *rows);
// Whether the rows hold each of their stage's features once.
bool rows_hold_all(Walk *walk, const Rows *rows);
// Adds a stage that works on each row, and moves the rows to it.
bool rows_advance(Walk *walk, Rows *rows, Stage stage);
bool rows_write(Walk *walk, const Rows *rows, Value *out);

// rearrange.c: adds the stages that join, stack, transpose or reshape, and gives the value with the labels of those.
bool rows_rearrange(Walk *walk, const Value *value, size_t axis, Value *out);
// A table is a value of [inputs, rows, width]. `order`, which may be NULL, gets the table's row for each of the
// value's.
bool table_of(Walk *walk, const Value *value, size_t axis, Value *table, size_t **order);
// The stage whose steps are the table's rows; a vector if there is one row.
bool table_stage(Walk *walk, const Value *table, size_t *stage);

// merge.c: moves parts[0] to a stage that joins or combines the parts, row by row. `how` gives its role and layer.
bool rows_merge(Walk *walk, Rows *parts, size_t count, Stage how);
// For an arithmetic operator with two operands of data.
bool onnx_combine(Walk *walk);

// unrolled.c: cells whose steps are spelled out.
// Whether there is one row for each input, all of the same step.
bool rows_are_one_step(const Walk *walk, const Rows *rows);
// Moves rows of one step to their sum, difference or product with others.
bool rows_combine(Walk *walk, Rows *rows, char sign, const Rows *other);
// Moves the rows to a recurrent stage if they are one of its steps. False with go_back_to set is no error.
bool rows_detect_cell(Walk *walk, Rows *rows);
// masked.c
// Whether it is a sequence of single numbers that are 0 or 1.
bool stage_is_mask(const Walk *walk, size_t stage);
// Gives one stage to the steps of a masked cell that have just been joined.
void value_unify_masked(const Walk *walk, Value *fresh);
// terms.c: gives the value with the labels of ordinary stages in the place of those of terms.
bool value_resolve_terms(Walk *walk, const Value *value, Value *out);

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
// Moves to a stage that has `count` steps from `first` on, `stride` apart.
bool steps_take_run(Walk *walk, size_t first, long stride, size_t count, size_t *stage);
// Moves to a vector of one step.
bool steps_pick(Walk *walk, size_t step, size_t *stage);
// As steps_pick, but where that step is a recurrent layer's final state, to a stage that says so.
bool steps_pick_state(Walk *walk, size_t step, size_t *stage);
// Moves to a stage whose steps are each input's rows, in order. If those are all one step, it is a vector.
bool rows_settle(Walk *walk, Rows *rows);
// For an operator that makes one element of each line along an axis: the stage whose steps the lines are, and the
// result with every label but for its stage.
bool steps_along(Walk *walk, const Value *value, size_t axis, bool any_order, size_t *stage, Value *result);
void value_set_stage(Value *fresh, size_t stage);
// Adds the stage, and gives the value with that one in every label.
bool value_relabel(Walk *walk, const Value *value, Stage stage, Value *out);
// For rows whose order no operator dictates.
bool rows_are_batch_first(const Rows *rows);
// Given a selection as it was made at another length, counts from the end those of its bounds that have moved with it.
void steps_anchor(Layer *selection, Layer *other);

// The operators, each of which sets walk->out from walk->in.
typedef bool Operation(Walk *walk);
// move.c
Operation onnx_identity, onnx_dropout, onnx_cast, onnx_reshape, onnx_flatten, onnx_squeeze, onnx_unsqueeze,
    onnx_transpose, onnx_concat, onnx_expand;
// pick.c
Operation onnx_gather, onnx_slice, onnx_split, onnx_tile, onnx_pad, onnx_reverse_sequence;
// fold.c
Operation onnx_constant, onnx_constant_of_shape, onnx_shape, onnx_range, onnx_fold_where, onnx_trilu, onnx_scatter,
    onnx_fold_unary, onnx_fold_binary, onnx_fold_reduce;
// activation.c
Operation onnx_activation;
// arithmetic.c
Operation onnx_binary, onnx_variadic, onnx_unary, onnx_clip;
// mask.c
Operation onnx_compare, onnx_logic, onnx_where, onnx_is_nan, onnx_top_k, onnx_gather_steps, onnx_gather_elements,
    onnx_gather_nd;
// attention.c
Operation onnx_softmax;
// product.c
Operation onnx_product, onnx_einsum;
// reduce.c
Operation onnx_reduce, onnx_normalise;
// quantised.c
Operation onnx_quantise, onnx_dequantise, onnx_quantise_dynamically, onnx_quantised_operator, onnx_quantised_lstm;
// layers.c
Operation onnx_embedding, onnx_one_hot, onnx_dense, onnx_batch_norm, onnx_layer_norm;
// window.c
Operation onnx_conv, onnx_pool;
// fused.c
Operation onnx_fused_layer, onnx_fused_product, onnx_bias_gelu, onnx_quick_gelu, onnx_root_mean_square;
// control.c
Operation onnx_if, onnx_loop, onnx_steps_first;
// recurrent.c
Operation onnx_recurrent;

// The activation that an operator, or a recurrent node, calls by this name, with its default alpha.
bool onnx_activation_named(const char *name, Activation *activation);
// Sets its alpha, or says that our form of it cannot have these parameters. NAN stands for the default.
bool onnx_activation_takes(Activation *activation, float alpha, float beta, float gamma);
bool onnx_activate(Walk *walk, Activation activation, const Value *in, Value *out);
// A value with no elements whose shape is listed by an input of the node.
bool onnx_listed_shape(Walk *walk, size_t input, Value *shape);
// Merges two values if they are the two directions of one recurrent layer.
bool onnx_merge_directions(Walk *walk, const Value *a, const Value *b, Merge merge, Value *out);
// Says so if a choice was made by a length that varies.
void onnx_note_choice(Walk *walk, const Value *condition);
bool onnx_are_scores(const Walk *walk, const Value *value);
// Sets *done, and the node's output, if the node scales or masks attention scores.
bool onnx_adjust_scores(Walk *walk, const Value *scores, const Value *operand, bool *done);
// Moves a sequence to a stage that masks the steps at which the indicator is `masked_at`.
bool stage_mask(Walk *walk, size_t *stage, size_t indicator, bool masked_at);
// The vector that a value of one number for each input is.
bool onnx_count_stage(Walk *walk, const Value *value, size_t *stage);
// A score that is this far below the others has no weight in float32.
#define MASKING_SCORE (-1e3)
