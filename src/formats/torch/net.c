// The modules of one network, and their tensors.
#include "formats/torch/torch.h"
#include "rnnscope/base/memory.h"

#include <string.h>

enum { MOST_MODULES = 2048, MOST_TENSORS = 8192, LONGEST_NAME = 400, LONGEST_LIST = 400 };

static bool too_large(Error *error) {
    return FAIL(error,
                "is not a chain: it has more than %d modules or %d tensors, or a name of more than %d bytes, the "
                "limits; save only the recurrent network",
                MOST_MODULES, MOST_TENSORS, LONGEST_NAME);
}

// DataParallel and torch.compile each hold the real module under a name of their own.
static char *without_wrappers(const char *name) {
    Strings parts = strings_split(name, '.');
    for (size_t k = parts.count; k-- > 0;)
        if (!*parts.items[k] || string_equal(parts.items[k], "module") || string_equal(parts.items[k], "_orig_mod"))
            strings_remove(&parts, k);
    char *joined = strings_join(&parts, ".");
    strings_free(&parts);
    return joined;
}

Module *net_module(Net *net, const char *name, Error *error) {
    if (net->count == MOST_MODULES || strlen(name) > LONGEST_NAME) {
        too_large(error);
        return NULL;
    }
    char *plain = without_wrappers(name);
    for (size_t k = net->count; k-- > 0;) {
        if (string_equal(net->modules[k].name, plain)) {
            free(plain);
            return &net->modules[k];
        }
    }
    APPEND(net->modules, net->count, (Module){.name = plain});
    return &net->modules[net->count - 1];
}

bool net_add_tensor(Net *net, const char *key, const Pickled *pickled, const Array *array, Error *error) {
    if (net->tensor_count++ == MOST_TENSORS || strlen(key) > LONGEST_NAME)
        return too_large(error);
    const char *leaf = name_leaf(key);
    char *owner = string_format("%.*s", (int)(leaf - key), key);
    Module *module = net_module(net, owner, error);
    free(owner);
    if (!module)
        return false;
    APPEND(module->parameters, module->parameter_count,
           (Parameter){string_copy(leaf), pickled, array ? *array : (Array){0}});
    return true;
}

static void module_free(Module *module) {
    for (size_t k = 0; k < module->parameter_count; k++)
        free(module->parameters[k].name);
    free(module->parameters);
    free(module->name);
}

void net_free(Net *net) {
    for (size_t k = 0; k < net->count; k++)
        module_free(&net->modules[k]);
    free(net->modules);
    free(net->scorer);
    strings_free(&net->notes);
    strings_free(&net->doubts);
    *net = (Net){0};
}

static bool has_recurrent_weights(const Module *module) {
    for (size_t k = 0; k < module->parameter_count; k++)
        if (string_starts(module->parameters[k].name, "weight_hh") ||
            string_starts(module->parameters[k].name, "weight_ih"))
            return true;
    return false;
}

static bool is_recurrent_without(const Net *net, const char *words) {
    for (size_t k = 0; k < net->count; k++)
        if (has_recurrent_weights(&net->modules[k]) && !name_has(net->modules[k].name, words))
            return true;
    return false;
}

bool net_is_recurrent(const Net *net) {
    return is_recurrent_without(net, "");
}

bool net_is_container(const Net *net, size_t index) {
    const char *name = net->modules[index].name, *next = index + 1 < net->count ? net->modules[index + 1].name : "";
    return !*name || (string_starts(next, name) && next[strlen(name)] == '.');
}

static void leave_out(Net *net, const char *words, const char *what) {
    if (!is_recurrent_without(net, words))
        return;
    size_t kept = 0;
    bool noted = false;
    for (size_t k = 0; k < net->count; k++) {
        Module *module = &net->modules[k];
        if (!name_has(module->name, words)) {
            net->modules[kept++] = *module;
            continue;
        }
        if (module->parameter_count && !noted)
            strings_add(&net->notes, "%s belongs to %s, and is left out with the rest of it", module->name, what);
        noted = noted || module->parameter_count;
        module_free(module);
    }
    net->count = kept;
}

// The length of the first part of a name, with its dot, if all modules with weights share it and can do without it.
static size_t shared_prefix(const Net *net, const char **name) {
    size_t length = 0;
    *name = NULL;
    for (size_t k = 0; k < net->count; k++) {
        const char *own = net->modules[k].name;
        if (!net->modules[k].parameter_count)
            continue;
        if (!*name) {
            *name = own;
            length = strcspn(own, ".") + 1;
        }
        if (strlen(own) <= length || strncmp(own, *name, length) != 0 || strchr(DIGITS, own[length]))
            return 0;
    }
    return length;
}

void net_infer_structure(Net *net) {
    leave_out(net, "ema swa shadow teacher", "an averaged copy of the model");
    leave_out(net, "loss criterion", "the loss");
    const char *name = NULL;
    for (size_t length; (length = shared_prefix(net, &name));) {
        char *prefix = string_format("%.*s", (int)length, name);
        for (size_t k = 0; k < net->count; k++)
            if (string_starts(net->modules[k].name, prefix))
                string_replace(&net->modules[k].name, net->modules[k].name + length);
        free(prefix);
    }
}

static int compare_modules(const void *a, const void *b) {
    return name_compare(((const Module *)a)->name, ((const Module *)b)->name);
}

void net_sort(Net *net) {
    if (net->count)
        qsort(net->modules, net->count, sizeof *net->modules, compare_modules);
}

const Array *module_tensor(const Module *module, const char *name) {
    for (size_t k = 0; k < module->parameter_count; k++)
        if (string_equal(module->parameters[k].name, name))
            return &module->parameters[k].array;
    return NULL;
}

const Array *module_cell_tensor(const Module *module, const char *stem, size_t layer, size_t direction) {
    const Array *array = module_tensor(module, phrase("%s_l%zu%s", stem, layer, direction ? "_reverse" : "").text);
    return array || layer || direction ? array : module_tensor(module, stem); // LSTMCell and its like have no suffix
}

const char *module_label(const Module *module) {
    if (module->name && *module->name)
        return module->name;
    return module->kind == MODULE_RECURRENT ? layer_kind_name(module->cell) : "model";
}

bool array_is_all(const Array *array, float value) {
    float found = value;
    for (size_t k = 0; found == value && k < array_size(array); k++)
        array_read(array, k, 1, &found);
    return found == value;
}

static void list_module(Text *list, const Module *module) {
    text_add(list, "%s%s ", list->length ? ", " : "", module_label(module));
    if (module_is_chained(module) && !module->may_embed)
        text_add(list, "(%zu to %zu)", module->inputs, module->outputs);
    else
        text_add(list, "%s", array_shape_text(&module->parameters[0].array).text);
}

bool net_refuse(const Net *net, Error *error, const char *reason, ...) {
    Text why = {0}, list = {0};
    TEXT_ADD_FORMAT(&why, reason);
    size_t unlisted = 0;
    for (size_t k = 0; k < net->count; k++) {
        if (net->modules[k].parameter_count && list.length < LONGEST_LIST)
            list_module(&list, &net->modules[k]);
        else
            unlisted += net->modules[k].parameter_count > 0;
    }
    if (unlisted)
        text_add(&list, " and %zu more", unlisted);
    FAIL(error, "its weights are not a chain: %s. For any model, " EXPORT_GRAPH ". Its modules: %s", text_string(&why),
         text_string(&list));
    text_free(&why);
    text_free(&list);
    return false;
}
