// Parts of a tensor: indexing, Cropping1D and split.
#include "formats/keras/import.h"

#include <limits.h>
#include <math.h>
#include <string.h>

static size_t size_after(Indices indices, size_t size) {
    return size ? indices_within(indices, size).count : indices.single;
}

// Of features, `single` is one of them.
static Indices as_range(Indices indices) {
    return indices.single ? (Indices){indices.start, indices.start == -1 ? LONG_MAX : indices.start + 1, 1} : indices;
}

void flow_select_features(Import *import, Flow *flow, Indices indices, const char *part) {
    flow_add(import, flow, LAYER_SELECT, part)->columns = indices;
    flow->sizes[flow->rank - 1] = size_after(indices, flow_features(flow));
}

// Takes `indices[k]` of axis k, and leaves every axis in place.
static bool select_from(Import *import, Flow *flow, const Indices *indices, const char *part, Error *error) {
    bool takes_features = false;
    for (size_t k = 1; k < flow->rank; k++)
        takes_features = takes_features || indices[k].single || indices[k].stride;
    if (takes_features && flow->rank > 2)
        return FAIL(error, "a part of each frame is not supported; cut the frames in the data");
    bool takes_rows = indices[0].single || indices[0].stride;
    if (!takes_rows && !takes_features)
        return true;
    // A part of an input may be ids, which are steps.
    flow_arrange(import, flow,
                 flow->rank > 1 || flow->in_steps || import->model->layers[flow->value - 1].kind == LAYER_INPUT);
    if (!flow->in_steps) {
        flow_select_features(import, flow, as_range(indices[0]), part);
        return true;
    }
    bool is_last = indices[0].single && indices[0].start == -1 && !takes_features && flow->rank > 1;
    Layer *layer = flow_add(import, flow, is_last ? LAYER_REDUCE : LAYER_SELECT, part);
    if (!is_last) {
        layer->rows = flow->rank > 1 ? indices[0] : as_range(indices[0]);
        layer->columns = takes_features ? as_range(indices[1]) : (Indices){0};
    }
    for (size_t k = 0; k < MIN(flow->rank, 2); k++)
        flow->sizes[k] = size_after(indices[k], flow->sizes[k]);
    flow->in_steps = !is_last && !layer->rows.single;
    if (takes_rows && flow->carried)
        flow->carried = flow->in_steps ? flow->value : NO_MASK;
    flow->mask = NO_MASK;
    return true;
}

static bool read_index(const cJSON *value, long fallback, long *index) {
    double number = cJSON_GetNumberValue(value);
    bool is_whole = number == floor(number) && fabs(number) <= INT_MAX;
    *index = is_whole ? (long)number : fallback;
    return is_whole || !value || cJSON_IsNull(value);
}

// A whole number, or {start, stop, step}, alone or as a config.
static bool read_indices(const cJSON *item, Indices *indices) {
    const cJSON *slice = json_get(item, "config") ? json_get(item, "config") : item;
    *indices = (Indices){.single = cJSON_IsNumber(item)};
    if (indices->single)
        return read_index(item, 0, &indices->start);
    if (!json_get(slice, "start") || !read_index(json_get(slice, "step"), 1, &indices->stride) || !indices->stride)
        return false;
    bool forwards = indices->stride > 0;
    bool ok = read_index(json_get(slice, "start"), forwards ? 0 : -1, &indices->start) &&
              read_index(json_get(slice, "stop"), forwards ? LONG_MAX : LONG_MIN, &indices->stop);
    if (indices->stride == 1 && !indices->start && indices->stop == LONG_MAX)
        *indices = (Indices){0};
    return ok;
}

// The batch is axis 0 of `indices`. `results` has, for each axis of the result, the axis that it was, or NOT_FOUND.
typedef struct {
    Indices indices[MAX_RANK + 1];
    size_t results[MAX_RANK + 1], result_count, axis;
} Subscript;

static bool add_result(Subscript *subscript, size_t axis) {
    if (subscript->result_count > MAX_RANK)
        return false;
    subscript->results[subscript->result_count++] = axis;
    return true;
}

static bool keep_axes(Subscript *subscript, size_t end) {
    while (subscript->axis < end)
        if (!add_result(subscript, subscript->axis++))
            return false;
    return true;
}

static bool read_subscript(const cJSON *spec, size_t axes, Subscript *subscript) {
    bool is_list = spec && cJSON_IsArray(spec), ok = spec != NULL;
    for (const cJSON *item = is_list ? spec->child : spec; ok && item; item = is_list ? item->next : NULL) {
        if (cJSON_IsNull(item)) {
            ok = add_result(subscript, NOT_FOUND);
        } else if (keras_is(item, "__ellipsis__")) {
            size_t end = axes;
            for (const cJSON *later = is_list ? item->next : NULL; later && end; later = later->next)
                end -= !cJSON_IsNull(later);
            ok = keep_axes(subscript, end);
        } else {
            size_t axis = subscript->axis++;
            ok = axis < axes && read_indices(item, &subscript->indices[axis]) &&
                 (subscript->indices[axis].single || add_result(subscript, axis));
        }
    }
    return ok && keep_axes(subscript, axes) && subscript->result_count && subscript->results[0] == 0 &&
           !subscript->indices[0].stride;
}

bool add_slice(Import *import, Error *error) {
    Flow *flow = &import->flow;
    const Argument *spec = call_argument(import, 1, "slice_spec key");
    Subscript subscript = {0};
    if (flow->is_mask) {
        flow->mask = flow->mask_of_all = UNKNOWN_MASK;
        return true;
    }
    if (!spec || !read_subscript(spec->constant, flow->rank + 1, &subscript))
        return FAIL(error, "this index is not supported; use whole numbers and slices, and take all of the batch");
    if (!select_from(import, flow, subscript.indices + 1, NULL, error))
        return false;
    size_t sizes[MAX_RANK], rank = subscript.result_count - 1;
    for (size_t k = 0; k < rank; k++)
        sizes[k] = subscript.results[k + 1] == NOT_FOUND ? 1 : flow->sizes[subscript.results[k + 1] - 1];
    if (flow->in_steps && (!rank || subscript.results[1] != 1))
        flow_arrange(import, flow, false);
    memcpy(flow->sizes, sizes, rank * sizeof *sizes);
    flow->rank = rank;
    return true;
}

bool add_cropping(Import *import, Error *error) {
    size_t before = 0, after = 0;
    if (!option_ends(import->entry, "cropping", &before, &after, error))
        return false;
    import->flow.mask = NO_MASK;
    return select_from(import, &import->flow, (Indices[2]){{(long)before, after ? -(long)after : LONG_MAX, 1}}, NULL,
                       error);
}

// TensorFlow takes a count or the sizes of the parts, and Keras a count or the places between them.
bool add_split(Import *import, Error *error) {
    const Flow whole = import->flow;
    const cJSON *parts = call_option(import, "num_or_size_splits indices_or_sections");
    const cJSON *item = cJSON_IsArray(parts) ? parts->child : NULL;
    size_t axis = axis_in(import, call_option(import, "axis"), whole.rank), count = 0;
    bool has_places = keras_is(import->entry, "Split");
    if (item)
        count = (size_t)cJSON_GetArraySize(parts) + has_places;
    if (axis == NOT_FOUND || !whole.sizes[axis] || (!item && !json_size(parts, &count)) || !count || count > MAX_LAYERS)
        return FAIL(error, "this split is not supported; use slices");
    for (size_t k = 0, start = 0, stop = 0; k < count; k++, start = stop, item = item ? item->next : NULL) {
        if (k + 1 == count)
            stop = whole.sizes[axis];
        else if (!item)
            stop = start + whole.sizes[axis] / count;
        else if (json_size(item, &stop))
            stop += has_places ? 0 : start;
        else
            return FAIL(error, "this split is not supported; use slices");
        Indices indices[MAX_RANK] = {0};
        indices[axis] = (Indices){(long)start, (long)stop, 1};
        Flow part = whole;
        if (!select_from(import, &part, indices, phrase("%zu", k).text, error))
            return false;
        part.mask = NO_MASK;
        if (k)
            import_give(import, part);
        else
            import->flow = part;
    }
    return true;
}
