// From a list such as "lstm:64,dense:10" to a model with fresh weights, drawn as Keras draws them.
#include "rnnscope/base/memory.h"
#include "rnnscope/base/random.h"
#include "rnnscope/data/corpus.h"
#include "rnnscope/linalg/blas.h"
#include "rnnscope/methods/train.h"

#include <math.h>
#include <string.h>

static const LayerKind trainable[] = {LAYER_EMBEDDING, LAYER_LSTM, LAYER_GRU, LAYER_RNN, LAYER_DENSE};
static const char *const EXAMPLE = "lstm:64,dense:10";

typedef struct {
    LayerKind kind;
    size_t units;
    bool unmasked;
} Item;

typedef struct {
    Item items[MAX_RNNS];
    size_t count, last_recurrent;
    bool classifies, per_step, masks, is_language;
} Plan;

static bool parse_item(const char *text, Item *item, Error *error) {
    Strings parts = strings_split(text, ':'), names = {0};
    for (size_t k = 0; k < COUNT_OF(trainable); k++)
        strings_add(&names, "%s", layer_kind_name(trainable[k]));
    const char *name = parts.count ? parts.items[0] : "", *nearest = strings_nearest(&names, name);
    size_t found = strings_find(&names, name);
    item->unmasked = parts.count == 3 && string_equal(name, "embedding") && string_equal(parts.items[2], "unmasked");
    bool ok = true;
    if (found == NOT_FOUND && nearest)
        ok = FAIL_USAGE(error, "no layer is called '%s'; did you mean %s?", name, nearest);
    else if (found == NOT_FOUND)
        ok = FAIL_USAGE(error, "no layer is called '%s'; choose from embedding, lstm, gru, rnn and dense", name);
    else if (parts.count > 2 && !item->unmasked)
        ok = FAIL_USAGE(error, "'%s' has more than a size; only an embedding may, as in embedding:16:unmasked", text);
    else if (parts.count < 2 || !parse_size(parts.items[1], &item->units) || !item->units || item->units > MAX_UNITS)
        ok = FAIL_USAGE(error, "'%s' needs a size from 1 to %d, as in %s:64", text, MAX_UNITS, name);
    else
        item->kind = trainable[found];
    strings_free(&parts);
    strings_free(&names);
    return ok;
}

static bool parse_plan(const char *layers, Plan *plan, Error *error) {
    Strings texts = strings_split(layers, ',');
    bool ok = texts.count <= MAX_RNNS || FAIL_USAGE(error, "lists more than %d layers, the limit", MAX_RNNS);
    plan->last_recurrent = NOT_FOUND;
    for (; ok && plan->count < texts.count; plan->count++) {
        Item *item = &plan->items[plan->count];
        ok = parse_item(texts.items[plan->count], item, error) &&
             (item->kind != LAYER_EMBEDDING || plan->count == 0 || FAIL_USAGE(error, "an embedding must come first"));
        if (layer_is_recurrent(&(Layer){item->kind}))
            plan->last_recurrent = plan->count;
    }
    strings_free(&texts);
    if (ok && plan->last_recurrent == NOT_FOUND)
        return FAIL_USAGE(error, "needs an lstm, a gru or an rnn, as in %s", EXAMPLE);
    if (ok && plan->is_language && plan->last_recurrent + 1 == plan->count && plan->count < MAX_RNNS)
        plan->items[plan->count++] = (Item){LAYER_DENSE};
    return ok &&
           (plan->items[plan->count - 1].kind == LAYER_DENSE ||
            FAIL_USAGE(error, "must end in a dense layer with a unit for each class or value, as in %s", EXAMPLE));
}

// The largest of some whole numbers from 0 up, or −1 if any is something else.
static double largest_whole(const float *values, size_t count) {
    double largest = 0;
    for (size_t k = 0; k < count; k++) {
        if (values[k] < 0 && values[k] != IGNORED_LABEL)
            return -1;
        largest = fmax(largest, values[k]);
    }
    return are_whole(values, count) ? largest : -1;
}

// Labels are a class, or a row as wide as the output, for each input or for each of its steps.
static bool fit_labels(Plan *plan, const Dataset *data, const char *task, Error *error) {
    size_t units = plan->items[plan->count - 1].units, width = data->label_width;
    double largest = largest_whole(data->labels, data->count * width);
    bool rows = width == units || width == units * data->steps, ids = width == 1 || width == data->steps;
    bool one_hot = rows && are_one_hot(data->labels, data->count * width, units);
    bool classes = ids && largest >= 0 && largest < (double)MAX(units, 2);
    plan->classifies = task ? string_equal(task, "classify") : one_hot || (rows ? classes && units == 1 : largest >= 0);
    plan->per_step = width != (plan->classifies && !one_hot ? 1 : units);
    if (plan->classifies ? one_hot || classes : rows)
        return true;
    if (plan->classifies && largest < 0)
        return FAIL(error, "the labels are not classes, which are whole numbers from 0; use --task regress");
    if (plan->classifies && ids)
        return FAIL(error,
                    "ends in dense:%zu, and the labels go up to %.0f; end it in dense:%.0f, or for values in dense:1",
                    units, largest, largest + 1);
    if (rows)
        return FAIL(error, "the labels' rows are not one-hot, so they are not classes; use --task regress");
    return FAIL(error, "ends in dense:%zu, and each input has %s; end it in dense:%zu", units,
                counted(width, "label value").text, width % data->steps ? width : width / data->steps);
}

static bool count_ids(const Dataset *data, size_t *vocabulary, Error *error) {
    if (data->features != 1)
        return FAIL(error, "an embedding reads one id a step, and %s has %zu features; leave the embedding out",
                    data->path, data->features);
    float *x = NEW(float, data->steps);
    double largest = corpus_tokenizer(data) ? (double)tokenizer_size(corpus_tokenizer(data)) - 1 : 0;
    for (size_t position = 0; largest >= 0 && position < data->count; position++) {
        dataset_read(data, position, x);
        double here = largest_whole(x, data->steps);
        largest = here < 0 ? here : fmax(largest, here);
    }
    free(x);
    if (largest < 0 || largest >= 1 << 24)
        return FAIL(error,
                    "an embedding reads whole numbers from 0 to 16,777,215, and %s has others; "
                    "for ids stored as bytes, add --scale 1",
                    data->path);
    *vocabulary = (size_t)largest + 1;
    return true;
}

static bool fit_next_tokens(Plan *plan, const Dataset *data, Error *error) {
    size_t ids = 0, *units = &plan->items[plan->count - 1].units;
    if (!count_ids(data, &ids, error))
        return false;
    ids = MAX(ids, (size_t)(largest_whole(data->labels, data->count * data->label_width) + 1));
    *units = *units ? *units : ids;
    if (*units < ids)
        return FAIL(
            error, "ends in dense:%zu, and there are %s to choose from; end it in the recurrent layer, or in dense:%zu",
            *units, counted(ids, "token").text, ids);
    return fit_labels(plan, data, "classify", error);
}

static bool fit_inputs(Plan *plan, const Dataset *data, size_t *inputs, Error *error) {
    bool is_text = corpus_text(data, 0) != NULL;
    if (plan->items[0].kind != LAYER_EMBEDDING)
        return !is_text ||
               FAIL_USAGE(error, "must begin with an embedding to read text, as in embedding:16,%s", EXAMPLE);
    const Tokenizer *tokenizer = corpus_tokenizer(data);
    plan->masks = is_text && !plan->is_language && !plan->items[0].unmasked && tokenizer_reserves_pad(tokenizer) &&
                  tokenizer_pad_id(tokenizer) == 0;
    return count_ids(data, inputs, error);
}

// Gram-Schmidt on normal rows.
static void fill_orthogonal(Tensor *tensor, Random *random) {
    size_t width = tensor->columns;
    for (size_t r = 0; r < tensor->rows; r++) {
        float *row = tensor->values + r * width;
        for (size_t k = 0; k < width; k++)
            row[k] = (float)random_normal(random);
        for (const float *earlier = tensor->values; earlier < row; earlier += width)
            blas_add(row, (float)-blas_dot(row, earlier, width), earlier, width);
        double length = sqrt(blas_dot(row, row, width));
        for (size_t k = 0; k < width; k++)
            row[k] = (float)(row[k] / length);
    }
}

// For one direction, whose tensors have their shapes and are zero.
static void draw_weights(const Layer *layer, Tensor *weights, Random *random) {
    Tensor *kernel = &weights[WEIGHT_KERNEL], *bias = &weights[WEIGHT_BIAS];
    bool is_norm = layer->kind == LAYER_BATCH_NORM || layer->kind == LAYER_LAYER_NORM;
    double reach = layer->kind == LAYER_EMBEDDING ? 0.05 : sqrt(6 / (double)(kernel->rows + kernel->columns));
    for (size_t k = 0; k < kernel->rows * kernel->columns; k++)
        kernel->values[k] = is_norm ? 1 : (float)random_between(random, -reach, reach);
    if (layer_is_recurrent(layer))
        fill_orthogonal(&weights[WEIGHT_RECURRENT], random);
    // A recurrent layer that starts by remembering lets the gradient reach early steps.
    size_t units = weights[WEIGHT_RECURRENT].rows;
    for (size_t unit = 0; layer->kind == LAYER_LSTM && !bias->absent && unit < units; unit++)
        bias->values[(size_t)signal_info(SIGNAL_F)->slot * units + unit] = 1;
}

bool train_start_afresh(Model *model, uint64_t seed, Error *error) {
    if (!blas_load(error))
        return false;
    for (size_t k = 0; k < model->layer_count; k++) {
        // Training's shuffles take the streams from 0 up.
        Random random = random_stream(seed, UINT64_MAX - k);
        Layer *layer = &model->layers[k];
        for (size_t direction = 0; direction < layer->direction_count; direction++) {
            Tensor *weights = layer->directions[direction].weights;
            for (Tensor *tensor = weights; tensor < weights + WEIGHT_KINDS; tensor++)
                if (tensor->values)
                    memset(tensor->values, 0, tensor->rows * tensor->columns * sizeof(float));
            if (weights[WEIGHT_KERNEL].values)
                draw_weights(layer, weights, &random);
        }
    }
    return true;
}

static bool allocate_weights(Layer *layer, size_t inputs, size_t units, Error *error) {
    Tensor *weights = layer->directions[0].weights;
    size_t columns = units * layer_gates(layer);
    if (!tensor_allocate(&weights[WEIGHT_KERNEL], inputs, columns, error))
        return false;
    if (layer->kind != LAYER_EMBEDDING && !tensor_allocate(&weights[WEIGHT_BIAS], 1, columns, error))
        return false;
    if (!layer_is_recurrent(layer))
        return true;
    if (!tensor_allocate(&weights[WEIGHT_RECURRENT], units, columns, error))
        return false;
    layer->reset_after = layer->kind == LAYER_GRU;
    return !layer->reset_after || tensor_allocate(&weights[WEIGHT_CANDIDATE_BIAS], 1, units, error);
}

static ActivationKind dense_activation(const Plan *plan, size_t position) {
    if (position + 1 < plan->count)
        return ACTIVATION_RELU;
    if (!plan->classifies)
        return ACTIVATION_LINEAR;
    return plan->items[position].units == 1 ? ACTIVATION_SIGMOID : ACTIVATION_SOFTMAX;
}

static bool build(Model *model, const Plan *plan, size_t inputs, uint64_t seed, Error *error) {
    size_t seen[LAYER_KINDS] = {0}, places[MAX_RNNS];
    for (size_t k = 0; k < plan->count; k++) {
        Item item = plan->items[k];
        places[k] = model->layer_count;
        Phrase name = phrase("%s_%zu", layer_kind_name(item.kind), ++seen[item.kind]);
        Layer *layer = model_add(model, item.kind, name.text);
        layer->mask_zero = item.kind == LAYER_EMBEDDING && plan->masks;
        if (!allocate_weights(layer, inputs, item.units, error))
            return false;

        inputs = item.units;
        if (k == plan->last_recurrent && !plan->per_step)
            model_add_final_state(model);
        if (item.kind == LAYER_DENSE)
            model_add_activation(model, (Activation){dense_activation(plan, k)});
    }
    if (!model_finish(model, error))
        return false;
    for (size_t k = 0; k < plan->count; k++) {
        // Training's shuffles take the streams from 0 up.
        Random random = random_stream(seed, UINT64_MAX - k);
        Layer *layer = &model->layers[places[k]];
        draw_weights(layer, layer->directions[0].weights, &random);
    }
    return true;
}

bool train_check_layers(const char *layers, const char *task, Error *error) {
    return parse_plan(layers, &(Plan){.is_language = string_equal(task, "language")}, error) ||
           FAIL_WITHIN(error, "--layers");
}

Model *train_new_model(const char *layers, const Dataset *data, const char *task, uint64_t seed, Error *error) {
    if (!train_has_labels(data, error) || !blas_load(error))
        return NULL;
    Plan plan = {.is_language = string_equal(task, "language")};
    size_t inputs = data->features;
    Model *model = model_new(layers, "rnnscope");
    model->steps = data->steps;
    model->features = data->features;
    if (parse_plan(layers, &plan, error) &&
        (plan.is_language ? fit_next_tokens(&plan, data, error) : fit_labels(&plan, data, task, error)) &&
        fit_inputs(&plan, data, &inputs, error) && build(model, &plan, inputs, seed, error))
        return model;
    error_prefix(error, "--layers");
    model_release(model);
    return NULL;
}
