// The readers of PyTorch's files, and of safetensors that hold a state_dict.
#include "formats/torch/torch.h"

#include "formats/readers.h"
#include "formats/torch/file.h"
#include "formats/torchscript/read.h"
#include "rnnscope/base/memory.h"

#include <string.h>

static bool build(Net *net, const ModelOptions *options, Model *model, Error *error) {
    if (options->architecture)
        return FAIL_USAGE(error, "--architecture is for Keras weights; describe a PyTorch model with --head");
    HeadSpec spec;
    Plan plan = {0};
    bool ok = spec_parse(options->head, &spec, error) && torch_identify(net, &spec, error) &&
              torch_order(net, &spec, &plan, error) && torch_add_layers(net, &spec, &plan, model, error);
    if (ok) {
        torch_state_assumptions(net, &spec, &plan, model);
        model->other_heads = torch_other_heads(&plan, &spec);
    }
    free(plan.steps);
    spec_free(&spec);
    return ok;
}

// The first name or text in the pickle that holds `part`.
static const char *find_text(const Pickle *pickle, PickleKind kind, const char *part) {
    for (size_t k = 0; k < pickle->count; k++)
        if (pickle->values[k]->kind == kind && strstr(pickle->values[k]->text, part))
            return pickle->values[k]->text;
    return NULL;
}

static bool check_not_fake_quantised(const Pickle *pickle, Error *error) {
    return !find_text(pickle, PICKLE_TEXT, "weight_fake_quant") ||
           FAIL(error, "is prepared for quantisation-aware training; save it after torch.ao.quantization.convert");
}

static bool has_packed_weights(const Net *net) {
    for (size_t k = 0; k < net->count; k++)
        if (net->modules[k].is_quantised)
            return true;
    return false;
}

// Says what a pickle is when it is no PyTorch model. The names read so far are enough, even of one that joblib wrote.
static void explain_other_pickle(const Pickle *pickle, Error *error) {
    const char *scaler = find_text(pickle, PICKLE_GLOBAL, "Scaler");
    const char *estimator = find_text(pickle, PICKLE_GLOBAL, "sklearn.");
    if (find_text(pickle, PICKLE_GLOBAL, "torch."))
        return;
    if (scaler)
        FAIL(error,
             "is a pickled scaler (%s), not a model; name the model first, and give the scaler as JSON with "
             "--scaler",
             name_leaf(scaler));
    else if (estimator)
        FAIL(error, "is a pickled scikit-learn object (%s), not a recurrent network", name_leaf(estimator));
    else if (find_text(pickle, PICKLE_GLOBAL, "keras"))
        FAIL(error, "is a pickled Keras object; save a model with model.save('model.keras'), and a tokenizer with "
                    "to_json() for --vocab");
}

static bool load_tensors(TorchFile *file, Net *net, Error *error) {
    for (Module *module = net->modules; module && module < net->modules + net->count; module++)
        for (size_t k = 0; k < module->parameter_count; k++)
            if (!torch_file_tensor(file, module->parameters[k].pickled, &module->parameters[k].array, error))
                return FAIL_WITHIN(error, "%s.%s", module_label(module), module->parameters[k].name);
    return true;
}

static bool read_weights(TorchFile *file, Net *net, const ModelOptions *options, Model *model, Error *error) {
    net_infer_structure(net);
    if (!load_tensors(file, net, error))
        return false;
    quantised_finish(net);
    bool ok = build(net, options, model, error);
    torch_note_quantised(file, has_packed_weights(net), model);
    return ok;
}

bool torch_read(Blob *blob, const ModelOptions *options, Model *model, Error *error) {
    TorchFile file;
    Net net = {0};
    bool ok = torch_file_open(blob, &file, error);
    if (ok && is_torchscript(&file)) {
        ok = torchscript_read(&file, options, model, error);
    } else if (ok && check_not_fake_quantised(&file.pickle, error) && torch_gather(&file.pickle, &net, error)) {
        ok = read_weights(&file, &net, options, model, error);
    } else {
        explain_other_pickle(&file.pickle, error);
        ok = false;
    }
    net_free(&net);
    torch_file_close(&file);
    return ok;
}

// safetensors.torch.save_model keeps one of two tied tensors, and maps the other's name to it in the metadata.
static bool add_tied_tensors(const Safetensors *file, Net *net, Error *error) {
    enum { MOST_PAIRS = 256 };
    const cJSON *pair = cJSON_IsObject(file->metadata) ? file->metadata->child : NULL;
    for (size_t k = 0; pair && k < MOST_PAIRS; pair = pair->next, k++) {
        const Array *kept = safetensors_find(file, cJSON_GetStringValue(pair));
        if (kept && !safetensors_find(file, pair->string) && !net_add_tensor(net, pair->string, NULL, kept, error))
            return false;
    }
    return true;
}

bool torch_read_safetensors(const Safetensors *file, const ModelOptions *options, Model *model, Error *error) {
    string_replace(&model->format, "pytorch-safetensors");
    Net net = {0};
    bool ok = file->count || FAIL(error, "holds no tensors; save the model again");
    for (size_t k = 0; ok && k < file->count; k++)
        ok = net_add_tensor(&net, file->tensors[k].name, NULL, &file->tensors[k].array, error);
    ok = ok && add_tied_tensors(file, &net, error);
    net_infer_structure(&net);
    net_sort(&net);
    ok = ok && build(&net, options, model, error);
    net_free(&net);
    return ok;
}
