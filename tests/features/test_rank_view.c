// The Rank view, labelling in it, and the file that the labels go to.
#include "features/coverage/state.h"
#include "features/rank/state.h"
#include "tests/support/program.h"
#include "tests/support/screen.h"

#include <stdlib.h>
#include <unistd.h>

#define HEAD "# rnnscope-labels: 1\ninput,label\n"

static Explorer *open_digits(void) {
    return open_explorer("--sample digits --range 0:60 --reference-range 0:20");
}

static void label_into(Explorer *explorer, const char *path) {
    enter(explorer, kept(string_format("labels '%s'", path)));
}

TEST(r_ranks_and_enter_steps_through) {
    Explorer *explorer = open_digits();
    REQUIRE_CONTAINS(refuse(explorer, "place 2"), "press r");
    enter(explorer, "press r");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "ranked by stability");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "stability is the default method");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "7Lessons");
    enter(explorer, "press Down Down Enter");
    REQUIRE(string_equal(explorer->workspace.view, "step") && value_of(explorer, "step") == 0);
    enter(explorer, "press Escape");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "3 of 60");
    REQUIRE_CONTAINS(refuse(explorer, "place 61"), "from 1 to 60");
    REQUIRE_CONTAINS(refuse(explorer, "rank ginny"), "gini");
}

TEST(methods_stand_side_by_side_as_the_command_scores_them) {
    const cJSON *json = run_json("rank --sample reviews --range 0:80 --method gini --budget 20");
    double faults = json_get(json, "faults")->valuedouble, first = json_get(json, "order")->child->valuedouble;
    Explorer *explorer = open_explorer("--sample reviews --range 0:80 --reference-range 0:20");
    enter(explorer, "rank random; rank gini,random; press +; press +");
    REQUIRE(value_of(explorer, "budget") == 20 && ranked_of(&explorer->workspace)->count == 2);
    REQUIRE(value_of(explorer, "faults(gini)") == faults && value_of(explorer, "input") == first);
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "faults found");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), phrase("first 20 would find %.0f of", faults).text);
    enter(explorer, "press Tab");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "within chance of a shuffle");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "ranked by random");
    enter(explorer, kept(string_format("method gini; export '%s'", scratch_path("order.csv"))));
    REQUIRE_CONTAINS(read_text(scratch_path("order.csv")), phrase("reason\n%.0f,1,gini,", first).text);
    enter(explorer, kept(string_format("rank margin --out '%s'", scratch_path("margin.csv"))));
    REQUIRE_CONTAINS(read_text(scratch_path("margin.csv")), ",1,margin,");
}

TEST(deepvec_shows_its_turns_and_the_earlier_twin) {
    Explorer *explorer = open_explorer("--sample reviews --range 0:300 --reference-range 0:20");
    enter(explorer, "rank deepvec");
    const Ranking *ranking = chosen_order(ranked_of(&explorer->workspace))->ranking;
    size_t position = 0;
    while (position < ranking->count && ranking->related[position] == NOT_FOUND)
        position++;
    REQUIRE(position < ranking->count);
    enter(explorer, phrase("input %zu", position).text);
    const char *screen = screen_text(explorer, 140, 40);
    REQUIRE_CONTAINS(screen, phrase("duplicate of %zu", ranking->related[position]).text);
    REQUIRE(!strstr(screen, "0 turns"));
    enter(explorer, "press d");
    REQUIRE(value_of(explorer, "input") == (double)ranking->related[position]);
}

TEST(every_sample_draws_at_every_size) {
    static const char *const samples[] = {"digits", "latch", "molecules", "reviews", "sensor"};
    static const int sizes[][2] = {{60, 20}, {80, 24}, {109, 30}, {110, 20}, {140, 40}, {250, 70}};
    for (size_t k = 0; k < COUNT_OF(samples); k++) {
        Explorer *explorer = open_explorer("--sample %s --range 0:3 --reference-range 0:100", samples[k]);
        enter(explorer, "rank");
        for (size_t pass = 0; pass < 3 * COUNT_OF(sizes); pass++) {
            if (pass && pass % COUNT_OF(sizes) == 0)
                enter(explorer, pass == COUNT_OF(sizes) ? "press End y" : "press L");
            const int *size = sizes[pass % COUNT_OF(sizes)];
            REQUIRE_CONTAINS(screen_text(explorer, size[0], size[1]), " of 3 ");
        }
    }
}

TEST(labels_are_written_as_typed_corrected_and_resumed) {
    const char *path = scratch_path("typed.csv");
    Explorer *explorer = open_digits();
    label_into(explorer, path);
    enter(explorer, "rank gini; press L");
    double first = value_of(explorer, "input");
    enter(explorer, "press 3");
    REQUIRE(string_equal(read_text(path), phrase(HEAD "%.0f,3\n", first).text) && value_of(explorer, "place") == 2);
    enter(explorer, "press Up 4 9 Up BSpace");
    REQUIRE(string_equal(read_text(path), phrase(HEAD "%.0f,4\n", first).text));
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "1 in typed.csv");
    enter(explorer, "press Escape 1");
    REQUIRE(string_equal(explorer->workspace.view, "step"));

    explorer = open_explorer("--sample digits --range 0:60 --reference-range 0:20 --labels '%s'", path);
    enter(explorer, "rank gini; press L");
    REQUIRE(value_of(explorer, "place") == 2);
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "in 1 labelled");
    enter(explorer, "press Up BSpace");
    REQUIRE(string_equal(read_text(path), HEAD) && ranked_of(&explorer->workspace)->labelled == 0);
}

// The first digits are 7 and 2, and the model reads both rightly.
TEST(typed_labels_reach_the_other_views_at_once) {
    Explorer *explorer = open_digits();
    label_into(explorer, scratch_path("shared.csv"));
    enter(explorer, "input 1; label 5");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "true 5 ✗ says 2");
    enter(explorer, "errors; choose");
    REQUIRE(value_of(explorer, "input") == 1);
    enter(explorer, "suite clear; suite add 1; metric neuron");
    const Tally *tally = &coverage_of(&explorer->workspace)->tallies[METRIC_NEURON];
    enter(explorer, "label 4");
    for (size_t k = 0; k < tally->total; k++)
        REQUIRE(tally->classes[k] == (tally->hits[k] ? 1U << 4 : 0));
    enter(explorer, "label none");
    REQUIRE(value_of(explorer, "label") == 2);

    explorer = open_explorer("--sample sensor --range 0:5");
    label_into(explorer, scratch_path("shared-values.csv"));
    enter(explorer, "label -3.5");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "true -3.5");
}

TEST(data_without_labels_gains_them_and_a_scene_forgets_them) {
    Explorer *explorer = open_explorer("--sample digits --range 0:9 --reference-range 0:20 --labels '%s'",
                                       scratch_text("none.csv", HEAD));
    Dataset *data = explorer->workspace.session->data;
    enter(explorer, "label 7; label none");
    REQUIRE(!data->labels);
    REQUIRE_CONTAINS(refuse(explorer, "errors"), "needs the true answers");
    enter(explorer, "label 7");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "true 7 ✓");
    REQUIRE(dataset_labelled(data) == 1);

    enter(explorer, "lesson 1");
    label_into(explorer, scratch_path("scene.csv"));
    enter(explorer, "label plus");
    REQUIRE(value_of(explorer, "label") == 1);
    enter(explorer, "scene reset");
    REQUIRE(value_of(explorer, "label") == 0);
}

TEST(labels_take_names_and_values) {
    Explorer *explorer = open_explorer("--sample reviews --range 10:20 --reference-range 0:20");
    label_into(explorer, scratch_text("names.csv", HEAD "900,0\n"));
    enter(explorer, "label positive");
    REQUIRE_CONTAINS(read_text(scratch_path("names.csv")), "# 1 is positive\ninput,label\n10,1\n900,0\n");
    REQUIRE_CONTAINS(refuse(explorer, "label postive"), "positive");
    REQUIRE_CONTAINS(refuse(explorer, "label #2"), "from 0 to 1");
    REQUIRE_CONTAINS(refuse(explorer, "text good; label positive"), "not one of DATA");

    explorer = open_explorer("--sample sensor --range 0:5");
    label_into(explorer, scratch_path("values.csv"));
    enter(explorer, "label -3.1");
    REQUIRE(string_equal(read_text(scratch_path("values.csv")), HEAD "0,-3.1\n"));
    REQUIRE_CONTAINS(refuse(explorer, "label warm"), "1 number");
}

TEST(a_failed_write_loses_no_label_and_no_other_file) {
    Explorer *explorer = open_digits();
    const char *other = scratch_text("other.csv", "a,b\n1,2\n"), *path = scratch_text("gone/labels.csv", HEAD);
    REQUIRE_CONTAINS(refuse(explorer, kept(string_format("labels '%s'", other))), "name another file");
    label_into(explorer, path);
    enter(explorer, "label 1");
    REQUIRE(unlink(path) == 0 && rmdir(scratch_path("gone")) == 0);
    setenv("XDG_STATE_HOME", scratch_path("state"), 1);
    const char *message = refuse(explorer, "input 1; label 2");
    REQUIRE_CONTAINS(message, "a copy is in ");
    REQUIRE(string_equal(read_text(strstr(message, "is in ") + strlen("is in ")), HEAD "0,1\n1,2\n"));
    label_into(explorer, scratch_path("elsewhere.csv"));
    REQUIRE(string_equal(read_text(scratch_path("elsewhere.csv")), HEAD "0,1\n1,2\n"));
    REQUIRE(string_equal(read_text(other), "a,b\n1,2\n"));
}

// The first digits are 7, 2 and 1, and input 40 is a 1: the file has input 2 wrong.
TEST(scores_count_only_the_inputs_of_a_version_1_file) {
    const char *given = kept(string_format("--sample digits --range 0:60 --reference-range 0:20 --labels '%s'",
                                           source_path("tests/fixtures/labels/version-1.csv")));
    const cJSON *json = run_json("predict %s", given);
    REQUIRE(json_get(json, "labelled")->valueint == 4 && json_get(json, "accuracy")->valuedouble == 0.75);
    json = json_get(run_json("errors %s", given), "errors");
    REQUIRE(cJSON_GetArraySize(json) == 4 && json_get(json->child, "input")->valueint == 2);
    json = run_json("rank %s --method gini --budget 100%%", given);
    REQUIRE(json_get(json, "pool_faults")->valueint == 1 && json_get(json, "trc")->valuedouble == 1);
    REQUIRE_REFUSAL(run_program("train %s --out '%s'", given, scratch_path("m.safetensors")), STATUS_FAILED,
                    "only 4 of its 60 inputs have a label");
    Explorer *explorer = open_explorer("%s", given);
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "true 7");
    enter(explorer, "input 3; explain; cancel");
    REQUIRE(!strstr(screen_text(explorer, 80, 24), "true "));
    enter(explorer, "view coverage; print covered(neuron)");
    REQUIRE_CONTAINS(screen_text(explorer, 140, 40), "by true class");
}

TEST(a_bad_labels_file_names_its_line) {
    static const char *const cases[][2] = {
        {"# rnnscope-labels: 2\n", ":1: these labels have version 2"},
        {"# rnnscope-labels: 1\n0,1\n", ":2: the heading is missing"},
        {HEAD "2000,1\n", ":3: there is no input '2000'"},
        {HEAD "1,1\n1,2\n", ":4: input 1 is labelled twice"},
        {HEAD "1,cat\n", ":3: 'cat' is not"},
        {HEAD "1\n", ":3: has 1 cell"},
        {HEAD "1,10\n", "classes are 0 to 9"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        REQUIRE_REFUSAL(
            run_program("predict --sample digits --range 0:5 --labels '%s'", scratch_text("bad.csv", cases[k][0])),
            STATUS_FAILED, cases[k][1]);
}

RUN_TESTS(CASE(r_ranks_and_enter_steps_through), CASE(methods_stand_side_by_side_as_the_command_scores_them),
          CASE(deepvec_shows_its_turns_and_the_earlier_twin), CASE(every_sample_draws_at_every_size),
          CASE(labels_are_written_as_typed_corrected_and_resumed), CASE(typed_labels_reach_the_other_views_at_once),
          CASE(data_without_labels_gains_them_and_a_scene_forgets_them), CASE(labels_take_names_and_values),
          CASE(a_failed_write_loses_no_label_and_no_other_file), CASE(scores_count_only_the_inputs_of_a_version_1_file),
          CASE(a_bad_labels_file_names_its_line))
