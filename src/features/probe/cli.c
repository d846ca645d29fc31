#include "features/answer/answer.h"
#include "features/probe/probe.h"
#include "rnnscope/base/memory.h"

enum { ROWS_LISTED = 16, UNITS_LISTED = 5, CURVES = SCORE_SHUFFLED + 1 };
static const char *const curve_names[CURVES] = {"probe", "readout", "shuffled"};

const Option probe_options[] = {
    {"concept", OPTION_FILE, "FILE", "a label for each input of DATA, or each step, in the place of the class"},
    {"count", OPTION_COUNT, "N", "the most inputs to score, with four times as many to fit (default 1,250, or fewer)"},
    {"at", OPTION_WHOLE, "N", "read the label of this step of the output, where it has several"},
    {0},
};

void probe_csv(const Probe *probe, Text *csv) {
    text_add(csv, "step,probe,readout,shuffled\n");
    for (size_t part = 0; part < probe->parts; part++) {
        text_add(csv, "%zu", probe_step(probe, part));
        for (size_t curve = 0; curve < CURVES; curve++)
            text_add(csv, ",%s",
                     isnan(probe->scores[curve][part]) ? "" : phrase("%.7g", probe->scores[curve][part]).text);
        text_add(csv, "\n");
    }
}

static void report_curves(const Probe *probe, Report *report) {
    cJSON *steps = cJSON_AddArrayToObject(report->json, "steps");
    for (size_t curve = 0; curve < CURVES; curve++)
        cJSON_AddItemToObject(report->json, curve_names[curve], json_floats(probe->scores[curve], probe->parts));
    report_row(report, "step\tprobe\tread-out\tshuffled");
    for (size_t part = 0; part < probe->parts; part++) {
        cJSON_AddItemToArray(steps, cJSON_CreateNumber((double)probe_step(probe, part)));
        if ((probe->parts - 1 - part) % divide_up(probe->parts, ROWS_LISTED) == 0)
            report_row(report, "%zu\t%s\t%s\t%s", probe_step(probe, part),
                       probe_score_text(probe, probe->scores[SCORE_PROBE][part]).text,
                       probe_score_text(probe, probe->scores[SCORE_READOUT][part]).text,
                       probe_score_text(probe, probe->scores[SCORE_SHUFFLED][part]).text);
    }
    report_end_table(report);
}

static void report_units(const Probe *probe, Report *report) {
    cJSON *units = cJSON_AddArrayToObject(report->json, "units");
    cJSON_AddItemToObject(report->json, "tracking", json_floats(probe->tracking, probe->units));
    report_row(report, "unit\tvariance that %s accounts for", probe_target_name(probe));
    for (size_t rank = 0; rank < probe->units; rank++) {
        size_t unit = probe->order[rank];
        cJSON_AddItemToArray(units, cJSON_CreateNumber((double)unit));
        if (rank < UNITS_LISTED) {
            report_row(report, "%zu\t%.0f%%", unit, 100 * probe->tracking[unit]);
            report_action(report, "unit %zu", unit);
        }
    }
    report_end_table(report);
}

static void note_assumptions(const Session *session, const Probe *probe, const Concept *concept, Strings *notes) {
    if (probe->target == PROBE_CONCEPT)
        strings_add(notes, "the concept is read as %s, one for each %s",
                    concept->classes ? phrase("%zu classes", concept->classes).text : "values",
                    concept->width > 1 ? "step" : "input");
    if (probe->row != NOT_FOUND)
        strings_add(notes, "it reads %s at step %zu of the output (--at changes it)", probe_target_name(probe),
                    probe->row);
    if (probe->target == PROBE_ANSWER)
        strings_add(notes, "there are no labels, so the probe is fitted to the model's own answers");
    if (!probe->on_reference)
        strings_add(notes, "%sthe probe is fitted on %s half of DATA and scored on the other",
                    probe->target == PROBE_CONCEPT ? "" : "there is no --reference with labels and as many steps, so ",
                    session->data->series ? "the first" : "a random");
}

bool run_probe(const Request *request, Report *report, Error *error) {
    const Session *session = request->session;
    const char *path = argument(request->options, "concept");
    ProbeResult *result = request->result;
    const Probe *probe = &result->probe;
    Concept concept = {0};
    size_t row;
    if (!choose_row(request, &session->task, &row, error))
        return false;
    if (path && row != NOT_FOUND)
        return FAIL_USAGE(error, "--concept and --at each say what to read; give one of them");
    ProbeOptions options = {session->data,
                            session->reference,
                            path ? &concept : NULL,
                            request->rnn,
                            argument_size(request->options, "count", 0),
                            request->seed,
                            row == NOT_FOUND ? NULL : &row};
    bool ok =
        (!path || concept_read(path, session->data, concept_steps(session->model, request->rnn, session->data->steps),
                               &concept, &report->notes, error)) &&
        probe_measure(session->engine, &session->task, options, request->workers, &result->probe, error);
    free(concept.labels);
    if (!ok)
        return false;
    report_curves(probe, report);
    report_units(probe, report);
    report_string(report, "layer", session->model->rnns[request->rnn].name);
    report_string(report, "measure", probe->of_classes ? "accuracy" : "r2");
    if (probe->row != NOT_FOUND)
        report_number(report, "at_step", (double)probe->row);
    report_number(report, "fitted", (double)probe->fitted);
    report_number(report, "count", (double)probe->scored);
    report_end_table(report);
    probe_findings(session->model, probe, &result->findings);
    report_findings(report, &result->findings);
    note_assumptions(session, probe, &concept, &report->notes);
    Text csv = {0};
    probe_csv(probe, &csv);
    ok = !request->out || file_write(request->out, csv.bytes, csv.length, error);
    text_free(&csv);
    return ok;
}
