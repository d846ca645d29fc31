#include "methods/generate/value_block.h"

#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

static bool is_masked(const Model *model, const float *row, size_t features) {
    const Layer *layer = model->layers;
    while (layer->kind == LAYER_IDENTITY && layer + 1 < model->layers + model->layer_count)
        layer++;
    if (layer->kind != LAYER_MASKING)
        return false;
    for (size_t feature = 0; feature < features; feature++)
        if (row[feature] != layer->mask_value)
            return false;
    return true;
}

double canvas_extent(const Canvas *canvas, size_t column) {
    double extent = (double)canvas->domain->range.high[column] - canvas->domain->range.low[column];
    return isfinite(extent) ? extent : 0;
}

double canvas_sign(const Canvas *canvas) {
    return random_below(canvas->random, 2) ? 1 : -1;
}

void canvas_store(const Canvas *canvas, float *x) {
    ValueRange range = canvas->domain->range;
    for (size_t row = 0; row < canvas->rows; row++) {
        for (size_t column = 0; column < canvas->columns; column++) {
            float was = canvas->from[row * canvas->columns + column], now = canvas->to[row * canvas->columns + column];
            if (isfinite(was) && !isnan(now))
                x[canvas->steps[row] * canvas->columns + column] =
                    CLAMP(now, fminf(was, range.low[column]), fmaxf(was, range.high[column]));
        }
    }
}

static bool canvas_differs(const Canvas *canvas, const float *x) {
    for (size_t k = 0; k < canvas->rows * canvas->columns; k++)
        if (islessgreater(canvas->from[k],
                          x[canvas->steps[k / canvas->columns] * canvas->columns + k % canvas->columns]))
            return true;
    return false;
}

Canvas canvas_of(const Domain *domain, Strength dose, const Sample *sample) {
    size_t steps = domain->data->steps, features = domain->data->features;
    Canvas canvas = {domain, sample, dose.strength, dose.random, 0, features, NEW(size_t, steps)};
    canvas.from = NEW(float, steps *features);
    size_t end = MIN(dose.span.end, sample->real.end);
    for (size_t step = MAX(dose.span.begin, sample->real.begin); step < end; step++) {
        const float *row = sample->x + step * features;
        if (is_masked(engine_model(domain->engine), row, features))
            continue;
        memcpy(canvas.from + canvas.rows * features, row, features * sizeof(float));
        canvas.steps[canvas.rows++] = step;
    }
    canvas.to = duplicate(canvas.from, steps * features, sizeof(float));
    return canvas;
}

void canvas_free(Canvas *canvas) {
    free(canvas->steps);
    free(canvas->from);
    free(canvas->to);
}

bool canvas_apply(const Domain *domain, Strength dose, Sample *sample, void (*draw)(const Canvas *canvas)) {
    Canvas canvas = canvas_of(domain, dose, sample);
    if (canvas.rows) {
        draw(&canvas);
        canvas_store(&canvas, sample->x);
    }
    bool changed = canvas_differs(&canvas, sample->x);
    canvas_free(&canvas);
    return changed;
}
