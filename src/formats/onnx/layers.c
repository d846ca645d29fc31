// Layers with weights that work on each row: embedding, dense, and the two normalisations.
#include "formats/onnx/onnx.h"

#include <math.h>

static bool refuse_weights(Walk *walk, size_t width) {
    return FAIL(walk->error, "its weights do not fit the %s that it gets; export the model with fixed sizes",
                counted(width, "feature").text);
}

// One row of weights from a constant that has a number for each column, or one for all.
static bool read_row(Walk *walk, Stage *stage, WeightKind kind, const Value *stored, double factor) {
    size_t width = stage->shape.width;
    if (!stored->elements)
        return true;
    if (stored->count != 1 && (stored->count != width || stored->shape[stored->rank - 1] != width))
        return refuse_weights(walk, width);
    float *values = stage_weights(walk, stage, kind, 1, width);
    for (size_t k = 0; values && k < width; k++)
        values[k] = (float)(factor * stored->elements[k % stored->count].number);
    return values != NULL;
}

// Adds an embedding of the ids in the input, as a new last axis. The table is a matrix of constants.
static bool embed(Walk *walk, const Value *table, Value ids) {
    if (ids.rank == MAX_RANK)
        return FAIL(walk->error, TOO_MANY_AXES);
    ids.shape[ids.rank++] = 1;
    Rows rows;
    if (!rows_read(walk, &ids, ids.rank - 1, ROWS_ANY_COLUMNS, &rows))
        return false;
    if (rows.stage != STAGE_INPUT || rows.columns)
        return FAIL(walk->error,
                    "an embedding must read the input itself, one id a step; export the model from here on");
    Stage stage = stage_after(walk, rows.stage, ROLE_LAYER, LAYER_EMBEDDING);
    stage.shape.width = table->shape[1];
    float *kernel = stage_weights(walk, &stage, WEIGHT_KERNEL, table->shape[0], table->shape[1]);
    for (size_t k = 0; kernel && k < table->count; k++)
        kernel[k] = (float)table->elements[k].number;
    return kernel && rows_advance(walk, &rows, stage) && rows_write(walk, &rows, &walk->out[0]);
}

bool onnx_embedding(Walk *walk) {
    const Value *table = &walk->in[0];
    if (table->kind != VALUE_CONSTANT || walk->in[1].kind != VALUE_DATA || table->rank != 2 ||
        onnx_int(walk, "axis", 0) != 0)
        return FAIL(walk->error, "picks by a computed position or a second input, and is not an embedding; export a "
                                 "model with one input that reads its last step");
    return embed(walk, table, walk->in[1]);
}

// An embedding whose table is the identity.
bool onnx_one_hot(Walk *walk) {
    const Value *ids = &walk->in[0], *depth = &walk->in[1], *off_and_on = &walk->in[2];
    int64_t axis = onnx_int(walk, "axis", -1);
    if (depth->count != 1 || value_int(depth, 0) < 1 || off_and_on->count != 2 ||
        (axis != -1 && axis != (int64_t)ids->rank))
        return FAIL(walk->error, "does not put one row of classes last; export the model with axis=-1");
    size_t classes = (size_t)value_int(depth, 0);
    Value table = {.rank = 2, .shape = {classes, classes}};
    if (!walk_allocate(walk, &table))
        return false;
    for (size_t k = 0; k < table.count; k++)
        table.elements[k] = off_and_on->elements[k % (classes + 1) == 0];
    return embed(walk, &table, *ids);
}

static bool add_dense(Walk *walk, Rows *rows, const Value *bias, DenseSource origin, bool is_plain) {
    const Value *matrix = &walk->in[1];
    Stage stage = stage_after(walk, rows->stage, ROLE_LAYER, LAYER_DENSE);
    Arena mark = walk->arena;
    size_t inputs = rows->width, units = matrix->count / inputs, known = walk->stage_count;
    float *kernel = stage_weights(walk, &stage, WEIGHT_KERNEL, stage.shape.width, units);
    double alpha = onnx_float(walk, "alpha", 1);
    if (!kernel || !walk_visit(walk, matrix))
        return false;
    // The kernel's rows follow the features wherever the graph has moved them.
    for (size_t k = 0; k < inputs; k++)
        for (size_t u = 0; u < units; u++)
            kernel[(rows->columns ? rows->columns[k] : k) * units + u] +=
                (float)(alpha * matrix->elements[origin.transposed ? u * inputs + k : k * units + u].number);
    stage.shape.width = units;
    if (!read_row(walk, &stage, WEIGHT_BIAS, bias, onnx_float(walk, "beta", 1)) || !rows_advance(walk, rows, stage))
        return false;
    if (is_plain)
        walk->stages[rows->stage].origin = origin;
    if (walk->stage_count == known)
        arena_rewind(&walk->arena, mark);
    return true;
}

// The data times the matrix, plus the bias if there is one.
static bool multiply(Walk *walk, bool transposed, const Value *bias, Value *out) {
    Rows rows;
    if (!rows_read(walk, &walk->in[0], walk->in[0].rank - 1, ROWS_ANY_COLUMNS, &rows))
        return false;
    DenseSource origin = {walk->in[1].elements, bias->elements, transposed};
    bool is_plain = !rows.columns && onnx_float(walk, "alpha", 1) == 1 && onnx_float(walk, "beta", 1) == 1;
    for (size_t k = 0; is_plain && k < walk->stage_count; k++) {
        const Stage *known = &walk->stages[k];
        if (known->parent == rows.stage && known->origin.matrix == origin.matrix && known->origin.bias == origin.bias &&
            known->origin.transposed == transposed) {
            rows.stage = k;
            rows.width = known->shape.width;
            return rows_write(walk, &rows, out);
        }
    }
    return add_dense(walk, &rows, bias, origin, is_plain) && rows_write(walk, &rows, out);
}

// The state that the first of a cell's spelled-out steps multiplies.
static bool multiply_zeros(Walk *walk, size_t units, Value *out) {
    *out = walk->in[0];
    if (!value_is_all(out, 0))
        return FAIL(walk->error, "multiplies a constant, such as an initial state that is not zero; export the model "
                                 "with a zero state and with constant folding");
    out->shape[out->rank - 1] = units;
    return walk_allocate(walk, out);
}

bool onnx_dense(Walk *walk) {
    const Value *data = &walk->in[0], *matrix = &walk->in[1], *addend = &walk->in[2];
    Value *out = &walk->out[0];
    if (matrix->kind != VALUE_CONSTANT)
        return FAIL(walk->error, NOT_A_CHAIN);
    if (onnx_int(walk, "transA", 0))
        return FAIL(walk->error, "transA is not supported; " EXPORT_WITHOUT);
    if (!data->rank || !matrix->count || !matrix->rank || matrix->rank > 2)
        return FAIL(walk->error, "its weights are not one matrix; " EXPORT_WITHOUT);
    bool transposed = matrix->rank == 2 && onnx_int(walk, "transB", 0), is_data = data->kind == VALUE_DATA;
    size_t width = data->shape[data->rank - 1];
    if (matrix->shape[transposed] != width)
        return refuse_weights(walk, width);
    // An optimiser makes a Gemm of any product and sum, whatever is added.
    bool is_bias = is_data && addend->kind == VALUE_CONSTANT && (addend->rank < 2 || addend->shape[0] == 1);
    if (is_data ? !multiply(walk, transposed, is_bias ? addend : &(Value){0}, out)
                : !multiply_zeros(walk, matrix->count / width, out))
        return false;
    out->rank -= matrix->rank == 1;
    if (is_bias || !addend->elements)
        return true;
    return onnx_float(walk, "beta", 1) == 1 ? onnx_add_as_part(walk, out, addend, out)
                                            : FAIL(walk->error, "its beta is not supported here; " EXPORT_WITHOUT);
}

bool onnx_batch_norm(Walk *walk) {
    enum { DATA, GAMMA, BETA, MEAN, VARIANCE };
    const Value *in = walk->in;
    if (onnx_int(walk, "training_mode", 0) || walk->node->n_outputs > 1 || !onnx_int(walk, "spatial", 1))
        return FAIL(walk->error, "is in training mode, or not spatial; call model.eval() and export again");
    Rows rows;
    if (!rows_read(walk, &in[DATA], MIN(in[DATA].rank, 1), ROWS_WHOLE, &rows))
        return false;
    for (size_t k = GAMMA; k <= VARIANCE; k++)
        if (in[k].count != rows.width)
            return refuse_weights(walk, rows.width);
    Stage stage = stage_after(walk, rows.stage, ROLE_LAYER, LAYER_BATCH_NORM);
    float *kernel = stage_weights(walk, &stage, WEIGHT_KERNEL, 1, rows.width);
    float *bias = stage_weights(walk, &stage, WEIGHT_BIAS, 1, rows.width);
    if (!kernel || !bias)
        return false;
    double epsilon = onnx_float(walk, "epsilon", 1e-5F);
    for (size_t k = 0; k < rows.width; k++) {
        double scale = in[GAMMA].elements[k].number / sqrt(in[VARIANCE].elements[k].number + epsilon);
        kernel[k] = (float)scale;
        bias[k] = (float)(in[BETA].elements[k].number - scale * in[MEAN].elements[k].number);
    }
    return rows_advance(walk, &rows, stage) && rows_write(walk, &rows, &walk->out[0]);
}

bool onnx_layer_norm(Walk *walk) {
    const Value *data = &walk->in[0];
    size_t axis;
    Rows rows;
    if (!onnx_axis(walk, onnx_int(walk, "axis", -1), data->rank, &axis))
        return false;
    if (value_span(data, axis, data->rank - 1) != 1)
        return FAIL(walk->error, "normalises over more than the last axis; export the model with the last alone");
    if (!rows_read(walk, data, data->rank - 1, ROWS_WHOLE, &rows))
        return false;
    Stage stage = stage_after(walk, rows.stage, ROLE_LAYER, LAYER_LAYER_NORM);
    stage.layer.epsilon = onnx_float(walk, "epsilon", 1e-5F);
    return read_row(walk, &stage, WEIGHT_KERNEL, &walk->in[1], 1) &&
           read_row(walk, &stage, WEIGHT_BIAS, &walk->in[2], 1) && rows_advance(walk, &rows, stage) &&
           rows_write(walk, &rows, &walk->out[0]);
}
