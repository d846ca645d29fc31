// How the axes of a file's array become inputs, steps and features.
#include "data/parts.h"
#include "rnnscope/base/memory.h"

// The product of the axes from `first` on.
static size_t size_from(const Array *array, size_t first) {
    size_t size = 1;
    for (size_t axis = first; axis < array->rank; axis++)
        size *= array->shape[axis];
    return size;
}

// Takes `axis` as the steps, those before it as the inputs and those after it as the features, if the model agrees.
static bool try_steps_at(Dataset *data, const Model *model, size_t axis) {
    const Array *array = &data->values;
    if (axis >= array->rank)
        return false;
    data->steps = array->shape[axis];
    data->features = size_from(array, axis + 1);
    return !model || (data->features == model->features && (!model->steps || data->steps == model->steps));
}

// Rows of steps × features values, as a flattened picture is.
static bool try_flat_rows(Dataset *data, const Model *model) {
    const Array *array = &data->values;
    data->steps = model->steps;
    data->features = model->features;
    return array->rank <= 2 && array->shape[array->rank - 1] == size_product(model->steps, model->features);
}

static bool refuse_shape(const Array *array, const Model *model, Error *error) {
    Phrase steps = model->steps ? phrase("%zu", model->steps) : phrase("steps");
    Phrase needed = model_vocabulary(model) ? phrase("[inputs, %s] of ids", steps.text)
                                            : phrase("[inputs, %s, %zu]", steps.text, model->features);
    bool swapped =
        array->rank == 3 && array->shape[1] == model->features && (!model->steps || array->shape[2] == model->steps);
    return FAIL(error, "has shape %s, and %s needs %s; %s", array_shape_text(array).text,
                model->path ? path_name(model->path) : "the model", needed.text,
                swapped ? "swap its last two axes" : "reshape it, or choose the data that goes with this model");
}

static bool choose_axes(Dataset *data, const Model *model) {
    const Array *array = &data->values;
    // With any length allowed, a column is one series rather than many inputs of one step.
    bool is_column = array->rank == 2 && array->shape[1] == 1 && model && !model->steps;
    for (size_t k = 0; data->sides && k < data->sides->count; k++)
        is_column &= !data->sides->items[k].values.bytes || data->sides->items[k].values.shape[0] == 1;
    if (!is_column && try_steps_at(data, model, 1))
        return true;
    if (array->rank >= 4 && array->shape[1] == 1 && try_steps_at(data, model, 2)) // one channel, in front
        return true;
    if ((array->rank <= 2 || (model && model->steps)) && try_steps_at(data, model, 0))
        return true;
    return model && try_flat_rows(data, model);
}

// What the first layer takes each step of the main input for; no rows unless that is a picture.
static Frame frame_of(const Model *model) {
    for (size_t l = 0; model && l < model->layer_count; l++) {
        const Layer *layer = &model->layers[l];
        if (layer->kind == LAYER_CONV2D || layer->kind == LAYER_POOL2D)
            return layer->frame.rows * layer->frame.columns * layer->frame.channels == model->features ? layer->frame
                                                                                                       : (Frame){0};
        if (layer->kind != LAYER_IDENTITY && layer->kind != LAYER_BATCH_NORM && layer->kind != LAYER_INPUT)
            break;
    }
    return (Frame){0};
}

static bool is_video(const Array *array, Frame frame) {
    return array->rank >= 4 && array->shape[2] == frame.rows && array->shape[3] == frame.columns;
}

// The axes of a frame: as the model's file states them, which may be channels first, or else as its first layer has
// them.
static Frame frame_axes(const Model *model) {
    const Port *port = model ? &model->inputs[model->main_input] : NULL;
    return port && port->rank == 4 ? (Frame){port->dimensions[1], port->dimensions[2], port->dimensions[3]}
                                   : frame_of(model);
}

// As PyTorch has it. With several channels, the model's first layer takes each as a row, and puts them last.
static bool has_channels_first(const Array *array, Frame frame) {
    const size_t *shape = array->shape + 2;
    return frame.channels == 1 && (shape[0] == 1 ? shape[1] == frame.rows && shape[2] == frame.columns
                                                 : shape[0] == frame.rows && shape[1] * shape[2] == frame.columns);
}

bool dataset_fit_shape(Dataset *data, const Model *model, Error *error) {
    const Array *array = &data->values;
    if (!array->rank || !array_size(array))
        return FAIL(error, "has shape %s, which holds no sequence; save [inputs, steps, features]",
                    array_shape_text(array).text);
    Frame frame = frame_axes(model);
    if (frame.rows && array->rank == 5 && !has_channels_first(array, frame) &&
        (!is_video(array, frame) || array->shape[4] != frame.channels))
        return FAIL(error,
                    "has shape %s, and the model reads frames; save [inputs, steps, %zu, %zu, %zu], with the axes in "
                    "that order",
                    array_shape_text(array).text, frame.rows, frame.columns, frame.channels);
    if (!choose_axes(data, model))
        return model && refuse_shape(array, model, error);
    if (!within_limit(data->steps, MAX_STEPS, "steps", "cut it into windows", error))
        return false;
    data->total = array_size(array) / (data->steps * data->features);
    bool as_saved = (array->rank == 2 || array->rank == 3 || is_video(array, frame)) &&
                    array->shape[0] == data->total && array->shape[1] == data->steps;
    if (!as_saved)
        strings_add(&data->assumptions, "the data's shape %s is read as %s of %s and %s", array_shape_text(array).text,
                    counted(data->total, "input").text, counted(data->steps, "step").text,
                    counted(data->features, "feature").text);
    return !model || model_check_length(model, data->steps, error);
}
