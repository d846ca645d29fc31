// Operators with weights or windows, and attention.
#include "formats/torchscript/script.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static void require_rank(Pass *pass, const Value *x, size_t least, size_t most) {
    if (x->rank < least || x->rank > most)
        script_stop(pass, "cannot take a tensor of %zu axes", x->rank);
}

// A vector stands for a matrix of one row or column.
// NOLINTNEXTLINE(misc-no-recursion): once, for a vector
static Value *tensor_matmul(Pass *pass, Value *a, Value *b) {
    require_rank(pass, a, 1, MAX_RANK);
    require_rank(pass, b, 1, MAX_RANK);
    if (b->rank == 1 || a->rank == 1) {
        bool is_column = b->rank == 1;
        Value *product = is_column ? tensor_matmul(pass, a, tensor_unsqueeze(pass, b, 1))
                                   : tensor_matmul(pass, tensor_unsqueeze(pass, a, 0), b);
        return tensor_squeeze(pass, product, product->rank - (is_column ? 1 : 2));
    }
    size_match(pass, a->shape[a->rank - 1], b->shape[b->rank - 2]);
    label_by(pass, b);
    const Value *wider = a->rank >= b->rank ? a : b, *other = a->rank >= b->rank ? b : a;
    Value *product = tensor_like(pass, wider, APPLY(pass, "MatMul", a->tensor, b->tensor));
    for (size_t k = 0; k + 2 < other->rank; k++)
        if (size_is(product->shape[wider->rank - other->rank + k], 1))
            product->shape[wider->rank - other->rank + k] = other->shape[k];
    product->shape[product->rank - 2] = a->shape[a->rank - 2];
    product->shape[product->rank - 1] = b->shape[b->rank - 1];
    product->inputs = a->inputs | b->inputs;
    product->is_whole = false;
    return product;
}

static Value *matmul(const Call *call) {
    if (call->variant)
        for (size_t k = 0; k < 2; k++)
            require_rank(call->pass, tensor_at(call, k), (size_t)(*call->variant - '0'),
                         (size_t)(*call->variant - '0'));
    return tensor_matmul(call->pass, tensor_at(call, 0), tensor_at(call, 1));
}

static Value *scaled(const Call *call, Value *x, const char *keyword) {
    Value *factor = keyword_named(call, keyword);
    return factor->kind == VALUE_NONE || size_is(factor->number, 1) ? x : tensor_binary(call->pass, "Mul", x, factor);
}

static Value *add_product(const Call *call) {
    Value *product = scaled(call, tensor_matmul(call->pass, tensor_at(call, 1), tensor_at(call, 2)), "alpha");
    return tensor_binary(call->pass, "Add", product, scaled(call, tensor_at(call, 0), "beta"));
}

Value *tensor_linear(Pass *pass, Value *x, Value *weight, Value *bias) {
    weight = as_tensor(pass, weight);
    require_rank(pass, weight, 2, 2);
    Value *product = tensor_matmul(pass, x, tensor_transpose(pass, weight, 0, 1));
    return bias->kind == VALUE_NONE ? product : tensor_binary(pass, "Add", product, bias);
}

static Value *linear(const Call *call) {
    return tensor_linear(call->pass, tensor_at(call, 0), argument_at(call, 1), argument_at(call, 2));
}

static Value *packed_linear(const Call *call) {
    const Value *packed = list_at(call, 1);
    if (packed->count != 2)
        return unsupported(call, "with these weights");
    Value *result = tensor_linear(call->pass, tensor_at(call, 0), packed->items[0], packed->items[1]);
    return call->variant ? tensor_unary(call->pass, call->variant, result) : result;
}

static Value *prepack(const Call *call) {
    return TUPLE(call->pass, argument_at(call, 0), argument_at(call, 1));
}

// Orders the axes that `from` names as `to` does, with an axis of 1 for each letter that it lacks.
static Value *arrange(Pass *pass, Value *x, const char *from, const char *to) {
    int64_t order[MAX_RANK] = {0};
    size_t count = 0;
    for (const char *letter = to; *letter; letter++)
        if (strchr(from, *letter))
            order[count++] = strchr(from, *letter) - from;
    x = tensor_permute(pass, x, order);
    for (size_t axis = 0; to[axis]; axis++)
        x = strchr(from, to[axis]) ? x : tensor_unsqueeze(pass, x, axis);
    return x;
}

static bool are_distinct(const char *letters) {
    for (; *letters; letters++)
        if (strchr(letters + 1, *letters))
            return false;
    return true;
}

// Of two tensors, with one letter summed over, and one other of the second's own at most.
static Value *einsum(const Call *call) {
    Pass *pass = call->pass;
    const Value *equation = argument_at(call, 0), *operands = list_at(call, 1);
    char a[MAX_RANK] = "", b[MAX_RANK] = "", out[MAX_RANK] = "", batch[MAX_RANK] = "", summed[MAX_RANK] = "";
    if (equation->kind != VALUE_TEXT || operands->count != 2 ||
        sscanf(equation->text, " %7[a-zA-Z] , %7[a-zA-Z] -> %7[a-zA-Z]", a, b, out) != 3 || !are_distinct(a) ||
        !are_distinct(b) || !are_distinct(out))
        return unsupported(call, "of this form");
    char row = '<', column = '>';
    for (const char *letter = out; *letter; letter++) {
        row = (char)(strchr(b, *letter) ? row : *letter);
        column = (char)(strchr(a, *letter) ? column : *letter);
    }
    for (const char *letter = a; *letter; letter++) {
        char *list = strchr(out, *letter) ? batch : summed;
        if (*letter != row)
            list[strlen(list)] = *letter;
    }
    Phrase left = phrase("%s%c%s", batch, row, summed), right = phrase("%s%s%c", batch, summed, column),
           made = phrase("%s%c%c", batch, row, column);
    Value *x = as_tensor(pass, operands->items[0]), *y = as_tensor(pass, operands->items[1]);
    if (strlen(summed) != 1 || !strchr(b, *summed) || b[strspn(b, right.text)] || (row != '<' && !strchr(a, row)) ||
        (column != '>' && !strchr(b, column)) || out[strspn(out, made.text)])
        return unsupported(call, "of this form");
    require_rank(pass, x, strlen(a), strlen(a));
    require_rank(pass, y, strlen(b), strlen(b));
    // Weights have none of the batch's axes, and stay a matrix.
    Value *product = tensor_matmul(pass, arrange(pass, x, a, left.text),
                                   arrange(pass, y, b, right.text + (strpbrk(b, batch) ? 0 : strlen(batch))));
    for (size_t axis = product->rank; axis-- > 0;) {
        if (strchr("<>", made.text[axis])) {
            product = tensor_squeeze(pass, product, axis);
            memmove(made.text + axis, made.text + axis + 1, strlen(made.text + axis));
        }
    }
    return arrange(pass, product, made.text, out);
}

static Value *embedding(const Call *call) {
    Pass *pass = call->pass;
    Value *given = argument_at(call, 0), *ids = tensor_at(call, 1);
    Value *table = as_tensor(pass, given->kind == VALUE_LIST && given->count ? given->items[0] : given);
    require_rank(pass, table, 2, 2);
    learn_whole(pass, ids);
    label_by(pass, table);
    Value *rows = tensor_like(pass, ids, APPLY(pass, "Gather", table->tensor, ids->tensor));
    shape_insert(pass, rows, rows->rank, table->shape[1]);
    rows->is_whole = false;
    return rows;
}

// A window's settings along each axis after the channels.
typedef struct {
    size_t axes;
    int64_t sizes[2], strides[2], pads[4], dilations[2];
} Sliding;

static void read_settings(const Call *call, size_t index, size_t axes, int64_t *settings) {
    const Value *given = argument_at(call, index);
    for (size_t k = 0; k < axes; k++)
        settings[k] = given->kind == VALUE_LIST && given->count == 2 ? as_whole(call->pass, given->items[k])
                                                                     : whole_at(call, index, settings[k]);
}

static Value *slide(Pass *pass, OnnxNode *node, const Value *x, const Sliding *window) {
    onnx_set_ints(node, "kernel_shape", window->sizes, window->axes);
    onnx_set_ints(node, "strides", window->strides, window->axes);
    onnx_set_ints(node, "pads", window->pads, 2 * window->axes);
    onnx_set_ints(node, "dilations", window->dilations, window->axes);
    Value *result = tensor_like(pass, x, onnx_output(node, 0));
    for (size_t k = 0; k < window->axes; k++) {
        double span = ((double)window->sizes[k] - 1) * (double)window->dilations[k] + 1,
               stride = (double)window->strides[k];
        Size room =
            size_add(x->shape[2 + k], size_of((double)(window->pads[k] + window->pads[window->axes + k]) - span));
        Size *size = &result->shape[2 + k];
        *size = size_add(size_of(1), size_divide(room, size_of(stride)));
        size->offset = size->unknowns ? size->offset : floor(size->offset);
        size->is_opaque = size->unknowns && (size->is_opaque || stride != 1);
    }
    return result;
}

// Of (x, weight, bias, stride, padding, dilation, groups). The general form has two more before the groups.
static Value *convolution(const Call *call) {
    Pass *pass = call->pass;
    const Value *x = tensor_at(call, 0), *weight = tensor_at(call, 1), *padding = argument_at(call, 4);
    if ((call->variant && number_at(call, 6, 0) != 0) || weight->rank > 4)
        return unsupported(call, "that is transposed, or has three dimensions");
    require_rank(pass, weight, 3, 4);
    require_rank(pass, x, weight->rank, weight->rank);
    Sliding window = {weight->rank - 2, .strides = {1, 1}, .dilations = {1, 1}};
    int64_t groups = whole_at(call, call->variant ? 8 : 6, 1);
    read_settings(call, 3, window.axes, window.strides);
    read_settings(call, 5, window.axes, window.dilations);
    if (padding->kind != VALUE_TEXT)
        read_settings(call, 4, window.axes, window.pads);
    for (size_t k = 0; k < window.axes; k++) {
        window.sizes[k] = as_whole(pass, tensor_size(pass, weight, 2 + k));
        int64_t both = string_equal(padding->text, "same")
                           ? CLAMP(window.sizes[k] - 1, 0, MAX_STEPS) * CLAMP(window.dilations[k], 0, MAX_STEPS)
                           : 2 * window.pads[k];
        window.pads[k] = both / 2;
        window.pads[window.axes + k] = both - both / 2;
    }
    size_match(pass, x->shape[1], size_multiply(weight->shape[1], size_of((double)groups)));
    label_by(pass, weight);
    OnnxNode *node = NODE(pass, "Conv", x->tensor, weight->tensor, argument_at(call, 2)->tensor);
    onnx_set_int(node, "group", groups);
    Value *result = slide(pass, node, x, &window);
    result->shape[1] = weight->shape[0];
    return result;
}

static size_t pooled_axes(const Call *call) {
    size_t axes = strstr(call->name, "2d") ? 2 : 1;
    require_rank(call->pass, tensor_at(call, 0), axes + 2, axes + 2);
    return axes;
}

static Value *with_indices(const Call *call, Value *result) {
    return strstr(call->name, "indices") || string_starts(call->name, "adaptive_max")
               ? TUPLE(call->pass, result, unsupported(call, "for its indices"))
               : result;
}

// Of (x, size, stride, padding), and then (dilation, ceil_mode) or for a mean, (ceil_mode, count_include_pad).
static Value *pool(const Call *call) {
    const Value *x = tensor_at(call, 0);
    bool is_max = *call->variant == 'M';
    Sliding window = {pooled_axes(call), .dilations = {1, 1}};
    Value *size = argument_at(call, 1);
    size = size->kind == VALUE_LIST && size->count == 1 ? size->items[0] : size;
    if (window.axes == 1 && size->number.unknowns && !whole_at(call, 3, 0)) // a window as long as the input
        return with_indices(call, tensor_reduce(call->pass, is_max ? "ReduceMax" : "ReduceMean", x, 1U << 2, true));
    read_settings(call, 1, window.axes, window.sizes);
    memcpy(window.strides, window.sizes, sizeof window.sizes);
    read_settings(call, 2, window.axes, window.strides);
    read_settings(call, 3, window.axes, window.pads);
    read_settings(call, 3, window.axes, window.pads + window.axes);
    if (is_max)
        read_settings(call, 4, window.axes, window.dilations);
    if (number_at(call, is_max ? 5 : 4, 0) != 0)
        return unsupported(call, "with ceil_mode");
    OnnxNode *node = NODE(call->pass, call->variant, x->tensor);
    if (!is_max)
        onnx_set_int(node, "count_include_pad", whole_at(call, 5, 1));
    return with_indices(call, slide(call->pass, node, x, &window));
}

static Value *adaptive_pool(const Call *call) {
    size_t axes = pooled_axes(call);
    int64_t sizes[2] = {1, 1};
    read_settings(call, 1, axes, sizes);
    if (sizes[0] != 1 || sizes[1] != 1)
        return unsupported(call, "to more than one step");
    return with_indices(call,
                        tensor_reduce(call->pass, call->variant, tensor_at(call, 0), ((1U << axes) - 1) << 2, true));
}

static const char *given_or_all(const Call *call, size_t index, Size size, double number) {
    Pass *pass = call->pass;
    if (argument_at(call, index)->kind != VALUE_NONE)
        return tensor_at(call, index)->tensor;
    return tensor_expand(pass, as_tensor(pass, script_number(pass, number, false)),
                         TUPLE(pass, script_number(pass, size_force(pass, size), true)))
        ->tensor;
}

// Of (x, weight, bias, mean, variance, training, momentum, epsilon).
static Value *batch_norm(const Call *call) {
    Pass *pass = call->pass;
    if (argument_at(call, 3)->kind == VALUE_NONE)
        return unsupported(call, "without running statistics");
    const Value *x = tensor_at(call, 0), *mean = tensor_at(call, 3);
    require_rank(pass, x, 2, MAX_RANK);
    require_rank(pass, mean, 1, 1);
    size_match(pass, x->shape[1], mean->shape[0]);
    if (number_at(call, 5, 0) != 0)
        script_note(pass, "the code normalises by each batch, as in training; the running statistics are used instead");
    label_by(pass, mean);
    OnnxNode *node = NODE(pass, "BatchNormalization", x->tensor, given_or_all(call, 1, mean->shape[0], 1),
                          given_or_all(call, 2, mean->shape[0], 0), mean->tensor, tensor_at(call, 4)->tensor);
    onnx_set_float(node, "epsilon", (float)number_at(call, 7, 1e-5));
    return tensor_like(pass, x, onnx_output(node, 0));
}

// Of (x, shape, weight, bias, epsilon).
static Value *layer_norm(const Call *call) {
    Pass *pass = call->pass;
    const Value *x = tensor_at(call, 0), *shape = list_at(call, 1);
    if (shape->count != 1)
        return unsupported(call, "over several axes");
    Size width = shape->items[0]->number;
    size_match(pass, x->shape[as_axis(pass, -1, x->rank)], width);
    label_by(pass, argument_at(call, 2));
    OnnxNode *node =
        NODE(pass, "LayerNormalization", x->tensor, given_or_all(call, 2, width, 1), argument_at(call, 3)->tensor);
    onnx_set_float(node, "epsilon", (float)number_at(call, 4, 1e-5));
    return tensor_like(pass, x, onnx_output(node, 0));
}

static Value *attention_weights(Pass *pass, Value *query, Value *key, Value *scale, Value *mask) {
    require_rank(pass, query, 2, MAX_RANK);
    require_rank(pass, key, 2, MAX_RANK);
    if (scale->kind == VALUE_NONE)
        scale = script_number(pass, 1 / sqrt(size_force(pass, query->shape[query->rank - 1])), false);
    Value *scores = tensor_matmul(pass, tensor_binary(pass, "Mul", query, scale),
                                  tensor_transpose(pass, key, key->rank - 2, key->rank - 1));
    if (mask->kind != VALUE_NONE)
        scores = mask->is_whole
                     ? tensor_where(pass, as_tensor(pass, mask), scores, script_number(pass, -INFINITY, false))
                     : tensor_binary(pass, "Add", scores, mask);
    return tensor_like(pass, scores, onnx_with_int(NODE(pass, "Softmax", scores->tensor), "axis", -1));
}

// Of (query, key, value, mask, dropout, is_causal).
static Value *dot_product_attention(const Call *call) {
    Pass *pass = call->pass;
    Value *query = tensor_at(call, 0), *key = tensor_at(call, 1), *mask = argument_at(call, 3);
    if (number_at(call, 5, 0) != 0) {
        Value *sizes = TUPLE(pass, tensor_size(pass, query, as_axis(pass, -2, query->rank)),
                             tensor_size(pass, key, as_axis(pass, -2, key->rank)));
        mask = tensor_expand(pass, as_tensor(pass, script_number(pass, -INFINITY, false)), sizes);
        mask = tensor_like(pass, mask, APPLY(pass, "Trilu", mask->tensor, onnx_add_int(pass->graph, 1)));
    }
    return tensor_matmul(pass, attention_weights(pass, query, key, keyword_named(call, "scale"), mask),
                         tensor_at(call, 2));
}

// Of (query, key, value, width, heads, in weight, in bias, out weight, out bias, mask, need weights, average them).
static Value *multi_head_attention(const Call *call) {
    Pass *pass = call->pass;
    int64_t width = whole_at(call, 3, 1), heads = whole_at(call, 4, 1);
    if (argument_at(call, 9)->kind != VALUE_NONE)
        return unsupported(call, "with a mask");
    require_rank(pass, tensor_at(call, 5), 2, 2);
    require_rank(pass, tensor_at(call, 6), 1, 1);
    Value *parts[3];
    for (int64_t k = 0; k < 3; k++) {
        Value *x = tensor_at(call, (size_t)k);
        require_rank(pass, x, 3, 3);
        x = tensor_linear(pass, x, tensor_slice(pass, tensor_at(call, 5), 0, k * width, (k + 1) * width),
                          tensor_slice(pass, tensor_at(call, 6), 0, k * width, (k + 1) * width));
        Value *sizes = TUPLE(pass, tensor_size(pass, x, 0), tensor_size(pass, x, 1),
                             script_number(pass, (double)heads, true), script_number(pass, -1, true));
        parts[k] = tensor_transpose(pass, tensor_reshape(pass, x, sizes), 1, 2);
    }
    Value *weights = attention_weights(pass, parts[0], parts[1], pass->none, pass->none);
    Value *sums = tensor_transpose(pass, tensor_matmul(pass, weights, parts[2]), 1, 2);
    Value *output = tensor_linear(pass, tensor_reshape(pass, sums, tensor_sizes(pass, tensor_at(call, 0))),
                                  argument_at(call, 7), argument_at(call, 8));
    return TUPLE(pass, output,
                 number_at(call, 11, 1) != 0 ? tensor_reduce(pass, "ReduceMean", weights, 1U << 1, false) : weights);
}

const Operator script_layer_operators[] = {
    {"matmul mv", matmul},
    {"mm", matmul, "2"},
    {"bmm", matmul, "3"},
    {"addmm baddbmm", add_product},
    {"linear", linear},
    {"quantized.linear quantized.linear_dynamic quantized.linear_dynamic_fp16", packed_linear},
    {"quantized.linear_relu quantized.linear_relu_dynamic", packed_linear, "Relu"},
    {"quantized.linear_prepack", prepack},
    {"einsum", einsum},
    {"embedding quantized.embedding_byte", embedding},
    {"conv1d conv2d _convolution_mode", convolution},
    {"_convolution convolution", convolution, "general"},
    {"max_pool1d max_pool2d max_pool1d_with_indices", pool, "MaxPool"},
    {"avg_pool1d avg_pool2d", pool, "AveragePool"},
    {"adaptive_max_pool1d adaptive_max_pool2d", adaptive_pool, "ReduceMax"},
    {"adaptive_avg_pool1d adaptive_avg_pool2d", adaptive_pool, "ReduceMean"},
    {"batch_norm", batch_norm},
    {"layer_norm", layer_norm},
    {"scaled_dot_product_attention", dot_product_attention},
    {"_native_multi_head_attention", multi_head_attention},
    {0},
};
