// From PyTorch weights to a model, in stages: gather tensors into modules (checkpoint.c, net.c), say what
// each module is (modules.c, classes.c, attributes.c), put them in order (order.c), fill in what the file leaves
// out (plan.c, spec.c), say so (assumptions.c, warnings.c) and convert the weights (layers.c).
#pragma once

#include "formats/torch/pickle.h"
#include "rnnscope/model/model.h"

enum { MOST_CHAINED = 64, MOST_PARTS = 6 };

#define EXPORT_GRAPH "export the graph: torch.onnx.export(model.eval(), (x,), 'model.onnx', dynamo=False)"

typedef enum {
    MODULE_NOTHING, // a container, dropout, or something left out
    // These take their place in the chain by their shapes.
    MODULE_EMBEDDING,
    MODULE_LINEAR,
    MODULE_CONV,
    MODULE_RECURRENT,
    MODULE_BATCH_NORM,
    MODULE_LAYER_NORM,
    // These take theirs from a Sequential or from --head.
    MODULE_ACTIVATION,
    MODULE_POOL,
    MODULE_REPEAT, // the final states, as the input of window.size steps
    MODULE_HEAD,   // what turns the recurrent outputs into the rows that follow
} ModuleKind;

typedef enum {
    HEAD_LAST,
    HEAD_FINAL,
    HEAD_MEAN,
    HEAD_MAX,
    HEAD_FLATTEN,
    HEAD_ALL,
    // Only --head gives these.
    HEAD_SUM,
    HEAD_STATES, // the final states of every layer of the last recurrent module
    HEAD_ATTENTION,
    HEAD_JOINED,
    HEAD_KINDS
} HeadKind;

typedef struct {
    char *name; // within its module, as "weight_ih_l0"
    const Pickled *pickled;
    Array array; // borrows from the open file
} Parameter;

typedef struct {
    char *name;
    Parameter *parameters;
    size_t parameter_count;
    const Pickled *object; // NULL unless the module itself was saved
    size_t sequence;       // neighbours that share a number other than 0 follow each other in a Sequential

    ModuleKind kind;
    size_t inputs, outputs;
    bool may_embed;    // a matrix with no bias, which is an Embedding or a Linear
    bool is_parameter; // one that belongs to no layer, which attention uses as a Linear
    bool is_quantised;
    bool guessed; // an activation that the file only hints at
    LayerKind cell;
    size_t depth, directions; // recurrent
    Activation activation;    // an activation's, or a plain RNN's
    bool softmax_on_axis_1;   // which is the steps, unless it gets a vector
    bool is_named;            // by --head
    bool is_stated;           // --head gives its activation, or a part of its window
    Window window;            // conv, pool, repeat
    size_t groups;
    Reduction reduction; // pool
    float epsilon;
    HeadKind head;
    HeadKind parts[MOST_PARTS]; // of a head that --head gives: itself, or those that it joins
    size_t part_count;
    const char *word; // as that head was written
} Module;

typedef struct {
    Module *modules; // in the file's order
    size_t count, tensor_count;
    bool ordered;   // whether that is the order in which they were defined
    Strings notes;  // assumptions made on the way
    Strings doubts; // signs of another graph, found on the way
    Module *scorer; // shallow copies: what gives each step its score for attention, in order
    size_t scorer_count;
} Net;

// Shallow copies of a net's modules, and steps that have no weights, in the order in which they run.
typedef struct {
    Module *steps;
    size_t count;
    bool packed;    // padding is skipped, as by pack_padded_sequence
    bool ambiguous; // the shapes allow another order that is nearly as likely
} Plan;

// One word of --head.
typedef struct {
    Module module; // `name` is NULL unless the word picks a module
    bool sets_activation, sets_padding, sets_stride, sets_dilation;
} HeadWord;

typedef struct {
    HeadWord *words;
    size_t count;
    size_t encoder_words; // how many words there are up to the last `rnn`
    bool packed;
    bool gives_order; // by `rnn` or by names
    bool attends;
    Strings scorer; // what follows `attention`: modules and activations
    HeadKind query; // or the vector whose product with each step is its score; else HEAD_KINDS
    Strings pieces; // the words as they were written
} HeadSpec;

static inline bool module_is_chained(const Module *module) {
    return module->kind >= MODULE_EMBEDDING && module->kind <= MODULE_LAYER_NORM;
}
static inline bool module_is_norm(const Module *module) {
    return module->kind == MODULE_BATCH_NORM || module->kind == MODULE_LAYER_NORM;
}

// net.c
// Finds or adds the module, less the parts of its name that wrappers add. NULL past the limits.
Module *net_module(Net *net, const char *name, Error *error);
bool net_add_tensor(Net *net, const char *key, const Pickled *pickled, const Array *array, Error *error);
// Leaves out losses and averaged copies, and drops the prefix that all names share.
void net_infer_structure(Net *net);
void net_sort(Net *net);
bool net_is_recurrent(const Net *net);
bool net_is_container(const Net *net, size_t index);
void net_free(Net *net);
// "Not a chain" for this reason, with a list of the modules.
bool net_refuse(const Net *net, Error *error, const char *reason, ...) PRINTF_LIKE(3, 4);
const Array *module_tensor(const Module *module, const char *name);
// A recurrent module's, such as "weight_ih" of one layer and direction.
const Array *module_cell_tensor(const Module *module, const char *stem, size_t layer, size_t direction);
const char *module_label(const Module *module);
bool array_is_all(const Array *array, float value);

// names.c
#define DIGITS "0123456789"
// What follows the last dot.
const char *name_leaf(const char *name);
// "path.key", or the key alone if the path is empty. Free it.
char *name_joined(const char *path, const char *key);
// Whether one of the space-separated `words` is a word of the name, in snake case or camel case.
bool name_has(const char *name, const char *words);
bool name_is_attention(const char *name);
bool name_is_state(const char *name);
// Compares runs of digits as numbers.
int name_compare(const char *a, const char *b);
bool names_differ_only_in_digits(const char *a, const char *b);

// quantised.c
bool class_is_quantised(const char *class);
// Whether a state_dict's key, or a module's attribute, holds packed weights.
bool key_is_packed(const char *key);
bool quantised_add(Net *net, const char *key, const Pickled *value, Error *error);
// Once the tensors are loaded.
void quantised_finish(Net *net);

// Finds the weights in whatever was saved. The arrays are left unset.
bool torch_gather(const Pickle *pickle, Net *net, Error *error);
// Sets each module's kind, widths and options, or refuses it.
bool torch_identify(Net *net, const HeadSpec *spec, Error *error);
// Finds the Sequentials of a state_dict, the activations that it hints at, and modules saved twice.
void torch_relate(Net *net);
// Applies what a saved module's class and attributes say.
bool torch_read_class(Net *net, Module *module, Error *error);
// Refuses an attribute of one of PyTorch's own classes that is neither read nor known to be harmless.
bool torch_check_attributes(const Pickled *object, const char *name, Error *error);

// scorer.c. Before the modules are identified, makes a module of each bare parameter that attention uses.
void scorer_adopt_parameters(Net *net, const HeadSpec *spec);
bool scorer_take(Net *net, const HeadSpec *spec, Error *error);

// spec.c. Call spec_free whatever the result.
bool spec_parse(const char *text, HeadSpec *spec, Error *error);
void spec_free(HeadSpec *spec);
// Whether a word picks the module of this name.
bool spec_names(const HeadSpec *spec, const char *name);
// Whether it has a `linear` after the recurrent stack.
bool spec_spells_tail(const HeadSpec *spec);
const char *head_name(HeadKind head);
// Adds the word of --head that stands for this step, if it has one.
void spec_add_word(Strings *words, const Module *step);

// Orders the modules and plans the steps. Free plan->steps whatever the result.
bool torch_order(const Net *net, const HeadSpec *spec, Plan *plan, Error *error);

// plan.c
bool plan_make(const Net *net, const Plan *order, const HeadSpec *spec, Plan *plan, Error *error);
// The last step of a kind, or NOT_FOUND.
size_t plan_find(const Plan *plan, ModuleKind kind);
// A plan that has been made has both.
static inline Module *plan_head(const Plan *plan) {
    return &plan->steps[plan_find(plan, MODULE_HEAD)];
}
static inline Module *plan_last_rnn(const Plan *plan) {
    return &plan->steps[plan_find(plan, MODULE_RECURRENT)];
}
// How many steps the head must flatten, or vectors join, for the next layer to fit; 1 where it needs none.
size_t plan_widening(const Plan *plan);

bool torch_add_layers(const Net *net, const HeadSpec *spec, const Plan *plan, Model *model, Error *error);
void torch_state_assumptions(const Net *net, const HeadSpec *spec, const Plan *plan, Model *model);
void torch_warn(const Net *net, const HeadSpec *spec, const Plan *plan, Strings *notes);
Strings torch_other_heads(const Plan *plan, const HeadSpec *spec);
// The steps from `first` up to `end` as --head would give them.
char *plan_words(const Plan *plan, size_t first, size_t end);
