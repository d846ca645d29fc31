// The pickle stack machine. It never recurses, and every step is paid for from one budget.
#include "formats/torch/pickle.h"

#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

enum { PROTO = 0x80, STOP = '.', NEWEST_PROTOCOL = 5, LONGEST_GLOBAL = 512 };

typedef struct {
    Slice input;
    Pickle *pickle;
    Pickled **stack, **memo;
    size_t depth, memo_count;
    size_t marks[MAX_PICKLE_DEPTH + 1], mark_count;
    size_t work, text_bytes;
} Unpickler;

static const uint8_t *take(Unpickler *unpickler, size_t size) {
    const uint8_t *bytes = unpickler->input.bytes;
    if (size > unpickler->input.size)
        return NULL;
    unpickler->input = slice_from(unpickler->input, size);
    return bytes;
}

static bool push(Unpickler *unpickler, Pickled *value) {
    APPEND(unpickler->stack, unpickler->depth, value);
    return true;
}

static Pickled *push_new(Unpickler *unpickler, PickleKind kind) {
    Pickled *value = NEW(Pickled, 1);
    *value = (Pickled){.kind = kind, .index = (uint32_t)unpickler->pickle->count};
    APPEND(unpickler->pickle->values, unpickler->pickle->count, value);
    push(unpickler, value);
    return value;
}

// How many values lie above the last mark.
static size_t available(const Unpickler *unpickler) {
    return unpickler->depth - (unpickler->mark_count ? unpickler->marks[unpickler->mark_count - 1] : 0);
}

static Pickled *top(const Unpickler *unpickler) {
    return available(unpickler) ? unpickler->stack[unpickler->depth - 1] : NULL;
}

static Pickled *pop(Unpickler *unpickler) {
    return available(unpickler) ? unpickler->stack[--unpickler->depth] : NULL;
}

// An operand that stands for all the values above the last mark.
#define TO_MARK SIZE_MAX

// Takes values off the stack. They stay readable above its top until the next push.
static bool pop_many(Unpickler *unpickler, size_t *count) {
    if (*count == TO_MARK && unpickler->mark_count) {
        *count = available(unpickler);
        unpickler->mark_count--;
    }
    if (*count > available(unpickler))
        return false;
    unpickler->depth -= *count;
    return true;
}

static bool do_nothing(UNUSED Unpickler *unpickler, UNUSED size_t operand) {
    return true;
}

static bool do_protocol(UNUSED Unpickler *unpickler, size_t version) {
    return version <= NEWEST_PROTOCOL;
}

static bool do_mark(Unpickler *unpickler, UNUSED size_t operand) {
    unpickler->marks[unpickler->mark_count++] = unpickler->depth;
    return true;
}

static bool do_drop(Unpickler *unpickler, size_t count) {
    return pop_many(unpickler, &count);
}

static bool do_duplicate(Unpickler *unpickler, UNUSED size_t operand) {
    return top(unpickler) && push(unpickler, top(unpickler));
}

static bool do_empty(Unpickler *unpickler, size_t kind) {
    return push_new(unpickler, (PickleKind)kind);
}

static bool do_unsigned(Unpickler *unpickler, size_t number) {
    push_new(unpickler, PICKLE_NUMBER)->number = (double)number;
    return true;
}

static bool do_signed(Unpickler *unpickler, size_t size) {
    const uint8_t *bytes = take(unpickler, size);
    if (!bytes)
        return false;
    double number = size > sizeof(uint64_t) ? NAN : (double)unsigned_at(bytes, size, false);
    if (size && size <= sizeof(uint64_t) && bytes[size - 1] >> 7)
        number -= ldexp(1, 8 * (int)size);
    push_new(unpickler, PICKLE_NUMBER)->number = number;
    return true;
}

static bool do_float(Unpickler *unpickler, size_t size) {
    const uint8_t *bytes = take(unpickler, size);
    if (!bytes)
        return false;
    uint64_t bits = unsigned_at(bytes, size, true);
    memcpy(&push_new(unpickler, PICKLE_NUMBER)->number, &bits, sizeof bits);
    return true;
}

static bool do_text(Unpickler *unpickler, size_t length) {
    const uint8_t *bytes = take(unpickler, length);
    if (!bytes)
        return false;
    unpickler->text_bytes += length;
    length = unpickler->text_bytes > MAX_PICKLE_TEXT ? 0 : length; // refused before the next step
    Pickled *value = push_new(unpickler, PICKLE_TEXT);
    value->text = memcpy(NEW(char, length + 1), bytes, length);
    value->length = length;
    return true;
}

static bool do_bytes(Unpickler *unpickler, size_t length) {
    Pickled *value = push_new(unpickler, PICKLE_BYTES);
    value->bytes = take(unpickler, length);
    value->length = length;
    return value->bytes;
}

static bool push_line(Unpickler *unpickler) {
    const uint8_t *end = memchr(unpickler->input.bytes, '\n', MIN(unpickler->input.size, LONGEST_GLOBAL));
    return end && do_text(unpickler, (size_t)(end - unpickler->input.bytes)) && take(unpickler, 1);
}

// Python 2 writes an integer past 32 bits as a line of digits.
static bool do_digits(Unpickler *unpickler, UNUSED size_t operand) {
    const char *digits = push_line(unpickler) ? pickled_text(pop(unpickler)) : NULL;
    return digits && parse_number(digits, &push_new(unpickler, PICKLE_NUMBER)->number);
}

static bool do_global(Unpickler *unpickler, size_t lines) {
    for (size_t k = 0; k < lines; k++)
        if (!push_line(unpickler))
            return false;
    const Pickled *name = pop(unpickler), *module = pop(unpickler);
    if (!pickled_text(name) || !pickled_text(module) || name->length + module->length > LONGEST_GLOBAL)
        return false;
    unpickler->text_bytes += name->length + module->length;
    push_new(unpickler, PICKLE_GLOBAL)->text = string_format("%s.%s", module->text, name->text);
    return true;
}

static bool do_tuple(Unpickler *unpickler, size_t count) {
    if (!pop_many(unpickler, &count))
        return false;
    Pickled **items = NULL;
    for (size_t k = 0; k < count;)
        APPEND(items, k, unpickler->stack[unpickler->depth + k]);
    Pickled *tuple = push_new(unpickler, PICKLE_LIST);
    tuple->items = items;
    tuple->count = count;
    return true;
}

static bool do_append(Unpickler *unpickler, size_t count) {
    Pickled *target = pop_many(unpickler, &count) ? top(unpickler) : NULL;
    if (!target || (target->kind != PICKLE_LIST && target->kind != PICKLE_DICT && target->kind != PICKLE_OBJECT))
        return false;
    for (size_t k = 0; k < count; k++)
        APPEND(target->items, target->count, unpickler->stack[unpickler->depth + k]);
    return true;
}

// Python 2 passes an OrderedDict its pairs; Python 3 sets them afterwards.
static bool push_ordered_dict(Unpickler *unpickler, const Pickled *pairs) {
    Pickled *dict = push_new(unpickler, PICKLE_DICT);
    for (size_t k = 0; pickled_item(pairs, k); k++, unpickler->work++) {
        const Pickled *pair = pickled_item(pairs, k);
        if (!pickled_item(pair, 1))
            return false;
        APPEND(dict->items, dict->count, pair->items[0]);
        APPEND(dict->items, dict->count, pair->items[1]);
    }
    return true;
}

// Records the call, and does not make it.
static bool do_call(Unpickler *unpickler, size_t keyword_dicts) {
    if (!pop_many(unpickler, &keyword_dicts))
        return false;
    const Pickled *arguments = pop(unpickler), *callable = pop(unpickler);
    if (!callable)
        return false;
    if (string_equal(pickled_class(callable), "collections.OrderedDict"))
        return push_ordered_dict(unpickler, pickled_item(arguments, 0));
    Pickled *object = push_new(unpickler, PICKLE_OBJECT);
    object->callable = callable;
    object->arguments = arguments;
    return true;
}

// An instance of a Python 2 class of the old kind.
static bool do_instance(Unpickler *unpickler, size_t count) {
    const Pickled *parts = do_tuple(unpickler, count) ? pop(unpickler) : NULL;
    push_new(unpickler, PICKLE_OBJECT)->callable = pickled_item(parts, 0);
    return parts;
}

static bool do_build(Unpickler *unpickler, UNUSED size_t operand) {
    const Pickled *state = pop(unpickler);
    Pickled *target = top(unpickler);
    if (target)
        target->state = state;
    return target;
}

static bool do_persistent(Unpickler *unpickler, UNUSED size_t operand) {
    const Pickled *id = pop(unpickler);
    push_new(unpickler, PICKLE_PERSISTENT)->arguments = id;
    return id;
}

// Python numbers the memo from 0 or 1 without gaps, so a slot cannot be past the steps taken.
static bool do_put(Unpickler *unpickler, size_t slot) {
    if (!top(unpickler) || slot > unpickler->work)
        return false;
    while (unpickler->memo_count <= slot)
        APPEND(unpickler->memo, unpickler->memo_count, NULL);
    unpickler->memo[slot] = top(unpickler);
    return true;
}

static bool do_memoize(Unpickler *unpickler, UNUSED size_t operand) {
    return do_put(unpickler, unpickler->memo_count);
}

static bool do_get(Unpickler *unpickler, size_t slot) {
    return slot < unpickler->memo_count && unpickler->memo[slot] && push(unpickler, unpickler->memo[slot]);
}

// The operand is read from the `width` bytes after the opcode, or else is the one in the row.
static const struct {
    bool (*run)(Unpickler *unpickler, size_t operand);
    size_t width, operand;
} opcodes[UINT8_MAX + 1] = {
    [PROTO] = {do_protocol, 1},
    [0x95] = {do_nothing, 8},            // FRAME
    ['('] = {do_mark},                   // MARK
    ['0'] = {do_drop, 0, 1},             // POP
    ['1'] = {do_drop, 0, TO_MARK},       // POP_MARK
    ['2'] = {do_duplicate},              // DUP
    ['N'] = {do_empty, 0, PICKLE_NONE},  // NONE
    [')'] = {do_empty, 0, PICKLE_LIST},  // EMPTY_TUPLE
    [']'] = {do_empty, 0, PICKLE_LIST},  // EMPTY_LIST
    [0x8f] = {do_empty, 0, PICKLE_LIST}, // EMPTY_SET
    ['}'] = {do_empty, 0, PICKLE_DICT},  // EMPTY_DICT
    [0x88] = {do_unsigned, 0, 1},        // NEWTRUE
    [0x89] = {do_unsigned, 0, 0},        // NEWFALSE
    ['K'] = {do_unsigned, 1},            // BININT1
    ['M'] = {do_unsigned, 2},            // BININT2
    ['J'] = {do_signed, 0, 4},           // BININT
    [0x8a] = {do_signed, 1},             // LONG1
    [0x8b] = {do_signed, 4},             // LONG4
    ['I'] = {do_digits},                 // INT
    ['G'] = {do_float, 0, 8},            // BINFLOAT
    ['U'] = {do_text, 1},                // SHORT_BINSTRING
    ['T'] = {do_text, 4},                // BINSTRING
    [0x8c] = {do_text, 1},               // SHORT_BINUNICODE
    ['X'] = {do_text, 4},                // BINUNICODE
    [0x8d] = {do_text, 8},               // BINUNICODE8
    ['C'] = {do_bytes, 1},               // SHORT_BINBYTES
    ['B'] = {do_bytes, 4},               // BINBYTES
    [0x8e] = {do_bytes, 8},              // BINBYTES8
    [0x96] = {do_bytes, 8},              // BYTEARRAY8
    ['c'] = {do_global, 0, 2},           // GLOBAL
    [0x93] = {do_global},                // STACK_GLOBAL
    [0x85] = {do_tuple, 0, 1},           // TUPLE1
    [0x86] = {do_tuple, 0, 2},           // TUPLE2
    [0x87] = {do_tuple, 0, 3},           // TUPLE3
    ['t'] = {do_tuple, 0, TO_MARK},      // TUPLE
    [0x91] = {do_tuple, 0, TO_MARK},     // FROZENSET
    ['a'] = {do_append, 0, 1},           // APPEND
    ['e'] = {do_append, 0, TO_MARK},     // APPENDS
    ['s'] = {do_append, 0, 2},           // SETITEM
    ['u'] = {do_append, 0, TO_MARK},     // SETITEMS
    [0x90] = {do_append, 0, TO_MARK},    // ADDITEMS
    ['R'] = {do_call},                   // REDUCE
    [0x81] = {do_call},                  // NEWOBJ
    [0x92] = {do_call, 0, 1},            // NEWOBJ_EX
    ['o'] = {do_instance, 0, TO_MARK},   // OBJ
    ['b'] = {do_build},                  // BUILD
    ['Q'] = {do_persistent},             // BINPERSID
    ['q'] = {do_put, 1},                 // BINPUT
    ['r'] = {do_put, 4},                 // LONG_BINPUT
    [0x94] = {do_memoize},               // MEMOIZE
    ['h'] = {do_get, 1},                 // BINGET
    ['j'] = {do_get, 4},                 // LONG_BINGET
};

static bool step(Unpickler *unpickler, uint8_t code) {
    size_t width = opcodes[code].width;
    const uint8_t *operand = take(unpickler, width);
    return operand && opcodes[code].run &&
           opcodes[code].run(unpickler, width ? unsigned_at(operand, width, false) : opcodes[code].operand);
}

static bool run(Unpickler *unpickler, Error *error) {
    static const char WAY_OUT[] = "save model.state_dict() alone";
    for (size_t size = unpickler->input.size; unpickler->work++ < MAX_PICKLE_STEPS;) {
        size_t place = size - unpickler->input.size;
        const uint8_t *code = take(unpickler, 1);
        if (!within_limit(unpickler->pickle->count, MAX_PICKLE_VALUES, "values in its pickle", WAY_OUT, error) ||
            !within_limit(unpickler->mark_count, MAX_PICKLE_DEPTH, "levels in its pickle", WAY_OUT, error) ||
            !within_limit(unpickler->text_bytes, MAX_PICKLE_TEXT, "bytes of text in its pickle", WAY_OUT, error))
            return false;
        if (code && *code == STOP && (unpickler->pickle->root = pop(unpickler)))
            return true;
        if (!code || !step(unpickler, *code))
            return FAIL(error, "its pickle is damaged or cut short at byte %zu; save or copy it again", place);
    }
    return FAIL(error, "its pickle takes more than %s steps, the limit; %s", with_commas(MAX_PICKLE_STEPS).text,
                WAY_OUT);
}

bool is_pickle(const Blob *blob) {
    return blob->size > 2 && blob->bytes[0] == PROTO && blob->bytes[1] >= 2 && blob->bytes[1] <= NEWEST_PROTOCOL;
}

bool pickle_read(Slice *input, Pickle *pickle, Error *error) {
    *pickle = (Pickle){0};
    Unpickler unpickler = {.input = *input, .pickle = pickle};
    bool ok = run(&unpickler, error);
    *input = unpickler.input;
    free(unpickler.stack);
    free(unpickler.memo);
    return ok;
}

void pickle_free(Pickle *pickle) {
    for (size_t k = 0; k < pickle->count; k++) {
        Pickled *value = pickle->values[k];
        if (value->kind == PICKLE_TEXT || value->kind == PICKLE_GLOBAL)
            free(value->text);
        free(value->items);
        free(value);
    }
    free(pickle->values);
    *pickle = (Pickle){0};
}
