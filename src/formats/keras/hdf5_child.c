// The process that runs libhdf5, which can crash, loop or take all memory on a damaged file.
//
// It is this same program, run again. A constructor takes over before main, so that every program that can open a
// model, tests and fuzzers too, is its own child wherever it is installed.
#include "formats/keras/hdf5_child.h"

#include "formats/compressed.h"
#include "rnnscope/base/memory.h"

#include <errno.h>
#include <hdf5.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

// Several times slower than inflating and converting weights.
#define BYTES_A_SECOND MEGABYTES(20)

typedef struct {
    Slice image;
    hid_t file, links;
    bool met_external_link;
    size_t usual_memory; // the limit between arrays
    size_t bytes_read;
} OpenFile;

bool hdf5_send(int socket, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t sent = send(socket, (const char *)bytes + done, size - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        done += (size_t)MAX(sent, 0);
    }
    return true;
}

bool hdf5_receive(int socket, void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t got = recv(socket, (char *)bytes + done, size - done, 0);
        if (got == 0 || (got < 0 && errno != EINTR))
            return false;
        done += (size_t)MAX(got, 0);
    }
    return true;
}

static void set_limit(int resource, size_t amount) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0) {
        limit.rlim_cur = MIN(amount, limit.rlim_max);
        setrlimit(resource, &limit);
    }
}

// Limits count from here, because a sanitizer starts with terabytes mapped. 0 where there is no /proc.
static size_t memory_mapped(void) {
    enum { DATA_FIELD = 5 };
    char line[256] = "", *at = line;
    FILE *stream = fopen("/proc/self/statm", "r");
    size_t pages = 0;
    if (!stream)
        return 0;
    for (int field = fgets(line, sizeof line, stream) ? 0 : DATA_FIELD + 1; field <= DATA_FIELD; field++)
        pages = strtoul(at, &at, 10);
    fclose(stream);
    return pages * (size_t)sysconf(_SC_PAGESIZE);
}

// The time is the processor's, so a busy machine or a suspended program does not run out of it.
static void allow_time(OpenFile *file, size_t more_bytes) {
    file->bytes_read += more_bytes;
    set_limit(RLIMIT_CPU, MAX_HDF5_SECONDS + file->bytes_read / BYTES_A_SECOND);
}

static void limit_resources(OpenFile *file) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGXCPU, SIG_DFL);
    file->usual_memory = memory_mapped() + MAX_HDF5_MEMORY;
    set_limit(RLIMIT_DATA, file->usual_memory);
    allow_time(file, file->image.owner->mapped ? 0 : file->image.size);
    set_limit(RLIMIT_CORE, 0);
    set_limit(RLIMIT_NOFILE, 0);
}

// These lend libhdf5 the image, which it would otherwise copy twice.
static void *use_image(UNUSED size_t size, UNUSED H5FD_file_image_op_t operation, void *file) {
    return (void *)((OpenFile *)file)->image.bytes;
}

static void *skip_copy(void *to, const void *from, UNUSED size_t size, UNUSED H5FD_file_image_op_t operation,
                       UNUSED void *file) {
    return to == from ? to : NULL;
}

static herr_t keep_image(UNUSED void *image, UNUSED H5FD_file_image_op_t operation, UNUSED void *file) {
    return 0;
}

static void *share_context(void *file) {
    return file;
}

static herr_t keep_context(UNUSED void *file) {
    return 0;
}

// NOLINTBEGIN(readability-non-const-parameter): libhdf5 sets the signature
static herr_t refuse_link(UNUSED const char *from_file, UNUSED const char *from_group, UNUSED const char *to_file,
                          UNUSED const char *to_object, UNUSED unsigned *flags, UNUSED hid_t access, void *file) {
    ((OpenFile *)file)->met_external_link = true;
    return -1;
}
// NOLINTEND(readability-non-const-parameter)

static void release(hid_t id) {
    if (id >= 0)
        H5Idec_ref(id);
}

static bool open_image(OpenFile *file) {
    H5PLset_loading_state(0); // a file must not choose a plug-in to run
    file->links = H5Pcreate(H5P_LINK_ACCESS);
    H5FD_file_image_callbacks_t callbacks = {use_image, skip_copy, NULL, keep_image, share_context, keep_context, file};
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    if (H5Pset_elink_cb(file->links, refuse_link, file) >= 0 && H5Pset_fapl_core(access, 1, false) >= 0 &&
        H5Pset_file_image_callbacks(access, &callbacks) >= 0 &&
        H5Pset_file_image(access, (void *)file->image.bytes, file->image.size) >= 0)
        file->file = H5Fopen("/dev/null/image", H5F_ACC_RDONLY, access); // an image needs a name that no file has
    release(access);
    return file->file >= 0;
}

static bool take_image(OpenFile *file, const Hdf5Request *request, const char *path) {
    Error ignored;
    Blob *blob = request->operation == HDF5_MAP ? blob_open(path, &ignored)
                                                : blob_adopt(allocate(request->size, 1), request->size);
    if (!blob || request->offset + request->size > blob->size ||
        (!blob->mapped && !hdf5_receive(STDIN_FILENO, (void *)blob->bytes, blob->size)))
        return false;
    file->image = (Slice){blob, blob->bytes + request->offset, request->size};
    limit_resources(file);
    return open_image(file);
}

static void add_string(Text *strings, const char *string, size_t most) {
    text_add_bytes(strings, string, strnlen(string, most));
    text_add_bytes(strings, "", 1);
}

static bool read_variable_strings(hid_t attribute, hid_t type, size_t count, Text *strings) {
    char **items = NEW(char *, count);
    bool ok = H5Aread(attribute, type, items) >= 0;
    for (size_t k = 0; ok && k < count; k++) {
        add_string(strings, items[k] ? items[k] : "", MAX_JSON_BYTES);
        H5free_memory(items[k]);
    }
    free(items);
    return ok;
}

static bool read_fixed_strings(hid_t attribute, hid_t type, size_t count, Text *strings) {
    size_t size = H5Tget_size(type);
    char *items = allocate(count, size);
    bool ok = H5Aread(attribute, type, items) >= 0;
    for (size_t k = 0; ok && k < count; k++)
        add_string(strings, items + k * size, size);
    free(items);
    return ok;
}

static bool read_strings(const OpenFile *file, hid_t object, const char *name, Text *strings) {
    if (H5Aexists(object, name) == 0)
        return true;
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    hid_t type = H5Aget_type(attribute), space = H5Aget_space(attribute);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    bool ok = count == 0; // h5py writes an empty list as numbers
    if (count > 0 && H5Tget_class(type) == H5T_STRING &&
        size_product((size_t)count, MAX(H5Tget_size(type), 1)) <= file->image.size)
        ok = (H5Tis_variable_str(type) > 0 ? read_variable_strings : read_fixed_strings)(attribute, type, (size_t)count,
                                                                                         strings);
    release(space);
    release(type);
    release(attribute);
    return ok;
}

static bool is_stored_outside(hid_t dataset) {
    hid_t creation = H5Dget_create_plist(dataset);
    bool outside = H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) > 0;
    release(creation);
    return outside;
}

static bool read_shape(const OpenFile *file, hid_t dataset, Hdf5Reply *answer) {
    hsize_t shape[H5S_MAX_RANK];
    hid_t space = H5Dget_space(dataset), type = H5Dget_type(dataset);
    int rank = H5Sget_simple_extent_dims(space, shape, NULL);
    // HDF5 has no bfloat16, so Keras writes opaque pairs of bytes.
    answer->is_bfloat16 = H5Tget_class(type) == H5T_OPAQUE && H5Tget_size(type) == element_size(TYPE_BF16);
    release(type);
    release(space);
    if (rank < 0 || rank > MAX_RANK)
        return false;
    size_t count = 1, stored = H5Dget_storage_size(dataset);
    for (; answer->rank < (size_t)rank; answer->rank++)
        count = size_product(count, answer->shape[answer->rank] = shape[answer->rank]);
    return stored <= file->image.size && count <= size_product(stored, BEST_COMPRESSION);
}

// The parent asks for values only once it has found their size within its limits.
static bool read_values(OpenFile *file, hid_t dataset, const Hdf5Reply *answer, Text *values) {
    enum { COPIES = 4 }; // the array, and one chunk of doubles as large as it while that is inflated
    size_t size =
        array_bytes((Array[]){array_of(answer->is_bfloat16 ? TYPE_BF16 : TYPE_F32, NULL, answer->rank, answer->shape)});
    allow_time(file, size);
    set_limit(RLIMIT_DATA, file->usual_memory + COPIES * size);
    *values = (Text){allocate(size, 1), size, size};
    hid_t type = H5Dget_type(dataset);
    bool ok = H5Dread(dataset, answer->is_bfloat16 ? type : H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                      values->bytes) >= 0;
    release(type);
    set_limit(RLIMIT_DATA, file->usual_memory + size);
    return ok;
}

static Hdf5Status look_up(OpenFile *file, const Hdf5Request *request, const char *path, const char *attribute,
                          Hdf5Reply *answer, Text *body) {
    if (request->operation == HDF5_MAP || request->operation == HDF5_RECEIVE)
        return take_image(file, request, path) ? HDF5_YES : HDF5_NO;
    if (request->operation == HDF5_HAS)
        return H5Lexists(file->file, path, file->links) > 0 ? HDF5_YES : HDF5_NO;
    hid_t object = H5Oopen(file->file, path, file->links);
    if (object < 0)
        return file->met_external_link ? HDF5_EXTERNAL_LINK : HDF5_NO;
    Hdf5Status outcome = HDF5_NO;
    if (request->operation == HDF5_STRINGS)
        outcome = read_strings(file, object, attribute, body) ? HDF5_YES : HDF5_NO;
    else if (is_stored_outside(object))
        outcome = HDF5_EXTERNAL_LINK;
    else if (read_shape(file, object, answer) &&
             (request->operation == HDF5_SHAPE || read_values(file, object, answer, body)))
        outcome = HDF5_YES;
    release(object);
    return outcome;
}

static bool answer_one(OpenFile *file) {
    Hdf5Request request;
    if (!hdf5_receive(STDIN_FILENO, &request, sizeof request))
        return false;
    char *path = NEW(char, request.path_length + 1), *attribute = NEW(char, request.attribute_length + 1);
    Hdf5Reply answer = {0};
    Text body = {0};
    bool ok = hdf5_receive(STDIN_FILENO, path, request.path_length) &&
              hdf5_receive(STDIN_FILENO, attribute, request.attribute_length);
    if (ok) {
        answer.outcome = look_up(file, &request, path, attribute, &answer, &body);
        answer.size = answer.outcome == HDF5_YES ? body.length : 0;
        ok = hdf5_send(STDIN_FILENO, &answer, sizeof answer) && hdf5_send(STDIN_FILENO, body.bytes, answer.size);
    }
    text_free(&body);
    free(attribute);
    free(path);
    return ok;
}

__attribute__((constructor)) static void serve_if_child(void) {
    struct stat input;
    if (!getenv(HDF5_CHILD_VARIABLE) || fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode))
        return;
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    OpenFile file = {.file = -1};
    while (answer_one(&file))
        continue;
    _exit(0);
}
