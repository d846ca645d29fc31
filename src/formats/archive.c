// Zip archives through libzip, which reads from the blob through a source of our own.
#include "formats/compressed.h"
#include "rnnscope/base/memory.h"

#include <string.h>
#include <zip.h>
#include <zlib.h>

// Checking a larger stored entry, or more of them, would take as long as the loading that mapping them saves.
enum { LARGEST_CHECKED = 16 << 20, MOST_CHECKED = 1000000000 };

struct Archive {
    Blob *blob;
    zip_t *zip;
    Strings names;
    size_t position;    // of libzip in the blob
    size_t room;        // the bytes that libzip may still read
    size_t unpacked;    // what the packed entries claim to hold, all together
    size_t checked;     // bytes of stored entries
    bool has_checksums; // PyTorch can be told to leave them all zero
    zip_error_t error;
};

bool is_zip(const Blob *blob) {
    return blob_starts(blob, "PK\3\4", 4) || blob_starts(blob, "PK\5\6", 4);
}

static zip_int64_t read_source(void *context, void *data, zip_uint64_t length, zip_source_cmd_t command) {
    Archive *archive = context;
    const Blob *blob = archive->blob;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_READ:
        length = MIN(length, blob->size - archive->position);
        if (length > archive->room) {
            archive->room = 0;
            return -1;
        }
        archive->room -= length;
        memcpy(data, blob->bytes + archive->position, length);
        archive->position += length;
        return (zip_int64_t)length;
    case ZIP_SOURCE_SEEK: {
        zip_int64_t to = zip_source_seek_compute_offset(archive->position, blob->size, data, length, &archive->error);
        archive->position = to < 0 ? archive->position : (size_t)to;
        return MIN(to, 0);
    }
    case ZIP_SOURCE_TELL:
        return (zip_int64_t)archive->position;
    case ZIP_SOURCE_STAT:
        ((zip_stat_t *)data)->size = blob->size;
        ((zip_stat_t *)data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
    case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&archive->error, data, length);
    default:
        return 0;
    }
}

static bool damaged(Error *error) {
    return FAIL(error, "its zip data is damaged or cut short; save or copy it again");
}

Archive *archive_open(Blob *blob, Error *error) {
    Archive *archive = NEW(Archive, 1);
    archive->blob = blob_retain(blob);
    archive->room = MAX_ZIP_DIRECTORY_BYTES;
    zip_source_t *source = zip_source_function_create(read_source, archive, NULL);
    archive->zip = zip_open_from_source(source, ZIP_RDONLY, NULL);
    if (!archive->zip) {
        if (within_limit(archive->room ? 0 : SIZE_MAX, MAX_ZIP_DIRECTORY_BYTES, "bytes in its zip directory",
                         "save it with fewer entries", error))
            damaged(error);
        zip_source_free(source);
        archive_close(archive);
        return NULL;
    }
    archive->room = SIZE_MAX;
    for (zip_int64_t k = 0; k < zip_get_num_entries(archive->zip, 0); k++) {
        zip_stat_t about;
        bool known = zip_stat_index(archive->zip, (zip_uint64_t)k, 0, &about) == 0;
        strings_add(&archive->names, "%s", known && about.name ? about.name : "");
        archive->has_checksums = archive->has_checksums || (known && about.crc);
        archive->unpacked += known && about.comp_method != ZIP_CM_STORE ? MIN(about.size, MAX_UNPACKED_BYTES + 1) : 0;
    }
    return archive;
}

void archive_close(Archive *archive) {
    if (!archive)
        return;
    if (archive->zip)
        zip_discard(archive->zip);
    blob_release(archive->blob);
    strings_free(&archive->names);
    free(archive);
}

const Strings *archive_names(const Archive *archive) {
    return &archive->names;
}

static bool passes_checksum(Archive *archive, const zip_stat_t *about, const uint8_t *bytes) {
    return !archive->has_checksums || about->size > LARGEST_CHECKED ||
           (archive->checked += about->size) > MOST_CHECKED || crc32_z(0, bytes, about->size) == about->crc;
}

// libzip does not say where an entry lies, so it reads one byte and we see where it looked. Should it ever read
// ahead, the checksum or the first bytes differ and the caller unpacks instead.
static bool map_entry(Archive *archive, const zip_stat_t *about, Slice *entry) {
    uint8_t start[64];
    size_t length = MIN(sizeof start, about->size);
    zip_file_t *file = zip_fopen_index(archive->zip, about->index, 0);
    if (!file)
        return false;
    bool found = length && zip_fread(file, start, 1) == 1;
    Slice rest = slice_from(slice_of(archive->blob), found ? archive->position - 1 : 0);
    found = found && about->size <= rest.size && zip_fread(file, start + 1, length - 1) == (zip_int64_t)length - 1 &&
            memcmp(start, rest.bytes, length) == 0 && passes_checksum(archive, about, rest.bytes);
    zip_fclose(file);
    if (found)
        *entry = (Slice){blob_retain(rest.owner), rest.bytes, about->size};
    return found;
}

static bool unpack_entry(Archive *archive, const zip_stat_t *about, size_t most, Slice *entry, Error *error) {
    if (about->size > size_product(MIN(about->comp_size, archive->blob->size), BEST_COMPRESSION))
        return damaged(error);
    static const char THINGS[] = "bytes once unpacked", WAY_OUT[] = "save it without compression, or save less in it";
    // The whole archive counts from the start, or its last entry would be refused with the others in memory.
    if (!within_limit(archive->unpacked, MIN(unpacked_limit(archive->blob->size), MAX(most, MAX_UNPACKED_FREELY)),
                      THINGS, WAY_OUT, error) ||
        !within_limit(about->size, most, THINGS, WAY_OUT, error))
        return false;
    uint8_t *bytes = allocate_checked(about->size + 1, 1, error);
    if (!bytes)
        return false;
    zip_file_t *file = zip_fopen_index(archive->zip, about->index, 0);
    size_t size = 0;
    zip_int64_t got = -1;
    // Asking for a byte too many takes libzip to the end, where it checks the sum.
    while (file && size <= about->size && (got = zip_fread(file, bytes + size, about->size + 1 - size)) > 0)
        size += (size_t)got;
    if (file)
        zip_fclose(file);
    if (got != 0 || size != about->size) {
        free(bytes);
        return damaged(error);
    }
    *entry = slice_of(blob_adopt(bytes, size));
    return true;
}

bool archive_entry(Archive *archive, size_t index, size_t most, Slice *entry, Error *error) {
    zip_stat_t about;
    if (zip_stat_index(archive->zip, index, 0, &about) != 0)
        return damaged(error);
    if (about.encryption_method != ZIP_EM_NONE)
        return FAIL(error, "is encrypted; save it without a password");
    if (about.comp_method != ZIP_CM_STORE)
        return unpack_entry(archive, &about, most, entry, error);
    if (about.size != about.comp_size || about.size > archive->blob->size)
        return damaged(error);
    return map_entry(archive, &about, entry) ||
           unpack_entry(archive, &about, MIN(most, MAX_UNPACKED_FREELY), entry, error);
}
