// Chooses the main input and the output under study, and puts the layers in the order that graph.h promises.
#include "model/parts.h"

#include <string.h>

static bool find_port(const Port *ports, size_t count, const char *name, const char *what, size_t *found,
                      Error *error) {
    for (*found = 0; *found < count; ++*found)
        if (string_equal(ports[*found].name, name))
            return true;
    for (*found = 0; *found < count; ++*found)
        if (string_equal(phrase("%zu", *found).text, name))
            return true;
    Text names = {0};
    for (size_t k = 0; k < count; k++)
        text_add(&names, "%s%s", k ? ", " : "", ports[k].name);
    *found = 0;
    FAIL_USAGE(error, "no %s is named '%s'; choose from %s", what, name, text_string(&names));
    text_free(&names);
    return false;
}

static bool reaches_rnn_as_sequence(const Model *model, const Shape *shapes, size_t input) {
    bool reached[MAX_LAYERS + 1] = {false};
    reached[input] = shapes[input].is_sequence;
    for (size_t l = input; l < model->layer_count; l++) {
        const Layer *layer = &model->layers[l];
        if (layer_is_recurrent(layer) && reached[layer->from[0]] && shapes[l + 1].is_sequence)
            return true;
        bool merges = layer->kind == LAYER_CONCATENATE || layer->kind == LAYER_ELEMENTWISE;
        for (size_t k = 0; k < (merges ? layer->from_count : MIN(layer->from_count, 1)); k++)
            reached[l + 1] |= reached[layer->from[k]] && shapes[l + 1].is_sequence;
    }
    return false;
}

static bool choose_main_input(Model *model, const Shape *shapes, const char *name, Error *error) {
    if (name && !find_port(model->inputs, model->input_count, name, "input", &model->main_input, error))
        return false;
    // From the one that the reader prefers, which is the first unless it says otherwise.
    for (size_t k = 0; !name && k < model->input_count; k++) {
        size_t input = (model->main_input + k) % model->input_count;
        if (reaches_rnn_as_sequence(model, shapes, model->inputs[input].value)) {
            model->main_input = input;
            break;
        }
    }
    const Port *chosen = &model->inputs[model->main_input];
    return shapes[chosen->value].width ||
           FAIL(error, "no output depends on its input %s; choose another with --main-input", chosen->name);
}

// The layers in their new order, by their old positions.
typedef struct {
    size_t old[MAX_LAYERS], count;
    size_t value[MAX_LAYERS + 1]; // the new number of each old value, or NOT_FOUND
} Order;

static void place(Order *order, size_t layer) {
    if (order->value[layer + 1] != NOT_FOUND)
        return;
    order->old[order->count++] = layer;
    order->value[layer + 1] = order->count;
}

static void place_first_reader(const Model *model, size_t main, const bool *needed, Order *order) {
    size_t first = NOT_FOUND;
    for (size_t l = model->layer_count; l-- > 0;) {
        const Layer *layer = &model->layers[l];
        bool after_embedding = first != NOT_FOUND && model->layers[first].kind == LAYER_EMBEDDING;
        if (needed[l + 1] && layer->from_count == 1 && layer->from[0] == main &&
            (!after_embedding || layer->kind == LAYER_EMBEDDING))
            first = l;
    }
    for (size_t l = first; l < model->layer_count && needed[l + 1]; l++) {
        const Layer *layer = &model->layers[l];
        if (l > first && !(layer->implicit && layer->from_count == 1 && layer->from[0] == l))
            break;
        place(order, l);
    }
}

// An encoder comes before a decoder that reads an input of its own, whichever the file has first.
static void place_encoders(const Model *model, size_t main, const bool *needed, Order *order) {
    bool early[MAX_LAYERS + 1] = {false};
    for (size_t l = 0; l < model->layer_count; l++) {
        const Layer *layer = &model->layers[l];
        if (needed[l + 1] && layer_is_recurrent(layer) && model_depends(model, layer->from[0], main))
            mark_sources(model, l + 1, early);
        else if (needed[l + 1] && layer->implicit && layer->kind == LAYER_REDUCE && layer->from[0] == l)
            early[l + 1] |= early[l];
    }
    for (size_t l = 0; l < model->layer_count; l++)
        if (early[l + 1])
            place(order, l);
}

static Order order_layers(const Model *model, size_t main) {
    bool for_others[MAX_LAYERS + 1] = {false}, needed[MAX_LAYERS + 1];
    for (size_t k = 0; k < model->output_count; k++)
        if (k != model->output)
            mark_sources(model, model->outputs[k].value, for_others);
    for (size_t k = 0; k < model->input_count; k++)
        for_others[model->inputs[k].value] = true;
    memcpy(needed, for_others, sizeof needed);
    mark_sources(model, model->outputs[model->output].value, needed);
    Order order = {0};
    for (size_t value = 0; value <= model->layer_count; value++)
        order.value[value] = value == main ? 0 : NOT_FOUND;
    place_first_reader(model, main, needed, &order);
    place_encoders(model, main, needed, &order);
    // Only the head of the output under study moves, so recurrent layers keep their order whichever that is.
    size_t last_rnn = 0;
    for (size_t l = 0; l < model->layer_count; l++)
        last_rnn = needed[l + 1] && layer_is_recurrent(&model->layers[l]) ? l : last_rnn;
    for (size_t l = 0; l < model->layer_count; l++)
        if (l <= last_rnn ? needed[l + 1] : for_others[l + 1])
            place(&order, l);
    for (size_t l = 0; l < model->layer_count; l++)
        if (needed[l + 1])
            place(&order, l);
    return order;
}

// The first of the layers on the same weights owns them.
static void move_layers(Model *model, const Order *order) {
    Layer *old = model->layers;
    size_t old_count = model->layer_count, owners[MAX_LAYERS] = {0};
    model->layers = NULL;
    model->layer_count = 0;
    for (size_t k = 0; k < order->count; k++) {
        Layer layer = old[order->old[k]];
        size_t owner = layer.shares ? layer.shares - 1 : order->old[k];
        layer.shares = owners[owner];
        owners[owner] = layer.shares ? layer.shares : k + 1;
        for (size_t s = 0; s < layer.from_count; s++)
            layer.from[s] = order->value[layer.from[s]];
        APPEND(model->layers, model->layer_count, layer);
    }
    for (size_t l = 0; l < old_count; l++) {
        if (order->value[l + 1] != NOT_FOUND && order->value[l + 1] != 0)
            continue;
        if (!owners[l])
            layer_free_weights(&old[l]);
        free(old[l].name);
        free(old[l].from);
    }
    free(old);
    for (size_t k = 0; k < model->input_count; k++)
        model->inputs[k].value = order->value[model->inputs[k].value];
    for (size_t k = 0; k < model->output_count; k++)
        model->outputs[k].value = order->value[model->outputs[k].value];
}

// Value 0 is always a sequence, so a main input that is a vector is the last step of one.
static size_t take_main_input(Model *model) {
    Port *port = &model->inputs[model->main_input];
    if (!port->value)
        return 0;
    Layer *layer = &model->layers[port->value - 1];
    model->steps = layer->shape.steps;
    model->features = layer->shape.width;
    if (!layer->shape.is_sequence) {
        layer->kind = LAYER_REDUCE;
        layer->implicit = true;
        port->value = 0;
        layer_set_sources(layer, &port->value, 1);
    }
    return port->value;
}

bool arrange_layers(Model *model, const Shape *shapes, const char *main_input, const char *output, Error *error) {
    if ((output && !find_port(model->outputs, model->output_count, output, "output", &model->output, error)) ||
        !choose_main_input(model, shapes, main_input, error))
        return false;
    Order order = order_layers(model, take_main_input(model));
    move_layers(model, &order);
    Port *studied = &model->outputs[model->output];
    if (studied->value != model_last_value(model)) {
        model_add_from(model, LAYER_IDENTITY, value_name(model, studied->value), &studied->value, 1)->implicit = true;
        studied->value = model_last_value(model);
    }
    return true;
}
