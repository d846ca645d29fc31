#include "formats/hdf5_file.h"

#include "formats/packed.h"
#include "rnnscope/memory.h"

#include <hdf5.h>
#include <pthread.h>
#include <string.h>

struct Hdf5 {
    Slice image;
    hid_t file, links;
    bool met_external_link;
};

static pthread_mutex_t library = PTHREAD_MUTEX_INITIALIZER;

bool is_hdf5(const Blob *blob) {
    static const char signature[] = "\x89HDF\r\n\x1a\n";
    // A user block of 512, 1024, ... bytes may come first.
    for (size_t at = 0; at + strlen(signature) <= blob->size; at = MAX(2 * at, 512))
        if (memcmp(blob->bytes + at, signature, strlen(signature)) == 0)
            return true;
    return false;
}

// These lend libhdf5 the image, which it would otherwise copy twice.
static void *lend_image(size_t size, H5FD_file_image_op_t operation, void *file) {
    (void)size, (void)operation;
    return (void *)((Hdf5 *)file)->image.bytes;
}

static void *skip_copy(void *to, const void *from, size_t size, H5FD_file_image_op_t operation, void *file) {
    (void)size, (void)operation, (void)file;
    return to == from ? to : NULL;
}

static herr_t keep_image(void *image, H5FD_file_image_op_t operation, void *file) {
    (void)image, (void)operation, (void)file;
    return 0;
}

static void *share_context(void *file) {
    return file;
}

static herr_t keep_context(void *file) {
    (void)file;
    return 0;
}

// NOLINTBEGIN(readability-non-const-parameter): libhdf5 sets the signature
static herr_t refuse_link(const char *from_file, const char *from_group, const char *to_file, const char *to_object,
                          unsigned *flags, hid_t access, void *file) {
    (void)from_file, (void)from_group, (void)to_file, (void)to_object, (void)flags, (void)access;
    ((Hdf5 *)file)->met_external_link = true;
    return -1;
}
// NOLINTEND(readability-non-const-parameter)

static void release(hid_t id) {
    if (id >= 0)
        H5Idec_ref(id);
}

static bool damaged(const char *path, Error *error) {
    return FAIL(error, "its HDF5 object %s is missing or damaged; save or copy the file again", path);
}

static bool kept_elsewhere(const char *path, Error *error) {
    return FAIL(error, "%s is kept in another file, which rnnscope does not follow; save the model as one file", path);
}

Hdf5 *hdf5_open(Slice image, Error *error) {
    pthread_mutex_lock(&library);
    H5dont_atexit(); // after a damaged file, the library's own clean-up prints
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    H5PLset_loading_state(0); // a file must not choose a plug-in to run
    Hdf5 *file = NEW(Hdf5, 1);
    *file = (Hdf5){.image = image, .file = -1, .links = H5Pcreate(H5P_LINK_ACCESS)};
    H5FD_file_image_callbacks_t lender = {lend_image, skip_copy, NULL, keep_image, share_context, keep_context, file};
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    if (H5Pset_elink_cb(file->links, refuse_link, file) >= 0 && H5Pset_fapl_core(access, 1, false) >= 0 &&
        H5Pset_fclose_degree(access, H5F_CLOSE_STRONG) >= 0 && H5Pset_file_image_callbacks(access, &lender) >= 0 &&
        H5Pset_file_image(access, (void *)image.bytes, image.size) >= 0)
        file->file = H5Fopen("/dev/null/image", H5F_ACC_RDONLY, access); // an image needs a name that no file has
    release(access);
    if (file->file >= 0)
        return file;
    hdf5_close(file);
    FAIL(error, "its HDF5 data is damaged or cut short; save or copy it again");
    return NULL;
}

void hdf5_close(Hdf5 *file) {
    if (!file)
        return;
    release(file->links);
    release(file->file);
    H5Eclear2(H5E_DEFAULT);
    free(file);
    pthread_mutex_unlock(&library);
}

bool hdf5_has(Hdf5 *file, const char *path) {
    return H5Lexists(file->file, path, file->links) > 0;
}

static hid_t open_object(Hdf5 *file, const char *path, Error *error) {
    hid_t object = H5Oopen(file->file, path, file->links);
    if (object < 0 && file->met_external_link)
        kept_elsewhere(path, error);
    else if (object < 0)
        damaged(path, error);
    return object;
}

static bool read_variable_strings(hid_t attribute, hid_t type, size_t count, Strings *strings) {
    char **items = NEW(char *, count);
    bool ok = H5Aread(attribute, type, items) >= 0;
    for (size_t k = 0; ok && k < count; k++) {
        strings_add(strings, "%s", items[k] ? items[k] : "");
        H5free_memory(items[k]);
    }
    free(items);
    return ok;
}

static bool read_fixed_strings(hid_t attribute, hid_t type, size_t count, Strings *strings) {
    size_t size = H5Tget_size(type);
    char *items = allocate(count, size);
    bool ok = H5Aread(attribute, type, items) >= 0;
    for (size_t k = 0; ok && k < count; k++)
        strings_add(strings, "%.*s", (int)size, items + k * size);
    free(items);
    return ok;
}

static bool read_strings(const Hdf5 *file, hid_t attribute, Strings *strings) {
    hid_t type = H5Aget_type(attribute), space = H5Aget_space(attribute);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    bool ok = count == 0; // h5py writes an empty list as numbers
    if (count > 0 && H5Tget_class(type) == H5T_STRING &&
        size_product((size_t)count, MAX(H5Tget_size(type), 1)) <= MIN(file->image.size, INT32_MAX))
        ok = (H5Tis_variable_str(type) > 0 ? read_variable_strings : read_fixed_strings)(attribute, type, (size_t)count,
                                                                                         strings);
    release(space);
    release(type);
    return ok;
}

bool hdf5_strings(Hdf5 *file, const char *path, const char *attribute, Strings *strings, Error *error) {
    hid_t object = open_object(file, path, error);
    if (object < 0)
        return false;
    htri_t exists = H5Aexists(object, attribute);
    hid_t opened = exists > 0 ? H5Aopen(object, attribute, H5P_DEFAULT) : -1;
    bool ok = exists == 0 || (opened >= 0 && read_strings(file, opened, strings));
    release(opened);
    release(object);
    return ok || damaged(attribute, error);
}

static bool is_stored_outside(hid_t dataset) {
    hid_t creation = H5Dget_create_plist(dataset);
    bool outside = H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) > 0;
    release(creation);
    return outside;
}

static bool read_shape(hid_t dataset, Array *array) {
    hsize_t shape[H5S_MAX_RANK];
    hid_t space = H5Dget_space(dataset);
    int rank = H5Sget_simple_extent_dims(space, shape, NULL);
    release(space);
    if (rank < 0 || rank > MAX_RANK)
        return false;
    *array = (Array){.type = TYPE_F32, .rank = (size_t)rank};
    for (size_t axis = 0; axis < array->rank; axis++)
        array->shape[axis] = shape[axis];
    return true;
}

static bool read_dataset(const Hdf5 *file, hid_t dataset, const char *path, Array *array, Error *error) {
    if (is_stored_outside(dataset))
        return kept_elsewhere(path, error);
    size_t stored = H5Dget_storage_size(dataset);
    if (!read_shape(dataset, array) || stored > file->image.size ||
        array_size(array) > size_product(stored, BEST_COMPRESSION))
        return damaged(path, error);
    float *values = allocate_checked(array_size(array), sizeof(float), error);
    if (!values)
        return false;
    Blob *blob = blob_adopt(values, array_size(array) * sizeof(float));
    // HDF5 has no bfloat16, so Keras writes opaque pairs of bytes.
    hid_t type = H5Dget_type(dataset);
    if (H5Tget_class(type) == H5T_OPAQUE && H5Tget_size(type) == element_size(TYPE_BF16))
        array->type = TYPE_BF16;
    hid_t wanted = array->type == TYPE_BF16 ? type : H5T_NATIVE_FLOAT;
    bool ok = (H5Dread(dataset, wanted, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0 || damaged(path, error)) &&
              array_attach(array, slice_of(blob), false, error);
    release(type);
    blob_release(blob);
    return ok;
}

bool hdf5_array(Hdf5 *file, const char *path, Array *array, Error *error) {
    *array = (Array){0};
    hid_t dataset = open_object(file, path, error);
    bool ok = dataset >= 0 && read_dataset(file, dataset, path, array, error);
    release(dataset);
    return ok;
}
