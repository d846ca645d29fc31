// Folds --normalise or --scaler into a data set's scale and offset, and records how its targets are scaled.
#include "data/numeric/scaling.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/data/task.h"

#include <float.h>
#include <math.h>

static bool needs_channel(const Series *series, const Target *target) {
    return series->is_forecast && target->feature == NOT_FOUND && target->column;
}

static Scaling scaling_new(const Dataset *data) {
    Scaling scaling = {data->features};
    const Series *series = data->series;
    if (series)
        strings_add_all(&scaling.columns, &series->inputs);
    for (size_t k = 0; series && k < series->target_count; k++) {
        if (needs_channel(series, &series->targets[k])) {
            strings_add(&scaling.columns, "%s", series->targets[k].column);
            scaling.count++;
        }
    }
    scaling.scale = NEW(double, scaling.count);
    scaling.offset = NEW(double, scaling.count);
    return scaling;
}

static bool apply(const Scaling *scaling, Dataset *data, Error *error) {
    for (size_t k = 0; k < scaling->known; k++)
        if (!(fabs(scaling->scale[k]) <= FLT_MAX && fabs(scaling->offset[k]) <= FLT_MAX &&
              (float)scaling->scale[k] != 0))
            return FAIL(error, "%s: feature %zu would be scaled by %g, plus %g; check --scaler or --normalise",
                        data->path, k, scaling->scale[k], scaling->offset[k]);
    for (size_t f = 0; f < data->features; f++) {
        data->scale[f] = (float)scaling->scale[f];
        data->offset[f] = (float)scaling->offset[f];
    }
    return true;
}

static void scale_targets(const Scaling *scaling, Dataset *data) {
    Series *series = data->series;
    for (size_t k = 0, channel = data->features; k < series->target_count; k++) {
        Target *target = &series->targets[k];
        if (target->feature != NOT_FOUND && data->scale[target->feature] != 0) {
            target->scale = data->scale[target->feature];
            target->offset = data->offset[target->feature];
        } else if (needs_channel(series, target) && channel < scaling->known) {
            target->scale = scaling->scale[channel];
            target->offset = scaling->offset[channel++];
        } else if (scaling->known) {
            strings_add(&data->assumptions, "the target %s is taken to be unscaled (--output-scale changes it)",
                        target->column ? target->column : "in the labels' file");
        }
    }
}

bool dataset_normalise(Dataset *data, const DataOptions *options, const Model *model, Error *error) {
    Scaling scaling = scaling_new(data);
    bool ok = true;
    if (options->normalise || options->scaler)
        ok = (options->scaler ? scaling_read(&scaling, data, options->scaler, error)
                              : scaling_fit(&scaling, data, options, model, error)) &&
             apply(&scaling, data, error);
    if (ok && data->series && data->series->is_forecast)
        scale_targets(&scaling, data);
    else if (ok && scaling.known && data->labels && !are_whole(data->labels, data->count * data->label_width))
        strings_add(&data->assumptions, "the outputs are taken to be in the labels' units (--output-scale changes it)");
    strings_free(&scaling.columns);
    free(scaling.scale);
    free(scaling.offset);
    return ok;
}
