// What a walk's outputs are, and whether the graph is called once for each step.
#include "formats/onnx/onnx.h"

#include <string.h>

typedef struct {
    const Onnx__Port *stated;
    Value value;
    bool is_state; // it holds nothing but final states
    Port port;     // its dimensions, and in the place of its value its stage
} GraphOutput;

static bool is_final_state(const Walk *walk, Label label) {
    const Stage *stage = &walk->stages[label.stage];
    if (!layer_is_recurrent(&stage->layer))
        return stage->layer.kind == LAYER_FINAL_STATE;
    size_t direction = label.feature * stage->layer.direction_count / stage->shape.width;
    return label.step == stage_final_step(stage, direction);
}

static bool find_outputs(Walk *walk, GraphOutput *outputs, size_t *count, size_t *studied) {
    const Graph *graph = walk->graph;
    for (size_t k = 0; k < graph->body->n_outputs; k++) {
        const Onnx__Port *stated = graph->body->outputs[k];
        const Slot *slot = onnx_slot(graph, stated->name);
        GraphOutput output = {stated, slot ? slot->value : (Value){0}, true};
        bool is_data = output.value.kind == VALUE_DATA && output.value.count;
        if (stated == graph->output && !is_data)
            return FAIL(walk->error, "output '%.200s': gets none of the data; export the model again", stated->name);
        if (!is_data || (stated != graph->output && !graph->other_outputs))
            continue;
        if (!value_resolve_terms(walk, &output.value, &output.value))
            return FAIL_WITHIN(walk->error, "output '%.200s'", stated->name);
        for (size_t e = 0; output.is_state && e < output.value.count; e++)
            output.is_state = is_final_state(walk, value_label(&output.value, e));
        *studied = stated == graph->output ? *count : *studied;
        outputs[(*count)++] = output;
    }
    for (size_t k = 0; k < *count && outputs[*studied].is_state; k++)
        *studied = outputs[k].is_state ? *studied : k;
    return true;
}

// A final Reshape that splits the features over several axes, as for a forecast's horizon, leaves the output flat.
static Value join_feature_axes(Value value) {
    size_t last = onnx_feature_axis(&value);
    while (last > 0 && last + 1 == value.rank && value_varies(&value, last - 1) == VARIES_FEATURE) {
        value.shape[last - 1] *= value.shape[last];
        value.rank = last--;
    }
    return value;
}

static bool read_steps(Walk *walk, GraphOutput *output, bool per_frame) {
    Rows rows;
    Value joined = join_feature_axes(output->value);
    if (!rows_read(walk, &joined, onnx_feature_axis(&joined), ROWS_WHOLE, &rows))
        return false;
    Steps steps = {.batch_first = rows_are_batch_first(&rows), .stage = rows.stage};
    bool ok = rows_are_one_step(walk, &rows) && !(per_frame && walk->stages[rows.stage].shape.is_sequence)
                  ? steps_pick(walk, rows.places[0].step, &steps.stage)
                  : steps_read(walk, &rows, &steps);
    output->port.value = steps.stage;
    return ok;
}

// With a batch of 1 only the stated shape can tell. States have their layers before the batch.
static size_t batch_axis_of(const Walk *walk, const GraphOutput *output) {
    const Value *value = &output->value;
    for (size_t axis = 0; axis < value->rank; axis++)
        if (value_varies(value, axis) & VARIES_BATCH && value->shape[axis] == walk->batch)
            return axis;
    size_t first = output->is_state && value->rank == 3 && value->shape[1] == 1;
    return walk->batch == 1 && value->rank && value->shape[first] == 1 ? first : NOT_FOUND;
}

// All of each input's numbers as one vector, with their shape in the port.
static bool read_flat(Walk *walk, GraphOutput *output) {
    Value table;
    size_t batch_axis = batch_axis_of(walk, output);
    if (!table_of(walk, &output->value, output->value.rank, &table, NULL))
        return false;
    table = value_as_table(&table, walk->batch, 1, table.shape[1]);
    for (size_t axis = 0; axis < output->value.rank && (batch_axis != NOT_FOUND || walk->batch == 1); axis++)
        if (axis != batch_axis)
            output->port.dimensions[output->port.rank++] = output->value.shape[axis];
    return table_stage(walk, &table, &output->port.value);
}

static void mark_stages(const Walk *walk, const size_t *outputs, size_t count, bool through_states, bool *needed) {
    memset(needed, 0, MAX_STAGES * sizeof *needed);
    for (size_t k = 0; k < count; k++)
        needed[outputs[k]] = true;
    for (size_t s = walk->stage_count; s-- > STAGE_INPUT;) {
        const Stage *stage = &walk->stages[s];
        size_t others = through_states || !layer_is_recurrent(&stage->layer) ? stage->other_count : 0;
        for (size_t k = 0; needed[s] && k <= others; k++)
            needed[stage_source(stage, k)] = true;
    }
}

// A graph that takes one frame and its state, and returns the state, is called once for each step.
static bool takes_one_frame(const Walk *walk) {
    bool takes_state = false;
    for (const Stage *stage = walk->stages; stage < walk->stages + walk->stage_count; stage++) {
        if (!layer_is_recurrent(&stage->layer))
            continue;
        if (stage->shape.steps > 1)
            return false;
        takes_state |= stage->other_count && stage_origin(walk, stage->others[0]);
    }
    return takes_state && walk->graph->body->n_outputs > 1;
}

// Whether the other inputs give nothing but states, and every recurrent layer starts in one of them.
static bool takes_only_states(const Walk *walk, size_t output, bool *needed) {
    mark_stages(walk, &output, 1, false, needed);
    for (size_t s = STAGE_INPUT + 1; s < walk->stage_count; s++) {
        const Stage *stage = &walk->stages[s];
        bool is_recurrent = layer_is_recurrent(&stage->layer);
        if (needed[s] && (stage->role == ROLE_INPUT || (is_recurrent && !stage->other_count)))
            return false;
        for (size_t k = 0; needed[s] && is_recurrent && k < stage->other_count; k++)
            if (!stage_origin(walk, stage->others[k]))
                return false;
    }
    return true;
}

// Whether the marked stages give for many steps what they give when called on one after another.
static bool runs_frame_by_frame(const Walk *walk, const bool *needed) {
    for (size_t s = STAGE_INPUT + 1; s < walk->stage_count; s++) {
        const Stage *stage = &walk->stages[s];
        const Layer *layer = &stage->layer;
        bool forward = layer_is_recurrent(layer) && layer->direction_count == 1 && !layer->directions->reads_backwards;
        bool one_tap = layer->kind == LAYER_CONV1D && layer->window.size * layer->window.stride == 1 &&
                       !layer->window.pad_before && !layer->window.pad_after;
        if (needed[s] && !forward && !one_tap && !stage_is_rowwise(stage) && layer->kind != LAYER_CONSTANT)
            return false;
    }
    return true;
}

// Its states are then the recurrent layers' own, and no ports; but a decoder's first state must be given.
static bool drop_states(Walk *walk, size_t output, bool *needed) {
    if (!takes_only_states(walk, output, needed))
        return false;
    Feed *main = &walk->feeds[walk->main];
    if (walk->stages[STAGE_INPUT].shape.steps == 1 && runs_frame_by_frame(walk, needed))
        main->is_open = true;
    for (Stage *stage = walk->stages; !main->gives_ids && stage < walk->stages + walk->stage_count; stage++)
        stage->other_count = layer_is_recurrent(&stage->layer) ? 0 : stage->other_count;
    return !main->gives_ids;
}

static bool check_stages(Walk *walk, const bool *needed, const char *output) {
    bool recurs = false;
    for (size_t s = STAGE_INPUT; s < walk->stage_count; s++)
        recurs |= needed[s] && layer_is_recurrent(&walk->stages[s].layer);
    if (!recurs || !needed[STAGE_INPUT])
        return FAIL(walk->error,
                    "output '%.200s': no standard cell carries a state from step to step; if the model has one, export "
                    "it with more than one step and without masking, or open the PyTorch or Keras file itself",
                    output);
    for (size_t k = 0; k < walk->graph->input_count; k++)
        if (walk->feeds[k].needs_ids && !walk->feeds[k].gives_ids)
            return FAIL(walk->error,
                        "a node rounds input '%.200s' to whole numbers or tests its sign, and it holds no ids or "
                        "lengths; " EXPORT_WITHOUT,
                        walk->graph->inputs[k]->name);
    return true;
}

static void note_outputs(const Walk *walk, const GraphOutput *outputs, size_t count, bool drops_states) {
    const Onnx__Graph *body = walk->graph->body;
    if (drops_states)
        strings_add(
            walk->assumptions,
            "the graph takes its state as an input; each input starts from a zero state, unless state is carried");
    for (size_t k = 0, kept = 0; k < body->n_outputs; k++) {
        if (kept < count && outputs[kept].stated == body->outputs[k])
            kept++;
        else if (!drops_states)
            strings_add(walk->assumptions, "the graph's output '%s' cannot be followed, and is left out",
                        body->outputs[k]->name);
    }
}

static bool build(Walk *walk, GraphOutput *outputs, size_t *stages, bool *needed, Model *model) {
    size_t count = 0, studied = 0, kept = 0;
    bool streams = takes_one_frame(walk);
    if (walk->one_frame && !streams)
        return FAIL(walk->error, "takes only some lengths; export the model with a fixed length");
    if (!find_outputs(walk, outputs, &count, &studied))
        return false;
    GraphOutput *chosen = &outputs[studied];
    const char *name = chosen->stated->name;
    if (!read_steps(walk, chosen, streams) && (walk->error->past_limit || !read_flat(walk, chosen)))
        return FAIL_WITHIN(walk->error, "output '%.200s'", name);
    bool drops_states = streams && drop_states(walk, chosen->port.value, needed);
    for (size_t k = 0; k < count; k++) {
        GraphOutput output = outputs[k];
        if (k != studied && (output.is_state ? drops_states || !read_flat(walk, &output)
                                             : !read_steps(walk, &output, streams) && !read_flat(walk, &output)))
            continue;
        model->output = k == studied ? kept : model->output;
        stages[kept] = output.port.value;
        outputs[kept++] = output;
    }
    note_outputs(walk, outputs, kept, drops_states);
    mark_stages(walk, stages, kept, true, needed);
    if (!check_stages(walk, needed, name) || !onnx_emit(walk, needed, stages, kept, model))
        return false;
    for (size_t k = 0; k < kept; k++) {
        Port *port = model_add_output(model, outputs[k].stated->name, stages[k]);
        port->rank = outputs[k].port.rank;
        memcpy(port->dimensions, outputs[k].port.dimensions, sizeof port->dimensions);
    }
    return true;
}

bool onnx_build(Walk *walk, Model *model) {
    size_t count = walk->graph->body->n_outputs;
    GraphOutput *outputs = arena_allocate(&walk->arena, count, sizeof(GraphOutput), walk->error);
    size_t *stages = arena_allocate(&walk->arena, count, sizeof(size_t), walk->error);
    bool needed[MAX_STAGES];
    walk->node = NULL;
    return outputs && stages && build(walk, outputs, stages, needed, model);
}
