#include "app/predictions.h"

#include "rnnscope/base/order.h"
#include "rnnscope/methods/trace.h"

bool predict_all(const Engine *engine, const Dataset *data, Workers workers, Predictions *predictions, Error *error) {
    if (!predict(engine, inputs_of_dataset(data), workers, predictions, error))
        return false;
    if (predictions->count == data->count)
        return true;
    FAIL(error, "cancelled after %zu of %zu inputs", predictions->count, data->count);
    predictions_free(predictions);
    return false;
}

size_t first_bad_output(const Predictions *predictions) {
    size_t size = predictions->shape.steps * predictions->shape.width;
    size_t input = first_not_finite(predictions->values, predictions->count * size) / size;
    return input < predictions->count ? input : NOT_FOUND;
}

void note_overflow(const Session *session, size_t position, Report *report) {
    if (position == NOT_FOUND)
        return;
    Error ignored;
    Trace *trace = trace_of_input(session->engine, session->data, position, &ignored);
    size_t index = session->data->first + position;
    cJSON *entry = cJSON_AddObjectToObject(report->json, "not_finite");
    cJSON_AddNumberToObject(entry, "input", (double)index);
    if (trace && trace->overflows) {
        const char *layer = session->model->rnns[trace->overflow.rnn].name;
        cJSON_AddStringToObject(entry, "layer", layer);
        cJSON_AddNumberToObject(entry, "step", (double)trace->overflow.step);
        cJSON_AddNumberToObject(entry, "unit", (double)trace->overflow.unit);
        strings_add(
            &report->notes,
            "warning: input %zu overflows, and is first not finite in layer %s, step %zu, unit %zu; check --scale",
            index, layer, trace->overflow.step, trace->overflow.unit);
    } else {
        strings_add(&report->notes, "warning: the output for input %zu is not finite; check --scale", index);
    }
    trace_free(trace);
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
