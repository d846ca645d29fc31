// What torch.save writes: a pickle, and the storages that its tensors are views of.
#pragma once

#include "formats/compressed.h"
#include "formats/torch/pickle.h"
#include "rnnscope/model/model.h"

typedef struct {
    Pickle pickle;
    Blob *blob;
    Archive *archive; // NULL unless the file is a zip
    char *folder;     // of the zip's entries
    bool big_endian;
    Strings keys;    // of a legacy file's storages
    Slice *storages; // by key or by zip entry; one with no owner has not been loaded
    size_t storage_count;
    const char *storage_folder; // of the tensors that are read next
    float **decoded;            // the values of tensors that are stored quantised, or with the opposite sign
    size_t decoded_count;
    const char *quantised; // "int8" if such a tensor has been read, else "uint8" or NULL
    size_t stored, viewed; // bytes
} TorchFile;

// Opens a zip, a legacy file or a plain pickle. Call torch_file_close whatever the result.
bool torch_file_open(Blob *blob, TorchFile *file, Error *error);
void torch_file_close(TorchFile *file);

// Reads another pickle of a zip, such as "constants.pkl". Call pickle_free whatever the result.
bool torch_file_pickle(TorchFile *file, const char *name, Pickle *pickle, Error *error);
// The index of a zip's entry, named from the folder of its pickle; or NOT_FOUND.
size_t torch_file_find(const TorchFile *file, const char *name);
// It lasts as long as the file is open.
bool torch_file_entry(TorchFile *file, size_t index, Slice *entry, Error *error);

bool torch_is_tensor(const Pickled *value);
// Gives the array its type and shape alone, which is all that a trace keeps of its example inputs.
bool torch_tensor_shape(const Pickled *tensor, Array *array);
// Lays `array` over the tensor's storage, once its offset and strides are known to stay inside it.
bool torch_file_tensor(TorchFile *file, const Pickled *tensor, Array *array, Error *error);

// packed.c
typedef struct {
    const Pickled *weight, *bias; // tensors; the bias may be NULL
} PackedWeights;

// Gives 1 for a Linear or an Embedding, 2 for a recurrent cell (input, then state), and 0 for anything else.
size_t torch_unpack(const Pickled *value, PackedWeights parts[2]);
// Adds the assumption for quantised weights, if any were read.
void torch_note_quantised(const TorchFile *file, bool has_packed, Model *model);
// The list or dict that TorchScript has wrapped to give it a type; else the value itself.
const Pickled *torch_untagged(const Pickled *value);
