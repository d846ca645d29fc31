// --scaler: the attributes of a fitted scikit-learn scaler, as JSON.
#include "data/fields.h"
#include "data/numeric/scaling.h"
#include "rnnscope/base/memory.h"

#include <string.h>
#include <strings.h>

static const char EXPORT_CODE[] = "json.dump({k: v for k, v in vars(scaler).items() if k[0] != '_'}, "
                                  "open('scaler.json', 'w'), default=lambda v: v.tolist())";

// Those of StandardScaler, MinMaxScaler, MaxAbsScaler and RobustScaler.
#define HONOURED_FIELDS                                                                                                \
    "scale_, min_, mean_, center_, with_mean, with_std, with_centering, with_scaling, clip, feature_range, "           \
    "feature_names_in_, feature_names, features, columns"
// These only record how the others were fitted.
#define HARMLESS_FIELDS                                                                                                \
    "copy, n_features_in_, n_samples_seen_, var_, data_min_, data_max_, data_range_, max_abs_, quantile_range, "       \
    "unit_variance, sklearn_version"

typedef struct {
    const cJSON *scale, *shift; // either may be NULL
    bool is_minmax;             // x × scale_ + min_, rather than (x − mean_) / scale_
    size_t size;
    Strings names; // of its columns, where known
} Scaler;

static size_t size_of(const cJSON *numbers) {
    return cJSON_IsArray(numbers) ? (size_t)cJSON_GetArraySize(numbers) : 1;
}

static bool number_at(const cJSON *numbers, size_t index, double *value) {
    const cJSON *item = cJSON_IsArray(numbers) ? cJSON_GetArrayItem(numbers, (int)index) : numbers;
    if (item && cJSON_IsNumber(item))
        *value = item->valuedouble;
    return !numbers || (cJSON_IsNumber(item) && isfinite(*value));
}

// A part that is turned off is null, or is there and unused. One that is only missing may have been forgotten.
static bool read_terms(const cJSON *root, Scaler *scaler, Error *error) {
    static const char *const shifts[] = {"min_", "mean_", "center_"};
    bool centres = !json_get(root, "max_abs_"), stretches = true;
    if (!field_flag(root, "with_mean", &centres, error) || !field_flag(root, "with_centering", &centres, error) ||
        !field_flag(root, "with_std", &stretches, error) || !field_flag(root, "with_scaling", &stretches, error))
        return false;
    for (size_t k = 0; centres && k < COUNT_OF(shifts); k++) {
        if (scaler->shift && field_get(root, shifts[k]))
            return FAIL(error, "has both %s and %s; keep the one that the scaler has", scaler->shift->string,
                        shifts[k]);
        scaler->shift = scaler->shift ? scaler->shift : field_get(root, shifts[k]);
    }
    scaler->is_minmax = scaler->shift && scaler->shift == json_get(root, "min_");
    scaler->scale = stretches ? field_get(root, "scale_") : NULL;
    if ((stretches && !json_get(root, "scale_")) ||
        (centres && !scaler->shift && !json_get(root, "mean_") && !json_get(root, "center_")))
        return FAIL(error, "needs scale_, with min_ or mean_; write it with %s", EXPORT_CODE);
    scaler->size = size_of(scaler->scale ? scaler->scale : scaler->shift);
    return !scaler->shift || size_of(scaler->shift) == scaler->size ||
           FAIL(error, "has %s in scale_, and %zu in %s; write it again", counted(scaler->size, "number").text,
                size_of(scaler->shift), scaler->shift->string);
}

static bool read_names(const cJSON *root, Scaler *scaler, Error *error) {
    static const char *const keys[] = {"feature_names_in_", "feature_names", "features", "columns"};
    const cJSON *names = NULL;
    for (size_t k = 0; !cJSON_IsArray(names) && k < COUNT_OF(keys); k++)
        names = json_get(root, keys[k]);
    if (!names || !cJSON_IsArray(names) || !cJSON_IsString(names->child) || (!scaler->scale && !scaler->shift))
        return true;
    for (const cJSON *name = names->child; name; name = name->next) {
        strings_add(&scaler->names, "%s", cJSON_IsString(name) ? name->valuestring : "");
        string_trim(scaler->names.items[scaler->names.count - 1]);
    }
    return scaler->names.count == scaler->size ||
           FAIL(error, "has %s in %s, and scales %s; write it again", counted(scaler->names.count, "name").text,
                names->string, counted(scaler->size, "column").text);
}

static bool read_clip(const cJSON *root, const Scaler *scaler, Dataset *data, Error *error) {
    if (!field_flag(root, "clip", &data->clips, error))
        return false;
    if (!data->clips)
        return true;
    if (!scaler->is_minmax && !json_get(root, "max_abs_"))
        return FAIL(error, "has \"clip\", which only MinMaxScaler and MaxAbsScaler have; write it with %s",
                    EXPORT_CODE);
    const cJSON *range = field_get(root, "feature_range");
    double low = scaler->is_minmax ? 0 : -1, high = 1;
    if (!number_at(range, 0, &low) || !number_at(range, 1, &high) || low >= high)
        return FAIL(error, "\"feature_range\" must be two numbers, the lower first");
    data->lowest = (float)low;
    data->highest = (float)high;
    return true;
}

static void note_options(const cJSON *root, const char *name, Dataset *data) {
    if (data->clips)
        strings_add(&data->assumptions, "%s clips scaled inputs to the range %g to %g", name, data->lowest,
                    data->highest);
    // A file of a scaler's arrays alone has lost its options.
    if (field_get(root, "var_") && !json_get(root, "with_mean"))
        strings_add(&data->assumptions, "%s has no \"with_mean\", so it is taken to be true", name);
    if (field_get(root, "data_min_") && !json_get(root, "clip"))
        strings_add(&data->assumptions, "%s has no \"clip\", so it is taken to be false", name);
}

static size_t entry_for(const Scaler *scaler, const Scaling *scaling, size_t channel, size_t features) {
    if (scaler->names.count && scaling->columns.count) {
        size_t entry = strings_find(&scaler->names, scaling->columns.items[channel]);
        for (size_t k = 0; entry == NOT_FOUND && k < scaler->names.count; k++)
            if (strcasecmp(scaler->names.items[k], scaling->columns.items[channel]) == 0)
                entry = k;
        return entry;
    }
    if (scaler->size == features || scaler->size == scaling->count)
        return channel < scaler->size ? channel : NOT_FOUND;
    return scaler->size == 1 && channel < features ? 0 : NOT_FOUND;
}

static bool fill(Scaling *scaling, const Scaler *scaler, size_t features, Error *error) {
    for (size_t k = 0; k < scaling->count; k = ++scaling->known) {
        size_t entry = entry_for(scaler, scaling, k, features);
        if (entry == NOT_FOUND && k >= features)
            break;
        if (entry == NOT_FOUND && scaler->names.count && scaling->columns.count)
            return FAIL(error, "has no column named %s in feature_names_in_; check --input", scaling->columns.items[k]);
        if (entry == NOT_FOUND)
            return FAIL(error, "scales %s, and the model reads %s; give the scaler that goes with it",
                        counted(scaler->size, "column").text, counted(features, "feature").text);
        double scale = 1, shift = 0;
        if (!number_at(scaler->scale, entry, &scale) || !number_at(scaler->shift, entry, &shift) || scale == 0)
            return FAIL(error, "entry %zu is not a number, or its scale_ is 0; write it again", entry);
        scaling->scale[k] = scaler->is_minmax ? scale : 1 / scale;
        scaling->offset[k] = scaler->is_minmax ? shift : -shift / scale;
    }
    return true;
}

// Pickle, joblib and its compressed forms all start otherwise than JSON does.
static bool check_is_json(const char *path, Error *error) {
    Blob *blob = blob_open(path, error);
    if (!blob)
        return false;
    bool is_json = blob->bytes[0] && strchr("{[ \t\r\n\xef", (char)blob->bytes[0]);
    blob_release(blob);
    return is_json || FAIL(error, "%s: is not JSON, and a pickled scaler would run code; in Python, write it with %s",
                           path, EXPORT_CODE);
}

bool scaling_read(Scaling *scaling, Dataset *data, const char *path, Error *error) {
    cJSON *root = check_is_json(path, error) ? json_read(path, error) : NULL;
    if (!root)
        return false;
    Scaler scaler = {0};
    bool ok = fields_check(root, HONOURED_FIELDS ", " HARMLESS_FIELDS, "scale the data in Python and save it", error) &&
              read_terms(root, &scaler, error) && read_names(root, &scaler, error) &&
              read_clip(root, &scaler, data, error);
    note_options(root, path_name(path), data);
    const Series *series = data->series;
    if (ok && series && !scaler.names.count && scaler.size != data->features && scaler.size == series->numeric.count) {
        strings_add_all(&scaler.names, &series->numeric);
        strings_add(&data->assumptions, "%s scales the table's %zu numeric columns, in their order", path_name(path),
                    scaler.size);
    }
    ok = (ok && fill(scaling, &scaler, data->features, error)) || FAIL_WITHIN(error, "%s", path);
    strings_free(&scaler.names);
    cJSON_Delete(root);
    return ok;
}
