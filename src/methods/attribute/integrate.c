// Integrated gradients.
#include "methods/attribute/strength.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

enum { LEAST_POINTS = 32, MOST_POINTS = 512 };
static const double AGREEMENT = 0.01, ROUNDING = 1e-6;

// The line from the neutral input to the subject, at the activations where it is drawn. That is past an embedding or a
// masking layer, so that every point has the subject's own mask.
typedef struct {
    const Subject *subject;
    Attribution *attribution;
    Run *run;
    Backward *backward;
    Strength strength;
    size_t index, steps, width;
    float *end, *travel; // [steps][width]: the subject, and that less the neutral input
    double *sums;        // of the gradients
} Path;

static void lay_path(Path *path) {
    const Subject *subject = path->subject;
    const Model *model = path->run->model;
    const float *table = model_vocabulary(model) ? model->layers[0].directions[0].weights[WEIGHT_KERNEL].values : NULL;
    for (size_t step = 0, width = path->width; step < path->steps; step++) {
        const float *own = activations_row(&path->run->activations[path->index], step, 0),
                    *neutral = table ? table + (size_t)subject->neutral[step] * width : subject->neutral + step * width;
        bool real = dataset_step_is_real(subject->input.source, subject->input.position, step);
        memcpy(path->end + step * width, own, width * sizeof(float));
        for (size_t k = 0; real && k < width; k++)
            path->travel[step * width + k] = own[k] - neutral[k];
    }
}

static void set_point(const Path *path, size_t lane, double share) {
    for (size_t step = 0; step < path->steps; step++) {
        float *row = activations_row(&path->run->activations[path->index], step, lane);
        for (size_t k = 0, at = step * path->width; k < path->width; k++, at++)
            row[k] = (float)(path->end[at] - (1 - share) * path->travel[at]);
    }
}

static void add_gradients(const Path *path, size_t first, size_t points) {
    size_t count = MIN(path->run->count, points - first);
    for (size_t lane = 0; lane < count; lane++)
        set_point(path, lane, ((double)(first + lane) + 0.5) / (double)points);
    run_resume(path->run, path->index, 0);
    backward_begin(path->backward);
    for (size_t lane = 0; lane < count; lane++)
        strength_of(path->strength, path->run, lane, path->backward);
    backward_run(path->backward, true, NULL);
    for (size_t step = 0; step < path->steps; step++) {
        for (size_t lane = 0; lane < count; lane++) {
            const float *gradient = activations_row(backward_activations(path->backward, path->index), step, lane);
            for (size_t k = 0; k < path->width; k++)
                path->sums[step * path->width + k] += gradient[k];
        }
    }
}

static bool integrate(const Path *path, size_t points, Error *error) {
    Attribution *attribution = path->attribution;
    size_t size = path->steps * path->width, per_value = path->width / path->subject->input.source->features;
    memset(path->sums, 0, size * sizeof(double));
    for (size_t first = 0; first < points; first += path->run->count) {
        if (progress_cancelled(path->subject->progress))
            return FAIL(error, "cancelled");
        add_gradients(path, first, points);
    }
    memset(attribution->values, 0, size / per_value * sizeof(float));
    attribution->points = points;
    attribution->total = 0;
    for (size_t k = 0; k < size; k++) {
        double share = path->travel[k] * path->sums[k] / (double)points;
        attribution->values[k / per_value] += (float)share;
        attribution->total += share;
    }
    return true;
}

static bool follow_path(void *context, Run *run, Error *error) {
    Path *path = context;
    Attribution *attribution = path->attribution;
    LayerKind first = run->model->layers[0].kind;
    path->run = run;
    path->index = first == LAYER_EMBEDDING || first == LAYER_MASKING;
    path->width = run->activations[path->index].shape.width;
    path->end = NEW(float, path->steps * path->width);
    path->travel = NEW(float, path->steps * path->width);
    path->sums = NEW(double, path->steps * path->width);
    path->strength = strength_in(path->subject->task, run, 0, path->subject->row);
    double own = strength_of(path->strength, run, 0, NULL);
    lay_path(path);
    set_point(path, 0, 0);
    run_resume(run, path->index, 0);
    attribution->change = own - strength_of(path->strength, run, 0, NULL);
    bool ok = (path->backward = backward_new(run, error));
    for (size_t points = LEAST_POINTS; ok && points <= MOST_POINTS && !attribution->agrees; points *= 2) {
        ok = integrate(path, points, error);
        attribution->agrees = fabs(attribution->total - attribution->change) <=
                              AGREEMENT * fabs(attribution->change) + ROUNDING * fabs(own);
    }
    backward_free(path->backward);
    free(path->end);
    free(path->travel);
    free(path->sums);
    return ok;
}

bool integrate_gradients(const Subject *subject, Attribution *attribution, Error *error) {
    const Dataset *data = subject->input.source;
    size_t vocabulary = model_vocabulary(engine_model(subject->engine));
    *attribution = (Attribution){NEW(float, data->steps * data->features)};
    if (vocabulary && !(subject->neutral[0] < (float)vocabulary))
        return FAIL(error, "the model has no embedding for the padding id %g; use --method occlusion",
                    subject->neutral[0]);
    return on_copies(subject, KEEP_ALL, follow_path, &(Path){subject, attribution, .steps = data->steps}, error);
}
