#include "methods/diagnose/check.h"

// Of the columns that are furthest off.
enum { MOST_TRIED = 6, MOST_NAMED = 3 };

typedef struct {
    size_t first, second;
} Swap;

static void swap_columns(const Subject *subject, const void *how, UNUSED size_t index, float *x) {
    const Swap *swap = how;
    size_t features = subject->data->features;
    for (float *row = x; row < x + subject->data->steps * features; row += features) {
        float first = row[swap->first];
        row[swap->first] = row[swap->second];
        row[swap->second] = first;
    }
}

static Affine *affines_restoring(const Subject *subject, const size_t *columns, size_t count) {
    Affine *affines = NEW(Affine, subject->data->features);
    for (size_t f = 0; f < subject->data->features; f++)
        affines[f].scale = 1;
    for (const size_t *f = columns; f < columns + count; f++)
        affines[*f] = affine_onto(subject->columns[*f], subject->reference_columns[*f].mean,
                                  subject->reference_columns[*f].deviation);
    return affines;
}

static Answers try_restoring(const Subject *subject, const size_t *columns, size_t count) {
    Affine *affines = affines_restoring(subject, columns, count);
    Answers answers = try_change(subject, (Trial){rescale_columns, affines});
    free(affines);
    return answers;
}

static void describe_columns(const Subject *subject, const size_t *columns, size_t count, CheckResult *result) {
    cJSON *list = cJSON_AddArrayToObject(result->evidence, "columns");
    for (size_t k = 0; k < count; k++)
        cJSON_AddItemToArray(list, cJSON_CreateNumber((double)columns[k]));
    for (size_t k = 0; k < MIN(count, MOST_NAMED); k++) {
        Column own = subject->columns[columns[k]], reference = subject->reference_columns[columns[k]];
        text_add(&result->text, "%sColumn %s runs from %.3g to %.3g, and in the reference from %.3g to %.3g.",
                 k ? " " : "", subject->names.items[columns[k]], own.low, own.high, reference.low, reference.high);
    }
    if (count > MOST_NAMED)
        text_add(&result->text, " %zu more are off.", count - MOST_NAMED);
}

static void report_swap(const Subject *subject, Swap swap, CheckResult *result) {
    confirm(result, "Two columns have changed places since training.");
    describe_columns(subject, (size_t[]){swap.first, swap.second}, 2, result);
    text_add(&result->text, " Swapping them");
    text_add(&result->fix, "Swap the columns %s and %s.", subject->names.items[swap.first],
             subject->names.items[swap.second]);
    advise_on_data(subject, result, "x[..., [%zu, %zu]] = x[..., [%zu, %zu]]", swap.first, swap.second, swap.second,
                   swap.first);
}

static void report_units(const Subject *subject, const size_t *columns, size_t count, CheckResult *result) {
    confirm(result, count == 1 ? "A column is not on the scale that it had in training."
                               : "Some columns are not on the scale that they had in training.");
    describe_columns(subject, columns, count, result);
    text_add(&result->text, " Giving %s the reference's mean and deviation", count == 1 ? "it" : "them");
    text_add(&result->fix, "Check the units and the source of %s%s.", subject->names.items[*columns],
             count == 1 ? "" : " and the others");
    Affine *affines = affines_restoring(subject, columns, count);
    if (count == 1)
        advise_on_data(subject, result, "x[..., %zu] = x[..., %zu] * %.4g %c %.4g", *columns, *columns,
                       affines[*columns].scale, affines[*columns].offset < 0 ? '-' : '+',
                       fabs(affines[*columns].offset));
    // In a series, --scale on a forecast column would also change how the forecast is read.
    if (!subject->forecasts)
        write_scale_options(subject, affines, &result->options);
    free(affines);
}

static void try_fixes(const Subject *subject, size_t suspects, CheckResult *result) {
    const size_t *off = subject->off;
    char *const *names = subject->names.items;
    size_t count = MIN(suspects, MOST_TRIED), swaps = 0;
    Swap tried[MOST_TRIED * MOST_TRIED];
    BestFix best = {0};
    for (size_t a = 0; a < count; a++) {
        for (size_t b = a + 1; b < count; b++) {
            Swap *swap = &tried[swaps++];
            *swap = (Swap){MIN(off[a], off[b]), MAX(off[a], off[b])};
            consider_fix(subject, result, &best, try_change(subject, (Trial){swap_columns, swap}), "swap %s, %s",
                         names[swap->first], names[swap->second]);
        }
    }
    for (size_t k = 0; k < count; k++)
        consider_fix(subject, result, &best, try_restoring(subject, off + k, 1), "rescale %s", names[off[k]]);
    if (count > 1 && !helps(&subject->subset, &subject->answers, &best.answers))
        consider_fix(subject, result, &best, try_restoring(subject, off, suspects), "rescale them all");
    result->control = "the same inputs, with those columns rescaled or swapped";
    if (!judge_fix(subject, result, &best)) {
        describe_columns(subject, off, suspects, result);
        text_add(&result->text, " But it does not help to rescale %s.", count > 1 ? "or swap them" : "it");
        if (subject->off_count)
            leave_unconfirmed(subject, result);
        return;
    }
    if (best.which < swaps)
        report_swap(subject, tried[best.which], result);
    else if (best.which < swaps + count)
        report_units(subject, off + best.which - swaps, 1, result);
    else
        report_units(subject, off, suspects, result);
    say_gain(subject, result, subject->answers.loss, best.answers.loss);
}

void check_feature_shift(const Subject *subject, CheckResult *result) {
    size_t suspects = subject->off_count;
    // A milder shift can do harm too, and would then pass for overfitting.
    if (!suspects && has_room_to_gain(subject))
        suspects = MIN(subject->drifted_count, MOST_NAMED);
    if (!suspects)
        text_add(&result->text, "No column is far from the reference's mean or deviation, of %zu compared.",
                 subject->compared);
    else if (labels_lacking(subject))
        describe_columns(subject, subject->off, suspects, result);
    if (!stop_without_labels(subject, result, suspects > 0) && suspects)
        try_fixes(subject, suspects, result);
    if (suspects && result->needs)
        text_add(&result->fix, "Check the units and the order of the columns.");
    text_add(&result->command, "view step");
}
