// How well the read-out at each step foresaw the truth, and the panel that shows it for a language model.
#pragma once

#include "ui/input/panels.h"

// What the read-out at a step of the cursor's layer is judged on: the next token, or a label. NOT_FOUND for none.
size_t context_truth_at(const DrawContext *context, size_t step);
// Whether the model gives each token a class of its own.
bool context_has_tags(const DrawContext *context);
// In bits, for each step of that layer; 0 where there is no truth. It lasts until the next call.
const float *context_surprises(const DrawContext *context);
// A language model's tokens are coloured by how surprising each was, and other inputs by how surprising the label is.
Tint surprise_tint(const DrawContext *context);

void draw_next_token_panel(const DrawContext *context, Rect area);
