// The search over numbers: rounds of gradient steps, each from its own start or towards its own rival.
#include "methods/generate/attack_parts.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <math.h>
#include <string.h>

// A seed that has a find goes on until POLISHING_ROUND, which starts from that find and is its last.
enum { ROUND_STEPS = 30, POLISHING_ROUND = 4, USUAL_STEPS = 600 };
// Rounding the sum of a seed and a change must not carry it out of the radius.
static const double INSIDE = 0.9999;
// A round may stray this far beyond the best find, since it comes nearer as it settles.
static const double LEEWAY = 1.25;

typedef struct {
    const Sample *seed;
    Attack *attack;
    AttackGoal goal;
    Perturbation perturbation;
    size_t *ranking, ranked; // the rivals that can win, nearest first
    size_t rival;            // of this round; NOT_FOUND for whichever leads
    double margin;
    float *x;
    bool polished;
} Search;

typedef struct {
    Batch *batch;
    Run *run;
    Backward *backward;
    Search **active;
    size_t active_count;
} Group;

static bool step_is_masked(const Run *run, size_t step, size_t input) {
    for (size_t k = 0; k < run->model->layer_count; k++)
        if (run->model->layers[k].kind == LAYER_MASKING && value_axis(run->model, k + 1) == 0 &&
            run->activations[k + 1].shape.steps == run->activations[0].shape.steps &&
            activations_masked(&run->activations[k + 1], step, input))
            return true;
    return false;
}

// A value that lies outside the range may stay where it is.
void perturbation_set_bounds(Perturbation *perturbation, const Domain *domain, const Sample *seed, const Run *run,
                             size_t input) {
    size_t features = domain->data->features;
    for (size_t step = seed->real.begin; step < seed->real.end; step++) {
        if (step_is_masked(run, step, input))
            continue;
        for (size_t feature = 0, k = step * features; feature < features; feature++, k++) {
            perturbation->low[k] = fminf(domain->range.low[feature] - seed->x[k], 0);
            perturbation->high[k] = fmaxf(domain->range.high[feature] - seed->x[k], 0);
        }
    }
}

static void set_bounds(Search *search, const Domain *domain, const Run *run, size_t input) {
    Perturbation *perturbation = &search->perturbation;
    perturbation_set_bounds(perturbation, domain, search->seed, run, input);
    for (size_t k = 0; k < perturbation->size; k++)
        search->x[k] = perturbation->high[k] - perturbation->low[k];
    perturbation->span = norm_of(perturbation->norm, search->x, perturbation->size);
}

static void rank_rivals(Search *search, const Run *run, size_t input) {
    double *nearness = NEW(double, search->goal.rivals);
    search->ranking = NEW(size_t, search->goal.rivals);
    for (size_t rival = 0; rival < search->goal.rivals; rival++) {
        nearness[rival] = -attack_goal_margin(&search->goal, run, input, rival);
        search->ranked += isfinite(nearness[rival]) != 0;
    }
    order_descending(nearness, search->goal.rivals, search->ranking);
    free(nearness);
}

static Search search_new(const Batch *batch, const Run *run, size_t input) {
    const AttackOptions *options = batch->options;
    size_t size = batch->domain->data->steps * batch->domain->data->features;
    Search search = {&batch->seeds[input],
                     &batch->attacks[input],
                     attack_goal_new(options, run, input),
                     {options->norm, size, NEW(float, size), NEW(float, size), NEW(float, size), NEW(float, size),
                      .random = random_stream(options->seed, batch->first + input)},
                     .x = NEW(float, size)};
    set_bounds(&search, batch->domain, run, input);
    rank_rivals(&search, run, input);
    search.attack->already = attack_goal_met_by_seed(&search.goal);
    return search;
}

static void search_free(Search *search) {
    attack_goal_free(&search->goal);
    float *arrays[] = {search->perturbation.change, search->perturbation.low, search->perturbation.high,
                       search->perturbation.gradient, search->x};
    for (size_t k = 0; k < COUNT_OF(arrays); k++)
        free(arrays[k]);
    free(search->ranking);
}

static double limit_of(const Search *search) {
    double radius = search->goal.options->oracle.radius,
           best = search->attack->found ? search->attack->distance : INFINITY;
    return search->perturbation.norm == NORM_L0 ? MIN(radius, fmax(best - 1, 1)) : MIN(radius * INSIDE, best * LEEWAY);
}

static void start_at(Search *search, const float *x) {
    for (size_t k = 0; k < search->perturbation.size; k++)
        search->perturbation.change[k] = x[k] - search->seed->x[k];
}

// Another input of the data often has another answer already. Noise reaches where no input does.
static void start_afresh(Search *search, const Dataset *data, size_t round) {
    Perturbation *perturbation = &search->perturbation;
    if (round % 2) {
        dataset_read(data, random_below(&perturbation->random, data->count), search->x);
        start_at(search, search->x);
    } else {
        double share = random_between(&perturbation->random, 0, 2);
        for (size_t k = 0; k < perturbation->size; k++)
            perturbation->change[k] =
                (float)(share * random_between(&perturbation->random, perturbation->low[k], perturbation->high[k]));
    }
    perturbation_project(perturbation, search->attack->found ? MIN(limit_of(search), search->attack->distance / 2)
                                                             : limit_of(search));
}

static void begin_round(Search *search, const Dataset *data, size_t round) {
    Perturbation *perturbation = &search->perturbation;
    size_t choices = search->goal.options->targeted ? 1 : search->ranked;
    search->polished = search->attack->found && round >= POLISHING_ROUND;
    search->rival = round && choices > 1 && !search->polished ? search->ranking[round % choices] : NOT_FOUND;
    perturbation->expected = NAN;
    start_at(search, search->polished ? search->attack->sample.x : search->seed->x);
    if (!search->polished && perturbation->norm != NORM_L0 && round >= MIN(choices, POLISHING_ROUND))
        start_afresh(search, data, round);
}

void perturbation_apply(const Perturbation *perturbation, const Domain *domain, const float *seed, float *x) {
    size_t features = domain->data->features;
    for (size_t first = 0; first < perturbation->size; first += features)
        for (size_t feature = 0, k = first; feature < features; feature++, k++)
            x[k] = CLAMP(seed[k] + perturbation->change[k], MIN(domain->range.low[feature], seed[k]),
                         MAX(domain->range.high[feature], seed[k]));
}

static void keep_if_better(Search *search, const Run *run, size_t input) {
    Attack *attack = search->attack;
    Perturbation *perturbation = &search->perturbation;
    if (!attack_goal_met(&search->goal, run, input))
        return;
    start_at(search, search->x);
    double distance = norm_of(perturbation->norm, perturbation->change, perturbation->size);
    if (distance > search->goal.options->oracle.radius || (attack->found && distance >= attack->distance))
        return;
    attack->found = true;
    attack->distance = distance;
    memcpy(attack->sample.x, search->x, perturbation->size * sizeof(float));
}

void perturbation_read_gradient(Perturbation *perturbation, const Activations *activations, size_t input) {
    size_t features = activations->shape.width;
    for (size_t step = 0; step < activations->shape.steps; step++) {
        const float *row = activations_row(activations, step, input);
        for (size_t feature = 0, k = step * features; feature < features; feature++, k++)
            perturbation->gradient[k] =
                isfinite(row[feature]) && perturbation->low[k] < perturbation->high[k] ? row[feature] : 0;
    }
}

static void judge_all(Group *group) {
    run_begin(group->run, group->active_count);
    for (size_t k = 0; k < group->active_count; k++) {
        perturbation_apply(&group->active[k]->perturbation, group->batch->domain, group->active[k]->seed->x,
                           group->active[k]->x);
        run_set_input(group->run, k, group->active[k]->x);
        run_set_state(group->run, k, group->active[k]->seed->state);
    }
    run_forward(group->run);
    group->batch->passes += group->active_count;
    for (size_t k = 0; k < group->active_count; k++)
        keep_if_better(group->active[k], group->run, k);
}

static void step_all(Group *group, double pace) {
    backward_begin(group->backward);
    for (size_t k = 0; k < group->active_count; k++) {
        Search *search = group->active[k];
        size_t rival =
            search->rival == NOT_FOUND ? attack_goal_next_rival(&search->goal, group->run, k) : search->rival;
        search->margin = attack_goal_margin(&search->goal, group->run, k, rival);
        attack_goal_set_gradient(&search->goal, group->run, group->backward, k, rival);
    }
    backward_run(group->backward, true, NULL);
    for (size_t k = 0; k < group->active_count; k++) {
        Search *search = group->active[k];
        Perturbation *perturbation = &search->perturbation;
        StepSettings stride = {search->margin, search->goal.safety, limit_of(search), pace};
        perturbation_read_gradient(perturbation, backward_activations(group->backward, 0), k);
        if (!isfinite(stride.margin)) // the model overflowed here
            start_at(search, search->attack->sample.x);
        else if (perturbation->norm == NORM_L0)
            perturbation_step_sparse(perturbation, stride);
        else
            perturbation_step(perturbation, stride);
    }
}

static bool has_work(const Search *search) {
    return !search->polished && !search->attack->already && search->ranked && search->perturbation.span > 0;
}

static void run_rounds(Group *group, Search *searches) {
    const Batch *batch = group->batch;
    size_t budget = batch->options->steps ? batch->options->steps : USUAL_STEPS, rounds = MAX(budget / ROUND_STEPS, 1),
           steps = budget / rounds;
    for (size_t round = 0; round < rounds && !progress_cancelled(batch->progress); round++) {
        group->active_count = 0;
        for (Search *search = searches; search < searches + batch->count; search++)
            if (has_work(search)) {
                begin_round(search, batch->domain->data, round);
                group->active[group->active_count++] = search;
            }
        if (!group->active_count)
            return;
        for (size_t step = 1; step <= steps && !progress_cancelled(batch->progress); step++) {
            judge_all(group);
            if (step < steps)
                step_all(group, (1 + cos(acos(-1) * (double)step / (double)steps)) / 2);
        }
    }
}

bool attack_numbers(Batch *batch, Error *error) {
    Run *run = run_new(batch->domain->engine, batch->count, batch->domain->data->steps, KEEP_ALL, error);
    Backward *backward = run ? backward_new(run, error) : NULL;
    if (!backward) {
        run_free(run);
        return false;
    }
    for (size_t k = 0; k < batch->count; k++)
        run_set_sample(run, k, &batch->seeds[k]);
    run_forward(run);
    batch->passes += batch->count;
    Search *searches = NEW(Search, batch->count);
    for (size_t k = 0; k < batch->count; k++)
        searches[k] = search_new(batch, run, k);
    Group group = {batch, run, backward, NEW(Search *, batch->count)};
    run_rounds(&group, searches);
    for (size_t k = 0; k < batch->count; k++)
        search_free(&searches[k]);
    free(searches);
    free((void *)group.active);
    backward_free(backward);
    run_free(run);
    return true;
}
