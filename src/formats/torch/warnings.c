// Signs that the model is not the chain that was made of its weights. Each is a warning, unless --head settles it.
#include "formats/torch/torch.h"
#include "rnnscope/base/memory.h"

#include <string.h>

// A Linear that takes up to this many times the recurrent width may well read joined vectors.
enum { FEW_STEPS = 6 };

// Whether --head has a word for the module, rather than leaving it to the shapes.
static bool is_spelled(const HeadSpec *spec, const Plan *plan, const Module *step) {
    return step > plan_last_rnn(plan) ? spec_spells_tail(spec) : spec->encoder_words > 0;
}

static bool share_sequence(const Module *a, const Module *b) {
    return a && b && a->sequence && a->sequence == b->sequence;
}

// The modules with weights other than norms, which keep the width whatever their place.
static size_t list_links(const Plan *plan, const Module **links) {
    size_t count = 0;
    for (const Module *step = plan->steps; step < plan->steps + plan->count; step++)
        if (module_is_chained(step) && !module_is_norm(step))
            links[count++] = step;
    return count;
}

// Whether the chain would fit as well without links first to last.
static bool is_optional(const Module **links, size_t count, size_t first, size_t last) {
    bool keeps_recurrent = false;
    for (size_t k = 0; k < count; k++)
        keeps_recurrent = keeps_recurrent || ((k < first || k > last) && links[k]->kind == MODULE_RECURRENT);
    const Module *before = first ? links[first - 1] : NULL, *after = last + 1 < count ? links[last + 1] : NULL;
    bool is_whole_head = !after && before && before->kind == MODULE_RECURRENT && links[first]->kind == MODULE_LINEAR;
    return links[first]->kind != MODULE_EMBEDDING && links[first]->inputs == links[last]->outputs && keeps_recurrent &&
           !is_whole_head && !share_sequence(before, links[first]) && !share_sequence(links[last], after);
}

static void doubt_equal_widths(const HeadSpec *spec, const Plan *plan, Strings *doubts) {
    const Module *links[MOST_CHAINED];
    size_t count = list_links(plan, links);
    for (size_t span = 0; span < count; span++) {
        for (size_t k = 0; k + span < count; k++) {
            if (is_spelled(spec, plan, links[k]) || !is_optional(links, count, k, k + span))
                continue;
            strings_add(doubts,
                        "%s%s%s takes and gives %zu values, so the weights fit as well if that is a branch, or unused",
                        module_label(links[k]), span ? " to " : "", span ? module_label(links[k + span]) : "",
                        links[k]->inputs);
            return;
        }
    }
}

static void doubt_stack(const HeadSpec *spec, const Plan *plan, Strings *doubts) {
    const Module *before = NULL;
    for (const Module *step = plan->steps; !spec->encoder_words && step < plan->steps + plan->count; step++) {
        if (step->kind != MODULE_RECURRENT)
            continue;
        if (before && !names_differ_only_in_digits(before->name, step->name) && !share_sequence(before, step)) {
            strings_add(doubts, "%s reads the outputs of %s, but may start from its state, or run beside it",
                        module_label(step), module_label(before));
            return;
        }
        before = step;
    }
}

static void doubt_order(const Plan *plan, Strings *doubts) {
    Strings names = {0};
    for (size_t k = 0; k < plan->count; k++)
        if (module_is_chained(&plan->steps[k]))
            strings_add(&names, "%s", module_label(&plan->steps[k]));
    char *list = strings_join(&names, ", ");
    strings_add(doubts, "the modules run in the order %s, though the shapes allow another", list);
    free(list);
    strings_free(&names);
}

// A norm that forward() never calls keeps the values that it was made with.
static void doubt_new_norms(const HeadSpec *spec, const Plan *plan, Strings *doubts) {
    for (size_t k = 0; k < spec->count; k++)
        if (module_is_norm(&spec->words[k].module))
            return;
    for (const Module *step = plan->steps; step < plan->steps + plan->count; step++) {
        const Array *scale = module_is_norm(step) ? module_tensor(step, "weight") : NULL;
        if (scale && !step->sequence && array_is_all(scale, 1))
            strings_add(doubts, "%s is run, but training has not changed its weights, so it may be unused",
                        module_label(step));
    }
}

// A module without weights that does more than dropout does, by its class or its name.
static void doubt_idle_modules(const Net *net, const HeadSpec *spec, const Plan *plan, Strings *doubts) {
    bool guessed = plan_head(plan)->guessed;
    for (size_t k = 0; k < net->count; k++) {
        const Module *module = &net->modules[k];
        const char *leaf = name_leaf(module->name);
        if (module->kind != MODULE_NOTHING || module->parameter_count || net_is_container(net, k) ||
            name_has(leaf, "drop dropout"))
            continue;
        bool is_own = module->object && !module->sequence && !string_starts(pickled_class(module->object), "torch");
        bool pools = !module->object && name_has(leaf, "pool pooling maxpool avgpool gap");
        if (name_is_attention(leaf) ? !spec->attends : guessed && (is_own || pools))
            strings_add(doubts, "the module %s is not run, since the file does not say what it does", module->name);
    }
}

void torch_warn(const Net *net, const HeadSpec *spec, const Plan *plan, Strings *notes) {
    Strings doubts = {0};
    size_t steps = plan_widening(plan);
    strings_add_all(&doubts, &net->doubts);
    if (plan->ambiguous)
        doubt_order(plan, &doubts);
    doubt_stack(spec, plan, &doubts);
    if (!doubts.count)
        doubt_equal_widths(spec, plan, &doubts);
    if (plan_head(plan)->guessed && steps > 1 && steps <= FEW_STEPS)
        strings_add(&doubts, "the head flattens %zu steps, but may join as many states or poolings", steps);
    doubt_new_norms(spec, plan, &doubts);
    doubt_idle_modules(net, spec, plan, &doubts);
    char *reasons = strings_join(&doubts, "; ");
    if (doubts.count)
        strings_add(notes,
                    "warning: this may not be the model's graph: %s. Say what runs with --head, or " EXPORT_GRAPH,
                    reasons);
    free(reasons);
    strings_free(&doubts);
}
