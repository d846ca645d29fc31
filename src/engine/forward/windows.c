// Windows that slide along one series share most of their rows, so W·x is worked out once for each row.
#include "engine/forward/rnn_step.h"
#include "rnnscope/base/memory.h"

#include <string.h>

// Whether each input is the one before it, moved on by so many steps.
static bool slides_by(const Activations *in, size_t shift) {
    size_t shared = in->shape.steps - shift;
    for (size_t k = 0; k < shared; k++) {
        size_t step = k % 2 ? shared - 1 - k / 2 : k / 2; // from both ends, since either may be padding
        for (size_t input = 1; input < in->count; input++)
            if (memcmp(activations_row(in, step, input), activations_row(in, step + shift, input - 1),
                       in->shape.width * sizeof(float)) != 0)
                return false;
    }
    return true;
}

// Past these, too little is shared to pay for the comparison.
enum { LEAST_WINDOWS = 4, LEAST_FEATURES = 4, MOST_SHIFT = 16 };

void windows_project(Run *run, const Step *step) {
    const Activations *in = run_rnn_input(run, step->rnn);
    Scratch *scratch = run->scratch;
    size_t steps = in->shape.steps, most = MIN(steps / 2, MOST_SHIFT), shift = 1,
           stride = run->traces[step->rnn].gate_stride;
    scratch->shift = 0;
    if (in->mask || run->base || scratch->has_ids || in->count < LEAST_WINDOWS || in->shape.width < LEAST_FEATURES)
        return;
    while (shift <= most && !slides_by(in, shift))
        shift++;
    if (shift > most)
        return;
    size_t rows = steps + (in->count - 1) * shift;
    if (scratch->series_size < rows * stride) {
        aligned_floats_free(scratch->series);
        scratch->series = aligned_floats(scratch->series_size = rows * stride, NULL);
    }
    Rows bias = repeated_row(step->weights->bias);
    // All of the first window, and then the last rows of the others.
    step->kernel->multiply(step->weights->kernel, bias, (Rows){in->values, in->count * in->stride},
                           (Rows){scratch->series, stride}, steps);
    for (size_t k = 0; k < shift; k++)
        step->kernel->multiply(step->weights->kernel, bias,
                               (Rows){activations_row(in, steps - shift + k, 1), in->stride},
                               (Rows){scratch->series + (steps + k) * stride, shift * stride}, in->count - 1);
    run->spared -= rows * step_work(step, in->shape.width);
    scratch->shift = shift;
}

Rows windows_projection(const Run *run, const Step *step) {
    size_t stride = step->gates.stride;
    return (Rows){run->scratch->series + step->step * stride, run->scratch->shift * stride, step->inputs};
}
