// Runs a model along a passage, with the least work that gives what a pass over the whole input would.
#pragma once

#include "rnnscope/methods/decode.h"

// Whether the model can take an input one step at a time, each from the state that the last one left.
bool reads_stepwise(const Model *model);
void excerpt_row(Excerpt excerpt, const LanguageModel *language, const Passage *passage, size_t step, float *row);

typedef struct {
    const LanguageModel *language;
    const Model *model;
    const Passage *passage;
    Run *run, *headless; // the second stops at the last recurrent layer
    float *state, *x;
    float *given, *answer; // of a translation: the state to start the next run in, and the last answer
    Intervention *pokes;   // those of the run under way
} Reader;

Reader reader_new(const LanguageModel *language, const Passage *passage);
void reader_free(Reader *reader);
// Takes the tokens in order. Unless `output` is NULL, it is pointed at the model's answer after this one.
// It is left NULL where a decoder has no room for the token.
bool reader_read(Reader *reader, size_t token, const float **output, Error *error);
