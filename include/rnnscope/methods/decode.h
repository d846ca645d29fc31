// A language model writes on: it reads a text, picks the next token, reads that too, and so on. An encoder and a
// decoder do the same, with a source to translate beside the text.
#pragma once

#include "rnnscope/base/work.h"
#include "rnnscope/data/tokenizer.h"
#include "rnnscope/engine/sample.h"

// A model whose outputs are tokens that it can read.
typedef struct {
    Engine *engine;
    size_t input; // of the model, which reads the tokens. Unless that is the main one, the model translates
    Tokenizer *tokenizer;
    size_t *ids;        // for each output, the id that it is read back as
    PadOptions padding; // it reads the last `length` tokens; 0 for the whole text
    size_t period;      // the layers that carry no state start afresh after this many tokens; or 0
} LanguageModel;

// Output k is token k, or the token that `names` gives for it. With `carries`, the state goes on past the length.
// A model that takes its states as inputs always carries them.
bool language_model_init(LanguageModel *language, Engine *engine, Tokenizer *tokenizer, const Strings *names,
                         PadOptions padding, bool carries, Error *error);
void language_model_free(LanguageModel *language);
// The other input along whose steps the model answers, which is then a decoder's; or NOT_FOUND.
size_t model_decoder_input(const Model *model);
bool language_model_translates(const LanguageModel *language);
// The most tokens that a decoder can read; SIZE_MAX for any number.
size_t language_model_room(const LanguageModel *language);
// Goes on with a copy of the model in which an input of open length has this many steps. `state` is laid out anew.
void language_model_bind(LanguageModel *language, size_t input, size_t steps, float **state);
// The state that a decoder saved on its own starts in: each of its other inputs is the encoder's next output of that
// shape. With `binds`, an open length follows the encoder's. The caller frees *state.
bool language_model_encode(LanguageModel *language, const Engine *encoder, SampleRef source, bool binds, float **state,
                           Error *error);
// Whether its state alone holds all that it has read, so that a token costs one step.
bool language_model_steps_on(const LanguageModel *language);
// Whether it reads one token a run, and hands its states back in.
bool is_made_for_one_step(const Model *model);
// The ids that it can read are those below this.
size_t language_model_ids(const LanguageModel *language);
// The output that writes this id, or NOT_FOUND.
size_t language_model_output(const LanguageModel *language, size_t id);
// A token as it is written, its token_label, or `space`, `\n`, `\t` or `\r`.
bool language_model_find(const LanguageModel *language, const char *token, size_t *id, Error *error);

enum { LIKELIEST = 9 };

typedef struct {
    size_t id;
    float probability;
} Candidate;

typedef enum { TOKEN_GIVEN, TOKEN_WRITTEN, TOKEN_FORCED } TokenSource;

typedef struct {
    size_t id;
    TokenSource source;
    float probability;         // that the model gave it, at temperature 1; NaN if it was not asked
    Candidate next[LIKELIEST]; // after reading it, likeliest first
    size_t next_count;
} PassageToken;

typedef enum { ENDED_AT_COUNT, ENDED_AT_STOP, ENDED_NOT_FINITE, ENDED_CANCELLED, ENDED_FULL } Ending;

// A text, with all that decides how the model reads it. It owns its arrays.
typedef struct {
    PassageToken *tokens;
    size_t count;
    SampleRef source;    // to translate; otherwise its `source` is NULL
    float *state;        // that it starts in; NULL for zeros
    Intervention *pokes; // whose steps count tokens of the text, or in a translation their own layer's
    size_t poke_count;
    Ending ending;
    // Unless `page` is 0, a model that steps on leaves here its state before tokens 0, page, 2·page and so on.
    size_t page;
    float *page_states;
    size_t page_values;
} Passage;

void passage_add(Passage *passage, size_t id, TokenSource source);
// Adds the tokens of a text, but those that the vocabulary drops.
bool passage_add_text(Passage *passage, const LanguageModel *language, const char *text, Error *error);
// Of its first `count` tokens.
Passage passage_copy(const Passage *passage, const Model *model, size_t count);
void passage_free(Passage *passage);
// Words are joined by one space. An id that has no token adds nothing. The caller frees it.
char *passage_text(const Passage *passage, const LanguageModel *language, Range tokens);

// Of a translation: puts these tokens in the decoder's input within a state, and padding after them.
void passage_fill_state(const Passage *passage, const LanguageModel *language, Range tokens, float *state);

// Some tokens as one input of `steps` steps, of which they fill `real`; the rest is padding.
typedef struct {
    size_t first, steps;
    Range real;
} Excerpt;

// What the model reads to pick the token that follows the first `count`.
Excerpt excerpt_before(const LanguageModel *language, size_t count);
// Fills [steps][features].
void excerpt_read(Excerpt excerpt, const LanguageModel *language, const Passage *passage, float *x);
// The step of a token, or NOT_FOUND.
size_t excerpt_step(Excerpt excerpt, size_t token);

typedef struct {
    size_t count;       // the most tokens to add
    double temperature; // 0 for the likeliest
    uint64_t seed;      // a token's draw depends on this and on its place in the text alone
    size_t stop;        // an id that ends the text and is left out; or NOT_FOUND
    size_t judge_from;  // `next` is filled in from this token on, and always from the last one given
    // Called once the newest token has its `next`, with the state that it left. May be NULL.
    void (*wrote)(void *context, const Passage *passage, const float *state);
    void *context;
} Decoding;

// Adds to a passage of at least one token. Cancelling cuts it after the last token that was read.
bool decode(const LanguageModel *language, const Decoding *decoding, Passage *passage, Progress *progress,
            Error *error);
