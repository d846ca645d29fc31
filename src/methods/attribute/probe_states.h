// What a probe is fitted to or scored on: for some inputs, h at each part's last step, and the target there.
#pragma once

#include "rnnscope/methods/probe.h"

typedef struct {
    const Dataset *data;
    size_t *positions, count;
    size_t width;   // of a target: 1 for a class, else its values
    float *h;       // [parts][count][units]
    float *targets; // [parts][count][width]; NaN where the step is not real, has no label, or has overflowed
    float *said;    // the same shape: the read-out, or NULL
} ProbeStates;

// `data`, `positions`, `count` and `width` are given.
bool probe_states_gather(ProbeStates *states, const Engine *engine, const Task *task, const Probe *probe,
                         const Concept *concept, bool reads_out, Workers workers, Error *error);
void probe_states_free(ProbeStates *states);
