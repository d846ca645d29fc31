// Makes ordinary stages of the terms that have turned out to be no part of a cell. See cell.h.
#include "formats/onnx/cell.h"

#include <string.h>

static bool resolve(Walk *walk, Label *row, size_t depth);

// NOLINTBEGIN(misc-no-recursion): MAX_LAYERS bounds it

static bool resolve_term(Walk *walk, Label row, size_t depth) {
    Term *term = &walk->terms[row.step];
    Label shown = memory_shown(walk, row);
    if (walk->stages[shown.stage].layer.kind == LAYER_SET_MASK)
        shown.stage = walk->stages[shown.stage].parent;
    if (label_is_final(walk, shown)) {
        term->resolved = (Label){shown.stage};
        return stage_final_state(walk, &term->resolved.stage, SIGNAL_C, 0);
    }
    Rows parts[2];
    for (size_t k = 0; k < 2; k++) {
        Label operand = term->operands[k];
        Label *places = arena_allocate(&walk->arena, walk->batch, sizeof(Label), walk->error);
        if (!places || !resolve(walk, &operand, depth + 1))
            return false;
        for (size_t input = 0; input < walk->batch; input++)
            places[input] = (Label){operand.stage, input, operand.step};
        parts[k] = (Rows){.stage = operand.stage, walk->batch, walk->stages[operand.stage].shape.width, places};
    }
    Stage how = stage_after(walk, STAGE_PADDING, ROLE_LAYER, LAYER_ELEMENTWISE);
    how.layer.operation = term->sign == '+'   ? ARITHMETIC_ADD
                          : term->sign == '-' ? ARITHMETIC_SUBTRACT
                                              : ARITHMETIC_MULTIPLY;
    if (!rows_merge(walk, parts, 2, how))
        return false;
    term->resolved = (Label){parts[0].stage, .step = parts[0].places[0].step};
    return true;
}

static bool resolve(Walk *walk, Label *row, size_t depth) {
    Stage stage = walk->stages[row->stage];
    if (!stage.has_terms)
        return true;
    if (depth > MAX_LAYERS)
        return FAIL(walk->error, "comes after steps that are spelled out, and that are no standard cell's; open the "
                                 "PyTorch or Keras file itself");
    if (stage.role == ROLE_TERM) {
        Term *term = &walk->terms[row->step];
        if (!term->resolved.stage && !resolve_term(walk, *row, depth))
            return false;
        *row = term->resolved;
        return true;
    }
    row->stage = stage.parent;
    if (!resolve(walk, row, depth + 1))
        return false;
    stage.parent = row->stage;
    stage.has_terms = false;
    stage.shape =
        (Shape){walk->stages[row->stage].shape.steps, stage.shape.width, walk->stages[row->stage].shape.is_sequence};
    return stage_add(walk, stage, &row->stage);
}

// NOLINTEND(misc-no-recursion)

bool value_resolve_terms(Walk *walk, const Value *value, Value *out) {
    Value result = *value;
    for (size_t k = 0; k < value->count; k++) {
        Label label = value_label(value, k);
        if (!walk->stages[label.stage].has_terms)
            continue;
        if (result.elements == value->elements) {
            if (!walk_allocate(walk, &result))
                return false;
            memcpy(result.elements, value->elements, value->count * sizeof(Element));
        }
        Term *term = &walk->terms[label.step];
        if (term->last_stage != label.stage) {
            Label row = {label.stage, .step = label.step};
            if (!resolve(walk, &row, 0))
                return false;
            term->last_stage = label.stage;
            term->last_resolved = row;
        }
        result.elements[k] =
            onnx_element((Label){term->last_resolved.stage, label.batch, term->last_resolved.step, label.feature});
    }
    *out = result;
    return true;
}
