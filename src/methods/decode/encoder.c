// A decoder's other inputs: their lengths, and their values from an encoder that was saved on its own.
#include "rnnscope/base/memory.h"
#include "rnnscope/methods/decode.h"
#include "rnnscope/methods/trace.h"

#include <string.h>

static size_t size_of(Shape shape) {
    return shape.steps * shape.width;
}

void language_model_bind(LanguageModel *language, size_t input, size_t steps, float **state) {
    const Model *old = engine_model(language->engine);
    Model *model = model_copy(old);
    model_bind_steps(model, input, steps);
    float *moved = NEW(float, model_state_size(model));
    if (*state)
        memcpy(moved, *state, model_rnn_state_size(model) * sizeof(float));
    for (size_t other = 0; *state && other < model->input_count; other++)
        if (other != model->main_input && other != input)
            memcpy(moved + model_input_offset(model, other), *state + model_input_offset(old, other),
                   size_of(model_input_shape(model, other)) * sizeof(float));
    free(*state);
    *state = moved;
    engine_free(language->engine);
    language->engine = engine_new(model, KERNEL_BEST);
    model_release(model);
}

static bool fits(const Model *decoder, size_t input, Shape given, bool binds) {
    Shape wanted = model_input_shape(decoder, input);
    return binds && decoder->inputs[input].is_open ? given.is_sequence && given.width == wanted.width
                                                   : size_of(given) == size_of(wanted);
}

static bool hand_over(LanguageModel *language, const Run *run, bool binds, float **state, Error *error) {
    const Model *encoder = run->model;
    bool *taken = NEW(bool, encoder->output_count), ok = true;
    for (size_t input = 0; ok && input < engine_model(language->engine)->input_count; input++) {
        const Model *decoder = engine_model(language->engine);
        if (input == decoder->main_input)
            continue;
        size_t output = 0;
        while (output < encoder->output_count &&
               (taken[output] || !fits(decoder, input, run->activations[encoder->outputs[output].value].shape, binds)))
            output++;
        Shape wanted = model_input_shape(decoder, input);
        if (output == encoder->output_count) {
            ok = FAIL(error, "%s: has no output left for the decoder's input %s, which takes %s of %zu", encoder->path,
                      decoder->inputs[input].name, counted(wanted.steps, "step").text, wanted.width);
            break;
        }
        taken[output] = true;
        const Activations *given = &run->activations[encoder->outputs[output].value];
        if (size_of(given->shape) != size_of(wanted))
            language_model_bind(language, input, given->shape.steps, state);
        float *values = *state + model_input_offset(engine_model(language->engine), input);
        for (size_t step = 0; step < given->shape.steps; step++)
            memcpy(values + step * given->shape.width, activations_row(given, step, 0),
                   given->shape.width * sizeof(float));
    }
    free(taken);
    return ok;
}

bool language_model_encode(LanguageModel *language, const Engine *encoder, SampleRef source, bool binds, float **state,
                           Error *error) {
    const Model *decoder = engine_model(language->engine);
    *state = NEW(float, model_state_size(decoder));
    if (decoder->input_count < 2 || language_model_translates(language))
        return FAIL_USAGE(error, "%s: %s; leave out --encoder", decoder->path,
                          decoder->input_count < 2 ? "has no input for an encoder's state"
                                                   : "has an encoder of its own");
    Trace *trace = trace_of_input(encoder, source.source, source.position, error);
    bool ok = trace && hand_over(language, trace->run, binds, state, error);
    trace_free(trace);
    return ok;
}
