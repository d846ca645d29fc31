// What can be told without running the graph: its inputs, its outputs, and the nodes and weights between them.
#include "formats/onnx/onnx.h"

#include <string.h>

static int by_name(const void *a, const void *b) {
    return strcmp(((const Slot *)a)->name, ((const Slot *)b)->name);
}

Slot *onnx_slot(const Graph *graph, const char *name) {
    return bsearch(&(Slot){.name = name}, graph->slots, graph->slot_count, sizeof(Slot), by_name);
}

bool onnx_fail_at(const Onnx__Node *node, Error *error) {
    const char *name = node->name[0] || !node->n_outputs ? node->name : node->outputs[0];
    return FAIL_WITHIN(error, "%.60s node '%.200s'", node->op_type, name);
}

static void add_slot(Graph *graph, const char *name) {
    if (name[0])
        APPEND(graph->slots, graph->slot_count, (Slot){.name = name});
}

// NOLINTNEXTLINE(misc-no-recursion): strip_weights.c limits how deep graphs nest
static void add_slots(Graph *graph, const Onnx__Graph *body) {
    for (size_t k = 0; k < body->n_inputs; k++)
        add_slot(graph, body->inputs[k]->name);
    for (size_t k = 0; k < body->n_initializers; k++) {
        add_slot(graph, body->initializers[k]->name);
        if (body != graph->body)
            APPEND(graph->locals, graph->local_count, (Slot){body->initializers[k]->name, body->initializers[k], true});
    }
    for (size_t n = 0; n < body->n_nodes; n++) {
        const Onnx__Node *node = body->nodes[n];
        graph->has_node |= onnx_is_recurrent(node);
        for (size_t k = 0; k < node->n_outputs; k++)
            add_slot(graph, node->outputs[k]);
        for (size_t k = 0; k < node->n_attributes; k++)
            if (node->attributes[k]->graph)
                add_slots(graph, node->attributes[k]->graph);
    }
}

static bool list_slots(Graph *graph, Error *error) {
    const Onnx__Graph *body = graph->body;
    add_slots(graph, body);
    if (!graph->slot_count || !body->n_outputs)
        return FAIL(error, "its graph has no output; export it again");
    qsort(graph->slots, graph->slot_count, sizeof(Slot), by_name);
    // Older files list their initializers among the inputs too.
    size_t kept = 1;
    for (size_t k = 1; k < graph->slot_count; k++)
        if (by_name(&graph->slots[k], &graph->slots[kept - 1]) != 0)
            graph->slots[kept++] = graph->slots[k];
    graph->slot_count = kept;
    for (size_t k = 0; k < body->n_initializers; k++) {
        Slot *slot = onnx_slot(graph, body->initializers[k]->name);
        if (slot)
            slot->initializer = body->initializers[k];
    }
    return true;
}

bool onnx_is_needed(const Graph *graph, const Onnx__Node *node) {
    for (size_t k = 0; k < node->n_outputs; k++) {
        const Slot *slot = onnx_slot(graph, node->outputs[k]);
        if (slot && slot->needed)
            return true;
    }
    return false;
}

void onnx_clear_value(const Graph *graph, const char *name) {
    Slot *slot = onnx_slot(graph, name);
    if (slot && !slot->initializer)
        slot->value = (Value){0};
}

void onnx_clear_outputs(const Graph *graph, const Onnx__Node *node) {
    for (size_t k = 0; k < node->n_outputs; k++)
        onnx_clear_value(graph, node->outputs[k]);
}

static void need(const Graph *graph, const char *name) {
    Slot *slot = onnx_slot(graph, name);
    if (slot)
        slot->needed = true;
}

// A graph inside the node needs all that it names.
// NOLINTNEXTLINE(misc-no-recursion): strip_weights.c limits how deep graphs nest
static void need_inputs(const Graph *graph, const Onnx__Node *node) {
    for (size_t k = 0; k < node->n_inputs; k++)
        need(graph, node->inputs[k]);
    for (size_t a = 0; a < node->n_attributes; a++) {
        const Onnx__Graph *inner = node->attributes[a]->graph;
        for (size_t k = 0; inner && k < inner->n_outputs; k++)
            need(graph, inner->outputs[k]->name);
        for (size_t n = 0; inner && n < inner->n_nodes; n++)
            need_inputs(graph, inner->nodes[n]);
    }
}

// Marks just what `name` is computed from, and with `others` what each output that can be followed is. The format
// lists nodes in an order that they can run in.
static void mark_sources(const Graph *graph, const char *name, bool others, bool through_shapes) {
    for (size_t k = 0; k < graph->slot_count; k++)
        graph->slots[k].needed = false;
    need(graph, name);
    for (size_t k = 0; others && k < graph->body->n_outputs; k++) {
        Slot *slot = onnx_slot(graph, graph->body->outputs[k]->name);
        if (slot && !slot->is_unsupported)
            slot->needed = true;
    }
    for (size_t n = graph->body->n_nodes; n-- > 0;) {
        const Onnx__Node *node = graph->body->nodes[n];
        if (onnx_is_needed(graph, node) && (through_shapes || !string_equal(node->op_type, "Shape")))
            need_inputs(graph, node);
    }
}

static bool is_fed(const Graph *graph, const Onnx__Port *input) {
    const Slot *slot = onnx_slot(graph, input->name);
    return slot && slot->needed && !slot->initializer;
}

static bool is_state(const Graph *graph, const char *name) {
    const Slot *slot = onnx_slot(graph, name);
    return slot && slot->is_state;
}

static bool is_unsupported(const Graph *graph, const char *name) {
    const Slot *slot = onnx_slot(graph, name);
    return slot && slot->is_unsupported;
}

// The first output that can be followed and is more than a recurrent node's final state, or else the first.
static void choose_output(Graph *graph) {
    const Onnx__Graph *body = graph->body;
    for (size_t n = 0; n < body->n_nodes; n++) {
        const Onnx__Node *node = body->nodes[n];
        bool moves_state = onnx_only_moves(node) && node->n_inputs && is_state(graph, node->inputs[0]);
        bool unsupported = !onnx_check_node(node, &(Error){0});
        for (size_t k = 0; k < node->n_inputs; k++)
            unsupported |= is_unsupported(graph, node->inputs[k]);
        for (size_t k = 0; k < node->n_outputs; k++) {
            Slot *slot = onnx_slot(graph, node->outputs[k]);
            if (!slot)
                continue;
            slot->is_state = moves_state || (k > 0 && onnx_is_recurrent(node));
            slot->is_unsupported = unsupported;
        }
    }
    graph->output = body->outputs[0];
    for (int strict = 0; strict < 2; strict++)
        for (size_t k = body->n_outputs; k-- > 0;)
            if (!is_state(graph, body->outputs[k]->name) && !(strict && is_unsupported(graph, body->outputs[k]->name)))
                graph->output = body->outputs[k];
}

void onnx_want_outputs(Graph *graph, bool others) {
    graph->other_outputs = others;
    mark_sources(graph, graph->output->name, others, true);
}

// The main input is likely the first of those that the first recurrent node reads.
static bool list_inputs(Graph *graph, Error *error) {
    const Onnx__Graph *body = graph->body;
    onnx_want_outputs(graph, true);
    for (size_t k = 0; k < body->n_inputs; k++)
        if (is_fed(graph, body->inputs[k]))
            APPEND(graph->inputs, graph->input_count, body->inputs[k]);
    if (!graph->input_count)
        return FAIL(error,
                    "output '%.200s' reads none of the graph's inputs; export the model with the sequence as an input",
                    graph->output->name);
    const Onnx__Node *first = NULL;
    onnx_want_outputs(graph, false);
    for (size_t n = body->n_nodes; n-- > 0;)
        if (onnx_is_recurrent(body->nodes[n]) && body->nodes[n]->n_inputs && onnx_is_needed(graph, body->nodes[n]))
            first = body->nodes[n];
    graph->likely_main = NOT_FOUND;
    mark_sources(graph, first ? first->inputs[0] : "", false, false);
    for (size_t k = graph->input_count; k-- > 0;)
        graph->likely_main = is_fed(graph, graph->inputs[k]) ? k : graph->likely_main;
    return within_limit(graph->input_count, MOST_INPUTS, "inputs", "export the model with its states joined", error);
}

static size_t count_weights(const Slot *slots, size_t slot_count) {
    size_t total = 0;
    for (size_t k = 0; k < slot_count; k++) {
        const Onnx__Tensor *tensor = slots[k].initializer;
        size_t count = slots[k].needed && tensor;
        for (size_t axis = 0; count && axis < tensor->n_dims; axis++)
            count = size_product(count, (size_t)MAX(tensor->dims[axis], 1));
        total += count ? MIN(count, MAX_ONNX_WEIGHTS) + 1 : 0;
    }
    return total;
}

static bool load_weights(Graph *graph, Slot *slots, size_t count, Error *error) {
    for (size_t k = 0; k < count; k++)
        if (slots[k].needed && slots[k].initializer &&
            !onnx_load(slots[k].initializer, graph, &graph->weights, &slots[k].value, error))
            return FAIL_WITHIN(error, "tensor '%.200s'", slots[k].name);
    return true;
}

bool onnx_prepare_graph(Graph *graph, Error *error) {
    if (!list_slots(graph, error))
        return false;
    choose_output(graph);
    if (!list_inputs(graph, error))
        return false;
    const Onnx__Graph *body = graph->body;
    onnx_want_outputs(graph, true);
    for (size_t n = 0; n < body->n_nodes; n++)
        if (onnx_is_needed(graph, body->nodes[n]) && !onnx_check_node(body->nodes[n], error))
            return false;
    // Counted before any is loaded, since many tensors can name the same bytes of an external file.
    size_t weights = count_weights(graph->slots, graph->slot_count) + count_weights(graph->locals, graph->local_count);
    return within_limit(weights, MAX_ONNX_WEIGHTS, "weights", "open the PyTorch or Keras file itself", error) &&
           load_weights(graph, graph->slots, graph->slot_count, error) &&
           load_weights(graph, graph->locals, graph->local_count, error);
}
