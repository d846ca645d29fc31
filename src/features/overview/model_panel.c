#include "features/overview/overview.h"
#include "rnnscope/base/memory.h"

#include <string.h>

enum { WIDEST_NAME = 24, LEAST_NAME = 8 };

typedef struct {
    Phrase name, kind, shape, weights;
} Words;

typedef struct {
    int name, kind, shape, weights; // each with the spaces beside it
} Widths;

static Phrase kind_of(const Model *model, const DiagramRow *row) {
    const Layer *layer = row->first ? &model->layers[row->first - 1] : NULL;
    if (!layer)
        return phrase("input");
    if (layer_is_recurrent(layer))
        return phrase("%s%s", layer->direction_count > 1 ? "bi-" : "", layer_kind_name(layer->kind));
    const Layer *end = &model->layers[row->last - 1];
    if (end->kind == LAYER_ACTIVATION && end != layer)
        return phrase("%s %s", layer_kind_name(layer->kind), activation_name(end->activation.kind));
    return phrase("%s", layer->kind == LAYER_ACTIVATION    ? activation_name(layer->activation.kind)
                        : layer->kind == LAYER_ELEMENTWISE ? arithmetic_name(layer->operation)
                        : layer->kind == LAYER_REDUCE      ? reduction_name(layer->reduction)
                                                           : layer_kind_name(layer->kind));
}

// With the shapes of the input under the cursor.
static Words words_of(const Workspace *workspace, const DiagramRow *row) {
    const Model *model = workspace->session->model;
    size_t given = row->last;
    while (given > row->first && model->layers[given - 1].kind == LAYER_FINAL_STATE)
        given--;
    Shape shape = workspace->trace->run->activations[given].shape;
    bool ids = false;
    for (size_t input = 0; input < model->input_count; input++)
        ids |= model->inputs[input].value == row->first && shape.width == 1 && model_input_embedding(model, input);
    size_t weights = 0;
    for (size_t value = MAX(row->first, 1); value <= row->last; value++)
        weights += model->layers[value - 1].shares ? 0 : layer_parameters(&model->layers[value - 1]);
    return (Words){phrase("%s", value_name(model, row->first)), kind_of(model, row),
                   ids                 ? counted(shape.steps, "id")
                   : shape.is_sequence ? phrase("%zu × %zu", shape.steps, shape.width)
                                       : phrase("%zu", shape.width),
                   weights ? with_commas(weights) : (Phrase){""}};
}

static Widths widths_of(const Workspace *workspace) {
    const Diagram *diagram = &overview_of(workspace)->diagram;
    Widths widths = {0};
    for (size_t k = 0; k < diagram->count; k++) {
        Words words = words_of(workspace, &diagram->rows[k]);
        widths = (Widths){CLAMP((int)string_width(words.name.text) + 2, widths.name, WIDEST_NAME),
                          MAX((int)string_width(words.kind.text) + 1, widths.kind),
                          MAX((int)string_width(words.shape.text) + 1, widths.shape),
                          MAX(MAX((int)string_width(words.weights.text), 7) + 2, widths.weights)};
    }
    return widths;
}

Rect model_panel_wish(const Workspace *workspace, bool roomy) {
    const Diagram *diagram = &overview_of(workspace)->diagram;
    Widths widths = widths_of(workspace);
    return (Rect){0, 0, 5 + (int)diagram->cells + widths.name + widths.kind + widths.shape + roomy * widths.weights,
                  2 + 2 * (int)diagram->count};
}

static void draw_lines(Grid *grid, Rect area, const DiagramRow *row, bool below, Style node) {
    static const int32_t signs[16] = {' ',  L'│', L'│', L'│', L'─', L'╯', L'╮', L'┤',
                                      L'─', L'╰', L'╭', L'├', L'─', L'┴', L'┬', L'┼'};
    for (int cell = 0; cell < area.width; cell++)
        grid_put(grid, area.x + cell, area.y, signs[below ? row->lines[cell] & LINE_DOWN : row->lines[cell]],
                 ink(grid, INK_DIM));
    if (!below && 2 * (int)row->lane < area.width)
        grid_put(grid, area.x + 2 * (int)row->lane, area.y, row->is_input ? L'○' : row->is_output ? L'◆' : L'●', node);
}

static void write_words(Grid *grid, Rect row, Widths widths, Words words, Style name, Style rest) {
    Pen pen = pen_at(grid, cut_right(&row, widths.weights), 0);
    pen_write_right(&pen, ink(grid, INK_DIM), "%s", words.weights.text);
    pen = pen_at(grid, cut_right(&row, widths.shape), 0);
    pen_write_right(&pen, rest, "%s", words.shape.text);
    // A name that would be cut, and says its type anyway, takes the room of both.
    int spare = MAX(row.width - widths.name - (int)string_width(words.kind.text), 0);
    bool spans = (int)string_width(words.name.text) >= widths.name + spare && strstr(words.name.text, words.kind.text);
    int needed = CLAMP((int)string_width(words.name.text) + 1, widths.name, widths.name + spare);
    pen = pen_at(grid, cut_left(&row, spans ? row.width : needed), 0);
    pen.end -= !spans;
    pen_write(&pen, name, "%s", words.name.text);
    pen = pen_at(grid, row, 0);
    pen_write(&pen, ink(grid, INK_DIM), "%s", words.kind.text);
}

static Widths fitted(Widths widths, int room) {
    widths.weights = widths.name + widths.kind + widths.shape + widths.weights > room ? 0 : widths.weights;
    widths.name = CLAMP(room - widths.kind - widths.shape, MIN(widths.name, LEAST_NAME), widths.name);
    return widths;
}

void draw_model_panel(const Workspace *workspace, Grid *grid, Rect area) {
    OverviewState *state = overview_of(workspace);
    const Diagram *diagram = &state->diagram;
    const Model *model = workspace->session->model;
    Rect inside = draw_panel(grid, area, path_name(model->path));
    if (inside.height < 1)
        return;
    int cells = MIN((int)diagram->cells, inside.width / 3);
    Widths widths = fitted(widths_of(workspace), inside.width - cells - 1);
    bool spaced = 2 * (int)diagram->count - 1 <= inside.height;
    if ((int)diagram->count * (1 + spaced) - spaced < inside.height) {
        Rect row = cut_top(&inside, 1);
        cut_left(&row, cells + 1);
        write_words(grid, row, widths, (Words){{"layer"}, {"type"}, {"gives"}, {"weights"}}, ink(grid, INK_DIM),
                    ink(grid, INK_DIM));
    }
    Range seen = scroll_to(&state->top[PANEL_MODEL], (size_t)inside.height, (Range){0, diagram->count},
                           state->chosen[PANEL_MODEL]);
    for (size_t k = seen.begin; k < seen.end; k++) {
        const DiagramRow *item = &diagram->rows[k];
        bool recurrent = item->first && layer_is_recurrent(&model->layers[item->first - 1]);
        bool studied = recurrent && &model->layers[item->first - 1] == workspace_layer(workspace);
        Style style = recurrent ? with(ink(grid, studied ? INK_ACCENT : INK_TITLE), BOLD) : ink(grid, INK_TEXT);
        Rect row = cut_top(&inside, 1), words = row;
        draw_lines(grid, cut_left(&words, cells), item, false, style);
        cut_left(&words, 1);
        write_words(grid, words, widths, words_of(workspace, item), style, ink(grid, INK_TEXT));
        mark_choice(workspace, grid, row, PANEL_MODEL, k);
        if (spaced && k + 1 < seen.end)
            draw_lines(grid, (Rect){row.x, cut_top(&inside, 1).y, cells, 1}, item, true, style);
    }
    Pen foot = panel_bottom(grid, area);
    if (seen.end < diagram->count)
        pen_write_right(&foot, ink(grid, INK_DIM), " ↓ %zu more ", diagram->count - seen.end);
    pen_write(&foot, ink(grid, INK_DIM), " %s · %s ", model->format, counted(model_parameters(model), "weight").text);
}
