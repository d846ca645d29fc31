// NaN and infinities are named by every command, and never pass for something else.
#include "rnnscope/formats/array_file.h"
#include "rnnscope/formats/model_file.h"
#include "tests/support/program.h"
#include "tests/support/screen.h"

#include <math.h>

enum { STEPS = 60, INPUTS = 120 };

// h = relu(x + gain·h), answering h and −h.
static const char *model_with(float gain) {
    Model *model = model_new("growing", "test");
    Error error;
    Layer *layer = model_add(model, LAYER_RNN, "rnn");
    layer->activation = (Activation){ACTIVATION_RELU};
    Tensor *weights = layer->directions[0].weights;
    REQUIRE(tensor_allocate(weights + WEIGHT_KERNEL, 1, 1, &error) &&
            tensor_allocate(weights + WEIGHT_RECURRENT, 1, 1, &error));
    *weights[WEIGHT_KERNEL].values = 1;
    *weights[WEIGHT_RECURRENT].values = gain;
    model_add_final_state(model);
    weights = model_add(model, LAYER_DENSE, "dense")->directions[0].weights;
    REQUIRE(tensor_allocate(weights, 1, 2, &error));
    weights->values[0] = -(weights->values[1] = 1);
    model_add_activation(model, (Activation){ACTIVATION_SOFTMAX});
    const char *path = scratch_path("model.safetensors");
    REQUIRE_OK(model_finish(model, &error) && model_save(model, path, &error), error);
    model_release(model);
    return path;
}

// Only input 7 is ever above zero, and only from step 10.
static const char *data(void) {
    static float x[INPUTS][STEPS], y[INPUTS];
    for (size_t k = 0; k < (size_t)INPUTS * STEPS; k++)
        x[k / STEPS][k % STEPS] = k / STEPS == 7 && k % STEPS >= 10 ? 1 : -1 - (float)(k % 7);
    size_t shape[] = {INPUTS, STEPS, 1};
    Error error;
    REQUIRE_OK(npz_write(scratch_path("x.npz"),
                         (NamedArray[]){{"x", array_of(TYPE_F32, x, 3, shape)}, {"y", array_of(TYPE_F32, y, 1, shape)}},
                         2, &error),
               error);
    return scratch_path("x.npz");
}

static const char *const commands[] = {"predict",
                                       "errors",
                                       "find",
                                       "cover",
                                       "memory",
                                       "explain --index 7",
                                       "compare --pair 0,7",
                                       "mutate",
                                       "attack --range 6:8",
                                       "fuzz --tests 20",
                                       "rank --method gini",
                                       "estimate",
                                       "mutants --count 2",
                                       "trace --range 7:8"};

TEST(every_command_names_a_weight_that_is_nan) {
    const char *model = model_with(NAN);
    for (size_t k = 0; k < COUNT_OF(commands); k++) {
        Outcome outcome = run_program("%s %s %s", commands[k], model, data());
        REQUIRE_CONTAINS(outcome.err, "one weight is NaN in the recurrent kernel of rnn");
        REQUIRE(!strstr(outcome.err, "scale") && !strstr(outcome.err, "constant"));
    }
    REQUIRE(run_program("attack %s %s", model, data()).status == 1);
    // Class 0 is every label, and is where the largest of two NaNs would be found.
    REQUIRE(json_number(run_json("predict %s %s", model, data()), "accuracy", -1) == 0);
    REQUIRE_CONTAINS(screen_text(open_explorer("%s %s", model, data()), 100, 30), "one weight is NaN");
}

// 1 + 10 + … passes 3.4e38 with its 40th term, at step 49.
TEST(every_command_names_an_overflow_and_where_it_is) {
    const char *model = model_with(10);
    for (size_t k = 0; k < COUNT_OF(commands); k++) {
        Outcome outcome = run_program("%s %s %s", commands[k], model, data());
        REQUIRE_CONTAINS(outcome.err, "first on input 7 in layer rnn, step 49, unit 0; the weights are finite");
        if (strstr(outcome.err, "--scale") || strstr(outcome.err, "is constant"))
            test_fail(__FILE__, __LINE__, "%s: %s", commands[k], outcome.err);
    }
    REQUIRE_CONTAINS(run_program("attack %s %s --range 6:8", model, data()).out, "not finite");
    REQUIRE_CONTAINS(enter(open_explorer("%s %s", model, data()), "input 7; attack"), "not finite on 1 of 120 inputs");
}

TEST(a_model_that_stays_finite_gets_no_such_warning) {
    const char *model = model_with(0.5F);
    for (size_t k = 0; k < COUNT_OF(commands); k++)
        REQUIRE(!strstr(run_program("%s %s %s", commands[k], model, data()).err, "finite"));
}

RUN_TESTS(CASE(every_command_names_a_weight_that_is_nan), CASE(every_command_names_an_overflow_and_where_it_is),
          CASE(a_model_that_stays_finite_gets_no_such_warning))
