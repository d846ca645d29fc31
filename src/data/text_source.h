// Where texts come from: the keyboard, the lines of a file, or a column of a table.
#pragma once

#include "rnnscope/dataset.h"
#include "rnnscope/table.h"

// Fills `texts` with one for each input of the whole file, and sets the data's range and labels. Errors name the file.
bool read_texts(Dataset *data, const DataOptions *options, Strings *texts, Error *error);

// The lines of what decode_text_file gives, without the empty lines at the end.
Strings split_lines(const char *content);
bool is_blank(const char *text);
