// TensorFlow's functions are translated where they are called, and only as far as their results need.
#include "formats/savedmodel/graph.h"
#include "rnnscope/base/string_index.h"

#include <string.h>

enum { DEEPEST = 2000 }; // nodes on one path, each of which takes some of our stack

// One call of a function.
typedef struct {
    Translation *translation;
    OnnxGraph *graph;
    const Saved__Function *function;
    StringIndex names;  // of its nodes, and after them its inputs
    TfTensors *outputs; // for each of those, once it is translated
} Scope;

static bool refuse_graph(Translation *translation, const char *name) {
    return FAIL(translation->error, "its graph does not fit together at %.100s; save or copy it again", name);
}

static bool find_tensor(Scope *scope, const char *reference, TfTensors *found);

// An input that starts with ^ only orders two nodes.
static bool translate(Scope *scope, size_t position) {
    Translation *translation = scope->translation;
    const Saved__Node *node = scope->function->nodes[position];
    TfCall call = {translation, scope->graph, node};
    bool ok =
        within_limit(++translation->depth, DEEPEST, "nodes in a row", "save it with unroll=False", translation->error);
    for (size_t k = 0; ok && k < node->n_inputs; k++)
        ok = node->inputs[k][0] == '^' || find_tensor(scope, node->inputs[k], &call.in);
    ok = ok && translate_node(&call);
    translation->depth--;
    free(scope->outputs[position].items);
    scope->outputs[position] = call.out;
    free(call.in.items);
    return ok;
}

// A reference is INPUT, or NODE:OUTPUT:INDEX. Of a node with several kinds of output, we give the first.
static bool find_tensor(Scope *scope, const char *reference, TfTensors *found) {
    const char *last = strrchr(reference, ':');
    size_t position = string_index_find(&scope->names, reference, strcspn(reference, ":")), index = 0;
    if (position == NOT_FOUND || (last && !parse_size(last + 1, &index)))
        return refuse_graph(scope->translation, reference);
    if (!within_limit(++scope->translation->nodes, MOST_NODES, "nodes", "save it with unroll=False",
                      scope->translation->error) ||
        (!scope->outputs[position].count && !translate(scope, position)))
        return false;
    if (index >= scope->outputs[position].count)
        return refuse_graph(scope->translation, reference);
    tf_add(found, scope->outputs[position].items[index]);
    return true;
}

static const Saved__Function *find_function(const Saved__Graph *source, const char *name) {
    for (size_t k = 0; source->library && k < source->library->n_functions; k++) {
        const Saved__Function *function = source->library->functions[k];
        if (function->signature && string_equal(function->signature->name, name))
            return function;
    }
    return NULL;
}

static bool find_results(Scope *scope, TfTensors *out) {
    const Saved__Function *function = scope->function;
    for (size_t k = 0; k < function->signature->n_outputs; k++) {
        size_t at = 0;
        while (at < function->n_results &&
               !string_equal(function->results[at]->output, function->signature->outputs[k]->name))
            at++;
        scope->translation->nodes += at / 64;
        if (at == function->n_results)
            return refuse_graph(scope->translation, function->signature->name);
        if (!find_tensor(scope, function->results[at]->tensor, out))
            return false;
    }
    return true;
}

bool call_function(Translation *translation, OnnxGraph *graph, const char *name, TfTensors in, TfTensors *out) {
    const Saved__Function *function = find_function(translation->source, name);
    if (!function || function->signature->n_inputs != in.count)
        return refuse_graph(translation, name);
    size_t count = function->n_nodes + in.count;
    Scope scope = {translation, graph, function, .outputs = NEW(TfTensors, count)};
    translation->nodes += count + translation->source->library->n_functions / 64;
    bool ok = true;
    for (size_t k = 0; k < in.count; k++) {
        string_index_add(&scope.names, function->signature->inputs[k]->name, function->n_nodes + k);
        tf_add(&scope.outputs[function->n_nodes + k], in.items[k]);
    }
    for (size_t k = 0; ok && k < function->n_nodes; k++) {
        string_index_add(&scope.names, function->nodes[k]->name, k);
        // No result leads back to such a node.
        if (string_starts(function->nodes[k]->op, "Assign"))
            ok = FAIL(translation->error,
                      "keeps a state in a variable, which is not supported in a graph; " SAVE_AS_KERAS);
    }
    ok = ok && find_results(&scope, out);
    for (size_t k = 0; k < count; k++)
        free(scope.outputs[k].items);
    free(scope.outputs);
    string_index_free(&scope.names);
    return ok;
}

static bool call_named(const TfCall *call, const char *attribute, OnnxGraph *graph, TfTensors in, TfTensors *out) {
    const Saved__Name *function = tf_attribute(call, attribute)->function;
    return call_function(call->translation, graph, function ? function->name : "", in, out);
}

bool translate_call(TfCall *call) {
    return call_named(call, "f", call->graph, call->in, &call->out);
}

static const char *test_condition(const TfCall *call, OnnxGraph *graph, TfTensors states) {
    TfTensors results = {0};
    bool ok = call_named(call, "cond", graph, states, &results);
    const char *condition = ok && results.count == 1 ? results.items[0].name : NULL;
    if (ok && !condition)
        tf_refuse(call, "this condition");
    free(results.items);
    return condition;
}

static bool is_state(TfTensor tensor) {
    return !tensor.is_variable && !tensor.is_unfilled;
}

// The body returns its states, and then an index and an item for each list that it fills.
static bool translate_body(const TfCall *call, OnnxGraph *body) {
    TfTensors before = {0}, after = {0};
    for (int k = 0; k < 2; k++) // the turn and the condition
        onnx_add_input(body, NULL, TYPE_I64, 0, NULL);
    for (size_t k = 0; k < call->in.count; k++)
        tf_add(&before, is_state(call->in.items[k]) ? (TfTensor){onnx_add_input(body, NULL, TYPE_F32, 0, NULL)}
                                                    : call->in.items[k]);
    const char *condition = call_named(call, "body", body, before, &after) ? test_condition(call, body, after) : NULL;
    bool ok = condition && (after.count == before.count || tf_refuse(call, "this body"));
    for (size_t k = 0; ok && k < MIN(before.count, after.count); k++)
        ok = (after.items[k].is_unfilled == before.items[k].is_unfilled && !before.items[k].item &&
              after.items[k].is_unfilled == (after.items[k].item != NULL)) ||
             tf_refuse(call, "a list that is not written once in each turn");
    if (ok)
        onnx_add_output(body, NULL, condition);
    for (size_t k = 0; ok && k < MIN(before.count, after.count); k++)
        if (is_state(before.items[k]))
            onnx_add_output(body, NULL, ONNX_APPLY(body, "Identity", after.items[k].name));
    for (size_t k = 0; ok && k < MIN(before.count, after.count); k++) {
        if (before.items[k].is_unfilled) {
            onnx_add_output(body, NULL, ONNX_APPLY(body, "Identity", after.items[k].index));
            onnx_add_output(body, NULL, ONNX_APPLY(body, "Identity", after.items[k].item));
        }
    }
    free(before.items);
    free(after.items);
    return ok;
}

bool translate_while(TfCall *call) {
    OnnxGraph *graph = call->graph;
    const char **inputs = NEW(const char *, call->in.count + 2);
    size_t states = 0, lists = 0;
    for (size_t k = 0; k < call->in.count; k++) {
        if (is_state(call->in.items[k]))
            inputs[2 + states++] = call->in.items[k].name;
        lists += call->in.items[k].is_unfilled;
    }
    inputs[1] = test_condition(call, graph, call->in);
    OnnxGraph *body = onnx_add_body(graph);
    bool ok = inputs[1] && translate_body(call, body);
    OnnxNode *loop = onnx_add_node(graph, "Loop", inputs, 2 + states, states + 2 * lists);
    onnx_set_body(loop, "body", body);
    for (size_t k = 0, state = 0, stacked = states; ok && k < call->in.count; k++) {
        TfTensor tensor = call->in.items[k];
        if (is_state(tensor)) {
            tensor = (TfTensor){onnx_output(loop, state++)};
        } else if (tensor.is_unfilled) {
            tensor = (TfTensor){
                tf_filled_list(graph, tensor.name, onnx_output(loop, stacked), onnx_output(loop, stacked + 1))};
            stacked += 2;
        }
        tf_add(&call->out, tensor);
    }
    free((void *)inputs);
    return ok;
}
