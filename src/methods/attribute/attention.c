#include "rnnscope/methods/attention.h"

#include "methods/attribute/strength.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <math.h>
#include <string.h>

enum { MOST_TRIED = 256, USUAL_INPUTS = 100, PASSES = 400 };
static const double UNEVEN = 1.5, APART = 2, LEAST_LOG_ODDS = 0.1;

AttentionShape attention_shape(const Run *run, size_t attention) {
    const Model *model = run->model;
    const Attention *found = &model->attentions[attention];
    AttentionShape shape = {attention, run_attention_queries(run, attention), run_attention_steps(run, attention),
                            NOT_FOUND, value_axis(model, found->over)};
    size_t own = value_axis(model, found->layer + 1), output = value_axis(model, model->layer_count);
    bool as_rows = output != NOT_FOUND && shape.queries == run_output_activations(run)->shape.steps;
    if (found->is_pooling)
        return shape;
    // Weights that were transposed or reshaped on the way have lost their axis, and only their number is left to go by.
    if (model->layers[found->layer].kind != LAYER_STEP_SOFTMAX && (own == output || own == shape.axis))
        shape.query_axis = own;
    else
        shape.query_axis = as_rows ? output : shape.queries == shape.steps ? shape.axis : NOT_FOUND;
    shape.gives_rows = as_rows && shape.query_axis == output;
    return shape;
}

bool attention_step_is_real(const Run *run, SampleRef input, size_t axis, size_t step, size_t steps) {
    if (axis != 0)
        return step < run_axis_real(run, axis, steps, 0).end;
    Range span = attention_span(step, steps, input.source->steps);
    while (span.begin < span.end && !dataset_step_is_real(input.source, input.position, span.begin))
        span.begin++;
    return span.begin < span.end;
}

typedef struct {
    const Subject *subject;
    size_t attention;
    AttentionCheck *check;
    bool *real;    // [steps]
    size_t *tried; // the steps that are taken away
    size_t tried_count;
} Checking;

static bool take_weights(void *context, Run *run, UNUSED Error *error) {
    Checking *work = context;
    AttentionCheck *check = work->check;
    SampleRef input = work->subject->input;
    AttentionShape shape = attention_shape(run, work->attention);
    size_t steps = check->steps = shape.steps, averaged = 0;
    float *map = NEW(float, shape.queries *steps);
    run_attention(run, work->attention, 0, map);
    check->weights = NEW(float, steps);
    for (size_t query = 0; query < shape.queries; query++) {
        if (shape.gives_rows ? query != check->row
                             : !attention_step_is_real(run, input, shape.query_axis, query, shape.queries))
            continue;
        averaged++;
        for (size_t step = 0; step < steps; step++)
            check->weights[step] += map[query * steps + step];
    }
    work->real = NEW(bool, steps);
    for (size_t step = 0; step < steps; step++) {
        check->weights[step] /= (float)MAX(averaged, 1);
        check->real_steps += work->real[step] = attention_step_is_real(run, input, 0, step, steps);
    }
    check->attended = index_of_largest(check->weights, steps);
    free(map);
    return true;
}

static bool take_gradients(const Checking *work, Error *error) {
    AttentionCheck *check = work->check;
    const Dataset *data = work->subject->input.source;
    Attribution attribution;
    bool ok = integrate_gradients(work->subject, &attribution, error);
    check->gradients = NEW(float, check->steps);
    check->adds_up = attribution.agrees;
    for (size_t step = 0; step < check->steps; step++) {
        Range span = attention_span(step, check->steps, data->steps);
        for (size_t k = span.begin * data->features; k < span.end * data->features; k++)
            check->gradients[step] += attribution.values[k];
        if (!work->real[check->attributed] ||
            fabsf(check->gradients[step]) > fabsf(check->gradients[check->attributed]))
            check->attributed = step;
    }
    free(attribution.values);
    return ok;
}

static void blank_step(const void *context, size_t variant, bool *blanked) {
    const Checking *work = context;
    const Dataset *data = work->subject->input.source;
    Range span = attention_span(work->tried[variant], work->check->steps, data->steps);
    memset(blanked + span.begin * data->features, true, (span.end - span.begin) * data->features * sizeof(bool));
}

static bool take_falls(Checking *work, size_t most, Error *error) {
    AttentionCheck *check = work->check;
    size_t stride = MAX(divide_up(check->real_steps, most), 1), others = 0;
    check->falls = NEW(float, check->steps);
    for (size_t step = 0, seen = 0; step < check->steps; step++) {
        check->falls[step] = NAN;
        if (work->real[step] && (seen++ % stride == 0 || step == check->attended || step == check->attributed))
            APPEND(work->tried, work->tried_count, step);
    }
    float *falls = NEW(float, work->tried_count);
    bool ok = falls_of_variants(work->subject, work->tried_count, blank_step, work, falls, error);
    for (size_t k = 0; k < work->tried_count; k++) {
        bool other = work->tried[k] != check->attended && work->tried[k] != check->attributed;
        check->falls[work->tried[k]] = falls[k];
        check->usual += other ? fabsf(falls[k]) : 0;
        others += other;
    }
    check->usual /= (double)MAX(others, 1);
    free(falls);
    return ok;
}

static AttentionVerdict judge(const Checking *work) {
    const AttentionCheck *check = work->check;
    if (!all_finite(check->weights, check->steps) || !all_finite(check->gradients, check->steps) ||
        !isfinite(check->usual))
        return ATTENTION_NOT_FINITE;
    size_t weighed = 0;
    for (size_t step = 0; step < check->steps; step++)
        weighed += check->weights[step] > 0;
    double top = check->weights[check->attended], attended = fabsf(check->falls[check->attended]),
           attributed = fabsf(check->falls[check->attributed]),
           bar = MAX(APART * check->usual, work->subject->task->kind == TASK_CLASSIFY ? LEAST_LOG_ODDS : 0);
    if (weighed != 1 && top * (double)weighed < UNEVEN)
        return ATTENTION_EVEN;
    if (!work->real[check->attended])
        return ATTENTION_ON_PADDING;
    if (attributed > bar && attributed > APART * attended)
        return ATTENTION_MISLEADS;
    return !(attended > bar)                      ? ATTENTION_UNCONFIRMED
           : check->attended == check->attributed ? ATTENTION_AGREES
                                                  : ATTENTION_HOLDS;
}

static bool check_on(const Subject *subject, size_t attention, size_t most, AttentionCheck *check, Error *error) {
    Checking work = {subject, attention, check};
    *check = (AttentionCheck){subject->row};
    bool ok = on_inputs(subject->engine, inputs_at(subject->input.source, &subject->input.position, 1), KEEP_NONE,
                        take_weights, &work, error) &&
              take_gradients(&work, error) && take_falls(&work, most, error);
    if (ok)
        check->verdict = judge(&work);
    free(work.real);
    free(work.tried);
    return ok;
}

bool attention_check(const Subject *subject, size_t attention, AttentionCheck *check, Error *error) {
    return check_on(subject, attention, MOST_TRIED, check, error);
}

void attention_check_free(AttentionCheck *check) {
    free(check->weights);
    free(check->gradients);
    free(check->falls);
    *check = (AttentionCheck){0};
}

typedef struct {
    const Subject *like;
    size_t attention, stride;
    AttentionTally *tallies; // one for each input
} Tallying;

static AttentionTally tally_of(const AttentionCheck *check) {
    size_t most = NOT_FOUND;
    for (size_t step = 0; step < check->steps; step++)
        if (fabsf(check->falls[step]) > (most == NOT_FOUND ? 0 : fabsf(check->falls[most])))
            most = step;
    if (most == NOT_FOUND || check->real_steps < 2 || check->verdict == ATTENTION_NOT_FINITE)
        return (AttentionTally){0};
    double chance = 1 / (double)check->real_steps;
    bool attended = check->attended == most, attributed = check->attributed == most;
    return (AttentionTally){1,
                            attended,
                            attributed,
                            attended && attributed,
                            check->attended == check->attributed,
                            chance,
                            chance * (1 - chance)};
}

static bool tally_input(void *context, size_t item, Error *error) {
    const Tallying *work = context;
    Subject subject = *work->like;
    AttentionCheck check = {0};
    subject.input.position = item * work->stride;
    bool ok = row_in_turn(subject.engine, subject.task, subject.input, item, &subject.row, error) &&
              check_on(&subject, work->attention, subject.input.source->steps, &check, error);
    if (ok)
        work->tallies[item] = tally_of(&check);
    attention_check_free(&check);
    return ok;
}

bool attention_tally(const Subject *like, size_t attention, size_t most, Workers workers, AttentionTally *tally,
                     Error *error) {
    const Dataset *data = like->input.source;
    size_t stride = spread_stride(like->engine, data, most, PASSES + data->steps, USUAL_INPUTS),
           inputs = divide_up(data->count, stride);
    Tallying work = {like, attention, stride, NEW(AttentionTally, inputs)};
    bool ok = tasks_run((Tasks){"checking", inputs, tally_input, &work}, like->engine, data->steps, workers, error);
    *tally = (AttentionTally){0};
    for (const AttentionTally *one = work.tallies; one < work.tallies + inputs; one++) {
        tally->answers += one->answers;
        tally->by_attention += one->by_attention;
        tally->by_gradients += one->by_gradients;
        tally->by_both += one->by_both;
        tally->same_step += one->same_step;
        tally->by_chance += one->by_chance;
        tally->spread += one->spread;
    }
    free(work.tallies);
    return ok;
}
