// Puts the modules in order. Shapes decide which orders are possible; among those, the one that least contradicts the
// names and the order of definition wins.
#include "formats/torch/torch.h"
#include "rnnscope/base/memory.h"

#include <limits.h>
#include <string.h>

// What each oddity adds to the cost of an order.
enum {
    SLIGHT = 1,
    AGAINST_NAMES = 3,
    AGAINST_FILE = 4,
    NEARLY_AS_LIKELY = 3,
    AGAINST_NUMBERS = 10,
    FLATTENING = 20,
    LEFT_OUT = 10000,
    IMPLAUSIBLE = 100000, // taken only when --head asks for it
};
enum { MOST_TRIES = 200000 };
static const char EMBEDDING_WORDS[] = "emb embed embeds embedding embeddings embedder wte lookup";

typedef struct {
    const Module *module;
    int stage;   // by its name: -1 for early, 1 for late
    long number; // at the end of its name, or -1
    bool named_embedding, named_linear;
    bool is_tied, looks_like_branch;
    bool may_be_unused;
} OrderedModule;

typedef struct {
    const Net *net;
    const HeadSpec *spec; // the order must suit this, unless it is NULL
    OrderedModule links[MOST_CHAINED];
    size_t count;
    int inversions[MOST_CHAINED][MOST_CHAINED]; // the cost of running one link anywhere before another
    bool used[MOST_CHAINED];
    Module order[MOST_CHAINED], best[MOST_CHAINED];
    size_t best_length;
    int best_cost, second_cost, limit;
    size_t tries;
} Search;

// Where a partial order has got to.
typedef struct {
    size_t length, recurrent_left;
    int cost;
    bool may_flatten;
} Progress;

// A state_dict keeps the modules that forward() never calls. One may be left out when --head gives every Linear by its
// name, or for a recurrent module, every rnn.
static bool may_be_unused(const HeadSpec *spec, const Module *module) {
    ModuleKind kind = module->kind == MODULE_RECURRENT ? MODULE_RECURRENT : MODULE_LINEAR;
    size_t words = 0, named = 0;
    for (size_t k = 0; k < spec->count; k++) {
        words += spec->words[k].module.kind == kind;
        named += spec->words[k].module.kind == kind && spec->words[k].module.name;
    }
    return words && named == words && !spec_names(spec, module->name);
}

static OrderedModule link_of(const HeadSpec *spec, const Module *module) {
    const char *name = module->name, *digits = name + strlen(name);
    while (digits > name && strchr(DIGITS, digits[-1]))
        digits--;
    OrderedModule link = {module, .number = *digits && digits != name_leaf(name) ? strtol(digits, NULL, 10) : -1};
    link.may_be_unused = may_be_unused(spec, module);
    link.named_embedding = name_has(name, EMBEDDING_WORDS);
    link.named_linear = name_has(name, "fc linear dense proj projection");
    if (module->kind != MODULE_RECURRENT)
        link.stage =
            name_has(name, "out output head classifier decoder final logits regressor readout post") -
            (link.named_embedding || link.number == 0 || name_has(name, "in input inp pre front stem encoder"));
    return link;
}

static int inversion_cost(const Search *search, size_t first, size_t second) {
    const OrderedModule *a = &search->links[first], *b = &search->links[second];
    const Module *x = a->module, *y = b->module;
    if (x->sequence && x->sequence == y->sequence)
        return first > second ? IMPLAUSIBLE : 0;
    if (strpbrk(x->name, DIGITS) && strpbrk(y->name, DIGITS) && names_differ_only_in_digits(x->name, y->name))
        return name_compare(x->name, y->name) > 0 ? AGAINST_NUMBERS : 0;
    bool numbered = a->number >= 0 && b->number >= 0 && (module_is_norm(x) || module_is_norm(y));
    return (search->net->ordered && first > second ? AGAINST_FILE : 0) + (a->stage > b->stage ? AGAINST_NAMES : 0) +
           (numbered && (a->number > b->number || (a->number == b->number && module_is_norm(x))) ? SLIGHT : 0);
}

static bool share_weight(const Module *a, const Module *b) {
    const Array *x = module_tensor(a, "weight"), *y = module_tensor(b, "weight");
    return a != b && x && y && x->bytes == y->bytes;
}

static void compare_links(Search *search) {
    for (size_t a = 0; a < search->count; a++) {
        OrderedModule *link = &search->links[a];
        for (size_t b = 0; b < search->count; b++) {
            const Module *other = search->links[b].module;
            search->inversions[a][b] = inversion_cost(search, a, b);
            link->is_tied = link->is_tied || share_weight(link->module, other);
            // A second output layer can fit in front by chance, when the model predicts its own input.
            if (other->kind == MODULE_RECURRENT && other->outputs == link->module->inputs && link->stage >= 0 &&
                link->module->inputs != link->module->outputs && (b < a || !search->net->ordered))
                link->looks_like_branch = true;
        }
    }
}

static int linear_cost(const OrderedModule *link, Progress at) {
    int cost = 0;
    if (link->module->may_embed && link->named_embedding && !link->is_tied)
        cost += at.length ? IMPLAUSIBLE : AGAINST_NUMBERS;
    if (at.recurrent_left && !at.length && link->looks_like_branch)
        cost += IMPLAUSIBLE;
    return cost + (link->module->may_embed ? SLIGHT : 0) + (at.recurrent_left ? SLIGHT : 0);
}

// With nothing else to go by, a norm follows the recurrent stack.
static int norm_cost(const Search *search, const OrderedModule *link, const Module *previous, Progress at) {
    if (!previous || module_is_norm(previous) || at.length + 1 == search->count)
        return 2 * SLIGHT;
    return link->number < 0 && (at.recurrent_left || previous->kind != MODULE_RECURRENT) ? SLIGHT : 0;
}

// The cost of `step` coming next, or -1 if it cannot.
static int step_cost(const Search *search, const OrderedModule *link, const Module *step, Progress at) {
    const Module *previous = at.length ? &search->order[at.length - 1] : NULL;
    if (step->kind == MODULE_EMBEDDING)
        return previous ? -1 : link->named_linear && link->module->may_embed ? AGAINST_NUMBERS : 0;
    if (step->kind == MODULE_CONV && !at.recurrent_left)
        return -1;
    int cost = 0;
    if (previous && previous->outputs != step->inputs) {
        if (!at.may_flatten || !previous->outputs || step->inputs % previous->outputs)
            return -1;
        cost += FLATTENING;
    }
    if (module_is_norm(step))
        cost += norm_cost(search, link, previous, at);
    return cost + (step->kind == MODULE_LINEAR ? linear_cost(link, at) : 0);
}

// Whether the order may end here, without the modules that it has not used.
static bool may_end(const Search *search) {
    bool has_recurrent = false;
    for (size_t k = 0; k < search->count; k++) {
        if (!search->used[k] && !(search->spec && search->links[k].may_be_unused))
            return false;
        has_recurrent = has_recurrent || (search->used[k] && search->links[k].module->kind == MODULE_RECURRENT);
    }
    return has_recurrent;
}

static void consider(Search *search, size_t length, int cost) {
    if (search->spec) {
        Plan plan;
        Error ignored;
        bool suits = plan_make(search->net, &(Plan){search->order, length}, search->spec, &plan, &ignored);
        free(plan.steps);
        search->tries += search->count;
        if (!suits)
            return;
    }
    search->second_cost = MIN(search->second_cost, MAX(cost, search->best_cost));
    if (cost < search->best_cost) {
        search->best_cost = cost;
        search->limit = MIN(search->limit, cost + NEARLY_AS_LIKELY);
        search->best_length = length;
        memcpy(search->best, search->order, length * sizeof(Module));
    }
}

static void extend(Search *search, Progress at);

static void try_step(Search *search, size_t index, Module step, Progress at) {
    int cost = step_cost(search, &search->links[index], &step, at);
    if (cost < 0)
        return;
    for (size_t later = 0; later < search->count; later++)
        cost += search->used[later] || later == index ? 0 : search->inversions[index][later];
    bool is_recurrent = step.kind == MODULE_RECURRENT;
    bool keeps_width = module_is_norm(&step) && at.length && search->order[at.length - 1].outputs == step.inputs;
    Progress next = {at.length + 1, at.recurrent_left - is_recurrent, at.cost + cost};
    next.may_flatten = !next.recurrent_left && (is_recurrent || (at.may_flatten && keeps_width));
    search->order[at.length] = step;
    search->used[index] = true;
    extend(search, next);
    search->used[index] = false;
}

static void extend(Search *search, Progress at) {
    if (at.cost > search->limit || search->tries++ > MOST_TRIES)
        return;
    if (may_end(search))
        consider(search, at.length, at.cost + (int)(search->count - at.length) * LEFT_OUT);
    for (size_t k = 0; k < search->count; k++) {
        if (search->used[k])
            continue;
        Module step = *search->links[k].module, embedding = step;
        if (step.may_embed) {
            embedding.kind = MODULE_EMBEDDING;
            embedding.outputs = step.inputs;
            try_step(search, k, embedding, at);
        }
        try_step(search, k, step, at);
    }
}

// Leaves search->best as it was when no order is found.
static bool find_order(Search *search, const HeadSpec *spec, int limit) {
    Progress start = {0};
    for (size_t k = 0; k < search->count; k++)
        start.recurrent_left += search->links[k].module->kind == MODULE_RECURRENT;
    search->spec = spec;
    search->limit = limit;
    search->best_cost = search->second_cost = INT_MAX;
    search->tries = 0;
    extend(search, start);
    return search->best_cost < INT_MAX;
}

static bool order_links(Search *search, const HeadSpec *spec, Plan *plan, Error *error) {
    compare_links(search);
    bool found = find_order(search, NULL, IMPLAUSIBLE - 1);
    if (spec->gives_order || (found && spec->count))
        found = find_order(search, spec, spec->gives_order ? INT_MAX : search->limit) || found;
    if (!found)
        return net_refuse(search->net, error,
                          "in no order does each module feed the next, as happens with branches and joined inputs; "
                          "save the modules of one path alone, or name those that run, as in --head last,linear:NAME");
    if (!plan_make(search->net, &(Plan){search->best, search->best_length}, spec, plan, error))
        return false;
    plan->ambiguous = search->second_cost - search->best_cost <= NEARLY_AS_LIKELY;
    return true;
}

bool torch_order(const Net *net, const HeadSpec *spec, Plan *plan, Error *error) {
    *plan = (Plan){0};
    Search *search = NEW(Search, 1);
    search->net = net;
    for (size_t k = 0; k < net->count; k++)
        if (module_is_chained(&net->modules[k]) && search->count++ < MOST_CHAINED)
            search->links[search->count - 1] = link_of(spec, &net->modules[k]);
    bool ok = search->count <= MOST_CHAINED
                  ? order_links(search, spec, plan, error)
                  : net_refuse(net, error, "it has more than %d modules with weights, the limit", MOST_CHAINED);
    free(search);
    return ok;
}
