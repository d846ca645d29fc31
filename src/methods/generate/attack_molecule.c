// The respelling of a molecule that moves the output most, out of many drawn at random.
#include "methods/generate/attack_parts.h"
#include "rnnscope/base/memory.h"

#include <math.h>

enum { USUAL_SPELLINGS = 200 };

// In the data's units, or for classes in probability.
static double largest_move(const AttackGoal *goal, const Run *run) {
    const Task *task = goal->options->oracle.task;
    size_t count = task->kind == TASK_CLASSIFY ? task->classes : task->width;
    float *before = NEW(float, count), *after = NEW(float, count);
    double move = 0;
    run_output(run, 0, goal->scratch);
    for (size_t first = 0; first < task->rows * task->width; first += task->width) {
        if (task->kind == TASK_CLASSIFY) {
            task_probabilities(task, goal->output + first, before);
            task_probabilities(task, goal->scratch + first, after);
        }
        for (size_t k = 0; k < count; k++)
            move = fmax(move, task->kind == TASK_CLASSIFY ? fabsf(after[k] - before[k])
                                                          : fabsf(task_value(task, goal->scratch + first, k) -
                                                                  task_value(task, goal->output + first, k)));
    }
    free(before);
    free(after);
    return move;
}

static void try_spellings(Batch *batch, const InputOperator *respell, const AttackGoal *goal, Run *run) {
    Attack *attack = batch->attacks;
    Random random = random_stream(batch->options->seed, batch->first);
    size_t tries = batch->options->steps ? batch->options->steps : USUAL_SPELLINGS;
    double kept_move = -1;
    for (bool spelled = true; spelled && tries > 0 && !progress_cancelled(batch->progress); tries--) {
        Sample spelling = sample_copy(batch->domain->data, batch->seeds);
        spelled = respell->apply(batch->domain, (Strength){respell->usual, WHOLE_RANGE, &random}, &spelling);
        run_set_sample(run, 0, &spelling);
        run_forward(run);
        batch->passes++;
        double move = largest_move(goal, run);
        if (move > attack->move) {
            attack->move = move;
            string_replace(&attack->spelling, spelling.text);
        }
        if (move > kept_move && attack_goal_met(goal, run, 0)) {
            kept_move = move;
            attack->found = true;
            sample_free(&attack->sample);
            attack->sample = spelling;
        } else {
            sample_free(&spelling);
        }
    }
}

bool attack_molecule(Batch *batch, Error *error) {
    const InputOperator *respell = operator_find(batch->domain->data, "respell", error);
    Run *run = respell ? run_new(batch->domain->engine, 1, batch->domain->data->steps, KEEP_NONE, error) : NULL;
    if (!run)
        return false;
    run_set_sample(run, 0, batch->seeds);
    run_forward(run);
    batch->passes++;
    AttackGoal goal = attack_goal_new(batch->options, run, 0);
    batch->attacks->already = attack_goal_met_by_seed(&goal);
    if (!batch->attacks->already)
        try_spellings(batch, respell, &goal, run);
    attack_goal_free(&goal);
    run_free(run);
    return true;
}
