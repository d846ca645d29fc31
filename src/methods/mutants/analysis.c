// Sets an analysis up: what the original gets right, and which tests to run.
#include "methods/mutants/work.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <math.h>

MutationAnalysis *analysis_new(const Engine *engine, const Oracle *oracle, const SampleRef *tests, size_t count,
                               const AnalysisOptions *options) {
    MutationAnalysis *analysis = NEW(MutationAnalysis, 1);
    *analysis = (MutationAnalysis){engine,
                                   *oracle,
                                   *options,
                                   duplicate(tests, count, sizeof *tests),
                                   count,
                                   oracle->task->rows_side ? 1 : MAX(oracle->task->classes, 1),
                                   NEW(size_t, count),
                                   .results = NEW(MutantResult, options->count)};
    analysis->options.named = options->named ? duplicate(options->named, options->count, sizeof(MutantSpec)) : NULL;
    analysis->options.filter = duplicate(options->filter, options->filter_count, sizeof(SampleRef));
    return analysis;
}

void analysis_free(MutationAnalysis *analysis) {
    if (!analysis)
        return;
    for (size_t k = 0; k < analysis->options.count; k++) {
        free(analysis->results[k].by_class);
        free(analysis->results[k].killers);
    }
    free((void *)analysis->options.named);
    free((void *)analysis->options.filter);
    free(analysis->results);
    free(analysis->tests);
    free(analysis->test_classes);
    free(analysis->outputs);
    free(analysis);
}

static void choose_tests(AnalysisWork *work) {
    MutationAnalysis *analysis = work->analysis;
    const AnalysisOptions *options = &analysis->options;
    size_t count = analysis->test_count;
    work->chosen = NEW(size_t, count);
    double *keys = NEW(double, count);
    // Tests that the original gets wrong kill nothing, and are run only where their outputs are wanted.
    bool all = work->filters_on_tests || options->keep_outputs || options->named;
    for (size_t test = 0; test < count; test++) {
        size_t class = analysis->test_classes[test];
        keys[test] =
            class == NOT_FOUND ? NAN
            : options->score_only
                ? closeness(analysis->oracle.task, prediction_of(&work->tests.outputs, test)) - 2 * (double)class
                : 0;
    }
    order_descending(keys, count, work->chosen);
    work->chosen_count = all && !options->score_only ? count : analysis->usable;
    free(keys);
}

static bool prepare_filter(AnalysisWork *work, Workers workers, Error *error) {
    const MutationAnalysis *analysis = work->analysis;
    const AnalysisOptions *options = &analysis->options;
    work->filters_on_tests = analysis_is_full(analysis) && options->filter_count == analysis->test_count;
    for (size_t k = 0; work->filters_on_tests && k < options->filter_count; k++)
        work->filters_on_tests = options->filter[k].source == analysis->tests[k].source &&
                                 options->filter[k].position == analysis->tests[k].position;
    if (options->filter_count &&
        !tests_init(&work->filter, analysis->engine, options->filter, options->filter_count, workers, error))
        return false;
    for (size_t test = 0; test < options->filter_count; test++)
        work->filter_right +=
            tests_is_right(&work->filter, &analysis->oracle, test, prediction_of(&work->filter.outputs, test));
    return true;
}

static bool prepare(AnalysisWork *work, Workers workers, Error *error) {
    MutationAnalysis *analysis = work->analysis;
    if (!tests_init(&work->tests, analysis->engine, analysis->tests, analysis->test_count, workers, error) ||
        !prepare_filter(work, workers, error))
        return false;
    analysis->labelled = work->tests.labelled;
    for (size_t test = 0; test < analysis->test_count; test++) {
        bool right = tests_is_right(&work->tests, &analysis->oracle, test, prediction_of(&work->tests.outputs, test));
        analysis->test_classes[test] = right ? tests_class(&work->tests, analysis->oracle.task, test) : NOT_FOUND;
        analysis->usable += right;
    }
    if (!analysis->usable)
        return FAIL(error,
                    "the model gets none of the %s right, so none can kill a mutant; check the labels and the scale "
                    "with predict",
                    counted(analysis->test_count, "input").text);
    work->output_size = work->tests.outputs.shape.steps * work->tests.outputs.shape.width;
    Run *run = run_new(analysis->engine, 1, work->steps, KEEP_NONE, error);
    if (!run)
        return false;
    run_forward(run);
    work->plain_cost = run->multiply_adds;
    run_free(run);
    choose_tests(work);
    return (!analysis->options.keep_outputs ||
            (analysis->outputs = allocate_checked(size_product(analysis->options.count, analysis->test_count),
                                                  work->output_size * sizeof(float), error))) &&
           (work->runner = runner_new(analysis, workers, error));
}

bool analysis_run(MutationAnalysis *analysis, Workers workers, Error *error) {
    AnalysisWork work = {analysis, engine_model(analysis->engine), .progress = workers.progress,
                         .steps = analysis->tests[0].source->steps};
    bool ok = prepare(&work, workers, error);
    if (ok) {
        work.plain_tests = work.chosen_count;
        if (analysis->options.approximation == APPROX_BSS)
            work.chosen_count = boundary_tests(analysis, &work.tests, work.chosen);
        progress_begin(workers.progress, "running mutants", analysis->options.count);
        analysis->cancelled =
            !(analysis->options.approximation == APPROX_DMSHARP ? run_dmsharp(&work) : draw_mutants(&work, NULL, NULL));
    }
    if (ok && !analysis->done)
        ok = analysis->cancelled ? FAIL(error, "cancelled before any mutant was finished")
             : analysis->rejected
                 ? FAIL(error,
                        "the filter rejected all %zu mutants drawn, as too inaccurate; lower --ratio, or give "
                        "--no-filter",
                        (size_t)analysis->rejected)
                 : FAIL(error, "these operators leave the weights as they are; choose others, or raise --ratio");
    runner_free(work.runner);
    tests_free(&work.tests);
    tests_free(&work.filter);
    free(work.chosen);
    return ok;
}
