// Gives the weights of quantised modules the names that they have in a float model.
#include "formats/torch/file.h"
#include "formats/torch/torch.h"
#include "rnnscope/base/memory.h"

#include <string.h>

static const char CELLS[] = "_all_weight_values.";

bool class_is_quantised(const char *class) {
    return string_starts(class, "torch.") && strstr(class, ".quantized.");
}

bool key_is_packed(const char *key) {
    return strstr(key, CELLS) ? string_ends(key, ".param") : string_starts(name_leaf(key), "_packed_");
}

static bool add_pair(Net *net, const char *owner, PackedWeights weights, const char *suffix, Error *error) {
    char *weight = string_format("%sweight%s", owner, suffix), *bias = string_format("%sbias%s", owner, suffix);
    bool ok = net_add_tensor(net, weight, weights.weight, NULL, error) &&
              (!weights.bias || net_add_tensor(net, bias, weights.bias, NULL, error));
    free(weight);
    free(bias);
    return ok;
}

// A recurrent module's cells are numbered in one run. They stand as layers until quantised_finish finds the directions.
bool quantised_add(Net *net, const char *key, const Pickled *value, Error *error) {
    PackedWeights parts[2] = {{value}};
    size_t count = torch_is_tensor(value) ? 1 : torch_unpack(value, parts);
    const char *cells = strstr(key, CELLS), *end = cells ? cells : strstr(key, "_packed_");
    if (count != (cells ? 2 : 1))
        return FAIL(error,
                    "%.200s is quantised in a form that is not supported; save the float model, or quantise it "
                    "with torch.ao.quantization.quantize_dynamic",
                    key);
    char *owner = string_format("%.*s", (int)(end - key), key);
    bool ok = true;
    for (size_t k = 0; ok && k < count; k++) {
        Phrase suffix = cells ? phrase("_%s_l%lu", k ? "hh" : "ih", strtoul(cells + strlen(CELLS), NULL, 10))
                              : phrase("%s", string_ends(key, "_ih")   ? "_ih"
                                             : string_ends(key, "_hh") ? "_hh"
                                                                       : "");
        ok = add_pair(net, owner, parts[k], suffix.text, error);
    }
    Module *module = ok ? net_module(net, owner, error) : NULL;
    free(owner);
    if (module)
        module->is_quantised = true;
    return module;
}

static size_t inputs_of(const Array *weight) {
    return weight && weight->rank == 2 ? weight->shape[1] : 0;
}

static bool has_two_directions(Net *net, const Module *module) {
    size_t inputs = inputs_of(module_tensor(module, "weight_ih_l0")),
           units = inputs_of(module_tensor(module, "weight_hh_l0"));
    if (module->object)
        return pickled_number(pickled_attribute(module->object, "bidirectional"), 0) != 0;
    if (inputs_of(module_tensor(module, "weight_ih_l1")) != inputs || module_tensor(module, "weight_ih_l2"))
        return inputs_of(module_tensor(module, "weight_ih_l2")) == 2 * units;
    if (inputs != units)
        return true;
    bool is_read_wide = false;
    for (const Module *next = module + 1; next < net->modules + net->count; next++)
        is_read_wide = is_read_wide || inputs_of(module_tensor(next, "weight")) == 2 * units ||
                       inputs_of(module_tensor(next, "weight_ih_l0")) == 2 * units;
    strings_add(
        &net->notes,
        "the two cells of %s are its two %s, since %s later module takes %zu values (torch.save(model) records it)",
        module->name, is_read_wide ? "directions" : "layers", is_read_wide ? "a" : "no", 2 * units);
    return is_read_wide;
}

static void pair_directions(Module *module) {
    for (Parameter *parameter = module->parameters; parameter < module->parameters + module->parameter_count;
         parameter++) {
        const char *digits = parameter->name + strcspn(parameter->name, DIGITS);
        size_t cell = 0;
        if (parse_size(digits, &cell))
            string_replace(&parameter->name, phrase("%.*s%zu%s", (int)(digits - parameter->name), parameter->name,
                                                    cell / 2, cell % 2 ? "_reverse" : "")
                                                 .text);
    }
}

// These two round a module's outputs.
static void drop_output_scale(Module *module) {
    if (!module_tensor(module, "scale") || !module_tensor(module, "zero_point"))
        return;
    size_t kept = 0;
    for (size_t k = 0; k < module->parameter_count; k++) {
        Parameter *parameter = &module->parameters[k];
        if (string_equal(parameter->name, "scale") || string_equal(parameter->name, "zero_point"))
            free(parameter->name);
        else
            module->parameters[kept++] = *parameter;
    }
    module->parameter_count = kept;
}

void quantised_finish(Net *net) {
    for (size_t k = 0; k < net->count; k++) {
        Module *module = &net->modules[k];
        drop_output_scale(module);
        if (module->is_quantised && module_tensor(module, "weight_ih_l1") && has_two_directions(net, module))
            pair_directions(module);
    }
}
