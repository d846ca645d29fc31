// Packs a model's weights.
#include "engine/forward/forward.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

enum { CACHE_LINE = 64 };

// calloc leaves large blocks untouched until they are used, which aligned_alloc and memset would not.
float *aligned_floats(size_t count, Error *error) {
    size_t spare = CACHE_LINE / sizeof(float), padded = count < SIZE_MAX - spare ? count + spare : count;
    uint8_t *block = error ? allocate_checked(padded, sizeof(float), error) : allocate(padded, sizeof(float));
    if (!block)
        return NULL;
    size_t shift = CACHE_LINE - (uintptr_t)block % CACHE_LINE;
    block[shift - 1] = (uint8_t)shift;
    return (float *)(void *)(block + shift);
}

void aligned_floats_free(float *floats) {
    uint8_t *bytes = (uint8_t *)floats;
    if (bytes)
        free(bytes - bytes[-1]);
}

// Packs `gates` gates of `units` columns each, from `depth` rows that are `stride` apart.
static void pack(Packed *packed, const float *values, size_t stride, size_t depth, size_t gates, size_t units) {
    size_t padded = round_up(units, PANEL);
    if (!packed->values) {
        packed->depth = depth;
        packed->columns = gates * padded;
        packed->values = aligned_floats(depth * gates * padded, NULL);
    }
    for (size_t gate = 0; gate < gates; gate++)
        for (size_t unit = 0; unit < units; unit += PANEL)
            for (size_t k = 0; k < depth; k++)
                memcpy(packed->values + (gate * padded + unit) * depth + k * PANEL,
                       values + k * stride + gate * units + unit, MIN(PANEL, units - unit) * sizeof(float));
}

static void pack_bias(float **bias, const Tensor *tensor, size_t units) {
    Packed packed = {.values = *bias};
    pack(&packed, tensor->values, 0, 1, tensor->columns / units, units);
    *bias = packed.values;
}

static void pack_direction(PackedWeights *packed, const Layer *layer, const Direction *direction) {
    const Tensor *kernel = &direction->weights[WEIGHT_KERNEL];
    size_t gates = layer_gates(layer), columns = kernel->columns, units = columns / gates;
    if (!packed->kernel) {
        packed->taps = layer->kind == LAYER_CONV1D ? layer->window.size : 1;
        packed->kernel = NEW(Packed, packed->taps);
    }
    size_t depth = kernel->rows / packed->taps;
    for (size_t tap = 0; tap < packed->taps; tap++)
        pack(&packed->kernel[tap], kernel->values + tap * depth * columns, columns, depth, gates, units);
    pack_bias(&packed->bias, &direction->weights[WEIGHT_BIAS], units);
    free(packed->changed);
    packed->changed_count = 0;
    packed->changed = NEW(uint32_t, packed->kernel->columns / PANEL);
    if (!layer_is_recurrent(layer))
        return;
    const float *recurrent = direction->weights[WEIGHT_RECURRENT].values;
    pack(&packed->recurrent, recurrent, columns, units, layer->kind == LAYER_GRU ? 2 : gates, units);
    if (layer->kind == LAYER_GRU)
        pack(&packed->candidate, recurrent + 2 * units, columns, units, 1, units);
    if (layer->kind == LAYER_GRU && layer->reset_after)
        pack_bias(&packed->candidate_bias, &direction->weights[WEIGHT_CANDIDATE_BIAS], units);
}

void engine_repack(Engine *engine) {
    for (size_t l = 0; l < engine->model->layer_count; l++) {
        const Layer *layer = &engine->model->layers[l];
        if (!layer->shares && (layer_is_recurrent(layer) || layer->kind == LAYER_DENSE || layer->kind == LAYER_CONV1D ||
                               layer->kind == LAYER_CONV2D))
            for (size_t d = 0; d < layer->direction_count; d++)
                pack_direction(&engine->weights[2 * l + d], layer, &layer->directions[d]);
    }
    for (size_t rnn = 0; rnn < engine->model->rnn_count; rnn++)
        id_table_reset(&engine->id_tables[rnn], engine, rnn);
}

void engine_set_weight(Engine *engine, size_t layer, size_t direction, WeightKind kind, size_t index, float value) {
    const Layer *described = &engine->model->layers[layer];
    const Tensor *tensor = &described->directions[direction].weights[kind];
    PackedWeights *packed = &engine->weights[2 * layer_owner(engine->model, layer) + direction];
    size_t row = index / tensor->columns, output_step = index - row * tensor->columns,
           gate = output_step / described->units;
    bool candidate = kind == WEIGHT_RECURRENT && described->kind == LAYER_GRU && gate == 2;
    size_t column = (candidate ? 0 : gate * round_up(described->units, PANEL)) + output_step - gate * described->units;
    const Packed *matrix = kind == WEIGHT_KERNEL ? packed->kernel : candidate ? &packed->candidate : &packed->recurrent;
    float *weight = kind == WEIGHT_BIAS ? &packed->bias[column]
                    : kind == WEIGHT_CANDIDATE_BIAS
                        ? &packed->candidate_bias[column]
                        : &matrix->values[(column / PANEL * matrix->depth + row) * PANEL + column % PANEL];
    int more = (value != tensor->values[index]) - (*weight != tensor->values[index]);
    packed->changed_count += (size_t)more;
    if (kind == WEIGHT_KERNEL || kind == WEIGHT_BIAS)
        packed->changed[column / PANEL] += (uint32_t)more;
    *weight = value;
}

Engine *engine_new(Model *model, KernelChoice choice) {
    Engine *engine = NEW(Engine, 1);
    engine->references = 1;
    engine->model = model_retain(model);
    const Kernel *best = kernel_avx2() ? kernel_avx2() : kernel_neon();
    engine->kernel = choice == KERNEL_BEST && best ? best : kernel_portable();
    engine->weights = NEW(PackedWeights, 2 * model->layer_count);
    engine->id_tables = NEW(IdTable, model->rnn_count);
    engine->padding = model_mask_value(model);
    engine->met_non_finite = NEW(_Atomic bool, 1);
    engine_repack(engine);
    return engine;
}

Engine *engine_like(const Engine *engine) {
    Engine *like = engine_new(engine->model, engine->kernel == kernel_portable() ? KERNEL_PORTABLE : KERNEL_BEST);
    like->padding = engine->padding;
    return like;
}

void engine_set_padding(Engine *engine, size_t id) {
    engine->padding = isnan(engine->padding) ? (float)id : engine->padding;
}

bool engine_met_non_finite(const Engine *engine) {
    return *engine->met_non_finite;
}

Engine *engine_retain(Engine *engine) {
    engine->references++;
    return engine;
}

void engine_free(Engine *engine) {
    if (!engine || --engine->references > 0)
        return;
    for (size_t k = 0; k < 2 * engine->model->layer_count; k++) {
        PackedWeights *packed = &engine->weights[k];
        for (size_t tap = 0; tap < packed->taps; tap++)
            aligned_floats_free(packed->kernel[tap].values);
        free(packed->kernel);
        free(packed->changed);
        aligned_floats_free(packed->recurrent.values);
        aligned_floats_free(packed->candidate.values);
        aligned_floats_free(packed->bias);
        aligned_floats_free(packed->candidate_bias);
    }
    for (size_t rnn = 0; rnn < engine->model->rnn_count; rnn++)
        id_table_free(&engine->id_tables[rnn]);
    free(engine->id_tables);
    free(engine->weights);
    free((void *)engine->met_non_finite);
    model_release(engine->model);
    free(engine);
}

Model *engine_model(const Engine *engine) {
    return engine->model;
}

const char *engine_kernel_name(const Engine *engine) {
    return engine->kernel->name;
}
