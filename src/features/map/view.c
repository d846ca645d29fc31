// What happens over the whole sequence?
#include "features/map/map.h"
#include "features/probe/probe.h"
#include "rnnscope/base/memory.h"

#include <string.h>

enum { WIDEST_STEP = 8 };

static const View map_view;

// Even columns where they fill most of the room; otherwise stretched.
static Axis step_axis(const DrawContext *context, MapState *state, int room) {
    Axis axis = axis_even(context_window(context, &state->window, (size_t)MAX(room / 2, 1)), room, WIDEST_STEP);
    if (4 * axis.cells < 3 * room && (size_t)axis.cells < WIDEST_STEP * axis.count)
        axis.cells = room;
    return axis;
}

static void draw_map(Explorer *explorer, Grid *grid, Rect area) {
    DrawContext context = draw_context(explorer, grid);
    MapState *state = view_state(explorer, &map_view);
    int margins = MAP_GUTTER + 4, side = area.width < (context.layer->units > 2 ? 80 : 120) ? 0
                                         : area.width < 120                                 ? 16
                                                                                            : 32;
    Axis axis = step_axis(&context, state, area.width - side - margins);
    draw_map_heat(&context, state, cut_left(&area, side ? MAX(axis.cells + margins, area.width / 2) : area.width),
                  axis);
    if (side)
        draw_map_side(&context, state, area);
}

static void map_csv(Explorer *explorer, Text *csv) {
    DrawContext context = draw_context(explorer, NULL);
    Quantity quantity = map_quantity(&explorer->workspace);
    text_add(csv, "step");
    for (size_t unit = 0; unit < context.layer->units; unit++)
        text_add(csv, ",%s[%zu]", quantity_name(quantity).text, unit);
    for (size_t step = 0; step < workspace_steps(&explorer->workspace); step++) {
        text_add(csv, "\n%zu", step);
        for (size_t unit = 0; unit < context.layer->units; unit++)
            text_add(csv, ",%.7g", trace_value(context.trace, quantity, (Place){context.cursor.rnn, step, unit}));
    }
    text_add(csv, "\n");
}

static bool act_signal(Workspace *workspace, const Call *call, Error *error) {
    Quantity list[MAX_QUANTITIES], quantity = map_quantity(workspace);
    size_t count = layer_quantities(workspace_layer(workspace), list), at = 0;
    while (at + 1 < count && (list[at].signal != quantity.signal || list[at].change != quantity.change))
        at++;
    quantity = list[(at + (string_equal(call->text, "back") ? count - 1 : 1)) % count];
    if (call->words.count && !string_equal(call->text, "back") &&
        !quantity_named(workspace_layer(workspace), call->text, &quantity, error))
        return false;
    workspace_set_view(workspace, "map");
    return settings_set(&workspace->state.settings, "map.signal", quantity_name(quantity).text, error);
}

static void complete_signal(const Workspace *workspace, const Strings *typed, Strings *choices) {
    Quantity list[MAX_QUANTITIES];
    for (size_t k = 0, count = layer_quantities(workspace_layer(workspace), list); !typed->count && k < count; k++)
        strings_add(choices, "%s", quantity_name(list[k]).text);
}

static bool act_zoom(Workspace *workspace, const Call *call, Error *error) {
    const Grid *screen = &explorer_of(workspace)->screen;
    size_t way = choice_index("fit|in|out", call->text),
           level = (size_t)setting_number(&workspace->state.settings, "map.zoom"), closest = 0;
    if (way == NOT_FOUND)
        return fail_operands(error, "zoom");
    while (workspace_layer(workspace)->units >> closest > (size_t)screen->height / 2 ||
           workspace_steps(workspace) >> closest > (size_t)screen->width / 2)
        closest++;
    level = way == 0 ? 0 : way == 1 ? MIN(level + 1, closest) : MAX(MIN(level, closest), 1) - 1;
    return settings_set(&workspace->state.settings, "map.zoom", phrase("%zu", level).text, error);
}

// The other orders come from one input. This one is over the data, so it is written over the workspace's own.
static void follow_probe(Workspace *workspace) {
    if (!workspace->session || !string_equal(workspace->view, map_view.name) ||
        !setting_is(&workspace->state.settings, "map.sort", "concept") ||
        workspace_layer(workspace)->units <= FEW_UNITS)
        return;
    const Probe *probe = current_probe(workspace);
    workspace_order(workspace, NULL);
    if (probe)
        memcpy(workspace->order.units, probe->order, probe->units * sizeof(size_t));
}

static void free_map(void *data) {
    MapState *state = data;
    map_pool_free(&state->pool);
    free(state->ages);
    free(state->health);
}

static const Command map_commands[] = {
    {"signal", "[NAME|back]", "map that signal, or the next", NEEDS_MODEL | UNDOABLE, act_signal, complete_signal},
    {"zoom", "in|out|fit", "zoom the map, or a long input, about the cursor", NEEDS_MODEL, act_zoom},
    {0},
};

static const Binding map_keys[] = {
    {".", "signal", "signal", ", ."},
    {",", "signal back"},
    {"f", "find", "find"},
    {"+", "zoom in", "zoom", "+ -"},
    {"-", "zoom out"},
    {"s", "set map.sort next", "sort"},
    {"t", "set tint next", "tint"},
    {"v", "mark", "mark"},
    {"p", "pick", "pick"},
    {"w", "memory", "memory"},
    {"d", "set map.show next"},
    {"x", "set map.pool next"},
    {0},
};

static const View map_view = {
    "map",
    "Map",
    2,
    "One signal over the whole input: a row for each unit and a column for each step, under the input and over the "
    "answer so far. A dead unit's h stays within 0.01 of zero; a saturated unit's memory is at its limit for three "
    "quarters of the steps. Mark a span and pick units, and find lists where they behave alike in the whole data set; "
    "without a span, where they fire most.",
    draw_map,
    map_keys,

    map_csv,
    .state_size = sizeof(MapState),
    .free_state = free_map,
};

static const Setting settings[] = {
    {"map.sort", SETTING_CHOICE, "similarity", "the order of units in the Map view", UNIT_ORDERS "|concept"},
    {"map.signal", SETTING_CHOICE, "h", "what the Map view shows", "f|i|g|o|z|r|n|c|h|dc|dh"},
    {"map.show", SETTING_CHOICE, "values", "the signal itself, or how far the pokes moved it", "values|moved"},
    {"map.pool", SETTING_CHOICE, "auto", "what the Map shows where values share a cell", "auto|peak|mean"},
    {0},
};

static const Binding keys[] = {{"2", "view map"}, {0}};

const Feature map_feature = {
    .commands = {map_commands}, .views = {&map_view}, .settings = settings, .keys = keys, .refresh = follow_probe};
