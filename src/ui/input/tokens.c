// Inputs that are tokens, flowed like text and tinted.
#include "rnnscope/base/memory.h"
#include "ui/input/surprise.h"

// A token, or something that stands in the text without being a step.
typedef struct {
    Phrase text;
    size_t step; // NOT_FOUND for folded padding, and for what the model never sees
    TokenStatus status;
    int x, row, width;
    Phrase tag; // under it, for a tagger
    bool is_wrong;
} Chip;

typedef struct {
    Chip *chips;
    size_t count;
    int x, row, width;
} Flow;

static void flow_place(Flow *flow, Chip chip, int gap) {
    int width = MIN((int)MAX(string_width(chip.text.text), string_width(chip.tag.text)), flow->width);
    if (flow->x + width > flow->width) {
        flow->x = 0;
        flow->row++;
    }
    chip.x = flow->x;
    chip.row = flow->row;
    chip.width = width;
    APPEND(flow->chips, flow->count, chip);
    flow->x += width + gap;
}

static void flow_add(Flow *flow, Phrase text, size_t step, TokenStatus status, int gap) {
    flow_place(flow, (Chip){text, step, status}, gap);
}

// The model's own, and after a wrong one the true one.
static void add_tag(const DrawContext *context, Chip *chip) {
    const Task *task = &context->session->task;
    size_t step = context_layer_step(context, chip->step), truth = context_truth_at(context, step);
    if (chip->step < context->trace->real.begin || chip->step >= context->trace->real.end)
        return;
    const float *row = trace_readout(context->trace, context->cursor.rnn, step);
    chip->is_wrong =
        truth != NOT_FOUND && task_labels_every_row(task, context->source) && truth != task_class(task, row);
    chip->tag = shown(session_answer(context->session, row).text);
    if (chip->is_wrong)
        chip->tag = phrase("%.28s≠%.28s", chip->tag.text, shown(task->class_names.items[truth]).text);
}

static Chip chip_of(const DrawContext *context, size_t step, TokenStatus status) {
    Chip chip = {phrase("%.60s%s", context_token(context, step).text, status == TOKEN_UNKNOWN ? "?" : ""), step,
                 status};
    if (context_has_tags(context))
        add_tag(context, &chip);
    // Prose reads best with its spaces as they are.
    if (context->session->task.is_language && string_equal(chip.text.text, token_label(" ").text))
        chip.text = phrase(" ");
    return chip;
}

// Characters have no room for marks, so a run of them is marked as a whole.
static void flow_unseen(Flow *flow, const DrawContext *context, size_t *next, int gap) {
    const Tokens *tokens = &context->tokens;
    for (; *next < tokens->count && tokens->items[*next].step == NOT_FOUND; ++*next) {
        const Token *token = &tokens->items[*next];
        bool opens = *next == 0 || token[-1].status != token->status,
             closes = *next + 1 == tokens->count || token[1].status != token->status;
        bool cut = token->status == TOKEN_CUT;
        flow_add(flow,
                 phrase("%s%.50s%s",
                        !opens ? ""
                        : cut  ? "«"
                               : "{",
                        shown(token->text).text,
                        !closes ? ""
                        : cut   ? "»"
                                : "}"),
                 NOT_FOUND, token->status, gap);
    }
}

// Characters flow a word at a time, with the space after it, unless the word would take over half a row.
static void keep_word_whole(Flow *flow, const DrawContext *context, size_t step, size_t end) {
    Phrase space = token_label(" ");
    if (!step || flow->x <= flow->width / 2 || !string_equal(context_token(context, step - 1).text, space.text))
        return;
    size_t after = step, most = (size_t)flow->width / 2;
    while (after < end && after - step <= most && !string_equal(context_token(context, after).text, space.text))
        after++;
    if (after - step <= most && flow->x + (int)(after - step) + (after < end) > flow->width)
        flow->x = flow->width;
}

static Flow flow_tokens(const DrawContext *context, int width) {
    Flow flow = {.width = MAX(width, 1)};
    const Tokens *tokens = &context->tokens;
    Range steps = context_input_steps(context, context->steps);
    int gap = *corpus_separator(context->source) || context_has_tags(context);
    size_t next = 0;
    if (steps.begin)
        flow_add(&flow, phrase("[%zu padding]", steps.begin), NOT_FOUND, TOKEN_KEPT, 1);
    for (size_t step = steps.begin; step < steps.end; step++) {
        if (step >= context->trace->real.begin)
            flow_unseen(&flow, context, &next, gap);
        while (next < tokens->count && tokens->items[next].step < step)
            next++;
        TokenStatus status =
            next < tokens->count && tokens->items[next].step == step ? tokens->items[next++].status : TOKEN_KEPT;
        if (!gap)
            keep_word_whole(&flow, context, step, steps.end);
        flow_place(&flow, chip_of(context, step, status), gap);
    }
    flow_unseen(&flow, context, &next, gap);
    flow.x += !gap;
    if (steps.end < context->trace->steps)
        flow_add(&flow, phrase("[%zu padding]", context->trace->steps - steps.end), NOT_FOUND, TOKEN_KEPT, 1);
    return flow;
}

void write_token_key(const DrawContext *context, Pen *pen) {
    static const char *const keys[] = {
        [TOKEN_UNKNOWN] = "word? unknown", [TOKEN_DROPPED] = "{dropped}", [TOKEN_CUT] = "«cut»"};
    bool present[COUNT_OF(keys)] = {0};
    for (size_t k = 0; k < context->tokens.count; k++)
        present[context->tokens.items[k].status] = true;
    for (TokenStatus status = TOKEN_UNKNOWN; status <= TOKEN_CUT; status++)
        if (present[status])
            pen_write_right(pen, ink(context->grid, INK_WARNING), " %s ", keys[status]);
    if (context_has_tags(context) && dataset_has_label(context->source, context->position))
        pen_write_right(pen, ink(context->grid, INK_DIM), " given≠true ");
    if (corpus_text(context->source, context->position))
        pen_write_right(pen, ink(context->grid, INK_DIM), " / types your own ");
}

int token_rows(const DrawContext *context, int width) {
    Flow flow = flow_tokens(context, width);
    free(flow.chips);
    return 2 * (flow.row + 1);
}

// The step of the cursor's layer that reads this token, or NOT_FOUND.
static size_t reading_step(const DrawContext *context, size_t input_step) {
    return context_axis(context) ? NOT_FOUND : context_layer_step(context, input_step);
}

static Style token_style(const DrawContext *context, const Tint *tint, size_t step) {
    Style style = ink(context->grid, INK_TEXT);
    if (tint->steps && !context->grid->shaded) {
        style.back = shade_colour(context->grid, tint->step_shade, tint->steps[step]);
        style.fore = theme_text_on(context->grid->theme, style.back);
    }
    return reading_step(context, step) == context->cursor.step ? with(style, BOLD | UNDERLINE) : style;
}

// Under each token: the cursor, the marked span, or without colours its tint.
static void draw_underline(const DrawContext *context, Rect under, const Tint *tint, size_t step) {
    Grid *grid = context->grid;
    size_t own = reading_step(context, step);
    if (own == context->cursor.step)
        grid_fill(grid, under, L'▲', with(ink(grid, INK_ACCENT), BOLD));
    else if (own >= context->marked.begin && own < context->marked.end)
        grid_fill(grid, under, L'▔', ink(grid, INK_WARNING));
    else if (tint->steps && grid->shaded)
        for (int x = under.x; under.height && x < under.x + under.width; x++)
            draw_halves(grid, x, under.y, tint->step_shade, tint->steps[step], tint->steps[step]);
}

void draw_tokens(const DrawContext *context, Rect area, const Tint *tint) {
    Flow flow = flow_tokens(context, area.width);
    bool tagged = context_has_tags(context);
    bool spaced = area.height >= 2 * (flow.row + 1) && !context->no_unit;
    int pitch = spaced || ((context->grid->shaded || tagged) && area.height > 1) ? 2 : 1, rows = area.height / pitch,
        cursor_row = 0;
    for (size_t k = 0; k < flow.count; k++)
        if (flow.chips[k].step == context_input_step(context, context->cursor.step))
            cursor_row = flow.chips[k].row;
    int first = CLAMP(cursor_row - rows / 2, 0, flow.row + 1 - rows);
    for (const Chip *chip = flow.chips; chip < flow.chips + flow.count; chip++) {
        if (chip->row < first || chip->row >= first + rows)
            continue;
        Rect place = {area.x + chip->x, area.y + (chip->row - first) * pitch, chip->width, 1};
        Pen pen = pen_at(context->grid, place, 0);
        if (chip->step == NOT_FOUND) {
            pen_write(&pen, ink(context->grid, chip->status == TOKEN_KEPT ? INK_DIM : INK_WARNING), "%s",
                      chip->text.text);
            grid_target(context->grid, place, (Target){chip->status == TOKEN_KEPT ? "set padding open" : NULL, -1, -1});
            continue;
        }
        bool is_cursor = reading_step(context, chip->step) == context->cursor.step;
        pen_write(&pen,
                  is_cursor && (pitch == 1 || tagged) ? with(ink(context->grid, INK_ACCENT), BOLD | REVERSE)
                                                      : token_style(context, tint, chip->step),
                  "%s", chip->text.text);
        if (!context_axis(context))
            grid_target(context->grid, place, (Target){"goto", (long)context_layer_step(context, chip->step), -1});
        Rect under = {place.x, place.y + 1, place.width, pitch - 1};
        draw_underline(context, under, tint, chip->step);
        pen = pen_at(context->grid, under, 0);
        if (under.height)
            pen_write(&pen, chip->is_wrong ? with(ink(context->grid, INK_BAD), BOLD) : ink(context->grid, INK_DIM),
                      "%s", chip->tag.text);
    }
    free(flow.chips);
}

Phrase column_token(const DrawContext *context, size_t step) {
    return context_axis(context) ? context_step_token(context, step) : context_token(context, step);
}

// Too many for their columns, so the text reads on from the cursor.
static void draw_from_cursor(const DrawContext *context, Pen pen) {
    bool own = context_axis(context);
    size_t cursor = own ? context->cursor.step : context_input_step(context, context->cursor.step),
           end = own ? context->steps.end : context->trace->real.end;
    for (size_t step = cursor; step < end && pen_room(&pen) > 0; step++)
        pen_write(&pen, step == cursor ? with(ink(context->grid, INK_ACCENT), BOLD) : ink(context->grid, INK_DIM),
                  "%s%s", column_token(context, step).text, own ? " " : corpus_separator(context->source));
}

void draw_token_columns(const DrawContext *context, Rect area, Axis axis, const Tint *tint) {
    if (is_empty(area))
        return;
    if (axis.count > (size_t)axis.cells) {
        draw_from_cursor(context, pen_at(context->grid, area, area.height - 1));
        return;
    }
    // Each starts over its column, in the next row that is free there. Part of a word would read as another word, so
    // one that has no room is left out.
    int *ends = NEW(int, (size_t)area.height), row = area.height - 1;
    for (size_t step = axis.first; axis_has(axis, step); step++) {
        Phrase token = column_token(context, step);
        int width = (int)string_width(token.text), x = MAX(MIN(axis_span(axis, step).x, axis.cells - width), 0);
        int tried = 1;
        while (tried <= area.height && ends[(row + tried) % area.height] > x)
            tried++;
        if (tried > area.height)
            continue;
        row = (row + tried) % area.height;
        ends[row] = x + width + (width > 1 || area.height > 1);
        size_t own = context_axis(context) ? step : context_layer_step(context, step);
        Style style = context_axis(context) ? ink(context->grid, INK_TEXT) : token_style(context, tint, step);
        Pen pen = pen_at(context->grid, (Rect){area.x + x, area.y, axis.cells - x, area.height}, row);
        pen_write(&pen, with(style, own == context->cursor.step ? BOLD | UNDERLINE : 0), "%s", token.text);
        grid_target(context->grid, (Rect){area.x + x, pen.y, pen.x - area.x - x, 1}, (Target){"goto", (long)own, -1});
    }
    free(ends);
}
