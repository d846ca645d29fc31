// Convolution and pooling within the picture that each step holds.
#include "engine/forward/pass.h"

#include <string.h>

static size_t under_tap(const Window *window, size_t size, size_t place, size_t tap) {
    return place * window->stride + tap * window->dilation - window_pad_before(window, size);
}

size_t *frame_taps(const Layer *layer) {
    Frame in = layer->frame, out = frame_after(layer);
    size_t taps = layer->window.size * layer->across.size, *offsets = NEW(size_t, out.rows * out.columns * taps);
    for (size_t k = 0; k < out.rows * out.columns * taps; k++) {
        size_t place = k / taps, tap = k % taps;
        size_t row = under_tap(&layer->window, in.rows, place / out.columns, tap / layer->across.size),
               column = under_tap(&layer->across, in.columns, place % out.columns, tap % layer->across.size);
        offsets[k] = row < in.rows && column < in.columns ? (row * in.columns + column) * in.channels : NOT_FOUND;
    }
    return offsets;
}

void frame_patches(const float *frame, const size_t *offsets, size_t count, size_t channels, float *patches) {
    for (size_t k = 0; k < count; k++)
        for (size_t channel = 0; channel < channels; channel++)
            patches[k * channels + channel] = offsets[k] == NOT_FOUND ? 0 : frame[offsets[k] + channel];
}

void forward_conv2d(const Pass *pass, size_t first) {
    const Packed *kernel = pass->packed->kernel;
    Frame frame = frame_after(pass->layer);
    size_t places = frame.rows * frame.columns, channels = pass->layer->frame.channels,
           *offsets = frame_taps(pass->layer);
    Rows patches = {NEW(float, places * kernel->depth), kernel->depth},
         sums = {aligned_floats(places * kernel->columns, NULL), kernel->columns};
    for (size_t row = first * pass->in->count; row < pass->in->shape.steps * pass->in->count; row++) {
        frame_patches(pass->in->values + row * pass->in->stride, offsets, places * kernel->depth / channels, channels,
                      patches.first);
        pass->kernel->multiply(kernel, repeated_row(pass->packed->bias), patches, sums, places);
        for (size_t place = 0; place < places; place++)
            memcpy(pass->out->values + row * pass->out->stride + place * frame.channels,
                   sums.first + place * sums.stride, frame.channels * sizeof(float));
    }
    aligned_floats_free(sums.first);
    free(patches.first);
    free(offsets);
}

void forward_pool2d(const Pass *pass, size_t first) {
    const Layer *layer = pass->layer;
    size_t channels = layer->frame.channels, taps = layer->window.size * layer->across.size,
           *offsets = frame_taps(layer);
    for (size_t row = first * pass->in->count; row < pass->in->shape.steps * pass->in->count; row++) {
        for (size_t place = 0; place < pass->out->shape.width / channels; place++) {
            float *total = pass->out->values + row * pass->out->stride + place * channels;
            size_t seen = 0;
            for (const size_t *offset = offsets + place * taps; offset < offsets + (place + 1) * taps; offset++)
                if (*offset != NOT_FOUND)
                    reduce_row(layer->reduction, pass->in->values + row * pass->in->stride + *offset, channels, total,
                               &seen);
            reduce_finish(layer->reduction, total, seen, total, channels);
        }
    }
    free(offsets);
}
