// --scaler: the attributes of a fitted scikit-learn scaler, as JSON.
#include "data/numeric/scaling.h"
#include "rnnscope/base/json.h"
#include "rnnscope/base/memory.h"

#include <string.h>
#include <strings.h>

static const char EXPORT_CODE[] = "json.dump({k: v.tolist() for k, v in vars(scaler).items() if hasattr(v, 'tolist')}, "
                                  "open('scaler.json', 'w'))";

typedef struct {
    const cJSON *scale, *shift; // either may be NULL
    bool is_minmax;             // x × scale_ + min_, rather than (x − mean_) / scale_
    size_t size;
    Strings names; // of its columns, where known
} Scaler;

static const cJSON *attribute(const cJSON *root, const char *key) {
    const cJSON *value = json_get(root, key);
    return cJSON_IsNull(value) ? NULL : value;
}

static size_t size_of(const cJSON *numbers) {
    return cJSON_IsArray(numbers) ? (size_t)cJSON_GetArraySize(numbers) : 1;
}

static bool number_at(const cJSON *numbers, size_t index, double *value) {
    const cJSON *item = cJSON_IsArray(numbers) ? cJSON_GetArrayItem(numbers, (int)index) : numbers;
    if (item && cJSON_IsNumber(item))
        *value = item->valuedouble;
    return !numbers || cJSON_IsNumber(item);
}

static bool parse_scaler(const cJSON *root, Scaler *scaler, Error *error) {
    static const char *const shifts[] = {"min_", "mean_", "center_"};
    scaler->scale = attribute(root, "scale_");
    for (size_t k = 0; !scaler->shift && k < COUNT_OF(shifts); k++)
        scaler->is_minmax = (scaler->shift = attribute(root, shifts[k])) && k == 0;
    if (!scaler->scale || !scaler->shift)
        return FAIL(error, "needs scale_, with min_ or mean_; write it with %s", EXPORT_CODE);
    scaler->size = size_of(scaler->scale);
    if (size_of(scaler->shift) != scaler->size)
        return FAIL(error, "has %s in scale_, and %zu in %s; write it again", counted(scaler->size, "number").text,
                    size_of(scaler->shift), scaler->shift->string);
    if (!json_bool(root, "with_mean", true))
        scaler->shift = NULL;
    const cJSON *names = json_get(root, "feature_names_in_");
    for (const cJSON *name = names && size_of(names) == scaler->size ? names->child : NULL; name; name = name->next) {
        strings_add(&scaler->names, "%s", cJSON_IsString(name) ? name->valuestring : "");
        string_trim(scaler->names.items[scaler->names.count - 1]);
    }
    return true;
}

static size_t entry_for(const Scaler *scaler, const Scaling *scaling, size_t channel, size_t features) {
    if (scaler->names.count && scaling->columns.count) {
        for (size_t k = 0; k < scaler->names.count; k++)
            if (strcasecmp(scaler->names.items[k], scaling->columns.items[channel]) == 0)
                return k;
        return NOT_FOUND;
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
        double scale = 0, shift = 0;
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
    bool ok = parse_scaler(root, &scaler, error);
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
