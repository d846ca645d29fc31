// The Memory view's panels, which share one axis of steps.
#pragma once

#include "rnnscope/methods/memory_profile.h"
#include "ui/widgets.h"

// The unit's place when the oldest memory comes first.
size_t age_rank(const MemoryProfile *profile, size_t unit);
// What the charts show under the cursor, in words.
Strings memory_at_cursor(const MemoryProfile *profile, Place cursor);
// *first_rank is the first unit in sight, and follows the cursor.
void draw_memory_chart(Grid *grid, Rect area, const char *layer, const MemoryProfile *profile, Place cursor,
                       size_t *first_rank);
