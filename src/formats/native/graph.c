#include "formats/native/graph.h"

#include "formats/native/safetensors.h"
#include "rnnscope/base/memory.h"

#include <string.h>

static void describe_ports(cJSON *list, const Port *ports, size_t count) {
    for (const Port *port = ports; port < ports + count; port++) {
        cJSON *description = json_append_object(list);
        cJSON_AddStringToObject(description, "name", port->name);
        cJSON_AddNumberToObject(description, "value", (double)port->value);
        json_add_sizes(description, "dimensions", port->dimensions, port->rank);
    }
}

void native_describe_graph(const Model *model, cJSON *architecture) {
    describe_ports(cJSON_AddArrayToObject(architecture, "inputs"), model->inputs, model->input_count);
    describe_ports(cJSON_AddArrayToObject(architecture, "outputs"), model->outputs, model->output_count);
    cJSON_AddNumberToObject(architecture, "output", (double)model->output);
    cJSON *layers = cJSON_GetObjectItem(architecture, "layers");
    for (size_t l = 0; l < model->layer_count; l++) {
        cJSON *description = cJSON_GetArrayItem(layers, (int)l);
        json_add_sizes(description, "from", model->layers[l].from, model->layers[l].from_count);
        cJSON_AddNumberToObject(description, "shares", (double)model->layers[l].shares);
    }
    for (const Port *input = model->inputs; input < model->inputs + model->input_count; input++)
        if (input->value && input->is_open)
            cJSON_SetNumberHelper(cJSON_GetObjectItem(cJSON_GetArrayItem(layers, (int)input->value - 1), "steps"), 0);
}

static bool read_sizes(const cJSON *list, size_t *sizes, size_t most, size_t *count) {
    const cJSON *item = NULL;
    *count = 0;
    cJSON_ArrayForEach(item, list) {
        if (*count == most || !json_size(item, &sizes[(*count)++]))
            return false;
    }
    return cJSON_IsArray(list);
}

static bool read_ports(const cJSON *list, size_t last_value, Port **ports, size_t *count) {
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, list) {
        Port port = {0};
        if (!json_size(json_get(item, "value"), &port.value) || ++port.value > last_value ||
            !read_sizes(json_get(item, "dimensions"), port.dimensions, MAX_RANK, &port.rank))
            return false;
        port.name = string_copy(json_string(item, "name", "unnamed"));
        APPEND(*ports, *count, port);
    }
    return *count > 0;
}

static bool read_sources(const cJSON *description, Model *model, size_t position) {
    Layer *layer = &model->layers[position];
    size_t from[MAX_LAYERS], count = 0, shares = 0;
    if (!read_sizes(json_get(description, "from"), from, MAX_LAYERS, &count) ||
        !json_size(json_get(description, "shares"), &shares) || shares >= position || model->layers[shares].shares)
        return false;
    for (size_t k = 0; k < count; k++)
        from[k]++;
    layer_set_sources(layer, from, count);
    if (shares)
        model_share_weights(model, position, shares + 1);
    return count || layer->kind == LAYER_INPUT || layer->kind == LAYER_CONSTANT;
}

// Each input layer has one port.
static bool find_main_input(Model *model) {
    size_t ports[MAX_LAYERS + 2] = {0};
    for (size_t k = 0; k < model->input_count; k++) {
        ports[model->inputs[k].value]++;
        model->main_input = model->inputs[k].value == 1 ? k : model->main_input;
    }
    for (size_t l = 0; l < model->layer_count; l++)
        if (ports[l + 1] != (model->layers[l].kind == LAYER_INPUT))
            return false;
    return true;
}

// The main input becomes a layer in front, like the others, so that another can be chosen. Every value moves up by one.
bool native_read_graph(const cJSON *architecture, Model *model) {
    Layer *added = model_add(model, LAYER_INPUT, "input");
    added->shape = (Shape){model->steps, model->features, true};
    Layer first = *added;
    memmove(model->layers + 1, model->layers, (model->layer_count - 1) * sizeof first);
    model->layers[0] = first;
    for (size_t l = 1; l < model->layer_count; l++)
        if (!read_sources(cJSON_GetArrayItem(json_get(architecture, "layers"), (int)l - 1), model, l))
            return false;
    if (!read_ports(json_get(architecture, "inputs"), model->layer_count, &model->inputs, &model->input_count) ||
        !read_ports(json_get(architecture, "outputs"), model->layer_count, &model->outputs, &model->output_count) ||
        !find_main_input(model))
        return false;
    free(model->layers[0].name);
    model->layers[0].name = string_copy(model->inputs[model->main_input].name);
    return json_size(json_get(architecture, "output"), &model->output) && model->output < model->output_count;
}
