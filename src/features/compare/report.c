// A comparison as a report.
#include "features/compare/compare.h"

#include <math.h>

enum { EDITS_LISTED = 10000 };

static void add_step(cJSON *object, const char *key, size_t step) {
    cJSON_AddNumberToObject(object, key, step == NOT_FOUND ? NAN : (double)step);
}

static void add_token(cJSON *object, const char *key, const char *token) {
    cJSON_AddItemToObject(object, key, token ? cJSON_CreateString(token) : cJSON_CreateNull());
}

static cJSON *edits_json(const Pair *pair, const Trace *a, const Trace *b) {
    cJSON *edits = cJSON_CreateArray();
    for (size_t k = 0, listed = 0; pair->in_step && k < b->steps * b->features && listed < EDITS_LISTED; k++) {
        if (a->x[k] == b->x[k])
            continue;
        cJSON *edit = json_append_object(edits);
        add_step(edit, "step", k / b->features);
        add_step(edit, "feature", k % b->features);
        cJSON_AddItemToObject(edit, "from", json_float(a->x[k]));
        cJSON_AddItemToObject(edit, "to", json_float(b->x[k]));
        listed++;
    }
    for (const Column *column = pair->columns; !pair->in_step && column < pair->columns + pair->count; column++) {
        if (column->difference == 0)
            continue;
        cJSON *edit = json_append_object(edits);
        bool has_a = column->a_token || column->a != NOT_FOUND, has_b = column->b_token || column->b != NOT_FOUND;
        add_step(edit, "step", column->b_at);
        cJSON_AddStringToObject(edit, "kind", !has_a ? "insert" : !has_b ? "delete" : "replace");
        add_token(edit, "from", column->a_token);
        add_token(edit, "to", column->b_token);
    }
    return edits;
}

static void add_effect(cJSON *list, const char *signal, size_t step, size_t unit, Effect effect) {
    if (isnan(effect.share))
        return;
    cJSON *entry = json_append_object(list);
    cJSON_AddStringToObject(entry, "signal", signal);
    add_step(entry, "step", step);
    add_step(entry, "unit", unit);
    cJSON_AddItemToObject(entry, "share", json_float(effect.share));
    cJSON_AddBoolToObject(entry, "restores", effect.restores);
}

static cJSON *patches_json(const Patches *patches) {
    cJSON *list = cJSON_CreateArray();
    for (size_t k = 0; k < patches->kinds * patches->steps; k++)
        add_effect(list, patch_name(patches->signals[k / patches->steps]), k % patches->steps, NOT_FOUND,
                   patches->by_step[k]);
    for (size_t kind = 0; kind < patches->kinds; kind++)
        add_effect(list, patch_name(patches->signals[kind]), NOT_FOUND, NOT_FOUND, patches->by_kind[kind]);
    for (size_t k = 0; patches->kinds && k < patches->units; k++)
        add_effect(list, "state", NOT_FOUND, patches->unit_order[k], patches->by_unit[patches->unit_order[k]]);
    return list;
}

static void add_change(cJSON *object, const CompareState *comparison) {
    const Pair *pair = &comparison->pair;
    const int region[] = {(int)pair->region.begin, (int)pair->region.end};
    Transfer transfer = comparison->study.transfer;
    cJSON_AddItemToObject(object, "region", pair->region.end ? cJSON_CreateIntArray(region, 2) : cJSON_CreateNull());
    add_step(object, "restoring_units",
             pair->changed && comparison->patches.kinds ? restoring_units(&comparison->patches) : NOT_FOUND);
    if (!transfer.measured) {
        cJSON_AddNullToObject(object, "transfer");
        return;
    }
    cJSON *counts = cJSON_AddObjectToObject(object, "transfer");
    add_step(counts, "tried", transfer.tried);
    add_step(counts, "changed", transfer.changed);
    add_step(counts, "control", transfer.control);
}

void comparison_report(const Workspace *workspace, Report *report) {
    const CompareState *comparison = comparison_of(workspace);
    const Pair *pair = &comparison->pair;
    add_step(report->json, "differs", pair_step(pair, pair->differs));
    add_step(report->json, "parting", pair_step(pair, pair->parting));
    add_step(report->json, "disagrees", pair_step(pair, pair->disagrees));
    add_step(report->json, "settles", pair->settles);
    add_change(report->json, comparison);
    cJSON *divergence = cJSON_AddArrayToObject(report->json, "divergence");
    for (size_t k = 0; k < pair->count; k++)
        cJSON_AddItemToArray(divergence, json_float(pair->columns[k].divergence));
    cJSON_AddItemToObject(report->json, "patches", patches_json(comparison_patches(comparison)));
    if (comparison->partial.kinds)
        cJSON_AddTrueToObject(report->json, "partial");
    cJSON_AddItemToObject(report->json, "edits", edits_json(pair, comparison->trace, workspace->trace));
    report_string(report, "original", session_answer(workspace->session, trace_answer(comparison->trace)).text);
    report_string(report, "other", session_answer(workspace->session, trace_answer(workspace->trace)).text);
    report_number(report, "edit_count", (double)pair->edits);
    report_end_table(report);
    Findings findings = comparison_findings(workspace);
    report_findings(report, &findings);
    findings_free(&findings);
}
