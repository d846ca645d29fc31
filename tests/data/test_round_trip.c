// What is written reads back the same, however awkward the text; and what is piped in reads as its file does.
#include "app/command.h"
#include "rnnscope/base/random.h"
#include "rnnscope/data/corpus.h"
#include "rnnscope/data/label_file.h"
#include "tests/support/hand_model.h"
#include "tests/support/program.h"

#include <math.h>

enum { SEEDS = 60, TEXTS = 5 };

static Strings awkward_texts(uint64_t seed) {
    static const char *const pieces[] = {"a",      "b",      " ",          " ",    ",",     ";",    "|",  "\"",
                                         "'",      "=",      "-",          "@",    "1",     "#",    "\\", "\\x09",
                                         "\\x5c",  "\t",     "\n",         "\r",   "é",     "\x1b", "NA", "{",
                                         "\u00a0", "\u200d", "\U000e0067", "text", "\ufeff"};
    Random random = random_stream(seed, 0);
    Strings texts = {0};
    while (texts.count < TEXTS) {
        Text text = {0};
        for (size_t k = random_below(&random, 5); k > 0; k--)
            text_add(&text, "%s", pieces[random_below(&random, COUNT_OF(pieces))]);
        APPEND(texts.items, texts.count, text_take(&text));
    }
    return texts;
}

static void require_same(const Strings *got, const Strings *want) {
    REQUIRE(got->count == want->count);
    for (size_t k = 0; k < want->count; k++)
        assert_string_equal(got->items[k], want->items[k]);
}

static void require_suite(const DataOptions *options, const Strings *texts) {
    Error error;
    Dataset *suite = dataset_open(options, NULL, &error);
    REQUIRE_OK(suite, error);
    REQUIRE(suite->count == TEXTS);
    for (size_t k = 0; k < TEXTS; k++) {
        assert_string_equal(corpus_text(suite, k), texts->items[k]);
        REQUIRE(sample_seed((SampleRef){suite, k}) == k && !suite->adversarial[k]);
    }
    dataset_release(suite);
}

TEST(a_suite_keeps_its_texts_and_seeds) {
    const char *paths[] = {scratch_path("suite.csv"), scratch_path("suite.npz")};
    const char *vocabulary = scratch_text("vocabulary.txt", "<pad>\n<unk>\na\nb\n \n'\n");
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        Strings texts = awkward_texts(seed);
        DataOptions options = {"typed", .range = WHOLE_RANGE, .texts = &texts, .vocabulary = vocabulary, .length = 9};
        Error error;
        Dataset *data = dataset_open(&options, NULL, &error);
        REQUIRE_OK(data, error);
        SampleRef *members = dataset_members(data);
        for (size_t k = 0; k < COUNT_OF(paths); k++) {
            REQUIRE_OK(suite_write(paths[k], members, TEXTS, &(Task){0}, NULL, &error), error);
            require_suite(&(DataOptions){paths[k], "stars", WHOLE_RANGE, .input = "review", .vocabulary = vocabulary},
                          &texts);
        }
        free(members);
        dataset_release(data);
        strings_free(&texts);
    }
}

TEST(a_setup_keeps_its_names_and_paths) {
    const char *path = scratch_path("setup.json"), *model = scratch_path("a \"b\", é\\.h5");
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        Strings names = awkward_texts(seed);
        Setup setup = {.model = string_copy(model)}, again;
        arguments_set(&setup.options, "classes", kept(names_join(&names)));
        arguments_set(&setup.options, "input", "load, kW");
        Error error;
        REQUIRE_OK(setup_write(&setup, &(Settings){0}, NULL, path, &error) && setup_read(&again, path, &error), error);
        Strings read = names_split(argument(&again.options, "classes"));
        require_same(&read, &names);
        assert_string_equal(again.model, model);
        assert_string_equal(argument(&again.options, "input"), "load, kW");
        strings_free(&read);
        strings_free(&names);
        setup_free(&setup);
        setup_free(&again);
    }
}

TEST(a_file_of_labels_keeps_its_values) {
    const char *path = scratch_path("labels.csv");
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        Strings names = awkward_texts(seed);
        Random random = random_stream(seed, 1);
        float values[] = {ldexpf((float)random_below(&random, 1 << 24), (int)seed - 50), NAN, -1 / (float)(seed + 1)};
        LabelTable again;
        Error error;
        REQUIRE_OK(label_file_write(path, &(LabelTable){3, 1, values}, &names, &error) &&
                       label_file_read(path, 3, &again, &error),
                   error);
        REQUIRE(again.values[0] == values[0] && isnan(again.values[1]) && again.values[2] == values[2]);
        label_table_free(&again);
        strings_free(&names);
    }
}

// The hand model gives its three inputs class 0, and the last is labelled 1.
TEST(predictions_serve_as_labels) {
    const char *setup =
        scratch_text("names.json", kept(string_format("{\"rnnscope-setup\": 1, \"model\": \"%s\", \"data\": \"%s\", "
                                                      "\"options\": {\"classes\": [\"=a, b\", \"c\"]}}",
                                                      hand_model(), hand_data())));
    const char *out = scratch_path("out.csv");
    run_json("predict %s --out %s", setup, out);
    REQUIRE_NEAR(json_number(run_json("predict %s --labels %s", setup, out), "accuracy", 0), 2.0 / 3, 1e-9);
    scratch_text("out.csv", "input,prediction,y0,y1\n0,\"'=a, b\",1,0\n1,c,0,1\n2,c,0,1\n");
    REQUIRE_NEAR(json_number(run_json("predict %s --labels %s", setup, out), "accuracy", 0), 1.0 / 3, 1e-9);
    scratch_text("out.csv", "input,prediction,label\n2,c,c\n0,c,c\n1,c,c\n");
    REQUIRE_REFUSAL(run_program("predict %s --labels %s", setup, out), 1, "sort the rows");
}

TEST(a_suite_is_not_numbered_by_its_classes_again) {
    Strings classes = names_split("1,0");
    DataOptions options = {hand_data(), .range = WHOLE_RANGE, .classes = &classes};
    Error error;
    Dataset *data = dataset_open(&options, NULL, &error);
    options.path = scratch_path("numbered.npz");
    REQUIRE_OK(data && suite_write(options.path, &(SampleRef){data, 0}, 1, &(Task){0}, NULL, &error), error);
    Dataset *suite = dataset_open(&options, NULL, &error);
    REQUIRE_OK(suite, error);
    REQUIRE(data->labels[0] == 1 && suite->labels[0] == 1);
    dataset_release(suite);
    dataset_release(data);
    strings_free(&classes);
}

TEST(standard_input_can_be_read_twice_and_cannot_be_saved) {
    REQUIRE_REFUSAL(run_program("predict %s -", hand_model()), 1, "standard input: is empty");
    REQUIRE(freopen(scratch_text("piped", "v\n2\n4\n10\n"), "r", stdin));
    Arguments arguments = {0};
    strings_add(&arguments.operands, "%s", hand_model());
    strings_add(&arguments.operands, "-");
    arguments_set(&arguments, "window", "3");
    arguments_set(&arguments, "normalise", "minmax");
    Setup setup;
    Error error;
    REQUIRE_OK(setup_resolve(&setup, &arguments, false, &error), error);
    Session *session = session_open(&setup, &error);
    REQUIRE_OK(session, error);
    float x[3];
    dataset_read(session->data, 0, x);
    REQUIRE_ALL_NEAR(x, ((float[]){0, 0.25F, 1}), 3, 1e-6);
    REQUIRE(!setup_write(&session->setup, &(Settings){0}, NULL, scratch_path("piped.json"), &error));
    REQUIRE_CONTAINS(error.message, "cannot name standard input");
    session_release(session);
    arguments_free(&arguments);
}

TEST(only_what_is_meant_as_a_setup_is_read_as_one) {
    REQUIRE_REFUSAL(run_program("info %s", scratch_text("w.json", "{\"layers\": []}")), 1, "is not a model");
    REQUIRE_REFUSAL(run_program("info %s", scratch_text("w.json", "{\"model\": \"m\"}")), 1, "no format version");
    REQUIRE_REFUSAL(run_program("info %s", scratch_text("w.json", "// a\n{\"rnnscope-setup\": 1}")), 1,
                    "line 1, column 1");
}

RUN_TESTS(CASE(a_suite_keeps_its_texts_and_seeds), CASE(a_setup_keeps_its_names_and_paths),
          CASE(a_file_of_labels_keeps_its_values), CASE(predictions_serve_as_labels),
          CASE(a_suite_is_not_numbered_by_its_classes_again),
          CASE(standard_input_can_be_read_twice_and_cannot_be_saved),
          CASE(only_what_is_meant_as_a_setup_is_read_as_one))
