// Inputs whose values are large, or far from zero, still show their shape.
#include "rnnscope/formats/array_file.h"
#include "tests/support/screen.h"

#include <math.h>

// A wave from 0 to 1 in each feature. Feature 3 is multiplied by `gain`, and `offset` is added to all.
static Explorer *open_waves(const char *sample, size_t steps, size_t features, float gain, float offset,
                            const char *options) {
    float *x = NEW(float, steps *features);
    for (size_t step = 0; step < steps; step++)
        for (size_t feature = 0; feature < features; feature++)
            x[step * features + feature] =
                offset + (feature == 3 ? gain : 1) * (0.5F + 0.5F * sinf(0.4F * (float)(step + feature)));
    Array array = array_of(TYPE_F32, x, 3, (const size_t[]){1, steps, features});
    Error error;
    REQUIRE_OK(npy_write(scratch_path("waves.npy"), &array, &error), error);
    free(x);
    Explorer *explorer = open_explorer("%s/%s/model.safetensors %s %s", source_path("samples"), sample,
                                       scratch_path("waves.npy"), options);
    enter(explorer, "view map");
    return explorer;
}

// How often the top row of the Map's input changes from one cell to the next, away from the cursor.
static size_t changes_along_input(Explorer *explorer) {
    size_t changes = 0;
    explorer_draw(explorer, 80, 24);
    for (int x = 16; x < 60; x++) {
        const Glyph *glyph = grid_at(&explorer->screen, x, 2);
        changes += glyph->code != glyph[1].code || colour_rgb(glyph->style.fore) != colour_rgb(glyph[1].style.fore);
    }
    return changes;
}

TEST(the_input_is_not_one_colour) {
    static const float offsets[] = {0, 10000, -10000};
    for (size_t k = 0; k < COUNT_OF(offsets); k++) {
        REQUIRE(changes_along_input(open_waves("digits", 28, 28, 1, offsets[k], "--kind numbers")) > 8);
        REQUIRE(changes_along_input(open_waves("digits", 28, 28, 1000, offsets[k], "--kind numbers")) > 8);
        REQUIRE(changes_along_input(open_waves("digits", 28, 28, 1, offsets[k], "--kind image")) > 8);
        REQUIRE(changes_along_input(open_waves("latch", 20, 2, 1, offsets[k], "")) > 4);
    }
}

TEST(flat_rows_are_explained_only_when_they_are_flat) {
    REQUIRE_CONTAINS(screen_text(open_waves("latch", 20, 2, 1, 10000, ""), 80, 24),
                     "h is constant; the input reaches 10001");
    REQUIRE(!strstr(screen_text(open_waves("latch", 20, 2, 1, 0, ""), 80, 24), "constant"));
    REQUIRE(!strstr(screen_text(open_waves("digits", 28, 28, 1, 10000, ""), 80, 24), "constant"));
}

RUN_TESTS(CASE(the_input_is_not_one_colour), CASE(flat_rows_are_explained_only_when_they_are_flat))
