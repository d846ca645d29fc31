// Replays the inputs under tests/fuzz/inputs through the fuzz targets. Those named find-* once broke something. The
// others are seeds, which must stay acceptable to be of use.
#include "app/paths.h"
#include "rnnscope/linalg/blas.h"
#include "tests/fuzz/targets.h"
#include "tests/support/support.h"

static void replay(const FuzzTarget *target, const char *folder) {
    Strings names = {0};
    folder_names(folder, "", &names);
    size_t accepted = 0;
    for (size_t k = 0; k < names.count; k++) {
        Error error;
        Blob *input = blob_open(kept(string_format("%s/%s", folder, names.items[k])), &error);
        REQUIRE_OK(input, error);
        bool ok = fuzz_run(target, input->bytes, input->size);
        if (!ok && !string_starts(names.items[k], "find-"))
            test_fail(__FILE__, __LINE__, "%s refuses its seed %s", target->name, names.items[k]);
        accepted += ok;
        blob_release(input);
    }
    strings_free(&names);
    if (!accepted)
        test_fail(__FILE__, __LINE__, "%s has no seed in %s", target->name, folder);
}

TEST(every_target_takes_its_seeds_and_survives_its_finds) {
    blas_prepare();
    const char *inputs = kept(path_absolute(source_path("tests/fuzz/inputs")));
    for (const FuzzTarget *target = fuzz_targets; target->name; target++)
        replay(target, kept(string_format("%s/%s", inputs, target->name)));
}

RUN_TESTS(CASE(every_target_takes_its_seeds_and_survives_its_finds))
