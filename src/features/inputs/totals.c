#include "features/inputs/inputs.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/series.h"

#include <string.h>

bool has_confusion(const InputTable *table) {
    const Task *task = table->task;
    return table->labelled && task->kind == TASK_CLASSIFY && task->rows == 1 && task->classes <= MOST_TALLIED_CLASSES;
}

static void count_cell(Totals *totals, const InputRow *row, size_t classes) {
    float label = row->values[COLUMN_LABEL], prediction = row->values[COLUMN_PREDICTION];
    if (isnan(label) || prediction == NO_CLASS)
        return;
    size_t cell = (size_t)label * classes + (size_t)prediction;
    // Cell 0 is no mistake, so it stands for none.
    uint32_t count = ++totals->confusion[cell], most = totals->commonest ? totals->confusion[totals->commonest] : 0;
    if (label == prediction || count < most)
        return;
    totals->commonest_is_tied = count == most && cell != totals->commonest;
    totals->commonest = count > most ? cell : totals->commonest;
}

static void count_last_value(Score *score, const InputTable *table, size_t position) {
    double miss = series_last_value(table->data, position, 0) - table->rows[position].values[COLUMN_LABEL];
    if (table->data->label_width != 1 || isnan(miss))
        return;
    score->judged++;
    score->squared_error += miss * miss;
}

static void count_row(Totals *totals, const InputTable *table, size_t position) {
    const InputRow *row = &table->rows[position];
    input_add_score(&totals->score, table, position);
    count_last_value(&totals->last_value, table, position);
    totals->labelled += row->judged > 0;
    for (InputColumn column = 0; column < COLUMNS; column++) {
        bool known = !isnan(row->values[column]);
        totals->sums[column] += known ? row->values[column] : 0;
        totals->counts[column] += known;
    }
    double value = table->labelled ? row->values[COLUMN_LOSS] : -row->values[COLUMN_CONFIDENCE];
    if (value > totals->worst_value) {
        totals->worst_value = value;
        totals->worst = position;
    }
    if (totals->confusion)
        count_cell(totals, row, table->task->classes);
}

void totals_catch_up(Totals *totals, const InputTable *table, const Dataset *set) {
    size_t ready = table->ready, classes = table->task->classes;
    if (!totals->confusion && has_confusion(table))
        totals->confusion = NEW(uint32_t, classes * classes);
    if (!totals->counted)
        totals->worst_value = -INFINITY;
    for (; totals->counted < set->count && whole_position(set, totals->counted) < ready; totals->counted++)
        count_row(totals, table, whole_position(set, totals->counted));
}

void totals_free(Totals *totals) {
    free(totals->confusion);
    *totals = (Totals){0};
}

static void add_mistakes(Text *text, const Totals *totals, const InputTable *table, bool of_subset) {
    const Task *task = table->task;
    size_t judged = totals->score.judged, wrong = judged - totals->score.right;
    Phrase all = counted(judged, task->is_language                    ? "next token"
                                 : judged > totals->labelled          ? "step"
                                 : totals->labelled < totals->counted ? "labelled input"
                                                                      : "input");
    const char *these = of_subset ? "these " : "", *outcome = wrong ? "wrong" : "right";
    if (judged == 1)
        text_add(text, "The model gets the one %s %s.", all.text + strlen("1 "), outcome);
    else if (!wrong || wrong == judged)
        text_add(text, "The model gets all %s%s %s.", these, all.text, outcome);
    else
        text_add(text, "The model gets %s of %s%s wrong.", with_commas(wrong).text, these, all.text);
    size_t times = totals->commonest && !totals->commonest_is_tied ? totals->confusion[totals->commonest] : 0;
    if (times > 1 && times < judged)
        text_add(text, " Most often it says %s for %s (%s times).",
                 shown(task->class_names.items[totals->commonest % task->classes]).text,
                 shown(task->class_names.items[totals->commonest / task->classes]).text, with_commas(times).text);
    else if (wrong && judged > 1)
        text_add(text, " It does worst on input %zu.", dataset_index(table->data, totals->worst));
}

char *totals_sentence(const Totals *totals, const InputTable *table, bool of_subset) {
    Text text = {0};
    size_t worst = dataset_index(table->data, totals->worst);
    if (!totals->score.judged) {
        text_add(&text, "There are no labels, so no mistake is known.");
        if (!table->labelled && isfinite(totals->worst_value))
            text_add(&text, " The model is least sure of input %zu (%.0f%%).", worst, -100 * totals->worst_value);
    } else if (table->task->kind == TASK_CLASSIFY) {
        add_mistakes(&text, totals, table, of_subset);
    } else if (isfinite(totals->worst_value)) {
        text_add(&text, "The model typically misses %sby %.3g (RMSE), and input %zu by %.3g.",
                 of_subset ? "these " : "", score_value(&totals->score, table->task), worst, sqrt(totals->worst_value));
    } else {
        text_add(&text, "The model's answer is not a finite number on input %zu.", worst);
    }
    return text_take(&text);
}
