// Says what the file could not, and what was taken instead.
#include "formats/torch/torch.h"
#include "rnnscope/base/memory.h"

static void state_head(const HeadSpec *spec, const Plan *plan, Strings *notes) {
    static const char *const meanings[HEAD_KINDS] = {
        [HEAD_LAST] = "the last step's output",
        [HEAD_MEAN] = "the mean over the steps",
        [HEAD_MAX] = "the maximum over the steps",
        [HEAD_FLATTEN] = "all steps flattened, which fits the shapes",
    };
    const Module *head = plan_head(plan);
    size_t after = plan_find(plan, MODULE_RECURRENT) + 1, linears = 0, bare = 0;
    bool spelled = spec_spells_tail(spec);
    for (size_t k = after; k < plan->count; k++) {
        linears += plan->steps[k].kind == MODULE_LINEAR;
        bare += plan->steps[k].kind == MODULE_LINEAR && plan->steps[k - 1].kind == MODULE_LINEAR;
    }
    char *words = plan_words(plan, after, plan->count);
    if (head->guessed)
        strings_add(notes, "the head is %s: it reads %s%s (--head changes it)", words, meanings[head->head],
                    head->head == HEAD_LAST && plan->steps[after - 1].directions == 2
                        ? ", output[:, -1], not the final states h_n"
                        : "");
    if (!spelled && bare)
        strings_add(notes,
                    "no activation runs between the Linear layers (--head changes it, as in %s,linear,relu,linear)",
                    head->word ? head->word : head_name(head->head));
    else if (!spelled && !head->guessed && linears > 1)
        strings_add(notes, "the head is %s (--head changes it)", words);
    free(words);
}

// A norm gives the same before or after one step is picked, but not before or after the steps are pooled.
static void state_pooled_norm(const HeadSpec *spec, const Plan *plan, Strings *notes) {
    size_t at = plan_find(plan, MODULE_HEAD);
    HeadKind head = plan->steps[at].head;
    bool pools = head == HEAD_MEAN || head == HEAD_MAX || head == HEAD_SUM || head == HEAD_ATTENTION;
    if (at + 1 == plan->count || !pools || !module_is_norm(&plan->steps[at + 1]))
        return;
    for (size_t k = spec->encoder_words; k < spec->count; k++)
        if (module_is_norm(&spec->words[k].module))
            return;
    strings_add(notes, "%s runs after the %s over the steps (--head changes it, as in norm,%s,linear)",
                module_label(&plan->steps[at + 1]), head_name(head), head_name(head));
}

// Whether a Linear or a Conv1d runs ahead of the last recurrent module, with no word of --head for it.
static bool guesses_encoder(const HeadSpec *spec, const Plan *plan) {
    for (size_t k = 0; !spec->encoder_words && k < plan_find(plan, MODULE_RECURRENT); k++)
        if (plan->steps[k].kind == MODULE_LINEAR || plan->steps[k].kind == MODULE_CONV)
            return true;
    return false;
}

// The words up to `rnn` settle which steps run. They do not settle an option that they leave out, or any initial state.
static void state_encoder(const HeadSpec *spec, const Plan *plan, Strings *notes) {
    size_t after = plan_find(plan, MODULE_RECURRENT) + 1, stacks = 0;
    bool has_bare_conv = false;
    for (const Module *step = plan->steps; step < plan->steps + after; step++) {
        bool is_bare = !step->object && !step->is_stated;
        has_bare_conv = has_bare_conv || (step->kind == MODULE_CONV && is_bare);
        stacks += step->kind == MODULE_RECURRENT;
        if (step->kind == MODULE_RECURRENT && step->cell == LAYER_RNN && is_bare)
            strings_add(notes, "the nonlinearity of %s is tanh (--head rnn:relu changes it)", module_label(step));
        if (step->kind == MODULE_CONV && is_bare && spec->encoder_words)
            strings_add(notes, "%s has no padding, stride or dilation (conv:padding=1 in --head changes it)",
                        module_label(step));
    }
    char *words = plan_words(plan, 0, after);
    if (guesses_encoder(spec, plan))
        strings_add(notes, "the model begins %s%s (--head changes it, as in %s,relu,rnn,last)", words,
                    has_bare_conv ? ", with no padding, stride or dilation" : "",
                    plan_find(plan, MODULE_CONV) == NOT_FOUND ? "linear" : "conv:padding=1");
    if (stacks > 1 && spec->encoder_words)
        strings_add(notes, "each recurrent module starts from zeros, not from the final state of the one before it");
    else if (stacks > 1)
        strings_add(notes, "each recurrent module starts from zeros and reads every step of the one before it "
                           "(--head changes it, as in rnn,relu,rnn,last, or rnn,repeat:30,rnn,all for an autoencoder)");
    free(words);
}

static void state_modules(const Plan *plan, Strings *notes) {
    bool has_bare_norm = false;
    for (const Module *step = plan->steps; step < plan->steps + plan->count; step++) {
        has_bare_norm = has_bare_norm || (module_is_norm(step) && !step->object);
        if (step->kind == MODULE_LAYER_NORM && !step->object && !module_tensor(step, "bias"))
            strings_add(notes, "%s is a LayerNorm with no bias, not an RMSNorm", module_label(step));
        double padding = pickled_number(pickled_attribute(step->object, "padding_idx"), -1);
        if (step->kind == MODULE_EMBEDDING && !plan->packed)
            strings_add(notes, "padding%s runs through the model like any other token (--head packed skips id 0)",
                        padding < 0 ? "" : phrase(" (id %.0f)", padding).text);
    }
    if (has_bare_norm)
        strings_add(notes, "each norm is a BatchNorm1d or a LayerNorm with eps 1e-5 (torch.save(model) records both)");
}

// A softmax or a sigmoid that the model holds outside a Sequential may run last, or only in the loss.
static void state_unused(const Net *net, const Plan *plan, Strings *notes) {
    for (const Module *module = net->modules; module < net->modules + net->count; module++) {
        bool used = module->kind != MODULE_ACTIVATION && module->kind != MODULE_POOL;
        for (size_t k = 0; !used && k < plan->count; k++)
            used = plan->steps[k].kind == module->kind && plan->steps[k].activation.kind == module->activation.kind;
        if (!used && !(module->guessed && module->sequence))
            strings_add(notes, "the model holds the module %s, and it is not run (--head places it)", module->name);
        else if (!used)
            strings_add(notes, "%s, which has no weights, changes nothing (--head adds a last activation)",
                        module->name);
    }
}

static void state_left_out(const Net *net, const Plan *plan, Strings *notes) {
    for (const Module *module = net->modules; module < net->modules + net->count; module++) {
        bool used = !module_is_chained(module);
        for (size_t k = 0; !used && k < plan->count; k++)
            used = plan->steps[k].name == module->name;
        if (!used)
            strings_add(notes, "%s is not run, since --head does not name it", module_label(module));
    }
}

void torch_state_assumptions(const Net *net, const HeadSpec *spec, const Plan *plan, Model *model) {
    Strings *notes = &model->assumptions;
    torch_warn(net, spec, plan, notes);
    state_head(spec, plan, notes);
    state_pooled_norm(spec, plan, notes);
    state_encoder(spec, plan, notes);
    if (!spec_spells_tail(spec) || guesses_encoder(spec, plan))
        state_unused(net, plan, notes);
    state_left_out(net, plan, notes);
    state_modules(plan, notes);
    strings_add_all(notes, &net->notes);
}
