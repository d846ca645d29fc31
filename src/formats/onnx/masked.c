// Spelled-out cells that keep their state at masked steps, as Keras writes them. See cell.h.
#include "formats/onnx/cell.h"

bool stage_is_mask(const Walk *walk, size_t stage) {
    size_t indicator;
    double levels[2];
    Shape shape = walk->stages[stage].shape;
    return shape.steps > 1 && shape.width == 1 && stage_levels(walk, stage, &indicator, levels) &&
           levels[0] + levels[1] == 1 && levels[0] * levels[1] == 0;
}

bool mask_read_product(const Walk *walk, Label row, Label *fresh, Mask *mask, size_t *step) {
    const Label *factors = term_operands(walk, row, '*');
    for (size_t k = 0; factors && k < 2; k++) {
        double levels[2];
        if (!stage_is_mask(walk, factors[k].stage) || !stage_levels(walk, factors[k].stage, &mask->indicator, levels))
            continue;
        mask->masked_at = levels[1] == 0;
        *fresh = factors[!k];
        *step = factors[k].step;
        return true;
    }
    return false;
}

// Later nodes know nothing of a mask, so it ends with the layer.
bool mask_add_stages(Walk *walk, UnrolledCell *cell) {
    Shape shape = walk->stages[cell->stage].shape;
    size_t ones = cell->mask.indicator;
    cell->fresh = cell->kept = cell->stage;
    if (!ones)
        return true;
    if (!stage_add(walk, stage_after(walk, cell->stage, ROLE_UNMASKED, LAYER_IDENTITY), &cell->fresh) ||
        !stage_append(walk, &cell->kept, LAYER_SET_MASK, 0, shape) ||
        (cell->mask.masked_at && !stage_scale(walk, &ones, -1, 1)))
        return false;
    Stage zeroed = stage_after(walk, cell->kept, ROLE_LAYER, LAYER_ELEMENTWISE);
    zeroed.layer.operation = ARITHMETIC_MULTIPLY;
    return stage_set_others(walk, &zeroed, &ones, 1) && stage_add(walk, zeroed, &cell->zeroed);
}

static bool reads_backwards(const Walk *walk, const UnrolledCell *cell) {
    return walk->stages[cell->stage].layer.directions[0].reads_backwards;
}

static size_t first_step(const Walk *walk, const UnrolledCell *cell) {
    return reads_backwards(walk, cell) ? walk->stages[cell->stage].shape.steps - 1 : 0;
}

// Whether the row is another times this step of the cell's mask, or times the opposite of that.
static bool is_masked_by(const Walk *walk, const UnrolledCell *cell, Label row, bool opposite, Label *other,
                         size_t *step) {
    Mask mask;
    return mask_read_product(walk, row, other, &mask, step) && mask.indicator == cell->mask.indicator &&
           (mask.masked_at != cell->mask.masked_at) == opposite;
}

// An LSTM's c has the label of the h of its step.
static Label label_of(const Walk *walk, Label row, bool is_memory) {
    return is_memory && walk->stages[row.stage].role == ROLE_TERM ? walk->terms[row.step].shown
           : is_memory                                            ? (Label){0}
                                                                  : row;
}

// The label of m·new, or none.
static Label place_product(const Walk *walk, const UnrolledCell *cell, Label row, bool is_memory) {
    Label fresh;
    size_t step;
    if (!is_masked_by(walk, cell, row, false, &fresh, &step) ||
        !labels_equal(label_of(walk, fresh, is_memory), (Label){cell->fresh, .step = step}))
        return (Label){0};
    return (Label){step == first_step(walk, cell) ? cell->kept : cell->zeroed, .step = step};
}

// The label of m·new, or of m·new + (1 − m)·old; or none.
static Label place_step(const Walk *walk, const UnrolledCell *cell, Label row, bool is_memory) {
    const Label *parts = term_operands(walk, row, '+');
    for (size_t k = 0; parts && k < 2; k++) {
        Label product = is_memory ? place_product(walk, cell, parts[k], true) : parts[k], old;
        size_t step;
        if (product.stage == cell->zeroed && is_masked_by(walk, cell, parts[!k], true, &old, &step) &&
            step == product.step &&
            labels_equal(label_of(walk, old, is_memory),
                         (Label){cell->kept, .step = reads_backwards(walk, cell) ? step + 1 : step - 1}))
            return (Label){cell->kept, .step = step};
    }
    return place_product(walk, cell, row, is_memory);
}

static Label place_in_any(const Walk *walk, Label row, bool is_memory) {
    for (size_t c = 0; c < walk->cell_count; c++) {
        const UnrolledCell *cell = &walk->cells[c];
        Label place = cell->zeroed ? place_step(walk, cell, row, is_memory) : (Label){0};
        if (place.stage && !(is_memory && place.stage == cell->zeroed))
            return place;
    }
    return (Label){0};
}

void mask_place_row(const Walk *walk, Label *row) {
    Label place = place_in_any(walk, *row, false);
    *row = place.stage ? place : *row;
}

// A graph may mask c before it computes the h that shows which cell that is of, so this waits until it is asked.
Label memory_shown(const Walk *walk, Label memory) {
    if (walk->stages[memory.stage].role != ROLE_TERM)
        return (Label){0};
    Term *term = &walk->terms[memory.step];
    return term->shown = term->shown.stage ? term->shown : place_in_any(walk, memory, true);
}

// At the first step m·new is also the state, and has that label.
void value_unify_masked(const Walk *walk, Value *fresh) {
    for (size_t c = 0; c < walk->cell_count; c++) {
        const UnrolledCell *cell = &walk->cells[c];
        bool has_zeroed = false;
        for (size_t k = 0; cell->zeroed && !has_zeroed && k < fresh->count; k++)
            has_zeroed = value_label(fresh, k).stage == cell->zeroed;
        for (size_t k = 0; has_zeroed && k < fresh->count; k++) {
            Label label = value_label(fresh, k);
            if (labels_equal(label, (Label){cell->kept, .step = first_step(walk, cell)}))
                fresh->elements[k] = onnx_element((Label){cell->zeroed, label.batch, label.step, label.feature});
        }
    }
}
