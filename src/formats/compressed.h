// Compressed files and archives. Errors here leave it to the caller to name the file.
#pragma once

#include "rnnscope/formats/array.h"

// Deflate cannot do better, so a larger claim is false.
enum { BEST_COMPRESSION = 1032 };

bool is_gzip(const Blob *blob);
// Refuses what unpacks to more than `most` bytes, or than unpacked_limit allows.
Blob *gzip_unpack(const Blob *packed, size_t most, Error *error);
bool gzip_check_size(size_t size, size_t most, Error *error);
// Its first bytes: `size` of them, or as many as come before its end or any damage.
Blob *gzip_start(const Blob *packed, size_t size);

typedef struct Archive Archive;

bool is_zip(const Blob *blob);
Archive *archive_open(Blob *blob, Error *error);
void archive_close(Archive *archive);
const Strings *archive_names(const Archive *archive);
// A stored entry stays where it lies in the archive; others are unpacked, up to `most` bytes. The archive's compressed
// entries together may pass MAX_UNPACKED_FREELY only as far as `most` does. Release entry->owner.
bool archive_entry(Archive *archive, size_t index, size_t most, Slice *entry, Error *error);
