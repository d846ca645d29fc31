// The product of two matrices that were both computed, on the kernel, so that it has the kernel's order of sums.
#include "engine/forward/forward.h"
#include "rnnscope/base/memory.h"

#include <string.h>

static void copy_row(const float *from, size_t from_step, float *to, size_t count) {
    if (from_step == 1)
        memcpy(to, from, count * sizeof(float));
    else
        for (size_t k = 0; k < count; k++)
            to[k] = from[k * from_step];
}

void strided_product(const Kernel *kernel, Strided a, Strided b, Strided out, bool adds) {
    size_t depth = MIN(a.columns, b.rows), columns = round_up(b.columns, PANEL);
    bool copies_a = a.column_step != 1,
         is_direct = !adds && out.column_step == 1 && (columns == b.columns || out.is_padded);
    float *memory = aligned_floats((depth + 1) * columns + (copies_a ? a.rows * depth : 0), NULL),
          *room = is_direct ? NULL : aligned_floats(a.rows * columns, NULL);
    Packed packed = {depth, columns, memory};
    float *zeros = memory + depth * columns;
    Rows sums = is_direct ? (Rows){out.first, out.row_step} : (Rows){room, columns}, in = {a.first, a.row_step};
    for (size_t column = 0; column < b.columns; column += PANEL)
        for (size_t k = 0; k < depth; k++)
            copy_row(strided_at(b, k, column), b.column_step, memory + column * depth + k * PANEL,
                     MIN(PANEL, b.columns - column));
    if (copies_a) {
        in = (Rows){zeros + columns, depth};
        for (size_t row = 0; row < a.rows; row++)
            copy_row(strided_at(a, row, 0), a.column_step, in.first + row * depth, depth);
    }
    kernel->multiply(&packed, repeated_row(zeros), in, sums, a.rows);
    for (size_t row = 0; !is_direct && row < a.rows; row++) {
        float *to = strided_at(out, row, 0);
        const float *sum = sums.first + row * columns;
        if (!adds && out.column_step == 1)
            memcpy(to, sum, b.columns * sizeof(float));
        else
            for (size_t k = 0; k < b.columns; k++)
                to[k * out.column_step] = sum[k] + (adds ? to[k * out.column_step] : 0);
    }
    aligned_floats_free(room);
    aligned_floats_free(memory);
}
