#include "rnnscope/base/random.h"
#include "rnnscope/data/task.h"
#include "rnnscope/formats/array_file.h"
#include "rnnscope/formats/model_file.h"
#include "tests/support/support.h"

#include <math.h>

static const float zeros[128];

static const char *saved(const char *name, Array array) {
    const char *path = scratch_path(name);
    Error error;
    REQUIRE_OK(npy_write(path, &array, &error), error);
    return path;
}

// Reads [8, 4], and ends in a softmax over 3 classes.
static Model *classifier(void) {
    Error error;
    Model *model = model_open(&(ModelOptions){source_path("tests/fixtures/zoo/keras2-go-backwards/model.h5")}, &error);
    REQUIRE_OK(model, error);
    return model;
}

TEST(fits_shapes_to_the_model) {
    static const struct {
        size_t rank, shape[4], inputs;
    } cases[] = {{3, {2, 8, 4}, 2},    {2, {8, 4}, 1},    {2, {3, 32}, 3},   {4, {2, 8, 2, 2}, 2},
                 {4, {2, 1, 8, 4}, 2}, {3, {2, 4, 8}, 0}, {3, {2, 7, 4}, 0}, {1, {8}, 0}};
    Model *model = classifier();
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        Array array = array_of(TYPE_F32, zeros, cases[k].rank, cases[k].shape);
        Error error;
        Dataset *data = dataset_open(&(DataOptions){saved("x.npy", array), .range = WHOLE_RANGE}, model, &error);
        REQUIRE((data ? data->count : 0) == cases[k].inputs);
        if (data) {
            REQUIRE(data->steps == 8 && data->features == 4 && data->assumptions.count == (k > 0));
        } else {
            REQUIRE_CONTAINS(error.message, array_shape_text(&array).text);
            REQUIRE_CONTAINS(error.message, "[inputs, 8, 4]");
        }
        dataset_release(data);
    }
    model_release(model);
}

TEST(scales_bytes_and_keeps_labels_with_their_inputs) {
    DataOptions options = {source_path("tests/fixtures/arrays/labelled.npz"), .range = {1, 9}};
    Error error;
    float x[12];
    Dataset *data = dataset_open(&options, NULL, &error);
    REQUIRE_OK(data, error);
    REQUIRE(data->kind == DATA_IMAGE && data->first == 1 && data->count == 1 && data->labels[0] == 0);
    dataset_read(data, 0, x);
    REQUIRE_NEAR(x[1], 13.0 / 255, 1e-7);
    dataset_release(data);
    options.scale = "1,1/2,3,4", options.offset = "-1", options.kind = "numbers";
    REQUIRE_OK(data = dataset_open(&options, NULL, &error), error);
    dataset_read(data, 0, x);
    REQUIRE(data->kind == DATA_NUMBERS && x[1] == 5.5F);
    dataset_release(data);
    options.labels = saved("y.npy", array_of(TYPE_F32, zeros, 1, (size_t[]){3}));
    REQUIRE(!dataset_open(&options, NULL, &error));
    REQUIRE_CONTAINS(error.message, "[3], and labelled.npz has 2 inputs");
}

TEST(tells_pictures_from_sensors_of_the_same_shape_and_range) {
    enum { INPUTS = 20, SIDE = 12 };
    static float x[INPUTS][SIDE][SIDE];
    for (uint64_t seed = 0; seed < 20; seed++) {
        Random random = random_stream(seed, 0);
        bool is_picture = seed % 2;
        for (size_t k = 0; k < (size_t)INPUTS * SIDE; k++) {
            // A soft spot in each picture; a slow wave of its own for each sensor.
            double middle = random_between(&random, 2, SIDE - 2);
            for (size_t at = 0; at < SIDE; at++)
                *(is_picture ? &x[k / SIDE][k % SIDE][at] : &x[k / SIDE][at][k % SIDE]) =
                    (float)(is_picture ? exp(-pow((double)at - middle, 2) / 4)
                                       : 0.5 + 0.5 * sin(middle + 0.2 * (double)at));
        }
        Error error;
        const char *path = saved("x.npy", array_of(TYPE_F32, x, 3, (size_t[]){INPUTS, SIDE, SIDE}));
        Dataset *data = dataset_open(&(DataOptions){path, .range = WHOLE_RANGE}, NULL, &error);
        REQUIRE_OK(data, error);
        REQUIRE(data->kind == (is_picture ? DATA_IMAGE : DATA_NUMBERS));
        dataset_release(data);
    }
}

TEST(names_the_place_of_a_bad_value) {
    Error error;
    const char *path = saved("x.npy", array_of(TYPE_F32, (float[]){0, 0, NAN, 0}, 3, (size_t[]){2, 1, 2}));
    REQUIRE(!dataset_open(&(DataOptions){path, .range = WHOLE_RANGE}, NULL, &error));
    REQUIRE_CONTAINS(error.message, "input 1, step 0, feature 0 is NaN");
    path = saved("x.npy", array_of(TYPE_I32, (int32_t[]){1, 2, 3, -1}, 2, (size_t[]){2, 2}));
    REQUIRE(!dataset_open(&(DataOptions){path, .range = WHOLE_RANGE}, NULL, &error));
    REQUIRE_CONTAINS(error.message, "input 1, step 1 is -1");
}

TEST(labels_choose_the_task_and_score_it) {
    static const struct {
        size_t width;
        float labels[6];
        TaskKind kind;
        double score, first_error;
    } cases[] = {
        {1, {2, 1}, TASK_CLASSIFY, 0.5, 0.3},
        {3, {0, 0, 1, 0, 1, 0}, TASK_CLASSIFY, 0.5, 0.3},
        {3, {0.6F, 0.7F, 1.2F, 0, 0, -0.5F}, TASK_REGRESS, 0.5, 0.5},
    };
    static const float outputs[2][3] = {{0.1F, 0.2F, 0.7F}, {0.5F, 0.5F, 0}};
    Model *model = classifier();
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        DataOptions options = {saved("x.npy", array_of(TYPE_F32, zeros, 3, (size_t[]){2, 8, 4})),
                               saved("y.npy", array_of(TYPE_F32, cases[k].labels, 2, (size_t[]){2, cases[k].width})),
                               WHOLE_RANGE};
        Error error;
        Task task;
        Score score = {0};
        Dataset *data = dataset_open(&options, model, &error);
        REQUIRE_OK(data && task_init(&task, &(TaskOptions){0}, model, data, &error), error);
        REQUIRE(task.kind == cases[k].kind);
        for (size_t position = 0; position < 2; position++)
            score_add(&score, &task, data, position, outputs[position]);
        REQUIRE_NEAR(score_value(&score, &task), cases[k].score, 1e-6);
        REQUIRE_NEAR(task_error(&task, data, 0, outputs[0]), cases[k].first_error, 1e-6);
        data->labels[0] = 3;
        REQUIRE(task_check_labels(&task, data, &error) == (cases[k].width > 1));
        task_free(&task);
        dataset_release(data);
    }
    model_release(model);
}

RUN_TESTS(CASE(fits_shapes_to_the_model), CASE(scales_bytes_and_keeps_labels_with_their_inputs),
          CASE(tells_pictures_from_sensors_of_the_same_shape_and_range), CASE(names_the_place_of_a_bad_value),
          CASE(labels_choose_the_task_and_score_it))
