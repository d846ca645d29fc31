// What the input is coloured by.
#include "app/attention_weights.h"
#include "app/job.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/engine/backward.h"
#include "rnnscope/methods/memory_profile.h"
#include "ui/input/surprise.h"

static Shade shade_for(const float *values, size_t count) {
    Bounds bounds = line_bounds((Line){values, 1}, (Range){0, count}, (Bounds){0, 0});
    return (Shade){RAMP_SIGNED, round_scale(MAX(-bounds.low, bounds.high))};
}

// Past this many multiply-adds in a pass, saliency would hold up a key, so it is worked out in the background.
enum { MOST_WAITED_FOR = 50000000 };

// Towards the final answer of the unpoked run.
typedef struct {
    const Session *session;
    float *x, *values; // `values` is NULL after a failure
    size_t steps, class, input_serial;
    Error failure;
    float *state;
} SaliencyJob;

static bool find_saliency(void *data, UNUSED Workers workers, Error *error) {
    (void)error; // a failure is kept too, or every draw would try again
    SaliencyJob *job = data;
    const Task *task = &job->session->task;
    size_t count = job->steps * job->session->model->features;
    job->values = NEW(float, count);
    if (!saliency_from(job->session->engine, job->state, job->x, job->steps, task->width > 1 ? job->class : 0,
                       job->values, &job->failure)) {
        free(job->values);
        job->values = NULL;
    }
    // One sigmoid speaks for class 1.
    for (size_t k = 0; job->values && task->kind == TASK_CLASSIFY && task->width == 1 && job->class == 0 && k < count;
         k++)
        job->values[k] = -job->values[k];
    return true;
}

static bool keep_saliency(void *data, Workspace *workspace, UNUSED Error *error) {
    SaliencyJob *job = data;
    Explorer *explorer = explorer_of(workspace);
    if (job->input_serial != workspace->input_serial)
        return true;
    if (!job->values)
        workspace_say(workspace, MESSAGE_ERROR, "%s", job->failure.message);
    free(explorer->saliency.values);
    explorer->saliency.values = job->values;
    explorer->saliency.input_serial = job->input_serial;
    job->values = NULL;
    return true;
}

static void saliency_job_free(void *data) {
    SaliencyJob *job = data;
    free(job->x);
    free(job->state);
    free(job->values);
    free(job);
}

// NULL while it is being worked out, and when it cannot be had.
static const float *cached_saliency(const DrawContext *context, const float *answer) {
    static const JobKind kind = {find_saliency, keep_saliency, saliency_job_free, .in_background = true};
    Explorer *explorer = context->explorer;
    Workspace *workspace = &explorer->workspace;
    const Trace *trace = context->trace;
    const Task *task = &context->session->task;
    // Only a terminal is woken to draw again.
    bool waits = workspace->program.wake < 0 || trace->run->multiply_adds <= MOST_WAITED_FOR;
    if (explorer->saliency.input_serial != workspace->input_serial && (waits || !workspace->background)) {
        SaliencyJob *job = NEW(SaliencyJob, 1);
        *job = (SaliencyJob){context->session,
                             duplicate(trace->x, trace->steps * trace->features, sizeof(float)),
                             NULL,
                             trace->steps,
                             task->kind == TASK_CLASSIFY ? task_class(task, answer) : 0,
                             workspace->input_serial};
        if (trace->state)
            job->state = duplicate(trace->state, model_state_size(trace->model), sizeof(float));
        if (waits) {
            find_saliency(job, (Workers){1}, NULL);
            keep_saliency(job, workspace, NULL);
            saliency_job_free(job);
        } else {
            job_start(workspace, "saliency", &kind, job, &(Error){0});
        }
    }
    return explorer->saliency.input_serial == workspace->input_serial ? explorer->saliency.values : NULL;
}

// What each step wrote of the memory that the unit has at the cursor.
static Tint memory_tint(const DrawContext *context) {
    Place at = context->cursor;
    size_t steps = context->trace->steps;
    float *terms = NEW(float, trace_rnn_steps(context->trace, at.rnn));
    MemoryTerms walk = memory_terms_new(context->trace->run, at.rnn, 0, at.step, (Range){at.unit, at.unit + 1});
    while (memory_terms_next(&walk))
        terms[walk.step] = walk.terms[0];
    memory_terms_free(&walk);
    Tint tint = {NEW(float, steps), .step_shade = shade_for(terms, trace_rnn_steps(context->trace, at.rnn)),
                 .label = phrase("in %s[%zu]", signal_info(layer_memory(context->layer))->name, at.unit)};
    for (size_t step = 0; step < steps; step++)
        tint.steps[step] = terms[context_layer_step(context, step)];
    free(terms);
    return tint;
}

// The weights that the first attention over the input gives for the cursor's step; none if there is no such attention.
static Tint attention_tint(const DrawContext *context) {
    const Trace *trace = context->trace;
    for (size_t k = 0; k < trace->model->attention_count; k++) {
        size_t query = attention_query_at(trace, k, context->cursor), steps = run_attention_steps(trace->run, k);
        if (query == NOT_FOUND || value_axis(trace->model, trace->model->attentions[k].over) != 0)
            continue;
        float *weights = NEW(float, steps *run_attention_queries(trace->run, k));
        run_attention(trace->run, k, 0, weights);
        Tint tint = {NEW(float, trace->steps), .label = phrase("attention")};
        for (size_t step = 0; step < trace->steps; step++)
            tint.steps[step] = weights[query * steps + step * steps / trace->steps];
        tint.step_shade = (Shade){RAMP_HEAT, shade_for(tint.steps, trace->steps).scale};
        free(weights);
        return tint;
    }
    return (Tint){0};
}

Tint context_tint(const DrawContext *context) {
    const Workspace *workspace = &context->explorer->workspace;
    const Settings *settings = &workspace->state.settings;
    const Trace *trace = context->trace;
    const float *answer = trace_answer(context->unpoked ? context->unpoked : trace);
    Tint tint = {0};
    // A decoder's unit has no value at a step of the input, and attention is what ties the two.
    bool by_step = choice_index("unit|memory|surprise", setting(settings, "tint")) != NOT_FOUND;
    if (setting_is(settings, "tint", "attention") || (by_step && context_axis(context))) {
        tint = attention_tint(context);
    } else if (setting_is(settings, "tint", "unit") && !context->no_unit) {
        tint = (Tint){NEW(float, trace->steps), .step_shade = context_shade(context, (Quantity){SIGNAL_H}),
                      .label = phrase("h[%zu]", context->cursor.unit)};
        for (size_t step = 0; step < trace->steps; step++)
            tint.steps[step] =
                trace_value(trace, (Quantity){SIGNAL_H},
                            (Place){context->cursor.rnn, context_layer_step(context, step), context->cursor.unit});
    } else if (setting_is(settings, "tint", "memory")) {
        tint = memory_tint(context);
    } else if (setting_is(settings, "tint", "surprise")) {
        tint = surprise_tint(context);
    } else if (setting_is(settings, "tint", "effect") &&
               context->explorer->effects.input_serial == workspace->input_serial) {
        tint = (Tint){duplicate(context->explorer->effects.values, trace->steps, sizeof(float)),
                      .label = phrase("effect")};
        tint.step_shade = shade_for(tint.steps, trace->steps);
    } else if (setting_is(settings, "tint", "saliency") && (tint.values = cached_saliency(context, answer))) {
        tint.steps = NEW(float, trace->steps);
        for (size_t k = 0; k < trace->steps * trace->features; k++)
            tint.steps[k / trace->features] += tint.values[k];
        tint.step_shade = shade_for(tint.steps, trace->steps);
        tint.value_shade = shade_for(tint.values, trace->steps * trace->features);
        tint.label = context->session->task.kind == TASK_CLASSIFY
                         ? phrase("for %.12s", session_answer(context->session, answer).text)
                         : phrase("saliency");
    } else if (setting_is(settings, "tint", "saliency")) {
        tint.pending = context->explorer->saliency.input_serial != workspace->input_serial;
    }
    return tint;
}

void tint_free(Tint *tint) {
    free(tint->steps);
    *tint = (Tint){0};
}
