#include "formats/tensorflow.h"

#define NODE(...) ONNX_NODE(graph, __VA_ARGS__)
#define APPLY(...) ONNX_APPLY(graph, __VA_ARGS__)
#define INTS(...) ONNX_INTS(graph, __VA_ARGS__)

// Past either end of any axis.
enum { FAR = 1 << 30 };

// The entries after an ellipsis count their axes from the end.
const char *tf_strided_slice(OnnxGraph *graph, const char *value, StridedSlice slice) {
    int64_t axis = 0;
    bool from_end = false;
    for (size_t k = 0; k < slice.count; k++) {
        int64_t bit = 1 << k, entry = (int64_t)k, far = slice.strides[k] < 0 ? -FAR : FAR;
        bool from_start = slice.begin_mask & bit, to_end = slice.end_mask & bit;
        if (slice.ellipsis_mask & bit) {
            from_end = true;
            axis = 0;
            for (size_t later = k + 1; later < slice.count; later++)
                axis -= !(slice.new_axis_mask & 1 << later);
        } else if (slice.new_axis_mask & bit) {
            value = APPLY("Unsqueeze", value, INTS(axis - from_end));
            axis += !from_end;
        } else if (slice.shrink_mask & bit) {
            const char *index =
                from_start ? onnx_add_int(graph, 0) : APPLY("Gather", slice.starts, onnx_add_int(graph, entry));
            value = onnx_with_int(NODE("Gather", value, index), "axis", axis);
            axis += from_end;
        } else {
            if (!from_start || !to_end || slice.strides[k] != 1)
                value = APPLY("Slice", value, from_start ? INTS(-far) : APPLY("Gather", slice.starts, INTS(entry)),
                              to_end ? INTS(far) : APPLY("Gather", slice.ends, INTS(entry)), INTS(axis),
                              INTS(slice.strides[k]));
            axis++;
        }
    }
    return value;
}

const char *tf_reverse(OnnxGraph *graph, const char *value, const int64_t *axes, size_t count) {
    for (size_t k = 0; k < count; k++)
        value = APPLY("Slice", value, INTS(-1), INTS(-FAR), INTS(axes[k]), INTS(-1));
    return value;
}

const char *tf_split_sizes(OnnxGraph *graph, const char *value, const char *sizes, int64_t axis) {
    const char *whole = APPLY("Gather", APPLY("Shape", value), INTS(axis));
    const char *rest = APPLY("Sub", whole, APPLY("Add", APPLY("ReduceSum", sizes), INTS(1)));
    return APPLY("Where", APPLY("Less", sizes, INTS(0)), rest, sizes);
}

// ONNX lists all that go before, and then all that go after.
OnnxNode *tf_pad(OnnxGraph *graph, const char *value, const char *pads, const char *fill) {
    return NODE("Pad", value, APPLY("Transpose", pads), fill);
}

const char *tf_cast(OnnxGraph *graph, const char *value, ElementType type) {
    type = element_is_float(type) ? TYPE_F32 : type == TYPE_BOOL ? TYPE_BOOL : TYPE_I64;
    return onnx_with_int(NODE("Cast", value), "to", onnx_type_code(type));
}

const char *tf_matmul(OnnxGraph *graph, const char *a, const char *b, bool swaps_a, bool swaps_b) {
    OnnxNode *node = NODE("MatMul", a, b);
    onnx_set_int(node, "transA", swaps_a);
    return onnx_with_int(node, "transB", swaps_b);
}

const char *tf_transpose(OnnxGraph *graph, const char *value, const int64_t *order, size_t rank) {
    OnnxNode *node = NODE("Transpose", value);
    onnx_set_ints(node, "perm", order, rank);
    return onnx_output(node, 0);
}

const char *tf_channels_first(OnnxGraph *graph, const char *value) {
    return tf_transpose(graph, value, (int64_t[]){0, 3, 1, 2}, 4);
}

const char *tf_channels_last(OnnxGraph *graph, const char *value) {
    return tf_transpose(graph, value, (int64_t[]){0, 2, 3, 1}, 4);
}

const char *tf_filled_list(OnnxGraph *graph, const char *length, const char *positions, const char *items) {
    const char *count = APPLY("Size", positions);
    const char *turns = APPLY("Range", onnx_add_int(graph, 0), count, onnx_add_int(graph, 1));
    const char *unwritten = APPLY("Expand", count, APPLY("Reshape", length, INTS(1)));
    return APPLY("Gather", items, APPLY("ScatterElements", unwritten, positions, turns));
}
