// Plain output: results on standard output; errors, notes and progress on standard error.
#pragma once

#include "app/report.h"
#include "rnnscope/base/work.h"

// One line, with any control characters in it escaped.
void console_say(const char *prefix, const char *message);
// {"error": {"message", "status"}} on standard output.
void console_json_error(const Error *error);
void console_report(const Report *report, bool as_json);

// A handle that draws a bar when standard error is a terminal, and that Ctrl-C cancels. A second Ctrl-C kills.
Progress *console_progress(void);
void console_end_progress(void);
