// Runs two models on the same inputs, and keeps the largest gap of each layer, step and signal.
#include "methods/diff/tensors.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/methods/trace.h"

bool gap_counts(SignalGap gap) {
    // The floor is for values near zero, where the kernels' tanh is exact only to an absolute error.
    return gap.difference > 1e-4F * gap.size && gap.difference > 1e-6F;
}

static void widen(SignalGap *gap, const float *a, const float *b, size_t count, size_t position) {
    SignalGap wider = *gap;
    for (size_t unit = 0; unit < count; unit++) {
        if (fabsf(a[unit]) > wider.size && isfinite(a[unit]))
            wider.size = fabsf(a[unit]);
        if (!(fabsf(a[unit] - b[unit]) <= wider.difference) && values_apart(a[unit], b[unit]) > wider.difference)
            wider = (SignalGap){values_apart(a[unit], b[unit]), wider.size, position, unit};
    }
    *gap = wider;
}

// Ties go to the lower input, so that the result does not depend on the threads.
static void merge(SignalGap *gap, SignalGap more) {
    float size = MAX(gap->size, more.size);
    if (more.difference > gap->difference || (more.difference == gap->difference && more.position < gap->position))
        *gap = more;
    gap->size = size;
}

// A recurrent layer's signals go by the steps that enter it; another's output is what enters the next.
static size_t compared_at(const ModelPair *models, const LayerPair *pair, size_t side) {
    return pair->rnn[side] == NOT_FOUND ? pair->layer[side] + 1
                                        : rnn_source(engine_model(models->engines[side]), pair->rnn[side]);
}

static Differences differences_new(const ModelPair *models, const Shape *shapes, const Shape *other_shapes) {
    const Matching *matching = models->matching;
    Shape out = shapes[engine_model(models->engines[0])->layer_count];
    Shape other_out = other_shapes[engine_model(models->engines[1])->layer_count];
    Differences differences = {NEW(LayerGaps, matching->count),
                               matching->count,
                               {NOT_FOUND},
                               out.steps == other_out.steps && out.width == other_out.width};
    for (size_t k = 0; k < matching->count; k++) {
        size_t steps = shapes[compared_at(models, &matching->pairs[k], 0)].steps;
        steps = steps == other_shapes[compared_at(models, &matching->pairs[k], 1)].steps ? steps : 0;
        differences.layers[k] = (LayerGaps){steps, NEW(SignalGap, steps * SIGNALS)};
    }
    return differences;
}

// One input, in a run of each model.
typedef struct {
    const ModelPair *models;
    const Run *runs[2];
    size_t inputs[2], position;
} Both;

// Whether that row of a value is about a real step of the main input, or about none of its steps.
static bool row_is_real(const Both *both, size_t value, size_t row) {
    const Model *model = both->runs[0]->model;
    const Dataset *data = both->models->data;
    size_t steps = both->runs[0]->activations[value].shape.steps;
    if (value_axis(model, value) != 0)
        return true;
    while (value > 0) {
        const Layer *layer = &model->layers[value - 1];
        row = layer->directions[0].reads_backwards != layer->directions[0].writes_backwards ? steps - 1 - row : row;
        const size_t *from = layer->from;
        while (value_axis(model, *from) != 0)
            from++;
        value = *from;
    }
    return dataset_step_is_real(data, both->position, step_scaled(row, steps, data->steps));
}

static void compare_layer(const Both *both, const LayerPair *pair, LayerGaps *gaps) {
    const Layer *layer = &both->runs[0]->model->layers[pair->layer[0]];
    const Activations *a = &both->runs[0]->activations[compared_at(both->models, pair, 0)];
    const Activations *b = &both->runs[1]->activations[compared_at(both->models, pair, 1)];
    for (size_t step = 0; step < gaps->steps; step++) {
        SignalGap *row = gaps->gaps + step * SIGNALS;
        if (activations_masked(a, step, both->inputs[0]) || activations_masked(b, step, both->inputs[1]) ||
            !row_is_real(both, compared_at(both->models, pair, 0), step))
            continue;
        if (pair->rnn[0] == NOT_FOUND)
            widen(&row[SIGNAL_H], activations_row(a, step, both->inputs[0]), activations_row(b, step, both->inputs[1]),
                  MIN(a->shape.width, b->shape.width), both->position);
        for (Signal signal = 0; signal < SIGNALS; signal++)
            if (layer_has_signal(layer, signal))
                widen(&row[signal], run_signal(both->runs[0], pair->rnn[0], signal, step, both->inputs[0]),
                      run_signal(both->runs[1], pair->rnn[1], signal, step, both->inputs[1]), layer->units,
                      both->position);
    }
}

static InputDifference compare_outputs(const Both *both, Differences *differences) {
    const ModelPair *models = both->models;
    const Task *task = models->oracle.task;
    Task one_row = *task;
    one_row.rows = 1;
    Oracle oracle = {&one_row, .delta = models->oracle.delta};
    InputDifference result = {both->position};
    SignalGap whole = {0};
    float *outputs[2];
    for (size_t side = 0; side < 2; side++) {
        outputs[side] = NEW(float, run_output_size(both->runs[side]));
        run_raw_output(both->runs[side], both->inputs[side], outputs[side]);
        if (!differences->outputs_compared)
            result.not_finite[side] = !all_finite(outputs[side], run_output_size(both->runs[side]));
        else if (models->data->labels)
            score_add(&result.scores[side], task, models->data, both->position, outputs[side]);
    }
    const Activations *out = run_output_activations(both->runs[0]);
    for (size_t row = 0; differences->outputs_compared && row < out->shape.steps; row++) {
        if ((task->answers_each_step || task->rows_side) &&
            (!task_row_is_real(task, models->data, both->position, row) ||
             activations_masked(run_output_activations(both->runs[1]), row, both->inputs[1])))
            continue;
        const float *a = outputs[0] + row * task->width, *b = outputs[1] + row * task->width;
        SignalGap gap = {0};
        widen(&gap, a, b, task->width, both->position);
        merge(&whole, gap);
        for (size_t k = 0; task->kind == TASK_REGRESS && k < task->width; k++)
            result.in_units = fmaxf(result.in_units, fabsf((a[k] - b[k]) * task->scale[k]));
        result.not_finite[0] = result.not_finite[0] || !all_finite(a, task->width);
        result.not_finite[1] = result.not_finite[1] || !all_finite(b, task->width);
        result.changed =
            result.changed || (oracle_differs(&oracle, a, b) && (task->kind == TASK_CLASSIFY || gap_counts(gap)));
    }
    merge(&differences->output, whole);
    bool unanswered = result.not_finite[0] || result.not_finite[1];
    result.changed = result.changed || (unanswered && differences->outputs_compared);
    result.difference = unanswered ? INFINITY : whole.difference;
    free(outputs[0]);
    free(outputs[1]);
    return result;
}

static InputDifference compare_input(const Both *both, Differences *differences) {
    for (size_t k = 0; k < differences->layer_count; k++)
        compare_layer(both, &both->models->matching->pairs[k], &differences->layers[k]);
    return compare_outputs(both, differences);
}

static void conclude(const ModelPair *models, Differences *differences) {
    for (size_t k = 0; k < differences->layer_count; k++) {
        const LayerPair *pair = &models->matching->pairs[k];
        LayerGaps *layer = &differences->layers[k];
        bool backwards =
            engine_model(models->engines[0])->layers[pair->layer[0]].directions[pair->direction[0]].reads_backwards;
        for (size_t at = 0; at < layer->steps * SIGNALS; at++) {
            size_t step = backwards ? layer->steps - 1 - at / SIGNALS : at / SIGNALS;
            SignalGap gap = layer->gaps[step * SIGNALS + at % SIGNALS];
            layer->largest = MAX(layer->largest, gap.difference);
            if (differences->first.pair == NOT_FOUND && gap_counts(gap))
                differences->first = (FirstDifference){k, step, (Signal)(at % SIGNALS), gap};
        }
    }
    if (differences->first.pair == NOT_FOUND && gap_counts(differences->output))
        differences->first = (FirstDifference){differences->layer_count, 0, SIGNAL_H, differences->output};
    for (size_t k = 0; k < differences->count; k++)
        differences->changed += differences->inputs[k].changed;
}

Differences differences_of_runs(const ModelPair *models, const Run *run, const Run *other, size_t position) {
    Both both = {models, {run, other}, .position = position};
    Shape shapes[2][MAX_LAYERS + 2];
    for (size_t side = 0; side < 2; side++)
        for (size_t l = 0; l <= both.runs[side]->model->layer_count; l++)
            shapes[side][l] = both.runs[side]->activations[l].shape;
    Differences differences = differences_new(models, shapes[0], shapes[1]);
    differences.inputs = NEW(InputDifference, differences.count = 1);
    differences.inputs[0] = compare_input(&both, &differences);
    conclude(models, &differences);
    return differences;
}

typedef struct {
    const ModelPair *models;
    const size_t *positions;
    InputDifference *inputs;
    Differences gaps; // this worker's
    const Run *run;   // the model's block in hand
    size_t first;
    Error error;
} Worker;

static void visit_other(void *context, Run *run, size_t first, UNUSED size_t worker) {
    Worker *own = context;
    for (size_t input = 0; input < run->count; input++) {
        size_t index = own->first + first + input;
        Both both = {own->models, {own->run, run}, {first + input, input}, own->positions[index]};
        own->inputs[index] = compare_input(&both, &own->gaps);
    }
}

static void visit_model(void *context, Run *run, size_t first, size_t worker) {
    Worker *own = (Worker *)context + worker;
    own->run = run;
    own->first = first;
    const Dataset *data = own->models->other_stream ? own->models->other_stream : own->models->data;
    BatchPass pass = {own->models->engines[1], inputs_at(data, own->positions + first, run->count), KEEP_ALL,
                      visit_other, own};
    batch_pass_run(&pass, (Workers){1}, &(size_t){0}, &own->error);
}

bool differences_measure(const ModelPair *models, const size_t *positions, size_t count, Workers workers,
                         Differences *differences, Error *error) {
    Shape shapes[2][MAX_LAYERS + 2];
    *differences = (Differences){0};
    for (size_t side = 0; side < 2; side++)
        if (!model_shapes(engine_model(models->engines[side]), models->data->steps, shapes[side], error))
            return FAIL_WITHIN(error, "%s", engine_model(models->engines[side])->path);
    *differences = differences_new(models, shapes[0], shapes[1]);
    differences->inputs = NEW(InputDifference, differences->count = count);
    size_t *chosen = NEW(size_t, count), done = 0, threads = MAX(workers.threads, 1);
    for (size_t k = 0; k < count; k++)
        chosen[k] = positions ? positions[k] : k;
    Worker *each = NEW(Worker, threads);
    for (size_t w = 0; w < threads; w++)
        each[w] = (Worker){models, chosen, differences->inputs, differences_new(models, shapes[0], shapes[1])};
    BatchPass pass = {models->engines[0],
                      inputs_at(models->data, chosen, count),
                      KEEP_ALL,
                      visit_model,
                      each,
                      positions ? "undoing a suspected cause" : "comparing"};
    bool ok = batch_pass_run(&pass, workers, &done, error) && (done == count || FAIL(error, "cancelled"));
    for (size_t w = 0; w < threads; w++) {
        for (size_t k = 0; k < differences->layer_count; k++)
            for (size_t at = 0; at < differences->layers[k].steps * SIGNALS; at++)
                merge(&differences->layers[k].gaps[at], each[w].gaps.layers[k].gaps[at]);
        merge(&differences->output, each[w].gaps.output);
        ok = ok && (each[w].error.status == STATUS_DONE || FAIL(error, "%s", each[w].error.message));
        differences_free(&each[w].gaps);
    }
    conclude(models, differences);
    free(each);
    free(chosen);
    return ok;
}

void differences_free(Differences *differences) {
    for (size_t k = 0; k < differences->layer_count; k++)
        free(differences->layers[k].gaps);
    free(differences->layers);
    free(differences->inputs);
    *differences = (Differences){0};
}
