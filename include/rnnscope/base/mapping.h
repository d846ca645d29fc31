// Mapped files, and noticing that one was rewritten under us. Reading what was cut off a file gives zeros rather than
// SIGBUS, so whoever is about to show or save a result calls mappings_check first.
#pragma once

#include "rnnscope/base/error.h"

#include <stddef.h>
#include <stdint.h>

// What tells one version of a file from the next. All zeros for a missing file, or a pipe.
typedef struct {
    uint64_t device, inode, size;
    int64_t seconds, nanoseconds; // of the last write
} FileStamp;

FileStamp file_stamp(const char *path);
bool stamps_equal(FileStamp a, FileStamp b);

// Maps a regular file. An empty or missing file, or a folder, is an error that names the path.
const void *mapping_open(const char *path, size_t *size, Error *error);
void mapping_close(const void *bytes);

// Fails, naming the file, if one was written to while it was mapped, even if it has been closed since. A file that is
// replaced by a rename, or deleted, stays mapped as it was. Safe on any thread.
bool mappings_check(Error *error);
// Lets the changes so far pass, once all that was made from those files has been dropped.
void mappings_forget_changes(void);
// For whoever sets a handler of SIGBUS: puts ours back in front. The other still gets each signal that is not ours.
void mappings_catch_faults(void);
