#include "methods/attribute/strength.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <math.h>

enum { BYTES_FOR_LANES = 32 << 20, BYTES_FOR_THREADS = 128 << 20, TILE_INPUTS = 6 };
static const double USUAL_MULTIPLY_ADDS = 6e10;

typedef struct {
    size_t index, step;
} AnswerPlace;

static AnswerPlace place_of(const Task *task, const Run *run, size_t row) {
    size_t index = task->kind == TASK_CLASSIFY ? logits_index(run->model) : run->model->layer_count;
    size_t rows_after = task->rows - 1 - row, steps = run->activations[index].shape.steps;
    return (AnswerPlace){index, steps - 1 - MIN(rows_after, steps - 1)};
}

Strength strength_in(const Task *task, const Run *run, size_t input, size_t row) {
    AnswerPlace at = place_of(task, run, row);
    const float *logits = activations_row(&run->activations[at.index], at.step, input);
    return (Strength){task, row, task->width == 1 ? logits[0] > 0 : index_of_largest(logits, task->width)};
}

static double log_odds(const float *logits, size_t width, size_t class, float *gradient) {
    double largest = -INFINITY, sum = 0;
    for (size_t k = 0; k < width; k++)
        largest = k == class ? largest : fmax(largest, logits[k]);
    for (size_t k = 0; k < width; k++)
        sum += k == class ? 0 : exp(logits[k] - largest);
    for (size_t k = 0; gradient && k < width; k++)
        gradient[k] = k == class ? 1 : (float)(-exp(logits[k] - largest) / sum);
    return logits[class] - largest - log(sum);
}

double strength_of(Strength strength, const Run *run, size_t input, Backward *backward) {
    const Task *task = strength.task;
    AnswerPlace at = place_of(task, run, strength.row);
    const float *row = activations_row(&run->activations[at.index], at.step, input);
    float *gradient = backward ? backward_gradient(backward, at.index, at.step, input) : NULL;
    if (task->kind == TASK_CLASSIFY && task->width > 1)
        return log_odds(row, task->width, strength.class, gradient);
    float slope = task->kind == TASK_REGRESS ? task->scale[0] : strength.class ? 1 : -1;
    if (gradient)
        gradient[0] = slope;
    return (double)slope * row[0] + (task->kind == TASK_REGRESS ? task->offset[0] : 0);
}

size_t input_entries(const Model *model, size_t *values) {
    size_t count = 0, readers = 0;
    for (size_t l = 0; l < model->layer_count; l++) {
        const Layer *layer = &model->layers[l];
        for (size_t k = 0; k < layer->from_count; k++)
            readers += layer->from[k] == 0;
        if (layer->kind == LAYER_EMBEDDING && layer->from[0] == 0)
            values[count++] = l + 1;
    }
    if (!count)
        values[count++] = readers == 1 && model->layers[0].kind == LAYER_MASKING;
    return count;
}

static bool is_blank(const Activations *given, size_t step, size_t input) {
    const float *row = activations_row(given, step, input);
    size_t zeros = 0;
    while (zeros < given->shape.width && row[zeros] == 0)
        zeros++;
    return zeros == given->shape.width;
}

// A decoder's input is padded behind with zeros. One that has nothing else, as in a forecaster, is all real.
Range run_axis_real(const Run *run, size_t axis, size_t steps, size_t input) {
    bool is_side = axis && axis != NOT_FOUND && run->model->layers[axis - 1].kind == LAYER_INPUT &&
                   run->activations[axis].shape.steps == steps;
    size_t end = steps;
    while (is_side && end && is_blank(&run->activations[axis], end - 1, input))
        end--;
    return (Range){0, end ? end : steps};
}

static bool take_real_rows(void *context, Run *run, UNUSED Error *error) {
    *(Range *)context = run_axis_real(run, value_axis(run->model, run->model->layer_count),
                                      run_output_activations(run)->shape.steps, 0);
    return true;
}

bool row_in_turn(const Engine *engine, const Task *task, SampleRef input, size_t turn, size_t *row, Error *error) {
    Range real = {0, 1};
    *row = task_answer_row(task, input.source, input.position);
    if (!output_is_decoded(engine_model(engine)))
        return true;
    if (!on_inputs(engine, inputs_at(input.source, &input.position, 1), KEEP_NONE, take_real_rows, &real, error))
        return false;
    *row = turn % MIN(real.end, *row + 1);
    return true;
}

// A batch pass keeps either size in one block.
size_t lane_count(const Engine *engine, size_t steps) {
    size_t affordable = BYTES_FOR_LANES / run_bytes_per_input(engine_model(engine), steps, KEEP_ALL);
    return affordable >= MOST_LANES ? MOST_LANES : CLAMP(affordable, 1, TILE_INPUTS);
}

typedef struct {
    LaneWork work;
    void *context;
    Error *error;
    bool ok;
} Lanes;

static void visit_lanes(void *context, Run *run, UNUSED size_t first, UNUSED size_t worker) {
    Lanes *lanes = context;
    lanes->ok = lanes->ok && lanes->work(lanes->context, run, lanes->error);
}

bool on_inputs(const Engine *engine, Inputs inputs, Keep keep, LaneWork work, void *context, Error *error) {
    Lanes lanes = {work, context, error, true};
    size_t done;
    return batch_pass_run(&(BatchPass){engine, inputs, keep, visit_lanes, &lanes}, (Workers){1}, &done, error) &&
           lanes.ok;
}

bool on_copies(const Subject *subject, Keep keep, LaneWork work, void *context, Error *error) {
    const Dataset *data = subject->input.source;
    size_t positions[MOST_LANES], count = lane_count(subject->engine, data->steps);
    for (size_t lane = 0; lane < count; lane++)
        positions[lane] = subject->input.position;
    return on_inputs(subject->engine, inputs_at(data, positions, count), keep, work, context, error);
}

typedef struct {
    Tasks tasks;
    Progress *progress;
    Error *errors; // one for each worker
} Sharing;

static void run_task(void *context, size_t item, size_t worker) {
    const Sharing *sharing = context;
    if (sharing->errors[worker].status == STATUS_DONE)
        sharing->tasks.run(sharing->tasks.context, item, &sharing->errors[worker]);
    progress_advance(sharing->progress, 1);
}

bool tasks_run(Tasks tasks, const Engine *engine, size_t steps, Workers workers, Error *error) {
    size_t bytes = lane_count(engine, steps) * run_bytes_per_input(engine_model(engine), steps, KEEP_ALL);
    workers.threads = MAX(MIN(workers.threads, BYTES_FOR_THREADS / bytes), 1);
    Sharing sharing = {tasks, workers.progress, NEW(Error, workers.threads)};
    progress_begin(workers.progress, tasks.stage, tasks.count);
    bool ok = parallel_for(workers, tasks.count, run_task, &sharing) == tasks.count ||
              FAIL(error, "cancelled; --count takes fewer inputs");
    for (size_t worker = 0; ok && worker < workers.threads; worker++)
        if (!(ok = sharing.errors[worker].status == STATUS_DONE))
            *error = sharing.errors[worker];
    free(sharing.errors);
    return ok;
}

size_t spread_stride(const Engine *engine, const Dataset *data, size_t most, size_t passes, size_t usual) {
    double affordable = USUAL_MULTIPLY_ADDS / (model_work(engine_model(engine), data->steps) * (double)passes + 1);
    return divide_up(data->count, most ? most : (size_t)CLAMP(affordable, 1, (double)usual));
}
