// The tree of stages, and the model's layers from one path through it.
#include "formats/onnx/onnx.h"

#include <string.h>

Stage stage_after(const Walk *walk, size_t parent, Role role, LayerKind kind) {
    Layer layer = {
        .kind = kind,
        .direction_count = 1,
        .activation = {ACTIVATION_TANH},
        .gate_activation = {ACTIVATION_SIGMOID},
        .window = {.size = 1, .stride = 1, .dilation = 1},
    };
    return (Stage){role, parent, layer, walk->stages[parent].shape, walk->node};
}

bool walk_tensor(Walk *walk, Tensor *tensor, size_t rows, size_t columns) {
    size_t count = size_product(rows, columns);
    *tensor = (Tensor){rows, columns, arena_allocate(&walk->arena, count, sizeof(float), walk->error)};
    return tensor->values && walk_count_work(walk, count);
}

float *stage_weights(Walk *walk, Stage *stage, WeightKind kind, size_t rows, size_t columns) {
    Tensor *tensor = &stage->layer.directions[0].weights[kind];
    return walk_tensor(walk, tensor, rows, columns) ? tensor->values : NULL;
}

bool tensors_equal(const Tensor *a, const Tensor *b) {
    return a->rows == b->rows && a->columns == b->columns &&
           (!a->values ||
            memcmp((const void *)a->values, (const void *)b->values, a->rows * a->columns * sizeof(float)) == 0);
}

static bool directions_equal(const Direction *a, const Direction *b) {
    for (WeightKind kind = 0; kind < WEIGHT_KINDS; kind++)
        if (!tensors_equal(&a->weights[kind], &b->weights[kind]))
            return false;
    return a->reads_backwards == b->reads_backwards && a->writes_backwards == b->writes_backwards;
}

static bool windows_equal(const Window *a, const Window *b) {
    return a->size == b->size && a->stride == b->stride && a->dilation == b->dilation &&
           a->pad_before == b->pad_before && a->pad_after == b->pad_after && a->pad_same == b->pad_same &&
           a->pad_odd_before == b->pad_odd_before;
}

bool activations_equal(Activation a, Activation b) {
    return a.kind == b.kind && a.alpha == b.alpha;
}

bool layers_equal(const Layer *a, const Layer *b) {
    return a->kind == b->kind && a->direction_count == b->direction_count &&
           activations_equal(a->activation, b->activation) &&
           activations_equal(a->gate_activation, b->gate_activation) && a->reset_after == b->reset_after &&
           a->merge == b->merge && a->epsilon == b->epsilon && windows_equal(&a->window, &b->window) &&
           a->reduction == b->reduction && a->repeats == b->repeats &&
           directions_equal(&a->directions[0], &b->directions[0]) &&
           directions_equal(&a->directions[1], &b->directions[1]);
}

bool stage_add(Walk *walk, Stage stage, size_t *index) {
    if (!stage.shape.steps || !stage.shape.width)
        return FAIL(walk->error, "has %zu steps of %zu features, which is none; export the model again",
                    stage.shape.steps, stage.shape.width);
    if (!within_limit(stage.shape.steps, MAX_STEPS, "steps", "export it with a length that varies", walk->error) ||
        !within_limit(stage.shape.width, MAX_WIDTH - 1, "features", "export a smaller model", walk->error))
        return false;
    const Tensor *kernel = &stage.layer.directions[0].weights[WEIGHT_KERNEL];
    for (*index = STAGE_INPUT + 1; *index < walk->stage_count; ++*index) {
        const Stage *known = &walk->stages[*index];
        if (known->parent != stage.parent || known->role != stage.role || known->shape.width != stage.shape.width)
            continue;
        if (!walk_count_work(walk, kernel->rows * kernel->columns / 4))
            return false;
        if (layers_equal(&known->layer, &stage.layer) &&
            (!stage.columns || memcmp(known->columns, stage.columns, stage.shape.width * sizeof(size_t)) == 0))
            return true;
    }
    *index = walk->stage_count;
    if (*index == MAX_STAGES)
        return FAIL_PAST_LIMIT(walk->error, "comes after more than %d layers, the limit; export a smaller model",
                               MAX_STAGES);
    APPEND(walk->stages, walk->stage_count, stage);
    return true;
}

size_t stage_across_steps(const Walk *walk, size_t stage) {
    while (stage > STAGE_INPUT && layer_is_rowwise(&walk->stages[stage].layer))
        stage = walk->stages[stage].parent;
    return stage;
}

// Node names are paths or numbers, so layers are named as Keras names them: lstm, lstm_1, dense.
static void add_layer(Model *model, const Layer *source) {
    size_t earlier = 0;
    for (size_t l = 0; l < model->layer_count; l++)
        earlier += model->layers[l].kind == source->kind && !model->layers[l].implicit;
    const char *kind = layer_kind_name(source->kind);
    Layer *layer =
        model_add(model, source->kind, (earlier ? phrase("%s_%zu", kind, earlier) : phrase("%s", kind)).text);
    char *name = layer->name;
    *layer = *source;
    layer->name = name;
    for (size_t d = 0; d < layer->direction_count; d++) {
        for (WeightKind w = 0; w < WEIGHT_KINDS; w++) {
            Tensor *tensor = &layer->directions[d].weights[w];
            if (tensor->values)
                tensor->values = duplicate(tensor->values, tensor->rows * tensor->columns, sizeof(float));
        }
    }
}

// The last step is picked before the layers that work on each row, which is where its author put it.
static void add_last_step(Model *model, const Layer *source) {
    add_layer(model, source);
    size_t at = model->layer_count - 1;
    Layer last = model->layers[at];
    for (; at > 1 && layer_is_rowwise(&model->layers[at - 1]); at--)
        model->layers[at] = model->layers[at - 1];
    if (at > 0 && layer_is_recurrent(&model->layers[at - 1])) {
        last.implicit = true;
        string_replace(&last.name, model->layers[at - 1].name);
    }
    model->layers[at] = last;
}

static bool ends_in_weights(const Model *model) {
    LayerKind kind = model->layer_count ? model->layers[model->layer_count - 1].kind : LAYER_IDENTITY;
    return kind == LAYER_DENSE || kind == LAYER_CONV1D || kind == LAYER_BATCH_NORM || kind == LAYER_LAYER_NORM;
}

static bool changes_nothing(const Layer *scale) {
    const Tensor *weights = scale->directions[0].weights;
    for (size_t k = 0; k < weights[WEIGHT_KERNEL].columns; k++)
        if (weights[WEIGHT_KERNEL].values[k] != 1 || weights[WEIGHT_BIAS].values[k] != 0)
            return false;
    return true;
}

static void add_scale(Model *model, const Layer *scale) {
    if (!ends_in_weights(model)) {
        add_layer(model, scale);
    } else {
        const Tensor *by = scale->directions[0].weights;
        Tensor *weights = model->layers[model->layer_count - 1].directions[0].weights;
        Tensor *kernel = &weights[WEIGHT_KERNEL], *bias = &weights[WEIGHT_BIAS];
        if (!bias->values)
            *bias = (Tensor){1, kernel->columns, NEW(float, kernel->columns)};
        for (size_t k = 0; k < kernel->rows * kernel->columns; k++)
            kernel->values[k] *= by[WEIGHT_KERNEL].values[k % kernel->columns];
        for (size_t k = 0; k < kernel->columns; k++)
            bias->values[k] = bias->values[k] * by[WEIGHT_KERNEL].values[k] + by[WEIGHT_BIAS].values[k];
    }
    Layer *last = &model->layers[model->layer_count - 1];
    if (last->kind == LAYER_BATCH_NORM && changes_nothing(last)) {
        free(last->directions[0].weights[WEIGHT_KERNEL].values);
        free(last->directions[0].weights[WEIGHT_BIAS].values);
        free(last->name);
        model->layer_count--;
    }
}

// Stages that flip or merge are made only where a recurrent layer comes before them.
static void edit_recurrent(Model *model, const Stage *stage) {
    for (size_t l = model->layer_count; l-- > 0;) {
        Layer *layer = &model->layers[l];
        if (!layer_is_recurrent(layer))
            continue;
        if (stage->role == ROLE_MERGE)
            layer->merge = stage->layer.merge;
        for (size_t d = 0; stage->role == ROLE_FLIP && d < layer->direction_count; d++)
            layer->directions[d].writes_backwards = !layer->directions[d].writes_backwards;
        return;
    }
}

static void add_stage(Model *model, const Stage *stage) {
    const Layer *layer = &stage->layer;
    if (stage->role == ROLE_SCALE)
        add_scale(model, layer);
    else if (stage->role == ROLE_FINAL)
        model_add_final_state(model);
    else if (stage->role != ROLE_LAYER)
        edit_recurrent(model, stage);
    else if (layer->kind == LAYER_ACTIVATION && ends_in_weights(model))
        model_add_activation(model, layer->activation);
    else if (layer->kind == LAYER_REDUCE && layer->reduction == REDUCE_LAST)
        add_last_step(model, layer);
    else
        add_layer(model, layer);
}

// A choice of features is a dense layer of zeros and ones.
static bool spell_columns(Walk *walk, Stage *stage) {
    size_t width = stage->shape.width;
    float *kernel = stage_weights(walk, stage, WEIGHT_KERNEL, walk->stages[stage->parent].shape.width, width);
    for (size_t k = 0; kernel && k < width; k++)
        kernel[stage->columns[k] * width + k] = 1;
    stage->role = ROLE_LAYER;
    return kernel != NULL;
}

static bool refuse_part(Walk *walk, const Stage *stage) {
    if (stage->role != ROLE_TERM)
        FAIL(walk->error, "is supported only inside a layer normalisation or a GELU; " EXPORT_WITHOUT);
    else if (walk->graph->has_cell)
        FAIL(walk->error, NOT_A_CHAIN);
    else
        FAIL(walk->error, "is no part of a standard cell that runs for two steps or more; open the PyTorch or Keras "
                          "file itself");
    return onnx_fail_at(stage->node, walk->error);
}

bool onnx_emit(Walk *walk, size_t stage, Model *model) {
    uint16_t path[MAX_STAGES];
    size_t count = 0;
    for (; stage > STAGE_INPUT; stage = walk->stages[stage].parent) {
        Role role = walk->stages[stage].role;
        if (role == ROLE_COLUMNS && !spell_columns(walk, &walk->stages[stage]))
            return false;
        if (role >= ROLE_MEAN)
            return refuse_part(walk, &walk->stages[stage]);
        path[count++] = (uint16_t)stage;
    }
    while (count-- > 0)
        add_stage(model, &walk->stages[path[count]]);
    return true;
}
