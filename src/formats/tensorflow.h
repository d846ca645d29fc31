// TensorFlow's operators that take several ONNX nodes, for the readers of SavedModels and of TFLite.
#pragma once

#include "formats/onnx/builder.h"

// Each entry of the lists is one of Python's subscripts, and has a bit in each mask.
typedef struct {
    const char *starts, *ends;
    const int64_t *strides;
    size_t count;
    int64_t begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_mask;
} StridedSlice;

const char *tf_strided_slice(OnnxGraph *graph, const char *value, StridedSlice slice);
const char *tf_reverse(OnnxGraph *graph, const char *value, const int64_t *axes, size_t count);
// The sizes for a Split, where one that is −1 takes the rest.
const char *tf_split_sizes(OnnxGraph *graph, const char *value, const char *sizes, int64_t axis);
// `pads` has a pair for each axis. `fill` may be NULL.
OnnxNode *tf_pad(OnnxGraph *graph, const char *value, const char *pads, const char *fill);
// To float32, bool or int64, whichever stands for the type.
const char *tf_cast(OnnxGraph *graph, const char *value, ElementType type);
// Either factor may have its last two axes swapped.
const char *tf_matmul(OnnxGraph *graph, const char *a, const char *b, bool swaps_a, bool swaps_b);

const char *tf_transpose(OnnxGraph *graph, const char *value, const int64_t *order, size_t rank);
// Between [batch, height, width, channels] and the order that ONNX's windows take.
const char *tf_channels_first(OnnxGraph *graph, const char *value);
const char *tf_channels_last(OnnxGraph *graph, const char *value);

// The list that a loop has filled, from the position and the item of each turn. The last turn that writes to a position
// counts, and one that none writes to is an error.
const char *tf_filled_list(OnnxGraph *graph, const char *length, const char *positions, const char *items);
