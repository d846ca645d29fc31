// What torch.save writes: a pickle, and the storages that its tensors are views of.
#pragma once

#include "formats/compressed.h"
#include "formats/torch/pickle.h"

typedef struct {
    Pickle pickle;
    Blob *blob;
    Archive *archive; // NULL unless the file is a zip
    char *folder;     // of the zip's entries
    bool big_endian;
    Strings keys;    // of a legacy file's storages
    Slice *storages; // by key or by zip entry; one with no owner has not been loaded
    size_t storage_count;
    float **negated; // the values of views that are stored with the opposite sign
    size_t negated_count;
    size_t stored, viewed; // bytes
} TorchFile;

// Opens a zip, a legacy file or a plain pickle. Call torch_file_close whatever the result.
bool torch_file_open(Blob *blob, TorchFile *file, Error *error);
void torch_file_close(TorchFile *file);

bool torch_is_tensor(const Pickled *value);
// Lays `array` over the tensor's storage, once its offset and strides are known to stay inside it.
bool torch_file_tensor(TorchFile *file, const Pickled *tensor, Array *array, Error *error);
