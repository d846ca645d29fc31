// Inputs and features as points.
#include "methods/select/estimators.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/corpus.h"

ValueRange column_range(Matrix points) {
    ValueRange range = {duplicate(points.values, points.columns, sizeof(float)),
                        duplicate(points.values, points.columns, sizeof(float))};
    for (size_t row = 1; row < points.rows; row++)
        for (size_t k = 0; k < points.columns; k++) {
            range.low[k] = MIN(range.low[k], matrix_row(points, row)[k]);
            range.high[k] = MAX(range.high[k], matrix_row(points, row)[k]);
        }
    return range;
}

static const Tensor *embedding_of(const Model *model) {
    return model_vocabulary(model) ? &model->layers[0].directions[0].weights[WEIGHT_KERNEL] : NULL;
}

// NULL for an id outside the vocabulary.
static const float *step_vector(const Tensor *embedding, const float *step) {
    if (!embedding)
        return step;
    return *step >= 0 && *step < (float)embedding->rows ? embedding->values + (size_t)*step * embedding->columns : NULL;
}

bool mean_inputs(const Model *model, const Dataset *data, Matrix *means, Error *error) {
    const Tensor *embedding = embedding_of(model);
    if (!matrix_allocate(means, data->count, embedding ? embedding->columns : data->features, error))
        return false;
    float *x = NEW(float, data->steps * data->features);
    for (size_t position = 0; position < data->count; position++) {
        Range real = dataset_real_steps(data, position);
        dataset_read(data, position, x);
        for (size_t step = real.begin; step < real.end; step++) {
            const float *vector = step_vector(embedding, x + step * data->features);
            for (size_t k = 0; vector && k < means->columns; k++)
                matrix_row(*means, position)[k] += vector[k] / (float)(real.end - real.begin);
        }
    }
    free(x);
    return true;
}
