#include "methods/diagnose/check.h"

enum { MOST_NAMED = 4, MOST_LISTED = 100 };
static const double MOST_MERGED = 0.15;

// A cell of the confusion matrix. Only those that occur are kept, since there may be 50,000 classes.
typedef struct {
    size_t answer, label, count;
} Cell;

static int by_place(const void *a, const void *b) {
    const Cell *first = a, *second = b;
    if (first->answer != second->answer)
        return first->answer < second->answer ? -1 : 1;
    return (first->label > second->label) - (first->label < second->label);
}

static int by_count(const void *a, const void *b) {
    const Cell *first = a, *second = b;
    return first->count == second->count ? by_place(a, b) : first->count > second->count ? -1 : 1;
}

// Largest first, over the inputs that are not in that fold.
static Cell *confusion(const Subject *subject, const size_t *folds, size_t left_out, size_t *count) {
    const Subset *subset = &subject->subset;
    Cell *cells = NEW(Cell, subset->count * subset->rows);
    size_t rows = 0;
    for (size_t k = 0; k < subset->count * subset->rows; k++)
        if (folds[k / subset->rows] != left_out && !isnan(subset->truth[k]))
            cells[rows++] = (Cell){subject->answers.classes[k], (size_t)subset->truth[k], 1};
    qsort(cells, rows, sizeof *cells, by_place);
    *count = 0;
    for (size_t k = 0; k < rows; k++) {
        if (*count && by_place(&cells[*count - 1], &cells[k]) == 0)
            cells[*count - 1].count++;
        else
            cells[(*count)++] = cells[k];
    }
    qsort(cells, *count, sizeof *cells, by_count);
    return cells;
}

// The label for each answer, one to one.
static size_t *match_classes(const Subject *subject, const size_t *folds, size_t left_out) {
    size_t classes = subject->task->classes, count, *labels = NEW(size_t, classes);
    bool *matched = NEW(bool, classes), *taken = NEW(bool, classes);
    Cell *cells = confusion(subject, folds, left_out, &count);
    for (size_t k = 0; k < count + classes; k++) {
        Cell cell = k < count ? cells[k] : (Cell){k - count, k - count};
        if (!matched[cell.answer] && !taken[cell.label]) {
            matched[cell.answer] = taken[cell.label] = true;
            labels[cell.answer] = cell.label;
        }
    }
    for (size_t answer = 0, label = 0; answer < classes; answer++) {
        while (!matched[answer] && taken[label])
            label++;
        labels[answer] = matched[answer] ? labels[answer] : label++;
    }
    free(cells);
    free(matched);
    free(taken);
    return labels;
}

// Each fifth is renamed by a match made on the rest: with many classes, any answers can be matched to their own labels.
static Answers renamed_answers(const Subject *subject, const size_t *folds) {
    const Subset *subset = &subject->subset;
    Answers answers = {subset->count, NAN, NEW(double, subset->count)};
    for (size_t fold = 0; fold < FOLDS; fold++) {
        size_t *labels = match_classes(subject, folds, fold);
        for (size_t index = 0; index < subset->count; index++) {
            double wrong = 0, judged = 0;
            for (size_t k = index * subset->rows; folds[index] == fold && k < (index + 1) * subset->rows; k++) {
                judged += !isnan(subset->truth[k]);
                wrong += !isnan(subset->truth[k]) && labels[subject->answers.classes[k]] != (size_t)subset->truth[k];
            }
            answers.losses[index] += wrong / fmax(judged, 1);
        }
        free(labels);
    }
    answers.loss = mean_of(answers.losses, answers.count);
    return answers;
}

// Of the inputs whose class moves, the share whose label mostly gets another answer than its match. Near 0 if the
// classes are only renumbered; not so if inputs have shifted, and one answer has come to cover two labels.
static double merged_share(const Subject *subject, const size_t *folds, const size_t *labels) {
    size_t classes = subject->task->classes, count, *usual = NEW(size_t, classes), moved = 0, merged = 0;
    Cell *cells = confusion(subject, folds, NOT_FOUND, &count);
    for (size_t k = count; k-- > 0;)
        usual[cells[k].label] = cells[k].answer;
    for (const Cell *cell = cells; cell < cells + count; cell++) {
        if (labels[cell->label] == cell->label)
            continue;
        moved += cell->count;
        merged += labels[usual[cell->label]] == cell->label ? 0 : cell->count;
    }
    free(cells);
    free(usual);
    return (double)merged / (double)MAX(moved, 1);
}

static void report_order(const Subject *subject, const size_t *labels, CheckResult *result) {
    char *const *names = subject->task->class_names.items;
    size_t classes = subject->task->classes, moved = 0;
    for (size_t answer = 0; answer < classes; answer++)
        if (labels[answer] != answer && moved++ < MOST_NAMED)
            text_add(&result->text, moved == 1 ? "The answer %s best matches the label %s" : ", %s matches %s",
                     names[answer], names[labels[answer]]);
    text_add(&result->text, "%s. Renaming the answers",
             moved > MOST_NAMED ? phrase(", and so on for %zu more", moved - MOST_NAMED).text : "");
    measured(result, "classes_moved", (double)moved);
    text_add(&result->fix, "Number the classes as in training.");
    if (classes > MOST_LISTED)
        return;
    Strings order = {0};
    for (size_t answer = 0; answer < classes; answer++)
        strings_add(&order, "%s", names[labels[answer]]);
    char *list = names_join(&order);
    text_add(&result->fix, " The outputs stand for %s, in that order.", list);
    if (subject->data->label_names.count)
        give_option(result, "--classes", list);
    free(list);
    strings_free(&order);
}

void check_class_order(const Subject *subject, CheckResult *result) {
    if (subject->task->kind != TASK_CLASSIFY) {
        skip(result, "classes");
        return;
    }
    size_t *folds = assign_folds(subject);
    BestFix best = {0};
    consider_fix(subject, result, &best, renamed_answers(subject, folds), "renamed");
    result->control = "each fifth of the answers, renamed by a match made on the rest";
    size_t *labels = match_classes(subject, folds, NOT_FOUND);
    bool helped = judge_fix(subject, result, &best);
    if (helped && merged_share(subject, folds, labels) > MOST_MERGED) {
        result->level = LEVEL_NOTE;
        text_add(&result->text, "Renaming the answers");
        say_gain(subject, result, subject->answers.loss, best.answers.loss);
        text_add(&result->text, " But some labels mostly get the same answer, which another order does not explain.");
        text_add(&result->fix,
                 "Check the order of the classes, and compare the inputs with those of training, as --reference.");
    } else if (helped) {
        confirm(result, "The classes are numbered in another order than in training.");
        report_order(subject, labels, result);
        say_gain(subject, result, subject->answers.loss, best.answers.loss);
        advise(subject, result,
               (Advice){"keep the LabelEncoder or class_names of training, and do not make them again.",
                        "save the class-to-index map beside the weights, and do not make it again.",
                        "the file holds no class names, so ship those of training beside it."});
    } else {
        text_add(&result->text, "It does not help to match the answers to the labels in another order.");
    }
    text_add(&result->command, "errors");
    free(labels);
    free(folds);
}
