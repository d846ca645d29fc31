// A graph does not say which axis of its input is the batch and which is time. Each layout is tried, the usual ones
// first, and the recurrent nodes accept only the one that gives them each input's steps in order.
#include "formats/onnx/cell.h"

// Where the length varies, the graph must give the same chain at two lengths. This many steps reach the last layer.
enum { TRIAL_STEPS = 37, OTHER_TRIAL_STEPS = 50, LONGEST_TRIAL = 1 << 17 };
enum { MANY_ROWS = 4096 };

typedef struct {
    size_t batch_axis, time_axis; // NOT_FOUND for none
    size_t batch;
    size_t features; // not 0 for an input that holds its steps end to end
} Layout;

typedef struct {
    Graph *graph;
    Value stated; // the input's shape, with 0 for a size that varies
    Model *model;
    size_t first_inputs;
    size_t furthest; // how far the walk that left the error got, from 1
    Error *error;
} Search;

static bool stated_shape(const Onnx__Port *port, Value *value, Error *error) {
    const Onnx__Port__TensorType *tensor = port->type ? port->type->tensor : NULL;
    ElementType type;
    if (!tensor || !tensor->shape || tensor->shape->n_dims > MAX_RANK || !onnx_element_type(tensor->data_type, &type))
        return FAIL(error, "input '%.200s' is not a tensor of numbers with a stated rank; export the model with one",
                    port->name);
    *value = (Value){.whole = !element_is_float(type), .rank = tensor->shape->n_dims};
    for (size_t axis = 0; axis < value->rank; axis++)
        value->shape[axis] = (size_t)MAX(tensor->shape->dims[axis]->size, 0);
    return true;
}

static size_t largest_of(const Onnx__Node *node, const char *name) {
    const Onnx__Attribute *list = onnx_attribute(node, name);
    int64_t largest = 1;
    for (size_t k = 0; list && k < list->n_wholes; k++)
        largest = MAX(largest, MIN(list->wholes[k], LONGEST_TRIAL));
    return (size_t)largest;
}

// An input long enough to leave `steps` after every window. It is odd or even as `steps` is.
static size_t trial_length(const Graph *graph, size_t steps) {
    size_t length = steps;
    for (size_t n = graph->body->n_nodes; n-- > 0;) {
        const Onnx__Node *node = graph->body->nodes[n];
        size_t span = (largest_of(node, "kernel_shape") - 1) * largest_of(node, "dilations");
        length = MIN(length * largest_of(node, "strides") + span, LONGEST_TRIAL);
    }
    return length / 2 * 2 + steps % 2;
}

static bool feed_data(Walk *walk, const Value *stated, Layout layout, size_t steps) {
    Value value = *stated;
    size_t width = 1;
    for (size_t axis = 0; axis < value.rank; axis++) {
        if (axis == layout.batch_axis || axis == layout.time_axis)
            value.shape[axis] = axis == layout.batch_axis ? layout.batch : steps;
        else
            width = size_product(width, value.shape[axis]);
    }
    size_t features = layout.features ? layout.features : width;
    Stage input = {.shape = {layout.features ? width / features : steps, features, true}};
    size_t stage;
    value.kind = VALUE_DATA;
    if (!stage_add(walk, input, &stage) || !walk_allocate(walk, &value))
        return FAIL_WITHIN(walk->error, "input '%.200s'", walk->graph->input->name);
    for (size_t k = 0; k < value.count; k++) {
        Label label = {stage};
        size_t rest = k, place = 0, scale = 1;
        for (size_t axis = value.rank; axis-- > 0; rest /= value.shape[axis]) {
            size_t index = rest % value.shape[axis];
            if (axis == layout.batch_axis) {
                label.batch = index;
            } else if (axis == layout.time_axis) {
                label.step = index;
            } else {
                place += index * scale;
                scale *= value.shape[axis];
            }
        }
        label.step += place / features;
        label.feature = place % features;
        value.elements[k] = onnx_element(label);
    }
    onnx_slot(walk->graph, walk->graph->input->name)->value = value;
    return true;
}

static bool feed_states(Walk *walk) {
    const Graph *graph = walk->graph;
    for (size_t k = 0; k < graph->body->n_inputs; k++) {
        const Onnx__Port *port = graph->body->inputs[k];
        Slot *slot = onnx_slot(graph, port->name);
        if (!slot || !slot->needed || slot->value.elements)
            continue;
        if (!stated_shape(port, &slot->value, walk->error))
            return false;
        slot->value.kind = VALUE_STATE;
        for (size_t axis = 0; axis < slot->value.rank; axis++)
            slot->value.shape[axis] = slot->value.shape[axis] ? slot->value.shape[axis] : walk->batch;
        if (!walk_allocate(walk, &slot->value))
            return FAIL_WITHIN(walk->error, "input '%.200s'", port->name);
    }
    return true;
}

static bool made_row(const Walk *walk, const Onnx__Node *node, Label row) {
    const Slot *slot = node->n_outputs ? onnx_slot(walk->graph, node->outputs[0]) : NULL;
    return slot && slot->value.kind == VALUE_DATA && slot->value.count &&
           labels_equal(onnx_label(slot->value.elements[0]), row);
}

// Forgets all from the node that made a cell's first step on, or just the present node if it is a loop that did.
static bool go_back(Walk *walk) {
    Onnx__Node **nodes = walk->graph->body->nodes;
    size_t stopped = walk->nodes_done, first = 0;
    while (first < stopped && !made_row(walk, nodes[first], walk->go_back_to))
        first++;
    for (size_t n = first; n <= stopped; n++)
        onnx_clear_outputs(walk->graph, nodes[n]);
    walk->nodes_done = first;
    walk->go_back_to = (Label){0};
    return walk_count_work(walk, (stopped - first + stopped / 20) * WORK_OF_A_NODE);
}

static bool run_nodes(Walk *walk) {
    const Onnx__Graph *body = walk->graph->body;
    while (walk->nodes_done < body->n_nodes) {
        const Onnx__Node *node = body->nodes[walk->nodes_done];
        if (!onnx_is_needed(walk->graph, node) || onnx_run_node(walk, node))
            walk->nodes_done++;
        else if (!walk->go_back_to.stage || !go_back(walk))
            return onnx_fail_at(node, walk->error);
    }
    return true;
}

// A graph that takes one frame and its state, and returns the state, is called once for each step.
static bool is_streaming(const Walk *walk) {
    return walk->graph->takes_state && walk->graph->body->n_outputs > 1 && walk->stages[STAGE_INPUT].shape.steps == 1;
}

static bool runs_frame_by_frame(const Model *model) {
    for (const Layer *layer = model->layers; layer < model->layers + model->layer_count; layer++) {
        bool forward = layer_is_recurrent(layer) && layer->direction_count == 1 && !layer->directions->reads_backwards;
        if (!forward && !layer_is_rowwise(layer))
            return false;
    }
    return true;
}

static bool build(Walk *walk, bool input_is_whole, Model *model) {
    const Slot *output = onnx_slot(walk->graph, walk->graph->output->name);
    size_t stage;
    if (!steps_of_output(walk, &output->value, is_streaming(walk), &stage))
        return FAIL_WITHIN(walk->error, "output '%.200s'", output->name);
    if (!onnx_emit(walk, stage, model))
        return false;
    bool recurs = false, reads_ids = model->layer_count && model->layers[0].kind == LAYER_EMBEDDING;
    for (size_t l = 0; l < model->layer_count; l++)
        recurs = recurs || layer_is_recurrent(&model->layers[l]);
    if (!recurs)
        return FAIL(walk->error,
                    "output '%.200s': no state is carried from step to step; if the model has a recurrent "
                    "layer, export it with more than one step, or open the PyTorch or Keras file itself",
                    output->name);
    if (walk->needs_ids && !reads_ids)
        return FAIL(walk->error, "a node tests the sign of the input; " EXPORT_WITHOUT);
    if (walk->input_is_cast && !input_is_whole && !reads_ids)
        return FAIL(walk->error, "a Cast node rounds the input to whole numbers; " EXPORT_WITHOUT);
    Shape input = walk->stages[STAGE_INPUT].shape;
    model->features = input.width;
    model->steps = walk->any_length || (is_streaming(walk) && runs_frame_by_frame(model)) ? 0 : input.steps;
    return true;
}

static void keep_error(Search *search, size_t progress, const Error *error) {
    if (progress > search->furthest) {
        search->furthest = progress;
        *search->error = *error;
    }
}

// The chain under one layout and length, or NULL.
static Model *walk_once(Search *search, Layout layout, size_t steps, bool any_length) {
    Graph *graph = search->graph;
    Error error;
    size_t weights = MAX_ONNX_WEIGHTS - graph->weights.room;
    Walk walk = {graph, &error, {.room = MAX_ONNX_ELEMENTS + 4 * weights}, .batch = layout.batch, any_length};
    APPEND(walk.stages, walk.stage_count, (Stage){0});
    for (Slot *slot = graph->slots; slot < graph->slots + graph->slot_count; slot++)
        if (!slot->initializer)
            slot->value = (Value){0};
    Model *model = model_new(search->model->path, search->model->format);
    if (!feed_data(&walk, &search->stated, layout, steps) || !feed_states(&walk) || !run_nodes(&walk) ||
        !build(&walk, search->stated.whole, model)) {
        keep_error(search, walk.nodes_done + 1, &error);
        model_release(model);
        model = NULL;
    }
    search->first_inputs = MAX(search->first_inputs, walk.first_inputs);
    arena_free(&walk.arena);
    free(walk.stages);
    free(walk.terms);
    free(walk.cells);
    return model;
}

static bool holds_at_other_length(Search *search, Layout layout, const Model *model) {
    Model *other = walk_once(search, layout, trial_length(search->graph, OTHER_TRIAL_STEPS), true);
    bool same = other && other->layer_count == model->layer_count;
    for (size_t l = 0; same && l < model->layer_count; l++)
        same = layers_equal(&model->layers[l], &other->layers[l]);
    if (other && !same) {
        Error error;
        FAIL(&error, "its layers change with the number of steps; export the model with a fixed length");
        keep_error(search, SIZE_MAX, &error);
    }
    model_release(other);
    return same;
}

static bool try_layout(Search *search, Layout layout) {
    const Value *stated = &search->stated;
    bool features_first = false;
    for (size_t axis = 0; axis < stated->rank; axis++) {
        if (axis == layout.batch_axis || axis == layout.time_axis)
            continue;
        if (!stated->shape[axis])
            return false;
        features_first |= stated->shape[axis] > 1 && layout.time_axis != NOT_FOUND && axis < layout.time_axis;
    }
    size_t steps = layout.time_axis == NOT_FOUND ? 1 : stated->shape[layout.time_axis];
    Model *found = walk_once(search, layout, steps ? steps : trial_length(search->graph, TRIAL_STEPS), !steps);
    bool ok = found && (steps || holds_at_other_length(search, layout, found));
    if (ok) {
        Model *model = search->model;
        model->steps = found->steps;
        model->features = found->features;
        model->layers = found->layers;
        model->layer_count = found->layer_count;
        found->layers = NULL;
        found->layer_count = 0;
        if (layout.batch_axis == 1)
            strings_add(&model->assumptions, "the graph takes steps before the batch; the data has inputs first");
        if (features_first)
            strings_add(&model->assumptions, "the graph takes features before steps; the data has steps first");
    }
    model_release(found);
    return ok;
}

// Only the stated batch size shows a graph that mixes its inputs, or has that size built in. A large one is too much
// work to try first.
static bool try_batches(Search *search, Layout layout) {
    const size_t *shape = search->stated.shape;
    size_t stated = layout.batch_axis == NOT_FOUND ? 1 : MAX(shape[layout.batch_axis], 1);
    size_t steps = layout.time_axis == NOT_FOUND ? 1 : shape[layout.time_axis];
    layout.batch = 1;
    if ((stated > MAX_BATCH || size_product(stated, steps) > MANY_ROWS) && try_layout(search, layout))
        return true;
    layout.batch = stated;
    return stated <= MAX_BATCH && try_layout(search, layout);
}

bool onnx_follow(Graph *graph, Model *model, Error *error) {
    static const Layout layouts[] = {{0, 1}, {1, 0}, {0, 2}, {0, 3}, {NOT_FOUND, 0}};
    Search search = {graph, .model = model, .error = error};
    const Value *stated = &search.stated;
    if (!stated_shape(graph->input, &search.stated, error))
        return false;
    FAIL(error, "input '%.200s' does not state its number of features; export the model with that size fixed",
         graph->input->name);
    for (const Layout *layout = layouts; layout < layouts + COUNT_OF(layouts); layout++) {
        bool fits = layout->time_axis < stated->rank && (layout->batch_axis != 1 || stated->rank > 1);
        if (fits && stated->shape[layout->time_axis] != 1 && try_batches(&search, *layout))
            return true;
    }
    // Read as a single step, an input with too many would fit.
    if (error->past_limit)
        return false;
    // What is left is an input whose steps lie end to end, or a single step.
    size_t size = value_span(stated, 1, stated->rank), features = search.first_inputs;
    if (features && size > features && size % features == 0 &&
        try_batches(&search, (Layout){0, NOT_FOUND, .features = features}))
        return true;
    bool batch_second = stated->rank > 2 && stated->shape[0] == 1 && stated->shape[1] != 1;
    return stated->rank > 0 && (try_batches(&search, (Layout){0, NOT_FOUND}) ||
                                (batch_second && try_batches(&search, (Layout){1, NOT_FOUND})));
}
