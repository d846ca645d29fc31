// Translates TorchScript into a graph for the ONNX tracer. Nothing in the file runs: forward() is read line by line
// with tensors that have a shape and no numbers, and each operator that is known here adds its nodes to the graph.
//
// The file does not state the shapes of its inputs. So their ranks are tried in turn (read.c), their sizes start
// unknown, and when a layer's weights settle one, the pass starts again (sizes.c).
//
// A pass that cannot go on leaves through script_stop. All its memory belongs to the Pass, so nothing is lost.
#pragma once

#include "formats/onnx/builder.h"
#include "formats/torchscript/source.h"
#include "rnnscope/base/memory.h"

#include <setjmp.h>

enum { MOST_INPUTS = 12, MOST_INPUT_AXES = 5, UNKNOWN_SIZES = MOST_INPUTS * MOST_INPUT_AXES };

// PyTorch's numbers for its types. Those up to long are whole.
enum { TORCH_LONG = 4, TORCH_FLOAT = 6, TORCH_BOOL = 11 };

// factor × (the product of the unknown sizes) + offset. With no unknowns, it is any number.
typedef struct {
    double offset, factor;
    uint64_t unknowns; // a bit for each axis of each input
    bool is_opaque;    // it depends on those in some other way. With a factor, it is the sum rounded down
} Size;

typedef enum {
    VALUE_NONE,
    VALUE_NUMBER, // a truth value too
    VALUE_TEXT,
    VALUE_LIST, // a tuple too; a named one has its class in `text`
    VALUE_DICT, // keys and values alternate
    VALUE_OBJECT,
    VALUE_GLOBAL, // a dotted name; a method has its object in `base`
    VALUE_TENSOR,
    VALUE_ORDER,       // of the inputs in a batch. Each input runs alone here, so sorting by it changes nothing
    VALUE_BATCH_SIZES, // of a packed sequence; its items are the padded steps and their lengths
    VALUE_UNKNOWN,     // `text` says why. It is an error only if an output depends on it
} ValueKind;

// One run along an axis of a tensor, or else any part of it. An end of 0 is the axis's own.
typedef struct {
    bool is_run;
    size_t axis;
    int64_t begin, end;
} Part;

// A change in place.
typedef struct Write {
    Part part;
    const struct Write *before;
} Write;

typedef struct Value Value;
struct Value {
    ValueKind kind;
    bool is_whole;      // an integer, or a tensor of them
    Size number;        //
    const char *text;   // also an object's class
    const char *path;   // of a module or a weight, as in a state_dict
    const char *tensor; // in the graph; a number has one if it has unknowns
    const Pickled *pickled;
    size_t pickle; // that an object comes from: see script_load
    Value **items; // also the attributes that were set on an object, as in a dict
    size_t count;
    size_t progress; // of the pass when an unknown value was made

    size_t rank;
    Size *shape;
    bool has_stepped;        // a recurrent layer's weight, which has run for a single step
    bool is_packed;          // its first two axes are one to PyTorch
    uint32_t inputs;         // a bit for each that its numbers come from
    Value *transposed;       // of a matrix, so that each step of a loop does not copy it again
    Value *base;             // whose numbers a view shares
    Part part;               // of the base
    const Write *last_write; // that these numbers show
};

// What is taken of one of forward()'s tensors.
typedef struct {
    size_t rank;
    size_t sizes[MOST_INPUT_AXES]; // 0 until known
    bool is_whole;
    Array example; // that it was traced with, if its rank is not 0
} Input;

// The open file.
typedef struct {
    TorchFile *file;
    Source source;
    Pickle constants;
    Array *arrays[2]; // by the index of their value in the module's pickle, and in the constants'
    size_t work;      // that may still be done, over all passes
} Script;

// One pass through forward().
typedef struct {
    Script *script;
    Input *inputs;
    size_t input_count;
    size_t trial_length; // for a loop over an unknown size
    bool took_trial, has_learnt;
    bool spells_steps; // the code calls a recurrent layer once for each step
    size_t selects[UNKNOWN_SIZES], highest_selected[UNKNOWN_SIZES];

    OnnxGraph *graph;
    Strings notes;
    bool has_float16;
    bool ranks_fit; // a recurrent layer has taken what the inputs became
    Value **loaded[2], *none;
    const char *place; // the function that is being read
    const char *label; // for the nodes that are being added
    size_t depth;      // of calls, blocks and brackets
    size_t undecided;  // how many of the ifs around this line have a condition that is not known
    size_t targets;    // of the assignment on this line
    size_t progress;   // how many weights it has used
    void **blocks;
    size_t block_count;
    Error *error;
    jmp_buf exit;
} Pass;

typedef struct {
    Pass *pass;
    const char *name;              // without "torch.", or an underscore that means in place
    const char *variant;           // from its row
    Value **arguments, **keywords; // the names and values of keywords alternate
    size_t count, keyword_count;
} Call;

typedef struct {
    const char *names;
    Value *(*run)(const Call *call);
    const char *variant;
} Operator;

// Each ends in a row of zeros.
extern const Operator script_list_operators[], script_text_operators[], script_number_operators[],
    script_shape_operators[], script_index_operators[], script_new_operators[], script_math_operators[],
    script_layer_operators[], script_recurrent_operators[];

// value.c
_Noreturn void script_stop(Pass *pass, const char *format, ...) PRINTF_LIKE(2, 3);
void script_spend(Pass *pass, size_t work);
void *script_allocate(Pass *pass, size_t count, size_t size);
const char *script_text(Pass *pass, const char *format, ...) PRINTF_LIKE(2, 3);
void script_note(Pass *pass, const char *note);
Value *script_value(Pass *pass, Value value);
Value *script_number(Pass *pass, double number, bool is_whole);
Value *script_unknown(Pass *pass, const char *format, ...) PRINTF_LIKE(2, 3);
Value *script_list(Pass *pass, Value *const *items, size_t count);
#define TUPLE(pass, ...) script_list(pass, (Value *[]){__VA_ARGS__}, sizeof((Value *[]){__VA_ARGS__}) / sizeof(Value *))
void script_append(Pass *pass, Value *list, Value *item);
// Where a key's value lies among items that alternate, or NULL.
Value **script_find(Pass *pass, Value **items, size_t count, const Value *key);
// `pickle` is 0 for the module's and 1 for the constants'.
Value *script_load(Pass *pass, const Pickled *pickled, size_t pickle, const char *path);

// arguments.c. An argument that is left out is None, and one of the wrong kind stops the pass.
Value *argument_at(const Call *call, size_t index);
Value *keyword_named(const Call *call, const char *name);
Value *list_at(const Call *call, size_t index);
Value *tensor_at(const Call *call, size_t index);
double number_at(const Call *call, size_t index, double otherwise);
int64_t whole_at(const Call *call, size_t index, int64_t otherwise);
// Among `rank` axes, from the end if negative.
size_t axis_at(const Call *call, size_t index, int64_t otherwise, size_t rank);
// A bit for each axis that a number or a list names.
unsigned axes_at(const Call *call, size_t index, size_t rank);
Value *as_tensor(Pass *pass, Value *value);
double as_number(Pass *pass, const Value *value);
int64_t as_whole(Pass *pass, const Value *value);
size_t as_axis(Pass *pass, int64_t axis, size_t rank);
// The value, for an operator that is not supported in this form.
Value *unsupported(const Call *call, const char *form);

// sizes.c
static inline Size size_of(double number) {
    return (Size){number};
}
static inline bool size_is(Size size, double number) {
    return !size.unknowns && size.offset == number;
}
Size size_add(Size a, Size b);
Size size_multiply(Size a, Size b);
// As if it left no remainder.
Size size_divide(Size a, Size b);
Size size_opaque(Size a, Size b);
Size shape_span(const Value *tensor, size_t begin, size_t end);
// The two must be equal. That may settle an unknown, and start the pass again.
void size_match(Pass *pass, Size a, Size b);
// The number itself, for which an unknown takes the example's size, or the trial length.
double size_force(Pass *pass, Size size);
// The unknown that the size depends on, if there is just one; else NOT_FOUND.
size_t size_unknown(Size size);
_Noreturn void start_again(Pass *pass);
_Noreturn void size_learn(Pass *pass, size_t unknown, size_t size);
// The tensor is used as ids or lengths, so the input that it comes from holds whole numbers.
void learn_whole(Pass *pass, const Value *tensor);

// nodes.c
OnnxNode *node_add(Pass *pass, const char *op_type, size_t outputs, const char *const *inputs, size_t count);
#define NODE(pass, op_type, ...)                                                                                       \
    node_add(pass, op_type, 1, (const char *[]){__VA_ARGS__}, sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))
#define APPLY(pass, op_type, ...) onnx_output(NODE(pass, op_type, __VA_ARGS__), 0)
const char *list_of_one(Pass *pass, int64_t value);
// A number, or a list of them, as a list in the graph.
const char *list_tensor(Pass *pass, Value *list);
// With the shape, type and inputs of `like`. Its maker may change the shape.
Value *tensor_like(Pass *pass, const Value *like, const char *tensor);
Value *view_of(Pass *pass, Value *base, const char *tensor);
void shape_insert(Pass *pass, Value *tensor, size_t axis, Size size);
void shape_remove(Value *tensor, size_t axis);
// Names the next nodes after the module that has this weight.
void label_by(Pass *pass, const Value *weight);

// forward.c. Call pass_free whatever the result.
bool pass_run(Pass *pass);
void pass_free(Pass *pass);

// run.c
// The code changes this attribute of the module.
void note_kept(Pass *pass, const char *name);
Value *script_call(Pass *pass, const Definition *function, Value *self, const Call *call);

// expression.c
typedef struct {
    Pass *pass;
    Value **slots;
    size_t slot_count;
    const Token *at;
} Scope;

Value *evaluate(Scope *scope);
// With commas, a tuple.
Value *evaluate_all(Scope *scope);
bool scope_takes(Scope *scope, char kind);
void scope_expect(Scope *scope, char kind);
void script_enter(Pass *pass);

// operators.c
Value *operator_call(Call call);
// Why the value cannot be used, as an unknown value; or NULL.
Value *script_fault(Pass *pass, Value *value);

// What the operators are made of.
Value *tensor_size(Pass *pass, const Value *x, size_t axis);
Value *tensor_permute(Pass *pass, Value *x, const int64_t *order);
Value *tensor_transpose(Pass *pass, Value *x, size_t a, size_t b);
Value *tensor_unsqueeze(Pass *pass, Value *x, size_t axis);
Value *tensor_squeeze(Pass *pass, Value *x, size_t axis);
Value *tensor_reshape(Pass *pass, Value *x, Value *sizes);
Value *tensor_expand(Pass *pass, Value *x, Value *sizes);
Value *tensor_sizes(Pass *pass, const Value *x);
Value *tensor_slice(Pass *pass, Value *x, size_t axis, int64_t begin, int64_t end);
Value *tensor_concatenate(Pass *pass, const Value *parts, size_t axis);
Value *tensor_cast(Pass *pass, Value *x, bool whole);
Value *tensor_unary(Pass *pass, const char *op_type, const Value *x);
Value *tensor_binary(Pass *pass, const char *op_type, Value *a, Value *b);
Value *tensor_where(Pass *pass, Value *condition, Value *a, Value *b);
Value *tensor_reduce(Pass *pass, const char *op_type, const Value *x, unsigned axes, bool keep);
// The bias may be None.
Value *tensor_linear(Pass *pass, Value *x, Value *weight, Value *bias);
