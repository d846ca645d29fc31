// Filling in what a check found.
#include "methods/diagnose/check.h"

#include <string.h>

void measured(CheckResult *result, const char *key, double value) {
    cJSON_AddItemToObject(result->evidence, key, json_float((float)value));
}

void measured_score(const Subject *subject, CheckResult *result, const char *name, double loss) {
    measured(result, phrase("%s_%s", score_name(subject->task), name).text, score_of(subject, loss));
}

void add_bar(CheckResult *result, BarKind kind, double value, const char *label) {
    APPEND(result->chart.bars, result->chart.bar_count, (Bar){string_copy(label), value, kind});
}

void confirm(CheckResult *result, const char *fault) {
    result->level = LEVEL_PROBLEM;
    result->fault = fault;
}

void leave_unconfirmed(const Subject *subject, CheckResult *result) {
    result->level = model_skill(subject) < POOR_SKILL ? LEVEL_NOTE : LEVEL_PASSED;
}

void skip(CheckResult *result, const char *needs) {
    result->level = LEVEL_SKIPPED;
    result->needs = needs;
}

bool stop_without_labels(const Subject *subject, CheckResult *result, bool past_threshold) {
    const char *lacking = labels_lacking(subject);
    if (!lacking)
        return false;
    skip(result, lacking);
    if (past_threshold) {
        result->level = LEVEL_NOTE;
        text_add(&result->text, " To tell whether that does harm takes %s.", lacking);
    }
    return true;
}

// A name from a file must not add commands of its own.
void show_layer(const Subject *subject, CheckResult *result, size_t rnn) {
    const char *name = subject->model->rnns[rnn].name;
    if (subject->model->rnn_count > 1 && !strpbrk(name, ";\n\r'\""))
        text_add(&result->command, "layer %s; ", name);
}

void give_option(CheckResult *result, const char *option, const char *untrusted) {
    text_add(&result->options, "%s '", option);
    for (const char *at = untrusted; *at; at++)
        text_add(&result->options, *at == '\'' ? "'\\'%c" : "%c", *at);
    text_add(&result->options, "'");
}

void say_gain(const Subject *subject, CheckResult *result, double before, double after) {
    text_add(&result->text, " takes the %s from %.3g to %.3g.", score_word(subject), score_of(subject, before),
             score_of(subject, after));
}

void advise(const Subject *subject, CheckResult *result, Advice advice) {
    const char *format = subject->model->format;
    if (model_is_keras(subject->model) && advice.keras)
        text_add(&result->fix, " In Keras: %s", advice.keras);
    else if (model_is_pytorch(subject->model) && advice.pytorch)
        text_add(&result->fix, " In PyTorch: %s", advice.pytorch);
    else if (string_equal(format, "onnx"))
        text_add(&result->fix, " For ONNX: %s",
                 advice.onnx ? advice.onnx : "do that in the framework that trained it, and export it again.");
    else if (string_equal(format, "safetensors") && advice.own)
        text_add(&result->fix, " With rnnscope train: %s", advice.own);
}

void advise_on_data(const Subject *subject, CheckResult *result, const char *format, ...) {
    text_add(&result->fix, " Before %s: ",
             model_is_keras(subject->model)                 ? "model.predict(x)"
             : model_is_pytorch(subject->model)             ? "model(x)"
             : string_equal(subject->model->format, "onnx") ? "session.run"
                                                            : "saving the data");
    TEXT_ADD_FORMAT(&result->fix, format);
}
