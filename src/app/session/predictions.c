#include "app/session/predictions.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/methods/trace.h"

bool outputs_are_too_many(const Model *model, const Task *task, const Dataset *data) {
    return task->kind == TASK_CLASSIFY && !outputs_fit(model, size_product(data->count, task->rows), &(Error){0});
}

bool predict_all(const Engine *engine, const Dataset *data, Workers workers, Predictions *predictions, Error *error) {
    if (!predict_raw(engine, inputs_of_dataset(data), workers, predictions, error))
        return false;
    if (predictions->count == data->count)
        return true;
    FAIL(error, "cancelled after %zu of %zu inputs", predictions->count, data->count);
    predictions_free(predictions);
    return false;
}

double predictions_score(const Predictions *predictions, const Task *task, const Dataset *data, const bool *left_out) {
    Score score = {0};
    for (size_t position = 0; position < predictions->count; position++)
        if (!left_out || !left_out[position])
            score_add(&score, task, data, position, prediction_of(predictions, position));
    return score_value(&score, task);
}

bool score_model(Model *model, const Task *task, const Dataset *data, const bool *left_out, Workers workers,
                 double *score, Error *error) {
    Engine *engine = engine_new(model, KERNEL_BEST);
    Predictions predictions;
    bool ok = predict_all(engine, data, workers, &predictions, error);
    *score = predictions_score(&predictions, task, data, left_out);
    predictions_free(&predictions);
    engine_free(engine);
    return ok;
}
