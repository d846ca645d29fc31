// Keras's normalisation layers. All but LayerNormalization come to a scale and a shift for each feature.
#include "formats/keras/import.h"
#include "rnnscope/base/memory.h"

#include <math.h>

enum { WIDEST = 1 << 22 }; // the width may be only a claim of the config, with no weights behind it

// One number for each feature, or one for all: an array of weights, a list or number in the config, or a constant.
typedef struct {
    const Array *array;
    const cJSON *json;
    double constant;
} Numbers;

// out = (x − mean) / deviation · gain + shift
typedef struct {
    Numbers gain, shift, mean, variance;
    double epsilon, least_deviation;
    bool invert; // out = x · deviation + mean
} Scaling;

static const Scaling UNCHANGED = {.gain = {.constant = 1}, .variance = {.constant = 1}};

// Lists of one around the numbers only broadcast them.
static Numbers numbers_in(const cJSON *entry, const char *key, double fallback) {
    const cJSON *value = keras_option(entry, key);
    while (keras_only_item(value))
        value = value->child;
    return (Numbers){.json = value, .constant = fallback};
}

static size_t count_of(Numbers numbers) {
    if (numbers.array)
        return array_size(numbers.array);
    return cJSON_IsArray(numbers.json) ? (size_t)cJSON_GetArraySize(numbers.json) : 1;
}

static bool spread(Numbers numbers, size_t width, float *out, Error *error) {
    size_t count = count_of(numbers);
    bool ok = count == 1 || count == width;
    const cJSON *item = cJSON_IsArray(numbers.json) ? numbers.json->child : numbers.json;
    out[0] = (float)numbers.constant;
    if (ok && numbers.array)
        array_read(numbers.array, 0, count, out);
    for (size_t k = 0; ok && item && k < count; k++, item = item->next) {
        ok = cJSON_IsNumber(item);
        out[k] = (float)item->valuedouble;
    }
    for (size_t k = count; ok && k < width; k++)
        out[k] = out[0];
    return ok || FAIL(error, "does not have one number for each of its %zu features; scale along the last axis", width);
}

static void fold(const Scaling *scaling, const float *rows, size_t width, Tensor *weights) {
    for (size_t k = 0; k < width; k++) {
        double gain = rows[k], shift = rows[width + k], mean = rows[2 * width + k], variance = rows[3 * width + k];
        double deviation = fmax(sqrt(variance + scaling->epsilon), scaling->least_deviation);
        weights[WEIGHT_KERNEL].values[k] = (float)(scaling->invert ? deviation : gain / deviation);
        weights[WEIGHT_BIAS].values[k] = (float)(scaling->invert ? mean : shift - mean * gain / deviation);
    }
}

static bool add_scaling(Import *import, LayerKind kind, const Scaling *scaling, Error *error) {
    const Numbers parts[] = {scaling->gain, scaling->shift, scaling->mean, scaling->variance};
    Flow *flow = &import->flow;
    for (size_t k = 0; k < COUNT_OF(parts) && !flow_features(flow); k++)
        flow->sizes[flow->rank - 1] = count_of(parts[k]) > 1 ? count_of(parts[k]) : 0;
    size_t features = flow_features(flow), width = flow_width(flow); // a frame has several pixels in a row
    if (!width)
        return FAIL(error, "the width of its input is unknown; save the model with an Input layer");
    if (width > WIDEST)
        return FAIL_PAST_LIMIT(error, "has more than %s features, the limit; use a narrower layer",
                               with_commas(WIDEST).text);
    Tensor *weights = import_add(import, kind)->directions[0].weights, rows = {0};
    bool ok = check_feature_axis(import, import->entry, error) &&
              tensor_allocate(&rows, COUNT_OF(parts), width, error) &&
              tensor_allocate(&weights[WEIGHT_KERNEL], 1, width, error) &&
              tensor_allocate(&weights[WEIGHT_BIAS], 1, width, error);
    for (size_t k = 0; ok && k < COUNT_OF(parts); k++)
        for (size_t at = 0; ok && at < width; at += features)
            ok = spread(parts[k], features, rows.values + k * width + at, error);
    if (ok)
        fold(scaling, rows.values, width, weights);
    free(rows.values);
    return ok;
}

static bool take_numbers(Import *import, Numbers *numbers, Error *error) {
    return (numbers->array = take_array(import, error)) != NULL;
}

static bool take_gain_and_shift(Import *import, Scaling *scaling, Error *error) {
    return (!keras_flag(import->entry, "scale", true) || take_numbers(import, &scaling->gain, error)) &&
           (!keras_flag(import->entry, "center", true) || take_numbers(import, &scaling->shift, error));
}

KerasCounts count_layer_norm(const cJSON *entry) {
    return (KerasCounts){(size_t)keras_flag(entry, "scale", true) + keras_flag(entry, "center", true)};
}

KerasCounts count_batch_norm(const cJSON *entry) {
    return (KerasCounts){count_layer_norm(entry).trained, 2};
}

KerasCounts count_normalization(const cJSON *entry) {
    return (KerasCounts){0, keras_option(entry, "mean") ? 0 : 3};
}

bool add_batch_norm(Import *import, Error *error) {
    Scaling scaling = UNCHANGED;
    scaling.epsilon = 1e-3;
    return option_number(import->entry, "epsilon", &scaling.epsilon, error) &&
           take_gain_and_shift(import, &scaling, error) && take_numbers(import, &scaling.mean, error) &&
           take_numbers(import, &scaling.variance, error) && add_scaling(import, LAYER_BATCH_NORM, &scaling, error);
}

bool add_layer_norm(Import *import, Error *error) {
    Scaling scaling = UNCHANGED;
    double epsilon = 1e-3;
    if (!check_whole_rows(import, error) || !option_number(import->entry, "epsilon", &epsilon, error) ||
        !take_gain_and_shift(import, &scaling, error) || !add_scaling(import, LAYER_LAYER_NORM, &scaling, error))
        return false;
    import->model->layers[import->model->layer_count - 1].epsilon = (float)epsilon;
    return true;
}

static bool add_change_of_units(Import *import, Scaling *scaling, Error *error) {
    if (!add_scaling(import, LAYER_BATCH_NORM, scaling, error))
        return false;
    import->model->layers[import->model->layer_count - 1].rescales = true;
    return true;
}

bool add_normalization(Import *import, Error *error) {
    Scaling scaling = UNCHANGED;
    scaling.mean = numbers_in(import->entry, "mean", 0);
    scaling.variance = numbers_in(import->entry, "variance", 1);
    scaling.least_deviation = 1e-7;
    scaling.invert = keras_flag(import->entry, "invert", false);
    // adapt() leaves a mean, a variance and a count.
    return (scaling.mean.json || (take_numbers(import, &scaling.mean, error) &&
                                  take_numbers(import, &scaling.variance, error) && take_array(import, error))) &&
           add_change_of_units(import, &scaling, error);
}

bool add_rescaling(Import *import, Error *error) {
    Scaling scaling = UNCHANGED;
    scaling.gain = numbers_in(import->entry, "scale", 1);
    scaling.shift = numbers_in(import->entry, "offset", 0);
    return add_change_of_units(import, &scaling, error);
}
