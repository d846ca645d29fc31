// Changes to a recurrent layer's signals as it runs.
#include "engine/forward/rnn_step.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

static bool covers(size_t chosen, size_t actual) {
    return chosen == EVERY || chosen == actual;
}

static void apply(const Step *step, const Intervention *change, const float *saved_state, float *values) {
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
        const float *given = change->change == CHANGE_RESTORE ? saved_state
                             : change->values                 ? change->values + step->step * units
                                                              : NULL;
        for (size_t unit = begin; unit < end; unit++)
            if (change->change == CHANGE_RESTORE || !given || !isnan(given[unit]))
                values[unit] = given ? given[unit] : value;
    }
}

void step_intervene(const Step *step, Signal signal, size_t input, float *values) {
    for (size_t k = 0; k < step->run->intervention_count; k++) {
        const Intervention *change = &step->run->interventions[k];
        if (change->rnn == step->rnn && change->signal == signal && !change->next_step_only &&
            covers(change->step, step->step) && covers(change->input, input))
            apply(step, change, NULL, values);
    }
}

void step_change_incoming_state(Step *step, size_t before) {
    const Run *run = step->run;
    const LayerTrace *signals = &run->traces[step->rnn];
    Rows *memory = step->layer->kind == LAYER_LSTM ? &step->c_before : &step->h_before;
    size_t bytes = run->count * step->padded * sizeof(float);
    for (const Intervention *change = run->interventions; change < run->interventions + run->intervention_count;
         change++) {
        if (change->rnn != step->rnn || !change->next_step_only)
            continue;
        if (change->change == CHANGE_RESTORE && change->source_step == before)
            memcpy(signals->saved_state, memory->first, bytes);
        if (change->step != before)
            continue;
        // A run that resumed after the step to recall has not seen it go by, but has a trace of it.
        const Run *keeper = signals->kept ? run : run->base;
        const float *saved_state = keeper && change->change == CHANGE_RESTORE
                                       ? run_signal(keeper, step->rnn, change->signal, change->source_step, 0)
                                       : signals->saved_state;
        *memory = (Rows){memmove(signals->changed_state, memory->first, bytes), step->padded};
        for (size_t input = 0; input < run->count; input++)
            if (covers(change->input, input))
                apply(step, change, saved_state + input * step->padded, row_of(*memory, input));
    }
}

bool step_has_interventions(const Step *step) {
    for (size_t k = 0; k < step->run->intervention_count; k++) {
        const Intervention *change = &step->run->interventions[k];
        if (change->rnn == step->rnn && !change->next_step_only && covers(change->step, step->step))
            return true;
    }
    return false;
}
