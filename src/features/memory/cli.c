#include "features/memory/memory.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/data/sides.h"

enum { ROWS_LISTED = 16, PROBED_FOR_EACH = 2 };

const Option memory_options[] = {
    {"count", OPTION_COUNT, "N", "the most inputs to use, evenly spread (default 200, or fewer for a large model)"},
    {0},
};

void memory_csv(const MemoryProfile *profile, Text *csv) {
    text_add(csv, "step,decided,lost%s", profile->moved ? ",moved" : "");
    for (size_t unit = 0; unit < profile->units; unit++)
        text_add(csv, ",origin[%zu]", unit);
    for (size_t part = 0; part < profile->parts; part++) {
        text_add(csv, "\n%zu,%.7g,%.7g", memory_profile_steps(profile, part).begin, profile->decided[part],
                 profile->lost[part]);
        if (profile->moved)
            text_add(csv, ",%.7g", profile->moved[part]);
        for (size_t unit = 0; unit < profile->units; unit++)
            text_add(csv, ",%.7g", profile->origins[unit * profile->parts + part]);
    }
    text_add(csv, "\n");
}

static void report_curves(const MemoryProfile *profile, Report *report) {
    cJSON *steps = cJSON_AddArrayToObject(report->json, "steps"), *ages = cJSON_AddArrayToObject(report->json, "ages");
    cJSON_AddItemToObject(report->json, "decided", json_floats(profile->decided, profile->parts));
    cJSON_AddItemToObject(report->json, "lost", json_floats(profile->lost, profile->parts));
    if (profile->moved)
        cJSON_AddItemToObject(report->json, "moved", json_floats(profile->moved, profile->parts));
    for (size_t unit = 0; unit < profile->units; unit++)
        cJSON_AddItemToArray(ages, json_float((float)profile->ages[unit]));
    report_row(report, "step\tdecided\t%s a wipe", profile->moved ? "moved by" : "lost to");
    for (size_t part = 0; part < profile->parts; part++) {
        size_t step = memory_profile_steps(profile, part).begin;
        cJSON_AddItemToArray(steps, cJSON_CreateNumber((double)step));
        if ((profile->parts - 1 - part) % divide_up(profile->parts, ROWS_LISTED) == 0)
            report_row(
                report, "%zu\t%s\t%s", step,
                profile->answers_elsewhere ? "-" : phrase("%.0f%%", 100 * profile->decided[part]).text,
                (profile->moved ? phrase("%.3g", profile->moved[part]) : phrase("%.0f%%", 100 * profile->lost[part]))
                    .text);
    }
    report_end_table(report);
}

bool run_memory(const Request *request, Report *report, Error *error) {
    const Session *session = request->session;
    MemoryResult *result = request->result;
    MemoryProfile *profile = &result->profile;
    Oracle oracle = session_oracle_or_any(session, request->settings);
    if (!memory_profile_measure(session->engine, session->data, &oracle, request->rnn,
                                argument_size(request->options, "count", 0), request->workers, profile, error))
        return false;
    ProbeOptions probing = {
        session->data, session->reference, NULL, request->rnn, MAX(PROBED_FOR_EACH * profile->inputs, 2),
        request->seed};
    Error failure;
    if (!probe_measure(session->engine, &session->task, probing, request->workers, &result->probe, &failure))
        strings_add(&report->notes, "no probe was fitted: %s", failure.message);
    if (dataset_carries_state(session->data))
        strings_add(&report->notes, "inputs start in the carried state, but ages and shares are only of what each "
                                    "input wrote itself");
    report_curves(profile, report);
    report_number(report, "count", (double)profile->inputs);
    report_end_table(report);
    memory_findings(session, profile, &result->probe, &result->findings);
    report_findings(report, &result->findings);
    Text csv = {0};
    if (request->out)
        memory_csv(profile, &csv);
    bool ok = !request->out || file_write(request->out, csv.bytes, csv.length, error);
    text_free(&csv);
    return ok;
}
