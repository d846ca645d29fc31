// A command at the prompt: the body that the command line calls, as a job.
#pragma once

#include "app/job.h"

// With the options typed after it, on top of the session's, and on the layer under the cursor.
bool job_start_command(Workspace *workspace, const Command *command, const Call *call, Error *error);
// What becomes of a result unless the command has a `show` of its own. Always true.
bool show_as_page(Workspace *workspace, const char *title, const Request *request, Report *report);
