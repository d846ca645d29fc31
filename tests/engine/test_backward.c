// The backward pass against finite differences of the double-precision reference.
#include "rnnscope/engine/backward.h"
#include "tests/support/random_model.h"
#include "tests/support/support.h"

#include <math.h>

enum { MODELS = 600, GRAPHS = 300, MOST_INPUTS = 3, TERMS = 8 };

// One value that a run computes, and its weight in the objective.
typedef struct {
    bool in_rnn;
    size_t place; // a recurrent layer, or an index of activations
    Signal signal;
    size_t step, column, input;
    float weight;
} Term;

typedef struct {
    Model *model;
    float *x;
    size_t count;
    Term terms[TERMS];
    float *states; // [count][model_state_size], or NULL for zeros
} Objective;

static const float *state_of(const Objective *objective, size_t input) {
    return objective->states ? objective->states + input * model_state_size(objective->model) : NULL;
}

static double objective_value(const Objective *objective) {
    const Model *model = objective->model;
    double sum = 0;
    for (size_t input = 0; input < objective->count; input++) {
        Reference *reference =
            reference_from(model, state_of(objective, input), objective->x + input * model->steps * model->features,
                           model->steps, NULL);
        for (const Term *term = objective->terms; term < objective->terms + TERMS; term++) {
            const double *row = term->in_rnn ? reference_signal(reference, term->place, term->signal, term->step)
                                             : reference_row(&reference->activations[term->place], term->step);
            sum += term->input == input ? term->weight * row[term->column] : 0;
        }
        reference_free(reference);
    }
    return sum;
}

// Half of the terms are outputs; the rest are anywhere in a recurrent layer or between layers.
static void set_random_gradients(Objective *objective, const Run *run, Backward *backward, Random *random) {
    size_t layers = run->model->layer_count;
    backward_begin(backward);
    for (size_t k = 0; k < TERMS; k++) {
        Term term = {k % 4 == 1, .input = random_below(random, run->count), .weight = (float)random_normal(random)};
        if (term.in_rnn) {
            Intervention at = random_intervention(run, random);
            term = (Term){true, at.rnn, at.signal, at.step, at.unit, term.input, term.weight};
            backward_signal_gradient(backward, at.rnn, at.signal, at.step, term.input)[at.unit] += term.weight;
        } else {
            term.place = k % 2 ? 1 + random_below(random, layers) : layers;
            term.step = random_below(random, run->activations[term.place].shape.steps);
            term.column = random_below(random, run->activations[term.place].shape.width);
            backward_gradient(backward, term.place, term.step, term.input)[term.column] += term.weight;
        }
        objective->terms[k] = term;
    }
}

typedef struct {
    size_t compared, kinks;
} Tally;

// The derivative along a random direction checks every value at once. At a kink the two sides differ, and neither is
// right.
static void check_derivative(const Objective *objective, float *values, const float *gradient, size_t count,
                             Random *random, Tally *tally) {
    float *original = duplicate(values, count, sizeof(float));
    double centre = objective_value(objective), rise[2], claimed[2] = {0}, size = 0, nudge = 0x1p-20;
    uint64_t seed = random_bits(random);
    for (size_t side = 0; side < 2; side++) {
        Random signs = random_stream(seed, 0);
        for (size_t k = 0; k < count; k++) {
            values[k] = (float)(original[k] + (random_below(&signs, 2) == side ? nudge : -nudge));
            claimed[side] += gradient[k] * ((double)values[k] - original[k]) / nudge;
            size += fabsf(gradient[k]);
        }
        rise[side] = (objective_value(objective) - centre) / nudge;
    }
    memcpy(values, original, count * sizeof(float));
    free(original);
    // The floor allows for 1 − y² in float32 where a tanh is saturated by a sum of many steps.
    double tolerance = 3e-5 + 5e-5 * size, error[2] = {rise[0] - claimed[0], rise[1] - claimed[1]};
    tally->compared++;
    if (fabs(error[0] + error[1]) > tolerance)
        tally->kinks++;
    else if (!(fabs(error[0] - error[1]) <= 2 * tolerance))
        test_fail(__FILE__, __LINE__, "%s: the slope is %g, not %g", objective->model->path, rise[0], claimed[0]);
}

static void check_inputs(const Objective *objective, const Run *run, const Backward *backward, Random *random,
                         Tally *tally) {
    const Model *model = objective->model;
    for (size_t k = 0; k < 3 && !model_vocabulary(model); k++) {
        size_t step = random_below(random, model->steps), input = random_below(random, run->count);
        if (model->layers[0].kind != LAYER_MASKING || !activations_masked(&run->activations[1], step, input))
            check_derivative(objective, objective->x + (input * model->steps + step) * model->features,
                             activations_row(backward_activations(backward, 0), step, input), model->features, random,
                             tally);
    }
    for (size_t k = 0; k < model->input_count; k++) {
        const Activations *given = backward_activations(backward, model->inputs[k].value);
        if (k != model->main_input && !model_input_embedding(model, k) &&
            !string_equal(model->inputs[k].name, "length"))
            check_derivative(objective, objective->states + model_input_offset(model, k), activations_row(given, 0, 0),
                             given->shape.width, random, tally);
    }
}

static void check_weights(const Objective *objective, const float *gradient, Random *random, Tally *tally) {
    const Model *model = objective->model;
    for (size_t l = 0; l < model->layer_count; l++) {
        for (size_t k = 0; k < model->layers[l].direction_count * WEIGHT_KINDS; k++) {
            size_t direction = k / WEIGHT_KINDS;
            WeightKind kind = (WeightKind)(k % WEIGHT_KINDS);
            const Tensor *tensor = &model->layers[l].directions[direction].weights[kind];
            if (tensor->values)
                check_derivative(objective, tensor->values,
                                 gradient + weight_gradient_offset(model, l, direction, kind),
                                 tensor->rows * tensor->columns, random, tally);
        }
    }
}

static void check_family(RandomFamily family) {
    Tally tally = {0};
    for (uint64_t seed = 0; seed < (family == RANDOM_GRAPH ? GRAPHS : MODELS); seed++) {
        Random random = random_stream(seed, 2);
        Model *model = random_model(seed, family);
        Objective objective = {model, random_inputs(model, seed, MOST_INPUTS), 1 + seed % 2};
        Engine *engine = engine_new(model, seed % 3 ? KERNEL_BEST : KERNEL_PORTABLE);
        Run *run = finished_run(engine, objective.x, MOST_INPUTS, KEEP_ALL);
        Error error;
        Backward *backward = backward_new(run, &error);
        REQUIRE_OK(backward, error);
        // A larger block goes first, and must leave nothing behind.
        set_random_gradients(&objective, run, backward, &random);
        backward_run(backward, true, NULL);

        objective.states =
            seed % 5 < 2 || family == RANDOM_GRAPH ? random_states(model, objective.count, &random) : NULL;
        run_begin(run, objective.count);
        for (size_t input = 0; input < objective.count; input++) {
            run_set_input(run, input, objective.x + input * model->steps * model->features);
            run_set_state(run, input, state_of(&objective, input));
        }
        run_forward(run);
        set_random_gradients(&objective, run, backward, &random);
        float *gradient = NEW(float, weight_gradient_size(model));
        backward_run(backward, true, gradient);
        check_inputs(&objective, run, backward, &random, &tally);
        check_weights(&objective, gradient, &random, &tally);

        free(gradient);
        backward_free(backward);
        run_free(run);
        engine_free(engine);
        free(objective.x);
        free(objective.states);
        model_release(model);
    }
    REQUIRE(tally.kinks * 100 < tally.compared);
}

TEST(gradients_match_finite_differences) {
    check_family(RANDOM_ANY);
}

TEST(gradients_of_graphs_match_finite_differences) {
    check_family(RANDOM_GRAPH);
}

static double last_logit(const Model *model, const float *x) {
    Reference *reference = reference_of(model, x, model->steps, NULL);
    const ReferenceActivations *logits = &reference->activations[logits_index(model)];
    double value = reference_row(logits, logits->shape.steps - 1)[0];
    reference_free(reference);
    return value;
}

// Gradient × input, summed, is the rate at which the logit grows as the inputs, or their embeddings, are stretched.
TEST(saliency_adds_up_to_the_derivative_by_scale) {
    const float scale = 0x1p-10F;
    for (uint64_t seed = 0; seed < 40; seed++) {
        Model *model = random_model(seed, RANDOM_CAUSAL);
        Engine *engine = engine_new(model, KERNEL_BEST);
        size_t size = model->steps * model->features;
        float *x = random_inputs(model, seed, 1), *effects = NEW(float, size);
        Error error;
        REQUIRE_OK(saliency(engine, x, model->steps, 0, effects, &error), error);
        REQUIRE(!saliency(engine, x, model->steps, model_output_width(model), effects, &error));
        double total = 0, before = last_logit(model, x);
        for (size_t k = 0; k < size; k++)
            total += effects[k];
        Tensor inputs = {1, size, x};
        const Tensor *scaled = model_vocabulary(model) ? model->layers[0].directions[0].weights : &inputs;
        for (size_t k = 0; k < scaled->rows * scaled->columns; k++)
            if (scaled->values[k] != model->layers[0].mask_value)
                scaled->values[k] *= 1 + scale;
        REQUIRE_NEAR(total, (last_logit(model, x) - before) / scale, 2e-3 + 0.01 * fabs(total));
        free(x);
        free(effects);
        engine_free(engine);
        model_release(model);
    }
}

RUN_TESTS(CASE(gradients_match_finite_differences), CASE(gradients_of_graphs_match_finite_differences),
          CASE(saliency_adds_up_to_the_derivative_by_scale))
