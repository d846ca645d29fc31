#include "formats/torch/file.h"

#include "formats/readers.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

// MOST_VIEWS bounds how often tied or expanded weights may repeat a storage, so that a small file cannot stand for a
// large one. Views of VIEWED_FREELY bytes in all need no such bound.
enum { VIEWED_FREELY = 16 << 20 };
enum { ZIP_NAME_LENGTH_AT = 26, ZIP_NAME_AT = 30, COUNT_SIZE = 8, MOST_VIEWS = 16, LONGEST_PREAMBLE = 1024 };
// The items of a storage's persistent id, and the arguments that rebuild a tensor.
enum { ID_TYPE = 1, ID_KEY, ID_DEVICE, ID_COUNT, ID_VIEW };
enum { TENSOR_STORAGE, TENSOR_OFFSET, TENSOR_SHAPE, TENSOR_STRIDES, TENSOR_GRADIENT, TENSOR_HOOKS, TENSOR_FLAGS };
static const char PICKLE_ENTRY[] = "data.pkl";
static const char QUANTISED[] = "torch._utils._rebuild_qtensor";
static const char LEGACY_MAGIC[] = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

static bool damaged(Error *error) {
    return FAIL(error, "its tensor data is damaged or cut short; save or copy it again");
}

static size_t find_entry(const Archive *archive, const char *name) {
    const Strings *names = archive_names(archive);
    for (size_t k = 0; k < names->count; k++)
        if (string_equal(path_name(names->items[k]), name))
            return k;
    return NOT_FOUND;
}

// The first entry's name is enough, and is there even when the file is cut short.
static bool starts_with_pickle_entry(const Blob *blob) {
    size_t length = strlen(PICKLE_ENTRY);
    size_t end = blob->size < ZIP_NAME_AT ? 0 : ZIP_NAME_AT + unsigned_at(blob->bytes + ZIP_NAME_LENGTH_AT, 2, false);
    return end && end <= blob->size && memcmp(blob->bytes + end - length, PICKLE_ENTRY, length) == 0;
}

bool is_torch_zip(const Blob *blob) {
    if (!is_zip(blob))
        return false;
    if (starts_with_pickle_entry(blob))
        return true;
    Error ignored;
    Archive *archive = archive_open((Blob *)blob, &ignored);
    bool found = archive &&
                 (find_entry(archive, PICKLE_ENTRY) != NOT_FOUND || find_entry(archive, "archive_format") != NOT_FOUND);
    archive_close(archive);
    return found;
}

bool is_torch_legacy(const Blob *blob) {
    enum { AFTER_PROTOCOL = 2, AFTER_FRAME = 11 };
    size_t length = strlen(LEGACY_MAGIC);
    return is_pickle(blob) && blob->size >= AFTER_FRAME + length &&
           (memcmp(blob->bytes + AFTER_PROTOCOL, LEGACY_MAGIC, length) == 0 ||
            memcmp(blob->bytes + AFTER_FRAME, LEGACY_MAGIC, length) == 0);
}

bool torch_file_entry(TorchFile *file, size_t index, Slice *entry, Error *error) {
    if (index >= file->storage_count)
        return damaged(error);
    if (!file->storages[index].owner) {
        if (!archive_entry(file->archive, index, MAX_UNPACKED_FREELY, &file->storages[index], error))
            return false;
        file->stored += file->storages[index].size;
    }
    *entry = file->storages[index];
    // Entries that overlap could otherwise make a small file stand for a large one.
    return file->stored <= file->blob->size + MAX_UNPACKED_FREELY || damaged(error);
}

size_t torch_file_find(const TorchFile *file, const char *name) {
    char *whole = string_format("%s%s", file->folder, name);
    size_t index = file->archive ? strings_find(archive_names(file->archive), whole) : NOT_FOUND;
    free(whole);
    return index;
}

bool torch_file_pickle(TorchFile *file, const char *name, Pickle *pickle, Error *error) {
    Slice entry = {0};
    *pickle = (Pickle){0};
    return torch_file_entry(file, torch_file_find(file, name), &entry, error) && pickle_read(&entry, pickle, error);
}

static bool open_zip(TorchFile *file, Error *error) {
    if (!(file->archive = archive_open(file->blob, error)))
        return false;
    if (find_entry(file->archive, "archive_format") != NOT_FOUND)
        return FAIL(error, "is a torch.export program; save its weights with "
                           "torch.save(torch.export.load(PATH).state_dict, 'weights.pt')");
    const Strings *names = archive_names(file->archive);
    file->storage_count = names->count;
    file->storages = NEW(Slice, names->count);
    size_t index = find_entry(file->archive, PICKLE_ENTRY), order = find_entry(file->archive, "byteorder");
    Slice entry = {0};
    if (order != NOT_FOUND && !torch_file_entry(file, order, &entry, error))
        return false;
    file->big_endian = entry.size && entry.bytes[0] == 'b';
    if (!torch_file_entry(file, index, &entry, error))
        return false;
    const char *name = names->items[index];
    file->folder = string_format("%.*s", (int)(path_name(name) - name), name);
    return pickle_read(&entry, &file->pickle, error);
}

static bool storage_type(const Pickled *id, ElementType *type, Error *error) {
    static const char *const names[] = {
        [TYPE_BOOL] = ".BoolStorage",  [TYPE_U8] = ".ByteStorage",       [TYPE_I8] = ".CharStorage",
        [TYPE_I16] = ".ShortStorage",  [TYPE_I32] = ".IntStorage",       [TYPE_I64] = ".LongStorage",
        [TYPE_F16] = ".HalfStorage",   [TYPE_BF16] = ".BFloat16Storage", [TYPE_F32] = ".FloatStorage",
        [TYPE_F64] = ".DoubleStorage",
    };
    const char *name = pickled_class(pickled_item(id, ID_TYPE));
    for (*type = 0; *type < COUNT_OF(names); ++*type)
        if (names[*type] && string_ends(name, names[*type]))
            return true;
    *type = string_ends(name, ".QInt8Storage") ? TYPE_I8 : TYPE_U8;
    if (*type == TYPE_I8 || string_ends(name, ".QUInt8Storage"))
        return true;
    return FAIL(error, "its storage type '%s' is not supported; save model.float().state_dict()", name);
}

typedef struct {
    const char *key;
    const Pickled *id;
} StorageId;

static int compare_ids(const void *a, const void *b) {
    return strncmp(((const StorageId *)a)->key, ((const StorageId *)b)->key, sizeof(Phrase));
}

// A legacy storage gives its length in elements, and only the ids in the pickle say how large those are.
static bool take_storage(TorchFile *file, const StorageId *id, Slice *input, Error *error) {
    ElementType type;
    if (!id || strnlen(id->key, sizeof(Phrase)) == sizeof(Phrase) || input->size < COUNT_SIZE)
        return damaged(error);
    if (!storage_type(id->id, &type, error))
        return false;
    size_t size = size_product(unsigned_at(input->bytes, COUNT_SIZE, false), element_size(type));
    *input = slice_from(*input, COUNT_SIZE);
    if (size > input->size)
        return damaged(error);
    strings_add(&file->keys, "%s", id->key);
    APPEND(file->storages, file->storage_count, (Slice){blob_retain(file->blob), input->bytes, size});
    *input = slice_from(*input, size);
    return true;
}

static bool take_storages(TorchFile *file, const Pickled *keys, Slice input, Error *error) {
    StorageId *ids = NEW(StorageId, file->pickle.count);
    size_t count = 0;
    for (size_t k = 0; k < file->pickle.count; k++) {
        const Pickled *value = file->pickle.values[k];
        const char *key = pickled_text(pickled_item(value->arguments, ID_KEY));
        if (value->kind == PICKLE_PERSISTENT && key)
            ids[count++] = (StorageId){key, value->arguments};
    }
    qsort(ids, count, sizeof *ids, compare_ids);
    bool ok = true;
    for (size_t k = 0; ok && pickled_item(keys, k); k++) {
        StorageId wanted = {pickled_text(pickled_item(keys, k))};
        ok = take_storage(file, wanted.key ? bsearch(&wanted, ids, count, sizeof *ids, compare_ids) : NULL, &input,
                          error);
    }
    free(ids);
    return ok;
}

// A legacy file is five pickles (magic, version, system, the object and its storages' keys), then the storages.
static bool read_legacy_pickles(Slice *input, Pickle *object, Pickle *keys, Error *error) {
    enum { BEFORE_OBJECT = 3, LONGEST_KEYS = 1 << 20 };
    for (size_t k = 0; k < BEFORE_OBJECT; k++) {
        Pickle skipped;
        bool ok = pickle_read(input, &skipped, error);
        pickle_free(&skipped);
        if (!ok)
            return false;
    }
    if (!pickle_read(input, object, error))
        return false;
    Slice start = {input->owner, input->bytes, MIN(input->size, LONGEST_KEYS)};
    bool ok = pickle_read(&start, keys, error);
    *input = slice_from(*input, (size_t)(start.bytes - input->bytes));
    return ok;
}

bool torch_file_open(Blob *blob, TorchFile *file, Error *error) {
    *file = (TorchFile){.blob = blob, .storage_folder = "data"};
    if (is_zip(blob))
        return open_zip(file, error);
    Slice input = slice_of(blob);
    file->stored = blob->size;
    if (!is_torch_legacy(blob))
        return pickle_read(&input, &file->pickle, error);
    Pickle keys = {0};
    bool ok = read_legacy_pickles(&input, &file->pickle, &keys, error) && take_storages(file, keys.root, input, error);
    pickle_free(&keys);
    return ok;
}

void torch_file_close(TorchFile *file) {
    for (size_t k = 0; k < file->storage_count; k++)
        blob_release(file->storages[k].owner);
    for (size_t k = 0; k < file->decoded_count; k++)
        free(file->decoded[k]);
    free((void *)file->decoded);
    free(file->storages);
    free(file->folder);
    strings_free(&file->keys);
    pickle_free(&file->pickle);
    archive_close(file->archive);
    *file = (TorchFile){0};
}

// pickle.dump writes each storage as bytes that hold a legacy file of that storage alone.
static bool find_inline_storage(TorchFile *file, const Pickled *bytes, ElementType *type, Slice *data, Error *error) {
    if (!pickled_is(bytes, PICKLE_BYTES))
        return FAIL(error, "was pickled with protocol 2, which spells its bytes as text; save it with torch.save");
    if (file->archive)
        return damaged(error);
    Slice input = {file->blob, bytes->bytes, MIN(bytes->length, LONGEST_PREAMBLE)};
    Pickle object = {0}, keys = {0};
    bool ok = read_legacy_pickles(&input, &object, &keys, error) && storage_type(object.root->arguments, type, error);
    pickle_free(&object);
    pickle_free(&keys);
    size_t start = (size_t)(input.bytes - bytes->bytes) + COUNT_SIZE;
    if (!ok || start > bytes->length)
        return ok && damaged(error);
    *data = (Slice){file->blob, bytes->bytes + start, bytes->length - start};
    return true;
}

static bool find_storage(TorchFile *file, const Pickled *storage, ElementType *type, Slice *data, Error *error) {
    if (string_equal(pickled_class(storage), "torch.storage._load_from_bytes"))
        return find_inline_storage(file, pickled_item(storage->arguments, 0), type, data, error);
    const Pickled *id = pickled_is(storage, PICKLE_PERSISTENT) ? storage->arguments : NULL;
    const char *key = pickled_text(pickled_item(id, ID_KEY));
    if (!key)
        return damaged(error);
    char *name = file->archive ? string_format("%s%s/%s", file->folder, file->storage_folder, key) : string_copy(key);
    size_t index = strings_find(file->archive ? archive_names(file->archive) : &file->keys, name), skipped = 0;
    free(name);
    if (!storage_type(id, type, error) || !torch_file_entry(file, index, data, error))
        return false;
    // Before 0.4, a storage could itself be a view: (key, offset, count).
    pickled_size(pickled_item(pickled_item(id, ID_VIEW), 1), &skipped);
    if (skipped > data->size / element_size(*type))
        return damaged(error);
    *data = slice_from(*data, skipped * element_size(*type));
    return true;
}

bool torch_is_tensor(const Pickled *value) {
    const char *callable = pickled_class(value);
    return pickled_is(value, PICKLE_OBJECT) &&
           (string_starts(callable, "torch._utils._rebuild_") || string_starts(callable, "torch._tensor._rebuild_") ||
            string_equal(callable, "torch.nn.parameter.Parameter") ||
            string_equal(callable, "torch.autograd.variable.Variable"));
}

// The arguments that describe the view, from under the wrappers of parameters and subclasses.
static const Pickled *view_arguments(const Pickled *tensor) {
    enum { MOST_WRAPPERS = 4 };
    for (size_t k = 0; k < MOST_WRAPPERS && torch_is_tensor(tensor); k++) {
        const char *callable = pickled_class(tensor);
        if (string_starts(callable, "torch._utils._rebuild_tensor") || string_equal(callable, QUANTISED))
            return tensor->arguments;
        if (string_starts(callable, "torch._tensor._rebuild_from_type"))
            return pickled_item(tensor->arguments, 2);
        const Pickled *inner = pickled_item(tensor->arguments, 0);
        tensor = inner ? inner : pickled_item(tensor->state, 0);
    }
    return NULL;
}

bool torch_tensor_shape(const Pickled *tensor, Array *array) {
    const Pickled *view = view_arguments(tensor), *shape = pickled_item(view, TENSOR_SHAPE),
                  *storage = pickled_item(view, TENSOR_STORAGE);
    Error ignored;
    if (!pickled_is(shape, PICKLE_LIST) || shape->count > MAX_RANK || !storage ||
        !storage_type(storage->arguments, &array->type, &ignored))
        return false;
    for (array->rank = 0; array->rank < shape->count; array->rank++)
        if (!pickled_size(shape->items[array->rank], &array->shape[array->rank]))
            return false;
    return true;
}

static bool lay_view(const Pickled *view, Slice data, Array *array) {
    const Pickled *shape = pickled_item(view, TENSOR_SHAPE), *strides = pickled_item(view, TENSOR_STRIDES);
    size_t size = element_size(array->type), count = data.size / size, offset = 0;
    if (!pickled_size(pickled_item(view, TENSOR_OFFSET), &offset) || offset > count ||
        !pickled_is(shape, PICKLE_LIST) || shape->count > MAX_RANK)
        return false;
    size_t last = offset;
    for (array->rank = 0; array->rank < shape->count; array->rank++) {
        size_t axis = array->rank, stride = 0;
        if (!pickled_size(shape->items[axis], &array->shape[axis]) ||
            !pickled_size(pickled_item(strides, axis), &stride))
            return false;
        last += MIN(size_product(MAX(array->shape[axis], 1) - 1, stride), count);
        array->strides[axis] = stride * size;
    }
    array->bytes = data.bytes + offset * size;
    return !array_size(array) || last < count;
}

// Makes the array a copy of itself as floats, which the caller may change.
static float *decode(TorchFile *file, Array *array, Error *error) {
    float *values = allocate_checked(MAX(array_size(array), 1), sizeof(float), error);
    if (!values)
        return NULL;
    APPEND(file->decoded, file->decoded_count, values);
    array_read(array, 0, array_size(array), values);
    *array = array_of(TYPE_F32, values, array->rank, array->shape);
    return values;
}

// PyTorch negates a view by setting a flag on it. `conj` does nothing to real numbers.
static bool apply_flags(TorchFile *file, const Pickled *flags, Array *array, Error *error) {
    for (size_t k = 0; pickled_is(flags, PICKLE_DICT) && k < flags->count; k += 2) {
        const char *flag = pickled_text(flags->items[k]);
        if (!string_equal(flag, "neg") && !string_equal(flag, "conj"))
            return FAIL(error, "its flag '%.60s' is not supported; save a clone() of it", flag ? flag : "");
    }
    size_t count = array_size(array);
    if (pickled_number(pickled_get(flags, "neg"), 0) == 0 || !element_is_float(array->type) || !count)
        return true;
    float *values = decode(file, array, error);
    for (size_t k = 0; values && k < count; k++)
        values[k] = -values[k];
    return values;
}

static bool read_view(TorchFile *file, const Pickled *tensor, Array *array, Error *error) {
    const Pickled *view = view_arguments(tensor);
    if (!view)
        return FAIL(error, "is made by %s, not stored as dense values; save a dense copy on the CPU",
                    pickled_class(tensor));
    Slice data;
    *array = (Array){.big_endian = file->big_endian};
    if (!find_storage(file, pickled_item(view, TENSOR_STORAGE), &array->type, &data, error))
        return false;
    if (!lay_view(view, data, array))
        return FAIL(error, "its offset, shape and strides do not fit its storage; save the file again");
    size_t most = MAX(size_product(file->stored, MOST_VIEWS), VIEWED_FREELY);
    file->viewed += MIN(array_bytes(array), most + 1);
    if (file->viewed > most)
        return FAIL(error, "repeats the same stored values more than %d times, the limit; save cloned tensors",
                    MOST_VIEWS);
    return apply_flags(file, pickled_item(view, TENSOR_FLAGS), array, error);
}

// `scheme` is (kind, scale, zero point), or with a tensor of each and their axis, (kind, scales, zero points, axis).
static bool dequantise(TorchFile *file, const Pickled *scheme, Array *array, Error *error) {
    enum { SCALE = 1, ZERO, AXIS };
    float scale = (float)pickled_number(pickled_item(scheme, SCALE), NAN),
          zero = (float)pickled_number(pickled_item(scheme, ZERO), NAN);
    size_t axis = 0, count = array_size(array), run = count;
    Array scales = {0}, zeros = {0};
    if (pickled_size(pickled_item(scheme, AXIS), &axis)) {
        if (!read_view(file, scheme->items[SCALE], &scales, error) ||
            !read_view(file, scheme->items[ZERO], &zeros, error))
            return false;
        if (axis >= array->rank || array_size(&scales) != array->shape[axis] ||
            array_size(&zeros) != array->shape[axis])
            return damaged(error);
        for (size_t k = 0; count && k <= axis; k++)
            run /= array->shape[k];
    } else if (isnan(scale) || isnan(zero)) {
        return damaged(error);
    }
    if (!file->quantised || array->type == TYPE_I8)
        file->quantised = element_name(array->type);
    float *values = decode(file, array, error);
    for (size_t k = 0; values && k < count; k++) {
        if (scales.bytes && k % run == 0) {
            array_read(&scales, k / run % array->shape[axis], 1, &scale);
            array_read(&zeros, k / run % array->shape[axis], 1, &zero);
        }
        values[k] = (values[k] - zero) * scale;
    }
    return values;
}

bool torch_file_tensor(TorchFile *file, const Pickled *tensor, Array *array, Error *error) {
    enum { TENSOR_SCHEME = TENSOR_STRIDES + 1 };
    return read_view(file, tensor, array, error) &&
           (!string_equal(pickled_class(tensor), QUANTISED) ||
            dequantise(file, pickled_item(tensor->arguments, TENSOR_SCHEME), array, error));
}
