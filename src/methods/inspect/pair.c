#include "rnnscope/methods/pair.h"

#include "rnnscope/base/align.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/data/corpus.h"

#include <math.h>
#include <zlib.h>

static const double REGION_SHARE = 0.8;

// What is aligned: a name for each item, and its step of the input.
typedef struct {
    Strings names;
    size_t *steps, count;
} Items;

static Items items_of(const Trace *trace, SampleRef input) {
    Items items = {0};
    Tokens tokens = corpus_tokens(input.source, input.position);
    for (size_t k = 0; k < tokens.count; k++) {
        strings_add(&items.names, "%s", tokens.items[k].text);
        APPEND(items.steps, items.count, tokens.items[k].step);
    }
    for (size_t step = trace->real.begin; !tokens.count && step < trace->real.end; step++) {
        const float *row = trace->x + step * trace->features;
        const char *name = input.source->kind == DATA_IDS ? corpus_token_name(input.source, (size_t)*row) : NULL;
        if (input.source->kind == DATA_IDS)
            strings_add(&items.names, "%s", name ? name : phrase("%.0f", *row).text);
        else
            strings_add(&items.names, "%08lx", crc32(0, (const Bytef *)row, (uInt)(trace->features * sizeof(float))));
        APPEND(items.steps, items.count, step);
    }
    tokens_free(&tokens);
    return items;
}

static float distance_between(const float *a, const float *b, size_t count) {
    double squares = 0;
    for (size_t k = 0; k < count; k++)
        squares += ((double)a[k] - b[k]) * ((double)a[k] - b[k]);
    return (float)sqrt(squares);
}

static size_t rnn_step_of(const Trace *trace, size_t rnn, const Items *items, size_t item) {
    size_t step = item < items->count ? items->steps[item] : NOT_FOUND;
    return step == NOT_FOUND ? NOT_FOUND : step * trace_rnn_steps(trace, rnn) / trace->steps;
}

static void align_columns(Pair *pair, const Trace *a, SampleRef a_input, const Trace *b, SampleRef b_input) {
    Items left = items_of(a, a_input), right = items_of(b, b_input);
    Alignment alignment = align_tokens(&left.names, &right.names);
    bool tokens = b_input.source->kind >= DATA_IDS;
    *pair = (Pair){pair->rnn, NEW(Column, alignment.count), alignment.count, .edits = alignment.edits, .distance = NAN};
    for (size_t k = 0; k < alignment.count; k++) {
        Pairing both = alignment.pairs[k];
        const char *a_name = both.a < left.count ? left.names.items[both.a] : NULL,
                   *b_name = both.b < right.count ? right.names.items[both.b] : NULL;
        pair->columns[k] =
            (Column){rnn_step_of(a, pair->rnn, &left, both.a), rnn_step_of(b, pair->rnn, &right, both.b),
                     .a_token = tokens ? string_copy(a_name) : NULL, .b_token = tokens ? string_copy(b_name) : NULL,
                     .difference = !string_equal(a_name, b_name)};
    }
    free(alignment.pairs);
    strings_free(&left.names);
    strings_free(&right.names);
    free(left.steps);
    free(right.steps);
}

static void step_columns(Pair *pair, const Trace *a, const Trace *b) {
    size_t steps = trace_rnn_steps(b, pair->rnn), size = b->steps * b->features;
    *pair = (Pair){pair->rnn, NEW(Column, steps), steps, true, .distance = distance_between(a->x, b->x, size)};
    for (size_t step = 0; step < steps; step++) {
        size_t begin = step * b->steps / steps * b->features,
               end = divide_up((step + 1) * b->steps, steps) * b->features;
        pair->columns[step] =
            (Column){step, step, .difference = distance_between(a->x + begin, b->x + begin, end - begin)};
    }
    for (size_t k = 0; k < size; k++)
        pair->edits += a->x[k] != b->x[k];
}

bool rows_differ(const Task *task, double delta, const float *a, const float *b) {
    Task one_row = *task;
    one_row.rows = 1;
    return oracle_differs(&(Oracle){&one_row, .delta = delta}, a, b);
}

static bool readouts_differ(const Trace *a, const Trace *b, const Pair *pair, const Column *column,
                            const Oracle *oracle) {
    return rows_differ(oracle->task, oracle->delta, trace_readout(a, pair->rnn, column->a_at),
                       trace_readout(b, pair->rnn, column->b_at));
}

// Of the shortest runs, the one that holds most.
static void find_region(Pair *pair) {
    double *before = NEW(double, pair->count + 1);
    for (size_t k = 0; k < pair->count; k++)
        before[k + 1] = before[k] + (double)pair->columns[k].difference * pair->columns[k].difference;
    double whole = before[pair->count], enough = (REGION_SHARE - 1e-9) * whole;
    size_t shortest = SIZE_MAX;
    for (size_t begin = 0, end = 1; whole > 0 && isfinite(whole) && end <= pair->count; end++) {
        while (before[end] - before[begin + 1] >= enough)
            begin++;
        double held = before[end] - before[begin];
        if (held < enough || end - begin > shortest || (end - begin == shortest && held / whole <= pair->region_share))
            continue;
        size_t first = pair_step(pair, begin), last = pair_step(pair, end - 1);
        shortest = end - begin;
        pair->region = (Range){MIN(first, last), MAX(first, last) + 1};
        pair->region_share = held / whole;
    }
    free(before);
}

static double log_odds(const Task *task, const float *row, size_t class, size_t other) {
    float *p = NEW(float, task->classes);
    task_probabilities(task, row, p);
    double odds = log(p[class] + 1e-12) - log(p[other] + 1e-12);
    free(p);
    return odds;
}

static double lead_of(const Oracle *oracle, const float *a, const float *b) {
    const Task *task = oracle->task;
    if (!all_finite(a, task->width) || !all_finite(b, task->width))
        return NAN;
    if (task->kind == TASK_CLASSIFY)
        return log_odds(task, b, task_class(task, b), task_class(task, a));
    double move = 0;
    for (size_t column = 0; column < task->width; column++)
        move = fmax(move, fabs((double)task_value(task, a, column) - task_value(task, b, column)));
    return oracle->delta > 0 ? move / oracle->delta - 1 : INFINITY;
}

// The rows of the two outputs that can be held against each other; none unless there are several, of classes.
static Range compared_rows(const Task *task, const Trace *a, const Trace *b) {
    size_t size = run_output_size(a->run), rows = size / task->width;
    if (task->kind != TASK_CLASSIFY || rows < 2 || size != run_output_size(b->run))
        return (Range){0};
    return rows == b->steps && task->answers_each_step ? b->real : (Range){0, rows};
}

// Counts those that get another class, and raises *lead to the largest lead among them.
static size_t judge_rows(const Task *task, const Trace *a, const Trace *b, Range rows, double *lead) {
    size_t size = run_output_size(a->run), changed = 0;
    float *ours = NEW(float, size), *theirs = NEW(float, run_output_size(b->run));
    run_output(a->run, 0, ours);
    run_output(b->run, 0, theirs);
    for (size_t at = rows.begin * task->width; at < rows.end * task->width; at += task->width) {
        if (task_class(task, ours + at) == task_class(task, theirs + at))
            continue;
        changed++;
        *lead = fmax(*lead, lead_of(&(Oracle){task}, ours + at, theirs + at));
    }
    free(ours);
    free(theirs);
    return changed;
}

size_t changed_answers(const Task *task, const Trace *a, const Trace *b, size_t *all) {
    Range rows = compared_rows(task, a, b);
    *all = rows.end - rows.begin;
    return *all ? judge_rows(task, a, b, rows, &(double){0}) : NOT_FOUND;
}

static void judge_answers(Pair *pair, const Trace *a, const Trace *b, const Oracle *oracle) {
    size_t first = trace_rnn_real(b, pair->rnn).begin;
    pair->changed = rows_differ(oracle->task, oracle->delta, trace_answer(a), trace_answer(b));
    pair->lead = lead_of(oracle, trace_answer(a), trace_answer(b));
    if (!isnan(pair->lead))
        pair->changed |= judge_rows(oracle->task, a, b, compared_rows(oracle->task, a, b), &pair->lead) > 0;
    pair->settles = trace_rnn_steps(b, pair->rnn) - 1;
    while (pair->settles > first &&
           !rows_differ(oracle->task, oracle->delta, trace_readout(b, pair->rnn, pair->settles - 1), trace_answer(b)))
        pair->settles--;
}

Pair pair_new(const Trace *a, SampleRef a_input, const Trace *b, SampleRef b_input, size_t rnn, const Oracle *oracle) {
    Pair pair = {rnn};
    if (b_input.source->kind < DATA_IDS && a->steps == b->steps)
        step_columns(&pair, a, b);
    else
        align_columns(&pair, a, a_input, b, b_input);
    bool backwards = rnn_direction(b->model, rnn)->reads_backwards;
    Range a_real = trace_rnn_real(a, rnn), b_real = trace_rnn_real(b, rnn);
    size_t a_at = backwards ? a_real.end - 1 : a_real.begin, b_at = backwards ? b_real.end - 1 : b_real.begin;
    float largest = 0;
    for (size_t k = 0; k < pair.count; k++) {
        Column *column = &pair.columns[backwards ? pair.count - 1 - k : k];
        column->a_at = a_at = column->a == NOT_FOUND ? a_at : column->a;
        column->b_at = b_at = column->b == NOT_FOUND ? b_at : column->b;
        column->divergence =
            distance_between(run_signal(a->run, rnn, SIGNAL_H, a_at, 0), run_signal(b->run, rnn, SIGNAL_H, b_at, 0),
                             rnn_layer(b->model, rnn)->units);
        largest = isfinite(column->divergence) ? MAX(largest, column->divergence) : largest;
    }
    pair.differs = pair.parting = pair.disagrees = NOT_FOUND;
    for (size_t k = pair.count; k-- > 0;) {
        size_t at = backwards ? pair.count - 1 - k : k;
        pair.differs = pair.columns[at].difference > 0 ? at : pair.differs;
        pair.parting = !(pair.columns[at].divergence <= largest / 10) ? at : pair.parting;
    }
    for (size_t at = pair.count; at-- > 0 && readouts_differ(a, b, &pair, &pair.columns[at], oracle);)
        pair.disagrees = at;
    find_region(&pair);
    judge_answers(&pair, a, b, oracle);
    return pair;
}

void pair_free(Pair *pair) {
    for (size_t k = 0; k < pair->count; k++) {
        free(pair->columns[k].a_token);
        free(pair->columns[k].b_token);
    }
    free(pair->columns);
    *pair = (Pair){0};
}

size_t pair_column(const Pair *pair, size_t step) {
    size_t column = 0;
    for (size_t k = 0; k < pair->count; k++)
        column = pair->columns[k].b <= step ? k : column;
    return column;
}

double share_restored(const Task *task, const float *a, const float *b, const float *output) {
    double moved = 0, whole = 0;
    for (size_t at = 0; task->kind == TASK_CLASSIFY && at < task->rows * task->width; at += task->width) {
        size_t right = task_class(task, a + at), wrong = task_class(task, b + at);
        if (right != wrong) {
            moved += log_odds(task, output + at, right, wrong) - log_odds(task, b + at, right, wrong);
            whole += log_odds(task, a + at, right, wrong) - log_odds(task, b + at, right, wrong);
        }
    }
    // Values, or classes that agree.
    for (size_t k = 0, count = whole == 0 ? task->rows * task->width : 0; k < count; k++) {
        moved += ((double)output[k] - b[k]) * ((double)a[k] - b[k]);
        whole += ((double)a[k] - b[k]) * ((double)a[k] - b[k]);
    }
    return whole > 0 ? moved / whole : 0;
}
