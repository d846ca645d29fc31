#include "features/coverage/criteria.h"

#include "rnnscope/base/memory.h"

#include <math.h>

const Option cover_options[] = {
    {"metric", OPTION_NAMES, "A,B", "only these metrics (default all twelve)"},
    {"fail-under", OPTION_NUMBER, "SHARE", "exit with status 3 if any of them covers less, from 0 to 1"},
    {"minimise", OPTION_FLAG, NULL, "find a small suite that covers as much; --out FILE.npz writes it"},
    {0},
};

static bool summarise_all(Summaries *summaries, const Request *request, const Dataset *data, Error *error) {
    return summarise_dataset(summaries, request->session->engine, data, request->rnn, counts_padding(request->settings),
                             request->workers, error) &&
           (summaries->count == data->count ||
            FAIL(error, "cancelled after %zu of %zu inputs", summaries->count, data->count));
}

// Having no verdict is an error only when one is required.
static bool check_verdicts(const Cover *cover, const Request *request, Error *error) {
    bool named = argument(request->options, "metric"), gated = argument(request->options, "fail-under");
    for (MetricId id = 0; id < METRICS; id++) {
        Verdict verdict = cover->wanted[id] ? cover->criteria.verdicts[id] : VERDICT_GIVEN;
        if ((verdict == VERDICT_ABSENT && named) || (verdict == VERDICT_PENDING && gated))
            return FAIL(error, "%s: %s", metrics[id].name, cover->criteria.reasons[id]);
    }
    return true;
}

// Without a threshold, the highest measure at each step is what the user needs to choose one.
static void report_measures(const Cover *cover, const Summaries *summaries, MetricId id, Report *report) {
    if (!cover->wanted[id] || cover->criteria.verdicts[id] != VERDICT_PENDING)
        return;
    float *highest = NEW(float, summaries->steps), least = NAN, most = NAN;
    for (size_t step = 0; step < summaries->steps; step++) {
        highest[step] = NAN;
        for (size_t index = 0; index < summaries->count; index++)
            highest[step] = fmaxf(highest[step],
                                  (float)metrics[id].measure(&cover->criteria, id, summary_of(summaries, index), step));
        least = fminf(least, highest[step]);
        most = fmaxf(most, highest[step]);
    }
    cJSON_AddItemToObject(
        cJSON_GetObjectItemCaseSensitive(cJSON_GetObjectItemCaseSensitive(report->json, "metrics"), metrics[id].name),
        "highest", json_floats(highest, summaries->steps));
    report_row(report, "%s: the highest %s at a step goes from %.4g to %.4g", metrics[id].name,
               metrics[id].measure_name, least, most);
    free(highest);
}

static bool minimise(const Cover *cover, const Request *request, const Summaries *summaries, Report *report,
                     Error *error) {
    const Session *session = request->session;
    Summary *inputs = NEW(Summary, summaries->count);
    size_t *chosen = NEW(size_t, summaries->count);
    for (size_t index = 0; index < summaries->count; index++)
        inputs[index] = summary_of(summaries, index);
    size_t count = minimal_suite(&cover->criteria, cover->wanted, inputs, summaries->count, chosen);
    SampleRef *members = NEW(SampleRef, count);
    cJSON *list = cJSON_AddArrayToObject(report->json, "minimal");
    for (size_t k = 0; k < count; k++) {
        members[k] = (SampleRef){session->data, chosen[k]};
        cJSON_AddItemToArray(list, cJSON_CreateNumber((double)dataset_index(session->data, chosen[k])));
    }
    report_row(report, "minimal suite\t%s", counted(count, "input").text);
    bool ok = !request->out || path_has_extension(request->out, ".svg") ||
              write_judged_suite(request->out, members, count, &cover->criteria, session, request->settings,
                                 request->rnn, error);
    free(members);
    free(chosen);
    free(inputs);
    return ok;
}

static bool check_bar(const Cover *cover, double bar, Error *error) {
    Text missed = {0};
    for (MetricId id = 0; id < METRICS; id++) {
        const Tally *tally = &cover->tallies[id];
        if (cover->wanted[id] && tally->total && (double)tally->covered / (double)tally->total < bar)
            text_add(&missed, "%s%s %zu of %zu", missed.length ? ", " : "", metrics[id].name, tally->covered,
                     tally->total);
    }
    bool ok = !missed.length;
    if (!ok)
        error_set(error, STATUS_MISSED, "coverage is under %g: %s", bar, missed.bytes);
    text_free(&missed);
    return ok;
}

bool request_criteria(const Request *request, const bool wanted[METRICS], Criteria *criteria, Summaries *of_data,
                      Report *report, Error *error) {
    const Session *session = request->session;
    Summaries reference = {0};
    // On no inputs first, so that options that do not fit are refused before the work.
    if (!summaries_init(&reference, session->model, request->rnn, session->data->steps, 0, error))
        return false;
    size_t steps = reference.steps;
    settle_criteria(criteria, session, request->settings, request->rnn, steps, &reference, NULL);
    summaries_free(&reference);
    for (MetricId id = 0; id < METRICS; id++)
        if (wanted[id] && criteria->verdicts[id] == VERDICT_REFUSED)
            return FAIL_USAGE(error, "%s: %s", metrics[id].name, criteria->reasons[id]);
    Summaries *profiled = of_data && !session->reference ? of_data : &reference;
    bool ok = summarise_all(profiled, request, profiled_data(session), error);
    if (ok)
        settle_criteria(criteria, session, request->settings, request->rnn, steps, profiled, NULL);
    summaries_free(&reference);
    if (!ok || (of_data && session->reference && !summarise_all(of_data, request, session->data, error)))
        return false;
    if (criteria->profile_is_stored)
        strings_add(&report->notes, "the profile is the one stored in the suite; --reference takes a new one");
    else if (!session->reference)
        strings_add(&report->notes, "there is no --reference, so the profile is taken on DATA itself");
    return true;
}

static bool measure(Cover *cover, const Request *request, Summaries *summaries, Report *report, Error *error) {
    if (!request_criteria(request, cover->wanted, &cover->criteria, summaries, report, error))
        return false;
    for (MetricId id = 0; id < METRICS; id++) {
        cover->tallies[id] = tally_new(&cover->criteria, id);
        for (size_t index = 0; cover->wanted[id] && index < summaries->count; index++)
            tally_add(&cover->tallies[id], &cover->criteria, id, summary_of(summaries, index), NOT_FOUND);
    }
    return check_verdicts(cover, request, error);
}

bool run_cover(const Request *request, Report *report, Error *error) {
    double bar = argument_number(request->options, "fail-under", 0);
    if (bar > 1)
        return FAIL_USAGE(error, "--fail-under takes a share from 0 to 1, such as 0.8");
    Cover *cover = NEW(Cover, 1);
    Summaries summaries = {0};
    bool pictured = request->out && path_has_extension(request->out, ".svg");
    bool ok = parse_metrics(argument(request->options, "metric"), cover->wanted, error) &&
              measure(cover, request, &summaries, report, error);
    if (ok) {
        report_coverage(report, &cover->criteria, cover->tallies, cover->wanted);
        report_measures(cover, &summaries, METRIC_CELL, report);
        report_measures(cover, &summaries, METRIC_GATE, report);
        report_string(report, "layer", request->session->model->rnns[request->rnn].name);
        report_number(report, "count", (double)summaries.count);
        ok = ((!argument(request->options, "minimise") && (!request->out || pictured)) ||
              minimise(cover, request, &summaries, report, error)) &&
             (!pictured || write_cover_picture(request, cover, error)) && check_bar(cover, bar, error);
    }
    for (MetricId id = 0; id < METRICS; id++)
        tally_free(&cover->tallies[id]);
    summaries_free(&summaries);
    free(cover);
    return ok;
}
