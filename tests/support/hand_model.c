#include "tests/support/hand_model.h"

#include "rnnscope/formats/array_file.h"
#include "rnnscope/formats/model_file.h"
#include "tests/support/support.h"

static void fill(Tensor *tensor, size_t rows, size_t columns, const float *values) {
    Error error;
    REQUIRE_OK(tensor_allocate(tensor, rows, columns, &error), error);
    if (values)
        memcpy(tensor->values, values, rows * columns * sizeof(float));
}

const char *hand_model(void) {
    const char *path = scratch_path("hand.safetensors");
    if (file_exists(path))
        return path;
    Model *model = model_new(path, "test");
    Layer *lstm = model_add(model, LAYER_LSTM, "memory");
    lstm->activation = (Activation){ACTIVATION_LINEAR};
    lstm->gate_activation = (Activation){ACTIVATION_HARD_SIGMOID, 0.5F};
    fill(&lstm->directions[0].weights[WEIGHT_KERNEL], 1, 8, (const float[]){0, 0, 0, 0, 1, -1, 0, 0});
    fill(&lstm->directions[0].weights[WEIGHT_RECURRENT], 2, 8, NULL);
    fill(&lstm->directions[0].weights[WEIGHT_BIAS], 1, 8, (const float[]){1, 0, 0, 1, 0, 0, 1, 0});
    model_add_final_state(model);
    fill(&model_add(model, LAYER_DENSE, "answer")->directions[0].weights[WEIGHT_KERNEL], 2, 2,
         (const float[]){1, 0, 0, 1});
    model_add_activation(model, (Activation){ACTIVATION_SOFTMAX});
    Error error;
    REQUIRE_OK(model_finish(model, &error) && model_save(model, path, &error), error);
    model_release(model);
    return path;
}

const char *hand_data(void) {
    static const float x[] = {4, 0, -2, 0, 8, 0, 4, 0, -2, 0, 0, 0, 0, 0, 0};
    static const int32_t y[] = {0, 0, 1};
    const char *path = scratch_path("hand.npz");
    const NamedArray arrays[] = {{"x", array_of(TYPE_F32, x, 3, (const size_t[]){3, 5, 1})},
                                 {"y", array_of(TYPE_I32, y, 1, (const size_t[]){3})}};
    Error error;
    REQUIRE_OK(file_exists(path) || npz_write(path, arrays, 2, &error), error);
    return path;
}
