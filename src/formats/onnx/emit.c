// Makes the model's layers from the stages.
//
// A run is stages of which each is read by the next alone. Within one, a stage may become a part of a layer before it.
#include "formats/onnx/onnx.h"

#include <limits.h>
#include <string.h>

typedef struct {
    Walk *walk;
    Model *model;
    uint16_t readers[MAX_STAGES], next[MAX_STAGES];
    size_t values[MAX_STAGES];
    bool is_chain;
    size_t first, source; // the run's first layer, and the value that it reads
} Emitter;

static size_t current(const Emitter *emitter) {
    return emitter->model->layer_count > emitter->first ? model_last_value(emitter->model) : emitter->source;
}

// NULL while the run has no layer.
static Layer *last_layer(const Emitter *emitter) {
    Model *model = emitter->model;
    return model->layer_count > emitter->first ? &model->layers[model->layer_count - 1] : NULL;
}

static bool name_is_taken(const Model *model, const char *name) {
    for (size_t l = 0; l < model->layer_count; l++)
        if (string_equal(model->layers[l].name, name))
            return true;
    return false;
}

// A file's node names are paths or numbers, so layers are named as Keras names them: lstm, lstm_1, dense.
static char *new_name(const Model *model, const char *stem) {
    char *name = string_copy(stem);
    for (size_t k = 1; name_is_taken(model, name); k++) {
        free(name);
        name = string_format("%s_%zu", stem, k);
    }
    return name;
}

static Layer *add_from(Emitter *emitter, LayerKind kind, const size_t *from, size_t count) {
    char *name = new_name(emitter->model, layer_kind_name(kind));
    Layer *layer = model_add_from(emitter->model, kind, name, from, count);
    free(name);
    return layer;
}

static Layer *add_next(Emitter *emitter, LayerKind kind) {
    return add_from(emitter, kind, &(size_t){current(emitter)}, 1);
}

static void add_layer(Emitter *emitter, const Stage *stage) {
    Model *model = emitter->model;
    bool is_named = emitter->walk->graph->format && stage->node && stage->node->name[0] &&
                    !strchr(stage->node->name, ' ') && stage->role == ROLE_LAYER &&
                    stage->layer.directions[0].weights[WEIGHT_KERNEL].values && stage->parent;
    Layer layer = stage->layer;
    layer.name = new_name(model, is_named ? stage->node->name : layer_kind_name(layer.kind));
    layer.from_count = stage->parent ? 1 + stage->other_count : 0;
    layer.from = layer.from_count ? NEW(size_t, layer.from_count) : NULL;
    for (size_t k = 0; k < layer.from_count; k++)
        layer.from[k] = k ? emitter->values[stage->others[k - 1]] : current(emitter);
    layer_copy_weights(&layer);
    APPEND(model->layers, model->layer_count, layer);
}

// The first of the layers at the end of the run that work on each row.
static size_t rowwise_from(const Emitter *emitter) {
    const Layer *layers = emitter->model->layers;
    size_t at = emitter->model->layer_count;
    while (at > emitter->first + emitter->is_chain && layer_is_rowwise(&layers[at - 1]) &&
           layers[at - 1].kind != LAYER_EMBEDDING)
        at--;
    return at;
}

// The recurrent layer in the run after which there are only such layers, or NULL.
static Layer *recurrent_before(const Emitter *emitter) {
    size_t at = rowwise_from(emitter);
    Layer *layer = at > emitter->first ? &emitter->model->layers[at - 1] : NULL;
    return layer && layer_is_recurrent(layer) ? layer : NULL;
}

// The last step is picked before the layers that work on each row, which is where its author put it.
static void add_last_step(Emitter *emitter, const Stage *stage) {
    Model *model = emitter->model;
    Layer *before = last_layer(emitter);
    if (before && before->kind == LAYER_SELECT && before->rows.stride == -1 && before->rows.start == -1) {
        before->rows = (Indices){.single = true};
        return;
    }
    size_t to = rowwise_from(emitter);
    bool is_part = recurrent_before(emitter) || (before && before->kind == LAYER_DOT);
    add_layer(emitter, stage);
    size_t at = model->layer_count - 1;
    Layer last = model->layers[at];
    for (; at > to; at--) {
        model->layers[at] = model->layers[at - 1];
        layer_set_sources(&model->layers[at], &at, 1);
    }
    layer_set_sources(&last, at > emitter->first ? &at : &emitter->source, 1);
    last.implicit = is_part;
    if (is_part)
        string_replace(&last.name, model->layers[at - 1].name);
    model->layers[at] = last;
}

static bool ends_in_weights(const Emitter *emitter) {
    LayerKind kind = last_layer(emitter) ? last_layer(emitter)->kind : LAYER_IDENTITY;
    return kind == LAYER_DENSE || kind == LAYER_CONV1D || kind == LAYER_CONV2D || kind == LAYER_BATCH_NORM ||
           kind == LAYER_LAYER_NORM;
}

// Whether the scale's columns repeat after so many, as they do for the channels of a frame.
static bool repeats_after(const Tensor *by, size_t period) {
    for (size_t k = period; k < by[WEIGHT_KERNEL].columns; k++)
        if (by[WEIGHT_KERNEL].values[k] != by[WEIGHT_KERNEL].values[k - period] ||
            by[WEIGHT_BIAS].values[k] != by[WEIGHT_BIAS].values[k - period])
            return false;
    return true;
}

static bool changes_nothing(const Layer *scale) {
    const Tensor *weights = scale->directions[0].weights;
    for (size_t k = 0; k < weights[WEIGHT_KERNEL].columns; k++)
        if (weights[WEIGHT_KERNEL].values[k] != 1 || weights[WEIGHT_BIAS].values[k] != 0)
            return false;
    return true;
}

static void add_scale(Emitter *emitter, const Stage *stage) {
    const Tensor *by = stage->layer.directions[0].weights;
    Tensor *weights = ends_in_weights(emitter) ? last_layer(emitter)->directions[0].weights : NULL;
    if (!weights || !repeats_after(by, weights[WEIGHT_KERNEL].columns)) {
        add_layer(emitter, stage);
    } else {
        Tensor *kernel = &weights[WEIGHT_KERNEL], *bias = &weights[WEIGHT_BIAS];
        if (!bias->values)
            *bias = (Tensor){1, kernel->columns, NEW(float, kernel->columns)};
        for (size_t k = 0; k < kernel->rows * kernel->columns; k++)
            kernel->values[k] *= by[WEIGHT_KERNEL].values[k % kernel->columns];
        for (size_t k = 0; k < kernel->columns; k++)
            bias->values[k] = bias->values[k] * by[WEIGHT_KERNEL].values[k] + by[WEIGHT_BIAS].values[k];
    }
    Layer *last = &emitter->model->layers[emitter->model->layer_count - 1];
    if (last->kind == LAYER_BATCH_NORM && changes_nothing(last)) {
        free(last->directions[0].weights[WEIGHT_KERNEL].values);
        free(last->directions[0].weights[WEIGHT_BIAS].values);
        free(last->name);
        free(last->from);
        emitter->model->layer_count--;
    }
}

static void add_flip(Emitter *emitter) {
    Layer *layer = recurrent_before(emitter);
    for (size_t d = 0; layer && d < layer->direction_count; d++)
        layer->directions[d].writes_backwards = !layer->directions[d].writes_backwards;
    if (!layer)
        add_next(emitter, LAYER_SELECT)->rows = (Indices){-1, LONG_MIN, -1};
}

// The stage comes straight after the recurrent layer, or after its final states.
static void add_merge(Emitter *emitter, const Stage *stage) {
    Layer *layer = last_layer(emitter);
    if (layer && layer->kind == LAYER_REDUCE)
        layer--;
    if (layer && layer_is_recurrent(layer)) {
        layer->merge = stage->layer.merge;
        return;
    }
    size_t both = current(emitter), halves[2];
    long width = (long)stage->shape.width;
    for (long d = 0; d < 2; d++) {
        add_from(emitter, LAYER_SELECT, &both, 1)->columns = (Indices){d * width, (d + 1) * width, 1};
        halves[d] = current(emitter);
    }
    Merge merge = stage->layer.merge;
    add_from(emitter, LAYER_ELEMENTWISE, halves, 2)->operation = merge == MERGE_SUM       ? ARITHMETIC_ADD
                                                                 : merge == MERGE_PRODUCT ? ARITHMETIC_MULTIPLY
                                                                                          : ARITHMETIC_AVERAGE;
}

static void add_final_states(Emitter *emitter) {
    if (last_layer(emitter)) {
        model_add_final_state(emitter->model);
        return;
    }
    size_t states[2];
    for (size_t d = 0; d < 2; d++) {
        Layer *layer = add_from(emitter, LAYER_FINAL_STATE, &emitter->source, 1);
        layer->signal = SIGNAL_H;
        layer->direction = d;
        states[d] = current(emitter);
    }
    add_from(emitter, LAYER_CONCATENATE, states, 2);
}

// The longest run of evenly spaced columns from `first` on.
static size_t even_columns(const Stage *stage, size_t first, Indices *indices) {
    const size_t *columns = stage->columns + first;
    size_t left = stage->shape.width - first, count = 1;
    long start = (long)columns[0], stride = left > 1 && columns[1] != columns[0] ? (long)columns[1] - start : 1;
    while (count < left && (long)columns[count] == start + (long)count * stride)
        count++;
    long stop = (long)columns[count - 1] + (stride > 0 ? 1 : -1);
    *indices = (Indices){start, stop < 0 ? LONG_MIN : stop, stride};
    return count;
}

static bool select_columns(Emitter *emitter, const Stage *stage) {
    enum { MOST_PARTS = 4 };
    Indices parts[MOST_PARTS];
    size_t count = 0, done = 0, whole = current(emitter), values[MOST_PARTS];
    while (count < MOST_PARTS && done < stage->shape.width)
        done += even_columns(stage, done, &parts[count++]);
    if (done < stage->shape.width)
        return false;
    for (size_t k = 0; k < count; k++) {
        add_from(emitter, LAYER_SELECT, &whole, 1)->columns = parts[k];
        values[k] = current(emitter);
    }
    if (count > 1)
        add_from(emitter, LAYER_CONCATENATE, values, count);
    return true;
}

// How many planes the columns interleave, as when a picture with its channels first is given them last; or 0.
static size_t planes_interleaved(const Stage *stage, size_t inputs) {
    const size_t *columns = stage->columns;
    size_t width = stage->shape.width, plane = width > 1 ? columns[1] : 0, planes = 1;
    while (planes < width && columns[planes] != 1)
        planes++;
    if (!plane || width != inputs || width % (plane * planes))
        return 0;
    for (size_t k = 0, block = plane * planes; k < width; k++)
        if (columns[k] != k / block * block + k % planes * plane + k % block / planes)
            return 0;
    return planes;
}

// A chain has no layer that selects, so there a choice of features is a dense layer of zeros and ones.
static bool add_columns(Emitter *emitter, Stage stage) {
    Walk *walk = emitter->walk;
    if (!emitter->is_chain && select_columns(emitter, &stage))
        return true;
    size_t inputs = walk->stages[stage.parent].shape.width, width = stage.shape.width;
    size_t planes = emitter->is_chain ? 0 : planes_interleaved(&stage, inputs);
    if (planes) {
        stage.layer.kind = LAYER_CONV2D;
        stage.layer.frame = (Frame){width / stage.columns[1], stage.columns[1], 1};
        stage.layer.window.size = stage.layer.window.stride = inputs = width = planes;
    }
    if (!emitter->is_chain && size_product(inputs, width) > MAX_WIDTH) {
        FAIL(walk->error, "puts %zu features in an order that no layer does; " EXPORT_WITHOUT, width);
        return stage.node && onnx_fail_at(stage.node, walk->error);
    }
    float *kernel = stage_weights(walk, &stage, WEIGHT_KERNEL, inputs, width);
    for (size_t k = 0; kernel && k < width; k++)
        kernel[(planes ? k : stage.columns[k]) * width + k] = 1;
    if (kernel)
        add_layer(emitter, &stage);
    return kernel != NULL;
}

// Scores that no softmax has made attention of.
static void add_scores(Emitter *emitter, Stage stage) {
    float scale = stage.layer.scale;
    stage.layer.scale = 1;
    add_layer(emitter, &stage);
    if (scale == 1)
        return;
    size_t factors[] = {current(emitter), current(emitter) + 1};
    add_from(emitter, LAYER_CONSTANT, NULL, 0)->directions[0].weights[WEIGHT_KERNEL] =
        (Tensor){1, 1, duplicate(&scale, 1, sizeof scale)};
    add_from(emitter, LAYER_ELEMENTWISE, factors, 2)->operation = ARITHMETIC_MULTIPLY;
}

static bool refuse_part(Walk *walk, const Stage *stage) {
    if (stage->role == ROLE_UNMASKED)
        FAIL(walk->error,
             "its cell is masked, and a step is read before masking; open the PyTorch or Keras file itself");
    else
        FAIL(walk->error, "is supported only inside %s; " EXPORT_WITHOUT,
             stage->role == ROLE_ERF ? "a GELU" : "attention, with a softmax over the keys after it");
    return onnx_fail_at(stage->node, walk->error);
}

static bool add_stage(Emitter *emitter, const Stage *stage) {
    const Layer *layer = &stage->layer;
    bool are_scores = stage->role == ROLE_SCORES;
    if (stage->role >= ROLE_PAIRS ||
        (are_scores && (layer->heads > 1 || layer->causal || layer->additive ||
                        emitter->walk->stages[stage->others[0]].layer.kind == LAYER_SET_MASK)))
        return refuse_part(emitter->walk, stage);
    if (stage->role == ROLE_COLUMNS)
        return add_columns(emitter, *stage);
    if (are_scores)
        add_scores(emitter, *stage);
    else if (stage->role == ROLE_SCALE)
        add_scale(emitter, stage);
    else if (stage->role == ROLE_FINAL)
        add_final_states(emitter);
    else if (stage->role == ROLE_FLIP)
        add_flip(emitter);
    else if (stage->role == ROLE_MERGE)
        add_merge(emitter, stage);
    else if (layer->kind == LAYER_ACTIVATION && ends_in_weights(emitter))
        model_add_activation(emitter->model, layer->activation);
    else if (layer->kind == LAYER_REDUCE && layer->reduction == REDUCE_LAST)
        add_last_step(emitter, stage);
    else
        add_layer(emitter, stage);
    return true;
}

// A layer that the graph calls twice has one set of weights.
static void share_weights(Model *model) {
    for (size_t l = 0; l < model->layer_count; l++) {
        const Layer *layer = &model->layers[l];
        bool is_learned = layer_is_recurrent(layer) || layer->kind == LAYER_DENSE || layer->kind == LAYER_EMBEDDING ||
                          layer->kind == LAYER_CONV1D || layer->kind == LAYER_CONV2D;
        for (size_t owner = 0; is_learned && !layer->shares && owner < l; owner++) {
            const Layer *other = &model->layers[owner];
            if (other->kind != layer->kind || other->reset_after != layer->reset_after ||
                other->cell_clip != layer->cell_clip || other->window.size != layer->window.size ||
                other->across.size != layer->across.size || !weights_equal(layer, other))
                continue;
            model_share_weights(model, l, owner + 1);
        }
    }
}

static void count_readers(Emitter *emitter, const bool *needed, const size_t *outputs, size_t count) {
    const Walk *walk = emitter->walk;
    emitter->is_chain = count == 1;
    for (size_t k = 0; k < count; k++)
        emitter->readers[outputs[k]] = 2;
    for (size_t s = STAGE_INPUT + 1; s < walk->stage_count; s++) {
        const Stage *stage = &walk->stages[s];
        if (!needed[s])
            continue;
        for (size_t k = 0; k <= stage->other_count; k++)
            emitter->readers[stage_source(stage, k)] = MIN(emitter->readers[stage_source(stage, k)] + 1, 2);
        if (!stage->other_count && walk->stages[stage->parent].role != ROLE_INPUT)
            emitter->next[stage->parent] = (uint16_t)s;
        emitter->is_chain &= stage->layer.kind < LAYER_CONV2D && !stage->other_count &&
                             (stage->layer.kind != LAYER_EMBEDDING || stage->parent == STAGE_INPUT);
    }
}

static void add_inputs(Emitter *emitter, const bool *needed) {
    const Walk *walk = emitter->walk;
    Model *model = emitter->model;
    for (size_t k = 0; k < walk->graph->input_count; k++) {
        const Feed *feed = &walk->feeds[k];
        if (!feed->stage || !needed[feed->stage])
            continue;
        Shape shape = walk->stages[feed->stage].shape;
        shape.steps = feed->is_open ? 0 : shape.steps;
        model->main_input = k == walk->main ? model->input_count : model->main_input;
        emitter->values[feed->stage] = model_add_input(model, walk->graph->inputs[k]->name, shape);
        Port *port = &model->inputs[model->input_count - 1];
        port->rank = feed->port.rank;
        memcpy(port->dimensions, feed->port.dimensions, sizeof port->dimensions);
    }
}

static bool add_run(Emitter *emitter, size_t stage) {
    const Stage *stages = emitter->walk->stages;
    emitter->first = emitter->model->layer_count;
    emitter->source = emitter->values[stages[stage].parent];
    for (;; stage = emitter->next[stage]) {
        if (!add_stage(emitter, &stages[stage]) ||
            !within_limit(emitter->model->layer_count, MAX_LAYERS, "layers", ONNX_UNROLLED, emitter->walk->error))
            return false;
        emitter->values[stage] = current(emitter);
        if (emitter->readers[stage] > 1 || !emitter->next[stage])
            return true;
    }
}

bool onnx_emit(Walk *walk, const bool *needed, size_t *outputs, size_t count, Model *model) {
    Emitter *emitter = NEW(Emitter, 1);
    emitter->walk = walk;
    emitter->model = model;
    count_readers(emitter, needed, outputs, count);
    add_inputs(emitter, needed);
    bool ok = true;
    for (size_t s = STAGE_INPUT; ok && s < walk->stage_count; s++)
        ok = !needed[s] || emitter->values[s] || add_run(emitter, s);
    for (size_t k = 0; k < count; k++)
        outputs[k] = emitter->values[outputs[k]];
    if (ok && !emitter->is_chain)
        share_weights(model);
    free(emitter);
    return ok;
}
