
#include "data/parts.h"
#include "data/text/corpus_parts.h"
#include "rnnscope/base/json.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/formats/array_file.h"

#include <math.h>
#include <string.h>

enum { VALUES_CHECKED = 1 << 24 }; // for NaN: reading more of a mapped file would delay the first screen

static Dataset *dataset_new(const char *path) {
    Dataset *data = NEW(Dataset, 1);
    data->references = 1;
    data->path = string_copy(path);
    return data;
}

bool dataset_select_range(Dataset *data, Range range, Error *error) {
    size_t end = MIN(range.end, data->total);
    if (range.begin >= end)
        return FAIL(error, "has %s, and the range selects none of them; choose one within 0:%zu",
                    counted(data->total, "input").text, data->total);
    data->first = range.begin;
    data->count = end - range.begin;
    return within_limit(data->count, MAX_INPUTS, "inputs", "choose some with --range", error) &&
           within_limit(size_product(data->steps, data->features), MAX_VALUES, "values in one input",
                        "cut it into windows", error);
}

static bool holds_ids(const Dataset *data, const DataOptions *options, const Model *model) {
    if (model)
        return model_vocabulary(model) > 0;
    ElementType type = data->values.type;
    return data->values.rank == 2 && !element_is_float(type) && element_size(type) > 1 && !options->kind &&
           !options->scale && !options->offset && !options->normalise && !options->scaler;
}

// As Keras's Rescaling and Normalization do.
static bool scales_own_input(const Model *model) {
    size_t k = 0;
    while (k + 1 < model->layer_count &&
           (model->layers[k].kind == LAYER_IDENTITY || model->layers[k].kind == LAYER_MASKING))
        k++;
    return model->layers[k].rescales;
}

// Whether unsigned bytes are pixels that the model expects from 0 to 1.
static bool needs_byte_scale(Dataset *data, const Model *model) {
    const char *exception = model && scales_own_input(model) ? "the model scales its own input"
                            : holds_only_bits(data)          ? "they are all 0 or 1"
                                                             : NULL;
    if (exception)
        strings_add(&data->assumptions, "unsigned bytes are not scaled, since %s (--scale changes it)", exception);
    else
        strings_add(&data->assumptions, "unsigned bytes are scaled by 1/255 (--scale changes it)");
    return !exception;
}

static bool set_scaling(Dataset *data, const DataOptions *options, const Model *model, Error *error) {
    bool stated = options->scale || options->normalise || options->scaler;
    bool bytes = data->kind != DATA_IDS && data->values.type == TYPE_U8 && !stated && needs_byte_scale(data, model);
    data->scale = numbers_for_each(options->scale, bytes ? 1.0F / 255 : 1, data->features, "--scale", "feature", error);
    if (data->scale)
        data->offset = numbers_for_each(options->offset, 0, data->features, "--offset", "feature", error);
    return data->offset != NULL;
}

static bool interpret(Dataset *data, const DataOptions *options, const Model *model, Error *error) {
    if (options->kind && !string_equal(options->kind, "image") && !string_equal(options->kind, "numbers"))
        return FAIL_USAGE(error, "--kind is image or numbers, not '%s'", options->kind);
    if (holds_ids(data, options, model)) {
        if (options->scale || options->offset || options->kind || options->normalise || options->scaler)
            return FAIL_USAGE(error, "the model reads token ids, so leave out --kind and any scaling");
        if (!model)
            strings_add(&data->assumptions, "rows of whole numbers are token ids (--kind numbers changes it)");
        data->kind = DATA_IDS;
    }
    if (!set_scaling(data, options, model, error))
        return false;
    if (string_equal(options->kind, "image")) {
        data->kind = DATA_IMAGE;
    } else if (!options->kind && data->kind != DATA_IDS && looks_like_pictures(data)) {
        data->kind = DATA_IMAGE;
        strings_add(&data->assumptions, "the inputs are shown as pictures (--kind numbers changes it)");
    }
    return true;
}

static bool check_ids(const Dataset *data, size_t position, const float *x, const Model *model, Error *error) {
    size_t vocabulary = model ? model_vocabulary(model) : MAX_IDS;
    for (size_t step = 0; step < data->steps; step++)
        if (!(x[step] >= 0 && x[step] < (float)vocabulary && x[step] == floorf(x[step])))
            return FAIL(error, "input %zu, step %zu is %.9g, and ids are whole numbers from 0 to %zu; %s",
                        data->first + position, step, x[step], vocabulary - 1,
                        model ? "use the vocabulary that the model was trained with"
                              : "for values, add --kind numbers");
    return true;
}

static bool refuse_value(const Dataset *data, size_t position, size_t at, float value, Error *error) {
    size_t index = data->first + position, step = at / data->features, feature = at % data->features;
    if (data->series && isnan(value))
        return FAIL(error, "row %zu, feature %zu is NaN; " GAP_ADVICE, series_start(data->series, index) + step,
                    feature);
    return FAIL(error, "input %zu, step %zu, feature %zu is %s; fill it in, or leave it out with --range", index, step,
                feature, isnan(value) ? "NaN" : "infinite");
}

// A model may mask with an infinite value.
static bool check_finite(const Dataset *data, size_t position, const float *x, const Model *model, Error *error) {
    for (size_t k = 0; k < data->steps * data->features; k++)
        if (!isfinite(x[k]) && !(model && model_masks_step(model, x + k - k % data->features, data->features)))
            return refuse_value(data, position, k, x[k], error);
    return true;
}

// Every id is checked, because it indexes the embedding. `before` inputs ahead of the range are read as well.
static bool check_values(Dataset *data, size_t before, const Model *model, Error *error) {
    bool ids = data->kind == DATA_IDS;
    if (!ids && !element_is_float(data->values.type))
        return true;
    size_t size = data->steps * data->features;
    size_t all = before + data->count, count = ids ? all : MIN(all, divide_up(VALUES_CHECKED, size));
    float *x = allocate_checked(size, sizeof(float), error);
    bool ok = x != NULL;
    for (size_t k = 0; ok && k < count; k++) {
        size_t position = k - before;
        dataset_read(data, position, x);
        ok = ids ? check_ids(data, position, x, model, error) : check_finite(data, position, x, model, error);
    }
    free(x);
    if (count < all)
        strings_add(&data->assumptions,
                    "inputs from %zu on are taken to be finite: the file is too large to check first",
                    data->first - before + count);
    return ok;
}

static bool check_options(const DataOptions *options, Error *error) {
    if ((options->normalise != NULL) + (options->scaler != NULL) + (options->scale || options->offset) > 1)
        return FAIL_USAGE(error, "--normalise, --scaler and --scale with --offset each set the scaling; give one");
    if (!options->secondary && !options->vocabulary && (options->pad || options->truncate || options->length))
        return FAIL_USAGE(error, "--length, --pad and --truncate are for text; give --vocab, or leave them out");
    if (options->window > MAX_STEPS)
        return FAIL_USAGE(error, "%s: --window is over %s, the limit; give a shorter one", options->path,
                          with_commas(MAX_STEPS).text);
    return true;
}

static bool load_main(Dataset *data, const DataOptions *options, const Model *model, Error *error) {
    if (corpus_is_text(options, model))
        return corpus_load(data, options, model, error);
    if (!check_options(options, error) ||
        !(is_array_file(options->path) ? dataset_load_array : dataset_load_table)(data, options, model, error))
        return false;
    if (!interpret(data, options, model, error) ||
        !check_values(data, options->carries ? data->first : 0, model, error))
        return FAIL_WITHIN(error, "%s", options->path);
    return corpus_name_ids(data, options, model, error) && dataset_normalise(data, options, model, error);
}

static bool load(Dataset *data, DataOptions options, const Model *model, Error *error) {
    options.model = model;
    return sides_open(data, &options, model, error) && load_main(data, &options, model, error) &&
           sides_attach(data, &options, model, error);
}

// A suite is as the model receives it, so what says how to read and scale other data does not apply.
static bool load_any(Dataset *data, const DataOptions *options, const Model *model, Error *error) {
    if (!options->texts && !suite_read_description(options->path, &data->stored, error))
        return false;
    if (!data->stored)
        return load(data, *options, model, error);
    // Its own y counts outputs already, whatever --classes calls them.
    const char *labels = options->labels && file_exists(options->labels) ? options->labels : NULL;
    DataOptions plain = {options->path,
                         labels,
                         options->range,
                         .kind = json_string(data->stored, "kind", NULL),
                         .classes = labels ? options->classes : NULL,
                         .secondary = true,
                         .binds = options->binds,
                         .vocabulary = options->vocabulary,
                         .tokens = options->tokens};
    if (options->scale || options->offset || options->normalise || options->scaler)
        strings_add(&data->assumptions, "a suite's x is already as the model receives it, so it is not scaled again");
    return load(data, plain, model, error) && suite_attach(data, error);
}

Dataset *dataset_open(const DataOptions *options, const Model *model, Error *error) {
    Dataset *data = dataset_new(options->path);
    if (load_any(data, options, model, error)) {
        data->mask_value = model ? model_mask_value(model) : NAN;
        data->masks = !isnan(data->mask_value);
        return data;
    }
    dataset_release(data);
    return NULL;
}

Dataset *dataset_of_floats(const char *name, DataKind kind, const float *x, size_t count, size_t steps,
                           size_t features) {
    Dataset *data = dataset_new(name);
    data->kind = kind;
    data->is_derived = true;
    data->count = data->total = count;
    data->steps = steps;
    data->features = features;
    void *copy = duplicate(x, count * steps * features, sizeof(float));
    data->values = array_adopt(TYPE_F32, copy, 3, (size_t[]){count, steps, features});
    data->scale = NEW(float, features);
    data->offset = NEW(float, features);
    for (size_t f = 0; f < features; f++)
        data->scale[f] = 1;
    return data;
}

bool dataset_check_alike(const Dataset *data, const Dataset *other, Error *error) {
    for (size_t f = 0; f < MIN(data->feature_names.count, other->feature_names.count); f++) {
        const char *name = other->feature_names.items[f];
        if (!string_equal(name, data->feature_names.items[f]) && strings_find(&data->feature_names, name) != NOT_FOUND)
            return FAIL(error, "%s: has column %s in another place than %s has it; give their order with --input",
                        other->path, name, path_name(data->path));
    }
    for (size_t c = 0; data->label_names.count && c < other->label_names.count; c++)
        if (strings_find(&data->label_names, other->label_names.items[c]) != c)
            return FAIL(error, "%s: its labels have other names than those of %s; list all in order with --classes",
                        other->path, path_name(data->path));
    return true;
}

Dataset dataset_borrow(const Dataset *data) {
    Dataset copy = {.references = 1};
    size_t first = offsetof(Dataset, path);
    memcpy((char *)&copy + first, (const char *)data + first, sizeof copy - first);
    return copy;
}

Dataset *dataset_retain(Dataset *data) {
    if (data)
        data->references++;
    return data;
}

// NOLINTNEXTLINE(misc-no-recursion): one level, from a subset to its whole
void dataset_release(Dataset *data) {
    if (!data || --data->references > 0)
        return;
    free(data->seeds);
    free(data->adversarial);
    free(data->real);
    if (data->carried)
        data->free_carried(data->carried);
    free(data->labels);
    if (data->whole) {
        dataset_release(data->whole);
        free(data->indices);
        free(data);
        return;
    }
    array_free(&data->values);
    strings_free(&data->assumptions);
    strings_free(&data->label_names);
    strings_free(&data->feature_names);
    series_free(data->series);
    corpus_free(data->corpus);
    cJSON_Delete(data->stored);
    sides_release(data->sides);
    free(data->scale);
    free(data->offset);
    free(data->path);
    free(data);
}

bool dataset_has_label(const Dataset *data, size_t position) {
    return data->labels && !isnan(data->labels[position * data->label_width]);
}

size_t dataset_labelled(const Dataset *data) {
    size_t count = 0;
    for (size_t position = 0; position < data->count; position++)
        count += dataset_has_label(data, position);
    return count;
}

// In groups of a fixed size, which the compiler turns into vectors.
static void scale_row(float *restrict row, const float *restrict scale, const float *restrict offset, size_t count) {
    enum { GROUP = 4 };
    size_t first = 0;
    for (; first + GROUP <= count; first += GROUP)
        for (size_t k = 0; k < GROUP; k++)
            row[first + k] = row[first + k] * scale[first + k] + offset[first + k];
    for (size_t k = first; k < count; k++)
        row[k] = row[k] * scale[k] + offset[k];
}

void dataset_read(const Dataset *data, size_t position, float *x) {
    if (corpus_read_one_hot(data, position, x))
        return;
    size_t features = data->features, size = data->steps * features;
    array_read(&data->values, dataset_stored_at(data, position) * size, size, x);
    bool scales = false;
    for (size_t k = 0; k < features; k++)
        scales |= data->scale[k] != 1 || data->offset[k] != 0;
    for (float *row = x; scales && row < x + size; row += features)
        scale_row(row, data->scale, data->offset, features);
    for (size_t k = 0; data->clips && k < size; k++)
        x[k] = x[k] < data->lowest ? data->lowest : x[k] > data->highest ? data->highest : x[k];
}
