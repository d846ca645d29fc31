// Draws mutants a group at a time, filters them and runs them.
#include "mutants/bench.h"
#include "rnnscope/memory.h"
#include "rnnscope/order.h"

#include <math.h>
#include <string.h>

// The original is run once for each group, so a group is large; the first is small, so that results show early.
enum { GROUP = 128, FIRST_GROUP = 16, ATTEMPTS = 10, FIRST_WAVE = 6, KEYS_A_SEED = 10000000 };
static const double KEPT_ACCURACY = 0.9;

Analysis *analysis_new(const Engine *engine, const Oracle *oracle, const Member *tests, size_t count,
                       const AnalysisOptions *options) {
    Analysis *analysis = NEW(Analysis, 1);
    *analysis = (Analysis){engine,
                           *oracle,
                           *options,
                           duplicate(tests, count, sizeof *tests),
                           count,
                           MAX(oracle->task->classes, 1),
                           NEW(size_t, count),
                           .findings = NEW(Finding, options->count)};
    analysis->options.named = options->named ? duplicate(options->named, options->count, sizeof(Recipe)) : NULL;
    analysis->options.filter = duplicate(options->filter, options->filter_count, sizeof(Member));
    return analysis;
}

void analysis_free(Analysis *analysis) {
    if (!analysis)
        return;
    for (size_t k = 0; k < analysis->options.count; k++) {
        free(analysis->findings[k].by_class);
        free(analysis->findings[k].killers);
    }
    free((void *)analysis->options.named);
    free((void *)analysis->options.filter);
    free(analysis->findings);
    free(analysis->tests);
    free(analysis->test_classes);
    free(analysis->outputs);
    free(analysis);
}

typedef struct {
    Analysis *analysis;
    const Model *model;
    Bench *bench;
    Progress *progress;
    Tests tests, filter;
    size_t filter_right;          // by the original
    bool filters_on_tests;        // so one run serves both
    size_t *chosen, chosen_count; // the tests that are run; for --score-only, by class and then likeliest killer first
    uint64_t plain_cost;          // of one test through one model
    size_t plain_tests;           // those that an exact run without shortcuts would take
    size_t steps, output_size;
} Running;

static void fill_finding(const Running *running, const Group *group, size_t index, Finding *finding) {
    const Analysis *analysis = running->analysis;
    const Mutant *mutant = &group->mutants[index];
    Shape shapes[MAX_LAYERS + 1];
    Error unused;
    *finding =
        (Finding){mutant->recipe, mutant_describe(running->model, mutant), NOT_FOUND,
                  .by_class = NEW(uint32_t, analysis->classes), NEW(uint8_t, divide_up(analysis->test_count, 8))};
    if (mutation_is_dynamic(mutant->recipe.id) && model_shapes(running->model, running->steps, shapes, &unused))
        finding->step = mutant->intervention.step * running->steps / shapes[mutant->first_layer].steps;
    for (size_t test = 0; test < analysis->test_count; test++) {
        size_t at = index * analysis->test_count + test, class = analysis->test_classes[test];
        finding->right += (group->marks[at] & IS_RIGHT) != 0;
        finding->moved += class == NOT_FOUND ? 0 : group->moved[at] / (double)analysis->usable;
        if (class == NOT_FOUND || !(group->marks[at] & KILLS))
            continue;
        finding->kills++;
        finding->classes_killed += finding->by_class[class]++ == 0;
        finding->killers[test / 8] |= (uint8_t)(1U << test % 8);
    }
}

static void publish(Running *running, const Group *group, size_t index) {
    Analysis *analysis = running->analysis;
    size_t done = analysis->done, size = analysis->test_count * running->output_size;
    fill_finding(running, group, index, &analysis->findings[done]);
    if (analysis->outputs)
        memcpy(analysis->outputs + done * size, group->outputs + index * size, size * sizeof(float));
    analysis->plain_multiply_adds += running->plain_cost * running->plain_tests;
    analysis->done = done + 1;
}

// A wave is the next block of each class, for the mutants that the class has not killed yet. Waves end together, so the
// work done does not depend on the threads.
static bool run_in_waves(Running *running, Group *group) {
    const Analysis *analysis = running->analysis;
    bool *killed = NEW(bool, analysis->classes * group->count), finished = true;
    size_t *next = NEW(size_t, analysis->classes + 1), *ends = NEW(size_t, analysis->classes), count = 1;
    Block *blocks = NEW(Block, analysis->classes);
    for (size_t k = running->chosen_count; k-- > 0;) {
        size_t class = analysis->test_classes[running->chosen[k]];
        ends[class] = MAX(ends[class], k + 1);
        next[class] = k;
    }
    for (size_t size = FIRST_WAVE; finished && count; size *= 2) {
        size = MIN(size, bench_block_size(running->bench));
        count = 0;
        for (size_t class = 0; class < analysis->classes; class ++) {
            const bool *own = killed + class * group->count;
            if (next[class] < ends[class] && memchr(own, false, group->count))
                blocks[count++] = (Block){running->chosen + next[class], MIN(size, ends[class] - next[class]), own};
            next[class] += size;
        }
        finished = bench_run_blocks(running->bench, &running->tests, blocks, count, group);
        for (const Block *block = blocks; block < blocks + count; block++)
            for (size_t k = 0; k < block->count * group->count; k++)
                if (group->marks[k / block->count * analysis->test_count + block->tests[k % block->count]] & KILLS)
                    killed[analysis->test_classes[block->tests[0]] * group->count + k / block->count] = true;
    }
    free(killed);
    free(next);
    free(ends);
    free(blocks);
    return finished;
}

static bool run_group(Running *running, Group *group) {
    return running->analysis->options.score_only
               ? run_in_waves(running, group)
               : bench_run(running->bench, &running->tests, running->chosen, running->chosen_count, group);
}

static bool passes_filter(const Running *running, const Group *group, size_t index, const Tests *tests) {
    size_t right = 0;
    for (size_t test = 0; test < tests->count; test++)
        right += (group->marks[index * tests->count + test] & IS_RIGHT) != 0;
    return (double)right >= KEPT_ACCURACY * (double)running->filter_right;
}

static bool is_filtered(const Running *running, const Mutant *mutant) {
    return running->analysis->options.filter_count && !mutation_is_dynamic(mutant->recipe.id);
}

// One of the `count` places, and how often it has been drawn.
typedef struct {
    size_t place, attempts;
} Slot;

static Recipe recipe_for(const AnalysisOptions *options, Slot slot) {
    if (options->named)
        return options->named[slot.place];
    size_t kinds = 0;
    for (MutationId id = 0; id < MUTATIONS; id++)
        kinds += options->ops[id];
    Recipe recipe = options->recipe;
    recipe.id = 0;
    for (size_t passed = slot.place % MAX(kinds, 1); !options->ops[recipe.id] || passed-- > 0;)
        recipe.id++;
    recipe.key = (options->seed % KEYS_A_SEED * KEYS_A_SEED + slot.place) * ATTEMPTS + slot.attempts;
    return recipe;
}

// Sets `accepted` for each mutant, from a run on the filter's own tests.
static bool filter_apart(Running *running, const Mutant *mutants, size_t count, bool *accepted) {
    Mutant *filtered = NEW(Mutant, count);
    size_t taken = 0;
    for (size_t k = 0; k < count; k++)
        if (is_filtered(running, &mutants[k]))
            filtered[taken++] = mutants[k];
    Group group = group_new(filtered, taken, &running->filter, false);
    bool finished = !taken || bench_run(running->bench, &running->filter, NULL, running->filter.count, &group);
    running->analysis->plain_multiply_adds += running->plain_cost * running->filter.count * taken;
    for (size_t k = 0, index = 0; k < count; k++)
        accepted[k] = !is_filtered(running, &mutants[k]) || passes_filter(running, &group, index++, &running->filter);
    group_free(&group);
    free(filtered);
    return finished;
}

// Runs those that the filter takes, or for DM# only lists them.
static bool try_group(Running *running, const Mutant *mutants, size_t count, bool *accepted, Recipe *listed,
                      size_t *listed_count) {
    if (!running->filters_on_tests && !filter_apart(running, mutants, count, accepted))
        return false;
    Mutant *kept = NEW(Mutant, count);
    size_t kept_count = 0;
    for (size_t k = 0; k < count; k++) {
        if (listed && accepted[k])
            listed[(*listed_count)++] = mutants[k].recipe;
        else if (running->filters_on_tests || accepted[k])
            kept[kept_count++] = mutants[k];
    }
    Group group = group_new(kept, kept_count, &running->tests, running->analysis->outputs);
    bool finished = run_group(running, &group);
    for (size_t k = 0; finished && k < kept_count; k++) {
        if (running->filters_on_tests &&
            !(accepted[k] = !is_filtered(running, &kept[k]) || passes_filter(running, &group, k, &running->tests)))
            running->analysis->plain_multiply_adds += running->plain_cost * running->plain_tests;
        else
            publish(running, &group, k);
    }
    group_free(&group);
    free(kept);
    return finished;
}

static bool draw_mutants(Running *running, Recipe *listed, size_t *listed_count) {
    Analysis *analysis = running->analysis;
    const AnalysisOptions *options = &analysis->options;
    Slot *queue = NULL, slots[GROUP];
    Mutant mutants[GROUP];
    size_t queued = 0;
    for (size_t place = 0; place < options->count; place++)
        APPEND(queue, queued, (Slot){place});
    bool finished = true, accepted[GROUP] = {0};
    for (size_t next = 0; finished && next < queued;) {
        size_t count = 0, settled = 0;
        // A small first group gives early results, but mutants above the last cell cost less than another cache.
        for (size_t size = GROUP, start = next; next < queued && count < size; next++) {
            Slot slot = queue[next];
            mutants[count] = mutant_new(running->model, recipe_for(options, slot), running->steps);
            while (mutant_is_inert(&mutants[count]) && !options->named && slot.attempts + 1 < ATTEMPTS) {
                mutant_free(&mutants[count]);
                slot.attempts++;
                mutants[count] = mutant_new(running->model, recipe_for(options, slot), running->steps);
            }
            if (start == 0 && mutants[count].first_layer <= running->model->cells[running->model->cell_count - 1].layer)
                size = FIRST_GROUP;
            if (mutant_is_inert(&mutants[count]) && !options->named)
                mutant_free(&mutants[count]);
            else
                slots[count++] = slot;
        }
        finished = try_group(running, mutants, count, accepted, listed, listed_count);
        for (size_t k = 0; k < count; k++) {
            analysis->rejected += finished && !accepted[k];
            if (!accepted[k] && slots[k].attempts + 1 < ATTEMPTS)
                APPEND(queue, queued, (Slot){slots[k].place, slots[k].attempts + 1});
            else
                settled++;
            mutant_free(&mutants[k]);
        }
        progress_advance(running->progress, settled);
    }
    free(queue);
    return finished;
}

// Runs listed mutants on some tests, and keeps either their last output rows or their findings.
static bool run_listed(Running *running, const Recipe *recipes, size_t count, const size_t *sample, size_t sample_count,
                       float *rows) {
    size_t width = running->analysis->oracle.task->width;
    bool finished = true;
    for (size_t first = 0; finished && first < count; first += GROUP) {
        Mutant mutants[GROUP];
        size_t size = MIN(GROUP, count - first);
        for (size_t k = 0; k < size; k++)
            mutants[k] = mutant_new(running->model, recipes[first + k], running->steps);
        Group group = group_new(mutants, size, &running->tests, rows);
        finished = rows ? bench_run(running->bench, &running->tests, sample, sample_count, &group)
                        : run_group(running, &group);
        for (size_t k = 0; k < size; k++) {
            for (size_t s = 0; rows && s < sample_count; s++)
                memcpy(rows + ((first + k) * sample_count + s) * width,
                       group.outputs + (k * running->tests.count + sample[s] + 1) * running->output_size - width,
                       width * sizeof(float));
            if (finished && !rows)
                publish(running, &group, k);
        }
        for (size_t k = 0; k < size; k++)
            mutant_free(&mutants[k]);
        group_free(&group);
    }
    return finished;
}

static void inherit(Running *running, Recipe recipe, const Finding *from) {
    Analysis *analysis = running->analysis;
    Mutant mutant = mutant_new(running->model, recipe, running->steps);
    analysis->findings[analysis->done] = (Finding){recipe,
                                                   mutant_describe(running->model, &mutant),
                                                   NOT_FOUND,
                                                   from->kills,
                                                   from->classes_killed,
                                                   duplicate(from->by_class, analysis->classes, sizeof(uint32_t)),
                                                   duplicate(from->killers, divide_up(analysis->test_count, 8), 1),
                                                   .inherited = true};
    analysis->plain_multiply_adds += running->plain_cost * running->plain_tests;
    analysis->done++;
    mutant_free(&mutant);
}

// One usable test of each class, in the order of the classes.
static size_t sample_classes(const Analysis *analysis, size_t *sample) {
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

static bool run_dmsharp(Running *running) {
    Analysis *analysis = running->analysis;
    const Task *task = analysis->oracle.task;
    size_t count = 0, *sample = NEW(size_t, analysis->classes), tests = sample_classes(analysis, sample), tested = 0;
    Recipe *recipes = NEW(Recipe, 2 * analysis->options.count), *chosen = recipes + analysis->options.count;
    bool finished = draw_mutants(running, recipes, &count);
    float *rows = NEW(float, count *tests * task->width), *spectra = NEW(float, count *tests * task->classes),
          *p = NEW(float, tests * task->classes);
    size_t *representatives = NEW(size_t, 2 * count), *places = representatives + count;
    finished = finished && run_listed(running, recipes, count, sample, tests, rows);
    for (size_t k = 0; finished && k < count; k++) {
        for (size_t s = 0; s < tests; s++)
            task_probabilities(task, rows + (k * tests + s) * task->width, p + s * task->classes);
        take_spectra(p, tests, task->classes, spectra + k * tests * task->classes);
    }
    choose_representatives(spectra, finished ? count : 0, tests, task->classes, analysis->options.seed,
                           representatives);
    for (size_t k = 0; finished && k < count; k++)
        if (representatives[k] == k)
            chosen[places[k] = tested++] = recipes[k];
    finished = finished && run_listed(running, chosen, tested, NULL, 0, NULL);
    for (size_t k = 0; finished && k < count; k++)
        if (representatives[k] != k)
            inherit(running, recipes[k], &analysis->findings[places[representatives[k]]]);
    free(sample);
    free(recipes);
    free(rows);
    free(spectra);
    free(p);
    free(representatives);
    return finished;
}

static void choose_tests(Running *running) {
    Analysis *analysis = running->analysis;
    const AnalysisOptions *options = &analysis->options;
    size_t count = analysis->test_count;
    running->chosen = NEW(size_t, count);
    double *keys = NEW(double, count);
    // Tests that the original gets wrong kill nothing, and are run only where their outputs are wanted.
    bool all = running->filters_on_tests || options->keep_outputs || options->named;
    for (size_t test = 0; test < count; test++) {
        size_t class = analysis->test_classes[test];
        keys[test] =
            class == NOT_FOUND ? NAN
            : options->score_only
                ? closeness(analysis->oracle.task, prediction_of(&running->tests.outputs, test)) - 2 * (double)class
                : 0;
    }
    order_descending(keys, count, running->chosen);
    running->chosen_count = all && !options->score_only ? count : analysis->usable;
    free(keys);
}

static bool prepare_filter(Running *running, Workers workers, Error *error) {
    const Analysis *analysis = running->analysis;
    const AnalysisOptions *options = &analysis->options;
    running->filters_on_tests = analysis_is_full(analysis) && options->filter_count == analysis->test_count;
    for (size_t k = 0; running->filters_on_tests && k < options->filter_count; k++)
        running->filters_on_tests = options->filter[k].source == analysis->tests[k].source &&
                                    options->filter[k].position == analysis->tests[k].position;
    if (options->filter_count &&
        !tests_init(&running->filter, analysis->engine, options->filter, options->filter_count, workers, error))
        return false;
    for (size_t test = 0; test < options->filter_count; test++)
        running->filter_right +=
            tests_is_right(&running->filter, &analysis->oracle, test, prediction_of(&running->filter.outputs, test));
    return true;
}

static bool prepare(Running *running, Workers workers, Error *error) {
    Analysis *analysis = running->analysis;
    if (!tests_init(&running->tests, analysis->engine, analysis->tests, analysis->test_count, workers, error) ||
        !prepare_filter(running, workers, error))
        return false;
    analysis->labelled = running->tests.labelled;
    for (size_t test = 0; test < analysis->test_count; test++) {
        bool right =
            tests_is_right(&running->tests, &analysis->oracle, test, prediction_of(&running->tests.outputs, test));
        analysis->test_classes[test] = right ? tests_class(&running->tests, analysis->oracle.task, test) : NOT_FOUND;
        analysis->usable += right;
    }
    if (!analysis->usable)
        return FAIL(error,
                    "the model gets none of the %s right, so none can kill a mutant; check the labels and the scale "
                    "with predict",
                    counted(analysis->test_count, "input").text);
    running->output_size = running->tests.outputs.shape.steps * running->tests.outputs.shape.width;
    Run *run = run_new(analysis->engine, 1, running->steps, KEEP_NONE, error);
    if (!run)
        return false;
    run_forward(run);
    running->plain_cost = run->multiply_adds;
    run_free(run);
    choose_tests(running);
    return (!analysis->options.keep_outputs ||
            (analysis->outputs = allocate_checked(size_product(analysis->options.count, analysis->test_count),
                                                  running->output_size * sizeof(float), error))) &&
           (running->bench = bench_new(analysis, workers, error));
}

bool analysis_run(Analysis *analysis, Workers workers, Error *error) {
    Running running = {analysis, engine_model(analysis->engine), .progress = workers.progress,
                       .steps = analysis->tests[0].source->steps};
    bool ok = prepare(&running, workers, error);
    if (ok) {
        running.plain_tests = running.chosen_count;
        if (analysis->options.approximation == APPROX_BSS)
            running.chosen_count = boundary_tests(analysis, &running.tests, running.chosen);
        progress_begin(workers.progress, "running mutants", analysis->options.count);
        analysis->cancelled = !(analysis->options.approximation == APPROX_DMSHARP ? run_dmsharp(&running)
                                                                                  : draw_mutants(&running, NULL, NULL));
    }
    if (ok && !analysis->done)
        ok = analysis->cancelled ? FAIL(error, "cancelled before any mutant was finished")
             : analysis->rejected
                 ? FAIL(error,
                        "the filter rejected all %zu mutants drawn, as too inaccurate; lower --ratio, or give "
                        "--no-filter",
                        (size_t)analysis->rejected)
                 : FAIL(error, "these operators leave the weights as they are; choose others, or raise --ratio");
    bench_free(running.bench);
    tests_free(&running.tests);
    tests_free(&running.filter);
    free(running.chosen);
    return ok;
}
