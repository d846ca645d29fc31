#include "features/predict/predict.h"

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

// Gives the last column of a layer's row, and adds its activations to its entry.
static Text describe_layer(const Model *model, size_t index, size_t direction, cJSON *entry) {
    const Layer *layer = &model->layers[index];
    const Layer *part = index + 1 < model->layer_count && layer[1].implicit ? layer + 1 : NULL;
    Text detail = {0};
    if (layer_is_recurrent(layer)) {
        add_activation("activation", layer->activation, entry, &detail);
        if (layer->kind != LAYER_RNN)
            add_activation("gate_activation", layer->gate_activation, entry, &detail);
        text_add(&detail, "%s%s", layer->directions[direction].reads_backwards ? ", backwards" : "",
                 part && part->kind == LAYER_REDUCE ? ", final state" : "");
    } else if (layer->kind == LAYER_EMBEDDING) {
        text_add(&detail, "%s%s", counted(model_vocabulary(model), "id").text, layer->mask_zero ? ", 0 masked" : "");
    } else if (layer->kind == LAYER_REDUCE || layer->kind == LAYER_POOL) {
        text_add(&detail, "%s", reduction_name(layer->reduction));
    } else if (layer->kind == LAYER_ACTIVATION || (part && part->kind == LAYER_ACTIVATION)) {
        add_activation("activation", (layer->kind == LAYER_ACTIVATION ? layer : part)->activation, entry, &detail);
    }
    return detail;
}

static void report_layers(const Model *model, Report *report) {
    cJSON *list = cJSON_AddArrayToObject(report->json, "layers");
    report_row(report, "layer\ttype\tunits\tweights\t");
    for (size_t l = 0, rnn = 0; l < model->layer_count; l++) {
        const Layer *layer = &model->layers[l];
        for (size_t d = 0; !layer->implicit && d < layer->direction_count; d++) {
            const char *name = layer_is_recurrent(layer) ? model->rnns[rnn++].name : layer->name;
            size_t parameters = layer_parameters(layer) / layer->direction_count;
            cJSON *entry = json_append_object(list);
            cJSON_AddStringToObject(entry, "name", name);
            cJSON_AddStringToObject(entry, "type", layer_kind_name(layer->kind));
            cJSON_AddNumberToObject(entry, "units", (double)layer->units);
            cJSON_AddNumberToObject(entry, "parameters", (double)parameters);
            Text detail = describe_layer(model, l, d, entry);
            report_row(report, "%s\t%s\t%zu\t%s\t%s", shown(name).text, layer_kind_name(layer->kind), layer->units,
                       with_commas(parameters).text, text_string(&detail));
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
    report_layers(model, report);
    cJSON *assumptions = cJSON_AddArrayToObject(report->json, "assumptions");
    for (size_t k = 0; k < session->assumptions.count; k++) {
        cJSON_AddItemToArray(assumptions, cJSON_CreateString(session->assumptions.items[k]));
        report_row(report, "assumed: %s", session->assumptions.items[k]);
    }
    return true;
}
