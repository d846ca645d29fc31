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
        {"\"return_state\": false", "\"return_state\": true", "layer lstm: return_state"},
        {"\"tanh\"", "\"mine\"", "its activation mine"},
        {"\"units\": ", "\"units\": 9", "not of the same model"},
        {"\"use_bias\": true", "\"use_bias\": false", "has 3 arrays"},
        {"\"class_name\": \"Dense\"", "\"class_name\": \"Dropout\"", "dense belong to no layer"},
        {"\"Sequential\"", "\"Forecaster\"", "(Forecaster) is not a list of layers"},
        {"\"Sequential\"", "\"Functional\"", "not a chain"},
        {BEFORE_DENSE("TextVectorization", ""), "--vocab"},
        {BEFORE_DENSE("Concatenate", ""), "layer extra: Concatenate is not supported"},
        {BEFORE_DENSE("Softmax", ", \"axis\": 0"), "layer extra: its axis"},
        {BEFORE_DENSE("ReLU", ", \"threshold\": 1"), "threshold"},
        {BEFORE_DENSE("LeakyReLU", ", \"alpha\": \"small\""), "alpha is not one number"},
        {BEFORE_DENSE("Rescaling", ", \"scale\": [1, 2]"), "one number for each"},
        {BEFORE_DENSE("Dropout", ", \"dtype\": \"int8_from_float32\""), "quantised"},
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
        {"\"stateful\": false", "\"stateful\": true", "each input starts from a zero state"},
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

TEST(says_what_to_do_with_other_files) {
    const char *zipped = fixture("keras3-functional", "model.keras"), *saved = scratch_text("saved_model.pb", "\b\1");
    assert_string_equal(json_string(run_json("info %s", zipped), "format", ""), "keras");
    REQUIRE_REFUSAL(run_program("info %s --head last,linear", zipped), STATUS_USAGE, "--head");
    REQUIRE_REFUSAL(run_program("info %s --head last", fixture("keras2-compiled", "model.h5")), STATUS_USAGE, "--head");
    REQUIRE_REFUSAL(run_program("info %s", saved), STATUS_FAILED, "load_model");
    REQUIRE_REFUSAL(run_program("info %s", scratch_path("")), STATUS_FAILED, "load_model");
    REQUIRE_REFUSAL(run_program("info %s", scratch_file("lite", "\34\0\0\0TFL3", 8)), STATUS_FAILED, "tf2onnx");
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
          CASE(says_what_to_do_with_other_files), CASE(a_changed_config_opens_or_is_refused))
