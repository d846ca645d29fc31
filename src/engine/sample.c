#include "rnnscope/engine/sample.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/data/corpus.h"

#include <string.h>

static size_t size_of(const Dataset *data) {
    return data->steps * data->features;
}

Specimen specimen_of(const Dataset *data, size_t position) {
    Specimen specimen = {NEW(float, size_of(data)), string_copy(corpus_text(data, position)),
                         corpus_real_steps(data, position)};
    dataset_read(data, position, specimen.x);
    return specimen;
}

Specimen specimen_copy(const Dataset *data, const Specimen *specimen) {
    return (Specimen){duplicate(specimen->x, size_of(data), sizeof(float)), string_copy(specimen->text),
                      specimen->real};
}

bool specimen_set_text(const Dataset *data, Specimen *specimen, const char *text) {
    float *x = NEW(float, size_of(data));
    Range real;
    if (!corpus_encode(data, text, x, &real)) {
        free(x);
        return false;
    }
    free(specimen->x);
    specimen->x = x;
    specimen->real = real;
    string_replace(&specimen->text, text);
    return true;
}

void specimen_free(Specimen *specimen) {
    free(specimen->x);
    free(specimen->text);
    *specimen = (Specimen){0};
}

Dataset *dataset_of_specimens(const char *name, const Dataset *like, const Specimen *specimens, const size_t *origins,
                              const bool *adversarial, size_t count) {
    float *x = NEW(float, count *size_of(like));
    char **texts = NEW(char *, count);
    Range *real = NEW(Range, count);
    for (size_t k = 0; k < count; k++) {
        memcpy(x + k * size_of(like), specimens[k].x, size_of(like) * sizeof(float));
        texts[k] = specimens[k].text;
        real[k] = specimens[k].real;
    }
    Dataset *data =
        dataset_derive(name, like, &(Derived){count, x, count && texts[0] ? texts : NULL, real, origins, adversarial});
    free(x);
    free(texts);
    free(real);
    return data;
}

static void read_specimen(const Inputs *inputs, size_t index, float *x) {
    memcpy(x, ((const Specimen *)inputs->source)[index].x, inputs->steps * inputs->features * sizeof(float));
}

Inputs inputs_of_specimens(const Dataset *data, const Specimen *specimens, size_t count) {
    return (Inputs){count, data->steps, data->features, read_specimen, specimens};
}
