#include "data/parts.h"
#include "rnnscope/array_file.h"
#include "rnnscope/memory.h"

#include <math.h>

static bool copy_labels(Dataset *data, const Array *labels, Error *error) {
    size_t count = labels->rank ? labels->shape[0] : 1;
    if (count != data->total || !array_size(labels))
        return FAIL(error, "has labels of shape %s, and %s has %s; give the labels that go with it",
                    array_shape_text(labels).text, path_name(data->path), counted(data->total, "input").text);
    size_t width = data->label_width = array_size(labels) / count;
    data->labels = allocate_checked(data->count * width, sizeof(float), error);
    if (!data->labels)
        return false;
    array_read(labels, data->first * width, data->count * width, data->labels);
    for (size_t k = 0; k < data->count * width; k++)
        if (!isfinite(data->labels[k]))
            return FAIL(error, "the label of input %zu is %g; correct it, or leave it out with --range",
                        data->first + k / width, data->labels[k]);
    return true;
}

bool dataset_load_labels(Dataset *data, const char *path, Error *error) {
    Array labels;
    if (!(path ? array_open(path, "y", &labels, error) : array_open_optional(data->path, "y", &labels, error)))
        return false;
    bool ok = !labels.bytes || copy_labels(data, &labels, error);
    array_free(&labels);
    return ok || FAIL_WITHIN(error, "%s", path ? path : data->path);
}
