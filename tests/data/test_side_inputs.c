// Models with several inputs and outputs, through every command. Expected values come from the plain reference.
#include "rnnscope/base/order.h"
#include "rnnscope/base/random.h"
#include "rnnscope/data/initial_state.h"
#include "rnnscope/engine/reference.h"
#include "rnnscope/formats/array_file.h"
#include "rnnscope/formats/model_file.h"
#include "rnnscope/methods/retrain.h"
#include "tests/support/program.h"

#include <math.h>

enum { COUNT = 48, STEPS = 8, FEATURES = 2, UNITS = 4, CLASSES = 3, IDS = 7, WRITTEN = 5 };

static void fill(Tensor *tensor, size_t rows, size_t columns, Random *random) {
    REQUIRE(tensor_allocate(tensor, rows, columns, &(Error){0}));
    for (size_t k = 0; k < rows * columns; k++)
        tensor->values[k] = (float)random_between(random, -0.8, 0.8);
}

// Returns its value. `state` is 0 for none.
static size_t add(Model *model, LayerKind kind, const char *name, size_t from, size_t state, size_t in, size_t out) {
    Random random = random_stream((uint64_t)name[0], in);
    Layer *layer = model_add_from(model, kind, name, (size_t[]){from, state}, state ? 2 : 1);
    layer->mask_zero = kind == LAYER_EMBEDDING;
    fill(&layer->directions[0].weights[WEIGHT_KERNEL], in, layer_gates(layer) * out, &random);
    if (layer_is_recurrent(layer))
        fill(&layer->directions[0].weights[WEIGHT_RECURRENT], out, layer_gates(layer) * out, &random);
    return model_last_value(model);
}

static size_t add_last(Model *model, size_t sequence) {
    model_add_from(model, LAYER_REDUCE, "last", &sequence, 1)->implicit = true;
    return model_last_value(model);
}

static void add_softmax(Model *model, const char *output) {
    model_add_activation(model, (Activation){ACTIVATION_SOFTMAX});
    model_add_output(model, output, model_last_value(model));
}

static const char *saved(Model *model, const char *name) {
    Error error;
    const char *path = scratch_path(name);
    REQUIRE_OK(model_finish(model, &error) && model_save(model, path, &error), error);
    model_release(model);
    return path;
}

static const char *saved_arrays(const char *name, const NamedArray *arrays, size_t count) {
    Error error;
    const char *path = scratch_path(name);
    REQUIRE_OK(npz_write(path, arrays, count, &error), error);
    return path;
}

#define FLOATS(name, values, ...)                                                                                      \
    ((NamedArray){name, array_of(TYPE_F32, values, COUNT_OF(((size_t[]){__VA_ARGS__})), (size_t[]){__VA_ARGS__})})

static float series[COUNT][STEPS][FEATURES], wards[COUNT][CLASSES], labels[COUNT];

// The ward decides the class, whatever the vitals. So a run that loses it, or takes another input's, changes the
// answer.
static const char *ward_model(void) {
    Model *model = model_new("", "test");
    size_t ward = model_add_input(model, "ward", (Shape){1, CLASSES});
    size_t vitals = model_add_input(model, "vitals", (Shape){STEPS, FEATURES, true});
    size_t last = add_last(model, add(model, LAYER_LSTM, "lstm", vitals, 0, FEATURES, UNITS));
    model_add_from(model, LAYER_CONCATENATE, "both", (size_t[]){last, ward}, 2);
    size_t both = model_last_value(model), head = add(model, LAYER_DENSE, "head", both, 0, UNITS + CLASSES, CLASSES);
    for (size_t c = 0; c < CLASSES; c++)
        model->layers[head - 1].directions[0].weights[WEIGHT_KERNEL].values[(UNITS + c) * CLASSES + c] = 12;
    add_softmax(model, "outcome");
    model_add_output(model, "days", add(model, LAYER_DENSE, "days", both, 0, UNITS + CLASSES, 1));
    return saved(model, "ward.rnn");
}

static const char *ward_data(void) {
    Random random = random_stream(1, 0);
    for (size_t k = 0; k < COUNT; k++) {
        for (size_t at = 0; at < (size_t)STEPS * FEATURES; at++)
            series[k][at / FEATURES][at % FEATURES] = (float)random_between(&random, -1, 1);
        size_t class = random_below(&random, CLASSES);
        wards[k][class] = 1;
        labels[k] = (float)class;
    }
    NamedArray arrays[] = {FLOATS("vitals", series, COUNT, STEPS, FEATURES), FLOATS("ward", wards, COUNT, CLASSES),
                           FLOATS("y", labels, COUNT)};
    return saved_arrays("ward.npz", arrays, COUNT_OF(arrays));
}

static const char *ward_files(void) {
    return kept(string_format("%s %s", ward_model(), ward_data()));
}

// One output for one input, with `side` as the model's only other input.
static const float *expected(const char *path, size_t output, const float *x, size_t steps, const float *side) {
    Error error;
    Model *model = model_open(&(ModelOptions){.path = path}, &error);
    REQUIRE_OK(model, error);
    size_t offset = model_rnn_state_size(model), size = model_state_size(model);
    float *state = NEW(float, size);
    double *exact = NEW(double, steps * model->features);
    memcpy(state + offset, side, (size - offset) * sizeof(float));
    for (size_t k = 0; k < steps * model->features; k++)
        exact[k] = x[k];
    Reference *reference = reference_run_from(model, state, exact, steps, NULL, &error);
    REQUIRE_OK(reference, error);
    const ReferenceActivations *out = &reference->activations[model->outputs[output].value];
    float *values = NEW(float, out->shape.steps * out->shape.width);
    for (size_t k = 0; k < out->shape.steps * out->shape.width; k++)
        values[k] = (float)out->values[k];
    reference_free(reference);
    model_release(model);
    free(exact);
    free(state);
    return (const float *)kept((char *)values);
}

static const float *predicted(const char *arguments, const char *output) {
    const char *out = scratch_path("y.npz");
    run_json("predict %s --out %s", arguments, out);
    return read_floats(out, output, &(size_t){0});
}

#define PREDICTED(output, ...) predicted(kept(string_format(__VA_ARGS__)), output)
#define NUMBER(key, ...) json_number(run_json(__VA_ARGS__), key, NAN)

TEST(every_output_is_written_for_each_input_with_its_own_side) {
    const char *model = ward_model(), *files = ward_files();
    const float *outcome = predicted(files, "outcome"), *days = predicted(files, "days");
    for (size_t k = 0; k < COUNT; k++) {
        REQUIRE_ALL_NEAR(outcome + k * CLASSES, expected(model, 0, series[k][0], STEPS, wards[k]), CLASSES, 1e-5);
        REQUIRE_NEAR(days[k], *expected(model, 1, series[k][0], STEPS, wards[k]), 1e-5);
    }
    REQUIRE_ALL_NEAR(PREDICTED("days", "%s --range 7:20 --threads 1", files), days + 7, 13, 0);
    REQUIRE(NUMBER("outputs", "info %s --output days", model) == 1);
    const char *info = run_program("info %s --json", model).out;
    REQUIRE_CONTAINS(info, "model_inputs");
    REQUIRE_CONTAINS(run_program("info %s", model).out, "lstm, ward");
}

TEST(a_missing_or_misshapen_input_is_named) {
    const char *model = ward_model();
    ward_data();
    NamedArray arrays[] = {FLOATS("vitals", series, COUNT, STEPS, FEATURES), FLOATS("ward", wards, COUNT - 1, CLASSES)};
    REQUIRE_REFUSAL(run_program("predict %s %s", model, saved_arrays("one.npz", arrays, 1)), 1,
                    "input ward, of [inputs, 3]");
    REQUIRE_REFUSAL(run_program("predict %s %s", model, saved_arrays("short.npz", arrays, 2)), 1,
                    "ward has shape [47, 3]");
    REQUIRE_REFUSAL(run_program("predict %s --side wart=a", ward_files()), 2, "--side takes ward");
}

// Row k has the ward k mod 3, and a gap in it at row `gap`.
static const char *ward_table(size_t gap) {
    Text csv = {0};
    text_add(&csv, "pulse,a,b,c,breath\n");
    for (size_t row = 0; row < (size_t)2 * STEPS; row++) {
        const float *x = series[row / STEPS][row % STEPS];
        text_add(&csv, "%.9g,%s,%d,%d,%.9g\n", x[0],
                 row == gap ? ""
                 : row % 3  ? "0"
                            : "1",
                 row % 3 == 1, row % 3 == 2, x[1]);
    }
    return scratch_text("ward.csv", kept(text_take(&csv)));
}

TEST(a_table_feeds_a_side_from_the_last_row_of_each_window) {
    const char *model = ward_model();
    ward_data();
    const float *days = PREDICTED("days", "%s %s --side ward=a,b,c", model, ward_table(0));
    for (size_t k = 0; k <= STEPS; k++) {
        float ward[CLASSES] = {0};
        ward[(k + STEPS - 1) % 3] = 1;
        REQUIRE_NEAR(days[k], *expected(model, 1, series[k / STEPS][k % STEPS], STEPS, ward), 1e-5);
    }
    const char *table = ward_table(STEPS);
    REQUIRE_REFUSAL(run_program("predict %s %s --side ward=a,b,c", model, table), 1, "--gaps skip");
    REQUIRE(NUMBER("count", "predict %s %s --side ward=a,b,c --gaps skip", model, table) == STEPS);
    REQUIRE_REFUSAL(run_program("predict %s %s --side ward=a,b --input pulse,breath", model, table), 2, "it reads 3");
    REQUIRE_REFUSAL(run_program("predict %s %s --input pulse,breath", model, table), 1, "--side ward=COLUMN");
}

TEST(no_change_to_the_main_input_loses_the_side) {
    const char *files = ward_files(), *suite = scratch_path("suite.npz"), *model = ward_model();
    REQUIRE(NUMBER("accuracy", "predict %s", files) == 1);
    REQUIRE(NUMBER("changed", "mutate %s --range 5:48 --out %s", files, suite) == 0);
    REQUIRE(NUMBER("accuracy", "predict %s %s", model, suite) == 1);
    for (const char *const *guide = (const char *[]){"random", "genetic", "gradient", NULL}; *guide; guide++) {
        REQUIRE(NUMBER("adversarial", "fuzz %s --tests 200 --guide %s --out %s", files, *guide, suite) == 0);
        REQUIRE(NUMBER("accuracy", "predict %s %s", model, suite) == 1);
    }
    run_json("cover %s --minimise --out %s", files, suite);
    REQUIRE(NUMBER("accuracy", "predict %s %s", model, suite) == 1);
    REQUIRE(NUMBER("found", "attack %s --range 0:6", files) == 0);
    REQUIRE(NUMBER("changed", "diff %s %s", model, files) == 0);
    const cJSON *lost = json_get(run_json("memory %s", files), "lost");
    for (const cJSON *share = lost->child; share; share = share->next)
        REQUIRE(share->valuedouble == 0);
    REQUIRE(!cJSON_GetArraySize(json_get(run_json("trigger %s", files), "suspects")));
    REQUIRE_CONTAINS(run_program("diagnose %s", files).out, "accuracy is 1;");
}

TEST(training_and_setup_files_keep_the_side) {
    const char *files = ward_files(), *trained = scratch_path("trained.safetensors"),
               *setup = scratch_path("ward.json");
    REQUIRE(NUMBER("loss", "train %s --epochs 1 --out %s", files, trained) < 0.01);
    REQUIRE(NUMBER("loss", "train %s --epochs 1 --batch 4 --state carry --out %s", files, trained) < 0.01);
    Error error;
    Model *model = model_open(&(ModelOptions){.path = ward_model()}, &error);
    Dataset *data = dataset_open(&(DataOptions){ward_data(), .range = {4, 8}}, model, &error);
    Task task;
    REQUIRE_OK(data && task_init(&task, &(TaskOptions){0}, model, data, &error), error);
    Dataset *enlarged = training_set_enlarge(&task, data, data, (size_t[]){2}, 1, &error);
    for (size_t k = 0; k < enlarged->count; k++) {
        float *own = dataset_state(enlarged, k);
        REQUIRE_ALL_NEAR(own + model_rnn_state_size(model), wards[k < 4 ? 4 + k : 6], CLASSES, 0);
        free(own);
    }
    dataset_release(enlarged);
    task_free(&task);
    dataset_release(data);
    model_release(model);
    const char *table = kept(string_format("%s %s --side ward=a,b,c --output days", ward_model(), ward_table(0)));
    REQUIRE(!run_program("render %s -e 'save %s'", table, setup).status);
    REQUIRE_ALL_NEAR(predicted(setup, "days"), predicted(table, "days"), STEPS + 1, 0);
    REQUIRE(NUMBER("outputs", "info %s", setup) == 1);
}

static float sources[COUNT][STEPS], targets[COUNT][WRITTEN], answers[COUNT][WRITTEN];

// An encoder, and a teacher-forced decoder that attends to it. `target_first` reorders the inputs and the embeddings.
static const char *translator(bool target_first) {
    Model *model = model_new("", "test");
    size_t source = model_add_input(model, "source", (Shape){0, 1, true}), read = 0, written = 0;
    size_t target = model_add_input(model, "target", (Shape){0, 1, true});
    if (target_first)
        written = add(model, LAYER_EMBEDDING, "written", target, 0, IDS, UNITS);
    read = add(model, LAYER_EMBEDDING, "read", source, 0, IDS, UNITS);
    size_t encoder = add(model, LAYER_GRU, "encoder", read, 0, UNITS, UNITS);
    if (!target_first)
        written = add(model, LAYER_EMBEDDING, "written", target, 0, IDS, UNITS);
    size_t decoder = add(model, LAYER_GRU, "decoder", written, add_last(model, encoder), UNITS, UNITS);
    model_add_from(model, LAYER_ATTENTION, "attention", (size_t[]){decoder, encoder}, 2);
    model_add_from(model, LAYER_WEIGHTED_SUM, "context", (size_t[]){model_last_value(model), encoder}, 2);
    model_add_from(model, LAYER_CONCATENATE, "both", (size_t[]){decoder, model_last_value(model)}, 2);
    add(model, LAYER_DENSE, "head", model_last_value(model), 0, (size_t)2 * UNITS, IDS);
    add_softmax(model, "next");
    return saved(model, target_first ? "reordered.rnn" : "translator.rnn");
}

// The labels are the model's own answers where the target is real, and wrong over its padding.
static const char *translator_files(void) {
    Random random = random_stream(2, 0);
    for (size_t k = 0; k < COUNT; k++) {
        for (size_t step = 0; step < STEPS - k % 3; step++)
            sources[k][step] = (float)(1 + random_below(&random, IDS - 1));
        for (size_t step = 0; step < WRITTEN - k % 4; step++)
            targets[k][step] = (float)(1 + random_below(&random, IDS - 1));
    }
    NamedArray arrays[] = {FLOATS("source", sources, COUNT, STEPS), FLOATS("target", targets, COUNT, WRITTEN),
                           FLOATS("y", answers, COUNT, WRITTEN)};
    const char *model = translator(false);
    const float *rows = PREDICTED("next", "%s %s", model, saved_arrays("pairs.npz", arrays, 2));
    for (size_t k = 0; k < (size_t)COUNT * WRITTEN; k++)
        answers[k / WRITTEN][k % WRITTEN] =
            (float)((index_of_largest(rows + k * IDS, IDS) + (targets[k / WRITTEN][k % WRITTEN] == 0)) % IDS);
    return kept(string_format("%s %s", model, saved_arrays("pairs.npz", arrays, 3)));
}

TEST(a_decoder_is_judged_on_its_own_real_steps) {
    const char *files = translator_files(), *out = scratch_path("trace.npz");
    REQUIRE(NUMBER("accuracy", "predict %s", files) == 1);
    REQUIRE(NUMBER("steps", "trace %s --out %s", files, out) == WRITTEN);
    size_t count;
    const float *weights = read_floats(out, "attention", &count), *last = weights + (size_t)WRITTEN * STEPS;
    REQUIRE(count == (size_t)COUNT * WRITTEN * STEPS && last[STEPS - 1] == 0 && last[STEPS - 2] > 0);
    REQUIRE(NUMBER("steps", "trace %s --layer encoder", files) == STEPS);
}

TEST(branches_are_matched_in_any_order) {
    const char *files = translator_files(), *data = strchr(files, ' ');
    const cJSON *result = run_json("diff %s %s %s", translator(false), translator(true), data);
    REQUIRE(json_number(result, "difference", NAN) == 0 && cJSON_IsNull(json_get(result, "first")));
    REQUIRE(NUMBER("difference", "diff %s %s", translator(true), translator(false)) == 0);
}

TEST(steps_that_are_joined_are_not_moved) {
    Model *model = model_new("", "test");
    size_t words = model_add_input(model, "source", (Shape){STEPS, 1, true});
    size_t vitals = model_add_input(model, "vitals", (Shape){STEPS, FEATURES, true});
    size_t read = add(model, LAYER_EMBEDDING, "read", words, 0, IDS, UNITS);
    model_add_from(model, LAYER_CONCATENATE, "both", (size_t[]){read, vitals}, 2);
    size_t gru = add(model, LAYER_GRU, "gru", model_last_value(model), 0, UNITS + FEATURES, UNITS);
    add(model, LAYER_DENSE, "head", add_last(model, gru), 0, UNITS, CLASSES);
    add_softmax(model, "class");
    const char *apart = ward_files();
    translator_files();
    NamedArray arrays[] = {FLOATS("source", sources, COUNT, STEPS), FLOATS("vitals", series, COUNT, STEPS, FEATURES),
                           FLOATS("y", labels, COUNT)};
    REQUIRE_CONTAINS(
        run_program("diagnose %s %s", saved(model, "joined.rnn"), saved_arrays("joined.npz", arrays, 3)).out,
        "needs steps of its own: trailing-padding");
    REQUIRE(!strstr(run_program("diagnose %s", apart).out, "steps of its own"));
}

TEST(every_command_runs) {
    static const char *const commands[] = {"errors",
                                           "trace",
                                           "diagnose",
                                           "find --like 0:1:3",
                                           "memory",
                                           "compare --pair 0,1",
                                           "attack --range 0:3",
                                           "mutate",
                                           "cover",
                                           "fuzz --tests 100",
                                           "mutants --count 20",
                                           "rank --method all",
                                           "estimate --layer all --runs 2",
                                           "audit --count 2",
                                           "train --epochs 1",
                                           "retrain --epochs 1",
                                           "render"};
    const char *all[] = {ward_files(), translator_files()};
    for (size_t m = 0; m < COUNT_OF(all); m++) {
        for (size_t k = 0; k < COUNT_OF(commands); k++) {
            const char *out = string_starts(commands[k], "train") ? scratch_path("trained.safetensors") : NULL;
            Outcome outcome = run_program("%s %s --reference %s%s%s", commands[k], all[m], strchr(all[m], ' '),
                                          out ? " --out " : "", out ? out : "");
            if (outcome.status || strstr(outcome.err, "state is carried"))
                test_fail(__FILE__, __LINE__, "%s %s: %s", commands[k], all[m], outcome.err);
        }
    }
}

// Its state is an input and an output.
static const char *streaming_model(void) {
    Model *model = model_new("", "test");
    size_t x = model_add_input(model, "frames", (Shape){0, FEATURES, true});
    size_t gru = add(model, LAYER_GRU, "gru", x, model_add_input(model, "h0", (Shape){1, UNITS}), FEATURES, UNITS);
    model_add_output(model, "level", add(model, LAYER_DENSE, "head", gru, 0, UNITS, 1));
    model_add_output(model, "hn", add_last(model, gru));
    return saved(model, "streaming.rnn");
}

TEST(a_state_that_is_an_input_is_carried) {
    const char *model = streaming_model();
    ward_data();
    float zeros[UNITS] = {0}, given[COUNT][UNITS] = {{0.5F, -1, 0.25F, 1}, {9}};
    NamedArray arrays[] = {FLOATS("frames", series, COUNT, STEPS, FEATURES), FLOATS("h0", given, COUNT, UNITS)};
    const char *bare = saved_arrays("frames.npz", arrays, 1), *both = saved_arrays("started.npz", arrays, 2);
    size_t all = (size_t)COUNT * STEPS, later = (size_t)5 * STEPS;
    const float *whole = expected(model, 0, series[0][0], all, zeros);
    REQUIRE_ALL_NEAR(PREDICTED("level", "%s %s --state carry", model, bare), whole, all, 1e-5);
    REQUIRE_ALL_NEAR(PREDICTED("level", "%s %s --state carry --range 5:6", model, bare), whole + later, STEPS, 1e-5);
    REQUIRE_ALL_NEAR(PREDICTED("level", "%s %s --state carry", model, both),
                     expected(model, 0, series[0][0], all, given[0]), all, 1e-5);
    REQUIRE_ALL_NEAR(PREDICTED("level", "%s %s", model, both) + STEPS,
                     expected(model, 0, series[1][0], STEPS, given[1]), STEPS, 1e-5);
    REQUIRE_CONTAINS(run_program("info %s %s", model, bare).out, "the data has no h0");
    // The tests of a suite start where their seeds did.
    const char *suite = scratch_path("suite.npz");
    run_json("mutate %s %s --state carry --op noise --strength 0.001 --out %s", model, bare, suite);
    REQUIRE_ALL_NEAR(PREDICTED("level", "%s %s", model, suite), whole, all, 0.01);
    REQUIRE_ALL_NEAR(PREDICTED("level", "%s %s --state reset", model, suite) + later,
                     expected(model, 0, series[5][0], STEPS, zeros), STEPS, 0.01);
}

RUN_TESTS(CASE(every_output_is_written_for_each_input_with_its_own_side), CASE(a_missing_or_misshapen_input_is_named),
          CASE(a_table_feeds_a_side_from_the_last_row_of_each_window), CASE(no_change_to_the_main_input_loses_the_side),
          CASE(a_decoder_is_judged_on_its_own_real_steps), CASE(branches_are_matched_in_any_order),
          CASE(training_and_setup_files_keep_the_side), CASE(steps_that_are_joined_are_not_moved),
          CASE(every_command_runs), CASE(a_state_that_is_an_input_is_carried))
