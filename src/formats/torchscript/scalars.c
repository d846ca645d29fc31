// Operators on numbers, texts, lists and dicts.
#include "formats/torchscript/script.h"

#include "rnnscope/model/graph.h"

#include <math.h>
#include <string.h>

static Value *truth(const Call *call, bool value) {
    return script_number(call->pass, value, true);
}

static Value *undecided(const Call *call) {
    Value *choice = script_unknown(call->pass, "a choice by the size of the input is not supported");
    choice->number = size_opaque(argument_at(call, 0)->number, argument_at(call, 1)->number);
    return choice;
}

// The sign of a − b, or NAN if that is not known. A size is at least 1.
static double difference(const Value *a, const Value *b) {
    if (a->kind == VALUE_NUMBER && b->kind == VALUE_NUMBER) {
        Size gap = size_add(a->number, size_multiply(b->number, size_of(-1)));
        if (!a->number.unknowns && !b->number.unknowns)
            return (a->number.offset > b->number.offset) - (a->number.offset < b->number.offset);
        if (!gap.unknowns)
            return gap.offset;
        return !gap.is_opaque && (gap.factor + gap.offset) * gap.factor > 0 ? gap.factor : NAN;
    }
    if (a->kind == VALUE_TEXT && b->kind == VALUE_TEXT)
        return string_equal(a->text, b->text) ? 0 : 1;
    if (a->kind == VALUE_NONE || b->kind == VALUE_NONE)
        return a->kind == VALUE_UNKNOWN || b->kind == VALUE_UNKNOWN ? NAN : (double)(a->kind != b->kind);
    return NAN;
}

// The variant lists the signs for which it holds.
static Value *compared(const Call *call, double gap) {
    return isnan(gap) ? undecided(call) : truth(call, strchr(call->variant, gap < 0 ? '<' : gap > 0 ? '>' : '='));
}

static Value *compare(const Call *call) {
    return compared(call, difference(argument_at(call, 0), argument_at(call, 1)));
}

static Value *compare_lists(const Call *call) {
    const Value *a = list_at(call, 0), *b = list_at(call, 1);
    double gap = a->count != b->count;
    for (size_t k = 0; k < a->count && a->count == b->count; k++) {
        double own = fabs(difference(a->items[k], b->items[k]));
        gap = own > 0 || gap > 0 ? 1 : gap + own;
    }
    return compared(call, gap);
}

static double calculate(char sign, double a, double b) {
    switch (sign) {
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    case '/':
        return a / b;
    case 'f':
        return floor(a / b);
    case 't':
        return trunc(a / b);
    case '%':
        return a - b * floor(a / b);
    case '<':
        return fmin(a, b);
    case '>':
        return fmax(a, b);
    default:
        return pow(a, b);
    }
}

static Value *on_sizes(const Call *call, char sign, Value *a, Value *b) {
    Size size = size_opaque(a->number, b->number), quotient = size_divide(a->number, b->number);
    const char *op_type = sign == '+'   ? "Add"
                          : sign == '-' ? "Sub"
                          : sign == '*' ? "Mul"
                          : sign == '%' ? "Mod"
                          : sign == '<' ? "Min"
                          : sign == '>' ? "Max"
                          : sign == '^' ? "Pow"
                                        : "Div";
    if (sign == '+' || sign == '-')
        size = size_add(a->number, size_multiply(b->number, size_of(sign == '+' ? 1 : -1)));
    else if (sign == '*')
        size = size_multiply(a->number, b->number);
    else if (strchr("ft", sign) && quotient.factor == floor(quotient.factor) &&
             quotient.offset == floor(quotient.offset))
        size = quotient;
    Value *left = as_tensor(call->pass, a);
    if (strchr("/^", sign) || !b->is_whole)
        left = tensor_cast(call->pass, left, false);
    Value *result = tensor_binary(call->pass, op_type, left, b);
    return script_value(call->pass, (Value){VALUE_NUMBER, result->is_whole, size, .tensor = result->tensor});
}

static Value *arithmetic(const Call *call) {
    Value *a = argument_at(call, 0), *b = argument_at(call, 1);
    const Value *rounding = keyword_named(call, "rounding_mode");
    char sign = (char)(rounding->kind == VALUE_TEXT ? (*rounding->text == 't' ? 't' : 'f') : *call->variant);
    if (a->kind != VALUE_NUMBER || b->kind != VALUE_NUMBER || keyword_named(call, "alpha")->number.offset > 1)
        return unsupported(call, "on these values");
    if (a->number.unknowns || b->number.unknowns)
        return on_sizes(call, sign, a, b);
    return script_number(call->pass, calculate(sign, a->number.offset, b->number.offset),
                         a->is_whole && b->is_whole && !strchr("/^", sign));
}

static Value *function(const Call *call) {
    static const struct {
        const char *name;
        double (*of)(double);
    } functions[] = {{"Sqrt", sqrt}, {"Exp", exp}, {"Log", log}, {"Abs", fabs}, {"Floor", floor}, {"Ceil", ceil}};
    Value *x = argument_at(call, 0);
    size_t k = 0;
    while (!string_equal(functions[k].name, call->variant))
        k++;
    if (!x->number.unknowns)
        return script_number(call->pass, functions[k].of(as_number(call->pass, x)),
                             *call->variant == 'F' || *call->variant == 'C');
    const Value *result = tensor_unary(call->pass, call->variant, tensor_cast(call->pass, tensor_at(call, 0), false));
    return script_value(call->pass,
                        (Value){VALUE_NUMBER, false, size_opaque(x->number, x->number), .tensor = result->tensor});
}

static Value *negate(const Call *call) {
    Value *arguments[] = {argument_at(call, 0), script_number(call->pass, -1, true)};
    return arithmetic(&(Call){call->pass, call->name, "*", arguments, .count = 2});
}

static Value *convert(const Call *call) {
    Value *x = argument_at(call, 0);
    bool is_whole = *call->variant == 'i';
    if (x->kind == VALUE_TEXT) // float("inf")
        return script_number(call->pass, strtod(x->text, NULL), is_whole);
    if (!x->number.unknowns)
        return script_number(call->pass, is_whole ? trunc(as_number(call->pass, x)) : as_number(call->pass, x),
                             is_whole);
    if (x->is_whole == is_whole)
        return x;
    const Value *cast = tensor_cast(call->pass, tensor_at(call, 0), is_whole);
    return script_value(call->pass,
                        (Value){VALUE_NUMBER, is_whole, is_whole ? size_opaque(x->number, x->number) : x->number,
                                .tensor = cast->tensor});
}

static Value *logic(const Call *call) {
    bool a = number_at(call, 0, 0) != 0, b = number_at(call, 1, 0) != 0;
    return truth(call, *call->variant == '!' ? !a : *call->variant == '&' ? a && b : a || b);
}

static Value *same(const Call *call) {
    return argument_at(call, 0);
}

// A loop over range(begin, end, step) counts from 0, and works out each index.
static Value *range_length(const Call *call) {
    return script_number(call->pass,
                         fmax(0, ceil((number_at(call, 1, 0) - number_at(call, 0, 0)) / number_at(call, 2, 1))), true);
}

static Value *range_index(const Call *call) {
    return script_number(call->pass, number_at(call, 1, 0) + number_at(call, 0, 0) * number_at(call, 2, 1), true);
}

static Value *raise_error(const Call *call) {
    const Value *message = argument_at(call, 0);
    if (call->pass->undecided)
        return call->pass->none;
    call->pass->label = NULL;
    script_stop(call->pass, "raises \"%.200s\"", message->kind == VALUE_TEXT ? message->text : "");
}

const Operator script_number_operators[] = {
    {"eq __is__", compare, "="},
    {"ne __isnot__", compare, "<>"},
    {"lt", compare, "<"},
    {"le", compare, "<="},
    {"gt", compare, ">"},
    {"ge", compare, ">="},
    {"add", arithmetic, "+"},
    {"sub", arithmetic, "-"},
    {"mul", arithmetic, "*"},
    {"div", arithmetic, "/"},
    {"floordiv floor_divide", arithmetic, "f"},
    {"remainder", arithmetic, "%"},
    {"min", arithmetic, "<"},
    {"max", arithmetic, ">"},
    {"pow", arithmetic, "^"},
    {"neg", negate},
    {"sqrt", function, "Sqrt"},
    {"exp", function, "Exp"},
    {"log", function, "Log"},
    {"abs", function, "Abs"},
    {"floor", function, "Floor"},
    {"ceil", function, "Ceil"},
    {"int Int", convert, "i"},
    {"float Float", convert, "f"},
    {"__not__", logic, "!"},
    {"__and__", logic, "&"},
    {"__or__ bool", logic, "|"},
    {"NumToTensor ScalarImplicit item to detach clone", same},
    {"__range_length", range_length},
    {"__derive_index", range_index},
    {"RaiseException", raise_error},
    {0},
};

static Value *text_length(const Call *call) {
    return script_number(call->pass, (double)strlen(call->arguments[0]->text), true);
}

// Texts are put together only for messages, whose start is enough.
const Operator script_text_operators[] = {{"format add type", same}, {"len", text_length}, {0}};

static Value **item_at(const Call *call) {
    Value *list = call->arguments[0], *key = argument_at(call, 1);
    if (list->kind == VALUE_DICT)
        return script_find(call->pass, list->items, list->count, key);
    return &list->items[as_axis(call->pass, as_whole(call->pass, key), list->count)];
}

static Value *get_item(const Call *call) {
    Value **item = item_at(call);
    return item ? *item : script_unknown(call->pass, "a dict lacks a key that is read");
}

static Value *changed(const Call *call) {
    Value *list = call->arguments[0];
    if (call->pass->undecided)
        *list = *script_unknown(call->pass, "a list is changed under a condition on the input");
    return list;
}

static Value *set_item(const Call *call) {
    Value **item = item_at(call);
    if (item)
        *item = argument_at(call, 2);
    for (size_t k = 1; !item && k <= 2; k++)
        script_append(call->pass, call->arguments[0], argument_at(call, k));
    return changed(call);
}

static Value *append(const Call *call) {
    script_append(call->pass, call->arguments[0], argument_at(call, 1));
    return changed(call);
}

static Value *join(const Call *call) {
    Value *joined = script_list(call->pass, list_at(call, 0)->items, call->arguments[0]->count);
    for (size_t k = 0; call->count > 1 && k < list_at(call, 1)->count; k++)
        script_append(call->pass, joined, call->arguments[1]->items[k]);
    return joined;
}

static Value *extend(const Call *call) {
    Value *joined = join(call);
    *call->arguments[0] = *joined;
    return changed(call);
}

static Value *slice(const Call *call) {
    const Value *list = list_at(call, 0);
    int64_t stride = whole_at(call, 3, 1);
    Indices indices = {whole_at(call, 1, stride < 0 ? -1 : 0), whole_at(call, 2, stride < 0 ? INT32_MIN : INT32_MAX),
                       stride};
    Selection selection = indices_within(indices, list->count);
    Value *part = script_list(call->pass, NULL, 0);
    for (size_t k = 0; k < selection.count; k++)
        script_append(call->pass, part, list->items[selection_at(selection, k)]);
    return part;
}

static Value *length(const Call *call) {
    const Value *list = call->arguments[0];
    size_t count = list->kind == VALUE_DICT ? list->count / 2 : list->count;
    return script_number(call->pass, (double)count, true);
}

static Value *contains(const Call *call) {
    const Value *list = call->arguments[0];
    bool is_open = false;
    script_spend(call->pass, list->count);
    for (size_t k = 0; k < list->count; k += list->kind == VALUE_DICT ? 2 : 1) {
        double gap = difference(list->items[k], argument_at(call, 1));
        if (gap == 0)
            return truth(call, true);
        is_open = is_open || isnan(gap);
    }
    return is_open ? undecided(call) : truth(call, false);
}

static Value *quantify(const Call *call) {
    const Value *list = list_at(call, 0);
    bool wanted = call->variant != NULL;
    for (size_t k = 0; k < list->count; k++) {
        if (list->items[k]->kind == VALUE_UNKNOWN)
            return list->items[k];
        if ((as_number(call->pass, list->items[k]) != 0) == wanted)
            return truth(call, wanted);
    }
    return truth(call, !wanted);
}

// As a loop over zip() takes its length.
static Value *least(const Call *call) {
    const Value *list = list_at(call, 0);
    double found = INFINITY;
    for (size_t k = 0; k < list->count; k++)
        found = fmin(found, as_number(call->pass, list->items[k]));
    return script_number(call->pass, found, true);
}

const Operator script_list_operators[] = {
    {"__getitem__", get_item},
    {"_set_item", set_item},
    {"append", append},
    {"extend", extend},
    {"add list", join},
    {"slice", slice},
    {"len", length},
    {"__contains__", contains},
    {"min", least},
    {"all", quantify},
    {"any", quantify, "any"},
    {"eq", compare_lists, "="},
    {"ne", compare_lists, "<>"},
    {"__is__", compare, "="},
    {"__isnot__", compare, "<>"},
    {0},
};
