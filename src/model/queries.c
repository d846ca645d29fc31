// What a finished model does with its steps, and whether its weights are numbers.
#include "rnnscope/base/limits.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/model/graph.h"

#include <math.h>
#include <stdlib.h>

float model_mask_value(const Model *model) {
    return model_input_mask_value(model, model->main_input);
}

float model_input_mask_value(const Model *model, size_t input) {
    size_t value = input == model->main_input ? 0 : model->inputs[input].value;
    for (size_t l = 0; l < model->layer_count; l++) {
        const Layer *layer = &model->layers[l];
        if (!layer->from_count || layer->from[0] != value)
            continue;
        if (layer->kind == LAYER_MASKING || (layer->kind == LAYER_EMBEDDING && layer->mask_zero))
            return layer->kind == LAYER_MASKING ? layer->mask_value : 0;
        value = layer->kind == LAYER_IDENTITY ? l + 1 : value;
    }
    return NAN;
}

// Whether row t of the output is about step t of this value.
static bool rows_follow(const Model *model, size_t value, size_t steps) {
    Shape shapes[MAX_LAYERS + 1];
    if (value_axis(model, model->layer_count) != value || !model_shapes(model, steps, shapes, &(Error){0}))
        return false;
    size_t rows = shapes[value].steps;
    bool each = rows > 1 && shapes[model->layer_count].steps == rows;
    for (size_t l = 0; each && l < model->layer_count; l++) {
        const Direction *direction = &model->layers[l].directions[0];
        each = model->layers[l].axis != value || !layer_feeds_output(model, l) ||
               (shapes[l + 1].steps == rows && direction->reads_backwards == direction->writes_backwards);
    }
    return each;
}

bool model_answers_each_step(const Model *model, size_t steps) {
    return steps > 1 && rows_follow(model, 0, steps);
}

size_t model_rows_input(const Model *model, size_t steps) {
    for (size_t input = 0; steps && input < model->input_count; input++)
        if (rows_follow(model, model->inputs[input].value, steps))
            return input;
    return NOT_FOUND;
}

bool model_joins_steps(const Model *model, size_t input) {
    for (const Layer *layer = model->layers; layer < model->layers + model->layer_count; layer++) {
        bool main = false, other = false;
        for (size_t k = 0; k < layer->from_count; k++) {
            main |= value_axis(model, layer->from[k]) == 0;
            other |= value_axis(model, layer->from[k]) == model->inputs[input].value;
        }
        if (main && other &&
            (layer->kind == LAYER_ELEMENTWISE || (layer->kind == LAYER_CONCATENATE && !layer->along_steps)))
            return model_input_shape(model, input).steps > 1;
    }
    return false;
}

char *model_weights_not_finite(const Model *model) {
    static const char *const kinds[] = {"kernel", "recurrent kernel", "bias", "bias"};
    size_t count = 0;
    char *first = NULL;
    for (const Layer *layer = model->layers; layer < model->layers + model->layer_count; layer++) {
        for (size_t k = 0; !layer->shares && k < layer->direction_count * WEIGHT_KINDS; k++) {
            const Tensor *tensor = &layer->directions[k / WEIGHT_KINDS].weights[k % WEIGHT_KINDS];
            for (size_t at = 0; at < tensor->rows * tensor->columns; at++)
                if (!isfinite(tensor->values[at]) && !count++)
                    first = string_format("%s in the %s of %s", isnan(tensor->values[at]) ? "NaN" : "infinite",
                                          kinds[k % WEIGHT_KINDS], layer->name);
        }
    }
    char *text = count == 1 ? string_format("one weight is %s", first)
                 : count    ? string_format("%s are not finite, the first %s", counted(count, "weight").text, first)
                            : NULL;
    free(first);
    return text;
}

bool model_masks_step(const Model *model, const float *row, size_t features) {
    float mask = model_vocabulary(model) ? NAN : model_mask_value(model);
    for (size_t feature = 0; feature < features; feature++)
        if (row[feature] != mask)
            return false;
    return true;
}

bool model_output_shape(const Model *model, size_t steps, Shape *shape, Error *error) {
    Shape shapes[MAX_LAYERS + 1];
    if (!model_shapes(model, steps, shapes, error))
        return false;
    *shape = shapes[model->layer_count];
    return true;
}

bool model_is_keras(const Model *model) {
    static const char *const formats[] = {"keras", "keras-h5", "keras-shards", "savedmodel", "tf-checkpoint"};
    return model->format && string_among(model->format, formats, COUNT_OF(formats));
}

bool model_is_pytorch(const Model *model) {
    return model->format && (string_starts(model->format, "pytorch") || string_equal(model->format, "torchscript"));
}
