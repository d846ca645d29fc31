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

static bool reads_table(const Run *run, size_t rnn) {
    const RecurrentLayer *place = &run->model->rnns[rnn];
    return run->engine->id_tables[rnn].size && run->is_whole_pass &&
           !engine_weights(run->engine, place->layer, place->direction)->changed_count;
}

// Only a streamed run is sure never to go through the recurrent layer again, without the table.
bool ids_embed(Run *run, size_t layer) {
    const Model *model = run->model;
    if (!run->streamed || run->streamed <= model->rnns[0].layer || !reads_table(run, 0) ||
        embedding_before(model, rnn_source(model, 0)) != &model->layers[layer])
        return false;
    const IdTable *table = &run->engine->id_tables[0];
    const Activations *ids = &run->activations[table->ids], *out = &run->activations[layer + 1];
    for (size_t row = 0; row < ids->shape.steps * ids->count; row++) {
        size_t id = id_in(run, table, row);
        if (out->mask && (out->mask[row] = ids->values[row * ids->stride] == 0))
            continue;
        if (id == NOT_FOUND || table->states[id] != ROW_READY)
            embed(&model->layers[layer], ids->values[row * ids->stride], out->values + row * out->stride);
    }
    return true;
}

// Works out the rows of the table that Scratch.ids lists, from those of the input that Scratch.rows does.
static void fill_rows(Run *run, const Step *step, size_t count) {
    const IdTable *table = &run->engine->id_tables[step->rnn];
    const Packed *weights = step->weights->kernel;
    const Scratch *scratch = run->scratch;
    step->kernel->multiply(weights, repeated_row(step->weights->bias),
                           picked_rows(activations_rows(run_rnn_input(run, step->rnn), 0), scratch->rows),
                           (Rows){table->rows, weights->columns, scratch->ids}, count);
    for (size_t k = 0; k < count; k++)
        table->states[scratch->ids[k]] = ROW_READY;
    run->spared -= count * step_work(step, weights->depth);
}

void ids_project(Run *run, const Step *step) {
    const IdTable *table = &run->engine->id_tables[step->rnn];
    const Activations *in = run_rnn_input(run, step->rnn);
    Scratch *scratch = run->scratch;
    size_t count = 0;
    scratch->has_ids = reads_table(run, step->rnn);
    for (size_t row = 0; scratch->has_ids && row < in->shape.steps * in->count; row++) {
        size_t id = in->mask && in->mask[row] ? NOT_FOUND : id_in(run, table, row);
        if (id == NOT_FOUND || table->states[id] != ROW_EMPTY ||
            !atomic_compare_exchange_strong(&table->states[id], &(uint8_t){ROW_EMPTY}, ROW_CLAIMED))
            continue;
        scratch->rows[count] = row;
        scratch->ids[count++] = id;
        if (count == CHUNK_ROWS) {
            fill_rows(run, step, count);
            count = 0;
        }
    }
    if (count)
        fill_rows(run, step, count);
}

// The table is read where it lies, unless some id has no row, or another thread is still making it.
Rows ids_projection(Run *run, const Step *step) {
    const IdTable *table = &run->engine->id_tables[step->rnn];
    const Packed *weights = step->weights->kernel;
    const Scratch *scratch = run->scratch;
    Rows known = {table->rows, weights->columns, scratch->ids};
    size_t missing = 0;
    for (size_t k = 0; k < step->count; k++) {
        size_t id = id_in(run, table, step->step * run->count + step_input(step, k));
        scratch->ids[k] = id != NOT_FOUND && table->states[id] == ROW_READY ? id : NOT_FOUND;
        if (scratch->ids[k] == NOT_FOUND)
            scratch->rows[missing++] = step_input(step, k);
    }
    if (!missing)
        return known;
    for (size_t k = 0; k < step->count; k++)
        if (scratch->ids[k] != NOT_FOUND)
            copy_row(step->gates, k, known, k, weights->columns);
    step->kernel->multiply(weights, repeated_row(step->weights->bias),
                           picked_rows(activations_rows(run_rnn_input(run, step->rnn), step->step), scratch->rows),
                           picked_rows(step->gates, scratch->rows), missing);
    run->spared -= missing * step_work(step, weights->depth);
    return step->gates;
}
