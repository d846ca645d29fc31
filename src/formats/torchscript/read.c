// Opens a TorchScript archive: searches for the shapes of the inputs under which forward() gives a model.
#include "formats/torchscript/read.h"

#include "formats/torchscript/script.h"

#include <string.h>

// A loop over the steps must give the same layers at two lengths.
enum { TRIAL_LENGTH = 24, OTHER_TRIAL_LENGTH = 29, MOST_TRIES = 700, MOST_TRACES = 8 };

typedef struct {
    Script script;
    const Model *model;
    Input given[MOST_INPUTS];
    size_t input_count;
    size_t furthest, traces; // the progress of the pass that left the error, and how many graphs were whole
    bool took_trial, has_float16, ranks_fit;
    Error *error;
} Search;

static void keep_error(Search *search, size_t progress, const Error *error) {
    if (progress > search->furthest || error->past_limit) {
        search->furthest = progress;
        *search->error = *error;
    }
}

static Model *trace(Search *search, const Pass *pass) {
    Model *model = model_new(search->model->path, search->model->format);
    search->traces++;
    search->has_float16 = pass->has_float16;
    if (onnx_trace(pass->graph, "TorchScript", model, pass->error)) {
        strings_add_all(&model->assumptions, &pass->notes);
        return model;
    }
    keep_error(search, SIZE_MAX - 1, pass->error);
    model_release(model);
    return NULL;
}

static Model *read_at_length(Search *search, size_t trial_length) {
    Input inputs[MOST_INPUTS];
    memcpy(inputs, search->given, sizeof inputs);
    Model *model = NULL;
    search->took_trial = false;
    for (bool again = true, spells_steps = false; again;) {
        Error error;
        Pass pass = {&search->script, inputs, .trial_length = trial_length, .spells_steps = spells_steps,
                     .error = &error};
        if (pass_run(&pass))
            model = trace(search, &pass);
        else if (!pass.has_learnt)
            keep_error(search, pass.progress + 1, &error);
        again = pass.has_learnt;
        spells_steps = pass.spells_steps;
        search->ranks_fit = search->ranks_fit || (pass.ranks_fit && !again);
        search->took_trial = search->took_trial || pass.took_trial;
        search->input_count = MIN(pass.input_count, MOST_INPUTS);
        pass_free(&pass);
    }
    return model;
}

static bool are_alike(const Layer *a, const Layer *b) {
    const Tensor *x = &a->directions[0].weights[WEIGHT_KERNEL], *y = &b->directions[0].weights[WEIGHT_KERNEL];
    return a->kind == b->kind && a->from_count == b->from_count && a->repeats == b->repeats &&
           a->window.size == b->window.size && a->rows.start == b->rows.start && a->rows.stop == b->rows.stop &&
           (a->kind == LAYER_INPUT || (a->shape.steps == b->shape.steps && a->shape.width == b->shape.width)) &&
           x->rows == y->rows && x->columns == y->columns &&
           (!x->values || (y->values && memcmp(x->values, y->values, x->rows * x->columns * sizeof(float)) == 0));
}

static Model *read_as_given(Search *search) {
    Model *model = read_at_length(search, TRIAL_LENGTH);
    if (!model || !search->took_trial)
        return model;
    Model *other = read_at_length(search, OTHER_TRIAL_LENGTH);
    bool same = other && other->layer_count == model->layer_count;
    for (size_t l = 0; same && l < model->layer_count; l++) {
        same = are_alike(&model->layers[l], &other->layers[l]);
        if (model->layers[l].shape.steps != other->layers[l].shape.steps)
            model->layers[l].shape.steps = 0;
    }
    if (same && other->steps != model->steps)
        model->steps = 0;
    model_release(other);
    if (same)
        return model;
    Error error;
    FAIL(&error, "its layers change with the number of steps, which the file does not state");
    keep_error(search, SIZE_MAX, &error);
    model_release(model);
    return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): `depth` limits it
static void find_examples(Search *search, const Pickled *value, size_t depth) {
    enum { DEEPEST = 5 };
    value = torch_untagged(value);
    if (torch_is_tensor(value) && search->input_count < MOST_INPUTS) {
        Input *input = &search->given[search->input_count++];
        if (!torch_tensor_shape(value, &input->example) || input->example.rank > MOST_INPUT_AXES)
            input->example.rank = 0;
        input->rank = input->example.rank;
        input->is_whole = !element_is_float(input->example.type);
    }
    for (size_t k = 0; value && depth < DEEPEST && k < MIN(value->count, MOST_INPUTS); k++)
        find_examples(search, value->items[k], depth + 1);
}

// Recent traces keep their example inputs. A size stays free if the code allows that.
static Model *read_by_examples(Search *search) {
    Model *model = read_as_given(search);
    if (model || search->error->past_limit)
        return model;
    for (size_t k = 0; k < search->input_count; k++)
        memcpy(search->given[k].sizes, search->given[k].example.shape, sizeof search->given[k].sizes);
    search->furthest = 0;
    return read_as_given(search);
}

// The first input's rank changes last. Once a recurrent layer has taken it, no other is tried: PyTorch's layers also
// take an input with no batch axis, and the same code would then mean something else.
static Model *read_by_ranks(Search *search) {
    static const size_t ranks[] = {3, 2, 1, 4, 5};
    for (size_t first = 0; first < COUNT_OF(ranks) && !search->ranks_fit && !search->traces; first++) {
        for (size_t others = 0, choices = 1; others < MIN(choices, MOST_TRIES); others++) {
            for (size_t k = 0, rest = others; k < MOST_INPUTS; rest /= k++ ? 3 : 1)
                search->given[k] = (Input){ranks[k ? rest % 3 : first]};
            Model *model = read_as_given(search);
            if (model || !search->script.work || search->traces >= MOST_TRACES)
                return model;
            choices = 1;
            for (size_t k = 1; k < search->input_count; k++)
                choices *= 3;
        }
    }
    return NULL;
}

static Model *search_inputs(Search *search) {
    TorchFile *file = search->script.file;
    Pickle examples;
    Error ignored;
    if (torch_file_pickle(file, "traced_inputs.pkl", &examples, &ignored))
        find_examples(search, pickled_get(torch_untagged(examples.root), "forward"), 0);
    pickle_free(&examples);
    search->script.arrays[0] = NEW(Array, file->pickle.count);
    search->script.arrays[1] = NEW(Array, search->script.constants.count);
    return search->input_count ? read_by_examples(search) : read_by_ranks(search);
}

bool is_torchscript(const TorchFile *file) {
    return file->archive && torch_file_find(file, "constants.pkl") != NOT_FOUND;
}

bool torchscript_read(TorchFile *file, const ModelOptions *options, Model *model, Error *error) {
    string_replace(&model->format, "torchscript");
    if (options->head || options->architecture)
        return FAIL_USAGE(error, "TorchScript's code says what the model does; leave out --%s",
                          options->head ? "head" : "architecture");
    Search search = {{file, .work = MAX_SCRIPT_STEPS}, model, .error = error};
    Script *script = &search.script;
    bool is_whole = source_read(file, &script->source, error) &&
                    torch_file_pickle(file, "constants.pkl", &script->constants, error);
    Model *found = is_whole ? search_inputs(&search) : NULL;
    if (found) {
        Model empty = *model;
        *model = *found;
        *found = empty;
        torch_note_quantised(file, search.has_float16, model);
    } else if (is_whole) {
        bool past_limit = error->past_limit;
        FAIL(error, "%s. To open its weights alone: torch.save(torch.jit.load(PATH).state_dict(), 'weights.pt')",
             error->message);
        error->past_limit = past_limit;
    }
    model_release(found);
    source_free(&script->source);
    pickle_free(&script->constants);
    free(script->arrays[0]);
    free(script->arrays[1]);
    return found;
}
