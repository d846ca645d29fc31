// `mutate` on the command line, and changing the input in the explorer.
#include "tests/support/hand_model.h"
#include "tests/support/program.h"
#include "tests/support/screen.h"

#include "rnnscope/methods/operators.h"

static double number(const cJSON *json, const char *key) {
    return cJSON_GetNumberValue(cJSON_GetObjectItem(json, key));
}

static Explorer *open_hand(const char *options) {
    return open_explorer("%s %s %s", hand_model(), hand_data(), options);
}

static const char *text_of(const Explorer *explorer) {
    return corpus_text(explorer->workspace.state.source, explorer->workspace.state.position);
}

TEST(mutate_writes_a_suite_in_input_order) {
    // Only the last step can spike, by the whole range of −2 to 8: input 0 from 8 to −2, and the others from 0 to 8.
    // Input 0 then has h = (−2.25, 0), which is class 1 for class 0; the others stay at class 0.
    const char *path = scratch_path("spiked.npz");
    const cJSON *json =
        run_json("mutate %s %s --op spike --strength 1 --span 4:5 --count 2 --out %s", hand_model(), hand_data(), path);
    REQUIRE(number(json, "count") == 6 && number(json, "changed") == 2 && number(json, "unaltered") == 0);
    REQUIRE_NEAR(number(json, "mean_distance"), 26.0 / 3, 1e-5);
    size_t count;
    REQUIRE_ALL_NEAR(read_floats(path, "seed", &count), ((const float[]){0, 0, 1, 1, 2, 2}), 6, 0);
    REQUIRE_ALL_NEAR(read_floats(path, "adversarial", &count), ((const float[]){1, 1, 0, 0, 0, 0}), 6, 0);
    REQUIRE_ALL_NEAR(read_floats(path, "x", &count) + 5, ((const float[]){4, 0, -2, 0, -2, 0, 4, 0, -2, 8}), 10, 0);
    REQUIRE(number(run_json("predict %s %s", hand_model(), path), "count") == 6);
    // Input 2 is all zeros.
    REQUIRE(number(run_json("mutate %s %s --op swap", hand_model(), hand_data()), "unaltered") == 1);
}

static const float *mutated_digits(const char *options, size_t *count) {
    const char *path = scratch_path("digits.npz");
    run_json("mutate --sample digits --range 0:8 --op rotate,gradient,noise --count 3 --out %s %s", path, options);
    return read_floats(path, "x", count);
}

TEST(the_seed_decides_and_the_threads_do_not) {
    size_t count;
    const float *one = mutated_digits("--threads 1", &count), *four = mutated_digits("--threads 4", &count);
    assert_memory_equal(one, four, count * sizeof(float));
    assert_memory_not_equal(one, mutated_digits("--seed 1", &count), count * sizeof(float));
}

TEST(wrong_usage_says_what_would_work) {
    static const char *const cases[][2] = {
        {"--op rotate", "rotate does not suit numbers; these do: noise, gradient"},
        {"--op nose", "there is no operator 'nose'"},
        {"--op noise --strength 3", "from 0.001 to 1"},
        {"--op noise --strength 0.1,0.2", "2 strengths for 1 operator"},
        {"--span 5:9", "steps 0:5"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        REQUIRE_REFUSAL(run_program("mutate %s %s %s", hand_model(), hand_data(), cases[k][0]), 2, cases[k][1]);
    REQUIRE_REFUSAL(run_program("mutate %s", hand_model()), 2, "needs data");
}

TEST(mutations_stack_on_the_marked_span_and_undo) {
    Explorer *explorer = open_hand("--classes up,down");
    const Workspace *workspace = &explorer->workspace;
    const char *message = enter(explorer, "goto 4; mark; mutate spike 1");
    REQUIRE_CONTAINS(message, "spike 1 on steps 4:5: L2 distance 10 from the original. The answer changed: up");
    REQUIRE_CONTAINS(message, "4 compares");
    REQUIRE_CONTAINS(enter(explorer, "mutate spike 0.5"), "L2 distance 5 from");
    REQUIRE_ALL_NEAR(workspace->trace->x, ((const float[]){4, 0, -2, 0, 3}), 5, 0);
    REQUIRE(workspace->state.original.source == workspace->session->data);
    enter(explorer, "undo");
    REQUIRE(workspace->trace->x[4] == -2);
    enter(explorer, "undo");
    REQUIRE(workspace_on_data(workspace));
    REQUIRE_CONTAINS(refuse(explorer, "input 2; mutate swap"), "changed nothing");
    enter(explorer, "mutate --op noise --count 2");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "mean_distance");
}

TEST(the_menu_applies_what_it_shows) {
    Explorer *explorer = open_hand("");
    const Workspace *workspace = &explorer->workspace;
    enter(explorer, "view map; press m Down Down Down Right");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "▸drift");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), " 0.3 ");
    enter(explorer, "press Escape");
    REQUIRE(workspace_on_data(workspace) && string_equal(workspace->view, "map"));
    enter(explorer, "press Escape");
    assert_string_equal(workspace->view, "step");

    enter(explorer, "preview noise 0.05");
    const char *first = strstr(screen_text(explorer, 80, 24), "L2 distance");
    REQUIRE(first);
    Phrase before = phrase("%.16s", first);
    enter(explorer, "press Space");
    Phrase after = phrase("%.16s", strstr(screen_text(explorer, 80, 24), "L2 distance"));
    assert_string_not_equal(before.text, after.text);
    REQUIRE_CONTAINS(enter(explorer, "press Enter"), after.text);
    assert_string_equal(workspace->view, "step");
    REQUIRE_CONTAINS(enter(explorer, "undo"), "mutate noise 0.05");
}

TEST(the_menu_draws_every_operator_of_every_sample) {
    static const char *const samples[] = {"digits", "latch", "sensor", "reviews", "molecules"};
    for (size_t k = 0; k < COUNT_OF(samples); k++) {
        Explorer *explorer = open_explorer("--sample %s --range 0:4", samples[k]);
        const InputOperator *row;
        for (size_t index = 0; (row = operator_at(explorer->workspace.state.source, index)); index++) {
            enter(explorer, phrase("preview %s", row->name).text);
            REQUIRE_CONTAINS(screen_text(explorer, 60, 20), "after");
            REQUIRE_CONTAINS(screen_text(explorer, 140, 40), row->help);
        }
    }
}

TEST(pixels_are_painted_by_command_key_and_click) {
    enum { SIDE = 28 };
    Explorer *explorer = open_explorer("--sample digits --range 0:4");
    const Workspace *workspace = &explorer->workspace;
    REQUIRE_CONTAINS(enter(explorer, "paint 0 1 0.5"), "L2 distance 0.5 from");
    enter(explorer, "press P Right d Right Escape");
    REQUIRE_ALL_NEAR(workspace->trace->x, ((const float[]){0, 0.5F, 1, 1, 1, 0}), 6, 1e-6);
    REQUIRE_ALL_NEAR(workspace->trace->x + SIDE, ((const float[]){0, 0, 1, 1, 1, 0}), 6, 1e-6);
    enter(explorer, "undo; undo; undo; paint");
    REQUIRE(workspace_on_data(workspace));
    explorer_draw(explorer, 80, 24);
    for (int k = 0; k < 80 * 24; k++)
        if (explorer->screen.glyphs[k].target.first == 26 && explorer->screen.glyphs[k].target.second == 27)
            explorer_click(explorer, k % 80, k / 80);
    REQUIRE_NEAR(workspace->trace->x[SIDE * SIDE - 1], 1, 1e-6);
    REQUIRE_CONTAINS(refuse(explorer, "paint 28 0 1"), "rows 0 to 27");
    REQUIRE_CONTAINS(refuse(open_hand(""), "paint"), "value FEATURE X");
}

TEST(values_are_edited_in_the_datas_units) {
    Explorer *explorer = open_hand("--features push --scale 0.5 --offset 1");
    enter(explorer, "goto 1; value PUSH 6");
    REQUIRE_ALL_NEAR(explorer->workspace.trace->x, ((const float[]){3, 4, 0, 1, 5}), 5, 0);
    enter(explorer, "value 0 -4");
    REQUIRE(explorer->workspace.trace->x[1] == -1);
    REQUIRE_CONTAINS(refuse(explorer, "value puhs 1"), "push");
    REQUIRE_CONTAINS(refuse(explorer, "value 0 1e300"), "too large");
    REQUIRE_CONTAINS(refuse(explorer, "token good"), "value FEATURE X");
}

TEST(tokens_are_replaced_inserted_and_deleted) {
    Explorer *explorer = open_explorer("--sample reviews --range 0:4");
    REQUIRE_CONTAINS(enter(explorer, "text a good film; step; token bad"), "1 token edit from");
    assert_string_equal(text_of(explorer), "a bad film");
    enter(explorer, "token insert very");
    assert_string_equal(text_of(explorer), "a very bad film");
    enter(explorer, "goto end; token 'delete'; goto start; token delete");
    assert_string_equal(text_of(explorer), "very bad delete");
    enter(explorer, "undo; undo; undo; undo");
    assert_string_equal(text_of(explorer), "a good film");
    REQUIRE_CONTAINS(refuse(explorer, "text good; token delete"), "nothing to read");
    REQUIRE_CONTAINS(refuse(explorer, "goto 0; token bad"), "is padding");
}

TEST(ids_without_text_are_edited_too) {
    Explorer *explorer = open_explorer("%s", source_path("samples/reviews/model.safetensors"));
    const Workspace *workspace = &explorer->workspace;
    enter(explorer, "goto 0; token 5; goto 1; token 6; goto 2; token 7; token insert 8");
    REQUIRE_ALL_NEAR(workspace->trace->x, ((const float[]){6, 8, 7}), 3, 0);
    enter(explorer, "token delete");
    REQUIRE_ALL_NEAR(workspace->trace->x, ((const float[]){0, 6, 8}), 3, 0);
    REQUIRE_CONTAINS(refuse(explorer, "token good"), "is not an id from 0 to");
}

RUN_TESTS(CASE(mutate_writes_a_suite_in_input_order), CASE(the_seed_decides_and_the_threads_do_not),
          CASE(wrong_usage_says_what_would_work), CASE(mutations_stack_on_the_marked_span_and_undo),
          CASE(the_menu_applies_what_it_shows), CASE(the_menu_draws_every_operator_of_every_sample),
          CASE(pixels_are_painted_by_command_key_and_click), CASE(values_are_edited_in_the_datas_units),
          CASE(tokens_are_replaced_inserted_and_deleted), CASE(ids_without_text_are_edited_too))
