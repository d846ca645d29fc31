// What some steps do to the model's answer, and what they could tell a linear model of the label.
#include "methods/diagnose/check.h"

#include "rnnscope/linalg/ridge.h"

#include <string.h>

enum { EFFECT_INPUTS = 500, MOST_PROBE_COLUMNS = 1024 };

static void borrow_steps(const Subject *subject, const void *how, size_t index, float *x) {
    const Range *steps = how;
    const Subset *subset = &subject->subset;
    size_t features = subject->data->features;
    Random random = random_stream(subject->options->seed, 2 + index);
    size_t other = (index + 1 + random_below(&random, subset->count - 1)) % subset->count;
    float *donor = NEW(float, subject->data->steps *features);
    dataset_read(subject->data, subset->positions[other], donor);
    memcpy(x + steps->begin * features, donor + steps->begin * features,
           (steps->end - steps->begin) * features * sizeof(float));
    free(donor);
}

double effect_of_steps(const Subject *subject, Range steps) {
    Answers changed = try_change(subject, (Trial){borrow_steps, &steps, .inputs = EFFECT_INPUTS});
    double effect = output_change(&subject->answers, &changed);
    answers_free(&changed);
    return effect;
}

// Neighbouring windows of a series share their rows, so they stay together.
size_t *assign_folds(const Subject *subject) {
    size_t count = subject->subset.count, *folds = NEW(size_t, count);
    Random random = random_stream(subject->options->seed, 1);
    random_permutation(&random, folds, count);
    for (size_t index = 0; index < count; index++)
        folds[index] = (subject->data->series ? index : folds[index]) * FOLDS / count;
    return folds;
}

// Numbers go in as they are, and tokens as counts. Where that is too many columns, neighbouring steps are summed, and
// then ids or features share columns.
static Matrix read_steps(const Subject *subject, Range steps) {
    const Dataset *data = subject->data;
    size_t ids = model_vocabulary(subject->model), width = ids ? ids : data->features, length = steps.end - steps.begin,
           bins = subject->columns ? CLAMP(MOST_PROBE_COLUMNS / width, 1, length) : 1;
    Matrix matrix = matrix_zeros(subject->subset.count, MIN(bins * width, MOST_PROBE_COLUMNS));
    float *x = NEW(float, data->steps * data->features);
    for (size_t index = 0; index < matrix.rows; index++) {
        dataset_read(data, subject->subset.positions[index], x);
        float *row = matrix_row(matrix, index);
        for (size_t step = steps.begin; step < steps.end; step++) {
            if (!dataset_step_is_real(data, subject->subset.positions[index], step))
                continue;
            size_t first = (step - steps.begin) * bins / length * width;
            if (ids)
                row[(size_t)x[step] % matrix.columns]++;
            for (size_t f = 0; !ids && f < width; f++)
                row[(first + f) % matrix.columns] += x[step * width + f];
        }
    }
    free(x);
    return matrix;
}

// One-hot over the classes that occur.
static Matrix read_labels(const Subject *subject) {
    const Subset *subset = &subject->subset;
    if (subject->task->kind == TASK_REGRESS)
        return (Matrix){duplicate(subset->truth, subset->count * subset->width, sizeof(float)), subset->count,
                        subset->width, subset->width};
    size_t *places = NEW(size_t, subject->task->classes), classes = 0;
    for (size_t index = 0; index < subset->count; index++)
        if (!places[(size_t)subset->truth[index]])
            places[(size_t)subset->truth[index]] = ++classes;
    Matrix labels = matrix_zeros(subset->count, classes);
    for (size_t index = 0; index < subset->count; index++)
        matrix_row(labels, index)[places[(size_t)subset->truth[index]] - 1] = 1;
    free(places);
    return labels;
}

static double guess_loss(const Subject *subject, const float *guess, const float *label, size_t width) {
    if (subject->task->kind == TASK_CLASSIFY)
        return label[index_of_largest(guess, width)] == 0;
    double sum = 0;
    for (size_t k = 0; k < width; k++)
        sum += pow((double)guess[k] - label[k], 2);
    return sum / (double)width;
}

static bool score_fold(const Subject *subject, Matrix x, Matrix y, const size_t *folds, size_t fold, double *losses) {
    size_t *rest = NEW(size_t, x.rows), count = 0;
    for (size_t index = 0; index < x.rows; index++)
        if (folds[index] != fold)
            rest[count++] = index;
    Matrix known = matrix_gather(x, rest, count), labels = matrix_gather(y, rest, count),
           guess = matrix_zeros(1, y.columns);
    Ridge ridge;
    bool ok = ridge_fit(&ridge, known, labels, 1 / (double)count, &(Error){0});
    for (size_t index = 0; ok && index < x.rows; index++) {
        if (folds[index] != fold)
            continue;
        ridge_predict(&ridge, matrix_rows(x, index, 1), guess);
        losses[index] = guess_loss(subject, guess.values, matrix_row(y, index), y.columns);
    }
    if (ok)
        ridge_free(&ridge);
    free(known.values);
    free(labels.values);
    free(guess.values);
    free(rest);
    return ok;
}

Answers probe_steps(const Subject *subject, Range steps) {
    Matrix x = read_steps(subject, steps), y = read_labels(subject);
    Answers answers = {x.rows, NAN, NEW(double, x.rows)};
    size_t *folds = assign_folds(subject), fold = 0;
    while (fold < FOLDS && !progress_cancelled(subject->workers.progress) &&
           score_fold(subject, x, y, folds, fold, answers.losses))
        fold++;
    answers.loss = fold == FOLDS ? mean_of(answers.losses, x.rows) : NAN;
    free(folds);
    free(x.values);
    free(y.values);
    return answers;
}
