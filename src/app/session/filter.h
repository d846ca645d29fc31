// The expressions of `filter` and --where, which choose inputs by their columns and their words.
//
//   prediction != label and loss > 2      label == positive      abs(prediction - label) > 0.5
//   "not bad" and length < 10             terrible film          (plain words alone: all must be there)
//
// They are read once and then tested on each input, where those of a breakpoint are read anew against a trace.
// A comparison with a missing value, such as the label of an unlabelled input, neither holds nor fails.
#pragma once

#include "app/session/input_table.h"

typedef struct Filter Filter;

// The table need not be filled in.
Filter *filter_read(const char *text, const InputTable *table, Error *error);
void filter_free(Filter *filter);
bool filter_uses(const Filter *filter, InputColumn column);
// Whether it looks for words in an input's text, or in its series and time.
bool filter_uses_words(const Filter *filter);
bool filter_needs_model(const Filter *filter, const InputTable *table);
// Fills the table in if need be. The positions rise, and the caller frees them. It fails if there are none.
size_t *filter_select(const Filter *filter, InputTable *table, Workers workers, size_t *count, Error *error);
// The words that one can use, for completion.
Strings filter_words(const InputTable *table);

// The inputs for which `text` holds, as filter_select gives them. Without an engine, it may not ask for answers.
size_t *select_where(const Engine *engine, const Task *task, const Dataset *data, const char *text, Workers workers,
                     size_t *count, Error *error);
// Puts the subset that its --where keeps in the place of *session. Without the option it does nothing.
bool session_apply_where(Session **session, Progress *progress, Error *error);
