// The result of a command, as JSON and as aligned text, for whoever prints or shows it.
#pragma once

#include "rnnscope/base/json.h"
#include "rnnscope/base/text.h"

typedef struct {
    cJSON *json;
    Strings lines;
    Strings actions; // in step with `lines`: what choosing the line in the explorer does, or ""
    Strings notes;   // for standard error
    Strings pending; // rows of the table being built, a tab between cells

} Report;

Report report_new(void);
void report_free(Report *report);

// Adds a row to the current table, with a tab between cells. Pass a file's text through shown() first.
void report_row(Report *report, const char *format, ...) PRINTF_LIKE(2, 3);
// Gives the row just added a command to run when it is chosen.
void report_action(Report *report, const char *format, ...) PRINTF_LIKE(2, 3);
// Aligns the current table, numbers to the right. Later rows start another, after a blank line.
void report_end_table(Report *report);
// Both a JSON key and a row.
void report_number(Report *report, const char *key, double value);
void report_string(Report *report, const char *key, const char *value);

// A file's text with its control characters escaped, cut to fit.
Phrase shown(const char *untrusted);
