// A graph does not say which axis of an input is the batch and which is time. Each layout is tried, the usual ones
// first, and the recurrent nodes accept only the one that gives them each input's steps in order.
#include "formats/onnx/cell.h"

#include <math.h>

// Where the length varies, the graph must give the same layers at two lengths. This many steps reach the last layer.
enum { TRIAL_STEPS = 37, OTHER_TRIAL_STEPS = 50, OWN_STEPS = 41, OTHER_OWN_STEPS = 58, LONGEST_TRIAL = 1 << 17 };
enum { MANY_ROWS = 4096, MOST_LAYOUTS = 12 };

typedef struct {
    size_t batch_axis, time_axis; // NOT_FOUND for none
    size_t batch;
    size_t features; // not 0 for an input that holds its steps end to end
    bool own_length; // of another input: its length varies apart from the main input's
    bool is_setting;
} Layout;

// The layouts that another input may have, and the one that is being tried.
typedef struct {
    Layout layouts[MOST_LAYOUTS];
    size_t count, chosen;
} Choices;

typedef struct {
    Graph *graph;
    Value stated[MOST_INPUTS]; // each input's shape, with 0 for a size that varies
    Choices choices[MOST_INPUTS];
    size_t main;
    bool lenient, longer; // see Walk; this is the second of two trial lengths
    bool one_frame;       // see Walk
    Model *model;
    size_t first_inputs;
    size_t reached, furthest; // how far the last walk got, and the one that left the error, from 1
    Error *error;
    bool error_is_lenient;
} Search;

static bool stated_shape(const Onnx__Port *port, Value *value, Error *error) {
    const Onnx__Port__TensorType *tensor = port->type ? port->type->tensor : NULL;
    ElementType type;
    if (!tensor || !tensor->shape || tensor->shape->n_dims > MAX_RANK || !onnx_element_type(tensor->data_type, &type))
        return FAIL(error, "input '%.200s' is not a tensor of numbers with a stated rank; export the model with one",
                    port->name);
    *value = (Value){.whole = !element_is_float(type), .rank = tensor->shape->n_dims, .type_name = element_name(type)};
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

// The length that leaves `steps` after every window of the body.
// NOLINTNEXTLINE(misc-no-recursion): strip_weights.c limits how deep graphs nest
static size_t length_before(const Onnx__Graph *body, size_t steps) {
    for (size_t n = body->n_nodes; n-- > 0;) {
        const Onnx__Node *node = body->nodes[n];
        size_t span = (largest_of(node, "kernel_shape") - 1) * largest_of(node, "dilations");
        size_t length = MIN(steps * largest_of(node, "strides") + span, LONGEST_TRIAL);
        for (size_t k = 0; k < node->n_attributes; k++) {
            size_t inner = node->attributes[k]->graph ? length_before(node->attributes[k]->graph, steps) : 0;
            length = MAX(length, inner);
        }
        steps = length;
    }
    return steps;
}

// It is odd or even as `steps` is. The windows of a graph that reads video are taken to move within its frames.
static size_t trial_length(const Search *search, size_t steps) {
    enum { VIDEO_RANK = 5 };
    const Graph *graph = search->graph;
    size_t length = search->stated[search->main].rank >= VIDEO_RANK ? steps : length_before(graph->body, steps);
    return MIN(length + graph->least_steps, LONGEST_TRIAL) / 2 * 2 + steps % 2;
}

// The axes of an input besides its batch, where they are more than its steps and one axis of features.
static void state_dimensions(const Value *value, Layout layout, bool is_open, Port *port) {
    size_t long_axes = 0;
    for (size_t axis = 0; axis < value->rank; axis++) {
        if (axis == layout.batch_axis)
            continue;
        long_axes += axis != layout.time_axis && value->shape[axis] > 1;
        port->dimensions[port->rank++] = axis == layout.time_axis && is_open ? 0 : value->shape[axis];
    }
    bool steps_first = layout.time_axis == (layout.batch_axis == 0);
    if (layout.features || (layout.time_axis == NOT_FOUND ? port->rank < 2 : long_axes < 2 || !steps_first))
        *port = (Port){0};
}

static bool feed_data(Walk *walk, size_t input, const Value *stated, Layout layout, size_t steps) {
    Value value = *stated;
    Feed *feed = &walk->feeds[input];
    size_t width = 1;
    for (size_t axis = 0; axis < value.rank; axis++) {
        if (axis == layout.batch_axis || axis == layout.time_axis)
            value.shape[axis] = axis == layout.batch_axis ? walk->batch : steps;
        else
            width = size_product(width, value.shape[axis] = MAX(value.shape[axis], 1));
    }
    size_t features = layout.features ? layout.features : width;
    bool is_sequence = input == walk->main || layout.time_axis != NOT_FOUND;
    Stage source = {ROLE_INPUT, .layer.kind = LAYER_INPUT,
                    .shape = {layout.features ? width / features : steps, features, is_sequence}};
    *feed = (Feed){.is_open = layout.time_axis != NOT_FOUND && !stated->shape[layout.time_axis],
                   .is_whole = stated->whole,
                   .is_boolean = string_equal(stated->type_name, element_name(TYPE_BOOL))};
    if (input != walk->main || layout.time_axis != NOT_FOUND)
        state_dimensions(&value, layout, feed->is_open, &feed->port);
    walk->any_length |= feed->is_open;
    value.kind = VALUE_DATA;
    if (!stage_add(walk, source, &feed->stage) || !walk_allocate(walk, &value))
        return false;
    for (size_t k = 0; k < value.count; k++) {
        Label label = {feed->stage};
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
    onnx_slot(walk->graph, walk->graph->inputs[input]->name)->value = value;
    return true;
}

static bool feed_setting(Walk *walk, size_t input, const Value *stated) {
    Value *value = &onnx_slot(walk->graph, walk->graph->inputs[input]->name)->value;
    *value = *stated;
    value->kind = VALUE_SETTING;
    if (!walk_allocate(walk, value))
        return false;
    value->elements[0].number = NAN;
    return true;
}

// The main input comes first, so that it is STAGE_INPUT.
static bool feed_inputs(const Search *search, Walk *walk, Layout layout, size_t steps) {
    const Graph *graph = walk->graph;
    if (!feed_data(walk, search->main, &search->stated[search->main], layout, steps))
        return FAIL_WITHIN(walk->error, "input '%.200s'", graph->inputs[search->main]->name);
    for (size_t k = 0; k < graph->input_count; k++) {
        const Choices *choices = &search->choices[k];
        const Value *stated = &search->stated[k];
        if (k == search->main || !onnx_slot(graph, graph->inputs[k]->name)->needed)
            continue;
        Layout own = choices->layouts[choices->chosen];
        size_t own_steps = own.time_axis == NOT_FOUND ? 1 : stated->shape[own.time_axis];
        own_steps = own_steps        ? own_steps
                    : own.own_length ? trial_length(search, search->longer ? OTHER_OWN_STEPS : OWN_STEPS)
                                     : steps;
        if (!(!choices->count  ? FAIL(walk->error, "has no axis for the batch; export the model with a batch of 1")
              : own.is_setting ? feed_setting(walk, k, stated)
                               : feed_data(walk, k, stated, own, own_steps)))
            return FAIL_WITHIN(walk->error, "input '%.200s'", graph->inputs[k]->name);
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

static void keep_error(Search *search, size_t progress, const Error *error) {
    // A lenient walk that fails where a strict one did has the better reason.
    if (progress > search->furthest ||
        (progress && progress == search->furthest && search->lenient && !search->error_is_lenient)) {
        search->error_is_lenient = search->lenient;
        search->furthest = progress;
        *search->error = *error;
    }
}

// The model under one layout and length, or NULL.
static Model *walk_once(Search *search, Layout layout, size_t steps) {
    Graph *graph = search->graph;
    Error error = {0};
    Feed feeds[MOST_INPUTS] = {0};
    size_t weights = MAX_ONNX_WEIGHTS - graph->weights.room;
    Model *model = model_new(search->model->path, search->model->format);
    Walk walk = {graph,
                 &error,
                 {.room = MAX_ONNX_ELEMENTS + 4 * weights},
                 .batch = layout.batch,
                 .lenient = search->lenient,
                 .feeds = feeds,
                 search->main,
                 &model->assumptions};
    walk.one_frame = search->one_frame;
    APPEND(walk.stages, walk.stage_count, (Stage){.layer.kind = LAYER_INPUT});
    for (Slot *slot = graph->slots; slot < graph->slots + graph->slot_count; slot++)
        if (!slot->initializer)
            slot->value = (Value){0};
    if (!feed_inputs(search, &walk, layout, steps) || !run_nodes(&walk) || !onnx_build(&walk, model)) {
        search->reached = walk.nodes_done + 1;
        keep_error(search, search->one_frame ? 0 : search->reached, &error);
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

static void add_choice(Choices *choices, Layout layout) {
    if (choices->count < MOST_LAYOUTS)
        choices->layouts[choices->count++] = layout;
}

// With the batch on this axis: steps on an axis that is open or as long as the main input, then none, then any.
static void add_choices(const Value *stated, size_t batch_axis, size_t main_steps, Choices *choices) {
    for (int round = 0; round < 3; round++) {
        if (round == 1)
            add_choice(choices, (Layout){batch_axis, NOT_FOUND});
        for (size_t axis = 0; round != 1 && axis < MIN(stated->rank, 3); axis++) {
            size_t size = stated->shape[axis];
            if (axis == batch_axis || size == 1 || (!size || size == main_steps) != (round == 0))
                continue;
            if (!size)
                add_choice(choices, (Layout){batch_axis, axis, .own_length = true});
            add_choice(choices, (Layout){batch_axis, axis});
        }
    }
}

// An input's batch is open if the main input's is, and is on the same axis, unless it is a state.
static void list_choices(const Value *stated, const Value *main, Layout layout, Choices *choices) {
    *choices = (Choices){0};
    if (stated->whole && value_span(stated, 0, stated->rank) == 1)
        add_choice(choices, (Layout){NOT_FOUND, NOT_FOUND, .is_setting = true});
    size_t usual = layout.batch_axis == NOT_FOUND ? 1 : main->shape[layout.batch_axis];
    size_t main_steps = layout.time_axis == NOT_FOUND ? 0 : main->shape[layout.time_axis];
    for (size_t k = 0; k < 4; k++) {
        size_t axis = (k + (layout.batch_axis == 1)) % 2, size = stated->shape[axis];
        if (axis < stated->rank && (!size || size == layout.batch) && (size == usual) == (k < 2))
            add_choices(stated, axis, main_steps, choices);
    }
    if (layout.batch == 1)
        add_choices(stated, NOT_FOUND, main_steps, choices);
}

// Changes the layout of one other input at a time, for as long as that takes the walk further.
static Model *walk_with_others(Search *search, Layout layout, size_t steps) {
    size_t count = search->graph->input_count;
    for (size_t k = 0; k < count; k++)
        list_choices(&search->stated[k], &search->stated[search->main], layout, &search->choices[k]);
    Model *found = walk_once(search, layout, steps);
    for (size_t k = 0, best = search->reached, idle = 0; !found && idle < count; k = (k + 1) % count, idle++) {
        Choices *choices = &search->choices[k];
        size_t kept = choices->chosen, before = kept;
        for (size_t other = 0; !found && k != search->main && other < choices->count && !search->error->past_limit;
             other++) {
            if (other == before)
                continue;
            choices->chosen = other;
            found = walk_once(search, layout, steps);
            if (found || search->reached > best) {
                best = search->reached;
                kept = other;
                idle = 0;
            }
        }
        choices->chosen = kept;
    }
    return found;
}

static bool holds_at_other_length(Search *search, Layout layout, size_t steps, Model *model) {
    Model *other = walk_once(search, layout, steps);
    bool same = other && other->layer_count == model->layer_count;
    for (size_t l = 0; same && l < model->layer_count; l++) {
        if (model->layers[l].kind == LAYER_SELECT)
            steps_anchor(&model->layers[l], &other->layers[l]);
        same = layers_equal(&model->layers[l], &other->layers[l]);
    }
    if (other && !same) {
        Error error;
        FAIL(&error, "its layers change with the number of steps; export the model with a fixed length");
        keep_error(search, SIZE_MAX, &error);
    }
    model_release(other);
    return same;
}

// Moves the layers and the ports to the model that the caller gave.
static void take_model(Model *model, Model *found) {
    model->layers = found->layers;
    model->layer_count = found->layer_count;
    model->inputs = found->inputs;
    model->input_count = found->input_count;
    model->outputs = found->outputs;
    model->output_count = found->output_count;
    model->main_input = found->main_input;
    model->output = found->output;
    strings_add_all(&model->assumptions, &found->assumptions);
    found->layers = NULL;
    found->inputs = found->outputs = NULL;
    found->layer_count = found->input_count = found->output_count = 0;
}

// A voice detector leaves its length open, yet takes only so little that one step reaches its recurrent layer. Gives
// the model of the longest such power of two, if another length near that agrees.
static Model *walk_short_chunks(Search *search, Layout layout) {
    size_t steps = 1;
    while (steps * 2 <= length_before(search->graph->body, 1))
        steps *= 2;
    Model *found = NULL;
    for (search->one_frame = true; !found && steps > OTHER_TRIAL_STEPS && !search->error->past_limit; steps /= 2) {
        found = walk_with_others(search, layout, steps);
        if (found && !holds_at_other_length(search, layout, steps - steps / 8, found)) {
            model_release(found);
            found = NULL;
        }
    }
    search->one_frame = false;
    if (found)
        strings_add(&found->assumptions, "the graph takes inputs so short that one step reaches its recurrent layer; "
                                         "longer ones give an output for each such step");
    return found;
}

static bool try_layout(Search *search, Layout layout) {
    const Value *stated = &search->stated[search->main];
    Graph *graph = search->graph;
    bool features_first = false, varies = false;
    for (size_t axis = 0; axis < stated->rank; axis++) {
        if (axis == layout.batch_axis || axis == layout.time_axis)
            continue;
        if (!stated->shape[axis])
            return false;
        features_first |= stated->shape[axis] > 1 && layout.time_axis != NOT_FOUND && axis < layout.time_axis;
    }
    size_t steps = layout.time_axis == NOT_FOUND ? 1 : stated->shape[layout.time_axis];
    Model *found = NULL;
    // A slice may ask for a longer trial.
    for (size_t tries = 0, least = SIZE_MAX; !found && tries < (steps ? 1 : 3) && least != graph->least_steps;
         tries++) {
        least = graph->least_steps;
        found = walk_with_others(search, layout, steps ? steps : trial_length(search, TRIAL_STEPS));
    }
    for (size_t k = 0; found && k < graph->input_count; k++) {
        Layout own = k == search->main ? layout : search->choices[k].layouts[search->choices[k].chosen];
        varies |= own.time_axis != NOT_FOUND && !search->stated[k].shape[own.time_axis];
    }
    search->longer = true;
    bool ok = found && (!varies || holds_at_other_length(
                                       search, layout, steps ? steps : trial_length(search, OTHER_TRIAL_STEPS), found));
    search->longer = false;
    if (!found && !steps && graph->input_count > 1 && graph->body->n_outputs > 1)
        ok = (found = walk_short_chunks(search, layout)) != NULL;
    if (ok) {
        take_model(search->model, found);
        if (layout.batch_axis == 1)
            strings_add(&search->model->assumptions,
                        "the graph takes steps before the batch; the data has inputs first");
        if (features_first)
            strings_add(&search->model->assumptions, "the graph takes features before steps; the data has steps first");
    }
    model_release(found);
    return ok;
}

// Only the stated batch size shows a graph that mixes its inputs, or has that size built in. A large one is too much
// work to try first.
static bool try_batches(Search *search, Layout layout) {
    const size_t *shape = search->stated[search->main].shape;
    size_t stated = layout.batch_axis == NOT_FOUND ? 1 : MAX(shape[layout.batch_axis], 1);
    size_t steps = layout.time_axis == NOT_FOUND ? 1 : shape[layout.time_axis];
    layout.batch = 1;
    if (stated > 1 && (stated > MAX_BATCH || size_product(stated, steps) > MANY_ROWS) && try_layout(search, layout))
        return true;
    layout.batch = stated;
    return stated <= MAX_BATCH && try_layout(search, layout);
}

static bool try_layouts(Search *search) {
    static const Layout layouts[] = {{0, 1}, {1, 0}, {0, 2}, {0, 3}, {NOT_FOUND, 0}};
    const Value *stated = &search->stated[search->main];
    for (const Layout *layout = layouts; layout < layouts + COUNT_OF(layouts); layout++) {
        bool fits = layout->time_axis < stated->rank && (layout->batch_axis != 1 || stated->rank > 1);
        if (fits && stated->shape[layout->time_axis] != 1 && try_batches(search, *layout))
            return true;
    }
    // Read as a single step, an input with too many would fit.
    if (search->error->past_limit)
        return false;
    // What is left is an input whose steps lie end to end, or a single step.
    size_t size = value_span(stated, 1, stated->rank), features = search->first_inputs;
    if (features && size > features && size % features == 0 &&
        try_batches(search, (Layout){0, NOT_FOUND, .features = features}))
        return true;
    bool batch_second = stated->rank > 2 && stated->shape[0] == 1 && stated->shape[1] != 1;
    return stated->rank > 0 && (try_batches(search, (Layout){0, NOT_FOUND}) ||
                                (batch_second && try_batches(search, (Layout){1, NOT_FOUND})));
}

// Without a recurrent node to go by, any input may be the main one.
static bool try_inputs(Search *search) {
    const Graph *graph = search->graph;
    for (search->main = 0; search->main < graph->input_count && !search->error->past_limit; search->main++)
        if ((graph->likely_main == NOT_FOUND || graph->likely_main == search->main) && try_layouts(search))
            return true;
    return false;
}

bool onnx_follow(Graph *graph, Model *model, Error *error) {
    Search *search = NEW(Search, 1);
    *search = (Search){graph, .model = model, .error = error};
    bool ok = true, found = false;
    for (size_t k = 0; ok && k < graph->input_count; k++)
        ok = stated_shape(graph->inputs[k], &search->stated[k], error);
    if (ok)
        FAIL(error, "input '%.200s' does not state its number of features; export the model with that size fixed",
             graph->inputs[graph->likely_main == NOT_FOUND ? 0 : graph->likely_main]->name);
    // An output that cannot be followed is left out, and the error is the one that the output under study meets.
    for (int others = graph->body->n_outputs > 1; ok && !found && others >= 0; others--) {
        onnx_want_outputs(graph, others);
        search->furthest = 0;
        for (int lenient = 0; !found && lenient < 2; lenient++) {
            search->lenient = lenient;
            found = try_inputs(search);
        }
    }
    free(search);
    return found;
}
