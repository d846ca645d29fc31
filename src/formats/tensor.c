#include "formats/readers.h"

bool tensor_from_array(Tensor *tensor, const Array *array, Error *error) {
    if (array->rank < 1 || array->rank > 2 || !array_size(array))
        return FAIL(error, "has weights of shape %s, where a vector or a matrix belongs", array_shape_text(array).text);
    if (!tensor_allocate(tensor, array->rank == 2 ? array->shape[0] : 1, array->shape[array->rank - 1], error))
        return false;
    array_read(array, 0, array_size(array), tensor->values);
    return true;
}

void note_quantised(Model *model, const char *type, bool rounds_activations) {
    strings_add_once(&model->assumptions, "weights quantised to %s run as float32%s", type,
                     rounds_activations ? "; the file's own runtime also rounds activations, which is left "
                                          "out, so its outputs can differ from these"
                                        : ", as in the file's own runtime; only their rounding is kept");
}
