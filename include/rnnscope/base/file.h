// Reading whole files, writing them all or not at all, and paths.
#pragma once

#include "rnnscope/base/error.h"

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

// Immutable bytes shared by reference count: a mapped file, or memory.
typedef struct {
    const uint8_t *bytes;
    size_t size;
    bool mapped;
    _Atomic int references;
} Blob;

// Maps a regular file. An empty or missing file, or a folder, is an error that names the path.
Blob *blob_open(const char *path, Error *error);
// Takes over memory from allocate().
Blob *blob_adopt(void *bytes, size_t size);
Blob *blob_retain(Blob *blob);
void blob_release(Blob *blob);
bool blob_starts(const Blob *blob, const void *magic, size_t length);

// A small text file as a string; files over `limit` bytes and files with a NUL byte are refused.
char *file_read_text(const char *path, size_t limit, Error *error);
bool file_exists(const char *path);

// A file being written with no name yet. Write to `stream` without checking; the commit checks.
typedef struct {
    FILE *stream;
    char *path;
} Output;

bool output_open(Output *output, const char *path, Error *error);
// Flushes, syncs and renames, while signals that would end the program wait. On failure, what was at the path before is
// untouched.
bool output_commit(Output *output, Error *error);
void output_abandon(Output *output);
// For files that belong together. Between these two, this thread's commits wait; the end makes them all if `ok`, and
// says whether it did. Groups do not nest.
void output_group_begin(void);
bool output_group_end(bool ok, Error *error);
// Flushes. The errno of why the stream could not be written, now or earlier, or else 0.
int stream_failure(FILE *stream);
bool file_write(const char *path, const void *bytes, size_t size, Error *error);
// Says before long work, rather than after it, that a path cannot be written.
bool file_check_writable(const char *path, Error *error);
// Holds the folder of `path` against other processes, from reading a file there to replacing it. It waits two seconds
// at most, and a folder that cannot be locked is not. Pass the result to folder_unlock.
int folder_lock(const char *path);
void folder_unlock(int lock);
// Creates the folders that lead to `path`.
bool file_make_parents(const char *path, Error *error);

const char *path_name(const char *path);
// ".npy" for "a/b.npy"; "" when there is none.
const char *path_extension(const char *path);
bool path_has_extension(const char *path, const char *extension);
// `relative` as seen from the folder that holds `file`.
char *path_beside(const char *file, const char *relative);
char *path_absolute(const char *path);
// The inverse of path_beside: how to name `path` from the folder that holds `file`.
char *path_relative(const char *file, const char *path);
