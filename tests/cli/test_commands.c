// The command line, through the real program.
#include "tests/support/hand_model.h"
#include "tests/support/program.h"

static void require_same_array(const char *got_path, const char *want_path, const char *name, size_t at_least) {
    size_t got_count, want_count;
    const float *got = read_floats(got_path, name, &got_count), *want = read_floats(want_path, name, &want_count);
    REQUIRE(got_count >= at_least && got_count <= want_count);
    REQUIRE_ALL_NEAR(got, want, got_count, 1e-4);
}

TEST(predict_and_trace_agree_with_keras_on_mnist) {
    const char *model = shared_path("testrnn/mnist_lstm.h5"),
               *digits = shared_path("data/mnist/t10k-images-idx3-ubyte.gz");
    run_json("predict %s %s --range 0:200 --out %s", model, digits, scratch_path("y.npy"));
    require_same_array(scratch_path("y.npy"), shared_path("expected/mnist-predict.npy"), NULL, 2000);
    run_json("trace %s %s --range 0:4 --out %s", model, digits, scratch_path("t.npz"));
    static const char *const names[] = {"h", "c", "i", "f", "g", "o", "readout"};
    for (size_t k = 0; k < COUNT_OF(names); k++)
        require_same_array(scratch_path("t.npz"), shared_path("expected/mnist-trace.npz"), names[k],
                           (size_t)4 * 28 * 10);
}

TEST(info_lists_the_layers) {
    const cJSON *info = run_json("info %s", hand_model()), *layers = json_get(info, "layers");
    assert_string_equal(json_string(info, "format", ""), "safetensors");
    REQUIRE(cJSON_GetArraySize(layers) == 2 && cJSON_IsArray(json_get(info, "assumptions")));
    assert_string_equal(json_string(layers->child, "type", ""), "lstm");
    REQUIRE(json_number(layers->child, "units", 0) == 2 &&
            string_equal(json_string(layers->child->next, "name", ""), "answer"));
}

TEST(predict_scores_and_writes_a_table) {
    // Input 1 ends with h = (−0.5, −0.5), a tie that goes to class 0; so does input 2, whose label is 1.
    const cJSON *result =
        run_json("predict %s %s --classes =1+1,b --out %s", hand_model(), hand_data(), scratch_path("y.csv"));
    REQUIRE(json_number(result, "count", 0) == 3);
    REQUIRE_NEAR(json_number(result, "accuracy", 0), 2.0 / 3, 1e-9);
    REQUIRE_CONTAINS(read_text(scratch_path("y.csv")), "input,prediction,label,y0,y1\n");
    REQUIRE_CONTAINS(read_text(scratch_path("y.csv")), "\n2,'=1+1,b,0.5,0.5\n");
}

TEST(trace_writes_tables_with_the_files_indices) {
    run_json("trace %s %s --range 1:3 --out %s", hand_model(), hand_data(), scratch_path("t.csv"));
    REQUIRE_CONTAINS(read_text(scratch_path("t.csv")), "\n1,3,0,1,0.5,-2,1,-1,-1\n");
    run_json("trace %s %s --range 0:2 --out %s", hand_model(), hand_data(), scratch_path("t.json"));
    Error error;
    cJSON *trace = json_read(scratch_path("t.json"), &error);
    REQUIRE_OK(trace, error);
    assert_string_equal(kept(cJSON_PrintUnformatted(json_get(trace, "c")->child)),
                        "[[4,-2],[2,-2],[-1,-1],[-0.5,-1],[7.75,-5]]");
    cJSON_Delete(trace);
}

TEST(find_ranks_inputs_by_their_best_place) {
    assert_string_equal(
        kept(cJSON_PrintUnformatted(json_get(run_json("find %s %s --units 0", hand_model(), hand_data()), "matches"))),
        "[{\"input\":0,\"step\":4,\"score\":7.75},{\"input\":1,\"step\":1,\"score\":4},{\"input\":2,\"step\":0,"
        "\"score\":0}]");
    // Against h[0] = 7.75, the best of input 1 is 4: 1 − 3.75 / 11.75.
    const cJSON *matches =
        json_get(run_json("find %s %s --units 0 --like 0:4:5", hand_model(), hand_data()), "matches");
    REQUIRE_NEAR(json_number(matches->child->next, "score", 0), 1 - 3.75 / 11.75, 1e-6);
}

TEST(train_saves_a_model_that_can_be_tuned_further) {
    const char *data = source_path("samples/latch/reference.npz"), *model = scratch_path("new.safetensors");
    double accuracy =
        json_number(run_json("train %s --layers lstm:8,dense:2 --epochs 2 --out %s", data, model), "accuracy", -1);
    REQUIRE_NEAR(json_number(run_json("predict %s %s", model, data), "accuracy", -2), accuracy, 0);
    const cJSON *losses = json_get(run_json("train %s %s --epochs 8 --rate 0.02 --batch 16", model, data), "losses");
    REQUIRE(cJSON_GetArrayItem(losses, 7)->valuedouble < losses->child->valuedouble);
}

TEST(render_runs_a_script) {
    const char *script = scratch_text("script", "# a comment\ngoto 1\npoke c[0] = 10\n");
    Outcome outcome =
        run_program("render %s %s --size 80x24 --script %s -e 'step; print c[0]'", hand_model(), hand_data(), script);
    REQUIRE(outcome.status == 0);
    REQUIRE_CONTAINS(outcome.out, "c[0] = 3\n");
    REQUIRE(cJSON_GetArraySize(json_get(run_json("render --size 70x21"), "lines")) == 21);
}

TEST(bad_files_give_one_line_and_status_1) {
    const char *model = source_path("tests/fixtures/zoo/keras2-go-backwards/model.h5");
    REQUIRE_REFUSAL(run_program("info missing.h5"), 1, "missing.h5: no such file");
    REQUIRE_REFUSAL(run_program("missing.h5"), 1, "missing.h5: no such file");
    REQUIRE_REFUSAL(run_program("info %s", hand_data()), 1, "hand.npz");
    REQUIRE_REFUSAL(run_program("info %s", scratch_file("cut.h5", "\x89HDF\r\n\x1a\n\0\0", 10)), 1, "cut.h5");
    REQUIRE_REFUSAL(run_program("predict %s %s", model, hand_data()), 1, "[3, 5, 1]");
    REQUIRE_REFUSAL(run_program("predict %s %s", model, hand_data()), 1, "8, 4]");
    REQUIRE_REFUSAL(run_program("predict %s %s --out /nowhere/y.npy", hand_model(), hand_data()), 1,
                    "cannot be written");
    REQUIRE_REFUSAL(run_program("info %s", scratch_text("a.json", "{\"rnnscope-setup\": 1,\n \"model\" 3}")), 1,
                    "line 2");
    REQUIRE_REFUSAL(run_program("info %s", scratch_text("b.json", "{\"rnnscope-setup\": 99}")), 1, "upgrade");
    REQUIRE_REFUSAL(
        run_program("info %s",
                    scratch_text("c.json", "{\"rnnscope-setup\": 1, \"model\": \"m\", \"options\": {\"lables\": 1}}")),
        1, "'labels'");
}

TEST(wrong_usage_gives_status_2) {
    REQUIRE_REFUSAL(run_program("predcit m.h5"), 2, "did you mean 'predict'");
    REQUIRE_REFUSAL(run_program("predict m.h5 --rnage 0:1"), 2, "did you mean '--range'");
    REQUIRE_REFUSAL(run_program("predict m.h5 --threads 0"), 2, "from 1");
    REQUIRE_REFUSAL(run_program("predict %s", hand_model()), 2, "needs data");
    REQUIRE_REFUSAL(run_program("predict %s %s --out y.txt", hand_model(), hand_data()), 2, ".npy");
    REQUIRE_REFUSAL(run_program("trace %s %s --out %s", hand_model(), hand_data(), hand_data()), 2, "being read");
    REQUIRE_REFUSAL(run_program("trace %s %s --layer answer", hand_model(), hand_data()), 2, "memory");
    REQUIRE_REFUSAL(run_program("info --sample digitz"), 2, "'digits'");
}

RUN_TESTS(CASE(predict_and_trace_agree_with_keras_on_mnist), CASE(info_lists_the_layers),
          CASE(predict_scores_and_writes_a_table), CASE(trace_writes_tables_with_the_files_indices),
          CASE(find_ranks_inputs_by_their_best_place), CASE(train_saves_a_model_that_can_be_tuned_further),
          CASE(render_runs_a_script), CASE(bad_files_give_one_line_and_status_1), CASE(wrong_usage_gives_status_2))
