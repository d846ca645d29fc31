// Files that stand for the reader's own in the manual's examples, such as model.h5 and test.npz.
#pragma once

#include "tests/support/support.h"

// Puts a file of that name in the current folder, to suit the rest of `command`. False for a name that has none.
bool put_stand_in(const char *name, const char *command);
