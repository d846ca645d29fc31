#include "rnnscope/engine/batch.h"
#include "rnnscope/formats/array_file.h"
#include "rnnscope/formats/model_file.h"
#include "tests/support/damage.h"
#include "tests/support/support.h"

#include <math.h>

static const char *fixture(const char *folder, const char *name) {
    return source_path(kept(string_format("tests/fixtures/%s/%s", folder, name)));
}

static Model *must_open(const char *path) {
    Error error;
    Model *model = model_open(&(ModelOptions){path}, &error);
    REQUIRE_OK(model, error);
    return model;
}

static void require_refused(const char *path, const char *words) {
    Error error;
    REQUIRE(!model_open(&(ModelOptions){path}, &error));
    REQUIRE_CONTAINS(error.message, path);
    REQUIRE_CONTAINS(error.message, words);
}

static void require_keras_outputs(const char *folder, const char *file) {
    Model *model = must_open(fixture(folder, file));
    Error error;
    Array expected;
    Predictions got;
    Engine *engine = engine_new(model, KERNEL_BEST);
    Dataset *data = dataset_open(&(DataOptions){fixture(folder, "x.npy"), .range = WHOLE_RANGE}, model, &error);
    REQUIRE_OK(data && array_open(fixture(folder, "y.npy"), NULL, &expected, &error) &&
                   predict(engine, inputs_of_dataset(data), (Workers){1}, &got, &error),
               error);
    float *want = NEW(float, array_size(&expected));
    array_read(&expected, 0, array_size(&expected), want);
    REQUIRE_ALL_NEAR(got.values, want, array_size(&expected), 1e-5);
    free(want);
    predictions_free(&got);
    array_free(&expected);
    dataset_release(data);
    engine_free(engine);
    model_release(model);
}

TEST(version_1_files_still_open) {
    require_keras_outputs("zoo/keras2-go-backwards", "version-1.safetensors");
}

TEST(refuses_what_is_not_one_whole_model) {
    require_refused(fixture("keras", "external-link.h5"), "another file");
    require_refused(fixture("keras", "external-storage.h5"), "another file");
    require_refused(fixture("arrays", "plain.npy"), "looks like data");
    Error error;
    Blob *whole = blob_open(fixture("zoo/keras2-compiled", "model.h5"), &error);
    REQUIRE_OK(whole, error);
    require_refused(scratch_file("cut.h5", whole->bytes, whole->size / 2), "cut short");
    blob_release(whole);
}

static void fill(Direction *direction, WeightKind kind, size_t rows, size_t columns) {
    Error error;
    REQUIRE_OK(tensor_allocate(&direction->weights[kind], rows, columns, &error), error);
    for (size_t k = 0; k < rows * columns; k++)
        direction->weights[kind].values[k] = 1 / (float)(k + kind + 3);
}

// Every layer is two wide, and no option is at its default.
static Model *model_of_every_kind(void) {
    static const struct {
        Layer options;
        size_t kernel_rows;
    } rows[] = {
        {{LAYER_EMBEDDING, .mask_zero = true}, 5},
        {{LAYER_MASKING, .mask_value = -0.1F}},
        {{LAYER_MASKING, .mask_value = -INFINITY}},
        {{LAYER_CONV1D, .window = {2, 2, 3, 1, 2}}, 4},
        {{LAYER_POOL, .window = {2, 1, 1, .pad_same = true, .pad_odd_before = true}, .reduction = REDUCE_MAX}},
        {{LAYER_BATCH_NORM}, 1},
        {{LAYER_LAYER_NORM, .epsilon = 1e-3F}, 1},
        {{LAYER_GRU, .direction_count = 2, .directions = {[1] = {.reads_backwards = true, .writes_backwards = true}},
          .activation = {ACTIVATION_ELU, 0.7F}, .gate_activation = {ACTIVATION_HARD_SIGMOID, 1.0F / 6},
          .reset_after = true, .zero_masked = true, .merge = MERGE_PRODUCT},
         2},
        {{LAYER_REDUCE, .reduction = REDUCE_SUM, .implicit = true}},
        {{LAYER_REPEAT, .repeats = 3}},
        {{LAYER_RNN, .directions = {{.reads_backwards = true, .writes_backwards = true}}}, 2},
        {{LAYER_LSTM}, 2},
        {{LAYER_IDENTITY}},
        {{LAYER_DENSE}, 2},
        {{LAYER_ACTIVATION, .activation = {ACTIVATION_LEAKY_RELU, 0.3F}}},
    };
    Model *model = model_new("every", "test");
    for (size_t k = 0; k < COUNT_OF(rows); k++) {
        Layer *layer = model_add(model, rows[k].options.kind, "layer"), plain = *layer;
        *layer = rows[k].options;
        layer->name = plain.name;
        layer->direction_count = MAX(layer->direction_count, 1);
        layer->window = layer->window.size ? layer->window : plain.window;
        layer->activation = layer->activation.kind ? layer->activation : plain.activation;
        layer->gate_activation = layer->gate_activation.kind ? layer->gate_activation : plain.gate_activation;
        for (size_t d = 0; rows[k].kernel_rows && d < layer->direction_count; d++) {
            fill(&layer->directions[d], WEIGHT_KERNEL, rows[k].kernel_rows, 2 * layer_gates(layer));
            if (layer_is_recurrent(layer)) {
                fill(&layer->directions[d], WEIGHT_RECURRENT, 2, 2 * layer_gates(layer));
                fill(&layer->directions[d], layer->reset_after ? WEIGHT_CANDIDATE_BIAS : WEIGHT_BIAS, 1,
                     layer->reset_after ? 2 : 2 * layer_gates(layer));
            }
        }
    }
    Error error;
    model->steps = 12;
    REQUIRE_OK(model_finish(model, &error), error);
    return model;
}

#define REQUIRE_SAME(member) REQUIRE(a->member == b->member)

static void require_same_direction(const Direction *a, const Direction *b) {
    REQUIRE_SAME(reads_backwards), REQUIRE_SAME(writes_backwards);
    for (WeightKind w = 0; w < WEIGHT_KINDS; w++) {
        REQUIRE_SAME(weights[w].rows), REQUIRE_SAME(weights[w].columns), REQUIRE_SAME(weights[w].absent);
        REQUIRE_ALL_NEAR(a->weights[w].values, b->weights[w].values, a->weights[w].rows * a->weights[w].columns, 0);
    }
}

static void require_same_layer(const Layer *a, const Layer *b) {
    REQUIRE_SAME(kind), REQUIRE_SAME(implicit), REQUIRE_SAME(units), REQUIRE_SAME(direction_count);
    REQUIRE_SAME(activation.kind), REQUIRE_SAME(activation.alpha), REQUIRE_SAME(gate_activation.kind);
    REQUIRE_SAME(gate_activation.alpha), REQUIRE_SAME(reset_after), REQUIRE_SAME(zero_masked), REQUIRE_SAME(merge);
    REQUIRE_SAME(mask_zero), REQUIRE_SAME(mask_value), REQUIRE_SAME(epsilon), REQUIRE_SAME(reduction);
    REQUIRE_SAME(window.size), REQUIRE_SAME(window.stride), REQUIRE_SAME(window.dilation), REQUIRE_SAME(repeats);
    REQUIRE_SAME(window.pad_before), REQUIRE_SAME(window.pad_after), REQUIRE_SAME(window.pad_same);
    REQUIRE_SAME(window.pad_odd_before);
    for (size_t d = 0; d < a->direction_count; d++)
        require_same_direction(&a->directions[d], &b->directions[d]);
}

static bool opens(const char *path, Error *error) {
    Model *model = model_open(&(ModelOptions){path}, error);
    bool opened = model != NULL;
    model_release(model);
    return opened;
}

TEST(every_kind_of_layer_survives_saving_and_damage) {
    Model *a = model_of_every_kind();
    const char *path = scratch_path("every.safetensors");
    Error error;
    REQUIRE_OK(model_save(a, path, &error), error);
    Model *b = must_open(path);
    REQUIRE_SAME(layer_count), REQUIRE_SAME(steps), REQUIRE_SAME(features);
    for (size_t l = 0; l < a->layer_count; l++)
        require_same_layer(&a->layers[l], &b->layers[l]);
    model_release(a);
    model_release(b);
    require_survives_damage(path, opens);
    require_survives_damage(fixture("zoo/native-version-2-shared", "model.safetensors"), opens);
}

RUN_TESTS(CASE(version_1_files_still_open), CASE(refuses_what_is_not_one_whole_model),
          CASE(every_kind_of_layer_survives_saving_and_damage))
