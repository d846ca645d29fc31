#include "rnnscope/methods/summary.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/data/corpus.h"

#include <math.h>
#include <string.h>

// Loops run over groups of this many units, which the compiler turns into vectors.
enum { GROUP = 4 };

Signal summary_gate(size_t gates, size_t k) {
    static const Signal lstm[] = {SIGNAL_I, SIGNAL_F, SIGNAL_O}, gru[] = {SIGNAL_Z, SIGNAL_R, SIGNAL_R};
    return (gates == COUNT_OF(lstm) ? lstm : gru)[k];
}

bool summaries_init(Summaries *summaries, const Model *model, size_t rnn, size_t steps, size_t count, Error *error) {
    Shape shapes[MAX_LAYERS + 1];
    *summaries = (Summaries){0};
    if (!model_shapes(model, steps, shapes, error))
        return false;
    const Layer *layer = rnn_layer(model, rnn);
    *summaries = (Summaries){count, shapes[rnn_source(model, rnn)].steps, layer->units, layer_gates(layer) - 1};
    if ((summaries->all.steps = allocate_checked(count, summaries->steps * sizeof(StepSummary), error)) &&
        (summaries->all.initial = allocate_checked(count, sizeof(StepSummary), error)) &&
        (summaries->all.last = allocate_checked(count, layer->units * sizeof(float), error)) &&
        (summaries->all.extremes = allocate_checked(count, 2 * layer->units * summaries->gates, error)))
        return true;
    summaries_free(summaries);
    return false;
}

void summaries_free(Summaries *summaries) {
    free(summaries->all.steps);
    free(summaries->all.last);
    free(summaries->all.initial);
    free(summaries->all.extremes);
    *summaries = (Summaries){0};
}

Summary summary_of(const Summaries *summaries, size_t index) {
    return (Summary){summaries->all.steps + index * summaries->steps, summaries->all.last + index * summaries->units,
                     summaries->all.extremes + index * 2 * summaries->units * summaries->gates,
                     summaries->all.initial + index};
}

Summaries summaries_gather(const Summaries *like, const Summary *items, size_t count) {
    size_t steps = like->steps, units = like->units, extremes = 2 * units * like->gates;
    Summaries all = {count,
                     steps,
                     units,
                     like->gates,
                     {NEW(StepSummary, count * steps), NEW(float, count *units), NEW(uint8_t, count * extremes),
                      NEW(StepSummary, count)}};
    for (size_t k = 0; k < count; k++) {
        Summary copy = summary_of(&all, k);
        memcpy(copy.steps, items[k].steps, steps * sizeof(StepSummary));
        memcpy(copy.last, items[k].last, units * sizeof(float));
        memcpy(copy.extremes, items[k].extremes, extremes);
        *copy.initial = *items[k].initial;
    }
    return all;
}

typedef float Group __attribute__((vector_size(GROUP * sizeof(float))));
typedef int32_t GroupMask __attribute__((vector_size(GROUP * sizeof(float))));

static Group group_at(const float *values) {
    Group group;
    memcpy(&group, values, sizeof group);
    return group;
}

static Group group_choose(GroupMask mask, Group yes, Group no) {
    return (Group)((mask & (GroupMask)yes) | (~mask & (GroupMask)no));
}

// A NaN goes into *neg, so that the step is seen not to be finite.
static void split_sums(const float *values, size_t count, float *pos, float *neg) {
    Group above = {0}, below = {0}, zero = {0};
    for (size_t k = 0; k < count; k += GROUP) {
        Group group = group_at(values + k);
        if (count - k < GROUP)
            group = group_choose((GroupMask){0, 1, 2, 3} < (int32_t)(count - k), group, zero);
        above += group_choose(group > 0, group, zero);
        below += group_choose(group > 0, zero, group);
    }
    *pos = (above[0] + above[1]) + (above[2] + above[3]);
    *neg = (below[0] + below[1]) + (below[2] + below[3]);
}

static uint8_t level_of(double nearness) {
    return isfinite(nearness) ? (uint8_t)floor(CLAMP(nearness, 0, 1) * GATE_LEVELS) : GATE_UNSEEN;
}

static void find_extremes(const Summaries *summaries, Summary summary, const Run *run, size_t rnn, size_t input) {
    size_t groups = divide_up(summaries->units, GROUP);
    Group *least = NEW(Group, 2 * groups), *most = least + groups;
    for (size_t gate = 0; gate < summaries->gates; gate++) {
        for (size_t k = 0; k < groups; k++)
            most[k] = -(least[k] = (Group){INFINITY, INFINITY, INFINITY, INFINITY});
        for (size_t step = 0; step < summaries->steps; step++) {
            const StepSummary *at = &summary.steps[step];
            const float *values = run_signal(run, rnn, summary_gate(summaries->gates, gate), step, input);
            for (size_t k = 0, end = at->counts && isfinite(at->pos + at->neg) ? groups : 0; k < end; k++) {
                Group group = group_at(values + k * GROUP);
                least[k] = group_choose(group < least[k], group, least[k]);
                most[k] = group_choose(group > most[k], group, most[k]);
            }
        }
        for (size_t unit = 0; unit < summaries->units; unit++) {
            uint8_t *pair = summary.extremes + (unit * summaries->gates + gate) * 2;
            pair[0] = level_of(least[unit / GROUP][unit % GROUP]);
            pair[1] = level_of(1.0 - most[unit / GROUP][unit % GROUP]);
        }
    }
    free(least);
}

// One input's steps lie a whole block apart, further than the processor looks ahead by itself.
static void fetch_step(const Summaries *summaries, const Run *run, size_t rnn, size_t step, size_t input) {
    enum { CACHE_LINE_FLOATS = 16 };
    for (size_t k = 0; k <= summaries->gates; k++) {
        Signal signal = k < summaries->gates ? summary_gate(summaries->gates, k) : SIGNAL_H;
        const float *values = run_signal(run, rnn, signal, step, input);
        for (size_t unit = 0; unit < summaries->units; unit += CACHE_LINE_FLOATS)
            __builtin_prefetch(values + unit);
    }
}

void summarise(const Summaries *summaries, size_t index, const Run *run, size_t rnn, size_t input, Range real) {
    Summary summary = summary_of(summaries, index);
    const Layer *layer = rnn_layer(run->model, rnn);
    bool backwards = rnn_direction(run->model, rnn)->reads_backwards;
    size_t last = NOT_FOUND;
    split_sums(run_initial_signal(run, rnn, SIGNAL_H, input), layer->units, &summary.initial->pos,
               &summary.initial->neg);
    real = run_rnn_real(run, rnn, (Range){real.begin, MIN(real.end, run->activations[0].shape.steps)});
    for (size_t step = 0; step < summaries->steps; step++) {
        StepSummary *at = &summary.steps[step];
        fetch_step(summaries, run, rnn, MIN(step + 1, summaries->steps - 1), input);
        at->counts = step >= real.begin && step < real.end && !activations_masked(run_rnn_input(run, rnn), step, input);
        split_sums(run_signal(run, rnn, SIGNAL_H, step, input), layer->units, &at->pos, &at->neg);
        float open = NAN, negative = 0;
        if (layer->kind != LAYER_RNN)
            split_sums(run_signal(run, rnn, layer->kind == LAYER_LSTM ? SIGNAL_F : SIGNAL_Z, step, input), layer->units,
                       &open, &negative);
        at->gate = (open + negative) / (float)layer->units;
        last = at->counts && (!backwards || last == NOT_FOUND) ? step : last;
    }
    for (size_t unit = 0; unit < layer->units; unit++)
        summary.last[unit] = NAN;
    if (last != NOT_FOUND)
        memcpy(summary.last, run_signal(run, rnn, SIGNAL_H, last, input), layer->units * sizeof(float));
    find_extremes(summaries, summary, run, rnn, input);
}

typedef struct {
    const Summaries *summaries;
    const Dataset *data;
    size_t rnn;
    bool count_padding;
    size_t skipped; // inputs that were done before
} Summarising;

static void summarise_block(void *context, Run *run, size_t first, UNUSED size_t worker) {
    const Summarising *work = context;
    first += work->skipped;
    for (size_t input = 0; input < run->count; input++)
        summarise(work->summaries, first + input, run, work->rnn, input,
                  work->count_padding ? WHOLE_RANGE : dataset_real_steps(work->data, first + input));
}

bool summarise_rest(Summaries *summaries, const Engine *engine, const Dataset *data, size_t rnn, bool count_padding,
                    Workers workers, Error *error) {
    Summarising work = {summaries, data, rnn, count_padding, summaries->count};
    BatchPass pass = {engine, inputs_from(data, work.skipped), KEEP_RNN(rnn), summarise_block, &work, "measuring"};
    size_t done = 0;
    if (!batch_pass_run(&pass, workers, &done, error)) {
        summaries_free(summaries);
        return false;
    }
    summaries->count += done;
    return true;
}

bool summarise_dataset(Summaries *summaries, const Engine *engine, const Dataset *data, size_t rnn, bool count_padding,
                       Workers workers, Error *error) {
    if (!summaries_init(summaries, engine_model(engine), rnn, data->steps, data->count, error))
        return false;
    summaries->count = 0;
    return summarise_rest(summaries, engine, data, rnn, count_padding, workers, error);
}
