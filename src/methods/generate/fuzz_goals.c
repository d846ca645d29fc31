// What to try next, and from where.
//
// Each metric's open conditions are a queue, as are the seeds that are still to be fooled. A try costs its queue more
// on each lap, so every goal gets an early try, small metrics are not crowded out by large ones, and the time that
// conditions out of reach would waste goes to smaller adversarial changes.
#include "methods/generate/fuzzer.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <float.h>
#include <math.h>

// Of the seeds, and of the latest tests that cover, when looking for nearest misses.
enum { MOST_SCANNED = 1024 };

static const double FOOL_COST = 0.5, UNTIL_COST = 0.05, REFINE_COST = 2;
// Refining waits until the other queues have cost this much.
static const double REFINE_DELAY = 100;

bool goal_is_open(const Fuzzer *fuzzer, Goal goal) {
    if (goal.kind == GOAL_COVER)
        return !fuzzer->reached[goal.condition.metric].hits[goal.condition.index];
    return (goal.kind == GOAL_FOOL) == (fuzzer->nearest[goal.seed].count == 0);
}

static size_t open_in_queue(const Fuzzer *fuzzer, size_t queue) {
    const FuzzPlan *plan = fuzzer->plan;
    size_t fooled = fuzzer->result->seeds_fooled;
    if (queue == QUEUE_FOOL)
        return plan->seed_count - fooled;
    if (queue == QUEUE_REFINE) // every respelling is as near as any other
        return fuzzer->data->kind == DATA_MOLECULES ? 0 : fooled;
    bool is_wanted = plan->wanted[queue] && plan->criteria->verdicts[queue] == VERDICT_GIVEN;
    return is_wanted ? fuzzer->reached[queue].total - fuzzer->reached[queue].covered : 0;
}

static size_t cheapest_queue(const Fuzzer *fuzzer) {
    size_t cheapest = NOT_FOUND;
    double least = INFINITY;
    for (size_t queue = 0; queue < GOAL_QUEUES; queue++) {
        double cost = fuzzer->queues[queue].cost + (queue == QUEUE_REFINE ? REFINE_DELAY : 0);
        if (cost < least && open_in_queue(fuzzer, queue)) {
            least = cost;
            cheapest = queue;
        }
    }
    return cheapest;
}

static Goal take_goal(Fuzzer *fuzzer, size_t which) {
    GoalQueue *queue = &fuzzer->queues[which];
    const FuzzLimits *limits = &fuzzer->plan->limits;
    size_t length = which < METRICS ? fuzzer->reached[which].total : fuzzer->plan->seed_count;
    Goal goal;
    do {
        goal = which < METRICS ? (Goal){GOAL_COVER, {(MetricId)which, queue->next}, .tries = queue->tries}
                               : (Goal){which == QUEUE_FOOL ? GOAL_FOOL : GOAL_REFINE, {0}, queue->next, queue->tries};
        queue->next = (queue->next + 1) % length;
        queue->tries += !queue->next;
    } while (!goal_is_open(fuzzer, goal));
    double price = which == QUEUE_FOOL ? FOOL_COST : limits->share != 0 && which == limits->until ? UNTIL_COST : 1;
    queue->cost += which == QUEUE_REFINE
                       ? REFINE_COST
                       : price * (double)(goal.tries + 1) / pow((double)open_in_queue(fuzzer, which), 0.25);
    return goal;
}

static size_t list_misses(Fuzzer *fuzzer, Condition condition, Start *misses) {
    const FuzzResult *result = fuzzer->result;
    size_t count = 0, seeds = fuzzer->plan->seed_count, stride = divide_up(seeds, MOST_SCANNED);
    for (size_t seed = random_below(&fuzzer->random, stride); seed < seeds; seed += stride)
        misses[count++] =
            (Start){seed, NULL, condition_margin(fuzzer, condition, summary_of(&fuzzer->seed_summaries, seed))};
    for (size_t k = result->kept_count - MIN(result->kept_count, MOST_SCANNED); k < result->kept_count; k++) {
        const FuzzTest *test = result->kept[k];
        misses[count++] = (Start){test->seed, &test->sample, condition_margin(fuzzer, condition, test->summary.all)};
    }
    return count;
}

// The nearest miss of each seed, in order. Each lap goes on down that list, since its top has failed before.
static size_t nearest_misses(Fuzzer *fuzzer, Goal goal, Start *starts, size_t most) {
    Start *misses = NEW(Start, 2 * (size_t)MOST_SCANNED);
    size_t count = list_misses(fuzzer, goal.condition, misses), *order = NEW(size_t, count), distinct = 0;
    double *margins = NEW(double, count);
    bool *seen = NEW(bool, fuzzer->plan->seed_count);
    for (size_t k = 0; k < count; k++)
        margins[k] = misses[k].fitness;
    order_descending(margins, count, order);
    for (size_t k = 0; k < count && !isnan(margins[order[k]]); k++) {
        size_t seed = misses[order[k]].seed;
        if (!seen[seed])
            order[distinct++] = order[k];
        seen[seed] = true;
    }
    for (size_t k = 0; k < MIN(most, distinct); k++)
        starts[k] = misses[order[(goal.tries * most + k) % distinct]];
    free(misses);
    free(order);
    free(margins);
    free(seen);
    return MIN(most, distinct);
}

size_t goal_next(Fuzzer *fuzzer, Goal *goal, Start *starts, size_t most) {
    const Condition *only = fuzzer->plan->only;
    size_t queue = only ? only->metric : cheapest_queue(fuzzer);
    if (queue == NOT_FOUND)
        return 0;
    *goal = only ? (Goal){GOAL_COVER, *only, .tries = fuzzer->queues[queue].tries++} : take_goal(fuzzer, queue);
    if (goal->kind == GOAL_COVER)
        return nearest_misses(fuzzer, *goal, starts, most);
    starts[0] = (Start){goal->seed, NULL, -DBL_MAX};
    return 1;
}

double goal_fitness(const Fuzzer *fuzzer, Goal goal, const Slot *slot) {
    return goal.kind == GOAL_COVER ? condition_margin(fuzzer, goal.condition, slot->summary) : -slot->margin;
}
