// `compare` and `explain` without a screen, and written-up cases.
#pragma once

#include "ui/view.h"

extern const Command case_commands[];

// Markdown, with its pictures and a setup file that reopens the case, all named after it.
bool write_case_report(Explorer *explorer, const char *path, Error *error);
// In commands_export.c. As the extension says: .svg, .txt or .csv.
bool write_picture(Explorer *explorer, int width, int height, const char *path, Error *error);
