#include "app/session/not_finite.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/methods/trace.h"

enum { INPUTS_TRIED = 8 };

bool check_model_answers(const Session *session, Error *error) {
    const Dataset *data = session->data;
    Predictions predictions = {0};
    if (!session->bad_weights || !data ||
        !predict(session->engine, inputs_spread(data, divide_up(data->count, INPUTS_TRIED)), (Workers){1}, &predictions,
                 error))
        return true;
    size_t answered = 0;
    for (size_t k = 0; k < predictions.count; k++)
        answered += all_finite(prediction_of(&predictions, k), predictions.shape.steps * predictions.shape.width);
    predictions_free(&predictions);
    return answered ||
           FAIL(error, "%s: %s, and no output that was tried is a number; use a checkpoint from before that happened",
                session->model->path, session->bad_weights);
}

static void describe_input(const Session *session, const Dataset *data, size_t position, cJSON *entry, Text *text) {
    Trace *trace = trace_of_input(session->engine, data, position, &(Error){0});
    cJSON_AddNumberToObject(entry, data == session->data ? "input" : "reference",
                            (double)dataset_index(data, position));
    text_add(text, ", first on input %zu", dataset_index(data, position));
    if (!trace)
        return;
    if (trace->overflows) {
        const char *layer = session->model->rnns[trace->overflow.rnn].name;
        cJSON_AddStringToObject(entry, "layer", layer);
        cJSON_AddNumberToObject(entry, "step", (double)trace->overflow.step);
        cJSON_AddNumberToObject(entry, "unit", (double)trace->overflow.unit);
        text_add(text, " in layer %s, step %zu, unit %zu", layer, trace->overflow.step, trace->overflow.unit);
    }
    size_t size = trace->steps * trace->features, bad = first_not_finite(trace->x, size);
    float largest = 0;
    for (size_t k = 0; k < size; k++)
        largest = fmaxf(largest, fabsf(trace->x[k]));
    if (bad < size)
        text_add(text, "; the input itself is not finite at step %zu", bad / trace->features);
    else if (!session->bad_weights && model_vocabulary(session->model))
        text_add(text, "; the weights are finite, so it overflows");
    else if (!session->bad_weights)
        text_add(text, "; the weights are finite and the input is at most %.3g in size, so it overflows", largest);
    trace_free(trace);
}

void report_not_finite(const Session *session, Workers workers, Report *report) {
    const Dataset *data = NULL, *sets[] = {session->data, session->reference};
    size_t count = 0, first = 0, tried;
    for (size_t k = 0; !count && k < COUNT_OF(sets) && engine_met_non_finite(session->engine); k++)
        if ((data = sets[k]))
            count = count_not_finite(session->engine, inputs_of_dataset(data), workers, &first, &tried);
    if (!count && !session->bad_weights)
        return;
    cJSON *entry = cJSON_AddObjectToObject(report->json, "not_finite");
    Text text = {0};
    if (session->bad_weights) {
        cJSON_AddStringToObject(entry, "weights", session->bad_weights);
        text_add(&text, "%s%s", session->bad_weights, count ? "; " : "");
    }
    if (count) {
        cJSON_AddNumberToObject(entry, "count", (double)count);
        text_add(&text, "a state or an output is not finite on %zu of %s%s", count, counted(data->count, "input").text,
                 data == session->data ? "" : " of the reference");
        describe_input(session, data, first, entry, &text);
    }
    cJSON_AddStringToObject(entry, "text", text.bytes);
    strings_add(&report->notes, "warning: %s", text.bytes);
    text_free(&text);
}

const char *not_finite_warning(const Report *report) {
    return json_string(json_get(report->json, "not_finite"), "text", NULL);
}
