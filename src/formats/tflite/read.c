// Opens a TFLite file. tflite.h says how its graph becomes layers.
#include "formats/tflite/read.h"

#include "formats/readers.h"
#include "formats/tflite/tflite.h"

enum { SIGNATURE_INPUTS, SIGNATURE_OUTPUTS, SIGNATURE_KEY, SIGNATURE_SUBGRAPH = 4 };
enum { PORT_NAME, PORT_TENSOR };
enum { MOST_PORTS = 1024 };

// Old files have none, and start at their first subgraph.
static FlatTable choose_signature(Reader *reader) {
    static const char *const usual[] = {"serving_default", "serve", "infer", "predict"};
    FlatVector all = flat_list(reader->root, MODEL_SIGNATURES);
    FlatTable chosen = all.count ? flat_table_at(all, 0) : (FlatTable){&reader->file};
    for (size_t k = all.count; k-- > 0;)
        if (string_among(flat_text(flat_table_at(all, k), SIGNATURE_KEY).text, usual, COUNT_OF(usual)))
            chosen = flat_table_at(all, k);
    if (all.count > 1)
        tflite_note(reader, "of the file's %zu signatures, '%s' is shown", all.count,
                    flat_text(chosen, SIGNATURE_KEY).text);
    return chosen;
}

// The signature has the names that the model's author gave. No two ports get the same.
static const char *port_name(const Scope *scope, FlatVector ports, int64_t tensor, Strings *taken) {
    FlatText name = flat_text(tflite_tensor(scope, tensor), TENSOR_NAME);
    for (size_t k = 0; k < MIN(ports.count, MOST_PORTS); k++)
        if (flat_int(flat_table_at(ports, k), PORT_TENSOR, sizeof(uint32_t), 0) == tensor)
            name = flat_text(flat_table_at(ports, k), PORT_NAME);
    if (*name.text && *name.text != '#' && strings_find(taken, name.text) == NOT_FOUND)
        strings_add(taken, "%s", name.text);
    else
        strings_add(taken, "port_%zu", taken->count);
    return taken->items[taken->count - 1];
}

static const char *add_input(Scope *scope, FlatTable tensor, const char *name) {
    Array stated;
    float scale;
    int64_t zero;
    if (!tflite_describe(tensor, &stated))
        tflite_fail(scope->reader,
                    "input '%s' is not a tensor of numbers; convert the model from its embedding on, and give the "
                    "token ids as the data",
                    name);
    if (tflite_rounding(tensor, &scale, &zero))
        tflite_note(scope->reader, "input '%s' is %s in the file; give the real numbers, which are (q %+.0f) * %g",
                    name, tflite_stored_type(tensor), -(double)zero, scale);
    return onnx_add_input(scope->graph, name, stated.type, stated.rank, stated.shape);
}

static bool is_returned(const Scope *scope, FlatTable input) {
    Array given, returned;
    tflite_describe(input, &given);
    for (size_t k = 0; k < scope->outputs.count; k++) {
        tflite_describe(tflite_tensor(scope, flat_int_at(scope->outputs, k)), &returned);
        if (given.rank == returned.rank && memcmp(given.shape, returned.shape, sizeof given.shape) == 0)
            return true;
    }
    return false;
}

// The converter shuffles the inputs, and the tracer prefers the first as the sequence. So those that may be states,
// since an output has their shape, come last.
static void add_inputs(Scope *scope, FlatVector ports, Strings *names) {
    for (int states = 0; states < 2; states++) {
        for (size_t k = 0; k < scope->inputs.count && tflite_is_sound(scope->reader); k++) {
            int64_t index = flat_int_at(scope->inputs, k);
            FlatTable tensor = tflite_tensor(scope, index);
            if (is_returned(scope, tensor) == states)
                scope_bind(scope, index, (Binding){add_input(scope, tensor, port_name(scope, ports, index, names))});
        }
    }
}

// Outputs are in the order of the signature, which the converter may not keep in the subgraph.
static void translate(Reader *reader, OnnxGraph *graph) {
    FlatTable signature = choose_signature(reader);
    FlatVector inputs = flat_list(signature, SIGNATURE_INPUTS), outputs = flat_list(signature, SIGNATURE_OUTPUTS);
    Scope scope = scope_open(reader, graph, flat_int(signature, SIGNATURE_SUBGRAPH, sizeof(uint32_t), 0));
    Strings names = {0};
    reader->failed = reader->failed ||
                     !within_limit(scope.inputs.count + MAX(scope.outputs.count, outputs.count), MOST_PORTS,
                                   "inputs and outputs", "convert the model with its states joined", reader->error);
    add_inputs(&scope, inputs, &names);
    for (size_t k = 0; k < reader->variable_count; k++) {
        Variable *variable = &reader->variables[k];
        variable->is_input = variable->is_state;
        variable->value = variable->is_input ? add_input(&scope, variable->tensor, phrase("state_%zu", k).text) : NULL;
    }
    scope_translate(&scope);
    for (size_t k = 0; k < (outputs.count ? outputs.count : scope.outputs.count) && tflite_is_sound(reader); k++) {
        int64_t tensor = outputs.count ? flat_int(flat_table_at(outputs, k), PORT_TENSOR, sizeof(uint32_t), 0)
                                       : flat_int_at(scope.outputs, k);
        onnx_add_output(graph, port_name(&scope, outputs, tensor, &names), tflite_value(&scope, tensor));
    }
    for (size_t k = 0; k < reader->variable_count; k++)
        if (reader->variables[k].is_input)
            onnx_add_output(graph, phrase("next_state_%zu", k).text, reader->variables[k].value);
    strings_free(&names);
    scope_close(&scope);
}

static bool translate_and_trace(Reader *reader, Model *model) {
    OnnxGraph *graph = onnx_graph_new();
    translate(reader, graph);
    bool ok = tflite_is_sound(reader) && onnx_trace(graph, "TFLite", model, reader->error);
    if (!ok && !reader->failed && *reader->refusal.message)
        *reader->error = reader->refusal;
    onnx_graph_free(graph);
    while (reader->dequantised_count)
        free(reader->dequantised[--reader->dequantised_count]);
    free((void *)reader->dequantised);
    reader->dequantised = NULL;
    reader->size = reader->weights = 0;
    return ok;
}

bool tflite_read(Blob *blob, const ModelOptions *options, Model *model, Error *error) {
    if (options->head)
        return FAIL_USAGE(error, "a TFLite graph says what follows its recurrent layers; leave out --head");
    Reader reader = {{blob->bytes, blob->size}, .error = error};
    reader.root = flat_root(&reader.file);
    bool ok = translate_and_trace(&reader, model), keeps_state = false;
    for (size_t k = 0; k < reader.variable_count; k++)
        keeps_state |= reader.variables[k].is_state;
    // One step from a constant state does not show its cell, but does once the state is an input.
    if (!ok && keeps_state && !reader.failed && !error->past_limit)
        ok = translate_and_trace(&reader, model);
    else if (keeps_state)
        tflite_note(&reader, "TFLite keeps this model's variables between calls; here each input starts from their "
                             "first values, and only the recurrent layers' state can be carried");
    if (ok) {
        strings_add_all(&model->assumptions, &reader.notes);
        if (reader.quantised || reader.has_float16)
            note_quantised(model, reader.quantised ? reader.quantised : "float16", reader.quantised);
    }
    strings_free(&reader.notes);
    free(reader.variables);
    return ok;
}
