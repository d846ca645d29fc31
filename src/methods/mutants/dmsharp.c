// DM#: runs one mutant of each cluster, and gives the others its result.
#include "methods/mutants/work.h"
#include "rnnscope/base/memory.h"

#include <string.h>

// Runs listed mutants on some tests, and keeps either their last output rows or their results.
static bool run_listed(AnalysisWork *work, const MutantSpec *specs, size_t count, const size_t *sample,
                       size_t sample_count, float *rows) {
    size_t width = work->analysis->oracle.task->width;
    bool finished = true;
    for (size_t first = 0; finished && first < count; first += GROUP) {
        Mutant mutants[GROUP];
        size_t size = MIN(GROUP, count - first);
        for (size_t k = 0; k < size; k++)
            mutants[k] = mutant_new(work->model, specs[first + k], work->steps);
        Group group = group_new(mutants, size, &work->tests, rows);
        finished =
            rows ? runner_run(work->runner, &work->tests, sample, sample_count, &group) : run_group(work, &group);
        for (size_t k = 0; k < size; k++) {
            for (size_t s = 0; rows && s < sample_count; s++)
                memcpy(rows + ((first + k) * sample_count + s) * width,
                       group.outputs + (k * work->tests.count + sample[s] + 1) * work->output_size - width,
                       width * sizeof(float));
            if (finished && !rows)
                publish_result(work, &group, k);
        }
        for (size_t k = 0; k < size; k++)
            mutant_free(&mutants[k]);
        group_free(&group);
    }
    return finished;
}

static void inherit(AnalysisWork *work, MutantSpec spec, const MutantResult *from) {
    MutationAnalysis *analysis = work->analysis;
    Mutant mutant = mutant_new(work->model, spec, work->steps);
    analysis->results[analysis->done] = (MutantResult){spec,
                                                       mutant_describe(work->model, &mutant),
                                                       NOT_FOUND,
                                                       from->kills,
                                                       from->classes_killed,
                                                       duplicate(from->by_class, analysis->classes, sizeof(uint32_t)),
                                                       duplicate(from->killers, divide_up(analysis->test_count, 8), 1),
                                                       .inherited = true};
    analysis->plain_multiply_adds += work->plain_cost * work->plain_tests;
    analysis->done++;
    mutant_free(&mutant);
}

// One usable test of each class, in the order of the classes.
static size_t sample_classes(const MutationAnalysis *analysis, size_t *sample) {
    size_t count = 0;
    for (size_t class = 0; class < analysis->classes; class ++) {
        Random random = random_stream(analysis->options.seed, class);
        size_t seen = 0;
        for (size_t test = 0; test < analysis->test_count; test++)
            if (analysis->test_classes[test] == class && random_below(&random, ++seen) == 0)
                sample[count] = test;
        count += seen > 0;
    }
    return count;
}

bool run_dmsharp(AnalysisWork *work) {
    MutationAnalysis *analysis = work->analysis;
    const Task *task = analysis->oracle.task;
    size_t count = 0, *sample = NEW(size_t, analysis->classes), tests = sample_classes(analysis, sample), tested = 0;
    MutantSpec *specs = NEW(MutantSpec, 2 * analysis->options.count), *chosen = specs + analysis->options.count;
    bool finished = draw_mutants(work, specs, &count);
    float *rows = NEW(float, count *tests * task->width), *spectra = NEW(float, count *tests * task->classes),
          *p = NEW(float, tests * task->classes);
    size_t *representatives = NEW(size_t, 2 * count), *places = representatives + count;
    finished = finished && run_listed(work, specs, count, sample, tests, rows);
    for (size_t k = 0; finished && k < count; k++) {
        for (size_t s = 0; s < tests; s++)
            task_probabilities(task, rows + (k * tests + s) * task->width, p + s * task->classes);
        take_spectra(p, tests, task->classes, spectra + k * tests * task->classes);
    }
    choose_representatives(spectra, finished ? count : 0, tests, task->classes, analysis->options.seed,
                           representatives);
    for (size_t k = 0; finished && k < count; k++)
        if (representatives[k] == k)
            chosen[places[k] = tested++] = specs[k];
    finished = finished && run_listed(work, chosen, tested, NULL, 0, NULL);
    for (size_t k = 0; finished && k < count; k++)
        if (representatives[k] != k)
            inherit(work, specs[k], &analysis->results[places[representatives[k]]]);
    free(sample);
    free(specs);
    free(rows);
    free(spectra);
    free(p);
    free(representatives);
    return finished;
}
