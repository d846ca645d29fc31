// The `rank` command, and the parts of it that other commands and the explorer share.
#pragma once

#include "app/command.h"
#include "app/finding.h"
#include "rnnscope/methods/rank.h"

extern const Option rank_options[];
// Its result is a RankRun *, which the explorer takes over.
bool run_rank(const Request *request, Report *report, Error *error);

// A pool of DATA and the methods that will rank it. The pool points into it, so it must not move.
typedef struct {
    Pool pool;
    Domain domain;
    const Ranker **rankers;
    Ranking *rankings; // empty until `rank` fills them
    size_t count;
    Strings notes; // of the methods, for the explorer
} RankRun;

// `methods` is "A,B", "all", or NULL for DEFAULT_METHOD; `all` leaves out, with a note, those that do not suit. A NULL
// budget is 10%. The model is not run on the pool yet. Free the run even after a failure.
bool rank_run_open(RankRun *run, const Request *request, const char *methods, const char *budget, Strings *notes,
                   Error *error);
// Ranks, and adds the methods' notes.
bool rank_run_execute(RankRun *run, Strings *notes, Error *error);
void rank_run_free(RankRun *run);
// The row of the model's outputs that is an input's answer.
const float *pool_answer(const Pool *pool, size_t position);

// What a shuffle of a pool that is all labelled would find, and its chances of as many and as few as an order did.
typedef struct {
    double expected, as_many, as_few, bar;
    Phrase verdict; // as in "more than a shuffle's 3.6"
} Shuffle;

Shuffle shuffle_against(const Faults *faults, size_t found, size_t budget, size_t tried);
// What an order finds within the budget, held against a shuffle. It is one of `tried` orders, any of which might have
// been lucky. Adds nothing if no input has a label.
void judge_order(Findings *findings, const Faults *faults, const Ranking *ranking, size_t budget, size_t tried);
// The same for the order that finds most, and then whether it is ahead of the next by more than chance.
void judge_orders(Findings *findings, const Faults *faults, const Ranking *rankings, size_t count, size_t budget);
