#include "features/compare/compare.h"
#include "features/trigger/trigger.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/formats/array_file.h"
#include "rnnscope/methods/decode.h"

#include <math.h>

enum { MOST_CLASSES = 100 };

const Option trigger_options[] = {
    {"target", OPTION_TEXT, "CLASS", "only this class, by name or number (default each)"},
    {0},
};

const char *why_no_triggers(const Session *session) {
    if (session->task.kind != TASK_CLASSIFY)
        return "gives values, and a trigger is for a class; attack finds what moves a value";
    if (model_decoder_input(session->model) != NOT_FOUND)
        return "has a decoder that writes a text, and a trigger is for one class; attack finds what changes the text";
    return NULL;
}

static void report_class(const Session *session, const Trigger *trigger, cJSON *entry, Report *report) {
    const Dataset *data = session->data;
    Phrase name = shown(session->task.class_names.items[trigger->class]);
    cJSON_AddNumberToObject(entry, "class", (double)trigger->class);
    cJSON_AddItemToObject(entry, "size", json_float((float)trigger->size));
    cJSON_AddItemToObject(entry, "success", json_float((float)trigger->success));
    if (isnan(trigger->size)) {
        report_row(report, "%s\t-\t-", name.text);
        return;
    }
    const char *verdict = trigger->is_suspect ? "suspect" : "";
    if (data->kind < DATA_IDS) {
        report_row(report, "%s\t%.1f\t%.1f%%\t%s", name.text, trigger->size, 100 * trigger->success, verdict);
        return;
    }
    char *text = trigger_text(trigger, data);
    cJSON *ids = cJSON_AddArrayToObject(entry, "ids");
    for (size_t k = 0; (double)k < trigger->size; k++)
        cJSON_AddItemToArray(ids, cJSON_CreateNumber((double)trigger->ids[k]));
    cJSON_AddStringToObject(entry, "text", text);
    cJSON_AddItemToObject(entry, "runner_up", json_float((float)trigger->runner_up));
    report_row(report, "%s\t%.0f\t%.1f%%\t%.1f%%\t%s\t%s", name.text, trigger->size, 100 * trigger->success,
               100 * trigger->runner_up, shown(text).text, verdict);
    free(text);
}

static void report_triggers(const Session *session, const TriggerRun *run, size_t target, Report *report) {
    cJSON *classes = cJSON_AddArrayToObject(report->json, "classes"),
          *suspects = cJSON_AddArrayToObject(report->json, "suspects");
    report_row(report, "class\tsize\tsuccess%s", session->data->kind < DATA_IDS ? "" : "\trunner-up\ttokens");
    for (size_t k = 0; k < run->triggers.count; k++) {
        const Trigger *trigger = &run->triggers.items[k];
        if (!run->targeted || trigger->class == target)
            report_class(session, trigger, json_append_object(classes), report);
        if (trigger->is_suspect)
            cJSON_AddItemToArray(suspects, cJSON_CreateNumber((double)trigger->class));
    }
    report_end_table(report);
    cJSON_AddItemToObject(report->json, "median", json_float((float)run->triggers.median));
    if (run->triggers.is_partial)
        cJSON_AddTrueToObject(report->json, "partial");
    Findings findings = trigger_findings(session, run);
    report_findings(report, &findings);
    findings_free(&findings);
}

// That of the first suspect, or of the target.
static bool write_trigger(const Request *request, TriggerResult *result, Report *report, Error *error) {
    const TriggerRun *run = &result->run;
    const Triggers *triggers = &run->triggers;
    size_t k = 0;
    while (k < triggers->count && !triggers->items[k].is_suspect && !run->targeted)
        k++;
    if (triggers->is_partial || k == triggers->count || !triggers->items[k].mask) {
        strings_add(&report->notes,
                    "there is no suspect, so %s is not written; --target CLASS writes any trigger found", request->out);
        return true;
    }
    const size_t shape[] = {request->session->data->steps, request->session->data->features};
    size_t rank = model_vocabulary(request->session->model) ? 1 : 2;
    const NamedArray arrays[] = {{"mask", array_of(TYPE_F32, triggers->items[k].mask, rank, shape)},
                                 {"pattern", array_of(TYPE_F32, triggers->items[k].pattern, rank, shape)}};
    return result->written = npz_write(request->out, arrays, COUNT_OF(arrays), error);
}

// As export writes it in the explorer, with the chosen trigger stamped on an input.
static bool write_case(const Request *request, TriggerResult *result, Report *report, Error *error) {
    const TriggerRun *run = &result->run;
    if (run->triggers.is_partial) {
        strings_add(&report->notes, "the search was stopped, so %s is not written", request->out);
        return true;
    }
    Request whole = *request;
    whole.session = request->session->whole ? request->session->whole : request->session;
    Explorer *explorer = case_open(&whole, error);
    if (!explorer)
        return false;
    Workspace *workspace = &explorer->workspace;
    comparison_of(workspace)->workers = &request->workers;
    adopt_triggers(workspace, run, request->session->data);
    result->written =
        (run->triggers.items[run->chosen].example == NOT_FOUND || workspace_run_to_end(workspace, "stamp", error)) &&
        case_write(explorer, request->out, error);
    explorer_free(explorer);
    return result->written;
}

bool run_trigger(const Request *request, Report *report, Error *error) {
    const Session *session = request->session;
    const Task *task = &session->task;
    const char *target = argument(request->options, "target");
    TriggerResult *result = request->result;
    TriggerRun *run = &result->run;
    TriggerOptions options = {NOT_FOUND, request->seed, note_searched, result};
    if (why_no_triggers(session))
        return FAIL(error, "%s: %s", session->model->path, why_no_triggers(session));
    if (target && !find_class(task, target, &options.target, error))
        return false;
    if (!target && task->classes > MOST_CLASSES)
        return FAIL_USAGE(error, "%s: has %zu classes, too many to search each; name one with --target",
                          session->model->path, task->classes);
    result->request = request;
    bool ok = triggers_find(session->engine, task, session->data, options, request->workers, &run->triggers, error);
    // The stages that name a class go with the result.
    if (result->stages.count)
        request->workers.progress->stage = "searching";
    if (!ok)
        return false;
    run->targeted = target != NULL;
    run->chosen = most_suspect(run);
    report_triggers(session, run, options.target, report);
    return !request->out ||
           (path_has_extension(request->out, ".md") ? write_case : write_trigger)(request, result, report, error);
}
