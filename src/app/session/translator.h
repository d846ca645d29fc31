// A model with an encoder and a decoder.
#pragma once

#include "app/session/session.h"
#include "rnnscope/methods/decode.h"

bool open_translator(const Session *session, LanguageModel *language, Error *error);
// The first of the usual spellings that the vocabulary has, or NOT_FOUND.
size_t usual_start(const LanguageModel *language);
size_t usual_stop(const LanguageModel *language);
// Typed text comes without a target, and a decoder that reads zeros writes nonsense. This gives it the model's own
// translation to read, if there is a decoder and its tokens are known.
void translate_typed(const Session *session, Dataset *typed);
