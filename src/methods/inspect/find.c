#include "rnnscope/methods/find.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/data/corpus.h"

#include <math.h>

typedef struct {
    Query *query;
    size_t first_step;
} PatternSource;

static void copy_pattern(void *context, Run *run, size_t first, size_t worker) {
    (void)first, (void)worker;
    const PatternSource *source = context;
    Query *query = source->query;
    for (size_t t = 0; t < query->span; t++)
        for (size_t k = 0; k < query->unit_count; k++)
            query->pattern[t * query->unit_count + k] =
                run_signal(run, query->rnn, query->signal, source->first_step + t, 0)[query->units[k]];
}

static PatternSource begin_pattern(Query *query, Range steps) {
    query->span = steps.end - steps.begin;
    query->pattern = NEW(float, query->span * query->unit_count);
    return (PatternSource){query, steps.begin};
}

void query_like(Query *query, const Trace *trace, Range steps) {
    PatternSource source = begin_pattern(query, steps);
    copy_pattern(&source, trace->run, 0, 0);
}

bool query_like_input(Query *query, const Engine *engine, SampleRef input, Range steps, Workers workers, Error *error) {
    PatternSource source = begin_pattern(query, steps);
    Inputs one = inputs_at(input.source, &input.position, 1);
    BatchPass pass = {
        engine, one, KEEP_RNN(query->rnn), copy_pattern, &source, "reading the span", .stops_at_once = true};
    size_t done;
    return batch_pass_run(&pass, workers, &done, error);
}

void query_free(Query *query) {
    free(query->units);
    free(query->pattern);
    *query = (Query){0};
}

typedef struct {
    const Query *query;
    const Dataset *data;
    double *scores;
    size_t *steps;
    const Progress *progress;
} Search;

static double mean_at(const Query *query, const Run *run, size_t input, size_t step) {
    const float *values = run_signal(run, query->rnn, query->signal, step, input);
    double sum = 0;
    for (size_t k = 0; k < query->unit_count; k++)
        sum += values[query->units[k]];
    return sum / (double)query->unit_count;
}

static double likeness_at(const Query *query, const Run *run, size_t input, size_t step) {
    double apart = 0, own = 0, other = 0;
    const float *pattern = query->pattern;
    for (size_t t = 0; t < query->span; t++) {
        const float *values = run_signal(run, query->rnn, query->signal, step + t, input);
        for (size_t k = 0; k < query->unit_count; k++) {
            double a = *pattern++, b = values[query->units[k]];
            apart += (a - b) * (a - b);
            own += a * a;
            other += b * b;
        }
    }
    return apart == 0 ? 1 : 1 - sqrt(apart) / (sqrt(own) + sqrt(other));
}

static void search_block(void *context, Run *run, size_t first, UNUSED size_t worker) {
    const Search *search = context;
    const Query *query = search->query;
    size_t span = query->pattern ? query->span : 1;
    for (size_t input = 0; input < run->count; input++) {
        double best = NAN;
        Range real = run_rnn_real(run, query->rnn, dataset_real_steps(search->data, first + input));
        for (size_t step = real.begin; step + span <= real.end; step++) {
            // A long span makes this the larger part of the work. An input that was not searched whole has no score.
            if (progress_cancelled(search->progress)) {
                best = NAN;
                break;
            }
            if (activations_masked(run_rnn_input(run, query->rnn), step, input))
                continue;
            double score = query->pattern ? likeness_at(query, run, input, step) : mean_at(query, run, input, step);
            if (isfinite(score) && !(score <= best)) {
                best = score;
                search->steps[first + input] = step;
            }
        }
        search->scores[first + input] = best;
    }
}

bool find_matches(const Engine *engine, const Dataset *data, const Query *query, Workers workers, Match **matches,
                  size_t *count, Error *error) {
    Search search = {query, data, NEW(double, data->count), NEW(size_t, data->count), workers.progress};
    BatchPass pass = {engine,      inputs_of_dataset(data), KEEP_RNN(query->rnn), search_block, &search,
                      "searching", .stops_at_once = true};
    size_t done = 0, *order = NEW(size_t, data->count);
    bool ok = batch_pass_run(&pass, workers, &done, error);
    order_descending(search.scores, done, order);
    *matches = ok ? NEW(Match, done) : NULL;
    for (*count = 0; ok && *count < done && !isnan(search.scores[order[*count]]); ++*count) {
        size_t position = order[*count];
        (*matches)[*count] = (Match){position, search.steps[position], (float)search.scores[position]};
    }
    free(order);
    free(search.scores);
    free(search.steps);
    return ok;
}
