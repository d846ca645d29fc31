// If and Loop, whose conditions must be constants. A loop simply runs, and cell.h says how its cell is found.
#include "formats/onnx/onnx.h"

#include <math.h>

static bool bind(Walk *walk, const char *name, Value value) {
    Slot *slot = onnx_slot(walk->graph, name);
    if (!slot || slot->initializer || slot->value.elements || !value.elements)
        return FAIL(walk->error, "its body's tensor '%.200s' has no value, or two; export the model again", name);
    slot->value = value;
    return true;
}

static bool run_body_nodes(Walk *walk, const Onnx__Graph *body, Value *outputs) {
    for (size_t n = 0; n < body->n_nodes; n++) {
        const Onnx__Node *node = body->nodes[n];
        if (!onnx_check_node(node, walk->error))
            return false;
        if (!onnx_run_node(walk, node))
            return onnx_fail_at(node, walk->error);
    }
    for (size_t k = 0; k < body->n_outputs; k++) {
        const Slot *slot = onnx_slot(walk->graph, body->outputs[k]->name);
        if (!slot || !slot->value.elements)
            return FAIL(walk->error, "its body lacks output '%.200s'; export the model again", body->outputs[k]->name);
        outputs[k] = slot->value;
    }
    return true;
}

static bool bind_all(Walk *walk, const Onnx__Graph *body, const Value *inputs) {
    for (size_t k = 0; k < body->n_inputs; k++)
        if (!bind(walk, body->inputs[k]->name, inputs[k]))
            return false;
    const Slot *local = walk->graph->locals;
    while (body->n_initializers && local->initializer != body->initializers[0])
        local++;
    for (size_t k = 0; k < body->n_initializers; k++)
        if (!bind(walk, local[k].name, local[k].value))
            return false;
    return true;
}

// The body's names share the graph's table, and have values only while it runs.
static bool run_body(Walk *walk, const Onnx__Graph *body, const Value *inputs, Value *outputs) {
    size_t names = body->n_inputs + body->n_outputs + body->n_initializers + 1;
    for (size_t n = 0; n < body->n_nodes; n++)
        names += body->nodes[n]->n_inputs + body->nodes[n]->n_outputs + body->nodes[n]->n_attributes + 1;
    bool ok = walk_count_work(walk, names * (WORK_OF_A_NODE / 4) + walk->graph->local_count) &&
              bind_all(walk, body, inputs) && run_body_nodes(walk, body, outputs);
    for (size_t n = 0; n < body->n_nodes; n++)
        onnx_clear_outputs(walk->graph, body->nodes[n]);
    for (size_t k = 0; k < body->n_inputs; k++)
        onnx_clear_value(walk->graph, body->inputs[k]->name);
    for (size_t k = 0; k < body->n_initializers; k++)
        onnx_clear_value(walk->graph, body->initializers[k]->name);
    return ok;
}

static const Onnx__Graph *body_named(const Walk *walk, const char *name) {
    const Onnx__Attribute *attribute = onnx_attribute(walk->node, name);
    return attribute ? attribute->graph : NULL;
}

static bool read_number(Walk *walk, const Value *value, double *number) {
    if (value->kind != VALUE_CONSTANT || value->count != 1)
        return FAIL(walk->error, "its course depends on the data; open the Keras or PyTorch file itself");
    *number = value->elements[0].number;
    return true;
}

static bool only_changes_rank(const Onnx__Graph *body) {
    for (size_t n = 0; n < body->n_nodes; n++)
        if (!words_include("Constant Identity Squeeze Unsqueeze", body->nodes[n]->op_type))
            return false;
    return body->n_outputs == 1 && body->n_nodes > 0;
}

// The trial lengths do not show what other lengths do.
void onnx_note_choice(Walk *walk, const Value *condition) {
    if (walk->any_length && condition->measured)
        strings_add_once(
            walk->assumptions,
            "the graph chooses by a size of its input; the branch that it takes for the usual sizes runs for all");
}

bool onnx_if(Walk *walk) {
    const Onnx__Graph *branches[] = {body_named(walk, "else_branch"), body_named(walk, "then_branch")};
    double condition;
    for (size_t k = 0; k < 2; k++) {
        if (!branches[k] || branches[k]->n_inputs || branches[k]->n_outputs != walk->node->n_outputs)
            return FAIL(walk->error, "its branches do not fit it; export the model again");
        if (!only_changes_rank(branches[k]))
            onnx_note_choice(walk, &walk->in[0]);
    }
    return read_number(walk, &walk->in[0], &condition) && run_body(walk, branches[condition != 0], NULL, walk->out);
}

// The node and its body take a count, a condition and the states. The body returns the condition, the states, and
// values that the node stacks over all turns.
enum { LOOP_COUNT, LOOP_CONDITION, LOOP_STATES };

typedef struct {
    const Onnx__Graph *body;
    size_t states, stacks, turns;
    Value *results; // of the latest turn
    Value **stacked;
} Loop;

static bool take_turn(Walk *walk, Loop *loop) {
    if (!value_number(walk, (double)loop->turns, &walk->in[LOOP_COUNT]) ||
        !value_number(walk, 1, &walk->in[LOOP_CONDITION]) || !run_body(walk, loop->body, walk->in, loop->results))
        return false;
    for (size_t k = 0; k < loop->states; k++)
        walk->in[LOOP_STATES + k] = loop->results[1 + k];
    for (size_t k = 0; k < loop->stacks; k++) {
        Value row = loop->results[1 + loop->states + k];
        if (row.rank == MAX_RANK)
            return FAIL(walk->error, TOO_MANY_AXES);
        for (size_t axis = row.rank++; axis > 0; axis--)
            row.shape[axis] = row.shape[axis - 1];
        row.shape[0] = 1;
        size_t count = loop->turns;
        APPEND(loop->stacked[k], count, row);
    }
    loop->turns++;
    return true;
}

static bool run_loop(Walk *walk, Loop *loop) {
    const Value *in = walk->in;
    bool has_condition = in[LOOP_CONDITION].elements;
    double most = INFINITY, goes_on = 1;
    if ((in[LOOP_COUNT].elements && !read_number(walk, &in[LOOP_COUNT], &most)) ||
        (has_condition && !read_number(walk, &in[LOOP_CONDITION], &goes_on)))
        return false;
    while (goes_on != 0 && (double)loop->turns < most)
        if (!take_turn(walk, loop) || (has_condition && !read_number(walk, &loop->results[0], &goes_on)))
            return false;
    if (!loop->turns)
        return FAIL(walk->error, "never runs; export the model with a fixed length");
    for (size_t k = 0; k < loop->states; k++)
        walk->out[k] = in[LOOP_STATES + k];
    for (size_t k = 0; k < loop->stacks; k++) {
        const Slot *slot = onnx_slot(walk->graph, walk->node->outputs[loop->states + k]);
        if (slot && slot->needed && !value_concat(walk, loop->stacked[k], loop->turns, 0, &walk->out[loop->states + k]))
            return false;
    }
    return true;
}

bool onnx_loop(Walk *walk) {
    const Onnx__Node *node = walk->node;
    const Onnx__Graph *body = body_named(walk, "body");
    if (!body || node->n_inputs < LOOP_STATES || body->n_inputs != node->n_inputs ||
        body->n_outputs != node->n_outputs + 1 || node->n_outputs < node->n_inputs - LOOP_STATES)
        return FAIL(walk->error, "its body does not fit it; export the model again");
    Loop loop = {body, node->n_inputs - LOOP_STATES, .results = NEW(Value, body->n_outputs)};
    loop.stacks = node->n_outputs - loop.states;
    loop.stacked = NEW(Value *, loop.stacks);
    bool ok = run_loop(walk, &loop);
    for (size_t k = 0; k < loop.stacks; k++)
        free(loop.stacked[k]);
    free((void *)loop.stacked);
    free(loop.results);
    return ok;
}

// A spelled-out cell is found only on all the steps of one stage. Steps that were cut or reshaped become such a stage.
bool onnx_steps_first(Walk *walk) {
    const Value *in = &walk->in[0];
    Value *out = &walk->out[0];
    Rows rows;
    Steps steps = {.may_reverse = true};
    *out = *in;
    if (in->kind != VALUE_DATA || in->rank != 3 || !in->count || in->shape[0] < 2 || in->shape[1] != walk->batch)
        return true;
    if (!rows_read(walk, in, 2, ROWS_WHOLE, &rows) || !steps_read(walk, &rows, &steps))
        return !walk->error->past_limit;
    if (!walk_allocate(walk, out))
        return false;
    for (size_t k = 0, width = in->shape[2]; k < out->count; k++) {
        size_t step = k / width / walk->batch;
        out->elements[k] = onnx_element(
            (Label){steps.stage, k / width % walk->batch, steps.reversed ? in->shape[0] - 1 - step : step, k % width});
    }
    return true;
}
