// Whether retraining moved the nearest adversarial inputs further away.
#pragma once

#include "app/command.h"

enum { ATTACKED_INPUTS = 60 };

// The same inputs, attacked on one model after another.
typedef struct {
    const Request *request;
    const Dataset *data;
    size_t positions[ATTACKED_INPUTS], count;
} Robustness;

// A spread of the inputs that are not left out.
Robustness robustness_new(const Request *request, const Dataset *data, const bool *left_out);
// Fills the distance for each: infinite where no change was found.
bool robustness_measure(const Robustness *robustness, Model *model, double *distances, Error *error);
// `control` is of the model that trained as long with nothing added.
void report_robustness(const Robustness *robustness, const double *before, const double *after, const double *control,
                       Report *report);
