// Work that inputs have in common is done once, and no bit changes.
#include "tests/support/random_model.h"
#include "tests/support/support.h"

#include <math.h>

enum { MODELS = 150, INPUTS = 9 };

static void require_same_bits(const Run *block, size_t input, const Run *alone) {
    const Model *model = block->model;
    const Activations *a = run_output_activations(block), *b = run_output_activations(alone);
    for (size_t step = 0; step < a->shape.steps; step++)
        assert_memory_equal(activations_row(a, step, input), activations_row(b, step, 0),
                            a->shape.width * sizeof(float));
    for (size_t rnn = 0; rnn < model->rnn_count; rnn++)
        for (Signal signal = 0; block->traces[rnn].kept && signal < SIGNALS; signal++)
            for (size_t t = 0; layer_has_signal(rnn_layer(model, rnn), signal) && t < run_rnn_steps(block, rnn); t++)
                assert_memory_equal(run_signal(block, rnn, signal, t, input), run_signal(alone, rnn, signal, t, 0),
                                    rnn_layer(model, rnn)->units * sizeof(float));
}

// One input resumed from its first layer shares nothing, and reads no table.
static void require_as_alone(const Run *block, const float *x, const Intervention *change) {
    size_t size = block->model->steps * block->model->features;
    Run *alone = finished_run(block->engine, x, 1, KEEP_ALL);
    for (size_t input = 0; input < block->count; input++) {
        Intervention own = change ? *change : (Intervention){0};
        alone->intervention_count = change && (own.input == EVERY || own.input == input);
        alone->interventions = &own;
        own.input = EVERY;
        run_set_input(alone, 0, x + input * size);
        run_resume(alone, 0, 0);
        require_same_bits(block, input, alone);
    }
    run_free(alone);
}

// Each input begins, or ends, as an earlier one does.
static void make_alike(const Model *model, float *x, Random *random) {
    size_t size = model->steps * model->features;
    for (size_t input = 1; input < INPUTS; input++) {
        size_t shared = random_below(random, model->steps + 1) * model->features,
               offset = random_below(random, 4) ? 0 : size - shared;
        memcpy(x + input * size + offset, x + random_below(random, input) * size + offset, shared * sizeof(float));
    }
}

static void make_windows(const Model *model, float *x, Random *random) {
    size_t size = model->steps * model->features, shift = (1 + random_below(random, 3)) * model->features;
    float *series = random_inputs(model, random_bits(random), 3 * INPUTS + 1);
    for (size_t input = 0; input < INPUTS; input++)
        memcpy(x + input * size, series + input * shift, size * sizeof(float));
    free(series);
}

static void check_models(void (*make)(const Model *, float *, Random *)) {
    size_t sparing = 0;
    for (uint64_t seed = 0; seed < MODELS; seed++) {
        Random random = random_stream(seed, 3);
        Model *model = random_model(seed, seed % 3 ? RANDOM_ANY : RANDOM_GRAPH);
        Engine *engine = engine_new(model, seed % 4 < 2 ? KERNEL_BEST : KERNEL_PORTABLE);
        float *x = random_inputs(model, seed, INPUTS);
        make(model, x, &random);
        Run *base = finished_run(engine, x, INPUTS, KEEP_ALL),
            *run = finished_run(engine, x, INPUTS, (Keep){random_bits(&random)});
        Error error;
        REQUIRE_OK(run_keep_projections(base, &error), error);
        run_forward(base);
        require_as_alone(base, x, NULL);
        sparing += base->spared > 0 && isnan(model_mask_value(model));
        Intervention change = random_intervention(run, &random);
        change.input = seed % 2 ? EVERY : random_below(&random, INPUTS);
        run->interventions = &change;
        run->intervention_count = 1;
        run_forward(run);
        require_as_alone(run, x, &change);
        run_free(run);
        REQUIRE_OK(run = run_new(engine, INPUTS, model->steps, KEEP_NONE, &error), error);
        run->interventions = &change;
        run->intervention_count = 1;
        run_replay(run, base, model->rnns[change.rnn].layer, change.step);
        require_as_alone(run, x, &change);
        run_free(run);
        run_free(base);
        free(x);
        engine_free(engine);
        model_release(model);
    }
    REQUIRE(sparing > MODELS / 10);
}

TEST(inputs_that_begin_alike_keep_their_bits) {
    check_models(make_alike);
}

TEST(sliding_windows_keep_their_bits) {
    check_models(make_windows);
}

enum { IDS = 30, WIDTH = 20, UNITS = 5, STEPS = 12 };

static void draw_weights(Tensor *tensor, size_t rows, size_t columns, Random *random) {
    Error error;
    REQUIRE_OK(tensor_allocate(tensor, rows, columns, &error), error);
    for (size_t k = 0; k < rows * columns; k++)
        tensor->values[k] = (float)random_between(random, -0.5, 0.5);
}

// A plain RNN on WIDTH features, which an embedding of that many ids gives, if any. A long one gives its last state.
static Model *small_model(size_t ids, bool masks, size_t steps) {
    Model *model = model_new("small", "test");
    Random random = random_stream(0, 0);
    if (ids) {
        Layer *embedding = model_add(model, LAYER_EMBEDDING, "embedding");
        embedding->mask_zero = masks;
        draw_weights(embedding->directions[0].weights, ids, WIDTH, &random);
    }
    Tensor *weights = model_add(model, LAYER_RNN, "cell")->directions[0].weights;
    draw_weights(&weights[WEIGHT_KERNEL], WIDTH, UNITS, &random);
    draw_weights(&weights[WEIGHT_RECURRENT], UNITS, UNITS, &random);
    model->steps = steps;
    if (steps > STEPS)
        model_add_final_state(model);
    Error error;
    REQUIRE_OK(model_finish(model, &error), error);
    return model;
}

static uint64_t work_done(const Engine *engine, const float *x, size_t count) {
    Run *run = finished_run(engine, x, count, KEEP_ALL);
    uint64_t work = run->multiply_adds - run->spared;
    require_as_alone(run, x, NULL);
    run_free(run);
    return work;
}

TEST(padding_and_known_ids_cost_nothing) {
    // The last 3, 4 and 5 steps are real, each with an id of its own.
    float x[3][STEPS] = {{[9] = 1, 2, 3}, {[8] = 4, 5, 6, 7}, {[7] = 8, 9, 10, 11, 12}};
    for (size_t masks = 0; masks < 2; masks++) {
        Model *model = small_model(IDS, masks, STEPS);
        Engine *engine = engine_new(model, KERNEL_BEST);
        // Unmasked padding runs once, for 9 steps, of which the first has no state to multiply.
        size_t recurrence = (masks ? 12U : 20U) * (size_t)UNITS * UNITS;
        assert_int_equal(work_done(engine, x[0], 3), recurrence + (masks ? 12U : 13U) * (size_t)WIDTH * UNITS);
        assert_int_equal(work_done(engine, x[0], 3), recurrence);
        model->layers[0].directions[0].weights[WEIGHT_KERNEL].values[WIDTH] = 3;
        engine_repack(engine);
        REQUIRE(work_done(engine, x[0], 3) > recurrence);
        engine_set_weight(engine, 1, 0, WEIGHT_KERNEL, 0, 2);
        REQUIRE(work_done(engine, x[0], 3) > recurrence);
        engine_free(engine);
        model_release(model);
    }
}

TEST(a_row_of_a_series_is_projected_once) {
    Model *model = small_model(0, false, STEPS);
    Engine *engine = engine_new(model, KERNEL_BEST);
    float *series = random_inputs(model, 0, 2), x[INPUTS][STEPS * WIDTH];
    for (size_t input = 0; input < INPUTS; input++)
        memcpy(x[input], series + input * WIDTH, sizeof *x);
    size_t recurrence = (size_t)INPUTS * (STEPS - 1) * UNITS * UNITS, row = (size_t)WIDTH * UNITS;
    assert_int_equal(work_done(engine, x[0], INPUTS), recurrence + (STEPS + INPUTS - 1) * row);
    x[INPUTS - 1][WIDTH] += 1;
    assert_int_equal(work_done(engine, x[0], INPUTS), recurrence + row * STEPS * INPUTS);
    // Windows of a series that never changes are twins as well.
    memset(x, 0, sizeof x);
    assert_int_equal(work_done(engine, x[0], INPUTS), recurrence / INPUTS + (STEPS + INPUTS - 1) * row);
    free(series);
    engine_free(engine);
    model_release(model);
}

// Enough inputs for a step's two products to be made at once.
TEST(a_large_block_keeps_its_bits) {
    enum { LARGE = 30 };
    for (uint64_t seed = 0; seed < MODELS / 3; seed++) {
        Model *model = random_model(seed, RANDOM_ANY);
        Engine *engine = engine_new(model, seed % 4 < 2 ? KERNEL_BEST : KERNEL_PORTABLE);
        float *x = random_inputs(model, seed, LARGE);
        Run *run = finished_run(engine, x, LARGE, seed % 2 ? KEEP_ALL : KEEP_OUTPUTS);
        require_as_alone(run, x, NULL);
        run_free(run);
        free(x);
        engine_free(engine);
        model_release(model);
    }
}

// The second pass finds every id in the table, so its embedding's rows are still zeros, and alike.
TEST(long_texts_need_no_rows_for_known_ids) {
    enum { LONG = 110 };
    float x[INPUTS][LONG] = {0};
    Random random = random_stream(0, 1);
    for (size_t input = 0; input < INPUTS; input++)
        for (size_t step = 11 * input; step < LONG; step++)
            x[input][step] = (float)(1 + random_below(&random, IDS - 1));
    x[1][LONG - 1] = IDS;
    for (size_t masks = 0; masks < 2; masks++) {
        Model *model = small_model(IDS, masks, LONG);
        Engine *engine = engine_new(model, KERNEL_BEST);
        for (int pass = 0; pass < 2; pass++) {
            Run *run = finished_run(engine, x[0], INPUTS, KEEP_OUTPUTS);
            REQUIRE((run->activations[1].values[0] == 0) == (pass == 1));
            REQUIRE(run_is_finite(run, 0) && !run_is_finite(run, 1));
            require_as_alone(run, x[0], NULL);
            run_free(run);
        }
        engine_free(engine);
        model_release(model);
    }
}

RUN_TESTS(CASE(a_large_block_keeps_its_bits), CASE(long_texts_need_no_rows_for_known_ids),
          CASE(inputs_that_begin_alike_keep_their_bits), CASE(sliding_windows_keep_their_bits),
          CASE(padding_and_known_ids_cost_nothing), CASE(a_row_of_a_series_is_projected_once))
