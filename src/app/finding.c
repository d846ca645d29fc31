#include "app/finding.h"

#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

Finding *findings_add(Findings *findings, const char *format, ...) {
    Text text = {0};
    TEXT_ADD_FORMAT(&text, format);
    APPEND(findings->items, findings->count, (Finding){text_take(&text), cJSON_CreateObject()});
    return &findings->items[findings->count - 1];
}

void finding_measured(Finding *finding, const char *key, double value) {
    cJSON_AddItemToObject(finding->evidence, key, json_float((float)value));
}

void finding_controlled(Finding *finding, const char *format, ...) {
    Text text = {0};
    TEXT_ADD_FORMAT(&text, format);
    free(finding->control);
    finding->control = text_take(&text);
}

void finding_shown_by(Finding *finding, const char *format, ...) {
    Text text = {0};
    TEXT_ADD_FORMAT(&text, format);
    free(finding->command);
    finding->command = text_take(&text);
}

static void finding_free(Finding *finding) {
    free(finding->text);
    cJSON_Delete(finding->evidence);
    free(finding->control);
    free(finding->command);
}

void findings_free(Findings *findings) {
    for (size_t k = 0; k < findings->count; k++)
        finding_free(&findings->items[k]);
    free(findings->items);
    *findings = (Findings){0};
}

Strings findings_sentences(const Findings *findings) {
    Strings sentences = {0};
    for (size_t k = 0; k < findings->count; k++)
        strings_add(&sentences, "%s", findings->items[k].text);
    return sentences;
}

cJSON *finding_evidence(const Finding *finding) {
    cJSON *evidence = cJSON_Duplicate(finding->evidence, true);
    if (finding->control)
        cJSON_AddStringToObject(evidence, "control", finding->control);
    if (finding->command)
        cJSON_AddStringToObject(evidence, "command", finding->command);
    return evidence;
}

void report_findings(Report *report, const Findings *findings) {
    cJSON *sentences = cJSON_AddArrayToObject(report->json, "findings"),
          *evidence = cJSON_AddArrayToObject(report->json, "evidence");
    for (size_t k = 0; k < findings->count; k++) {
        const Finding *finding = &findings->items[k];
        cJSON_AddItemToArray(sentences, cJSON_CreateString(finding->text));
        cJSON_AddItemToArray(evidence, finding_evidence(finding));
        report_row(report, "%s", finding->text);
        report_action(report, "%s", finding->command ? finding->command : "");
    }
}

void add_markdown(Text *markdown, const char *untrusted) {
    Text safe = {0};
    text_add_escaped(&safe, untrusted);
    for (const char *at = text_string(&safe); *at; at++)
        text_add(markdown, "%s%c", strchr("\\`*_[]<>&#|!~", *at) ? "\\" : "", *at);
    text_free(&safe);
}

static void add_figures(const cJSON *evidence, Text *text) {
    for (const cJSON *item = evidence->child; item; item = item->next) {
        text_add(text, "%s", item == evidence->child ? "Measured: " : ", ");
        for (const char *at = string_equal(item->string, "end") ? "end before" : item->string; *at; at++)
            text_add(text, "%c", *at == '_' ? ' ' : *at);
        char *other = cJSON_IsNumber(item) || cJSON_IsString(item) ? NULL : cJSON_PrintUnformatted(item);
        if (cJSON_IsNumber(item))
            text_add(text, fabs(item->valuedouble) < 1000 ? " %.3g" : " %.0f", item->valuedouble);
        else
            text_add(text, " %s", other ? other : item->valuestring);
        text_add(text, "%s", item->next ? "" : ". ");
        free(other);
    }
}

void findings_markdown(const Findings *findings, Text *markdown) {
    for (size_t k = 0; k < findings->count; k++) {
        const Finding *finding = &findings->items[k];
        Text basis = {0};
        add_figures(finding->evidence, &basis);
        if (finding->control)
            text_add(&basis, "Control: %s. ", finding->control);
        if (finding->command)
            text_add(&basis, "To see it in the explorer: %s ", finding->command);
        text_add(markdown, "- ");
        add_markdown(markdown, finding->text);
        if (basis.length) {
            basis.bytes[basis.length - 1] = '\0';
            text_add(markdown, "\n  - ");
            add_markdown(markdown, basis.bytes);
        }
        text_add(markdown, "\n");
        text_free(&basis);
    }
}
