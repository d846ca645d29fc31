// The stages of a walk: adding them, comparing them, and looking back through them.
#include "formats/onnx/onnx.h"

#include <string.h>

Stage stage_after(const Walk *walk, size_t parent, Role role, LayerKind kind) {
    Layer layer = layer_new(kind);
    layer.mask_rule = kind == LAYER_CONCATENATE || kind == LAYER_ELEMENTWISE ? MASKS_NONE : MASKS_ANY;
    const Stage *before = &walk->stages[parent];
    return (Stage){role, parent, layer, before->shape, walk->node, .has_terms = role == ROLE_TERM || before->has_terms};
}

bool stage_set_others(Walk *walk, Stage *stage, const size_t *others, size_t count) {
    size_t *copy = arena_allocate(&walk->arena, count, sizeof(size_t), walk->error);
    for (size_t k = 0; copy && k < count; k++)
        copy[k] = others[k];
    stage->others = copy;
    stage->other_count = count;
    return copy != NULL;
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
    if (a->rows != b->rows || a->columns != b->columns || !a->values || !b->values)
        return !a->values && !b->values;
    return memcmp((const void *)a->values, (const void *)b->values, a->rows * a->columns * sizeof(float)) == 0;
}

bool weights_equal(const Layer *a, const Layer *b) {
    for (size_t d = 0; d < COUNT_OF(a->directions); d++)
        for (WeightKind kind = 0; kind < WEIGHT_KINDS; kind++)
            if (!tensors_equal(&a->directions[d].weights[kind], &b->directions[d].weights[kind]))
                return false;
    return true;
}

static bool directions_equal(const Direction *a, const Direction *b) {
    return a->reads_backwards == b->reads_backwards && a->writes_backwards == b->writes_backwards;
}

static bool indices_equal(Indices a, Indices b) {
    return a.start == b.start && a.stop == b.stop && a.stride == b.stride && a.single == b.single;
}

static bool lists_equal(const size_t *a, const size_t *b, size_t count) {
    return !count || (a && b && memcmp(a, b, count * sizeof(size_t)) == 0);
}

static bool windows_equal(const Window *a, const Window *b) {
    return a->size == b->size && a->stride == b->stride && a->dilation == b->dilation &&
           a->pad_before == b->pad_before && a->pad_after == b->pad_after && a->pad_same == b->pad_same &&
           a->pad_odd_before == b->pad_odd_before;
}

// The options that only a model with branches has.
static bool branches_equal(const Layer *a, const Layer *b) {
    return a->from_count == b->from_count && lists_equal(a->from, b->from, a->from_count) &&
           a->shape.width == b->shape.width && a->along_steps == b->along_steps && a->operation == b->operation &&
           indices_equal(a->rows, b->rows) && indices_equal(a->columns, b->columns) && a->signal == b->signal &&
           a->direction == b->direction && a->sums_steps[0] == b->sums_steps[0] &&
           a->sums_steps[1] == b->sums_steps[1] && a->heads == b->heads && a->scale == b->scale &&
           a->additive == b->additive && a->causal == b->causal && a->mask_value == b->mask_value &&
           a->zero_masked == b->zero_masked;
}

bool layers_equal(const Layer *a, const Layer *b) {
    return a->kind == b->kind && a->direction_count == b->direction_count &&
           activations_equal(a->activation, b->activation) &&
           activations_equal(a->gate_activation, b->gate_activation) && a->reset_after == b->reset_after &&
           a->cell_clip == b->cell_clip && a->merge == b->merge && a->epsilon == b->epsilon &&
           windows_equal(&a->window, &b->window) && windows_equal(&a->across, &b->across) &&
           a->frame.rows == b->frame.rows && a->frame.columns == b->frame.columns && a->reduction == b->reduction &&
           a->repeats == b->repeats && directions_equal(&a->directions[0], &b->directions[0]) &&
           directions_equal(&a->directions[1], &b->directions[1]) && branches_equal(a, b) && weights_equal(a, b);
}

bool stage_find(Walk *walk, const Stage *stage, size_t *index) {
    const Tensor *kernel = &stage->layer.directions[0].weights[WEIGHT_KERNEL];
    for (*index = STAGE_INPUT + 1; stage->role != ROLE_INPUT && *index < walk->stage_count; ++*index) {
        const Stage *known = &walk->stages[*index];
        if (known->parent != stage->parent || known->role != stage->role || known->shape.width != stage->shape.width ||
            known->other_count != stage->other_count || !lists_equal(known->others, stage->others, stage->other_count))
            continue;
        if (!walk_count_work(walk, kernel->rows * kernel->columns / 4))
            return false;
        if (layers_equal(&known->layer, &stage->layer) &&
            (!stage->columns || lists_equal(known->columns, stage->columns, stage->shape.width)))
            return true;
    }
    *index = NOT_FOUND;
    return true;
}

bool stage_add(Walk *walk, Stage stage, size_t *index) {
    if (!stage.shape.steps || !stage.shape.width)
        return FAIL(walk->error, "has %zu steps of %zu features, which is none; export the model again",
                    stage.shape.steps, stage.shape.width);
    size_t found;
    if (!within_limit(stage.shape.steps, MAX_STEPS, "steps", "export it with a length that varies", walk->error) ||
        !within_limit(stage.shape.width, MAX_WIDTH - 1, "features", "export a smaller model", walk->error) ||
        !stage_find(walk, &stage, &found))
        return false;
    if (found == NOT_FOUND && walk->stage_count == MAX_STAGES)
        return FAIL_PAST_LIMIT(walk->error, "comes after more than %d layers, the limit; export a smaller model",
                               MAX_STAGES);
    *index = found == NOT_FOUND ? walk->stage_count : found;
    if (found == NOT_FOUND)
        APPEND(walk->stages, walk->stage_count, stage);
    return true;
}

bool stage_append(Walk *walk, size_t *stage, LayerKind kind, size_t other, Shape shape) {
    Stage added = stage_after(walk, *stage, ROLE_LAYER, kind);
    added.shape = shape;
    if (kind == LAYER_RESHAPE)
        added.layer.shape = (Shape){.width = shape.width, .is_sequence = true};
    return (!other || stage_set_others(walk, &added, &other, 1)) && stage_add(walk, added, stage);
}

bool stage_activate(Walk *walk, size_t *stage, Activation activation) {
    Stage added = stage_after(walk, *stage, ROLE_LAYER, LAYER_ACTIVATION);
    added.layer.activation = activation;
    return stage_add(walk, added, stage);
}

// A mask goes through many a negation and scale, which together are one.
bool stage_scale(Walk *walk, size_t *stage, double factor, double offset) {
    size_t indicator;
    double levels[2];
    if (stage_levels(walk, *stage, &indicator, levels)) {
        *stage = indicator;
        offset += factor * levels[0];
        factor *= levels[1] - levels[0];
        if (factor == 1 && offset == 0)
            return true;
    }
    Stage added = stage_after(walk, *stage, ROLE_SCALE, LAYER_BATCH_NORM);
    added.layer.rescales = true;
    float *factors = stage_weights(walk, &added, WEIGHT_KERNEL, 1, added.shape.width);
    float *offsets = stage_weights(walk, &added, WEIGHT_BIAS, 1, added.shape.width);
    for (size_t k = 0; factors && offsets && k < added.shape.width; k++) {
        factors[k] = (float)factor;
        offsets[k] = (float)offset;
    }
    return factors && offsets && stage_add(walk, added, stage);
}

bool stage_ones(Walk *walk, size_t *stage) {
    static const size_t first = 0;
    Stage column = stage_after(walk, *stage, ROLE_COLUMNS, LAYER_DENSE);
    column.columns = &first;
    column.shape.width = 1;
    return (walk->stages[*stage].shape.width == 1 || stage_add(walk, column, stage)) && stage_scale(walk, stage, 0, 1);
}

bool stage_reduce(Walk *walk, size_t *stage, Reduction reduction) {
    Stage added = stage_after(walk, *stage, ROLE_LAYER, LAYER_REDUCE);
    added.layer.reduction = reduction;
    added.shape = (Shape){1, added.shape.width * (reduction == REDUCE_FLATTEN ? added.shape.steps : 1)};
    return stage_add(walk, added, stage);
}

bool stage_final_state(Walk *walk, size_t *stage, Signal signal, size_t direction) {
    Stage added = stage_after(walk, *stage, ROLE_LAYER, LAYER_FINAL_STATE);
    added.layer.signal = signal;
    added.layer.direction = direction;
    added.shape = (Shape){1, added.shape.width / walk->stages[*stage].layer.direction_count};
    return stage_add(walk, added, stage);
}

float *stage_constant(Walk *walk, size_t steps, size_t width, Stage *stage) {
    *stage = stage_after(walk, STAGE_PADDING, ROLE_LAYER, LAYER_CONSTANT);
    stage->shape = (Shape){steps, width, steps > 1};
    return stage_weights(walk, stage, WEIGHT_KERNEL, steps, width);
}

bool stage_back(const Walk *walk, size_t *stage, Role role) {
    bool found = *stage > STAGE_INPUT && walk->stages[*stage].role == role;
    *stage = found ? walk->stages[*stage].parent : *stage;
    return found;
}

bool stage_back_activation(const Walk *walk, size_t *stage, ActivationKind kind) {
    const Layer *layer = &walk->stages[*stage].layer;
    return layer->kind == LAYER_ACTIVATION && layer->activation.kind == kind && stage_back(walk, stage, ROLE_LAYER);
}

// Only a scale that is the same for every feature.
bool stage_back_scale(const Walk *walk, size_t *stage, double *factor, double *offset) {
    if (walk->stages[*stage].role != ROLE_SCALE)
        return false;
    const Tensor *weights = walk->stages[*stage].layer.directions[0].weights;
    for (size_t k = 0; k < weights[WEIGHT_KERNEL].columns; k++)
        if (weights[WEIGHT_KERNEL].values[k] != weights[WEIGHT_KERNEL].values[0] ||
            weights[WEIGHT_BIAS].values[k] != weights[WEIGHT_BIAS].values[0])
            return false;
    *factor = weights[WEIGHT_KERNEL].values[0];
    *offset = weights[WEIGHT_BIAS].values[0];
    return stage_back(walk, stage, ROLE_SCALE);
}

bool stage_is_mean(const Stage *stage) {
    return stage->layer.kind == LAYER_POOL2D && stage->layer.reduction == REDUCE_MEAN && stage->shape.width == 1 &&
           stage->layer.frame.rows == 1 && stage->layer.across.size == stage->layer.frame.columns;
}

bool stage_is_centred(const Walk *walk, size_t stage) {
    const Stage *centred = &walk->stages[stage];
    return centred->layer.kind == LAYER_ELEMENTWISE && centred->layer.operation == ARITHMETIC_SUBTRACT &&
           stage_is_mean(&walk->stages[centred->others[0]]) &&
           walk->stages[centred->others[0]].parent == centred->parent;
}

bool stage_levels(const Walk *walk, size_t stage, size_t *indicator, double levels[2]) {
    double factor = 1, offset = 0;
    stage_back_scale(walk, &stage, &factor, &offset);
    *indicator = stage;
    levels[0] = offset;
    levels[1] = factor + offset;
    const Feed *feed = stage_origin(walk, stage);
    // Only ones are ever zeroed by a mask.
    const Layer *before = &walk->stages[walk->stages[stage].parent].layer;
    bool counts_steps =
        walk->stages[stage].layer.kind == LAYER_SET_MASK && before->kind == LAYER_SET_MASK && before->zero_masked;
    return (feed && feed->is_boolean) || counts_steps || stage_back_activation(walk, &stage, ACTIVATION_STEP);
}

Feed *stage_feed(const Walk *walk, size_t stage) {
    for (size_t k = 0; stage && k < walk->graph->input_count; k++)
        if (walk->feeds[k].stage == stage)
            return &walk->feeds[k];
    return NULL;
}

Feed *stage_origin(const Walk *walk, size_t stage) {
    while (walk->stages[stage].role == ROLE_COLUMNS || walk->stages[stage].layer.kind == LAYER_SELECT ||
           walk->stages[stage].layer.kind == LAYER_RESHAPE)
        stage = walk->stages[stage].parent;
    return stage_feed(walk, stage);
}

bool stage_is_rowwise(const Stage *stage) {
    const Layer *layer = &stage->layer;
    return layer_is_rowwise(layer) || layer->kind == LAYER_ELEMENTWISE ||
           (layer->kind == LAYER_CONCATENATE && !layer->along_steps);
}

bool stage_may_mix(const Walk *walk, size_t stage) {
    while (stage_is_rowwise(&walk->stages[stage]))
        stage = walk->stages[stage].parent;
    return walk->lenient || walk->stages[stage].role != ROLE_INPUT;
}
