// What is wrong with this model? The verdict, the checks, and the evidence for the chosen one.
#include "features/diagnose/diagnose.h"
#include "rnnscope/base/memory.h"

#include <string.h>

enum { WIDEST_TEXT = 100, MARGIN = 4, OTHERS_LEAST_ROWS = 6 };

Ink level_ink(Level level) {
    return (Ink[]){INK_BAD, INK_WARNING, INK_GOOD, INK_DIM}[level];
}

static int rows_of(const char *text, int width) {
    Strings lines = wrap_text(text, MAX(width, 1));
    int rows = *text ? (int)lines.count : 0;
    strings_free(&lines);
    return rows;
}

static void put_paragraph(Grid *grid, Rect *area, Style style, const char *text) {
    if (*text)
        cut_top(area, grid_paragraph(grid, *area, style, text));
}

void draw_verdict(Grid *grid, Rect *area, const Diagnosis *diagnosis) {
    const char *verdict = text_string(&diagnosis->verdict), *stop = strstr(verdict, ". ");
    Level level = diagnosis->results[0].level;
    level = level == LEVEL_PASSED && !(diagnosis->skill >= MIDDLING_SKILL) ? LEVEL_NOTE : level;
    char *first = string_format("%.*s", (int)(stop ? (size_t)(stop + 1 - verdict) : strlen(verdict)), verdict);
    Rect text = inset(*area, 1, 0);
    Pen sign = pen_at(grid, cut_left(&text, 2), 0);
    pen_write(&sign, with(ink(grid, level_ink(level)), BOLD), "%s", level_sign(level));
    put_paragraph(grid, &text, with(ink(grid, level_ink(level)), BOLD), first);
    put_paragraph(grid, &text, ink(grid, INK_TEXT), stop ? stop + 2 : "");
    cut_top(area, area->height - text.height);
    free(first);
}

static bool starts_group(const Diagnosis *diagnosis, size_t k) {
    const CheckResult *result = &diagnosis->results[k];
    return result->level == LEVEL_SKIPPED &&
           (!k || result[-1].level != LEVEL_SKIPPED || !string_equal(result[-1].needs, result->needs));
}

// A check is named after its fault, which would read as a claim where none was found.
static const char *check_name(const CheckResult *result) {
    return result->level >= LEVEL_PASSED ? result->topic : result->check;
}

static void draw_check_row(Grid *grid, Rect row, const CheckResult *result, size_t k, bool chosen) {
    Style cursor = with(ink(grid, INK_ACCENT), REVERSE | BOLD);
    Rect whole = inset(row, -1, 0);
    if (chosen)
        grid_fill(grid, whole, ' ', cursor);
    Pen pen = pen_at(grid, row, 0);
    pen_write(&pen, chosen ? cursor : with(ink(grid, level_ink(result->level)), BOLD), "%s ",
              level_sign(result->level));
    pen_write(&pen, chosen ? cursor : ink(grid, result->level == LEVEL_SKIPPED ? INK_DIM : INK_TEXT), "%s",
              check_name(result));
    grid_target(grid, whole, (Target){"check", (long)k, -1});
}

// Those skipped come under a line that says what they need.
static void draw_checks(Grid *grid, Rect area, DiagnoseState *state) {
    const Diagnosis *diagnosis = &state->diagnosis;
    Rect inside = draw_panel(grid, area, "checks");
    size_t rows = 0, chosen_row = 0, room = (size_t)MAX(inside.height, 1);
    for (size_t k = 0; k < diagnosis->count; k++) {
        rows += starts_group(diagnosis, k);
        chosen_row = k == state->chosen ? rows : chosen_row;
        rows++;
    }
    Range seen = scroll_to(&state->first_row, MIN(room, rows), (Range){0, rows}, chosen_row);
    size_t below = 0;
    for (size_t k = 0, row = 0; k < diagnosis->count && !is_empty(inside); k++, row++) {
        if (starts_group(diagnosis, k) && row++ >= seen.begin && row <= seen.end) {
            Pen pen = pen_at(grid, inside, (int)(row - 1 - seen.begin));
            pen_write(&pen, ink(grid, INK_TITLE), "needs %s", diagnosis->results[k].needs);
        }
        if (row >= seen.begin && row < seen.end)
            draw_check_row(grid, (Rect){inside.x, inside.y + (int)(row - seen.begin), inside.width, 1},
                           &diagnosis->results[k], k, k == state->chosen);
        below += row >= seen.end;
    }
    Pen foot = panel_bottom(grid, area);
    if (below)
        pen_write_right(&foot, ink(grid, INK_DIM), " ↓ %zu more ", below);
}

static void draw_labelled(Grid *grid, Rect *area, const char *label, Style style, const char *text) {
    Rect block = cut_top(area, rows_of(text, area->width - MARGIN));
    Pen pen = pen_at(grid, cut_left(&block, MARGIN), 0);
    pen_write(&pen, with(ink(grid, INK_ACCENT), BOLD), "%s", label);
    put_paragraph(grid, &block, style, text);
}

// The words of a check's panel. Each may be "".
typedef struct {
    const char *heading, *text, *fix, *options;
} Words;

static Words words_of(const CheckResult *result, int width) {
    enum { MOST_OPTION_ROWS = 2 };
    const char *options = text_string(&result->options);
    // The verdict has just said what the problem is.
    return (Words){result->level == LEVEL_PROBLEM ? ""
                   : result->fault                ? result->fault
                                                  : result->question,
                   text_string(&result->text), result->level > LEVEL_NOTE ? "" : text_string(&result->fix),
                   rows_of(options, width - MARGIN) > MOST_OPTION_ROWS ? "the options in diagnose --out FILE.md"
                                                                       : options};
}

static int fix_rows(Words words, int width) {
    return rows_of(words.fix, width - MARGIN) + rows_of(words.options, width - MARGIN);
}

// With its frame, and with all the room that it could use.
static int evidence_rows(const CheckResult *result, Rect area) {
    int width = MIN(area.width - 4, WIDEST_TEXT), chart = chart_rows(&result->chart, area.height);
    Words words = words_of(result, width);
    int fix = fix_rows(words, width);
    return 2 + rows_of(words.heading, width) + MAX(rows_of(words.text, width), 1) + chart + (chart > 0) + fix +
           (fix > 0);
}

static void draw_evidence(Grid *grid, Rect area, const CheckResult *result) {
    Rect inside = draw_panel(grid, area, check_name(result));
    inside.width = MIN(inside.width, WIDEST_TEXT);
    Words words = words_of(result, inside.width);
    put_paragraph(grid, &inside, with(ink(grid, INK_TITLE), BOLD), words.heading);
    if (result->level == LEVEL_SKIPPED) {
        put_paragraph(grid, &inside, ink(grid, INK_TEXT), phrase("Not checked: it needs %s.", result->needs).text);
        return;
    }
    put_paragraph(grid, &inside, ink(grid, INK_TEXT), words.text);
    // The blank rows around the chart give way to it.
    int fix = fix_rows(words, inside.width), room = inside.height - fix, least = chart_least_rows(&result->chart);
    if (least && room >= least) {
        int rows = chart_rows(&result->chart, MAX(room - 1 - (fix > 0), least));
        cut_top(&inside, room > rows);
        draw_check_chart(grid, cut_top(&inside, rows), &result->chart, level_ink(result->level));
    }
    cut_top(&inside, inside.height > fix);
    draw_labelled(grid, &inside, "fix", ink(grid, INK_TEXT), words.fix);
    draw_labelled(grid, &inside, "try", ink(grid, INK_GOOD), words.options);
    Pen foot = panel_bottom(grid, area);
    if (result->command.length) {
        pen_write(&foot, with(ink(grid, INK_ACCENT), BOLD), " enter ");
        pen_write(&foot, ink(grid, INK_DIM), "%s ", result->command.bytes);
    }
}

// As many as fit, from the one after the chosen, and under their questions if there is room for all.
static void draw_others(Grid *grid, Rect area, const Diagnosis *diagnosis, size_t chosen) {
    Rect inside = draw_panel(grid, area, "the other checks");
    int in_full = 0;
    for (size_t k = 0; k < diagnosis->count; k++)
        if (k != chosen && diagnosis->results[k].level != LEVEL_SKIPPED)
            in_full += 1 + rows_of(text_string(&diagnosis->results[k].text), inside.width - 2);
    int others = (int)(diagnosis->count - diagnosis_count(diagnosis, LEVEL_SKIPPED));
    bool asks = in_full <= inside.height, spaced = in_full + others - 2 <= inside.height;
    int margin = asks || inside.width < 80 ? 2 : 26;
    for (size_t k = 1; k < diagnosis->count; k++) {
        const CheckResult *result = &diagnosis->results[(chosen + k) % diagnosis->count];
        const char *text = text_string(&result->text);
        int rows = rows_of(text, inside.width - margin);
        if (result->level == LEVEL_SKIPPED)
            continue;
        if (rows > inside.height)
            break;
        Rect block = cut_top(&inside, rows + asks + spaced);
        Pen pen = pen_at(grid, cut_left(&block, margin), 0);
        pen_write(&pen, ink(grid, level_ink(result->level)), "%s ", level_sign(result->level));
        if (margin > 2)
            pen_write(&pen, ink(grid, INK_DIM), "%s", check_name(result));
        put_paragraph(grid, &block, ink(grid, INK_TEXT), !asks ? "" : result->fault ? result->fault : result->question);
        put_paragraph(grid, &block, ink(grid, asks ? INK_DIM : INK_TEXT), text);
    }
}

static void draw_diagnose(Explorer *explorer, Grid *grid, Rect area) {
    DiagnoseState *state = diagnose_state(&explorer->workspace);
    if (!state->diagnosis.count) {
        draw_awaited(grid, area, "diagnose",
                     "What is wrong with this model? Each check looks for one common fault, such as unscaled inputs "
                     "or padding at the wrong end, and tries its fix before it names it.",
                     (const KeyHint[]){{0}}, view_work_progress(&explorer->workspace, "diagnose"), state->failure);
        return;
    }
    draw_verdict(grid, &area, &state->diagnosis);
    draw_checks(grid, cut_left(&area, area.width < 100 ? 28 : 34), state);
    const CheckResult *chosen = &state->diagnosis.results[state->chosen];
    int spare = area.height - evidence_rows(chosen, area);
    if (spare >= OTHERS_LEAST_ROWS && diagnosis_count(&state->diagnosis, LEVEL_SKIPPED) + 1 < state->diagnosis.count)
        draw_others(grid, cut_bottom(&area, spare), &state->diagnosis, state->chosen);
    draw_evidence(grid, area, chosen);
}

static const Binding diagnose_keys[] = {
    {"Down j WheelDown", "check +1", "check", "↑↓"},
    {"Up k WheelUp", "check -1"},
    {"Enter", "check show", "show it", "enter"},
    {"Y", "diagnose", "run again"},
    {0},
};

const View diagnose_view = {
    "diagnose",
    "Diagnose",
    0,
    "What is wrong with the model, worst first. ✗ is the problem: a measurement past its threshold, with a control "
    "that "
    "agrees, most often a fix that was tried and raised the score. • is a note, which may follow from the problem or "
    "could not be confirmed. ✓ passed, and – could not run. Pokes and changes to the input play no part.",
    draw_diagnose,
    diagnose_keys,
    .own_hints = true,
};
