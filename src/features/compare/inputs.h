// The two inputs of a comparison, with their difference.
#pragma once

#include "rnnscope/methods/pair.h"
#include "ui/input/panels.h"

// The columns of labels, the same over both panels so that their steps line up.
int compare_gutter(const DrawContext *context);

// The rows that they would like at this width, out of `most`.
int compared_inputs_rows(const DrawContext *context, const Pair *pair, int width, int most);
void draw_compared_inputs(const DrawContext *original, const DrawContext *other, const Pair *pair, Rect area);
