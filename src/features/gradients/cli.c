#include "features/gradients/gradients.h"

#include "features/answer/answer.h"
#include "rnnscope/base/memory.h"

enum { ROWS_LISTED = 16 };

const char *const gradient_names[GRADIENT_KINDS] = {"input", "h", "c"};

const Option gradients_options[] = {
    {"count", OPTION_COUNT, "N", "the most inputs to use, evenly spread (default 500, or fewer for a large model)"},
    {"at", OPTION_WHOLE, "N", "the step of the output, where it has several; default the last"},
    {0},
};

static double reach_number(const GradientCurve *curve, double factor) {
    size_t reach = gradient_reach(curve, factor);
    return reach == NOT_FOUND ? NAN : (double)reach;
}

static void describe_fall(const GradientCurve *curve, Text *text) {
    size_t peak = gradient_peak(curve), tenth = gradient_reach(curve, 10), thousandth = gradient_reach(curve, 1000),
           weakest = 0;
    for (size_t lag = 0; lag < curve->lags; lag++)
        weakest = curve->by_lag[lag] < curve->by_lag[weakest] ? lag : weakest;
    if (peak)
        text_add(text, " peaks %s back%s", counted(peak, "step").text, tenth == NOT_FOUND ? " and" : ",");
    if (tenth == NOT_FOUND) {
        text_add(text, " has not fallen 10-fold at the far end, %s back", counted(curve->lags - 1, "step").text);
        if (curve->by_lag[weakest] <= curve->by_lag[peak] / 10)
            text_add(text, ", though it dips further %s back", counted(weakest, "step").text);
    } else {
        text_add(text, " has fallen 10-fold from %s back, ", counted(tenth, "step").text);
        if (thousandth == NOT_FOUND)
            text_add(text, "and not 1,000-fold at the far end, %zu back", curve->lags - 1);
        else
            text_add(text, "and 1,000-fold from %zu", thousandth);
    }
}

static void describe(const Gradients *gradients, GradientKind kind, Findings *findings) {
    const GradientCurve *curve = &gradients->curves[kind];
    float peak = curve->lags ? curve->by_lag[gradient_peak(curve)] : NAN;
    Text text = {0};
    text_add(&text, "The gradient at %s", kind == GRADIENT_INPUT ? "the input" : gradient_names[kind]);
    if (!isfinite(peak))
        text_add(&text, " is not finite, or has no real step");
    else if (peak == 0)
        text_add(&text, " is zero at every step, for most inputs");
    else if (curve->lags == 1)
        text_add(&text, " is %.3g at the only step, so there is no history to feel", peak);
    else
        describe_fall(curve, &text);
    Finding *finding = findings_add(findings, "%s.", text_string(&text));
    finding_measured(finding, "peak", peak);
    if (isfinite(peak) && peak > 0) {
        finding_measured(finding, "peak_lag", (double)gradient_peak(curve));
        finding_measured(finding, "fallen_by_10", reach_number(curve, 10));
        finding_measured(finding, "fallen_by_1000", reach_number(curve, 1000));
    }
    finding_shown_by(finding, "view gradients");
    text_free(&text);
}

char *gradients_headline(const Gradients *gradients) {
    const GradientCurve *curve = &gradients->curves[GRADIENT_INPUT];
    size_t peak = curve->lags ? gradient_peak(curve) : 0;
    if (curve->lags < 2 || !isfinite(curve->by_lag[peak]) || curve->by_lag[peak] == 0)
        return NULL;
    size_t reach = gradient_reach(curve, 10), felt = 0;
    const char *end = gradients->from_start ? "first" : "last";
    Phrase answer =
        gradients->row == NOT_FOUND ? phrase("the answer") : phrase("the answer at step %zu", gradients->row);
    for (size_t lag = 0; lag < curve->lags; lag++)
        felt += curve->by_lag[lag] > curve->by_lag[peak] / 10;
    if (felt == curve->lags)
        return string_format("A small nudge reaches %s from all %zu steps of the input.", answer.text, felt);
    if (reach != NOT_FOUND && felt == reach)
        return string_format("A small nudge reaches %s mostly from the %s %s of %zu.", answer.text, end,
                             reach == 1 ? "step" : counted(reach, "step").text, curve->lags);
    Phrase most = peak ? phrase("%s from the %s", counted(peak, "step").text, gradients->from_start ? "start" : "end")
                       : phrase("at the %s", end);
    return string_format("A small nudge reaches %s from %zu of the %zu steps, and is strongest %s.", answer.text, felt,
                         curve->lags, most.text);
}

// Empty where the curve has nothing.
static Phrase cell(const float *values, size_t count, size_t at, int digits) {
    return at < count && !isnan(values[at]) ? phrase("%.*g", digits, values[at]) : phrase("%s", "");
}

void gradients_csv(const Gradients *gradients, Text *csv) {
    const GradientCurve *curves = gradients->curves;
    text_add(csv, "step,input,h%s\n", curves[GRADIENT_C].steps ? ",c" : "");
    for (size_t step = 0; step < MAX(curves[GRADIENT_INPUT].steps, curves[GRADIENT_H].steps); step++) {
        text_add(csv, "%zu", step);
        for (GradientKind kind = 0; kind < GRADIENT_KINDS && curves[kind].steps; kind++)
            text_add(csv, ",%s", cell(curves[kind].by_step, curves[kind].steps, step, 7).text);
        text_add(csv, "\n");
    }
}

static void report_curves(const Gradients *gradients, Report *report) {
    const GradientCurve *curves = gradients->curves;
    cJSON *by_lag = cJSON_CreateObject();
    for (GradientKind kind = 0; kind < GRADIENT_KINDS; kind++) {
        const GradientCurve *curve = &curves[kind];
        cJSON_AddItemToObject(report->json, gradient_names[kind],
                              curve->steps ? json_floats(curve->by_step, curve->steps) : cJSON_CreateNull());
        cJSON_AddItemToObject(by_lag, gradient_names[kind],
                              curve->steps ? json_floats(curve->by_lag, curve->lags) : cJSON_CreateNull());
    }
    cJSON_AddItemToObject(report->json, "by_lag", by_lag);
    size_t lags = MAX(curves[GRADIENT_INPUT].lags, curves[GRADIENT_H].lags);
    report_row(report, "steps back\tinput\th%s", curves[GRADIENT_C].steps ? "\tc" : "");
    for (size_t lag = 0; lag < lags; lag += divide_up(lags, ROWS_LISTED)) {
        Text row = {0};
        for (GradientKind kind = 0; kind < GRADIENT_KINDS && curves[kind].steps; kind++)
            text_add(&row, "\t%s", cell(curves[kind].by_lag, curves[kind].lags, lag, 3).text);
        report_row(report, "%zu%s", lag, text_string(&row));
        text_free(&row);
    }
    report_end_table(report);
}

bool run_gradients(const Request *request, Report *report, Error *error) {
    const Session *session = request->session;
    GradientsResult *result = request->result;
    const Gradients *gradients = &result->gradients;
    size_t row;
    if (!choose_row(request, &session->task, &row, error) ||
        !gradients_measure(session->engine, &session->task, session->data, request->rnn, row,
                           argument_size(request->options, "count", 0), request->workers, &result->gradients, error))
        return false;
    report_curves(gradients, report);
    report_string(report, "layer", session->model->rnns[request->rnn].name);
    if (row != NOT_FOUND)
        report_number(report, "at_step", (double)row);
    report_number(report, "count", (double)gradients->inputs);
    report_end_table(report);
    describe(gradients, GRADIENT_INPUT, &result->findings);
    describe(gradients, gradients->curves[GRADIENT_C].steps ? GRADIENT_C : GRADIENT_H, &result->findings);
    report_findings(report, &result->findings);
    if (gradients->from_start)
        strings_add(&report->notes, "this layer reads backwards, so steps back count from the first step");
    if (gradients->apart)
        strings_add(&report->notes, "this layer has steps of its own, so those of the input count back from its end");
    Text csv = {0};
    gradients_csv(gradients, &csv);
    bool ok = !request->out || file_write(request->out, csv.bytes, csv.length, error);
    text_free(&csv);
    return ok;
}
