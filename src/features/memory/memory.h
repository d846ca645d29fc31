// `memory`: what the model remembers and when it decides, over DATA.
#pragma once

#include "rnnscope/methods/memory_profile.h"
#include "ui/view.h"
#include "ui/widgets.h"

extern const Option memory_options[];

// A few plain sentences, worked out from the measurements.
Strings memory_findings(const Model *model, const MemoryProfile *profile);
void memory_csv(const MemoryProfile *profile, Text *csv);
// Its result is a MemoryProfile.
bool run_memory(const Request *request, Report *report, Error *error);

extern const Feature memory_feature;
extern const View memory_view;

typedef struct {
    MemoryProfile profile; // the latest
    size_t first_rank;     // of the units in sight
} MemoryState;

// NULL unless it is of the layer under the cursor.
static inline const MemoryProfile *current_profile(const Workspace *workspace) {
    const MemoryState *state = feature_state(workspace, &memory_feature);
    return state->profile.inputs && state->profile.rnn == workspace->state.cursor.rnn ? &state->profile : NULL;
}

// The unit's place when the oldest memory comes first.
size_t age_rank(const MemoryProfile *profile, size_t unit);
// What the charts show under the cursor, in words.
Strings memory_at_cursor(const MemoryProfile *profile, Place cursor);
// *first_rank is the first unit in sight, and follows the cursor.
void draw_memory_chart(Grid *grid, Rect area, const char *layer, const MemoryProfile *profile, Place cursor,
                       size_t *first_rank);
