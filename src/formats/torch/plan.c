// Fills in the steps without weights around the ordered modules: from the file where it says, and then from --head.
#include "formats/torch/torch.h"
#include "rnnscope/base/memory.h"

#include <string.h>

// A layer that takes two or three times the recurrent width more often reads joined vectors than so few steps.
enum { MOST_JOINED = 3 };

size_t plan_find(const Plan *plan, ModuleKind kind) {
    for (size_t k = plan->count; k-- > 0;)
        if (plan->steps[k].kind == kind)
            return k;
    return NOT_FOUND;
}

static void add(Plan *plan, Module step) {
    APPEND(plan->steps, plan->count, step);
}

static bool is_weightless(const Module *module) {
    return module->kind == MODULE_ACTIVATION || module->kind == MODULE_POOL;
}

// The module next to this one in its Sequential, or NULL.
static const Module *beside(const Net *net, const Module *module, int way) {
    size_t index = (size_t)(module - net->modules) + (size_t)way;
    return index < net->count && module->sequence && net->modules[index].sequence == module->sequence
               ? &net->modules[index]
               : NULL;
}

static const Module *chained_beside(const Net *net, const Module *module, int way) {
    do
        module = beside(net, module, way);
    while (module && !module_is_chained(module));
    return module;
}

// The first module of a kind whose place no Sequential gives. Those that usually end a model do not count.
static const Module *find_loose(const Net *net, ModuleKind kind) {
    for (const Module *module = net->modules; module < net->modules + net->count; module++)
        if (module->kind == kind && module->activation.kind < ACTIVATION_SOFTMAX &&
            !activation_is_sigmoid(module->activation.kind) && !chained_beside(net, module, -1) &&
            !chained_beside(net, module, 1))
            return module;
    return NULL;
}

// Before a layer with weights, what the model holds loose goes after the Linear or Conv1d that was left bare.
static void add_loose(const Net *net, const Module *next, Plan *plan) {
    size_t end = plan->count;
    while (end && module_is_norm(&plan->steps[end - 1]))
        end--;
    Module bare = end ? plan->steps[end - 1] : (Module){0};
    if ((bare.kind != MODULE_LINEAR && bare.kind != MODULE_CONV) || module_is_norm(next) ||
        (bare.object && bare.sequence && bare.sequence == next->sequence))
        return;
    const Module *activation = find_loose(net, MODULE_ACTIVATION), *pool = find_loose(net, MODULE_POOL);
    if (activation)
        add(plan, *activation);
    if (pool && bare.kind == MODULE_CONV)
        add(plan, *pool);
}

static void add_with_neighbours(const Net *net, const Module *step, Plan *plan) {
    const Module *module = net->modules;
    while (module->name != step->name)
        module++;
    const Module *first = module;
    for (bool leads = !chained_beside(net, module, -1); leads && beside(net, first, -1);)
        first--;
    for (; first < module; first++)
        if (is_weightless(first))
            add(plan, *first);
    add_loose(net, step, plan);
    add(plan, *step);
    while ((module = beside(net, module, 1)) && !module_is_chained(module))
        if (is_weightless(module))
            add(plan, *module);
}

// What the file says or hints at, with no head yet.
static Plan plan_from_file(const Net *net, const Plan *order) {
    Plan plan = {0};
    for (size_t k = 0; k < order->count; k++)
        add_with_neighbours(net, &order->steps[k], &plan);
    while (plan.count && plan.steps[plan.count - 1].guessed)
        plan.count--;
    return plan;
}

static bool has_word(const HeadWord *words, size_t count, ModuleKind kind) {
    for (size_t k = 0; k < count; k++)
        if (words[k].module.kind == kind)
            return true;
    return false;
}

// Pairs words with the modules of a stretch of the file's plan.
typedef struct {
    const Net *net;
    const Module *at, *end;
    bool places_norms; // else they stay where the file has them
    Plan *plan;
} Match;

static bool needs_no_word(const Match *match) {
    return match->at->kind == MODULE_EMBEDDING || (module_is_norm(match->at) && !match->places_norms);
}

static void take_adjacent(Match *match) {
    for (; match->at < match->end && needs_no_word(match); match->at++)
        add(match->plan, *match->at);
}

// Moves to the next module that needs a word, dropping the file's activations, which the words replace.
static bool reach_next(Match *match) {
    for (take_adjacent(match); match->at < match->end && is_weightless(match->at); take_adjacent(match))
        match->at++;
    return match->at < match->end;
}

static Module weightless_step(const Net *net, const HeadWord *word) {
    Module step = word->module;
    for (size_t k = 0; step.kind == MODULE_ACTIVATION && !word->sets_activation && k < net->count; k++)
        if (net->modules[k].kind == MODULE_ACTIVATION && net->modules[k].activation.kind == step.activation.kind)
            return (Module){.kind = MODULE_ACTIVATION, .activation = net->modules[k].activation};
    return step;
}

static bool take_module(Match *match, const HeadWord *word, Error *error) {
    const Module *wanted = &word->module;
    if (!reach_next(match))
        return FAIL_USAGE(error, "it names more layers than there are");
    Module step = *match->at++;
    if ((step.kind != wanted->kind && !(module_is_norm(&step) && module_is_norm(wanted))) ||
        (wanted->name && !string_equal(wanted->name, step.name)))
        return FAIL_USAGE(error, "it has another layer where %s comes", module_label(&step));
    if (word->sets_activation && step.cell == LAYER_RNN)
        step.activation = wanted->activation;
    else if (word->sets_activation && wanted->activation.kind != ACTIVATION_TANH)
        return FAIL_USAGE(error, "only a plain RNN takes relu, and %s is not one", module_label(&step));
    step.is_named = wanted->name != NULL;
    step.is_stated = word->sets_activation || word->sets_padding || word->sets_stride || word->sets_dilation;
    if (word->sets_padding) {
        step.window.pad_same = wanted->window.pad_same;
        step.window.pad_before = step.window.pad_after = wanted->window.pad_before;
    }
    step.window.stride = word->sets_stride ? wanted->window.stride : step.window.stride;
    step.window.dilation = word->sets_dilation ? wanted->window.dilation : step.window.dilation;
    add(match->plan, step);
    return true;
}

static bool match_words(Match match, const HeadWord *words, size_t count, Error *error) {
    match.places_norms = has_word(words, count, MODULE_LAYER_NORM);
    for (size_t k = 0; k < count; k++) {
        if (words[k].module.kind != MODULE_HEAD && words[k].module.kind != MODULE_REPEAT)
            take_adjacent(&match);
        if (!module_is_chained(&words[k].module))
            add(match.plan, weightless_step(match.net, &words[k]));
        else if (!take_module(&match, &words[k], error))
            return false;
    }
    while (reach_next(&match)) {
        if (match.at->kind != MODULE_RECURRENT) // the last rnn stands for the rest of the stack
            return FAIL_USAGE(error, "it leaves out %s", module_label(match.at));
        if (!take_module(&match, &words[count - 1], error))
            return false;
    }
    return true;
}

static void add_all(Plan *plan, const Module *first, const Module *end) {
    for (; first < end; first++)
        add(plan, *first);
}

// With no linear among the words, the file's layers go after the head and before the activations that follow it.
static void add_tail_around(const Match *tail, const HeadWord *words, size_t count) {
    size_t k = 0;
    for (; has_word(words + k, count - k, MODULE_HEAD); k++)
        add(tail->plan, weightless_step(tail->net, &words[k]));
    const Module *end = tail->end;
    while (k < count && end > tail->at && end[-1].kind == MODULE_ACTIVATION)
        end--;
    add_all(tail->plan, tail->at, end);
    for (; k < count; k++)
        add(tail->plan, weightless_step(tail->net, &words[k]));
}

// The module that the recurrent outputs first fail to fit, or NULL.
static const Module *find_widened(const Plan *plan) {
    const Module *recurrent = plan_last_rnn(plan);
    for (const Module *step = recurrent + 1; step < plan->steps + plan->count; step++)
        if (module_is_chained(step) && (step->inputs != recurrent->outputs || !module_is_norm(step)))
            return step->inputs == recurrent->outputs ? NULL : step;
    return NULL;
}

size_t plan_widening(const Plan *plan) {
    const Module *widened = find_widened(plan);
    return widened ? widened->inputs / plan_last_rnn(plan)->outputs : 1;
}

static Module default_head(const Net *net, const Plan *known) {
    Module head = {.kind = MODULE_HEAD, .head = HEAD_LAST, .guessed = true};
    for (size_t k = 0; k < net->count; k++)
        if (net->modules[k].kind == MODULE_HEAD)
            head.head = net->modules[k].head;
    head.head = find_widened(known) ? HEAD_FLATTEN : head.head;
    return head;
}

// A norm of the recurrent width can only run before the steps are flattened, or the poolings joined.
static void widen_after_norms(Plan *plan) {
    size_t width = plan_last_rnn(plan)->outputs;
    Module *head = plan_head(plan);
    bool widens = head->head == HEAD_FLATTEN || head->head == HEAD_JOINED;
    for (Module *step = head + 1; widens && step < plan->steps + plan->count; step++) {
        if (module_is_chained(step) && step->inputs != width)
            return;
        if (module_is_norm(step)) {
            Module flatten = *head;
            memmove(head, head + 1, (size_t)(step - head) * sizeof *head);
            *(head = step) = flatten;
        }
    }
}

static size_t count_parts(const Module *head, HeadKind kind) {
    size_t count = 0;
    for (size_t k = 0; k < head->part_count; k++)
        count += head->parts[k] == kind;
    return count;
}

// Whether the next layer takes as many vectors as the head joins.
static bool check_joined(const Plan *plan, size_t vectors, Error *error) {
    const Module *head = plan_head(plan), *next = head;
    size_t width = vectors * plan_last_rnn(plan)->outputs;
    while (next < plan->steps + plan->count && !module_is_chained(next))
        next++;
    for (const Module *step = plan_last_rnn(plan); step < head; step++)
        if (step->kind == MODULE_LINEAR)
            return FAIL_USAGE(error, "%s must come before the Linear layers", head->word);
    return next == plan->steps + plan->count || next->inputs == width ||
           FAIL_USAGE(error, "%s gives %zu values, and %s takes %zu", head->word, width, module_label(next),
                      next->inputs);
}

static bool check_head(const Net *net, const Plan *plan, Error *error) {
    const Module *head = plan_head(plan), *widened = find_widened(plan);
    const Module *recurrent = plan_last_rnn(plan);
    size_t steps = plan_widening(plan);
    if (widened && head->guessed && (steps <= MOST_JOINED || steps == recurrent->depth))
        return net_refuse(net, error,
                          "%s takes %zu times the width of %s, and only forward() knows what it joins; say so with "
                          "--head, as in %s%s or flatten",
                          module_label(widened), steps, module_label(recurrent),
                          steps == 2   ? "mean+max"
                          : steps == 3 ? "last+mean+max"
                                       : "",
                          steps != recurrent->depth ? ""
                          : steps <= MOST_JOINED    ? ", states"
                                                    : "states");
    if (plan->packed && (head->head == HEAD_LAST || count_parts(head, HEAD_LAST)) && recurrent->directions == 2)
        return FAIL_USAGE(error, "packed takes final rather than last on a bidirectional layer");
    if (plan->packed && head->head == HEAD_JOINED && count_parts(head, HEAD_LAST) && head != recurrent + 1)
        return FAIL_USAGE(error, "with packed, %s must come straight after the recurrent layers", head->word);
    if (head->head == HEAD_JOINED || head->head == HEAD_STATES)
        return check_joined(plan, head->part_count + count_parts(head, HEAD_STATES) * (recurrent->depth - 1), error);
    if (widened && (head->head != HEAD_FLATTEN || head > widened))
        return FAIL_USAGE(
            error,
            "%s takes %zu values and %s gives %zu a step, so it needs flatten before it, or a join such as mean+max",
            module_label(widened), widened->inputs, module_label(recurrent), recurrent->outputs);
    if (!widened && head->head == HEAD_FLATTEN)
        return FAIL_USAGE(error, "flatten needs a Linear that takes several steps of %zu values", recurrent->outputs);
    if (head->head == HEAD_FINAL && head != recurrent + 1)
        return FAIL_USAGE(error, "final must come straight after the recurrent layers");
    return true;
}

static bool apply_spec(const Net *net, const Plan *known, const HeadSpec *spec, Plan *plan, Error *error) {
    const Module *after = &known->steps[plan_find(known, MODULE_RECURRENT) + 1];
    Match encoder = {net, known->steps, after, .plan = plan},
          tail = {net, after, known->steps + known->count, .plan = plan};
    static const HeadWord no_words[1];
    size_t count = spec->count - spec->encoder_words;
    const HeadWord *words = count ? spec->words + spec->encoder_words : no_words;
    if (!spec->encoder_words)
        add_all(plan, encoder.at, encoder.end);
    else if (!match_words(encoder, spec->words, spec->encoder_words, error))
        return false;
    if (!has_word(words, count, MODULE_HEAD))
        add(plan, default_head(net, known));
    if (has_word(words, count, MODULE_LINEAR) || has_word(words, count, MODULE_LAYER_NORM)) {
        if (!match_words(tail, words, count, error))
            return false;
    } else if (count) {
        add_tail_around(&tail, words, count);
    } else {
        add_all(plan, tail.at, tail.end);
    }
    widen_after_norms(plan);
    return check_head(net, plan, error);
}

static void explain_mismatch(const Net *net, const Plan *known, const HeadSpec *spec, Error *error) {
    size_t after = plan_find(known, MODULE_RECURRENT) + 1;
    char *encoder = plan_words(known, 0, spec->encoder_words ? after : 0),
         *tail = plan_words(known, after, known->count);
    FAIL_USAGE(error, "--head does not fit the weights: %s; one that fits is %s%s%s%s%s", error->message, encoder,
               *encoder ? "," : "", head_name(default_head(net, known).head), *tail ? "," : "", tail);
    free(encoder);
    free(tail);
}

bool plan_make(const Net *net, const Plan *order, const HeadSpec *spec, Plan *plan, Error *error) {
    *plan = (Plan){.packed = spec->packed};
    Plan known = plan_from_file(net, order);
    bool ok = apply_spec(net, &known, spec, plan, error);
    if (!ok && error->status == STATUS_USAGE)
        explain_mismatch(net, &known, spec, error);
    free(known.steps);
    return ok;
}
