// predict and errors for a model of the next token, or another with as many classes.
#include "features/predict/predict.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/data/corpus.h"

enum { CONTEXT_COLUMNS = 36 };

// The step that was read last before an output row was given.
static size_t step_of_row(const Session *session, size_t position, size_t row) {
    return session->task.answers_each_step ? row : MAX(dataset_real_steps(session->data, position).end, 1) - 1;
}

// The end of the text so far, safe to show. The caller frees it.
static char *context_of(const Session *session, size_t position, size_t row) {
    for (size_t count = CONTEXT_COLUMNS;; count--) {
        char *text = corpus_text_up_to(session->data, position, step_of_row(session, position, row), count);
        Text safe = {0};
        if (count == 1 || string_width(text) <= CONTEXT_COLUMNS) {
            text_add_escaped(&safe, text);
            free(text);
            return text_take(&safe);
        }
        free(text);
    }
}

static const char *true_token(const Session *session, size_t position, size_t row) {
    return session->task.class_names.items[task_true_class(&session->task, session->data, position, row)];
}

static void report_place(const Session *session, const RowScores *scores, size_t at, Report *report, cJSON *list) {
    const RowScore *score = &scores->items[at];
    size_t position = at / scores->rows, row = at % scores->rows, index = dataset_index(session->data, position);
    size_t step = step_of_row(session, position, row);
    char *context = context_of(session, position, row);
    Phrase truth = shown(true_token(session, position, row)),
           answer = shown(isnan(score->confidence) ? "nan" : session->task.class_names.items[score->answer]);
    cJSON *entry = json_append_object(list);
    cJSON_AddNumberToObject(entry, "input", (double)index);
    cJSON_AddNumberToObject(entry, "step", (double)step);
    cJSON_AddItemToObject(entry, "error", json_float(-expm1f(-score->surprise)));
    cJSON_AddItemToObject(entry, "surprise", json_float((float)(score->surprise / M_LN2)));
    cJSON_AddNumberToObject(entry, "rank", score->rank);
    cJSON_AddStringToObject(entry, "context", context);
    cJSON_AddStringToObject(entry, "label", truth.text);
    cJSON_AddStringToObject(entry, "prediction", answer.text);
    report_row(report, "%zu\t%zu\t%.1f\t%u\t%s\t…%s%s[%s]", index, step, score->surprise / M_LN2, score->rank,
               answer.text, context, corpus_separator(session->data), truth.text);
    report_action(report, "input %zu; goto %zu", index, step);
    free(context);
}

void report_surprises(const Session *session, const RowScores *scores, size_t count, Report *report) {
    size_t all = scores->count * scores->rows, *order = NEW(size_t, all);
    double *keys = NEW(double, all);
    for (size_t k = 0; k < all; k++)
        keys[k] = !scores->items[k].rank             ? NAN
                  : isnan(scores->items[k].surprise) ? INFINITY
                                                     : scores->items[k].surprise;
    order_descending(keys, all, order);
    report_row(report, "input\tstep\tbits\trank\tlikeliest\tthe text, and [%s]",
               session->task.is_language ? "what came next" : "its label");
    cJSON *list = cJSON_AddArrayToObject(report->json, "errors");
    for (size_t k = 0; k < MIN(count, all) && !isnan(keys[order[k]]); k++)
        report_place(session, scores, order[k], report, list);
    free(keys);
    free(order);
}

bool write_surprises(const Session *session, const RowScores *scores, const char *path, Error *error) {
    Output output;
    if (!output_open(&output, path, error))
        return false;
    fputs("input,step,prediction,label,probability,surprise,rank\n", output.stream);
    for (size_t k = 0; k < scores->count * scores->rows; k++) {
        const RowScore *score = &scores->items[k];
        size_t position = k / scores->rows, row = k % scores->rows;
        Text line = {0};
        text_add(&line, "%zu,%zu,", dataset_index(session->data, position), step_of_row(session, position, row));
        text_add_csv(&line, isnan(score->confidence) ? "" : session->task.class_names.items[score->answer]);
        text_add(&line, ",");
        text_add_csv(&line, score->rank ? true_token(session, position, row) : "");
        text_add(&line, ",%.7g,%s", score->confidence,
                 score->rank ? phrase("%.7g,%u", score->surprise / M_LN2, score->rank).text : ",");
        fprintf(output.stream, "%s\n", text_string(&line));
        text_free(&line);
    }
    return output_commit(&output, error);
}
