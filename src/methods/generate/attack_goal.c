// How far an input is from another answer, as a number that has a gradient.
#include "methods/generate/attack_parts.h"
#include "rnnscope/base/memory.h"

#include <math.h>

// Frameworks agree on an output to about a hundred-thousandth of its size.
static const double SAFETY = 1e-3, ROUNDING = 2e-5;

// margin = offset + row[holder] − row[gainer], where a column may be NOT_FOUND.
typedef struct {
    size_t step, leading, trailing;
    double offset;
} MarginTerms;

static double raw_delta(const Oracle *oracle, size_t column) {
    return oracle->delta / fabs((double)oracle->task->scale[column]);
}

// One sigmoid has no column for class 0, whose logit is 0.
static size_t class_column(const Task *task, size_t class) {
    if (task->width > 1)
        return class;
    return class ? 0 : NOT_FOUND;
}

static MarginTerms margin_terms(const AttackGoal *goal, const Run *run, size_t rival) {
    const AttackOptions *options = goal->options;
    const Task *task = options->oracle.task;
    size_t in_row = task->kind == TASK_CLASSIFY ? task->classes : 2 * task->width, which = rival % in_row,
           row = options->targeted ? goal->last_row : rival / in_row,
           step = run->activations[goal->activations_index].shape.steps - task->rows + row;
    if (options->targeted)
        return (MarginTerms){step, class_column(task, which), class_column(task, options->target), options->confidence};
    if (task->kind == TASK_CLASSIFY)
        return (MarginTerms){step, class_column(task, goal->classes[row]), class_column(task, which),
                             options->confidence};
    size_t column = which / 2;
    double delta = raw_delta(&options->oracle, column), start = goal->output[row * task->width + column];
    return which % 2 ? (MarginTerms){step, column, NOT_FOUND, delta - start}
                     : (MarginTerms){step, NOT_FOUND, column, delta + start};
}

AttackGoal attack_goal_new(const AttackOptions *options, const Run *run, size_t input) {
    const Task *task = options->oracle.task;
    bool classifies = task->kind == TASK_CLASSIFY;
    size_t size = task->rows * task->width;
    AttackGoal goal = {options,
                       classifies ? logits_index(run->model) : run->model->layer_count,
                       classifies ? task->classes * (options->targeted ? 1 : task->rows) : 2 * size,
                       NEW(float, size),
                       NEW(float, size),
                       NEW(size_t, task->rows)};
    run_output(run, input, goal.output);
    goal.last_row = task->rows - 1;
    while (goal.last_row && run_row_is_padding(run, goal.last_row, input))
        goal.last_row--;
    for (size_t row = 0; classifies && row < task->rows; row++)
        goal.classes[row] = task_class(task, goal.output + row * task->width);
    double largest = 0, unit = classifies ? 1 : INFINITY;
    for (size_t k = 0; k < size; k++)
        largest = fmax(largest, fabs((double)goal.output[k]));
    for (size_t column = 0; !classifies && column < task->width; column++)
        unit = fmin(unit, raw_delta(&options->oracle, column));
    goal.safety = SAFETY * unit + ROUNDING * largest;
    return goal;
}

void attack_goal_free(AttackGoal *goal) {
    free(goal->output);
    free(goal->scratch);
    free(goal->classes);
}

bool attack_goal_met_by_seed(const AttackGoal *goal) {
    return goal->options->targeted && goal->classes[goal->options->oracle.task->rows - 1] == goal->options->target;
}

double attack_goal_margin(const AttackGoal *goal, const Run *run, size_t input, size_t rival) {
    MarginTerms terms = margin_terms(goal, run, rival);
    const Activations *activations = &run->activations[goal->activations_index];
    // A masked row repeats an earlier one, or cannot be moved.
    bool skipped = goal->options->oracle.task->rows > 1 && !goal->options->targeted;
    if (terms.leading == terms.trailing ||
        (skipped && (activations_masked(activations, terms.step, input) || run_row_is_padding(run, terms.step, input))))
        return INFINITY;
    const float *row = activations_row(activations, terms.step, input);
    double margin = terms.offset + (terms.leading == NOT_FOUND ? 0 : row[terms.leading]) -
                    (terms.trailing == NOT_FOUND ? 0 : row[terms.trailing]);
    return isfinite(margin) ? margin : INFINITY;
}

size_t attack_goal_next_rival(const AttackGoal *goal, const Run *run, size_t input) {
    size_t leader = 0;
    double least = INFINITY, sign = goal->options->targeted ? -1 : 1;
    for (size_t rival = 0; rival < goal->rivals; rival++) {
        double margin = sign * attack_goal_margin(goal, run, input, rival);
        if (isfinite(margin) && margin < least) {
            least = margin;
            leader = rival;
        }
    }
    return leader;
}

void attack_goal_set_gradient(const AttackGoal *goal, const Run *run, Backward *backward, size_t input, size_t rival) {
    MarginTerms terms = margin_terms(goal, run, rival);
    float *seeds = backward_gradient(backward, goal->activations_index, terms.step, input);
    if (terms.leading != NOT_FOUND)
        seeds[terms.leading] += 1;
    if (terms.trailing != NOT_FOUND)
        seeds[terms.trailing] -= 1;
}

bool attack_goal_met(const AttackGoal *goal, const Run *run, size_t input) {
    const AttackOptions *options = goal->options;
    const Task *task = options->oracle.task;
    if (attack_goal_margin(goal, run, input, attack_goal_next_rival(goal, run, input)) >= -goal->safety)
        return false;
    run_output(run, input, goal->scratch);
    return oracle_differs(&options->oracle, goal->output, goal->scratch) &&
           (!options->targeted || task_class(task, goal->scratch + (task->rows - 1) * task->width) == options->target);
}
