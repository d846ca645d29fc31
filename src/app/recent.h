// What was opened lately, each kept as a setup file in the state folder, so that it opens again with its options.
#pragma once

#include "app/setup.h"

// Best effort: a read-only home is no reason to stop.
void recent_add(const Setup *setup);
// Newest first.
Strings recent_files(void);
