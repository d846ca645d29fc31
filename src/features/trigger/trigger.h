// Looking for a backdoor.
#pragma once

#include "app/finding.h"
#include "app/workspace.h"
#include "rnnscope/methods/trigger.h"
#include "ui/view.h"

extern const Feature trigger_feature;
extern const View trigger_view;

// A search, as the explorer keeps it.
typedef struct {
    Triggers triggers;
    bool targeted; // then only the first was asked for, and the rest are its control
    size_t chosen; // the one that is shown
    bool picked;   // by the user
    size_t total;  // the classes that a partial one was to search
} TriggerRun;

// The command's result.
typedef struct {
    TriggerRun run;
    bool written;
    // While it runs: the classes that are done, and what the progress bar has said of them. so_far.c guards these.
    const Request *request;
    TriggerRun so_far;
    Strings stages;
    size_t shown; // how many of them the explorer has
} TriggerResult;

// cli.c
extern const Option trigger_options[];
bool run_trigger(const Request *request, Report *report, Error *error);
// NULL if the model's classes can be searched.
const char *why_no_triggers(const Session *session);

// so_far.c
// For TriggerOptions.searched, with a TriggerResult.
void note_searched(void *context, const Trigger *trigger, size_t classes);
void show_so_far(Workspace *workspace, void *context);
// Gives the workspace a copy of a search on this data, which may be its working set.
void adopt_triggers(Workspace *workspace, const TriggerRun *run, const Dataset *data);

// The last search, which has no triggers before the first.
static inline TriggerRun *trigger_run_of(const Workspace *workspace) {
    return feature_state(workspace, &trigger_feature);
}

// findings.c
// Its place among the triggers.
size_t most_suspect(const TriggerRun *run);
// The verdict first.
Findings trigger_findings(const Session *session, const TriggerRun *run);
// Its tokens in a row. The caller frees them.
char *trigger_text(const Trigger *trigger, const Dataset *data);
// What the sizes are held against, such as "the median".
Phrase trigger_control_name(const TriggerRun *run);
