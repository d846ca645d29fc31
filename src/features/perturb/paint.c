// Painting on a picture, while the model reads it.
#include "features/perturb/perturb.h"
#include "rnnscope/base/memory.h"

enum { LARGEST_BRUSH = 4, SIDE_WIDTH = 30 };

typedef struct {
    Overlay overlay;
    size_t row, column; // of the brush's top left corner
    size_t size;        // 0 until it is first used
    double ink;         // from 0 to 1
    bool is_down;       // so that moving paints
    size_t first_row, first_column;
} Brush;

static Brush *brush_of(Workspace *workspace) {
    Brush *brush = view_state(explorer_of(workspace), &paint_view);
    const Trace *trace = workspace->trace;
    if (!brush->size)
        *brush = (Brush){.row = trace->steps / 2, .column = trace->features / 2, .ink = 1};
    brush->size = perturb_choices(workspace).brush_size;
    brush->row = MIN(brush->row, trace->steps - 1);
    brush->column = MIN(brush->column, trace->features - 1);
    return brush;
}

static bool check_picture(const Workspace *workspace, Error *error) {
    DataKind kind = workspace->state.source->kind;
    return kind == DATA_IMAGE || FAIL_USAGE(error, "this input is not a picture; change it with: %s",
                                            kind == DATA_NUMBERS ? "value FEATURE X" : "token TEXT");
}

static bool paint_square(Workspace *workspace, const Brush *brush, Error *error) {
    const Domain *domain = cursor_domain(workspace, error);
    if (!domain)
        return false;
    const Dataset *source = workspace->state.source;
    float low = domain->range.low[0], value = low + (float)brush->ink * (domain->range.high[0] - low);
    Sample sample = sample_of(source, workspace->state.position);
    bool altered = false;
    for (size_t row = brush->row; row < MIN(brush->row + brush->size, source->steps); row++) {
        for (size_t column = brush->column; column < MIN(brush->column + brush->size, source->features); column++) {
            altered = altered || sample.x[row * source->features + column] != value;
            sample.x[row * source->features + column] = value;
        }
    }
    bool ok = !altered || apply_edit(workspace, "painted", &sample, "Painted", error);
    if (!altered)
        workspace_say(workspace, MESSAGE_INFO, "The picture has that ink there already. x changes the ink.");
    sample_free(&sample);
    return ok;
}

static bool act_paint(Workspace *workspace, const Call *call, Error *error) {
    if (!check_picture(workspace, error))
        return false;
    Brush *brush = brush_of(workspace), dab = *brush;
    char *const *words = call->words.items;
    if (!call->words.count) {
        brush->is_down = false;
        overlay_begin(&brush->overlay, workspace, &paint_view);
        return true;
    }
    if (call->words.count < 2 || call->words.count > 3 || !parse_size(words[0], &dab.row) ||
        !parse_size(words[1], &dab.column))
        return fail_operands(error, "paint");
    if (dab.row >= workspace->trace->steps || dab.column >= workspace->trace->features)
        return FAIL_USAGE(error, "the picture has rows 0 to %zu and columns 0 to %zu", workspace->trace->steps - 1,
                          workspace->trace->features - 1);
    if (call->words.count == 3) {
        dab.size = 1;
        if (!parse_number(words[2], &dab.ink) || dab.ink < 0 || dab.ink > 1)
            return FAIL_USAGE(error, "a pixel's value is from 0, the least in the data, to 1, the most");
    }
    brush->row = dab.row;
    brush->column = dab.column;
    return paint_square(workspace, &dab, error);
}

static void next_brush_size(Workspace *workspace) {
    PerturbChoices choices = perturb_choices(workspace);
    choices.brush_size = choices.brush_size % LARGEST_BRUSH + 1;
    set_perturb_choices(workspace, choices);
    workspace_say(workspace, MESSAGE_INFO, "The brush is %s wide. s goes round the sizes.",
                  counted(choices.brush_size, "pixel").text);
}

#define BRUSH_ACTIONS "up|down|left|right|dab|hold|ink|size|close"
enum { UP, DOWN, LEFT, RIGHT, DAB, HOLD, INK, SIZE, CLOSE };

static bool act_brush(Workspace *workspace, const Call *call, Error *error) {
    size_t action = choice_index(BRUSH_ACTIONS, call->text);
    if (action == NOT_FOUND)
        return fail_operands(error, "brush");
    if (action != CLOSE && !check_picture(workspace, error))
        return false;
    Brush *brush = brush_of(workspace);
    brush->row += (action == DOWN && brush->row + 1 < workspace->trace->steps);
    brush->row -= (action == UP && brush->row > 0);
    brush->column += (action == RIGHT && brush->column + 1 < workspace->trace->features);
    brush->column -= (action == LEFT && brush->column > 0);
    if (action == HOLD)
        brush->is_down = !brush->is_down;
    else if (action == INK)
        brush->ink = brush->ink >= 1 ? 0 : brush->ink + 0.5;
    else if (action == SIZE)
        next_brush_size(workspace);
    else if (action == CLOSE)
        overlay_end(&brush->overlay, workspace, &paint_view);
    bool paints = action == DAB || (action <= HOLD && brush->is_down);
    return !paints || paint_square(workspace, brush, error);
}

static void complete_brush(UNUSED const Workspace *workspace, const Strings *typed, Strings *choices) {
    if (!typed->count)
        *choices = strings_split(BRUSH_ACTIONS, '|');
}

static bool under_brush(const Brush *brush, size_t row, size_t column) {
    return row - brush->row < brush->size && column - brush->column < brush->size;
}

// Also makes a click on any pixel paint there.
static void draw_brush(Grid *grid, PictureArea picture, const Brush *brush) {
    Style style = ink(grid, brush->is_down ? INK_WARNING : INK_ACCENT);
    for (int half = 0; half < picture.down.cells; half += 2) {
        size_t upper = axis_items(picture.down, half).begin,
               lower = axis_items(picture.down, MIN(half + 1, picture.down.cells - 1)).begin;
        for (int cell = 0; cell < picture.across.cells; cell++) {
            Rect place = {picture.x + cell, picture.y + half / 2, 1, 1};
            size_t column = axis_items(picture.across, cell).begin;
            bool top = under_brush(brush, upper, column), bottom = under_brush(brush, lower, column);
            const Glyph *was = grid_at(grid, place.x, place.y);
            if (was && (top || bottom) && grid->shaded)
                grid_put(grid, place.x, place.y, 'X', with(style, REVERSE));
            else if (was && (top || bottom))
                grid_put(grid, place.x, place.y, L'▀',
                         (Style){top ? style.fore : was->style.fore, bottom ? style.fore : was->style.back});
            grid_target(grid, place, (Target){"paint", (long)upper, (long)column});
        }
    }
}

// A picture that is too large scrolls with the brush, so that every pixel can be reached.
static void draw_canvas(const DrawContext *context, Rect area, Brush *brush, ValueRange range) {
    const Trace *trace = context->trace;
    Phrase title =
        phrase("input %s", sample_name(context->session, (SampleRef){context->source, context->position}).text);
    Rect inside = draw_panel(context->grid, area, title.text);
    Range rows = scroll_to(&brush->first_row, MIN(trace->steps, 2 * (size_t)inside.height), (Range){0, trace->steps},
                           brush->row);
    Range columns = scroll_to(&brush->first_column, MIN(trace->features, (size_t)inside.width),
                              (Range){0, trace->features}, brush->column);
    PictureArea picture = picture_area_fit(inside, rows, columns);
    draw_pixels(context->grid, picture, trace, range);
    draw_brush(context->grid, picture, brush);
    // On top, because a message of two lines covers the bottom edge.
    Pen pen = panel_top(context->grid, area, title.text);
    pen_write_right(&pen, ink(context->grid, INK_DIM), " %zu,%zu ink %g size %zu%s ", brush->row, brush->column,
                    brush->ink, brush->size, brush->is_down ? " held" : "");
}

static void draw_paint(Explorer *explorer, Grid *grid, Rect area) {
    Workspace *workspace = &explorer->workspace;
    Error error;
    const Domain *domain = check_picture(workspace, &error) ? cursor_domain(workspace, &error) : NULL;
    if (!domain) {
        grid_paragraph(grid, draw_panel(grid, area, "paint"), ink(grid, INK_TEXT), error.message);
        return;
    }
    DrawContext context = draw_context(explorer, grid);
    context.cursor.step = context.steps.end - 1;
    char *lead = string_format("The model says %s. Paint on the picture, and see if that changes.",
                               session_answer(workspace->session, trace_answer(workspace->trace)).text);
    draw_lead_sentence(grid, &area, 1, lead);
    free(lead);
    draw_readout_panel(&context, cut_right(&area, MAX(SIDE_WIDTH, area.width / 3)));
    draw_canvas(&context, area, brush_of(workspace), domain->range);
}

static const Binding paint_keys[] = {
    {"Up k", "brush up", "move", "←↑↓→", "move the brush up"},
    {"Down j", "brush down", .does = "move it down"},
    {"Left h", "brush left", .does = "move it left"},
    {"Right l", "brush right", .does = "move it right"},
    {"Space", "brush dab", "paint", "space", "paint under the brush"},
    {"d", "brush hold", "hold", .does = "hold the brush down, so that moving paints"},
    {"x", "brush ink", "ink", .does = "change the ink"},
    {"s", "brush size", "size", .does = "change the size of the brush"},
    {"Escape Enter P", "brush close", "done", "esc", "stop painting"},
    {"u", "undo", "undo"},
    {0},
};

const Command paint_commands[] = {
    {"paint", "[ROW COLUMN [VALUE]]",
     "set a pixel, from 0 to 1, or dab the brush there; alone, open the picture to paint", NEEDS_MODEL | UNDOABLE,
     act_paint},
    {"brush", BRUSH_ACTIONS, "move the brush, paint with it, or change it", NEEDS_MODEL | UNDOABLE, act_brush,
     complete_brush},
    {0},
};

const View paint_view = {
    "paint",
    "Paint",
    0,
    "Paint on the picture and watch the answer. Space or a click dabs the brush, and d holds it down so that moving "
    "paints. Ink 0 is the least value in the data, which erases, and 1 the most. Each dab can be undone.",
    draw_paint,
    paint_keys,

    .state_size = sizeof(Brush),
};
