// One pass through forward(): its arguments become the graph's inputs, and what it returns the outputs.
#include "formats/torchscript/script.h"

#include <string.h>

static Value *add_input(Pass *pass, const char *name) {
    size_t index = pass->input_count++;
    if (index == MOST_INPUTS)
        script_stop(pass, "takes more than %d tensors, the limit", MOST_INPUTS);
    const Input *input = &pass->inputs[index];
    Value *x = tensor_like(
        pass, &(Value){.is_whole = input->is_whole, .inputs = 1U << index},
        onnx_add_input(pass->graph, name, input->is_whole ? TYPE_I64 : TYPE_F32, input->rank, input->sizes));
    for (size_t axis = 0; axis < input->rank; axis++)
        shape_insert(pass, x, axis,
                     input->sizes[axis] ? size_of((double)input->sizes[axis])
                                        : (Size){0, 1, 1ULL << (index * MOST_INPUT_AXES + axis)});
    return x;
}

// NULL for a type that no input can stand for. The parts of a tuple are NAME.0, NAME.1 and so on.
// NOLINTNEXTLINE(misc-no-recursion): script_enter limits the depth
static Value *argument_of(Pass *pass, const Token *type, const char *name) {
    if (token_is(type, "Tensor"))
        return add_input(pass, name);
    if (token_is(type, "Optional"))
        return pass->none;
    if (!token_is(type, "Tuple") || type[1].kind != '[')
        return NULL;
    script_enter(pass);
    Value *tuple = script_list(pass, NULL, 0);
    for (type++; tuple && type->kind && type->kind != ']'; type = token_skip(type)) {
        Value *part = argument_of(pass, ++type, script_text(pass, "%s.%zu", name, tuple->count));
        if (part)
            script_append(pass, tuple, part);
        else
            tuple = NULL;
    }
    pass->depth--;
    return tuple;
}

static Value *make_arguments(Pass *pass, const Definition *forward) {
    const Source *source = &pass->script->source;
    const Token *at = &source->tokens[source->lines[forward->line].first + 2];
    Value *arguments = script_list(pass, NULL, 0);
    for (at = at->kind ? token_skip(at + 1) : at; at->kind == ',' && at[1].kind == TOKEN_NAME && at[2].kind == ':';) {
        const char *name = at[1].text;
        Value *argument = argument_of(pass, at + 3, name);
        at = token_skip(at + 3);
        if (argument == pass->none || (!argument && at->kind == '='))
            script_note(pass, script_text(pass, "forward() is called %s %.100s",
                                          argument ? "with None for" : "with the default of", name));
        at = at->kind == '=' ? token_skip(at + 1) : at;
        script_append(pass, arguments, argument);
    }
    return arguments;
}

// NOLINTNEXTLINE(misc-no-recursion): script_enter limits the depth
static void add_outputs(Pass *pass, Value *value, const char *name, size_t *count) {
    script_enter(pass);
    Value *fault = script_fault(pass, value);
    value = fault ? fault : value;
    if (value->kind == VALUE_UNKNOWN && !*count)
        as_tensor(pass, value);
    if (value->kind == VALUE_UNKNOWN)
        script_note(pass, script_text(pass, "%s is left out, since in %s", name, value->text));
    if (value->kind == VALUE_TENSOR && value->inputs) {
        onnx_add_output(pass->graph, name, value->tensor);
        ++*count;
    }
    for (size_t k = 0; value->kind == VALUE_LIST && k < value->count; k++)
        add_outputs(pass, value->items[k], script_text(pass, "%s.%zu", name, k), count);
    for (size_t k = 0; value->kind == VALUE_DICT && k + 1 < value->count; k += 2)
        add_outputs(pass, value->items[k + 1],
                    value->items[k]->kind == VALUE_TEXT ? script_text(pass, "%s.%.100s", name, value->items[k]->text)
                                                        : script_text(pass, "%s.%zu", name, k / 2),
                    count);
    pass->depth--;
}

// Sizes that no weights have settled: that of an axis whose items are each selected, and a third axis that is free.
static void learn_the_rest(Pass *pass) {
    for (size_t k = 0; k < pass->input_count; k++) {
        const Input *input = &pass->inputs[k];
        size_t open = 0;
        for (size_t axis = 0; axis < input->rank; axis++) {
            size_t unknown = k * MOST_INPUT_AXES + axis, highest = pass->highest_selected[unknown];
            open += !input->sizes[axis];
            if (!input->sizes[axis] && input->example.rank && (highest || open > 2))
                size_learn(pass, unknown, input->example.shape[axis]);
            if (!input->sizes[axis] && highest > 1 && pass->selects[unknown] > highest)
                size_learn(pass, unknown, highest + 1);
        }
        pass->ranks_fit = pass->ranks_fit && open <= 2;
        if (open > 2)
            script_stop(pass, "the code does not show how many features its input %zu has", k + 1);
    }
}

static void read_forward(Pass *pass) {
    Script *script = pass->script;
    pass->place = "forward()";
    pass->none = script_value(pass, (Value){VALUE_NONE});
    pass->loaded[0] = (Value **)script_allocate(pass, script->file->pickle.count, sizeof(Value *));
    pass->loaded[1] = (Value **)script_allocate(pass, script->constants.count, sizeof(Value *));
    Value *module = script_load(pass, script->file->pickle.root, 0, "");
    const char *class = module->kind == VALUE_OBJECT ? module->text : "";
    const Definition *forward = source_find(&script->source, script_text(pass, "%s.forward", class));
    if (!forward) // a recurrent layer alone, whose first overload takes a tensor
        forward = source_find(&script->source, script_text(pass, "%s.forward__0", class));
    if (!forward)
        script_stop(pass, "is not in the file");
    const Value *arguments = make_arguments(pass, forward);
    Value *returned =
        script_call(pass, forward, module, &(Call){pass, .arguments = arguments->items, .count = arguments->count});
    size_t outputs = 0;
    pass->label = NULL;
    add_outputs(pass, returned, "output", &outputs);
    if (!outputs)
        script_stop(pass, "returns no tensor that depends on its input");
    learn_the_rest(pass);
}

bool pass_run(Pass *pass) {
    pass->graph = onnx_graph_new();
    if (setjmp(pass->exit))
        return false;
    read_forward(pass);
    return true;
}

void pass_free(Pass *pass) {
    for (size_t k = 0; k < pass->block_count; k++)
        free(pass->blocks[k]);
    free((void *)pass->blocks);
    strings_free(&pass->notes);
    onnx_graph_free(pass->graph);
}
