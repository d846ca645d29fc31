// What the modules' names and storages say about how they stand to each other.
#include "formats/torch/torch.h"
#include "rnnscope/base/memory.h"

#include <string.h>

// One module kept under two names is saved twice, with the same storage. Tied matrices have no bias to share.
static bool is_alias(const Module *module, const Module *earlier) {
    if (!module_is_chained(module) || module->kind != earlier->kind || module->parameter_count < 2 ||
        module->parameter_count != earlier->parameter_count)
        return false;
    for (size_t k = 0; k < module->parameter_count; k++)
        if (module->parameters[k].array.bytes != earlier->parameters[k].array.bytes)
            return false;
    return true;
}

static void drop_aliases(Net *net) {
    for (size_t later = 0; later < net->count; later++) {
        for (size_t k = 0; k < later; k++) {
            Module *a = &net->modules[k], *b = &net->modules[later];
            if (!is_alias(b, a) || (a->sequence && b->sequence))
                continue;
            (b->sequence ? a : b)->kind = MODULE_NOTHING;
            strings_add(&net->notes, "%s and %s are one module, which runs once", module_label(a), module_label(b));
        }
    }
}

static bool position_in_sequential(const Module *module, size_t *position) {
    return !module->object && parse_size(name_leaf(module->name), position);
}

static bool are_siblings(const Module *a, const Module *b) {
    size_t length = (size_t)(name_leaf(a->name) - a->name);
    return name_leaf(b->name) == b->name + length && strncmp(a->name, b->name, length) == 0;
}

// Without _metadata, a gap in a Sequential's numbers is the only trace of a module with no weights.
static void fill_gaps(Net *net) {
    for (size_t k = 1, before = 0, after = 0; k < net->count; k++) {
        const Module *previous = &net->modules[k - 1], *module = &net->modules[k];
        if (!position_in_sequential(previous, &before) || !position_in_sequential(module, &after) ||
            !are_siblings(previous, module) || after <= before + 1)
            continue;
        Module gap = {
            string_format("%.*s%zu", (int)(name_leaf(module->name) - module->name), module->name, before + 1)};
        APPEND(net->modules, net->count, gap);
        memmove(&net->modules[k + 1], &net->modules[k], (net->count - 1 - k) * sizeof gap);
        net->modules[k++] = gap;
    }
}

// Numbered siblings are a Sequential or a ModuleList.
static void number_sequences(Net *net) {
    for (size_t k = 0, position = 0; k < net->count; k++) {
        Module *module = &net->modules[k];
        if (position_in_sequential(module, &position))
            module->sequence =
                k && module[-1].sequence && are_siblings(module - 1, module) ? module[-1].sequence : net->count + k;
    }
}

// A state_dict gives at most the name of a module without weights. In a Sequential, the first after a Linear or a
// Conv1d is most often a ReLU.
static void guess_activations(Net *net) {
    bool needs_activation = false;
    for (size_t k = 0; k < net->count; k++) {
        Module *module = &net->modules[k];
        needs_activation = needs_activation && module->sequence && module->sequence == module[-1].sequence;
        if (!module->object && !module->parameter_count && !net_is_container(net, k)) {
            Phrase leaf = phrase("%s", name_leaf(module->name));
            leaf.text[strcspn(leaf.text, DIGITS)] = '\0';
            module->guessed = activation_named(needs_activation ? "relu" : leaf.text, &module->activation) &&
                              module->activation.kind != ACTIVATION_LINEAR;
            module->kind = module->guessed ? MODULE_ACTIVATION : MODULE_NOTHING;
        }
        if (module->kind != MODULE_NOTHING && !module_is_norm(module))
            needs_activation = module->kind == MODULE_LINEAR || module->kind == MODULE_CONV;
    }
}

void torch_relate(Net *net) {
    fill_gaps(net);
    number_sequences(net);
    drop_aliases(net);
    guess_activations(net);
}
