#include "app/session/carry.h"

#include "rnnscope/base/memory.h"

#include "rnnscope/data/sides.h"
#include "rnnscope/engine/carried.h"

#include <math.h>

bool setup_carries(const Setup *setup, const Model *model) {
    const char *state = argument(&setup->options, "state");
    return state ? string_equal(state, "carry") : model && model_is_stateful(model);
}

// Opening checks only the inputs in range, and those that lead up to them count too.
static bool check_inputs_before(const Dataset *data, const Model *model, Error *error) {
    size_t size = data->steps * data->features, ids = model_vocabulary(model), bad = size, index = data->first;
    float *x = NEW(float, size);
    while (bad == size && index > 0 && dataset_continues(data, index)) {
        dataset_read(data, --index - data->first, x);
        for (bad = 0; bad < size; bad++)
            if (ids ? !(x[bad] >= 0 && x[bad] < (float)ids)
                    : !isfinite(x[bad]) && !model_masks_step(model, x + bad - bad % data->features, data->features))
                break;
    }
    free(x);
    return bad == size ||
           FAIL(error,
                "%s: input %zu, step %zu is %s, and its state is carried into the range; mend it, or give "
                "--state reset",
                data->path, index, bad / data->features, ids ? "no id of the model's" : "not finite");
}

// A layer whose first state is learned, or comes from other layers, has no place for one that is handed on.
static bool takes_state(const Model *model, size_t rnn) {
    size_t value = rnn_initial_value(model, rnn, SIGNAL_H);
    bool takes = value == NOT_FOUND;
    for (const Port *port = model->inputs; !takes && port < model->inputs + model->input_count; port++)
        takes = port->is_state && model_depends(model, value, port->value);
    return takes && rnn_carries(model, rnn);
}

static bool check_takes_state(const Model *model, Error *error) {
    for (size_t rnn = 0; rnn < model->rnn_count; rnn++)
        if (takes_state(model, rnn))
            return true;
    return FAIL_USAGE(error, "the model makes the first state of %s itself, so none can be carried; give --state reset",
                      model->rnns[0].name);
}

// The rows of a suite do not follow one another.
static bool keep_stored_states(const Setup *setup, const Model *model, Dataset *suite, Error *error) {
    if (string_equal(argument(&setup->options, "state"), "reset"))
        dataset_reset_state(suite);
    return carried_suits(suite, model) ||
           FAIL(error, "%s: stores states of %s, and this model's have %zu; give --state reset to start from zeros",
                suite->path, counted(dataset_state_size(suite), "value").text, model_state_size(model));
}

bool setup_carry_state(const Setup *setup, Engine *engine, Dataset *data, Error *error) {
    const Model *model = engine_model(engine);
    if (data && data->seeds)
        return keep_stored_states(setup, model, data, error);
    if (!setup_carries(setup, model))
        return true;
    if (!model_check_carries(model, error) || !check_takes_state(model, error) ||
        (data && !check_inputs_before(data, model, error)))
        return false;
    if (data)
        dataset_carry(data, engine, BYTES_FOR_STATES);
    return true;
}

bool setup_carry_model_state(const Setup *setup, Model *model, Dataset *data, Error *error) {
    if (!data || (!dataset_carries_state(data) && !setup_carries(setup, model)))
        return true;
    Model *copy = model_copy(model);
    Engine *engine = engine_new(copy, KERNEL_BEST);
    bool ok = setup_carry_state(setup, engine, data, error);
    engine_free(engine);
    model_release(copy);
    return ok;
}

static char *carrying_layers(const Model *model) {
    Text names = {0};
    for (size_t rnn = 0; rnn < model->rnn_count; rnn++)
        if (takes_state(model, rnn))
            text_add(&names, "%s%s", names.length ? ", " : "", model->rnns[rnn].name);
    return text_take(&names);
}

void describe_state(const Setup *setup, const Model *model, const Dataset *data, Strings *assumptions) {
    bool carries = setup_carries(setup, model);
    char *layers = carrying_layers(model);
    if (data && data->seeds && dataset_carries_state(data))
        strings_add(assumptions, "each row of the suite starts in the state stored with it (--state reset changes it)");
    else if (data && data->seeds && carries)
        strings_add(assumptions, "the suite stores no states, so each of its rows starts from zeros");
    else if (carries)
        strings_add(assumptions,
                    "%s%s: input k starts in the state that input k-%zu ended in (--state reset changes it)",
                    model_is_stateful(model) ? "stateful " : "", layers, MAX(model->batch, 1));
    else if (model_is_stateful(model))
        strings_add(assumptions, "stateful %s: each input starts from zeros (--state carry changes it)", layers);
    free(layers);
}

bool session_carry_state(Session *session, Error *error) {
    const Setup *setup = &session->setup;
    if (!setup_carry_state(setup, session->engine, session->data, error) ||
        !setup_carry_state(setup, session->engine, session->reference, error))
        return false;
    describe_state(setup, session->model, session->data, &session->assumptions);
    return true;
}
