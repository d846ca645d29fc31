// Damaged HDF5 files, among them some that libhdf5 itself does not survive.
#include "formats/keras/hdf5_file.h"
#include "rnnscope/base/random.h"
#include "rnnscope/formats/model_file.h"
#include "tests/support/program.h"
#include "tests/support/screen.h"

#include <errno.h>
#include <hdf5.h>
#include <sys/wait.h>

// Places in the fixture. One changed byte at either is the end of libhdf5 1.10; a later one may refuse it instead.
enum { CRASHES_AT = 12414, LOOPS_AT = 2073, TRIALS = 24, HEADERS_END = 6000 };
static const char FIXTURE[] = "tests/fixtures/zoo/keras2-go-backwards/model.h5";

static const char *with_byte(size_t at, uint8_t value) {
    Error error;
    Blob *good = blob_open(source_path(FIXTURE), &error);
    REQUIRE_OK(good, error);
    uint8_t *bytes = duplicate(good->bytes, good->size, 1);
    bytes[at] = value;
    const char *path = scratch_file("damaged.h5", bytes, good->size);
    free(bytes);
    blob_release(good);
    return path;
}

static const char *on_old_library(const char *words) {
    return H5_VERSION_LE(1, 10, 8) ? words : "damaged";
}

static void require_no_children(void) {
    REQUIRE(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
}

TEST(a_crash_in_libhdf5_is_one_line_of_error) {
    const char *path = with_byte(CRASHES_AT, 0xff);
    Outcome outcome = run_program("info %s", path);
    REQUIRE_REFUSAL(outcome, 1, on_old_library("libhdf5 crashed"));
    REQUIRE_CONTAINS(outcome.err, path);
}

TEST(the_explorer_goes_on_after_a_crash) {
    Explorer *explorer = open_explorer("--sample latch");
    enter(explorer, "goto 3");
    REQUIRE_CONTAINS(refuse(explorer, kept(string_format("open %s", with_byte(CRASHES_AT, 0xff)))), "damaged");
    REQUIRE(value_of(explorer, "step") == 3);
    enter(explorer, kept(string_format("open %s", source_path(FIXTURE))));
    require_no_children();
}

TEST(a_loop_in_libhdf5_is_stopped) {
    Error error;
    REQUIRE(!model_open(&(ModelOptions){with_byte(LOOPS_AT, 15)}, &error));
    REQUIRE_CONTAINS(error.message, on_old_library("stopped at its limit of 4 seconds"));
    require_no_children();
}

TEST(any_damage_opens_or_names_the_file) {
    size_t refused = 0;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        Random random = random_stream(1, trial);
        size_t at = random_below(&random, HEADERS_END);
        const char *path = with_byte(at, (uint8_t)random_bits(&random));
        Error error;
        Model *model = model_open(&(ModelOptions){path}, &error);
        if (!model)
            REQUIRE_CONTAINS(error.message, path);
        refused += !model;
        model_release(model);
    }
    REQUIRE(refused > 0);
    require_no_children();
}

// As the weights of a compressed .keras do.
TEST(an_image_in_memory_reaches_the_child) {
    Error error;
    Blob *mapped = blob_open(source_path(FIXTURE), &error);
    REQUIRE_OK(mapped, error);
    Blob *copy = blob_adopt(duplicate(mapped->bytes, mapped->size, 1), mapped->size);
    Hdf5 *file = hdf5_open(slice_of(copy), "absent.keras", &error);
    Strings backend = {0};
    REQUIRE_OK(file && hdf5_strings(file, "/", "backend", &backend, &error), error);
    REQUIRE(backend.count == 1 && string_equal(backend.items[0], "tensorflow"));
    strings_free(&backend);
    hdf5_close(file);
    blob_release(copy);
    blob_release(mapped);
}

RUN_TESTS(CASE(a_crash_in_libhdf5_is_one_line_of_error), CASE(the_explorer_goes_on_after_a_crash),
          CASE(a_loop_in_libhdf5_is_stopped), CASE(any_damage_opens_or_names_the_file),
          CASE(an_image_in_memory_reaches_the_child))
