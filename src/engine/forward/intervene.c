// Changes to a cell's signals as it runs.
#include "engine/forward/rnn_step.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

static bool covers(size_t chosen, size_t actual) {
    return chosen == EVERY || chosen == actual;
}

static void apply(const Step *step, const Intervention *change, const float *recalled, float *values) {
    size_t units = step->layer->units, begin = change->unit == EVERY ? 0 : change->unit,
           end = change->unit == EVERY ? units : MIN(change->unit + 1, units);
    float value = change->change == CHANGE_SCALE && change->values ? change->values[step->step] : change->value;
    if (change->change == CHANGE_SCALE) {
        for (size_t unit = begin; unit < end; unit++)
            values[unit] *= value;
    } else if (change->change == CHANGE_ROUND) {
        for (size_t unit = begin; unit < end; unit++)
            values[unit] = rintf(values[unit] * value) / value;
    } else {
        const float *given = change->change == CHANGE_RECALL ? recalled
                             : change->values                ? change->values + step->step * units
                                                             : NULL;
        for (size_t unit = begin; unit < end; unit++)
            if (change->change == CHANGE_RECALL || !given || !isnan(given[unit]))
                values[unit] = given ? given[unit] : value;
    }
}

void step_intervene(const Step *step, Signal signal, size_t input, float *values) {
    for (size_t k = 0; k < step->run->intervention_count; k++) {
        const Intervention *change = &step->run->interventions[k];
        if (change->rnn == step->rnn && change->signal == signal && !change->handed_on &&
            covers(change->step, step->step) && covers(change->input, input))
            apply(step, change, NULL, values);
    }
}

void step_hand_on(Step *step, size_t before) {
    const Run *run = step->run;
    const LayerTrace *signals = &run->traces[step->rnn];
    Rows *memory = step->layer->kind == LAYER_LSTM ? &step->c_before : &step->h_before;
    size_t bytes = run->count * step->lanes * sizeof(float);
    for (const Intervention *change = run->interventions; change < run->interventions + run->intervention_count;
         change++) {
        if (change->rnn != step->rnn || !change->handed_on)
            continue;
        if (change->change == CHANGE_RECALL && change->source_step == before)
            memcpy(signals->recalled, memory->first, bytes);
        if (change->step != before)
            continue;
        // A run that resumed after the step to recall has not seen it go by, but has a trace of it.
        const Run *keeper = signals->kept ? run : run->base;
        const float *recalled = keeper && change->change == CHANGE_RECALL
                                    ? run_signal(keeper, step->rnn, change->signal, change->source_step, 0)
                                    : signals->recalled;
        *memory = (Rows){memmove(signals->handed, memory->first, bytes), step->lanes};
        for (size_t input = 0; input < run->count; input++)
            if (covers(change->input, input))
                apply(step, change, recalled + input * step->lanes, row_of(*memory, input));
    }
}

bool step_has_interventions(const Step *step) {
    for (size_t k = 0; k < step->run->intervention_count; k++) {
        const Intervention *change = &step->run->interventions[k];
        if (change->rnn == step->rnn && !change->handed_on && covers(change->step, step->step))
            return true;
    }
    return false;
}
