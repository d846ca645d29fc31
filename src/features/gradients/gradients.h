// `gradients`: how far back the answer can feel, over DATA.
#pragma once

#include "app/finding.h"
#include "rnnscope/methods/gradients.h"
#include "ui/view.h"

typedef struct {
    Gradients gradients;
    Findings findings; // one for the input, then one for the layer's memory
} GradientsResult;

// Its state is the latest result.
extern const Feature gradients_feature;
extern const View gradients_view;
extern const char *const gradient_names[GRADIENT_KINDS];

extern const Option gradients_options[];
bool run_gradients(const Request *request, Report *report, Error *error);
void gradients_csv(const Gradients *gradients, Text *csv);
