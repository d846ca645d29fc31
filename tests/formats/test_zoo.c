// Runs the program on every folder of tests/fixtures/zoo. A folder holds `model` or model.*, x.npy and its framework's
// y.npy (or x.npz with inputs by name, and y.npz with every output in order), and perhaps h.npy and c.npy (the states
// of its one recurrent layer), `options` (more arguments) and `refusal` (words, one of which an error must hold).
#include "rnnscope/formats/array_file.h"
#include "tests/support/program.h"

#include <ctype.h>
#include <glob.h>
#include <math.h>

static const double TOLERANCE = 1e-4; // of the largest expected value, or of 1

static const char *inside(const char *folder, const char *name) {
    return kept(string_format("%s/%s", folder, name));
}

static Strings matching(const char *pattern) {
    Strings paths = {0};
    glob_t found = {0};
    if (glob(pattern, 0, NULL, &found) == 0)
        for (size_t k = 0; k < found.gl_pathc; k++)
            strings_add(&paths, "%s", found.gl_pathv[k]);
    globfree(&found);
    return paths;
}

static const char *model_in(const char *folder) {
    Strings paths = matching(inside(folder, "model*"));
    const char *model = NULL;
    for (size_t k = 0; k < paths.count; k++)
        if (!path_has_extension(paths.items[k], ".json") && !path_has_extension(paths.items[k], ".data"))
            model = kept(string_copy(paths.items[k]));
    strings_free(&paths);
    REQUIRE(model);
    return model;
}

static const char *arrays_in(const char *folder, const char *stem) {
    const char *several = inside(folder, phrase("%s.npz", stem).text);
    return file_exists(several) ? several : inside(folder, phrase("%s.npy", stem).text);
}

// On one line, and in lower case if asked.
static char *plain(const char *text, bool lower) {
    char *copy = string_copy(text);
    for (unsigned char *at = (unsigned char *)copy; *at; at++)
        *at = (unsigned char)(isspace(*at) ? ' ' : lower ? tolower(*at) : *at);
    kept(copy);
    return copy;
}

static Outcome run_case(const char *command, const char *folder, const char *out) {
    remove(out);
    return run_program("%s \"%s\" \"%s\" --out \"%s\" %s", command, model_in(folder), arrays_in(folder, "x"), out,
                       plain(read_text(inside(folder, "options")), false));
}

// The folder's own name does not count as a part of the message.
static bool is_expected_refusal(const char *folder, Outcome outcome) {
    const char *named = strstr(outcome.err, folder);
    const char *message = plain(named ? named + strlen(folder) : outcome.err, true);
    Strings words = strings_split(plain(read_text(inside(folder, "refusal")), true), ' ');
    bool found = false;
    for (size_t k = 0; k < words.count; k++)
        found = found || (*words.items[k] && strstr(message, words.items[k]));
    strings_free(&words);
    return found && outcome.status == STATUS_FAILED;
}

// With the axes of length 1 left out.
static Phrase squeezed_shape(const char *path, const char *name) {
    Array array;
    Error error;
    REQUIRE_OK(array_open(path, name, &array, &error), error);
    Array squeezed = {0};
    for (size_t axis = 0; axis < array.rank; axis++)
        if (array.shape[axis] != 1)
            squeezed.shape[squeezed.rank++] = array.shape[axis];
    array_free(&array);
    return array_shape_text(&squeezed);
}

static void require_same_array(const char *path, const char *name, const char *expected, const char *its_name) {
    assert_string_equal(squeezed_shape(path, name).text, squeezed_shape(expected, its_name).text);
    size_t count = 0;
    const float *got = read_floats(path, name, &count), *want = read_floats(expected, its_name, &count);
    double largest = 1;
    for (size_t k = 0; k < count; k++)
        largest = fmax(largest, fabsf(want[k]));
    REQUIRE_ALL_NEAR(got, want, count, TOLERANCE * largest);
}

static void require_same_outputs(const char *path, const char *expected) {
    Strings got = array_names(path), want = array_names(expected);
    REQUIRE(got.count == want.count);
    for (size_t k = 0; k < MAX(want.count, 1); k++)
        require_same_array(path, got.count ? got.items[k] : NULL, expected, want.count ? want.items[k] : NULL);
    strings_free(&got);
    strings_free(&want);
}

static void conforms(void **state) {
    const char *folder = *state, *expected = arrays_in(folder, "y");
    const char *outputs = scratch_path(path_name(expected)), *trace = scratch_path("trace.npz");
    Outcome outcome = run_case("predict", folder, outputs);
    if (is_expected_refusal(folder, outcome))
        return;
    if (outcome.status != STATUS_DONE)
        test_fail(__FILE__, __LINE__, "status %d: %s", outcome.status, outcome.err);
    if (!file_exists(expected))
        test_fail(__FILE__, __LINE__, "ran, but should be refused");
    require_same_outputs(outputs, expected);
    const char *h = inside(folder, "h.npy"), *c = inside(folder, "c.npy");
    if (file_exists(h) || file_exists(c))
        REQUIRE(run_case("trace", folder, trace).status == STATUS_DONE);
    if (file_exists(h))
        require_same_array(trace, "h", h, NULL);
    if (file_exists(c))
        require_same_array(trace, "c", c, NULL);
}

int main(void) {
    Strings folders = matching(source_path("tests/fixtures/zoo/*"));
    struct CMUnitTest *tests = NEW(struct CMUnitTest, folders.count);
    for (size_t k = 0; k < folders.count; k++)
        tests[k] = (struct CMUnitTest){path_name(folders.items[k]), conforms, .initial_state = folders.items[k]};
    // The macro for this call takes only an array of fixed length.
    bool failed = !folders.count || _cmocka_run_group_tests("zoo", tests, folders.count, NULL, NULL) != 0;
    free(tests);
    strings_free(&folders);
    return failed;
}
