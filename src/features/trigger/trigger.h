// Looking for a backdoor.
#pragma once

#include "app/finding.h"
#include "app/workspace.h"
#include "rnnscope/methods/trigger.h"
#include "ui/view.h"

extern const Feature trigger_feature;
extern const View trigger_view;

// The command's result, which the explorer then keeps.
typedef struct {
    Triggers triggers;
    bool targeted; // then only the first was asked for, and the rest are its control
    size_t chosen; // the one that is shown
    bool written;
} TriggerRun;

extern const Option trigger_options[];
bool run_trigger(const Request *request, Report *report, Error *error);
void trigger_run_free(void *run);
// The last search, which has no triggers before the first.
static inline TriggerRun *trigger_run_of(const Workspace *workspace) {
    return feature_state(workspace, &trigger_feature);
}

// Its place among the triggers.
size_t most_suspect(const TriggerRun *run);
// The verdict first.
Findings trigger_findings(const Session *session, const TriggerRun *run);
// Its tokens in a row. The caller frees them.
char *trigger_text(const Trigger *trigger, const Dataset *data);
// What the sizes are held against, such as "the median".
Phrase trigger_control_name(const TriggerRun *run);
