#include "features/predict/predict.h"

static Phrase layer_detail(const Model *model, size_t index, size_t direction) {
    const Layer *layer = &model->layers[index], *next = index + 1 < model->layer_count ? layer + 1 : NULL;
    if (layer_is_recurrent(layer))
        return phrase("%s%s%s%s%s", activation_name(layer->activation.kind), layer->kind == LAYER_RNN ? "" : "/",
                      layer->kind == LAYER_RNN ? "" : activation_name(layer->gate_activation.kind),
                      layer->directions[direction].reads_backwards ? ", backwards" : "",
                      next && next->implicit && next->kind == LAYER_REDUCE ? ", final state" : "");
    if (layer->kind == LAYER_EMBEDDING)
        return phrase("%s%s", counted(model_vocabulary(model), "id").text, layer->mask_zero ? ", 0 masked" : "");
    if (layer->kind == LAYER_REDUCE || layer->kind == LAYER_POOL)
        return phrase("%s", reduction_name(layer->reduction));
    const Layer *activation = layer->kind == LAYER_ACTIVATION ? layer : next && next->implicit ? next : NULL;
    return phrase(
        "%s", activation && activation->kind == LAYER_ACTIVATION ? activation_name(activation->activation.kind) : "");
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
            report_row(report, "%s\t%s\t%zu\t%s\t%s", shown(name).text, layer_kind_name(layer->kind), layer->units,
                       with_commas(parameters).text, layer_detail(model, l, d).text);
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
    report_string(report, "task", session->task.kind == TASK_CLASSIFY ? "classify" : "regress");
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
