// What the model would answer if the sequence ended at each step.
#include "engine/forward/forward.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

enum { PREFIXES_AT_ONCE = 24 };

static size_t last_recurrent(const Model *model) {
    return model->rnns[model_default_rnn(model)].layer;
}

size_t run_readout_steps(const Run *run) {
    return run_rnn_steps(run, model_default_rnn(run->model));
}

// How many rows of activations steps 0..step account for, where a convolution or a pool has changed their number.
static size_t rows_so_far(const Run *run, const Activations *activations, size_t step) {
    return MAX((step + 1) * activations->shape.steps / run_readout_steps(run), 1);
}

// The values after a reduction, with a prefix of the sequence in the place of each input of a block.
static Activations *head_new(const Run *run, size_t reducer) {
    Activations *values = NEW(Activations, run->model->layer_count + 1);
    for (size_t value = reducer + 1; value <= run->model->layer_count; value++) {
        Shape shape = run->activations[value].shape;
        shape.steps = 1; // after a repeat, every row would be the same
        activations_init(&values[value], shape, PREFIXES_AT_ONCE, NULL);
    }
    return values;
}

static bool is_flipped(const Direction *direction) {
    return direction->reads_backwards != direction->writes_backwards;
}

// Whether the last recurrent layer ends in final states, of which one reads a masked input backwards. Its rows then
// meet the padding at the other end from the first direction's.
static bool needs_realigning(const Model *model) {
    size_t at = last_recurrent(model);
    const Layer *layer = &model->layers[at];
    return model->is_chain && !isnan(model_mask_value(model)) && at + 1 < model->layer_count &&
           layer[1].kind == LAYER_REDUCE && layer[1].reduction == REDUCE_LAST &&
           (is_flipped(layer->directions) || is_flipped(layer->directions + layer->direction_count - 1));
}

Keep keep_for_readout(const Model *model, Keep keep) {
    for (size_t rnn = model_default_rnn(model); needs_realigning(model) && rnn < model->rnn_count; rnn++)
        keep.rnns |= KEEP_RNN(rnn).rnns;
    for (const Layer *layer = model->layers; layer < model->layers + model->layer_count; layer++)
        if (layer->kind == LAYER_FINAL_STATE)
            keep.rnns |= KEEP_RNN(final_state_rnn(model, layer)).rnns;
    return keep;
}

// The layer's rows for one input, with each direction after as many real steps as the row has had.
static Activations realigned(const Run *run, size_t input) {
    size_t first = model_default_rnn(run->model), steps = run_readout_steps(run);
    const Layer *layer = rnn_layer(run->model, first);
    const Activations *in = run_rnn_input(run, first);
    Activations rows;
    activations_init(&rows, (Shape){steps, in[1].shape.width, true}, 1, NULL);
    for (size_t direction = 0; direction < layer->direction_count; direction++) {
        const float *h = run_initial_signal(run, first + direction, SIGNAL_H, input);
        for (size_t step = 0, mirrored = steps; step < steps; step++) {
            if (!activations_masked(in, step, input)) {
                while (activations_masked(in, --mirrored, input))
                    continue;
                h = run_signal(run, first + direction, SIGNAL_H,
                               layer->directions[direction].reads_backwards ? mirrored : step, input);
            }
            float *row = activations_row(&rows, step, 0);
            for (size_t unit = 0; unit < layer->units; unit++)
                if (direction == 0 || layer->merge == MERGE_CONCAT)
                    row[direction * layer->units + unit] = h[unit];
                else
                    row[unit] = merged(layer->merge, row[unit], h[unit]);
        }
    }
    return rows;
}

static void read_reduced(const Run *run, size_t reducer, const Activations *in, size_t input, float *out) {
    const Layer *layer = &run->model->layers[reducer];
    size_t last = run->model->layer_count;
    Activations *head = head_new(run, reducer);
    float *total = NEW(float, layer->units);
    size_t steps = run_readout_steps(run), width = model_output_width(run->model), taken = 0, seen = 0;
    for (size_t first = 0; first < steps; first += PREFIXES_AT_ONCE) {
        size_t count = MIN(PREFIXES_AT_ONCE, steps - first);
        for (size_t value = 0; value <= last; value++)
            head[value].count = count;
        for (size_t prefix = 0; prefix < count; prefix++) {
            for (; taken < rows_so_far(run, in, first + prefix); taken++)
                reduce_step(layer->reduction, in, taken, input, total, &seen);
            reduce_finish(layer->reduction, total, seen, activations_row(&head[reducer + 1], 0, prefix), layer->units);
        }
        for (size_t l = reducer + 1; l < last; l++)
            forward_layer(run->engine, l, head, &head[l + 1], 0);
        for (size_t prefix = 0; prefix < count; prefix++)
            memcpy(out + (first + prefix) * width, activations_row(&head[last], 0, prefix), width * sizeof(float));
    }
    for (size_t value = 0; value <= last; value++)
        activations_free(&head[value]);
    free(head);
    free(total);
}

void run_readout(const Run *run, size_t input, float *out) {
    if (needs_realigning(run->model) && run_rnn_input(run, model_default_rnn(run->model))->mask) {
        Activations rows = realigned(run, input);
        read_reduced(run, last_recurrent(run->model) + 1, &rows, 0, out);
        activations_free(&rows);
        return;
    }
    const Model *model = run->model;
    if (!model->is_chain && value_axis(model, model->layer_count) != value_axis(model, last_recurrent(model) + 1)) {
        read_out_graph(run, input, out);
        return;
    }
    for (size_t l = last_recurrent(run->model); model->is_chain && l < run->model->layer_count; l++) {
        if (run->model->layers[l].kind == LAYER_REDUCE) {
            read_reduced(run, l, &run->activations[l], input, out);
            return;
        }
    }
    const Activations *output = run_output_activations(run);
    size_t width = output->shape.width;
    for (size_t step = 0; step < run_readout_steps(run); step++)
        memcpy(out + step * width, activations_row(output, rows_so_far(run, output, step) - 1, input),
               width * sizeof(float));
    cover_padded_rows(run, input, out);
}
