// The Map's sentence: where the layer's state moves most, if any step stands out.
#include "features/map/map.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

// Times the median move; and the move of one unit that counts as none.
static const double STANDS_OUT = 1.5, STILL = 1e-4;

static double move_at(const DrawContext *context, size_t step) {
    const Run *run = context->trace->run;
    const float *now = run_signal(run, context->cursor.rnn, SIGNAL_H, step, 0),
                *before = run_signal_before(run, context->cursor.rnn, SIGNAL_H, step, 0);
    float sum = 0;
    for (size_t unit = 0; unit < context->layer->units; unit++)
        sum += fabsf(now[unit] - before[unit]);
    return sum;
}

// The first step leaves the initial state, so its move says little, and is kept apart.
static Moves measure_moves(const DrawContext *context, Range steps) {
    bool backwards = rnn_direction(context->trace->model, context->cursor.rnn)->reads_backwards;
    size_t first = backwards ? steps.end - 1 : steps.begin;
    Moves moves = {context->trace->version, context->cursor.rnn, first, NOT_FOUND, move_at(context, first)};
    size_t count = 0, *read = NEW(size_t, 2 * (steps.end - steps.begin)), *order = read + (steps.end - steps.begin);
    double *sizes = NEW(double, steps.end - steps.begin);
    for (size_t step = steps.begin + !backwards; step < steps.end - backwards; step++) {
        if (trace_masked(context->trace, context->cursor.rnn, step))
            continue;
        read[count] = step;
        sizes[count++] = move_at(context, step);
    }
    order_descending(sizes, count, order);
    if (count > 1) {
        moves.peak = read[order[0]];
        moves.largest = sizes[order[0]];
        moves.median = sizes[order[count / 2]];
    }
    free(read);
    free(sizes);
    return moves;
}

// Returns whether it names a step.
static bool describe_moves(const DrawContext *context, const Moves *moves, size_t room, Text *sentence) {
    if (!isfinite(moves->first + moves->largest + moves->median) || context->trace->overflows) {
        text_add(sentence, "A state overflows on this input.");
        return false;
    }
    if (moves->peak == NOT_FOUND) {
        text_add(sentence, "There are too few steps to compare.");
        return false;
    }
    if (moves->first > moves->largest)
        text_add(sentence, "After step %zu, the", moves->first_step);
    else
        text_add(sentence, "The");
    bool still = moves->largest < STILL * (double)context->layer->units;
    if (still || moves->largest < STANDS_OUT * moves->median) {
        text_add(sentence, still ? " state hardly moves." : " state makes no sudden move.");
        return false;
    }
    text_add(sentence, " state moves most at step %zu", moves->peak);
    if (context_axis_has_tokens(context, context_axis(context))) {
        Phrase token = phrase(", on '%s'", context_step_token(context, moves->peak).text);
        text_add(sentence, "%s", sentence->length + string_width(token.text) < room ? token.text : "");
    }
    text_add(sentence, ".");
    return true;
}

void draw_map_lead(const DrawContext *context, MapState *state, Rect *area) {
    enum { ONE_LINE = 52 };
    Moves *moves = &state->moves;
    if (moves->version != context->trace->version || moves->rnn != context->cursor.rnn)
        *moves = measure_moves(context, trace_rnn_real(context->trace, context->cursor.rnn));
    Rect rows = cut_top(area, area->width < ONE_LINE ? 2 : 1);
    Text sentence = {0};
    if (describe_moves(context, moves, (size_t)MAX(rows.width, ONE_LINE), &sentence))
        grid_target(context->grid, rows, (Target){"goto", (long)moves->peak, -1});
    grid_paragraph(context->grid, rows, with(ink(context->grid, INK_TEXT), BOLD), text_string(&sentence));
    text_free(&sentence);
}
