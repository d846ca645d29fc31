#include "features/coverage/state.h"

#include "app/job.h"
#include "rnnscope/base/memory.h"

#include <math.h>

// Multiply-adds that are done without being asked for: a fraction of a second.
static const double UNASKED_WORK = 1.5e10;
static const char CHORE_TITLE[] = "coverage";

Suite *suite_new(void) {
    Suite *suite = NEW(Suite, 1);
    suite->references = 1;
    return suite;
}

void suite_append(Suite *suite, Member member) {
    dataset_retain(member.source);
    APPEND(suite->members, suite->count, member);
}

Suite *suite_retain(Suite *suite) {
    if (suite)
        suite->references++;
    return suite;
}

void suite_release(Suite *suite) {
    if (!suite || --suite->references > 0)
        return;
    for (size_t k = 0; k < suite->count; k++)
        dataset_release(suite->members[k].source);
    free(suite->members);
    free(suite);
}

static bool same_member(Member a, Member b) {
    return a.source == b.source && a.position == b.position;
}

size_t suite_find(const Suite *suite, Member member) {
    for (size_t k = 0; k < suite->count; k++)
        if (same_member(suite->members[k], member))
            return k;
    return NOT_FOUND;
}

void survey_forget_tallies(Survey *survey) {
    for (MetricId id = 0; id < METRICS; id++)
        tally_free(&survey->tallies[id]);
    suite_release(survey->suite);
    suite_release(survey->partial);
    survey->suite = survey->partial = NULL;
    survey->ready = false;
}

static void measured_free(Measured *measured) {
    dataset_release(measured->data);
    summaries_free(&measured->summaries);
}

void survey_free(Survey *survey) {
    survey_forget_tallies(survey);
    for (size_t k = 0; k < survey->measured_count; k++)
        measured_free(&survey->measured[k]);
    free(survey->measured);
    suite_release(survey->saved);
    free(survey->inputs);
    settings_free(&survey->settings);
    summaries_free(&survey->current);
}

void survey_take_measured(Survey *survey, Survey *old) {
    for (size_t k = 0; k < old->measured_count; k++)
        APPEND(survey->measured, survey->measured_count, old->measured[k]);
    old->measured_count = 0;
}

static Measured *find_measured(const Survey *survey, const Dataset *data) {
    bool count_padding = counts_padding(&survey->settings);
    for (size_t k = survey->measured_count; k-- > 0;) {
        Measured *measured = &survey->measured[k];
        if (measured->data == data && measured->cell == survey->cell && measured->count_padding == count_padding)
            return measured;
    }
    return NULL;
}

size_t survey_measured(const Survey *survey, const Dataset *data) {
    const Measured *measured = find_measured(survey, data);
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
                                                                     measured->cell, measured->count_padding, workers,
                                                                     &job->failure);
    return true;
}

static bool keep_measured(void *data, Workspace *workspace, Error *error) {
    (void)error;
    Measuring *job = data;
    Survey *survey = &workspace->survey;
    survey->failure = job->failure;
    if (job->measured.summaries.count) {
        APPEND(survey->measured, survey->measured_count, job->measured);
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
    const Suite *suite = workspace->state.suite;
    Dataset *first = NULL, *last = NULL;
    for (size_t k = 0; k <= suite->count; k++) {
        Dataset *data = k ? suite->members[k - 1].source : profiled_data(workspace->session);
        if (data && data != last && survey_measured(&workspace->survey, data) < data->count) {
            first = first ? first : data;
            *work += (double)data->count * model_work(workspace->session->model, data->steps);
        }
        last = data;
    }
    return first;
}

static void start_measuring(Workspace *workspace, Dataset *data) {
    static const JobKind kind = {measure, keep_measured, measuring_free, .is_chore = true};
    Survey *survey = &workspace->survey;
    Measuring *job = NEW(Measuring, 1);
    Measured *begun = find_measured(survey, data);
    job->engine = workspace->session->engine;
    if (begun) {
        job->measured = *begun;
        *begun = survey->measured[--survey->measured_count];
    } else {
        job->measured = (Measured){dataset_retain(data), survey->cell, counts_padding(&survey->settings)};
    }
    job_start(workspace, CHORE_TITLE, &kind, job, &survey->failure);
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
    Survey *survey = &workspace->survey;
    bool grew = survey->suite && shared_members(survey->suite, suite) == survey->suite->count;
    if (suite != survey->suite) {
        survey->gained_from = grew ? survey->suite->count : suite->count;
        free(survey->inputs);
        survey->inputs = NEW(Summary, suite->count);
        for (size_t k = 0; k < suite->count; k++)
            survey->inputs[k] =
                summary_of(&find_measured(survey, suite->members[k].source)->summaries, suite->members[k].position);
    }
    for (MetricId id = 0; id < METRICS; id++) {
        Tally *tally = &survey->tallies[id];
        if (!grew || !criteria_agree(before, &survey->criteria, id)) {
            tally_free(tally);
            *tally = tally_new(&survey->criteria, id);
        }
        for (size_t k = tally->inputs; k < suite->count; k++)
            tally_add(tally, &survey->criteria, id, survey->inputs[k],
                      class_for_tally(workspace->session, suite->members[k].source, suite->members[k].position));
    }
    suite_retain(suite);
    suite_release(survey->suite);
    survey->suite = suite;
}

// Of the members that were run before the stop, if there are any.
static void tally_part(Workspace *workspace) {
    Survey *survey = &workspace->survey;
    Suite *whole = workspace->state.suite, *part = suite_new();
    for (size_t k = 0; k < whole->count; k++)
        if (whole->members[k].position < survey_measured(survey, whole->members[k].source))
            suite_append(part, whole->members[k]);
    survey_forget_tallies(survey);
    if (part->count) {
        retally(workspace, part, NULL);
        survey->partial = suite_retain(whole);
    }
    suite_release(part);
}

// Until all of the reference has been run, its part is used only for a stopped count.
static void settle(Workspace *workspace, const Criteria *earlier) {
    Survey *survey = &workspace->survey;
    const Measured *reference = find_measured(survey, profiled_data(workspace->session));
    const Summaries none = {0, survey->steps, survey->current.units, survey->current.gates};
    bool usable = reference && (survey->stopped || reference->summaries.count == reference->data->count);
    settle_criteria(&survey->criteria, workspace->session, &survey->settings, survey->cell, survey->steps,
                    usable ? &reference->summaries : &none, earlier);
}

static void follow_input(Workspace *workspace) {
    Survey *survey = &workspace->survey;
    const Probe *probe = workspace->probe;
    Error ignored;
    if (survey->current_version == probe->version)
        return;
    survey->current_version = probe->version;
    summaries_free(&survey->current);
    if (summaries_init(&survey->current, probe->model, survey->cell, probe->steps, 1, &ignored))
        summarise(&survey->current, 0, probe->run, survey->cell, 0,
                  counts_padding(&survey->settings)
                      ? WHOLE_RANGE
                      : corpus_real_steps(workspace->state.source, workspace->state.position));
}

static size_t suite_steps(const Workspace *workspace) {
    const Session *session = workspace->session;
    const Suite *suite = workspace->state.suite;
    Shape shapes[MAX_LAYERS + 1];
    Error ignored;
    size_t steps = session->data  ? session->data->steps
                   : suite->count ? suite->members[0].source->steps
                                  : workspace->probe->steps;
    return model_shapes(session->model, steps, shapes, &ignored)
               ? shapes[session->model->cells[workspace->state.cursor.cell].layer].steps
               : 1;
}

void survey_follow(Workspace *workspace) {
    Survey *survey = &workspace->survey;
    const State *state = &workspace->state;
    if (!workspace->session)
        return;
    size_t steps = suite_steps(workspace);
    bool moved = survey->cell != state->cursor.cell || survey->steps != steps ||
                 counts_padding(&survey->settings) != counts_padding(&state->settings);
    bool in_sight = string_equal(workspace->view, "coverage");
    survey->stopped = survey->stopped && in_sight;
    if (survey->partial && (!survey->stopped || survey->partial != state->suite))
        survey_forget_tallies(survey);
    bool stale = moved || !(survey->ready || survey->partial) || !settings_equal(&survey->settings, &state->settings);
    if (moved) {
        survey_forget_tallies(survey);
        survey->current_version = 0;
    }
    if (stale) {
        settings_free(&survey->settings);
        survey->settings = settings_copy(&state->settings);
        survey->cell = state->cursor.cell;
        survey->steps = steps;
    }
    follow_input(workspace);
    if (!stale && (survey->partial || survey->suite == state->suite))
        return;
    survey->wanted = (survey->wanted || in_sight) && !survey->stopped;
    double work = 0;
    Dataset *missing = first_missing(workspace, &work);
    Criteria before = survey->criteria;
    if (stale)
        settle(workspace, survey->ready ? &before : NULL);
    survey->version++;
    survey->ready = !missing;
    survey->stopped = survey->stopped && missing;
    if (!missing)
        retally(workspace, state->suite, &before);
    else if (survey->stopped)
        tally_part(workspace);
    else if (stale && survey->suite && !criteria_all_agree(&before, &survey->criteria))
        survey_forget_tallies(survey);
    if (missing && !workspace->chore && !*survey->failure.message && !survey->stopped &&
        (survey->wanted || (work < UNASKED_WORK && !workspace->unwatched)))
        start_measuring(workspace, missing);
}

bool survey_stop(Workspace *workspace) {
    Survey *survey = &workspace->survey;
    if (survey->ready || survey->stopped || !workspace->chore || !string_equal(workspace->view, "coverage"))
        return false;
    survey->stopped = true;
    if (string_equal(job_title(workspace->chore), CHORE_TITLE))
        job_cancel_chore(workspace);
    return true;
}

bool survey_require(Workspace *workspace, Error *error) {
    Survey *survey = &workspace->survey;
    survey->stopped = false;
    survey->wanted = true;
    survey_follow(workspace);
    while (!survey->ready && workspace->chore && !workspace->handling_key)
        job_finish_chore(workspace);
    if (*survey->failure.message)
        *error = survey->failure;
    else if (!survey->ready)
        FAIL(error, "coverage is still being measured; try again in a moment");
    return survey->ready;
}

bool survey_current(const Survey *survey, Summary *summary) {
    *summary = survey->current.all;
    return survey->current.count && survey->current.steps == survey->criteria.steps;
}

uint32_t survey_own_hits(const Workspace *workspace) {
    const State *state = &workspace->state;
    return !state->poke_count && suite_find(state->suite, (Member){state->source, state->position}) != NOT_FOUND;
}

size_t survey_condition(const Workspace *workspace) {
    const Survey *survey = &workspace->survey;
    const Criteria *criteria = &survey->criteria;
    Place cursor = workspace->state.cursor;
    size_t total = criteria->totals[survey->metric], each = conditions_per_unit(criteria, survey->metric);
    if (!total)
        return NOT_FOUND;
    if (metrics[survey->metric].kind == BY_UNIT)
        return cursor.unit * each + MIN(survey->facet, each - 1);
    size_t first = metric_steps(criteria, survey->metric).begin;
    return MIN(metrics[survey->metric].kind == BY_WORD ? survey->word : cursor.step - MIN(cursor.step, first),
               total - 1);
}

size_t survey_nearest(const Survey *survey, MetricId id, size_t condition, double *margin) {
    size_t nearest = NOT_FOUND;
    *margin = -INFINITY;
    for (size_t k = 0; survey->criteria.verdicts[id] == VERDICT_GIVEN && k < survey->suite->count; k++) {
        double own = metrics[id].margin(&survey->criteria, id, survey->inputs[k], condition);
        if (own > *margin) {
            *margin = own;
            nearest = k;
        }
    }
    return nearest;
}
