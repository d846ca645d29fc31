// Layers with weights that work on each row: embedding, dense, and the two normalisations.
#include "formats/onnx/onnx.h"

#include <math.h>
#include <string.h>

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
    if (!rows_read(walk, &ids, ids.rank - 1, ROWS_WHOLE, &rows))
        return false;
    Feed *feed = stage_origin(walk, rows.stage);
    if (!feed)
        return FAIL(walk->error, "an embedding must read an input, or a part of one; export the model from here on");
    feed->gives_ids = true;
    Stage stage = stage_after(walk, rows.stage, ROLE_LAYER, LAYER_EMBEDDING);
    stage.shape.width = table->shape[1];
    float *kernel = stage_weights(walk, &stage, WEIGHT_KERNEL, table->shape[0], table->shape[1]);
    for (size_t k = 0; kernel && k < table->count; k++)
        kernel[k] = (float)table->elements[k].number;
    if (!kernel || !rows_advance(walk, &rows, stage) || !rows_write(walk, &rows, &walk->out[0]))
        return false;
    walk->out[0].whole = table->whole;
    return true;
}

bool onnx_embedding(Walk *walk) {
    const Value *table = &walk->in[0];
    if (table->kind == VALUE_DATA)
        return onnx_gather_steps(walk);
    if (table->kind != VALUE_CONSTANT || walk->in[1].kind != VALUE_DATA || table->rank != 2 ||
        onnx_int(walk, "axis", 0) != 0)
        return FAIL(walk->error,
                    "picks from a constant by a computed position, and is not an embedding; " EXPORT_WITHOUT);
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
    if (!rows_read(walk, &walk->in[0], walk->in[0].rank - 1, ROWS_ANY_COLUMNS | ROWS_TERMS, &rows))
        return false;
    // A part of another input may be a cell's state, which must then be a stage of its own.
    if (rows.stage != STAGE_INPUT && stage_origin(walk, rows.stage) && !rows_hold_all(walk, &rows) &&
        !rows_select_columns(walk, &rows))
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

// Such as the state that the first of a cell's spelled-out steps multiplies, or a learned query.
static bool multiply_constant(Walk *walk, bool transposed, size_t units, Value *out) {
    const Value *left = &walk->in[0], *matrix = &walk->in[1];
    size_t inner = matrix->count / units;
    *out = *left;
    out->shape[out->rank - 1] = units;
    bool is_zero = value_is_all(left, 0);
    if (!walk_allocate(walk, out) || !walk_count_work(walk, is_zero ? 0 : size_product(out->count, inner)))
        return false;
    double alpha = onnx_float(walk, "alpha", 1);
    for (size_t k = 0; !is_zero && k < out->count; k++)
        for (size_t i = 0, u = k % units; i < inner; i++)
            out->elements[k].number += alpha * left->elements[k / units * inner + i].number *
                                       matrix->elements[transposed ? u * inner + i : i * units + u].number;
    return true;
}

static bool add_addend(Walk *walk, Value *out) {
    return onnx_float(walk, "beta", 1) == 1 ? onnx_apply(walk, "Add", out, &walk->in[2], out)
                                            : FAIL(walk->error, "its beta is not supported here; " EXPORT_WITHOUT);
}

// Whether a constant's matrices are all the same, as when a parameter is expanded for a batched product.
static bool is_one_matrix(const Value *matrices) {
    size_t size = value_span(matrices, matrices->rank - MIN(matrices->rank, 2), matrices->rank);
    return !matrices->count ||
           memcmp(matrices->elements, matrices->elements + size, (matrices->count - size) * sizeof(Element)) == 0;
}

// The data is the second operand: a product of two values, or (Bᵀ·Aᵀ)ᵀ.
static bool multiply_data(Walk *walk, Value *out) {
    Value *in = walk->in;
    if (onnx_int(walk, "transB", 0) && !value_swap(walk, &in[1], &in[1]))
        return false;
    bool is_list = in[0].rank == 1 || in[1].rank == 1;
    bool ok = in[0].kind == VALUE_DATA || !is_one_matrix(&in[0])
                  ? onnx_product(walk)
                  : value_swap(walk, &in[0], &in[0]) && value_swap(walk, &in[1], &in[1]) &&
                        onnx_apply(walk, "MatMul", &in[1], &in[0], out) && (is_list || value_swap(walk, out, out));
    float alpha = onnx_float(walk, "alpha", 1);
    return ok && (alpha == 1 || onnx_apply_number(walk, "Mul", out, alpha, out)) &&
           (!in[2].elements || add_addend(walk, out));
}

static bool take_one_matrix(Walk *walk) {
    Value *matrix = &walk->in[1], leading = *matrix;
    if (matrix->rank <= 2 || !matrix->count)
        return true;
    size_t size = value_span(matrix, matrix->rank - 2, matrix->rank);
    if (!walk_visit(walk, matrix))
        return false;
    if (!is_one_matrix(matrix))
        return true;
    *matrix =
        (Value){.rank = 2, {leading.shape[leading.rank - 2], leading.shape[leading.rank - 1]}, size, matrix->elements};
    leading.shape[leading.rank - 1] = leading.shape[leading.rank - 2] = 1;
    return value_expand(walk, &walk->in[0], &leading, &walk->in[0]);
}

// Where the row's second part begins, if it is an input and a state that a spelled-out cell joins; else 0.
static size_t joined_at(Walk *walk, size_t units) {
    const Value *data = &walk->in[0];
    size_t width = data->shape[data->rank - 1], at = 0, parts = 1;
    if (walk->graph->has_node || data->kind != VALUE_DATA || data->count != walk->batch * width)
        return 0;
    for (size_t k = 1; k < width; k++) {
        Label a = value_label(data, k - 1), b = value_label(data, k);
        parts += a.stage != b.stage || a.step != b.step;
        at = parts == 1 ? k + 1 : at;
    }
    at = MAX(at, 1);
    Rows rows;
    return parts == 2 && (units % at == 0 || units % (width - at) == 0) &&
                   !rows_read_plain(walk, data, data->rank - 1, ROWS_ANY_COLUMNS, &rows)
               ? at
               : 0;
}

// [x, h]·W is x·W₁ + h·W₂, which is the form that cell.h reads.
static bool multiply_parts(Walk *walk, size_t at, bool transposed, Value *out) {
    const Value *data = &walk->in[0];
    size_t axis = data->rank - 1, bounds[] = {0, at, data->shape[axis]};
    *out = walk->in[2];
    for (size_t k = 0; k < 2; k++) {
        Value part, matrix;
        size_t count = bounds[k + 1] - bounds[k];
        if (!value_slice(walk, data, axis, (int64_t)bounds[k], 1, count, &part))
            return false;
        if (!value_label(&part, 0).stage)
            continue;
        if (!value_slice(walk, &walk->in[1], transposed, (int64_t)bounds[k], 1, count, &matrix) ||
            (transposed && !value_swap(walk, &matrix, &matrix)) || !onnx_apply(walk, "MatMul", &part, &matrix, &part) ||
            (out->elements && !onnx_apply(walk, "Add", &part, out, &part)))
            return false;
        *out = part;
    }
    return true;
}

bool onnx_dense(Walk *walk) {
    const Value *data = &walk->in[0], *matrix = &walk->in[1], *addend = &walk->in[2];
    Value *out = &walk->out[0];
    if (onnx_int(walk, "transA", 0) && !value_swap(walk, data, &walk->in[0]))
        return false;
    if (matrix->kind != VALUE_CONSTANT)
        return multiply_data(walk, out);
    if (!take_one_matrix(walk))
        return false;
    if (!data->rank || !matrix->count || !matrix->rank || matrix->rank > 2)
        return FAIL(walk->error, "its weights are not one matrix; " EXPORT_WITHOUT);
    bool transposed = matrix->rank == 2 && onnx_int(walk, "transB", 0), is_data = data->kind == VALUE_DATA;
    size_t width = data->shape[data->rank - 1];
    if (matrix->shape[transposed] != width)
        return refuse_weights(walk, width);
    bool is_plain = matrix->rank == 2 && onnx_float(walk, "alpha", 1) == 1 && onnx_float(walk, "beta", 1) == 1;
    size_t at = is_plain ? joined_at(walk, matrix->count / width) : 0;
    if (at)
        return multiply_parts(walk, at, transposed, out);
    // An optimiser makes a Gemm of any product and sum, whatever is added.
    bool is_bias = is_data && addend->kind == VALUE_CONSTANT && (addend->rank < 2 || addend->shape[0] == 1);
    if (is_data ? !multiply(walk, transposed, is_bias ? addend : &(Value){0}, out)
                : !multiply_constant(walk, transposed, matrix->count / width, out))
        return false;
    out->rank -= matrix->rank == 1;
    return is_bias || !addend->elements || add_addend(walk, out);
}

bool onnx_batch_norm(Walk *walk) {
    enum { DATA, GAMMA, BETA, MEAN, VARIANCE };
    const Value *in = walk->in;
    if (onnx_int(walk, "training_mode", 0) || walk->node->n_outputs > 1 || !onnx_int(walk, "spatial", 1))
        return FAIL(walk->error, "is in training mode, or not spatial; call model.eval() and export again");
    const Value *data = &in[DATA];
    size_t axis = MIN(data->rank, 1), channels = value_span(data, axis, axis + 1);
    for (size_t k = GAMMA; k <= VARIANCE; k++)
        if (in[k].count != channels)
            return refuse_weights(walk, channels);
    Value factors = {.rank = data->rank - MIN(data->rank, 1)};
    for (size_t k = 0; k < factors.rank; k++)
        factors.shape[k] = k ? 1 : channels;
    Value offsets = factors;
    if (!walk_allocate(walk, &factors) || !walk_allocate(walk, &offsets))
        return false;
    for (size_t k = 0; k < channels; k++) {
        double scale =
            in[GAMMA].elements[k].number / sqrt(in[VARIANCE].elements[k].number + onnx_float(walk, "epsilon", 1e-5F));
        factors.elements[k].number = scale;
        offsets.elements[k].number = in[BETA].elements[k].number - scale * in[MEAN].elements[k].number;
    }
    // Channels that are a part of a frame, or that are the steps, have no layer of their own.
    Rows rows;
    if (!rows_read_plain(walk, data, axis, ROWS_WHOLE, &rows))
        return onnx_apply(walk, "Mul", data, &factors, &walk->out[0]) &&
               onnx_apply(walk, "Add", &walk->out[0], &offsets, &walk->out[0]);
    Stage stage = stage_after(walk, rows.stage, ROLE_LAYER, LAYER_BATCH_NORM);
    if (!read_row(walk, &stage, WEIGHT_KERNEL, &(Value){.rank = 1, {channels}, channels, factors.elements}, 1) ||
        !read_row(walk, &stage, WEIGHT_BIAS, &(Value){.rank = 1, {channels}, channels, offsets.elements}, 1))
        return false;
    return rows_advance(walk, &rows, stage) && rows_write(walk, &rows, &walk->out[0]);
}

bool onnx_layer_norm(Walk *walk) {
    Value *in = walk->in, *out = &walk->out[0];
    size_t axis;
    if (!onnx_axis(walk, onnx_int(walk, "axis", -1), in->rank, &axis))
        return false;
    Value joined = value_as_table(in, value_span(in, 0, axis), 1, value_span(in, axis, in->rank));
    for (size_t k = 1; k <= 2; k++)
        in[k] = value_as_table(&in[k], 1, 1, in[k].count);
    Rows rows;
    if (!rows_read(walk, &joined, 2, ROWS_TERMS, &rows))
        return false;
    Stage stage = stage_after(walk, rows.stage, ROLE_LAYER, LAYER_LAYER_NORM);
    stage.layer.epsilon = onnx_float(walk, "epsilon", 1e-5F);
    if (!read_row(walk, &stage, WEIGHT_KERNEL, &in[1], 1) || !read_row(walk, &stage, WEIGHT_BIAS, &in[2], 1) ||
        !rows_advance(walk, &rows, stage) || !rows_write(walk, &rows, &joined))
        return false;
    *out = *in;
    out->elements = joined.elements;
    return true;
}
