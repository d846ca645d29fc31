// Statements and functions. Loops are unrolled, and a branch whose condition is known is the only one read.
// NOLINTBEGIN(misc-no-recursion): script_enter limits the depth
#include "formats/torchscript/script.h"

#include <string.h>

static const Line *line_at(const Scope *scope, size_t line) {
    return &scope->pass->script->source.lines[line];
}

static const Token *tokens_of(const Scope *scope, size_t line) {
    return &scope->pass->script->source.tokens[line_at(scope, line)->first];
}

static Value *run_block(Scope *scope, size_t header);

static Value *evaluate_rest(Scope *scope) {
    Value *value = evaluate_all(scope);
    scope_expect(scope, TOKEN_END);
    return value;
}

static void assign(Scope *scope, const Token *name, Value *value) {
    scope->at = name;
    scope_expect(scope, TOKEN_NAME);
    if (name->slot < scope->slot_count)
        scope->slots[name->slot] = value;
}

void note_kept(Pass *pass, const char *name) {
    script_note(pass,
                script_text(pass, "forward() keeps %.200s from call to call; each input starts from the file's", name));
}

static void assign_attribute(Scope *scope, Value *value) {
    Pass *pass = scope->pass;
    Value *object = evaluate(scope);
    scope_expect(scope, '.');
    Value *key = script_value(pass, (Value){VALUE_TEXT, .text = scope->at->text});
    if (object->kind != VALUE_OBJECT)
        return;
    if (object->pickled && (value->kind == VALUE_TENSOR || value->kind == VALUE_LIST))
        note_kept(pass, key->text);
    if (pass->undecided)
        value = script_unknown(pass, "%.100s is set under a condition on the input", key->text);
    Value **slot = script_find(pass, object->items, object->count, key);
    if (slot) {
        *slot = value;
        return;
    }
    script_append(pass, object, key);
    script_append(pass, object, value);
}

static void run_assignment(Scope *scope, const Token *first, const Token *equals) {
    Pass *pass = scope->pass;
    size_t targets = first[1].kind == ',' ? (size_t)(equals - first + 1) / 2 : 0;
    script_spend(pass, (size_t)(equals - first));
    pass->targets = targets;
    scope->at = equals + 1;
    Value *value = evaluate_rest(scope);
    pass->targets = 0;
    scope->at = first;
    if (targets && value->kind != VALUE_UNKNOWN && (value->kind != VALUE_LIST || value->count != targets))
        script_stop(pass, "cannot part a value into %zu", targets);
    for (size_t k = 0; k < targets; k++)
        assign(scope, first + 2 * k, value->kind == VALUE_LIST ? value->items[k] : value);
    if (!targets && (first + 1 == equals || first[1].kind == ':'))
        assign(scope, first, value);
    else if (!targets)
        assign_attribute(scope, value);
}

static bool raises(const Scope *scope, size_t header) {
    enum { NAME_AT = 4 }; // ops.prim.RaiseException
    for (size_t line = header + 1; line < line_at(scope, header)->after; line = line_at(scope, line)->after) {
        const Token *token = tokens_of(scope, line);
        script_spend(scope->pass, 1);
        for (size_t k = 0; k < NAME_AT && token->kind; k++)
            token++;
        if (token_is(token, "RaiseException"))
            return true;
    }
    return false;
}

static bool are_same(const Value *a, const Value *b) {
    return a == b || (a->kind == VALUE_NUMBER && b->kind == VALUE_NUMBER && !a->number.unknowns &&
                      size_is(b->number, a->number.offset));
}

// What the two branches leave different is not known.
static void run_both(Scope *scope, size_t line, size_t otherwise, Value *condition) {
    Pass *pass = scope->pass;
    Scope other = *scope;
    other.slots = (Value **)script_allocate(pass, scope->slot_count, sizeof(Value *));
    memcpy((void *)other.slots, (void *)scope->slots, scope->slot_count * sizeof(Value *));
    pass->undecided++;
    if (run_block(scope, line) || (otherwise && run_block(&other, otherwise)))
        script_stop(pass, "returns under a condition on the input");
    pass->undecided--;
    for (size_t k = 0; k < scope->slot_count; k++)
        if (!scope->slots[k] || !other.slots[k] || !are_same(scope->slots[k], other.slots[k]))
            scope->slots[k] = scope->slots[k] || other.slots[k] ? condition : NULL;
}

static Value *evaluate_header(Scope *scope) {
    Value *value = evaluate(scope);
    scope_expect(scope, ':');
    return value;
}

// A check of the input's shape is taken to pass.
static Value *run_if(Scope *scope, size_t line, size_t otherwise) {
    Value *condition = evaluate_header(scope);
    bool is_known = condition->kind != VALUE_UNKNOWN;
    if (!is_known && !raises(scope, line) && !(otherwise && raises(scope, otherwise))) {
        run_both(scope, line, otherwise, condition);
        return NULL;
    }
    if (is_known ? as_number(scope->pass, condition) != 0 : !raises(scope, line))
        return run_block(scope, line);
    return otherwise ? run_block(scope, otherwise) : NULL;
}

static void run_for(Scope *scope, size_t line) {
    const Token *name = scope->at;
    for (size_t k = 0; k < 3; k++) // NAME in range
        scope_expect(scope, TOKEN_NAME);
    int64_t count = as_whole(scope->pass, evaluate_header(scope));
    for (int64_t k = 0; k < count; k++) {
        assign(scope, name, script_number(scope->pass, (double)k, true));
        run_block(scope, line);
    }
}

static void run_while(Scope *scope, size_t line) {
    for (const Token *start = scope->at;; scope->at = start) {
        const Value *condition = evaluate_header(scope);
        size_force(scope->pass, condition->number); // the size that leaves it unknown, if one does
        if (as_number(scope->pass, condition) == 0)
            return;
        run_block(scope, line);
    }
}

// The value that it returns, or NULL.
static Value *run_line(Scope *scope, size_t index, size_t end) {
    const Line *line = line_at(scope, index);
    const Token *first = tokens_of(scope, index);
    scope->at = first + 1;
    scope->pass->label = NULL;
    if (line->equals)
        run_assignment(scope, first, first + (line->equals - line->first));
    else if (token_is(first, "return"))
        return evaluate_rest(scope);
    else if (token_is(first, "if"))
        return run_if(scope, index,
                      line->after < end && token_is(tokens_of(scope, line->after), "else") ? line->after : 0);
    else if (token_is(first, "with")) // such as no_grad
        return run_block(scope, index);
    else if (token_is(first, "for"))
        run_for(scope, index);
    else if (token_is(first, "while"))
        run_while(scope, index);
    else if (!token_is(first, "pass") && !token_is(first, "else")) {
        scope->at = first;
        evaluate_rest(scope);
    }
    return NULL;
}

static Value *run_block(Scope *scope, size_t header) {
    Value *returned = NULL;
    script_enter(scope->pass);
    size_t end = line_at(scope, header)->after;
    for (size_t line = header + 1; !returned && line < end; line = line_at(scope, line)->after) {
        script_spend(scope->pass, 1);
        returned = run_line(scope, line, end);
    }
    scope->pass->depth--;
    return returned;
}

// Each is NAME: TYPE, and perhaps =DEFAULT. An argument that is NULL takes the default.
static void bind_parameters(Scope *scope, Value *self, const Call *call) {
    scope_expect(scope, TOKEN_NAME);
    scope_expect(scope, TOKEN_NAME);
    scope_expect(scope, '(');
    for (size_t k = 0; !scope_takes(scope, ')'); scope_takes(scope, ',')) {
        const Token *name = scope->at;
        scope->at = token_skip(name);
        script_spend(scope->pass, (size_t)(scope->at - name));
        Value *value = scope_takes(scope, '=') ? evaluate(scope) : NULL, *given = self;
        if (!self && k < call->count)
            given = call->arguments[k++];
        const Token *next = scope->at;
        if (!given && !value)
            value = script_unknown(scope->pass, "its argument %.100s is not a tensor, and has no default", name->text);
        assign(scope, name, given ? given : value);
        scope->at = next;
        self = NULL;
    }
}

Value *script_call(Pass *pass, const Definition *function, Value *self, const Call *call) {
    Scope scope = {pass, (Value **)script_allocate(pass, function->slot_count, sizeof(Value *)), function->slot_count};
    const char *caller = pass->place, *leaf = strrchr(function->name, '.') + 1;
    bool is_child = self && self->path && *self->path;
    pass->place = script_text(pass, "%s%s%.100s()", is_child ? self->path : "", is_child ? "." : "", leaf);
    scope.at = tokens_of(&scope, function->line);
    bind_parameters(&scope, self, call);
    Value *returned = run_block(&scope, function->line);
    pass->place = caller;
    return returned ? returned : pass->none;
}
// NOLINTEND(misc-no-recursion)
