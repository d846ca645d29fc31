// The table of targets, and the scratch folder that they run in.
#include "tests/fuzz/targets.h"

#include "rnnscope/formats/array.h"
#include "tests/support/support.h"

#include <dirent.h>
#include <unistd.h>
#include <zlib.h>

const FuzzTarget fuzz_targets[] = {
    {"pickle", NULL, fuzz_model},
    {"onnx", NULL, fuzz_model},
    {"safetensors", NULL, fuzz_model},
    {"keras", NULL, fuzz_keras},
    {"savedmodel", NULL, fuzz_saved_model},
    {"tflite", NULL, fuzz_model},
    {"tfjs", NULL, fuzz_tfjs},
    {"torchscript", NULL, fuzz_torchscript},
    {"npy", "input.npy", fuzz_array},
    {"idx", "input.idx", fuzz_array},
    {"table", "input.csv", fuzz_table},
    {"smiles", NULL, fuzz_smiles},
    {"setup", STOCK "input.json", fuzz_setup},
    {"theme", "./input.json", fuzz_theme},
    {"lesson", STOCK "input.lesson", fuzz_lesson},
    {"prompt", NULL, fuzz_prompt},
    {"vocabulary", "input.txt", fuzz_vocabulary},
    {"suite", "input.npz", fuzz_suite},
    {"labels", "input.csv", fuzz_labels},
    {0},
};

char *fuzz_text(const Blob *input) {
    return string_format("%.*s", (int)input->size, (const char *)input->bytes);
}

static void copy_to_scratch(const char *from, const char *to) {
    Error error;
    Blob *blob = blob_open(source_path(from), &error);
    REQUIRE_OK(blob, error);
    scratch_file(to, blob->bytes, blob->size);
    blob_release(blob);
}

static void enter_scratch(void) {
    static const char *const copies[][2] = {
        {"themes/dark.json", "themes/dark.json"},
        {"themes/light.json", "themes/light.json"},
        {"tests/fixtures/lessons/version-1.lesson", "lessons/01-first.lesson"},
        {"tests/fuzz/inputs/setup/latch.json", "samples/latch/setup.json"},
        {"samples/latch/model.safetensors", "samples/latch/model.safetensors"},
        {"samples/latch/test.npz", "samples/latch/test.npz"},
        {"samples/latch/reference.npz", "samples/latch/reference.npz"},
        {"samples/sensor/model.safetensors", "samples/latch/sensor.safetensors"},
        {"tests/fuzz/inputs/table/sensor.csv", "samples/latch/sensor.csv"},
        {"samples/molecules/model.safetensors", "samples/latch/molecules.safetensors"},
        {"samples/molecules/model.vocab.txt", "samples/latch/molecules.txt"},
        {"tests/fixtures/onnx/external.data", "samples/latch/external.data"},
    };
    static const char *const homes[] = {"HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "RNNSCOPE_DATA", "WNSEARCHDIR"};
    setenv("RNNSCOPE_SOURCE", kept(path_absolute(source_path("."))), 1);
    for (size_t k = 0; k < COUNT_OF(copies); k++)
        copy_to_scratch(copies[k][0], copies[k][1]);
    for (size_t k = 0; k < COUNT_OF(homes); k++)
        setenv(homes[k], scratch_path("."), 1);
    Error error;
    REQUIRE_OK(file_make_parents(scratch_path("work/"), &error), error);
    REQUIRE(chdir(scratch_path("work")) == 0);
}

// So that no input sees what an earlier one wrote.
static void empty_working_folder(void) {
    DIR *folder = opendir(".");
    REQUIRE(folder);
    for (const struct dirent *entry; (entry = readdir(folder));)
        unlink(entry->d_name);
    closedir(folder);
}

// A zip's checksums would stop nearly every changed input before our parsers saw it.
static void mend_checksums(uint8_t *bytes, size_t size) {
    enum {
        CRC = 16,
        LENGTH = 20,
        START = 42,
        CENTRAL_SIZE = 46,
        LOCAL_CRC = 14,
        NAME = 26,
        EXTRA = 28,
        LOCAL_SIZE = 30
    };
    for (uint8_t *entry = bytes; size > CENTRAL_SIZE && entry < bytes + size - CENTRAL_SIZE; entry++) {
        if (unsigned_at(entry, 4, false) != 0x02014b50 || entry[10] != 0) // an entry of the directory, stored
            continue;
        size_t local = unsigned_at(entry + START, 4, false), length = unsigned_at(entry + LENGTH, 4, false);
        if (local + LOCAL_SIZE > size)
            continue;
        uint8_t *header = bytes + local;
        size_t start =
            local + LOCAL_SIZE + unsigned_at(header + NAME, 2, false) + unsigned_at(header + EXTRA, 2, false);
        uint32_t sum = start + length <= size ? (uint32_t)crc32_z(0, bytes + start, length) : 0;
        memcpy(entry + CRC, &sum, sizeof sum);
        memcpy(header + LOCAL_CRC, &sum, sizeof sum);
    }
}

bool fuzz_run(const FuzzTarget *target, const uint8_t *bytes, size_t size) {
    static bool entered;
    if (!entered)
        enter_scratch();
    entered = true;
    // On the heap, where ASan sees a read past the end. It would not in a mapped file.
    uint8_t *copy = duplicate(bytes, size, 1);
    Blob *input = blob_adopt(copy, size);
    if (blob_starts(input, "PK", 2))
        mend_checksums(copy, size);
    if (target->file) {
        FILE *stream = fopen(target->file, "wb");
        REQUIRE(stream && fwrite(copy, 1, size, stream) == size && fclose(stream) == 0);
    }
    bool accepted = size && target->run(input, target->file);
    blob_release(input);
    if (target->run == fuzz_prompt)
        empty_working_folder();
    return accepted;
}
