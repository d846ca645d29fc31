// Expressions: constants, names, lists, attributes, items and calls.
// NOLINTBEGIN(misc-no-recursion): script_enter limits the depth
#include "formats/torchscript/script.h"

#include "formats/words.h"

#include <string.h>

void script_enter(Pass *pass) {
    script_spend(pass, 1);
    if (pass->depth++ == MAX_SCRIPT_DEPTH)
        script_stop(pass, "its code nests more than %d deep, the limit", MAX_SCRIPT_DEPTH);
}

bool scope_takes(Scope *scope, char kind) {
    bool found = scope->at->kind == kind;
    scope->at += found;
    return found;
}

static _Noreturn void stop_at_token(const Scope *scope) {
    scope->pass->label = NULL;
    script_stop(scope->pass, "its code is not understood at '%.60s'",
                scope->at->kind ? scope->at->text : "the end of a line");
}

void scope_expect(Scope *scope, char kind) {
    if (scope->at->kind != kind)
        stop_at_token(scope);
    scope->at += kind != TOKEN_END;
}

static Value *text_value(Pass *pass, const char *text) {
    return script_value(pass, (Value){VALUE_TEXT, .text = text});
}

// Up to the closing bracket. A dict's colons part its items as commas do.
static Value *evaluate_items(Scope *scope, char close, Value *keywords) {
    Value *list = script_list(scope->pass, NULL, 0);
    while (!scope_takes(scope, close)) {
        bool is_keyword = keywords && scope->at->kind == TOKEN_NAME && scope->at[1].kind == '=';
        if (is_keyword) {
            script_append(scope->pass, keywords, text_value(scope->pass, scope->at->text));
            scope->at += 2;
        }
        script_append(scope->pass, is_keyword ? keywords : list, evaluate(scope));
        if (scope->at->kind != close && !scope_takes(scope, ':'))
            scope_expect(scope, ',');
    }
    return list;
}

static const Token *skip_type(Scope *scope) {
    const Token *type = scope->at;
    scope->at = token_skip(type);
    script_spend(scope->pass, (size_t)(scope->at - type));
    return type;
}

static bool has_type(const Value *value, const Token *type, const Token *end) {
    static const char *const names[] = {[VALUE_NONE] = "NoneType",  [VALUE_NUMBER] = "int float bool",
                                        [VALUE_TEXT] = "str",       [VALUE_LIST] = "List Tuple list tuple",
                                        [VALUE_DICT] = "Dict dict", [VALUE_TENSOR] = "Tensor",
                                        [VALUE_ORDER] = "Tensor"};
    if (value->kind == VALUE_OBJECT || (value->kind == VALUE_LIST && value->text))
        return end > type && string_ends(value->text, end[-1].text);
    return value->kind < COUNT_OF(names) && names[value->kind] && words_include(names[value->kind], type->text);
}

// The calls that take a type, which is not evaluated.
static Value *evaluate_typed(Scope *scope, const char *name) {
    Pass *pass = scope->pass;
    Value *value = NULL;
    if (string_equal(name, "isinstance")) {
        value = evaluate(scope);
        scope_expect(scope, ',');
        const Token *type = skip_type(scope);
        if (value->kind != VALUE_UNKNOWN)
            value = script_number(pass, has_type(value, type, scope->at), true);
    } else {
        skip_type(scope);
        value = scope_takes(scope, ',') ? evaluate(scope) : script_unknown(pass, "a value is used before it is set");
    }
    scope_expect(scope, ')');
    return value;
}

static Value *evaluate_name(Scope *scope) {
    Pass *pass = scope->pass;
    const Token *token = scope->at++;
    const char *name = token->text;
    size_t index = 0;
    if (token->slot < scope->slot_count && scope->slots[token->slot])
        return scope->slots[token->slot];
    if (string_equal(name, "None"))
        return pass->none;
    if (words_include("True False", name))
        return script_number(pass, *name == 'T', true);
    if (words_include("inf nan", name))
        return script_number(pass, strtod(name, NULL), false);
    if (words_include("annotate unchecked_cast uninitialized isinstance", name) && scope_takes(scope, '('))
        return evaluate_typed(scope, name);
    for (; scope->at->kind == '.' && scope->at[1].kind == TOKEN_NAME; scope->at += 2)
        name = script_text(pass, "%s.%s", name, scope->at[1].text);
    if (string_starts(name, "CONSTANTS.c") && parse_size(name + strlen("CONSTANTS.c"), &index))
        return script_load(pass, pickled_item(pass->script->constants.root, index), 1, "");
    return script_value(pass, (Value){VALUE_GLOBAL, .text = name});
}

static Value *evaluate_atom(Scope *scope) {
    Pass *pass = scope->pass;
    const char *text = scope->at->text;
    if (scope->at->kind == TOKEN_NAME)
        return evaluate_name(scope);
    if (scope_takes(scope, TOKEN_NUMBER))
        return script_number(pass, strtod(text, NULL), !strpbrk(text, ".ein"));
    if (scope_takes(scope, TOKEN_TEXT))
        return text_value(pass, text);
    if (scope_takes(scope, '['))
        return evaluate_items(scope, ']', NULL);
    if (scope_takes(scope, '{')) {
        Value *dict = evaluate_items(scope, '}', NULL);
        dict->kind = VALUE_DICT;
        return dict;
    }
    scope_expect(scope, '(');
    Value *inner = scope->at->kind == ')' ? script_list(pass, NULL, 0) : evaluate_all(scope);
    scope_expect(scope, ')');
    return inner;
}

static Value *field_of(Pass *pass, const Value *tuple, const char *name) {
    const Source *source = &pass->script->source;
    const Definition *class = source_find(source, tuple->text);
    script_spend(pass, tuple->count);
    for (size_t k = 0; class && k < tuple->count && class->line + 1 + k < source->lines[class->line].after; k++)
        if (token_is(&source->tokens[source->lines[class->line + 1 + k].first], name))
            return tuple->items[k];
    return NULL;
}

// A model runs as after eval().
static Value *attribute_of(Pass *pass, Value *object, const char *name) {
    enum { WORK_OF_A_SEARCH = 20 };
    if (object->kind == VALUE_UNKNOWN)
        return object;
    Value *field = object->kind == VALUE_LIST && object->text ? field_of(pass, object, name) : NULL;
    if (field)
        return field;
    if (object->kind != VALUE_OBJECT)
        return script_unknown(pass, "the attribute %.100s is not supported", name);
    if (string_equal(name, "training"))
        return script_number(pass, false, true);
    Value **set = script_find(pass, object->items, object->count, text_value(pass, name));
    const Pickled *saved = pickled_attribute(object->pickled, name);
    script_spend(pass, WORK_OF_A_SEARCH);
    if (set)
        return *set;
    const char *path = object->path ? object->path : "";
    if (saved)
        return script_load(pass, saved, object->pickle,
                           script_text(pass, "%.200s%s%.200s", path, *path ? "." : "", name));
    const char *method = script_text(pass, "%s.%s", object->text, name);
    return source_find(&pass->script->source, method)
               ? script_value(pass, (Value){VALUE_GLOBAL, .text = method, .base = object})
               : script_unknown(pass, "the file holds no attribute %.100s", name);
}

static Value *evaluate_call(Scope *scope, Value *callee) {
    Pass *pass = scope->pass;
    Value *keywords = script_list(pass, NULL, 0), *arguments = evaluate_items(scope, ')', keywords);
    Call call = {pass, callee->text, NULL, arguments->items, keywords->items, arguments->count, keywords->count};
    if (callee->kind == VALUE_UNKNOWN)
        return callee;
    if (callee->kind != VALUE_GLOBAL)
        stop_at_token(scope);
    const Source *source = &pass->script->source;
    const Definition *defined = source_find(source, callee->text);
    if (defined && token_is(&source->tokens[source->lines[defined->line].first], "def"))
        return script_call(pass, defined, callee->base, &call);
    if (defined) { // a named tuple
        arguments->text = defined->name;
        return arguments;
    }
    if (string_ends(callee->text, ".__new__") && argument_at(&call, 0)->kind == VALUE_GLOBAL)
        return script_value(pass, (Value){VALUE_OBJECT, .text = call.arguments[0]->text});
    if (string_equal(callee->text, "getattr") && argument_at(&call, 1)->kind == VALUE_TEXT)
        return attribute_of(pass, call.arguments[0], call.arguments[1]->text);
    return operator_call(call);
}

Value *evaluate(Scope *scope) {
    Pass *pass = scope->pass;
    script_enter(pass);
    Value *value = evaluate_atom(scope);
    for (;;) {
        if (scope_takes(scope, '(')) {
            value = evaluate_call(scope, value);
        } else if (scope_takes(scope, '[')) {
            Value *arguments[] = {value, evaluate(scope)};
            scope_expect(scope, ']');
            value = operator_call((Call){pass, "__getitem__", .arguments = arguments, .count = 2});
        } else if (scope->at->kind == '.' && scope->at[1].kind == TOKEN_NAME && scope->at[2].kind != '=') {
            scope->at += 2;
            value = attribute_of(pass, value, scope->at[-1].text);
        } else {
            pass->depth--;
            return value;
        }
    }
}

Value *evaluate_all(Scope *scope) {
    Value *first = evaluate(scope), *tuple = scope->at->kind == ',' ? TUPLE(scope->pass, first) : first;
    while (scope_takes(scope, ',') && scope->at->kind && scope->at->kind != ')')
        script_append(scope->pass, tuple, evaluate(scope));
    return tuple;
}
// NOLINTEND(misc-no-recursion)
