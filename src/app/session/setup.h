// What to open and how: the command line and a setup file, merged.
#pragma once

#include "app/settings.h"

typedef struct {
    char *name;         // for the screen: the sample, the setup file or the model
    char *file;         // the setup file that it came from, or NULL
    char *model, *data; // either may be NULL
    char *about;
    Arguments options;
    bool names_reference;       // on the command line, which overrides a suite's stored profile
    bool names_layer;           // on the command line, rather than from a file
    cJSON *suite_settings;      // those that DATA was judged by, if it is a suite; or NULL
    cJSON *settings, *explorer; // as in the file, or NULL
} Setup;

// From the operands MODEL and DATA, or --sample. With `data_alone`, a single operand that is no setup file is DATA.
bool setup_resolve(Setup *setup, const Arguments *arguments, bool data_alone, Error *error);
bool setup_read(Setup *setup, const char *path, Error *error);
// Paths are written relative to the file. Takes over `explorer`, which may be NULL.
bool setup_write(const Setup *setup, const Settings *settings, cJSON *explorer, const char *path, Error *error);
// The setup file's settings, then a suite's, then those on the command line.
bool setup_apply_settings(const Setup *setup, Settings *settings, Error *error);
// A copy that borrows all but its options, to change some. Free only those.
Setup setup_borrow(const Setup *setup);
void setup_free(Setup *setup);

// Best effort: a read-only home is no reason to stop.
void recent_add(const Setup *setup);
// Newest first.
Strings recent_files(void);
