// Values, and the memory and the work of a pass.
#include "formats/torchscript/script.h"

#include <math.h>
#include <string.h>

void script_stop(Pass *pass, const char *format, ...) {
    Text message = {0};
    TEXT_ADD_FORMAT(&message, format);
    FAIL(pass->error, "%s", text_string(&message));
    text_free(&message);
    if (pass->place)
        FAIL_WITHIN(pass->error, "%.200s%s%.100s", pass->place, pass->label ? ", " : "",
                    pass->label ? pass->label : "");
    longjmp(pass->exit, 1);
}

void script_spend(Pass *pass, size_t work) {
    bool is_left = work < pass->script->work;
    pass->script->work = is_left ? pass->script->work - work : 0;
    if (is_left)
        return;
    FAIL_PAST_LIMIT(pass->error, "its code takes more than %s steps to read, the limit",
                    with_commas(MAX_SCRIPT_STEPS).text);
    longjmp(pass->exit, 1);
}

// Memory counts as work, so that one limit bounds both.
void *script_allocate(Pass *pass, size_t count, size_t size) {
    enum { BYTES_A_STEP = 16 };
    script_spend(pass, size_product(count, size) / BYTES_A_STEP + 2);
    APPEND(pass->blocks, pass->block_count, allocate(MAX(count, 1), size));
    return pass->blocks[pass->block_count - 1];
}

static const char *keep_text(Pass *pass, Text *text) {
    size_t length = text->length;
    APPEND(pass->blocks, pass->block_count, text_take(text));
    script_spend(pass, length / 4 + 2);
    return pass->blocks[pass->block_count - 1];
}

const char *script_text(Pass *pass, const char *format, ...) {
    Text text = {0};
    TEXT_ADD_FORMAT(&text, format);
    return keep_text(pass, &text);
}

void script_note(Pass *pass, const char *note) {
    script_spend(pass, pass->notes.count);
    strings_add_once(&pass->notes, "%s", note);
}

Value *script_value(Pass *pass, Value value) {
    Value *made = script_allocate(pass, 1, sizeof value);
    *made = value;
    return made;
}

Value *script_number(Pass *pass, double number, bool is_whole) {
    return script_value(pass, (Value){VALUE_NUMBER, is_whole, size_of(number)});
}

Value *script_unknown(Pass *pass, const char *format, ...) {
    Text text = {0};
    text_add(&text, "%.200s: ", pass->place);
    TEXT_ADD_FORMAT(&text, format);
    return script_value(pass, (Value){VALUE_UNKNOWN, .text = keep_text(pass, &text), .progress = pass->progress});
}

// As with APPEND, the room is the next power of two.
void script_append(Pass *pass, Value *list, Value *item) {
    if (!(list->count & (list->count - 1))) {
        Value **items = (Value **)script_allocate(pass, MAX(2 * list->count, 1), sizeof(Value *));
        for (size_t k = 0; k < list->count; k++)
            items[k] = list->items[k];
        list->items = items;
    }
    list->items[list->count++] = item;
}

Value *script_list(Pass *pass, Value *const *items, size_t count) {
    Value *list = script_value(pass, (Value){VALUE_LIST});
    for (size_t k = 0; k < count; k++)
        script_append(pass, list, items[k]);
    return list;
}

Value **script_find(Pass *pass, Value **items, size_t count, const Value *key) {
    script_spend(pass, count);
    for (size_t k = 0; k + 1 < count; k += 2)
        if (items[k]->kind == key->kind &&
            (key->kind == VALUE_TEXT ? string_equal(items[k]->text, key->text)
                                     : key->kind == VALUE_NUMBER && size_is(items[k]->number, key->number.offset)))
            return &items[k + 1];
    return NULL;
}

// A traced number is saved as a tensor of rank 0.
static Value *load_tensor(Pass *pass, const Pickled *pickled, size_t pickle) {
    Script *script = pass->script;
    Array *array = &script->arrays[pickle][pickled->index], read;
    Error error;
    script->file->storage_folder = pickle ? "constants" : "data";
    if (!array->bytes && !torch_file_tensor(script->file, pickled, &read, &error))
        script_stop(pass, "%s", error.message);
    if (!array->bytes)
        *array = read;
    bool is_whole = !element_is_float(array->type);
    if (!array->rank) {
        float number = 0;
        array_read(array, 0, 1, &number);
        return script_number(pass, number, is_whole);
    }
    Value *tensor = tensor_like(pass, &(Value){.is_whole = is_whole}, onnx_add_array(pass->graph, array));
    for (size_t axis = 0; axis < array->rank; axis++)
        shape_insert(pass, tensor, axis, size_of((double)array->shape[axis]));
    return tensor;
}

// As a list: the weight and the bias, or for a cell, weight_ih, weight_hh, bias_ih and bias_hh.
// NOLINTNEXTLINE(misc-no-recursion): script_enter limits the depth
static Value *load_packed(Pass *pass, const Pickled *pickled, size_t pickle, const char *path) {
    PackedWeights parts[2];
    size_t count = torch_unpack(pickled, parts);
    if (!count)
        return script_unknown(pass, "the class %.200s is not supported", pickled_class(pickled));
    pass->has_float16 |= string_ends(pickled_class(parts[0].weight), "_rebuild_tensor_v2");
    Value *list = script_list(pass, NULL, 0);
    for (size_t k = 0; k < 2 * count; k++)
        script_append(pass, list, script_load(pass, k < count ? parts[k].weight : parts[k - count].bias, pickle, path));
    return list;
}

// A class with its own __setstate__ is saved as what that takes, rather than as its attributes.
// NOLINTNEXTLINE(misc-no-recursion): script_enter limits the depth
static Value *load_object(Pass *pass, const Pickled *pickled, size_t pickle, const char *path) {
    const char *class = pickled_class(pickled);
    const Definition *restore = source_find(&pass->script->source, script_text(pass, "%s.__setstate__", class));
    Value *object = script_value(pass, (Value){VALUE_OBJECT, .text = class, .path = path,
                                               .pickled = restore ? NULL : pickled, .pickle = pickle});
    if (restore) {
        Value *state = script_load(pass, pickled->state, pickle, script_text(pass, "%.200s._state", path));
        script_call(pass, restore, object, &(Call){pass, .arguments = &state, .count = 1});
    }
    return object;
}

// NOLINTNEXTLINE(misc-no-recursion): script_enter limits the depth
static Value *load(Pass *pass, const Pickled *pickled, size_t pickle, const char *path) {
    const char *class = pickled_class(pickled);
    if (pickled->kind == PICKLE_NUMBER)
        return script_number(pass, pickled->number, pickled->number == floor(pickled->number));
    if (pickled->kind == PICKLE_TEXT)
        return script_value(pass, (Value){VALUE_TEXT, .text = pickled->text});
    if (torch_is_tensor(pickled))
        return load_tensor(pass, pickled, pickle);
    if (string_starts(class, "__torch__.torch.classes."))
        return load_packed(pass, pickled, pickle, path);
    if (string_starts(class, "__torch__."))
        return load_object(pass, pickled, pickle, path);
    if (string_equal(class, "torch.device"))
        return script_value(pass, (Value){VALUE_TEXT, .text = "cpu"});
    if (pickled->kind != PICKLE_LIST && pickled->kind != PICKLE_DICT)
        return script_unknown(pass, "the attribute %.200s is of a kind that is not supported", path);
    Value *list = script_value(pass, (Value){pickled->kind == PICKLE_LIST ? VALUE_LIST : VALUE_DICT});
    for (size_t k = 0; k < pickled->count; k++)
        script_append(pass, list, script_load(pass, pickled->items[k], pickle, path));
    return list;
}

// NOLINTNEXTLINE(misc-no-recursion): script_enter limits the depth
Value *script_load(Pass *pass, const Pickled *pickled, size_t pickle, const char *path) {
    pickled = torch_untagged(pickled);
    if (!pickled || pickled->kind == PICKLE_NONE)
        return pass->none;
    Value **loaded = &pass->loaded[pickle][pickled->index];
    if (!*loaded) {
        script_enter(pass);
        *loaded = load(pass, pickled, pickle, path);
        (*loaded)->path = path;
        pass->depth--;
    }
    return *loaded;
}
