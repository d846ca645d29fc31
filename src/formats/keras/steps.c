// The Keras layers and operations that change a tensor's axes: reshaping, repeating, permuting and reducing.
#include "formats/keras/import.h"

#include <string.h>

static void set_sizes(Flow *flow, const size_t *sizes, size_t rank) {
    memmove(flow->sizes, sizes, rank * sizeof *sizes);
    flow->rank = rank;
    flow->mask = NO_MASK;
}

// Works out the one size that is left to fit. False if the numbers do not.
static bool fit_sizes(const Flow *flow, size_t *sizes, size_t rank) {
    // An open number of steps stays open, and the rest is then a matter of one step.
    size_t skipped = flow->rank && rank > 1 && !flow->sizes[0] && !sizes[0];
    size_t total = sizes_product(flow->sizes + skipped, flow->rank - skipped), known = 1, *open = NULL;
    for (size_t k = skipped; k < rank; k++) {
        known = size_product(known, MAX(sizes[k], 1));
        open = sizes[k] ? open : &sizes[k];
    }
    if (open && total)
        *open = total / known;
    return skipped || !total || total == sizes_product(sizes, rank);
}

// steps.c
// Gives the flow other sizes, with the same numbers in the same order. One of them may be 0, to fit.
static bool reshape_to(Import *import, const size_t *wanted, size_t rank, Error *error) {
    Flow *flow = &import->flow;
    size_t sizes[MAX_RANK] = {0};
    memcpy(sizes, wanted, rank * sizeof *sizes);
    if (!fit_sizes(flow, sizes, rank))
        return FAIL(error, "cannot give that shape to what it reads; save the model again");
    size_t width = rank ? sizes_product(sizes + 1, rank - 1) : 0;
    bool keeps_rows = flow->in_steps && rank > 1 && width && width == flow_width(flow);
    if (flow_is_unread(import, flow) && (flow->rank != 2 || (rank > 1 && width && !keeps_rows))) {
        if (rank == 2 && keras_is(import->entry, "Reshape") && !import->per_step && import->model->input_count == 1)
            strings_add(&import->model->assumptions, "inputs are read as layer %s leaves them, in steps of %s",
                        import->name, counted(width, "feature").text);
        flow->in_steps = rank > 1;
    } else if (keeps_rows || !flow->in_steps) {
        import_add(import, LAYER_IDENTITY);
    } else if ((rank < 2 || sizes[0] == 1) && (flow->sizes[0] || !import->has_shapes)) {
        import_add(import, LAYER_REDUCE)->reduction = REDUCE_FLATTEN;
        flow->in_steps = false;
    } else {
        bool in_steps = rank > 1 && sizes[0] != 1;
        import_add(import, LAYER_RESHAPE)->shape =
            in_steps ? (Shape){sizes[0], width, true} : (Shape){1, sizes_product(sizes, rank)};
        flow->in_steps = in_steps;
    }
    set_sizes(flow, sizes, rank);
    return true;
}

bool add_flatten(Import *import, Error *error) {
    const Flow *flow = &import->flow;
    size_t sizes[MAX_RANK + 1], kept = import->per_step;
    memcpy(sizes, flow->sizes, sizeof flow->sizes);
    sizes[kept] = sizes_product(flow->sizes + kept, flow->rank - kept);
    return (flow->rank <= kept + 1 || check_channels_last(import->entry, error)) &&
           (kept < MAX_RANK ? reshape_to(import, sizes, kept + 1, error) : FAIL(error, "has too many axes"));
}

// An operation's shape starts with the batch.
bool add_reshape(Import *import, Error *error) {
    const cJSON *target = call_option(import, "target_shape shape newshape");
    const cJSON *axis = cJSON_IsArray(target) ? target->child : NULL;
    size_t sizes[MAX_RANK], rank = import->per_step;
    memcpy(sizes, import->flow.sizes, sizeof sizes);
    bool ok = cJSON_IsArray(target), is_operation = keras_operation(import->entry) != NULL;
    for (axis = axis && is_operation ? axis->next : axis; ok && axis; axis = axis->next) {
        ok = rank < MAX_RANK;
        if (ok && !json_size(axis, &sizes[rank++])) {
            sizes[rank - 1] = 0;
            ok = cJSON_GetNumberValue(axis) == -1;
        }
    }
    if (!ok)
        return FAIL(error, "its shape is not made of a few whole numbers; use a Reshape layer with plain sizes");
    size_t before = sizes_product(import->flow.sizes, import->flow.rank), after = sizes_product(sizes, rank);
    if (is_operation && after && before != after)
        return FAIL(error,
                    "a reshape that moves values between the inputs of a batch is not supported; use a Reshape layer");
    return reshape_to(import, sizes, rank, error);
}

static bool refuse_axis(Error *error) {
    return FAIL(error, "its axis is not supported; name one axis, which is not the batch");
}

bool add_expand_dims(Import *import, Error *error) {
    Flow *flow = &import->flow;
    const cJSON *axis = call_option(import, "axis");
    size_t at = axis_in(import, axis, flow->rank + 1), sizes[MAX_RANK];
    if (flow->is_mask) {
        if (flow->rank != 1 || (at != 1 && cJSON_GetNumberValue(axis) != 0))
            flow->mask = flow->mask_of_all = UNKNOWN_MASK;
        flow->rank = 2;
        return true;
    }
    if (at == NOT_FOUND || flow->rank == MAX_RANK)
        return refuse_axis(error);
    for (size_t k = 0; k <= flow->rank; k++)
        sizes[k] = k == at ? 1 : flow->sizes[k - (k > at)];
    return reshape_to(import, sizes, flow->rank + 1, error);
}

bool add_squeeze(Import *import, Error *error) {
    const Flow *flow = &import->flow;
    const cJSON *axis = call_option(import, "axis");
    size_t at = axis_in(import, axis, flow->rank), sizes[MAX_RANK], rank = 0;
    if (axis && at == NOT_FOUND)
        return refuse_axis(error);
    for (size_t k = 0; k < flow->rank; k++)
        if (axis ? k != at : flow->sizes[k] != 1)
            sizes[rank++] = flow->sizes[k];
    return reshape_to(import, sizes, rank, error);
}

bool add_repeat(Import *import, Error *error) {
    Flow *flow = &import->flow;
    if (flow->rank != 1)
        return FAIL(error, "needs a vector, and gets a sequence");
    Layer *layer = import_add(import, LAYER_REPEAT);
    bool ok = option_size(import->entry, "n", &layer->repeats, error);
    set_sizes(flow, (size_t[]){layer->repeats, flow->sizes[0]}, 2);
    flow->in_steps = true;
    return ok;
}

// For each axis of the result, the axis that it was.
static bool read_order(const Import *import, size_t *order) {
    size_t rank = import->flow.rank, count = import->per_step;
    for (size_t k = 0; k < rank; k++)
        order[k] = k;
    if (keras_is(import->entry, "Swapaxes")) {
        size_t a = axis_in(import, call_option(import, "axis1"), rank),
               b = axis_in(import, call_option(import, "axis2"), rank);
        if (a == NOT_FOUND || b == NOT_FOUND)
            return false;
        order[a] = b;
        order[b] = a;
        return true;
    }
    const cJSON *axis =
        cJSON_GetArrayItem(call_option(import, "dims axes perm"), keras_operation(import->entry) != NULL);
    for (; axis && count < rank; axis = axis->next)
        if ((order[count++] = axis_in(import, axis, rank)) == NOT_FOUND)
            return false;
    return !axis && count == rank;
}

bool add_permute(Import *import, Error *error) {
    Flow *flow = &import->flow;
    size_t order[MAX_RANK], sizes[MAX_RANK], last = 0;
    bool ok = read_order(import, order), moves = false;
    for (size_t k = 0; ok && k < flow->rank; k++) {
        sizes[k] = flow->sizes[order[k]];
        moves = moves || (sizes[k] != 1 && order[k] < last);
        last = sizes[k] != 1 ? order[k] : last;
    }
    if (!ok || (moves && flow->rank != 2))
        return FAIL(error, "only the steps and the features can change places; save the model from after it");
    if (flow->rank != 2 || !order[0])
        return reshape_to(import, sizes, flow->rank, error);
    flow_arrange_rows(import, flow);
    import_add(import, LAYER_TRANSPOSE);
    set_sizes(flow, sizes, 2);
    flow->in_steps = true;
    return true;
}

// An operation heeds no mask.
bool add_reduction(Import *import, Error *error) {
    const char *name = keras_operation(import->entry);
    Flow *flow = &import->flow;
    size_t at = axis_in(import, call_option(import, "axis"), flow->rank);
    if (at == NOT_FOUND || (at && flow->rank > 2))
        return refuse_axis(error);
    flow_arrange(import, flow, !at || flow->sizes[0] != 1 || flow->in_steps);
    Reduction reduction = string_ends(name, "ax") ? REDUCE_MAX : string_ends(name, "ean") ? REDUCE_MEAN : REDUCE_SUM;
    if (at)
        flow_add_implicit(import, flow, LAYER_TRANSPOSE, "transposed");
    else if (reduction != REDUCE_MAX && !flow_carry(import, flow, NO_MASK, error))
        return false;
    import_add(import, LAYER_REDUCE)->reduction = reduction;
    flow->in_steps = false;
    flow->sizes[at] = 1;
    if (!call_flag(import, "keepdims"))
        memmove(flow->sizes + at, flow->sizes + at + 1, (--flow->rank - at) * sizeof(size_t));
    return true;
}
