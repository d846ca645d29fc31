// The sorted table, in LevelDB's format, that is a checkpoint's index.
#pragma once

#include "rnnscope/formats/array.h"

bool is_sorted_table(const Blob *blob);
// The value borrows from the blob, and has no bytes if the key is not there.
bool table_find(Blob *blob, const char *key, Slice *value, Error *error);
// Whether the bytes have this CRC-32C, in the masked form that LevelDB and TensorFlow store.
bool has_checksum(const uint8_t *bytes, size_t size, uint32_t checksum);
