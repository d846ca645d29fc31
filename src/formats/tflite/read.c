// Opens a TFLite file. tflite.h says how its graph becomes layers.
#include "formats/tflite/read.h"

#include "formats/readers.h"
#include "formats/tflite/tflite.h"
#include "rnnscope/model/graph.h"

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

// The variables are known from the try before.
static void start_variables(Scope *scope) {
    Reader *reader = scope->reader;
    for (size_t k = 0; k < reader->variable_count; k++) {
        Variable *variable = &reader->variables[k];
        Array state;
        int64_t shape[MAX_RANK];
        variable->value = NULL;
        if (!variable->is_state || !tflite_describe(variable->tensor, &state))
            continue;
        for (size_t axis = 0; axis < state.rank; axis++)
            shape[axis] = (int64_t)MAX(state.shape[axis], 1);
        variable->value =
            reader->start == START_FROM_INPUTS
                ? onnx_add_input(scope->graph, phrase("state_%zu", k).text, state.type, state.rank, state.shape)
                : ONNX_APPLY(scope->graph, "ConstantOfShape", onnx_add_ints(scope->graph, shape, state.rank));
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
    start_variables(&scope);
    scope_translate(&scope);
    for (size_t k = 0; k < (outputs.count ? outputs.count : scope.outputs.count) && tflite_is_sound(reader); k++) {
        int64_t tensor = outputs.count ? flat_int(flat_table_at(outputs, k), PORT_TENSOR, sizeof(uint32_t), 0)
                                       : flat_int_at(scope.outputs, k);
        onnx_add_output(graph, port_name(&scope, outputs, tensor, &names), tflite_value(&scope, tensor));
    }
    for (size_t k = 0; k < reader->variable_count; k++)
        if (reader->variables[k].is_state && reader->start == START_FROM_INPUTS)
            onnx_add_output(graph, phrase("next_state_%zu", k).text, reader->variables[k].value);
    strings_free(&names);
    scope_close(&scope);
}

static bool translate_and_trace(Reader *reader, Model *model) {
    OnnxGraph *graph = onnx_graph_new();
    translate(reader, graph);
    onnx_set_bias_rounding(graph, 2 * reader->bias_rounding);
    bool ok = tflite_is_sound(reader) && onnx_trace(graph, "TFLite", model, reader->error);
    if (!ok && *reader->refusal.message && strstr(reader->error->message, TFLITE_REFUSED " node"))
        *reader->error = reader->refusal;
    onnx_graph_free(graph);
    while (reader->dequantised_count)
        free(reader->dequantised[--reader->dequantised_count]);
    free((void *)reader->dequantised);
    reader->dequantised = NULL;
    reader->size = reader->weights = 0;
    return ok;
}

// Keras keeps a stateful layer's h and c in variables of [batch, units]. Any other variable is not carried.
static void mark_stateful(Reader *reader, Model *model) {
    size_t kept = 0, needed = 0, batch = 0;
    for (const Variable *variable = reader->variables; variable < reader->variables + reader->variable_count;
         variable++) {
        Array state;
        if (variable->is_state && tflite_describe(variable->tensor, &state)) {
            batch = state.rank > 1 ? state.shape[0] : 1;
            kept += array_size(&state) / MAX(batch, 1);
        }
    }
    for (const Layer *layer = model->layers; layer < model->layers + model->layer_count; layer++)
        if (layer_is_recurrent(layer))
            needed +=
                layer->direction_count * layer->directions[0].weights[WEIGHT_RECURRENT].rows * layer_states(layer);
    for (Layer *layer = model->layers; layer < model->layers + model->layer_count; layer++)
        layer->stateful = kept == needed && layer_is_recurrent(layer);
    if (kept == needed)
        model->batch = batch;
    else
        tflite_note(reader,
                    "TFLite keeps this model's variables between calls; here each input starts them afresh, and "
                    "only the recurrent layers' state can be carried");
    if (reader->start == START_FROM_ZEROS)
        tflite_note(reader, "the state that the model was converted in is left out; it starts from zeros");
}

bool tflite_read(Blob *blob, UNUSED const ModelOptions *options, Model *model, Error *error) {
    Reader reader = {{blob->bytes, blob->size}, .error = error};
    reader.root = flat_root(&reader.file);
    bool ok = translate_and_trace(&reader, model), keeps_state = false;
    for (size_t k = 0; k < reader.variable_count; k++)
        keeps_state |= reader.variables[k].is_state;
    while (!ok && keeps_state && !reader.failed && !error->past_limit && reader.start++ < START_FROM_INPUTS)
        ok = translate_and_trace(&reader, model);
    if (ok && keeps_state)
        mark_stateful(&reader, model);
    if (ok) {
        strings_add_all(&model->assumptions, &reader.notes);
        if (reader.quantised || reader.has_float16)
            note_quantised(model, reader.quantised ? reader.quantised : "float16", reader.quantised);
    }
    strings_free(&reader.notes);
    free(reader.variables);
    return ok;
}
