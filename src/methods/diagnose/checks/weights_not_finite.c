#include "methods/diagnose/check.h"

enum { MOST_NAMED = 6 };

static size_t count_not_finite(const Tensor *tensor) {
    size_t count = 0;
    for (size_t k = 0; k < tensor->rows * tensor->columns; k++)
        count += isfinite(tensor->values[k]) ? 0 : 1;
    return count;
}

void check_weights(const Subject *subject, CheckResult *result) {
    static const char *const kinds[WEIGHT_KINDS] = {"kernel", "recurrent kernel", "bias", "candidate bias"};
    const Model *model = subject->model;
    Chart *chart = &result->chart;
    size_t total = 0;
    for (const Layer *layer = model->layers; layer < model->layers + model->layer_count; layer++) {
        for (size_t k = 0; k < layer->direction_count * WEIGHT_KINDS; k++) {
            const Tensor *tensor = &layer->directions[k / WEIGHT_KINDS].weights[k % WEIGHT_KINDS];
            size_t count = count_not_finite(tensor);
            char *name =
                string_format("%s%s %s", layer->name, k < WEIGHT_KINDS ? "" : "/backward", kinds[k % WEIGHT_KINDS]);
            if (count)
                add_bar(result, BAR_NOW, (double)count / (double)(tensor->rows * tensor->columns), name);
            total += count;
            free(name);
        }
    }
    measured(result, "not_finite", (double)total);
    if (!total) {
        text_add(&result->text, "All %s are finite.", counted(model_parameters(model), "weight").text);
        return;
    }
    confirm(result, "Some weights are NaN or infinite.");
    chart->bars_title = "the share that is not finite";
    text_add(&result->text, "%s of %s %s not finite, in", with_commas(total).text,
             counted(model_parameters(model), "weight").text, total == 1 ? "is" : "are");
    for (size_t k = 0; k < MIN(chart->bar_count, MOST_NAMED); k++)
        text_add(&result->text, "%s %s", k ? "," : "", chart->bars[k].label);
    text_add(&result->text, "%s.",
             chart->bar_count > MOST_NAMED ? phrase(" and %zu more", chart->bar_count - MOST_NAMED).text : "");
    text_add(&result->fix,
             "Look for NaN in the training data. Lower the learning rate, clip gradients, and train again.");
    advise(subject, result,
           (Advice){"np.isfinite(x).all(), Adam(1e-4, clipnorm=1.0) and callbacks=[TerminateOnNaN()]",
                    "torch.isfinite(x).all(), and clip_grad_norm_(model.parameters(), 1.0) before optimizer.step()",
                    .own = "--rate 0.0005 --clip 1"});
    text_add(&result->command, "info");
}
