// The tables of methods, and what their files share.
#pragma once

#include "rnnscope/methods/rank.h"

extern const Ranker stability_rankers[];
extern const Ranker deepvec_rankers[], fragility_rankers[];
extern const Ranker output_rankers[], deepstate_rankers[], dropout_rankers[], ats_rankers[], coverage_rankers[],
    region_rankers[];
extern const Ranker surprise_rankers[];
extern const Ranker prima_rankers[];
extern const Ranker testrank_rankers[];
extern const Ranker representative_rankers[];

// Runs `data` through the model once, for what `needs` asks. Each ranking with trace summaries gets them filled.
bool model_outputs_measure(ModelOutputs *model_outputs, const Pool *pool, const Dataset *data, unsigned needs,
                           Ranking *rankings, size_t count, Error *error);
void model_outputs_free(ModelOutputs *model_outputs);
// The steps of a recurrent layer that are real for this input of `data`, without the masked ones at either end.
Range real_rnn_steps(const Run *run, size_t rnn, size_t input, const Dataset *data, size_t position);
// A batch pass that fails if it is cancelled.
bool batch_pass_complete(const BatchPass *pass, Workers workers, Error *error);

// Makes the trace summaries' values the scores, and sorts by them.
void ranking_sort_summaries(Ranking *ranking, bool highest_first);
double gini_impurity(const float *p, size_t classes);
double entropy_of(const float *p, size_t classes);
