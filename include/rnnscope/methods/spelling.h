// Shrinking for molecules. Part of a respelling is no molecule, so edits cannot be taken back one by one.
#pragma once

#include "rnnscope/engine/sample.h"

// Of some thousands of spellings of `b`, the one with the fewest edits from `a` whose answer still differs from that of
// `a`; a copy of `b` if none is nearer. The result is the caller's.
bool shrink_spelling(const Engine *engine, const Dataset *data, const Oracle *oracle, const Sample *a, const Sample *b,
                     Workers workers, Sample *shrunk, Error *error);
