// Loops, the lists that they fill, branches and variables.
#include "formats/tflite/tflite.h"

// How a loop's body treats one of the values that it is given.
typedef struct {
    enum { CARRIED, UNCHANGED, FILLED } kind;
    Operator write; // FILLED: the operator that sets one item of the list
    Binding first, next;
} LoopValue;

// Whether the tensor has one use, and is made by an operator of this name that reads `source` first, if that is given.
static bool is_made_by(Scope *scope, int64_t tensor, const char *name, int64_t source, Operator *op) {
    return scope_binding(scope, tensor)->uses == 1 && scope_writer(scope, tensor, name, op) &&
           (source < 0 || op_tensor(op, 0) == source);
}

static void skip_writer(const Scope *scope, int64_t tensor) {
    scope->skipped[scope_binding(scope, tensor)->writer - 1] = true;
}

// Without Flex operators, a list is a tensor that each turn rewrites: the items before, the new one, and those after.
static bool fills_list(Scope *body, int64_t list, int64_t result, Operator *write) {
    Operator before, after;
    size_t uses = scope_binding(body, list)->uses;
    if (uses == 1 && (is_made_by(body, result, "FlexTensorListSetItem", list, write) ||
                      is_made_by(body, result, "DYNAMIC_UPDATE_SLICE", list, write))) {
        skip_writer(body, result);
        return true;
    }
    if (uses != 2 || !is_made_by(body, result, "CONCATENATION", -1, write) || write->inputs.count != 3 ||
        op_option(write, 0) != 0 || !is_made_by(body, op_tensor(write, 0), "SLICE", list, &before) ||
        !is_made_by(body, op_tensor(write, 2), "SLICE", list, &after))
        return false;
    skip_writer(body, result);
    skip_writer(body, op_tensor(write, 0));
    skip_writer(body, op_tensor(write, 2));
    return true;
}

// The body returns the position that it would have written, and the item.
static void return_item(const Operator *write) {
    Scope *body = write->scope;
    const char *position, *item;
    if (string_starts(write->name.text, "Flex")) {
        position = op_input(write, 1);
        item = op_input(write, 2);
    } else {
        Operator cut = *write;
        if (string_equal(write->name.text, "CONCATENATION"))
            scope_writer(body, op_tensor(write, 0), "SLICE", &cut);
        position = APPLY(write, "Gather", op_input(&cut, 2), op_int(write, 0));
        item = APPLY(write, "Squeeze", op_input(write, 1), INTS(write, 0));
    }
    onnx_add_output(body->graph, NULL, position);
    onnx_add_output(body->graph, NULL, item);
}

// Adds the condition's operators to the graph, before the first turn or at the end of each.
static const char *add_condition(const Operator *op, OnnxGraph *graph, const LoopValue *values, bool is_first) {
    Scope test = scope_open(op->scope->reader, graph, op_option(op, 0));
    for (size_t k = 0; k < op->inputs.count; k++)
        scope_bind(&test, flat_int_at(test.inputs, k), is_first ? values[k].first : values[k].next);
    scope_translate(&test);
    const char *condition = tflite_value(&test, flat_int_at(test.outputs, 0));
    scope_close(&test);
    return condition;
}

static const char *body_input(OnnxGraph *graph) {
    return onnx_add_input(graph, NULL, TYPE_F32, 0, NULL);
}

static void add_loop_body(const Operator *op, OnnxGraph *graph, LoopValue *values) {
    Scope body = scope_open(op->scope->reader, graph, op_option(op, 1));
    size_t count = op->inputs.count;
    body_input(graph);
    body_input(graph);
    for (size_t k = 0; k < count && tflite_is_sound(body.reader); k++) {
        LoopValue *value = &values[k];
        int64_t given = flat_int_at(body.inputs, k), result = flat_int_at(body.outputs, k);
        value->first = value->next = scope_export(op->scope, op_tensor(op, k));
        value->kind = given == result ? UNCHANGED : fills_list(&body, given, result, &value->write) ? FILLED : CARRIED;
        Binding inner = value->first;
        if (value->kind == CARRIED)
            inner = (Binding){body_input(graph)};
        else if (value->kind == UNCHANGED && inner.name)
            inner.name = op_steps_first(op, k);
        scope_bind(&body, given, inner);
    }
    scope_translate(&body);
    for (size_t k = 0; k < count; k++)
        if (values[k].kind == CARRIED)
            values[k].next = scope_export(&body, flat_int_at(body.outputs, k));
    onnx_add_output(graph, NULL, add_condition(op, graph, values, false));
    for (size_t k = 0; k < count; k++)
        if (values[k].kind == CARRIED)
            onnx_add_output(graph, NULL, values[k].next.name);
    for (size_t k = 0; k < count; k++)
        if (values[k].kind == FILLED)
            return_item(&values[k].write);
    scope_close(&body);
}

// A list that was rewritten on each turn would cost the square of the steps, so the Loop node stacks its items.
void tflite_while(const Operator *op) {
    size_t count = op->inputs.count, states = 0, lists = 0;
    LoopValue *values = NEW(LoopValue, count + 1);
    const char **inputs = NEW(const char *, count + 2);
    OnnxGraph *body = onnx_add_body(op->scope->graph);
    add_loop_body(op, body, values);
    inputs[1] = add_condition(op, op->scope->graph, values, true);
    for (size_t k = 0; k < count; k++) {
        if (values[k].kind == CARRIED)
            inputs[2 + states++] = values[k].first.name;
        lists += values[k].kind == FILLED;
    }
    OnnxNode *loop = onnx_add_node(op->scope->graph, "Loop", inputs, 2 + states, states + 2 * lists);
    onnx_set_body(loop, "body", body);
    for (size_t k = 0, state = 0, stack = states; k < count; k++) {
        Binding result = values[k].first;
        if (values[k].kind == CARRIED)
            result = (Binding){onnx_output(loop, state++)};
        if (values[k].kind == FILLED) {
            const char *length = APPLY(op, "Gather", APPLY(op, "Shape", result.name), INTS(op, 0));
            result = (Binding){
                tf_filled_list(op->scope->graph, length, onnx_output(loop, stack), onnx_output(loop, stack + 1))};
            stack += 2;
        }
        scope_bind(op->scope, flat_int_at(op->outputs, k), result);
    }
    free((void *)inputs);
    free(values);
}

// Only its length is ever read.
void tflite_reserve_list(const Operator *op) {
    op_set(op, 0, APPLY(op, "ConstantOfShape", op_input(op, 1)));
}

void tflite_if(const Operator *op) {
    OnnxGraph *graphs[2];
    for (size_t side = 0; side < 2; side++) {
        Scope branch =
            scope_open(op->scope->reader, graphs[side] = onnx_add_body(op->scope->graph), op_option(op, side));
        for (size_t k = 0; k < branch.inputs.count; k++)
            scope_bind(&branch, flat_int_at(branch.inputs, k), scope_export(op->scope, op_tensor(op, k + 1)));
        scope_translate(&branch);
        for (size_t k = 0; k < branch.outputs.count; k++)
            onnx_add_output(branch.graph, NULL, tflite_value(&branch, flat_int_at(branch.outputs, k)));
        scope_close(&branch);
    }
    OnnxNode *node = onnx_add_node(op->scope->graph, "If", (const char *[]){op_input(op, 0)}, 1, op->outputs.count);
    onnx_set_body(node, "then_branch", graphs[0]);
    onnx_set_body(node, "else_branch", graphs[1]);
    for (size_t k = 0; k < op->outputs.count; k++)
        op_set(op, k, onnx_output(node, k));
}

// Its subgraph gives the variables their first values.
void tflite_call_once(const Operator *op) {
    Reader *reader = op->scope->reader;
    Scope setup = scope_open(reader, op->scope->graph, op_option(op, 0));
    reader->is_initialising = true;
    scope_translate(&setup);
    reader->is_initialising = false;
    scope_close(&setup);
}

void tflite_handle(const Operator *op) {
    Reader *reader = op->scope->reader;
    FlatText name = flat_text(op->options, 1);
    size_t index = 0;
    while (index < reader->variable_count && !string_equal(reader->variables[index].name.text, name.text))
        index++;
    if (index == reader->variable_count)
        APPEND(reader->variables, reader->variable_count, (Variable){name});
    reader->failed = !within_limit(reader->variable_count, MAX_TFLITE_VARIABLES, "variables",
                                   "convert the model for inference alone", reader->error);
    scope_binding(op->scope, flat_int_at(op->outputs, 0))->variable = index + 1;
}

static Variable *variable_of(const Operator *op) {
    size_t place = scope_binding(op->scope, op_tensor(op, 0))->variable;
    return place ? &op->scope->reader->variables[place - 1] : NULL;
}

void tflite_read_variable(const Operator *op) {
    const Variable *variable = variable_of(op);
    if (variable && variable->value)
        op_set(op, 0, variable->value);
    else
        op_refuse(op, "reads a variable that has no value in the file; convert the model for inference alone");
}

void tflite_assign_variable(const Operator *op) {
    Reader *reader = op->scope->reader;
    Variable *variable = variable_of(op);
    if (!variable || (reader->depth > 1 && !reader->is_initialising)) {
        tflite_fail(reader, "assigns a variable inside a loop or a branch; " TFLITE_WITHOUT);
        return;
    }
    variable->is_state |= !reader->is_initialising;
    if (!reader->is_initialising)
        variable->tensor = tflite_tensor(op->scope, op_tensor(op, 1));
    if (!reader->is_initialising || !variable->is_state || reader->start == START_AS_STORED)
        variable->value = op_input(op, 1);
}
