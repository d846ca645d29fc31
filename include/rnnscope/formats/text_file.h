// A text file as UTF-8 with \n for line ends, whatever its byte-order mark or Windows encoding, gzipped or not.
#pragma once

#include "rnnscope/base/text.h"

// A guess at the encoding is added to `assumptions`. The error names the file.
char *text_file_read(const char *path, Strings *assumptions, Error *error);
// The lines of its first few megabytes, which are enough to tell what kind of file it is.
char *text_file_peek(const char *path, Error *error);
