// A finding is data: a sentence, the measurements that it rests on, the control that it passed, and a command that
// shows it. The explorer, JSON and Markdown all print this one value.
#pragma once

#include "app/report.h"

typedef struct {
    char *text;
    cJSON *evidence; // an object of figures
    char *control;   // what it was held against; NULL for a plain measurement
    char *command;   // for the prompt; or NULL
} Finding;

typedef struct {
    Finding *items;
    size_t count;
} Findings;

// The pointer lasts until the next is added.
Finding *findings_add(Findings *findings, const char *format, ...) PRINTF_LIKE(2, 3);
// A figure that is not finite becomes null.
void finding_measured(Finding *finding, const char *key, double value);
void finding_controlled(Finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);
void finding_shown_by(Finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);
void findings_free(Findings *findings);

Strings findings_sentences(const Findings *findings);
// Its figures, with `control` and `command` where it has them.
cJSON *finding_evidence(const Finding *finding);
// A row for each, which runs its command; and in JSON the sentences as `findings`, and `evidence` in the same order.
void report_findings(Report *report, const Findings *findings);
// A list item for each, with its figures under it.
void findings_markdown(const Findings *findings, Text *markdown);
// A file's text must not become markup.
void add_markdown(Text *markdown, const char *untrusted);
