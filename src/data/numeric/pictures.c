// Whether inputs of numbers are pictures, when no option says.
#include "data/parts.h"
#include "rnnscope/base/memory.h"

#include <math.h>

enum { VALUES_SAMPLED = 1 << 16, SMALLEST_PICTURE = 8 };
static const double NEIGHBOURS_DIFFER = 0.8; // as a share of how much distant features do

// A pixel is more like the next than like one half a row away. Sensors scaled to 0..1 come in no such order.
static bool neighbours_are_alike(const float *rows, size_t count, size_t features) {
    double near = 0, far = 0;
    for (const float *row = rows; row + features <= rows + count; row += features) {
        for (size_t k = 0; k + 1 < features; k++) {
            near += fabsf(row[k] - row[k + 1]);
            far += fabsf(row[k] - row[(k + features / 2) % features]);
        }
    }
    return near <= NEIGHBOURS_DIFFER * far;
}

bool holds_only_bits(const Dataset *data) {
    const Array *file = data->series ? &data->series->source : &data->values;
    const uint8_t *bytes = (const uint8_t *)file->bytes;
    for (size_t k = 0, size = array_size(file); k < size; k++)
        if (bytes[k] > 1)
            return false;
    return true;
}

bool looks_like_pictures(const Dataset *data) {
    size_t shorter = MIN(data->steps, data->features), longer = MAX(data->steps, data->features);
    if (data->series)
        return false;
    if (data->values.type == TYPE_U8 && !holds_only_bits(data))
        return shorter > 1;
    if (shorter < SMALLEST_PICTURE || longer > 2 * shorter)
        return false;
    size_t count = MIN(array_size(&data->values), VALUES_SAMPLED);
    float *sample = NEW(float, count);
    array_read(&data->values, 0, count, sample);
    bool within = true;
    for (size_t k = 0; k < count && within; k++) {
        sample[k] = sample[k] * data->scale[k % data->features] + data->offset[k % data->features];
        within = sample[k] >= 0 && sample[k] <= 1 + 1e-6F;
    }
    bool pictures = within && neighbours_are_alike(sample, count, data->features);
    free(sample);
    return pictures;
}
