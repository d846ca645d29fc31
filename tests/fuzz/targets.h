// One fuzz target for each parser. libFuzzer drives them in fuzzer.c, and test_fuzz_inputs replays saved inputs.
#pragma once

#include "rnnscope/base/file.h"

typedef struct {
    const char *name;
    const char *file; // where the input is also written, for a reader that takes a path; or NULL
    // Parses the input, and uses what it parsed. True if the parser accepted it.
    bool (*run)(Blob *input, const char *path);
} FuzzTarget;

// Ends with a row of {0}.
extern const FuzzTarget fuzz_targets[];

// The first call moves the process into a scratch folder, which is also its home and holds its samples and themes.
bool fuzz_run(const FuzzTarget *target, const uint8_t *bytes, size_t size);

// The sample that the scratch folder holds, as seen from the working folder.
#define STOCK "../samples/latch/"

bool fuzz_model(Blob *input, const char *path);
bool fuzz_keras(Blob *input, const char *path);
bool fuzz_saved_model(Blob *input, const char *path);
bool fuzz_tfjs(Blob *input, const char *path);
bool fuzz_torchscript(Blob *input, const char *path);
bool fuzz_array(Blob *input, const char *path);
bool fuzz_table(Blob *input, const char *path);
bool fuzz_smiles(Blob *input, const char *path);
bool fuzz_vocabulary(Blob *input, const char *path);
bool fuzz_suite(Blob *input, const char *path);
bool fuzz_labels(Blob *input, const char *path);
bool fuzz_setup(Blob *input, const char *path);
bool fuzz_theme(Blob *input, const char *path);
bool fuzz_lesson(Blob *input, const char *path);
bool fuzz_prompt(Blob *input, const char *path);

// The input up to its first NUL. The caller frees it.
char *fuzz_text(const Blob *input);
