// Compressed files and archives. Errors here leave it to the caller to name the file.
#pragma once

#include "rnnscope/array.h"

// Deflate cannot do better, so a larger claim is false.
enum { BEST_COMPRESSION = 1032 };

bool is_gzip(const Blob *blob);
// Refuses what unpacks to more than `most` bytes, or than unpacked_limit allows.
Blob *gzip_unpack(const Blob *packed, size_t most, Error *error);
// Unpacks only the first bytes, and tests them.
bool gzip_holds(const Blob *packed, bool (*is_kind)(const Blob *));

typedef struct Archive Archive;

bool is_zip(const Blob *blob);
Archive *archive_open(Blob *blob, Error *error);
void archive_close(Archive *archive);
const Strings *archive_names(const Archive *archive);
// A stored entry stays where it lies in the archive; others are unpacked, up to `most` bytes. Release entry->owner.
bool archive_entry(Archive *archive, size_t index, size_t most, Slice *entry, Error *error);
