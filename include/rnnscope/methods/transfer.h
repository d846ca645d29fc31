// The change from one input to another, held against other inputs: does it fool them too, and have they anything like
// it? `a` is the original, and `b` the one that went wrong.
#pragma once

#include "rnnscope/engine/sample.h"

enum { MOST_TRANSFERS = 300, WORDS_COUNTED = 3, CLASSES_COUNTED = 4 };

// To be fooled is to get the class of `b`, or to move by the oracle's delta the way that `b` did.
typedef struct {
    bool measured;  // false if the answers agree, or the change cannot be made to other inputs
    size_t tried;   // inputs that did not have that class already
    size_t changed; // fooled by the change
    size_t control; // fooled by its values shuffled over the input, or by the same edits with random tokens
} Transfer;

typedef struct {
    Phrase token;
    size_t inputs; // that hold it
    struct {
        size_t class, inputs;
    } by_class[CLASSES_COUNTED]; // of those with a label, most first; then zeros
} WordCount;

typedef struct {
    size_t inputs; // that were read: all but the pair itself, or an even spread of very many
    // Tokens, if there are few edits: what each put in, or else took out.
    WordCount words[WORDS_COUNTED];
    size_t word_count;
    // Numbers: those changed, and those of them that end outside their feature's range. Pictures have one range.
    size_t values, outside;
    struct {
        size_t step, feature;
        float value, low, high;
    } furthest;
} Precedent;

typedef struct {
    Transfer transfer;
    Precedent precedent;
} ChangeStudy;

// A copy of the pair, so that it can be studied on any thread. `others` and the engine must outlive it.
typedef struct ChangePlan ChangePlan;
// The answers are the last output rows.
ChangePlan *change_plan(const Engine *engine, const Oracle *oracle, const Dataset *others, SampleRef a,
                        const float *a_answer, SampleRef b, const float *b_answer);
void change_plan_free(ChangePlan *plan);
// Cancelled, it leaves *study empty. It does not move the progress bar.
bool change_study(const ChangePlan *plan, Progress *progress, ChangeStudy *study, Error *error);
