// What the Keras reader refuses and assumes. test_zoo compares what it reads with Keras's outputs.
#include "rnnscope/base/file.h"
#include "rnnscope/base/random.h"
#include "rnnscope/formats/model_file.h"
#include "tests/support/program.h"

static const char *fixture(const char *folder, const char *name) {
    return source_path(kept(string_format("tests/fixtures/zoo/%s/%s", folder, name)));
}

// An LSTM and a Dense layer, with the first `from` in their architecture changed.
static Model *open_edited(const char *from, const char *to, Error *error) {
    const char *json = read_text(fixture("keras2-weights-json", "model.json")), *at = strstr(json, from);
    REQUIRE(at);
    const char *edited = kept(string_format("%.*s%s%s", (int)(at - json), json, to, at + strlen(from)));
    return model_open(&(ModelOptions){fixture("keras2-weights-json", "model.h5"), scratch_text("a.json", edited)},
                      error);
}

#define BEFORE_DENSE(class, options)                                                                                   \
    "\"class_name\": \"Dense\"",                                                                                       \
        "\"class_name\": \"" class "\", \"config\": {\"name\": \"extra\"" options "}}, {\"class_name\": \"Dense\""

TEST(refuses_by_name) {
    static const char *const cases[][3] = {
        {"\"time_major\": false", "\"time_major\": true", "layer lstm: time_major"},
        {"\"return_state\": false", "\"return_state\": true", "layer dense: is given a second tensor"},
        {"\"tanh\"", "\"mine\"", "its activation mine"},
        {"\"units\": ", "\"units\": 9", "not of the same model"},
        {"\"use_bias\": true", "\"use_bias\": false", "has 3 arrays"},
        {"\"class_name\": \"Dense\"", "\"class_name\": \"Dropout\", \"config\": {}", "dense belong to no layer"},
        {"\"Sequential\"", "\"Forecaster\"", "(Forecaster) is not a list of layers"},
        {"\"Sequential\"", "\"Functional\"", "lists no inputs"},
        {BEFORE_DENSE("TextVectorization", ""), "--vocab"},
        {BEFORE_DENSE("Lambda", ""), "layer extra: Lambda is not supported; rnnscope runs no Python"},
        {BEFORE_DENSE("Attention", ", \"step_dim\": 5"), "layer extra: the custom class Attention"},
        {BEFORE_DENSE("Attention", ", \"use_scale\": false"), "layer extra: needs queries and values"},
        {BEFORE_DENSE("TFOpLambda", ", \"function\": \"math.cumsum\""), "layer extra: the operation cumsum"},
        {BEFORE_DENSE("TFOpLambda", ", \"function\": \"math.reduce_sum\", \"axis\": 0"), "not the batch"},
        {BEFORE_DENSE("Softmax", ", \"axis\": 0"), "layer extra: its axis"},
        {BEFORE_DENSE("ReLU", ", \"threshold\": 1"), "threshold"},
        {BEFORE_DENSE("LeakyReLU", ", \"alpha\": \"small\""), "alpha is not one number"},
        {BEFORE_DENSE("Rescaling", ", \"scale\": [1, 2]"), "one number for each"},
        {BEFORE_DENSE("Dropout", ", \"dtype\": \"int8_from_float32\""), "quantised"},
        {"\"time_major\": false", "\"peepholes\": false",
         "layer lstm: rnnscope does not know the option 'peepholes' of LSTM"},
        {"\"time_major\": false", "\"num_constants\": 1", "layer lstm: num_constants"},
        {"\"layers\": ", "\"residual\": true, \"layers\": ", "'residual' of Sequential"},
        {"\"ragged\": false", "\"packed\": true", "'packed' of InputLayer"},
        {"\"tanh\"", "{\"class_name\": \"ReLU\", \"config\": {\"floor\": 1}}",
         "layer lstm: rnnscope does not know the option 'floor'"},
        {BEFORE_DENSE("Dropout", ", \"units\": 2"), "layer extra: rnnscope does not know the option 'units'"},
        {BEFORE_DENSE("Dropout", ", \"dtype\": {\"class_name\": \"Policy\", \"config\": {\"bits\": 4}}"),
         "'bits' of Policy"},
        {BEFORE_DENSE("TimeDistributed", ", \"every\": 2, \"layer\": {\"class_name\": \"Dropout\"}"),
         "'every' of TimeDistributed"},
        {BEFORE_DENSE("RNN", ", \"cell\": {\"class_name\": \"GRUCell\", \"config\": {\"clip\": 1}}"),
         "'clip' of GRUCell"},
        {BEFORE_DENSE("Bidirectional",
                      ", \"backward_layer\": {\"class_name\": \"GRU\", \"config\": {\"time_major\": true}}"),
         "layer extra: time_major"},
        {BEFORE_DENSE("BatchNormalization", ", \"renorm\": true"), "layer extra: renorm"},
        {BEFORE_DENSE("LayerNormalization", ", \"rms_scaling\": true"), "layer extra: rms_scaling"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        Error error;
        REQUIRE(!open_edited(cases[k][0], cases[k][1], &error));
        REQUIRE_CONTAINS(error.message, "model.h5: ");
        REQUIRE_CONTAINS(error.message, cases[k][2]);
    }
}

TEST(says_what_it_assumes) {
    static const char *const cases[][3] = {
        {BEFORE_DENSE("Dropout", ", \"dtype\": \"mixed_float16\""), "computed in float32"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        Error error;
        Model *model = open_edited(cases[k][0], cases[k][1], &error);
        REQUIRE_OK(model, error);
        REQUIRE_CONTAINS(kept(strings_join(&model->assumptions, "\n")), cases[k][2]);
        model_release(model);
    }
}

TEST(pairs_weights_with_layers_by_order) {
    Error error;
    Model *model = open_edited("\"name\": \"lstm\"", "\"name\": \"dense\"", &error);
    REQUIRE_OK(model, error);
    model_release(model);
}

TEST(harmless_and_unset_options_are_passed_over) {
    Error error;
    Model *model = open_edited("\"time_major\": false",
                               "\"enable_caching_device\": true, \"gate_constraint\": {}, \"novelty\": null", &error);
    REQUIRE_OK(model, error);
    model_release(model);
}

static void require_outputs(const char *arguments, const char *expected) {
    const char *out = scratch_path("y.npy");
    run_json("predict %s --out %s", arguments, out);
    size_t count = 0, wanted = 0;
    const float *got = read_floats(out, NULL, &count), *want = read_floats(expected, NULL, &wanted);
    REQUIRE(count == wanted);
    REQUIRE_ALL_NEAR(got, want, count, 1e-4);
}

// The file lists the backward arrays first, and this architecture does not say that the forward ones are frozen.
TEST(names_tell_the_directions_apart) {
    const char
        *folder = "keras-frozen-direction",
        *json = scratch_text(
            "unfrozen.json",
            "{\"class_name\": \"Sequential\", \"config\": [{\"class_name\": \"Bidirectional\", \"config\": {\"layer\": "
            "{\"class_name\": \"LSTM\", \"config\": {\"units\": 9}}}}, {\"class_name\": \"Dense\", \"config\": "
            "{\"units\": 4}}]}");
    require_outputs(
        kept(string_format("%s %s --architecture %s", fixture(folder, "model.h5"), fixture(folder, "x.npy"), json)),
        fixture(folder, "y.npy"));
}

TEST(reads_weights_in_shards) {
    const char *folder = source_path("tests/fixtures/keras/shards");
    const char *setup = kept(string_format(
        "{\"rnnscope-setup\": 1, \"model\": \"%s/model.weights.json\", \"data\": \"%s/x.npy\"}", folder, folder));
    require_outputs(scratch_text("shards.json", setup), source_path("tests/fixtures/keras/shards/y.npy"));
    static const char *const cases[][2] = {{"\"../a.h5\"", "other than a file beside it"},
                                           {"[\"gone.h5\"]", "gone.h5"}};
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        const char *index = kept(string_format("{\"weight_map\": {\"/layers/lstm/cell/vars\": %s}}", cases[k][0]));
        Error error;
        REQUIRE(!model_open(&(ModelOptions){scratch_text("a.weights.json", index)}, &error));
        REQUIRE_CONTAINS(error.message, cases[k][1]);
    }
}

TEST(info_gives_the_formula_of_a_hard_sigmoid) {
    const char *cases[][3] = {{fixture("keras2-keras-format", "model.keras"), "hard_sigmoid (0.2x + 0.5)", "x/6"},
                              {fixture("keras3-legacy-h5", "model.h5"), "hard_sigmoid (x/6 + 0.5)", "0.2x"}};
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        const char *text = run_program("info %s", cases[k][0]).out;
        REQUIRE_CONTAINS(text, cases[k][1]);
        REQUIRE(!strstr(text, cases[k][2]));
        const cJSON *layers = json_get(run_json("info %s", cases[k][0]), "layers");
        assert_string_equal(json_string(layers->child, "gate_activation", ""), cases[k][1]);
    }
    const char *json = read_text(fixture("keras2-weights-json", "model.json")), *at = strstr(json, "softmax");
    REQUIRE(at);
    const char *edited = kept(string_format("%.*shard_sigmoid%s", (int)(at - json), json, at + strlen("softmax")));
    const cJSON *info = run_json("info %s --architecture %s", fixture("keras2-weights-json", "model.h5"),
                                 scratch_text("a.json", edited));
    assert_string_equal(json_string(cJSON_GetArrayItem(json_get(info, "layers"), 1), "activation", ""), cases[0][1]);
}

TEST(a_keras_model_takes_no_head) {
    const char *zipped = fixture("keras3-functional", "model.keras");
    assert_string_equal(json_string(run_json("info %s", zipped), "format", ""), "keras");
    REQUIRE_REFUSAL(run_program("info %s --head last,linear", zipped), STATUS_USAGE, "--head");
    REQUIRE_REFUSAL(run_program("info %s --head last", fixture("keras2-compiled", "model.h5")), STATUS_USAGE, "--head");
}

static void list_values(cJSON *parent, cJSON ***values, cJSON ***parents, size_t *count) {
    for (cJSON *value = parent->child; value; value = value->next) {
        size_t same = *count;
        APPEND(*parents, same, parent);
        APPEND(*values, *count, value);
        list_values(value, values, parents, count);
    }
}

// Puts an odd value, or another part of the config, in the place of one value.
static void change_one_value(cJSON *root, Random *random) {
    static const char *const odd[] = {"null", "true", "0",  "-1", "1",    "2.5",
                                      "1e15", "\"\"", "[]", "{}", "[[]]", "[0,0]"};
    cJSON **values = NULL, **parents = NULL;
    size_t count = 0;
    list_values(root, &values, &parents, &count);
    REQUIRE(count);
    size_t at = random_below(random, count);
    cJSON *other = random_below(random, 3) ? cJSON_Parse(odd[random_below(random, COUNT_OF(odd))])
                                           : cJSON_Duplicate(values[random_below(random, count)], true);
    if (cJSON_IsObject(parents[at]))
        cJSON_ReplaceItemInObjectCaseSensitive(parents[at], values[at]->string, other);
    else
        cJSON_ReplaceItemViaPointer(parents[at], values[at], other);
    free(values);
    free(parents);
}

TEST(a_changed_config_opens_or_is_refused) {
    static const char *const folders[] = {"keras3-nested-graph-weights", "keras3-mask-mean-graph-weights",
                                          "keras1-nested-weights"};
    Random random = {1};
    for (size_t k = 0; k < 60 * COUNT_OF(folders); k++) {
        const char *folder = folders[k % COUNT_OF(folders)], *path = fixture(folder, "model.weights.h5");
        Error error;
        cJSON *config = json_read(fixture(folder, "model.json"), &error);
        REQUIRE_OK(config, error);
        for (int change = 0; change < 4; change++)
            change_one_value(config, &random);
        const char *json = scratch_text("changed.json", kept(cJSON_PrintUnformatted(config)));
        cJSON_Delete(config);
        Model *model = model_open(&(ModelOptions){path, json}, &error);
        if (!model)
            REQUIRE_CONTAINS(error.message, path);
        model_release(model);
    }
}

RUN_TESTS(CASE(refuses_by_name), CASE(says_what_it_assumes), CASE(pairs_weights_with_layers_by_order),
          CASE(harmless_and_unset_options_are_passed_over), CASE(names_tell_the_directions_apart),
          CASE(reads_weights_in_shards), CASE(info_gives_the_formula_of_a_hard_sigmoid),
          CASE(a_keras_model_takes_no_head), CASE(a_changed_config_opens_or_is_refused))
