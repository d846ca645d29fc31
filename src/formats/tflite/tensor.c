// Tensors: their types and shapes, and the values of constants.
#include "formats/tflite/tflite.h"

#include <math.h>

enum { TENSOR_SPARSITY = 6, TENSOR_SIGNATURE };
enum { BUFFER_DATA, BUFFER_OFFSET, BUFFER_SIZE };
enum { ROUNDING_SCALES = 2, ROUNDING_ZEROS, ROUNDING_DETAILS, ROUNDING_AXIS = 6 };
enum { STORED_INT4 = 17 };

static bool stored_type(FlatTable tensor, ElementType *type) {
    static const struct {
        int64_t code;
        ElementType type;
    } types[] = {{0, TYPE_F32},  {1, TYPE_F16},  {2, TYPE_I32},   {3, TYPE_U8},          {4, TYPE_I64},
                 {6, TYPE_BOOL}, {7, TYPE_I16},  {9, TYPE_I8},    {10, TYPE_F64},        {12, TYPE_U64},
                 {15, TYPE_U32}, {16, TYPE_U16}, {18, TYPE_BF16}, {STORED_INT4, TYPE_I8}};
    int64_t code = flat_int(tensor, TENSOR_TYPE, 1, 0);
    for (size_t k = 0; k < COUNT_OF(types); k++) {
        *type = types[k].type;
        if (types[k].code == code)
            return true;
    }
    return false;
}

static bool is_int4(FlatTable tensor) {
    return flat_int(tensor, TENSOR_TYPE, 1, 0) == STORED_INT4;
}

const char *tflite_stored_type(FlatTable tensor) {
    ElementType type;
    stored_type(tensor, &type);
    return is_int4(tensor) ? "int4" : element_name(type);
}

FlatTable tflite_tensor(const Scope *scope, int64_t index) {
    return flat_table_at(scope->tensors, (size_t)index);
}

bool tflite_rounding(FlatTable tensor, float *scale, int64_t *zero) {
    FlatTable rounding = flat_table(tensor, TENSOR_QUANTISATION);
    FlatVector scales = flat_list(rounding, ROUNDING_SCALES);
    FlatVector zeros = flat_vector(rounding, ROUNDING_ZEROS, sizeof(int64_t));
    ElementType type;
    *scale = scales.count ? flat_float_at(scales, 0) : 0;
    *zero = zeros.count ? flat_int_at(zeros, 0) : 0;
    return (*scale != 0 || scales.count > 1) && stored_type(tensor, &type) && !element_is_float(type);
}

static bool is_quantised(FlatTable tensor) {
    return tflite_rounding(tensor, &(float){0}, &(int64_t){0});
}

bool tflite_starts_at_zero(FlatTable tensor) {
    float scale;
    int64_t zero;
    ElementType type;
    return tflite_rounding(tensor, &scale, &zero) && stored_type(tensor, &type) &&
           ((type == TYPE_I8 && zero == INT8_MIN) || (type == TYPE_U8 && zero == 0));
}

static bool describe(FlatTable tensor, FlatVector sizes, Array *array) {
    *array = (Array){.rank = MIN(sizes.count, MAX_RANK)};
    for (size_t axis = 0; axis < array->rank; axis++)
        array->shape[axis] = (size_t)MAX(flat_int_at(sizes, axis), 0);
    return stored_type(tensor, &array->type) && sizes.count <= MAX_RANK;
}

bool tflite_describe(FlatTable tensor, Array *array) {
    FlatVector signature = flat_list(tensor, TENSOR_SIGNATURE);
    bool ok = describe(tensor, signature.count ? signature : flat_list(tensor, TENSOR_SHAPE), array);
    array->type = is_quantised(tensor) ? TYPE_F32 : array->type;
    return ok;
}

// A large model keeps its weights after the flatbuffer.
static Slice stored_bytes(Reader *reader, FlatTable tensor) {
    size_t index = (size_t)flat_int(tensor, TENSOR_BUFFER, sizeof(uint32_t), 0);
    if (!index)
        return (Slice){0};
    FlatTable buffer = flat_table_at(flat_list(reader->root, MODEL_BUFFERS), index);
    FlatVector data = flat_vector(buffer, BUFFER_DATA, 1);
    size_t offset = (size_t)flat_int(buffer, BUFFER_OFFSET, sizeof(uint64_t), 0);
    size_t size = (size_t)flat_int(buffer, BUFFER_SIZE, sizeof(uint64_t), 0);
    if (offset <= 1)
        return (Slice){NULL, reader->file.bytes + data.at, data.count};
    bool inside = offset <= reader->file.size && size <= reader->file.size - offset;
    reader->file.is_damaged |= !inside;
    return inside ? (Slice){NULL, reader->file.bytes + offset, size} : (Slice){0};
}

// False unless the file has a value for each element.
static bool stored_array(Reader *reader, FlatTable tensor, Array *array) {
    Slice stored = stored_bytes(reader, tensor);
    Array stated;
    if (!describe(tensor, flat_list(tensor, TENSOR_SHAPE), &stated) || array_bytes(&stated) == SIZE_MAX)
        return false;
    *array = array_of(stated.type, stored.bytes, stated.rank, stated.shape);
    return stored.size >= (is_int4(tensor) ? divide_up(array_size(array), 2) : array_bytes(array));
}

size_t tflite_integers(const Scope *scope, int64_t index, int64_t *values) {
    Array array;
    if (!stored_array(scope->reader, tflite_tensor(scope, index), &array) ||
        (array.type != TYPE_I32 && array.type != TYPE_I64) || array_size(&array) > (size_t)2 * MAX_RANK)
        return NOT_FOUND;
    FlatVector items = {&scope->reader->file, 0, array_size(&array), element_size(array.type)};
    items.at = items.count ? (size_t)(array.bytes - items.file->bytes) : 0;
    for (size_t k = 0; k < items.count; k++)
        values[k] = CLAMP(flat_int_at(items, k), INT32_MIN, INT32_MAX);
    return items.count;
}

float tflite_number(Scope *scope, int64_t index) {
    Operator widen;
    Array array;
    float number = NAN;
    if (index >= 0 && scope_writer(scope, index, "DEQUANTIZE", &widen))
        index = op_tensor(&widen, 0);
    if (index >= 0 && stored_array(scope->reader, tflite_tensor(scope, index), &array) &&
        element_is_float(array.type) && array_size(&array) == 1)
        array_read(&array, 0, 1, &number);
    return number;
}

// (q − zero)·scale, with one scale or one for each position along an axis.
static bool dequantise(Reader *reader, FlatTable tensor, const Array *array, float *values) {
    FlatTable rounding = flat_table(tensor, TENSOR_QUANTISATION);
    FlatVector scales = flat_list(rounding, ROUNDING_SCALES);
    FlatVector zeros = flat_vector(rounding, ROUNDING_ZEROS, sizeof(int64_t));
    // Old converters give a bias the axis of its weights.
    size_t axis = array->rank > 1 ? (size_t)flat_int(rounding, ROUNDING_AXIS, sizeof(int32_t), 0) : 0;
    size_t count = array_size(array), run = 1;
    if (scales.count > 1 && (axis >= array->rank || array->shape[axis] != scales.count))
        return false;
    for (size_t k = array->rank; scales.count > 1 && k > axis + 1; k--)
        run *= array->shape[k - 1];
    bool is_packed = is_int4(tensor);
    if (!is_packed)
        array_read(array, 0, count, values);
    for (size_t k = 0; is_packed && k < count; k++)
        values[k] = (float)((((array->bytes[k / 2] >> (k % 2 * 4)) & 15) ^ 8) - 8);
    run = scales.count > 1 ? run : count;
    for (size_t first = 0; first < count; first += run) {
        size_t which = first / run % scales.count;
        double scale = flat_float_at(scales, which);
        double zero = zeros.count ? (double)flat_int_at(zeros, which % zeros.count) : 0;
        for (size_t k = first; k < first + run; k++)
            values[k] = (float)((values[k] - zero) * scale);
        if (array->rank && array->shape[array->rank - 1] == count)
            reader->bias_rounding = fmax(reader->bias_rounding, scale);
        // The 1 of a GRU's 1 − z.
        if (count == 1 && fabsf(values[0] - 1) <= fmin(scale / 2, 0.01))
            values[0] = 1;
    }
    return true;
}

static const char *add_constant(Scope *scope, FlatTable tensor) {
    Reader *reader = scope->reader;
    Array array;
    bool rounded = is_quantised(tensor);
    if (flat_table(tensor, TENSOR_SPARSITY).at ||
        flat_int(flat_table(tensor, TENSOR_QUANTISATION), ROUNDING_DETAILS, 1, 0)) {
        tflite_fail(reader,
                    "tensor '%s' is sparse, or quantised in blocks; convert the model without that optimisation",
                    flat_text(tensor, TENSOR_NAME).text);
        return NULL;
    }
    if (!stored_array(reader, tensor, &array) || (is_int4(tensor) && !rounded)) {
        tflite_fail(reader, "tensor '%s' has no numbers, or too few for its shape; convert or copy the model again",
                    flat_text(tensor, TENSOR_NAME).text);
        return NULL;
    }
    reader->has_float16 |= array.type == TYPE_F16;
    if (!rounded)
        return onnx_add_array(scope->graph, &array);
    // Many tensors can name the same bytes.
    reader->weights += array_size(&array);
    reader->failed = reader->failed || !within_limit(reader->weights, MAX_ONNX_WEIGHTS, "weights",
                                                     "open the model that it was converted from", reader->error);
    float *values = reader->failed ? NULL : allocate_checked(array_size(&array) + 1, sizeof(float), reader->error);
    reader->failed = !values;
    if (!values)
        return NULL;
    APPEND(reader->dequantised, reader->dequantised_count, values);
    reader->file.is_damaged |= !dequantise(reader, tensor, &array, values);
    if (!reader->quantised || (element_size(array.type) == 1 && !string_equal(reader->quantised, "int4")))
        reader->quantised = tflite_stored_type(tensor);
    array = array_of(TYPE_F32, values, array.rank, array.shape);
    return onnx_add_array(scope->graph, &array);
}

const char *tflite_value(Scope *scope, int64_t index) {
    Binding *binding = scope_binding(scope, index);
    if (!binding->name && tflite_is_sound(scope->reader))
        binding->name = add_constant(scope, tflite_tensor(scope, index));
    return binding->name;
}
