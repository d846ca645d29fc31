// The forward pass against steps worked by hand, against the plain reference, and against itself to the bit.
#include "rnnscope/engine/batch.h"
#include "rnnscope/formats/model_file.h"
#include "tests/support/random_model.h"
#include "tests/support/support.h"

#include <math.h>

enum { MODELS = 400 };

static void give(Layer *layer, WeightKind kind, size_t columns, const float *values) {
    layer->directions[0].weights[kind] = (Tensor){1, columns, duplicate(values, columns, sizeof(float))};
}

// One unit and one feature. Each array has a value for each gate.
static Model *one_unit(LayerKind kind, bool reset_after, size_t steps, const float *w, const float *u, const float *b) {
    Model *model = model_new("one unit", "test");
    Layer *layer = model_add(model, kind, "cell");
    give(layer, WEIGHT_KERNEL, layer_gates(layer), w);
    give(layer, WEIGHT_RECURRENT, layer_gates(layer), u);
    give(layer, WEIGHT_BIAS, layer_gates(layer), b);
    layer->reset_after = reset_after;
    if (reset_after)
        give(layer, WEIGHT_CANDIDATE_BIAS, 1, (float[]){0.25F});
    model->steps = steps;
    Error error;
    REQUIRE_OK(model_finish(model, &error), error);
    return model;
}

// On x = 1, −2, with the signals wanted at the second step.
static void check_by_hand(LayerKind kind, bool reset_after, const double want[SIGNALS]) {
    const float x[] = {1, -2};
    Model *model = one_unit(kind, reset_after, 2, (float[]){0.5F, -0.5F, 1, 0.25F}, (float[]){1, 2, -1, 0.5F},
                            (float[]){0, 1, 0.5F, -0.25F});
    Reference *reference = reference_of(model, x, 2, NULL);
    for (KernelChoice choice = KERNEL_BEST; choice <= KERNEL_PORTABLE; choice++) {
        Engine *engine = engine_new(model, choice);
        Run *run = finished_run(engine, x, 1, KEEP_ALL);
        for (Signal signal = 0; signal < SIGNALS; signal++) {
            if (layer_has_signal(model->layers, signal)) {
                REQUIRE_NEAR(*run_signal(run, 0, signal, 1, 0), want[signal], 1e-6);
                REQUIRE_NEAR(*reference_signal(reference, 0, signal, 1), want[signal], 1e-12);
            }
        }
        run_free(run);
        engine_free(engine);
    }
    reference_free(reference);
    model_release(model);
}

static double sigma(double x) {
    return 1 / (1 + exp(-x));
}

TEST(lstm_step_by_hand) {
    double c0 = sigma(0.5) * tanh(1.5), h0 = 0.5 * tanh(c0);
    double i = sigma(-1 + h0), f = sigma(2 + 2 * h0), g = tanh(-1.5 - h0), o = sigma(-0.75 + h0 / 2);
    double c = f * c0 + i * g;
    check_by_hand(LAYER_LSTM, false, (double[SIGNALS]){i, f, g, o, [SIGNAL_C] = c, [SIGNAL_H] = o * tanh(c)});
}

TEST(gru_steps_by_hand) {
    for (int after = 0; after < 2; after++) {
        double h0 = (1 - sigma(0.5)) * tanh(1.5 + (after ? sigma(0.5) * 0.25 : 0));
        double z = sigma(-1 + h0), r = sigma(2 + 2 * h0), n = tanh(-1.5 + r * (after ? 0.25 - h0 : -h0));
        check_by_hand(LAYER_GRU, after, (double[SIGNALS]){[SIGNAL_Z] = z, r, n, [SIGNAL_H] = z * h0 + (1 - z) * n});
    }
}

static void require_row(const Model *model, const float *got, const double *want, size_t width) {
    double largest = 1;
    for (size_t k = 0; k < width; k++)
        largest = fmax(largest, fabs(want[k]));
    for (size_t k = 0; k < width; k++)
        if (!(fabs(got[k] - want[k]) <= 3e-5 * largest))
            test_fail(__FILE__, __LINE__, "%s: got %.9g, not %.9g", model->path, got[k], want[k]);
}

static void require_as_reference(const Run *run, size_t input, const Reference *reference) {
    const Model *model = run->model;
    for (size_t l = 0; l <= model->layer_count; l++) {
        const Activations *activations = &run->activations[l];
        for (size_t t = 0; t < activations->shape.steps; t++) {
            require_row(model, activations_row(activations, t, input), reference_row(&reference->activations[l], t),
                        activations->shape.width);
            REQUIRE(activations_masked(activations, t, input) == reference->activations[l].mask[t]);
        }
    }
    for (size_t c = 0; c < model->rnn_count; c++)
        for (Signal signal = 0; signal < SIGNALS; signal++)
            for (size_t t = 0; layer_has_signal(rnn_layer(model, c), signal) && t < run_rnn_steps(run, c); t++)
                require_row(model, run_signal(run, c, signal, t, input), reference_signal(reference, c, signal, t),
                            rnn_layer(model, c)->units);
}

// A random model on one of the kernels, with a kept run of a few inputs.
typedef struct {
    Random random;
    Model *model;
    Engine *engine;
    size_t count, input_size, output_size;
    float *x, *states; // only a graph has states
    Run *run;
} Trial;

static const float *state_of(const Trial *trial, size_t input) {
    return trial->states ? trial->states + input * model_state_size(trial->model) : NULL;
}

static void for_each_trial(RandomFamily family, void (*check)(Trial *trial)) {
    for (uint64_t seed = 0; seed < MODELS; seed++) {
        Trial trial = {random_stream(seed, 2), random_model(seed / 2, family)};
        trial.engine = engine_new(trial.model, seed % 2 ? KERNEL_PORTABLE : KERNEL_BEST);
        trial.count = 1 + random_below(&trial.random, 15);
        trial.x = random_inputs(trial.model, seed, trial.count);
        trial.states = family == RANDOM_GRAPH ? random_states(trial.model, trial.count, &trial.random) : NULL;
        trial.run = finished_run_from(trial.engine, trial.states, trial.x, trial.count, KEEP_ALL);
        trial.input_size = trial.model->steps * trial.model->features;
        trial.output_size = run_output_size(trial.run);
        check(&trial);
        run_free(trial.run);
        free(trial.x);
        free(trial.states);
        engine_free(trial.engine);
        model_release(trial.model);
    }
}

static void check_reference(Trial *trial) {
    Intervention change = random_intervention(trial->run, &trial->random);
    size_t input = random_below(&trial->random, trial->count);
    for (size_t changes = 0; changes < 2; changes++) {
        trial->run->interventions = &change;
        trial->run->intervention_count = changes;
        run_forward(trial->run);
        Reference *reference =
            reference_from(trial->model, state_of(trial, input), trial->x + input * trial->input_size,
                           trial->model->steps, changes ? &change : NULL);
        require_as_reference(trial->run, input, reference);
        reference_free(reference);
    }
}

TEST(both_kernels_match_the_reference) {
    for_each_trial(RANDOM_ANY, check_reference);
    for_each_trial(RANDOM_GRAPH, check_reference);
}

static void require_same_output(const Run *run, size_t input, const float *want) {
    float *got = NEW(float, run_output_size(run));
    run_raw_output(run, input, got);
    assert_memory_equal(got, want, run_output_size(run) * sizeof(float));
    free(got);
}

static void read_input(const Inputs *inputs, size_t index, float *x) {
    const Trial *trial = inputs->source;
    memcpy(x, trial->x + index * trial->input_size, trial->input_size * sizeof(float));
}

static void start_input(const Inputs *inputs, size_t index, Run *run, size_t input) {
    run_set_state(run, input, state_of(inputs->source, index));
}

static void check_company(Trial *trial) {
    Inputs inputs = {trial->count, trial->model->steps, trial->model->features, read_input,
                     trial,        .start = start_input};
    for (size_t threads = 1; threads <= 3; threads += 2) {
        Predictions predictions;
        Error error;
        REQUIRE_OK(predict_raw(trial->engine, inputs, (Workers){threads}, &predictions, &error), error);
        for (size_t input = 0; input < trial->count; input++)
            require_same_output(trial->run, input, prediction_of(&predictions, input));
        size_t chosen = random_below(&trial->random, trial->count);
        Run *alone = finished_run_from(trial->engine, state_of(trial, chosen), trial->x + chosen * trial->input_size, 1,
                                       (Keep){random_bits(&trial->random)});
        require_same_output(alone, 0, prediction_of(&predictions, chosen));
        run_free(alone);
        predictions_free(&predictions);
    }
}

TEST(same_bits_alone_in_a_block_on_any_threads_kept_or_not) {
    for_each_trial(RANDOM_ANY, check_company);
    for_each_trial(RANDOM_GRAPH, check_company);
}

// A run that keeps only outputs takes such inputs in windows, and a kept one whole.
static void check_long_company(Trial *trial) {
    trial->model->steps = 63 + random_below(&trial->random, 100);
    trial->input_size = trial->model->steps * trial->model->features;
    free(trial->x);
    run_free(trial->run);
    trial->x = random_inputs(trial->model, random_bits(&trial->random), trial->count);
    trial->run = finished_run(trial->engine, trial->x, trial->count, KEEP_ALL);
    check_company(trial);
}

TEST(same_bits_a_window_at_a_time) {
    for_each_trial(RANDOM_CAUSAL, check_long_company);
}

// Deeper than the kernel's slab, for every number of rows that a tile can be left with.
TEST(a_wide_layer_matches_the_reference_and_itself) {
    enum { UNITS = 300, INPUTS = 12 };
    Model *model = model_new("wide", "test");
    Layer *layer = model_add(model, LAYER_LSTM, "cell");
    Random random = random_stream(0, 0);
    Error error;
    for (WeightKind kind = WEIGHT_KERNEL; kind <= WEIGHT_RECURRENT; kind++) {
        Tensor *tensor = &layer->directions[0].weights[kind];
        REQUIRE_OK(tensor_allocate(tensor, kind == WEIGHT_KERNEL ? 2 * UNITS : UNITS, (size_t)4 * UNITS, &error),
                   error);
        for (size_t k = 0; k < tensor->rows * tensor->columns; k++)
            tensor->values[k] = (float)random_between(&random, -0.1, 0.1);
    }
    model->steps = 3;
    REQUIRE_OK(model_finish(model, &error), error);
    Engine *engine = engine_new(model, KERNEL_BEST);
    float *x = random_inputs(model, 0, INPUTS), want[3 * UNITS];
    Run *whole = finished_run(engine, x, INPUTS, KEEP_ALL);
    Reference *reference = reference_of(model, x, model->steps, NULL);
    require_as_reference(whole, 0, reference);
    for (size_t count = 1; count < INPUTS; count++) {
        Run *run = finished_run(engine, x, count, KEEP_NONE);
        run_raw_output(whole, count - 1, want);
        require_same_output(run, count - 1, want);
        run_free(run);
    }
    reference_free(reference);
    run_free(whole);
    free(x);
    engine_free(engine);
    model_release(model);
}

static void check_resume(Trial *trial) {
    Intervention change = random_intervention(trial->run, &trial->random);
    Run *resumed =
        finished_run_from(trial->engine, trial->states, trial->x, trial->count, (Keep){random_bits(&trial->random)});
    float *want = NEW(float, trial->output_size);
    // The second round takes the change away again.
    for (size_t changes = 2; changes-- > 0;) {
        trial->run->interventions = resumed->interventions = &change;
        trial->run->intervention_count = resumed->intervention_count = changes;
        run_forward(trial->run);
        run_resume(resumed, trial->model->rnns[change.rnn].layer, change.step);
        for (size_t input = 0; input < trial->count; input++) {
            run_raw_output(trial->run, input, want);
            require_same_output(resumed, input, want);
        }
    }
    free(want);
    run_free(resumed);
}

TEST(same_bits_after_a_resume) {
    for_each_trial(RANDOM_ANY, check_resume);
    for_each_trial(RANDOM_GRAPH, check_resume);
}

static void check_replay(Trial *trial) {
    Error error;
    Intervention change = random_intervention(trial->run, &trial->random);
    Run *whole = finished_run_from(trial->engine, trial->states, trial->x, trial->count, KEEP_NONE),
        *replay = run_new(trial->engine, trial->count, trial->model->steps, KEEP_NONE, &error);
    REQUIRE_OK(replay && run_keep_projections(trial->run, &error), error);
    run_forward(trial->run);
    whole->interventions = replay->interventions = &change;
    whole->intervention_count = replay->intervention_count = 1;
    run_forward(whole);
    run_replay(replay, trial->run, trial->model->rnns[change.rnn].layer, change.step);
    float *want = NEW(float, trial->output_size);
    for (size_t input = 0; input < trial->count; input++) {
        run_raw_output(whole, input, want);
        require_same_output(replay, input, want);
    }
    free(want);
    run_free(replay);
    run_free(whole);
}

TEST(same_bits_in_a_replay_of_a_graph) {
    for_each_trial(RANDOM_GRAPH, check_replay);
}

static void check_saved(Trial *trial) {
    const char *path = scratch_path("graph.safetensors");
    Error error;
    REQUIRE_OK(model_save(trial->model, path, &error), error);
    Model *saved = model_open(&(ModelOptions){path}, &error);
    REQUIRE_OK(saved, error);
    REQUIRE(saved->layer_count == trial->model->layer_count && saved->output_count == trial->model->output_count &&
            model_parameters(saved) == model_parameters(trial->model));
    Reference *reference = reference_from(saved, trial->states, trial->x, saved->steps, NULL);
    require_as_reference(trial->run, 0, reference);
    reference_free(reference);
    model_release(saved);
}

TEST(a_graph_survives_saving) {
    for_each_trial(RANDOM_GRAPH, check_saved);
}

TEST(random_graphs_reach_every_kind_of_layer) {
    size_t seen[LAYER_KINDS] = {0};
    for (uint64_t seed = 0; seed < MODELS / 2; seed++) {
        Model *model = random_model(seed, RANDOM_GRAPH);
        for (size_t l = 0; l < model->layer_count; l++)
            seen[model->layers[l].kind]++;
        model_release(model);
    }
    for (LayerKind kind = 0; kind < LAYER_KINDS; kind++)
        if (seen[kind] < 3)
            test_fail(__FILE__, __LINE__, "only %zu of %s", seen[kind], layer_kind_name(kind));
}

static float *readout_of_last(const Trial *trial) {
    float *readout = NEW(float, run_readout_steps(trial->run) * model_output_width(trial->model));
    run_readout(trial->run, trial->count - 1, readout);
    return readout;
}

static void check_prefixes(Trial *trial) {
    float *readout = readout_of_last(trial);
    size_t width = model_output_width(trial->model), steps = trial->model->steps;
    for (size_t t = random_below(&trial->random, 3); t < steps; t += 1 + steps / 5) {
        if (run_row_is_padding(trial->run, t, trial->count - 1))
            continue;
        Reference *prefix = reference_of(trial->model, trial->x + (trial->count - 1) * trial->input_size, t + 1, NULL);
        const ReferenceActivations *output = &prefix->activations[trial->model->layer_count];
        require_row(trial->model, readout + t * width, reference_row(output, output->shape.steps - 1), width);
        reference_free(prefix);
    }
    free(readout);
}

TEST(readout_is_the_answer_for_each_prefix) {
    for_each_trial(RANDOM_CAUSAL, check_prefixes);
}

static void check_last_readout(Trial *trial) {
    float *readout = readout_of_last(trial);
    size_t width = model_output_width(trial->model);
    float *output = NEW(float, trial->output_size);
    run_output(trial->run, trial->count - 1, output);
    assert_memory_equal(readout + (run_readout_steps(trial->run) - 1) * width, output + trial->output_size - width,
                        width * sizeof(float));
    free(output);
    free(readout);
}

TEST(readout_ends_at_the_output) {
    for_each_trial(RANDOM_ANY, check_last_readout);
    for_each_trial(RANDOM_GRAPH, check_last_readout);
}

TEST(tanh_is_accurate_odd_and_keeps_its_sign_near_zero) {
    enum { POINTS = 4000 };
    float *x = NEW(float, 2 * POINTS);
    for (size_t k = 0; k < POINTS; k++) {
        x[2 * k] = k % 2 ? (float)k * 0.003F : powf(10, (float)k * 0.015F - 30);
        x[2 * k + 1] = -x[2 * k];
    }
    Model *model = one_unit(LAYER_RNN, false, 2 * POINTS, (float[]){1}, (float[]){0}, (float[]){0});
    for (KernelChoice choice = KERNEL_BEST; choice <= KERNEL_PORTABLE; choice++) {
        Engine *engine = engine_new(model, choice);
        Run *run = finished_run(engine, x, 1, KEEP_ALL);
        for (size_t k = 0; k < 2 * POINTS; k += 2) {
            float got = *run_signal(run, 0, SIGNAL_H, k, 0);
            REQUIRE_NEAR(got / tanh((double)x[k]), 1, 4e-7);
            REQUIRE(got <= 1 && *run_signal(run, 0, SIGNAL_H, k + 1, 0) == -got);
        }
        run_free(run);
        engine_free(engine);
    }
    model_release(model);
    free(x);
}

static void check_nan(Trial *trial) {
    size_t last = trial->count - 1;
    float *poisoned = trial->x + last * trial->input_size, *want = NEW(float, trial->output_size);
    poisoned[random_below(&trial->random, trial->input_size)] = NAN;
    Run *run = finished_run(trial->engine, trial->x, trial->count, KEEP_NONE);
    Reference *reference = reference_of(trial->model, poisoned, trial->model->steps, NULL);
    run_raw_output(run, last, want);
    for (size_t k = 0; k < trial->output_size; k++)
        REQUIRE(!isnan(want[k]) == !isnan(reference->activations[trial->model->layer_count].values[k]));
    for (size_t input = 0; input < last; input++) {
        run_raw_output(trial->run, input, want);
        require_same_output(run, input, want);
    }
    reference_free(reference);
    run_free(run);
    free(want);
}

TEST(nan_flows_through_its_own_input_only) {
    for_each_trial(RANDOM_ANY, check_nan);
}

RUN_TESTS(CASE(lstm_step_by_hand), CASE(gru_steps_by_hand), CASE(both_kernels_match_the_reference),
          CASE(same_bits_alone_in_a_block_on_any_threads_kept_or_not), CASE(same_bits_a_window_at_a_time),
          CASE(a_wide_layer_matches_the_reference_and_itself), CASE(same_bits_after_a_resume),
          CASE(same_bits_in_a_replay_of_a_graph), CASE(a_graph_survives_saving),
          CASE(random_graphs_reach_every_kind_of_layer), CASE(readout_is_the_answer_for_each_prefix),
          CASE(readout_ends_at_the_output), CASE(tanh_is_accurate_odd_and_keeps_its_sign_near_zero),
          CASE(nan_flows_through_its_own_input_only))
