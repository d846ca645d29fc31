#include "features/predict/predict.h"
#include "rnnscope/base/memory.h"

#include <math.h>

// Frameworks mean different functions by hard_sigmoid, so its formula is part of its name.
static Phrase activation_label(Activation activation) {
    const char *name = activation_name(activation.kind);
    if (activation.kind != ACTIVATION_HARD_SIGMOID)
        return phrase("%s", name);
    return fabsf(activation.alpha * 6 - 1) < 1e-6F ? phrase("%s (x/6 + 0.5)", name)
                                                   : phrase("%s (%gx + 0.5)", name, activation.alpha);
}

static void add_activation(const char *key, Activation activation, cJSON *entry, Text *detail) {
    cJSON_AddStringToObject(entry, key, activation_label(activation).text);
    text_add(detail, "%s%s", detail->length ? "/" : "", activation_label(activation).text);
}

// What sets apart a layer of one of the kinds that branch.
static void describe_branch(const Layer *layer, Text *detail) {
    if (layer->kind == LAYER_ELEMENTWISE)
        text_add(detail, "%s", arithmetic_name(layer->operation));
    else if (layer->kind == LAYER_FINAL_STATE)
        text_add(detail, "%s", signal_info(layer->signal)->name);
    else if (layer->kind == LAYER_ATTENTION)
        text_add(detail, "%s%s%s", layer->additive ? "additive" : "dot product",
                 layer->heads > 1 ? phrase(", %zu heads", layer->heads).text : "", layer->causal ? ", causal" : "");
    else if (layer->kind == LAYER_CONV2D || layer->kind == LAYER_POOL2D)
        text_add(detail, "%zu×%zu on %zu×%zu×%zu", layer->window.size, layer->across.size, layer->frame.rows,
                 layer->frame.columns, layer->frame.channels);
}

// Gives the last column of a layer's row, and adds its activations to its entry.
static Text describe_layer(const Model *model, size_t index, size_t direction, cJSON *entry) {
    const Layer *layer = &model->layers[index];
    const Layer *part =
        index + 1 < model->layer_count && layer[1].implicit && layer[1].from_count && layer[1].from[0] == index + 1
            ? layer + 1
            : NULL;
    Text detail = {0};
    describe_branch(layer, &detail);
    if (layer_is_recurrent(layer)) {
        add_activation("activation", layer->activation, entry, &detail);
        if (layer->kind != LAYER_RNN)
            add_activation("gate_activation", layer->gate_activation, entry, &detail);
        text_add(&detail, "%s%s", layer->directions[direction].reads_backwards ? ", backwards" : "",
                 part && part->kind == LAYER_REDUCE ? ", final state" : "");
    } else if (layer->kind == LAYER_EMBEDDING) {
        text_add(&detail, "%s%s", counted(layer->directions[0].weights[WEIGHT_KERNEL].rows, "id").text,
                 layer->mask_zero ? ", 0 masked" : "");
    } else if (layer->kind == LAYER_REDUCE || layer->kind == LAYER_POOL) {
        text_add(&detail, "%s", reduction_name(layer->reduction));
    } else if (layer->kind == LAYER_ACTIVATION || (part && part->kind == LAYER_ACTIVATION)) {
        add_activation("activation", (layer->kind == LAYER_ACTIVATION ? layer : part)->activation, entry, &detail);
    }
    if (layer->shares)
        text_add(&detail, "%sweights of %s", detail.length ? ", " : "", shown(value_name(model, layer->shares)).text);
    return detail;
}

// The value of the listed layer, or the input, that a value is a part of.
static size_t listed_value(const Model *model, size_t value) {
    for (size_t k = value; k && model->layers[value - 1].implicit; k--)
        if (!model->layers[k - 1].implicit && string_equal(value_name(model, k), value_name(model, value)))
            return k;
    while (value && model->layers[value - 1].implicit && model->layers[value - 1].from_count)
        value = model->layers[value - 1].from[0];
    return value;
}

// What a layer and its parts read.
static Strings sources_of(const Model *model, size_t index) {
    Strings names = {0};
    for (size_t l = index; l < model->layer_count; l++) {
        for (size_t k = 0; listed_value(model, l + 1) == index + 1 && k < model->layers[l].from_count; k++) {
            size_t source = listed_value(model, model->layers[l].from[k]);
            if (source != index + 1)
                strings_add_once(&names, "%s", value_name(model, source));
        }
    }
    return names;
}

// With the batch first, as null. So is a length that is open.
static cJSON *shape_json(const Port *port, Shape shape, bool is_ids, Text *text) {
    size_t sizes[MAX_RANK + 1], rank = port_sizes(port, shape, sizes);
    cJSON *list = cJSON_CreateArray();
    cJSON_AddItemToArray(list, cJSON_CreateNull());
    for (size_t axis = 0; axis < rank - (is_ids && !port->rank && rank == 2); axis++) {
        cJSON_AddItemToArray(list, sizes[axis] ? cJSON_CreateNumber((double)sizes[axis]) : cJSON_CreateNull());
        text_add(text, ", %s", sizes[axis] ? phrase("%zu", sizes[axis]).text : "any");
    }
    return list;
}

static void report_port(const Model *model, const Port *port, Shape shape, const char *role, cJSON *list,
                        Report *report) {
    bool is_input = port >= model->inputs && port < model->inputs + model->input_count;
    cJSON *entry = json_append_object(list);
    Text text = {0};
    cJSON_AddStringToObject(entry, "name", port->name);
    cJSON_AddItemToObject(
        entry, "shape",
        shape_json(port, shape, is_input && model_input_embedding(model, (size_t)(port - model->inputs)), &text));
    if (!model->is_chain)
        report_row(report, "%s\t%s\t[N%s]\t%s", is_input ? "input" : "output", shown(port->name).text,
                   text_string(&text), role);
    text_free(&text);
}

// The shapes are those for the data, if there is any.
static void report_ports(const Session *session, Report *report) {
    const Model *model = session->model;
    size_t steps = session->data ? session->data->steps : model->steps;
    Shape shapes[MAX_LAYERS + 1];
    bool known = steps && model_shapes(model, steps, shapes, &(Error){0});
    cJSON *inputs = cJSON_AddArrayToObject(report->json, "model_inputs");
    for (size_t k = 0; k < model->input_count; k++) {
        const Port *port = &model->inputs[k];
        Shape shape = model_input_shape(model, k);
        shape.steps = port->is_open ? 0 : shape.steps;
        report_port(model, port, shape,
                    port->is_state                                     ? "a first state"
                    : k == model->main_input && model->input_count > 1 ? "main (--main-input)"
                                                                       : "",
                    inputs, report);
    }
    cJSON *outputs = cJSON_AddArrayToObject(report->json, "model_outputs");
    for (size_t k = 0; k < model->output_count; k++) {
        size_t value = model->outputs[k].value, axis = value_axis(model, value);
        Shape shape = known ? shapes[value]
                            : (Shape){0, value ? model->layers[value - 1].units : model->features, axis != NOT_FOUND};
        for (const Port *port = model->inputs; port < model->inputs + model->input_count; port++)
            shape.steps = port->is_open && port->value == axis ? 0 : shape.steps;
        if (k == model->output)
            shape.width = model_output_width(model);
        report_port(model, &model->outputs[k], shape,
                    k == model->output && model->output_count > 1 ? "under study (--output)" : "", outputs, report);
    }
    report_end_table(report);
}

static void report_layers(const Model *model, Report *report) {
    cJSON *list = cJSON_AddArrayToObject(report->json, "layers");
    report_row(report, "layer\ttype\tunits\tweights\t%s", model->is_chain ? "" : "from\t");
    for (size_t l = 0; l < model->layer_count; l++) {
        const Layer *layer = &model->layers[l];
        for (size_t d = 0; !layer->implicit && layer->kind != LAYER_INPUT && d < layer->direction_count; d++) {
            const char *name = layer_is_recurrent(layer) ? model->rnns[model_rnn_at(model, l, d)].name : layer->name;
            size_t parameters = layer->shares ? 0 : layer_parameters(layer) / layer->direction_count;
            cJSON *entry = json_append_object(list);
            cJSON_AddStringToObject(entry, "name", name);
            cJSON_AddStringToObject(entry, "type", layer_kind_name(layer->kind));
            cJSON_AddNumberToObject(entry, "units", (double)layer->units);
            cJSON_AddNumberToObject(entry, "parameters", (double)parameters);
            Text detail = describe_layer(model, l, d, entry);
            Strings sources = sources_of(model, l);
            cJSON *from = cJSON_AddArrayToObject(entry, "from");
            for (size_t k = 0; k < sources.count; k++)
                cJSON_AddItemToArray(from, cJSON_CreateString(sources.items[k]));
            char *joined = strings_join(&sources, ", ");
            report_row(report, "%s\t%s\t%zu\t%s\t%s%s%s", shown(name).text, layer_kind_name(layer->kind), layer->units,
                       with_commas(parameters).text, model->is_chain ? "" : shown(joined).text,
                       model->is_chain ? "" : "\t", text_string(&detail));
            free(joined);
            strings_free(&sources);
            text_free(&detail);
        }
    }
    report_end_table(report);
}

bool run_info(const Request *request, Report *report, UNUSED Error *error) {
    const Session *session = request->session;
    const Model *model = session->model;
    report_string(report, "model", path_name(model->path));
    report_string(report, "format", model->format);
    report_number(report, "parameters", (double)model_parameters(model));
    if (model->steps) {
        report_number(report, "steps", (double)model->steps);
    } else {
        cJSON_AddNullToObject(report->json, "steps");
        report_row(report, "steps\tany");
    }
    report_number(report, "features", (double)model->features);
    report_number(report, "outputs", (double)model_output_width(model));
    report_string(report, "task",
                  session->task.is_language             ? "language"
                  : session->task.kind == TASK_CLASSIFY ? "classify"
                                                        : "regress");
    report_string(report, "kernel", engine_kernel_name(session->engine));
    if (session->data)
        report_number(report, "inputs", (double)session->data->count);
    report_end_table(report);
    report_ports(session, report);
    report_layers(model, report);
    cJSON *assumptions = cJSON_AddArrayToObject(report->json, "assumptions");
    for (size_t k = 0; k < session->assumptions.count; k++) {
        cJSON_AddItemToArray(assumptions, cJSON_CreateString(session->assumptions.items[k]));
        report_row(report, "%s%s", string_starts(session->assumptions.items[k], "warning: ") ? "" : "assumed: ",
                   session->assumptions.items[k]);
    }
    return true;
}
