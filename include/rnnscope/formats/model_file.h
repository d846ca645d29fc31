// Opens a model file of any known format, told apart by content, and saves our own.
#pragma once

#include "rnnscope/model/model.h"

typedef struct {
    const char *path;
    const char *architecture;        // the JSON for a Keras weights-only file; NULL for the .json beside it
    const char *head;                // for a file of weights with no graph, such as "last,linear,relu,linear"; or NULL
    const char *main_input, *output; // --main-input and --output, or NULL
} ModelOptions;

// A finished model, or NULL and an error that names the file.
Model *model_open(const ModelOptions *options, Error *error);
// The file that stands for a model that is a folder, such as a SavedModel; else the path itself. Free it.
char *model_file_in(const char *path);
// For a model read from bare weights: up to 60 other values of `head` that fit them, likeliest first, each one whole.
// Empty for a file with a graph. Free it with strings_free.
Strings model_other_heads(const Model *model);
// As safetensors, with the architecture and a format version in its metadata. Any model opens again to the bit.
bool model_save(const Model *model, const char *path, Error *error);
