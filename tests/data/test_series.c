// Windows, targets, scaling and labels, with values worked by hand.
#include "rnnscope/data/series.h"
#include "rnnscope/data/task.h"
#include "rnnscope/formats/array_file.h"
#include "tests/support/program.h"

#include <math.h>

static const char TABLE[] = "when,load,flat,price,state\n"
                            "2024-03-05 10:00,2,7,10,low\n"
                            "2024-03-05 11:00,4,7,20,low\n"
                            "2024-03-05 12:00,4,7,30,high\n"
                            "2024-03-05 13:00,6,7,40,low\n"
                            "2024-03-05 15:00,10,7,50,high\n";

// Reads two steps. Its weights do not matter here.
static Model *model_of(size_t features, size_t outputs) {
    Error error;
    Model *model = model_new("model", "pytorch-zip");
    model->steps = 2;
    model->features = features;
    Tensor *rnn = model_add(model, LAYER_RNN, "rnn")->directions[0].weights;
    REQUIRE(tensor_allocate(&rnn[WEIGHT_KERNEL], features, 1, &error) &&
            tensor_allocate(&rnn[WEIGHT_RECURRENT], 1, 1, &error));
    model_add_final_state(model);
    REQUIRE(tensor_allocate(&model_add(model, LAYER_DENSE, "dense")->directions[0].weights[WEIGHT_KERNEL], 1, outputs,
                            &error));
    REQUIRE_OK(model_finish(model, &error), error);
    return model;
}

typedef struct {
    Dataset *data;
    Task task;
    Error error;
    float last[8]; // the last input
} Opened;

// The result lasts until the next call. Its data is NULL after an error.
static const Opened *try_open(DataOptions options, size_t features, size_t outputs) {
    static Opened opened;
    dataset_release(opened.data);
    task_free(&opened.task);
    options.path = options.path ? options.path : scratch_text("table.csv", TABLE);
    options.range = options.range.end ? options.range : WHOLE_RANGE;
    Model *model = model_of(features, outputs);
    opened = (Opened){0};
    opened.data = dataset_open(&options, model, &opened.error);
    if (opened.data && task_init(&opened.task, &(TaskOptions){0}, model, opened.data, &opened.error)) {
        dataset_read(opened.data, opened.data->count - 1, opened.last);
    } else {
        dataset_release(opened.data);
        opened.data = NULL;
    }
    model_release(model);
    return &opened;
}

static const Opened *open_data(DataOptions options, size_t features, size_t outputs) {
    const Opened *opened = try_open(options, features, outputs);
    REQUIRE_OK(opened->data, opened->error);
    return opened;
}

#define REQUIRE_FLOATS(got, ...)                                                                                       \
    REQUIRE_ALL_NEAR(got, ((float[]){__VA_ARGS__}), COUNT_OF(((float[]){__VA_ARGS__})), 1e-5)

TEST(cuts_windows_and_finds_their_targets) {
    const Opened *opened = open_data((DataOptions){0}, 3, 1);
    size_t position;
    REQUIRE(opened->data->count == 4 && string_equal(opened->data->feature_names.items[2], "price"));
    REQUIRE_FLOATS(opened->last, 6, 7, 40, 10, 7, 50);
    REQUIRE(series_find_time(opened->data, NOT_FOUND, "5 Mar 2024 1:00 pm", &position) && position == 2);
    REQUIRE_CONTAINS(kept(strings_join(&opened->data->assumptions, "\n")), "has a gap in 1 place, first at line 6");

    opened = open_data((DataOptions){.input = "price,load", .labels = "LOAD", .horizon = 2}, 2, 1);
    REQUIRE(opened->data->count == 2 && series_target_feature(opened->data) == 1 && series_horizon(opened->data) == 2);
    REQUIRE_FLOATS(opened->data->labels, 6, 10);
    REQUIRE(string_equal(series_time(opened->data, 1, 3), "2024-03-05 15:00") && !series_time(opened->data, 1, 4));

    opened = open_data((DataOptions){.input = "load", .labels = "price"}, 1, 2);
    REQUIRE(opened->data->count == 2 && opened->task.kind == TASK_REGRESS);
    REQUIRE_FLOATS(opened->data->labels, 30, 40, 40, 50);
}

TEST(reads_long_arrays_and_flattened_rows) {
    const char *path = scratch_path("long.npy");
    Error error;
    Array rows = array_of(TYPE_F64, (double[]){1, 10, 2, 20, 3, 30, 4, 40}, 2, (size_t[]){4, 2});
    REQUIRE_OK(npy_write(path, &rows, &error), error);
    const Opened *opened = open_data((DataOptions){path, "1", .normalise = "minmax"}, 2, 1);
    REQUIRE_FLOATS(opened->last, 1 / 3.0F, 1 / 3.0F, 2 / 3.0F, 2 / 3.0F);
    REQUIRE_FLOATS(opened->data->labels, 30, 40);
    REQUIRE(!open_data((DataOptions){path, "load", .input = "a,b", .secondary = true}, 2, 1)->data->labels);
    REQUIRE(try_open((DataOptions){path, .input = "a,b"}, 2, 1)->error.status == STATUS_USAGE);

    opened = open_data((DataOptions){scratch_text("flat.csv", "y,a,b,c,d\n1,1,2,3,4\n0,5,6,7,8\n"), "y"}, 2, 2);
    REQUIRE_FLOATS(opened->last, 5, 6, 7, 8);
    REQUIRE_FLOATS(opened->data->labels, 1, 0);
}

TEST(scales_inputs_and_brings_outputs_back) {
    const Opened *opened =
        open_data((DataOptions){.input = "load,flat", .labels = "price", .normalise = "minmax:-1:1"}, 2, 1);
    REQUIRE_FLOATS(opened->last, -0.5F, -1, 0, -1);
    REQUIRE_NEAR(task_value(&opened->task, (float[]){0.5F}, 0), 40, 1e-5);

    // Inputs 0:1 cover rows 0 and 1, where load has mean 3 and deviation 1.
    const char *path = scratch_text("reference.csv", TABLE);
    opened = open_data(
        (DataOptions){
            .input = "load,flat", .labels = "load", .normalise = "zscore", .fit_path = path, .fit_range = {0, 1}},
        2, 1);
    REQUIRE_FLOATS(opened->last, 1, 0, 3, 0);
    REQUIRE_NEAR(task_value(&opened->task, (float[]){2}, 0), 5, 1e-5);

    REQUIRE(!strstr(kept(strings_join(&opened->data->assumptions, "\n")), "in the labels' units"));
    opened = open_data((DataOptions){.labels = scratch_text("y.txt", "0.5\n1\n2\n"), .normalise = "zscore"}, 3, 1);
    REQUIRE_CONTAINS(kept(strings_join(&opened->data->assumptions, "\n")), "in the labels' units");

    path = scratch_text("scaler.json", "{\"scale_\": [2, 1, 10], \"mean_\": [4, 7, 30]}");
    opened = open_data((DataOptions){.input = "load", .labels = "price", .scaler = path}, 1, 1);
    REQUIRE_FLOATS(opened->last, 0, 1);
    REQUIRE_NEAR(task_value(&opened->task, (float[]){1}, 0), 40, 1e-5);

    path = scratch_text("scaler.json", "{\"scale_\": [0.5], \"min_\": [-1]}");
    REQUIRE_FLOATS(open_data((DataOptions){.input = "load", .scaler = path}, 1, 1)->last, 2, 4);
    REQUIRE(try_open((DataOptions){.scaler = path, .scale = "2"}, 3, 1)->error.status == STATUS_USAGE);
    path = scratch_text("scaler.pkl", "\x80\x04\x95");
    REQUIRE_CONTAINS(try_open((DataOptions){.scaler = path}, 3, 1)->error.message, "json.dump(");
}

TEST(numbers_labels_that_are_names) {
    const Opened *opened = open_data((DataOptions){.labels = "state"}, 3, 2);
    REQUIRE(opened->task.kind == TASK_CLASSIFY && string_equal(opened->task.class_names.items[0], "high"));
    REQUIRE_FLOATS(opened->data->labels, 0, 1, 0);
    REQUIRE_CONTAINS(try_open((DataOptions){.labels = "state"}, 3, 3)->error.message, "--classes");
    const char *path = scratch_text("labels.txt", "cat\ndog\nant\ndog\n");
    REQUIRE_FLOATS(open_data((DataOptions){.labels = path}, 3, 3)->data->labels, 1, 2, 0, 2);

    path = scratch_text("labels.txt", "1\n2\n2\n1\n");
    REQUIRE_CONTAINS(try_open((DataOptions){.labels = path}, 3, 2)->error.message, "count from 1");
    Strings classes = strings_split("1,2", ',');
    REQUIRE_FLOATS(open_data((DataOptions){.labels = path, .classes = &classes}, 3, 2)->data->labels, 0, 1, 1, 0);
    strings_free(&classes);
}

TEST(scales_as_scikit_learn_does_or_refuses_by_name) {
    Error error;
    cJSON *cases = json_read(source_path("tests/fixtures/scalers.json"), &error);
    REQUIRE_OK(cases, error);
    DataOptions options = {scratch_text("rows.csv", "a,b\n-12,7\n3,40\n"), .scaler = scratch_path("scaler.json")};
    for (const cJSON *each = cases->child; each; each = each->next) {
        REQUIRE_OK(json_write(options.scaler, json_get(each, "scaler"), &error), error);
        if (json_string(each, "refused", NULL)) {
            REQUIRE_CONTAINS(try_open(options, 2, 1)->error.message, json_string(each, "refused", NULL));
            continue;
        }
        const float *got = open_data(options, 2, 1)->last;
        for (const cJSON *want = json_get(each, "want")->child; want; want = want->next)
            REQUIRE_NEAR(*got++, want->valuedouble, 1e-5);
    }
    cJSON_Delete(cases);
    scratch_text("scaler.json", "{\"scale_\": [1, 2]}");
    REQUIRE_CONTAINS(try_open(options, 2, 1)->error.message, "needs scale_, with min_ or mean_");
}

static const char *array_file(const char *name, ElementType type, const void *values, size_t rank,
                              const size_t *shape) {
    Array array = array_of(type, values, rank, shape);
    Error error;
    REQUIRE_OK(npy_write(scratch_path(name), &array, &error), error);
    return scratch_path(name);
}

TEST(bytes_are_scaled_unless_they_are_bits_or_the_model_scales_them) {
    const size_t shape[] = {1, 2, 2};
    const Opened *opened =
        open_data((DataOptions){array_file("x.npy", TYPE_U8, (uint8_t[]){0, 1, 1, 0}, 3, shape)}, 2, 1);
    REQUIRE_FLOATS(opened->last, 0, 1, 1, 0);
    REQUIRE(opened->data->kind == DATA_NUMBERS);
    DataOptions options = {array_file("bytes.npy", TYPE_U8, (uint8_t[]){0, 0, 0, 51}, 3, shape), .range = WHOLE_RANGE};
    REQUIRE_FLOATS(open_data(options, 2, 1)->last, 0, 0, 0, 0.2F);

    Error error;
    Model *model = model_new("model", "test");
    Tensor *scale = &model_add(model, LAYER_BATCH_NORM, "rescaling")->directions[0].weights[WEIGHT_KERNEL];
    REQUIRE(tensor_allocate(scale, 1, 2, &error));
    Tensor *rnn = model_add(model, LAYER_RNN, "rnn")->directions[0].weights;
    REQUIRE_OK(tensor_allocate(&rnn[WEIGHT_KERNEL], 2, 1, &error) &&
                   tensor_allocate(&rnn[WEIGHT_RECURRENT], 1, 1, &error) && model_finish(model, &error),
               error);
    Dataset *data = dataset_open(&options, model, &error);
    REQUIRE_OK(data, error);
    REQUIRE_NEAR(data->scale[1], 1 / 255.0, 1e-9); // a learned normalisation says nothing of the units
    dataset_release(data);
    model->layers->rescales = true;
    REQUIRE_OK(data = dataset_open(&options, model, &error), error);
    REQUIRE(data->scale[1] == 1);
    dataset_release(data);
    model_release(model);
}

TEST(names_match_classes_in_any_case) {
    Strings classes = names_split("été,a,A");
    DataOptions options = {.labels = scratch_text("labels.txt", "label\nÉTÉ\nA\na\nÉté\n"), .classes = &classes};
    REQUIRE_FLOATS(open_data(options, 3, 3)->data->labels, 0, 2, 1, 0);
    strings_free(&classes);
    classes = names_split("True,False");
    scratch_text("labels.txt", "true\nfalse\nFALSE\nTrue\n");
    REQUIRE_FLOATS(open_data(options, 3, 2)->data->labels, 0, 1, 1, 0);
    strings_free(&classes);
}

TEST(outputs_shaped_as_rows_are_values_unless_those_are_one_hot) {
    REQUIRE(open_data((DataOptions){0}, 3, 3)->task.kind == TASK_REGRESS);
    REQUIRE(open_data((DataOptions){0}, 3, 4)->task.kind == TASK_CLASSIFY);
    REQUIRE(open_data((DataOptions){scratch_text("hot.csv", "a,b\n0,0\n0,1\n1,0\n")}, 2, 2)->task.kind ==
            TASK_CLASSIFY);
    DataOptions options = {.labels = scratch_text("labels.csv", "1,0\n0,1\n1,0\n2,1\n")};
    REQUIRE(open_data(options, 3, 2)->task.kind == TASK_REGRESS);
    scratch_text("labels.csv", "1,0\n0,1\n1,0\n0,1\n");
    REQUIRE(open_data(options, 3, 2)->task.kind == TASK_CLASSIFY);
}

TEST(an_ignored_step_has_no_say_in_the_task_or_the_classes) {
    Error error;
    Model *model = model_new("model", "test");
    Tensor *rnn = model_add(model, LAYER_RNN, "rnn")->directions[0].weights;
    REQUIRE_OK(tensor_allocate(&rnn[WEIGHT_KERNEL], 1, 2, &error) &&
                   tensor_allocate(&rnn[WEIGHT_RECURRENT], 2, 2, &error) && model_finish(model, &error),
               error);
    Strings classes = names_split("1,2");
    for (size_t steps = 2; steps <= 3; steps++) { // as many as there are classes, and more
        DataOptions options = {array_file("steps.npy", TYPE_F32, (float[3]){0}, 3, (size_t[]){1, steps, 1}),
                               array_file("tags.npy", TYPE_I32, (int32_t[]){2, -100, 1}, 2, (size_t[]){1, steps}),
                               WHOLE_RANGE, .classes = &classes};
        Task task;
        Dataset *data = dataset_open(&options, model, &error);
        REQUIRE_OK(data && task_init(&task, &(TaskOptions){0}, model, data, &error), error);
        REQUIRE(task.kind == TASK_CLASSIFY && task_labels_every_row(&task, data));
        REQUIRE_FLOATS(data->labels, 1, -100);
        task_free(&task);
        dataset_release(data);
    }
    strings_free(&classes);
    model_release(model);
}

TEST(times_that_are_numbers_are_checked_too) {
    static const char *const headings[] = {"timestamp", "created_at"};
    for (size_t k = 0; k < COUNT_OF(headings); k++) {
        char *table = string_format("%s,v\n1709251200,1\n1709258400,2\n1709254800,3\n", headings[k]);
        const Dataset *data = open_data((DataOptions){scratch_text("times.csv", kept(table))}, 1, 1)->data;
        REQUIRE_CONTAINS(kept(strings_join(&data->assumptions, "\n")), "goes back in 1 place, first at line 4");
    }
    REQUIRE(
        !series_time(open_data((DataOptions){scratch_text("times.csv", "uptime,v\n5,1\n3,2\n")}, 2, 1)->data, 0, 0));
}

TEST(a_range_steps_around_a_hole) {
    const char *path = scratch_text("hole.csv", "t,v\n0,5\n1,\n2,3\n3,8\n");
    REQUIRE_CONTAINS(try_open((DataOptions){path}, 1, 1)->error.message, "line 3, column v: is empty");
    REQUIRE_FLOATS(open_data((DataOptions){path, .range = {2, 3}}, 1, 1)->last, 3, 8);
}

// b is 10, 11, ... with a gap at 13; a is 0, 1, ...; c is too short.
static const char STORES[] = "time,store,v\n0,b,10\n0,a,0\n0,c,7\n1,b,11\n1,a,1\n2,b,12\n2,a,2\n3,b,\n3,a,3\n"
                             "4,b,14\n4,a,4\n5,b,15\n5,a,5\n6,b,16\n6,a,6\n";

TEST(windows_keep_to_their_series_and_clear_of_gaps) {
    DataOptions options = {scratch_text("stores.csv", STORES), "v", .group = "store"};
    REQUIRE_CONTAINS(try_open(options, 1, 1)->error.message, "line 9, column v: is empty; "
                                                             "fill it in, or leave out the windows");
    options.skips_gaps = true;
    const Dataset *data = open_data(options, 1, 1)->data;
    REQUIRE(data->count == 7 && string_equal(series_name(data, series_of(data, 2)), "a"));
    REQUIRE_FLOATS(data->labels, 12, 16, 2, 3, 4, 5, 6);
    for (size_t index = 0; index < data->count; index++)
        REQUIRE(dataset_continues(data, index) == (index > 2));
    REQUIRE(string_equal(series_time(data, 1, 2), "6") && !series_time(data, 1, 3));
    const char *notes = kept(strings_join(&data->assumptions, "\n"));
    REQUIRE_CONTAINS(notes, "3 windows of 10 would read a gap");
    REQUIRE_CONTAINS(notes, "too short, and left out: c");

    options = (DataOptions){options.path, .range = {4, 5}, .group = "store", .skips_gaps = true, .carries = true};
    const Opened *opened = open_data(options, 1, 1);
    REQUIRE_FLOATS(opened->last, 4, 5);
    float x[2];
    dataset_read(opened->data, (size_t)1 - 4, x);
    REQUIRE_FLOATS(x, 14, 15);
    options.skips_gaps = false; // the state would come through the gap
    REQUIRE_CONTAINS(try_open(options, 1, 1)->error.message, "line 9");
}

TEST(masked_steps_are_those_of_the_window_in_its_series) {
    Error error;
    Model *model = model_new("model", "test");
    model_add(model, LAYER_MASKING, "masking");
    Tensor *rnn = model_add(model, LAYER_RNN, "rnn")->directions[0].weights;
    REQUIRE_OK(tensor_allocate(&rnn[WEIGHT_KERNEL], 1, 1, &error) &&
                   tensor_allocate(&rnn[WEIGHT_RECURRENT], 1, 1, &error) && model_finish(model, &error),
               error);
    DataOptions options = {scratch_text("stores.csv", STORES), .range = WHOLE_RANGE, .window = 2, .group = "store",
                           .skips_gaps = true};
    Dataset *data = dataset_open(&options, model, &error);
    REQUIRE_OK(data, error);
    for (size_t position = 0; position < data->count; position++) // only a's first row is 0
        REQUIRE(dataset_real_steps(data, position).begin == (position == 4));
    float x[2];
    dataset_read(data, 5, x);
    REQUIRE_FLOATS(x, 1, 2);
    dataset_release(data);
    model_release(model);
}

TEST(scaling_is_fitted_on_the_rows_of_the_chosen_windows) {
    const char *path = scratch_text("stores.csv", STORES);
    DataOptions options = {path,
                           .group = "store",
                           .skips_gaps = true,
                           .stride = 2,
                           .normalise = "minmax",
                           .fit_path = path,
                           .fit_range = {2, 4}};
    REQUIRE_FLOATS(open_data(options, 1, 1)->last, 4 / 3.0F, 5 / 3.0F); // by a's 0 to 3
    path = array_file("rows.npy", TYPE_F32, (float[]){0, 1, NAN, 8, 2, 4}, 1, (size_t[]){6});
    REQUIRE_CONTAINS(try_open((DataOptions){path}, 1, 1)->error.message, "row 2, feature 0 is NaN");
    const Opened *opened = open_data((DataOptions){path, .skips_gaps = true, .stride = 2, .normalise = "minmax"}, 1, 1);
    REQUIRE(opened->data->count == 2);
    REQUIRE_FLOATS(opened->last, 0.25F, 0.5F); // by all rows, though no window reads the 8
}

TEST(a_group_is_suggested_only_where_a_column_explains_the_times) {
    for (int shape = 0; shape < 4; shape++) { // interleaved, in blocks, one time written twice, newest first
        Text table = {0};
        text_add(&table, "time,odd,site,v\n");
        for (int row = 0; row < 40; row++) {
            int times[] = {row / 2, row % 20, row - (row > 20), 40 - row};
            text_add(&table, "%d,n%d,s%d,%d\n", times[shape], row % 7, shape == 1 ? row / 20 : row % 2, row * row);
        }
        const char *likely = series_likely_group(
            open_data((DataOptions){scratch_text("sites.csv", kept(text_take(&table)))}, 1, 1)->data);
        REQUIRE(shape < 2 ? string_equal(likely, "site") : !likely);
    }
}

TEST(the_sensor_sample_beats_the_last_value) {
    const cJSON *report = run_json("predict %s", source_path("samples/sensor/setup.json"));
    REQUIRE(json_number(report, "count", 0) == 720 - 48);
    REQUIRE_NEAR(json_number(report, "rmse", 0), 0.2, 0.05);
}

TEST(a_file_of_labels_is_refused_by_its_cause) {
    const char *path = scratch_text("labels.csv", "id,pet,remarks\n0,cat,seen\n1,dog,\n2,cat,old\n3,dog,new\n");
    REQUIRE_CONTAINS(try_open((DataOptions){.labels = path}, 3, 2)->error.message,
                     "columns pet and remarks could each be the labels");
    path = scratch_text("labels.csv", "id,label,remarks\n0,cat,seen\n1,dog,\n2,cat,old\n3,dog,new\n");
    REQUIRE_FLOATS(open_data((DataOptions){.labels = path}, 3, 2)->data->labels, 0, 1, 0, 1);
    path = scratch_text("labels.txt", "cat\ndog\nCat\ndog\n");
    REQUIRE_CONTAINS(try_open((DataOptions){.labels = path}, 3, 2)->error.message, "3 names ('Cat', 'cat', 'dog')");
}

RUN_TESTS(CASE(a_file_of_labels_is_refused_by_its_cause), CASE(scales_as_scikit_learn_does_or_refuses_by_name),
          CASE(bytes_are_scaled_unless_they_are_bits_or_the_model_scales_them), CASE(names_match_classes_in_any_case),
          CASE(outputs_shaped_as_rows_are_values_unless_those_are_one_hot),
          CASE(an_ignored_step_has_no_say_in_the_task_or_the_classes), CASE(times_that_are_numbers_are_checked_too),
          CASE(cuts_windows_and_finds_their_targets), CASE(reads_long_arrays_and_flattened_rows),
          CASE(scales_inputs_and_brings_outputs_back), CASE(numbers_labels_that_are_names),
          CASE(windows_keep_to_their_series_and_clear_of_gaps),
          CASE(scaling_is_fitted_on_the_rows_of_the_chosen_windows),
          CASE(a_group_is_suggested_only_where_a_column_explains_the_times),
          CASE(masked_steps_are_those_of_the_window_in_its_series), CASE(a_range_steps_around_a_hole),
          CASE(the_sensor_sample_beats_the_last_value))
