// How far an input is from another answer, as a number that has a gradient.
#include "methods/generate/attack_parts.h"
#include "rnnscope/base/memory.h"

#include <math.h>

// Frameworks agree on an output to about a hundred-thousandth of its size.
static const double SAFETY = 1e-3, ROUNDING = 2e-5;

// margin = offset + row[holder] − row[gainer], where a column may be NOT_FOUND.
typedef struct {
    size_t step, holder, gainer;
    double offset;
} Contest;

static double raw_delta(const Oracle *oracle, size_t column) {
    return oracle->delta / fabs((double)oracle->task->scale[column]);
}

// One sigmoid has no column for class 0, whose logit is 0.
static size_t class_column(const Task *task, size_t class) {
    if (task->width > 1)
        return class;
    return class ? 0 : NOT_FOUND;
}

static Contest contest_of(const AttackGoal *aim, const Run *run, size_t rival) {
    const AttackOptions *options = aim->options;
    const Task *task = options->oracle.task;
    size_t in_row = task->kind == TASK_CLASSIFY ? task->classes : 2 * task->width, which = rival % in_row,
           row = options->targeted ? task->rows - 1 : rival / in_row,
           step = run->activations[aim->sheet].shape.steps - task->rows + row;
    if (options->targeted)
        return (Contest){step, class_column(task, which), class_column(task, options->target)};
    if (task->kind == TASK_CLASSIFY)
        return (Contest){step, class_column(task, aim->classes[row]), class_column(task, which)};
    size_t column = which / 2;
    double delta = raw_delta(&options->oracle, column), start = aim->output[row * task->width + column];
    return which % 2 ? (Contest){step, column, NOT_FOUND, delta - start}
                     : (Contest){step, NOT_FOUND, column, delta + start};
}

AttackGoal aim_new(const AttackOptions *options, const Run *run, size_t input) {
    const Task *task = options->oracle.task;
    bool classifies = task->kind == TASK_CLASSIFY;
    size_t size = task->rows * task->width;
    AttackGoal aim = {options,
                      classifies ? logits_index(run->model) : run->model->layer_count,
                      classifies ? task->classes * (options->targeted ? 1 : task->rows) : 2 * size,
                      NEW(float, size),
                      NEW(float, size),
                      NEW(size_t, task->rows)};
    run_output(run, input, aim.output);
    for (size_t row = 0; classifies && row < task->rows; row++)
        aim.classes[row] = task_class(task, aim.output + row * task->width);
    double largest = 0, unit = classifies ? 1 : INFINITY;
    for (size_t k = 0; k < size; k++)
        largest = fmax(largest, fabs((double)aim.output[k]));
    for (size_t column = 0; !classifies && column < task->width; column++)
        unit = fmin(unit, raw_delta(&options->oracle, column));
    aim.safety = SAFETY * unit + ROUNDING * largest;
    return aim;
}

void aim_free(AttackGoal *aim) {
    free(aim->output);
    free(aim->scratch);
    free(aim->classes);
}

bool aim_is_there_already(const AttackGoal *aim) {
    return aim->options->targeted && aim->classes[aim->options->oracle.task->rows - 1] == aim->options->target;
}

double aim_margin(const AttackGoal *aim, const Run *run, size_t input, size_t rival) {
    Contest contest = contest_of(aim, run, rival);
    const Activations *sheet = &run->activations[aim->sheet];
    // A masked row repeats an earlier one, or cannot be moved.
    bool skipped = aim->options->oracle.task->rows > 1 && !aim->options->targeted;
    if (contest.holder == contest.gainer || (skipped && activations_masked(sheet, contest.step, input)))
        return INFINITY;
    const float *row = activations_row(sheet, contest.step, input);
    double margin = contest.offset + (contest.holder == NOT_FOUND ? 0 : row[contest.holder]) -
                    (contest.gainer == NOT_FOUND ? 0 : row[contest.gainer]);
    return isfinite(margin) ? margin : INFINITY;
}

size_t aim_leader(const AttackGoal *aim, const Run *run, size_t input) {
    size_t leader = 0;
    double least = INFINITY, sign = aim->options->targeted ? -1 : 1;
    for (size_t rival = 0; rival < aim->rivals; rival++) {
        double margin = sign * aim_margin(aim, run, input, rival);
        if (isfinite(margin) && margin < least) {
            least = margin;
            leader = rival;
        }
    }
    return leader;
}

void aim_seed(const AttackGoal *aim, const Run *run, Backward *backward, size_t input, size_t rival) {
    Contest contest = contest_of(aim, run, rival);
    float *seeds = backward_gradient(backward, aim->sheet, contest.step, input);
    if (contest.holder != NOT_FOUND)
        seeds[contest.holder] += 1;
    if (contest.gainer != NOT_FOUND)
        seeds[contest.gainer] -= 1;
}

bool aim_met(const AttackGoal *aim, const Run *run, size_t input) {
    const AttackOptions *options = aim->options;
    const Task *task = options->oracle.task;
    if (aim_margin(aim, run, input, aim_leader(aim, run, input)) >= -aim->safety)
        return false;
    run_output(run, input, aim->scratch);
    return oracle_differs(&options->oracle, aim->output, aim->scratch) &&
           (!options->targeted || task_class(task, aim->scratch + (task->rows - 1) * task->width) == options->target);
}
