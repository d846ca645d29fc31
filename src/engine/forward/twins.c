// Works out a step once for inputs that are alike so far, and not at all for those that are masked.
#include "engine/forward/rnn_step.h"
#include "rnnscope/base/memory.h"

#include <string.h>

void twins_begin(Run *run) {
    Scratch *scratch = run_scratch(run);
    memset(scratch->groups, 0, run->count * sizeof *scratch->groups);
    scratch->has_twins = run->count > 1;
}

static bool same_bits(Rows rows, size_t a, size_t b, size_t width) {
    const float *first = row_of(rows, a), *second = row_of(rows, b);
    return first == second || (*first == *second && memcmp(first, second, width * sizeof(float)) == 0);
}

static bool are_twins(const Step *step, const Activations *in, size_t a, size_t b) {
    return same_bits(activations_rows(in, step->step), a, b, in->shape.width) &&
           same_bits(step->h_before, a, b, step->layer->units) && same_bits(step->c_before, a, b, step->layer->units);
}

// Returns how many inputs must be worked out.
static size_t find_twins(const Step *step, const Activations *in, Scratch *scratch) {
    size_t count = 0;
    for (size_t group = 0; group < in->count; group++)
        scratch->first[group] = NOT_FOUND;
    scratch->has_twins = false;
    for (size_t input = 0; input < in->count; input++) {
        scratch->places[input] = NOT_FOUND;
        if (activations_masked(in, step->step, input))
            continue;
        // The first of a group stays at the head of its list, since most of the rest are likely to match it.
        size_t *link = &scratch->first[scratch->groups[input]];
        while (*link != NOT_FOUND && !are_twins(step, in, input, scratch->inputs[*link]))
            link = &scratch->next[*link];
        scratch->has_twins |= *link != NOT_FOUND;
        if (*link == NOT_FOUND) {
            scratch->inputs[count] = input;
            scratch->next[count] = NOT_FOUND;
            *link = count++;
        }
        scratch->places[input] = *link;
        scratch->groups[input] = scratch->inputs[*link];
    }
    return count;
}

static bool pokes_one_input(const Step *step) {
    for (size_t k = 0; step->intervenes && k < step->run->intervention_count; k++)
        if (step->run->interventions[k].input != EVERY)
            return true;
    return false;
}

static void copy_row(Rows to, size_t row, Rows from, size_t source, size_t width) {
    memcpy(row_of(to, row), row_of(from, source), width * sizeof(float));
}

bool twins_gather(Run *run, const Step *step, Step *distinct) {
    Scratch *scratch = run->scratch;
    const Activations *in = run_rnn_input(run, step->rnn);
    if (!(scratch->has_twins || in->mask) || pokes_one_input(step))
        return false;
    size_t count = find_twins(step, in, scratch);
    if (count == run->count)
        return false;
    *distinct = *step;
    distinct->count = count;
    distinct->inputs = scratch->inputs;
    distinct->gates.first = scratch->gates;
    Rows *states[] = {&distinct->h_before, &distinct->h, &distinct->c_before, &distinct->c};
    for (size_t k = 0; k < COUNT_OF(states); k++)
        *states[k] = (Rows){scratch->states + k * count * step->padded, step->padded};
    for (size_t k = 0; k < count; k++) {
        copy_row(distinct->h_before, k, step->h_before, scratch->inputs[k], step->padded);
        if (step->layer->kind == LAYER_LSTM)
            copy_row(distinct->c_before, k, step->c_before, scratch->inputs[k], step->padded);
    }
    return true;
}

void twins_scatter(const Step *step, const Step *distinct) {
    for (size_t input = 0; input < step->count; input++) {
        size_t place = step->run->scratch->places[input];
        if (place == NOT_FOUND)
            continue;
        copy_row(step->h, input, distinct->h, place, step->padded);
        if (step->layer->kind == LAYER_LSTM)
            copy_row(step->c, input, distinct->c, place, step->padded);
        if (step->run->traces[step->rnn].kept)
            copy_row(step->gates, input, distinct->gates, place, step->gates.stride);
    }
}
