// A TensorFlow checkpoint: PREFIX.index, which says where each tensor lies in the files PREFIX.data-K-of-N, and among
// those tensors the graph of objects that owned them.
#pragma once

#include "generated/saved.pb-c.h"
#include "rnnscope/formats/array.h"

typedef struct Checkpoint Checkpoint;

enum { CHECKPOINT_ROOT = 0 };

// `path` is that of the index. Errors name the checkpoint's own files.
Checkpoint *checkpoint_open(Blob *index, const char *path, Error *error);
void checkpoint_close(Checkpoint *checkpoint);
// The object that these attributes, parted by slashes, lead to; NOT_FOUND if there is none, or `node` is none.
size_t checkpoint_find(const Checkpoint *checkpoint, size_t node, const char *attributes);
// The value of an object that is a variable. Free it with array_free.
bool checkpoint_array(Checkpoint *checkpoint, size_t node, Array *array, Error *error);
// Sets an array's type and shape from TensorFlow's. A size that is open is 0.
bool saved_layout(int type, const Saved__Shape *shape, Array *array, Error *error);
