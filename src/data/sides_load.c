// Side inputs from the arrays of an .npz, and the checks that those from any source go through.
#include "data/parts.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/formats/array_file.h"
#include "rnnscope/model/graph.h"

#include <math.h>
#include <string.h>

enum { ROOM_FOR_TOKENS = 8 };

static bool is_input_name(const Model *model, const char *name) {
    for (size_t input = 0; input < model->input_count; input++)
        if (string_equal(model->inputs[input].name, name))
            return true;
    return false;
}

static const char *listed(const Strings *arrays, const char *name) {
    size_t index = strings_find(arrays, name);
    return index < arrays->count ? arrays->items[index] : NULL;
}

// TensorFlow's converters end a name with ":0". numpy.savez numbers the arrays that it is given without names.
static const char *array_for(const Strings *arrays, const Model *model, size_t input) {
    const char *name = model->inputs[input].name, *found = listed(arrays, name);
    char *bare = string_format("%.*s", (int)(strlen(name) - (string_ends(name, ":0") ? 2 : 0)), name);
    found = found ? found : listed(arrays, bare);
    free(bare);
    bool numbered = model->input_count > 1 && listed(arrays, phrase("arr_%zu", model->input_count - 1).text) &&
                    !listed(arrays, phrase("arr_%zu", model->input_count).text);
    return found || !numbered ? found : listed(arrays, phrase("arr_%zu", input).text);
}

bool open_main_array(Dataset *data, const Model *model, Error *error) {
    Strings arrays = model && !data->stored ? array_names(data->path) : (Strings){0};
    const char *name = arrays.count ? array_for(&arrays, model, model->main_input) : NULL;
    bool several = arrays.count && model->input_count > 1;
    if (several && name && string_starts(name, "arr_"))
        strings_add(&data->assumptions, "the arrays have no names, so they are the model's inputs in its order");
    // With one input, an x comes first, as in a file that was saved for several models.
    if (!several && listed(&arrays, "x"))
        name = "x";
    bool x_serves = !several || (listed(&arrays, "x") && !is_input_name(model, "x")) ||
                    (arrays.count == 1 && !is_input_name(model, arrays.items[0]));
    bool ok = array_open(data->path,
                         name       ? name
                         : x_serves ? "x"
                                    : model->inputs[model->main_input].name,
                         &data->values, error);
    if (ok && !name && !x_serves)
        ok = FAIL(error, "%s: has no array for the model's main input; save one named %s", data->path,
                  model->inputs[model->main_input].name);
    strings_free(&arrays);
    return ok;
}

bool open_label_array(const char *path, const Model *model, bool optional, Array *array, Error *error) {
    Strings arrays = model ? array_names(path) : (Strings){0};
    const char *name = model ? model->outputs[model->output].name : "y";
    bool by_name = listed(&arrays, name) && !(optional && (is_input_name(model, name) || string_equal(name, "x"))) &&
                   (model->output_count > 1 || !listed(&arrays, "y"));
    strings_free(&arrays);
    *array = (Array){0};
    return (!by_name && optional && model && is_input_name(model, "y")) ||
           array_open_labels(path, by_name ? name : "y", optional, array, error);
}

// What one input takes, as the user would save it.
static Phrase shape_wanted(const SideInput *side, const Port *port) {
    Text text = {0};
    for (size_t axis = 0; axis < port->rank; axis++)
        text_add(&text, ", %s", port->dimensions[axis] ? phrase("%zu", port->dimensions[axis]).text : "any");
    if (!port->rank && side->shape.is_sequence)
        text_add(&text, ", %s", port->is_open ? "steps" : phrase("%zu", side->shape.steps).text);
    if (!port->rank && !(side->shape.is_sequence && side->vocabulary))
        text_add(&text, ", %zu", side->shape.width);
    Phrase wanted = phrase("[inputs%s]%s", text_string(&text), side->vocabulary ? " of ids" : "");
    text_free(&text);
    return wanted;
}

// The numbers after the first axis.
static size_t size_of_each(const Array *array) {
    return array->rank && array->shape[0] ? array_size(array) / array->shape[0] : 0;
}

bool side_set_steps(Dataset *data, SideInput *side, size_t steps, const DataOptions *options, Error *error) {
    const Model *model = options->model;
    size_t input = side_input_index(model, (size_t)(side - data->sides->items));
    if (!options->binds || !model->inputs[input].is_open || !steps)
        return true;
    if (!within_limit(steps, MAX_STEPS, "steps", "cut it into windows", error))
        return FAIL_WITHIN(error, "%s: %s", data->path, side->name);
    side->shape.steps = steps;
    model_bind_steps(options->binds, input, steps);
    return true;
}

static bool open_array(Dataset *data, SideInput *side, const char *name, const DataOptions *options, Error *error) {
    if (!array_open(data->path, name, &side->values, error))
        return false;
    size_t steps = size_of_each(&side->values) / side->shape.width;
    return side_set_steps(data, side, steps == 1 && options->window && side->values.rank < 3 ? options->window : steps,
                          options, error);
}

bool sides_open(Dataset *data, const DataOptions *options, const Model *model, Error *error) {
    if (model && !sides_check_names(options, model, error))
        return false;
    if (!model || model->input_count == 1)
        return true;
    Sides *sides = data->sides = sides_new(model);
    Strings arrays = options->texts ? (Strings){0} : array_names(data->path);
    bool ok = true;
    for (size_t k = 0; ok && k < sides->count; k++) {
        char *in_suite = suite_side_name(sides->items[k].name);
        const char *name =
            data->stored ? listed(&arrays, in_suite) : array_for(&arrays, model, side_input_index(model, k));
        ok = !name || open_array(data, &sides->items[k], name, options, error);
        free(in_suite);
    }
    strings_free(&arrays);
    return ok;
}

static bool refuse_missing(const Dataset *data, const SideInput *side, const Model *model, Error *error) {
    const Port *port = &model->inputs[side_input_index(model, (size_t)(side - data->sides->items))];
    if (!is_array_file(data->path))
        return FAIL(error, "%s: the model has another input, %s, of %s; name its columns with --side %s=COLUMN,...",
                    data->path, side->name, shape_wanted(side, port).text, side->name);
    Text call = {0};
    for (size_t input = 0; input < model->input_count; input++)
        if (!model->inputs[input].is_state)
            text_add(&call, ", %s=...", model->inputs[input].name);
    FAIL(error,
         "%s: has nothing for the model's input %s, of %s; save an array for each input, as in "
         "numpy.savez('data.npz'%s)",
         data->path, side->name, shape_wanted(side, port).text, text_string(&call));
    text_free(&call);
    return false;
}

// The same numbers with the steps and the features swapped would run, and be wrong.
static bool axes_fit(const SideInput *side, const Port *port) {
    const Array *array = &side->values;
    if (size_of_each(array) != side_size(side))
        return false;
    if (array->rank < 3)
        return true;
    return port->rank
               ? !port->dimensions[port->rank - 1] || array->shape[array->rank - 1] == port->dimensions[port->rank - 1]
               : !side->shape.is_sequence || array->shape[1] == side->shape.steps;
}

static bool check_shape(const Dataset *data, SideInput *side, const Port *port, Error *error) {
    const Array *array = &side->values;
    if (side_lies_in_rows(side, data) || (axes_fit(side, port) && array->shape[0] == data->total))
        return true;
    bool layers_first = side->is_state && array->rank == 3 && array->shape[1] == data->total;
    bool other_length = port->is_open && array->rank > 1 && array->shape[0] == data->total &&
                        size_of_each(array) / side->shape.width == array->shape[1];
    return FAIL(error, "%s: its %s has shape %s, and the model needs %s for %s; %s", data->path, side->name,
                array_shape_text(array).text, shape_wanted(side, port).text, counted(data->total, "input").text,
                layers_first   ? "swap its first two axes"
                : other_length ? phrase("pad or cut it to %zu steps, as in DATA", side->shape.steps).text
                               : "save it again in that shape");
}

// From the start of the file where state is carried, since those inputs are run too.
static bool check_values(const Dataset *data, const SideInput *side, size_t first, Error *error) {
    size_t size = side_size(side), at = size, index = first;
    float *values = NEW(float, size);
    for (; at == size && index < data->first + data->count; index++) {
        side_read(side, data, index, values);
        for (at = 0; at < size; at++)
            if (side->vocabulary
                    ? !(values[at] >= 0 && values[at] < (float)side->vocabulary && are_whole(values + at, 1))
                    : !isfinite(values[at]))
                break;
    }
    if (at < size && side->vocabulary)
        FAIL(error,
             "%s: input %zu, step %zu of %s is %.9g, and its ids are whole numbers from 0 to %zu; use the vocabulary "
             "that the model was trained with",
             data->path, index - 1, at, side->name, values[at], side->vocabulary - 1);
    else if (at < size)
        FAIL(error, "%s: input %zu has %s in %s; fill it in, or leave it out with %s", data->path, index - 1,
             isnan(values[at]) ? "a gap or NaN" : "an infinite value", side->name,
             side_lies_in_rows(side, data) ? "--gaps skip" : "--range");
    free(values);
    return at == size;
}

static void note_sides(Dataset *data, const DataOptions *options, const Model *model) {
    const Sides *sides = data->sides;
    Text left_out = {0};
    size_t count = 0;
    bool numbers = false, scaled = data->clips;
    for (const SideInput *side = sides->items; side < sides->items + sides->count; side++) {
        if (!side->values.bytes && side->is_state)
            text_add(&left_out, "%s%s", count++ ? ", " : "", side->name);
        else if (!side->values.bytes)
            strings_add(&data->assumptions, "nothing was given for the model's input %s, so it is all zeros",
                        side->name);
        else if (side_lies_in_rows(side, data) && side->shape.steps == 1 && data->steps > 1)
            strings_add(&data->assumptions, "%s has no steps, so it takes the last row of each window", side->name);
        if (side->values.bytes && side->is_state && options->carries)
            strings_add(&data->assumptions, "state is carried, so only the first input of a stream starts in its %s",
                        side->name);
        numbers |= side->values.bytes && !side->vocabulary && !side->is_state;
    }
    if (count && !options->carries)
        strings_add(&data->assumptions, "the data has no %s, so %s at zero (--state carry hands on the last input's)",
                    text_string(&left_out), count > 1 ? "those states start" : "that state starts");
    text_free(&left_out);
    for (size_t f = 0; f < data->features; f++)
        scaled |= data->scale[f] != 1 || data->offset[f] != 0;
    if (scaled && numbers)
        strings_add(&data->assumptions, "only the main input, %s, is scaled; the others are as in the file",
                    model->inputs[model->main_input].name);
}

// Typed text leaves a decoder's input to be written, so it gets room, unless it has to be as long as the text.
static void leave_room(Dataset *data, const DataOptions *options) {
    Error ignored;
    for (SideInput *side = data->sides->items; side < data->sides->items + data->sides->count; side++) {
        side_set_steps(data, side, data->steps, options, &ignored);
        side_set_steps(data, side, 2 * data->steps + ROOM_FOR_TOKENS, options, &ignored);
        if (!model_check_length(options->model, data->steps, &ignored))
            side_set_steps(data, side, data->steps, options, &ignored);
    }
}

bool sides_attach(Dataset *data, const DataOptions *options, const Model *model, Error *error) {
    Sides *sides = data->sides;
    if (!sides)
        return true;
    if (sides_missing(sides) && !options->texts)
        return refuse_missing(data, sides_missing(sides), model, error);
    if (options->texts)
        leave_room(data, options);
    for (size_t k = 0; k < sides->count; k++) {
        SideInput *side = &sides->items[k];

        if (side->values.bytes && (!check_shape(data, side, &model->inputs[side_input_index(model, k)], error) ||
                                   !check_values(data, side, options->carries ? 0 : data->first, error)))
            return false;
    }
    note_sides(data, options, model);
    sides_lay_out(sides, model);
    dataset_reset_state(data);
    return true;
}
