// A long input, a window of steps at a time: memory does not grow with the steps, so blocks stay full.
#include "engine/forward/forward.h"
#include "rnnscope/base/memory.h"

size_t streamed_layers(const Model *model, size_t steps) {
    for (size_t l = 0; model->is_chain && steps > WINDOW_STEPS && l < model->layer_count; l++) {
        const Layer *layer = &model->layers[l];
        if (layer->kind == LAYER_REDUCE && layer->reduction != REDUCE_FLATTEN)
            return l;
        if (layer_is_recurrent(layer) ? runs_against_time(layer) || layer->starts_silent : !layer_is_rowwise(layer))
            break;
    }
    return 0;
}

void run_stream(Run *run) {
    const Activations whole = run->activations[0], *top = &run->activations[run->streamed], *totals = top + 1;
    Reduction reduction = run->model->layers[run->streamed].reduction;
    size_t *seen = NEW(size_t, run->count);
    for (size_t first = 0; first < whole.shape.steps; first += WINDOW_STEPS) {
        size_t steps = MIN(WINDOW_STEPS, whole.shape.steps - first);
        for (size_t l = 0; l <= run->streamed; l++)
            run->activations[l].shape.steps = steps;
        run->activations[0].values = activations_row(&whole, first, 0);
        run->continues = first > 0;
        run_layers(run, 0, run->streamed, 0);
        reduce_steps(reduction, top, totals, seen);
    }
    run->activations[0] = whole;
    run->continues = false;
    reduce_totals(reduction, totals, seen);
    free(seen);
    run_resume(run, run->streamed + 1, 0);
}
