// What the SavedModel and TF.js readers refuse and assume. test_zoo compares what they read with the frameworks'
// outputs.
#include "formats/savedmodel/table.h"
#include "rnnscope/base/random.h"
#include "rnnscope/formats/model_file.h"
#include "tests/support/program.h"

#include <unistd.h>

#define SAVED "keras2-subsequences-savedmodel"
#define INDEX "variables/variables.index"
#define DATA "variables/variables.data-00000-of-00001"

static const char *const saved_files[] = {"keras_metadata.pb", INDEX, DATA};

static Blob *fixture(const char *folder, const char *name) {
    Error error;
    Blob *blob = blob_open(source_path(kept(string_format("tests/fixtures/zoo/%s/model/%s", folder, name))), &error);
    REQUIRE_OK(blob, error);
    return blob;
}

// Unlike scratch_file, this does not wait for the disk.
static const char *put(const char *folder, const char *name, const void *bytes, size_t size) {
    const char *path = scratch_path(kept(string_format("%s/%s", folder, name)));
    Error error;
    REQUIRE_OK(file_make_parents(path, &error), error);
    remove(path);
    FILE *stream = fopen(path, "wb");
    REQUIRE(stream && fwrite(bytes, 1, size, stream) == size && fclose(stream) == 0);
    return path;
}

static const char *copy(const char *folder, const char *name) {
    Blob *blob = fixture(folder, name);
    const char *path = put(folder, name, blob->bytes, blob->size);
    blob_release(blob);
    return path;
}

static bool opens(const char *path, Error *error) {
    Model *model = model_open(&(ModelOptions){path}, error);
    bool opened = model != NULL;
    model_release(model);
    return opened;
}

static void require_refused(const char *path, const char *words) {
    Error error;
    REQUIRE(!opens(path, &error));
    REQUIRE_CONTAINS(error.message, path);
    REQUIRE_CONTAINS(error.message, words);
}

// `must_notice`: every cut copy is refused. A changed one may open, and if not the error names the model.
static void damage(const char *folder, const char *name, bool must_notice) {
    Blob *good = fixture(folder, name);
    for (size_t trial = 0; trial < 60; trial++) {
        Random random = random_stream(1, trial);
        uint8_t *bytes = duplicate(good->bytes, good->size, 1);
        bool cut = trial % 3 == 0;
        size_t at = random_below(&random, good->size);
        bytes[at] ^= (uint8_t)(1 + random_below(&random, 255));
        put(folder, name, bytes, cut ? at : good->size);
        free(bytes);
        Error error;
        if (opens(scratch_path(folder), &error))
            REQUIRE(!cut || !must_notice);
        else
            REQUIRE_CONTAINS(error.message, scratch_path(folder));
    }
    blob_release(good);
    copy(folder, name);
}

static void copy_saved_model(void) {
    for (size_t k = 0; k < COUNT_OF(saved_files); k++)
        copy(SAVED, saved_files[k]);
}

TEST(the_checksum_is_crc32c) {
    uint32_t check = 0xe3069283; // of "123456789", in the catalogue of CRCs
    REQUIRE(has_checksum((const uint8_t *)"123456789", 9, (check >> 15 | check << 17) + 0xa282ead8));
    REQUIRE(!has_checksum((const uint8_t *)"123456780", 9, (check >> 15 | check << 17) + 0xa282ead8));
}

TEST(a_saved_model_opens_by_its_folder_or_its_protobuf) {
    copy_saved_model();
    const char *paths[] = {scratch_path(SAVED), scratch_path(SAVED "/"), put(SAVED, "saved_model.pb", "\b\1", 2)};
    for (size_t k = 0; k < COUNT_OF(paths); k++) {
        const cJSON *info = run_json("info %s", paths[k]);
        assert_string_equal(json_string(info, "format", ""), "savedmodel");
        assert_string_equal(json_string(info, "model", ""), k < 2 ? SAVED : "saved_model.pb");
    }
    require_refused(scratch_path(SAVED "/variables"), "a folder that has saved_model.pb");
    REQUIRE_REFUSAL(run_program("info %s --head last", paths[0]), STATUS_USAGE, "--head");
}

TEST(a_damaged_saved_model_is_refused) {
    copy_saved_model();
    for (size_t k = 0; k < COUNT_OF(saved_files); k++)
        damage(SAVED, saved_files[k], k > 0); // the metadata's later nodes are not needed
    Blob *data = fixture(SAVED, DATA);
    uint8_t *bytes = duplicate(data->bytes, data->size, 1);
    bytes[0] ^= 1;
    remove(put(SAVED, DATA, bytes, data->size));
    require_refused(scratch_path(SAVED), "variables.data-00000-of-00001");
    put(SAVED, DATA, bytes, data->size);
    require_refused(scratch_path(SAVED), "does not match the checksum");
    free(bytes);
    blob_release(data);
}

TEST(a_graph_is_refused_by_its_node) {
    const char *folder = "savedmodel-graph2-lambda", *path = scratch_path(folder);
    for (size_t k = 0; k < COUNT_OF(saved_files); k++)
        copy(folder, saved_files[k]);
    copy(folder, "saved_model.pb");
    REQUIRE_CONTAINS(run_program("info %s", path).out, "because layer lambda");
    // An operator is field 2 of a node.
    static const char *const cases[][3] = {
        {"\x12\4Tanh", "\x12\4Sinh", "in its TensorFlow graph: Sinh at "},
        {"\x12\16ReadVariableOp", "\x12\16AssignVariable", "keeps a state"},
        {"\x12\4Tanh", "\x12\4Size", "; and in its TensorFlow graph: has no recurrent"},
        {"\x12\4Tanh", "\x12\4Tile", "so few inputs"}};
    Blob *good = fixture(folder, "saved_model.pb");
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        uint8_t *bytes = duplicate(good->bytes, good->size, 1);
        size_t length = strlen(cases[k][0]);
        for (size_t at = 0; at + length <= good->size; at++)
            if (memcmp(bytes + at, cases[k][0], length) == 0)
                memcpy(bytes + at, cases[k][1], length);
        put(folder, "saved_model.pb", bytes, good->size);
        free(bytes);
        require_refused(path, cases[k][2]);
        require_refused(path, "Lambda is not supported");
    }
    blob_release(good);
    damage(folder, "saved_model.pb", false);
    put(folder, "saved_model.pb", "\b\1", 2);
    require_refused(path, "has no signature");
}

TEST(a_checkpoint_opens_with_its_architecture) {
    copy_saved_model();
    static const char FIRST[] =
        "{\"class_name\": \"Sequential\", \"config\": [{\"class_name\": \"TimeDistributed\", \"config\": "
        "{\"batch_input_shape\": [null, 3, 6, 2], \"layer\": {\"class_name\": \"Conv1D\", \"config\": {\"filters\": 3, "
        "\"kernel_size\": 2, \"activation\": \"relu\"}}}}, {\"class_name\": \"TimeDistributed\", \"config\": "
        "{\"layer\": "
        "{\"class_name\": \"MaxPooling1D\"}}}, {\"class_name\": \"TimeDistributed\", \"config\": {\"layer\": "
        "{\"class_name\": "
        "\"Flatten\"}}}, {\"class_name\": \"LSTM\", \"config\": {\"units\": 3}}";
    const char *index = scratch_path(SAVED "/" INDEX), *cases = source_path("tests/fixtures/zoo/" SAVED),
               *out = scratch_path("y.npy");
    require_refused(index, "--architecture");
    run_json("predict %s %s/x.npz --out %s --architecture %s", index, cases, out,
             scratch_text("a.json", kept(string_format("%s]}", FIRST))));
    size_t count = 0;
    const float *want = read_floats(kept(string_format("%s/y.npz", cases)), "arr_0", &count);
    REQUIRE_ALL_NEAR(read_floats(out, NULL, &count), want, count, 1e-5);
    const char *longer =
        kept(string_format("%s, {\"class_name\": \"Dense\", \"config\": {\"name\": \"head\"}}]}", FIRST));
    REQUIRE_REFUSAL(run_program("info %s --architecture %s", index, scratch_text("a.json", longer)), STATUS_FAILED,
                    "layer head: its kernel is not in the checkpoint");
}

// With the first `from` in its model.json changed.
static const char *edit_tfjs(const char *folder, const char *from, const char *to) {
    const char *json = read_text(copy(folder, "model.json")), *at = strstr(json, from);
    REQUIRE(at);
    const char *edited = kept(string_format("%.*s%s%s", (int)(at - json), json, to, at + strlen(from)));
    put(folder, "model.json", edited, strlen(edited));
    return scratch_path(folder);
}

TEST(tfjs_refuses_by_name) {
    const char *folder = "tfjs-bi", *weights = copy(folder, "weights.bin"), *outside = scratch_path("outside.bin");
    REQUIRE(link(weights, outside) == 0 && symlink(outside, scratch_path("tfjs-bi/link.bin")) == 0);
    const char *const cases[][3] = {
        {"./weights.bin", "../outside.bin", "outside the model's folder"},
        {"./weights.bin", outside, "outside the model's folder"},
        {"./weights.bin", "link.bin", "outside the model's folder"},
        {"./weights.bin", "gone.bin", "'gone.bin', which is missing"},
        {"\"shape\":[11,3]", "\"shape\":[12,3]", "copy model.json and its shards again"},
        {"\"shape\":[11,3]", "\"shape\":[100000,100000]", "weights, the limit"},
        {"\"shape\":[11,3]", "\"shape\":[-1]", "its shape is not"},
        {"\"shape\":[11,3],\"dtype\":\"float32\"", "\"shape\":[11,3],\"dtype\":\"string\"", "its dtype string"},
        {"/embeddings\"", "/table\"", "its embeddings is not in the weightsManifest"},
        {"\"weights\":[", "\"weights\":[{\"name\":\"spare/bias\",\"shape\":[0],\"dtype\":\"float32\"},",
         "spare/bias belongs to no layer"},
        {"\"modelTopology\":{", "\"modelTopology\":{\"node\":[],", "graph model"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        require_refused(edit_tfjs(folder, cases[k][0], cases[k][1]), cases[k][2]);
    copy(folder, "model.json");
    damage(folder, "model.json", true);
    damage(folder, "weights.bin", true);
}

static const char *assumptions_of(const char *path) {
    Error error;
    Model *model = model_open(&(ModelOptions){path}, &error);
    REQUIRE_OK(model, error);
    const char *text = kept(strings_join(&model->assumptions, "\n"));
    model_release(model);
    return text;
}

TEST(tfjs_says_what_it_assumes) {
    REQUIRE_CONTAINS(assumptions_of(source_path("tests/fixtures/zoo/tfjs-uint8-bigru/model")),
                     "quantised to uint8 run as float32");
    static const char *const cases[][2] = {{"tfjs-bi", "TF.js repeats its state"},
                                           {"tfjs-masking", "TF.js averages them too"}};
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        copy(cases[k][0], "weights.bin");
        assert_string_equal(assumptions_of(copy(cases[k][0], "model.json")), "");
        REQUIRE_CONTAINS(assumptions_of(edit_tfjs(cases[k][0], "tfjs-layers 4.22.0", "2.15.0")), cases[k][1]);
    }
}

RUN_TESTS(CASE(the_checksum_is_crc32c), CASE(a_saved_model_opens_by_its_folder_or_its_protobuf),
          CASE(a_damaged_saved_model_is_refused), CASE(a_graph_is_refused_by_its_node),
          CASE(a_checkpoint_opens_with_its_architecture), CASE(tfjs_refuses_by_name), CASE(tfjs_says_what_it_assumes))
