// What passes between hdf5_file.c and the child process that runs libhdf5 for it, over a socket. The child answers each
// request with an Hdf5Reply, followed by `size` bytes.
#pragma once

#include "rnnscope/formats/array.h"

// A program that starts with this variable set, and a socket as its standard input, is the child.
#define HDF5_CHILD_VARIABLE "RNNSCOPE_HDF5_CHILD"

typedef enum {
    HDF5_MAP,     // opens `size` bytes from `offset` in the file at the path
    HDF5_RECEIVE, // opens the `size` bytes that follow
    HDF5_HAS,
    HDF5_STRINGS, // gives those of an attribute, each ended by NUL
    HDF5_SHAPE,
    HDF5_VALUES,
} Hdf5Operation;

// Followed by the path and the attribute's name.
typedef struct {
    size_t operation, path_length, attribute_length, offset, size;
} Hdf5Request;

typedef enum { HDF5_YES, HDF5_NO, HDF5_EXTERNAL_LINK } Hdf5Status;

typedef struct {
    size_t outcome, size;
    size_t is_bfloat16, rank, shape[MAX_RANK];
} Hdf5Reply;

// Each moves all the bytes, or is false.
bool hdf5_send(int socket, const void *bytes, size_t size);
bool hdf5_receive(int socket, void *bytes, size_t size);
