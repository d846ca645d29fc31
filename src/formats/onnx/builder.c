// Fills in the structures that a parsed file has. See builder.h.
#include "formats/onnx/builder.h"

#include "formats/onnx/onnx.h"

#include <string.h>

enum { BUILT_OPSET = 17 };

struct OnnxGraph {
    Onnx__Graph body;
    OnnxGraph *root; // which has the rest, for all its bodies
    OnnxGraph **bodies;
    OnnxNode **nodes;
    Array *arrays;
    void **blocks;
    size_t body_count, node_count, array_count, block_count, tensor_count;
    double bias_rounding;
    const char *node_name;
};

struct OnnxNode {
    Onnx__Node node;
    OnnxGraph *root;
};

static void *keep(OnnxGraph *graph, void *block) {
    APPEND(graph->root->blocks, graph->root->block_count, block);
    return block;
}

static void *keep_copy(OnnxGraph *graph, const void *items, size_t count, size_t size) {
    return keep(graph, count ? duplicate(items, count, size) : allocate(1, size));
}

#define KEEP(graph, type, ...) ((type *)keep_copy(graph, &(type){__VA_ARGS__}, 1, sizeof(type)))

static char *keep_text(OnnxGraph *graph, const char *text) {
    return keep(graph, string_copy(text ? text : ""));
}

static char **keep_texts(OnnxGraph *graph, const char *const *texts, size_t count) {
    char **copies = (char **)keep(graph, (void *)NEW(char *, count + 1));
    for (size_t k = 0; k < count; k++)
        copies[k] = keep_text(graph, texts[k]);
    return copies;
}

static char *new_name(OnnxGraph *graph) {
    return keep(graph, string_format("#%zu", graph->root->tensor_count++));
}

OnnxGraph *onnx_graph_new(void) {
    OnnxGraph *graph = NEW(OnnxGraph, 1);
    graph->root = graph;
    return graph;
}

OnnxGraph *onnx_add_body(OnnxGraph *graph) {
    OnnxGraph *root = graph->root, *body = KEEP(graph, OnnxGraph, .root = root);
    APPEND(root->bodies, root->body_count, body);
    return body;
}

static void free_lists(Onnx__Graph *body) {
    free((void *)body->nodes);
    free((void *)body->initializers);
    free((void *)body->inputs);
    free((void *)body->outputs);
}

void onnx_graph_free(OnnxGraph *graph) {
    if (!graph)
        return;
    free_lists(&graph->body);
    for (size_t k = 0; k < graph->body_count; k++)
        free_lists(&graph->bodies[k]->body);
    for (size_t k = 0; k < graph->node_count; k++)
        free((void *)graph->nodes[k]->node.attributes);
    for (size_t k = 0; k < graph->block_count; k++)
        free(graph->blocks[k]);
    free((void *)graph->bodies);
    free((void *)graph->nodes);
    free((void *)graph->blocks);
    free(graph->arrays);
    free(graph);
}

const char *onnx_add_input(OnnxGraph *graph, const char *name, ElementType type, size_t rank, const size_t *shape) {
    Onnx__Port__Shape *stated = KEEP(graph, Onnx__Port__Shape, .n_dims = rank);
    stated->dims = (Onnx__Port__Dimension **)keep(graph, (void *)NEW(Onnx__Port__Dimension *, rank + 1));
    for (size_t axis = 0; axis < rank; axis++)
        stated->dims[axis] = KEEP(graph, Onnx__Port__Dimension, .size = (int64_t)shape[axis]);
    Onnx__Port__TensorType *tensor =
        KEEP(graph, Onnx__Port__TensorType, .data_type = onnx_type_code(type), .shape = stated);
    char *own = name && graph == graph->root ? keep_text(graph, name) : new_name(graph);
    APPEND(graph->body.inputs, graph->body.n_inputs,
           KEEP(graph, Onnx__Port, .name = own, .type = KEEP(graph, Onnx__Port__Type, .tensor = tensor)));
    return own;
}

void onnx_add_output(OnnxGraph *graph, const char *name, const char *tensor) {
    char *own = keep_text(graph, tensor);
    if (name && graph == graph->root)
        own = onnx_add_node(graph, "Identity", &tensor, 1, 1)->node.outputs[0] = keep_text(graph, name);
    APPEND(graph->body.outputs, graph->body.n_outputs, KEEP(graph, Onnx__Port, .name = own));
}

const char *onnx_add_array(OnnxGraph *graph, const Array *array) {
    OnnxGraph *root = graph->root;
    Onnx__Tensor *tensor = KEEP(graph, Onnx__Tensor, .name = new_name(graph), .n_dims = array->rank,
                                .data_type = onnx_type_code(array->type), .data_offset = root->array_count);
    tensor->dims = keep(graph, NEW(int64_t, MAX_RANK));
    for (size_t axis = 0; axis < array->rank; axis++)
        tensor->dims[axis] = (int64_t)array->shape[axis];
    APPEND(root->arrays, root->array_count, *array);
    APPEND(root->body.initializers, root->body.n_initializers, tensor);
    return tensor->name;
}

static const char *add_copy(OnnxGraph *graph, Array array) {
    array.bytes = keep_copy(graph, array.bytes, array_size(&array), element_size(array.type));
    return onnx_add_array(graph, &array);
}

const char *onnx_add_floats(OnnxGraph *graph, const float *values, size_t rank, const size_t *shape) {
    return add_copy(graph, array_of(TYPE_F32, values, rank, shape));
}

const char *onnx_add_ints(OnnxGraph *graph, const int64_t *values, size_t count) {
    return add_copy(graph, array_of(TYPE_I64, values, 1, &count));
}

const char *onnx_add_int(OnnxGraph *graph, int64_t value) {
    return add_copy(graph, array_of(TYPE_I64, &value, 0, &(size_t){1}));
}

const char *onnx_add_float(OnnxGraph *graph, float value) {
    return onnx_add_floats(graph, &value, 0, &(size_t){1});
}

const char *onnx_name_nodes(OnnxGraph *graph, const char *name) {
    const char *before = graph->root->node_name;
    graph->root->node_name = name;
    return before;
}

size_t onnx_node_count(const OnnxGraph *graph) {
    return graph->root->node_count;
}

OnnxNode *onnx_add_node(OnnxGraph *graph, const char *op_type, const char *const *inputs, size_t input_count,
                        size_t output_count) {
    OnnxNode *added = KEEP(graph, OnnxNode, .root = graph->root);
    added->node = (Onnx__Node){.n_inputs = input_count,
                               .inputs = keep_texts(graph, inputs, input_count),
                               .n_outputs = output_count,
                               .outputs = (char **)keep(graph, (void *)NEW(char *, output_count + 1)),
                               .name = keep_text(graph, graph->root->node_name),
                               .op_type = keep_text(graph, op_type),
                               .domain = keep_text(graph, NULL)};
    for (size_t k = 0; k < output_count; k++)
        added->node.outputs[k] = new_name(graph);
    APPEND(graph->root->nodes, graph->root->node_count, added);
    APPEND(graph->body.nodes, graph->body.n_nodes, &added->node);
    return added;
}

const char *onnx_output(const OnnxNode *node, size_t index) {
    return node->node.outputs[index];
}

static Onnx__Attribute *add_attribute(OnnxNode *node, const char *name) {
    Onnx__Attribute *attribute =
        KEEP(node->root, Onnx__Attribute, .name = keep_text(node->root, name), .text = keep_text(node->root, NULL));
    APPEND(node->node.attributes, node->node.n_attributes, attribute);
    return attribute;
}

void onnx_set_int(OnnxNode *node, const char *name, int64_t value) {
    add_attribute(node, name)->whole = value;
}

const char *onnx_with_int(OnnxNode *node, const char *name, int64_t value) {
    onnx_set_int(node, name, value);
    return onnx_output(node, 0);
}

void onnx_set_ints(OnnxNode *node, const char *name, const int64_t *values, size_t count) {
    Onnx__Attribute *attribute = add_attribute(node, name);
    attribute->wholes = keep_copy(node->root, values, count, sizeof *values);
    attribute->n_wholes = count;
}

void onnx_set_float(OnnxNode *node, const char *name, float value) {
    add_attribute(node, name)->real = value;
}

void onnx_set_text(OnnxNode *node, const char *name, const char *text) {
    add_attribute(node, name)->text = keep_text(node->root, text);
}

void onnx_set_texts(OnnxNode *node, const char *name, const char *const *texts, size_t count) {
    Onnx__Attribute *attribute = add_attribute(node, name);
    attribute->texts = keep_texts(node->root, texts, count);
    attribute->n_texts = count;
}

void onnx_set_body(OnnxNode *node, const char *name, OnnxGraph *body) {
    add_attribute(node, name)->graph = &body->body;
}

void onnx_set_bias_rounding(OnnxGraph *graph, double most) {
    graph->bias_rounding = most;
}

bool onnx_trace(const OnnxGraph *graph, const char *format, Model *model, Error *error) {
    return onnx_read_graph(&(Graph){.model = model,
                                    .body = &graph->body,
                                    .opset = BUILT_OPSET,
                                    .arrays = graph->arrays,
                                    .format = format,
                                    .bias_rounding = graph->bias_rounding},
                           error);
}
