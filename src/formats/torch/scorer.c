// Finds the modules that score the steps for `attention` in --head, and takes them out of the chain.
#include "formats/torch/torch.h"
#include "rnnscope/base/memory.h"

#include <string.h>

// The parameter as the weight of a Linear that computes x @ parameter.
static bool as_weight(const Array *parameter, Array *weight) {
    size_t axes[MAX_RANK], count = 0;
    for (size_t axis = 0; axis < parameter->rank; axis++)
        if (parameter->shape[axis] != 1)
            axes[count++] = axis;
    if (!count || count > 2 || !element_is_float(parameter->type))
        return false;
    *weight = *parameter;
    weight->rank = 2;
    weight->shape[0] = count == 2 ? parameter->shape[axes[1]] : 1;
    weight->strides[0] = parameter->strides[axes[count - 1]];
    weight->shape[1] = parameter->shape[axes[0]];
    weight->strides[1] = parameter->strides[axes[0]];
    return true;
}

static bool is_bare(const Module *module, const char *name) {
    return !module_tensor(module, "weight") && !module_tensor(module, "running_mean") &&
           !module_cell_tensor(module, "weight_hh", 0, 0) && !name_is_state(name);
}

void scorer_adopt_parameters(Net *net, const HeadSpec *spec) {
    for (size_t m = 0, count = net->count; m < count; m++) {
        for (size_t k = 0; k < net->modules[m].parameter_count;) {
            Module *owner = &net->modules[m];
            Parameter *parameter = &owner->parameters[k], weight = {0};
            Module own = {name_joined(owner->name, parameter->name), .is_parameter = true};
            if (!(spec->scorer.count ? strings_find(&spec->scorer, own.name) != NOT_FOUND
                                     : is_bare(owner, parameter->name)) ||
                !as_weight(&parameter->array, &weight.array)) {
                free(own.name);
                k++;
                continue;
            }
            free(parameter->name);
            memmove(parameter, parameter + 1, (--owner->parameter_count - k) * sizeof *parameter);
            weight.name = string_copy("weight");
            APPEND(own.parameters, own.parameter_count, weight);
            APPEND(net->modules, net->count, own);
        }
    }
}

static void take(Net *net, Module *module) {
    APPEND(net->scorer, net->scorer_count, *module);
    module->kind = MODULE_NOTHING;
}

static void add_activation(Net *net, Activation activation) {
    APPEND(net->scorer, net->scorer_count, (Module){.kind = MODULE_ACTIVATION, .activation = activation});
}

static bool take_named(Net *net, const char *word, Error *error) {
    for (Module *module = net->modules; module < net->modules + net->count; module++) {
        if (module->kind == MODULE_LINEAR && string_equal(module->name, word)) {
            take(net, module);
            return true;
        }
    }
    Activation activation;
    if (!activation_named(word, &activation))
        return FAIL_USAGE(error, "in --head, attention has '%s', which is no Linear, parameter or activation", word);
    add_activation(net, activation);
    return true;
}

// With the activations that follow it in a Sequential that was saved whole. Says whether the file shows those.
static bool take_with_activations(Net *net, Module *module) {
    take(net, module);
    bool shown = module->object && module->sequence;
    for (Module *next = module + 1;
         shown && next < net->modules + net->count && next->sequence == module->sequence && !module_is_chained(next);
         next++)
        if (next->kind == MODULE_ACTIVATION && next->activation.kind != ACTIVATION_SOFTMAX)
            take(net, next);
    return shown;
}

static bool looks_like_scorer(const Module *module) {
    return module->kind == MODULE_LINEAR && (module->is_parameter || name_is_attention(module->name));
}

// The Linear that gives the score: by its name, or else the first with one output.
static Module *find_last(Net *net) {
    Module *found = NULL;
    for (Module *module = net->modules; module < net->modules + net->count; module++)
        if (module->kind == MODULE_LINEAR && module->outputs == 1 &&
            (!found || (looks_like_scorer(module) && !looks_like_scorer(found))))
            found = module;
    return found;
}

static void guess(Net *net) {
    Module *last = find_last(net);
    for (Module *module = net->modules; last && module < net->modules + net->count; module++)
        if (module != last && looks_like_scorer(module) && !take_with_activations(net, module))
            add_activation(net, (Activation){ACTIVATION_TANH});
    if (last)
        take_with_activations(net, last);
}

static bool gives_one_score(const Net *net) {
    size_t width = 0;
    for (const Module *step = net->scorer; step && step < net->scorer + net->scorer_count; step++) {
        if (step->kind == MODULE_LINEAR && width && step->inputs != width)
            return false;
        width = step->kind == MODULE_LINEAR ? step->outputs : width;
    }
    return width == 1;
}

static void state_guesses(Net *net, bool guessed) {
    Text words = {0};
    for (const Module *step = net->scorer; step < net->scorer + net->scorer_count; step++) {
        text_add(&words, ":%s", step->kind == MODULE_LINEAR ? step->name : activation_name(step->activation.kind));
        if (step->is_parameter && step->inputs == step->outputs)
            strings_add(&net->notes, "%s is applied as x @ %s, not transposed", step->name, step->name);
    }
    if (guessed)
        strings_add(&net->notes, "the steps are scored as attention%s (those words in --head change it)",
                    text_string(&words));
    text_free(&words);
}

bool scorer_take(Net *net, const HeadSpec *spec, Error *error) {
    if (spec->query == HEAD_KINDS) {
        for (size_t k = 0; k < spec->scorer.count; k++)
            if (!take_named(net, spec->scorer.items[k], error))
                return false;
        if (!spec->scorer.count)
            guess(net);
        if (!gives_one_score(net)) {
            net_refuse(net, error,
                       "attention in --head needs Linear layers that end in one score for each step; name them, as in "
                       "attention:NAME:tanh:NAME, or give attention:final for the product with the final state");
            return FAIL_USAGE(error, "%s", error->message);
        }
        state_guesses(net, !spec->scorer.count);
    }
    for (Module *module = net->modules; module < net->modules + net->count; module++)
        if (module->kind == MODULE_ACTIVATION && name_is_attention(module->name))
            module->kind = MODULE_NOTHING;
    return true;
}
