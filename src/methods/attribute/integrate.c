// Integrated gradients.
#include "methods/attribute/strength.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

enum { LEAST_POINTS = 32, MOST_POINTS = 512 };
static const double AGREEMENT = 0.01, ROUNDING = 1e-6;

// The line from the neutral input to the subject, at one of the values where it is drawn. That is past an embedding or
// a masking layer, so that every point has the subject's own mask.
typedef struct {
    size_t value, width;
    float *end, *travel; // [steps][width]: the subject, and that less the neutral input
    double *sums;        // of the gradients
} Segment;

typedef struct {
    const Subject *subject;
    Attribution *attribution;
    Run *run;
    Backward *backward;
    Strength strength;
    size_t steps;
    Segment *segments;
    size_t segment_count;
} Path;

static Segment lay_segment(const Path *path, size_t value) {
    const Subject *subject = path->subject;
    const Model *model = path->run->model;
    const float *table = model_vocabulary(model)
                             ? model->layers[layer_owner(model, value - 1)].directions[0].weights[WEIGHT_KERNEL].values
                             : NULL;
    size_t width = path->run->activations[value].shape.width, size = path->steps * width;
    Segment segment = {value, width, NEW(float, size), NEW(float, size), NEW(double, size)};
    for (size_t step = 0; step < path->steps; step++) {
        const float *own = activations_row(&path->run->activations[value], step, 0),
                    *neutral = table ? table + (size_t)subject->neutral[step] * width : subject->neutral + step * width;
        bool real = dataset_step_is_real(subject->input.source, subject->input.position, step);
        memcpy(segment.end + step * width, own, width * sizeof(float));
        for (size_t k = 0; real && k < width; k++)
            segment.travel[step * width + k] = own[k] - neutral[k];
    }
    return segment;
}

// Lane k is at `share` + k·`gap` of the way. A resume may compute a later embedding anew, so each is set in its turn.
static void run_points(const Path *path, size_t lanes, double share, double gap) {
    for (const Segment *segment = path->segments; segment < path->segments + path->segment_count; segment++) {
        for (size_t lane = 0; lane < lanes; lane++) {
            for (size_t step = 0; step < path->steps; step++) {
                float *row = activations_row(&path->run->activations[segment->value], step, lane);
                for (size_t k = 0, at = step * segment->width; k < segment->width; k++, at++)
                    row[k] = (float)(segment->end[at] - (1 - (share + (double)lane * gap)) * segment->travel[at]);
            }
        }
        run_resume(path->run, segment->value, 0);
    }
}

static void add_gradients(const Path *path, size_t first, size_t points) {
    size_t count = MIN(path->run->count, points - first);
    run_points(path, count, ((double)first + 0.5) / (double)points, 1 / (double)points);
    backward_begin(path->backward);
    for (size_t lane = 0; lane < count; lane++)
        strength_of(path->strength, path->run, lane, path->backward);
    backward_run(path->backward, true, NULL);
    for (const Segment *segment = path->segments; segment < path->segments + path->segment_count; segment++) {
        for (size_t step = 0; step < path->steps; step++) {
            for (size_t lane = 0; lane < count; lane++) {
                const float *gradient =
                    activations_row(backward_activations(path->backward, segment->value), step, lane);
                for (size_t k = 0; k < segment->width; k++)
                    segment->sums[step * segment->width + k] += gradient[k];
            }
        }
    }
}

static bool integrate(const Path *path, size_t points, Error *error) {
    Attribution *attribution = path->attribution;
    size_t features = path->subject->input.source->features;
    for (size_t k = 0; k < path->segment_count; k++)
        memset(path->segments[k].sums, 0, path->steps * path->segments[k].width * sizeof(double));
    for (size_t first = 0; first < points; first += path->run->count) {
        if (progress_cancelled(path->subject->progress))
            return FAIL(error, "cancelled");
        add_gradients(path, first, points);
    }
    memset(attribution->values, 0, path->steps * features * sizeof(float));
    attribution->points = points;
    attribution->total = 0;
    for (const Segment *segment = path->segments; segment < path->segments + path->segment_count; segment++) {
        for (size_t k = 0; k < path->steps * segment->width; k++) {
            double share = segment->travel[k] * segment->sums[k] / (double)points;
            attribution->values[k / (segment->width / features)] += (float)share;
            attribution->total += share;
        }
    }
    return true;
}

static bool follow_path(void *context, Run *run, Error *error) {
    Path *path = context;
    Attribution *attribution = path->attribution;
    size_t entries[MAX_LAYERS], entry_count = input_entries(run->model, entries);
    path->run = run;
    path->strength = strength_in(path->subject->task, run, 0, path->subject->row);
    double own = strength_of(path->strength, run, 0, NULL);
    for (size_t k = 0; k < entry_count; k++) {
        Segment segment = lay_segment(path, entries[k]);
        APPEND(path->segments, path->segment_count, segment);
    }
    run_points(path, 1, 0, 0);
    attribution->change = own - strength_of(path->strength, run, 0, NULL);
    bool ok = (path->backward = backward_new(run, error));
    for (size_t points = LEAST_POINTS; ok && points <= MOST_POINTS && !attribution->agrees; points *= 2) {
        ok = integrate(path, points, error);
        attribution->agrees = fabs(attribution->total - attribution->change) <=
                              AGREEMENT * fabs(attribution->change) + ROUNDING * fabs(own);
    }
    backward_free(path->backward);
    for (size_t k = 0; k < path->segment_count; k++) {
        free(path->segments[k].end);
        free(path->segments[k].travel);
        free(path->segments[k].sums);
    }
    free(path->segments);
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
