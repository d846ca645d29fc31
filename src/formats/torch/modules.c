// Tells what each module is from the names and shapes of its tensors.
#include "formats/torch/torch.h"
#include "rnnscope/base/memory.h"

static bool has_shape(const Array *array, size_t rows, size_t columns) {
    return array && array->rank == (columns ? 2 : 1) && array->shape[0] == rows &&
           (!columns || array->shape[1] == columns);
}

static bool misshapen(const Module *module, Error *error) {
    return FAIL(error, "%s: its weights are incomplete or their shapes disagree; save the whole state_dict again",
                module_label(module));
}

static bool check_direction(const Module *module, size_t layer, size_t direction, size_t rows, size_t *used) {
    size_t units = module->outputs / module->directions;
    *used += 2;
    for (size_t k = 0; k < 2; k++) {
        const Array *bias = module_cell_tensor(module, k ? "bias_hh" : "bias_ih", layer, direction);
        if (bias && !has_shape(bias, rows, 0))
            return false;
        *used += bias != NULL;
    }
    return has_shape(module_cell_tensor(module, "weight_ih", layer, direction), rows,
                     layer ? module->outputs : module->inputs) &&
           has_shape(module_cell_tensor(module, "weight_hh", layer, direction), rows, units);
}

static bool identify_recurrent(Module *module, size_t *used, Error *error) {
    const Array *kernel = module_cell_tensor(module, "weight_ih", 0, 0);
    const Array *recurrent = module_cell_tensor(module, "weight_hh", 0, 0);
    if (!kernel || !recurrent || kernel->rank != 2 || recurrent->rank != 2 || !array_size(kernel) ||
        !array_size(recurrent))
        return misshapen(module, error);
    size_t rows = recurrent->shape[0], units = recurrent->shape[1];
    if (rows != units && rows != 3 * units && rows != 4 * units)
        return misshapen(module, error);
    module->kind = MODULE_RECURRENT;
    module->cell = rows == units ? LAYER_RNN : rows == 3 * units ? LAYER_GRU : LAYER_LSTM;
    module->activation.kind = ACTIVATION_TANH;
    module->directions = module_cell_tensor(module, "weight_ih", 0, 1) ? 2 : 1;
    module->inputs = kernel->shape[1];
    module->outputs = units * module->directions;
    for (; module_cell_tensor(module, "weight_ih", module->depth, 0); module->depth++)
        for (size_t d = 0; d < module->directions; d++)
            if (!check_direction(module, module->depth, d, rows, used))
                return misshapen(module, error);
    return true;
}

// Counts the tensors among these that the module has, each of which must be one value for each output.
static bool check_vectors(const Module *module, const char *const *names, size_t *used, Error *error) {
    for (; *names; names++) {
        const Array *array = module_tensor(module, *names);
        if (array && !has_shape(array, module->outputs, 0))
            return misshapen(module, error);
        *used += array != NULL;
    }
    return true;
}

static bool identify_norm(Module *module, ModuleKind kind, const Array *vector, size_t *used, Error *error) {
    module->kind = kind;
    module->inputs = module->outputs = array_size(vector);
    module->epsilon = 1e-5F;
    return check_vectors(module, (const char *[]){"weight", "bias", "running_mean", "running_var", NULL}, used, error);
}

// In a state_dict, a LayerNorm with no bias looks like an RMSNorm or a PReLU, so --head has to call it a norm: by its
// name, or with a bare `norm` if it is named as a LayerNorm is.
static bool is_called_norm(const HeadSpec *spec, const Module *module) {
    if (module->object || name_has(module->name, "rms rmsnorm"))
        return string_ends(pickled_class(module->object), ".LayerNorm");
    bool is_hinted =
        name_has(module->name, "ln layernorm") || (name_has(module->name, "layer") && name_has(module->name, "norm"));
    for (size_t k = 0; k < spec->count; k++) {
        const Module *word = &spec->words[k].module;
        if (module_is_norm(word) && (word->name ? string_equal(word->name, module->name) : is_hinted))
            return true;
    }
    return false;
}

static bool identify_weighted(const Net *net, const HeadSpec *spec, Module *module, size_t *used, Error *error) {
    const Array *weight = module_tensor(module, "weight"), *bias = module_tensor(module, "bias");
    if (weight->rank == 1 && (bias || is_called_norm(spec, module)))
        return identify_norm(module, MODULE_LAYER_NORM, weight, used, error);
    ++*used;
    if (has_shape(weight, 1, 0)) { // a PReLU with one slope
        module->kind = MODULE_ACTIVATION;
        module->activation.kind = ACTIVATION_LEAKY_RELU;
        array_read(weight, 0, 1, &module->activation.alpha);
        return true;
    }
    if (weight->rank > 3)
        return net_refuse(net, error, "%s is a Conv%zud; save the layers after it, and give its outputs as the data",
                          module_label(module), weight->rank - 2);
    if (weight->rank < 2 || (bias && bias->rank > 1))
        return net_refuse(
            net, error,
            "%s looks like a PReLU with many slopes, an RMSNorm or a LayerNorm over several axes, which "
            "are not supported; save the model without it%s",
            module_label(module),
            bias || module->object ? "" : ", or if it is a LayerNorm(bias=False), give it as norm:NAME in --head");
    module->kind = weight->rank == 2 ? MODULE_LINEAR : MODULE_CONV;
    module->outputs = weight->shape[0];
    module->inputs = weight->shape[1];
    module->may_embed = weight->rank == 2 && !bias && !module->is_parameter;
    module->window = (Window){.size = weight->rank == 3 ? weight->shape[2] : 1, .stride = 1, .dilation = 1};
    module->groups = 1;
    return array_size(weight) ? check_vectors(module, (const char *[]){"bias", NULL}, used, error)
                              : misshapen(module, error);
}

static bool is_layer_tensor(const Module *module, const char *name) {
    return module->kind != MODULE_NOTHING &&
           (string_starts(name, "weight") || string_starts(name, "bias") || string_starts(name, "running_"));
}

// A tensor that is part of no layer must be a counter, or a state that starts at zero anyway.
static bool check_other_tensors(const Net *net, const Module *module, size_t used, Error *error) {
    for (size_t k = 0; k < module->parameter_count; k++) {
        const Parameter *parameter = &module->parameters[k];
        const char *name = parameter->name, *dot = *module->name ? "." : "";
        bool is_state = name_is_state(name);
        if (is_layer_tensor(module, name)) {
            if (!element_is_float(parameter->array.type))
                return FAIL(error, "%s%s%s holds %s, as quantised weights do; save the model from before quantisation",
                            module->name, dot, name, element_name(parameter->array.type));
        } else if ((!element_is_float(parameter->array.type) && array_size(&parameter->array) == 1) ||
                   (is_state && array_is_all(&parameter->array, 0))) {
            used++;
        } else if (is_state) {
            return FAIL(error,
                        "%s%s%s is a learned initial state, which only forward() can place; delete it from the "
                        "state_dict to start each input from zeros, or " EXPORT_GRAPH,
                        module->name, dot, name);
        } else {
            return net_refuse(net, error,
                              "only forward() knows what %s%s%s does; delete it from the state_dict if the outputs do "
                              "not depend on it",
                              module->name, dot, name);
        }
    }
    return used == module->parameter_count || misshapen(module, error);
}

static bool identify(Net *net, const HeadSpec *spec, Module *module, Error *error) {
    const Array *weight = module_tensor(module, "weight"), *variance = module_tensor(module, "running_var");
    size_t used = 0;
    bool ok = true;
    if (module_cell_tensor(module, "weight_ih", 0, 0) || module_cell_tensor(module, "weight_hh", 0, 0))
        ok = identify_recurrent(module, &used, error);
    else if (variance && module_tensor(module, "running_mean"))
        ok = identify_norm(module, MODULE_BATCH_NORM, variance, &used, error);
    else if (weight)
        ok = identify_weighted(net, spec, module, &used, error);
    return ok && (!module->object || torch_read_class(net, module, error)) &&
           check_other_tensors(net, module, used, error);
}

static bool check_supported(const Net *net, const HeadSpec *spec, const Module *module, Error *error) {
    static const char WEIGHT_NORM[] = "uses weight_norm or another parametrization; remove it with torch.nn.utils' "
                                      "remove_weight_norm or parametrize.remove_parametrizations, and save again";
    static const struct {
        const char *suffix, *refusal;
    } unsupported[] = {
        {"weight_hr_l0", "is an LSTM with a projection (proj_size, weight_hr), which is not supported; train it with "
                         "proj_size=0 and a Linear after it"},
        {"_g", WEIGHT_NORM},
        {"original", WEIGHT_NORM},
        {"original0", WEIGHT_NORM},
        {"_orig", "is pruned or has a spectral norm; call prune.remove or remove_spectral_norm, and save again"},
        {"_raw", "uses weight dropout; take _raw off the names of its weights, and save again"},
    };
    for (size_t p = 0; p < module->parameter_count; p++) {
        const char *name = module->parameters[p].name;
        for (size_t k = 0; k < COUNT_OF(unsupported); k++)
            if (string_ends(name, unsupported[k].suffix) && name_has(name, "weight original"))
                return FAIL(error, "%s %s", module_label(module), unsupported[k].refusal);
        if (string_starts(name, "in_proj") || string_starts(name, "q_proj"))
            return net_refuse(net, error, "%s is multi-head attention, and only forward() knows what it reads",
                              module_label(module));
        if (!spec->attends && !spec_names(spec, module->name) && !string_starts(name, "weight_") &&
            !string_starts(name, "bias_") && (name_is_attention(name) || name_is_attention(module->name)))
            return net_refuse(net, error,
                              "%s is attention, and only forward() knows how it runs; if it pools the steps, add "
                              "--head attention",
                              *module->name ? module->name : name);
    }
    return true;
}

bool torch_identify(Net *net, const HeadSpec *spec, Error *error) {
    for (size_t k = 0; k < net->count; k++)
        if (!check_supported(net, spec, &net->modules[k], error))
            return false;
    if (!net_is_recurrent(net))
        return net_refuse(net, error,
                          "it has no recurrent layer (nn.LSTM, nn.GRU, nn.RNN or one of their cells), and a cell "
                          "written by hand cannot be told from its weights");
    if (spec->attends && spec->query == HEAD_KINDS)
        scorer_adopt_parameters(net, spec);
    for (size_t k = 0; k < net->count; k++)
        if (!identify(net, spec, &net->modules[k], error))
            return false;
    torch_relate(net);
    return !spec->attends || scorer_take(net, spec, error);
}
