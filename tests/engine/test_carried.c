// Carried state against the plain reference, and against itself by other routes.
#include "rnnscope/engine/sample.h"
#include "rnnscope/methods/trace.h"
#include "tests/support/random_model.h"
#include "tests/support/support.h"

#include <math.h>

enum { MODELS = 60, INPUTS = 11 };

typedef struct {
    Model *model;
    Engine *engine;
    float *x;
    Dataset *data;
    size_t size; // of an input
} Stream;

static Stream stream_of(Model *model, uint64_t seed, size_t bytes) {
    Stream stream = {model, engine_new(model, seed % 3 ? KERNEL_BEST : KERNEL_PORTABLE),
                     random_inputs(model, seed, INPUTS), .size = model->steps * model->features};
    stream.data = dataset_of_floats("stream", DATA_NUMBERS, stream.x, INPUTS, model->steps, model->features);
    dataset_carry(stream.data, stream.engine, bytes);
    return stream;
}

static void stream_free(Stream *stream) {
    engine_free(stream->engine);
    dataset_release(stream->data);
    model_release(stream->model);
    free(stream->x);
}

static Trace *trace_at(const Engine *engine, const Dataset *data, size_t position) {
    Error error;
    Trace *trace = trace_of_input(engine, data, position, &error);
    REQUIRE_OK(trace, error);
    return trace;
}

static void require_same_states(const Trace *trace, const Reference *reference, size_t first_step) {
    for (size_t rnn = 0; rnn < trace->model->rnn_count; rnn++) {
        const Layer *layer = rnn_layer(trace->model, rnn);
        for (Signal signal = layer_memory(layer); signal <= SIGNAL_H; signal++) {
            for (size_t k = 0; k < trace_rnn_steps(trace, rnn) * layer->units; k++) {
                double right = reference_signal(reference, rnn, signal, first_step)[k];
                REQUIRE_NEAR(run_signal(trace->run, rnn, signal, k / layer->units, 0)[k % layer->units], right,
                             1e-3 * (1 + fabs(right)));
            }
        }
    }
}

TEST(windows_equal_one_long_run) {
    for (uint64_t seed = 0; seed < MODELS; seed++) {
        Stream stream = stream_of(random_model(seed, RANDOM_CAUSAL), seed, seed % 2 ? BYTES_FOR_STATES : 1);
        size_t steps = stream.model->steps;
        Reference *whole = reference_of(stream.model, stream.x, INPUTS * steps, NULL);
        for (size_t k = 0; k < INPUTS; k++) {
            size_t position = (seed + 7 * k) % INPUTS;
            Trace *trace = trace_at(stream.engine, stream.data, position);
            require_same_states(trace, whole, position * steps);
            trace_free(trace);
        }
        reference_free(whole);
        stream_free(&stream);
    }
}

static void hand_on(const Reference *reference, float *state) {
    const Model *model = reference->model;
    for (size_t rnn = 0; rnn < model->rnn_count; rnn++) {
        const Layer *layer = rnn_layer(model, rnn);
        size_t steps = reference->activations[model->rnns[rnn].layer].shape.steps,
               last = rnn_direction(model, rnn)->reads_backwards ? 0 : steps - 1;
        for (Signal signal = layer_memory(layer); layer->stateful && signal <= SIGNAL_H; signal++)
            for (size_t unit = 0; unit < layer->units; unit++)
                state[model_state_offset(model, rnn, signal) + unit] =
                    (float)reference_signal(reference, rnn, signal, last)[unit];
    }
}

// As Keras does it: a state for each place in the batch, in each direction of the layers that are marked.
TEST(only_stateful_layers_carry_and_each_place_in_a_batch_has_its_own) {
    for (uint64_t seed = 0; seed < MODELS; seed++) {
        Model *model = random_model(seed, RANDOM_ANY);
        model->batch = 1 + seed % 4;
        model->layers[model->rnns[seed % model->rnn_count].layer].stateful = true;
        Stream stream = stream_of(model, seed, seed % 3 ? 1 : BYTES_FOR_STATES);
        float *states = NEW(float, model->batch *model_state_size(model));
        for (size_t k = 0; k < INPUTS; k++) {
            float *own = states + k % model->batch * model_state_size(model);
            Reference *reference = reference_from(model, own, stream.x + k * stream.size, model->steps, NULL);
            Trace *trace = trace_at(stream.engine, stream.data, k);
            require_same_states(trace, reference, 0);
            hand_on(reference, own);
            trace_free(trace);
            reference_free(reference);
        }
        free(states);
        stream_free(&stream);
    }
}

static Predictions predicted(const Engine *engine, Inputs inputs, size_t threads) {
    Error error;
    Predictions predictions;
    REQUIRE_OK(predict(engine, inputs, (Workers){threads}, &predictions, &error), error);
    return predictions;
}

static void require_bits(const Predictions *all, size_t first, Predictions some) {
    size_t size = some.count * some.shape.steps * some.shape.width;
    REQUIRE(size && !memcmp(prediction_of(all, first), some.values, size * sizeof(float)));
    predictions_free(&some);
}

TEST(every_route_gives_the_same_bits) {
    for (uint64_t seed = 0; seed < MODELS; seed++) {
        Model *model = random_model(seed, seed % 2 ? RANDOM_ANY : RANDOM_CAUSAL);
        model->steps += seed % 10 ? 0 : 97 + seed / 10 % 2; // long enough to go a part at a time
        Stream stream = stream_of(model, seed, BYTES_FOR_STATES);
        Stream sparse = stream_of(model_retain(model), seed, 3 * (model_state_size(model) * sizeof(float) + 8));
        Predictions all = predicted(stream.engine, inputs_of_dataset(stream.data), 1);
        size_t late = INPUTS - 2;
        Sample sample = sample_of(sparse.data, late), copy = sample_copy(sparse.data, &sample);
        require_bits(&all, late, predicted(stream.engine, inputs_of_samples(sparse.data, &copy, 1), 1));
        require_bits(&all, 0, predicted(sparse.engine, inputs_of_dataset(sparse.data), 3));
        Dataset *derived = dataset_of_samples("derived", sparse.data, &copy, &late, NULL, 1);
        require_bits(&all, late, predicted(stream.engine, inputs_of_dataset(derived), 1));
        Dataset range = carried_borrow(stream.data, stream.engine);
        range.first = 5;
        range.count = 4;
        require_bits(&all, 5, predicted(stream.engine, inputs_of_dataset(&range), 2));
        carried_return(&range);
        dataset_release(derived);
        sample_free(&sample);
        sample_free(&copy);
        predictions_free(&all);
        stream_free(&stream);
        stream_free(&sparse);
    }
}

TEST(another_model_carries_its_own_state) {
    for (uint64_t seed = 0; seed < 10; seed++) {
        Stream stream = stream_of(random_model(seed, RANDOM_CAUSAL), seed, BYTES_FOR_STATES);
        Model *changed = model_copy(stream.model);
        changed->layers[changed->rnns[0].layer].directions[0].weights[WEIGHT_BIAS].values[0] += 1;
        Stream other = stream_of(changed, seed, BYTES_FOR_STATES);
        Predictions own = predicted(other.engine, inputs_of_dataset(other.data), 1);
        require_bits(&own, 0, predicted(other.engine, inputs_of_dataset(stream.data), 2));
        require_bits(&own, 6, predicted(other.engine, inputs_of_members(&(SampleRef){stream.data, 6}, 1), 1));
        predictions_free(&own);
        stream_free(&stream);
        stream_free(&other);
    }
}

TEST(a_poke_and_a_replay_keep_the_initial_state) {
    for (uint64_t seed = 0; seed < MODELS; seed++) {
        Stream stream = stream_of(random_model(seed, RANDOM_ANY), seed, BYTES_FOR_STATES);
        Trace *trace = trace_at(stream.engine, stream.data, 2);
        Error error;
        Run *base = trace->run, *replay = run_new(stream.engine, 1, trace->steps, KEEP_NONE, &error);
        REQUIRE_OK(replay && run_keep_projections(base, &error), error);
        run_forward(base);
        run_replay(replay, base, stream.model->rnns[0].layer, 0);
        size_t size = run_output_size(base);
        float *outputs = NEW(float, 2 * size);
        run_output(base, 0, outputs);
        run_output(replay, 0, outputs + size);
        REQUIRE(!memcmp(outputs, outputs + size, size * sizeof(float)));

        Random random = random_stream(seed, 3);
        Intervention poke = random_intervention(base, &random);
        trace_poke(trace, &poke, 1);
        Reference *reference = reference_from(stream.model, trace->state, trace->x, trace->steps, &poke);
        require_same_states(trace, reference, 0);
        reference_free(reference);
        free(outputs);
        run_free(replay);
        trace_free(trace);
        stream_free(&stream);
    }
}

TEST(the_head_is_not_run_for_the_states) {
    Model *model = random_model(0, RANDOM_CAUSAL);
    for (uint64_t seed = 1; model->layers[model->layer_count - 1].kind != LAYER_DENSE; seed++) {
        model_release(model);
        model = random_model(seed, RANDOM_CAUSAL);
    }
    Stream stream = stream_of(model, 0, 1);
    Run *whole = finished_run(stream.engine, stream.x, 1, KEEP_NONE),
        *states = finished_run(stream.engine, stream.x, 1, KEEP_STATES);
    REQUIRE(states->multiply_adds < whole->multiply_adds && !run_output_activations(states)->values);
    run_free(whole);
    run_free(states);
    stream_free(&stream);
}

RUN_TESTS(CASE(windows_equal_one_long_run), CASE(only_stateful_layers_carry_and_each_place_in_a_batch_has_its_own),
          CASE(every_route_gives_the_same_bits), CASE(another_model_carries_its_own_state),
          CASE(a_poke_and_a_replay_keep_the_initial_state), CASE(the_head_is_not_run_for_the_states))
