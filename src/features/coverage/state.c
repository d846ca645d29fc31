#include "features/coverage/state.h"

#include "app/job.h"
#include "rnnscope/base/memory.h"

#include <math.h>

// Multiply-adds that are done without being asked for: a fraction of a second.
static const double UNASKED_WORK = 1.5e10;
static const char JOB_TITLE[] = "coverage";

static void release_members(Undoable *value) {
    Suite *suite = (Suite *)value;
    for (size_t k = 0; k < suite->source_count; k++)
        dataset_release(suite->sources[k]);
    free(suite->sources);
    free(suite->members);
    session_release(suite->set);
}

Suite *suite_new(void) {
    Suite *suite = NEW(Suite, 1);
    suite->undoable = (Undoable){1, release_members};
    return suite;
}

Suite *suite_copy(const Suite *suite) {
    Suite *copy = suite_new();
    for (size_t k = 0; k < suite->count; k++)
        suite_append(copy, suite->members[k]);
    return copy;
}

void suite_append(Suite *suite, SampleRef member) {
    if (!suite->count || suite->members[suite->count - 1].source != member.source)
        APPEND(suite->sources, suite->source_count, dataset_retain(member.source));
    APPEND(suite->members, suite->count, member);
}

static bool same_member(SampleRef a, SampleRef b) {
    return a.source == b.source && a.position == b.position;
}

size_t suite_find(const Suite *suite, SampleRef member) {
    for (size_t k = 0; k < suite->count; k++)
        if (same_member(suite->members[k], member))
            return k;
    return NOT_FOUND;
}

static void coverage_forget_tallies(CoverageState *coverage) {
    for (MetricId id = 0; id < METRICS; id++)
        tally_free(&coverage->tallies[id]);
    undoable_release(coverage->suite);
    undoable_release(coverage->partial);
    coverage->suite = coverage->partial = NULL;
    coverage->ready = false;
}

static void measured_free(Measured *measured) {
    dataset_release(measured->data);
    summaries_free(&measured->summaries);
}

void coverage_free(Workspace *workspace) {
    CoverageState *coverage = coverage_of(workspace);
    coverage_forget_tallies(coverage);
    for (size_t k = 0; k < coverage->measured_count; k++)
        measured_free(&coverage->measured[k]);
    free(coverage->measured);
    undoable_release(coverage->saved);
    free(coverage->inputs);
    settings_free(&coverage->settings);
    summaries_free(&coverage->current);
}

void coverage_take_measured(Workspace *workspace, Workspace *previous) {
    CoverageState *coverage = coverage_of(workspace), *old = coverage_of(previous);
    if (workspace->session != previous->session)
        return;
    for (size_t k = 0; k < old->measured_count; k++)
        APPEND(coverage->measured, coverage->measured_count, old->measured[k]);
    old->measured_count = 0;
}

static Measured *find_measured(const CoverageState *coverage, const Dataset *data) {
    bool count_padding = counts_padding(&coverage->settings);
    for (size_t k = coverage->measured_count; k-- > 0;) {
        Measured *measured = &coverage->measured[k];
        if (measured->data == data && measured->rnn == coverage->rnn && measured->count_padding == count_padding)
            return measured;
    }
    return NULL;
}

size_t coverage_measured(const CoverageState *coverage, const Dataset *data) {
    const Measured *measured = find_measured(coverage, data);
    return measured ? measured->summaries.count : 0;
}

typedef struct {
    const Engine *engine;
    Measured measured;
    Error failure;
} Measuring;

static bool measure(void *data, Workers workers, Error *error) {
    (void)error; // the view explains a failure, for as long as it lasts
    Measuring *job = data;
    Measured *measured = &job->measured;
    (measured->summaries.count ? summarise_rest : summarise_dataset)(&measured->summaries, job->engine, measured->data,
                                                                     measured->rnn, measured->count_padding, workers,
                                                                     &job->failure);
    return true;
}

static bool keep_measured(void *data, Workspace *workspace, UNUSED Error *error) {
    Measuring *job = data;
    CoverageState *coverage = coverage_of(workspace);
    coverage->failure = job->failure;
    if (job->measured.summaries.count) {
        APPEND(coverage->measured, coverage->measured_count, job->measured);
        job->measured = (Measured){0};
    }
    return true;
}

static void measuring_free(void *data) {
    measured_free(&((Measuring *)data)->measured);
    free(data);
}

// The first data set that has yet to be run, and the work that all such would be.
static Dataset *first_missing(const Workspace *workspace, double *work) {
    const Suite *suite = working_suite(&workspace->state);
    Dataset *first = NULL, *last = NULL;
    for (size_t k = 0; k <= suite->source_count; k++) {
        Dataset *data = k ? suite->sources[k - 1] : profiled_data(workspace->session);
        if (data && data != last && coverage_measured(coverage_of(workspace), data) < data->count) {
            first = first ? first : data;
            *work += (double)data->count * model_work(workspace->session->model, data->steps);
        }
        last = data;
    }
    return first;
}

static void start_measuring(Workspace *workspace, Dataset *data) {
    static const JobKind kind = {measure, keep_measured, measuring_free, .in_background = true};
    CoverageState *coverage = coverage_of(workspace);
    Measuring *job = NEW(Measuring, 1);
    Measured *begun = find_measured(coverage, data);
    job->engine = workspace->session->engine;
    if (begun) {
        job->measured = *begun;
        *begun = coverage->measured[--coverage->measured_count];
    } else {
        job->measured = (Measured){dataset_retain(data), coverage->rnn, counts_padding(&coverage->settings)};
    }
    job_start(workspace, JOB_TITLE, &kind, job, &coverage->failure);
}

// How many members the tallied suite and the new one begin with alike.
static size_t shared_members(const Suite *before, const Suite *after) {
    size_t shared = 0;
    while (before && shared < MIN(before->count, after->count) &&
           same_member(before->members[shared], after->members[shared]))
        shared++;
    return shared;
}

static void retally(Workspace *workspace, Suite *suite, const Criteria *before) {
    CoverageState *coverage = coverage_of(workspace);
    bool grew = coverage->suite && shared_members(coverage->suite, suite) == coverage->suite->count;
    if (!grew || suite != coverage->suite) {
        coverage->gained_from = grew ? coverage->suite->count : suite->count;
        free(coverage->inputs);
        coverage->inputs = NEW(Summary, suite->count);
        for (size_t k = 0; k < suite->count; k++)
            coverage->inputs[k] =
                summary_of(&find_measured(coverage, suite->members[k].source)->summaries, suite->members[k].position);
    }
    for (MetricId id = 0; id < METRICS; id++) {
        Tally *tally = &coverage->tallies[id];
        if (!grew || !criteria_agree(before, &coverage->criteria, id)) {
            tally_free(tally);
            *tally = tally_new(&coverage->criteria, id);
        }
        for (size_t k = tally->inputs; k < suite->count; k++)
            tally_add(tally, &coverage->criteria, id, coverage->inputs[k],
                      sample_class(workspace->session, suite->members[k]));
    }
    undoable_retain(suite);
    undoable_release(coverage->suite);
    coverage->suite = suite;
}

// Of the members that were run before the stop, if there are any.
static void tally_part(Workspace *workspace) {
    CoverageState *coverage = coverage_of(workspace);
    Suite *whole = working_suite(&workspace->state), *part = suite_new();
    for (size_t k = 0; k < whole->count; k++)
        if (whole->members[k].position < coverage_measured(coverage, whole->members[k].source))
            suite_append(part, whole->members[k]);
    coverage_forget_tallies(coverage);
    if (part->count) {
        retally(workspace, part, NULL);
        coverage->partial = undoable_retain(whole);
    }
    undoable_release(part);
}

// Until all of the reference has been run, its part is used only for a stopped count.
static void settle(Workspace *workspace, const Criteria *earlier) {
    CoverageState *coverage = coverage_of(workspace);
    const Measured *reference = find_measured(coverage, profiled_data(workspace->session));
    const Summaries none = {0, coverage->steps, coverage->current.units, coverage->current.gates};
    bool usable = reference && (coverage->stopped || reference->summaries.count == reference->data->count);
    settle_criteria(&coverage->criteria, workspace->session, &coverage->settings, coverage->rnn, coverage->steps,
                    usable ? &reference->summaries : &none, earlier);
}

static void follow_input(Workspace *workspace) {
    CoverageState *coverage = coverage_of(workspace);
    const Trace *trace = workspace->trace;
    Error ignored;
    if (coverage->current_version == trace->version)
        return;
    coverage->current_version = trace->version;
    summaries_free(&coverage->current);
    if (summaries_init(&coverage->current, trace->model, coverage->rnn, trace->steps, 1, &ignored))
        summarise(&coverage->current, 0, trace->run, coverage->rnn, 0,
                  counts_padding(&coverage->settings)
                      ? WHOLE_RANGE
                      : dataset_real_steps(workspace->state.source, workspace->state.position));
}

static size_t suite_steps(const Workspace *workspace) {
    const Session *session = workspace->session;
    const Suite *suite = working_suite(&workspace->state);
    Shape shapes[MAX_LAYERS + 1];
    Error ignored;
    size_t steps = session->data  ? session->data->steps
                   : suite->count ? suite->members[0].source->steps
                                  : workspace->trace->steps;
    return model_shapes(session->model, steps, shapes, &ignored)
               ? shapes[rnn_source(session->model, workspace->state.cursor.rnn)].steps
               : 1;
}

void coverage_refresh(Workspace *workspace) {
    CoverageState *coverage = coverage_of(workspace);
    const State *state = &workspace->state;
    if (coverage->label_serial != workspace->label_serial)
        coverage_forget_tallies(coverage);
    coverage->label_serial = workspace->label_serial;
    size_t steps = suite_steps(workspace);
    bool moved = coverage->rnn != state->cursor.rnn || coverage->steps != steps ||
                 counts_padding(&coverage->settings) != counts_padding(&state->settings);
    bool in_sight = string_equal(workspace->view, "coverage");
    coverage->stopped = coverage->stopped && in_sight;
    if (coverage->partial && (!coverage->stopped || coverage->partial != working_suite(state)))
        coverage_forget_tallies(coverage);
    bool stale =
        moved || !(coverage->ready || coverage->partial) || !settings_equal(&coverage->settings, &state->settings);
    if (moved) {
        coverage_forget_tallies(coverage);
        coverage->current_version = 0;
    }
    if (stale) {
        settings_free(&coverage->settings);
        coverage->settings = settings_copy(&state->settings);
        coverage->rnn = state->cursor.rnn;
        coverage->steps = steps;
    }
    follow_input(workspace);
    if (!stale && (coverage->partial || coverage->suite == working_suite(state)))
        return;
    coverage->wanted = (coverage->wanted || in_sight) && !coverage->stopped;
    double work = 0;
    Dataset *missing = first_missing(workspace, &work);
    Criteria before = coverage->criteria;
    if (stale)
        settle(workspace, coverage->ready ? &before : NULL);
    coverage->version++;
    coverage->ready = !missing;
    coverage->stopped = coverage->stopped && missing;
    if (!missing)
        retally(workspace, working_suite(state), &before);
    else if (coverage->stopped)
        tally_part(workspace);
    else if (stale && coverage->suite && !criteria_all_agree(&before, &coverage->criteria))
        coverage_forget_tallies(coverage);
    if (missing && !workspace->background && !*coverage->failure.message && !coverage->stopped &&
        (coverage->wanted || (work < UNASKED_WORK && !workspace->program.unwatched)))
        start_measuring(workspace, missing);
}

bool coverage_stop(Workspace *workspace) {
    CoverageState *coverage = coverage_of(workspace);
    if (coverage->ready || coverage->stopped || !workspace->background || !string_equal(workspace->view, "coverage"))
        return false;
    coverage->stopped = true;
    if (string_equal(job_title(workspace->background), JOB_TITLE))
        job_cancel_background(workspace);
    return true;
}

bool coverage_require(Workspace *workspace, Error *error) {
    CoverageState *coverage = coverage_of(workspace);
    coverage->stopped = false;
    coverage->wanted = true;
    coverage_refresh(workspace);
    while (!coverage->ready && workspace->background && !workspace->handling_key)
        job_finish_background(workspace);
    if (*coverage->failure.message)
        *error = coverage->failure;
    else if (!coverage->ready)
        FAIL(error, "coverage is still being measured; try again in a moment");
    return coverage->ready;
}

bool coverage_current(const CoverageState *coverage, Summary *summary) {
    *summary = coverage->current.all;
    return coverage->current.count && coverage->current.steps == coverage->criteria.steps;
}

uint32_t coverage_own_hits(const Workspace *workspace) {
    const State *state = &workspace->state;
    return !state->poke_count &&
           suite_find(working_suite(state), (SampleRef){state->source, state->position}) != NOT_FOUND;
}

size_t coverage_condition(const Workspace *workspace) {
    const CoverageState *coverage = coverage_of(workspace);
    const Criteria *criteria = &coverage->criteria;
    Place cursor = workspace->state.cursor;
    size_t total = criteria->totals[coverage->metric], each = conditions_per_unit(criteria, coverage->metric);
    if (!total)
        return NOT_FOUND;
    if (metrics[coverage->metric].kind == BY_UNIT)
        return cursor.unit * each + MIN(coverage->facet, each - 1);
    size_t first = metric_steps(criteria, coverage->metric).begin;
    return MIN(metrics[coverage->metric].kind == BY_WORD ? coverage->word : cursor.step - MIN(cursor.step, first),
               total - 1);
}

size_t coverage_nearest(const CoverageState *coverage, MetricId id, size_t condition, double *margin) {
    size_t nearest = NOT_FOUND;
    *margin = -INFINITY;
    for (size_t k = 0; coverage->criteria.verdicts[id] == VERDICT_GIVEN && k < coverage->suite->count; k++) {
        double own = metrics[id].margin(&coverage->criteria, id, coverage->inputs[k], condition);
        if (own > *margin) {
            *margin = own;
            nearest = k;
        }
    }
    return nearest;
}

bool require_chosen_condition(Workspace *workspace, size_t *condition, Error *error) {
    const CoverageState *coverage = coverage_of(workspace);
    if (!coverage->partial && !coverage_require(workspace, error))
        return false;
    *condition = coverage_condition(workspace);
    return *condition != NOT_FOUND ||
           FAIL(error, "%s: %s", metrics[coverage->metric].name, coverage->criteria.reasons[coverage->metric]);
}
