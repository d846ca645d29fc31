// The bytes of a file of data, or of standard input.
#pragma once

#include "rnnscope/base/file.h"

// The path that DATA `-` becomes, and so its name in messages.
#define STANDARD_INPUT "standard input"

// As blob_open. Standard input is read to its end once, and is the same each time that it is opened.
Blob *input_open(const char *path, Error *error);
