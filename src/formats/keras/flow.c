// A Keras tensor may have any rank, and our values are rows. It changes how it is held only when a layer needs that.
#include "formats/keras/import.h"

size_t sizes_product(const size_t *sizes, size_t count) {
    size_t product = 1;
    for (size_t k = 0; k < count; k++)
        product = size_product(product, sizes[k]);
    return product;
}

size_t flow_features(const Flow *flow) {
    return flow->rank ? flow->sizes[flow->rank - 1] : 1;
}

size_t flow_width(const Flow *flow) {
    return sizes_product(flow->sizes + flow->in_steps, flow->rank - flow->in_steps);
}

static Shape shape_of(const Flow *flow) {
    return (Shape){flow->in_steps ? flow->sizes[0] : 1, flow_width(flow), flow->in_steps};
}

static Layer *input_of(const Import *import, const Flow *flow) {
    Layer *layer = &import->model->layers[flow->value - 1];
    return layer->kind == LAYER_INPUT ? layer : NULL;
}

bool flow_is_unread(const Import *import, const Flow *flow) {
    return input_of(import, flow) && !import->is_read[flow->value];
}

static Layer *add_reader(Import *import, Flow *flow, LayerKind kind, const char *name) {
    Layer *layer = model_add_from(import->model, kind, name, &flow->value, 1);
    flow->value = model_last_value(import->model);
    if (kind == LAYER_CONV1D || kind == LAYER_POOL || kind == LAYER_REDUCE || kind == LAYER_REPEAT ||
        kind == LAYER_TRANSPOSE || kind == LAYER_RESHAPE || kind == LAYER_DOT)
        flow->carried = NO_MASK;
    return layer;
}

static Layer *add_part(Import *import, Flow *flow, LayerKind kind, const char *part) {
    char *name = part ? string_format("%s/%s", import->name, part) : string_copy(import->name);
    Layer *layer = add_reader(import, flow, kind, name);
    free(name);
    return layer;
}

// It can pass for a part of its source only if it comes straight after that.
static Layer *add_implicit(Import *import, Flow *flow, LayerKind kind, const char *part) {
    if (flow->value != model_last_value(import->model) || input_of(import, flow))
        return add_part(import, flow, kind, part);
    Layer *layer = add_reader(import, flow, kind, value_name(import->model, flow->value));
    layer->implicit = true;
    return layer;
}

// An input has the shape that its first reader wants, and is reshaped for the others.
static void read_input(Import *import, Flow *flow) {
    Layer *input = input_of(import, flow);
    if (!input)
        return;
    Shape wanted = shape_of(flow), *shape = &input->shape;
    bool is_first = !import->is_read[flow->value];
    import->is_read[flow->value] = true;
    if (is_first && !wanted.is_sequence && import->model->input_count == 1) {
        *shape = (Shape){1, wanted.width, true};
        add_reader(import, flow, LAYER_REDUCE, "input")->reduction = REDUCE_FLATTEN;
    } else if (is_first) {
        *shape = wanted;
    } else if (wanted.steps != shape->steps || wanted.width != shape->width ||
               wanted.is_sequence != shape->is_sequence) {
        add_part(import, flow, LAYER_RESHAPE, "input")->shape = wanted;
    }
}

void flow_arrange(Import *import, Flow *flow, bool in_steps) {
    if (input_of(import, flow))
        flow->in_steps = flow->rank > 1 || (flow->rank && in_steps);
    read_input(import, flow);
    if (flow->in_steps == (in_steps && flow->rank))
        return;
    flow->in_steps = in_steps;
    if (in_steps && flow->sizes[0] == 1 && flow->rank > 1)
        add_implicit(import, flow, LAYER_REPEAT, "steps")->repeats = 1;
    else
        add_implicit(import, flow, LAYER_RESHAPE, in_steps ? "steps" : "flat")->shape = shape_of(flow);
}

void flow_arrange_rows(Import *import, Flow *flow) {
    flow_arrange(import, flow, flow->rank > 1 && (flow->in_steps || (flow->rank == 2 && flow->sizes[0] != 1)));
}

Layer *flow_add(Import *import, Flow *flow, LayerKind kind, const char *part) {
    flow_arrange(import, flow, flow->in_steps);
    return add_part(import, flow, kind, part);
}

Layer *flow_add_implicit(Import *import, Flow *flow, LayerKind kind, const char *part) {
    flow_arrange(import, flow, flow->in_steps);
    return add_implicit(import, flow, kind, part);
}

Layer *import_add(Import *import, LayerKind kind) {
    return flow_add(import, &import->flow, kind, NULL);
}

void import_give(Import *import, Flow output) {
    APPEND(import->others.items, import->others.count, output);
}

void layer_add_source(Layer *layer, size_t value) {
    size_t *from = NEW(size_t, layer->from_count + 1);
    for (size_t k = 0; k <= layer->from_count; k++)
        from[k] = k < layer->from_count ? layer->from[k] : value;
    layer_set_sources(layer, from, layer->from_count + 1);
    free(from);
}

bool flow_constant(Import *import, size_t rows, size_t columns, Flow *flow, float **values, Error *error) {
    char *name = string_format("%s/constant", import->name);
    Layer *layer = model_add(import->model, LAYER_CONSTANT, name);
    Tensor *kernel = &layer->directions[0].weights[WEIGHT_KERNEL];
    free(name);
    *flow = (Flow){model_last_value(import->model), 2, {rows, columns}, .in_steps = rows > 1};
    bool ok = tensor_allocate(kernel, rows, columns, error);
    *values = kernel->values;
    return ok;
}
