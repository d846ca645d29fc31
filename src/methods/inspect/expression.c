// A recursive descent that evaluates as it reads. After an error, every rule still returns a value to free.
#include "rnnscope/methods/expression.h"

#include "rnnscope/base/memory.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

// NOLINTBEGIN(misc-no-recursion): the depth is bounded

enum { DEEPEST = 32 };

typedef struct {
    const char *at;
    Scope scope;
    int depth;
    bool failed, looking_back;
    Error *error;
} Reader;

static const char *const functions[] = {"mean", "min", "max", "sum", "norm", "abs"};
static const char *const variables[] = {"x", "p", "y", "prediction", "step", "unit"};
static const char *const keywords[] = {"and", "or", "not", "changes", "at", "final"};

#define COMPLAIN(reader, ...) ((reader)->failed = (reader)->failed || !FAIL_USAGE((reader)->error, __VA_ARGS__))

static Value list_of(size_t count) {
    return (Value){count, NEW(float, count)};
}

static Value single(double number) {
    Value value = list_of(1);
    value.items[0] = (float)number;
    return value;
}

static bool consume_truth(Value value) {
    bool any = false;
    for (size_t k = 0; k < value.count; k++)
        any = any || (value.items[k] != 0 && !isnan(value.items[k]));
    free(value.items);
    return value.verdict == BY_VALUE ? any : value.verdict == HOLDS;
}

static bool in_word(char byte) {
    return isalnum((unsigned char)byte) || byte == '_' || (unsigned char)byte >= 0x80;
}

static bool accept(Reader *reader, const char *token) {
    reader->at += strspn(reader->at, " \t");
    size_t length = strlen(token);
    if (reader->failed || !string_starts(reader->at, token) || (in_word(token[0]) && in_word(reader->at[length])))
        return false;
    reader->at += length;
    return true;
}

static void expect(Reader *reader, const char *token) {
    if (!accept(reader, token))
        COMPLAIN(reader, "a '%s' is missing %s%s", token, *reader->at ? "before " : "at the end", reader->at);
}

static Value read_either(Reader *reader);

static Value apply_function(const char *name, Value list) {
    double sum = 0, squares = 0, least = INFINITY, most = -INFINITY;
    for (size_t k = 0; k < list.count; k++) {
        double item = list.items[k];
        sum += item;
        squares += item * item;
        least = item < least || isnan(item) ? item : least;
        most = item > most || isnan(item) ? item : most;
        list.items[k] = fabsf(list.items[k]);
    }
    const double results[] = {sum / (double)list.count, least, most, sum, sqrt(squares)};
    for (size_t k = 0; k < COUNT_OF(results); k++) {
        if (string_equal(name, functions[k])) {
            free(list.items);
            return single(results[k]);
        }
    }
    return list;
}

static Value unknown_word(Reader *reader, const char *name) {
    const Layer *layer = rnn_layer(reader->scope.trace->model, reader->scope.place.rnn);
    Strings words = {0};
    expression_words(layer, &words);
    const char *nearest = strlen(name) > 2 ? strings_nearest(&words, name) : NULL;
    Quantity unused;
    if (nearest)
        COMPLAIN(reader, "'%s' means nothing here; did you mean %s?", name, nearest);
    else if (!reader->failed)
        reader->failed = !quantity_named(layer, name, &unused, reader->error);
    strings_free(&words);
    return single(0);
}

static Value readout_variable(Reader *reader, const char *name) {
    const Task *task = reader->scope.task;
    const float *row = trace_readout(reader->scope.trace, reader->scope.place.rnn, reader->scope.place.step);
    if (string_equal(name, "prediction"))
        return single(task->kind == TASK_CLASSIFY ? (float)task_class(task, row) : task_value(task, row, 0));
    bool probabilities = string_equal(name, "p");
    if (probabilities && task->kind != TASK_CLASSIFY) {
        COMPLAIN(reader, "this model predicts values, not classes; use y");
        return single(0);
    }
    Value value = list_of(probabilities ? task->classes : task->width);
    if (probabilities)
        task_probabilities(task, row, value.items);
    for (size_t k = 0; !probabilities && k < value.count; k++)
        value.items[k] = task_value(task, row, k);
    return value;
}

static Value variable(Reader *reader, const char *name) {
    const Trace *trace = reader->scope.trace;
    Place place = reader->scope.place;
    const Layer *layer = rnn_layer(trace->model, place.rnn);
    Quantity quantity;
    Error ignored;
    if (quantity_named(layer, name, &quantity, &ignored)) {
        Value value = list_of(layer->units);
        trace_values(trace, place.rnn, quantity, place.step, value.items);
        return value;
    }
    if (string_equal(name, "x")) {
        const Activations *in = run_rnn_input(trace->run, place.rnn);
        return (Value){in->shape.width, duplicate(activations_row(in, place.step, 0), in->shape.width, sizeof(float))};
    }
    if (string_equal(name, "step") || string_equal(name, "unit"))
        return single((double)(name[0] == 's' ? place.step : place.unit));
    if (string_equal(name, "p") || string_equal(name, "y") || string_equal(name, "prediction"))
        return readout_variable(reader, name);
    return unknown_word(reader, name);
}

static bool is_index(Value value, size_t count) {
    float at = value.items[0];
    return value.count == 1 && at >= 0 && at < (float)count && at == floorf(at);
}

static Value read_index(Reader *reader, const char *name, Value list) {
    Value index = read_either(reader);
    expect(reader, "]");
    float at = index.items[0];
    bool valid = is_index(index, list.count);
    if (!valid)
        COMPLAIN(reader, "%s[%g] does not exist; the indices go from 0 to %zu", name, at, list.count - 1);
    Value item = single(valid ? list.items[(size_t)at] : 0);
    free(index.items);
    free(list.items);
    return item;
}

static Value read_enclosed(Reader *reader) {
    Value value = read_either(reader);
    expect(reader, ")");
    return value;
}

static size_t read_step(Reader *reader, size_t steps) {
    Value value = read_either(reader);
    expect(reader, ",");
    bool valid = is_index(value, steps);
    if (!valid)
        COMPLAIN(reader, "there is no step %g; they go from 0 to %zu", value.items[0], steps - 1);
    size_t step = valid ? (size_t)value.items[0] : 0;
    free(value.items);
    return step;
}

static Value read_elsewhere(Reader *reader, bool last) {
    Place *place = &reader->scope.place;
    size_t here = place->step, steps = trace_rnn_steps(reader->scope.trace, place->rnn);
    expect(reader, "(");
    place->step = last ? steps - 1 : read_step(reader, steps);
    Value value = read_enclosed(reader);
    place->step = here;
    return value;
}

static Value read_term(Reader *reader) {
    bool last = accept(reader, "final");
    if (last || accept(reader, "at"))
        return read_elsewhere(reader, last);
    if (accept(reader, "("))
        return read_enclosed(reader);
    for (size_t k = 0; k < COUNT_OF(functions); k++) {
        if (accept(reader, functions[k])) {
            expect(reader, "(");
            return apply_function(functions[k], read_enclosed(reader));
        }
    }
    Value extra = {0};
    const Scope *scope = &reader->scope;
    if (!reader->failed && scope->read_term &&
        !scope->read_term(scope->context, scope->place, &reader->at, &extra, reader->error))
        reader->failed = true;
    if (extra.items)
        return extra;
    const char *start = reader->at;
    if (isdigit((unsigned char)start[*start == '.'])) {
        char *end;
        double number = strtod(start, &end);
        reader->at = end;
        return single(number);
    }
    while (in_word(*reader->at))
        reader->at++;
    if (reader->at == start) {
        COMPLAIN(reader, "a value is missing %s%s; try f[0] < 0.5", *start ? "before " : "at the end", start);
        return single(0);
    }
    Phrase name = phrase("%.*s", (int)(reader->at - start), start);
    Value value = variable(reader, name.text);
    return accept(reader, "[") ? read_index(reader, name.text, value) : value;
}

// By precedence, lowest first. Where one begins another, the longer comes first.
typedef enum { AT_MOST, AT_LEAST, EQUAL, UNEQUAL, LESS, MORE, PLUS, MINUS, TIMES, OVER, OPERATORS } Operator;
static const char *const operators[OPERATORS] = {"<=", ">=", "==", "!=", "<", ">", "+", "-", "*", "/"};
static const Operator levels[] = {AT_MOST, PLUS, TIMES, OPERATORS};

static float operate(Operator sign, float a, float b) {
    switch (sign) {
    case AT_MOST:
        return a <= b;
    case AT_LEAST:
        return a >= b;
    case EQUAL:
        return a == b;
    case UNEQUAL:
        return a != b;
    case LESS:
        return a < b;
    case MORE:
        return a > b;
    case PLUS:
        return a + b;
    case MINUS:
        return a - b;
    case TIMES:
        return a * b;
    default:
        return a / b;
    }
}

static Value combine(Reader *reader, Operator sign, Value a, Value b) {
    if (a.count != b.count && MIN(a.count, b.count) > 1)
        COMPLAIN(reader, "'%s' has %zu values on its left and %zu on its right", operators[sign], a.count, b.count);
    Value result = list_of(MAX(a.count, b.count));
    for (size_t k = 0; k < result.count; k++)
        result.items[k] = operate(sign, a.items[k % a.count], b.items[k % b.count]);
    free(a.items);
    free(b.items);
    return result;
}

static Value read_level(Reader *reader, size_t level) {
    if (levels[level] == OPERATORS) {
        bool negated = false;
        while (accept(reader, "-"))
            negated = !negated;
        return negated ? combine(reader, MINUS, single(0), read_term(reader)) : read_term(reader);
    }
    Value value = read_level(reader, level + 1);
    for (Operator sign = levels[level]; sign < levels[level + 1];) {
        if (accept(reader, operators[sign])) {
            value = combine(reader, sign, value, read_level(reader, level + 1));
            sign = levels[level];
        } else {
            sign++;
        }
    }
    return value;
}

static Value read_condition(Reader *reader) {
    bool negated = false;
    while (accept(reader, "not"))
        negated = !negated;
    Reader earlier = *reader;
    Value value = read_level(reader, 0);
    if (accept(reader, "changes")) {
        if (reader->looking_back)
            COMPLAIN(reader, "'changes' cannot be inside another 'changes'");
        earlier.failed = reader->failed;
        earlier.looking_back = true;
        earlier.scope.place.step -= earlier.scope.place.step > 0;
        value = combine(reader, UNEQUAL, value, read_level(&earlier, 0));
        reader->failed = reader->failed || earlier.failed;
    }
    return negated ? single(!consume_truth(value)) : value;
}

static Value read_both(Reader *reader) {
    Value value = read_condition(reader);
    while (accept(reader, "and")) {
        bool right = consume_truth(read_condition(reader));
        value = single(consume_truth(value) && right);
    }
    return value;
}

static Value read_either(Reader *reader) {
    if (reader->depth >= DEEPEST)
        COMPLAIN(reader, "brackets nest more than %d deep", DEEPEST);
    if (reader->failed)
        return single(0);
    reader->depth++;
    Value value = read_both(reader);
    while (accept(reader, "or")) {
        bool right = consume_truth(read_both(reader));
        value = single(consume_truth(value) || right);
    }
    reader->depth--;
    return value;
}

// NOLINTEND(misc-no-recursion)

bool expression_evaluate(const char *text, const Scope *scope, Value *value, Error *error) {
    Reader reader = {text, *scope, .error = error};
    *value = read_either(&reader);
    if (*reader.at)
        COMPLAIN(&reader, "cannot make sense of '%s'; %s", reader.at,
                 *reader.at == '=' ? "compare with ==" : "see help expressions");
    if (reader.failed) {
        free(value->items);
        *value = (Value){0};
    }
    return !reader.failed;
}

bool expression_test(const char *text, const Scope *scope, bool *holds, Error *error) {
    Value value;
    bool ok = expression_evaluate(text, scope, &value, error);
    *holds = consume_truth(value);
    return ok;
}

static void add_words(Strings *words, const char *const *list, size_t count) {
    for (size_t k = 0; k < count; k++)
        strings_add(words, "%s", list[k]);
}

void expression_words(const Layer *layer, Strings *words) {
    Quantity quantities[MAX_QUANTITIES];
    size_t count = layer_quantities(layer, quantities);
    for (size_t k = 0; k < count; k++)
        strings_add(words, "%s", quantity_name(quantities[k]).text);
    add_words(words, variables, COUNT_OF(variables));
    add_words(words, functions, COUNT_OF(functions));
    add_words(words, keywords, COUNT_OF(keywords));
}
