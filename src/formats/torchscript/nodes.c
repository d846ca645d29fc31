// Adds nodes to the graph, and makes the tensors that stand for their outputs.
#include "formats/torchscript/script.h"

#include <string.h>

OnnxNode *node_add(Pass *pass, const char *op_type, size_t outputs, const char *const *inputs, size_t count) {
    enum { WORK_OF_A_NODE = 40 };
    script_spend(pass, WORK_OF_A_NODE + 4 * (count + outputs));
    onnx_name_nodes(pass->graph, pass->label);
    return onnx_add_node(pass->graph, op_type, inputs, count, outputs);
}

const char *list_of_one(Pass *pass, int64_t value) {
    return onnx_add_ints(pass->graph, &value, 1);
}

const char *list_tensor(Pass *pass, Value *list) {
    Value **items = list->kind == VALUE_LIST ? list->items : &list;
    size_t count = list->kind == VALUE_LIST ? list->count : 1;
    const char *parts[2 * MAX_RANK];
    int64_t numbers[2 * MAX_RANK];
    bool varies = false;
    if (count > COUNT_OF(parts))
        script_stop(pass, "gives more than %d axes, the limit", MAX_RANK);
    for (size_t k = 0; k < count; k++) {
        bool is_known = items[k]->kind != VALUE_NUMBER || !items[k]->number.unknowns;
        numbers[k] = is_known ? as_whole(pass, items[k]) : 0;
        parts[k] = is_known ? NULL : APPLY(pass, "Unsqueeze", items[k]->tensor, list_of_one(pass, 0));
        varies = varies || !is_known;
    }
    if (!varies)
        return onnx_add_ints(pass->graph, numbers, count);
    for (size_t k = 0; k < count; k++)
        parts[k] = parts[k] ? parts[k] : list_of_one(pass, numbers[k]);
    return onnx_with_int(node_add(pass, "Concat", 1, parts, count), "axis", 0);
}

Value *tensor_like(Pass *pass, const Value *like, const char *tensor) {
    Value *made = script_value(pass, (Value){VALUE_TENSOR, like->is_whole, .tensor = tensor, .rank = like->rank,
                                             .is_packed = like->is_packed, .inputs = like->inputs});
    made->shape = script_allocate(pass, MAX_RANK, sizeof(Size));
    for (size_t axis = 0; axis < like->rank; axis++)
        made->shape[axis] = like->shape[axis];
    return made;
}

Value *view_of(Pass *pass, Value *base, const char *tensor) {
    Value *view = tensor_like(pass, base, tensor);
    view->path = base->path;
    view->base = base->base ? base->base : base;
    view->last_write = view->base->last_write;
    return view;
}

void shape_insert(Pass *pass, Value *tensor, size_t axis, Size size) {
    if (tensor->rank == MAX_RANK)
        script_stop(pass, "gives more than %d axes, the limit", MAX_RANK);
    memmove(&tensor->shape[axis + 1], &tensor->shape[axis], (tensor->rank++ - axis) * sizeof size);
    tensor->shape[axis] = size;
}

void shape_remove(Value *tensor, size_t axis) {
    memmove(&tensor->shape[axis], &tensor->shape[axis + 1], (--tensor->rank - axis) * sizeof(Size));
}

// Quantised modules keep their weights in children whose names begin with an underscore.
void label_by(Pass *pass, const Value *weight) {
    const char *path = weight->path ? weight->path : "", *inner = strstr(path, "._"), *dot = strrchr(path, '.');
    pass->progress++;
    if (inner || dot)
        pass->label = script_text(pass, "%.*s", (int)((inner ? inner : dot) - path), path);
}
