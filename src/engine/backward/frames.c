// The gradients of convolution and pooling within a picture.
#include "engine/backward/pass.h"
#include "rnnscope/base/memory.h"

#include <string.h>

void backward_conv2d(const Pass *pass) {
    Frame frame = frame_after(pass->layer);
    size_t places = frame.rows * frame.columns, channels = pass->layer->frame.channels, depth = pass->kernel.rows;
    size_t *offsets = frame_taps(pass->layer), count = places * depth / channels;
    Matrix patches = {NEW(float, places *depth), places, depth, depth};
    for (size_t row = 0; row < pass->in->shape.steps * pass->in->count; row++) {
        Matrix d_out = {pass->d_out->values + row * pass->d_out->stride, places, frame.channels, frame.channels};
        if (pass->d_kernel.values) {
            frame_patches(pass->in->values + row * pass->in->stride, offsets, count, channels, patches.values);
            blas_add_at_b(pass->d_kernel, patches, d_out);
            add_rows(pass->d_bias.values, d_out);
        }
        if (!wants_input_gradient(pass->backward, pass->position))
            continue;
        memset(patches.values, 0, places * depth * sizeof(float));
        blas_add_a_bt(patches, d_out, pass->kernel);
        for (size_t k = 0; k < count * channels; k++)
            if (offsets[k / channels] != NOT_FOUND)
                pass->d_in->values[row * pass->d_in->stride + offsets[k / channels] + k % channels] +=
                    patches.values[k];
    }
    free(patches.values);
    free(offsets);
}

// Of several pixels that tie for the maximum, the first takes the whole gradient.
void backward_pool2d(const Pass *pass) {
    const Layer *layer = pass->layer;
    size_t channels = layer->frame.channels, taps = layer->window.size * layer->across.size,
           *offsets = frame_taps(layer);
    for (size_t row = 0; row < pass->in->shape.steps * pass->in->count; row++) {
        for (size_t k = 0; k < pass->out->shape.width; k++) {
            const size_t *window = offsets + k / channels * taps;
            size_t at = row * pass->out->stride + k, from = row * pass->in->stride + k % channels, seen = 0;
            for (size_t tap = 0; tap < taps; tap++)
                seen += window[tap] != NOT_FOUND;
            for (size_t tap = 0; tap < taps; tap++) {
                if (window[tap] != NOT_FOUND && layer->reduction != REDUCE_MAX) {
                    pass->d_in->values[from + window[tap]] += pass->d_out->values[at] / (float)seen;
                } else if (window[tap] != NOT_FOUND && pass->in->values[from + window[tap]] == pass->out->values[at]) {
                    pass->d_in->values[from + window[tap]] += pass->d_out->values[at];
                    break;
                }
            }
        }
    }
    free(offsets);
}
