// What the ONNX reader refuses, guards and assumes. test_zoo.c checks its arithmetic.
#include "formats/onnx/builder.h"
#include "rnnscope/base/file.h"
#include "rnnscope/formats/model_file.h"
#include "tests/support/damage.h"
#include "tests/support/support.h"

#include <unistd.h>

static const char *fixture(const char *name) {
    return source_path(kept(string_format("tests/fixtures/%s", name)));
}

static bool opens(const char *path, Error *error) {
    Model *model = model_open(&(ModelOptions){.path = path}, error);
    model_release(model);
    return model != NULL;
}

static void require_refused(const char *path, const char *part) {
    Error error;
    if (opens(path, &error))
        test_fail(__FILE__, __LINE__, "%s opens", path);
    REQUIRE_CONTAINS(error.message, path);
    REQUIRE_CONTAINS(error.message, part);
    REQUIRE_CONTAINS(error.message, "; ");
}

TEST(refusals_name_the_node_and_the_reason) {
    static const char *const cases[][2] = {
        {"peepholes", "LSTM node 'lstm1': peepholes"},
        {"clip", "GRU node 'gru1': its clip"},
        {"input-forget", "LSTM node 'lstm1': input_forget"},
        {"activations", "LSTM node 'lstm1': its activations differ"},
        {"loop", "Loop node 'loop0'"},
        {"deep-loops", "levels of nesting"},
        {"unrolled", "no recurrent node"},
        {"unrolled-start", "no standard cell"},
        {"operator", "Sin node 'sin4'"},
        {"attribute", "Relu node 'relu4': its attribute 'slope'"},
        {"by-length", "change with the number of steps"},
        {"first-half", "change with the number of steps"},
        {"softmax-over-batch", "Softmax node 'softmax4': runs over an axis of size 1"},
        {"rounding", "Cast node 'cast4': rounds the data"},
        {"huge", "ConstantOfShape node 'constantofshape0': is larger"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        require_refused(fixture(phrase("onnx/%s.onnx", cases[k][0]).text), cases[k][1]);
}

// unrolled-start and zoo/onnx-built-odd-* each differ from this one in a single step.
TEST(regular_steps_are_one_layer) {
    Error error;
    REQUIRE_OK(opens(fixture("onnx/unrolled-regular.onnx"), &error), error);
}

TEST(a_loop_without_end_meets_a_limit) {
    require_refused(fixture("onnx/endless-loop.onnx"), "the limit");
}

TEST(a_head_is_a_usage_error) {
    Error error;
    REQUIRE(!model_open(&(ModelOptions){.path = fixture("zoo/onnx-gru/model.onnx"), .head = "last"}, &error));
    REQUIRE(error.status == STATUS_USAGE);
    REQUIRE_CONTAINS(error.message, "--head");
}

static void require_chain(const char *name, size_t steps, const char *kinds) {
    Error error;
    Model *model = model_open(&(ModelOptions){.path = fixture(phrase("zoo/%s/model.onnx", name).text)}, &error);
    REQUIRE_OK(model, error);
    Text found = {0};
    for (size_t l = 0; l < model->layer_count; l++)
        text_add(&found, "%s%s", l ? " " : "", layer_kind_name(model->layers[l].kind));
    assert_string_equal(kept(text_take(&found)), kinds);
    assert_int_equal(model->steps, steps);
    model_release(model);
}

TEST(a_graph_becomes_the_layers_that_its_author_wrote) {
    require_chain("onnx-sequence-first", 8, "lstm reduce dense");
    require_chain("onnx-built-unrolled-head", 6, "lstm dense activation");
    require_chain("onnx-built-two-nodes-both-ways", 0, "gru reduce dense");
    require_chain("onnx-built-reverse-repeat", 0, "rnn reduce repeat lstm dense");
    require_chain("onnx-built-loops-on-ids", 0, "embedding gru gru reduce dense");
    require_chain("onnx-export-loop", 0, "lstm reduce dense");
    require_chain("onnx-export-cells", 4, "lstm rnn dense");
    require_chain("onnx-export-keras-text", 4, "embedding lstm reduce dense activation");
    require_chain("onnx-torch-norms", 12,
                  "lstm reduce layer_norm batch_norm dense activation dense activation layer_norm activation dense "
                  "activation batch_norm activation batch_norm activation activation activation activation activation");
    require_chain("onnx-graph-label-and-scores", 0, "gru reduce dense");
    require_chain("onnx-graph-dynamic-uint8", 0, "embedding lstm reduce dense");
    require_chain("onnx-graph-qdq-int8", 0, "gru reduce dense activation dense");
    require_chain("onnx-graph-named-step", 0, "lstm input pick_step dense");
    require_chain("onnx-export-keras-autoencoder", 4, "gru reduce repeat lstm dense");
}

static Model *open_case(const char *name) {
    Error error;
    Model *model = model_open(&(ModelOptions){.path = fixture(phrase("zoo/onnx-%s/model.onnx", name).text)}, &error);
    REQUIRE_OK(model, error);
    return model;
}

TEST(attention_and_loops_are_found_however_they_are_written) {
    static const struct {
        const char *name;
        size_t rnns, heads;
    } cases[] = {{"graph-masked-pooling", 1, 1}, {"graph-packed", 2, 1},      {"graph-heads", 1, 2},
                 {"graph-causal", 1, 2},         {"graph-additive", 2, 1},    {"graph-masked-cell", 1, 0},
                 {"graph-fed-back", 3, 0},       {"export-keras-mask", 1, 0}, {"graph-cut-cells", 2, 0}};
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        Model *model = open_case(cases[k].name);
        assert_int_equal(model->rnn_count, cases[k].rnns);
        assert_int_equal(model->attention_count ? model->attentions[0].heads : 0, cases[k].heads);
        model_release(model);
    }
}

TEST(a_layer_called_twice_has_one_set_of_weights) {
    Model *model = open_case("graph-additive");
    size_t embeddings = 0, shared = 0;
    for (const Layer *layer = model->layers; layer < model->layers + model->layer_count; layer++) {
        embeddings += layer->kind == LAYER_EMBEDDING;
        shared += layer->shares != 0;
    }
    REQUIRE(embeddings == 2 && shared == 1);
    model_release(model);
}

static bool assumes(const char *name, const char *part) {
    Model *model = open_case(name);
    bool found = strstr(kept(strings_join(&model->assumptions, "\n")), part);
    model_release(model);
    return found;
}

TEST(what_is_assumed_or_left_out_is_said) {
    static const char *const cases[][2] = {
        {"built-voice-detector", "'sr' is taken as 16000"},
        {"built-voice-detector", "so short that one step"},
        {"graph-label-and-scores", "is left out"},
        {"graph-dynamic-uint8", "uint8"},
        {"graph-qdq-int8", "int8"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        REQUIRE(assumes(cases[k][0], cases[k][1]) && !assumes("graph-states", cases[k][1]));
}

// Copies the external data, less its last `cut` bytes.
static const char *place_data(const char *name, size_t cut) {
    Error error;
    Blob *blob = blob_open(fixture("onnx/external.data"), &error);
    REQUIRE_OK(blob && file_make_parents(scratch_path(name), &error), error);
    const char *path = scratch_file(name, blob->bytes, blob->size - cut);
    blob_release(blob);
    return path;
}

// A copy in the folder "in" that names another location, of the same length.
static const char *model_naming(const char *location) {
    const char *stored = "external.data";
    size_t length = strlen(stored);
    Error error;
    Blob *blob = blob_open(fixture("onnx/external.onnx"), &error);
    REQUIRE(blob && strlen(location) == length);
    uint8_t *bytes = duplicate(blob->bytes, blob->size, 1);
    for (size_t at = 0; at + length <= blob->size; at++)
        if (memcmp(bytes + at, stored, length) == 0)
            memcpy(bytes + at, location, length);
    const char *path = scratch_file("in/model.onnx", bytes, blob->size);
    free(bytes);
    blob_release(blob);
    return path;
}

TEST(external_data_comes_only_from_the_folder_of_the_model) {
    Error error;
    const char *inside = place_data("in/sub/good.data", 0), *outside = place_data("inner.data", 0);
    place_data("in/shortened.bin", 1);
    REQUIRE(symlink(inside, scratch_path("in/link-in-1.bin")) == 0);
    REQUIRE(symlink(outside, scratch_path("in/link-out1.bin")) == 0);
    REQUIRE(symlink("..", scratch_path("in/up")) == 0);
    REQUIRE_OK(opens(model_naming("sub/good.data"), &error), error);
    REQUIRE_OK(opens(model_naming("link-in-1.bin"), &error), error);
    require_refused(model_naming("../inner.data"), "outside the model's folder");
    require_refused(model_naming("/no/such.data"), "outside the model's folder");
    require_refused(model_naming("link-out1.bin"), "outside the model's folder");
    require_refused(model_naming("up/inner.data"), "outside the model's folder");
    require_refused(model_naming("external.data"), "is missing");
    require_refused(model_naming("shortened.bin"), "past the end");
    remove(scratch_path("in/up"));
}

TEST(damaged_copies_are_survived) {
    static const char *const names[] = {
        "built-unrolled-head", "built-unit-axis-conv", "built-reverse-repeat", "built-two-nodes-both-ways",
        "torch-norms",         "export-cells",         "export-loop",          "export-fused",
        "graph-heads",         "graph-packed",         "graph-dynamic-uint8",  "built-voice-detector"};
    for (size_t k = 0; k < COUNT_OF(names); k++)
        require_survives_damage(fixture(phrase("zoo/onnx-%s/model.onnx", names[k]).text), opens);
}

TEST(a_streaming_model_takes_any_length_from_a_zero_state) {
    Error error;
    Model *model = model_open(&(ModelOptions){.path = shared_path("wild/dtln_stream/model.onnx")}, &error);
    REQUIRE_OK(model, error);
    REQUIRE(model->steps == 0 && model->rnn_count == 2);
    REQUIRE_CONTAINS(kept(strings_join(&model->assumptions, "\n")), "each input starts from a zero state");
    model_release(model);
}

TEST(a_graph_built_in_memory_is_traced) {
    OnnxGraph *graph = onnx_graph_new();
    const char *x = onnx_add_input(graph, "x", TYPE_F32, 3, (size_t[]){0, 0, 2});
    OnnxNode *turn = ONNX_NODE(graph, "Transpose", x);
    onnx_set_ints(turn, "perm", (int64_t[]){1, 0, 2}, 3);
    Array kernel = array_of(TYPE_I8, (int8_t[]){3, -4}, 3, (size_t[]){1, 1, 2});
    const char *inputs[] = {onnx_output(turn, 0), onnx_add_array(graph, &kernel),
                            onnx_add_floats(graph, &(float){0.5F}, 3, (size_t[]){1, 1, 1})};
    onnx_name_nodes(graph, "cell");
    OnnxNode *cell = onnx_add_node(graph, "RNN", inputs, 3, 2);
    onnx_set_texts(cell, "activations", (const char *[]){"Relu"}, 1);
    onnx_add_output(graph, "y", ONNX_APPLY(graph, "Gather", onnx_output(cell, 1), onnx_add_int(graph, -1)));
    Error error;
    Model *model = model_new("built", "test");
    REQUIRE_OK(onnx_trace(graph, "test", model, &error) && model_finish(model, &error), error);
    onnx_graph_free(graph);
    const Tensor *weights = model->layers[0].directions[0].weights;
    REQUIRE(model->layer_count == 2 && model->layers[0].activation.kind == ACTIVATION_RELU);
    REQUIRE(weights[WEIGHT_KERNEL].values[1] == -4 && weights[WEIGHT_RECURRENT].values[0] == 0.5F);
    model_release(model);
}

RUN_TESTS(CASE(attention_and_loops_are_found_however_they_are_written),
          CASE(a_layer_called_twice_has_one_set_of_weights), CASE(what_is_assumed_or_left_out_is_said),
          CASE(a_graph_built_in_memory_is_traced), CASE(refusals_name_the_node_and_the_reason),
          CASE(regular_steps_are_one_layer), CASE(a_loop_without_end_meets_a_limit), CASE(a_head_is_a_usage_error),
          CASE(a_graph_becomes_the_layers_that_its_author_wrote),
          CASE(external_data_comes_only_from_the_folder_of_the_model), CASE(damaged_copies_are_survived),
          CASE(a_streaming_model_takes_any_length_from_a_zero_state))
