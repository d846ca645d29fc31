// After an embedding, W·x + b depends on the id alone, so it is kept in a table.
#include "engine/forward/rnn_step.h"
#include "rnnscope/base/memory.h"

#include <stdatomic.h>
#include <string.h>

enum { ROW_EMPTY, ROW_CLAIMED, ROW_READY };
// Vocabularies put their common words first. A row of a narrower embedding is as quick to work out as to fetch.
enum { MOST_TABLE_BYTES = 64 << 20, LEAST_WIDTH = 12 };

static const Layer *embedding_before(const Model *model, size_t value) {
    const Layer *layer = value ? &model->layers[value - 1] : NULL;
    if (layer && (layer->kind == LAYER_IDENTITY || (layer->kind == LAYER_SET_MASK && !layer->zero_masked)))
        return embedding_before(model, layer->from[0]);
    return layer && layer->kind == LAYER_EMBEDDING ? layer : NULL;
}

void id_table_reset(IdTable *table, const Engine *engine, size_t rnn) {
    const Model *model = engine->model;
    const Layer *embedding = embedding_before(model, rnn_source(model, rnn));
    if (!embedding || embedding->units < LEAST_WIDTH)
        return;
    size_t columns = engine_weights(engine, model->rnns[rnn].layer, model->rnns[rnn].direction)->kernel->columns;
    table->ids = embedding->from[0];
    table->size = MIN(embedding->directions[0].weights[WEIGHT_KERNEL].rows, MOST_TABLE_BYTES / sizeof(float) / columns);
    table->rows = table->rows ? table->rows : aligned_floats(table->size * columns, NULL);
    free((void *)table->states);
    table->states = NEW(_Atomic uint8_t, table->size);
}

void id_table_free(IdTable *table) {
    aligned_floats_free(table->rows);
    free((void *)table->states);
}

// NOT_FOUND for an id that has no row.
static size_t id_in(const Run *run, const IdTable *table, size_t row) {
    const Activations *ids = &run->activations[table->ids];
    float id = ids->values[row * ids->stride];
    return id >= 0 && id < (float)table->size ? (size_t)id : NOT_FOUND;
}

bool ids_project(Run *run, const Step *step, size_t first, Rows gates, size_t rows) {
    const IdTable *table = &run->engine->id_tables[step->rnn];
    if (!table->size || !run->is_whole_pass || step->weights->changed_count)
        return false;
    const Activations *in = run_rnn_input(run, step->rnn);
    const Scratch *scratch = run->scratch;
    size_t columns = step->weights->kernel->columns, bytes = columns * sizeof(float), missing = 0;
    Rows known = {table->rows, columns}, x = {scratch->x, in->stride}, sums = {scratch->sums, gates.stride};
    for (size_t k = 0; k < rows; k++) {
        size_t row = step_row(step, first, k), id = id_in(run, table, row);
        if (id != NOT_FOUND && table->states[id] == ROW_READY) {
            memcpy(row_of(gates, k), row_of(known, id), bytes);
        } else {
            memcpy(row_of(x, missing), in->values + row * in->stride, in->shape.width * sizeof(float));
            scratch->missing[missing++] = k;
        }
    }
    step->kernel->multiply(step->weights->kernel, repeated_row(step->weights->bias), x, sums, missing);
    run->spared -= missing * step_work(step, in->shape.width);
    for (size_t k = 0; k < missing; k++) {
        size_t id = id_in(run, table, step_row(step, first, scratch->missing[k]));
        memcpy(row_of(gates, scratch->missing[k]), row_of(sums, k), bytes);
        if (id != NOT_FOUND && atomic_compare_exchange_strong(&table->states[id], &(uint8_t){ROW_EMPTY}, ROW_CLAIMED)) {
            memcpy(row_of(known, id), row_of(sums, k), bytes);
            table->states[id] = ROW_READY;
        }
    }
    return true;
}
