// `memory`: what the model remembers and when it decides, over DATA.
#pragma once

#include "app/view_work.h"
#include "features/probe/probe.h"
#include "rnnscope/methods/memory_profile.h"
#include "ui/view.h"
#include "ui/widgets.h"

extern const Option memory_options[];

typedef struct {
    MemoryProfile profile;
    Probe probe; // a small one, as the control for `decided`; it has no parts where none could be fitted
    Findings findings;
} MemoryResult;

void memory_findings(const Session *session, const MemoryProfile *profile, const Probe *probe, Findings *findings);
// The gist of those findings in plain words, for the caller to free.
char *memory_summary(const Session *session, const MemoryProfile *profile);
void memory_csv(const MemoryProfile *profile, Text *csv);
// Its result is a MemoryResult.
bool run_memory(const Request *request, Report *report, Error *error);

extern const Feature memory_feature;
extern const View memory_view;

typedef struct {
    MemoryResult latest;
    size_t first_rank; // of the units in sight
    ViewSubject subject;
} MemoryState;

// NULL unless it is of the working set, and the layer under the cursor.
static inline const MemoryProfile *current_profile(const Workspace *workspace) {
    const MemoryState *state = feature_state(workspace, &memory_feature);
    const MemoryProfile *profile = &state->latest.profile;
    return profile->inputs && !subject_is_stale(&state->subject, workspace) ? profile : NULL;
}

// Those beside the charts, or NULL if the view is not up or has none yet.
const Findings *memory_findings_shown(const Workspace *workspace);
// What the charts show under the cursor, in words.
Strings memory_at_cursor(const MemoryProfile *profile, Place cursor);
// *first_rank is the first unit in sight, and follows the cursor.
void draw_memory_chart(Grid *grid, Rect area, const char *layer, const MemoryResult *result, Place cursor,
                       size_t *first_rank);
