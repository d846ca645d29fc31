// What the files of `decode` share.
#pragma once

#include "app/workspace.h"
#include "rnnscope/methods/decode.h"

extern const Option decode_options[];

// cli.c

bool open_language_model(const Session *session, LanguageModel *language, Error *error);
// Changes what the options give, and leaves the rest.
bool read_decoding(const Arguments *options, const LanguageModel *language, Decoding *decoding, Error *error);
#define USUAL_DECODING ((Decoding){.count = 100, .stop = NOT_FOUND})
// The start token, if the options give one, and then the text, which may be NULL.
bool read_prompt(const Arguments *options, const LanguageModel *language, const char *text, Passage *passage,
                 Error *error);
bool run_decode(const Request *request, Report *report, Error *error);
