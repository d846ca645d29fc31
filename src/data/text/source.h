// Where texts come from: the keyboard, the lines of a file, or a column of a table.
#pragma once

#include "rnnscope/data/corpus.h"
#include "rnnscope/formats/table.h"

// Fills the corpus with a text for each input of the whole file, and sets the data's range and labels.
// Errors name the file.
bool read_texts(Dataset *data, const DataOptions *options, Error *error);

bool is_blank(const char *text);
// The lines of what text_file_read gives, without the empty lines at the end.
Strings split_lines(const char *content);
// The whole file as one text. Of a table, that is its column of text, a line to each row.
bool read_running_text(Dataset *data, const DataOptions *options, Error *error);
// Whether the file is a suite that was written as .csv.
bool is_text_suite(const char *path);
