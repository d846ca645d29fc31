#include "tests/support/damage.h"

#include "rnnscope/base/file.h"
#include "rnnscope/base/random.h"
#include "tests/support/support.h"

enum { TRIALS = 400 };

// Unlike scratch_file, this does not wait for the disk.
static void overwrite(const char *path, const uint8_t *bytes, size_t size) {
    remove(path);
    FILE *stream = fopen(path, "wb");
    REQUIRE(stream);
    fwrite(bytes, 1, size, stream);
    REQUIRE(fclose(stream) == 0);
}

void require_survives_damage(const char *path, bool (*open)(const char *path, Error *error)) {
    Error error;
    Blob *good = blob_open(path, &error);
    REQUIRE_OK(good && open(path, &error), error);
    const char *copy = scratch_path("damaged");
    for (size_t trial = 0; trial < TRIALS; trial++) {
        Random random = random_stream(1, trial);
        uint8_t *bytes = duplicate(good->bytes, good->size, 1);
        bool cut = trial % 4 == 0;
        for (size_t k = 0; !cut && k < trial % 4; k++) // digits keep a header parseable, and so reach further
            bytes[random_below(&random, good->size)] =
                (uint8_t)(trial % 8 < 4 ? random_bits(&random) : '0' + random_below(&random, 10));
        overwrite(copy, bytes, cut ? random_below(&random, good->size) : good->size);
        free(bytes);
        if (open(copy, &error))
            REQUIRE(!cut);
        else
            REQUIRE_CONTAINS(error.message, copy);
    }
    blob_release(good);
}
