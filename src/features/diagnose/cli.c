#include "app/finding.h"
#include "app/paths.h"
#include "features/diagnose/diagnose.h"
#include "features/trigger/trigger.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/engine/carried.h"

#include <string.h>

enum { TEXT_WIDTH = 80, LONGEST_OPTIONS = 300 };

const Option diagnose_options[] = {{"strict", OPTION_FLAG, NULL, "exit with status 3 if there is a problem"}, {0}};

const char *level_sign(Level level) {
    return (const char *[]){"✗", "•", "✓", "–"}[level];
}

static const char *level_name(Level level) {
    return level == LEVEL_PROBLEM ? "problem" : "note";
}

static Findings findings_of(const Diagnosis *diagnosis) {
    Findings findings = {0};
    for (size_t k = 0; k < diagnosis->count && diagnosis->results[k].level <= LEVEL_NOTE; k++) {
        const CheckResult *result = &diagnosis->results[k];
        Finding *finding = findings_add(&findings, "%s%s%s", result->fault ? result->fault : "",
                                        result->fault ? " " : "", text_string(&result->text));
        cJSON_Delete(finding->evidence);
        finding->evidence = cJSON_Duplicate(result->evidence, true);
        finding->control = string_copy(result->control);
        finding->command = string_copy(result->command.bytes);
    }
    return findings;
}

static void add_json(const Diagnosis *diagnosis, const Findings *findings, const Task *task, cJSON *json) {
    cJSON_AddStringToObject(json, "verdict", text_string(&diagnosis->verdict));
    cJSON_AddNumberToObject(json, "inputs", (double)diagnosis->inputs);
    if (!isnan(diagnosis->score)) {
        cJSON_AddItemToObject(json, score_name(task), json_float((float)diagnosis->score));
        cJSON_AddItemToObject(json, "constant", json_float((float)diagnosis->constant_score));
        cJSON_AddItemToObject(json, "skill", json_float((float)diagnosis->skill));
    }
    cJSON *found = cJSON_AddArrayToObject(json, "findings"), *passed = cJSON_AddArrayToObject(json, "passed"),
          *skipped = cJSON_AddArrayToObject(json, "skipped");
    for (size_t k = 0; k < diagnosis->count; k++) {
        const CheckResult *result = &diagnosis->results[k];
        if (k < findings->count) {
            cJSON *entry = json_append_object(found);
            cJSON_AddStringToObject(entry, "check", result->check);
            cJSON_AddStringToObject(entry, "level", level_name(result->level));
            cJSON_AddStringToObject(entry, "text", findings->items[k].text);
            cJSON_AddItemToObject(entry, "evidence", finding_evidence(&findings->items[k]));
            cJSON_AddStringToObject(entry, "fix", text_string(&result->fix));
            if (result->options.length)
                cJSON_AddStringToObject(entry, "options", result->options.bytes);
        }
        if (result->level == LEVEL_PASSED)
            cJSON_AddItemToArray(passed, cJSON_CreateString(result->check));
        if (result->needs) {
            cJSON *entry = json_append_object(skipped);
            cJSON_AddStringToObject(entry, "check", result->check);
            cJSON_AddStringToObject(entry, "needs", result->needs);
        }
    }
}

// The checks that passed, then those skipped, a line for each thing that they need.
static Strings other_checks(const Diagnosis *diagnosis) {
    Strings lines = {0};
    Text names = {0};
    for (size_t k = 0; k < diagnosis->count; k++) {
        const CheckResult *result = &diagnosis->results[k], *next = k + 1 < diagnosis->count ? result + 1 : NULL;
        if (result->level <= LEVEL_NOTE)
            continue;
        text_add(&names, "%s%s", names.length ? ", " : "", result->check);
        if (next && next->level == result->level && (!result->needs || string_equal(result->needs, next->needs)))
            continue;
        strings_add(&lines, "%s %s%s: %s", level_sign(result->level), result->needs ? "needs " : "passed",
                    result->needs ? result->needs : "", names.bytes);
        text_free(&names);
    }
    return lines;
}

// Straight into the lines, since a table would trim the indent.
static void add_wrapped(Report *report, const char *head, int indent, const char *text) {
    Strings lines = wrap_text(text, TEXT_WIDTH - indent);
    for (size_t k = 0; k < lines.count; k++) {
        strings_add(&report->lines, "%-*s%s", indent, k ? "" : head, lines.items[k]);
        strings_add(&report->actions, "%s", "");
    }
    strings_free(&lines);
}

static void add_blank(Report *report) {
    strings_add(&report->lines, "%s", "");
    strings_add(&report->actions, "%s", "");
}

static void add_lines(const Diagnosis *diagnosis, const Findings *findings, Report *report) {
    enum { INDENT = 9 };
    add_wrapped(report, "", 0, text_string(&diagnosis->verdict));
    for (size_t k = 0; k < findings->count; k++) {
        const CheckResult *result = &diagnosis->results[k];
        add_blank(report);
        add_wrapped(report, "", 0,
                    phrase("%s %s: %s", level_sign(result->level), level_name(result->level), result->check).text);
        add_wrapped(report, "", 2, findings->items[k].text);
        if (k && diagnosis->results[0].fault)
            continue; // its fix can wait for that of the problem
        if (result->fix.length)
            add_wrapped(report, "  fix", INDENT, result->fix.bytes);
        if (result->options.length)
            add_wrapped(report, "  try", INDENT,
                        result->options.length > LONGEST_OPTIONS ? "the options that --json gives"
                                                                 : result->options.bytes);
        char *see = string_format("in the explorer, with -e '%s'", text_string(&result->command));
        add_wrapped(report, "  see", INDENT, see);
        free(see);
    }
    add_blank(report);
    Strings others = other_checks(diagnosis);
    for (size_t k = 0; k < others.count; k++) {
        const char *words = strchr(others.items[k], ' ') + 1;
        add_wrapped(report, phrase("%.*s", (int)(words - others.items[k]), others.items[k]).text, 2, words);
    }
    strings_free(&others);
}

static void add_paragraph(Text *markdown, const char *lead, const char *untrusted) {
    text_add(markdown, "\n%s", lead);
    add_markdown(markdown, untrusted);
    text_add(markdown, "\n");
}

static bool write_markdown(const Request *request, const Diagnosis *diagnosis, const Findings *findings, Error *error) {
    Text markdown = {0};
    text_add(&markdown, "# Diagnosis of ");
    add_markdown(&markdown, path_name(request->session->model->path));
    text_add(&markdown, "\n");
    add_paragraph(&markdown, "", text_string(&diagnosis->verdict));
    for (size_t k = 0; k < findings->count; k++) {
        const CheckResult *result = &diagnosis->results[k];
        text_add(&markdown, "\n## %s (%s)\n\n", result->check, level_name(result->level));
        findings_markdown(&(Findings){findings->items + k, 1}, &markdown);
        if (result->fix.length)
            add_paragraph(&markdown, "**Fix.** ", result->fix.bytes);
        if (result->options.length)
            add_paragraph(&markdown, "**Options that apply it.** ", result->options.bytes);
    }
    text_add(&markdown, "\n## Other checks\n\n");
    Strings others = other_checks(diagnosis);
    for (size_t k = 0; k < others.count; k++)
        text_add(&markdown, "- %s\n", others.items[k]);
    strings_free(&others);
    bool ok = file_write(request->out, markdown.bytes, markdown.length, error);
    text_free(&markdown);
    return ok;
}

static Dataset *open_grouped(const void *context, const char *column) {
    const Session *session = context;
    Setup setup = setup_borrow(&session->setup);
    arguments_set(&setup.options, "group", column);
    arguments_remove(&setup.options, "range");
    Dataset *data = setup_open_data(&setup, NULL, session->model, &(Error){0});
    arguments_free(&setup.options);
    if (data && dataset_is_stream(session->data))
        dataset_carry(data, session->engine, BYTES_FOR_STATES);
    return data;
}

static void name_unused_scalers(const Session *session, const Diagnosis *diagnosis, Report *report) {
    const CheckResult *first = diagnosis->results;
    if (argument(&session->setup.options, "scaler") || first->level > LEVEL_NOTE ||
        !string_equal(first->check, "input-scale"))
        return;
    char *folder = path_beside(session->model->path, ".");
    Strings names = {0};
    folder_names(folder, "", &names);
    for (size_t k = 0; k < names.count; k++)
        if (strstr(names.items[k], "scaler"))
            strings_add(&report->notes, "%s lies beside the model, and was not used; --scaler applies it",
                        names.items[k]);
    strings_free(&names);
    free(folder);
}

bool run_diagnose(const Request *request, Report *report, Error *error) {
    const Session *session = request->session;
    Diagnosis *diagnosis = request->result;
    DiagnoseOptions options = {
        session->engine, &session->task, session->data, session->reference, &session->feature_names, request->rnn,
        request->seed,   open_grouped,   session};
    if (!diagnose(&options, request->workers, diagnosis, error))
        return false;
    if (session->whole)
        strings_add(&report->notes, "only the inputs that --where keeps were judged; if it chose them by their answers "
                                    "or labels, the findings may be about that choice");
    name_unused_scalers(session, diagnosis, report);
    Findings findings = findings_of(diagnosis);
    add_json(diagnosis, &findings, &session->task, report->json);
    add_lines(diagnosis, &findings, report);
    if (!why_no_triggers(session))
        add_wrapped(report, "– ", 2, "not looked for: a backdoor, which trigger searches for");
    bool ok = !request->out || write_markdown(request, diagnosis, &findings, error);
    findings_free(&findings);
    if (!ok || !argument(request->options, "strict"))
        return ok;
    if (diagnosis_count(diagnosis, LEVEL_PROBLEM))
        error_set(error, STATUS_MISSED, "there is a problem: %s", diagnosis->results[0].check);
    else if (progress_cancelled(request->workers.progress))
        error_set(error, STATUS_MISSED, "it was stopped before every check had run");
    else
        return true;
    return false;
}
