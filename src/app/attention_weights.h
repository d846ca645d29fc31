// The weights of a model's attentions, as the cursor and the prompt name them.
#pragma once

#include "rnnscope/methods/trace.h"

// The query that belongs to a place: its step if the queries run along that layer's steps, or the only one. Else
// NOT_FOUND.
size_t attention_query_at(const Trace *trace, size_t attention, Place place);
// attention[STEP], attention[QUERY,STEP] or attention[WHICH,QUERY,STEP]. What is left out comes from `place`.
bool parse_attention_poke(const Trace *trace, const char *target, Place place, Intervention *poke, Error *error);
Phrase attention_poke_target(const Intervention *poke);
