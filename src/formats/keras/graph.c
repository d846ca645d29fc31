// Follows the calls of a model's layers from its inputs to its outputs, through nested models and TimeDistributed.
#include "formats/keras/import.h"

#include <string.h>

enum { MOST_CALLS = 4 * MOST_ENTRIES };

typedef struct {
    Argument *items;
    size_t count;
} Arguments;

// One call of one entry of a Functional model. An input has no call.
typedef struct {
    const cJSON *entry, *call;
    Flows outputs; // none while it is being worked out
} Result;

// One call of a Functional model.
typedef struct {
    Import *import;
    const cJSON *config;
    size_t per_step;
    Result *results;
    size_t result_count;
} Scope;

static void add_flow(Flows *flows, Flow flow) {
    APPEND(flows->items, flows->count, flow);
}

// [layer, call, output], alone or inside Keras 3's tensor; NULL for anything else.
static const cJSON *reference_in(const cJSON *value) {
    const cJSON *history = json_get(json_get(value, "config"), "keras_history");
    const cJSON *list = keras_unwrap(history ? history : value), *name = cJSON_IsArray(list) ? list->child : NULL;
    bool is_triple = name && name->next && name->next->next;
    return is_triple && cJSON_IsString(name) && cJSON_IsNumber(name->next) ? list : NULL;
}

typedef struct {
    const cJSON **items;
    size_t count;
} Leaves;

static bool holds_reference(const cJSON *value) {
    const cJSON *item = NULL;
    if (reference_in(value))
        return true;
    cJSON_ArrayForEach(item, keras_unwrap(value))
        if (holds_reference(item))
            return true;
    return false;
}

static int by_key(const void *a, const void *b) {
    return strcmp((*(const cJSON *const *)a)->string, (*(const cJSON *const *)b)->string);
}

// Spreads out the lists and dictionaries that hold tensors. Keras goes through a dictionary in the order of its keys.
static void list_leaves(const cJSON *value, bool sorted, Leaves *leaves) {
    if (reference_in(value) || !holds_reference(value)) {
        APPEND(leaves->items, leaves->count, value);
        return;
    }
    Leaves items = {0};
    const cJSON *holder = keras_unwrap(value), *item = NULL;
    cJSON_ArrayForEach(item, holder)
        APPEND(items.items, items.count, item);
    if (sorted && items.count && cJSON_IsObject(holder))
        qsort((void *)items.items, items.count, sizeof *items.items, by_key);
    for (size_t k = 0; k < items.count && leaves->count <= MOST_ENTRIES; k++)
        list_leaves(items.items[k], sorted, leaves);
    free((void *)items.items);
}

static const cJSON *entry_named(const cJSON *config, const cJSON *reference) {
    const cJSON *entry = NULL;
    cJSON_ArrayForEach(entry, json_get(reference ? config : NULL, "layers"))
        if (string_equal(reference->child->valuestring, keras_name(entry)))
            return entry;
    return NULL;
}

static bool names_call(const cJSON *value, const char *name, int call) {
    const cJSON *reference = cJSON_IsArray(value) ? reference_in(value) : NULL;
    if (reference && string_equal(reference->child->valuestring, name) && reference->child->next->valueint == call)
        return true;
    for (const cJSON *item = value ? value->child : NULL; item; item = item->next)
        if (!string_equal(item->string, "config") && names_call(item, name, call))
            return true;
    return false;
}

// A nested model may count its own making as call 0, depending on the version. Keras 3 does so only in output_layers.
static const cJSON *call_named(const Scope *scope, const cJSON *entry, const cJSON *tensor) {
    const cJSON *calls = json_get(entry, "inbound_nodes");
    int index = reference_in(tensor)->child->next->valueint;
    if (keras_only_item(calls) || index <= 0)
        return calls ? calls->child : NULL;
    if (keras_is_model(entry) && !json_get(tensor, "config"))
        index -= json_get(cJSON_GetArrayItem(calls, 0), "args") ? !keras_is(entry, "Sequential")
                                                                : !names_call(scope->config, keras_name(entry), 0);
    return cJSON_GetArrayItem(calls, index);
}

static bool run_call(Scope *scope, const cJSON *entry, const cJSON *call, Flows *outputs, Error *error);
static bool apply(Import *import, const cJSON *entry, Arguments arguments, size_t per_step, Flows *outputs,
                  Error *error);

static bool find_flow(Scope *scope, const cJSON *tensor, Flow *flow, Error *error) {
    const cJSON *reference = reference_in(tensor), *entry = entry_named(scope->config, reference);
    Flows outputs = {0};
    size_t index = 0;
    if (!entry || !json_size(reference->child->next->next, &index))
        return FAIL(error, "its architecture names a tensor that no layer gives; save the model again");
    if (!run_call(scope, entry, call_named(scope, entry, tensor), &outputs, error))
        return false;
    if (index >= outputs.count)
        return FAIL(error, "layer %s: its output %zu is not supported; save the model without it", keras_name(entry),
                    index);
    *flow = outputs.items[index];
    return true;
}

static bool add_arguments(Scope *scope, const char *key, const cJSON *value, Arguments *arguments, Error *error) {
    Leaves leaves = {0};
    list_leaves(value, true, &leaves);
    bool ok = true;
    for (size_t k = 0; ok && k < leaves.count; k++) {
        const cJSON *reference = reference_in(leaves.items[k]);
        bool is_constant = reference && string_equal(reference->child->valuestring, "_CONSTANT_VALUE");
        Argument argument = {key, .is_tensor = reference && !is_constant};
        if (argument.is_tensor)
            ok = find_flow(scope, leaves.items[k], &argument.flow, error);
        else
            argument.constant = keras_unwrap(is_constant ? reference->child->next->next : leaves.items[k]);
        APPEND(arguments->items, arguments->count, argument);
    }
    free((void *)leaves.items);
    return ok &&
           within_limit(arguments->count, MOST_ENTRIES, "arguments in one call", "save a part of the model", error);
}

// A call is {args, kwargs} in Keras 3. Before that it is one or more of [layer, call, output, kwargs].
static bool read_arguments(Scope *scope, const cJSON *call, Arguments *arguments, Error *error) {
    static const char FIRST[] = "inputs sequences query x x1 xs";
    const cJSON *positional = json_get(call, "args"), *keywords = json_get(call, "kwargs"), *item = NULL;
    bool ok = true;
    if (!positional) {
        const cJSON *first = call;
        while (first && !reference_in(first))
            first = first->child;
        keywords = cJSON_GetArrayItem(reference_in(first), 3);
        ok = add_arguments(scope, NULL, call, arguments, error);
    }
    cJSON_ArrayForEach(item, keras_unwrap(positional))
        ok = ok && add_arguments(scope, NULL, item, arguments, error);
    for (int is_first = 1; is_first >= 0 && cJSON_IsObject(keywords); is_first--)
        cJSON_ArrayForEach(item, keywords)
            if (words_include(FIRST, item->string) == is_first)
                ok = ok && add_arguments(scope, is_first ? NULL : item->string, item, arguments, error);
    return ok;
}

// The outputs stay the scope's.
static bool run_call(Scope *scope, const cJSON *entry, const cJSON *call, Flows *outputs, Error *error) {
    for (size_t k = 0; k < scope->result_count; k++) {
        if (scope->results[k].entry == entry && scope->results[k].call == call) {
            *outputs = scope->results[k].outputs;
            return outputs->count ||
                   FAIL(error, "layer %s: reads its own output; save the model again", keras_name(entry));
        }
    }
    if (!call)
        return FAIL(error, "layer %s: does not lead back to an input; save the model again", keras_name(entry));
    size_t at = APPEND(scope->results, scope->result_count, (Result){entry, call});
    Arguments arguments = {0};
    *outputs = (Flows){0};
    bool ok = within_limit(at, MOST_ENTRIES, "calls of layers", "save a part of the model", error) &&
              read_arguments(scope, call, &arguments, error) &&
              apply(scope->import, entry, arguments, scope->per_step, outputs, error);
    scope->results[at].outputs = *outputs;
    free(arguments.items);
    return ok;
}

static Leaves list_ends(const cJSON *model, const char *key, bool sorted) {
    Leaves ends = {0};
    const cJSON *value = json_get(json_get(model, "config"), key);
    if (holds_reference(value))
        list_leaves(value, sorted, &ends);
    return ends;
}

static bool run_functional(Scope *scope, const cJSON *model, Flows inputs, bool sorted, Flows *outputs, Error *error) {
    Leaves starts = list_ends(model, "input_layers", sorted), ends = list_ends(model, "output_layers", sorted);
    bool ok =
        (starts.count == inputs.count && ends.count) ||
        FAIL(error, "%s does not list its inputs and outputs as it is called; save the model again", keras_name(model));
    for (size_t k = 0; ok && k < starts.count; k++) {
        Result result = {entry_named(scope->config, reference_in(starts.items[k]))};
        add_flow(&result.outputs, inputs.items[k]);
        APPEND(scope->results, scope->result_count, result);
    }
    // In the order of the file, which is that of model.summary(). An operation waits until a layer needs it.
    for (const cJSON *entry = keras_entries(model)->child; ok && entry; entry = entry->next) {
        const cJSON *calls = keras_operation(entry) ? NULL : json_get(entry, "inbound_nodes");
        Flows ignored;
        ok = !keras_only_item(calls) || run_call(scope, entry, calls->child, &ignored, error);
    }
    for (size_t k = 0; ok && k < ends.count; k++) {
        Flow flow = {0};
        ok = find_flow(scope, ends.items[k], &flow, error);
        add_flow(outputs, flow);
    }
    for (size_t k = 0; k < scope->result_count; k++)
        free(scope->results[k].outputs.items);
    free(scope->results);
    free((void *)starts.items);
    free((void *)ends.items);
    return ok;
}

static bool run_sequential(Import *import, const cJSON *model, Flows inputs, size_t per_step, Flows *flows,
                           Error *error) {
    for (size_t k = 0; k < inputs.count; k++)
        add_flow(flows, inputs.items[k]);
    bool ok = true;
    for (const cJSON *entry = keras_entries(model)->child; ok && entry; entry = entry->next) {
        if (keras_is(entry, "InputLayer"))
            continue;
        Arguments arguments = {0};
        for (size_t k = 0; k < flows->count; k++)
            APPEND(arguments.items, arguments.count, (Argument){.is_tensor = true, .flow = flows->items[k]});
        flows->count = 0;
        ok = apply(import, entry, arguments, per_step, flows, error);
        free(arguments.items);
    }
    return ok;
}

static bool run_model(Import *import, const cJSON *model, Flows inputs, size_t per_step, bool is_nested, Flows *outputs,
                      Error *error) {
    if (keras_is(model, "Sequential"))
        return run_sequential(import, model, inputs, per_step, outputs, error);
    return run_functional(&(Scope){import, json_get(model, "config"), per_step}, model, inputs, is_nested, outputs,
                          error);
}

static bool apply_model(Import *import, const cJSON *model, Arguments arguments, size_t per_step, Flows *outputs,
                        Error *error) {
    Flows inputs = {0};
    bool ok = true;
    for (size_t k = 0; ok && k < arguments.count; k++) {
        const Argument *argument = &arguments.items[k];
        if (argument->is_tensor && !argument->key)
            add_flow(&inputs, argument->flow);
        else if (cJSON_IsTrue(argument->constant))
            ok = FAIL(error, "layer %s: is called with %.60s, which is not supported; save the model without it",
                      keras_name(model), argument->key ? argument->key : "a constant");
    }
    ok = ok && run_model(import, model, inputs, per_step, true, outputs, error);
    free(inputs.items);
    return ok;
}

// Masks that are passed by name take the place of those that came with the tensors.
static bool take_masks(Import *import, const cJSON *entry, Arguments arguments) {
    bool is_given = false;
    import->name = keras_name(entry);
    for (size_t k = 0; k < arguments.count; k++)
        if (import->lost_mask[arguments.items[k].flow.value])
            arguments.items[k].flow.mask = NO_MASK;
    for (size_t k = 0, operand = 0; k < arguments.count; k++) {
        const Argument *mask = &arguments.items[k];
        if (!string_equal(mask->key, "mask"))
            continue;
        Flow *flow = &arguments.items[operand++].flow;
        if (mask->is_tensor && !flow->is_mask)
            flow->mask = flow_as_mask(import, mask->flow);
        is_given = is_given || mask->is_tensor;
    }
    return is_given;
}

static bool apply(Import *import, const cJSON *entry, Arguments arguments, size_t per_step, Flows *outputs,
                  Error *error) {
    if (!within_limit(++import->calls, MOST_CALLS, "calls of layers", "save a part of the model", error))
        return false;
    if (keras_is(entry, "InputLayer"))
        return FAIL(error, "layer %s: an input is called as a layer; save the model again", keras_name(entry));
    bool is_given_mask = take_masks(import, entry, arguments);
    if (keras_is_model(entry))
        return apply_model(import, entry, arguments, per_step, outputs, error);
    if (keras_is(entry, "TimeDistributed"))
        return apply(import, keras_option(entry, "layer"), arguments, per_step + 1, outputs, error);
    import->entry = entry;
    import->per_step = per_step;
    import->arguments = arguments.items;
    import->argument_count = arguments.count;
    import->is_given_mask = is_given_mask;
    import->others.count = 0;
    bool ok = import_call(import, error);
    add_flow(outputs, import->flow);
    for (size_t k = 0; k < import->others.count; k++)
        add_flow(outputs, import->others.items[k]);
    return ok;
}

// Only a shape ahead of every layer counts: Keras ignores a later one.
static const cJSON *stated_shape(const cJSON *entry) {
    const cJSON *shape = keras_option(entry, option_key(entry, "batch_input_shape", "batch_shape"));
    const cJSON *first = cJSON_GetArrayItem(keras_entries(entry), 0);
    if (!shape && first)
        shape = stated_shape(first);
    if (!shape && first && first->next && keras_is(first, "InputLayer"))
        shape = stated_shape(first->next);
    return shape ? shape : keras_option(entry, "build_input_shape");
}

static bool add_input(Import *import, const char *name, const cJSON *shape, Flows *inputs, Error *error) {
    Model *model = import->model;
    Flow flow = {.rank = shape ? 0 : 2};
    if (!model->input_count && !json_size(cJSON_GetArrayItem(shape, 0), &model->batch))
        model->batch = 0;
    for (const cJSON *axis = cJSON_GetArrayItem(shape, 1); axis; axis = axis->next, flow.rank++)
        if (flow.rank == MAX_RANK - 1 || (!cJSON_IsNull(axis) && !json_size(axis, &flow.sizes[flow.rank])))
            return FAIL(error, "its input shape is not made of a few whole numbers; save the model again");
    flow.in_steps = flow.rank > 1;
    if (!within_limit(model->layer_count + 1, MAX_LAYERS, "inputs", "save a part of the model", error) ||
        (flow.rank == 2 && !model_check_steps(flow.sizes[0], error)))
        return false;
    flow.value =
        model_add_input(model, name, (Shape){flow.sizes[0], MAX(flow_width(&flow), shape != NULL), flow.in_steps});
    import->has_shapes = shape != NULL;
    add_flow(inputs, flow);
    return true;
}

// In a dictionary, its key; else its layer's name.
static const char *end_name(const cJSON *end) {
    return end->string && !words_include("input_layers output_layers", end->string) ? end->string
           : reference_in(end) ? reference_in(end)->child->valuestring
                               : "";
}

static bool add_inputs(Import *import, const cJSON *architecture, Flows *inputs, Error *error) {
    if (keras_is(architecture, "Sequential")) {
        const cJSON *first = keras_entries(architecture)->child;
        return add_input(import, keras_is(first, "InputLayer") ? keras_name(first) : "x", stated_shape(architecture),
                         inputs, error);
    }
    Leaves starts = list_ends(architecture, "input_layers", false);
    bool ok = starts.count || FAIL(error, "its architecture lists no inputs; save the model again");
    for (size_t k = 0; ok && k < starts.count; k++) {
        const cJSON *entry = entry_named(json_get(architecture, "config"), reference_in(starts.items[k]));
        ok = add_input(import, end_name(starts.items[k]), stated_shape(entry), inputs, error);
    }
    free((void *)starts.items);
    return ok;
}

// Two outputs of one layer are NAME and NAME_1, as in Keras.
static bool add_output(Import *import, const char *name, Flow flow, Error *error) {
    Model *model = import->model;
    if (flow.is_mask)
        return FAIL(error, "its output %s is truth values, which is not supported; save the model without it", name);
    flow_arrange(import, &flow, flow.in_steps && flow.rank > 1);
    if (!flow.in_steps && flow.rank > 1 && flow.sizes[0] != 1)
        strings_add(&model->assumptions, "the output stays one vector, which layer %s cuts into rows", name);
    char *unique = string_copy(name);
    for (size_t k = 0, repeats = 0; k < model->output_count; k++) {
        if (string_equal(model->outputs[k].name, unique)) {
            free(unique);
            unique = string_format("%s_%zu", name, ++repeats);
        }
    }
    Port *port = model_add_output(model, unique, flow.value);
    port->rank = flow.in_steps && flow.rank > 2 ? flow.rank : 0;
    memcpy(port->dimensions, flow.sizes, port->rank * sizeof(size_t));
    free(unique);
    return true;
}

// Among several inputs, the data has each in the shape that the file gives it.
static void note_input_shapes(Model *model, Flows inputs) {
    for (size_t k = 0; k < inputs.count && inputs.count > 1; k++) {
        const Flow *flow = &inputs.items[k];
        Shape shape = model->layers[flow->value - 1].shape;
        bool is_own = flow->rank == 2 ? shape.steps == flow->sizes[0]
                                      : flow->rank < 2 && (!shape.is_sequence || shape.width == 1);
        model->inputs[k].rank = is_own ? 0 : flow->rank;
        memcpy(model->inputs[k].dimensions, flow->sizes, model->inputs[k].rank * sizeof(size_t));
    }
}

bool keras_build(Model *model, const cJSON *architecture, const KerasLayers *list, KerasWriter writer, Error *error) {
    Import import = {model, writer, list, NEW(LayerUse, list->count), .name = "input"};
    Flows inputs = {0}, outputs = {0};
    Leaves ends = list_ends(architecture, "output_layers", false);
    bool ok = add_inputs(&import, architecture, &inputs, error);
    import.has_two_ends = inputs.count == 1 && ends.count <= 1;
    ok = ok && run_model(&import, architecture, inputs, 0, false, &outputs, error) &&
         within_limit(outputs.count, MAX_LAYERS, "outputs", "save a part of the model", error);
    for (size_t k = 0; ok && k < outputs.count; k++) {
        const cJSON *entries = keras_entries(architecture);
        const char *name = k < ends.count ? end_name(ends.items[k]) : keras_name(entries->child->prev);
        ok = add_output(&import, name, outputs.items[k], error);
    }
    if (ok)
        note_input_shapes(model, inputs);
    free((void *)ends.items);
    free(inputs.items);
    free(outputs.items);
    free(import.uses);
    free(import.joined);
    free(import.others.items);
    return ok;
}
