#include "rnnscope/formats/array_file.h"

#include "formats/array/arrays.h"
#include "formats/compressed.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/formats/input.h"

#include <string.h>

static const char ENTRY_SUFFIX[] = ".npy";
enum { MAGIC_SIZE = 8, HEADER_SIZE = 1 << 12 }; // NumPy's own headers are 128 bytes or a little more

static bool gzip_holds(const Blob *packed, bool (*is_kind)(const Blob *)) {
    Blob *start = gzip_start(packed, MAGIC_SIZE);
    bool holds = is_kind(start);
    blob_release(start);
    return holds;
}

// Only an array that says it is large may unpack to more than anything else.
static Blob *unpack_array(const Blob *packed, Error *error) {
    Array header = {0};
    Blob *start = gzip_start(packed, HEADER_SIZE);
    bool known = is_npy(start) ? npy_parse_header(slice_of(start), &header, error)
                               : is_idx(start) && idx_parse_header(slice_of(start), &header, error);
    blob_release(start);
    size_t claimed = known ? array_bytes(&header) : 0;
    if (!gzip_check_size(claimed, unpacked_limit(packed->size), error))
        return NULL;
    return gzip_unpack(packed, MAX(claimed + HEADER_SIZE, MAX_UNPACKED_FREELY), error);
}

static bool list_choices(const Strings *entries, const char *name, Error *error) {
    Text names = {0};
    for (size_t k = 0; k < entries->count; k++) {
        const char *entry = entries->items[k];
        if (string_ends(entry, ENTRY_SUFFIX))
            text_add(&names, "%s%.*s", names.length ? ", " : "", (int)(strlen(entry) - strlen(ENTRY_SUFFIX)), entry);
    }
    if (strings_find(entries, "xl/workbook.xml") != NOT_FOUND || strings_find(entries, "content.xml") != NOT_FOUND)
        FAIL(error, "is a spreadsheet; save the sheet as CSV");
    else if (!names.length)
        FAIL(error, "is a zip file with no NumPy arrays in it; save the data with numpy.savez");
    else if (name)
        FAIL(error, "has no array named %s; save one under that name, or alone. It has %s", name, names.bytes);
    else
        FAIL(error, "has several arrays; save the one you mean alone. It has %s", names.bytes);
    text_free(&names);
    return false;
}

// The one of that name, or else the only one.
static size_t find_entry(const Strings *entries, const char *name) {
    char *entry = name ? string_format("%s%s", name, ENTRY_SUFFIX) : NULL;
    size_t index = entry ? strings_find(entries, entry) : NOT_FOUND;
    free(entry);
    return index == NOT_FOUND && entries->count == 1 && string_ends(entries->items[0], ENTRY_SUFFIX) ? 0 : index;
}

static bool read_entry(Archive *archive, const char *name, bool optional, Array *array, Error *error) {
    const Strings *entries = archive_names(archive);
    size_t index = find_entry(entries, name);
    if (optional && (index == NOT_FOUND || entries->count == 1))
        return true;
    if (index == NOT_FOUND)
        return list_choices(entries, name, error);
    Slice entry = {0};
    bool ok = archive_entry(archive, index, MAX_ARRAY_BYTES, &entry, error) && npy_parse(entry, array, error);
    blob_release(entry.owner);
    return ok || FAIL_WITHIN(error, "%s", entries->items[index]);
}

static bool read_array(Blob *blob, const char *name, bool optional, Array *array, Error *error) {
    if (!within_limit(blob->size, MAX_ARRAY_BYTES, "bytes", "save a part of the data", error))
        return false;
    if (is_zip(blob)) {
        Archive *archive = archive_open(blob, error);
        bool ok = archive && read_entry(archive, name, optional, array, error);
        archive_close(archive);
        return ok;
    }
    if (optional)
        return true;
    if (is_npy(blob))
        return npy_parse(slice_of(blob), array, error);
    if (is_idx(blob))
        return idx_parse(slice_of(blob), array, error);
    return FAIL(error, "is not data that rnnscope reads; give a NumPy .npy or .npz file, or an IDX file");
}

// Takes over `blob`.
static Blob *unpacked_blob(Blob *blob, bool only_archives, Error *error) {
    if (!is_gzip(blob) || (only_archives && !gzip_holds(blob, is_zip)))
        return blob;
    Blob *unpacked = unpack_array(blob, error);
    blob_release(blob);
    return unpacked;
}

bool array_open_labels(const char *path, const char *name, bool optional, Array *array, Error *error) {
    *array = (Array){0};
    Blob *blob = input_open(path, error);
    if (!blob)
        return false;
    blob = unpacked_blob(blob, optional, error);
    bool ok = blob && read_array(blob, name, optional, array, error);
    blob_release(blob);
    return ok || FAIL_WITHIN(error, "%s", path);
}

static bool open_file(const char *path, const char *name, bool optional, Array *array, Error *error) {
    if (!array_open_labels(path, name, optional, array, error))
        return false;
    if (!array->is_text || string_equal(name, "y"))
        return true;
    array_free(array);
    return FAIL(error, "%s: holds strings, which are not plain numbers; save text as lines or CSV", path);
}

Strings array_names(const char *path) {
    Error ignored;
    Strings names = {0};
    Blob *blob = input_open(path, &ignored);
    blob = blob ? unpacked_blob(blob, true, &ignored) : NULL;
    Archive *archive = blob && is_zip(blob) ? archive_open(blob, &ignored) : NULL;
    for (size_t k = 0; archive && k < archive_names(archive)->count; k++) {
        const char *entry = archive_names(archive)->items[k];
        if (string_ends(entry, ENTRY_SUFFIX))
            strings_add(&names, "%.*s", (int)(strlen(entry) - strlen(ENTRY_SUFFIX)), entry);
    }
    archive_close(archive);
    blob_release(blob);
    return names;
}

static bool holds_arrays(const Blob *blob) {
    return is_zip(blob) || is_npy(blob) || is_idx(blob);
}

bool is_array_file(const char *path) {
    Error ignored;
    Blob *blob = input_open(path, &ignored);
    bool is = blob && (is_gzip(blob) ? gzip_holds(blob, holds_arrays) : holds_arrays(blob));
    blob_release(blob);
    return is;
}

bool array_open(const char *path, const char *name, Array *array, Error *error) {
    return open_file(path, name, false, array, error);
}

bool array_open_optional(const char *path, const char *name, Array *array, Error *error) {
    return open_file(path, name, true, array, error);
}
