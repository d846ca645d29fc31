// As in a drawing of commits: a value keeps its lane until the last layer that reads it.
#include "features/overview/overview.h"
#include "rnnscope/base/memory.h"

typedef struct {
    const Model *model;
    size_t *owner;   // by value: the first value of its row
    size_t *readers; // by first value: the rows still to come that read it
    size_t *lanes;   // the first value that each holds, or NOT_FOUND
    bool *listed;
    Diagram diagram;
} Layout;

static bool row_reads(const Layout *layout, size_t first, size_t source) {
    for (size_t value = MAX(first, 1); value <= layout->model->layer_count && layout->owner[value] == first; value++)
        for (size_t k = 0; first != source && k < layout->model->layers[value - 1].from_count; k++)
            if (layout->owner[layout->model->layers[value - 1].from[k]] == source)
                return true;
    return false;
}

static bool is_source(const Model *model, size_t value) {
    return !value || model->layers[value - 1].kind == LAYER_INPUT || model->layers[value - 1].kind == LAYER_CONSTANT;
}

// That of a source which ends here, so that a chain stays straight; or else the first that is free.
static size_t choose_lane(const Layout *layout, size_t first) {
    size_t count = layout->model->layer_count + 1, lane = 0;
    for (size_t k = 0; k < count; k++)
        if (layout->lanes[k] != NOT_FOUND && layout->readers[layout->lanes[k]] == 1 &&
            row_reads(layout, first, layout->lanes[k]))
            return k;
    while (layout->lanes[lane] != NOT_FOUND)
        lane++;
    return lane;
}

static void add_row(Layout *layout, size_t first) {
    const Model *model = layout->model;
    size_t count = model->layer_count + 1;
    DiagramRow row = {first, first, choose_lane(layout, first), NEW(unsigned, 2 * count), is_source(model, first)};
    while (row.last + 1 < count && layout->owner[row.last + 1] == first)
        row.last++;
    for (size_t k = 0; k < model->output_count; k++)
        row.is_output |= layout->owner[model->outputs[k].value] == first;
    for (size_t lane = 0; lane < count; lane++) {
        size_t source = layout->lanes[lane];
        if (source == NOT_FOUND)
            continue;
        bool reads = row_reads(layout, first, source), ends = reads && !--layout->readers[source];
        row.lines[2 * lane] |= LINE_UP | (ends ? 0 : LINE_DOWN);
        for (size_t cell = 2 * MIN(lane, row.lane); reads && cell < 2 * MAX(lane, row.lane); cell++) {
            row.lines[cell] |= LINE_RIGHT;
            row.lines[cell + 1] |= LINE_LEFT;
        }
        layout->lanes[lane] = ends ? NOT_FOUND : source;
    }
    // A lane that is not read passes over the line.
    for (size_t lane = 0; lane < count; lane++)
        if (layout->lanes[lane] != NOT_FOUND && !row_reads(layout, first, layout->lanes[lane]))
            row.lines[2 * lane] = LINE_UP | LINE_DOWN;
    if (layout->readers[first]) {
        layout->lanes[row.lane] = first;
        row.lines[2 * row.lane] |= LINE_DOWN;
    }
    layout->listed[first] = true;
    layout->diagram.cells = MAX(layout->diagram.cells, 2 * row.lane + 1);
    APPEND(layout->diagram.rows, layout->diagram.count, row);
}

Diagram diagram_of(const Model *model) {
    size_t count = model->layer_count + 1;
    Layout layout = {model, NEW(size_t, count), NEW(size_t, count), NEW(size_t, count), NEW(bool, count)};
    for (size_t value = 0; value < count; value++) {
        bool is_part = value > 1 && model->layers[value - 1].implicit && !is_source(model, value) &&
                       !is_source(model, value - 1) && model_depends(model, value, layout.owner[value - 1]);
        layout.owner[value] = is_part ? layout.owner[value - 1] : value;
        layout.lanes[value] = NOT_FOUND;
    }
    for (size_t first = 1; first < count; first++)
        for (size_t source = 0; layout.owner[first] == first && source < first; source++)
            layout.readers[source] += row_reads(&layout, first, source);
    // An input comes just before the first layer that reads it.
    for (size_t first = 1; first < count; first++) {
        if (layout.owner[first] != first || is_source(model, first))
            continue;
        for (size_t source = 0; source < first; source++)
            if (!layout.listed[source] && row_reads(&layout, first, source))
                add_row(&layout, source);
        add_row(&layout, first);
    }
    free(layout.owner);
    free(layout.readers);
    free(layout.lanes);
    free(layout.listed);
    return layout.diagram;
}

void diagram_free(Diagram *diagram) {
    for (size_t k = 0; k < diagram->count; k++)
        free(diagram->rows[k].lines);
    free(diagram->rows);
    *diagram = (Diagram){0};
}
