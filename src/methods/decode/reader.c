#include "methods/decode/reader.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/methods/attribution.h"
#include "rnnscope/methods/trace.h"

#include <string.h>

static void restart(Reader *reader) {
    size_t bytes = model_state_size(reader->model) * sizeof(float);
    if (reader->passage->state)
        memcpy(reader->state, reader->passage->state, bytes);
    else
        memset(reader->state, 0, bytes);
}

Reader reader_new(const LanguageModel *language, const Passage *passage) {
    const Model *model = engine_model(language->engine);
    Reader reader = {language, model, passage, .state = NEW(float, model_state_size(model)),
                     .pokes = NEW(Intervention, passage->poke_count)};
    restart(&reader);
    return reader;
}

void reader_free(Reader *reader) {
    run_free(reader->run);
    run_free(reader->headless);
    free(reader->state);
    free(reader->x);
    free(reader->given);
    free(reader->answer);
    free(reader->pokes);
}

static bool make_runs(Reader *reader, size_t steps, Error *error) {
    const Engine *engine = reader->language->engine;
    if (reader->run && reader->run->activations[0].shape.steps == steps)
        return true;
    run_free(reader->run);
    free(reader->x);
    reader->x = NULL;
    return (reader->run = run_new(engine, 1, steps, KEEP_NONE, error)) &&
           (reader->x = allocate_checked(steps, reader->model->features * sizeof(float), error)) &&
           (!reads_stepwise(reader->model) || (reader->headless = run_new(engine, 1, 1, KEEP_STATES, error)));
}

// Some steps of an excerpt, from the reader's state.
static void run_steps(Reader *reader, Run *run, Excerpt excerpt, Range steps) {
    const Passage *passage = reader->passage;
    size_t count = steps.end - steps.begin;
    run_begin(run, 1);
    run->interventions = reader->pokes;
    run->intervention_count = 0;
    for (size_t k = 0; k < passage->poke_count; k++) {
        Intervention poke = passage->pokes[k];
        size_t step = excerpt_step(excerpt, poke.step);
        if (poke.step != EVERY && (step < steps.begin || step >= steps.end))
            continue;
        poke.step = poke.step == EVERY ? EVERY : step_scaled(step - steps.begin, count, run_rnn_steps(run, poke.rnn));
        reader->pokes[run->intervention_count++] = poke;
    }
    for (size_t k = 0; k < count; k++)
        excerpt_row(excerpt, reader->language, passage, steps.begin + k, reader->x + k * reader->model->features);
    run_set_input(run, 0, reader->x);
    run_set_state(run, 0, reader->state);
    run_forward(run);
    run_final_state(run, 0, reader->state);
}

static bool begin_translation(Reader *reader, Error *error) {
    SampleRef source = reader->passage->source;
    reader->given = duplicate(reader->state, model_state_size(reader->model), sizeof(float));
    if (!(reader->run = run_new(reader->language->engine, 1, source.source->steps, KEEP_ALL, error)) ||
        !(reader->x = allocate_checked(source.source->steps, reader->model->features * sizeof(float), error)))
        return false;
    dataset_read(source.source, source.position, reader->x);
    reader->run->interventions = reader->passage->pokes;
    reader->run->intervention_count = reader->passage->poke_count;
    return true;
}

// Whoever watches the writing sees the decoder as it was at this step, and not after the padding that follows.
static void take_decoder_states(Reader *reader, size_t step) {
    const Model *model = reader->model;
    run_final_state(reader->run, 0, reader->state);
    for (size_t rnn = 0; rnn < model->rnn_count; rnn++)
        for (Signal signal = layer_memory(rnn_layer(model, rnn)); rnn_is_decoder(model, rnn) && signal <= SIGNAL_H;
             signal++)
            memcpy(reader->state + model_state_offset(model, rnn, signal),
                   run_signal(reader->run, rnn, signal, MIN(step, run_rnn_steps(reader->run, rnn) - 1), 0),
                   rnn_layer(model, rnn)->units * sizeof(float));
}

// The decoder is given all the tokens so far, as in training, or else the newest with the states that it left.
static bool read_translation(Reader *reader, size_t token, const float **output, Error *error) {
    const Model *model = reader->model;
    size_t room = language_model_room(reader->language), step = room == SIZE_MAX ? 0 : token,
           bytes = model_output_width(model) * sizeof(float), own = model_rnn_state_size(model);
    if (token >= room || (!output && room != SIZE_MAX))
        return true;
    if (!reader->run && !begin_translation(reader, error))
        return false;
    passage_fill_state(reader->passage, reader->language, (Range){token - step, token + 1}, reader->given);
    run_begin(reader->run, 1);
    run_set_input(reader->run, 0, reader->x);
    run_set_state(reader->run, 0, reader->given);
    run_forward(reader->run);
    take_decoder_states(reader, step);
    if (room == SIZE_MAX)
        memcpy(reader->given + own, reader->state + own, (model_state_size(model) - own) * sizeof(float));
    const Activations *rows = run_output_activations(reader->run);
    if (step >= rows->shape.steps)
        return true;
    if (step && reader->answer && memcmp(reader->answer, activations_row(rows, step - 1, 0), bytes) != 0)
        return FAIL(error,
                    "%s: its answer at step %zu changes with the token after it, so it cannot write one token "
                    "at a time; for its answers, use predict",
                    model->path, step - 1);
    free(reader->answer);
    reader->answer = duplicate(activations_row(rows, step, 0), 1, bytes);
    if (output)
        *output = reader->answer;
    return true;
}

bool reader_read(Reader *reader, size_t token, const float **output, Error *error) {
    const LanguageModel *language = reader->language;
    if (language_model_translates(language))
        return read_translation(reader, token, output, error);
    bool stepwise = reads_stepwise(reader->model), steps_on = language_model_steps_on(language);
    if (!output && !steps_on)
        return true;
    Excerpt excerpt = excerpt_before(language, token + 1);
    if (!make_runs(reader, stepwise ? 1 : excerpt.steps, error))
        return false;
    if (!steps_on)
        restart(reader);
    // A model that answers at each step has answered before any padding that follows.
    bool each = !steps_on && model_answers_each_step(reader->model, excerpt.steps);
    size_t end = each ? excerpt.real.end : excerpt.steps;
    if (!stepwise)
        run_steps(reader, reader->run, excerpt, (Range){0, excerpt.steps});
    for (size_t step = steps_on ? token : 0; stepwise && step < end; step++)
        run_steps(reader, output && step + 1 == end ? reader->run : reader->headless, excerpt, (Range){step, step + 1});
    if (language->period && (token + 1) % language->period == 0)
        model_keep_carried(reader->model, reader->state);
    const Activations *rows = run_output_activations(reader->run);
    if (output)
        *output = activations_row(rows, each && !stepwise ? end - 1 : rows->shape.steps - 1, 0);
    return true;
}
