// What a finished model does with its steps, and whether its weights are numbers.
#include "rnnscope/base/limits.h"
#include "rnnscope/model/graph.h"

#include <math.h>
#include <stdlib.h>

float model_mask_value(const Model *model) {
    size_t value = 0;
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

bool model_answers_each_step(const Model *model, size_t steps) {
    Shape shapes[MAX_LAYERS + 1];
    bool each =
        steps > 1 && model_shapes(model, steps, shapes, &(Error){0}) && shapes[model->layer_count].steps == steps;
    each = each && value_axis(model, model->layer_count) == 0;
    for (size_t l = 0; each && l < model->layer_count; l++) {
        const Direction *direction = &model->layers[l].directions[0];
        each = model->layers[l].axis != 0 || !layer_feeds_output(model, l) ||
               (shapes[l + 1].steps == steps && direction->reads_backwards == direction->writes_backwards);
    }
    return each;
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
