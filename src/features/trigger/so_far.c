// The classes that are done are shown while the others are searched.
#include "features/trigger/trigger.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/subset.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void note_searched(void *context, const Trigger *trigger, size_t classes) {
    TriggerResult *result = context;
    Triggers *done = &result->so_far.triggers;
    const Dataset *data = result->request->session->data;
    Progress *progress = result->request->workers.progress;
    pthread_mutex_lock(&lock);
    result->so_far.total = classes;
    done->is_partial = true;
    done->median = NAN;
    APPEND(done->items, done->count, (Trigger){0});
    Trigger *place = &done->items[done->count - 1];
    for (; place > done->items && place[-1].class > trigger->class; place--)
        *place = place[-1];
    *place = trigger_copy(trigger, data);
    const Trigger *best = &done->items[result->so_far.chosen = most_suspect(&result->so_far)];
    if (progress && !isnan(best->size)) {
        strings_add(&result->stages, "searching (so far: class %zu, %s)", best->class,
                    data->kind < DATA_IDS ? phrase("size %.1f", best->size).text
                                          : phrase("fools %.0f%%", floor(100 * best->success + 1e-9)).text);
        progress->stage = result->stages.items[result->stages.count - 1];
    }
    pthread_mutex_unlock(&lock);
}

void adopt_triggers(Workspace *workspace, const TriggerRun *run, const Dataset *data) {
    TriggerRun *kept = trigger_run_of(workspace);
    size_t picked = kept->picked && kept->triggers.is_partial && run->triggers.is_partial
                        ? kept->triggers.items[kept->chosen].class
                        : NOT_FOUND;
    triggers_free(&kept->triggers);
    *kept = *run;
    kept->triggers.items = NEW(Trigger, run->triggers.count);
    for (size_t k = 0; k < run->triggers.count; k++) {
        Trigger *trigger = &kept->triggers.items[k];
        *trigger = trigger_copy(&run->triggers.items[k], data);
        if (trigger->example != NOT_FOUND)
            trigger->example = whole_position(data, trigger->example);
        kept->chosen = trigger->class == picked ? k : kept->chosen;
        kept->picked |= trigger->class == picked;
    }
}

void show_so_far(Workspace *workspace, void *context) {
    TriggerResult *result = context;
    pthread_mutex_lock(&lock);
    if (result->shown < result->so_far.triggers.count)
        adopt_triggers(workspace, &result->so_far, result->request->session->data);
    result->shown = result->so_far.triggers.count;
    pthread_mutex_unlock(&lock);
}
