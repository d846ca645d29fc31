// What the TFLite reader finds, says and refuses. test_zoo.c compares its outputs with the interpreter's.
#include "formats/tflite/tflite.h"
#include "rnnscope/formats/array_file.h"
#include "rnnscope/formats/model_file.h"
#include "tests/support/damage.h"
#include "tests/support/program.h"

#include <math.h>

static const char FUSED[] = "conv-keras2-one+integer", LOOPS[] = "stacked-keras3-one";
static const char FLEX[] = "masked_ids-keras2-open+flex", STREAM[] = "stream-keras3-one";

static const char *file_of(const char *name, const char *file) {
    return source_path(kept(string_format("tests/fixtures/zoo/tflite-%s/%s", name, file)));
}

static const char *fixture(const char *name) {
    return file_of(name, "model.tflite");
}

static Model *opened(const char *path) {
    Error error;
    Model *model = model_open(&(ModelOptions){path}, &error);
    REQUIRE_OK(model, error);
    return model;
}

static const char *assumptions(const char *name) {
    Model *model = opened(fixture(name));
    const char *all = kept(strings_join(&model->assumptions, "\n"));
    model_release(model);
    return all;
}

// A fixture in memory, to be changed and then opened.
typedef struct {
    uint8_t *bytes;
    Reader reader;
} Copy;

static Copy *copy_of(const char *name) {
    static Copy copy;
    Error error;
    Blob *blob = blob_open(fixture(name), &error);
    REQUIRE_OK(blob, error);
    copy = (Copy){.bytes = duplicate(blob->bytes, blob->size, 1)};
    copy.reader.file = (Flatbuffer){copy.bytes, blob->size};
    copy.reader.root = flat_root(&copy.reader.file);
    blob_release(blob);
    return &copy;
}

static Operator first_operator(Copy *copy, int64_t subgraph, const char *name) {
    OnnxGraph *graph = onnx_graph_new();
    Scope scope = scope_open(&copy->reader, graph, subgraph);
    Operator op = {0};
    for (size_t k = 0; k < scope.operators.count && !string_equal(op.name.text, name); k++)
        op = scope_operator(&scope, k);
    scope_close(&scope);
    onnx_graph_free(graph);
    op.scope = NULL;
    assert_string_equal(op.name.text, name);
    return op;
}

static void set_item(Copy *copy, FlatVector list, size_t index, int32_t value) {
    REQUIRE(index < list.count);
    memcpy(copy->bytes + list.at + index * sizeof value, &value, sizeof value);
}

// Sets the low byte of a field that is present.
static void set_field(Copy *copy, FlatTable table, size_t field, uint8_t value) {
    int32_t back;
    memcpy(&back, copy->bytes + table.at, sizeof back);
    size_t offset = unsigned_at(copy->bytes + table.at - back + 4 + 2 * field, 2, false);
    REQUIRE(offset);
    copy->bytes[table.at + offset] = value;
}

static void require_refused(Copy *copy, const char *part) {
    const char *path = scratch_file("edited.tflite", copy->bytes, copy->reader.file.size);
    free(copy->bytes);
    Error error;
    REQUIRE(!model_open(&(ModelOptions){path}, &error));
    REQUIRE_CONTAINS(error.message, part);
}

TEST(loops_become_layers_with_gates) {
    Model *model = opened(fixture(LOOPS));
    assert_string_equal(model->format, "tflite");
    REQUIRE(model->rnn_count == 3 && model->steps == 8 && model->features == 3 && model->assumptions.count == 0);
    assert_string_equal(model->rnns[0].name, "gru");
    assert_string_equal(model->rnns[1].name, "lstm");
    assert_string_equal(model->rnns[2].name, "rnn");
    REQUIRE(!model_is_stateful(model));
    model_release(model);
    Error error;
    REQUIRE(!model_open(&(ModelOptions){fixture(LOOPS), .head = "mean"}, &error) && error.status == STATUS_USAGE);
}

TEST(an_open_length_stays_open) {
    Model *model = opened(fixture("ids-keras3-open+flex+anylength"));
    REQUIRE(model->steps == 0);
    model_release(model);
}

TEST(says_what_it_leaves_out) {
    REQUIRE_CONTAINS(assumptions(FUSED), "int8 run as float32; the file's own runtime also rounds activations");
    REQUIRE_CONTAINS(assumptions(FUSED), "input 'x' is int8 in the file");
    REQUIRE_CONTAINS(assumptions("wide_gru-keras3-one+half"), "float16 run as float32, as in the file's own runtime");
    REQUIRE_CONTAINS(assumptions("stateful-keras2-one+used"), "the state that the model was converted in");
    assert_string_equal(assumptions("stateful_gru-keras3-one"), "");
}

// The interpreter made y by feeding the state back over 8 frames.
TEST(a_streaming_model_carries_its_state_between_inputs) {
    enum { FRAMES = 8, FEATURES = 3, CLASSES = 3 };
    const float *x = read_floats(file_of(STREAM, "x.npy"), NULL, &(size_t){0});
    const float *y = read_floats(file_of(STREAM, "y.npy"), NULL, &(size_t){0});
    const char *halves = scratch_path("halves.npy"), *out = scratch_path("y.npy");
    Array array = array_of(TYPE_F32, x, 3, (size_t[]){2, FRAMES / 2, FEATURES});
    Error error;
    REQUIRE_OK(npy_write(halves, &array, &error), error);
    run_json("predict %s %s --state carry --out %s", fixture(STREAM), halves, out);
    REQUIRE_ALL_NEAR(read_floats(out, NULL, &(size_t){0}), y, (size_t)FRAMES * CLASSES, 1e-5);
    out = scratch_path("reset.npy");
    run_json("predict %s %s --out %s", fixture(STREAM), halves, out);
    size_t second = (size_t)FRAMES / 2 * CLASSES;
    REQUIRE(fabsf(read_floats(out, NULL, &(size_t){0})[second] - y[second]) > 1e-3);
}

static const char *diff_with_source(const char *name) {
    return run_program("diff %s %s %s", file_of(name, "source.h5"), fixture(name), file_of(name, "x.npy")).out;
}

TEST(diff_against_the_source_finds_the_rounding_and_no_more) {
    REQUIRE_CONTAINS(diff_with_source(LOOPS), "The two agree");
    REQUIRE_CONTAINS(diff_with_source(FUSED), "rounded to int8");
}

TEST(what_cannot_run_is_refused_by_name) {
    Copy *copy = copy_of(FUSED);
    Operator lstm = first_operator(copy, 0, "UNIDIRECTIONAL_SEQUENCE_LSTM");
    set_item(copy, lstm.inputs, 16, (int32_t)op_tensor(&lstm, 5));
    require_refused(copy, "a cell with a projection is not supported");

    copy = copy_of(FLEX);
    FlatVector codes = flat_list(copy->reader.root, MODEL_CODES);
    for (size_t k = 0; k < codes.count; k++)
        if (string_equal(flat_text(flat_table_at(codes, k), 1).text, "FlexTensorListStack"))
            copy->bytes[flat_vector(flat_table_at(codes, k), 1, 1).at] = 'X';
    require_refused(copy, "operator XlexTensorListStack, for '");

    Outcome outcome = run_program("info %s", fixture("argmax-keras2-one"));
    REQUIRE_REFUSAL(outcome, STATUS_FAILED, "operator ARG_MAX");
    REQUIRE_CONTAINS(outcome.err, "convert the model with its scores as the output");
}

TEST(a_subgraph_cannot_hold_itself) {
    Copy *copy = copy_of("stateful_gru-keras3-one");
    set_field(copy, first_operator(copy, 0, "CALL_ONCE").options, 0, 0);
    require_refused(copy, "subgraphs inside one another");
}

TEST(indices_and_shapes_are_checked) {
    Copy *copy = copy_of(LOOPS);
    set_item(copy, first_operator(copy, 0, "FULLY_CONNECTED").inputs, 1, 1000000);
    require_refused(copy, "damaged or incomplete TFLite file");

    copy = copy_of(FUSED);
    Operator dense = first_operator(copy, 0, "FULLY_CONNECTED");
    FlatVector tensors = flat_list(flat_table_at(flat_list(copy->reader.root, MODEL_SUBGRAPHS), 0), SUBGRAPH_TENSORS);
    set_item(copy, flat_list(flat_table_at(tensors, (size_t)op_tensor(&dense, 1)), TENSOR_SHAPE), 1, INT32_MAX);
    require_refused(copy, "too few for its shape");
}

static bool open_model(const char *path, Error *error) {
    Model *model = model_open(&(ModelOptions){path}, error);
    model_release(model);
    return model != NULL;
}

TEST(survives_damage) {
    require_survives_damage(fixture(FUSED), open_model);
    require_survives_damage(fixture(FLEX), open_model);
}

RUN_TESTS(CASE(loops_become_layers_with_gates), CASE(an_open_length_stays_open), CASE(says_what_it_leaves_out),
          CASE(a_streaming_model_carries_its_state_between_inputs),
          CASE(diff_against_the_source_finds_the_rounding_and_no_more), CASE(what_cannot_run_is_refused_by_name),
          CASE(a_subgraph_cannot_hold_itself), CASE(indices_and_shapes_are_checked), CASE(survives_damage))
