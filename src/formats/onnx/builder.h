// Builds an ONNX graph in memory, so that the reader of another format can translate into it and share the tracer.
//
//     OnnxGraph *graph = onnx_graph_new();
//     const char *x = onnx_add_input(graph, "x", TYPE_F32, 3, (size_t[]){0, 0, 8});
//     OnnxNode *node = ONNX_NODE(graph, "Transpose", x);
//     onnx_set_ints(node, "perm", (int64_t[]){1, 0, 2}, 3);
//     onnx_add_output(graph, "y", ONNX_APPLY(graph, "Tanh", onnx_output(node, 0)));
//     bool ok = onnx_trace(graph, "TFLite", model, error);
//     onnx_graph_free(graph);
//
// Operators mean what they do in opset 17; docs/reference/onnx.md lists them. Tensors go by names, which the graph
// makes up and owns. Nodes are added in an order that they can run in.
//
// One operator is rnnscope's own. StepsFirst changes no value, and says that a tensor of [steps, batch, features] is
// about to be read one step at a time. So is LSTM's attribute cell_clip, the bound of its cell state.
// MatMul also takes Gemm's transA and transB, at any rank.
#pragma once

#include "rnnscope/formats/array.h"
#include "rnnscope/model/model.h"

typedef struct OnnxGraph OnnxGraph;
typedef struct OnnxNode OnnxNode;

OnnxGraph *onnx_graph_new(void);
void onnx_graph_free(OnnxGraph *graph);

// A size of 0 varies. The inputs and outputs of a body need no name, type or shape.
const char *onnx_add_input(OnnxGraph *graph, const char *name, ElementType type, size_t rank, const size_t *shape);
void onnx_add_output(OnnxGraph *graph, const char *name, const char *tensor);

// Of any type and strides. The array's bytes are borrowed until onnx_trace returns; the others are copied.
const char *onnx_add_array(OnnxGraph *graph, const Array *array);
const char *onnx_add_floats(OnnxGraph *graph, const float *values, size_t rank, const size_t *shape);
// A list, and numbers of rank 0.
const char *onnx_add_ints(OnnxGraph *graph, const int64_t *values, size_t count);
const char *onnx_add_int(OnnxGraph *graph, int64_t value);
const char *onnx_add_float(OnnxGraph *graph, float value);
#define ONNX_INTS(graph, ...)                                                                                          \
    onnx_add_ints(graph, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))

// For the nodes that are added from now on, in any body; or NULL. The name is borrowed until the next call, and the one
// before is returned. It is shown in errors, and unless it has a space, is also given to a node's layer.
const char *onnx_name_nodes(OnnxGraph *graph, const char *name);
// An input that is NULL is left out.
OnnxNode *onnx_add_node(OnnxGraph *graph, const char *op_type, const char *const *inputs, size_t input_count,
                        size_t output_count);
// With those of all its bodies.
size_t onnx_node_count(const OnnxGraph *graph);
const char *onnx_output(const OnnxNode *node, size_t index);
// A node with one output; and that output, if the node has no attributes.
#define ONNX_NODE(graph, op_type, ...)                                                                                 \
    onnx_add_node(graph, op_type, (const char *[]){__VA_ARGS__},                                                       \
                  sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *), 1)
#define ONNX_APPLY(graph, op_type, ...) onnx_output(ONNX_NODE(graph, op_type, __VA_ARGS__), 0)
// The node's output, once it has this attribute.
const char *onnx_with_int(OnnxNode *node, const char *name, int64_t value);
// As Cast takes it.
int onnx_type_code(ElementType type);

void onnx_set_int(OnnxNode *node, const char *name, int64_t value);
void onnx_set_ints(OnnxNode *node, const char *name, const int64_t *values, size_t count);
void onnx_set_float(OnnxNode *node, const char *name, float value);
void onnx_set_text(OnnxNode *node, const char *name, const char *text);
void onnx_set_texts(OnnxNode *node, const char *name, const char *const *texts, size_t count);
// The body of a Loop or a branch of an If. It is freed with the graph around it, whose tensors it may read.
OnnxGraph *onnx_add_body(OnnxGraph *graph);
void onnx_set_body(OnnxNode *node, const char *name, OnnxGraph *body);

// Spelled-out steps are those of one cell even if their biases differ by this much, as each was rounded on its own.
void onnx_set_bias_rounding(OnnxGraph *graph, double most);

// Adds the graph's layers to an empty model, as a reader does. `format` is the file's, for messages.
bool onnx_trace(const OnnxGraph *graph, const char *format, Model *model, Error *error);
