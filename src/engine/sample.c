#include "rnnscope/engine/sample.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/data/corpus.h"

#include <string.h>

static size_t size_of(const Dataset *data) {
    return data->steps * data->features;
}

Sample sample_of(const Dataset *data, size_t position) {
    Sample sample = {NEW(float, size_of(data)), string_copy(corpus_text(data, position)),
                     dataset_real_steps(data, position)};
    dataset_read(data, position, sample.x);
    return sample;
}

Sample sample_copy(const Dataset *data, const Sample *sample) {
    return (Sample){duplicate(sample->x, size_of(data), sizeof(float)), string_copy(sample->text), sample->real};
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
    *sample = (Sample){0};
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
    free(x);
    free(texts);
    free(real);
    return data;
}

static void read_sample(const Inputs *inputs, size_t index, float *x) {
    memcpy(x, ((const Sample *)inputs->source)[index].x, inputs->steps * inputs->features * sizeof(float));
}

Inputs inputs_of_samples(const Dataset *data, const Sample *samples, size_t count) {
    return (Inputs){count, data->steps, data->features, read_sample, samples};
}
