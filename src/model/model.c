// Building, copying and asking about a model.
#include "model/parts.h"

Model *model_new(const char *path, const char *format) {
    Model *model = NEW(Model, 1);
    model->references = 1;
    model->path = string_copy(path);
    model->format = string_copy(format);
    return model;
}

Layer layer_new(LayerKind kind) {
    return (Layer){
        .kind = kind,
        .direction_count = 1,
        .activation = {ACTIVATION_TANH},
        .gate_activation = {ACTIVATION_SIGMOID},
        .window = {.size = 1, .stride = 1, .dilation = 1},
        .across = {.size = 1, .stride = 1, .dilation = 1},
        .heads = 1,
        .scale = 1,
    };
}

Layer *model_add(Model *model, LayerKind kind, const char *name) {
    Layer layer = layer_new(kind);
    layer.name = string_copy(name);
    APPEND(model->layers, model->layer_count, layer);
    return &model->layers[model->layer_count - 1];
}

static Layer *add_implicit(Model *model, LayerKind kind) {
    Layer *layer = model_add(model, kind, model->layer_count ? model->layers[model->layer_count - 1].name : "input");
    layer->implicit = true;
    return layer;
}

void model_add_activation(Model *model, Activation activation) {
    if (activation.kind != ACTIVATION_LINEAR)
        add_implicit(model, LAYER_ACTIVATION)->activation = activation;
}

void model_add_final_state(Model *model) {
    Layer *layer = &model->layers[model->layer_count - 1];
    layer->directions[0].writes_backwards = layer->directions[1].writes_backwards = layer->zero_masked = false;
    add_implicit(model, LAYER_REDUCE)->reduction = REDUCE_LAST;
}

bool layer_check_size(LayerKind kind, size_t size, Error *error) {
    if (kind == LAYER_EMBEDDING)
        return within_limit(size, MAX_IDS, "ids", "use a smaller vocabulary", error);
    return !layer_is_recurrent(&(Layer){kind}) || within_limit(size, MAX_UNITS, "units", "use a smaller layer", error);
}

bool model_check_weights(size_t count, Error *error) {
    return within_limit(count, MAX_WEIGHTS, "weights", "use a smaller model", error);
}

bool tensor_allocate(Tensor *tensor, size_t rows, size_t columns, Error *error) {
    if (!model_check_weights(size_product(rows, columns), error))
        return false;
    free(tensor->values);
    *tensor = (Tensor){rows, columns, allocate_checked(size_product(rows, columns), sizeof(float), error)};
    return tensor->values != NULL;
}

static void copy_ports(const Port *ports, size_t count, Port **copies, size_t *copied) {
    for (size_t k = 0; k < count; k++) {
        Port port = ports[k];
        port.name = string_copy(port.name);
        APPEND(*copies, *copied, port);
    }
}

static void free_ports(Port *ports, size_t count) {
    for (size_t k = 0; k < count; k++)
        free(ports[k].name);
    free(ports);
}

Model *model_copy(const Model *model) {
    Model *copy = model_new(model->path, model->format);
    copy->steps = model->steps;
    copy->features = model->features;
    copy->batch = model->batch;
    copy->main_input = model->main_input;
    copy->output = model->output;
    copy->is_chain = model->is_chain;
    copy_ports(model->inputs, model->input_count, &copy->inputs, &copy->input_count);
    copy_ports(model->outputs, model->output_count, &copy->outputs, &copy->output_count);
    for (size_t k = 0; k < model->attention_count; k++)
        APPEND(copy->attentions, copy->attention_count, model->attentions[k]);
    strings_add_all(&copy->assumptions, &model->assumptions);
    strings_add_all(&copy->other_heads, &model->other_heads);
    for (size_t l = 0; l < model->layer_count; l++) {
        Layer layer = model->layers[l];
        layer.name = string_copy(layer.name);
        layer.from = NULL;
        layer_set_sources(&layer, model->layers[l].from, layer.from_count);
        if (layer.shares)
            layer_borrow_weights(&layer, &copy->layers[layer.shares - 1]);
        else
            layer_copy_weights(&layer);
        APPEND(copy->layers, copy->layer_count, layer);
    }
    for (size_t c = 0; c < model->rnn_count; c++) {
        RecurrentLayer rnn = model->rnns[c];
        rnn.name = string_copy(rnn.name);
        APPEND(copy->rnns, copy->rnn_count, rnn);
    }
    return copy;
}

Model *model_retain(Model *model) {
    if (model)
        model->references++;
    return model;
}

void model_release(Model *model) {
    if (!model || --model->references > 0)
        return;
    for (size_t l = 0; l < model->layer_count; l++) {
        Layer *layer = &model->layers[l];
        layer_free_weights(layer);
        free(layer->from);
        free(layer->name);
    }
    for (size_t c = 0; c < model->rnn_count; c++)
        free(model->rnns[c].name);
    strings_free(&model->assumptions);
    strings_free(&model->other_heads);
    free(model->layers);
    free(model->rnns);
    free(model->attentions);
    free_ports(model->inputs, model->input_count);
    free_ports(model->outputs, model->output_count);
    free(model->path);
    free(model->format);
    free(model);
}

size_t model_vocabulary(const Model *model) {
    const Layer *first = &model->layers[0];
    return first->kind == LAYER_EMBEDDING && first->from[0] == 0 ? first->directions[0].weights[WEIGHT_KERNEL].rows : 0;
}

size_t model_output_width(const Model *model) {
    const Layer *last = &model->layers[model->layer_count - 1];
    return last->units * (last->merge == MERGE_CONCAT ? last->direction_count : 1);
}

ActivationKind model_output_activation(const Model *model) {
    for (size_t value = model->layer_count; value > 0; value = model->layers[value - 1].from[0]) {
        const Layer *layer = &model->layers[value - 1];
        if (layer->kind == LAYER_ACTIVATION && layer->activation.kind != ACTIVATION_LINEAR)
            return layer->activation.kind;
        bool picks_rows =
            (layer->kind == LAYER_REDUCE && layer->reduction == REDUCE_LAST) || layer->kind == LAYER_SET_MASK;
        if (layer->kind != LAYER_ACTIVATION && layer->kind != LAYER_IDENTITY && !picks_rows)
            break;
    }
    return ACTIVATION_LINEAR;
}

size_t model_parameters(const Model *model) {
    size_t count = 0;
    for (size_t l = 0; l < model->layer_count; l++)
        count += layer_parameters(&model->layers[l]);
    return count;
}

double model_work(const Model *model, size_t steps) {
    size_t multiplied = 0;
    for (size_t l = 0; l < model->layer_count; l++)
        multiplied +=
            model->layers[l].kind == LAYER_EMBEDDING ? 0 : layer_parameters(&model->layers[layer_owner(model, l)]);
    return (double)multiplied * (double)steps;
}

size_t model_default_rnn(const Model *model) {
    size_t best = 0, best_merit = 0;
    for (size_t rnn = 0; rnn < model->rnn_count; rnn += rnn_layer(model, rnn)->direction_count) {
        size_t layer = model->rnns[rnn].layer;
        size_t merit = (layer_feeds_output(model, layer) ? 2U : 0U) + model_depends(model, layer + 1, 0);
        best = merit >= best_merit ? rnn : best;
        best_merit = MAX(merit, best_merit);
    }
    return best;
}

bool model_find_rnn(const Model *model, const char *name, size_t *rnn, Error *error) {
    for (*rnn = 0; *rnn < model->rnn_count; ++*rnn)
        if (string_equal(model->rnns[*rnn].name, name) || string_equal(rnn_layer(model, *rnn)->name, name))
            return true;
    Text names = {0};
    for (size_t c = 0; c < model->rnn_count; c++)
        text_add(&names, "%s%s", c ? ", " : "", model->rnns[c].name);
    FAIL_USAGE(error, "no recurrent layer is named '%s'; choose from %s", name, text_string(&names));
    text_free(&names);
    return false;
}
