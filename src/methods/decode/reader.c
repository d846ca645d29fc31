#include "methods/decode/reader.h"

#include "rnnscope/base/memory.h"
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

bool reader_read(Reader *reader, size_t token, const float **output, Error *error) {
    const LanguageModel *language = reader->language;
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
