// Reads a stored tensor: raw bytes, a typed field, or a file in the model's folder.
#include "formats/onnx/builder.h"
#include "formats/onnx/onnx.h"
#include "formats/readers.h"

#include <string.h>

enum { LOCATION_EXTERNAL = 1 };

static const int type_codes[] = {[TYPE_F32] = 1,  [TYPE_U8] = 2,   [TYPE_I8] = 3,   [TYPE_U16] = 4,  [TYPE_I16] = 5,
                                 [TYPE_I32] = 6,  [TYPE_I64] = 7,  [TYPE_BOOL] = 9, [TYPE_F16] = 10, [TYPE_F64] = 11,
                                 [TYPE_U32] = 12, [TYPE_U64] = 13, [TYPE_BF16] = 16};

int onnx_type_code(ElementType type) {
    return type_codes[type];
}

bool onnx_element_type(int64_t code, ElementType *type) {
    for (size_t k = 0; k < COUNT_OF(type_codes); k++) {
        *type = (ElementType)k;
        if (type_codes[k] == code)
            return true;
    }
    return false;
}

static const char *external_entry(const Onnx__Tensor *tensor, const char *key, const char *otherwise) {
    for (size_t k = 0; k < tensor->n_external_data; k++)
        if (string_equal(tensor->external_data[k]->key, key))
            return tensor->external_data[k]->value;
    return otherwise;
}

static bool find_external(const Onnx__Tensor *tensor, const char *model_path, Slice *slice, Error *error) {
    const char *location = external_entry(tensor, "location", ""), *length = external_entry(tensor, "length", NULL);
    if (!(slice->owner = open_named_file(model_path, location, error)))
        return false;
    size_t offset, size = 0, available = slice->owner->size;
    if (!parse_size(external_entry(tensor, "offset", "0"), &offset) || (length && !parse_size(length, &size)) ||
        offset > available || size > available - offset)
        return FAIL(error, "its data lies past the end of '%.200s'; copy that file again", location);
    slice->bytes = slice->owner->bytes + offset;
    slice->size = length ? size : available - offset;
    return true;
}

// Narrow types are stored one to a wider word, whose low bytes come first.
static Slice typed_field(const Onnx__Tensor *tensor, ElementType type, size_t *stride) {
    *stride = type == TYPE_U32 ? sizeof(uint64_t) : MAX(element_size(type), sizeof(int32_t));
    switch (type) {
    case TYPE_F32:
        return (Slice){NULL, (const uint8_t *)tensor->float_data, tensor->n_float_data * *stride};
    case TYPE_F64:
        return (Slice){NULL, (const uint8_t *)tensor->double_data, tensor->n_double_data * *stride};
    case TYPE_I64:
        return (Slice){NULL, (const uint8_t *)tensor->int64_data, tensor->n_int64_data * *stride};
    case TYPE_U32:
    case TYPE_U64:
        return (Slice){NULL, (const uint8_t *)tensor->uint64_data, tensor->n_uint64_data * *stride};
    default:
        return (Slice){NULL, (const uint8_t *)tensor->int32_data, tensor->n_int32_data * *stride};
    }
}

static bool convert(const Array *array, Arena *arena, Value *value, Error *error) {
    enum { BLOCK = 256 };
    float block[BLOCK];
    if (!value_allocate(value, arena, error))
        return false;
    for (size_t k = 0; k < value->count; k++) {
        if (k % BLOCK == 0)
            array_read(array, k, MIN(BLOCK, value->count - k), block);
        value->elements[k].number = block[k % BLOCK];
    }
    return true;
}

bool onnx_load(const Onnx__Tensor *tensor, const Graph *graph, Arena *arena, Value *value, Error *error) {
    ElementType type;
    if (!onnx_element_type(tensor->data_type, &type) || tensor->n_dims > MAX_RANK)
        return FAIL(error, "has data type %d and rank %zu, which rnnscope does not read; export the model in float32",
                    tensor->data_type, tensor->n_dims);
    *value = (Value){.whole = !element_is_float(type), .rank = tensor->n_dims, .type_name = element_name(type)};
    for (size_t axis = 0; axis < value->rank; axis++)
        value->shape[axis] = (size_t)tensor->dims[axis];
    if (graph->arrays)
        return convert(&graph->arrays[tensor->data_offset], arena, value, error);
    size_t count = value_span(value, 0, value->rank), stride = element_size(type);
    Slice slice = {NULL, tensor->raw_data.data, tensor->raw_data.len};
    bool ok = true;
    if (tensor->data_location == LOCATION_EXTERNAL)
        ok = find_external(tensor, graph->model->path, &slice, error);
    else if (tensor->data_size)
        slice = (Slice){NULL, graph->file->bytes + tensor->data_offset, tensor->data_size};
    else if (!slice.size)
        slice = typed_field(tensor, type, &stride);
    size_t size = size_product(count, stride);
    if (ok && (slice.owner ? size > slice.size : size != slice.size))
        ok = FAIL(error, "its %s do not fit its shape; export or copy the model again",
                  counted(slice.size, "byte").text);
    Array array = {type, .rank = 1, .shape = {count}, .strides = {stride}, .bytes = slice.bytes};
    ok = ok && convert(&array, arena, value, error);
    blob_release(slice.owner);
    return ok;
}
