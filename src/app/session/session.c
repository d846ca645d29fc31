#include "app/session/session.h"

#include "app/session/carry.h"
#include "app/session/translator.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/corpus.h"
#include "rnnscope/formats/model_file.h"

#include <string.h>

// The length of inputs that are made up where there is no data.
enum { GENERATED_STEPS = 32 };

Model *setup_open_model(const Setup *setup, Error *error) {
    ModelOptions options = {.path = setup->model,
                            .architecture = argument(&setup->options, "architecture"),
                            .head = argument(&setup->options, "head"),
                            .main_input = argument(&setup->options, "main-input"),
                            .output = argument(&setup->options, "output")};
    return model_open(&options, error);
}

static Phrase option_for(const char *role, const char *name) {
    return role ? phrase("%s-%s", role, name) : phrase("%s", name);
}

static Strings names_given(const Setup *setup, const char *option) {
    const char *names = argument(&setup->options, option);
    return names_split(names ? names : "");
}

// Another table is labelled by the same column, unless the user says otherwise.
static const char *labels_for(const Arguments *options, const char *role) {
    const char *own = argument(options, option_for(role, "labels").text), *main = argument(options, "labels");
    return own || !main || file_exists(main) ? own : main;
}

static bool is_language(const Setup *setup) {
    return string_equal(argument(&setup->options, "task"), "language");
}

// From --classes, or else a name for each output from a vocabulary. `own` is the data's, and may be NULL like `model`.
static bool read_class_names(const Setup *setup, const Model *model, Tokenizer *own, Strings *names, Error *error) {
    const char *given = argument(&setup->options, "output-vocab");
    const char *path = given || own || !is_language(setup) ? given : argument(&setup->options, "vocab");
    *names = names_given(setup, "classes");
    if (names->count)
        return !given || FAIL_USAGE(error, "--classes and --output-vocab each name the classes; give one");
    if (!path && !(own && is_language(setup)))
        return true;
    Strings ignored = {0};
    Tokenizer *tokenizer = path ? tokenizer_open(path, NULL, &ignored, error) : tokenizer_retain(own);
    strings_free(&ignored);
    if (!tokenizer)
        return false;
    size_t size = tokenizer_size(tokenizer), classes = model ? MAX(model_output_width(model), 2) : size;
    for (size_t id = 0; id < classes; id++) {
        const char *token = tokenizer_token(tokenizer, id);
        strings_add(names, "%s", token && *token ? token_label(token).text : phrase("id %zu", id).text);
    }
    tokenizer_release(tokenizer);
    return !given || size <= classes ||
           FAIL(error, "%s: has %s, and the model has %zu classes; list one name for each, in order", given,
                counted(size, "id").text, classes);
}

static Dataset *open_data(const Setup *setup, DataOptions data, const Model *model, Error *error) {
    const Arguments *options = &setup->options;
    Strings classes = {0};
    if (!is_language(setup) && !read_class_names(setup, model, NULL, &classes, error)) {
        strings_free(&classes);
        return NULL;
    }
    data.output_vocabulary = argument(options, "output-vocab");
    data.classes = classes.count ? &classes : NULL;
    data.scale = argument(options, "scale");
    data.offset = argument(options, "offset");
    data.kind = argument(options, "kind");
    data.input = argument(options, "input");
    data.task = argument(options, "task");
    data.window = argument_size(options, "window", 0);
    data.horizon = argument_size(options, "horizon", 0);
    data.time = argument(options, "time");
    data.group = argument(options, "group");
    data.skips_gaps = string_equal(argument(options, "gaps"), "skip");
    data.stride = argument_size(options, "stride", 0);
    data.carries = setup_carries(setup, model);
    data.normalise = argument(options, "normalise");
    data.scaler = argument(options, "scaler");
    // Every data set is scaled alike: by the reference, or else by the whole of DATA.
    data.fit_path = argument(options, "reference") ? argument(options, "reference") : setup->data;
    data.fit_range = argument_range(options, "reference-range");
    data.vocabulary = argument(options, "vocab");
    data.tokens = argument(options, "tokens");
    data.pad = argument(options, "pad");
    data.truncate = argument(options, "truncate");
    data.length = argument_size(options, "length", data.length);
    Strings sides = argument_list(options, "side");
    data.sides = &sides;
    Dataset *opened = dataset_open(&data, model, error);
    strings_free(&sides);
    strings_free(&classes);
    return opened;
}

Dataset *setup_open_data_from(const Setup *setup, const char *role, DataOptions data, const Model *model,
                              Error *error) {
    data.path = role ? argument(&setup->options, role) : setup->data;
    data.labels = labels_for(&setup->options, role);
    data.range = argument_range(&setup->options, option_for(role, "range").text);
    data.secondary = role != NULL;
    return open_data(setup, data, model, error);
}

Dataset *setup_open_data(const Setup *setup, const char *role, const Model *model, Error *error) {
    return setup_open_data_from(setup, role, (DataOptions){0}, model, error);
}

bool setup_open_task(const Setup *setup, const Model *model, const Dataset *data, Task *task, Error *error) {
    Strings classes;
    bool ok = read_class_names(setup, model, data ? corpus_tokenizer(data) : NULL, &classes, error);
    TaskOptions options = {argument(&setup->options, "task"), argument(&setup->options, "output-scale"),
                           argument(&setup->options, "output-offset"), classes.count ? &classes : NULL};
    ok = ok && task_init(task, &options, model, data, error);
    strings_free(&classes);
    return ok;
}

// Someone who names two models wants to compare them.
static bool explain_second_model(const Setup *setup, Error *error) {
    Model *other = setup->data ? model_open(&(ModelOptions){setup->data}, &(Error){0}) : NULL;
    if (other)
        FAIL(error, "%s: is a model, not data; to compare two models: rnnscope diff MODEL OTHER [DATA]", setup->data);
    model_release(other);
    return false;
}

static bool open_inputs(Session *session, Error *error) {
    const Setup *setup = &session->setup;
    Strings texts = argument_list(&setup->options, "text");
    bool wanted = texts.count || setup->data;
    DataOptions first = {.binds = session->model},
                typed = {"typed", .range = WHOLE_RANGE, .texts = &texts, .binds = session->model};
    if (wanted)
        session->data = texts.count ? open_data(setup, typed, session->model, error)
                                    : setup_open_data_from(setup, NULL, first, session->model, error);
    for (size_t k = 0; !wanted && k < session->model->input_count; k++)
        if (k != session->model->main_input && session->model->inputs[k].is_open && !session->model->steps)
            model_bind_steps(session->model, k, GENERATED_STEPS);
    strings_free(&texts);
    return !wanted || session->data || explain_second_model(setup, error);
}

// What a suite stored applies again, unless the user says otherwise.
static void adopt_stored(Setup *setup, const Model *model, const cJSON *stored) {
    static const char *const kept[] = {"task", "output-scale", "output-offset", "state"};
    for (size_t k = 0; k < COUNT_OF(kept); k++) {
        char *value = json_get(stored, kept[k]) && !argument(&setup->options, kept[k])
                          ? json_as_typed(json_get(stored, kept[k]))
                          : NULL;
        if (value)
            arguments_set(&setup->options, kept[k], value);
        free(value);
    }
    const cJSON *coverage = json_get(stored, "coverage");
    const char *layer = json_string(coverage, "layer", ""), *asked = argument(&setup->options, "layer");
    size_t rnn, asked_rnn;
    Error ignored;
    if (!model_find_rnn(model, layer, &rnn, &ignored) ||
        (asked && (!model_find_rnn(model, asked, &asked_rnn, &ignored) || asked_rnn != rnn)))
        return;
    arguments_set(&setup->options, "layer", layer);
    setup->suite_settings = cJSON_Duplicate(json_get(coverage, "settings"), true);
}

static void gather_assumptions(Session *session) {
    Strings *all = &session->assumptions;
    strings_add_all(all, &session->model->assumptions);
    if (session->data)
        strings_add_all(all, &session->data->assumptions);
    if (session->task.assumption)
        strings_add(all, "%s", session->task.assumption);
    for (size_t k = 0; session->reference && k < session->reference->assumptions.count; k++) {
        const char *assumption = session->reference->assumptions.items[k];
        if (strings_find(all, assumption) == NOT_FOUND)
            strings_add(all, "reference: %s", assumption);
    }
}

static bool open_parts(Session *session, Error *error) {
    const Setup *setup = &session->setup;
    if (!(session->model = setup_open_model(setup, error)))
        return false;
    if (!open_inputs(session, error))
        return false;
    if (session->data && session->data->stored)
        adopt_stored(&session->setup, session->model, session->data->stored);
    if (argument(&setup->options, "reference") &&
        !(session->reference = setup_open_data(setup, "reference", session->model, error)))
        return false;
    if (session->data && session->reference && !dataset_check_alike(session->data, session->reference, error))
        return false;
    if (!setup_open_task(setup, session->model, session->data, &session->task, error))
        return false;
    session->feature_names = names_given(setup, "features");
    if (session->feature_names.count && session->feature_names.count != session->model->features)
        return FAIL_USAGE(error, "--features has %s, and the model reads %zu",
                          counted(session->feature_names.count, "name").text, session->model->features);
    if (!session->feature_names.count && session->data)
        strings_add_all(&session->feature_names, &session->data->feature_names);
    session->engine = engine_new(session->model, KERNEL_BEST);
    const Tokenizer *tokenizer = session->data ? corpus_tokenizer(session->data) : NULL;
    if (tokenizer && tokenizer_reserves_pad(tokenizer) && model_vocabulary(session->model) &&
        corpus_text(session->data, 0) && !session->task.is_language)
        engine_set_padding(session->engine, tokenizer_pad_id(tokenizer));
    session->bad_weights = model_weights_not_finite(session->model);
    if (argument(&setup->options, "text"))
        translate_typed(session, session->data);
    gather_assumptions(session);
    return session_carry_state(session, error);
}

Session *session_open(Setup *setup, Error *error) {
    Session *session = NEW(Session, 1);
    session->references = 1;
    session->setup = *setup;
    *setup = (Setup){0};
    if (open_parts(session, error))
        return session;
    session_release(session);
    return NULL;
}

Session *session_subset(Session *whole, const size_t *positions, size_t count) {
    Session *session = NEW(Session, 1);
    size_t first = offsetof(Session, setup);
    memcpy((char *)session + first, (const char *)whole + first, sizeof *session - first);
    session->references = 1;
    session->whole = session_retain(whole);
    session->data = dataset_subset(whole->data, positions, count);
    return session;
}

Session *session_retain(Session *session) {
    if (session)
        session->references++;
    return session;
}

// NOLINTNEXTLINE(misc-no-recursion): from a subset to its whole
void session_release(Session *session) {
    if (!session || --session->references > 0)
        return;
    if (session->whole) {
        dataset_release(session->data);
        session_release(session->whole);
        free(session);
        return;
    }
    setup_free(&session->setup);
    engine_free(session->engine);
    model_release(session->model);
    dataset_release(session->data);
    dataset_release(session->reference);
    task_free(&session->task);
    strings_free(&session->feature_names);
    strings_free(&session->assumptions);
    free(session->bad_weights);
    free(session);
}

SampleRef session_original(const Session *session, SampleRef member) {
    Dataset *data = session->data;
    size_t seed = member.source->seeds ? sample_seed(member) : NOT_FOUND;
    if (!data || seed == NOT_FOUND)
        return (SampleRef){0};
    if (member.source != data)
        return dataset_position(data, seed) != NOT_FOUND ? (SampleRef){data, dataset_position(data, seed)}
                                                         : (SampleRef){0};
    for (size_t position = 0; position < member.position; position++)
        if (data->seeds[position] == seed && !data->adversarial[position])
            return (SampleRef){data, position};
    return (SampleRef){0};
}

float session_own_units(const Session *session, size_t feature, float value) {
    const Dataset *data = session->data;
    return data && data->scale[feature] != 0 ? (value - data->offset[feature]) / data->scale[feature] : value;
}

Dataset *session_type_text(const Session *session, const char *text, Error *error) {
    if (!argument(&session->setup.options, "vocab")) {
        FAIL_USAGE(error, "typed text needs a vocabulary; open the model with --vocab FILE");
        return NULL;
    }
    Strings texts = {0};
    strings_add(&texts, "%s", text);
    // Padded like the data, unless that was typed too, and so is only as long as its longest text.
    DataOptions options = {"typed", .range = WHOLE_RANGE, .texts = &texts,
                           .length = session->setup.data ? session->data->steps : 0};
    Dataset *typed = open_data(&session->setup, options, session->model, error);
    if (typed) {
        translate_typed(session, typed);
        typed->is_derived = true;
    }
    strings_free(&texts);
    return typed;
}
