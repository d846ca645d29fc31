// Reads from the labels of rows which steps they are: all in order, all reversed, or the last, once or repeated.
#include "formats/onnx/onnx.h"

bool rows_are_batch_first(const Rows *rows) {
    return rows->count < 2 || rows->places[0].batch == rows->places[1].batch;
}

// Only a recurrent layer can write its steps in the other order.
static bool flip(Walk *walk, size_t *stage) {
    size_t across_steps = stage_across_steps(walk, *stage);
    if (across_steps == STAGE_INPUT || !layer_is_recurrent(&walk->stages[across_steps].layer))
        return FAIL(walk->error, "reads the first step, or the steps reversed, with no recurrent layer just before; "
                                 "reverse the data instead");
    return stage_add(walk, stage_after(walk, *stage, ROLE_FLIP, LAYER_IDENTITY), stage);
}

// Makes a vector of one step.
static bool pick_step(Walk *walk, size_t step, size_t *stage) {
    Shape shape = walk->stages[*stage].shape;
    if (!shape.is_sequence)
        return true;
    if (step > 0 && step < shape.steps - 1)
        return FAIL(walk->error, SOME_STEPS);
    if (step < shape.steps - 1 && !flip(walk, stage))
        return false;
    Stage last = stage_after(walk, *stage, ROLE_LAYER, LAYER_REDUCE);
    last.layer.reduction = REDUCE_LAST;
    last.shape = (Shape){.steps = 1, .width = shape.width};
    return stage_add(walk, last, stage);
}

bool steps_repeat(Walk *walk, size_t step, size_t count, size_t *stage) {
    if (!pick_step(walk, step, stage))
        return false;
    Stage repeat = stage_after(walk, *stage, ROLE_LAYER, LAYER_REPEAT);
    repeat.layer.repeats = repeat.shape.steps = count;
    repeat.shape.is_sequence = true;
    return stage_add(walk, repeat, stage);
}

static Label place_of(const Walk *walk, const Rows *rows, const Steps *steps, size_t input, size_t k) {
    return rows->places[steps->batch_first ? input * (rows->count / walk->batch) + k : k * walk->batch + input];
}

// Each input must have rows of its own, and the same steps in them as the first input.
static bool check_inputs(Walk *walk, const Rows *rows, const Steps *steps) {
    bool ok = rows->count % walk->batch == 0;
    for (size_t input = 0; ok && input < walk->batch; input++) {
        for (size_t k = 0; ok && k < rows->count / walk->batch; k++) {
            Label got = place_of(walk, rows, steps, input, k), want = place_of(walk, rows, steps, 0, k);
            ok = got.stage == want.stage && got.step == want.step && (!got.stage || got.batch == input);
        }
    }
    return ok || FAIL(walk->error, "mixes the inputs of a batch; check batch_first, and export the model again");
}

bool steps_read(Walk *walk, const Rows *rows, Steps *steps) {
    if (!check_inputs(walk, rows, steps))
        return false;
    size_t count = rows->count / walk->batch;
    while (!place_of(walk, rows, steps, 0, steps->before).stage)
        steps->before++;
    while (!place_of(walk, rows, steps, 0, count - 1 - steps->after).stage)
        steps->after++;
    count -= steps->before + steps->after;
    Shape shape = walk->stages[steps->stage = rows->stage].shape;
    size_t first = place_of(walk, rows, steps, 0, steps->before).step;
    bool forward = shape.is_sequence && count == shape.steps, backward = forward, repeated = true;
    for (size_t k = 0; k < count; k++) {
        Label place = place_of(walk, rows, steps, 0, steps->before + k);
        forward = forward && place.stage && place.step == k;
        backward = backward && place.stage && place.step == count - 1 - k;
        repeated = repeated && place.stage && place.step == first;
    }
    steps->reversed = !forward && backward && steps->may_reverse;
    if (forward || steps->reversed)
        return true;
    if (backward)
        return flip(walk, &steps->stage);
    return repeated ? steps_repeat(walk, first, count, &steps->stage) : FAIL(walk->error, SOME_STEPS);
}

// A final Reshape that splits the features over several axes, as for a forecast's horizon, leaves the output flat.
static Value join_feature_axes(Value value) {
    size_t last = onnx_feature_axis(&value);
    while (last > 0 && last + 1 == value.rank) {
        Label a = onnx_label(value.elements[0]);
        Label b = onnx_label(value.elements[(value.shape[last - 1] - 1) * value.shape[last]]);
        if (a.feature == b.feature || a.step != b.step || a.batch != b.batch)
            break;
        value.shape[last - 1] *= value.shape[last];
        value.rank = last--;
    }
    return value;
}

bool steps_of_output(Walk *walk, const Value *value, bool per_frame, size_t *stage) {
    Rows rows;
    Value joined = join_feature_axes(*value);
    if (!rows_read(walk, &joined, onnx_feature_axis(&joined), ROWS_WHOLE, &rows))
        return false;
    Steps steps = {.batch_first = rows_are_batch_first(&rows), .stage = rows.stage};
    bool ok = rows.count == walk->batch && !per_frame
                  ? check_inputs(walk, &rows, &steps) && pick_step(walk, rows.places[0].step, &steps.stage)
                  : steps_read(walk, &rows, &steps);
    *stage = steps.stage;
    return ok;
}
