// Side inputs: all of a model's inputs but the main one. Methods never change them.
//
// They travel at the end of each input's state (initial_state.h), so a data set that has them always has states, and
// one that was derived from it keeps them. This says where in a state they lie, and what they are called.
#pragma once

#include "rnnscope/data/initial_state.h"

typedef struct {
    size_t *items, count;
} Columns;

typedef struct {
    char *name;
    Shape shape;
    size_t offset;     // in a state
    size_t vocabulary; // 0 for numbers
    bool is_state;     // it gives recurrent layers their first state
    bool is_joined;    // step by step, to the main input
    float mask_value;  // that marks its padding, or NaN
    // Of the data set that was opened: [total] inputs, or the rows of its series. No bytes for zeros.
    Array values;

    Columns columns; // of the table that it came from, if it did
} SideInput;

typedef struct Sides {
    CarriedStates states; // those of the data set that was opened: zeros, and then its side inputs
    _Atomic int references;
    SideInput *items; // in the model's order
    size_t count;
} Sides;

static inline size_t side_size(const SideInput *side) {
    return side->shape.steps * side->shape.width;
}
// NULL if there is none of that name. `sides` may be NULL, here and below.
const SideInput *sides_find(const Sides *sides, const char *name);
// The first that the data left out although it is no state, as typed text does; or NULL.
const SideInput *sides_missing(const Sides *sides);

// The first in which two states differ, or NULL.
const SideInput *sides_differing(const Sides *sides, const float *a, const float *b);
// The first that is joined to the main input step by step, so that moving a step of one alone parts them; or NULL.
const SideInput *sides_joined(const Sides *sides);
// One for each of the model's other inputs, without values; NULL if it has none.
Sides *sides_new(const Model *model);
Sides *sides_retain(Sides *sides);
void sides_release(Sides *sides);

// For the owner of another model that is to run on this data, before it makes an engine: fixes its open lengths.
void sides_bind(const Sides *sides, Model *model);
// Whether every input of the model but its main one and its states is among them, by name or else by place.
bool sides_check_model(const Sides *sides, const Model *model, Error *error);
// Whether a state of the model has them in the same places.
bool sides_lie_as_in(const Sides *sides, const Model *model);
// Copies them from a state of the data's to one of any model's. Its state inputs are left alone unless `with_states`.
void sides_transfer(const Sides *sides, const float *from, const Model *model, float *to, bool with_states);

// Fills a state with an input's side inputs, and zeros for the recurrent layers. Nothing has to be run.
void dataset_read_sides(const Dataset *data, size_t position, float *state);
// Whether a step of one of them is no padding.
bool side_step_is_real(const SideInput *side, const Dataset *data, size_t position, size_t step);
// Whether some input's recurrent layers start in a state that was carried or stored. Side inputs alone are not that.
bool dataset_carries_state(const Dataset *data);
// For a data set that was opened: drops those states, and keeps the side inputs.
void dataset_reset_state(Dataset *data);
