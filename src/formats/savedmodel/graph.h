// Translates a SavedModel's TensorFlow graph into ONNX, whose tracer finds the layers in it. signature.c finds the
// function that serves, functions.c follows calls and loops, and operators.c has the rest.
#pragma once

#include "formats/savedmodel/checkpoint.h"
#include "formats/tensorflow.h"
#include "rnnscope/base/memory.h"

#define SAVE_AS_KERAS "if it is made of Keras's own layers, save it with model.save(\"model.keras\")"

enum { MOST_VARIABLES = 10000, MOST_NODES = 1000000 };

// `meta` may be NULL.
bool trace_signature(const Saved__MetaGraph *meta, Checkpoint *checkpoint, Model *model, Error *error);

typedef struct {
    int64_t items[MAX_RANK];
    size_t count;
    bool is_known;
} Ints;

// A list of tensors is one tensor, with an item in each row, once it is full.
typedef struct {
    const char *name; // in the ONNX graph; of a list that is being filled, its length
    bool is_variable, is_unfilled;
    const char *index, *item; // of a list that is being filled: what one turn of a loop puts there
    Ints ints;                // a few whole numbers that are fixed, as axes must be for ONNX
} TfTensor;

typedef struct {
    TfTensor *items;
    size_t count;
} TfTensors;

typedef struct {
    const Saved__Graph *source;
    size_t nodes, depth;
    Error *error;
} Translation;

// One node on its way into `graph`.
typedef struct {
    Translation *translation;
    OnnxGraph *graph;
    const Saved__Node *node;
    TfTensors in, out;
    const char *op_type; // from its row in the table
} TfCall;

// functions.c
bool call_function(Translation *translation, OnnxGraph *graph, const char *name, TfTensors in, TfTensors *out);
bool translate_call(TfCall *call);
bool translate_while(TfCall *call);

// operators.c
bool translate_node(TfCall *call);
// With every field 0 if the node has none of this name.
const Saved__Value *tf_attribute(const TfCall *call, const char *name);
bool tf_refuse(const TfCall *call, const char *what);
static inline void tf_add(TfTensors *tensors, TfTensor tensor) {
    APPEND(tensors->items, tensors->count, tensor);
}
