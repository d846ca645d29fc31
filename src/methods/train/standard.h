// Targets far from 0 ± 1 are out of reach of fresh weights and Adam's small steps, so they are learnt in standard
// units.
#pragma once

#include "rnnscope/data/task.h"

// Makes `standard`: the task with each output scaled to its targets' mean and spread. False, with nothing to end, if
// the targets are near enough already or the model does not end in a plain dense layer.
bool standard_begin(Task *standard, const Model *model, const Task *task, const Dataset *data);
// Changes the last layer so that the model answers under `task` as it did under `standard`, which is freed.
void standard_end(Task *standard, Model *model, const Task *task);
