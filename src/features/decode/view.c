// What does the model write, and what would it have written otherwise?
#include "ui/view.h"
#include "features/answer/steps.h"
#include "features/decode/decode.h"
#include "rnnscope/base/memory.h"

#include <string.h>

enum { TOKENS_AROUND = 8000, LEAD_IN = 24, WIDTH_FOR_TWO = 88, LIST_ROWS = LIKELIEST + 2 };

typedef struct {
    Workspace *workspace;
    Grid *grid;
    const DecodeState *state;
    const Draft *draft;
    const Passage *passage;
    bool writing;
    size_t at, parting;
} Scene;

// Where a token goes in running text.
typedef struct {
    int x, row;
} Spot;

static bool is_token(const Scene *scene, const PassageToken *token, const char *text) {
    return string_equal(tokenizer_token(scene->state->language.tokenizer, token->id), text);
}

static bool is_blank(const Scene *scene, const PassageToken *token) {
    return is_token(scene, token, " ") || is_token(scene, token, "\n");
}

static Phrase spelled(const Scene *scene, const PassageToken *token) {
    return is_blank(scene, token) ? phrase(" ") : id_label(&scene->state->language, token->id);
}

// Lines break between words, also where the tokens are characters. The caller frees the spots.
static Spot *lay_out(const Scene *scene, const PassageToken *tokens, size_t count, int width) {
    bool words = tokenizer_splitting(scene->state->language.tokenizer) == SPLIT_WORDS;
    Spot *spots = NEW(Spot, count), next = {0};
    for (size_t k = 0; k < count; k++) {
        int own = (int)string_width(spelled(scene, &tokens[k]).text), needed = own;
        bool begins_word = !words && k && is_blank(scene, &tokens[k - 1]);
        for (size_t end = k + 1; begins_word && end < count && needed < width && !is_blank(scene, &tokens[end - 1]);)
            needed += (int)string_width(spelled(scene, &tokens[end++]).text);
        if (next.x && next.x + needed > width)
            next = (Spot){0, next.row + 1};
        spots[k] = next;
        next = is_token(scene, &tokens[k], "\n") ? (Spot){0, next.row + 1} : (Spot){next.x + own + words, next.row};
    }
    return spots;
}

// The dark end of the ramp alone, so that the text stays easy to read and the cursor stands out.
static Style surprise_style(const Grid *grid, float probability) {
    Colour fill = theme_ramp(grid->theme, RAMP_HEAT, 0.45 * (1 - probability));
    return (Style){theme_text_on(grid->theme, fill), fill};
}

static Style token_style(const Scene *scene, const Passage *passage, size_t k) {
    const PassageToken *token = &passage->tokens[k];
    Grid *grid = scene->grid;
    bool current = passage == scene->passage;
    if (current && k == scene->at)
        return with(ink(grid, INK_ACCENT), REVERSE | BOLD);
    if (token->source == TOKEN_FORCED ||
        draft_is_poked(scene->workspace, current ? &scene->draft->passage : passage, k))
        return with(ink(grid, INK_WARNING), REVERSE | UNDERLINE);
    if (token->source == TOKEN_GIVEN || (!current && k < scene->parting))
        return with(ink(grid, INK_DIM), FAINT);
    return grid->shaded ? ink(grid, INK_TEXT) : surprise_style(grid, token->probability);
}

// Some tokens, scrolled so that `focus` is in sight.
static void draw_text(const Scene *scene, Rect area, const Passage *passage, Range tokens, size_t focus) {
    if (is_empty(area) || tokens.begin >= tokens.end)
        return;
    size_t count = tokens.end - tokens.begin;
    Spot *spots = lay_out(scene, passage->tokens + tokens.begin, count, area.width);
    int top = CLAMP(spots[focus - tokens.begin].row - area.height / 2, 0, spots[count - 1].row + 1 - area.height);
    for (size_t k = tokens.begin; k < tokens.end; k++) {
        Spot spot = spots[k - tokens.begin];
        if (spot.row < top || spot.row >= top + area.height)
            continue;
        Pen pen = pen_at(scene->grid, area, spot.row - top);
        int from = pen.x += spot.x;
        pen_write(&pen, token_style(scene, passage, k), "%s", spelled(scene, &passage->tokens[k]).text);
        if (passage == scene->passage)
            grid_target(scene->grid, (Rect){from, pen.y, pen.x - from, 1}, (Target){"seek", (long)k, -1});
    }
    free(spots);
}

// The start moves seldom, so that the lines do not break anew at each key.
static Range tokens_around(const Passage *passage, size_t token) {
    size_t block = token - token % TOKENS_AROUND;
    return (Range){block - MIN(block, TOKENS_AROUND), MIN(passage->count, token + TOKENS_AROUND)};
}

static int text_rows(const Scene *scene, int width) {
    Range tokens = tokens_around(scene->passage, scene->at);
    Spot *spots = lay_out(scene, scene->passage->tokens + tokens.begin, tokens.end - tokens.begin, width);
    int rows = spots[tokens.end - tokens.begin - 1].row + 1;
    free(spots);
    return rows;
}

static void draw_current(const Scene *scene, Rect area) {
    Grid *grid = scene->grid;
    const Decoding *decoding = &scene->draft->decoding;
    const char *title = scene->parting == NOT_FOUND ? "text" : "now";
    draw_text(scene, draw_panel(grid, area, title), scene->passage, tokens_around(scene->passage, scene->at),
              scene->at);
    Pen top = panel_top(grid, area, title), key = panel_bottom(grid, area);
    pen_write_right(&top, ink(grid, INK_DIM), " temperature %g%s ", decoding->temperature,
                    decoding->temperature > 0 ? phrase(", seed %llu", (unsigned long long)decoding->seed).text : "");
    if (!grid->shaded) {
        pen_write(&key, ink(grid, INK_DIM), " likely ");
        for (int quarters = 4; quarters >= 0; quarters--)
            pen_put(&key, ' ', surprise_style(grid, (float)quarters / 4));
        pen_write(&key, ink(grid, INK_DIM), " unlikely ");
    }
    if (pen_room(&key) < (int)strlen(" prompt . forced or poked "))
        return;
    pen_write_right(&key, ink(grid, INK_DIM), " ");
    pen_write_right(&key, with(ink(grid, INK_WARNING), REVERSE | UNDERLINE), "forced or poked");
    pen_write_right(&key, with(ink(grid, INK_DIM), FAINT), " prompt · ");
}

static void draw_earlier(const Scene *scene, Rect area) {
    const Passage *earlier = &scene->draft->earlier;
    Rect inside = draw_panel(scene->grid, area, phrase("before, from token %zu", scene->parting).text);
    // A few words of what they share lead in to it.
    bool words = tokenizer_splitting(scene->state->language.tokenizer) == SPLIT_WORDS;
    size_t first = scene->parting - MIN(scene->parting, words ? LEAD_IN / 6 : LEAD_IN), word = first;
    while (!words && word && word < scene->parting && !is_blank(scene, &earlier->tokens[word - 1]))
        word++;
    first = word < scene->parting ? word : first;
    draw_text(scene, inside, earlier, (Range){first, MIN(earlier->count, first + TOKENS_AROUND)},
              MIN(scene->parting, earlier->count - 1));
}

static void draw_texts(const Scene *scene, Rect area) {
    if (scene->parting != NOT_FOUND)
        draw_earlier(scene, area.width >= WIDTH_FOR_TWO ? cut_right(&area, area.width / 2)
                                                        : cut_bottom(&area, area.height / 2));
    draw_current(scene, area);
}

static Phrase percentage(float p) {
    return p < 0.001F ? phrase("<0.1%%") : p > 0.999F && p < 1 ? phrase(">99.9%%") : phrase("%.1f%%", 100 * p);
}

static void draw_candidate(const Scene *scene, Pen pen, Candidate candidate, int label_width, bool chosen, bool taken) {
    Grid *grid = scene->grid;
    pen_write(&pen, ink(grid, INK_GOOD), taken ? "▶ " : "  ");
    pen_write_right(&pen, ink(grid, taken ? INK_TEXT : INK_DIM), " %6s", percentage(candidate.probability).text);
    Pen label = {grid, pen.x, pen.y, MIN(pen.end, pen.x + label_width)};
    pen.x = MIN(label.end + 1, pen.end);
    pen_write(&label, chosen ? with(ink(grid, INK_ACCENT), REVERSE | BOLD) : ink(grid, INK_TEXT), "%s",
              id_label(&scene->state->language, candidate.id).text);
    draw_meter(&pen, pen_room(&pen), candidate.probability, ink(grid, taken ? INK_GOOD : INK_ACCENT));
}

static void draw_candidates(const Scene *scene, Rect area) {
    const LanguageModel *language = &scene->state->language;
    const PassageToken *token = &scene->passage->tokens[scene->at];
    const PassageToken *next = scene->at + 1 < scene->passage->count ? token + 1 : NULL;
    char *title = string_format("next after ‘%s’", id_label(language, token->id).text);
    Rect inside = draw_panel(scene->grid, area, title);
    free(title);
    int label_width = 5;
    for (size_t k = 0; k < token->next_count; k++)
        label_width = CLAMP((int)string_width(id_label(language, token->next[k].id).text), label_width, 12);
    bool listed = false;
    for (size_t k = 0; k < token->next_count && (int)k < inside.height; k++) {
        bool taken = next && next->id == token->next[k].id;
        listed = listed || taken;
        draw_candidate(scene, pen_at(scene->grid, inside, (int)k), token->next[k], label_width,
                       !scene->writing && k == scene->state->candidate, taken);
        grid_target(scene->grid, (Rect){inside.x, inside.y + (int)k, inside.width, 1},
                    (Target){"candidate", (long)k, -1});
    }
    if (next && !listed && token->next_count)
        draw_candidate(scene, pen_at(scene->grid, inside, LIKELIEST), (Candidate){next->id, next->probability},
                       label_width, false, true);
    if (!token->next_count)
        grid_paragraph(scene->grid, inside, ink(scene->grid, INK_DIM),
                       scene->draft->pending                        ? "Reading…"
                       : scene->at >= language_model_room(language) ? "The decoder has no room for this token."
                                                                    : "The output is not finite.");
    Pen key = panel_bottom(scene->grid, area);
    if (next) {
        pen_write(&key, ink(scene->grid, INK_GOOD), " ▶");
        pen_write(&key, ink(scene->grid, INK_DIM), " came next ");
    }
}

// The memory of each unit, which is what a poke is usually aimed at.
static void draw_units(const Scene *scene, Rect area) {
    Workspace *workspace = scene->workspace;
    Grid *grid = scene->grid;
    Place cursor = workspace->state.cursor;
    const Model *model = workspace->session->model;
    Signal signal = layer_memory(workspace_layer(workspace));
    const char *name = signal_info(signal)->name;
    bool on_source = scene->draft->passage.source.source && !rnn_is_decoder(model, cursor.rnn);
    char *title = string_format("%s of %s after %s %zu", name, model->rnns[cursor.rnn].name,
                                on_source ? "step" : "token", on_source ? cursor.step : scene->at);
    Rect inside = draw_panel(grid, area, title);
    Pen top = panel_top(grid, area, title), key = panel_bottom(grid, area);
    free(title);
    if (!scene->writing && !draft_is_input(workspace)) {
        grid_paragraph(grid, inside, ink(grid, INK_DIM), "Another input is under the cursor. ← or → comes back here.");
        return;
    }
    const float *values = scene->writing ? scene->state->live_state + model_state_offset(model, cursor.rnn, signal)
                                         : run_signal(workspace->trace->run, cursor.rnn, signal, cursor.step, 0);
    size_t units = workspace_layer(workspace)->units;
    Bounds bounds = line_bounds((Line){values, 1}, (Range){0, units}, (Bounds){-1, 1});
    Shade shade = {RAMP_SIGNED, round_scale(MAX(bounds.high, -bounds.low))};
    Axis axis = axis_even((Range){0, units}, inside.width, 8);
    inside = inset(inside, (inside.width - axis.cells) / 2, 0);
    draw_ruler(grid, cut_bottom(&inside, 1), axis, cursor.unit, (Range){0});
    draw_bars(grid, inside, axis, (Line){values, 1}, shade);
    mark_steps(grid, inside, axis, cursor.unit);
    for (int cell = 0; cell < axis.cells; cell++)
        grid_target(grid, (Rect){inside.x + cell, inside.y, 1, inside.height + 1},
                    (Target){"unit", (long)axis_items(axis, cell).begin, -1});
    pen_write_right(&top, ink(grid, INK_TEXT), " %s[%zu] = %s ", name, cursor.unit,
                    short_number(values[cursor.unit]).text);
    draw_legend(&key, shade);
    pen_write_right(&key, ink(grid, INK_DIM), " %s · J and K choose one ", counted(units, "unit").text);
}

// What is being translated, tinted by the attention that picked the next token.
static void draw_source(const Scene *scene, Rect *area) {
    const Workspace *workspace = scene->workspace;
    const Run *run = workspace->trace->run;
    SampleRef input = {workspace->state.source, workspace->state.position};
    AttentionShape shape = {.steps = workspace->trace->steps};
    for (size_t k = 0; !scene->writing && draft_is_input(workspace) && k < run->model->attention_count; k++)
        if (attention_shape(run, k).gives_rows && attention_shape(run, k).axis == 0 &&
            scene->at < attention_shape(run, k).queries)
            shape = attention_shape(run, k);
    StepNames steps = step_names(workspace->session, input, run, 0, shape.steps);
    float *weights = NEW(float, shape.queries *shape.steps);
    if (shape.gives_rows)
        run_attention(run, shape.attention, 0, weights);
    StepValues values = {
        &steps, steps.real, shape.gives_rows ? weights + scene->at * shape.steps : NULL, {RAMP_GATE, 1}, NOT_FOUND};
    int lines = steps.are_tokens ? flowed_rows(&steps, steps.real, area->width - 4) : 1;
    if (steps.are_tokens || shape.gives_rows) {
        Rect frame = cut_top(
            area, MIN(lines * (run->model->attention_count ? MAX(area->height / 4, 2) : 1) + 2, area->height / 2));
        draw_step_values(scene->grid, draw_panel(scene->grid, frame, "source"), &values);
        Pen key = panel_bottom(scene->grid, frame);
        if (shape.gives_rows) {
            draw_legend(&key, values.shade);
            pen_write(&key, ink(scene->grid, INK_DIM), "· attention for the next token ");
        }
    }
    free(weights);
    free(steps.names);
}

static void draw_decode(Explorer *explorer, Grid *grid, Rect area) {
    Workspace *workspace = &explorer->workspace;
    Scene scene = {workspace, grid, decode_state(workspace), current_draft(workspace)};
    if (!scene.draft && scene.state->failure) {
        static const KeyHint hints[] = {{"X", "explain its answer instead"}, {0}};
        // The command's advice about options would mislead where the model gives a single answer.
        const Session *session = workspace->session;
        char *text = session->task.rows == 1 && !session->task.is_language && session->data && session->data->labels &&
                             !scene.state->language.engine
                         ? string_copy("This model has nothing to write: it gives an answer, and not the next token of "
                                       "a text. The sample prose writes, and dates translates: open --sample prose.")
                         : string_format("This model has nothing to write here: %s.", scene.state->failure);
        draw_key_hints(grid, area, "decode", text, hints);
        free(text);
        return;
    }
    if (!scene.draft) {
        static const KeyHint hints[] = {
            {".", "write on from the text under the cursor"}, {"/", "type a prompt to write on from"}, {0}};
        draw_key_hints(grid, area, "decode",
                       "A model that predicts the next token can write: it picks one, reads it, and picks again. Stop "
                       "it, poke a unit or force another token, and see where the text goes.",
                       hints);
        return;
    }
    scene.writing = is_writing(workspace);
    scene.passage = scene.writing ? &scene.state->live : &scene.draft->passage;
    scene.at = scene.writing ? scene.passage->count - 1 : draft_cursor(workspace);
    scene.parting = parting_token(scene.passage, &scene.draft->earlier);
    char *summary = draft_summary(workspace);
    cut_top(&area, grid_paragraph(grid, inset(area, 1, 0), with(ink(grid, INK_TEXT), BOLD), summary));
    free(summary);
    int list_width = area.width < 60 ? 0 : CLAMP(area.width / 4, 28, 36);
    int width = area.width - list_width;
    bool parted = scene.parting != NOT_FOUND, beside = parted && width >= WIDTH_FOR_TWO;
    int wanted = (text_rows(&scene, width / (1 + beside) - 4) + 2) * (parted && !beside ? 2 : 1);
    int spare = area.height - MAX(LIST_ROWS + 1, MIN(wanted, area.height * 2 / 3));
    if (spare >= 5)
        draw_units(&scene, cut_bottom(&area, MIN(spare, 17)));
    draw_candidates(&scene, cut_right(&area, list_width));
    if (scene.draft->passage.source.source)
        draw_source(&scene, &area);
    draw_texts(&scene, area);
}

static void decode_csv(Explorer *explorer, Text *csv) {
    static const char *const sources[] = {"prompt", "written", "forced"};
    const Draft *draft = current_draft(&explorer->workspace);
    text_add(csv, "token,id,text,source,probability\n");
    for (size_t k = 0; draft && k < draft->passage.count; k++) {
        const PassageToken *token = &draft->passage.tokens[k];
        const char *text = tokenizer_token(decode_state(&explorer->workspace)->language.tokenizer, token->id);
        text_add(csv, "%zu,%zu,", k, token->id);
        text_add_csv(csv, text ? text : "");
        text_add(csv, ",%s,%s\n", sources[token->source],
                 isnan(token->probability) ? "" : phrase("%.7g", token->probability).text);
    }
}

static const Binding decode_keys[] = {
    {"Space", "decode", "write/stop", "space"},
    {"Right l WheelDown", "seek +1", "token", "←→"},
    {"Left h WheelUp", "seek -1"},
    {"S-Right L", "seek +10"},
    {"S-Left H", "seek -10"},
    {"Home g", "seek 0"},
    {"End G", "seek end"},
    {"Down j", "candidate +1", "choose", "↑↓"},
    {"Up k", "candidate -1"},
    {"Enter", "force", "force", "enter"},
    {"=", "seek +0; prompt poke", "poke"},
    {"f", "seek +0; prompt force", "type a token"},
    {"t", "prompt decode --temperature", "temperature"},
    {"/", "prompt decode", "prompt"},
    {"PageDown S-Down J", "unit +1"},
    {"PageUp S-Up K", "unit -1"},
    {0},
};

static const Binding *keys_now(const Explorer *explorer) {
    static const Binding refused[] = {{"Escape", "cancel", "back", "esc"}, {0}};
    const DecodeState *state = decode_state(&explorer->workspace);
    return state->failure && !state->language.engine ? refused : decode_keys;
}

const View decode_view = {
    "decode",
    "Decode",
    0,
    "What the model writes, or how it translates. It picks a token at each step, and reads it back. A token is "
    "coloured by p, the probability that the "
    "model gave it. The list has the likeliest tokens after the one under the cursor. A poke there, or a forced token, "
    "has the rest written again with the same random draws, and the earlier text stays beside it. The text is the "
    "input under the cursor, so the other views show its states.",
    draw_decode,
    decode_keys,
    decode_csv,
    .own_hints = true,
    .keys_now = keys_now,
};
