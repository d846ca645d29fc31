// Works out a step once for inputs that are alike so far, and not at all for those that are masked.
#include "engine/forward/rnn_step.h"
#include "rnnscope/base/memory.h"

#include <string.h>

Scratch *scratch_new(size_t capacity) {
    Scratch *scratch = NEW(Scratch, 1);
    size_t **lists[] = {&scratch->inputs, &scratch->twins, &scratch->groups, &scratch->first,
                        &scratch->next,   &scratch->rows,  &scratch->ids};
    size_t rows = MAX(capacity, CHUNK_ROWS), *memory = NEW(size_t, COUNT_OF(lists) * rows);
    for (size_t k = 0; k < COUNT_OF(lists); k++)
        *lists[k] = memory + k * rows;
    return scratch;
}

void scratch_free(Scratch *scratch) {
    aligned_floats_free(scratch->series);
    free(scratch->inputs);
    free(scratch);
}

void twins_begin(Run *run) {
    Scratch *scratch = run->scratch;
    memset(scratch->groups, 0, run->count * sizeof *scratch->groups);
    scratch->has_twins = run->count > 1;
}

static inline bool same_bits(const Rows *rows, size_t a, size_t b, size_t width) {
    const float *first = rows->first + a * rows->stride, *second = rows->first + b * rows->stride;
    return first == second || (*first == *second && memcmp(first, second, width * sizeof(float)) == 0);
}

static inline bool are_twins(const Step *step, const Rows *x, size_t width, size_t a, size_t b) {
    return same_bits(x, a, b, width) && same_bits(&step->h_before, a, b, step->layer->units) &&
           same_bits(&step->c_before, a, b, step->layer->units);
}

// Returns how many inputs must be worked out.
static size_t find_twins(const Step *step, const Activations *in, Scratch *scratch) {
    const Run *run = step->run;
    const Activations *read = scratch->has_ids ? &run->activations[run->engine->id_tables[step->rnn].ids] : in;
    Rows x = activations_rows(read, step->step);
    size_t count = 0;
    for (size_t group = 0; group < in->count; group++)
        scratch->first[group] = NOT_FOUND;
    scratch->has_twins = false;
    for (size_t input = 0; input < in->count; input++) {
        scratch->twins[input] = NOT_FOUND;
        if (activations_masked(in, step->step, input))
            continue;
        // The first of a group stays at the head of its list, since most of the rest are likely to match it.
        size_t *link = &scratch->first[scratch->groups[input]];
        while (*link != NOT_FOUND && !are_twins(step, &x, read->shape.width, input, *link))
            link = &scratch->next[*link];
        scratch->has_twins |= *link != NOT_FOUND;
        if (*link == NOT_FOUND) {
            scratch->inputs[count++] = *link = input;
            scratch->next[input] = NOT_FOUND;
        }
        scratch->twins[input] = scratch->groups[input] = *link;
    }
    return count;
}

static bool pokes_one_input(const Step *step) {
    for (size_t k = 0; step->intervenes && k < step->run->intervention_count; k++)
        if (step->run->interventions[k].input != EVERY)
            return true;
    return false;
}

void twins_pick(Run *run, Step *step) {
    Scratch *scratch = run->scratch;
    const Activations *in = run_rnn_input(run, step->rnn);
    if (!(scratch->has_twins || in->mask) || pokes_one_input(step))
        return;
    step->count = find_twins(step, in, scratch);
    if (step->count == run->count)
        return;
    step->inputs = step->gates.picks = scratch->inputs;
    step->c.picks = step->h.picks = step->c_before.picks = step->h_before.picks = scratch->inputs;
}

void twins_copy(const Step *step) {
    for (size_t input = 0; input < step->count; input++) {
        size_t twin = step->run->scratch->twins[input];
        if (twin == NOT_FOUND || twin == input)
            continue;
        copy_row(step->h, input, step->h, twin, step->padded);
        if (step->layer->kind == LAYER_LSTM)
            copy_row(step->c, input, step->c, twin, step->padded);
        if (step->run->traces[step->rnn].kept)
            copy_row(step->gates, input, step->gates, twin, step->gates.stride);
    }
}
