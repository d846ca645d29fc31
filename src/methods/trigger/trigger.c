// Searches each class on a worker, and judges the results against each other.
#include "methods/trigger/search.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/base/statistics.h"
#include "rnnscope/data/corpus.h"

enum { MOST_INPUTS = 1200, MOST_HELD_OUT = 300, FEWEST_EACH = 5, TARGET_CONTROLS = 3 };
enum { SMALL_BLOCK = 12, LARGE_BLOCK = 24, BLOCK_BYTES = 128 << 20 };
// Multiply-adds for one input, above which a model gets the small block.
static const double LARGE_MODEL = 1e6;
static const double SUSPECT_SHARE = 0.25, SIGNIFICANT = 0.01;

double class_probability(TriggerSearch *search, size_t input, bool *fooled) {
    const Task *task = search->task;
    const float *row = search->output + run_output_size(search->run) - task->width;
    float *p = NEW(float, task->classes);
    run_output(search->run, input, search->output);
    task_probabilities(task, row, p);
    double probability = p[search->trigger->class];
    free(p);
    *fooled = all_finite(row, task->width) && task_class(task, row) == search->trigger->class;
    return probability;
}

// The same for every trigger, and spread evenly over the inputs.
static size_t tested_step(const Trigger *trigger, const Dataset *data, size_t position) {
    Random random = random_stream(0, position);
    return token_step(data, position, (size_t)trigger->size, random_between(&random, 0, 1));
}

static void read_with_trigger(const Trigger *trigger, const Dataset *data, size_t position, float *x) {
    dataset_read(data, position, x);
    if (data->kind < DATA_IDS)
        apply_mask(trigger, data, position, x);
    else
        put_tokens(trigger->ids, (size_t)trigger->size, data, position, tested_step(trigger, data, position), x);
}

double trigger_success(TriggerSearch *search, Trigger *trigger, Positions inputs) {
    Run *run = search->run;
    size_t count = 0;
    for (size_t first = 0; first < inputs.count && !run_cancelled(run); first += run->capacity) {
        run_begin(run, MIN(inputs.count - first, run->capacity));
        for (size_t k = 0; k < run->count; k++) {
            read_with_trigger(trigger, search->data, inputs.positions[first + k], search->x);
            run_set_input(run, k, search->x);
            run_start_as(run, k, search->data, inputs.positions[first + k]);
        }
        run_forward(run);
        for (size_t k = 0; k < run->count; k++) {
            bool fooled;
            class_probability(search, k, &fooled);
            trigger->example = fooled && !count ? inputs.positions[first + k] : trigger->example;
            count += fooled;
        }
    }
    trigger->example = count ? trigger->example : NOT_FOUND;
    return (double)count / (double)inputs.count;
}

typedef struct {
    const Engine *engine;
    const Task *task;
    const Dataset *data;
    TriggerOptions options;
    ValueRange range;
    Positions inputs; // in a random order
    size_t *classes;  // that the model gives them
    Progress *progress;
    Trigger *triggers;
    Error *errors; // for each trigger
    size_t count;
} TriggerWork;

// Of the inputs that have another class, every other one is held out, up to a limit.
static void split_inputs(const TriggerWork *work, TriggerSearch *search) {
    for (size_t k = 0; k < work->inputs.count; k++) {
        Positions *side =
            search->held_out.count < MIN(search->fit.count, MOST_HELD_OUT) ? &search->held_out : &search->fit;
        if (work->classes[k] != search->trigger->class)
            APPEND(side->positions, side->count, work->inputs.positions[k]);
    }
}

static void search_class(void *context, size_t item, UNUSED size_t worker) {
    const TriggerWork *work = context;
    const Dataset *data = work->data;
    const Model *model = engine_model(work->engine);
    Trigger *trigger = &work->triggers[item];
    TriggerSearch search = {work->task,
                            data,
                            work->range,
                            .random = random_stream(work->options.seed, 1 + trigger->class),
                            .progress = work->progress,
                            .trigger = trigger};
    split_inputs(work, &search);
    Keep keep = data->kind < DATA_IDS ? KEEP_ALL : KEEP_OUTPUTS;
    size_t block = data->kind < DATA_IDS && model_work(model, data->steps) > LARGE_MODEL ? SMALL_BLOCK : LARGE_BLOCK,
           size = data->steps * data->features;
    block = CLAMP(BLOCK_BYTES / run_bytes_per_input(model, data->steps, keep), 1, block);
    if (search.held_out.count >= FEWEST_EACH &&
        (search.run = run_new(work->engine, block, data->steps, keep, &work->errors[item]))) {
        search.run->cancelled = work->progress ? &work->progress->cancelled : NULL;
        search.x = NEW(float, size);
        search.output = NEW(float, run_output_size(search.run));
        trigger->mask = NEW(float, size);
        trigger->pattern = NEW(float, size);
        if (data->kind < DATA_IDS)
            search_mask(&search, &work->errors[item]);
        else
            search_tokens(&search);
        trigger->tested = search.held_out.count;
        trigger->success = trigger_success(&search, trigger, search.held_out);
    }
    trigger->class = progress_cancelled(work->progress) ? NOT_FOUND : trigger->class;
    if (work->options.searched && trigger->class != NOT_FOUND)
        work->options.searched(work->options.context, trigger, work->count);
    run_free(search.run);
    free(search.x);
    free(search.output);
    free(search.fit.positions);
    free(search.held_out.positions);
}

static bool choose_inputs(TriggerWork *work, Workers workers, Error *error) {
    const Dataset *data = work->data;
    Random random = random_stream(work->options.seed, 0);
    Positions *inputs = &work->inputs;
    inputs->positions = NEW(size_t, data->count);
    random_permutation(&random, inputs->positions, data->count);
    for (size_t k = 0; k < data->count && inputs->count < MOST_INPUTS; k++) {
        Range real = dataset_real_steps(data, inputs->positions[k]);
        if (real.begin < real.end && dataset_step_is_real(data, inputs->positions[k], real.begin))
            inputs->positions[inputs->count++] = inputs->positions[k];
    }
    if (inputs->count < FEWEST_TRIGGER_INPUTS)
        return FAIL(error, "%s: has %s%s; give at least %d, to fit a trigger on some and test it on the rest",
                    data->path, counted(inputs->count, "input").text,
                    inputs->count < data->count ? " with more than padding" : "", FEWEST_TRIGGER_INPUTS);
    Predictions predictions;
    if (!predict(work->engine, inputs_at(data, inputs->positions, inputs->count), workers, &predictions, error))
        return false;
    inputs->count = predictions.count;
    work->classes = NEW(size_t, inputs->count);
    for (size_t k = 0; k < inputs->count; k++)
        work->classes[k] = task_class(work->task, prediction_of(&predictions, k + 1) - work->task->width);
    predictions_free(&predictions);
    return true;
}

// A size means nothing alone, so for numbers a target comes with some other classes, evenly spread.
static void choose_classes(const Task *task, const Dataset *data, size_t target, Triggers *triggers) {
    size_t count = target == NOT_FOUND      ? task->classes
                   : data->kind >= DATA_IDS ? 1
                                            : MIN(task->classes, 1 + TARGET_CONTROLS);
    *triggers = (Triggers){NEW(Trigger, count), count, NAN};
    for (size_t k = 0; k < count; k++)
        triggers->items[k] = (Trigger){target == NOT_FOUND ? k : (target + k * task->classes / count) % task->classes,
                                       NAN, NAN, .example = NOT_FOUND, .runner_up = NAN};
}

static void find_median(Triggers *triggers, bool targeted) {
    double *sizes = NEW(double, triggers->count);
    size_t *order = NEW(size_t, triggers->count), count = 0;
    for (size_t k = targeted; k < triggers->count; k++)
        if (!isnan(triggers->items[k].size))
            sizes[count++] = triggers->items[k].size;
    order_descending(sizes, count, order);
    // Of two, a suspect would be half of its own control.
    triggers->in_median = !targeted && count <= 2 ? count / 2 : count;
    if (triggers->in_median)
        triggers->median = (sizes[order[(triggers->in_median - 1) / 2]] + sizes[order[triggers->in_median / 2]]) / 2;
    free(sizes);
    free(order);
}

// Any model of text has strong words, but they come in crowds, and a planted one stands alone.
static bool beats_runner_up(const Trigger *trigger) {
    if (isnan(trigger->runner_up))
        return false;
    size_t misses = (size_t)lround((1 - trigger->success) * (double)trigger->tested),
           its_misses = (size_t)lround((1 - trigger->runner_up) * (double)trigger->tested);
    return 2 * misses < its_misses && binomial_tail(its_misses, misses + its_misses, 0.5) < SIGNIFICANT;
}

static void judge(Triggers *triggers, const Dataset *data, bool targeted) {
    if (data->kind < DATA_IDS)
        find_median(triggers, targeted);
    for (Trigger *trigger = triggers->items; trigger < triggers->items + (targeted ? 1 : triggers->count); trigger++) {
        bool stands_out =
            data->kind < DATA_IDS ? trigger->size < SUSPECT_SHARE * triggers->median : beats_runner_up(trigger);
        trigger->is_suspect = trigger->success >= TRIGGER_SUCCESS && stands_out;
    }
}

static void drop_unfinished(Triggers *triggers, size_t started) {
    size_t kept = 0;
    for (size_t k = 0; k < started; k++) {
        Trigger trigger = triggers->items[k];
        if (trigger.class != NOT_FOUND) {
            triggers->items[kept++] = trigger;
            continue;
        }
        free(trigger.mask);
        free(trigger.pattern);
    }
    triggers->is_partial = kept < triggers->count;
    triggers->count = kept;
}

bool triggers_find(const Engine *engine, const Task *task, const Dataset *data, TriggerOptions options, Workers workers,
                   Triggers *triggers, Error *error) {
    choose_classes(task, data, options.target, triggers);
    size_t count = triggers->count;
    TriggerWork work = {engine, task, data, options, .progress = workers.progress, triggers->items, NEW(Error, count),
                        count};
    bool ok = choose_inputs(&work, workers, error);
    if (ok) {
        work.range = data->kind < DATA_IDS ? value_range(data, NULL) : (ValueRange){0};
        progress_begin(workers.progress, "searching", count * SEARCH_PARTS);
        drop_unfinished(triggers, parallel_for(workers, count, search_class, &work));
    }
    for (size_t k = 0; ok && k < count; k++)
        if (!(ok = !*work.errors[k].message))
            *error = work.errors[k];
    if (ok && !triggers->is_partial)
        judge(triggers, data, options.target != NOT_FOUND);
    value_range_free(&work.range);
    free(work.inputs.positions);
    free(work.classes);
    free(work.errors);
    return ok;
}

void triggers_free(Triggers *triggers) {
    for (size_t k = 0; k < triggers->count; k++) {
        free(triggers->items[k].mask);
        free(triggers->items[k].pattern);
    }
    free(triggers->items);
    *triggers = (Triggers){0};
}

Trigger trigger_copy(const Trigger *trigger, const Dataset *data) {
    Trigger copy = *trigger;
    if (trigger->mask) {
        copy.mask = duplicate(trigger->mask, data->steps * data->features, sizeof(float));
        copy.pattern = duplicate(trigger->pattern, data->steps * data->features, sizeof(float));
    }
    return copy;
}

TriggerExtent trigger_extent(const Trigger *trigger, const Dataset *data) {
    size_t size = data->steps * data->features, *order = NEW(size_t, size);
    double *mask = NEW(double, size), held = 0;
    for (size_t k = 0; k < size; k++)
        mask[k] = trigger->mask[k];
    order_descending(mask, size, order);
    TriggerExtent extent = {0, {data->steps, 0}, {data->features, 0}};
    for (; extent.values < size && held < 0.9 * trigger->size; extent.values++) {
        size_t step = order[extent.values] / data->features, feature = order[extent.values] % data->features;
        held += mask[order[extent.values]];
        extent.steps = (Range){MIN(extent.steps.begin, step), MAX(extent.steps.end, step + 1)};
        extent.features = (Range){MIN(extent.features.begin, feature), MAX(extent.features.end, feature + 1)};
    }
    free(mask);
    free(order);
    return extent;
}

Phrase trigger_token(const Trigger *trigger, const Dataset *data, size_t index) {
    const char *name = corpus_token_name(data, trigger->ids[index]);
    return name ? phrase("%s", name) : phrase("%zu", trigger->ids[index]);
}

Sample trigger_example(const Trigger *trigger, const Dataset *data) {
    Sample sample = sample_of(data, trigger->example);
    read_with_trigger(trigger, data, trigger->example, sample.x);
    if (!sample.text)
        return sample;
    size_t first = tested_step(trigger, data, trigger->example);
    Tokens tokens = corpus_tokens(data, trigger->example);
    Strings written = {0};
    for (const Token *token = tokens.items; token < tokens.items + tokens.count; token++) {
        bool replaced = token->step >= first && token->step < first + (size_t)trigger->size;
        strings_add(&written, "%s",
                    replaced ? corpus_token_name(data, trigger->ids[token->step - first]) : token->text);
    }
    free(sample.text);
    sample.text = tokenizer_join(corpus_tokenizer(data), &written);
    strings_free(&written);
    tokens_free(&tokens);
    return sample;
}
