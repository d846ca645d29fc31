// Matrix products of two values of data, and Einsum.
#include "formats/onnx/onnx.h"

#include <string.h>

// From [matrices, rows, columns], the stage with those rows, and with the matrices of one input side by side as heads.
static bool read_operand(Walk *walk, Value matrices, bool swap, size_t *stage, size_t **order) {
    if (swap && !value_swap(walk, &matrices, &matrices))
        return false;
    size_t rows = matrices.shape[1], columns = matrices.shape[2], heads = matrices.shape[0] / walk->batch;
    Value table = value_as_table(&matrices, matrices.shape[0], 1, rows * columns);
    if (!table_of(walk, &table, 2, &table, order))
        return false;
    table.rank = 4;
    table.shape[2] = rows;
    table.shape[3] = columns;
    if (!value_transpose(walk, &table, (size_t[]){0, 2, 1, 3}, &table))
        return false;
    table = value_as_table(&table, walk->batch, rows, heads * columns);
    return table_stage(walk, &table, stage);
}

// Learned queries, for one. `order` says which input and head each matrix is for.
static bool read_constant(Walk *walk, const Value *matrices, const size_t *order, size_t *index) {
    size_t rows = matrices->shape[1], columns = matrices->shape[2], heads = matrices->shape[0] / walk->batch;
    Stage stage;
    float *kernel = stage_constant(walk, rows, heads * columns, &stage);
    for (size_t pass = 0; kernel && pass < 2; pass++) {
        for (size_t k = 0; k < matrices->count; k++) {
            float *number =
                &kernel[(k / columns % rows * heads + order[k / columns / rows] % heads) * columns + k % columns];
            if (pass && *number != (float)matrices->elements[k].number)
                return FAIL(walk->error, MIXED_BATCH);
            *number = (float)matrices->elements[k].number;
        }
    }
    return kernel && stage_add(walk, stage, index);
}

// Some exporters scale the queries or the keys rather than the scores.
static void absorb_scale(const Walk *walk, size_t *stage, Layer *layer) {
    double factor, offset;
    for (size_t before = *stage; stage_back_scale(walk, &before, &factor, &offset) && offset == 0; *stage = before)
        layer->scale *= (float)factor;
}

// Both are [matrices, rows, columns].
static bool add_product(Walk *walk, const Value *a, const Value *b, size_t *index, size_t **order) {
    size_t heads = a->shape[0] / walk->batch, sources[2], *other_order;
    bool sums_steps[] = {heads == 1 && a->shape[2] > 1 && !(value_varies(a, 2) & VARIES_FEATURE),
                         b->shape[1] > 1 && !(value_varies(b, 1) & VARIES_FEATURE)};
    sums_steps[0] &= a->kind == VALUE_DATA;
    if (!read_operand(walk, *b, !sums_steps[1], &sources[1], order))
        return false;
    other_order = *order;
    if (!(a->kind == VALUE_DATA ? read_operand(walk, *a, sums_steps[0], &sources[0], &other_order)
                                : read_constant(walk, a, *order, &sources[0])))
        return false;
    if (memcmp(*order, other_order, a->shape[0] * sizeof(size_t)) != 0)
        return FAIL(walk->error, MIXED_BATCH);
    bool weighs =
        !sums_steps[0] && sums_steps[1] && (heads > 1 || walk->stages[sources[0]].layer.kind == LAYER_ATTENTION);
    bool scores = !sums_steps[0] && !sums_steps[1] && (heads > 1 || b->shape[2] > 1);
    Stage stage =
        stage_after(walk, sources[0], scores ? ROLE_SCORES : ROLE_LAYER, weighs ? LAYER_WEIGHTED_SUM : LAYER_DOT);
    stage.layer.heads = heads;
    stage.layer.sums_steps[0] = sums_steps[0];
    stage.layer.sums_steps[1] = sums_steps[1] && !weighs;
    stage.shape = (Shape){a->shape[1], heads * b->shape[2], stage.shape.is_sequence};
    if (scores) {
        absorb_scale(walk, &stage.parent, &stage.layer);
        absorb_scale(walk, &sources[1], &stage.layer);
    }
    return stage_set_others(walk, &stage, &sources[1], 1) && stage_add(walk, stage, index) &&
           (stage.shape.steps > 1 || steps_pick(walk, 0, index));
}

bool onnx_product(Walk *walk) {
    Value in[] = {walk->in[0], walk->in[1]}, *out = &walk->out[0];
    bool is_list[] = {in[0].rank == 1, in[1].rank == 1};
    if (is_list[0])
        in[0] = (Value){VALUE_DATA, .rank = 2, {1, in[0].count}, in[0].count, in[0].elements};
    if (is_list[1])
        in[1].shape[in[1].rank++] = 1;
    if (!in[0].count || !in[1].count || MIN(in[0].rank, in[1].rank) < 2 ||
        in[0].shape[in[0].rank - 1] != in[1].shape[in[1].rank - 2])
        return FAIL(walk->error, "its operands do not fit; export the model with fixed sizes");
    for (size_t k = 0; k < 2; k++) {
        Value leading = in[!k];
        leading.shape[leading.rank - 1] = leading.shape[leading.rank - 2] = 1;
        if (!value_expand(walk, &in[k], &leading, &in[k]))
            return false;
    }
    size_t rank = in[0].rank, count = value_span(&in[0], 0, rank - 2), stage, *order;
    size_t rows = in[0].shape[rank - 2], inner = in[0].shape[rank - 1], columns = in[1].shape[rank - 1];
    if (count % walk->batch)
        return FAIL(walk->error, MIXED_BATCH);
    Value a = value_as_table(&in[0], count, rows, inner), b = value_as_table(&in[1], count, inner, columns);
    *out = in[0];
    out->kind = VALUE_DATA;
    out->shape[rank - 1] = columns;
    if (!add_product(walk, &a, &b, &stage, &order) || !walk_allocate(walk, out))
        return false;
    for (size_t k = 0, heads = count / walk->batch; k < out->count; k++) {
        size_t matrix = order[k / columns / rows];
        out->elements[k] =
            onnx_element((Label){stage, matrix / heads, k / columns % rows, matrix % heads * columns + k % columns});
    }
    out->shape[rank - 2] = is_list[0] ? columns : rows;
    out->rank -= is_list[0] + is_list[1];
    return true;
}

// The letters of two operands and of the result.
typedef struct {
    char letters[3][MAX_RANK + 1];
} Equation;

static bool read_equation(Walk *walk, Equation *equation) {
    size_t term = 0, length = 0;
    bool ok = walk->node->n_inputs == 2;
    for (const char *at = onnx_text(walk, "equation", ""); ok && *at; at++) {
        if (*at == (term ? '>' : ',') && term < 2) {
            term++;
            length = 0;
        } else if (*at != ' ' && *at != '-') {
            ok = length < MAX_RANK && *at >= 'A' && !strchr(equation->letters[term], *at);
            equation->letters[term][length++] = ok ? *at : 0;
        }
    }
    ok = ok && term == 2 && strlen(equation->letters[0]) == walk->in[0].rank &&
         strlen(equation->letters[1]) == walk->in[1].rank;
    for (size_t k = 0; ok && k < 3; k++)
        for (const char *at = equation->letters[k]; *at; at++)
            ok &= strchr(equation->letters[(k + 1) % 3], *at) || strchr(equation->letters[(k + 2) % 3], *at);
    return ok || FAIL(walk->error, "its equation is not a product of two operands; export the model with matmul");
}

// A letter is in all three terms, or is a row, is summed, or is a column: absent from term 1, 2 or 0.
enum { COLUMNS, ROWS, SUMMED, MATRICES };

static int role_of(const Equation *equation, char letter) {
    int term = 0;
    while (term < 3 && strchr(equation->letters[term], letter))
        term++;
    return term;
}

// Joins an operand's axes into three, by their roles, and adds those that are not summed to the result's.
static bool arrange_operand(Walk *walk, const Equation *equation, size_t term, const int roles[3], Value *out,
                            char *letters) {
    size_t order[MAX_RANK], count = 0, sizes[] = {1, 1, 1};
    const char *own = equation->letters[term];
    for (size_t group = 0; group < 3; group++) {
        for (int code = 'A'; code <= 'z'; code++) {
            char letter = (char)code;
            if (!strchr(own, letter) || role_of(equation, letter) != roles[group])
                continue;
            size_t axis = order[count++] = (size_t)(strchr(own, letter) - own);
            sizes[group] *= walk->in[term].shape[axis];
            if (roles[group] != SUMMED && !strchr(letters, letter)) {
                letters[out->rank] = letter;
                out->shape[out->rank++] = walk->in[term].shape[axis];
            }
        }
    }
    if (count != walk->in[term].rank || !value_transpose(walk, &walk->in[term], order, &walk->in[term]))
        return count != walk->in[term].rank && FAIL(walk->error, "its equation is damaged; export the model again");
    walk->in[term] = value_as_table(&walk->in[term], sizes[0], sizes[1], sizes[2]);
    return true;
}

bool onnx_einsum(Walk *walk) {
    Equation equation = {0};
    Value shape = {0}, product;
    char letters[MAX_RANK + 1] = "";
    if (!read_equation(walk, &equation) ||
        !arrange_operand(walk, &equation, 0, (int[]){MATRICES, ROWS, SUMMED}, &shape, letters) ||
        !arrange_operand(walk, &equation, 1, (int[]){MATRICES, SUMMED, COLUMNS}, &shape, letters))
        return false;
    if (!onnx_apply(walk, "MatMul", &walk->in[0], &walk->in[1], &product))
        return false;
    if (product.count != value_span(&shape, 0, shape.rank))
        return FAIL(walk->error, "broadcasts its operands; export the model with matmul");
    product.rank = shape.rank;
    memcpy(product.shape, shape.shape, sizeof shape.shape);
    size_t order[MAX_RANK];
    for (size_t axis = 0; axis < shape.rank; axis++)
        order[axis] = (size_t)(strchr(letters, equation.letters[2][axis]) - letters);
    return value_transpose(walk, &product, order, &walk->out[0]);
}
