// NumPy's .npy: a magic string, a version, and a Python dict that describes the values after it.
#include "formats/array/arrays.h"
#include "rnnscope/base/memory.h"

#include <ctype.h>
#include <string.h>

static const char MAGIC[] = "\x93NUMPY";
enum { MAGIC_SIZE = sizeof MAGIC - 1, LENGTH_AT = MAGIC_SIZE + 2, LONGEST_HEADER = 1 << 20, ALIGNMENT = 64 };

static const char *const codes[] = {
    [TYPE_BOOL] = "b1", [TYPE_U8] = "u1",  [TYPE_I8] = "i1",  [TYPE_U16] = "u2", [TYPE_I16] = "i2", [TYPE_U32] = "u4",
    [TYPE_I32] = "i4",  [TYPE_U64] = "u8", [TYPE_I64] = "i8", [TYPE_F16] = "f2", [TYPE_F32] = "f4", [TYPE_F64] = "f8",
};

bool is_npy(const Blob *blob) {
    return blob_starts(blob, MAGIC, MAGIC_SIZE);
}

static bool damaged(Error *error) {
    return FAIL(error, "its .npy header is damaged or cut short; save it again with numpy.save");
}

// The text after `key`, its closing quote and its colon; "" when the key is missing.
static const char *value_of(const char *header, const char *key) {
    const char *at = strstr(header, key);
    at = at ? strchr(at, ':') : NULL;
    return at ? at + 1 + strspn(at + 1, " ") : "";
}

// For strings, sets `length` to the characters of each.
static bool parse_type(const char *at, Array *array, size_t *length, Error *error) {
    if (*at == '[')
        return FAIL(error, "holds records with named fields; save a plain array of numbers");
    if (*at != '\'' && *at != '"')
        return damaged(error);
    at++;
    array->big_endian = *at == '>';
    at += *at && strchr("<>|=", *at);
    Phrase code = phrase("%.*s", (int)strspn(at, "0123456789bifucmMOSUV"), at);
    for (size_t type = 0; type < COUNT_OF(codes); type++) {
        if (string_equal(codes[type], code.text)) {
            array->type = (ElementType)type;
            return true;
        }
    }
    if ((*at == 'U' || *at == 'S') && parse_size(code.text + 1, length)) {
        array->type = *at == 'U' ? TYPE_U32 : TYPE_U8;
        array->is_text = true;
        return true;
    }
    if (*at == 'O')
        return FAIL(error, "holds pickled Python objects; pad the sequences to one length and save them as numbers, or "
                           "names with .astype(str)");
    return FAIL(error, "holds values of type '%s', which are not plain numbers; save them with .astype('float32')",
                code.text);
}

static bool parse_shape(const char *at, Array *array, Error *error) {
    if (*at++ != '(')
        return damaged(error);
    for (at += strspn(at, " "); isdigit((unsigned char)*at); at += strspn(at, "L, ")) {
        if (array->rank == MAX_RANK)
            return FAIL(error, "has more than %d axes; reshape it to [inputs, steps, features]", MAX_RANK);
        char *end = NULL;
        array->shape[array->rank++] = strtoul(at, &end, 10);
        at = end;
    }
    return *at == ')' || damaged(error);
}

static bool add_characters(Array *array, size_t length, bool column_major, Error *error) {
    if (column_major || array->rank == MAX_RANK)
        return FAIL(error, "holds strings on several axes; save a plain list of them");
    array->shape[array->rank++] = length;
    return true;
}

// Moves the slice to the values.
static bool parse_header(Slice *whole, Array *array, bool *column_major, Error *error) {
    Slice slice = *whole;
    if (slice.size < LENGTH_AT + 4 || memcmp(slice.bytes, MAGIC, MAGIC_SIZE) != 0)
        return damaged(error);
    int version = slice.bytes[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return FAIL(error, "has .npy version %d, and rnnscope reads 1 to 3; save it again with numpy.save", version);
    size_t start = LENGTH_AT + (version == 1 ? 2 : 4);
    size_t length = unsigned_at(slice.bytes + LENGTH_AT, start - LENGTH_AT, false);
    if (length > MIN(slice.size - start, LONGEST_HEADER))
        return damaged(error);
    char *header = string_format("%.*s", (int)length, (const char *)slice.bytes + start);
    const char *order = value_of(header, "fortran_order");
    *column_major = string_starts(order, "True");
    *whole = slice_from(slice, start + length);
    size_t characters = 0;
    bool ok = (*column_major || string_starts(order, "False") || damaged(error)) &&
              parse_type(value_of(header, "descr"), array, &characters, error) &&
              parse_shape(value_of(header, "shape"), array, error) &&
              (!array->is_text || add_characters(array, characters, *column_major, error));
    free(header);
    return ok;
}

bool npy_parse_header(Slice slice, Array *array, Error *error) {
    return parse_header(&slice, array, &(bool){false}, error);
}

bool npy_parse(Slice slice, Array *array, Error *error) {
    bool column_major = false;
    return parse_header(&slice, array, &column_major, error) && array_attach(array, slice, column_major, error);
}

bool npy_header(const Array *array, Text *header, Error *error) {
    if (!codes[array->type])
        return FAIL(error, "NumPy has no type for %s", element_name(array->type));
    const char *order = element_size(array->type) == 1 ? "|" : array->big_endian ? ">" : "<";
    Text dict = {0};
    text_add(&dict, "{'descr': '%s%s', 'fortran_order': False, 'shape': (", order, codes[array->type]);
    for (size_t axis = 0; axis < array->rank; axis++)
        text_add(&dict, "%s%zu", axis ? ", " : "", array->shape[axis]);
    text_add(&dict, "%s), }", array->rank == 1 ? "," : "");
    size_t start = LENGTH_AT + 2, length = round_up(start + dict.length + 1, ALIGNMENT) - start;
    text_add_bytes(header, MAGIC, MAGIC_SIZE);
    text_add_bytes(header, (uint8_t[]){1, 0, (uint8_t)length, (uint8_t)(length >> 8)}, 4);
    text_add(header, "%-*s\n", (int)length - 1, dict.bytes);
    text_free(&dict);
    return true;
}
