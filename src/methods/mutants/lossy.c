// The two approximations: fewer tests (BSS), or fewer mutants (DM#).
#include "methods/mutants/runner.h"
#include "rnnscope/base/memory.h"

#include <math.h>

double closeness(const Task *task, const float *output) {
    if (task->kind != TASK_CLASSIFY)
        return 0;
    float *p = NEW(float, task->classes), first = 0, second = 0;
    task_probabilities(task, output + (task->rows - 1) * task->width, p);
    for (size_t k = 0; k < task->classes; k++) {
        second = MAX(second, MIN(first, p[k]));
        first = MAX(first, p[k]);
    }
    free(p);
    return (double)second / first;
}

size_t boundary_tests(const MutationAnalysis *analysis, const Tests *tests, size_t *chosen) {
    size_t count = 0, closest = 0;
    double most = -1;
    for (size_t test = 0; test < tests->count; test++) {
        double close = analysis->test_classes[test] == NOT_FOUND
                           ? -1
                           : closeness(analysis->oracle.task, prediction_of(&tests->outputs, test));
        closest = close > most ? test : closest;
        most = MAX(most, close);
        if (close >= 0.1)
            chosen[count++] = test;
    }
    if (!count)
        chosen[count++] = closest;
    return count;
}

void take_spectra(const float *outputs, size_t tests, size_t width, float *spectra) {
    for (size_t k = 0; k < tests * width; k++) {
        size_t frequency = k / width;
        double real = 0, imaginary = 0;
        for (size_t test = 0; test < tests; test++) {
            double angle = 2 * M_PI * (double)(frequency * test) / (double)tests;
            real += outputs[test * width + k % width] * cos(angle);
            imaginary -= outputs[test * width + k % width] * sin(angle);
        }
        spectra[k] = (float)hypot(real, imaginary);
    }
}

static float similarity(const float *a, const float *b, size_t tests, size_t width) {
    double furthest = 0;
    for (size_t column = 0; column < width; column++) {
        double squares = 0;
        for (size_t k = column; k < tests * width; k += width)
            squares += ((double)a[k] - b[k]) * ((double)a[k] - b[k]);
        furthest = isnan(squares) ? INFINITY : MAX(furthest, squares);
    }
    return (float)exp(-sqrt(furthest));
}

void choose_representatives(const float *spectra, size_t mutants, size_t tests, size_t width, uint64_t seed,
                            size_t *representatives) {
    float *alike = NEW(float, mutants *mutants);
    size_t *sizes = NEW(size_t, mutants), *clusters = NEW(size_t, mutants);
    for (size_t a = 0; a < mutants; a++) {
        sizes[a] = 1;
        clusters[a] = a;
        for (size_t b = 0; b < a; b++)
            alike[a * mutants + b] = alike[b * mutants + a] =
                similarity(spectra + a * tests * width, spectra + b * tests * width, tests, width);
    }
    for (size_t left = mutants; left > divide_up(65 * mutants, 100); left--) {
        size_t keep = 0, gone = 0;
        float most = -1;
        for (size_t a = 0; a < mutants; a++) {
            for (size_t b = a + 1; sizes[a] && b < mutants; b++) {
                if (sizes[b] && alike[a * mutants + b] > most) {
                    most = alike[a * mutants + b];
                    keep = a;
                    gone = b;
                }
            }
        }
        float share = (float)sizes[keep] / (float)(sizes[keep] + sizes[gone]);
        for (size_t k = 0; k < mutants; k++) {
            alike[keep * mutants + k] = alike[k * mutants + keep] =
                share * alike[keep * mutants + k] + (1 - share) * alike[gone * mutants + k];
            clusters[k] = clusters[k] == gone ? keep : clusters[k];
        }
        sizes[keep] += sizes[gone];
        sizes[gone] = 0;
    }
    for (size_t k = 0; k < mutants; k++) {
        Random random = random_stream(seed, clusters[k]);
        size_t *member = &representatives[k];
        *member = 0;
        for (size_t passed = random_below(&random, sizes[clusters[k]]);
             clusters[*member] != clusters[k] || passed-- > 0;)
            ++*member;
    }
    free(alike);
    free(sizes);
    free(clusters);
}
