// More padding changes no result of a masked model, and the label −100 never counts.
#include "rnnscope/base/order.h"
#include "rnnscope/base/random.h"
#include "rnnscope/formats/array_file.h"
#include "rnnscope/formats/model_file.h"
#include "tests/support/program.h"

enum { INPUTS = 30, LONGEST = 6, IDS = 9, WIDTH = 4, UNITS = 5, CLASSES = 3 };

static void add_weights(Layer *layer, size_t direction, WeightKind kind, size_t rows, size_t columns, Random *random) {
    Tensor *tensor = &layer->directions[direction].weights[kind];
    Error error;
    REQUIRE_OK(tensor_allocate(tensor, rows, columns, &error), error);
    for (size_t k = 0; k < rows * columns; k++)
        tensor->values[k] = (float)random_between(random, -1.5, 1.5);
}

// The seed's bits choose the cell, a second direction, and a tagger or a classifier.
static const char *masked_model(uint64_t seed) {
    Random random = random_stream(seed, 0);
    Model *model = model_new("masked", "test");
    Layer *layer = model_add(model, LAYER_EMBEDDING, "embedding");
    layer->mask_zero = true;
    add_weights(layer, 0, WEIGHT_KERNEL, IDS, WIDTH, &random);
    layer = model_add(model, seed & 1 ? LAYER_GRU : LAYER_LSTM, "recurrent");
    size_t directions = layer->direction_count = seed & 2 ? 2 : 1;
    layer->directions[1].reads_backwards = layer->directions[1].writes_backwards = directions == 2;
    layer->zero_masked = directions == 2;
    for (size_t direction = 0; direction < directions; direction++) {
        add_weights(layer, direction, WEIGHT_KERNEL, WIDTH, layer_gates(layer) * UNITS, &random);
        add_weights(layer, direction, WEIGHT_RECURRENT, UNITS, layer_gates(layer) * UNITS, &random);
    }
    if (!(seed & 4))
        model_add_final_state(model);
    add_weights(model_add(model, LAYER_DENSE, "dense"), 0, WEIGHT_KERNEL, directions * UNITS, CLASSES, &random);
    model_add_activation(model, (Activation){ACTIVATION_SOFTMAX});
    const char *path = scratch_path("masked.safetensors");
    Error error;
    REQUIRE_OK(model_finish(model, &error) && model_save(model, path, &error), error);
    model_release(model);
    return path;
}

// The same inputs and labels, whatever the padding. A tagger's padding has this label.
static const char *padded(const char *name, bool tags, size_t before, size_t after, int32_t filler) {
    size_t steps = before + LONGEST + after, shape[] = {INPUTS, steps};
    int32_t *x = NEW(int32_t, INPUTS * steps), *y = NEW(int32_t, INPUTS * steps);
    for (size_t k = 0; tags && k < INPUTS * steps; k++)
        y[k] = filler;
    for (size_t input = 0; input < INPUTS; input++) {
        Random random = random_stream(1, input);
        for (size_t step = 0, length = 3 + random_below(&random, LONGEST - 2); step < length; step++) {
            x[input * steps + before + step] = (int32_t)(1 + random_below(&random, IDS - 1));
            y[tags ? input * steps + before + step : input] = (int32_t)random_below(&random, CLASSES);
        }
    }
    NamedArray arrays[] = {{"x", array_of(TYPE_I32, x, 2, shape)}, {"y", array_of(TYPE_I32, y, tags ? 2 : 1, shape)}};
    const char *path = scratch_path(name);
    Error error;
    REQUIRE_OK(npz_write(path, arrays, 2, &error), error);
    free(x);
    free(y);
    return path;
}

static const char *result(const char *command, const char *model, const char *data, const char *key) {
    const cJSON *value = json_get(run_json("%s %s %s --threads 1", command, model, data), key);
    REQUIRE(value);
    return kept(cJSON_PrintUnformatted(value));
}

TEST(more_padding_changes_no_result) {
    static const char *const results[][2] = {
        {"predict", "accuracy"},
        {"predict", "predictions"},
        {"rank --method gini", "order"},
        {"rank --method gini", "pool_faults"},
        {"rank --method deepvec", "order"},
        {"estimate --budget 8", "estimate"},
        {"explain --index 2", "prediction"},
        {"explain --index 2", "partner"},
        {"mutants --op gf,neb --count 6 --ratio 0.2 --no-filter", "list"},
        {"attack --range 0:4", "distances"},
    };
    for (uint64_t seed = 0; seed < 8; seed++) {
        const char *model = masked_model(seed), *tight = padded("tight.npz", seed & 4, 0, 0, 0),
                   *loose = padded("loose.npz", seed & 4, seed % 3, 5, 2);
        for (size_t k = 0; k < COUNT_OF(results); k++) {
            const char *a = result(results[k][0], model, tight, results[k][1]),
                       *b = result(results[k][0], model, loose, results[k][1]);
            if (!string_equal(a, b))
                test_fail(__FILE__, __LINE__, "model %d, %s: %s is %s, and then %s", (int)seed, results[k][0],
                          results[k][1], a, b);
        }
    }
}

TEST(more_padding_changes_no_effect_error_or_read_out) {
    enum { BEFORE = 2, AFTER = 3, STEPS = BEFORE + LONGEST + AFTER };
    for (uint64_t seed = 0; seed < 8; seed++) {
        const char *model = masked_model(seed), *files[] = {padded("tight.npz", seed & 4, 0, 0, 0),
                                                            padded("loose.npz", seed & 4, BEFORE, AFTER, -100)};
        float effects[2][LONGEST], errors[2];
        const float *readouts[2];
        for (size_t side = 0; side < 2; side++) {
            const cJSON *list = json_get(run_json("explain %s %s --index 1", model, files[side]), "effects");
            for (size_t step = 0; step < LONGEST; step++)
                effects[side][step] = (float)cJSON_GetArrayItem(list, (int)(side * BEFORE + step))->valuedouble;
            errors[side] = (float)json_number(json_get(run_json("errors %s %s", model, files[side]), "errors")->child,
                                              "error", -1);
            run_json("trace %s %s --out %s", model, files[side], scratch_path("trace.npz"));
            readouts[side] = read_floats(scratch_path("trace.npz"), "readout", &(size_t){0});
        }
        REQUIRE_ALL_NEAR(effects[0], effects[1], LONGEST, 0);
        REQUIRE(errors[0] > 0 && errors[0] == errors[1]);
        for (size_t input = 0; input < INPUTS; input++)
            REQUIRE_ALL_NEAR(readouts[0] + input * LONGEST * CLASSES, readouts[1] + (input * STEPS + BEFORE) * CLASSES,
                             LONGEST * CLASSES, 0);
    }
}

// The expected share is counted here, from the raw outputs.
TEST(accuracy_is_over_the_steps_that_count) {
    const char *model = masked_model(6), *data = padded("tags.npz", true, 1, 2, 0),
               *changed = scratch_path("ignored.npz");
    size_t count, right = 0, judged = 0, shape[] = {INPUTS, LONGEST + 3};
    const float *x = read_floats(data, "x", &count);
    float *y = duplicate(read_floats(data, "y", &count), count, sizeof(float));
    for (size_t k = 0; k < count; k += 4)
        y[k] = -100;
    Error error;
    REQUIRE_OK(npz_write(changed,
                         (NamedArray[]){{"x", array_of(TYPE_F32, x, 2, shape)}, {"y", array_of(TYPE_F32, y, 2, shape)}},
                         2, &error),
               error);
    double accuracy =
        json_number(run_json("predict %s %s --out %s", model, changed, scratch_path("out.npy")), "accuracy", -1);
    const float *outputs = read_floats(scratch_path("out.npy"), "y", &(size_t){0});
    for (size_t k = 0; k < count; k++) {
        const float *p = outputs + k * CLASSES;
        judged += x[k] != 0 && y[k] >= 0;
        right += x[k] != 0 && y[k] == (p[0] > p[1] && p[0] > p[2] ? 0.0F : p[1] > p[2] ? 1.0F : 2.0F);
    }
    free(y);
    REQUIRE(judged > 50 && judged < count / 2);
    REQUIRE_NEAR(accuracy, (double)right / (double)judged, 1e-12);
    // The file holds what Keras gives for a step that a bidirectional layer skips: the softmax of no bias.
    REQUIRE_NEAR(outputs[0], 1.0 / CLASSES, 1e-6);
    REQUIRE(json_number(run_json("train %s %s --epochs 1", model, changed), "loss", -1) > 0);
}

TEST(the_tokens_under_a_tagger_are_not_moved) {
    const char *data = padded("x.npz", true, 0, 2, 0);
    REQUIRE_REFUSAL(run_program("mutate %s %s --op delete", masked_model(4), data), 2, "moves tokens");
    assert_string_equal(json_string(run_json("mutate --sample prose --range 0:2"), "operators", ""), "typo 0.1");
    REQUIRE(run_program("mutate %s %s --op delete", masked_model(0), padded("x.npz", false, 0, 2, 0)).status == 0);
}

TEST(compare_counts_the_tags_that_differ_at_real_steps) {
    enum { BEFORE = 2, STEPS = BEFORE + 3 + 1 };
    const int32_t x[2][STEPS] = {{0, 0, 1, 2, 3, 0}, {0, 0, 1, 7, 5, 0}};
    const char *data = scratch_path("pair.npy"), *out = scratch_path("tags.npy");
    Array array = array_of(TYPE_I32, x, 2, (const size_t[]){2, STEPS});
    Error error;
    REQUIRE_OK(npy_write(data, &array, &error), error);
    size_t seen = 0;
    for (uint64_t seed = 4; seed < 8; seed++) {
        const char *model = masked_model(seed);
        run_json("predict %s %s --out %s", model, data, out);
        const float *p = read_floats(out, "y", &(size_t){0});
        size_t differ = 0;
        for (size_t step = BEFORE; step < BEFORE + 3; step++)
            differ += index_of_largest(p + step * CLASSES, CLASSES) !=
                      index_of_largest(p + (STEPS + step) * CLASSES, CLASSES);
        if (differ)
            REQUIRE_CONTAINS(result("compare", model, data, "findings"),
                             phrase("differs at %zu of 3 steps", differ).text);
        REQUIRE(!strstr(result("compare --pair 0,0", model, data, "findings"), "differs at"));
        seen += differ;
    }
    REQUIRE(seen);
}

TEST(a_tagger_is_wrong_until_every_step_is_right) {
    REQUIRE_CONTAINS(run_program("explain %s %s --index 1", masked_model(4), padded("x.npz", true, 0, 2, 0)).out,
                     "the true answer at every step");
}

TEST(inputs_of_padding_alone_accuse_no_class_and_explain_nothing) {
    static const int32_t x[INPUTS][LONGEST];
    Array array = array_of(TYPE_I32, x, 2, (const size_t[]){INPUTS, LONGEST});
    Error error;
    REQUIRE_OK(npy_write(scratch_path("empty.npy"), &array, &error), error);
    REQUIRE_REFUSAL(run_program("trigger %s %s", masked_model(0), scratch_path("empty.npy")), 1,
                    "0 inputs with more than padding");
    const char *said = run_program("explain %s %s --index 0", masked_model(4), scratch_path("empty.npy")).out;
    REQUIRE(strstr(said, "all padding") && !strstr(said, "not a number") && !strstr(said, "random"));
    said = run_program("explain %s %s --index 1", masked_model(4), padded("x.npz", true, 2, 2, 0)).out;
    REQUIRE(!strstr(said, "all padding") && strstr(said, "random"));
}

RUN_TESTS(CASE(compare_counts_the_tags_that_differ_at_real_steps), CASE(a_tagger_is_wrong_until_every_step_is_right),
          CASE(inputs_of_padding_alone_accuse_no_class_and_explain_nothing),
          CASE(the_tokens_under_a_tagger_are_not_moved), CASE(more_padding_changes_no_result),
          CASE(more_padding_changes_no_effect_error_or_read_out), CASE(accuracy_is_over_the_steps_that_count))
