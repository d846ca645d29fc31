// A subgraph's tensors and operators, and what every translation needs of them.
#include "formats/tflite/tflite.h"
#include "formats/words.h"

#include <string.h>

enum { OPERATOR_CODE, OPERATOR_INPUTS, OPERATOR_OUTPUTS, OPERATOR_OPTIONS = 4 };
enum { CODE_NARROW, CODE_CUSTOM_NAME, CODE_WIDE = 3 };

bool tflite_is_sound(Reader *reader) {
    if (reader->file.is_damaged && !reader->failed)
        reader->failed = !FAIL(reader->error, "is a damaged or incomplete TFLite file; convert or copy it again");
    return !reader->failed;
}

void tflite_fail(Reader *reader, const char *format, ...) {
    if (!tflite_is_sound(reader))
        return;
    Text message = {0};
    TEXT_ADD_FORMAT(&message, format);
    reader->failed = !FAIL(reader->error, "%s", text_string(&message));
    text_free(&message);
}

void tflite_note(Reader *reader, const char *format, ...) {
    enum { MOST_NOTES = 32 };
    Text note = {0};
    TEXT_ADD_FORMAT(&note, format);
    if (reader->notes.count < MOST_NOTES)
        strings_add_once(&reader->notes, "%s", text_string(&note));
    text_free(&note);
}

static bool count_size(const Scope *scope, size_t size) {
    Reader *reader = scope->reader;
    reader->size += size;
    reader->failed =
        !tflite_is_sound(reader) ||
        !within_limit(reader->size + onnx_node_count(scope->graph), MAX_TFLITE_SIZE, "tensors, operators and operands",
                      "convert the model without unrolling its steps", reader->error);
    return !reader->failed;
}

Binding *scope_binding(const Scope *scope, int64_t index) {
    bool inside = (size_t)index < scope->tensors.count;
    scope->reader->file.is_damaged |= !inside;
    return &scope->bindings[inside ? (size_t)index : scope->tensors.count];
}

static void count_uses(const Scope *scope, FlatVector tensors) {
    for (size_t k = 0; k < tensors.count; k++)
        if (flat_int_at(tensors, k) >= 0)
            scope_binding(scope, flat_int_at(tensors, k))->uses++;
}

Scope scope_open(Reader *reader, OnnxGraph *graph, int64_t subgraph) {
    FlatTable table = flat_table_at(flat_list(reader->root, MODEL_SUBGRAPHS), (size_t)subgraph);
    Scope scope = {reader,
                   graph,
                   flat_list(table, SUBGRAPH_TENSORS),
                   flat_list(table, SUBGRAPH_INPUTS),
                   flat_list(table, SUBGRAPH_OUTPUTS),
                   flat_list(table, SUBGRAPH_OPERATORS)};
    reader->depth++;
    reader->failed = !count_size(&scope, 1 + scope.tensors.count + scope.inputs.count + scope.outputs.count +
                                             scope.operators.count) ||
                     !within_limit(reader->depth - 1, MAX_TFLITE_DEPTH, "subgraphs inside one another",
                                   "open the model that it was converted from", reader->error);
    if (reader->failed)
        scope.tensors.count = scope.inputs.count = scope.outputs.count = scope.operators.count = 0;
    scope.bindings = NEW(Binding, scope.tensors.count + 1);
    scope.skipped = NEW(bool, scope.operators.count + 1);
    count_uses(&scope, scope.outputs);
    for (size_t n = 0; n < scope.operators.count; n++) {
        FlatTable op = flat_table_at(scope.operators, n);
        FlatVector inputs = flat_list(op, OPERATOR_INPUTS), outputs = flat_list(op, OPERATOR_OUTPUTS);
        if (!count_size(&scope, inputs.count + outputs.count))
            break;
        count_uses(&scope, inputs);
        for (size_t k = 0; k < outputs.count; k++)
            scope_binding(&scope, flat_int_at(outputs, k))->writer = n + 1;
    }
    return scope;
}

void scope_close(Scope *scope) {
    scope->reader->depth--;
    free(scope->bindings);
    free(scope->skipped);
}

Binding scope_export(Scope *scope, int64_t index) {
    if (!scope_binding(scope, index)->variable)
        tflite_value(scope, index);
    return *scope_binding(scope, index);
}

void scope_bind(Scope *scope, int64_t index, Binding outer) {
    Binding *binding = scope_binding(scope, index);
    binding->name = outer.name;
    binding->variable = outer.variable;
    binding->is_ones = outer.is_ones;
}

Operator scope_operator(Scope *scope, size_t index) {
    FlatTable table = flat_table_at(scope->operators, index);
    FlatTable code = flat_table_at(flat_list(scope->reader->root, MODEL_CODES),
                                   (size_t)flat_int(table, OPERATOR_CODE, sizeof(uint32_t), 0));
    FlatText name =
        tflite_operator_name(MAX(flat_int(code, CODE_NARROW, 1, 0), flat_int(code, CODE_WIDE, sizeof(int32_t), 0)));
    return (Operator){scope, flat_list(table, OPERATOR_INPUTS), flat_list(table, OPERATOR_OUTPUTS),
                      flat_table(table, OPERATOR_OPTIONS),
                      string_equal(name.text, "CUSTOM") ? flat_text(code, CODE_CUSTOM_NAME) : name};
}

bool scope_writer(Scope *scope, int64_t tensor, const char *names, Operator *op) {
    size_t writer = scope_binding(scope, tensor)->writer;
    if (writer)
        *op = scope_operator(scope, writer - 1);
    return writer && words_include(names, op->name.text);
}

// A converter joins the names of the operators that it has fused with semicolons.
static FlatText output_name(const Operator *op) {
    FlatText name = {0};
    if (op->outputs.count)
        name = flat_text(tflite_tensor(op->scope, flat_int_at(op->outputs, 0)), TENSOR_NAME);
    name.text[strcspn(name.text, ";")] = '\0';
    return name;
}

void scope_translate(Scope *scope) {
    for (size_t n = 0; n < scope->operators.count && count_size(scope, 0); n++) {
        if (scope->skipped[n])
            continue;
        Operator op = scope_operator(scope, n);
        char *name = string_format("%s for %s", op.name.text, output_name(&op).text);
        const char *outer = onnx_name_nodes(scope->graph, name);
        tflite_translate(&op);
        onnx_name_nodes(scope->graph, outer);
        free(name);
    }
}

int64_t op_tensor(const Operator *op, size_t input) {
    return input < op->inputs.count ? flat_int_at(op->inputs, input) : -1;
}

const char *op_input(const Operator *op, size_t input) {
    return op_tensor(op, input) < 0 ? NULL : tflite_value(op->scope, op_tensor(op, input));
}

Array op_shape(const Operator *op, size_t input) {
    Array array;
    tflite_describe(tflite_tensor(op->scope, op_tensor(op, input)), &array);
    return array;
}

int64_t op_integer(const Operator *op, size_t input) {
    int64_t values[2 * MAX_RANK] = {0};
    if (tflite_integers(op->scope, op_tensor(op, input), values) != 1)
        tflite_fail(op->scope->reader, "operator %s: its axis is not a constant; convert the model with fixed sizes",
                    op->name.text);
    return values[0];
}

void op_set(const Operator *op, size_t output, const char *value) {
    scope_binding(op->scope, flat_int_at(op->outputs, output))->name = value;
}

void op_refuse(const Operator *op, const char *reason) {
    Reader *reader = op->scope->reader;
    if (!*reader->refusal.message)
        FAIL(&reader->refusal, "operator %s, for '%s': %s", op->name.text, output_name(op).text, reason);
    const char **inputs = NEW(const char *, op->inputs.count + 1);
    for (size_t k = 0; k < op->inputs.count; k++)
        inputs[k] = op_tensor(op, k) < 0 ? NULL : scope_binding(op->scope, op_tensor(op, k))->name;
    OnnxNode *node = onnx_add_node(op->scope->graph, TFLITE_REFUSED, inputs, op->inputs.count, op->outputs.count);
    free((void *)inputs);
    for (size_t k = 0; k < op->outputs.count; k++)
        op_set(op, k, onnx_output(node, k));
}

const char *op_int(const Operator *op, int64_t value) {
    return onnx_add_int(op->scope->graph, value);
}

const char *op_float(const Operator *op, float value) {
    return onnx_add_float(op->scope->graph, value);
}
