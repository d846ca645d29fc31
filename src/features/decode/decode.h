// What the files of `decode` share.
#pragma once

#include "app/session/translator.h"
#include "app/workspace.h"

extern const Feature decode_feature;
extern const struct View decode_view;
extern const Option decode_options[];

// A text that the model wrote, or is to write. It is the feature's value in the State, so it is immutable once set.
typedef struct {
    Undoable undoable;
    Passage passage;
    Decoding decoding;
    size_t end;      // the tokens that it may grow to
    bool pending;    // it has yet to be written
    size_t at;       // the token that the cursor was put on; NOT_FOUND for the last, once written
    Passage earlier; // what it replaced; empty if nothing
    Phrase cause;    // of that, as in "After the poke of c[3]"

    // The part of it that was made the input under the cursor, with the step and the pokes that went with that.
    Dataset *input;
    Excerpt excerpt;
    size_t step;
    Intervention *pokes;
    size_t poke_count;
} Draft;

typedef struct {
    LanguageModel language; // opened by the first `decode`
    Draft *writing;         // the pending draft that a job is at, which may no longer be current; or NULL
    // What that job has so far.
    Passage live;
    float *live_state;
    size_t candidate; // chosen among the likeliest
    bool was_up;      // the view, at the last refresh
    char *failure;    // why it could not start by itself
} DecodeState;

static inline DecodeState *decode_state(const Workspace *workspace) {
    return feature_state(workspace, &decode_feature);
}
// NULL before the first `decode`.
static inline const Draft *current_draft(const Workspace *workspace) {
    return state_value(&workspace->state, &decode_feature);
}
static inline bool is_writing(const Workspace *workspace) {
    return current_draft(workspace) && decode_state(workspace)->writing == current_draft(workspace);
}

// draft.c: the draft, and the input under the cursor.

// Takes over the passage.
Draft *draft_new(Passage passage);
// With its first `count` tokens.
Draft *draft_copy(const Workspace *workspace, const Draft *draft, size_t count);
// To be written anew after its first `count` tokens, with the old text kept beside it.
Draft *draft_branch(const Workspace *workspace, size_t count, Phrase cause);
bool draft_is_input(const Workspace *workspace);
bool draft_is_poked(const Workspace *workspace, const Passage *passage, size_t token);
// The token under the cursor.
size_t draft_cursor(const Workspace *workspace);
// Takes over the draft and makes it current, with the cursor on a token.
bool draft_show(Workspace *workspace, Draft *draft, size_t token, Error *error);
// In a translation, takes the cursor off the encoder.
void cursor_to_decoder(Workspace *workspace);
bool draft_seek(Workspace *workspace, size_t token, Error *error);
// The tokens of the input under the cursor, with its state and its pokes.
bool passage_of_input(const Workspace *workspace, Passage *passage, Error *error);
// Makes the input under the cursor, with its pokes, what the passage translates.
void passage_take_source(const Workspace *workspace, Passage *passage);
// Branches if the pokes on the draft's input have changed.
void draft_follow_pokes(Workspace *workspace);

// writing.c: the job.

// Starts it for a pending draft, and stops it for one that is no longer current.
void writing_refresh(Workspace *workspace);
// Ends it, and keeps what it has.
bool writing_stop(Workspace *workspace, Error *error);

// bookmark.c: the draft in a setup file, without the earlier text.

void save_draft(const Workspace *workspace, cJSON *bookmark);
bool restore_draft(Workspace *workspace, const cJSON *bookmark, Error *error);

// translation.c: an encoder and a decoder.

static inline bool is_translation(const Arguments *options, const LanguageModel *language) {
    return language_model_translates(language) || argument(options, "encoder");
}
// Runs --encoder on --source, for the passage to start from.
bool read_encoder(const Session *session, const Arguments *options, LanguageModel *language, bool binds,
                  Passage *passage, Error *error);
bool check_no_source(const Arguments *options, Error *error);
// The source, with the text as the decoder's input.
Dataset *translated_dataset(const LanguageModel *language, const Passage *passage);

// words.c: what is said of a draft.

// Safe to show, and as `force` takes it.
Phrase id_label(const LanguageModel *language, size_t id);
// The first token at which a passage differs from the earlier one, or NOT_FOUND.
size_t parting_token(const Passage *passage, const Passage *earlier);
// Of the current draft, for the caller to free.
char *draft_summary(const Workspace *workspace);

// cli.c

bool open_language_model(const Session *session, LanguageModel *language, Error *error);
// Changes what the options give, and leaves the rest.
bool read_decoding(const Arguments *options, const LanguageModel *language, Decoding *decoding, Error *error);
#define USUAL_DECODING ((Decoding){.count = 100, .stop = NOT_FOUND})
// The start token, if the options give one, and then the text, which may be NULL.
bool read_prompt(const Arguments *options, const LanguageModel *language, const char *text, Passage *passage,
                 Error *error);
bool run_decode(const Request *request, Report *report, Error *error);
