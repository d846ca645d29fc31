// The features of any layer, and each input's score, from one pass of the model.
#include "methods/select/rankers.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/methods/estimate.h"

#include <string.h>

static FeatureLayer output_of(const Model *model, size_t layer) {
    size_t index = layer + 1;
    while (index < model->layer_count && model->layers[index].implicit &&
           model->layers[index].kind == LAYER_ACTIVATION && model->layers[index].from[0] == index)
        index++;
    return (FeatureLayer){model->layers[layer].name, NOT_FOUND, index};
}

static bool is_pass_through(const Layer *layer) {
    return layer->implicit || layer->kind == LAYER_IDENTITY || layer->kind == LAYER_MASKING ||
           layer->kind == LAYER_REPEAT || layer->kind == LAYER_INPUT || layer->kind == LAYER_CONSTANT ||
           layer->kind == LAYER_SET_MASK;
}

FeatureLayer *feature_layers(const Model *model, size_t *count) {
    FeatureLayer *layers = NEW(FeatureLayer, model->layer_count + model->rnn_count);
    *count = 0;
    for (size_t layer = 0, rnn = 0; layer < model->layer_count; layer++) {
        for (; rnn < model->rnn_count && model->rnns[rnn].layer == layer; rnn++)
            layers[(*count)++] = feature_layer_of_rnn(model, rnn);
        if (!layer_is_recurrent(&model->layers[layer]) && !is_pass_through(&model->layers[layer]))
            layers[(*count)++] = output_of(model, layer);
    }
    return layers;
}

bool feature_layer_find(const Model *model, const char *name, FeatureLayer *layer, Error *error) {
    size_t rnn, count;
    if (model_find_rnn(model, name, &rnn, &(Error){0})) {
        *layer = feature_layer_of_rnn(model, rnn);
        return true;
    }
    for (size_t k = 0; k < model->layer_count; k++)
        if (!model->layers[k].implicit && string_equal(model->layers[k].name, name)) {
            *layer = output_of(model, k);
            return true;
        }
    FeatureLayer *layers = feature_layers(model, &count);
    Text names = {0};
    for (size_t k = 0; k < count; k++)
        text_add(&names, "%s, ", layers[k].name);
    error_set(error, STATUS_USAGE, "there is no layer '%s'; choose from %sor all", name, text_string(&names));
    text_free(&names);
    free(layers);
    return false;
}

static void read_features(const Run *run, FeatureLayer layer, size_t input, float *features, size_t width) {
    if (layer.rnn != NOT_FOUND) {
        size_t step = rnn_direction(run->model, layer.rnn)->reads_backwards ? 0 : run_rnn_steps(run, layer.rnn) - 1;
        memcpy(features, run_signal(run, layer.rnn, SIGNAL_H, step, input), width * sizeof(float));
        return;
    }
    const Activations *activations = &run->activations[layer.activations_index];
    size_t seen = 0;
    for (size_t step = 0; step < activations->shape.steps; step++) {
        if (activations_masked(activations, step, input))
            continue;
        seen++;
        for (size_t k = 0; k < width; k++)
            features[k] += activations_row(activations, step, input)[k];
    }
    for (size_t k = 0; k < width; k++)
        features[k] /= (float)MAX(seen, 1);
}

typedef struct {
    PoolOutputs *outputs;
    const Task *task;
    const Dataset *data;
    const FeatureLayer *layers;
} OutputPass;

static void count_block(void *context, Run *run, size_t first, UNUSED size_t worker) {
    const OutputPass *counting = context;
    const PoolOutputs *outputs = counting->outputs;
    float *output = NEW(float, run_output_size(run));
    for (size_t input = 0; input < run->count; input++) {
        size_t position = first + input;
        for (size_t k = 0; k < outputs->layer_count; k++)
            read_features(run, counting->layers[k], input, matrix_row(outputs->features[k], position),
                          outputs->features[k].columns);
        run_output(run, input, output);
        if (dataset_has_label(counting->data, position))
            score_add(&outputs->scores[position], counting->task, counting->data, position, output);
    }
    free(output);
}

static bool check_finite(Matrix features, const char *layer, const Dataset *data, Error *error) {
    size_t input = first_not_finite(features.values, features.rows * features.columns) / features.columns;
    return input == features.rows ||
           FAIL(error, "%s: input %zu is not finite in layer %s; leave it out with --range, or use --method random",
                data->path, dataset_index(data, input), layer);
}

bool pool_outputs_measure(PoolOutputs *outputs, const Engine *engine, const Task *task, const Dataset *data,
                          const FeatureLayer *layers, size_t layer_count, Workers workers, Error *error) {
    const Model *model = engine_model(engine);
    Shape shapes[MAX_LAYERS + 1];
    Keep keep = KEEP_NONE;
    *outputs = (PoolOutputs){data->count, layer_count, NEW(Matrix, layer_count), NEW(Score, data->count)};
    bool ok = model_shapes(model, data->steps, shapes, error);
    for (size_t k = 0; ok && k < layer_count; k++) {
        size_t rnn = layers[k].rnn;
        size_t width = rnn == NOT_FOUND ? shapes[layers[k].activations_index].width : rnn_layer(model, rnn)->units;
        keep.rnns |= rnn == NOT_FOUND ? 0 : KEEP_RNN(rnn).rnns;
        ok = matrix_allocate(&outputs->features[k], data->count, width, error);
    }
    OutputPass counting = {outputs, task, data, layers};
    BatchPass pass = {engine, inputs_of_dataset(data), keep, count_block, &counting, "reading the pool"};
    ok = ok && batch_pass_complete(&pass, workers, error);
    for (size_t k = 0; ok && k < layer_count; k++)
        ok = check_finite(outputs->features[k], layers[k].name, data, error);
    return ok;
}

void pool_outputs_free(PoolOutputs *outputs) {
    for (size_t k = 0; k < outputs->layer_count; k++)
        free(outputs->features[k].values);
    free(outputs->features);
    free(outputs->scores);
    *outputs = (PoolOutputs){0};
}
