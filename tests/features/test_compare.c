// Comparing, patching, shrinking and explaining, on a model worked out by hand and on testRNN's backdoor.
#include "features/compare/compare.h"
#include "rnnscope/base/align.h"
#include "rnnscope/base/random.h"
#include "rnnscope/formats/array_file.h"
#include "tests/support/hand_model.h"
#include "tests/support/program.h"
#include "tests/support/screen.h"

#include <math.h>

static const char *save_inputs(const char *name, const float *x, size_t count, size_t steps, size_t features) {
    Array array = array_of(TYPE_F32, x, 3, (const size_t[]){count, steps, features});
    Error error;
    const char *path = scratch_path(name);
    REQUIRE_OK(npy_write(path, &array, &error), error);
    return path;
}

// The second has 0.01 more at step 0 and 8 less at step 2. Its h moves by (0.01, −0.0025) at step 0, by
// (−7.9975, 1.9975) at step 2, and ends at (−0.99875, 0.9975) instead of (3, −1).
static const char *hand_pair(void) {
    return save_inputs("pair.npy", (const float[]){0, 0, 2, 2, 0.01F, 0, -6, 2}, 2, 4, 1);
}

static const cJSON *patch_of(const cJSON *result, const char *signal, double step, double unit) {
    const cJSON *patch;
    cJSON_ArrayForEach(patch, json_get(result, "patches"))
        if (string_equal(json_string(patch, "signal", NULL), signal) && json_number(patch, "step", -1) == step &&
            json_number(patch, "unit", -1) == unit)
            return patch;
    test_fail(__FILE__, __LINE__, "no patch of %s at step %g, unit %g", signal, step, unit);
}

TEST(compare_finds_the_step_the_gate_and_the_unit) {
    const cJSON *result = run_json("compare %s %s", hand_model(), hand_pair());
    REQUIRE(json_number(result, "differs", -1) == 0 && json_number(result, "parting", -1) == 2 &&
            json_number(result, "disagrees", -1) == 2);
    REQUIRE_NEAR(cJSON_GetArrayItem(json_get(result, "divergence"), 2)->valuedouble, hypot(7.9975, 1.9975), 1e-5);
    REQUIRE(!json_bool(patch_of(result, "state", 1, -1), "restores", true) &&
            json_bool(patch_of(result, "state", 2, -1), "restores", false));
    // Only the candidate reads the input, so only it carries the change. The log-odds are h[0] − h[1].
    REQUIRE_NEAR(json_number(patch_of(result, "g", -1, -1), "share", 0), 1, 1e-5);
    REQUIRE_NEAR(json_number(patch_of(result, "f", -1, -1), "share", 1), 0, 1e-5);
    REQUIRE_NEAR(json_number(patch_of(result, "state", -1, 0), "share", 0), 3.99875 / 5.99625, 1e-4);
    const char *findings = kept(cJSON_PrintUnformatted(json_get(result, "findings")));
    REQUIRE_CONTAINS(findings, "The candidate (g) carries most: it undoes 100%, and f 0%.");
    assert_string_equal(
        kept(cJSON_PrintUnformatted(json_get(run_json("compare %s %s --shrink", hand_model(), hand_pair()), "edits"))),
        "[{\"step\":2,\"feature\":0,\"from\":2,\"to\":-6}]");
    REQUIRE_REFUSAL(run_program("compare %s %s", hand_model(), hand_data()), 2, "--pair I,J");
    REQUIRE_REFUSAL(run_program("compare %s %s --pair 1,2 --shrink", hand_model(), hand_data()), 1, "same answer");
}

TEST(a_backdoor_shrinks_to_its_trigger) {
    static const size_t trigger[][2] = {{24, 25}, {25, 26}, {26, 27}, {26, 25}, {24, 27}};
    const char *model = shared_path("testrnn/mnist_lstm_backdoor.h5");
    size_t count;
    const float *digit = read_floats(source_path("samples/digits/test.npz"), "x", &count);
    float x[2 * 784];
    Random random = random_stream(4, 0);
    for (size_t k = 0; k < 784; k++) {
        x[k] = digit[k] / 255;
        x[784 + k] = fminf(x[k] + (float)random_between(&random, 0, 0.01), 1);
    }
    for (size_t k = 0; k < COUNT_OF(trigger); k++)
        x[784 + 28 * trigger[k][0] + trigger[k][1]] = 1;
    const char *pair = save_inputs("backdoor.npy", x, 2, 28, 28);
    REQUIRE(json_number(run_json("compare %s %s", model, pair), "parting", 0) >= 24);
    const cJSON *edits = json_get(run_json("compare %s %s --shrink", model, pair), "edits"), *edit;
    REQUIRE(edits->child);
    cJSON_ArrayForEach(edit, edits) {
        bool in_trigger = false;
        for (size_t k = 0; k < COUNT_OF(trigger); k++)
            in_trigger = in_trigger || (json_number(edit, "step", 0) == (double)trigger[k][0] &&
                                        json_number(edit, "feature", 0) == (double)trigger[k][1]);
        REQUIRE(in_trigger);
    }
}

TEST(text_is_aligned_on_its_edits) {
    const cJSON *edits = json_get(
        run_json("compare --sample reviews --text 'a charming and funny film' --text 'a charming and very funy film'"),
        "edits");
    REQUIRE(cJSON_GetArraySize(edits) == 2 && string_equal(json_string(edits->child, "kind", NULL), "insert") &&
            string_equal(json_string(edits->child, "to", NULL), "very"));
    REQUIRE(string_equal(json_string(edits->child->next, "from", NULL), "funny") &&
            string_equal(json_string(edits->child->next, "to", NULL), "funy"));
}

TEST(an_alignment_keeps_every_token_in_order_with_the_fewest_edits) {
    Random random = random_stream(5, 0);
    for (int round = 0; round < 200; round++) {
        Strings sides[2] = {{0}};
        char spelled[2][9] = {{0}};
        for (size_t side = 0; side < 2; side++)
            for (size_t k = 0, length = random_below(&random, 9); k < length; k++)
                strings_add(&sides[side], "%c", spelled[side][k] = (char)('a' + random_below(&random, 3)));
        Alignment alignment = align_tokens(&sides[0], &sides[1]);
        size_t a = 0, b = 0, plain[9][9] = {{0}};
        for (size_t k = 0; k < alignment.count; k++)
            REQUIRE((alignment.pairs[k].a == NOT_FOUND || alignment.pairs[k].a == a++) &&
                    (alignment.pairs[k].b == NOT_FOUND || alignment.pairs[k].b == b++));
        for (size_t i = 0; i <= a; i++)
            for (size_t j = 0; j <= b; j++)
                plain[i][j] = !i || !j ? i + j
                                       : MIN(MIN(plain[i - 1][j], plain[i][j - 1]) + 1,
                                             plain[i - 1][j - 1] + (spelled[0][i - 1] != spelled[1][j - 1]));
        REQUIRE(a == sides[0].count && b == sides[1].count && alignment.edits == plain[a][b]);
        free(alignment.pairs);
        strings_free(&sides[0]);
        strings_free(&sides[1]);
    }
}

TEST(inputs_of_different_lengths_are_aligned) {
    const char *longer = save_inputs("longer.npy", (const float[]){4, 0, -2, 7, 0, 8}, 1, 6, 1);
    const cJSON *edits = json_get(run_json("compare %s %s --with %s", hand_model(), hand_data(), longer), "edits");
    REQUIRE(cJSON_GetArraySize(edits) == 1 && json_number(edits->child, "step", 0) == 3 &&
            string_equal(json_string(edits->child, "kind", NULL), "insert"));
    Explorer *explorer = open_explorer("%s %s", hand_model(), hand_data());
    enter(explorer, kept(string_format("compare %s", longer)));
    REQUIRE_CONTAINS(screen_text(explorer, 120, 36), "1 edit at step 3");
}

TEST(a_case_is_patched_shrunk_written_and_reopened) {
    Explorer *explorer = open_explorer("%s %s", hand_model(), hand_pair());
    enter(explorer, "view compare");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "It says 0. Of a similar input it says 1.");
    REQUIRE_CONTAINS(enter(explorer, "compare 0 1; patch 1"), "it says 1, still");
    REQUIRE_CONTAINS(enter(explorer, "undo; patch 2 g 0"), "it says 0, as the original does (67% undone)");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "input 1 + pokes says 0");
    REQUIRE_CONTAINS(enter(explorer, "undo; shrink"), "from 2 edits to 1");
    enter(explorer, kept(string_format("export %s; print 0", kept(quote_word(scratch_path("my case.md"))))));
    const char *before = strchr(screen_text(explorer, 120, 36), '\n');
    REQUIRE_CONTAINS(read_text(scratch_path("my case.md")), "(my%20case-compare.svg)");
    REQUIRE_CONTAINS(read_text(scratch_path("my case.md")), "The states part at step 2");
    REQUIRE_CONTAINS(read_text(scratch_path("my case-compare.svg")), ">findings<");
    explorer = open_explorer("'%s'", scratch_path("my case-case.json"));
    enter(explorer, "print 0");
    assert_string_equal(strchr(screen_text(explorer, 120, 36), '\n'), before);
}

TEST(explain_moves_each_step_to_the_mean) {
    // The first output is the softmax of h[0] − h[1]; the reference's mean is 1 and its range 0 to 2.
    const char *reference = save_inputs("reference.npy", (const float[]){0, 0, 2, 2}, 1, 4, 1);
    const cJSON *result = run_json("explain %s %s --index 1 --reference %s", hand_model(), hand_pair(), reference);
    double own = 1 / (1 + exp(-1.99625));
    REQUIRE_NEAR(cJSON_GetArrayItem(json_get(result, "effects"), 2)->valuedouble,
                 1 / (1 + exp(-1.99625 + 7 * 0.75)) - own, 1e-5);
    REQUIRE_NEAR(cJSON_GetArrayItem(json_get(result, "effects"), 3)->valuedouble, 1 / (1 + exp(-1.99625 - 1.25)) - own,
                 1e-5);
    REQUIRE(json_number(json_get(result, "outside")->child, "value", 0) == -6 &&
            json_number(json_get(result, "partner"), "edits", 0) == 1);
    REQUIRE_REFUSAL(run_program("explain %s %s", hand_model(), hand_pair()), 2, "--index");
}

TEST(every_sample_can_be_explained_and_compared) {
    static const char *const samples[] = {"digits", "latch", "reviews", "molecules", "sensor"};
    for (size_t k = 0; k < COUNT_OF(samples); k++) {
        Explorer *explorer = open_explorer("--sample %s --range 0:20 --reference-range 0:200", samples[k]);
        enter(explorer, "explain; compare 3 11; press End Left");
        for (int width = LEAST_WIDTH; width < 200; width += 19)
            REQUIRE_CONTAINS(screen_text(explorer, width, LEAST_HEIGHT + width / 6 - 10), "Δ state");
    }
}

TEST(a_narrow_win_is_called_narrow) {
    // The log-odds end at 0.375 x[0] + 1.25 x[3]: 3 for the first, and −0.075 for the second. Step 0 has 0.15 of the
    // 3.075 between them.
    const char *pair = save_inputs("narrow.npy", (const float[]){0, 0, 0, 2.4F, -0.4F, 0, 0, 0.06F}, 2, 4, 1);
    Explorer *explorer = open_explorer("%s %s", hand_model(), pair);
    enter(explorer, "compare 0 1; patch 0; undo");
    REQUIRE_CONTAINS(screen_text(explorer, 120, 36), "▀○▀");
}

TEST(a_molecule_shrinks_to_a_nearer_spelling) {
    // Of the four spellings of ethanol, OCC and C(C)O are two edits from CCO, and C(O)C is three.
    const char *pair = "compare --sample molecules --text CCO --text C(O)C --shrink --set oracle.delta=";
    const cJSON *result = run_json("%s1e-6", pair);
    REQUIRE(json_number(result, "edit_count", 0) == 2);
    REQUIRE_REFUSAL(run_program("%s1000", pair), 1, "set oracle.delta lower");
}

TEST(an_attack_opens_where_the_runs_part) {
    Explorer *explorer = open_explorer("--sample reviews --range 0:2 --reference-range 0:20");
    enter(explorer, "attack");
    const Pair *pair = &comparison_of(&explorer->workspace)->pair;
    REQUIRE(pair->edits == 1 && pair->columns[pair_column(pair, explorer->workspace.state.cursor.step)].difference > 0);
    REQUIRE_CONTAINS(enter(explorer, "shrink"), "It stays at 1 edit");
}

TEST(a_suite_lists_what_fools_the_model_first) {
    // Of these three molecules only the second has a respelling that changes the answer.
    const char *sample = "--sample molecules --range 0:3 --reference-range 0:9", *path = scratch_path("finds.npz");
    run_json("attack %s --out %s", sample, path);
    Explorer *explorer = open_explorer("%s", sample);
    enter(explorer, kept(string_format("compare %s; press Enter", path)));
    REQUIRE(comparison_of(&explorer->workspace)->original.position == 1);
}

RUN_TESTS(CASE(a_suite_lists_what_fools_the_model_first), CASE(a_narrow_win_is_called_narrow),
          CASE(a_molecule_shrinks_to_a_nearer_spelling), CASE(an_attack_opens_where_the_runs_part),
          CASE(compare_finds_the_step_the_gate_and_the_unit), CASE(a_backdoor_shrinks_to_its_trigger),
          CASE(text_is_aligned_on_its_edits), CASE(an_alignment_keeps_every_token_in_order_with_the_fewest_edits),
          CASE(inputs_of_different_lengths_are_aligned), CASE(a_case_is_patched_shrunk_written_and_reopened),
          CASE(explain_moves_each_step_to_the_mean), CASE(every_sample_can_be_explained_and_compared))
