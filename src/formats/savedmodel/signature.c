// The function behind a SavedModel's signature, and what it is called with: the inputs, then the variables it captures.
#include "formats/protobuf.h"
#include "formats/savedmodel/graph.h"

#include <string.h>

typedef struct {
    Translation translation;
    OnnxGraph *graph;
    const Saved__Program *program;
    Checkpoint *checkpoint;
    Array *arrays; // that the graph borrows
    size_t array_count;
    TfTensors arguments;
} Serving;

static const Saved__MetaGraph__NamedSignature *choose_signature(const Saved__MetaGraph *meta, Model *model) {
    const Saved__MetaGraph__NamedSignature *chosen = NULL;
    for (size_t k = 0; meta && k < meta->n_signatures; k++) {
        const Saved__MetaGraph__NamedSignature *each = meta->signatures[k];
        if (each->signature && string_equal(each->name, "serving_default"))
            return each;
        if (each->signature && !string_starts(each->name, "__") && (!chosen || strcmp(each->name, chosen->name) < 0))
            chosen = each;
    }
    if (chosen)
        strings_add(&model->assumptions, "it has no serving_default, so its signature %.60s is read", chosen->name);
    return chosen;
}

static bool refuse_program(Error *error) {
    return FAIL(error, "its signature does not lead to a function; save or copy it again");
}

static bool add_input(Serving *serving, const Saved__MetaGraph__Signature *signature, const char *name, Error *error) {
    for (size_t k = 0; k < signature->n_inputs; k++) {
        const Saved__MetaGraph__Port__Info *info = signature->inputs[k]->info;
        Array layout;
        if (!info || !string_equal(signature->inputs[k]->name, name))
            continue;
        if (!saved_layout(info->type, info->shape, &layout, error))
            return FAIL_WITHIN(error, "input %s", name);
        tf_add(&serving->arguments,
               (TfTensor){onnx_add_input(serving->graph, name, layout.type, layout.rank, layout.shape)});
        return true;
    }
    return refuse_program(error);
}

static bool add_constant(Serving *serving, const char *name, Error *error) {
    const Saved__Graph *source = serving->translation.source;
    for (size_t k = 0; k < source->n_nodes; k++) {
        if (!string_equal(source->nodes[k]->name, name) || !string_equal(source->nodes[k]->op, "Const"))
            continue;
        TfCall call = {&serving->translation, serving->graph, source->nodes[k], .out = serving->arguments};
        bool ok = translate_node(&call);
        serving->arguments = call.out;
        return ok;
    }
    return refuse_program(error);
}

static bool add_capture(Serving *serving, size_t object, Error *error) {
    if (object >= serving->program->n_objects)
        return refuse_program(error);
    if (serving->program->objects[object]->constant)
        return add_constant(serving, serving->program->objects[object]->constant->node, error);
    Array array;
    if (!checkpoint_array(serving->checkpoint, object, &array, error))
        return false;
    APPEND(serving->arrays, serving->array_count, array);
    tf_add(&serving->arguments, (TfTensor){onnx_add_array(serving->graph, &array), .is_variable = true});
    return true;
}

static bool add_captures(Serving *serving, const char *function, Error *error) {
    for (size_t k = 0; k < serving->program->n_functions; k++) {
        const Saved__Program__Captures *captures = serving->program->functions[k]->captures;
        if (!captures || !string_equal(serving->program->functions[k]->function, function))
            continue;
        bool ok = within_limit(captures->n_objects, MOST_VARIABLES, "variables", "save a part of the model", error);
        for (size_t n = 0; ok && n < captures->n_objects; n++)
            ok = add_capture(serving, (size_t)captures->objects[n], error);
        return ok;
    }
    return refuse_program(error);
}

// The function returns its outputs in the order of their names.
static bool serve(Serving *serving, const Saved__MetaGraph__NamedSignature *named, Error *error) {
    char *path = string_format("signatures/%s", named->name);
    size_t object = checkpoint_find(serving->checkpoint, CHECKPOINT_ROOT, path);
    free(path);
    const Saved__Program__Callable *callable =
        object < serving->program->n_objects ? serving->program->objects[object]->callable : NULL;
    if (!callable || callable->n_keywords > MAX_LAYERS)
        return refuse_program(error);
    bool ok = true;
    for (size_t k = 0; ok && k < callable->n_keywords; k++)
        ok = add_input(serving, named->signature, callable->keywords[k], error);
    TfTensors results = {0};
    Strings names = {0};
    for (size_t k = 0; k < named->signature->n_outputs; k++)
        strings_add(&names, "%s", named->signature->outputs[k]->name);
    strings_sort(&names);
    ok = ok && add_captures(serving, callable->function, error) &&
         call_function(&serving->translation, serving->graph, callable->function, serving->arguments, &results) &&
         (results.count == names.count || refuse_program(error));
    for (size_t k = 0; ok && k < names.count; k++)
        onnx_add_output(serving->graph, names.items[k], results.items[k].name);
    strings_free(&names);
    free(results.items);
    return ok;
}

bool trace_signature(const Saved__MetaGraph *meta, Checkpoint *checkpoint, Model *model, Error *error) {
    const Saved__MetaGraph__NamedSignature *signature = choose_signature(meta, model);
    if (!signature || !meta->program)
        return FAIL(error, "has no signature to serve; save it again with its traces, or " SAVE_AS_KERAS);
    Budget budget = {.most = MAX_SAVED_MODEL_PARSED_BYTES};
    Saved__Graph *source = protobuf_parse(&saved__graph__descriptor, meta->graph.data, meta->graph.len, &budget);
    Serving serving = {{source, .error = error}, onnx_graph_new(), meta->program, checkpoint};
    bool ok = budget_check(budget, SAVE_AS_KERAS, error) &&
              (source || FAIL(error, "its graph is damaged; save or copy it again")) &&
              serve(&serving, signature, error) && onnx_trace(serving.graph, "TensorFlow", model, error);
    onnx_graph_free(serving.graph);
    for (size_t k = 0; k < serving.array_count; k++)
        array_free(&serving.arrays[k]);
    free(serving.arrays);
    free(serving.arguments.items);
    protobuf_free(source);
    return ok;
}
