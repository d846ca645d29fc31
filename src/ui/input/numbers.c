// Inputs that are numbers: pictures, and heatmaps of many features.
#include "rnnscope/base/memory.h"
#include "ui/input/panels.h"

// A cell of a large input is judged on this many values along each side.
enum { SAMPLES = 4 };

// What to draw of the input: its values, or their saliency.
typedef struct {
    const float *values;
    size_t features;
    Shade shade;
    float floor;  // taken off each value
    float *means; // or NULL; else one for each feature, taken off instead
    float *gains; // with `means`: what each feature is then multiplied by
} Plane;

static Plane plane_for(const DrawContext *context, const Tint *tint) {
    const Trace *trace = context->trace;
    if (tint->values)
        return (Plane){tint->values, trace->features, tint->value_shade};
    size_t count = trace->steps * trace->features, stride = divide_up(count, 1 << 16) | 1U;
    Bounds bounds = line_bounds((Line){trace->x, stride}, (Range){0, divide_up(count, stride)}, NO_BOUNDS);
    // A picture whose values are all far from zero would be one shade if its scale began there.
    if (context->source->kind != DATA_IMAGE || !(bounds.high > bounds.low) ||
        MAX(bounds.low, -bounds.high) < bounds.high - bounds.low)
        bounds = (Bounds){MIN(bounds.low, 0), MAX(bounds.high, 0)};
    if (context->source->kind == DATA_IMAGE)
        return (Plane){trace->x, trace->features, {RAMP_PICTURE, MAX(bounds.high - bounds.low, 1e-6F)}, bounds.low};
    return (Plane){trace->x,
                   trace->features,
                   {bounds.low < 0 ? RAMP_SIGNED : RAMP_HEAT, round_scale(MAX(-bounds.low, bounds.high))}};
}

// Whether most of the features that move at all do so by under a tenth of `furthest`.
static bool most_are_dwarfed(const float *moves, size_t features, float furthest) {
    size_t moving = 0, dwarfed = 0;
    for (size_t feature = 0; feature < features; feature++) {
        moving += moves[feature] > 0;
        dwarfed += moves[feature] > 0 && moves[feature] < furthest / 10;
    }
    return 2 * dwarfed > moving;
}

// Features that lie far from each other or from zero, for how much they move, would draw as flat rows. They are shown
// less their means, and each to its own scale if a few would drown the rest. The caller frees `means` and `gains`.
static Plane heat_plane(const DrawContext *context, const Tint *tint) {
    enum { STEPS_READ = 64 };
    Plane plane = plane_for(context, tint);
    if (tint->values || context->source->kind == DATA_IMAGE)
        return plane;
    size_t stride = divide_up(context->trace->steps, STEPS_READ), count = divide_up(context->trace->steps, stride);
    float *means = NEW(float, plane.features), *moves = NEW(float, plane.features), furthest = 0;
    double within = 0, sum = 0, squares = 0;
    for (size_t feature = 0; feature < plane.features; feature++) {
        Line line = {plane.values + feature, stride * plane.features};
        double total = 0;
        for (size_t k = 0; k < count; k++)
            total += line.values[k * line.stride];
        means[feature] = (float)(total / (double)count);
        for (size_t k = 0; k < count; k++) {
            float move = line.values[k * line.stride] - means[feature];
            within += (double)move * move / (double)count;
            moves[feature] = fmaxf(moves[feature], fabsf(move));
        }
        furthest = fmaxf(furthest, moves[feature]);
        sum += means[feature];
        squares += (double)means[feature] * means[feature];
    }
    double between = squares - sum * sum / (double)plane.features;
    bool dwarfed = most_are_dwarfed(moves, plane.features, furthest);
    // A move of a millionth is rounding.
    if (isfinite(within) && (dwarfed || between > 4 * within || squares > 25 * within) &&
        furthest > plane.shade.scale / 1e6F) {
        for (size_t feature = 0; feature < plane.features; feature++)
            moves[feature] = dwarfed && moves[feature] > fabsf(means[feature]) / 1e6F + furthest / 1e30F
                                 ? furthest / moves[feature]
                                 : 1;
        return (Plane){plane.values, plane.features, {RAMP_SIGNED, round_scale(furthest)}, 0, means, moves};
    }
    free(means);
    free(moves);
    return plane;
}

static float pooled(const Plane *plane, Range steps, Range features) {
    float sum = 0, strongest = 0, count = 0;
    // Outside a picture any one feature can be the only one that is on.
    size_t stride = plane->shade.ramp == RAMP_PICTURE ? divide_up(features.end - features.begin, SAMPLES) : 1;
    for (size_t step = steps.begin; step < steps.end; step += divide_up(steps.end - steps.begin, SAMPLES)) {
        for (size_t feature = features.begin; feature < features.end; feature += stride) {
            float value = plane->values[step * plane->features + feature];
            value = plane->means ? (value - plane->means[feature]) * plane->gains[feature] : value - plane->floor;
            strongest = stronger(strongest, value);
            sum += value;
            count++;
        }
    }
    return plane->shade.ramp == RAMP_PICTURE ? sum / count : strongest;
}

// A layer with steps of its own is on no row of the picture.
static size_t picture_cursor(const DrawContext *context) {
    return context_axis(context) ? NOT_FOUND : context_input_step(context, context->cursor.step);
}

// Under saliency, the picture shows faintly wherever nothing matters.
static Colour pixel_colour(const DrawContext *context, const Plane *plane, const Plane *plain, Range steps,
                           Range features) {
    float value = pooled(plane, steps, features);
    if (plane->shade.ramp == RAMP_SIGNED && fabsf(value) > 0.08F * plane->shade.scale)
        return shade_colour(context->grid, plane->shade, value);
    bool backwards = rnn_direction(context->trace->model, context->cursor.rnn)->reads_backwards;
    size_t cursor = context->all_read ? NOT_FOUND : picture_cursor(context);
    bool faint = plane->shade.ramp == RAMP_SIGNED ||
                 (cursor != NOT_FOUND && (backwards ? steps.end <= cursor : steps.begin > cursor));
    float share = pooled(plain, steps, features) / plain->shade.scale;
    if (steps.begin <= cursor && cursor < steps.end && plane->shade.ramp != RAMP_SIGNED)
        return share > 0.35F ? context->grid->theme->inks[INK_ACCENT] : context->grid->theme->inks[INK_BAND];
    return theme_ramp(context->grid->theme, RAMP_PICTURE, faint ? 0.33F * share : share);
}

static void draw_picture_row(const DrawContext *context, Rect row, const Plane planes[2], Axis across,
                             const Range halves[2]) {
    for (int column = 0; column < across.cells; column++) {
        Range features = axis_items(across, column);
        if (context->grid->shaded)
            draw_halves(context->grid, row.x + column, row.y, planes[0].shade, pooled(planes, halves[0], features),
                        pooled(planes, halves[1], features));
        else
            grid_put(context->grid, row.x + column, row.y, L'▀',
                     (Style){pixel_colour(context, planes, planes + 1, halves[0], features),
                             pixel_colour(context, planes, planes + 1, halves[1], features)});
    }
}

void draw_picture(const DrawContext *context, Rect area, const Tint *tint) {
    Grid *grid = context->grid;
    const Trace *trace = context->trace;
    double fit = MIN((area.width - 2.0) / (double)trace->features, 2.0 * area.height / (double)trace->steps);
    fit = fit >= 1 ? floor(fit) : fit;
    Axis across = {0, trace->features, MAX((int)lround(fit * (double)trace->features), 1)},
         down = {0, trace->steps, MAX((int)lround(fit * (double)trace->steps), 1)};
    int rows = MIN((down.cells + 1) / 2, area.height), left = area.x + (area.width - across.cells) / 2,
        top = area.y + (area.height - rows) / 2;
    const Plane planes[] = {plane_for(context, tint), plane_for(context, &(Tint){0})};
    size_t cursor = picture_cursor(context);
    Range marked = context_input_steps(context, context->marked);
    for (int row = 0; row < rows; row++) {
        const Range halves[] = {axis_items(down, 2 * row), axis_items(down, MIN(2 * row + 1, down.cells - 1))};
        Rect line = {left, top + row, across.cells, 1};
        draw_picture_row(context, line, planes, across, halves);
        grid_target(grid, line, (Target){"goto", (long)context_layer_step(context, halves[0].begin), -1});
        if (halves[0].begin <= cursor && cursor < halves[1].end)
            grid_put(grid, left - 1, line.y, L'▶', with(ink(grid, INK_ACCENT), BOLD));
        else if (halves[0].begin < marked.end && halves[1].end > marked.begin)
            grid_put(grid, left - 1, line.y, L'▌', ink(grid, INK_WARNING));
        if (tint->steps && !tint->values)
            draw_halves(grid, left + across.cells, line.y, tint->step_shade, tint->steps[halves[0].begin],
                        tint->steps[halves[1].begin]);
    }
}

bool draw_features_as_heat(const DrawContext *context, Rect area, Axis axis, const Tint *tint) {
    area.width = axis.cells;
    if (is_empty(area))
        return false;
    Plane plane = heat_plane(context, tint);
    Axis down = {0, plane.features, 2 * area.height};
    float *values = NEW(float, (size_t)(down.cells * area.width));
    // The last feature is on top, which turns a picture on its side without mirroring it.
    for (int row = 0; row < down.cells; row++)
        for (int column = 0; column < area.width; column++)
            values[row * area.width + column] =
                pooled(&plane, axis_items(axis, column), axis_items(down, down.cells - 1 - row));
    draw_heat(context->grid, area, plane.shade, values);
    bool centred = plane.means != NULL;
    free(values);
    free(plane.means);
    free(plane.gains);
    return centred;
}
