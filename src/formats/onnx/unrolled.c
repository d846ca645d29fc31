// Makes one recurrent layer of the steps that a graph spells out, and checks every step against it. See cell.h.
#include "formats/onnx/cell.h"

#include <math.h>
#include <string.h>

// Puts each gate's products in their places. False if one reads some third row.
static bool sort_products(CellStep *step, Label input, Label state) {
    for (Gate *gate = step->gates; gate < step->gates + STEP_GATES; gate++) {
        Product sorted[2] = {0};
        for (const Product *product = gate->products; product < gate->products + 2; product++) {
            bool of_state = labels_equal(product->from, state);
            // A decoder may be given one row as both. The input's product is then taken to come first.
            if (labels_equal(input, state))
                of_state &= product > gate->products || (step->kind == LAYER_GRU && gate == &step->gates[GRU_INNER]);
            if (!product->dense)
                continue;
            if (sorted[of_state].dense || (!of_state && !labels_equal(product->from, input)))
                return false;
            sorted[of_state] = *product;
        }
        memcpy(gate->products, sorted, sizeof sorted);
    }
    return true;
}

static double bias_of(const Gate *gate, size_t unit) {
    double sum = 0;
    for (size_t k = 0; k < gate->bias_count; k++)
        sum += gate->biases[k][unit];
    return sum;
}

// An exporter may have summed the first step's biases, in float32.
static bool biases_agree(const Walk *walk, const Gate *a, const Gate *b, size_t units) {
    for (size_t u = 0; u < units; u++)
        if (!(fabs(bias_of(a, u) - bias_of(b, u)) <= walk->graph->bias_rounding + 1e-6 * (1 + fabs(bias_of(a, u)))))
            return false;
    return true;
}

static const Tensor *kernel_of(const Walk *walk, const Product *product) {
    return &walk->stages[product->dense].layer.directions[0].weights[WEIGHT_KERNEL];
}

// Until the first step has its label, the second multiplies it in a stage of its own.
static bool products_agree(const Walk *walk, const Product *a, const Product *b) {
    return a->column == b->column && (a->dense == b->dense || tensors_equal(kernel_of(walk, a), kernel_of(walk, b)));
}

// Whether a gate that the step lacks would change nothing from a zero state.
static bool is_idle(const Walk *walk, const CellStep *known, size_t index) {
    if (known->kind == LAYER_LSTM)
        return index == LSTM_F;
    return (index == GRU_R || index == GRU_INNER) &&
           biases_agree(walk, &known->gates[GRU_INNER], &(Gate){0}, known->units);
}

// Both are sorted.
static bool steps_agree(const Walk *walk, const CellStep *known, const CellStep *step, bool is_first) {
    if (known->kind != step->kind || known->units != step->units ||
        (is_first ? step->carried.stage != STAGE_PADDING : known->resets_before != step->resets_before))
        return false;
    for (size_t k = 0; k < STEP_GATES; k++) {
        const Gate *a = &known->gates[k], *b = &step->gates[k];
        if (a->present && !b->present && is_first && is_idle(walk, known, k))
            continue;
        if (a->present != b->present || !activations_equal(a->activation, b->activation) ||
            !biases_agree(walk, a, b, known->units) ||
            !products_agree(walk, &a->products[FROM_INPUT], &b->products[FROM_INPUT]) ||
            (!is_first && !products_agree(walk, &a->products[FROM_STATE], &b->products[FROM_STATE])))
            return false;
    }
    return true;
}

static Label source_of(const CellStep *step, size_t side) {
    return step->gates[0].products[side].from;
}

static bool is_first_step(const Walk *walk, const CellStep *known, CellStep *step) {
    Label input = source_of(step, 0);
    return input.stage == source_of(known, FROM_INPUT).stage && sort_products(step, input, (Label){0}) &&
           steps_agree(walk, known, step, true);
}

// Whether a sorted step is one that our layers compute.
static bool is_layer(const CellStep *step) {
    const Gate *gates = step->gates, *inner = &gates[GRU_INNER];
    bool is_gru = step->kind == LAYER_GRU;
    for (size_t k = 0; k < layer_gates(&(Layer){step->kind}); k++) {
        bool resets_after = is_gru && k == GRU_N && inner->present;
        if (!gates[k].products[FROM_INPUT].dense || !gates[k].products[FROM_STATE].dense != resets_after ||
            (k != GRU_N && !activations_equal(gates[k].activation, gates[0].activation)))
            return false;
    }
    return !is_gru || (inner->present ? inner->products[FROM_STATE].dense && !inner->products[FROM_INPUT].dense
                                      : step->resets_before);
}

static void copy_product(const Walk *walk, const Product *product, size_t units, size_t gate, Tensor *to) {
    const Tensor *from = kernel_of(walk, product);
    for (size_t row = 0; row < to->rows; row++)
        memcpy(to->values + row * to->columns + gate * units, from->values + row * from->columns + product->column,
               units * sizeof(float));
}

static bool fill_layer(Walk *walk, const CellStep *step, Stage *stage) {
    Layer *layer = &stage->layer;
    const Gate *inner = &step->gates[GRU_INNER];
    size_t units = step->units, gates = layer_gates(layer);
    layer->reset_after = step->kind == LAYER_GRU && inner->present;
    layer->activation = step->gates[gates > 1 ? GRU_N : 0].activation;
    layer->gate_activation = gates > 1 ? step->gates[0].activation : layer->gate_activation;
    if (!stage_weights(walk, stage, WEIGHT_KERNEL, stage->shape.width, gates * units) ||
        !stage_weights(walk, stage, WEIGHT_RECURRENT, units, gates * units) ||
        !stage_weights(walk, stage, WEIGHT_BIAS, 1, gates * units) ||
        (layer->reset_after && !stage_weights(walk, stage, WEIGHT_CANDIDATE_BIAS, 1, units)))
        return false;
    Tensor *weights = layer->directions[0].weights;
    for (size_t k = 0; k < gates; k++) {
        const Gate *gate = &step->gates[k], *recurrent = layer->reset_after && k == GRU_N ? inner : gate;
        copy_product(walk, &gate->products[FROM_INPUT], units, k, &weights[WEIGHT_KERNEL]);
        copy_product(walk, &recurrent->products[FROM_STATE], units, k, &weights[WEIGHT_RECURRENT]);
        for (size_t u = 0; u < units; u++)
            weights[WEIGHT_BIAS].values[k * units + u] = (float)bias_of(gate, u);
    }
    for (size_t u = 0; layer->reset_after && u < units; u++)
        weights[WEIGHT_CANDIDATE_BIAS].values[u] = (float)bias_of(inner, u);
    stage->shape.width = units;
    return true;
}

// Adds a cell if the sorted step is its second. Adding one stops the node, so that the walk can go back.
static bool look_for_cell(Walk *walk, const CellStep *step) {
    Label state = source_of(step, FROM_STATE), input = source_of(step, FROM_INPUT), carried = step->carried;
    UnrolledCell cell = {.step = *step};
    CellStep first;
    size_t masked_step = 0;
    if (mask_read_product(walk, state, &state, &cell.mask, &masked_step) && step->kind != LAYER_RNN &&
        !mask_read_product(walk, carried, &carried, &(Mask){0}, &(size_t){0}))
        return true;
    if (!is_layer(step) || !cell_step_read(walk, state, &first) || !is_first_step(walk, step, &first) ||
        (step->kind != LAYER_RNN && !labels_equal(carried, step->kind == LAYER_GRU ? state : first.memory)))
        return true;
    size_t start = source_of(&first, FROM_INPUT).step, parent = input.stage;
    if (walk->stages[parent].has_terms)
        return true;
    Shape shape = walk->stages[parent].shape;
    bool repeats = start == input.step, backwards = input.step + 1 == start;
    if (!repeats && !backwards && input.step != start + 1)
        return true;
    cell.skipped = repeats || backwards ? 0 : start;
    size_t steps = backwards ? start + 1 : shape.steps - cell.skipped;
    Mask mask = cell.mask;
    if (mask.indicator && (repeats || steps < shape.steps || masked_step != start ||
                           walk->stages[mask.indicator].shape.steps != shape.steps))
        return true;
    if (!(repeats ? steps_repeat(walk, start, 2, &parent) : steps_take_run(walk, cell.skipped, 1, steps, &parent)) ||
        (mask.indicator && !stage_mask(walk, &parent, mask.indicator, mask.masked_at)))
        return false;
    cell.repeater = repeats ? parent : STAGE_PADDING;
    Stage stage = stage_after(walk, parent, ROLE_LAYER, step->kind);
    stage.layer.directions[0].reads_backwards = stage.layer.directions[0].writes_backwards = backwards;
    if (!fill_layer(walk, step, &stage) || !stage_add(walk, stage, &cell.stage) || !mask_add_stages(walk, &cell))
        return false;
    for (size_t k = 0; k < walk->cell_count; k++)
        if (walk->cells[k].stage == cell.stage)
            return true;
    APPEND(walk->cells, walk->cell_count, cell);
    walk->graph->has_cell = true;
    walk->go_back_to = state;
    return false;
}

// Whether the step is one of the cell's, and which. `step` is sorted unless it is a first.
static bool find_step(const Walk *walk, const UnrolledCell *cell, CellStep *step, bool is_first, size_t *index) {
    const Stage *stage = &walk->stages[cell->stage];
    bool backwards = stage->layer.directions[0].reads_backwards;
    Label state = source_of(step, FROM_STATE), input = source_of(step, FROM_INPUT);
    Label known = source_of(&cell->step, FROM_INPUT);
    *index = is_first ? (backwards ? stage->shape.steps - 1 : 0) : backwards ? state.step - 1 : state.step + 1;
    if (!labels_equal(input, (Label){known.stage, .step = cell->repeater ? known.step : *index + cell->skipped}))
        return false;
    if (is_first)
        return !stage->other_count && is_first_step(walk, &cell->step, step);
    Label carried = step->carried;
    if (step->kind == LAYER_LSTM)
        carried = memory_shown(walk, carried);
    return state.stage == cell->kept && (step->kind == LAYER_RNN || labels_equal(carried, state)) &&
           steps_agree(walk, &cell->step, step, false);
}

// How often an input is repeated shows only as the steps go by, so the stages after it grow too.
static bool repeat_more(Walk *walk, size_t repeater, size_t steps) {
    bool grown[MAX_STAGES] = {0};
    walk->stages[repeater].layer.repeats = steps;
    for (size_t k = repeater; k < walk->stage_count; k++) {
        Stage *stage = &walk->stages[k];
        const Layer *layer = &stage->layer;
        grown[k] = k == repeater;
        for (size_t source = 0; source <= stage->other_count; source++)
            grown[k] |= grown[stage_source(stage, source)];
        if (!grown[k])
            continue;
        bool runs_along = layer_is_recurrent(layer) && !onnx_is_recurrent(stage->node) && layer->direction_count == 1 &&
                          !layer->directions[0].reads_backwards;
        if (k != repeater && !runs_along && (!stage_is_rowwise(stage) || stage->role == ROLE_FLIP))
            return FAIL(walk->error, MIXED_ROWS);
        stage->shape.steps = steps;
    }
    return true;
}

static void move_rows(const Walk *walk, Rows *rows, Label to) {
    rows->stage = to.stage;
    for (size_t r = 0; r < walk->batch; r++)
        rows->places[r].step = to.step;
}

// Moves the rows to a known cell if they are one of its steps.
static bool place_step(Walk *walk, CellStep *step, bool is_first, Rows *rows) {
    for (size_t k = 0; k < walk->cell_count; k++) {
        UnrolledCell *cell = &walk->cells[k];
        Label place = {cell->fresh};
        if (!find_step(walk, cell, step, is_first, &place.step))
            continue;
        if (!is_first)
            cell->step = *step;
        if (step->kind == LAYER_LSTM)
            walk->terms[step->memory.step].shown = place;
        move_rows(walk, rows, place);
        return place.step < walk->stages[cell->stage].shape.steps || repeat_more(walk, cell->repeater, place.step + 1);
    }
    return true;
}

// Whether a cell can start in the row: it is a vector, or a final state.
static bool can_start_in(const Walk *walk, Label row, size_t units) {
    const Stage *stage = &walk->stages[row.stage];
    return row.stage && stage->shape.width == units && !stage->has_terms &&
           (!stage->shape.is_sequence || label_is_final(walk, row));
}

// A plain RNN's step has the form of another cell's gate, and of attention. It is taken for one only where its state is
// an input, its matrix is whole, and no gate has come before it.
static bool is_plain_cell(const Walk *walk, const CellStep *step) {
    for (const Stage *stage = walk->stages; stage < walk->stages + walk->stage_count; stage++)
        if (stage->has_terms && stage->layer.kind == LAYER_ACTIVATION &&
            activation_is_sigmoid(stage->layer.activation.kind))
            return false;
    return stage_origin(walk, source_of(step, FROM_STATE).stage) &&
           kernel_of(walk, &step->gates[0].products[FROM_STATE])->columns == step->units;
}

static bool is_given_state(const Walk *walk, const CellStep *step) {
    Label state = source_of(step, FROM_STATE), shown = memory_shown(walk, step->carried);
    if (!is_layer(step) || !can_start_in(walk, state, step->units))
        return false;
    return step->kind == LAYER_RNN   ? is_plain_cell(walk, step)
           : step->kind == LAYER_GRU ? labels_equal(step->carried, state)
                                     : can_start_in(walk, shown.stage ? shown : step->carried, step->units);
}

// Adds a cell whose first step this is, and moves the rows to it.
static bool start_cell(Walk *walk, const CellStep *step, Rows *rows) {
    Label input = source_of(step, FROM_INPUT), states[] = {source_of(step, FROM_STATE), step->carried};
    size_t count = step->kind == LAYER_LSTM ? 2 : 1, given[2], parent = input.stage;
    for (size_t k = 0; k < count; k++) {
        Label shown = memory_shown(walk, states[k]);
        given[k] = shown.stage ? shown.stage : states[k].stage;
        if (!(shown.stage ? stage_final_state(walk, &given[k], SIGNAL_C, 0)
                          : steps_pick_state(walk, states[k].step, &given[k])))
            return false;
    }
    Shape shape = walk->stages[parent].shape;
    bool backwards = input.step > 0 && input.step == shape.steps - 1 && stage_origin(walk, given[0]);
    bool repeats = !shape.is_sequence || (input.step > 0 && !backwards);
    if (repeats && !steps_repeat(walk, input.step, 1, &parent))
        return false;
    UnrolledCell cell = {.step = *step, .repeater = repeats ? parent : STAGE_PADDING};
    Stage stage = stage_after(walk, parent, ROLE_LAYER, step->kind);
    stage.layer.directions[0].reads_backwards = stage.layer.directions[0].writes_backwards = backwards;
    if (!stage_set_others(walk, &stage, given, count) || !fill_layer(walk, step, &stage) ||
        !stage_add(walk, stage, &cell.stage))
        return false;
    cell.fresh = cell.kept = cell.stage;
    APPEND(walk->cells, walk->cell_count, cell);
    walk->graph->has_cell = true;
    Label place = {cell.stage, .step = backwards ? input.step : 0};
    if (step->kind == LAYER_LSTM)
        walk->terms[step->memory.step].shown = place;
    move_rows(walk, rows, place);
    return true;
}

// Either product may be the state's. The one is preferred that leaves a sequence as the input.
static bool look_for_start(Walk *walk, const CellStep *step, Rows *rows) {
    for (size_t k = 0; k < 4; k++) {
        CellStep sorted = *step;
        Label input = source_of(step, k % 2);
        const Stage *source = &walk->stages[input.stage];
        if ((k > 1 || source->shape.is_sequence) && !source->has_terms &&
            sort_products(&sorted, input, source_of(step, 1 - k % 2)) && is_given_state(walk, &sorted))
            return start_cell(walk, &sorted, rows);
    }
    return true;
}

bool rows_are_one_step(const Walk *walk, const Rows *rows) {
    bool ok = rows->count == walk->batch;
    for (size_t r = 0; ok && r < rows->count; r++)
        ok = rows->places[r].batch == r && rows->places[r].step == rows->places[0].step;
    return ok;
}

bool rows_detect_cell(Walk *walk, Rows *rows) {
    if (!rows_are_one_step(walk, rows))
        return true;
    Label row = {rows->stage, .step = rows->places[0].step};
    CellStep step;
    if (!cell_step_read(walk, row, &step) || !source_of(&step, 0).stage)
        return true;
    if (!walk_count_work(walk, size_product(step.units, walk->cell_count)))
        return false;
    if (!source_of(&step, 1).stage)
        return place_step(walk, &step, true, rows);
    for (size_t k = 0; k < 2 && rows->stage == row.stage; k++) {
        CellStep sorted = step;
        if (sort_products(&sorted, source_of(&step, k), source_of(&step, 1 - k)) &&
            (!place_step(walk, &sorted, false, rows) || (rows->stage == row.stage && !look_for_cell(walk, &sorted))))
            return false;
    }
    return rows->stage != row.stage || look_for_start(walk, &step, rows);
}

bool rows_combine(Walk *walk, Rows *rows, char sign, const Rows *other) {
    Term term = {sign, {{rows->stage, .step = rows->places[0].step}, {other->stage, .step = other->places[0].step}}};
    bool first_is_zero = stage_is_shut_gate(walk, rows->stage);
    if (sign == '+' && (first_is_zero || stage_is_shut_gate(walk, other->stage))) {
        move_rows(walk, rows, term.operands[first_is_zero]);
        return true;
    }
    Stage stage = stage_after(walk, STAGE_INPUT, ROLE_TERM, LAYER_IDENTITY);
    stage.shape = (Shape){.steps = 1, .width = MAX(rows->width, other->width)};
    Label place = {.step = walk->term_count};
    if (!within_limit(walk->term_count, MAX_STEPS, "sums and products", ONNX_UNROLLED, walk->error) ||
        !stage_add(walk, stage, &place.stage))
        return false;
    APPEND(walk->terms, walk->term_count, term);
    mask_place_row(walk, &place);
    move_rows(walk, rows, place);
    return rows_detect_cell(walk, rows);
}
