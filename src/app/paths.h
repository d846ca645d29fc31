// Where rnnscope's own files and the user's are. Every path returned is the caller's to free.
#pragma once

#include "rnnscope/base/text.h"

// Under the folder of samples and themes: $RNNSCOPE_DATA, else the one installed with this program, else its source.
char *data_path(const char *relative);
// Under rnnscope's XDG folders. NULL when there is no home.
char *config_path(const char *relative);
char *state_path(const char *relative);

// Adds the names in a folder that end with `suffix`, without it, unless already listed. Takes NULL for no folder.
void folder_names(const char *folder, const char *suffix, Strings *names);

Strings bundled_samples(void);
// The sample's setup file. The error lists the samples.
char *bundled_sample_path(const char *name, Error *error);
