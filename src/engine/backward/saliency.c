// Gradient × input.
#include "rnnscope/engine/backward.h"
#include "rnnscope/linalg/blas.h"

static void weigh_by_input(const Run *run, const Backward *backward, float *out) {
    size_t index = model_vocabulary(run->model) ? 1 : 0;
    const Activations *values = &run->activations[index];
    size_t width = values->shape.width;
    for (size_t step = 0; step < values->shape.steps; step++) {
        const float *x = activations_row(values, step, 0),
                    *gradient = activations_row(backward_activations(backward, index), step, 0);
        if (index > 0)
            out[step] = (float)blas_dot(x, gradient, width);
        else
            for (size_t k = 0; k < width; k++)
                out[step * width + k] = x[k] * gradient[k];
    }
}

bool saliency(const Engine *engine, const float *x, size_t steps, size_t column, float *out, Error *error) {
    return saliency_from(engine, NULL, x, steps, column, out, error);
}

bool saliency_from(const Engine *engine, const float *state, const float *x, size_t steps, size_t column, float *out,
                   Error *error) {
    const Model *model = engine_model(engine);
    if (column >= model_output_width(model))
        return FAIL_USAGE(error, "there is no output %zu; choose from 0 to %zu", column, model_output_width(model) - 1);
    Run *run = run_new(engine, 1, steps, KEEP_ALL, error);
    Backward *backward = run ? backward_new(run, error) : NULL;
    bool ok = backward != NULL;
    if (ok) {
        size_t logits = logits_index(model);
        run_set_input(run, 0, x);
        run_set_state(run, 0, state);
        run_forward(run);
        backward_begin(backward);
        backward_gradient(backward, logits, run->activations[logits].shape.steps - 1, 0)[column] = 1;
        backward_run(backward, true, NULL);
        weigh_by_input(run, backward, out);
    }
    backward_free(backward);
    run_free(run);
    return ok;
}
