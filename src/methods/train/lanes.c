#include "methods/train/lanes.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/data/sides.h"

#include <string.h>

static bool take_turns(const Lanes *lanes) {
    return lanes->model->batch > 1;
}

Lanes lanes_new(const Model *model, const Dataset *data, size_t batch) {
    size_t count = MIN(model->batch > 1 ? model->batch : batch, data->count);
    return (Lanes){model, data, count, NEW(float, count *model_state_size(model))};
}

void lanes_free(Lanes *lanes) {
    free(lanes->states);
}

static size_t first_of(const Lanes *lanes, size_t lane) {
    return lane * lanes->data->count / lanes->count;
}

static float *state_for(const Lanes *lanes, size_t position) {
    size_t lane =
        take_turns(lanes) ? position % lanes->count : ((position + 1) * lanes->count - 1) / lanes->data->count;
    return lanes->states + lane * model_state_size(lanes->model);
}

void lanes_begin_epoch(Lanes *lanes, size_t *order) {
    size_t size = model_state_size(lanes->model), placed = 0;
    if (take_turns(lanes)) {
        for (size_t position = 0; position < lanes->data->count; position++)
            order[position] = position;
        return;
    }
    memmove(lanes->states + size, lanes->states, (lanes->count - 1) * size * sizeof(float));
    for (size_t along = 0; placed < lanes->data->count; along++)
        for (size_t lane = 0; lane < lanes->count; lane++)
            if (first_of(lanes, lane) + along < first_of(lanes, lane + 1))
                order[placed++] = first_of(lanes, lane) + along;
}

void lanes_start(const Lanes *lanes, size_t position, Run *run, size_t input) {
    const Dataset *data = lanes->data;
    size_t before = dataset_input_before(data, data->first + position, lanes->model->batch);
    bool follows = before != NOT_FOUND && before >= data->first;
    if (!data->sides) {
        run_set_state(run, input, follows ? state_for(lanes, position) : NULL);
        return;
    }
    float *own = NEW(float, model_state_size(lanes->model));
    dataset_read_sides(data, position, own);
    if (follows)
        sides_transfer(data->sides, own, lanes->model, state_for(lanes, position), false);
    run_set_state(run, input, follows ? state_for(lanes, position) : own);
    free(own);
}

void lanes_end(const Lanes *lanes, size_t position, const Run *run, size_t input) {
    run_final_state(run, input, state_for(lanes, position));
    model_keep_carried(lanes->model, state_for(lanes, position));
}
