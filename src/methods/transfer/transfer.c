// Makes one pair's change to other inputs, beside a control of the same size.
#include "methods/inspect/edits.h"
#include "methods/transfer/plan.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/random.h"
#include "rnnscope/data/corpus.h"
#include "rnnscope/methods/pair.h"

#include <math.h>
#include <string.h>

// Each input goes through the model as it is, changed, and with the control.
enum { VERSIONS = 3, INPUTS_IN_BLOCK = 8, FEWEST_TRANSFERS = 24, LOOKS_FOR_EACH = 4 };
// Multiply-adds: a second or two.
static const double WORK = 4e10;

// Those of its tokens that the model reads: not cut off, and not the zeros around bare ids.
static Range tokens_read(const Dataset *data, const Sample *sample, const Strings *tokens) {
    Tokens framed = sample->text ? corpus_frame(data, sample->text) : (Tokens){0};
    Range read = {0};
    for (size_t k = 0; k < tokens->count; k++)
        if (sample->text ? k < framed.count && framed.items[k].step != NOT_FOUND : !string_equal(tokens->items[k], "0"))
            read = (Range){read.end ? read.begin : k, k + 1};
    tokens_free(&framed);
    return read;
}

static void list_edits(ChangePlan *plan, const Dataset *a_source, const Dataset *b_source) {
    Strings from = sample_tokens(a_source, &plan->a), to = sample_tokens(b_source, &plan->b);
    Range read = tokens_read(a_source, &plan->a, &from);
    Alignment alignment = align_tokens(&from, &to);
    for (size_t k = 0, passed = 0; k < alignment.count; k++) {
        Pairing both = alignment.pairs[k];
        const char *old = both.a < from.count ? from.items[both.a] : NULL,
                   *new = both.b < to.count ? to.items[both.b] : NULL;
        double place = ((double)passed + (old ? 0.5 : 0) - (double)read.begin) / (double)MAX(read.end - read.begin, 1);
        bool pads = !plan->a.text && string_equal(old ? old : new, "0") && !(old && new);
        if (!string_equal(old, new) && !pads)
            APPEND(plan->edits, plan->edit_count, (TokenEdit){string_copy(old), string_copy(new), CLAMP(place, 0, 1)});
        passed += old != NULL;
    }
    free(alignment.pairs);
    strings_free(&from);
    strings_free(&to);
}

ChangePlan *change_plan(const Engine *engine, const Oracle *oracle, const Dataset *others, SampleRef a,
                        const float *a_answer, SampleRef b, const float *b_answer) {
    ChangePlan *plan = NEW(ChangePlan, 1);
    *plan = (ChangePlan){engine,
                         oracle->task,
                         oracle->delta,
                         others,
                         {a.source == others ? a.position : NOT_FOUND, b.source == others ? b.position : NOT_FOUND},
                         sample_to_read(a.source, a.position),
                         sample_to_read(b.source, b.position),
                         duplicate(a_answer, oracle->task->width, sizeof(float)),
                         duplicate(b_answer, oracle->task->width, sizeof(float))};
    if (!others || !others->count || others->kind == DATA_MOLECULES) // a part of a respelling is no molecule
        return plan;
    bool is_text = corpus_text(others, 0) != NULL;
    plan->fits = others->kind < DATA_IDS ? a.source->steps == others->steps && b.source->steps == others->steps
                                         : is_text == (plan->a.text != NULL) && is_text == (plan->b.text != NULL);
    if (plan->fits && others->kind >= DATA_IDS)
        list_edits(plan, a.source, b.source);
    return plan;
}

void change_plan_free(ChangePlan *plan) {
    if (!plan)
        return;
    for (size_t k = 0; k < plan->edit_count; k++) {
        free(plan->edits[k].from);
        free(plan->edits[k].to);
    }
    free(plan->edits);
    sample_free(&plan->a);
    sample_free(&plan->b);
    free(plan->a_answer);
    free(plan->b_answer);
    free(plan);
}

// As often as the other inputs use it. The caller frees it.
static char *random_token(const Dataset *data, Random *random) {
    Sample sample = sample_to_read(data, random_below(random, data->count));
    Strings tokens = sample_tokens(data, &sample);
    Range read = tokens_read(data, &sample, &tokens);
    char *token = read.end ? string_copy(tokens.items[read.begin + random_below(random, read.end - read.begin)]) : NULL;
    strings_free(&tokens);
    sample_free(&sample);
    return token;
}

// An edit goes to the token that it was made to, or failing that as far along the input. With `random`, it is the
// control: other tokens go in, and others are deleted.
static void make_edit(const Dataset *data, const TokenEdit *edit, Random *random, Strings *tokens, Range *read) {
    size_t length = read->end - read->begin, own = NOT_FOUND;
    for (size_t k = read->begin; k < read->end && own == NOT_FOUND; k++)
        own = string_equal(tokens->items[k], edit->from) ? k : own;
    if (!edit->to) {
        if (own != NOT_FOUND && length > 1) {
            strings_remove(tokens, random ? read->begin + random_below(random, length) : own);
            read->end--;
        }
        return;
    }
    char *token = random ? random_token(data, random) : string_copy(edit->to);
    size_t at = read->begin + (size_t)(edit->place * (double)length);
    if (token && edit->from) {
        string_replace(&tokens->items[own == NOT_FOUND ? MIN(at, read->end - 1) : own], token);
    } else if (token) {
        strings_add(tokens, "%s", token);
        char *added = tokens->items[tokens->count - 1];
        memmove(tokens->items + at + 1, tokens->items + at, (tokens->count - 1 - at) * sizeof(char *));
        tokens->items[at] = added;
        if (++read->end < tokens->count && !corpus_text(data, 0)) // it takes the room of some padding
            strings_remove(tokens, tokens->count - 1);
    }
    free(token);
}

static Sample with_edits(const ChangePlan *plan, const Sample *sample, Random *random) {
    Strings tokens = sample_tokens(plan->others, sample);
    Range read = tokens_read(plan->others, sample, &tokens);
    for (size_t k = 0; read.end && k < plan->edit_count; k++)
        make_edit(plan->others, &plan->edits[k], random, &tokens, &read);
    Sample edited = sample_with_tokens(plan->others, sample, &tokens);
    strings_free(&tokens);
    return edited;
}

// Adds b − a to the real steps, within the range. With `random`, it is the control: those amounts in another order.
static Sample with_difference(const ChangePlan *plan, ValueRange range, size_t position, const Sample *sample,
                              Random *random) {
    size_t features = plan->others->features, count = 0, *places = NEW(size_t, plan->others->steps * features);
    for (size_t step = MAX(plan->a.real.begin, plan->b.real.begin); step < MIN(plan->a.real.end, plan->b.real.end);
         step++)
        for (size_t k = 0, real = dataset_step_is_real(plan->others, position, step); real && k < features; k++)
            places[count++] = step * features + k;
    size_t *order = NEW(size_t, count);
    if (random)
        random_permutation(random, order, count);
    Sample changed = sample_copy(plan->others, sample);
    for (size_t k = 0; k < count; k++) {
        size_t to = places[k], from = random ? places[order[k]] : to;
        float own = sample->x[to], value = plan->b.x[from], amount = value - plan->a.x[from];
        // A value that the change took out of the range may leave it here too.
        float low = fminf(fminf(range.low[to % features], value), own),
              high = fmaxf(fmaxf(range.high[to % features], value), own);
        changed.x[to] = CLAMP(own + amount, low, high);
    }
    free(order);
    free(places);
    return changed;
}

// False for an input that the change leaves as it is, or that is one of the pair.
static bool set_versions(const ChangePlan *plan, ValueRange range, size_t position, Run *run, size_t first) {
    const Dataset *data = plan->others;
    size_t bytes = data->steps * data->features * sizeof(float);
    Random random = random_stream(1, position);
    Sample own = sample_of(data, position), versions[VERSIONS] = {own};
    for (size_t k = 1; k < VERSIONS; k++) {
        Random *control = k == 2 ? &random : NULL;
        versions[k] = data->kind < DATA_IDS ? with_difference(plan, range, position, &own, control)
                                            : with_edits(plan, &own, control);
    }
    bool is_copy = own.text ? string_equal(own.text, plan->a.text)
                            : data->kind < DATA_IDS && !memcmp(own.x, plan->a.x, bytes),
         counts = !is_of_pair(plan, position) && !is_copy && memcmp(own.x, versions[1].x, bytes) != 0;
    for (size_t k = 0; k < VERSIONS; k++) {
        run_set_sample(run, first + k, &versions[k]);
        sample_free(&versions[k]);
    }
    return counts;
}

static bool is_fooled(const ChangePlan *plan, const float *before, const float *after) {
    const Task *task = plan->task;
    double along = 0;
    for (size_t k = 0; k < task->width; k++)
        along += ((double)after[k] - before[k]) * ((double)plan->b_answer[k] - plan->a_answer[k]);
    return rows_differ(plan->task, plan->delta, before, after) &&
           (task->kind == TASK_REGRESS ? along > 0 : task_class(task, after) == task_class(task, plan->b_answer));
}

static void judge_versions(const ChangePlan *plan, const Run *run, size_t first, Transfer *transfer) {
    const Task *task = plan->task;
    size_t size = run_output_size(run);
    float *outputs = NEW(float, VERSIONS *size), *own = outputs + size - task->width;
    for (size_t k = 0; k < VERSIONS; k++)
        run_output(run, first + k, outputs + k * size);
    if (task->kind == TASK_REGRESS || task_class(task, own) != task_class(task, plan->b_answer)) {
        transfer->tried++;
        transfer->changed += is_fooled(plan, own, own + size);
        transfer->control += is_fooled(plan, own, own + 2 * size);
    }
    free(outputs);
}

static bool measure_transfer(const ChangePlan *plan, ValueRange range, Progress *progress, Transfer *transfer,
                             Error *error) {
    const Dataset *data = plan->others;
    Run *run = run_new(plan->engine, (size_t)VERSIONS * INPUTS_IN_BLOCK, data->steps, KEEP_OUTPUTS, error);
    if (!run)
        return false;
    run->cancelled = progress ? &progress->cancelled : NULL;
    carried_prepare(data, data->count, progress, false);
    double affordable = WORK / VERSIONS / model_work(run->model, data->steps);
    size_t most = (size_t)CLAMP(affordable, FEWEST_TRANSFERS, MOST_TRANSFERS),
           looks = MIN(data->count, LOOKS_FOR_EACH * most), *order = NEW(size_t, data->count);
    Random random = random_stream(0, 0);
    random_permutation(&random, order, data->count);
    for (size_t next = 0; next < looks && transfer->tried < most && !run_cancelled(run); next += INPUTS_IN_BLOCK) {
        size_t count = MIN(looks - next, INPUTS_IN_BLOCK);
        bool counts[INPUTS_IN_BLOCK];
        run_begin(run, VERSIONS * count);
        for (size_t k = 0; k < count; k++)
            counts[k] = set_versions(plan, range, order[next + k], run, VERSIONS * k);
        run_forward(run);
        for (size_t k = 0; k < count && transfer->tried < most && !run_cancelled(run); k++)
            if (counts[k])
                judge_versions(plan, run, VERSIONS * k, transfer);
    }
    transfer->measured = true;
    free(order);
    run_free(run);
    return true;
}

bool change_study(const ChangePlan *plan, Progress *progress, ChangeStudy *study, Error *error) {
    *study = (ChangeStudy){0};
    if (!plan->fits)
        return true;
    ValueRange range = {0};
    study->precedent = find_precedent(plan, progress, &range);
    bool ok = !rows_differ(plan->task, plan->delta, plan->a_answer, plan->b_answer) ||
              measure_transfer(plan, range, progress, &study->transfer, error);
    value_range_free(&range);
    if (progress_cancelled(progress))
        *study = (ChangeStudy){0};
    return ok;
}
