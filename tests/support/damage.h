// Feeds a reader cut and changed copies of a good file.
#pragma once

#include "rnnscope/base/error.h"

// Every cut copy must be refused. A changed one may open; if not, the error must name the file.
void require_survives_damage(const char *path, bool (*open)(const char *path, Error *error));
