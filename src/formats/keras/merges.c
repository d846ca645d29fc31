// The Keras layers and operations that bring tensors together: arithmetic, concatenation and products.
#include "formats/keras/import.h"

#include <math.h>
#include <string.h>

static Arithmetic arithmetic_of(const Import *import) {
    static const char *const names[ARITHMETIC_KINDS] = {
        [ARITHMETIC_ADD] = "Add add",
        [ARITHMETIC_SUBTRACT] = "Subtract subtract",
        [ARITHMETIC_MULTIPLY] = "Multiply multiply",
        [ARITHMETIC_DIVIDE] = "Divide TrueDivide divide truediv",
        [ARITHMETIC_MAXIMUM] = "Maximum maximum",
        [ARITHMETIC_MINIMUM] = "Minimum minimum",
        [ARITHMETIC_AVERAGE] = "Average",
    };
    const char *operation = keras_operation(import->entry);
    Arithmetic kind = 0;
    while (kind < ARITHMETIC_AVERAGE && !words_include(names[kind], operation ? operation : keras_class(import->entry)))
        kind++;
    return kind;
}

// Keras hid the steps that any operand hides until 3.5, and since then those that all do. Operations have no masks.
static MaskRule mask_rule(const Import *import, size_t count) {
    bool any = false, all = true;
    for (size_t k = 0; k < count; k++) {
        any = any || import->arguments[k].flow.mask;
        all = all && import->arguments[k].flow.mask;
    }
    if (!any || keras_operation(import->entry))
        return MASKS_NONE;
    return import->writer.release < KERAS_RELEASE(3, 5) ? MASKS_ANY : all ? MASKS_ALL : MASKS_NONE;
}

// Adds a layer that reads the first so many arguments, and gives it Keras's mask.
static Layer *add_joining(Import *import, LayerKind kind, size_t count, MaskRule rule) {
    size_t mask = NO_MASK, carried = NO_MASK;
    for (size_t k = 0; k < count && rule != MASKS_NONE; k++) {
        const Flow *flow = &import->arguments[k].flow;
        mask = k ? join_masks(import, rule, mask, flow->mask) : flow->mask;
        carried = k ? join_masks(import, rule, carried, flow->carried) : flow->carried;
    }
    import->flow = import->arguments[0].flow;
    Layer *layer = import_add(import, kind);
    for (size_t k = 1; k < count; k++) {
        layer_add_source(layer, import->arguments[k].flow.value);
        import->flow.in_steps = import->flow.in_steps || import->arguments[k].flow.in_steps;
    }
    layer->mask_rule = rule;
    import->flow.mask = mask;
    import->flow.carried = carried;
    return layer;
}

// The sizes that the operands are repeated to. A merge layer repeats one of lower rank over the first axes.
static bool broadcast(Import *import, size_t count, Flow *result, Error *error) {
    *result = (Flow){0};
    for (size_t k = 0; k < count; k++)
        result->rank = MAX(result->rank, import->arguments[k].flow.rank);
    for (size_t axis = 0; axis < result->rank; axis++)
        result->sizes[axis] = 1;
    for (size_t k = 0; k < count; k++) {
        const Flow *flow = &import->arguments[k].flow;
        if (flow->rank != result->rank && import->arguments[k].is_tensor && keras_operation(import->entry))
            return FAIL(error,
                        "joins tensors of different rank, which mixes the inputs of a batch; expand one's axes first");
        for (size_t axis = 0; axis < flow->rank; axis++) {
            size_t *size = &result->sizes[result->rank - flow->rank + axis];
            *size = *size == 1 ? flow->sizes[axis] : flow->sizes[axis] == 1 ? *size : MAX(*size, flow->sizes[axis]);
        }
    }
    size_t frame = result->rank > 2 ? sizes_product(result->sizes + 1, result->rank - 1) : 0;
    for (size_t k = 0; k < count; k++) {
        Flow *flow = &import->arguments[k].flow;
        if (flow->rank > 2)
            flow_arrange(import, flow, true);
        else
            flow_arrange_rows(import, flow);
        if (frame && ((flow_width(flow) != frame && flow_width(flow) != 1) || (flow->rank == 2 && flow->in_steps)))
            return FAIL(error, "repeats values across a frame, which is not supported; flatten the frames first");
    }
    return true;
}

static bool add_elementwise(Import *import, Arithmetic operation, size_t count, MaskRule rule, Error *error) {
    Flow result;
    if (!broadcast(import, count, &result, error))
        return false;
    add_joining(import, LAYER_ELEMENTWISE, count, rule)->operation = operation;
    import->flow.rank = result.rank;
    memcpy(import->flow.sizes, result.sizes, sizeof result.sizes);
    return true;
}

// Since Keras 3.5, a masked step of one operand counts as 1, and the product is 0 where all are masked.
bool add_merge(Import *import, Error *error) {
    Arithmetic operation = arithmetic_of(import);
    size_t count = call_operands(import);
    MaskRule rule = mask_rule(import, count);
    bool fills = false;
    for (size_t k = 0; k < count && import->writer.release >= KERAS_RELEASE(3, 5); k++) {
        Flow *flow = &import->arguments[k].flow;
        if (flow->mask && (operation == ARITHMETIC_MAXIMUM || operation == ARITHMETIC_MINIMUM))
            return FAIL(error, "is not supported on a masked sequence; use keras.ops.%s", arithmetic_name(operation));
        fills = flow->mask && operation == ARITHMETIC_MULTIPLY;
        if (fills && !flow_fill_masked(import, flow, flow->mask, 1, error))
            return false;
    }
    return add_elementwise(import, operation, count, rule, error) &&
           (!fills || rule != MASKS_ALL || flow_fill_masked(import, &import->flow, import->flow.mask, 0, error));
}

// A number, or one for each feature; lists of one around them only broadcast.
static bool read_constant(Import *import, const cJSON *constant, Flow *flow, Error *error) {
    while (keras_only_item(constant))
        constant = keras_only_item(constant);
    bool is_list = constant && cJSON_IsArray(constant) && constant->child;
    size_t count = is_list ? (size_t)cJSON_GetArraySize(constant) : 1;
    float *values = NULL;
    if (!flow_constant(import, 1, count, flow, &values, error))
        return false;
    *flow = (Flow){flow->value, is_list, {count}};
    for (const cJSON *item = is_list ? constant->child : constant; count--; item = item->next) {
        if (!item || !cJSON_IsNumber(item))
            return FAIL(error, "its constant is not a number, or one for each feature; use a Rescaling layer");
        *values++ = (float)item->valuedouble;
    }
    return true;
}

// On two operands, which take the place of the call's arguments.
static bool add_binary(Import *import, Arithmetic operation, Argument first, Argument second, Error *error) {
    Argument operands[] = {first, second}, *arguments = import->arguments;
    bool ok = true;
    for (size_t k = 0; ok && k < COUNT_OF(operands); k++)
        ok = operands[k].is_tensor || read_constant(import, operands[k].constant, &operands[k].flow, error);
    import->arguments = operands;
    ok = ok && add_elementwise(import, operation, COUNT_OF(operands), MASKS_NONE, error);
    import->arguments = arguments;
    return ok;
}

bool add_arithmetic(Import *import, Error *error) {
    const Argument *first = call_argument(import, 0, ""), *second = call_argument(import, 1, "y x2");
    return first && second ? add_binary(import, arithmetic_of(import), *first, *second, error)
                           : FAIL(error, "does not have two finite operands; save the model without it");
}

static Argument tensor_argument(Flow flow) {
    return (Argument){.is_tensor = true, .flow = flow};
}

bool add_negative(Import *import, Error *error) {
    return add_binary(import, ARITHMETIC_MULTIPLY, tensor_argument(import->flow),
                      (Argument){.constant = &(cJSON){.type = cJSON_Number, .valuedouble = -1}}, error);
}

bool add_power(Import *import, Error *error) {
    const Argument *power = call_argument(import, 1, "y x2");
    double exponent = cJSON_GetNumberValue(power ? power->constant : NULL);
    import_add(import, LAYER_ACTIVATION)->activation.kind = exponent == 2 ? ACTIVATION_SQUARE : ACTIVATION_SQRT;
    return exponent == 2 || exponent == 0.5 || FAIL(error, "only the powers 2 and 0.5 are supported; multiply it out");
}

// As relu(x) + alpha·(x − relu(x)).
bool add_prelu(Import *import, Error *error) {
    Flow x = import->flow, positive = x, alpha;
    const Array *array = take_array(import, error);
    if (!array)
        return false;
    if (!array_size(array))
        return FAIL(error, "its slopes are empty; save the model again");
    size_t rows = array->rank == 2 ? array->shape[0] : 1;
    float *values = NULL;
    if (!check_whole_rows(import, error) ||
        !flow_constant(import, rows, array_size(array) / rows, &alpha, &values, error))
        return false;
    array_read(array, 0, array_size(array), values);
    flow_add(import, &positive, LAYER_ACTIVATION, "positive")->activation.kind = ACTIVATION_RELU;
    Flow negative = x;
    Layer *layer = flow_add(import, &negative, LAYER_ELEMENTWISE, "negative");
    layer->operation = ARITHMETIC_SUBTRACT;
    layer_add_source(layer, positive.value);
    layer = flow_add(import, &negative, LAYER_ELEMENTWISE, "sloped");
    layer->operation = ARITHMETIC_MULTIPLY;
    layer_add_source(layer, alpha.value);
    import->flow = positive;
    layer_add_source(import_add(import, LAYER_ELEMENTWISE), negative.value);
    return true;
}

bool add_concatenate(Import *import, Error *error) {
    if (import->flow.is_mask)
        return concatenate_masks(import, error);
    const cJSON *stated = call_option(import, "axis");
    size_t count = call_operands(import), rank = import->flow.rank, size = 0;
    size_t axis = stated ? axis_in(import, stated, rank) : keras_operation(import->entry) ? NOT_FOUND : rank - 1;
    bool along_steps = axis == 0 && rank > 1, is_open = false, is_masked = false;
    if (axis == NOT_FOUND || (axis > 1 && sizes_product(import->flow.sizes + 1, axis - 1) != 1))
        return FAIL(
            error,
            "its axis is not that of the steps or the features, which is not supported; flatten the frames first");
    for (size_t k = 0; k < count; k++) {
        Flow *flow = &import->arguments[k].flow;
        if (flow->rank != rank || flow->is_mask)
            return FAIL(error, "joins tensors of different rank; save the model again");
        if (rank > 2)
            flow_arrange(import, flow, true);
        else
            flow_arrange_rows(import, flow);
        size += flow->sizes[axis];
        is_open = is_open || !flow->sizes[axis];
        is_masked = is_masked || flow->mask;
    }
    MaskRule rule = mask_rule(import, count);
    add_joining(import, LAYER_CONCATENATE, count, along_steps ? MASKS_NONE : rule)->along_steps = along_steps;
    import->flow.sizes[axis] = is_open ? 0 : size;
    import->flow.in_steps = import->flow.in_steps || along_steps;
    if (along_steps && is_masked)
        import->flow.mask = UNKNOWN_MASK;
    return true;
}

// Vectors as steps, or as features.
bool add_stack_of_vectors(Import *import, Error *error) {
    size_t count = call_operands(import), axis = axis_in(import, call_option(import, "axis"), 2);
    for (size_t k = 0; k < count; k++) {
        if (import->arguments[k].flow.rank != 1 || axis == NOT_FOUND)
            return FAIL(error, "only vectors can be stacked, and not along the batch; use Concatenate");
        flow_arrange(import, &import->arguments[k].flow, axis == 1);
    }
    add_joining(import, LAYER_CONCATENATE, count, MASKS_NONE)->along_steps = axis == 0;
    Flow *flow = &import->flow;
    size_t size = flow->sizes[0];
    *flow = (Flow){flow->value, 2, {axis ? size : count, axis ? count : size}, .in_steps = true};
    return true;
}

// Sums over `axes[k]` of operand k. A vector goes first, so that its product with a sequence is a vector too.
static bool add_product(Import *import, Flow first, Flow second, const size_t *axes, bool cosine, Error *error) {
    if (axes[0] == NOT_FOUND || axes[1] == NOT_FOUND || first.rank > 2 || second.rank > 2)
        return FAIL(error, "is supported only over the steps or the features of two sequences or vectors");
    bool swaps = second.rank < first.rank;
    Flow operands[] = {swaps ? second : first, swaps ? first : second};
    Flow result = {0};
    bool sums_steps[2];
    for (size_t k = 0; k < 2; k++) {
        flow_arrange_rows(import, &operands[k]);
        sums_steps[k] = operands[k].rank == 2 && axes[k ^ swaps] == 0;
        if (operands[k].rank == 2)
            result.sizes[result.rank++] = operands[k].sizes[sums_steps[k]];
    }
    result.in_steps = operands[0].in_steps || sums_steps[0];
    Layer *layer = flow_add(import, &operands[0], LAYER_DOT, NULL);
    layer_add_source(layer, operands[1].value);
    memcpy(layer->sums_steps, sums_steps, sizeof sums_steps);
    layer->cosine = cosine;
    result.value = operands[0].value;
    import->flow = result.rank ? result : (Flow){result.value, 1, { 1 }};
    return true;
}

bool add_dot(Import *import, Error *error) {
    const cJSON *stated = keras_option(import->entry, "axes");
    size_t axes[2];
    if (call_operands(import) != 2)
        return FAIL(error, "does not have two inputs; save the model again");
    for (int k = 0; k < 2; k++)
        axes[k] = axis_in(import, cJSON_IsArray(stated) ? cJSON_GetArrayItem(stated, k) : stated,
                          import->arguments[k].flow.rank);
    return add_product(import, import->flow, import->arguments[1].flow, axes,
                       keras_flag(import->entry, "normalize", false), error);
}

bool add_matmul(Import *import, Error *error) {
    const Argument *other = call_argument(import, 1, "b x2");
    if (!other || !other->is_tensor || import->flow.rank != 2 || other->flow.rank != 2)
        return FAIL(error, "is supported only on two sequences; use a Dense or a Dot layer");
    size_t axes[] = {!call_flag(import, "transpose_a") && !call_flag(import, "adjoint_a"),
                     call_flag(import, "transpose_b") || call_flag(import, "adjoint_b")};
    return add_product(import, import->flow, other->flow, axes, false, error);
}
