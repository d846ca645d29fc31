// A setup, opened: the model, its engine and its data. Immutable, so jobs share it by reference count.
// The one exception is labelling_share, between jobs.
#pragma once

#include "app/session/setup.h"
#include "rnnscope/data/suite.h"
#include "rnnscope/engine/engine.h"
#include "rnnscope/methods/operators.h"

typedef struct Session {
    _Atomic int references;
    Setup setup;
    Model *model;
    Engine *engine;
    Dataset *data, *reference; // either may be NULL
    Task task;
    Strings feature_names; // empty, or one for each feature
    char *bad_weights;     // what model_weights_not_finite says
    Strings assumptions;   // the model's, the data's, the task's, and the reference's where they differ
    struct Session *whole; // that all but `data` is borrowed from, if that is a subset; else NULL
} Session;

// Takes over the setup, even when it fails.
Session *session_open(Setup *setup, Error *error);
// The same session, with only these of its inputs as DATA.
Session *session_subset(Session *whole, const size_t *positions, size_t count);
Session *session_retain(Session *session);
void session_release(Session *session);

Model *setup_open_model(const Setup *setup, Error *error);
// Opens the data that the setup names under `role` ("reference", "test"), or DATA when that is NULL, read as DATA is.
Dataset *setup_open_data(const Setup *setup, const char *role, const Model *model, Error *error);
// The same, starting from options that no setup holds, such as a tokenizer.
Dataset *setup_open_data_from(const Setup *setup, const char *role, DataOptions data, const Model *model, Error *error);
bool setup_open_task(const Setup *setup, const Model *model, const Dataset *data, Task *task, Error *error);

// The data that stands for the training set: the reference, or else DATA. May be NULL.
static inline Dataset *profiled_data(const Session *session) {
    return session->reference ? session->reference : session->data;
}
// A set of one.
Dataset *session_type_text(const Session *session, const char *text, Error *error);

// The position of the input that the user calls `name`.
bool session_find_input(const Session *session, const char *name, size_t *position, Error *error);
// The input of DATA that a test came from; its source is NULL for none. A suite that is DATA may begin with its seeds.
SampleRef session_original(const Session *session, SampleRef member);
Phrase session_feature_name(const Session *session, size_t feature);
// A value as the model receives it, back in the units of DATA.
float session_own_units(const Session *session, size_t feature, float value);
// "8" or "8 (store7 2024-03-05)" for an input of DATA; otherwise how it came about, as in "typed" or "8 mutated".
Phrase sample_name(const Session *session, SampleRef member);
// An input's text, or its series and the time of its last step, safe to show; or "".
Phrase session_caption(const Dataset *data, size_t position);
// Its series and another of its times, which may be NULL.
Phrase caption_at(const Dataset *data, size_t position, const char *time);
// The class's name or the first value, for one output row.
Phrase session_answer(const Session *session, const float *row);
// The same for the label of the row that stands for an input's answer.
Phrase sample_truth(const Session *session, SampleRef member);
static inline Phrase session_truth(const Session *session, size_t position) {
    return sample_truth(session, (SampleRef){session->data, position});
}
// The true class of its last row, or NOT_FOUND.
size_t sample_class(const Session *session, SampleRef member);
// By its name or its number.
bool find_class(const Task *task, const char *name, size_t *class, Error *error);
// The probability of the class that the row picks.
float session_confidence(const Session *session, const float *row);

// With no radius. `oracle.delta`, unless set, comes from a spread of the reference, or else of DATA.
bool session_oracle(const Session *session, const Settings *settings, Oracle *oracle, Error *error);
// For looking rather than searching: where the outputs set no delta, any move counts.
Oracle session_oracle_or_any(const Session *session, const Settings *settings);
// For inputs like those of `data`. What was assumed is added to `notes`.
bool session_domain(const Session *session, const Dataset *data, Domain *domain, Strings *notes, Error *error);
