// Suites: inputs as the model receives them, each with the input that it came from. Every suite opens again as DATA.
//
// The file is an .npz: x (float32, or int32 ids), seed, adversarial, y where known, real (the steps between the
// padding), and `rnnscope`, which is JSON as bytes with the format version and whatever else is stored.
#pragma once

#include "rnnscope/base/json.h"
#include "rnnscope/data/task.h"

typedef struct {
    Dataset *source;
    size_t position;
} SampleRef;

// Each of its inputs, in order, for the caller to free.
SampleRef *dataset_members(Dataset *data);

// The index, in the file that it was first read from, of the input that this one is or came from.
size_t sample_seed(SampleRef member);
static inline bool sample_is_adversarial(SampleRef member) {
    return member.source->adversarial && member.source->adversarial[member.position];
}

// As .npz, or text as .csv. The members have one shape. `coverage` is stored as it is, and may be NULL.
bool suite_write(const char *path, const SampleRef *members, size_t count, const Task *task, const cJSON *coverage,
                 Error *error);
// The same, with a number for each member as the array or column `type`, unless `types` is NULL.
bool suite_write_typed(const char *path, const SampleRef *members, size_t count, const Task *task,
                       const cJSON *coverage, const int32_t *types, Error *error);

// New inputs that came from those of `like`, and are read and shown as it is.
typedef struct {
    size_t count;
    const float *x;     // [count][steps][features]
    char *const *texts; // what x encodes, for data that came from text; else NULL
    const Range *real;
    const size_t *origins;   // positions in `like`, whose labels they keep; NOT_FOUND for none
    const bool *adversarial; // or NULL
} Derived;

Dataset *dataset_derive(const char *name, const Dataset *like, const Derived *derived);
