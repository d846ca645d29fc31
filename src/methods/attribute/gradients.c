#include "rnnscope/methods/gradients.h"

#include "methods/attribute/strength.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/base/statistics.h"
#include "rnnscope/linalg/blas.h"
#include "rnnscope/methods/trace.h"

#include <math.h>

enum { USUAL_INPUTS = 500, PASSES = 10 };

typedef struct {
    const Engine *engine;
    const Task *task;
    const Dataset *data;
    const Gradients *gradients;
    size_t stride, lanes;
    float *by_step[GRADIENT_KINDS], *by_lag[GRADIENT_KINDS]; // [inputs][steps]
} Measuring;

typedef struct {
    const Measuring *work;
    size_t next; // input
} Block;

static size_t answer_row(const Measuring *work, const Run *run, size_t lane, size_t input) {
    Range real = run_axis_real(run, value_axis(run->model, run->model->layer_count), work->task->rows, lane);
    return work->gradients->row != NOT_FOUND
               ? work->gradients->row
               : MIN(task_answer_row(work->task, work->data, input * work->stride), real.end - 1);
}

// Blanks the steps that are not real, and lists the others from the answer back. Steps after the answer have no lag.
static void line_up(const Measuring *work, const Run *run, size_t lane, size_t input, GradientKind kind) {
    const Gradients *gradients = work->gradients;
    size_t steps = gradients->curves[kind].steps, position = input * work->stride, lag = 0;
    float *by_step = work->by_step[kind] + input * steps, *by_lag = work->by_lag[kind] + input * steps;
    Range real = dataset_real_steps(work->data, position), read = real;
    if (work->task->answers_each_step)
        read.end = answer_row(work, run, lane, input) + 1;
    if (kind != GRADIENT_INPUT) {
        real = run_rnn_real(run, gradients->rnn, real);
        read = run_rnn_real(run, gradients->rnn, read);
        if (rnn_is_decoder(run->model, gradients->rnn) && !gradients->from_start)
            read.end = step_scaled(answer_row(work, run, lane, input), work->task->rows, steps) + 1;
    }
    for (size_t k = 0; k < steps; k++) {
        size_t step = gradients->from_start ? k : steps - 1 - k;
        if (kind == GRADIENT_INPUT ? !dataset_step_is_real(work->data, position, step)
                                   : step < real.begin || step >= real.end ||
                                         activations_masked(run_rnn_input(run, gradients->rnn), step, lane))
            by_step[step] = NAN;
        else if (step >= read.begin && step < read.end)
            by_lag[lag++] = by_step[step];
    }
    while (lag < steps)
        by_lag[lag++] = NAN;
}

static bool measure_lanes(void *context, Run *run, Error *error) {
    Block *block = context;
    const Measuring *work = block->work;
    const GradientCurve *curves = work->gradients->curves;
    Backward *backward = backward_new(run, error);
    if (!backward)
        return false;
    backward_watch_states(backward, work->gradients->rnn,
                          work->by_step[GRADIENT_H] + block->next * curves[GRADIENT_H].steps,
                          work->by_step[GRADIENT_C] + block->next * curves[GRADIENT_C].steps);
    backward_begin(backward);
    for (size_t lane = 0; lane < run->count; lane++) {
        size_t row = answer_row(work, run, lane, block->next + lane);
        strength_of(strength_in(work->task, run, lane, row), run, lane, backward);
    }
    backward_run(backward, true, NULL);
    size_t entries[MAX_LAYERS], entry_count = input_entries(run->model, entries), steps = work->data->steps;
    for (size_t lane = 0; lane < run->count; lane++) {
        size_t input = block->next++;
        for (size_t step = 0; step < steps; step++) {
            double squares = 0;
            for (size_t k = 0; k < entry_count; k++) {
                const Activations *d_x = backward_activations(backward, entries[k]);
                const float *row = activations_row(d_x, step, lane);
                squares += blas_dot(row, row, d_x->shape.width);
            }
            work->by_step[GRADIENT_INPUT][input * steps + step] = (float)sqrt(squares);
        }
        for (GradientKind kind = 0; kind < GRADIENT_KINDS; kind++)
            line_up(work, run, lane, input, kind);
    }
    backward_free(backward);
    return true;
}

static bool measure_block(void *context, size_t item, Error *error) {
    const Measuring *work = context;
    size_t positions[MOST_LANES], first = item * work->lanes, count = MIN(work->lanes, work->gradients->inputs - first);
    for (size_t lane = 0; lane < count; lane++)
        positions[lane] = (first + lane) * work->stride;
    return on_inputs(work->engine, inputs_at(work->data, positions, count), KEEP_ALL, measure_lanes,
                     &(Block){work, first}, error);
}

static float *medians(const float *values, size_t inputs, size_t steps) {
    float *result = NEW(float, steps);
    double *column = NEW(double, inputs);
    for (size_t step = 0; step < steps; step++) {
        size_t count = 0;
        for (size_t input = 0; input < inputs; input++)
            if (!isnan(values[input * steps + step]))
                column[count++] = values[input * steps + step];
        result[step] = (float)median_of(column, count);
    }
    free(column);
    return result;
}

bool gradients_measure(const Engine *engine, const Task *task, const Dataset *data, size_t rnn, size_t row, size_t most,
                       Workers workers, Gradients *gradients, Error *error) {
    const Model *model = engine_model(engine);
    Shape shapes[MAX_LAYERS + 1];
    *gradients = (Gradients){0};
    if (!model_shapes(model, data->steps, shapes, error))
        return false;
    Measuring work = {engine,
                      task,
                      data,
                      gradients,
                      spread_stride(engine, data, most, PASSES, USUAL_INPUTS),
                      lane_count(engine, data->steps)};
    size_t inputs = divide_up(data->count, work.stride), steps = shapes[rnn_source(model, rnn)].steps;
    *gradients = (Gradients){rnn,
                             row,
                             inputs,
                             rnn_axis(model, rnn) != 0,
                             rnn_direction(model, rnn)->reads_backwards,
                             {{data->steps}, {steps}, {layer_has_signal(rnn_layer(model, rnn), SIGNAL_C) ? steps : 0}}};
    bool ok = true;
    for (GradientKind kind = 0; ok && kind < GRADIENT_KINDS; kind++) {
        size_t count = size_product(inputs, MAX(gradients->curves[kind].steps, 1));
        ok = (work.by_step[kind] = allocate_checked(count, sizeof(float), error)) &&
             (work.by_lag[kind] = allocate_checked(count, sizeof(float), error));
    }
    ok = ok && tasks_run((Tasks){"gradients", divide_up(inputs, work.lanes), measure_block, &work}, engine, data->steps,
                         workers, error);
    for (GradientKind kind = 0; kind < GRADIENT_KINDS; kind++) {
        GradientCurve *curve = &gradients->curves[kind];
        if (ok) {
            curve->by_step = medians(work.by_step[kind], inputs, curve->steps);
            curve->by_lag = medians(work.by_lag[kind], inputs, curve->steps);
            for (size_t lag = 0; lag < curve->steps; lag++)
                curve->lags = isnan(curve->by_lag[lag]) ? curve->lags : lag + 1;
        }
        free(work.by_step[kind]);
        free(work.by_lag[kind]);
    }
    return ok;
}

void gradients_free(Gradients *gradients) {
    for (GradientKind kind = 0; kind < GRADIENT_KINDS; kind++) {
        free(gradients->curves[kind].by_step);
        free(gradients->curves[kind].by_lag);
    }
    *gradients = (Gradients){0};
}

size_t gradient_peak(const GradientCurve *curve) {
    return index_of_largest(curve->by_lag, curve->lags);
}

size_t gradient_reach(const GradientCurve *curve, double factor) {
    size_t peak = gradient_peak(curve), lag = curve->lags;
    while (lag > peak + 1 && curve->by_lag[lag - 1] <= curve->by_lag[peak] / factor)
        lag--;
    return lag < curve->lags ? lag : NOT_FOUND;
}
