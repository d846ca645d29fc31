// How much a file may ask for. A reader checks a limit before it spends the memory. docs/reference/limits.md lists them
// for users.
#pragma once

#include "rnnscope/base/error.h"

#include <stddef.h>

#define MEGABYTES(count) ((size_t)(count)*1000 * 1000)

// Files, in bytes.
#define MAX_MODEL_BYTES MEGABYTES(16000)
#define MAX_ARRAY_BYTES MEGABYTES(1000000) // mapped, and read a block at a time
// Tables, texts and vocabularies, which are read whole.
#define MAX_TEXT_BYTES MEGABYTES(500)
#define MAX_GZIP_TEXT_BYTES MEGABYTES(400)
#define MAX_LABEL_BYTES MEGABYTES(400)
#define MAX_ONE_TEXT_BYTES MEGABYTES(10) // an input's; a token takes about 70 bytes
#define MAX_ROW_BYTES MEGABYTES(50)      // of a table
#define MAX_JSON_BYTES MEGABYTES(200)
#define MAX_ZIP_DIRECTORY_BYTES MEGABYTES(8)

// Packed data may grow to the first size whatever its ratio, and to the second if it grows no more than MAX_RATIO
// times.
#define MAX_UNPACKED_FREELY MEGABYTES(700)
#define MAX_UNPACKED_BYTES MEGABYTES(2000)
enum { MAX_RATIO = 200 };

// Structure.
enum {
    MAX_RANK = 8,
    MAX_JSON_DEPTH = 256,
    MAX_JSON_VALUES = 4000000, // cJSON takes 80 to 150 bytes for each
    MAX_PICKLE_STEPS = 12000000,
    MAX_PICKLE_VALUES = 5000000,
    MAX_PICKLE_TEXT = 100000000, // bytes
    MAX_PICKLE_DEPTH = 1000,
    MAX_NESTED_MODELS = 16,
};

// Models.
enum {
    MAX_LAYERS = 256,
    MAX_RNNS = 64,
    MAX_UNITS = 16384,
    MAX_IDS = 1 << 24, // floats count exactly up to here
    MAX_WEIGHTS = 2000000000,
    MAX_ONNX_WEIGHTS = 1 << 28,
    MAX_ONNX_FIELDS = 50000000,
};

// An ONNX file without its weights: as it is written, and once parsed.
#define MAX_ONNX_STRIPPED_BYTES MEGABYTES(200)
#define MAX_ONNX_GRAPH_BYTES MEGABYTES(400)
// What one run of an ONNX graph may make, besides four elements for each weight. A fuzzer is 50 times slower.
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
enum { MAX_ONNX_ELEMENTS = 200000 };
#else
enum { MAX_ONNX_ELEMENTS = 100000000 };
#endif
enum { MAX_ONNX_VISITS = 4 * MAX_ONNX_ELEMENTS }; // by all runs together, besides 16 for each weight

// A SavedModel's protobufs, once parsed; its checkpoint's index; and one group of a TF.js model's weights.
#define MAX_SAVED_MODEL_PARSED_BYTES MEGABYTES(400)
#define MAX_CHECKPOINT_INDEX_BYTES MEGABYTES(2)
enum { MAX_TFJS_SHARDS = 1000 };

// Data.
enum {
    MAX_STEPS = 1000000,
    MAX_INPUTS = 100000000,
    MAX_VALUES = 1000000000,     // on one input's way through a model
    MAX_DATA_VALUES = 500000000, // in a data set's padded ids, or in its labels
    MAX_LINES = 20000000,
    MAX_COLUMNS = 1 << 20,
    MAX_TABLE_CELLS = 200000000,
    MAX_JSON_KEYS = 4096,
    MAX_JSON_KEY_BYTES = 10000000, // all together
    MAX_JSON_GAPS = 40000000,      // cells that rows of JSON leave out
};

// The process that reads HDF5. It also gets memory for the array that it is reading, and time for large files.
#define MAX_HDF5_MEMORY MEGABYTES(400)
enum { MAX_HDF5_SECONDS = 4, MAX_HDF5_STRINGS = 100000 };

// FAIL, for a message about one of these limits.
#define FAIL_PAST_LIMIT(error, ...)                                                                                    \
    (error_set(error, STATUS_FAILED, __VA_ARGS__), (error)->past_limit = true, error_result())
// Fails with "has more than LIMIT THINGS, the limit; WAY OUT".
bool within_limit(size_t amount, size_t limit, const char *things, const char *way_out, Error *error);
// The most that this many packed bytes may unpack to.
size_t unpacked_limit(size_t packed);
