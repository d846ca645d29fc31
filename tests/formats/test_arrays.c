// The fixtures hold 0..23 as [2, 3, 4]; those in types.npz hold 5 less.
#include "rnnscope/formats/array_file.h"
#include "tests/support/damage.h"
#include "tests/support/support.h"

static const char *fixture(const char *name) {
    return source_path(phrase("tests/fixtures/arrays/%s", name).text);
}

static void require_counts_from(const char *path, const char *name, float start) {
    Array array;
    Error error;
    REQUIRE_OK(array_open(path, name, &array, &error), error);
    assert_string_equal(array_shape_text(&array).text, "[2, 3, 4]");
    for (size_t first = 0; first < 24; first++) {
        float values[24];
        array_read(&array, first, 24 - first, values);
        for (size_t k = first; k < 24; k++)
            REQUIRE_NEAR(values[k - first], start + (float)k, 0);
    }
    array_free(&array);
}

TEST(reads_every_type_order_and_container) {
    const char *names[] = {"i1", "<i2", ">i4", "<i8", "<f2", ">f4", "<f8", "fortran"};
    for (size_t k = 0; k < COUNT_OF(names); k++)
        require_counts_from(fixture("types.npz"), names[k], -5);
    require_counts_from(fixture("plain.npy"), NULL, 0);
    require_counts_from(fixture("labelled.npz"), "x", 0);
    require_counts_from(fixture("two-members.idx.gz"), NULL, 0);
}

TEST(says_what_is_wrong) {
    Array array;
    Error error;
    REQUIRE(!array_open(fixture("types.npz"), "x", &array, &error));
    REQUIRE_CONTAINS(error.message, "It has fortran, i1");
    REQUIRE(!array_open(fixture("words.npy"), NULL, &array, &error));
    REQUIRE_CONTAINS(error.message, "holds strings");
}

TEST(writes_what_numpy_writes_and_maps_it_again) {
    Array array, stored;
    Error error;
    const char *npy = scratch_path("a.npy"), *npz = scratch_path("a.npz");
    REQUIRE_OK(array_open(fixture("plain.npy"), NULL, &array, &error) && npy_write(npy, &array, &error), error);
    Blob *written = blob_open(npy, &error);
    REQUIRE(written && written->size == array.owner->size && blob_starts(written, array.owner->bytes, written->size));
    REQUIRE_OK(npz_write(npz, &(NamedArray){"only", array}, 1, &error) && array_open(npz, "x", &stored, &error), error);
    REQUIRE(stored.owner->mapped);
    require_counts_from(npz, NULL, 0);
    blob_release(written);
    array_free(&stored);
    array_free(&array);
}

static bool open_and_read(const char *path, Error *error) {
    Array array;
    if (!array_open(path, "x", &array, error))
        return false;
    float *values = NEW(float, array_size(&array));
    array_read(&array, 0, array_size(&array), values);
    free(values);
    array_free(&array);
    return true;
}

TEST(survives_damage) {
    static const uint8_t idx[] = {0, 0, 8, 2, 0, 0, 0, 2, 0, 0, 0, 2, 1, 2, 3, 4};
    const char *stored = scratch_path("stored.npz");
    Error error;
    REQUIRE_OK(npz_write(stored, &(NamedArray){"x", array_of(TYPE_U8, idx, 2, (size_t[]){4, 4})}, 1, &error), error);
    const char *paths[] = {fixture("plain.npy"), fixture("labelled.npz"), fixture("two-members.idx.gz"), stored,
                           scratch_file("idx", idx, sizeof idx)};
    for (size_t k = 0; k < COUNT_OF(paths); k++)
        require_survives_damage(paths[k], open_and_read);
}

RUN_TESTS(CASE(reads_every_type_order_and_container), CASE(says_what_is_wrong),
          CASE(writes_what_numpy_writes_and_maps_it_again), CASE(survives_damage))
