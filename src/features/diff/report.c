// The comparison of two models as a table, JSON, Markdown and CSV.
#include "features/diff/diff.h"
#include "rnnscope/base/file.h"
#include "rnnscope/base/memory.h"

double diff_agreement(const Diff *diff) {
    const Differences *all = &diff->differences;
    return all->outputs_compared ? (double)(all->count - all->changed) / (double)all->count : NAN;
}

static void add_float(cJSON *object, const char *key, double value) {
    cJSON_AddItemToObject(object, key, json_float((float)value));
}

static Movement movement(const Diff *diff, const LayerPair *pair, size_t kind, size_t gate) {
    return weights_movement(diff->models[0], diff->models[1], pair, kind, gate);
}

static void add_first(const Diff *diff, cJSON *json) {
    FirstDifference first = diff->differences.first;
    if (first.pair == NOT_FOUND) {
        cJSON_AddNullToObject(json, "first");
        return;
    }
    cJSON *object = cJSON_AddObjectToObject(json, "first");
    cJSON_AddStringToObject(object, "layer", first_layer_name(diff, first));
    cJSON_AddStringToObject(object, "signal", first_signal_name(diff, first));
    cJSON_AddNumberToObject(object, "step", (double)first.step);
    cJSON_AddNumberToObject(object, "unit", (double)first.gap.unit);
    cJSON_AddNumberToObject(object, "input", (double)dataset_index(diff->data, first.gap.position));
    add_float(object, "difference", first.gap.difference);
}

static void add_weights(const Diff *diff, const LayerPair *pair, cJSON *list) {
    for (WeightKind kind = 0; kind < WEIGHT_KINDS; kind++) {
        bool held = false;
        for (size_t side = 0; side < 2; side++) {
            const Tensor *tensor =
                &diff->models[side]->layers[pair->layer[side]].directions[pair->direction[side]].weights[kind];
            held = held || (tensor->values && !tensor->absent);
        }
        if (!held)
            continue;
        cJSON *object = json_append_object(list);
        char *name = string_format("%s/%s", pair->name[0], weight_kind_name(kind));
        Movement moved = movement(diff, pair, kind, EVERY);
        cJSON_AddStringToObject(object, "name", name);
        add_float(object, "difference", moved.largest);
        add_float(object, "relative", moved.relative);
        free(name);
    }
}

static Phrase percent_text(double share) {
    return isfinite(share) ? phrase("%.3g%%", 100 * share) : phrase("NaN");
}

// Adds them to the layer's JSON too.
static Phrase gates_text(const Diff *diff, const LayerPair *pair, cJSON *object) {
    const Layer *layer = &diff->models[0]->layers[pair->layer[0]];
    cJSON *gates = layer_gates(layer) > 1 ? cJSON_AddObjectToObject(object, "gates") : NULL;
    Phrase text = {""};
    for (Signal signal = 0; gates && signal < SIGNAL_C; signal++) {
        if (!layer_has_signal(layer, signal))
            continue;
        double moved = movement(diff, pair, EVERY, (size_t)signal_info(signal)->slot).relative;
        add_float(gates, signal_info(signal)->name, moved);
        text =
            phrase("%s%s%s %s", text.text, *text.text ? ", " : "", signal_info(signal)->name, percent_text(moved).text);
    }
    return text;
}

static void report_layers(const Diff *diff, Report *report) {
    cJSON *layers = cJSON_AddArrayToObject(report->json, "layers");
    cJSON *weights = cJSON_AddArrayToObject(report->json, "weights");
    if (diff->matching.count)
        report_row(report, "layer\tin the other\tvalues differ by\tweights moved\tby gate");
    for (size_t k = 0; k < diff->matching.count; k++) {
        const LayerPair *pair = &diff->matching.pairs[k];
        const LayerGaps *gaps = &diff->differences.layers[k];
        double moved = movement(diff, pair, EVERY, EVERY).relative;
        cJSON *object = json_append_object(layers);
        cJSON_AddStringToObject(object, "name", pair->name[0]);
        cJSON_AddStringToObject(object, "other", pair->name[1]);
        add_float(object, "difference", gaps->steps ? gaps->largest : NAN);
        add_float(object, "moved", moved);
        Phrase gates = gates_text(diff, pair, object);
        report_row(report, "%s\t%s\t%s\t%s\t%s", shown(pair->name[0]).text, shown(pair->name[1]).text,
                   gaps->steps ? gap_text(gaps->largest).text : "(other steps)", percent_text(moved).text,
                   moved != 0 ? gates.text : "");
        add_weights(diff, pair, weights);
    }
    report_end_table(report);
}

static void add_inputs(const Diff *diff, cJSON *json) {
    cJSON *changed = cJSON_AddArrayToObject(json, "changed_inputs"), *gained = NULL, *lost = NULL;
    if (dataset_labelled(diff->data) && diff->differences.outputs_compared) {
        add_float(json, score_name(&diff->task), diff_score(diff, 0));
        add_float(json, phrase("other_%s", score_name(&diff->task)).text, diff_score(diff, 1));
        gained = cJSON_AddArrayToObject(json, "gained");
        lost = cJSON_AddArrayToObject(json, "lost");
    }
    for (size_t k = 0; k < diff->differences.count; k++) {
        const InputDifference *input = &diff->differences.inputs[k];
        int gain = input_gain(diff, input);
        if (input->changed)
            cJSON_AddItemToArray(changed, cJSON_CreateNumber((double)dataset_index(diff->data, k)));
        if (gain)
            cJSON_AddItemToArray(gain > 0 ? gained : lost, cJSON_CreateNumber((double)dataset_index(diff->data, k)));
    }
}

void report_diff(const Diff *diff, Report *report) {
    const cJSON *verdict = diff->findings.items[0].evidence;
    cJSON *json = report->json;
    cJSON_AddNumberToObject(json, "count", (double)diff->differences.count);
    cJSON_AddBoolToObject(json, "generated", diff->generated);
    cJSON_AddNumberToObject(json, "changed",
                            diff->differences.outputs_compared ? (double)diff->differences.changed : NAN);
    add_float(json, "difference", json_number(verdict, "difference", NAN));
    add_float(json, "agreement", diff_agreement(diff));
    add_first(diff, json);
    report_findings(report, &diff->findings);
    report_end_table(report);
    report_layers(diff, report);
    cJSON *unmatched = cJSON_AddObjectToObject(json, "unmatched");
    for (size_t side = 0; side < 2; side++) {
        cJSON *names = cJSON_AddArrayToObject(unmatched, side ? "other" : "model");
        for (size_t k = 0; k < diff->matching.unmatched[side].count; k++)
            cJSON_AddItemToArray(names, cJSON_CreateString(diff->matching.unmatched[side].items[k]));
    }
    add_inputs(diff, json);
    strings_add_all(&report->notes, &diff->notes);
}

static void add_csv(const Diff *diff, Text *csv) {
    text_add(csv, "input,changed,difference,outcome\n");
    for (size_t k = 0; diff->differences.outputs_compared && k < diff->differences.count; k++) {
        const InputDifference *input = &diff->differences.inputs[k];
        int gain = input_gain(diff, input);
        text_add(csv, "%zu,%d,%.6g,%s\n", dataset_index(diff->data, k), input->changed,
                 isfinite(input->difference) ? input->difference : NAN,
                 gain > 0   ? "gained"
                 : gain < 0 ? "lost"
                            : "");
    }
}

static void add_write_up(const Diff *diff, Text *markdown) {
    text_add(markdown, "# Two models compared\n\n");
    for (size_t side = 0; side < 2; side++) {
        text_add(markdown, "%s is ", side ? "OTHER" : "MODEL");
        add_markdown(markdown, diff->models[side]->path);
        text_add(markdown, ".%s", side ? "\n\n" : " ");
    }
    findings_markdown(&diff->findings, markdown);
    for (size_t k = 0; k < diff->notes.count; k++) {
        text_add(markdown, "- Note: ");
        add_markdown(markdown, diff->notes.items[k]);
        text_add(markdown, "\n");
    }
    Report table = report_new();
    report_layers(diff, &table);
    text_add(markdown, "\n## Layers\n\n");
    for (size_t k = 0; k < table.lines.count; k++)
        text_add(markdown, "    %s\n", table.lines.items[k]);
    report_free(&table);
}

bool write_diff(const Diff *diff, const char *path, Error *error) {
    Text text = {0};
    (path_has_extension(path, ".csv") ? add_csv : add_write_up)(diff, &text);
    bool ok = file_write(path, text_string(&text), text.length, error);
    text_free(&text);
    return ok;
}
