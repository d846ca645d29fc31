// Sorting indices by a key.
#pragma once

#include <stddef.h>

// Fills `order` with 0..count-1, highest key first. Ties go to the lower index, and NaN comes last.
void order_descending(const double *keys, size_t count, size_t *order);
