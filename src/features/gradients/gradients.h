// `gradients`: how far back the answer can feel, over DATA.
#pragma once

#include "app/finding.h"
#include "app/view_work.h"
#include "rnnscope/methods/gradients.h"
#include "ui/view.h"

typedef struct {
    Gradients gradients;
    Findings findings; // one for the input, then one for the layer's memory
} GradientsResult;

typedef struct {
    GradientsResult latest;
    ViewSubject subject;
} GradientsState;

extern const Feature gradients_feature;
extern const View gradients_view;
extern const char *const gradient_names[GRADIENT_KINDS];

extern const Option gradients_options[];
bool run_gradients(const Request *request, Report *report, Error *error);
// What the input's curve comes to, for the caller to free; NULL if it shows nothing. A step counts if it has over a
// tenth of the peak.
char *gradients_headline(const Gradients *gradients);
void gradients_csv(const Gradients *gradients, Text *csv);
