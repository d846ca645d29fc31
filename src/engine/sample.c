#include "rnnscope/engine/sample.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/data/corpus.h"

#include <string.h>

static size_t size_of(const Dataset *data) {
    return data->steps * data->features;
}

Sample sample_of(const Dataset *data, size_t position) {
    Sample sample = {NEW(float, size_of(data)), string_copy(corpus_text(data, position)),
                     dataset_real_steps(data, position), dataset_state(data, position), dataset_state_size(data)};
    dataset_read(data, position, sample.x);
    return sample;
}

Sample sample_copy(const Dataset *data, const Sample *sample) {
    return (Sample){duplicate(sample->x, size_of(data), sizeof(float)), string_copy(sample->text), sample->real,
                    sample->state ? duplicate(sample->state, sample->state_size, sizeof(float)) : NULL,
                    sample->state_size};
}

bool sample_set_text(const Dataset *data, Sample *sample, const char *text) {
    float *x = NEW(float, size_of(data));
    Range real;
    if (!corpus_encode(data, text, x, &real)) {
        free(x);
        return false;
    }
    free(sample->x);
    sample->x = x;
    sample->real = real;
    string_replace(&sample->text, text);
    return true;
}

void sample_free(Sample *sample) {
    free(sample->x);
    free(sample->text);
    free(sample->state);
    *sample = (Sample){0};
}

// A model with other recurrent layers starts those from zeros, and takes the side inputs from the end.
static void start_as_sample(Run *run, size_t input, const Sample *sample) {
    size_t size = model_state_size(run->model), sides = size - model_rnn_state_size(run->model);
    if (!sample->state || sample->state_size == size || !sides || sample->state_size < sides) {
        run_set_state(run, input, sample->state_size == size ? sample->state : NULL);
        return;
    }
    float *state = NEW(float, size);
    memcpy(state + size - sides, sample->state + sample->state_size - sides, sides * sizeof(float));
    run_set_state(run, input, state);
    free(state);
}

void run_set_sample(Run *run, size_t input, const Sample *sample) {
    run_set_input(run, input, sample->x);
    start_as_sample(run, input, sample);
}

static void store_states(Dataset *data, const Dataset *like, const Sample *samples, const size_t *origins) {
    size_t size = dataset_state_size(like);
    for (size_t k = 0; k < data->count; k++)
        size = MAX(size, samples[k].state_size);
    float *states = size ? NEW(float, data->count *size) : NULL;
    for (size_t k = 0; states && k < data->count; k++)
        if (samples[k].state)
            memcpy(states + k * size, samples[k].state, samples[k].state_size * sizeof(float));
        else if (like->carried && origins[k] != NOT_FOUND)
            like->carried->read(like, origins[k], states + k * size);
    dataset_store_states(data, states, size);
}

Dataset *dataset_of_samples(const char *name, const Dataset *like, const Sample *samples, const size_t *origins,
                            const bool *adversarial, size_t count) {
    float *x = NEW(float, count *size_of(like));
    char **texts = NEW(char *, count);
    Range *real = NEW(Range, count);
    for (size_t k = 0; k < count; k++) {
        memcpy(x + k * size_of(like), samples[k].x, size_of(like) * sizeof(float));
        texts[k] = samples[k].text;
        real[k] = samples[k].real;
    }
    Dataset *data =
        dataset_derive(name, like, &(Derived){count, x, count && texts[0] ? texts : NULL, real, origins, adversarial});
    store_states(data, like, samples, origins);
    free(x);
    free(texts);
    free(real);
    return data;
}

static void read_sample(const Inputs *inputs, size_t index, float *x) {
    memcpy(x, ((const Sample *)inputs->source)[index].x, inputs->steps * inputs->features * sizeof(float));
}

static void start_sample(const Inputs *inputs, size_t index, Run *run, size_t input) {
    start_as_sample(run, input, (const Sample *)inputs->source + index);
}

Inputs inputs_of_samples(const Dataset *data, const Sample *samples, size_t count) {
    return (Inputs){count, data->steps, data->features, read_sample, samples, .start = start_sample};
}
