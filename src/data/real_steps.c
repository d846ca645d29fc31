// Which steps of an input are neither padding nor masked.
#include "data/parts.h"
#include "rnnscope/data/corpus.h"

static bool is_masked(const Dataset *data, size_t position, size_t step) {
    // The one-hot rows of a text are masked only where they are padding.
    bool masked = data->masks && !(corpus_text(data, position) && data->features > 1);
    for (size_t feature = 0; masked && feature < data->features; feature++) {
        float value;
        array_read(&data->values, (dataset_stored_at(data, position) * data->steps + step) * data->features + feature,
                   1, &value);
        masked = value * data->scale[feature] + data->offset[feature] == data->mask_value;
    }
    return masked;
}

Range dataset_real_steps(const Dataset *data, size_t position) {
    Range given = corpus_real_steps(data, position), real = given;
    while (real.begin < real.end && is_masked(data, position, real.begin))
        real.begin++;
    while (real.begin < real.end && is_masked(data, position, real.end - 1))
        real.end--;
    return real.begin < real.end ? real : given;
}

bool dataset_step_is_real(const Dataset *data, size_t position, size_t step) {
    Range given = corpus_real_steps(data, position);
    return step >= given.begin && step < given.end && !is_masked(data, position, step);
}
