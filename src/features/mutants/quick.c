// What Mutants opens on: a few mutants against a spread of the suite.
#include "app/view_work.h"
#include "features/mutants/mutants.h"
#include "rnnscope/base/memory.h"

const char QUICK_WORK[] = "a quick look";
enum { QUICK_TESTS = 100 };

typedef struct {
    const Session *session;
    Settings settings;
    MutantsState found;
} Look;

// The view explains a failure.
static bool look(void *data, Workers workers, UNUSED Error *error) {
    Look *job = data;
    MutantsState *found = &job->found;
    size_t stride = MAX(divide_up(found->suite->count, QUICK_TESTS), 1), count = 0;
    SampleRef tests[QUICK_TESTS];
    for (size_t k = 0; k < found->suite->count; k += stride)
        tests[count++] = found->suite->members[k];
    Arguments options = {0};
    arguments_set(&options, "count", "20");
    arguments_set(&options, "filter-inputs", "100");
    found->analysis = plan_analysis(job->session, &options, NULL, &job->settings, tests, count, &found->failure);
    arguments_free(&options);
    if (found->analysis && !analysis_run(found->analysis, workers, &found->failure)) {
        analysis_free(found->analysis);
        found->analysis = NULL;
    }
    return true;
}

static bool keep(void *data, Workspace *workspace, UNUSED Error *error) {
    Look *job = data;
    mutants_state_clear(mutants_of(workspace));
    *mutants_of(workspace) = job->found;
    job->found = (MutantsState){0};
    return true;
}

static void look_free(void *data) {
    Look *job = data;
    mutants_state_clear(&job->found);
    settings_free(&job->settings);
    free(job);
}

// One that was asked for stays, and so does a quick one while its survivors are being worked through.
void quick_look_refresh(Workspace *workspace) {
    static const JobKind kind = {look, keep, look_free, .for_view = true};
    const MutantsState *mutation = mutants_of(workspace);
    Suite *suite = working_suite(&workspace->state);
    bool due = !mutation->suite || (mutation->is_quick && mutation->suite != suite && !mutation->killer_count),
         needed = due && string_equal(workspace->view, mutants_view.name) && !workspace->job;
    if (!view_work_may_start(workspace, QUICK_WORK, needed ? NEED_NOW : NEED_NONE))
        return;
    Look *job = NEW(Look, 1);
    *job = (Look){workspace->session,
                  settings_copy(&workspace->state.settings),
                  {.suite = undoable_retain(suite), .is_quick = true}};
    job_start(workspace, QUICK_WORK, &kind, job, &(Error){0});
}
